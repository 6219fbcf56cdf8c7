//! The Go types that templates can tell apart, by `typeOf`, by their methods or by how they print.

use crate::Function;

/// A Go slice, map or struct type.
pub struct Type {
    pub name: &'static str,
    pub element: Element,
    /// A nil slice or map is empty, and is written as `null`.
    pub is_nil: bool,
    /// Each takes its receiver as its first argument.
    pub methods: &'static [Function],
}

/// Decides what a map gives for a key that it lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Any,
    Str,
    Bytes,
}

impl Type {
    pub const fn new(name: &'static str, element: Element, methods: &'static [Function]) -> Type {
        Type {
            name,
            element,
            is_nil: false,
            methods,
        }
    }

    const fn nil(name: &'static str, element: Element) -> Type {
        Type {
            name,
            element,
            is_nil: true,
            methods: &[],
        }
    }
}

pub(crate) static LIST: Type = Type::new("[]interface {}", Element::Any, &[]);
pub(crate) static NIL_LIST: Type = Type::nil("[]interface {}", Element::Any);
pub(crate) static STRINGS: Type = Type::new("[]string", Element::Str, &[]);
pub(crate) static NIL_STRINGS: Type = Type::nil("[]string", Element::Str);
pub(crate) static INTS: Type = Type::new("[]int", Element::Any, &[]);
pub(crate) static LISTS: Type = Type::new("[][]interface {}", Element::Any, &[]);
pub(crate) static DICTS: Type = Type::new("[]map[string]interface {}", Element::Any, &[]);
pub static DICT: Type = Type::new("map[string]interface {}", Element::Any, &[]);
pub(crate) static NIL_DICT: Type = Type::nil("map[string]interface {}", Element::Any);
pub static STRING_DICT: Type = Type::new("map[string]string", Element::Str, &[]);
pub static NIL_STRING_DICT: Type = Type::nil("map[string]string", Element::Str);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    Uint64,
    Month,
    Weekday,
    Duration,
}

impl IntType {
    pub(crate) fn name(self) -> &'static str {
        match self {
            IntType::Month => "time.Month",
            IntType::Weekday => "time.Weekday",
            IntType::Duration => "time.Duration",
            _ => self.kind(),
        }
    }

    pub(crate) fn kind(self) -> &'static str {
        match self {
            IntType::Int | IntType::Month | IntType::Weekday => "int",
            IntType::Int64 | IntType::Duration => "int64",
            IntType::Uint8 => "uint8",
            IntType::Uint64 => "uint64",
        }
    }
}
