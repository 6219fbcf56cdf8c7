//! Refreshes many objects of one kind and namespace with one list.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dunnage_cluster::{Client, Error, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::json;
use tokio::sync::OnceCell;

/// A list reads other people's objects too, so it pays only where there are several of ours.
pub(super) const READS_BEFORE_LISTING: usize = 3;
/// A live object has its manifest again in `managedFields` and in kubectl's annotation.
const LIVE_SIZE_FACTOR: usize = 3;
const PAGE_BYTES: usize = 4 << 20;

/// Objects as they were earlier in this run. So it serves a refresh, and never a write.
#[derive(Default)]
pub struct Listings(Mutex<BTreeMap<Key, Collection>>);

/// An API version, a plural and a namespace.
type Key = [String; 3];

#[derive(Clone, Default)]
struct Collection {
    /// How many objects were asked for, and their likely size in all.
    reads: usize,
    bytes: usize,
    /// The first page, by name.
    page: Arc<OnceCell<HashMap<String, Object>>>,
}

impl Listings {
    /// A read counts from its start, so the list need not wait for the first replies. An object
    /// that the list lacks is asked for by itself.
    pub(super) async fn get(
        &self,
        client: &Client,
        resource: &Resource,
        last_seen: &Object,
    ) -> Result<Option<Object>, Error> {
        let id = resource.id(last_seen.namespace(), last_seen.name());
        let bytes = LIVE_SIZE_FACTOR * json::to_string(&last_seen.root).len();
        let known = {
            let mut collections = self.lock();
            let key = [&*resource.api_version, &resource.plural, &id.namespace].map(String::from);
            let collection = collections.entry(key).or_default();
            collection.reads += 1;
            collection.bytes += bytes;
            collection.clone()
        };
        if known.reads > READS_BEFORE_LISTING {
            let size = PAGE_BYTES * known.reads / known.bytes;
            let list = || first_page(client, resource, &id.namespace, size);
            if let Some(listed) = known.page.get_or_init(list).await.get(&*id.name) {
                return Ok(Some(listed.clone()));
            }
        }
        client.get(resource, &id).await
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Key, Collection>> {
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
    let mut request = resource.list(namespace);
    if resource.group().is_empty() && resource.kind == "Secret" {
        // Helm's records are large, and many.
        request = request.with("fieldSelector", "type!=helm.sh/release.v1");
    }
    let page = client.first_page(request, size).await.unwrap_or_default();
    let named = |object: Object| (object.name().to_owned(), object);
    page.into_iter().map(named).collect()
}
