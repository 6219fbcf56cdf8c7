//! Requests as plain data. Building one sends nothing.

use std::time::Duration;

use bytes::Bytes;
use dunnage_manifest::{ObjectId, split_api_version};
use dunnage_syntax::{Node, json};
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const JSON: &str = "application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// One version of one kind, as the server addresses it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    /// Whether `status` is a subresource, and so not written with the rest.
    pub has_status: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    DryRun,
    Write,
}

/// What becomes of a deleted object's dependents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub enum Propagation {
    #[default]
    Background,
    Foreground,
    Orphan,
}

/// How a request is sent, and whether it may be sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Delivery {
    Repeatable,
    Once,
    Urgent { patience: Duration },
}

#[derive(Clone)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) url: String,
    pub(crate) body: Bytes,
    pub(crate) content_type: &'static str,
    pub(crate) accept: &'static str,
    /// What is asked, in RBAC's words: `list secrets in namespace "web"`.
    pub(crate) action: String,
    pub(crate) resource: Option<Resource>,
    pub(crate) delivery: Delivery,
}

impl Resource {
    /// A namespaced kind of the core group.
    pub fn core(kind: &str, plural: &str) -> Resource {
        Resource {
            api_version: "v1".into(),
            kind: kind.into(),
            plural: plural.into(),
            namespaced: true,
            has_status: false,
        }
    }

    pub fn group(&self) -> &str {
        split_api_version(&self.api_version).0
    }

    pub fn id(&self, namespace: &str, name: &str) -> ObjectId {
        ObjectId::new(
            self.group(),
            &self.kind,
            if self.namespaced { namespace } else { "" },
            name,
        )
    }

    pub fn get(&self, id: &ObjectId) -> Request {
        self.request("get", Method::GET, &id.namespace, Some(&id.name))
    }

    /// Asks for a Pod's log, which is text.
    pub fn log(&self, id: &ObjectId) -> Request {
        let request = self.get(id);
        Request {
            url: request.url + "/log",
            action: request
                .action
                .replacen(&self.plural, &format!("{}/log", self.plural), 1),
            accept: "application/json, */*",
            ..request
        }
    }

    /// An empty namespace means all of them.
    pub fn list(&self, namespace: &str) -> Request {
        self.request("list", Method::GET, namespace, None)
    }

    /// Asks what has happened to one object since a resource version. The server ends the stream
    /// after a second.
    pub fn watch(&self, id: &ObjectId, since_resource_version: &str) -> Request {
        // A field selector gives these three characters a meaning.
        let name = id.name.replace('\\', r"\\");
        let name = name.replace(',', r"\,").replace('=', r"\=");
        self.request("watch", Method::GET, &id.namespace, None)
            .with("watch", "true")
            .with("fieldSelector", &format!("metadata.name={name}"))
            .with("resourceVersion", since_resource_version)
            .with("timeoutSeconds", "1")
    }

    pub fn create(&self, namespace: &str, object: &Node, manager: &str, mode: Mode) -> Request {
        self.request("create", Method::POST, namespace, None)
            .carrying(JSON, object, manager, mode)
            .strict()
    }

    pub fn update(&self, id: &ObjectId, object: &Node, manager: &str, mode: Mode) -> Request {
        self.request("update", Method::PUT, &id.namespace, Some(&id.name))
            .carrying(JSON, object, manager, mode)
            .strict()
    }

    /// Server-side apply. It refuses unknown fields at any level of validation. The others only
    /// have the server parse the body a second time, to look for repeated keys, which a tree cannot
    /// hold.
    pub fn apply(&self, id: &ObjectId, object: &Node, manager: &str, mode: Mode) -> Request {
        self.patch(id)
            .carrying("application/apply-patch+yaml", object, manager, mode)
            .with("fieldValidation", "Ignore")
    }

    pub fn merge(&self, id: &ObjectId, patch: &Node, manager: &str) -> Request {
        self.patch(id)
            .carrying("application/merge-patch+json", patch, manager, Mode::Write)
            .strict()
    }

    /// Deletes the object only if the given metadata field (`uid` or `resourceVersion`) has the
    /// given value.
    pub fn delete(
        &self,
        id: &ObjectId,
        precondition: (&str, &str),
        propagation: Propagation,
        mode: Mode,
    ) -> Request {
        // With a body, the server reads no option from the query.
        let options = serde_json::json!({
            "propagationPolicy": propagation,
            "preconditions": {precondition.0: precondition.1},
            "dryRun": (mode == Mode::DryRun).then_some(["All"]),
        });
        let request = self.request("delete", Method::DELETE, &id.namespace, Some(&id.name));
        Request {
            body: options.to_string().into(),
            ..request
        }
    }

    fn patch(&self, id: &ObjectId) -> Request {
        self.request("patch", Method::PATCH, &id.namespace, Some(&id.name))
    }

    fn request(&self, verb: &str, method: Method, namespace: &str, name: Option<&str>) -> Request {
        let namespace = if self.namespaced { namespace } else { "" };
        let mut url = group_version_url(&self.api_version);
        let mut action = format!("{verb} {}", self.plural);
        if !self.group().is_empty() {
            action += &format!(".{}", self.group());
        }
        if !namespace.is_empty() {
            url += &format!("/namespaces/{}", escaped(namespace));
        }
        url += &format!("/{}", escaped(&self.plural));
        if let Some(name) = name {
            url += &format!("/{}", escaped(name));
            action += &format!(" {name:?}");
        }
        if !namespace.is_empty() {
            action += &format!(" in namespace {namespace:?}");
        }
        Request {
            method,
            action,
            resource: Some(self.clone()),
            ..Request::at(url)
        }
    }
}

impl Request {
    /// A GET of a path that the server itself named, such as `/version`.
    pub fn at(url: impl Into<String>) -> Request {
        let url = url.into();
        let action = format!("get {}", url.split('?').next().unwrap_or_default());
        let body = Bytes::new();
        Request {
            method: Method::GET,
            url,
            body,
            content_type: JSON,
            accept: JSON,
            action,
            resource: None,
            delivery: Delivery::Repeatable,
        }
    }

    pub fn with(mut self, parameter: &str, value: &str) -> Request {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        self.url += &format!("{separator}{parameter}={}", escaped(value));
        self
    }

    pub fn labelled(self, selector: &str) -> Request {
        self.with("labelSelector", selector)
    }

    /// Asks for a list without its objects' contents.
    pub fn metadata_only(self) -> Request {
        Request {
            accept: METADATA_LIST,
            ..self
        }
    }

    /// Has the server try a create, an update or a patch, and store nothing.
    pub fn dry_run(self) -> Request {
        self.with("dryRun", "All")
    }

    /// Marks a request that is not safe to repeat. It is not sent again after a lost reply, a
    /// timeout or a 5xx, which leave its outcome unknown.
    pub fn once(self) -> Request {
        Request {
            delivery: Delivery::Once,
            ..self
        }
    }

    /// Marks a request that must not wait, such as a lock's renewal. It goes ahead of all others
    /// over a new connection, and is tried once. Giving up after `patience` does not count toward
    /// an outage.
    pub fn urgent(self, patience: Duration) -> Request {
        Request {
            delivery: Delivery::Urgent { patience },
            ..self
        }
    }

    pub(crate) fn is_read(&self) -> bool {
        self.method == Method::GET
    }

    fn strict(self) -> Request {
        self.with("fieldValidation", "Strict")
    }

    fn carrying(
        self,
        content_type: &'static str,
        body: &Node,
        manager: &str,
        mode: Mode,
    ) -> Request {
        let request = Request {
            content_type,
            body: yaml_safe(json::to_string(body)).into(),
            ..self
        };
        let request = request.with("fieldManager", manager);
        if mode == Mode::DryRun {
            request.dry_run()
        } else {
            request
        }
    }
}

pub(crate) fn group_version_url(api_version: &str) -> String {
    match split_api_version(api_version) {
        ("", version) => format!("/api/{}", escaped(version)),
        (group, version) => format!("/apis/{}/{}", escaped(group), escaped(version)),
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// The server reads an apply's JSON as YAML, which refuses some characters and folds others unless
/// they are escaped.
fn yaml_safe(json: String) -> String {
    let is_unsafe = |c: char| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    if !json.contains(is_unsafe) {
        return json;
    }
    json.chars()
        .map(|c| {
            if is_unsafe(c) {
                format!("\\u{:04x}", c as u32)
            } else {
                c.to_string()
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_inside_their_segment() {
        let secrets = Resource::core("Secret", "secrets");
        let request = secrets.get(&secrets.id("a/b", "c?d#e%")).labelled("x=y&z");
        assert_eq!(
            request.url,
            "/api/v1/namespaces/a%2Fb/secrets/c%3Fd%23e%25?labelSelector=x%3Dy%26z"
        );
        assert_eq!(request.action, r#"get secrets "c?d#e%" in namespace "a/b""#);
    }

    #[test]
    fn a_dry_run_of_a_delete_says_so_in_its_body() {
        let secrets = Resource::core("Secret", "secrets");
        let request = secrets.delete(
            &secrets.id("a", "b"),
            ("uid", "7"),
            Propagation::Background,
            Mode::DryRun,
        );
        let body: serde_json::Value = serde_json::from_slice(&request.body).unwrap();
        assert_eq!(
            (&body["dryRun"][0], &body["preconditions"]["uid"]),
            (&"All".into(), &"7".into())
        );
    }
}
