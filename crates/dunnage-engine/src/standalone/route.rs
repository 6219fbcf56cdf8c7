//! Where the server keeps an object's kind. A state that remembers this is refreshed without
//! discovery.

use dunnage_cluster::Resource;
use dunnage_manifest::Object;
use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;

/// It is stored in states, so it must open in every later version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    plural: String,
    namespaced: bool,
}

impl Route {
    /// It is `None` unless discovery has been read already.
    pub async fn of(cluster: &Cluster, object: &Object) -> Option<Route> {
        let discovery = cluster.known_discovery().await?;
        let resource = discovery.resource(object.api_version(), object.kind())?;
        Some(Route {
            plural: resource.plural.clone(),
            namespaced: resource.namespaced,
        })
    }

    /// The result is only good for reading.
    pub(super) fn to_resource(&self, object: &Object) -> Resource {
        Resource {
            api_version: object.api_version().into(),
            kind: object.kind().into(),
            plural: self.plural.clone(),
            namespaced: self.namespaced,
            has_status: false,
        }
    }
}
