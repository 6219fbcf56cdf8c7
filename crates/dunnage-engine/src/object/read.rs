//! Reads a release's members in few requests.

use std::collections::{BTreeMap, HashMap};

use dunnage_cluster::{CONCURRENCY, Client, Error, Resource};
use dunnage_manifest::{Object, ObjectId};
use futures::{StreamExt, TryStreamExt, stream};

use super::marks::ReleaseId;

/// A LIST by label makes the server read the whole collection, so a few objects are cheaper to GET.
const FEWEST_TO_LIST: usize = 3;
const MOST_NAMESPACES_LISTED_APART: usize = 8;

/// Gives those of the objects that have the release's label, and perhaps others of them that exist.
pub(crate) async fn read_members<'a>(
    client: &Client,
    release: &ReleaseId,
    objects: impl IntoIterator<Item = (&'a Resource, &'a ObjectId)>,
) -> Result<HashMap<ObjectId, Object>, Error> {
    let mut kinds: BTreeMap<&Resource, BTreeMap<&str, Vec<&ObjectId>>> = BTreeMap::new();
    for (resource, id) in objects {
        kinds
            .entry(resource)
            .or_default()
            .entry(&id.namespace)
            .or_default()
            .push(id);
    }
    let selector = release.selector();
    let listed = stream::iter(&kinds)
        .map(|(resource, namespaces)| list_kind(client, &selector, resource, namespaces));
    let listed: Vec<_> = listed.buffer_unordered(CONCURRENCY).try_collect().await?;
    let (mut found, unlisted): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
    let got =
        stream::iter(unlisted.into_iter().flatten()).map(|(resource, id)| client.get(resource, id));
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
    client: &Client,
    selector: &str,
    resource: &'a Resource,
    namespaces: &BTreeMap<&str, Vec<&'a ObjectId>>,
) -> Result<(Vec<Object>, Vec<(&'a Resource, &'a ObjectId)>), Error> {
    let list_if_allowed = async |namespace: &str| match client
        .list(resource.list(namespace).labelled(selector))
        .await
    {
        Err(error) if [403, 404, 405].iter().any(|&code| error.has_code(code)) => Ok(None),
        outcome => outcome.map(Some),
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
