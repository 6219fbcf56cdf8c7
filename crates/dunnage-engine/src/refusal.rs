//! Turns the server's refusals into diagnostics that point at the manifest.

use dunnage_cluster::{Error, Refusal, StatusCause};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Severity, Step, json};

use crate::redact::Redactor;

/// How the server words a change to a field that cannot change.
const IMMUTABLE: [&str; 9] = [
    "immutable",
    "cannot change roleRef",
    "may not change",
    "may not be changed",
    "may not be updated",
    "may not be modified",
    "cannot be changed",
    "are forbidden",
    "can not be less than",
];

pub(crate) fn explain(error: Error, object: &Object, redactor: &Redactor) -> Vec<Diagnostic> {
    let Some(refusal) = error.refusal() else {
        return vec![error.into()];
    };
    let (subject, redactor) = (object.subject(), redactor.about(object));
    if refusal.lacks_permission() {
        return vec![object.blame(error.into())];
    }
    let mut diagnostics: Vec<Diagnostic> = field_causes(refusal)
        .map(|cause| {
            let path = locate(&cause.field, object);
            let field = if cause.field.starts_with("spec.validation") {
                path.to_string()
            } else {
                cause.field.clone()
            };
            let message = format!(
                "the server refuses {subject}: {field}: {}",
                redactor.text(&brief(&cause.message))
            );
            object.blame_field(path, Diagnostic::error(Code::Refused, message))
        })
        .collect();
    diagnostics.dedup();
    if diagnostics.is_empty() {
        let message = format!(
            "the server refuses {subject}: {}",
            redactor.text(&refusal.message)
        );
        let diagnostic = Diagnostic::error(Code::Refused, message);
        diagnostics.push(if refusal.code == 404 && refusal.about == "namespaces" {
            let help = "create the namespace, or add it to the sources";
            object.blame_field(
                FieldPath::of(&["metadata", "namespace"]),
                diagnostic.help(help),
            )
        } else {
            point_at(
                mentioned_field(&refusal.message, object),
                object,
                diagnostic,
            )
        });
    }
    diagnostics
}

pub(crate) fn server_warnings(
    warnings: &[String],
    object: &Object,
    redactor: &Redactor,
) -> Vec<Diagnostic> {
    let warn = |text: &String| {
        let message = format!(
            "the server warns of {}: {}",
            object.subject(),
            redactor.about(object).text(text)
        );
        point_at(
            mentioned_field(text, object),
            object,
            Diagnostic::warning(Code::ServerWarning, message),
        )
    };
    warnings.iter().map(warn).collect()
}

/// Makes warnings of a refusal that `cure` may end.
pub(crate) fn as_untried(mut refusals: Vec<Diagnostic>, cure: &str) -> Vec<Diagnostic> {
    for refusal in &mut refusals {
        (refusal.severity, refusal.code) = (Severity::Warning, Code::Untried);
        refusal.help = Some(format!(
            "{cure} may cure this, so it is tried again when its turn comes"
        ));
    }
    refusals
}

fn point_at(field: Option<FieldPath>, object: &Object, diagnostic: Diagnostic) -> Diagnostic {
    match field {
        Some(path) => object.blame_field(path, diagnostic),
        None => object.blame(diagnostic),
    }
}

/// Whether the object is wrong in itself, whatever else the cluster contains.
pub(crate) fn is_flaw(refusal: &Refusal) -> bool {
    (refusal.code == 400 && !refusal.message.contains("webhook"))
        || field_causes(refusal).next().is_some()
}

fn field_causes(refusal: &Refusal) -> impl Iterator<Item = &StatusCause> {
    refusal
        .causes
        .iter()
        .filter(|cause| refusal.code == 422 && !["", "<nil>"].contains(&cause.field.as_str()))
}

/// A new quota admits nothing until its controller has counted, and writes at once may collide over its count.
pub(crate) fn awaits_quota(refusal: &Refusal) -> bool {
    refusal.message.contains("status unknown for quota")
        || (refusal.code == 409 && refusal.about == "resourcequotas")
}

pub(crate) fn is_immutable_change(refusal: &Refusal) -> bool {
    refusal.code == 422
        && refusal
            .causes
            .iter()
            .any(|cause| IMMUTABLE.iter().any(|words| cause.message.contains(words)))
}

/// Drops the dump of a whole structure that the server puts after "Invalid value".
fn brief(message: &str) -> String {
    let dumped = message
        .strip_prefix("Invalid value: ")
        .filter(|rest| !rest.starts_with('"'));
    let reason =
        dumped.and_then(|rest| rest.rsplit_once("}: ").filter(|(dump, _)| dump.len() > 80));
    reason.map_or_else(
        || message.to_owned(),
        |(_, reason)| format!("Invalid value: {reason}"),
    )
}

/// The field that a refusal with no causes names in its text, if the object has it.
fn mentioned_field(message: &str, object: &Object) -> Option<FieldPath> {
    let words = message
        .split_whitespace()
        .map(|word| word.trim_matches([':', ',', '"', '\'', '(', ')']));
    let mut paths = words
        .filter(|word| word.contains('.'))
        .map(|word| locate(word, object));
    paths.find(|path| path.0.len() > 1 && path.find(&object.root).is_some())
}

/// Reads the server's ways of writing a path: `spec.ports[0]`, `data[a.b]`, `.spec.containers[name="web"]` and
/// `.metadata.labels.a.b/c`. Keys may hold dots, so the object itself says where one ends.
pub(crate) fn locate(field: &str, object: &Object) -> FieldPath {
    // A CRD's schema is reported where an older API kept it.
    let field = field.replacen("spec.validation.", "spec.versions[0].schema.", 1);
    let (mut rest, mut node, mut steps) = (field.as_str(), &object.root, Vec::new());
    while !rest.is_empty() {
        let step;
        (step, rest) = match rest
            .strip_prefix('[')
            .and_then(|inside| inside.split_once(']'))
        {
            Some((inside, rest)) => (
                element(inside, node).map_or_else(|| Step::Key(inside.into()), Step::Index),
                rest,
            ),
            None => {
                let text = rest.strip_prefix('.').unwrap_or(rest);
                let ends_there = |name: &&str| {
                    text.strip_prefix(*name)
                        .is_some_and(|after| after.is_empty() || after.starts_with(['.', '[']))
                };
                let known = node
                    .entries()
                    .iter()
                    .map(|(key, _)| &*key.name)
                    .filter(ends_there)
                    .map(str::len)
                    .max();
                let next = text
                    .char_indices()
                    .skip(1)
                    .find(|(_, c)| ['.', '['].contains(c));
                let (key, rest) = text.split_at(
                    known
                        .filter(|&length| length > 0)
                        .unwrap_or(next.map_or(text.len(), |(at, _)| at)),
                );
                (Step::Key(key.into()), rest)
            }
        };
        node = FieldPath(vec![step.clone()])
            .find(node)
            .unwrap_or(&Node::NULL);
        steps.push(step);
    }
    FieldPath(steps)
}

/// The index that `2`, `name="web"` or `="value"` means in a list.
fn element(selector: &str, list: &Node) -> Option<usize> {
    if list.as_map().is_some() {
        return None;
    }
    let holds = |item: &Node| {
        selector
            .split(',')
            .filter_map(|pair| pair.split_once('='))
            .all(|(key, value)| {
                let found = if key.is_empty() {
                    Some(item)
                } else {
                    item.get(key)
                };
                found.is_none_or(|found| json::to_string(found) == value)
            })
    };
    selector.parse().ok().or_else(|| {
        list.items()
            .iter()
            .position(holds)
            .filter(|_| selector.contains('='))
    })
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::Span;

    use super::*;

    #[test]
    fn finds_fields_in_each_of_the_servers_spellings() {
        let text = r#"{"labels": {"a": 1, "a.b/c": 2}, "data": {"0": 1}, "ports": [{"port": 1}, {"port": 2, "x": 3}]}"#;
        let object = Object::new(json::parse(text, Span::NONE).unwrap());
        for (field, path) in [
            (".labels.a.b/c", r#"labels["a.b/c"]"#),
            ("labels[a.b/c]", r#"labels["a.b/c"]"#),
            ("data[0]", "data.0"),
            ("ports[1].absent.deeper", "ports[1].absent.deeper"),
            (r#".ports[port=2,protocol="TCP"].x"#, "ports[1].x"),
            ("é[", r#"é["["]"#),
        ] {
            assert_eq!(locate(field, &object).to_string(), path);
        }
    }
}
