//! The schema of one kind at a time, for a front end that meets objects one by one.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, PoisonError};

use dunnage_manifest::{Object, split_api_version};
use dunnage_schema::Catalog;
use dunnage_syntax::Diagnostic;
use tokio::sync::Mutex;

use super::Objects;
use crate::{kinds, schemas};

static BUILT_IN: LazyLock<Arc<Catalog>> = LazyLock::new(|| Arc::new(Catalog::embedded(None).0));

#[derive(Default)]
pub struct Catalogs {
    /// The CRDs that this run is to write, by group and kind.
    expected: std::sync::Mutex<HashMap<(String, String), Object>>,
    /// By API version and kind.
    served: Mutex<HashMap<(String, String), Arc<Catalog>>>,
}

impl Catalogs {
    /// The same wherever and whenever this program runs.
    pub fn built_in() -> &'static Catalog {
        &BUILT_IN
    }

    /// Whether a CRD or an extension server could bring objects of this API version.
    pub fn is_extension(api_version: &str) -> bool {
        let group = split_api_version(api_version).0;
        group.contains('.') && !BUILT_IN.has_group(group)
    }

    /// Notes an object that is about to be written. If it is a CRD, it speaks for its kind from now on.
    pub fn expect(&self, object: &Object) {
        if kinds::is_crd(&object.id()) {
            let key = (object.text(&["spec", "group"]).into(), object.text(&["spec", "names", "kind"]).into());
            self.expected.lock().unwrap_or_else(PoisonError::into_inner).insert(key, object.clone());
        }
    }

    pub fn expected_crd(&self, object: &Object) -> Option<Object> {
        let key = (object.group().into(), object.kind().into());
        self.expected.lock().unwrap_or_else(PoisonError::into_inner).get(&key).cloned()
    }

    /// A catalog that has the object's kind, unless nobody knows of it.
    pub async fn of(&self, object: &Object, cluster: Option<&Objects>) -> Result<Arc<Catalog>, Diagnostic> {
        let (api_version, kind) = (object.api_version(), object.kind());
        let with_crd = |crd: &Object| {
            let mut catalog = Catalog::embedded(None).0;
            catalog.add_crd(crd);
            catalog
        };
        if let Some(crd) = self.expected_crd(object) {
            return Ok(Arc::new(with_crd(&crd)));
        }
        let Some(cluster) = cluster.filter(|_| BUILT_IN.is_namespaced(api_version, kind).is_none()) else {
            return Ok(BUILT_IN.clone());
        };
        let (mut served, key) = (self.served.lock().await, (api_version.to_owned(), kind.to_owned()));
        if let Some(catalog) = served.get(&key) {
            return Ok(catalog.clone());
        }
        let Some(resource) = cluster.resource(api_version, kind).await? else { return Ok(BUILT_IN.clone()) };
        // The published schemas trail a new CRD, but not every user may read CRDs.
        let catalog = match cluster.client.get(&kinds::crds(), &kinds::crd_id(&resource)).await {
            Ok(Some(crd)) => with_crd(&crd),
            _ => schemas::published(&cluster.client, &*cluster.discovery().await?, [api_version].into()).await?,
        };
        Ok(served.entry(key).or_insert(Arc::new(catalog)).clone())
    }
}
