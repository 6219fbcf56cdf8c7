//! Which field manager a resource applies as. Each has its own, so that two resources on one object
//! do not remove each other's fields.

use std::hash::{DefaultHasher, Hash, Hasher};

use dunnage_engine::standalone::appliers;
use dunnage_manifest::Object;

use super::address::Address;
use super::annotations::Annotations;
use super::state::is_foreign;
use crate::props::Props;

/// The output that holds it.
pub const STORED: &str = "__fieldManager";
/// The manager of a state of ours that names none.
pub const SHARED: &str = "dunnage";

/// The manager that a resource has applied as.
pub fn stored(state: &Props) -> Option<String> {
    let named = state.root.str_at(&[STORED]).map(String::from);
    named.or_else(|| {
        let annotations = Annotations::of(&Object::new(state.root.clone())).unwrap_or_default();
        (!is_foreign(state)).then(|| annotations.manager.unwrap_or(SHARED.into()))
    })
}

pub fn named(address: &Address, number: u32) -> String {
    let role = if address.is_patch { "patch-" } else { "" };
    format!("{SHARED}-{role}{number:08x}")
}

/// For a resource that we have not created. It is the same in a preview and in the update.
pub fn derived(address: &Address, urn: &str) -> String {
    let mut hasher = DefaultHasher::new();
    urn.hash(&mut hasher);
    named(address, hasher.finish() as u32)
}

/// An import carries on as the one resource that has stood for the object, as in another stack.
pub fn inherited(live: &Object) -> Option<String> {
    let is_whole_resource = |applier: &&str| {
        let number = applier
            .strip_prefix(SHARED)
            .and_then(|rest| rest.strip_prefix('-'));
        number.is_some_and(|number| u32::from_str_radix(number, 16).is_ok())
    };
    let mut owners = appliers(live).filter(is_whole_resource);
    let first = owners.next()?;
    owners.next().is_none().then(|| first.into())
}
