//! Which kinds the cluster serves.

use std::collections::BTreeSet;

use dunnage_manifest::split_api_version;
use dunnage_syntax::Node;
use futures::{StreamExt, stream, try_join};

use crate::request::group_version_url;
use crate::{CONCURRENCY, Client, Error, Request, Resource};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// Such as `v1.34.3`.
    pub server_version: String,
    /// Within a group, the preferred version comes first.
    resources: Vec<Resource>,
    listable: BTreeSet<Resource>,
    /// Group versions that are registered but do not answer.
    down: BTreeSet<String>,
}

impl Discovery {
    /// An aggregated API that is down is noted, and is no error.
    pub async fn read(client: &Client) -> Result<Discovery, Error> {
        let get = async |url: &str, accept| {
            client
                .send(&Request {
                    accept,
                    ..Request::at(url)
                })
                .await
                .map(|it| it.body)
        };
        let (core, groups, version) = try_join!(
            get("/api", AGGREGATED),
            get("/apis", AGGREGATED),
            get("/version", "application/json")
        )?;
        let server_version = version.str_at(&["gitVersion"]).ok_or(Error::Unreadable {
            action: "get /version".into(),
        })?;
        let mut discovery = Discovery {
            server_version: server_version.into(),
            ..Discovery::default()
        };
        for group in core
            .items_at(&["items"])
            .iter()
            .chain(groups.items_at(&["items"]))
        {
            discovery.add_group(group);
        }
        // Older servers and some proxies list only the versions.
        let named = groups
            .items_at(&["groups"])
            .iter()
            .flat_map(|group| group.items_at(&["versions"]));
        let listed = core
            .items_at(&["versions"])
            .iter()
            .chain(named.filter_map(|version| version.get("groupVersion")));
        discovery
            .refresh(client, listed.filter_map(Node::as_str))
            .await?;
        Ok(discovery)
    }

    /// Asks about each group version directly. The summary that [`Discovery::read`] gets lags behind a new CRD.
    pub async fn refresh(
        &mut self,
        client: &Client,
        api_versions: impl Iterator<Item = &str>,
    ) -> Result<(), Error> {
        let ask = async |api_version| {
            (
                api_version,
                client
                    .send(&Request::at(group_version_url(api_version)))
                    .await,
            )
        };
        let replies: Vec<_> = stream::iter(api_versions)
            .map(ask)
            .buffered(CONCURRENCY)
            .collect()
            .await;
        for (api_version, reply) in replies {
            match reply {
                Ok(reply) => self.add_version(api_version, reply.body.items_at(&["resources"])),
                Err(error) if error.has_code(404) => _ = self.down.remove(api_version),
                Err(Error::Refused(_)) => _ = self.down.insert(api_version.into()),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn resource(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        self.resources
            .iter()
            .find(|resource| resource.kind == kind && resource.api_version == api_version)
    }

    /// The kind at this version if that is served, or else at its group's preferred one.
    pub fn nearest(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let group = split_api_version(api_version).0;
        let any = || {
            self.resources
                .iter()
                .find(|resource| resource.kind == kind && resource.group() == group)
        };
        self.resource(api_version, kind).or_else(any)
    }

    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// One version of each kind that can be listed.
    pub fn listable(&self) -> impl Iterator<Item = &Resource> {
        let mut seen = BTreeSet::new();
        self.resources
            .iter()
            .filter(move |it| self.listable.contains(it) && seen.insert((it.group(), &it.kind)))
    }

    pub fn is_down(&self, api_version: &str) -> bool {
        self.down.contains(api_version)
    }

    /// The group versions whose kinds are not known, because they are down, forbidden or throttled.
    pub fn unreadable(&self) -> impl Iterator<Item = &str> {
        self.down.iter().map(String::as_str)
    }

    fn add_group(&mut self, group: &Node) {
        let name = text(group, &["metadata", "name"]);
        for version in group.items_at(&["versions"]) {
            let api_version = format!("{name}/{}", text(version, &["version"]))
                .trim_start_matches('/')
                .to_owned();
            if text(version, &["freshness"]) == "Stale" {
                self.down.insert(api_version.clone());
            }
            for entry in version.items_at(&["resources"]) {
                let resource = Resource {
                    api_version: api_version.clone(),
                    kind: text(entry, &["responseKind", "kind"]).into(),
                    plural: text(entry, &["resource"]).into(),
                    namespaced: text(entry, &["scope"]) == "Namespaced",
                    has_status: entry
                        .items_at(&["subresources"])
                        .iter()
                        .any(|it| text(it, &["subresource"]) == "status"),
                };
                self.add(resource, entry);
            }
        }
    }

    fn add_version(&mut self, api_version: &str, entries: &[Node]) {
        self.down.remove(api_version);
        self.resources
            .retain(|resource| resource.api_version != api_version);
        for entry in entries
            .iter()
            .filter(|entry| !text(entry, &["name"]).contains('/'))
        {
            let status = format!("{}/status", text(entry, &["name"]));
            let resource = Resource {
                api_version: api_version.into(),
                kind: text(entry, &["kind"]).into(),
                plural: text(entry, &["name"]).into(),
                namespaced: entry.get("namespaced").and_then(Node::as_bool) == Some(true),
                has_status: entries.iter().any(|other| text(other, &["name"]) == status),
            };
            self.add(resource, entry);
        }
    }

    fn add(&mut self, resource: Resource, entry: &Node) {
        if entry
            .items_at(&["verbs"])
            .iter()
            .any(|verb| verb.as_str() == Some("list"))
        {
            self.listable.insert(resource.clone());
        }
        self.resources.push(resource);
    }
}

fn text<'a>(node: &'a Node, keys: &[&str]) -> &'a str {
    node.str_at(keys).unwrap_or_default()
}
