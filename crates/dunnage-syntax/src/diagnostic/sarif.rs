//! SARIF 2.1.0, which code scanning services read.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Report;
use crate::Place;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// A log of one run of the tool with this name and version. It holds no source text.
pub fn sarif(tool: &str, version: &str, reports: &[Report]) -> Value {
    let codes: BTreeSet<&str> = reports
        .iter()
        .map(|report| report.diagnostic.code.name())
        .collect();
    let rules: Vec<Value> = codes.into_iter().map(|code| json!({"id": code})).collect();
    json!({
        "version": "2.1.0",
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "runs": [{
            "tool": {"driver": {"name": tool, "version": version, "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": reports.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(report: &Report) -> Value {
    let diagnostic = report.diagnostic;
    let text = diagnostic
        .help
        .as_ref()
        .map_or(diagnostic.message.clone(), |help| {
            format!("{}\nhelp: {help}", diagnostic.message)
        });
    let related = report.related().enumerate();
    let related = related
        .map(|(id, (text, place))| json!({"id": id, "message": message(text), "physicalLocation": location(place)}));
    json!({
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": message(&text),
        "locations": Vec::from_iter(report.place().map(|place| json!({"physicalLocation": location(place)}))),
        "relatedLocations": related.collect::<Vec<_>>(),
    })
}

/// `[text](target)` would be a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](")})
}

fn location(place: &Place) -> Value {
    json!({"artifactLocation": {"uri": uri(place.file())}, "region": {"startLine": place.line, "startColumn": place.column}})
}

fn uri(file: &str) -> String {
    if ["http://", "https://"]
        .iter()
        .any(|scheme| file.starts_with(scheme))
    {
        return file.into();
    }
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(path.trim_start_matches("./"), IN_PATH).to_string();
    if std::path::Path::new(file).is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}
