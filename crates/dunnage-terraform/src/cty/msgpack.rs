//! Values on the wire.

use dunnage_syntax::{Diagnostic, Span, json};
use rmpv::{Value as Packed, ValueRef as Borrowed};

use super::limits::{MAX_NESTING, malformed, too_deep};
use super::{Number, Type, Value};

/// The reader counts twice for each level, and a schema's own blocks add a few.
const MAX_PACKED_DEPTH: usize = 2 * MAX_NESTING + 32;

impl Value {
    pub fn decode(mut bytes: &[u8], expected: &Type) -> Result<Value, Diagnostic> {
        match rmpv::decode::read_value_ref_with_max_depth(&mut bytes, MAX_PACKED_DEPTH) {
            Ok(packed) => unpack(packed, expected),
            Err(rmpv::decode::Error::DepthLimitExceeded) => Err(too_deep()),
            Err(_) => Err(malformed("a value")),
        }
    }

    /// An attribute of `expected` that this value lacks goes as null.
    pub fn encode(&self, expected: &Type) -> Vec<u8> {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, &pack(self, expected))
            .expect("writing to memory cannot fail");
        bytes
    }
}

fn unpack(packed: Borrowed, expected: &Type) -> Result<Value, Diagnostic> {
    let text = |packed| match packed {
        Borrowed::String(text) => text.into_string().ok_or_else(|| malformed("a string")),
        _ => Err(malformed("a string")),
    };
    let all = |items: Vec<Borrowed>, kind| {
        items
            .into_iter()
            .map(|item| unpack(item, kind))
            .collect::<Result<_, _>>()
    };
    Ok(match (packed, expected) {
        (Borrowed::Nil, _) => Value::Null(expected.clone()),
        // What an extension says of an unknown value's range may be ignored.
        (Borrowed::Ext(..), _) => Value::Unknown(expected.clone()),
        (Borrowed::Array(pair), Type::Dynamic) => {
            let Ok([Borrowed::Binary(spelling), value]) = <[Borrowed; 2]>::try_from(pair) else {
                return Err(malformed("a value"));
            };
            let spelling = json::parse(&String::from_utf8_lossy(spelling), Span::NONE)
                .map_err(|_| too_deep())?;
            unpack(value, &Type::from_spelling(&spelling)?)?
        }
        (Borrowed::Boolean(flag), Type::Bool) => Value::Bool(flag),
        (Borrowed::Integer(whole), Type::Number) => {
            Value::Number(Number::decimal(&whole.to_string())?)
        }
        (packed @ Borrowed::String(_), Type::Number) => {
            Value::Number(Number::decimal(&text(packed)?)?)
        }
        (packed @ (Borrowed::F32(_) | Borrowed::F64(_)), Type::Number) => {
            Value::Number(Number::Float(
                packed
                    .to_owned()
                    .as_f64()
                    .filter(|number| number.is_finite())
                    .ok_or_else(Number::too_large)?,
            ))
        }
        (packed, Type::String) => Value::String(text(packed)?),
        (Borrowed::Array(items), Type::List(element)) => {
            Value::List((**element).clone(), all(items, element)?)
        }
        (Borrowed::Array(items), Type::Set(element)) => {
            Value::Set((**element).clone(), all(items, element)?)
        }
        (Borrowed::Array(items), Type::Tuple(kinds)) if items.len() == kinds.len() => Value::Tuple(
            items
                .into_iter()
                .zip(kinds)
                .map(|(item, kind)| unpack(item, kind))
                .collect::<Result<_, _>>()?,
        ),
        (Borrowed::Map(entries), Type::Map(element)) => {
            let entries = entries
                .into_iter()
                .map(|(key, value)| Ok((text(key)?, unpack(value, element)?)));
            Value::Map(
                (**element).clone(),
                entries.collect::<Result<_, Diagnostic>>()?,
            )
        }
        (Borrowed::Map(entries), Type::Object(kinds)) => {
            let entries = entries.into_iter().map(|(key, value)| {
                let name = text(key)?;
                let value = unpack(
                    value,
                    kinds.get(&name).ok_or_else(|| malformed("an attribute"))?,
                )?;
                Ok((name, value))
            });
            Value::Object(entries.collect::<Result<_, Diagnostic>>()?)
        }
        _ => return Err(malformed("a value")),
    })
}

fn pack(value: &Value, expected: &Type) -> Packed {
    match (value, expected) {
        (Value::Null(Type::Dynamic), _) => Packed::Nil,
        (Value::Unknown(Type::Dynamic), _) => Packed::Ext(0, vec![0]),
        (_, Type::Dynamic) => {
            let actual = value.type_of();
            Packed::Array(vec![Packed::Binary(actual.to_json()), pack(value, &actual)])
        }
        (Value::Null(_), _) => Packed::Nil,
        (Value::Unknown(_), _) => Packed::Ext(0, vec![0]),
        (Value::Bool(flag), _) => (*flag).into(),
        (Value::Number(Number::Int(whole)), _) => (*whole).into(),
        (Value::Number(Number::Float(number)), _) => (*number).into(),
        (Value::Number(Number::Decimal(text)) | Value::String(text), _) => text.as_str().into(),
        (_, Type::List(element) | Type::Set(element)) => value
            .as_items()
            .into_iter()
            .flatten()
            .map(|item| pack(item, element))
            .collect(),
        (_, Type::Tuple(kinds)) => value
            .as_items()
            .into_iter()
            .flatten()
            .zip(kinds)
            .map(|(item, kind)| pack(item, kind))
            .collect(),
        (_, Type::Map(element)) => {
            let entries = value.as_entries().into_iter().flatten();
            Packed::Map(
                entries
                    .map(|(key, value)| (key.as_str().into(), pack(value, element)))
                    .collect(),
            )
        }
        (_, Type::Object(kinds)) => Packed::Map(
            kinds
                .iter()
                .map(|(name, kind)| (name.as_str().into(), pack(value.get(name), kind)))
                .collect(),
        ),
        (_, Type::Bool | Type::Number | Type::String) => Packed::Nil,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_and_digits_survive_the_wire() {
        let value = Value::object([
            (
                "digits",
                Value::Number(Number::Decimal("0.12345678901234567890123".into())),
            ),
            ("empty", Value::List(Type::map(Type::Bool), Vec::new())),
            ("late", Value::Unknown(Type::String)),
            (
                "mixed",
                Value::Tuple(vec![
                    "a".into(),
                    Value::UNKNOWN,
                    Value::NULL,
                    Value::Null(Type::Number),
                ]),
            ),
            (
                "set",
                Value::Set(Type::Number, vec![Value::Number(Number::Int(i64::MIN))]),
            ),
        ]);
        assert_eq!(
            Value::decode(&value.encode(&Type::Dynamic), &Type::Dynamic),
            Ok(value)
        );
    }

    #[test]
    fn damaged_bytes_are_refused() {
        let bytes =
            Value::object([("a", Value::Tuple(vec!["text".into()]))]).encode(&Type::Dynamic);
        for length in 0..bytes.len() {
            assert!(
                Value::decode(&bytes[..length], &Type::Dynamic).is_err(),
                "{length}"
            );
        }
        assert!(Value::decode(&[0xdd, 0xff, 0xff, 0xff, 0xff], &Type::list(Type::Bool)).is_err());
    }
}
