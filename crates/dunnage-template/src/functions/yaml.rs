//! YAML. What is written or read here keeps its origins, key by key.

use dunnage_syntax::Code;
use dunnage_syntax::yaml::{self, Dialect};

use super::Param::{Any, Str};
use super::serial::{
    charge_for_parsing, list_or_complaint, map_or_complaint, or_empty, write_tree,
};
use super::{Args, Function};
use crate::{Engine, Error, Numbers, Result, Value};

const PREFACE: &str = "error unmarshaling JSON: while decoding JSON: ";

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("toYaml", &[Any], |engine, args| {
        or_empty(to_yaml(engine, &args[0]))
    }),
    Function::new("mustToYaml", &[Any], |engine, args| {
        to_yaml(engine, &args[0])
    }),
    Function::new("toYamlPretty", &[Any], |engine, args| {
        or_empty(write_tree(engine, &args[0], yaml::to_go_pretty_string))
    }),
    Function::new("fromYaml", &[Str], |engine, args| {
        Ok(map_or_complaint(read(engine, args)?, PREFACE))
    }),
    Function::new("fromYamlArray", &[Str], |engine, args| {
        Ok(list_or_complaint(read(engine, args)?, PREFACE))
    }),
];

/// Helm's `toYaml`.
pub fn to_yaml(engine: &mut Engine, value: &Value) -> Result<Value> {
    write_tree(engine, value, yaml::to_go_string)
}

fn read(engine: &mut Engine, args: Args) -> Result<Result<Value, String>> {
    charge_for_parsing(engine, args)?;
    let text = args.string(0);
    let origin = engine.map.aligned(text.as_bytes(), args[0].origin);
    let parsed = yaml::parse(first_document(&text), origin, Dialect::Kubectl);
    match parsed
        .diagnostics
        .iter()
        .find(|diagnostic| diagnostic.is_error())
    {
        Some(error) if error.code == Code::Limit => Err(Error::limit(error.message.clone())),
        Some(error) => Ok(Err(format!(
            "error converting YAML to JSON: {}",
            error.message
        ))),
        None => Ok(Ok(parsed.documents.first().map_or(Value::NIL, |root| {
            Value::from_node(root, Numbers::AllFloat)
        }))),
    }
}

/// Helm reads no further, even if that document is empty.
fn first_document(text: &str) -> &str {
    if memchr::memmem::find(text.as_bytes(), b"\n---").is_none() {
        return text;
    }
    let (mut end, mut has_begun) = (0, false);
    for line in text.split_inclusive('\n') {
        let is_marker = line
            .strip_prefix("---")
            .is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        if is_marker && has_begun {
            break;
        }
        has_begun |= !line.trim().is_empty() && !line.trim_start().starts_with(['#', '%']);
        end += line.len();
    }
    &text[..end]
}
