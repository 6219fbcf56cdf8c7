//! Work on a value as a whole: copying, comparing, and passing to and from the data model's trees.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use dunnage_syntax::{Key, Map, Node, Value as Plain};

use super::types::DICT;
use super::{Data, Dict, Entry, List, Shows, Value};
use crate::budget::{Budget, Held, MAX_TEXT_BYTES, text_too_large};
use crate::functions::time::rfc3339;
use crate::{Error, Result};

/// What whole numbers become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    /// As in values files and `fromYaml`, which Helm reads by way of JSON.
    AllFloat,
    /// `int64`, as from `--set` and `lookup`.
    KeepWhole,
}

impl Value {
    pub fn from_node(node: &Node, numbers: Numbers) -> Value {
        let data = match &node.value {
            Plain::Null | Plain::Unknown => Data::Nil,
            Plain::Bool(flag) => Data::Bool(*flag),
            Plain::Int(number) if numbers == Numbers::AllFloat => Data::Float(*number as f64),
            Plain::Int(number) => Value::int64(*number).data,
            Plain::Float(number) => Data::Float(*number),
            Plain::Str(text) => Data::Str((**text).into()),
            Plain::List(items) => Data::List(
                items
                    .iter()
                    .map(|item| Value::from_node(item, numbers))
                    .collect(),
            ),
            Plain::Map(map) => Data::Dict(Dict::from_map(map, numbers)),
        };
        Value {
            data,
            origin: node.span,
        }
    }

    /// The tree that Go's JSON encoder would see, with origins for spans, and about how many bytes
    /// it takes.
    pub fn to_node(&self, budget: &Budget) -> Result<(Node, usize)> {
        let mut size = Held::default();
        Ok((self.node_at(0, budget, &mut size)?, size.bytes()))
    }

    fn node_at(&self, depth: usize, budget: &Budget, size: &mut Held) -> Result<Node> {
        budget.descend(depth)?;
        // Any space or line break in a string may cost a line's indentation once the tree is
        // written out.
        let written =
            |text: &[u8]| text.len() + memchr::memchr2_iter(b' ', b'\n', text).count() * depth * 2;
        size.grow(size_of::<(Key, Node)>() + depth * 2);
        if let Data::Str(text) | Data::Bytes(text) = &self.data {
            size.grow(written(text));
        }
        if size.bytes() > 4 * MAX_TEXT_BYTES {
            return Err(text_too_large());
        }
        let value: Plain = match &self.data {
            Data::Nil | Data::Missing => Plain::Null,
            Data::List(list) if list.ty.is_nil => Plain::Null,
            Data::Dict(dict) if dict.ty.is_nil => Plain::Null,
            Data::Bool(flag) => (*flag).into(),
            Data::Int(number, _) => (*number).into(),
            Data::Float(number) if !number.is_finite() => return Err(Error::unwritable(*number)),
            Data::Float(number) => (*number).into(),
            Data::Str(text) => (*text.lossy()).into(),
            Data::Bytes(bytes) => BASE64_STANDARD.encode(&**bytes).into(),
            Data::Time(time) => rfc3339(time).into(),
            Data::List(list) => list
                .iter()
                .map(|item| item.node_at(depth + 1, budget, size))
                .collect::<Result<Vec<_>>>()?
                .into(),
            Data::Dict(dict) => {
                let mut entries = Vec::with_capacity(dict.len());
                for (key, entry) in dict.view().iter() {
                    size.grow(written(key));
                    let key = Key::new(&*key.lossy(), entry.key_origin);
                    entries.push((key, entry.value.node_at(depth + 1, budget, size)?));
                }
                Map::from_distinct(entries).into()
            }
            Data::Struct(object) => match &object.shows {
                Shows::Text(text) => (*text.lossy()).into(),
                Shows::Refusal(error) => return Err(error()),
                _ => {
                    let fields = object
                        .fields
                        .iter()
                        .filter(|field| !field.json_name.is_empty());
                    let entries = fields.map(|field| {
                        Ok((
                            field.json_name,
                            field.value.node_at(depth + 1, budget, size)?,
                        ))
                    });
                    entries.collect::<Result<Map, Error>>()?.into()
                }
            },
        };
        Ok(Node::new(value, self.origin))
    }

    /// A copy that shares no map with the original.
    pub fn deep_copy(&self, budget: &Budget) -> Result<Value> {
        self.copy_at(0, budget)
    }

    fn copy_at(&self, depth: usize, budget: &Budget) -> Result<Value> {
        let data = match &self.data {
            Data::List(list) => {
                budget.descend(depth)?;
                let items = list
                    .iter()
                    .map(|item| item.copy_at(depth + 1, budget))
                    .collect::<Result<_>>()?;
                Data::List(List::typed(list.ty, items))
            }
            Data::Dict(dict) => Data::Dict(dict.copy_at(depth, budget)?),
            other => other.clone(),
        };
        Ok(Value {
            data,
            origin: self.origin,
        })
    }

    /// Go's `reflect.DeepEqual`, to which `1` and `1.0` differ.
    pub(crate) fn deep_equals(&self, other: &Value, budget: &Budget) -> Result<bool> {
        self.equals_at(other, 0, budget)
    }

    fn equals_at(&self, other: &Value, depth: usize, budget: &Budget) -> Result<bool> {
        budget.descend(depth)?;
        let all_equal = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
            for (ours, theirs) in pairs {
                if !ours.equals_at(theirs, depth + 1, budget)? {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        Ok(match (&self.data, &other.data) {
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Int(a, a_type), Data::Int(b, b_type)) => a == b && a_type == b_type,
            (Data::Float(a), Data::Float(b)) => a == b,
            (Data::Str(a), Data::Str(b)) | (Data::Bytes(a), Data::Bytes(b)) => {
                budget.count_reading(a.len().min(b.len()));
                a == b
            }
            (Data::Time(a), Data::Time(b)) => a == b,
            (Data::List(a), Data::List(b)) => {
                std::ptr::eq(a.ty, b.ty)
                    && a.len() == b.len()
                    && all_equal(&mut a.iter().zip(b.iter()))?
            }
            (Data::Dict(a), Data::Dict(b)) if std::ptr::eq(a.ty, b.ty) => {
                let (ours, theirs) = (a.view(), b.view());
                budget.count(ours.len().min(theirs.len()));
                let mut pairs = ours
                    .values()
                    .zip(theirs.values())
                    .map(|(a, b)| (&a.value, &b.value));
                a.is(b) || ours.keys().eq(theirs.keys()) && all_equal(&mut pairs)?
            }
            (Data::Struct(a), Data::Struct(b)) => {
                let mut pairs = a
                    .fields
                    .iter()
                    .zip(&b.fields)
                    .map(|(a, b)| (&a.value, &b.value));
                std::ptr::eq(a.ty, b.ty) && all_equal(&mut pairs)?
            }
            _ => self.is_nil() && other.is_nil(),
        })
    }
}

impl Dict {
    pub fn from_map(map: &Map, numbers: Numbers) -> Dict {
        let entry = |(key, node): &(Key, Node)| {
            let mut value = Value::from_node(node, numbers);
            // People know a list, a map or a null by its key.
            if matches!(value.data, Data::Nil | Data::List(_) | Data::Dict(_)) {
                value.origin = key.span.or(node.span);
            }
            (
                (*key.name).into(),
                Entry {
                    key_origin: key.span,
                    value,
                },
            )
        };
        Dict::from_entries(&DICT, map.entries().iter().map(entry))
    }

    pub fn deep_copy(&self, budget: &Budget) -> Result<Dict> {
        self.copy_at(0, budget)
    }

    fn copy_at(&self, depth: usize, budget: &Budget) -> Result<Dict> {
        budget.descend(depth)?;
        let mut entries = self.snapshot();
        for (_, entry) in &mut entries {
            if matches!(entry.value.data, Data::List(_) | Data::Dict(_)) {
                entry.value = entry.value.copy_at(depth + 1, budget)?;
            }
        }
        Ok(Dict::from_entries(self.ty, entries))
    }
}
