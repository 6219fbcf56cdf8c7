//! Values as Go's templates see them.

mod collections;
mod text;
mod tree;
pub mod types;

use std::rc::Rc;

use dunnage_syntax::Span;
use jiff::ZonedDateTime;

pub use self::collections::{Dict, Entry, List};
pub use self::text::Text;
pub use self::tree::Numbers;
use self::types::{IntType, Type};
use crate::Error;

/// A value and where it came from. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Value {
    pub data: Data,
    /// A place in a file, or in a text that the source map knows. If it is as long as a string, it
    /// is that string's place byte for byte.
    pub origin: Span,
}

#[derive(Clone, Default)]
pub enum Data {
    /// A null, or a key that a map lacks. Asking it for a field is an error.
    #[default]
    Nil,
    /// What a pipeline makes of a nil. Its fields are missing in turn, which is why `(.a).b` is
    /// safe.
    Missing,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Str(Text),
    Bytes(Text),
    List(List),
    Dict(Dict),
    Time(Rc<ZonedDateTime>),
    Struct(Rc<Struct>),
}

/// A Go struct, or a pointer to one if its type's name starts with `*`. Its fields nest only a few
/// deep.
pub struct Struct {
    pub ty: &'static Type,
    pub fields: Vec<Field>,
    pub shows: Shows,
}

pub struct Field {
    pub name: &'static str,
    /// Its name in JSON; empty for a field that Go does not export.
    pub json_name: &'static str,
    pub value: Value,
}

/// What becomes of a struct that is turned into text.
pub enum Shows {
    Fields,
    /// In every format, JSON too.
    Text(Text),
    /// Only when an action prints it as it is; functions see its fields.
    TextWhenPrinted(Text),
    /// It stands for something that templates may not see, so every attempt fails with this error.
    Refusal(Box<dyn Fn() -> Error>),
}

impl Field {
    pub fn new(name: &'static str, value: impl Into<Value>) -> Field {
        Field {
            name,
            json_name: name,
            value: value.into(),
        }
    }
}

impl Struct {
    pub fn field(&self, name: &[u8]) -> Option<&Value> {
        let field = self
            .fields
            .iter()
            .find(|field| field.name.as_bytes() == name && !field.json_name.is_empty());
        field.map(|field| &field.value)
    }
}

impl Value {
    pub const NIL: Value = Value {
        data: Data::Nil,
        origin: Span::NONE,
    };

    /// Go's `int`, the type of a whole number in a template's text. Sprig's arithmetic gives
    /// `int64`.
    pub fn int(number: i64) -> Value {
        Data::Int(number, IntType::Int).into()
    }

    pub fn int64(number: i64) -> Value {
        Data::Int(number, IntType::Int64).into()
    }

    /// A `[]string`.
    pub fn strings<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        List::typed(&types::STRINGS, items.into_iter().map(Into::into).collect()).into()
    }

    pub fn with_origin(self, origin: Span) -> Value {
        Value {
            data: self.data,
            origin,
        }
    }

    /// A copy to put in a list or map, where nothing is merely missing.
    pub(crate) fn stored(&self) -> Value {
        if self.is_nil() {
            Value::NIL.with_origin(self.origin)
        } else {
            self.clone()
        }
    }

    /// A struct's field.
    pub fn field(&self, name: &str) -> Option<&Value> {
        if let Data::Struct(object) = &self.data {
            object.field(name.as_bytes())
        } else {
            None
        }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self.data, Data::Nil | Data::Missing)
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Data::Str(text) = &self.data {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Data::List(list) = &self.data {
            Some(list)
        } else {
            None
        }
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        if let Data::Dict(dict) = &self.data {
            Some(dict)
        } else {
            None
        }
    }

    /// Go's truth, which is also the opposite of Sprig's `empty`.
    pub fn is_true(&self) -> bool {
        match &self.data {
            Data::Nil | Data::Missing => false,
            Data::Bool(flag) => *flag,
            Data::Int(number, _) => *number != 0,
            Data::Float(number) => *number != 0.0,
            Data::Str(text) | Data::Bytes(text) => !text.is_empty(),
            Data::List(list) => !list.is_empty(),
            Data::Dict(dict) => !dict.is_empty(),
            Data::Time(_) | Data::Struct(_) => true,
        }
    }

    /// As Go's `%T` gives it.
    pub(crate) fn type_name(&self) -> &'static str {
        match &self.data {
            Data::Nil | Data::Missing => "<nil>",
            Data::Int(_, ty) => ty.name(),
            Data::Bytes(_) => "[]uint8",
            Data::List(list) => list.ty.name,
            Data::Dict(dict) => dict.ty.name,
            Data::Time(_) => "time.Time",
            Data::Struct(object) => object.ty.name,
            Data::Bool(_) | Data::Float(_) | Data::Str(_) => self.kind(),
        }
    }

    /// As Go's `reflect.Kind` gives it.
    pub(crate) fn kind(&self) -> &'static str {
        match &self.data {
            Data::Nil | Data::Missing => "invalid",
            Data::Bool(_) => "bool",
            Data::Int(_, ty) => ty.kind(),
            Data::Float(_) => "float64",
            Data::Str(_) => "string",
            Data::Bytes(_) | Data::List(_) => "slice",
            Data::Dict(_) => "map",
            Data::Struct(object) if object.ty.name.starts_with('*') => "ptr",
            Data::Time(_) | Data::Struct(_) => "struct",
        }
    }

    /// The value's type as a message names it.
    pub fn described(&self) -> String {
        match &self.data {
            Data::Nil | Data::Missing => "nil".into(),
            Data::Bool(_) => "a boolean".into(),
            Data::Int(_, ty) => format!("an integer ({})", ty.name()),
            Data::Float(_) => "a number (float64)".into(),
            Data::Str(_) => "a string".into(),
            Data::List(_) => "a list".into(),
            Data::Dict(dict) if dict.ty.element == types::Element::Any => "a map".into(),
            _ => format!("a {}", self.type_name()),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Value {
                Data::$variant(value.into()).into()
            }
        }
    )*};
}

value_from!(bool => Bool, f64 => Float, Text => Str, &str => Str, String => Str, &[u8] => Str, Vec<u8> => Str);
value_from!(List => List, Dict => Dict, ZonedDateTime => Time, Struct => Struct);

impl From<Data> for Value {
    fn from(data: Data) -> Value {
        Value {
            data,
            origin: Span::NONE,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_stay_small() {
        assert_eq!(size_of::<super::Value>(), 32);
    }
}
