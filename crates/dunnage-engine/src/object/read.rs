//! Reads a release's members in few requests, and in little memory.

use std::collections::{BTreeMap, HashMap};

use dunnage_cluster::{CONCURRENCY, Client, Error, Resource};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Node;
use futures::{StreamExt, TryStreamExt, stream};

use super::desired::DesiredObject;
use super::marks::ReleaseId;

/// A LIST by label makes the server read the whole collection, so a few objects are cheaper to GET.
const FEWEST_TO_LIST: usize = 3;
const MOST_NAMESPACES_LISTED_APART: usize = 8;
/// A reply is in memory twice while it is parsed, so large objects come in short pages.
const PAGE_BYTES: usize = 4 << 20;
const DATA_FIELDS: [&str; 2] = ["data", "binaryData"];

type Found = HashMap<ObjectId, Object>;
type Sought<'a> = (&'a Resource, &'a ObjectId);

struct Reader<'a> {
    client: &'a Client,
    selector: String,
    /// These are the desired Secrets and ConfigMaps, which are the objects that hold whole files.
    manifests: HashMap<&'a ObjectId, &'a Object>,
}

/// Gives those of the objects that have the release's label, and perhaps others of them that exist.
pub(crate) async fn read_members<'a>(
    client: &Client,
    release: &ReleaseId,
    objects: impl IntoIterator<Item = Sought<'a>>,
) -> Result<Found, Error> {
    Reader {
        client,
        selector: release.selector(),
        manifests: HashMap::new(),
    }
    .read(objects)
    .await
}

/// Gives each of the objects that exists. Helm's writes leave some members without our label.
pub(crate) async fn read_each<'a>(
    client: &Client,
    release: &ReleaseId,
    objects: impl Iterator<Item = Sought<'a>> + Clone,
) -> Result<Found, Error> {
    let mut found = read_members(client, release, objects.clone()).await?;
    let missed = objects.filter(|(_, id)| release.is_shared && !found.contains_key(id));
    let got = stream::iter(missed).map(|(resource, id)| client.get(resource, id));
    let got: Vec<_> = got.buffer_unordered(CONCURRENCY).try_collect().await?;
    found.extend(got.into_iter().flatten().map(|live| (live.id(), live)));
    Ok(found)
}

/// Like [`read_members`]. Data that is the same in a manifest and in its live object is held only
/// once.
pub(crate) async fn read_desired<'a>(
    client: &Client,
    release: &ReleaseId,
    desired: impl Iterator<Item = &'a DesiredObject> + Clone,
) -> Result<Found, Error> {
    let with_data = desired
        .clone()
        .filter(|desired| desired.id.group.is_empty() && data_bytes(&desired.object) > 0);
    let manifests = with_data
        .map(|desired| (&desired.id, &desired.object))
        .collect();
    let served = desired.filter_map(|desired| Some((desired.served.as_ref()?, &desired.id)));
    Reader {
        client,
        selector: release.selector(),
        manifests,
    }
    .read(served)
    .await
}

impl Reader<'_> {
    async fn read<'a>(
        &self,
        objects: impl IntoIterator<Item = Sought<'a>>,
    ) -> Result<Found, Error> {
        let mut kinds: BTreeMap<&Resource, BTreeMap<&str, Vec<&ObjectId>>> = BTreeMap::new();
        for (resource, id) in objects {
            kinds
                .entry(resource)
                .or_default()
                .entry(&id.namespace)
                .or_default()
                .push(id);
        }
        let listed =
            stream::iter(&kinds).map(|(resource, namespaces)| self.list_kind(resource, namespaces));
        let listed: Vec<_> = listed.buffer_unordered(CONCURRENCY).try_collect().await?;
        let (mut found, unlisted): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
        let got = stream::iter(unlisted.into_iter().flatten()).map(async |(resource, id)| {
            let mut live = self.client.get(resource, id).await?;
            if let Some(live) = &mut live {
                self.share_data(live);
            }
            Ok::<_, Error>(live)
        });
        let got: Vec<_> = got.buffer_unordered(CONCURRENCY).try_collect().await?;
        found.push(got.into_iter().flatten().collect());
        Ok(found
            .into_iter()
            .flatten()
            .map(|object| (object.id(), object))
            .collect())
    }

    /// Gives what LISTs found, and what is left to GET.
    async fn list_kind<'a>(
        &self,
        resource: &'a Resource,
        namespaces: &BTreeMap<&str, Vec<&'a ObjectId>>,
    ) -> Result<(Vec<Object>, Vec<Sought<'a>>), Error> {
        let sizes = namespaces.values().flatten().map(|id| {
            self.manifests
                .get(id)
                .map_or(0, |manifest| data_bytes(manifest))
        });
        let page_size = PAGE_BYTES / (sizes.clone().sum::<usize>() / sizes.count()).max(1);
        let list_if_allowed = async |namespace: &str| {
            let request = resource.list(namespace).labelled(&self.selector);
            match self
                .client
                .list_in_pages(request, page_size, |live| self.share_data(live))
                .await
            {
                Err(error) if [403, 404, 405].iter().any(|&code| error.has_code(code)) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        if namespaces.len() > MOST_NAMESPACES_LISTED_APART
            && let Some(found) = list_if_allowed("").await?
        {
            return Ok((found, Vec::new()));
        }
        let list = async |(namespace, ids): (&&str, &Vec<&'a ObjectId>)| {
            let listed = if ids.len() < FEWEST_TO_LIST {
                None
            } else {
                list_if_allowed(namespace).await?
            };
            let unlisted: Vec<_> = ids
                .iter()
                .filter(|_| listed.is_none())
                .map(|&id| (resource, id))
                .collect();
            Ok::<_, Error>((listed.unwrap_or_default(), unlisted))
        };
        let lists = stream::iter(namespaces)
            .map(list)
            .buffer_unordered(MOST_NAMESPACES_LISTED_APART);
        let (found, unlisted): (Vec<Vec<_>>, Vec<Vec<_>>) = lists.try_collect().await?;
        Ok((found.concat(), unlisted.concat()))
    }

    fn share_data(&self, live: &mut Object) {
        let Some(manifest) = self.manifests.get(&live.id()) else {
            return;
        };
        for field in DATA_FIELDS {
            let Some(data) = manifest.root.get(field).and_then(Node::as_map) else {
                continue;
            };
            let in_manifest = data.lookup();
            for (key, value) in live
                .root
                .get_mut(field)
                .and_then(Node::as_map_mut)
                .into_iter()
                .flat_map(|map| map.iter_mut())
            {
                if let Some(same) = in_manifest(&key.name).filter(|same| *same == value) {
                    value.value = same.value.clone();
                }
            }
        }
    }
}

fn data_bytes(object: &Object) -> usize {
    let entries = DATA_FIELDS
        .iter()
        .filter_map(|field| object.root.get(field))
        .flat_map(Node::entries);
    entries
        .filter_map(|(_, value)| value.as_str())
        .map(str::len)
        .sum()
}
