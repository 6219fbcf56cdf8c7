//! Turns the server's refusals into diagnostics that point at the manifest.

use dunnage_cluster::Error;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Remedy, Severity};

use super::cause::{Cause, field_causes};
use super::server_path::{locate, mentioned_field};
use crate::sensitive::Redactor;

pub(crate) fn explain(error: Error, object: &Object, redactor: &Redactor) -> Vec<Diagnostic> {
    let Some(refusal) = error.refusal() else {
        return vec![error.into()];
    };
    let (subject, redactor) = (object.subject(), redactor.about(object));
    let cause = Cause::of(refusal);
    if cause == Cause::NoPermission {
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
        let mut diagnostic = Diagnostic::error(Code::Refused, message);
        if cause == Cause::WebhookUnreachable {
            diagnostic = diagnostic.remedy(Remedy::StartWebhook);
        }
        diagnostics.push(if cause == Cause::NamespaceMissing {
            object.blame_field(
                FieldPath::of(&["metadata", "namespace"]),
                diagnostic.remedy(Remedy::DeployNamespace),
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

/// Makes warnings of a refusal that `change` may end.
pub(crate) fn as_untried(mut refusals: Vec<Diagnostic>, change: &str) -> Vec<Diagnostic> {
    for refusal in &mut refusals {
        (refusal.severity, refusal.code) = (Severity::Warning, Code::Untried);
        refusal.remedy = None;
        refusal.help = Some(format!(
            "{change} may cure this, so it is tried again when its turn comes"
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
