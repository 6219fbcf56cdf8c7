//! Which kinds the cluster serves.

use std::collections::BTreeSet;

use dunnage_manifest::split_api_version;
use dunnage_syntax::Node;
use futures::{StreamExt, stream, try_join};

use crate::client::Client;
use crate::error::Error;
use crate::request::{Request, Resource, group_version_url};
use crate::throttle::CONCURRENCY;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// Such as `v1.34.3`.
    pub server_version: String,
    /// Within a group, the preferred version comes first.
    resources: Vec<Resource>,
    listable: BTreeSet<Resource>,
    /// Group versions that are registered but could not be read.
    down: BTreeSet<String>,
}

impl Discovery {
    /// A group version that is down, forbidden or throttled is noted, and is no error.
    pub async fn read(client: &Client) -> Result<Discovery, Error> {
        let get = async |url: &str, accept| {
            client
                .send(&Request {
                    accept,
                    ..Request::at(url)
                })
                .await
                .map(|reply| reply.body)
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

    /// Asks about each group version directly. The summary that [`Discovery::read`] gets lags
    /// behind a new CRD.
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
            .filter(|resource| self.listable.contains(resource))
            .filter(move |resource| seen.insert((resource.group(), &resource.kind)))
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
            for entry in one_for_each_kind(
                version.items_at(&["resources"]).iter(),
                &["responseKind", "kind"],
            ) {
                let resource = Resource {
                    api_version: api_version.clone(),
                    kind: text(entry, &["responseKind", "kind"]).into(),
                    plural: text(entry, &["resource"]).into(),
                    namespaced: text(entry, &["scope"]) == "Namespaced",
                    has_status: entry
                        .items_at(&["subresources"])
                        .iter()
                        .any(|part| text(part, &["subresource"]) == "status"),
                };
                self.add(resource, entry);
            }
        }
    }

    fn add_version(&mut self, api_version: &str, entries: &[Node]) {
        self.down.remove(api_version);
        self.resources
            .retain(|resource| resource.api_version != api_version);
        let whole = entries
            .iter()
            .filter(|entry| !text(entry, &["name"]).contains('/'));
        for entry in one_for_each_kind(whole, &["kind"]) {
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
        if allows(entry, "list") {
            self.listable.insert(resource.clone());
        }
        self.resources.push(resource);
    }
}

/// Several resources may have one kind, as OpenShift's `templates` and `processedtemplates` do. The
/// one that stores the objects is the one that can be patched.
fn one_for_each_kind<'a>(
    entries: impl Iterator<Item = &'a Node>,
    kind_at: &[&str],
) -> Vec<&'a Node> {
    let fitness = |entry| ["patch", "get", "list"].map(|verb| allows(entry, verb));
    let mut chosen: Vec<&Node> = Vec::new();
    for entry in entries {
        let kind = text(entry, kind_at);
        match chosen.iter_mut().find(|other| text(other, kind_at) == kind) {
            Some(other) if fitness(entry) > fitness(other) => *other = entry,
            Some(_) => {}
            None => chosen.push(entry),
        }
    }
    chosen
}

fn allows(entry: &Node, verb: &str) -> bool {
    let mut verbs = entry.items_at(&["verbs"]).iter();
    verbs.any(|allowed| allowed.as_str() == Some(verb))
}

fn text<'a>(node: &'a Node, keys: &[&str]) -> &'a str {
    node.str_at(keys).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, json};

    use super::*;

    #[test]
    fn of_two_resources_with_one_kind_the_one_that_can_be_patched_is_used() {
        let entries = r#"[
            {"name": "processedtemplates", "kind": "Template", "verbs": ["create"]},
            {"name": "templates", "kind": "Template", "verbs": ["create", "list", "patch"]},
            {"name": "templateviews", "kind": "Template", "verbs": ["get", "list"]}
        ]"#;
        let mut discovery = Discovery::default();
        discovery.add_version("a/v1", json::parse(entries, Span::NONE).unwrap().items());
        let plurals: Vec<_> = discovery.listable().map(|found| &found.plural).collect();
        assert_eq!(plurals, ["templates"]);
        assert_eq!(
            discovery.resource("a/v1", "Template").unwrap().plural,
            "templates"
        );
    }
}
