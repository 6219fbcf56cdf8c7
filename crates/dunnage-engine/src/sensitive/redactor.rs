//! Keeps Secrets' values out of text that others wrote.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunnage_manifest::Object;
use dunnage_syntax::Node;

pub(crate) const MASK: &str = "(sensitive)";

/// Shorter values are mostly ordinary words, so they are hidden only in text about their own Secret.
const SHORTEST_SOUGHT_EVERYWHERE: usize = 6;

#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that no value leaves part of a longer one behind.
    values: Vec<String>,
}

impl Redactor {
    /// For any text about a release. A value that is also an object's name or namespace is no secret.
    pub(crate) fn for_all<'a>(objects: impl Iterator<Item = &'a Object> + Clone) -> Redactor {
        let public: HashSet<&str> = objects
            .clone()
            .flat_map(|object| [object.name(), object.namespace()])
            .collect();
        let hidden = |value: &String| {
            value.len() >= SHORTEST_SOUGHT_EVERYWHERE && !public.contains(value.as_str())
        };
        Redactor::of(objects.flat_map(spellings).filter(hidden).collect())
    }

    /// For text about one object.
    pub(crate) fn about(&self, object: &Object) -> Redactor {
        Redactor::of(
            self.values
                .iter()
                .cloned()
                .chain(spellings(object))
                .collect(),
        )
    }

    /// Hides these very texts.
    pub fn of(mut values: Vec<String>) -> Redactor {
        values.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        values.dedup();
        Redactor { values }
    }

    pub fn text(&self, text: &str) -> String {
        // A NUL stands for the mask meanwhile, so that no value matches inside a mask.
        let mut hidden = text.to_owned();
        for value in self
            .values
            .iter()
            .filter(|value| text.contains(value.as_str()))
        {
            hidden = hide(&hidden, value);
        }
        if hidden == text {
            hidden
        } else {
            hidden.replace('\0', MASK)
        }
    }

    pub(crate) fn node(&self, node: &mut Node) {
        if let Some(text) = node.as_str() {
            *node = self.text(text).into();
        }
        node.as_list_mut()
            .into_iter()
            .flatten()
            .for_each(|item| self.node(item));
        node.as_map_mut()
            .into_iter()
            .flat_map(|map| map.iter_mut())
            .for_each(|(_, value)| self.node(value));
    }
}

/// A short value is hidden only as a whole word.
fn hide(text: &str, value: &str) -> String {
    let mut hidden = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(value) {
        let end = start + value.len();
        let in_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if value.len() >= SHORTEST_SOUGHT_EVERYWHERE || !in_word {
            hidden += &text[copied..start];
            hidden.push('\0');
            copied = end;
        }
    }
    hidden + &text[copied..]
}

/// Each value of a Secret as it is, in base64, and as it looks between quotes.
fn spellings(object: &Object) -> Vec<String> {
    if !object.is_secret() {
        return Vec::new();
    }
    let values = |field| {
        object
            .root
            .get(field)
            .map_or(&[][..], Node::entries)
            .iter()
            .filter_map(|(_, it)| it.as_str())
    };
    let decoded = values("data")
        .filter_map(|value| String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok());
    let plain = values("stringData")
        .map(str::to_owned)
        .chain(decoded)
        .flat_map(|value| {
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            [
                BASE64_STANDARD.encode(&value),
                quoted[1..quoted.len() - 1].to_owned(),
                value.trim().to_owned(),
            ]
        });
    plain
        .chain(values("data").map(str::to_owned))
        .filter(|value| !value.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(values: &[(&str, &str)]) -> Object {
        let mut root = Node::NULL;
        root.set_at(&["kind"], "Secret");
        root.set_at(&["metadata", "name"], "database");
        root.set_at(
            &["stringData"],
            values.iter().copied().collect::<dunnage_syntax::Map>(),
        );
        Object::new(root)
    }

    #[test]
    fn hides_every_spelling_but_not_names_or_short_words() {
        let secret = secret(&[
            ("a", "two\nlines"),
            ("b", "database"),
            ("c", "on"),
            ("d", "sensitive"),
        ]);
        let everywhere = Redactor::for_all([&secret].into_iter());
        let text = r#"database: "two\nlines" dHdvCmxpbmVz on only sensitive"#;
        assert_eq!(
            everywhere.text(text),
            r#"database: "(sensitive)" (sensitive) on only (sensitive)"#
        );
        assert_eq!(
            everywhere.about(&secret).text("on only"),
            "(sensitive) only"
        );
    }
}
