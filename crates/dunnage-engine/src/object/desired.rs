//! Makes a rendered object into what is sent to the server.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunnage_cluster::{Discovery, Resource};
use dunnage_manifest::{Object, ObjectId};
use dunnage_schema::SERVER_SET;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Map, Node};

use super::fields::{IgnoreRule, MANAGER, is_empty};
use crate::kinds;

const IGNORE_FIELDS: &str = "dunnage/ignore-fields";

#[derive(Clone)]
pub(crate) struct DesiredObject {
    pub id: ObjectId,
    pub object: Object,
    pub resource: Resource,
    /// The kind can be read at this version today. While its CRD is yet to come, that is another
    /// one, or none.
    pub served: Option<Resource>,
    pub manager: Arc<str>,
    /// All that this manager has applied passes to `manager`.
    pub former_manager: Option<String>,
    pub ignored: Vec<IgnoreRule>,
    /// Whether the object may stay another owner's, as a chart's CRD may.
    pub is_shareable: bool,
    pub blanks: Blanks,
}

/// Which of a manifest's blanks, such as `caBundle: ""`, give way to another manager's value.
#[derive(Clone)]
pub enum Blanks {
    All,
    /// Those that this earlier manifest had too. A new one is meant to empty the field.
    Since(Node),
}

impl Blanks {
    pub(crate) fn may_yield(&self, path: &FieldPath) -> bool {
        match self {
            Blanks::All => true,
            Blanks::Since(earlier) => path.find(earlier).is_some_and(is_empty),
        }
    }
}

impl DesiredObject {
    pub(crate) fn is_served(&self) -> bool {
        self.served
            .as_ref()
            .is_some_and(|served| served.api_version == self.resource.api_version)
    }
}

pub(crate) struct Resolver<'a> {
    discovery: &'a Discovery,
    /// The kinds of the CRDs in the input, by API version and kind.
    declared: HashMap<(String, String), Resource>,
    default_namespace: &'a str,
    ignore_rules: &'a [IgnoreRule],
}

impl<'a> Resolver<'a> {
    pub(crate) fn new<'o>(
        discovery: &'a Discovery,
        objects: impl Iterator<Item = &'o Object>,
        default_namespace: &'a str,
        ignore_rules: &'a [IgnoreRule],
    ) -> Resolver<'a> {
        let declared = objects
            .filter(|object| kinds::is_crd(&object.id()))
            .flat_map(kinds::served_by);
        let declared = declared
            .map(|resource| {
                (
                    (resource.api_version.clone(), resource.kind.clone()),
                    resource,
                )
            })
            .collect();
        Resolver {
            discovery,
            declared,
            default_namespace,
            ignore_rules,
        }
    }

    pub(crate) fn resolve(&self, source: &Object) -> Result<DesiredObject, Diagnostic> {
        let (api_version, kind) = (source.api_version(), source.kind());
        let declared = self.declared.get(&(api_version.into(), kind.into()));
        let resource = declared
            .or(self.discovery.resource(api_version, kind))
            .ok_or_else(|| {
                let why = if self.discovery.is_down(api_version) {
                    "is not answering for"
                } else {
                    "does not serve"
                };
                let message = format!(
                    "{} cannot be applied: the cluster {why} {kind} in {api_version}",
                    source.subject()
                );
                source.blame_field(
                    FieldPath::of(&["apiVersion"]),
                    Diagnostic::error(Code::UnknownKind, message),
                )
            })?;
        let mut object = source.clone();
        if !resource.namespaced {
            object.root.remove_at(&["metadata", "namespace"]);
        } else if object.namespace().is_empty() {
            object
                .root
                .set_at(&["metadata", "namespace"], self.default_namespace);
        }
        for field in SERVER_SET {
            object.root.remove_at(&["metadata", field]);
        }
        if resource.has_status {
            object.root.remove_at(&["status"]);
        }
        if object.is("", "Secret") {
            encode_string_data(&mut object.root);
        }
        let id = object.id();
        let mut ignored = annotated_rules(source)?;
        ignored.extend(
            self.ignore_rules
                .iter()
                .filter(|rule| rule.covers(&id))
                .cloned(),
        );
        let served = self.discovery.nearest(api_version, kind).cloned();
        Ok(DesiredObject {
            id,
            object,
            resource: resource.clone(),
            served,
            manager: MANAGER.into(),
            former_manager: None,
            ignored,
            is_shareable: false,
            blanks: Blanks::All,
        })
    }
}

/// The server does not track who owns a key given in `stringData`, so it would never remove one or
/// see it drift.
pub fn encode_string_data(secret: &mut Node) {
    let Some(plain) = secret
        .remove_at(&["stringData"])
        .filter(|plain| !plain.entries().is_empty())
    else {
        return;
    };
    let encoded = plain.entries().iter().map(|(key, value)| {
        (
            key.clone(),
            Node::new(
                BASE64_STANDARD.encode(value.as_str().unwrap_or_default()),
                value.span,
            ),
        )
    });
    let data = secret
        .get("data")
        .map_or(&[][..], Node::entries)
        .iter()
        .cloned()
        .chain(encoded)
        .collect::<Map>();
    secret.set_at(&["data"], Node::new(data, plain.span));
}

/// Gives the object with a Secret's `stringData` under `data`, as the server stores it.
pub fn stored_form(object: &Object) -> Node {
    let mut root = object.root.clone();
    if object.is("", "Secret") {
        encode_string_data(&mut root);
    }
    root
}

fn annotated_rules(object: &Object) -> Result<Vec<IgnoreRule>, Diagnostic> {
    let listed = object
        .annotation(IGNORE_FIELDS)
        .unwrap_or_default()
        .split([',', '\n'])
        .map(str::trim);
    listed
        .filter(|text| !text.is_empty())
        .map(str::parse)
        .collect::<Result<_, String>>()
        .map_err(|cause| {
            let diagnostic = Diagnostic::error(
                Code::BadAnnotation,
                format!("{}: {cause}", object.subject()),
            );
            object.blame_field(
                FieldPath::of(&["metadata", "annotations", IGNORE_FIELDS]),
                diagnostic,
            )
        })
}
