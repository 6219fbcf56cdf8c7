//! Notes all that went into each function's result, so that secret and random values can be
//! followed to the output.

use dunnage_syntax::Span;

use super::Engine;
use crate::functions::Flow;
use crate::source_map::{Part, align};
use crate::{Budget, Data, Dict, Entry, Field, List, Shows, Struct, Value};

impl Engine<'_> {
    /// Gives a result an origin that leads to every argument that it was made from. `own` is the
    /// origin that the function gave it; any other origin that it has by now is a guess, which is
    /// good enough only for messages.
    pub(super) fn track(
        &mut self,
        flow: Flow,
        result: Value,
        own: Span,
        arguments: &[Value],
    ) -> Value {
        let has_collection = arguments.iter().any(is_collection);
        let is_known = !own.is_none() && (flow != Flow::Prints || !has_collection);
        let origin = match &result.data {
            _ if flow == Flow::Own => return result,
            Data::List(_) | Data::Dict(_) if !has_collection => {
                return self.track_items(result, arguments);
            }
            Data::Struct(_) if !has_collection => return self.track_items(result, arguments),
            _ if is_known => return result,
            // A text that something else holds too was picked, and not made.
            Data::Str(text) | Data::Bytes(text) if text.is_shared() || text.is_empty() => self
                .map
                .made(text.len(), result.origin, Vec::new(), Flow::Mixes),
            Data::Str(text) | Data::Bytes(text) => {
                let parts = match flow {
                    Flow::Checksum => parts_of(text.len(), arguments, &self.budget),
                    _ => aligned_parts(text, arguments, &self.budget),
                };
                self.map.made(text.len(), result.origin, parts, flow)
            }
            Data::Int(..) | Data::Float(_) if !has_collection => {
                self.map
                    .made(1, result.origin, parts_of(1, arguments, &self.budget), flow)
            }
            _ => return result,
        };
        result.with_origin(origin)
    }

    /// Ties the new texts in a collection, such as the matches of a pattern, to the arguments.
    fn track_items(&mut self, result: Value, arguments: &[Value]) -> Value {
        let is_new = |value: &Value| {
            value.origin.is_none() && value.as_text().is_some_and(|text| !text.is_shared())
        };
        let mut has_new = false;
        visit_scalars(&result, &self.budget, &mut |scalar| {
            has_new |= is_new(scalar)
        });
        if !has_new {
            return result;
        }
        map_scalars(&result, &mut |scalar| match scalar.as_text() {
            Some(text) if is_new(scalar) => self.map.made(
                text.len(),
                Span::NONE,
                parts_of(text.len(), arguments, &self.budget),
                Flow::Mixes,
            ),
            _ => scalar.origin,
        })
    }

    /// The origin of a collection that an action prints as it is.
    pub(super) fn track_printed(&mut self, value: &Value) -> Span {
        let parts = parts_of(1, std::slice::from_ref(value), &self.budget);
        self.map.made(1, value.origin, parts, Flow::Prints)
    }

    /// A copy in which each scalar that comes from no file has an origin of its own, by which it
    /// can be followed.
    pub fn with_origins(&mut self, value: &Value) -> Value {
        map_scalars(value, &mut |scalar| match scalar.origin.is_none() {
            true => self
                .map
                .input(scalar.as_text().map_or(1, |text| text.len())),
            false => scalar.origin,
        })
    }

    /// Has the data of a Secret that `lookup` found followed as secret. Its other fields are
    /// public.
    pub(crate) fn track_secret(&mut self, secret: &Value) {
        let Some(secret) = secret.as_dict() else {
            return;
        };
        let annotations = secret
            .get("metadata")
            .and_then(|metadata| metadata.as_dict()?.get("annotations"));
        let copy = "kubectl.kubernetes.io/last-applied-configuration";
        let holders = [
            (Some(secret), "data"),
            (annotations.as_ref().and_then(Value::as_dict), copy),
        ];
        for (holder, key) in holders {
            if let Some((holder, data)) = holder.and_then(|holder| Some((holder, holder.get(key)?)))
            {
                let data = map_scalars(&data, &mut |scalar| {
                    let origin = self
                        .map
                        .input(scalar.as_text().map_or(1, |text| text.len()));
                    self.looked_up.push(origin);
                    origin
                });
                holder.set(key, data);
            }
        }
    }
}

pub(super) fn is_collection(value: &Value) -> bool {
    matches!(value.data, Data::List(_) | Data::Dict(_) | Data::Struct(_))
}

/// Every byte of a result depends on every scalar in the `values`.
pub(crate) fn parts_of(size: usize, values: &[Value], budget: &Budget) -> Vec<Part> {
    let origins = origins_of(values, budget).into_iter();
    origins.map(|origin| Part::whole(0..size, origin)).collect()
}

fn origins_of<'a>(values: impl IntoIterator<Item = &'a Value>, budget: &Budget) -> Vec<Span> {
    let mut origins = Vec::new();
    for value in values {
        visit_scalars(value, budget, &mut |scalar| origins.push(scalar.origin));
    }
    origins.retain(|origin| !origin.is_none());
    origins
}

/// Takes the longest string among the arguments for the one that the function works on.
fn aligned_parts(result: &[u8], arguments: &[Value], budget: &Budget) -> Vec<Part> {
    let texts = arguments
        .iter()
        .filter_map(|argument| Some((argument.as_text()?, argument)));
    let Some((text, main)) = texts.max_by_key(|(text, _)| text.len()) else {
        return parts_of(result.len(), arguments, budget);
    };
    let others = arguments.iter().filter(|other| !std::ptr::eq(*other, main));
    align(result, text, main.origin, &origins_of(others, budget))
}

/// Visits each string and number in a value. For one that holds itself, it ends at the limits.
pub fn visit_scalars(value: &Value, budget: &Budget, visit: &mut dyn FnMut(&Value)) {
    visit_at(value, 0, budget, visit);
}

fn visit_at(value: &Value, depth: usize, budget: &Budget, visit: &mut dyn FnMut(&Value)) {
    let mut inner = |child: &Value| visit_at(child, depth + 1, budget, visit);
    match &value.data {
        _ if budget.descend(depth).is_err() => {}
        Data::List(list) => list.iter().for_each(inner),
        Data::Dict(dict) => dict.view().values().for_each(|entry| inner(&entry.value)),
        Data::Struct(object) => object.fields.iter().for_each(|field| inner(&field.value)),
        Data::Str(_) | Data::Bytes(_) | Data::Int(..) | Data::Float(_) => visit(value),
        Data::Nil | Data::Missing | Data::Bool(_) | Data::Time(_) => {}
    }
}

/// A copy of a value that does not hold itself, with other origins for its strings and numbers.
fn map_scalars(value: &Value, origin_of: &mut dyn FnMut(&Value) -> Span) -> Value {
    let mut inner = |child: &Value| map_scalars(child, origin_of);
    let copy: Value = match &value.data {
        Data::List(list) => List::typed(list.ty, list.iter().map(inner).collect()).into(),
        Data::Dict(dict) => {
            let entries = dict.view();
            let copies = entries.iter().map(|(key, entry)| {
                (
                    key.clone(),
                    Entry {
                        key_origin: entry.key_origin,
                        value: inner(&entry.value),
                    },
                )
            });
            Dict::from_entries(dict.ty, copies).into()
        }
        Data::Struct(object) if matches!(object.shows, Shows::Fields) => {
            let fields = object.fields.iter().map(|field| Field {
                value: inner(&field.value),
                ..*field
            });
            Struct {
                ty: object.ty,
                fields: fields.collect(),
                shows: Shows::Fields,
            }
            .into()
        }
        Data::Str(_) | Data::Bytes(_) | Data::Int(..) | Data::Float(_) => {
            let origin = origin_of(value);
            return value.clone().with_origin(origin);
        }
        _ => return value.clone(),
    };
    copy.with_origin(value.origin)
}
