//! Fields that a manifest sets at creation, and leaves to others from then on.

use std::str::FromStr;

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Node, Value};

use super::field_set::FieldSet;
use super::managers::{Owner, split};
use crate::object::selector::Selector;

/// `[KIND[/NAME]:]PATH`, such as `Deployment/web:spec.replicas` or `webhooks[*].clientConfig.caBundle`.
#[derive(Clone, Debug, PartialEq)]
pub struct IgnoreRule {
    scope: Option<Selector>,
    steps: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq)]
enum Segment {
    Key(String),
    Index(usize),
    Every,
    Where(String, String),
}

impl FromStr for IgnoreRule {
    type Err = String;

    fn from_str(text: &str) -> Result<IgnoreRule, String> {
        let before_brackets = text.split('[').next().unwrap_or_default();
        let (scope, path) = match before_brackets.rfind(':') {
            Some(colon) => (Some(text[..colon].parse()?), &text[colon + 1..]),
            None => (None, text),
        };
        let steps = steps(path.strip_prefix('.').unwrap_or(path)).ok_or_else(|| {
            format!("{path:?} is not a field's path, like spec.replicas, ports[*].port or metadata.labels[\"a/b\"]")
        })?;
        let keys: Vec<&str> = steps
            .iter()
            .map(|step| {
                if let Segment::Key(key) = step {
                    key.as_str()
                } else {
                    ""
                }
            })
            .collect();
        if matches!(
            keys[..],
            ["apiVersion" | "kind" | "metadata"] | ["metadata", "name" | "namespace"]
        ) {
            return Err(format!(
                "{path} says which object it is, and cannot be ignored"
            ));
        }
        Ok(IgnoreRule { scope, steps })
    }
}

fn steps(mut rest: &str) -> Option<Vec<Segment>> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let step;
        (step, rest) = if let Some(quoted) = rest.strip_prefix("[\"") {
            quoted
                .split_once("\"]")
                .map(|(key, rest)| (Segment::Key(key.into()), rest))?
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            let (inside, rest) = bracketed.split_once(']')?;
            match inside.split_once('=') {
                Some((key, value)) => (
                    Segment::Where(key.into(), value.trim_matches('"').into()),
                    rest,
                ),
                None if inside == "*" => (Segment::Every, rest),
                None => (Segment::Index(inside.parse().ok()?), rest),
            }
        } else {
            let word = if steps.is_empty() {
                rest
            } else {
                rest.strip_prefix('.')?
            };
            let (key, rest) = word.split_at(word.find(['.', '[']).unwrap_or(word.len()));
            (
                Segment::Key(
                    Some(key)
                        .filter(|key| !key.is_empty() && !key.starts_with('/'))?
                        .into(),
                ),
                rest,
            )
        };
        steps.push(step);
    }
    matches!(steps.last(), Some(Segment::Key(_))).then_some(steps)
}

impl IgnoreRule {
    pub(crate) fn covers(&self, id: &ObjectId) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.matches(id))
    }
}

/// `desired` with no opinion on the ignored fields. One that we still own is sent with its live value, since leaving
/// it out would remove it.
pub(crate) fn leave_to_others(
    desired: &Object,
    live: &Object,
    rules: &[IgnoreRule],
    owner: Owner,
) -> Object {
    let mut body = desired.clone();
    let (ours, _) = split(live, owner);
    for rule in rules {
        follow(&mut body.root, &live.root, &ours, &rule.steps);
    }
    body
}

fn follow(desired: &mut Node, live: &Node, ours: &[FieldSet], steps: &[Segment]) {
    // What lies inside a value that we own whole is ours too.
    fn narrow<'a>(
        ours: &[FieldSet<'a>],
        step: impl Fn(FieldSet<'a>) -> Option<FieldSet<'a>>,
    ) -> Vec<FieldSet<'a>> {
        ours.iter()
            .filter_map(|&fields| {
                if fields.is_leaf() {
                    Some(fields)
                } else {
                    step(fields)
                }
            })
            .collect()
    }
    match steps {
        [] => {}
        [Segment::Key(key)] => {
            let kept = live
                .get(key)
                .filter(|_| !narrow(ours, |fields| fields.field(key)).is_empty());
            match (desired.as_map_mut(), kept) {
                (Some(map), Some(value)) => map.insert(key.as_str(), value.clone()),
                (Some(map), None) => _ = map.remove(key),
                (None, _) => {}
            }
        }
        [Segment::Key(key), rest @ ..] => {
            if let Some(child) = desired.get_mut(key) {
                follow(
                    child,
                    live.get(key).unwrap_or(&Node::NULL),
                    &narrow(ours, |fields| fields.field(key)),
                    rest,
                );
            }
        }
        [step, rest @ ..] => {
            for (index, item) in desired.as_list_mut().into_iter().flatten().enumerate() {
                let counterpart = match item.get("name") {
                    Some(name) => live
                        .items()
                        .iter()
                        .find(|live| live.get("name") == Some(name)),
                    None => live.items().get(index),
                };
                // An item that is not live yet is being created, so all of it counts.
                if let Some(live) = counterpart.filter(|_| step.selects(index, item)) {
                    follow(
                        item,
                        live,
                        &narrow(ours, |fields| fields.member(live)),
                        rest,
                    );
                }
            }
        }
    }
}

impl Segment {
    fn selects(&self, index: usize, item: &Node) -> bool {
        match self {
            Segment::Every => true,
            Segment::Index(desired) => *desired == index,
            Segment::Where(key, text) => match item.get(key).map(|node| &node.value) {
                Some(Value::Str(value)) => **value == **text,
                Some(Value::Int(value)) => value.to_string() == *text,
                _ => false,
            },
            Segment::Key(_) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_scopes_and_every_kind_of_step() {
        let rule: IgnoreRule = r#"ClusterRole/a:b:rules[*].x[2].y[name=web]["c.d/e:f"]"#
            .parse()
            .unwrap();
        let key = |name: &str| Segment::Key(name.into());
        let web = Segment::Where("name".into(), "web".into());
        assert_eq!(
            rule.steps,
            [
                key("rules"),
                Segment::Every,
                key("x"),
                Segment::Index(2),
                key("y"),
                web,
                key("c.d/e:f")
            ]
        );
        assert!(rule.covers(&ObjectId::new("", "ClusterRole", "", "a:b")));
        assert!(!rule.covers(&ObjectId::new("", "ClusterRole", "", "a")));
    }

    #[test]
    fn refuses_what_names_no_field() {
        for text in [
            "",
            "a..b",
            "a[",
            "a[x]",
            "a[0]",
            "/spec/replicas",
            "metadata.name",
            "metadata",
            ":a",
        ] {
            assert!(text.parse::<IgnoreRule>().is_err(), "{text}");
        }
    }
}
