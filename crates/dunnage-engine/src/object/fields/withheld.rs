//! Several Pulumi resources may set fields of one object, and each stores the whole of it. Only the
//! resource that has set a value knows whether that is secret. A manager's name does not say which
//! resource that was, since several can apply under one name.

use dunnage_manifest::Object;
use dunnage_syntax::{Map, Node, Value};

use super::field_set::FieldSet;
use super::managers::{
    HELM, MANAGER, entries, is_client_side, is_of_one_resource, is_ours, manager_of,
};

/// A resource that names its own manager applies this annotation too.
const NAMED_MANAGER: [&str; 4] = [
    "fieldsV1",
    "f:metadata",
    "f:annotations",
    "f:pulumi.com/patchFieldManager",
];

/// An object's field sets, by whether their values may be another resource's secrets.
#[derive(Default)]
pub struct Holdings<'a> {
    /// These were set by the apply that the object is the reply to.
    applied: Vec<FieldSet<'a>>,
    /// These were set by some resource, which may be a Helm release.
    doubted: Vec<FieldSet<'a>>,
    /// These were set by controllers and people.
    foreign: Vec<FieldSet<'a>>,
}

/// What becomes of an atomic value that is a known one with more in it. What it has gained may be a
/// new default, or a secret.
#[derive(Clone, Copy)]
pub enum Grown {
    ShowKnownPart,
    /// Where the tree shows drift, the known part would hide that.
    Withhold,
}

impl<'a> Holdings<'a> {
    /// `applier` is the manager whose apply `live` is the reply to, if there is one.
    pub fn of(live: &'a Object, applier: Option<&str>) -> Holdings<'a> {
        // One named manager can take the annotation from another.
        let has_named = (entries(live).iter()).any(|entry| entry.at(&NAMED_MANAGER).is_some());
        let is_of_resource = |entry: &Node| {
            let manager = manager_of(entry);
            [MANAGER, HELM].contains(&manager)
                || is_client_side(manager)
                || is_of_one_resource(manager)
                || (has_named && entry.str_at(&["operation"]) == Some("Apply"))
        };
        let mut holdings = Holdings::default();
        for entry in entries(live) {
            let sets = if applier.is_some_and(|applier| is_ours(entry, applier)) {
                &mut holdings.applied
            } else if is_of_resource(entry) && entry.get("subresource").is_none() {
                &mut holdings.doubted
            } else {
                &mut holdings.foreign
            };
            sets.extend(FieldSet::of(entry).filter(|fields| !fields.is_leaf()));
        }
        holdings
    }

    pub fn has_doubted(&self) -> bool {
        !self.doubted.is_empty()
    }

    /// Gives `tree`, which has the object's shape, without the values that may be secrets. A value
    /// stays if one of the `known` trees has it in the same place.
    pub fn withhold(&self, tree: &Node, known: &[&Node], grown: Grown) -> Node {
        self.shown(tree, known, grown).unwrap_or_default()
    }

    fn shown(&self, value: &Node, known: &[&Node], grown: Grown) -> Option<Node> {
        if !self.has_doubted() || known.contains(&value) {
            return Some(value.clone());
        }
        let holders = [&self.applied, &self.doubted, &self.foreign];
        let is_whole = holders.into_iter().flatten().all(|fields| fields.is_leaf());
        match &value.value {
            Value::Map(map) if !is_whole => {
                let entries = map.entries().iter().filter_map(|(key, child)| {
                    let known = known.iter().filter_map(|tree| tree.get(&key.name));
                    let within = self.narrow(|fields| fields.field(&key.name));
                    Some((
                        key.clone(),
                        within.shown(child, &Vec::from_iter(known), grown)?,
                    ))
                });
                Some(Map::from_distinct(entries.collect()).into())
            }
            Value::List(items) if !is_whole => {
                let shown = items
                    .iter()
                    .filter_map(|item| self.shown_item(item, known, grown));
                Some(shown.collect::<Vec<_>>().into())
            }
            _ if !self.applied.is_empty() => Some(value.clone()),
            _ if matches!(grown, Grown::Withhold) => None,
            _ => known
                .iter()
                .find(|part| !part.is_null() && is_part_of(part, value))
                .map(|part| Node::clone(part)),
        }
    }

    /// A new item goes whole, with the defaults that the server has given it.
    fn shown_item(&self, item: &Node, known_lists: &[&Node], grown: Grown) -> Option<Node> {
        let mut members = self.doubted.iter().flat_map(|fields| fields.members());
        let Some(member) = members.find(|member| member.is(item)) else {
            return Some(item.clone());
        };
        let known = known_lists.iter().flat_map(|list| list.items());
        let known: Vec<&Node> = known.filter(|other| member.is(other)).collect();
        let within = self.narrow(|fields| fields.member(item));
        if known.is_empty() && within.applied.is_empty() {
            return None;
        }
        within.shown(item, &known, grown)
    }

    fn narrow(&self, step: impl Fn(FieldSet<'a>) -> Option<FieldSet<'a>>) -> Holdings<'a> {
        let [applied, doubted, foreign] = [&self.applied, &self.doubted, &self.foreign]
            .map(|sets| sets.iter().copied().filter_map(&step).collect());
        Holdings {
            applied,
            doubted,
            foreign,
        }
    }
}

/// Whether `whole` is `part` with more keys in its maps. A state may hold a number as a double.
fn is_part_of(part: &Node, whole: &Node) -> bool {
    match (&part.value, &whole.value) {
        (Value::Null, _) => true,
        (Value::Map(part), Value::Map(_)) => (part.entries().iter())
            .all(|(key, part)| is_part_of(part, whole.get(&key.name).unwrap_or(&Node::NULL))),
        (Value::List(parts), Value::List(wholes)) => {
            let mut pairs = parts.iter().zip(wholes.iter());
            parts.len() == wholes.len() && pairs.all(|(part, whole)| is_part_of(part, whole))
        }
        (Value::Float(part), Value::Int(whole)) => *part == *whole as f64,
        _ => part == whole,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn only_new_values_of_resources_are_withheld() {
        let live = |patcher: &str, operation: &str| {
            object(&format!(
                r#"{{metadata: {{managedFields: [
                  {{manager: dunnage, operation: Apply, fieldsV1: {{'f:both': {{}}, 'f:pods': {{'k:{{"name":"web"}}': {{'f:name': {{}}}}}}}}}},
                  {{manager: {patcher}, operation: {operation}, fieldsV1: {{'f:both': {{}}, 'f:old': {{}}, 'f:args': {{}}, 'f:pods': {{
                    'k:{{"name":"web"}}': {{'f:name': {{}}, 'f:token': {{}}}}, 'k:{{"name":"more"}}': {{'f:name': {{}}}}}}}}}}]}}}}"#
            ))
        };
        let tree = object(
            "{both: 1, old: 1, args: [a], free: 1, pods: [{name: web, token: a}, {name: more, default: 1}]}",
        );
        let stored = object("{old: 1, args: [b]}");
        let rest = object("{both: 1, old: 1, free: 1, pods: [{name: web}]}");
        let least = object("{old: 1, free: 1, pods: []}");
        for (patcher, operation, applier, expected) in [
            ("dunnage-patch-2", "Apply", Some("dunnage"), &rest),
            ("pulumi-kubernetes-2", "Apply", Some("dunnage"), &rest),
            ("helm", "Update", Some("dunnage"), &rest),
            ("dunnage", "Update", Some("dunnage"), &rest),
            ("dunnage", "Apply", Some("dunnage"), &tree),
            ("dunnage", "Apply", None, &least),
            ("operator", "Apply", Some("dunnage"), &tree),
        ] {
            let live = live(patcher, operation);
            let shown = Holdings::of(&live, applier).withhold(
                &tree.root,
                &[&stored.root],
                Grown::ShowKnownPart,
            );
            assert_eq!(shown, expected.root, "{patcher} {operation} {applier:?}");
        }
    }

    #[test]
    fn a_known_value_that_has_grown_stays_unless_that_would_hide_drift() {
        let live = object(
            "metadata: {managedFields: [
              {manager: dunnage, fieldsV1: {'f:rules': {}, 'f:limits': {}}},
              {manager: kubectl-set, fieldsV1: {'f:limits': {'f:cpu': {}}}}]}",
        );
        let tree = object("{rules: [{most: 9223372036854775807, more: a}], limits: {cpu: 1}}");
        let stored = object("{rules: [{most: 9.223372036854775807e+18}], limits: {}}");
        let mut expected = stored.root.clone();
        expected.set_at(&["limits", "cpu"], 1);
        let shown =
            Holdings::of(&live, None).withhold(&tree.root, &[&stored.root], Grown::ShowKnownPart);
        assert_eq!(shown, expected);
        let drifted =
            Holdings::of(&live, None).withhold(&tree.root, &[&stored.root], Grown::Withhold);
        assert_eq!(drifted, object("limits: {cpu: 1}").root);
    }
}
