//! An object as earlier revisions had it. They are read only if they are needed.

use dunnage_manifest::{Object, ObjectId};
use dunnage_render::Item;
use tokio::sync::OnceCell;

use crate::release::handle::Release;
use crate::release::store::History;

pub(super) struct StoredManifests<'a> {
    release: &'a Release,
    history: &'a History,
    last: OnceCell<Vec<Item>>,
    since_deployed: OnceCell<Vec<Vec<Item>>>,
}

impl<'a> StoredManifests<'a> {
    pub(super) fn new(release: &'a Release, history: &'a History) -> StoredManifests<'a> {
        StoredManifests {
            release,
            history,
            last: OnceCell::new(),
            since_deployed: OnceCell::new(),
        }
    }

    /// Gives the object as the last revision had it, if that succeeded.
    pub(super) async fn last(&self, id: &ObjectId) -> Option<&Object> {
        let read = async || self.history.last_deployed(self.release).await?.items();
        let items = (self.last).get_or_init(async || read().await.unwrap_or_default());
        find(items.await, id)
    }

    /// Gives the object from each revision that may have left something on the cluster.
    pub(super) async fn since_deployed(&self, id: &ObjectId) -> Vec<Object> {
        let read = async || {
            let mut revisions = Vec::new();
            for slot in self.history.since_deployed() {
                let body = slot.load(self.release).await.ok();
                revisions.extend(body.and_then(|body| body.items()));
            }
            revisions
        };
        let revisions = self.since_deployed.get_or_init(read).await;
        let found = revisions.iter().filter_map(|items| find(items, id));
        found.cloned().collect()
    }
}

fn find<'a>(items: &'a [Item], id: &ObjectId) -> Option<&'a Object> {
    items.iter().map(Item::object).find(|old| {
        old.is(&id.group, &id.kind)
            && old.name() == id.name
            && ["", &id.namespace].contains(&old.namespace())
    })
}
