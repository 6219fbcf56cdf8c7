//! The provider's functions, which are those of hashicorp/kubernetes.

use std::collections::BTreeMap;

use dunnage_syntax::{Code, Diagnostic, Node, Sources, yaml};

use crate::cty::{self, MAX_NESTING, Type, Value};
use crate::protocol::messages::{self, DynamicValue, FunctionResult, Parameter};

struct Function {
    name: &'static str,
    summary: &'static str,
    takes: Type,
    gives: Type,
    run: fn(&Node) -> Result<Node, String>,
}

const FUNCTIONS: [Function; 3] = [
    Function {
        name: "manifest_decode",
        summary: "Reads YAML that holds one manifest, as kubectl reads it",
        takes: Type::String,
        gives: Type::Dynamic,
        run: decode_one,
    },
    Function {
        name: "manifest_decode_multi",
        summary: "Reads each manifest in a YAML text, as kubectl reads it",
        takes: Type::String,
        gives: Type::Dynamic,
        run: |text| decode(text).map(Into::into),
    },
    Function {
        name: "manifest_encode",
        summary: "Writes a manifest, or a list of them, as YAML",
        takes: Type::Dynamic,
        gives: Type::String,
        run: encode,
    },
];

pub fn declarations() -> BTreeMap<String, messages::Function> {
    let declare = |function: Function| {
        let parameters = vec![Parameter {
            name: "manifest".into(),
            kind: function.takes.to_json(),
        }];
        let result = Some(FunctionResult {
            kind: function.gives.to_json(),
        });
        (
            function.name.into(),
            messages::Function {
                parameters,
                result,
                summary: function.summary.into(),
            },
        )
    };
    FUNCTIONS.into_iter().map(declare).collect()
}

pub fn call(name: &str, arguments: &[DynamicValue]) -> Result<DynamicValue, String> {
    let (Some(function), [argument]) = (
        FUNCTIONS.into_iter().find(|function| function.name == name),
        arguments,
    ) else {
        return Err(format!(
            "dunnage has no function {name} of {} arguments",
            arguments.len()
        ));
    };
    let argument = Value::decode(&argument.msgpack, &function.takes)
        .map_err(|error| error.message.clone())?
        .to_node();
    let result = if argument.has_unknown() {
        Value::UNKNOWN
    } else {
        Value::from_node(&(function.run)(&argument)?)
    };
    Ok(DynamicValue {
        msgpack: result.encode(&function.gives),
        json: Vec::new(),
    })
}

fn decode_one(text: &Node) -> Result<Node, String> {
    match <[Node; 1]>::try_from(decode(text)?) {
        Ok([manifest]) => Ok(manifest),
        Err(manifests) if manifests.is_empty() => Err("the text holds no manifest".into()),
        Err(manifests) => Err(format!(
            "the text holds {} manifests; manifest_decode_multi reads them all",
            manifests.len()
        )),
    }
}

fn decode(text: &Node) -> Result<Vec<Node>, String> {
    let sources = Sources::new();
    // No snippet is shown, since the text may be sensitive.
    let explain = |error: &Diagnostic| match sources.place(error.span) {
        Some(place) => format!(
            "line {}, column {}: {}",
            place.line, place.column, error.message
        ),
        None => error.message.clone(),
    };
    let source = sources
        .add_bytes("the text", text.as_str().unwrap_or_default().into())
        .map_err(|error| explain(&error))?;
    let parsed = dunnage_manifest::parse_documents(&sources, &source);
    if let Some(error) = parsed
        .diagnostics
        .iter()
        .find(|diagnostic| diagnostic.is_error())
    {
        return Err(explain(error));
    }
    let documents = parsed.documents.into_iter().filter(|document| {
        !document.is_null() && document.as_map().is_none_or(|map| !map.is_empty())
    });
    let checked = documents.map(|document| match flaw(&document) {
        Some(flaw) => Err(explain(
            &Diagnostic::error(Code::Usage, format!("the document {flaw}")).at(document.span),
        )),
        None if !cty::nests_within(&document, MAX_NESTING - 1) => {
            Err(explain(&cty::too_deep().at(document.span)))
        }
        None => Ok(document),
    });
    checked.collect()
}

fn encode(value: &Node) -> Result<Node, String> {
    let write = |separator: &str, what: &str, manifest: &Node| match flaw(manifest) {
        Some(flaw) => Err(format!("{what} {flaw}")),
        None => Ok(format!("{separator}{}", yaml::to_go_string(manifest))),
    };
    let text: Result<String, _> = match value.as_list() {
        Some(items) => items
            .iter()
            .enumerate()
            .map(|(at, item)| write("---\n", &format!("element {at}"), item))
            .collect(),
        None => write("", "the value", value),
    };
    text.map(Into::into)
}

fn flaw(manifest: &Node) -> Option<String> {
    if manifest.as_map().is_none() {
        return Some(format!("is {}, not a manifest", manifest.value.type_name()));
    }
    let missing = ["apiVersion", "kind", "metadata"]
        .into_iter()
        .find(|field| manifest.get(field).is_none())?;
    Some(format!("has no `{missing}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_cut_into_manifests_as_kubectl_cuts_a_file() {
        let words = |text: &str| {
            let manifests = decode(&text.into()).unwrap();
            manifests
                .iter()
                .map(|manifest| manifest.str_at(&["word"]).unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        let json = r#"{"apiVersion": "v1", "kind": "A", "metadata": {}, "word": "\ud83d\ude00"}"#;
        assert_eq!(words(&format!("\u{feff}{json}\r\n{json}")), ["😀", "😀"]);
        assert_eq!(
            words("---\n---\napiVersion: v1\nkind: A\nmetadata: {}\nword: |\n  last"),
            ["last\n"]
        );
    }
}
