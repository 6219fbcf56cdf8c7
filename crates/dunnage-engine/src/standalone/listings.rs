//! Refreshes many objects of one kind and namespace with one list.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dunnage_cluster::{Client, Error, Resource};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Node, json};
use tokio::sync::OnceCell;

/// A list reads other people's objects too, so it pays only where there are many of ours.
const READS_BEFORE_LISTING: usize = 5;
const PAGE_BYTES: usize = 4 << 20;
const LONGEST_PAGE: usize = 500;

/// Objects as they were earlier in this run. So it serves a refresh, and never a write.
#[derive(Default)]
pub struct Listings(Mutex<BTreeMap<(Resource, String), Collection>>);

#[derive(Clone, Default)]
struct Collection {
    /// How many objects were read one by one, and their size in all.
    reads: usize,
    bytes: usize,
    /// The first page, by name.
    page: Arc<OnceCell<HashMap<String, Object>>>,
}

impl Listings {
    /// An object that the list lacks is asked for by itself.
    pub(super) async fn get(
        &self,
        client: &Client,
        resource: &Resource,
        id: &ObjectId,
    ) -> Result<Option<Object>, Error> {
        let key = (resource.clone(), id.namespace.to_string());
        let known = self.lock().get(&key).cloned().unwrap_or_default();
        if known.reads >= READS_BEFORE_LISTING {
            let size = (PAGE_BYTES * known.reads / known.bytes).clamp(1, LONGEST_PAGE);
            let list = || first_page(client, resource, &id.namespace, size);
            return match known.page.get_or_init(list).await.get(&*id.name) {
                Some(listed) => Ok(Some(listed.clone())),
                None => client.get(resource, id).await,
            };
        }
        let live = client.get(resource, id).await?;
        if let Some(bytes) = live.as_ref().map(|live| json::to_string(&live.root).len()) {
            let mut collections = self.lock();
            let collection = collections.entry(key).or_default();
            collection.reads += 1;
            collection.bytes += bytes;
        }
        Ok(live)
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<(Resource, String), Collection>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It is empty for a user who may not list.
async fn first_page(
    client: &Client,
    resource: &Resource,
    namespace: &str,
    size: usize,
) -> HashMap<String, Object> {
    let mut request = resource.list(namespace).with("limit", &size.to_string());
    if resource.group().is_empty() && resource.kind == "Secret" {
        // Helm's records are large, and many.
        request = request.with("fieldSelector", "type!=helm.sh/release.v1");
    }
    let page = client
        .send(&request)
        .await
        .map(|reply| reply.body)
        .unwrap_or_default();
    let named = |item: &Node| {
        let mut object = Object::new(item.clone());
        object
            .root
            .set_at(&["apiVersion"], resource.api_version.as_str());
        object.root.set_at(&["kind"], resource.kind.as_str());
        (object.name().to_owned(), object)
    };
    page.items_at(&["items"]).iter().map(named).collect()
}
