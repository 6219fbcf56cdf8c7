//! Which object a resource stands for.

use dunnage_engine::cluster::Cluster;
use dunnage_manifest::Object;
use dunnage_syntax::Diagnostic;

use crate::package::split_urn;
use crate::provider::Provider;

pub struct Address<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Address<'a> {
    /// An ID is `NAMESPACE/NAME` or `NAME`.
    pub fn new(urn: &'a str, id: &'a str) -> Address<'a> {
        let token = split_urn(urn).0;
        let (api_version, kind) = token
            .split_once(':')
            .and_then(|parts| parts.1.split_once(':'))
            .unwrap_or_default();
        let (namespace, name) = id.split_once('/').unwrap_or(("", id));
        Address {
            api_version: api_version.strip_prefix("core/").unwrap_or(api_version),
            kind,
            namespace,
            name,
        }
    }

    pub async fn get(
        &self,
        provider: &Provider,
        objects: &Cluster,
    ) -> Result<Option<Object>, Diagnostic> {
        let default = provider.default_namespace(Some(objects));
        let namespace = if self.namespace.is_empty() {
            &default
        } else {
            self.namespace
        };
        objects
            .get(self.api_version, self.kind, namespace, self.name)
            .await
    }
}

pub fn id_of(object: &Object) -> String {
    if object.namespace().is_empty() {
        object.name().into()
    } else {
        format!("{}/{}", object.namespace(), object.name())
    }
}
