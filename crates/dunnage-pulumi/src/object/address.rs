//! Which object a resource stands for.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::kinds;
use dunnage_engine::standalone::{self, Presence, Stored};
use dunnage_manifest::{Object, ObjectId, split_api_version};
use dunnage_syntax::{Diagnostic, FieldPath, Node};

use super::state::{cluster_of, is_foreign, is_unfinished};
use crate::package::{split_token, split_urn};
use crate::props::Props;
use crate::provider::Provider;

pub struct Address<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    /// Whether the resource stands for only some of the object's fields.
    pub is_patch: bool,
}

impl<'a> Address<'a> {
    /// An ID is `NAMESPACE/NAME` or `NAME`. `known` is the resource's inputs or its state.
    pub fn new(urn: &'a str, id: &'a str, known: &Node) -> Address<'a> {
        Address::of_type(split_urn(urn).0, id, known)
    }

    pub fn of_type(token: &'a str, id: &'a str, known: &Node) -> Address<'a> {
        let (api_version, kind) = split_token(token);
        // The name of a custom kind may itself end in `Patch`.
        let patched = kind.strip_suffix("Patch").filter(|&patched| {
            !kinds::is_custom(api_version) || known.str_at(&["kind"]) == Some(patched)
        });
        let (namespace, name) = id.split_once('/').unwrap_or(("", id));
        Address {
            api_version,
            kind: patched.unwrap_or(kind),
            namespace,
            name,
            is_patch: patched.is_some(),
        }
    }

    /// Finds the object that the resource's state stands for.
    pub async fn find(
        &self,
        provider: &Provider,
        cluster: &Cluster,
        state: &Props,
    ) -> Result<Presence, Diagnostic> {
        let mut root = state.root.clone();
        let default = provider.default_namespace(Some(cluster));
        let namespace = if self.namespace.is_empty() {
            &default
        } else {
            self.namespace
        };
        for (keys, value) in
            FieldPath::IDENTITY
                .into_iter()
                .zip([self.api_version, self.kind, self.name, namespace])
        {
            root.set_at(keys, value);
        }
        let stored = Stored {
            object: &Object::new(root),
            cluster: cluster_of(state),
            is_unfinished: is_unfinished(state),
        };
        standalone::find(cluster, stored).await
    }

    /// Finds the object to refresh or update. As in pulumi-kubernetes, a state of that provider's
    /// stands for any namesake.
    pub async fn find_by_name(
        &self,
        provider: &Provider,
        cluster: &Cluster,
        state: &Props,
    ) -> Result<Presence, Diagnostic> {
        let mut state = state.clone();
        if is_foreign(&state) {
            state.root.remove_at(&["metadata", "uid"]);
        }
        self.find(provider, cluster, &state).await
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::new(
            split_api_version(self.api_version).0,
            self.kind,
            self.namespace,
            self.name,
        )
    }
}

pub fn id_of(object: &Object) -> String {
    if object.namespace().is_empty() {
        object.name().into()
    } else {
        format!("{}/{}", object.namespace(), object.name())
    }
}
