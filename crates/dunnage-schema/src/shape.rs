//! Field names, types and list keys: what the server refuses before it looks at any value's
//! meaning.

use std::collections::hash_map::Entry;

use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Step, Value, json};
use rustc_hash::FxHashMap;

use crate::catalog::Kind;
use crate::definitions::Type;
use crate::field::Field;
use crate::schema::{Others, Shape};
use crate::text::{decode_base64, listed, time};
use crate::{Quantity, embedded, hints};

/// Past this many mistakes in one object, they get no hints and its values are not judged.
pub(crate) const MANY_MISTAKES: usize = 100;

/// Gives the places whose values cannot be trusted, so that one mistake is not reported twice.
pub(crate) fn check<'a>(root: Field<'a>, kind: &Kind<'a>) -> Vec<FieldPath> {
    let mut walk = Walk {
        ancestors: Vec::new(),
        doubtful: Vec::new(),
        strays: 0,
    };
    let reader = if kind.is_custom() {
        Reader::Custom
    } else {
        Reader::Compiled
    };
    walk.map(root, kind.root, reader);
    walk.doubtful
}

/// Which part of the server reads a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    /// It goes into a Go struct.
    Compiled,
    /// The same, but inside a union of a CRD's schema, where field names and list keys go
    /// unchecked.
    Union,
    Custom,
    /// Somewhere below `x-kubernetes-preserve-unknown-fields`, where unknown fields pass, only to
    /// be dropped.
    Preserving,
}

struct Walk<'a> {
    ancestors: Vec<(Field<'a>, Type<'a>)>,
    doubtful: Vec<FieldPath>,
    strays: usize,
}

impl<'a> Walk<'a> {
    fn value(&mut self, field: Field<'a>, expected: Type<'a>, reader: Reader) {
        let value = &field.node.value;
        if !expected.shape.fits(value) {
            if matches!(
                expected.shape,
                Shape::SchemaOrSchemas | Shape::SchemaOrNames
            ) {
                field.warning(
                    Code::DroppedField,
                    "is not a schema, so the server drops it",
                );
                return;
            }
            let complaint = format!(
                "is {}, not {}",
                value.type_name(),
                expected.shape.describe()
            );
            field
                .error(Code::WrongType, complaint)
                .maybe_help(hints::for_type(field, expected.shape));
            return self.doubtful.push(field.path());
        }
        let reader = if expected.keeps_unknown && reader == Reader::Custom {
            Reader::Preserving
        } else {
            reader
        };
        match (expected.shape, value) {
            (Shape::Map, Value::Map(_)) => self.map(field, expected, reader),
            (Shape::Any, Value::Map(_)) if !expected.fields.is_empty() => {
                self.map(field, expected, reader)
            }
            (Shape::List, Value::List(_)) => self.list(field, expected, reader),
            (Shape::SchemaOrBoolean | Shape::SchemaOrSchemas | Shape::SchemaOrNames, _) => {
                self.union(field, expected)
            }
            _ if matches!(reader, Reader::Compiled | Reader::Union)
                && !decodes(field, expected) =>
            {
                self.doubtful.push(field.path());
            }
            _ => {}
        }
    }

    fn map(&mut self, field: Field<'a>, expected: Type<'a>, reader: Reader) {
        let is_resource = expected.is_resource || field.is_root();
        let reader = if expected.keeps_unknown && reader == Reader::Custom {
            Reader::Preserving
        } else {
            reader
        };
        self.ancestors.push((field, expected));
        for (name, entry) in field.entries() {
            match (name, expected.child(name)) {
                ("apiVersion" | "kind", None) if is_resource => {}
                ("metadata", _) if is_resource && reader != Reader::Compiled => {
                    embedded::object_meta()
                        .into_iter()
                        .for_each(|meta| self.value(entry, meta, Reader::Compiled));
                }
                (_, Some(child)) => self.value(entry, child, reader),
                _ if expected.keeps_unknown || matches!(expected.others, Others::Allowed) => {}
                // Such a root is reported with its CRD.
                _ if field.is_root() && expected.shape == Shape::Any => {}
                _ => {
                    let is_bare = expected.fields.is_empty() && !is_resource;
                    let passes = matches!(expected.others, Others::Unsaid)
                        && (is_bare || reader == Reader::Preserving);
                    self.stray(name, entry, passes || reader == Reader::Union);
                }
            }
        }
        self.ancestors.pop();
    }

    fn stray(&mut self, name: &str, entry: Field<'a>, is_dropped: bool) {
        self.strays += 1;
        let hint = if self.strays > MANY_MISTAKES {
            None
        } else {
            hints::for_field(name, entry, &self.ancestors)
        };
        let (help, meant) = hint.map_or((None, None), |hint| (Some(hint.help), hint.meant));
        let message = format!(
            "{} has no field `{}`",
            entry.object().subject(),
            entry.path()
        );
        if is_dropped {
            let warning =
                Diagnostic::warning(Code::DroppedField, message + ", so the server drops it");
            entry.key().report(warning).maybe_help(help);
        } else {
            entry
                .key()
                .report(Diagnostic::error(Code::UnknownField, message))
                .maybe_help(help);
            self.doubtful
                .extend(meant.into_iter().chain([entry.path()]));
        }
    }

    fn list(&mut self, field: Field<'a>, expected: Type<'a>, reader: Reader) {
        let Some(item_type) = expected.item() else {
            return;
        };
        let doubts = self.doubtful.len();
        field
            .items()
            .for_each(|item| self.value(item, item_type, reader));
        if expected.list_type() == "atomic" || reader == Reader::Union {
            return;
        }
        let keys: Vec<&str> = expected
            .schema()
            .names("x-kubernetes-list-map-keys")
            .collect();
        let is_doubtful = self.doubtful.len() > doubts;
        let mut seen = FxHashMap::default();
        for item in field.items() {
            if item.is_absent() {
                item.error(
                    Code::WrongType,
                    format_args!("is null, not {}", item_type.shape.describe()),
                );
                self.doubtful.push(item.path());
            }
            let Some(identity) = identity(item, item_type, &keys) else {
                continue;
            };
            if identity.iter().all(Node::is_null) {
                // A misspelt key has been reported already.
                if let Some(key) = keys
                    .first()
                    .filter(|key| !is_doubtful && item.node.get(key).is_none())
                {
                    item.get(key).missing();
                    self.doubtful
                        .push(item.path().with(Step::Key((*key).into())));
                }
                continue;
            }
            let place = keys.first().map_or(item, |key| item.get(key));
            match seen.entry(json::to_string(&identity.into())) {
                Entry::Vacant(slot) => _ = slot.insert(place),
                Entry::Occupied(first) => {
                    let help = (keys.len() > 1)
                        .then(|| format!("items must differ in {}", listed(&keys, "or")));
                    place.repeats(*first.get()).maybe_help(help);
                }
            }
        }
    }

    fn union(&mut self, field: Field<'a>, union: Type<'a>) {
        let Some(schema) = union.sibling("apiextensions.v1.JSONSchemaProps") else {
            return;
        };
        if field.node.as_map().is_some() {
            self.map(field, schema, Reader::Union);
        } else if union.shape == Shape::SchemaOrSchemas {
            field
                .items()
                .for_each(|item| self.value(item, schema, Reader::Union));
        }
    }
}

/// What tells an item from the others in its list, if that is known.
fn identity(item: Field, item_type: Type, keys: &[&str]) -> Option<Vec<Node>> {
    let part = |key: &&str| {
        item.node
            .get(key)
            .or(item_type.field(key).and_then(|it| it.keyword("default")))
            .cloned()
    };
    let parts = match keys {
        [] => vec![sorted(item.node)],
        _ => item.node.as_map().map(|_| {
            keys.iter()
                .map(|key| part(key).unwrap_or_default())
                .collect()
        })?,
    };
    (!parts.iter().any(Node::has_unknown)).then_some(parts)
}

fn sorted(node: &Node) -> Node {
    let Some(map) = node.as_map() else {
        return node.clone();
    };
    let mut entries: Vec<_> = map
        .entries()
        .iter()
        .map(|(key, value)| (key.clone(), sorted(value)))
        .collect();
    entries.sort_by(|left, right| left.0.name.cmp(&right.0.name));
    dunnage_syntax::Map::from_distinct(entries).into()
}

/// Whether a scalar of the right type can be read into the Go type that stands behind it.
fn decodes(field: Field, expected: Type) -> bool {
    match (&field.node.value, expected.shape) {
        (Value::Str(text), Shape::Quantity) if Quantity::of(field.node).is_none() => {
            field
                .invalid("is not a quantity")
                .help(hints::for_quantity(text));
        }
        (Value::Str(text), Shape::String) => match expected.format() {
            "byte" if decode_base64(text).is_none() => {
                _ = field
                    .invalid("is not base64")
                    .help(hints::for_base64(field, text))
            }
            "date-time" if time::parse_timestamp(text).is_none() => {
                field
                    .invalid("is not a time")
                    .help("write it as 2006-01-02T15:04:05Z");
            }
            _ => return true,
        },
        (Value::Int(number), Shape::IntOrString) if i32::try_from(*number).is_err() => {
            field.invalid("does not fit in 32 bits");
        }
        (Value::Int(number), Shape::Integer)
            if i32::try_from(*number).is_err() && expected.format() == "int32" =>
        {
            field.warning(
                Code::WrappedInteger,
                format_args!(
                    "does not fit in 32 bits, so the server reads it as {}",
                    *number as i32
                ),
            );
        }
        _ => return true,
    }
    false
}
