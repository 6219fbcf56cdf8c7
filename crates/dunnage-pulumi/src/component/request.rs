//! Reads the SDK's requests.

use dunnage_engine::sensitive::Secrecy;
use dunnage_syntax::{FieldPath, Node};

use crate::props::Props;

pub fn is_set(request: &Node, flag: &str) -> bool {
    request.get(flag).and_then(Node::as_bool) == Some(true)
}

/// The items of one of the request's lists, each with what is secret in it.
pub fn parts<'a>(inputs: &'a Props, field: &str) -> impl Iterator<Item = (&'a Node, &'a Secrecy)> {
    let secrecy = inputs.secrecy.at(&FieldPath::of(&[field]).0);
    inputs
        .root
        .get(field)
        .unwrap_or(&Node::NULL)
        .children()
        .map(|(step, item)| (item, secrecy.of(&step)))
}
