use std::collections::BTreeMap;

use dunnage_syntax::{Diagnostic, Map, Node};

use super::limits::{MAX_NESTING, malformed, too_deep};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Decided by the value, which then carries its type with it.
    Dynamic,
    Bool,
    Number,
    String,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<String, Type>),
}

impl Type {
    pub fn list(element: Type) -> Type {
        Type::List(Box::new(element))
    }

    pub fn map(element: Type) -> Type {
        Type::Map(Box::new(element))
    }

    pub fn object<'a>(attributes: impl IntoIterator<Item = (&'a str, Type)>) -> Type {
        Type::Object(
            attributes
                .into_iter()
                .map(|(name, kind)| (name.to_owned(), kind))
                .collect(),
        )
    }

    /// Spells the type as the protocol does, such as `["list","string"]`.
    pub fn to_json(&self) -> Vec<u8> {
        dunnage_syntax::json::to_string(&self.spelling()).into_bytes()
    }

    fn spelling(&self) -> Node {
        let (name, argument) = match self {
            Type::Dynamic => return "dynamic".into(),
            Type::Bool => return "bool".into(),
            Type::Number => return "number".into(),
            Type::String => return "string".into(),
            Type::List(element) => ("list", element.spelling()),
            Type::Set(element) => ("set", element.spelling()),
            Type::Map(element) => ("map", element.spelling()),
            Type::Tuple(items) => (
                "tuple",
                items.iter().map(Type::spelling).collect::<Vec<_>>().into(),
            ),
            Type::Object(attributes) => {
                let entries = attributes
                    .iter()
                    .map(|(name, kind)| (name.as_str().into(), kind.spelling()));
                ("object", Map::from_distinct(entries.collect()).into())
            }
        };
        vec![name.into(), argument].into()
    }

    pub(super) fn from_spelling(node: &Node) -> Result<Type, Diagnostic> {
        Type::read(node, MAX_NESTING)
    }

    fn read(node: &Node, levels: usize) -> Result<Type, Diagnostic> {
        let [name, argument, ..] = node.items() else {
            return match node.as_str() {
                Some("dynamic") => Ok(Type::Dynamic),
                Some("bool") => Ok(Type::Bool),
                Some("number") => Ok(Type::Number),
                Some("string") => Ok(Type::String),
                _ => Err(malformed("a type")),
            };
        };
        let levels = levels.checked_sub(1).ok_or_else(too_deep)?;
        let read = |node| Type::read(node, levels);
        Ok(match name.as_str() {
            Some("list") => Type::list(read(argument)?),
            Some("set") => Type::Set(Box::new(read(argument)?)),
            Some("map") => Type::map(read(argument)?),
            Some("tuple") => Type::Tuple(
                argument
                    .items()
                    .iter()
                    .map(read)
                    .collect::<Result<_, _>>()?,
            ),
            Some("object") => {
                let attributes = argument
                    .entries()
                    .iter()
                    .map(|(key, kind)| Ok((key.name.to_string(), read(kind)?)));
                Type::Object(attributes.collect::<Result<_, Diagnostic>>()?)
            }
            _ => return Err(malformed("a type")),
        })
    }
}
