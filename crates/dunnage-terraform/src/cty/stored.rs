//! Values as a state file holds them.

use std::collections::BTreeMap;

use dunnage_syntax::{self as syntax, Code, Diagnostic, Node, Span, json};

use super::{Number, Type, Value};

impl Value {
    /// An attribute that the text lacks is null, and one that `expected` lacks is dropped. So a
    /// state opens under any schema that has only gained or lost attributes since.
    pub fn from_stored(bytes: &[u8], expected: &Type) -> Result<Value, Diagnostic> {
        let text = str::from_utf8(bytes).map_err(|_| damaged())?;
        let span = Span {
            lo: 1,
            hi: u32::try_from(text.len() + 1).map_err(|_| damaged())?,
        };
        read(
            &json::parse(text, span).map_err(|_| damaged())?,
            expected,
            text,
        )
    }
}

fn read(node: &Node, expected: &Type, text: &str) -> Result<Value, Diagnostic> {
    let all = |kind| {
        node.items()
            .iter()
            .map(|item| read(item, kind, text))
            .collect::<Result<_, _>>()
    };
    Ok(match (&node.value, expected) {
        (syntax::Value::Null, _) => Value::Null(expected.clone()),
        (_, Type::Dynamic) => {
            let (value, spelling) = node
                .get("value")
                .zip(node.get("type"))
                .ok_or_else(damaged)?;
            read(value, &Type::from_spelling(spelling)?, text)?
        }
        (syntax::Value::Bool(flag), Type::Bool) => Value::Bool(*flag),
        // The text may have more digits than the tree keeps.
        (syntax::Value::Int(_) | syntax::Value::Float(_), Type::Number) => {
            let digits = text.get(node.span.lo as usize - 1..node.span.hi as usize - 1);
            Value::Number(Number::decimal(digits.ok_or_else(damaged)?)?)
        }
        (syntax::Value::Str(string), Type::String) => (**string).into(),
        (syntax::Value::List(_), Type::List(element)) => {
            Value::List((**element).clone(), all(element)?)
        }
        (syntax::Value::List(_), Type::Set(element)) => {
            Value::Set((**element).clone(), all(element)?)
        }
        (syntax::Value::List(items), Type::Tuple(kinds)) if items.len() == kinds.len() => {
            Value::Tuple(
                items
                    .iter()
                    .zip(kinds)
                    .map(|(item, kind)| read(item, kind, text))
                    .collect::<Result<_, _>>()?,
            )
        }
        (syntax::Value::Map(map), Type::Map(element)) => {
            let mut entries = BTreeMap::new();
            for (key, value) in map.entries() {
                entries.insert(key.name.to_string(), read(value, element, text)?);
            }
            Value::Map((**element).clone(), entries)
        }
        (syntax::Value::Map(map), Type::Object(kinds)) => {
            let (mut entries, stored) = (BTreeMap::new(), map.lookup());
            for (name, kind) in kinds {
                entries.insert(
                    name.clone(),
                    read(stored(name).unwrap_or(&Node::NULL), kind, text)?,
                );
            }
            Value::Object(entries)
        }
        _ => return Err(damaged()),
    })
}

fn damaged() -> Diagnostic {
    Diagnostic::error(
        Code::State,
        "the stored state of this resource is damaged, or is of another kind of resource",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_kept_and_attributes_may_come_and_go() {
        let text = br#"{"old": 1, "a": {"value": [0.10000000000000000001, null], "type": ["list", "number"]}}"#;
        let digits = Value::Number(Number::Decimal("0.10000000000000000001".into()));
        let list = Value::List(Type::Number, vec![digits, Value::Null(Type::Number)]);
        let schema = Type::object([("a", Type::Dynamic), ("new", Type::Bool)]);
        assert_eq!(
            Value::from_stored(text, &schema),
            Ok(Value::object([
                ("a", list),
                ("new", Value::Null(Type::Bool))
            ]))
        );
        assert_eq!(Value::from_stored(br#"{"a": 1}"#, &schema), Err(damaged()));
    }
}
