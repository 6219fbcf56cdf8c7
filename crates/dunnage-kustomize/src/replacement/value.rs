//! The value that a replacement copies.

use std::sync::Arc;

use dunnage_syntax::{Node, Value};

use crate::scalar;

/// The value on its way, and its text, which is all that a scalar takes from it.
pub struct Replacing {
    pub node: Node,
    pub text: Arc<str>,
}

/// A text as a value of a scalar's type, if it is one.
pub fn retyped(field: &Node, text: &Arc<str>) -> Option<Value> {
    if field.as_str().is_some() {
        return Some(text.clone().into());
    }
    match (&field.value, scalar::resolve(text)) {
        (Value::Float(_), number @ Value::Int(_)) => Some(number),
        (old, new) => (std::mem::discriminant(old) == std::mem::discriminant(&new)).then_some(new),
    }
}
