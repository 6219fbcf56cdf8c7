//! Changes that the server accepts and then does not make. Only a new object can have them.

use dunnage_manifest::Object;
use dunnage_syntax::FieldPath;

use super::field_set::{FieldSet, is_empty};
use super::managers::{Owner, our_entry};

/// Gives a field whose change the server would silently ignore.
pub(crate) fn ignored_change(body: &Object, live: &Object, owner: Owner) -> Option<FieldPath> {
    let field = match (body.group(), body.kind()) {
        ("", "Service") => stays_headless(body, live, owner).then_some("clusterIP"),
        ("certificates.k8s.io", "CertificateSigningRequest") => changed_request(body, live),
        _ => None,
    };
    Some(FieldPath::of(&["spec", field?]))
}

/// The server keeps a Service's address when an update has none, even if the address is `None`.
fn stays_headless(body: &Object, live: &Object, owner: Owner) -> bool {
    let fields = ["clusterIP", "clusterIPs"];
    let ours = our_entry(live, owner.manager).and_then(|entry| FieldSet::of(entry)?.field("spec"));
    let is_ours = |field| ours.is_some_and(|spec| spec.field(field).is_some());
    let is_blank = |field| body.root.at(&["spec", field]).is_none_or(is_empty);
    live.text(&["spec", "clusterIP"]) == "None"
        && body.text(&["spec", "type"]) != "ExternalName"
        && fields.into_iter().any(is_ours)
        && fields.into_iter().all(is_blank)
}

/// The server puts back the whole spec of a signing request on every update.
fn changed_request(body: &Object, live: &Object) -> Option<&'static str> {
    let request = |object: &Object| -> String {
        object
            .text(&["spec", "request"])
            .split_whitespace()
            .collect()
    };
    if !request(body).is_empty() && request(body) != request(live) {
        return Some("request");
    }
    ["signerName", "usages", "expirationSeconds"]
        .into_iter()
        .find(|&field| {
            let value = body
                .root
                .at(&["spec", field])
                .filter(|value| !is_empty(value));
            value.is_some() && value != live.root.at(&["spec", field])
        })
}
