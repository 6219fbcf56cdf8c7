//! Carries an edit of a plain tree over to the typed value that the tree was made from.

use std::collections::BTreeMap;

use dunnage_syntax::{Node, json};

use super::{Type, Value};

impl Value {
    /// This value, changed where `after` differs from `before`. `before` is this value's tree,
    /// perhaps with scalars coerced and nulls dropped. Types are kept wherever they can be, since
    /// Terraform finds what is sensitive by a path that depends on them.
    pub fn patched(&self, before: &Node, after: &Node) -> Value {
        if before == after {
            return self.clone();
        }
        match self {
            Value::Map(element, entries) if after.as_map().is_some() => {
                let entries = patch_entries(entries, before, after, false);
                match entries
                    .iter()
                    .map(|(key, value)| Some((key.clone(), value.conformed(element)?)))
                    .collect()
                {
                    Some(alike) => Value::Map(element.clone(), alike),
                    None => Value::Object(entries),
                }
            }
            Value::Object(entries) if after.as_map().is_some() => {
                Value::Object(patch_entries(entries, before, after, true))
            }
            Value::List(element, items) | Value::Set(element, items)
                if after.as_list().is_some() =>
            {
                let items = patch_items(items, before.items(), after.items());
                match items.iter().map(|item| item.conformed(element)).collect() {
                    Some(alike) if matches!(self, Value::Set(..)) => {
                        Value::Set(element.clone(), alike)
                    }
                    Some(alike) => Value::List(element.clone(), alike),
                    None => Value::Tuple(items),
                }
            }
            Value::Tuple(items) if after.as_list().is_some() => {
                Value::Tuple(patch_items(items, before.items(), after.items()))
            }
            // `replicas = "3"` drifts to "5", and not to 5.
            Value::String(_) if before.as_str().is_none() => {
                let value = Value::from_node(after);
                value.conformed(&Type::String).unwrap_or(value)
            }
            _ => Value::from_node(after),
        }
    }

    fn conformed(&self, wanted: &Type) -> Option<Value> {
        match (self, wanted) {
            (Value::Null(_), _) => Some(Value::Null(wanted.clone())),
            (Value::Number(_) | Value::Bool(_), Type::String) => {
                Some(Value::String(json::to_string(&self.to_node())))
            }
            _ => (self.type_of() == *wanted).then(|| self.clone()),
        }
    }
}

/// With `keeps_keys`, what has gone becomes a null, so that the type stays.
fn patch_entries(
    entries: &BTreeMap<String, Value>,
    before: &Node,
    after: &Node,
    keeps_keys: bool,
) -> BTreeMap<String, Value> {
    let mut patched = entries.clone();
    let (Some(before), Some(after)) = (before.as_map(), after.as_map()) else {
        return patched;
    };
    let (in_before, in_after) = (before.lookup(), after.lookup());
    for (key, _) in before
        .entries()
        .iter()
        .filter(|(key, _)| in_after(&key.name).is_none())
    {
        if let Some(gone) = patched.remove(&*key.name).filter(|_| keeps_keys) {
            patched.insert(key.name.to_string(), Value::Null(gone.type_of()));
        }
    }
    for (key, new) in after
        .entries()
        .iter()
        .filter(|(key, new)| in_before(&key.name) != Some(new))
    {
        let value = match entries.get(&*key.name).zip(in_before(&key.name)) {
            Some((value, old)) => value.patched(old, new),
            None => Value::from_node(new),
        };
        patched.insert(key.name.to_string(), value);
    }
    patched
}

fn patch_items(items: &[Value], before: &[Node], after: &[Node]) -> Vec<Value> {
    if before.len() != after.len() {
        return after.iter().map(Value::from_node).collect();
    }
    let (has_lost_nulls, mut pairs) = (items.len() != before.len(), before.iter().zip(after));
    let patch = |item: &Value| {
        let pair = if has_lost_nulls && item.is_null() {
            None
        } else {
            pairs.next()
        };
        pair.map_or_else(|| item.clone(), |(old, new)| item.patched(old, new))
    };
    items.iter().map(patch).collect()
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::Span;

    use super::*;

    fn tree(text: &str) -> Node {
        json::parse(text, Span::NONE).unwrap()
    }

    fn strings(entries: &[(&str, &str)]) -> Value {
        Value::Map(
            Type::String,
            entries
                .iter()
                .map(|(key, text)| (key.to_string(), (*text).into()))
                .collect(),
        )
    }

    #[test]
    fn only_what_differs_changes_and_types_stay() {
        let written = Value::object([
            ("data", strings(&[("a", "1"), ("gone", "x")])),
            ("items", Value::Tuple(vec![Value::NULL, "p".into()])),
            ("replicas", "3".into()),
            ("unset", Value::Null(Type::Bool)),
        ]);
        let before = tree(r#"{"data": {"a": "1", "gone": "x"}, "items": ["p"], "replicas": 3}"#);
        let after = tree(r#"{"data": {"a": 2}, "items": ["q"], "replicas": 5}"#);
        let expected = written
            .clone()
            .with("data", strings(&[("a", "2")]))
            .with("replicas", "5");
        assert_eq!(
            written.patched(&before, &after),
            expected.with("items", Value::Tuple(vec![Value::NULL, "q".into()]))
        );
    }

    #[test]
    fn a_map_whose_values_no_longer_agree_becomes_an_object() {
        let written = strings(&[("a", "1"), ("b", "2")]);
        let after = tree(r#"{"a": "1", "b": []}"#);
        assert_eq!(
            written.patched(&written.to_node(), &after),
            Value::from_node(&after)
        );
    }
}
