//! Fields that a manifest sets at creation, and leaves to others from then on.

use std::fmt;
use std::str::FromStr;

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{FieldPath, FieldPattern, Key, Node, Segment, Step, spelling};

use super::applied::part;
use super::field_set::FieldSet;
use super::managers::{Owner, split};
use crate::object::selector::Selector;

/// `[KIND[/NAME]:]PATH`, such as `Deployment/web:spec.replicas` or
/// `webhooks[*].clientConfig.caBundle`.
#[derive(Clone, Debug, PartialEq)]
pub struct IgnoreRule {
    scope: Option<Selector>,
    pattern: FieldPattern,
}

impl FromStr for IgnoreRule {
    type Err = String;

    fn from_str(text: &str) -> Result<IgnoreRule, String> {
        let before_brackets = text.split('[').next().unwrap_or_default();
        let (scope, path) = match before_brackets.rfind(':') {
            Some(colon) => (Some(text[..colon].parse()?), &text[colon + 1..]),
            None => (None, text),
        };
        let pattern: FieldPattern = path.parse()?;
        if pattern.covers_identity() {
            return Err(format!(
                "{path} says which object it is, and cannot be ignored"
            ));
        }
        Ok(IgnoreRule { scope, pattern })
    }
}

impl fmt::Display for IgnoreRule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.scope
            .iter()
            .try_for_each(|scope| write!(out, "{scope}:"))?;
        self.pattern.fmt(out)
    }
}

/// The rule holds for any object. Its pattern may cover the object's identity, which is sent all
/// the same.
impl From<FieldPattern> for IgnoreRule {
    fn from(pattern: FieldPattern) -> IgnoreRule {
        IgnoreRule {
            scope: None,
            pattern,
        }
    }
}

impl IgnoreRule {
    pub(crate) fn finds_in(&self, object: &Object) -> bool {
        !self.pattern.find(&object.root).is_empty()
    }

    /// Gives the object or the kind that a slip in the rule's scope may stand for.
    pub(crate) fn nearest_object(&self, objects: &[&Object]) -> Option<String> {
        let names = objects.iter().flat_map(|object| {
            [
                object.kind().into(),
                format!("{}/{}", object.kind(), object.name()),
            ]
        });
        let (names, written): (Vec<String>, _) =
            (names.collect(), self.scope.as_ref()?.to_string());
        spelling::nearest(&written, names.iter().map(String::as_str)).map(Into::into)
    }

    /// Gives the key that a slip in the rule's path may stand for.
    pub(crate) fn nearest_key(&self, objects: &[&Object]) -> Option<String> {
        let mut nodes: Vec<&Node> = objects.iter().map(|object| &object.root).collect();
        for segment in self.pattern.segments() {
            let children = nodes.iter().flat_map(|node| node.children());
            let picked = children.filter(|(step, child)| segment.picks(step, child));
            let picked: Vec<&Node> = picked.map(|(_, child)| child).collect();
            if let (Segment::One(written), []) = (segment, &picked[..]) {
                let keys = nodes.iter().flat_map(|node| node.entries());
                return spelling::nearest(written, keys.map(|(key, _)| &*key.name)).map(Into::into);
            }
            nodes = picked;
        }
        None
    }

    pub(crate) fn covers(&self, id: &ObjectId) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.matches(id))
    }
}

/// Gives `desired` with no opinion on the ignored fields. What we still own of them is sent with
/// its live value, since leaving it out would remove it.
pub(crate) fn leave_to_others(
    desired: &Object,
    live: &Object,
    rules: &[IgnoreRule],
    owner: Owner,
) -> Object {
    let mut body = desired.clone();
    if rules.is_empty() {
        return body;
    }
    let (ours, theirs) = split(live, owner);
    let ours = Share::Fields { ours, theirs };
    for rule in rules {
        let mut segments = rule.pattern.segments().to_vec();
        // A Secret's `stringData` has become `data` by now.
        if desired.is_secret() && segments.first() == Some(&Segment::One("stringData".into())) {
            segments[0] = Segment::One("data".into());
        }
        follow(&mut body.root, &live.root, &ours, &segments);
    }
    for keys in FieldPath::IDENTITY {
        if let Some(value) = desired.root.at(keys) {
            body.root.set_at(keys, value.clone());
        }
    }
    body
}

/// How much of a live value must be sent for it to stay as it is.
enum Share<'a> {
    Whole,
    Fields {
        ours: Vec<FieldSet<'a>>,
        theirs: Vec<FieldSet<'a>>,
    },
}

impl<'a> Share<'a> {
    fn narrow(&self, step: impl Fn(FieldSet<'a>) -> Option<FieldSet<'a>>) -> Share<'a> {
        let Share::Fields { ours, theirs } = self else {
            return Share::Whole;
        };
        // A value that is held as one is replaced as one, whoever holds it.
        let is_leaf = |fields: &FieldSet| fields.is_leaf();
        let is_theirs_alone = ours.is_empty() && !theirs.is_empty();
        if ours.iter().any(is_leaf) || (is_theirs_alone && theirs.iter().all(is_leaf)) {
            return Share::Whole;
        }
        let [ours, theirs] =
            [ours, theirs].map(|sets| sets.iter().copied().filter_map(&step).collect());
        Share::Fields { ours, theirs }
    }

    /// An item that is not ours may be in a list that has one owner, and such a list is sent whole.
    fn of_item(&self, live: &Node) -> Share<'a> {
        match self.narrow(|fields| fields.member(live)) {
            Share::Fields { ours, .. } if ours.is_empty() => Share::Whole,
            share => share,
        }
    }

    fn of_value(&self, live: &Node) -> Option<Node> {
        match self {
            Share::Whole => Some(live.clone()),
            Share::Fields { ours, .. } => (!ours.is_empty()).then(|| part(live, ours)),
        }
    }
}

fn follow(desired: &mut Node, live: &Node, ours: &Share, segments: &[Segment]) {
    let Some((segment, rest)) = segments.split_first() else {
        return;
    };
    if let Some(map) = desired.as_map_mut() {
        let only_live = live
            .entries()
            .iter()
            .filter(|(key, _)| map.get(&key.name).is_none());
        let keys = map.entries().iter().chain(only_live);
        let picked = keys.filter(|(key, value)| segment.picks(&Step::Key(key.name.clone()), value));
        for key in picked.map(|(key, _)| key.clone()).collect::<Vec<Key>>() {
            let (live, ours) = (
                live.get(&key.name),
                ours.narrow(|fields| fields.field(&key.name)),
            );
            if !rest.is_empty() {
                if let Some(child) = map.get_mut(&key.name) {
                    follow(child, live.unwrap_or(&Node::NULL), &ours, rest);
                }
            } else if let Some(value) = live.and_then(|live| ours.of_value(live)) {
                map.insert(key, value);
            } else {
                map.remove(&key.name);
            }
        }
    }
    let mut unpaired: Vec<&Node> = live.items().iter().collect();
    for (index, item) in desired.as_list_mut().into_iter().flatten().enumerate() {
        let counterpart = match item.get("name") {
            Some(name) => (unpaired.extract_if(.., |live| live.get("name") == Some(name))).next(),
            None => live.items().get(index),
        };
        // An item that is not live yet is being created, so all of it counts.
        let Some(live) = counterpart.filter(|_| segment.picks(&Step::Index(index), item)) else {
            continue;
        };
        let ours = ours.of_item(live);
        if rest.is_empty() {
            *item = ours.of_value(live).unwrap_or_default();
        } else {
            follow(item, live, &ours, rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn a_rule_has_a_scope_and_leaves_the_identity_alone() {
        let rule: IgnoreRule = r#"ClusterRole/a:b:rules[*].y[name=web]["c.d/e:f"]"#
            .parse()
            .unwrap();
        assert_eq!(
            rule.pattern.to_string(),
            r#"rules[*].y[name=web]["c.d/e:f"]"#
        );
        assert!(rule.covers(&ObjectId::new("", "ClusterRole", "", "a:b")));
        assert!(!rule.covers(&ObjectId::new("", "ClusterRole", "", "a")));
        for text in ["", "a..b", "metadata.name", "metadata", "*", ":a"] {
            assert!(text.parse::<IgnoreRule>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_what_is_still_ours_is_sent_of_an_ignored_value() {
        let with = |spec: &str| format!("{{kind: Hat, metadata: {{name: it}}, spec: {{{spec}}}}}");
        let desired = object(&with(
            "size: 1, args: [a, b], pods: [{name: web, image: new, port: 2}]",
        ));
        // Somebody has taken the image and the arguments, and the server has added a default.
        let live = object(
            r#"{kind: Hat, spec: {size: 0, args: [x, y], pods: [{name: web, image: theirs, port: 1, default: 1}]},
            metadata: {name: it, managedFields: [{manager: us, operation: Apply, fieldsV1: {
                'f:spec': {'f:size': {}, 'f:pods': {'k:{"name":"web"}': {'.': {}, 'f:name': {}, 'f:port': {}}}}}}]}}"#,
        );
        for (path, sent) in [
            (
                "spec.size",
                "size: 0, args: [a, b], pods: [{name: web, image: new, port: 2}]",
            ),
            (
                "spec.args[0]",
                "size: 1, args: [x, b], pods: [{name: web, image: new, port: 2}]",
            ),
            (
                "spec.pods[name=web].image",
                "size: 1, args: [a, b], pods: [{name: web, port: 2}]",
            ),
            (
                "spec.pods[0]",
                "size: 1, args: [a, b], pods: [{name: web, port: 1}]",
            ),
            (
                "spec.pods[*].*",
                "size: 1, args: [a, b], pods: [{name: web, port: 1}]",
            ),
            ("spec", "size: 0, pods: [{name: web, port: 1}]"),
            ("*", "size: 0, pods: [{name: web, port: 1}]"),
        ] {
            let rules = [FieldPattern::lenient(path).unwrap().into()];
            let body = leave_to_others(&desired, &live, &rules, Owner::sole("us"));
            assert_eq!(body.root, object(&with(sent)).root, "{path}");
        }
    }
}
