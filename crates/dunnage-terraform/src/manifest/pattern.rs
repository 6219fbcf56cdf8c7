//! Paths as Terraform's users write them: `spec.ports[0].port`, `metadata.labels["a/b"]`, `spec.containers[*].env`.

use std::str::FromStr;

use dunnage_syntax::{FieldPath, Node, Span, Step, json};

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    /// A key, or an index in digits. Terraform too takes either for the other.
    One(String),
    Every,
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Pattern, String> {
        let advice = || {
            format!(r#"{text:?} is not a path, like spec.ports[0].port or metadata.labels["a/b"]"#)
        };
        parts(text.trim()).map(Pattern).ok_or_else(advice)
    }
}

fn parts(mut rest: &str) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    while parts.is_empty() || !rest.is_empty() {
        let word;
        if let Some(quoted) = rest
            .strip_prefix('[')
            .filter(|inside| inside.starts_with('"'))
        {
            let mut stream = json::Stream::new(quoted, Span::NONE);
            parts.push(Part::One(stream.next()?.ok()?.as_str()?.into()));
            rest = quoted.get(stream.offset()..)?.strip_prefix(']')?;
            continue;
        } else if let Some(bracketed) = rest.strip_prefix('[') {
            (word, rest) = bracketed
                .split_once(']')
                .filter(|(inside, _)| *inside == "*" || inside.parse::<usize>().is_ok())?;
        } else {
            let bare = if parts.is_empty() {
                rest
            } else {
                rest.strip_prefix('.')?
            };
            (word, rest) = bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()));
        }
        // A slash is part of a key with dots in it, which would silently match nothing.
        if word.is_empty() || word.contains(['/', ' ', '"', ']']) {
            return None;
        }
        parts.push(if word == "*" {
            Part::Every
        } else {
            Part::One(word.into())
        });
    }
    Some(parts)
}

impl Part {
    fn takes(&self, step: &Step) -> bool {
        match (self, step) {
            (Part::Every, _) => true,
            (Part::One(word), Step::Key(key)) => **word == **key,
            (Part::One(word), Step::Index(index)) => word.parse() == Ok(*index),
        }
    }
}

impl Pattern {
    pub fn of(keys: &[&str]) -> Pattern {
        Pattern(keys.iter().map(|key| Part::One(key.to_string())).collect())
    }

    /// Whether the path is a matching one, or lies inside one.
    pub fn covers(&self, path: &FieldPath) -> bool {
        self.0.len() <= path.0.len()
            && self
                .0
                .iter()
                .zip(&path.0)
                .all(|(part, step)| part.takes(step))
    }

    pub fn find<'a>(&self, root: &'a Node) -> Vec<&'a Node> {
        self.0.iter().fold(vec![root], |parents, part| {
            parents
                .into_iter()
                .flat_map(Node::children)
                .filter(|(step, _)| part.takes(step))
                .map(|(_, child)| child)
                .collect()
        })
    }

    /// A list's item leaves a null behind, so that those after it keep their places.
    pub fn remove(&self, root: &mut Node) {
        remove(&self.0, root);
    }
}

fn remove(parts: &[Part], node: &mut Node) {
    let Some((part, rest)) = parts.split_first() else {
        return *node = Node::NULL;
    };
    let items = node.as_list_mut().into_iter().flatten().enumerate();
    items
        .filter(|(index, _)| part.takes(&Step::Index(*index)))
        .for_each(|(_, item)| remove(rest, item));
    if let Some(map) = node.as_map_mut() {
        map.retain(|key, value| {
            let is_taken = part.takes(&Step::Key(key.name.clone()));
            if is_taken {
                remove(rest, value);
            }
            !(is_taken && rest.is_empty())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_and_removes_by_every_kind_of_step() {
        let mut tree =
            json::parse(r#"{"a": [{"x.y/\"z": 1, "k": 2}, {"k": 3}]}"#, Span::NONE).unwrap();
        let found = |text: &str| {
            text.parse::<Pattern>()
                .unwrap()
                .find(&tree)
                .into_iter()
                .map(json::to_string)
                .collect::<String>()
        };
        assert_eq!(
            [
                found(r#"a[0]["x.y/\"z"]"#),
                found("a.1.k"),
                found("a[*].k"),
                found("b")
            ],
            ["1", "3", "23", ""]
        );
        ["a[*].k", "a[0]"]
            .iter()
            .for_each(|text| text.parse::<Pattern>().unwrap().remove(&mut tree));
        assert_eq!(json::to_string(&tree), r#"{"a":[null,{}]}"#);
    }

    #[test]
    fn refuses_what_is_no_path() {
        for text in [
            "",
            "a..b",
            ".a",
            "a.",
            "a[",
            "a[x]",
            "a[\"x]",
            "a[0]b",
            "labels.app.kubernetes.io/name",
        ] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}
