//! The schemas that a run goes by, for a front end that meets objects one by one.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, PoisonError};

use dunnage_manifest::Object;
use dunnage_schema::Catalog;
use dunnage_syntax::Diagnostic;
use tokio::sync::Mutex;

use crate::cluster::{Cluster, schemas};
use crate::kinds;

static BUILT_IN: LazyLock<Arc<Catalog>> = LazyLock::new(|| Arc::new(Catalog::embedded(None).0));

#[derive(Default)]
pub struct Catalogs {
    /// The run's own CRDs, by group and kind.
    declared: std::sync::Mutex<HashMap<(String, String), Declared>>,
    /// They are keyed by API version and kind.
    served: Mutex<HashMap<(String, String), Arc<Catalog>>>,
}

#[derive(Clone)]
struct Declared {
    crd: Object,
    is_changing: bool,
}

impl Catalogs {
    /// The same wherever and whenever this program runs.
    pub fn built_in() -> &'static Catalog {
        &BUILT_IN
    }

    /// Notes one of the run's objects. If it is a CRD, it speaks for its kind from now on. Once it
    /// `is_changing`, the server's verdicts on that kind mean nothing.
    pub fn declare(&self, object: &Object, is_changing: bool) {
        if kinds::is_crd(&object.id()) {
            let key = (
                object.text(&["spec", "group"]).into(),
                object.text(&["spec", "names", "kind"]).into(),
            );
            let mut declared = self.declared.lock().unwrap_or_else(PoisonError::into_inner);
            let is_changing = is_changing
                || declared
                    .get(&key)
                    .is_some_and(|declared| declared.is_changing);
            declared.insert(
                key,
                Declared {
                    crd: object.clone(),
                    is_changing,
                },
            );
        }
    }

    pub fn declared_crd(&self, object: &Object) -> Option<Object> {
        self.declared(object).map(|declared| declared.crd)
    }

    pub(super) fn has_changing_crd(&self, object: &Object) -> bool {
        self.declared(object)
            .is_some_and(|declared| declared.is_changing)
    }

    fn declared(&self, object: &Object) -> Option<Declared> {
        let key = (object.group().into(), object.kind().into());
        self.declared
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&key)
            .cloned()
    }

    /// A catalog that has the object's kind, unless nobody knows of it.
    pub async fn of(
        &self,
        object: &Object,
        cluster: Option<&Cluster>,
    ) -> Result<Arc<Catalog>, Diagnostic> {
        let (api_version, kind) = (object.api_version(), object.kind());
        let with_crd = |crd: &Object| {
            let mut catalog = Catalog::embedded(None).0;
            catalog.add_crd(crd);
            catalog
        };
        if let Some(crd) = self.declared_crd(object) {
            return Ok(Arc::new(with_crd(&crd)));
        }
        let Some(cluster) = cluster.filter(|_| BUILT_IN.is_namespaced(api_version, kind).is_none())
        else {
            return Ok(BUILT_IN.clone());
        };
        let (mut served, key) = (
            self.served.lock().await,
            (api_version.to_owned(), kind.to_owned()),
        );
        if let Some(catalog) = served.get(&key) {
            return Ok(catalog.clone());
        }
        let Some(resource) = cluster.resource(api_version, kind).await? else {
            return Ok(BUILT_IN.clone());
        };
        // The published schemas trail a new CRD, but not every user may read CRDs.
        let catalog = match cluster
            .client()
            .get(&kinds::crds(), &kinds::crd_id(&resource))
            .await
        {
            Ok(Some(crd)) => with_crd(&crd),
            _ => {
                schemas::published(
                    cluster.client(),
                    &*cluster.discovery().await?,
                    [api_version].into(),
                )
                .await?
            }
        };
        Ok(served.entry(key).or_insert(Arc::new(catalog)).clone())
    }
}
