//! A selector is held as one value, so an apply removes a key that somebody has added to it, as Argo
//! Rollouts does to a Service's. A client-side apply leaves such a key.

use dunnage_manifest::Object;
use dunnage_syntax::{Node, Step};

use super::field_set::SetPath;
use super::place::Place;

/// Finds the keys that the live selectors have beyond the manifest's.
pub(crate) fn extra_selector_keys(desired: &Object, live: &Object) -> Vec<SetPath> {
    let (mut places, mut found) = (vec![Place::root(desired, live)], Vec::new());
    while let Some(place) = places.pop() {
        let Some(wanted) = place.desired.filter(|wanted| wanted.as_map().is_some()) else {
            continue;
        };
        let (children, fields) = (place.children(), place.path.fields());
        let name = fields.last().copied().unwrap_or_default();
        if children.is_empty() && (name == "selector" || name.ends_with("Selector")) {
            add_extra(wanted, place.live, &fields, &mut found);
        }
        places.extend(children);
    }
    found
}

fn add_extra(wanted: &Node, live: &Node, way: &[&str], found: &mut Vec<SetPath>) {
    for (step, child) in live.children() {
        let Step::Key(key) = &step else { continue };
        let way = [way, &[key]].concat();
        match wanted.get(key) {
            Some(wanted) => add_extra(wanted, child, &way, found),
            None => found.push(SetPath::of(&way)),
        }
    }
}
