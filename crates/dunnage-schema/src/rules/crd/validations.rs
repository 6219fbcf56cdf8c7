//! A CRD's CEL rules must compile against the schema that they stand in.

use crate::cel::{self, Program, Subject, cost};
use crate::custom::field_path;
use crate::embedded::PROBED;
use crate::field::Field;
use crate::rules::admission::one_line;
use dunnage_syntax::Code;

/// What the schemas around a rule mean for it.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// How many values in one object may meet it, if that is bounded.
    pub times: Option<f64>,
    /// Whether an update's value can be paired with an old one.
    pub is_correlated: bool,
    /// Whether the whole schema is known.
    pub is_known: bool,
}

pub(super) fn check(schema: Field, subject: Subject, context: Context) {
    for entry in schema
        .get("x-kubernetes-validations")
        .items()
        .filter(|entry| !entry.node.has_unknown())
    {
        let (rule, optional) = (entry.get("rule").need(), entry.get("optionalOldSelf"));
        let is_long = rule.word().is_some_and(|text| text.trim().contains('\n'));
        entry
            .get("message")
            .form(one_line)
            .need_if(is_long, "for a rule of several lines");
        entry.get("reason").not_empty().one_of(&[
            "FieldValueInvalid",
            "FieldValueForbidden",
            "FieldValueRequired",
            "FieldValueDuplicate",
        ]);
        if !context.is_known {
            continue;
        }
        let path = entry.get("fieldPath");
        let leads_somewhere = |keys: Vec<&str>| {
            keys.iter()
                .try_fold(subject.schema, |schema, key| schema.entry(key))
                .is_some()
        };
        path.refuse_if(
            path.word().is_some_and(|text| {
                !text.contains('\\') && !field_path(text).is_some_and(leads_somewhere)
            }),
            "must lead to a field of this schema, as `.a.b` or `['a']` do",
        );
        let message = entry.get("messageExpression");
        if let Some(program) = compile(message, subject, optional.is_true(), "string") {
            afford(message, cost::estimate(&program, subject, Some(1.0)));
        }
        let Some(program) = compile(rule, subject, optional.is_true(), "bool") else {
            continue;
        };
        optional.forbid_if(
            !program.reads_old_self && entry.since(30),
            "unless the rule reads `oldSelf`",
        );
        if program.reads_old_self && !context.is_correlated {
            rule.error(
                Code::InvalidRule,
                "reads `oldSelf` inside a list whose items cannot be told apart",
            )
            .help("give the list `x-kubernetes-list-type: map` and its keys");
        }
        afford(rule, cost::estimate(&program, subject, context.times));
    }
}

fn afford(field: Field, cost: f64) {
    // Later releases estimate more closely.
    if cost <= cost::LIMIT || field.target().asked > *PROBED.end() {
        return;
    }
    let help = if field.word().is_some_and(|text| text.contains("string(")) {
        "the server takes `string(…)` to be of any length; use `'%d'.format([…])`"
    } else {
        "give `maxItems`, `maxProperties` and `maxLength` to what it reads, and to the lists and maps around it"
    };
    field
        .error(Code::InvalidRule, "may cost more than the server allows")
        .help(help);
}

fn compile(
    field: Field,
    subject: Subject,
    has_optional_old: bool,
    wanted: &'static str,
) -> Option<std::sync::Arc<Program>> {
    let program = cel::parse(field.word()?)
        .map_err(|cause| field.error(Code::InvalidRule, format_args!("is not valid CEL: {cause}")))
        .ok()?;
    if let Some((minor, function)) =
        Some(program.needs_release()).filter(|(minor, _)| !field.since(*minor))
    {
        field.error(
            Code::InvalidRule,
            format_args!("calls `{function}`, which a CRD may use from Kubernetes 1.{minor}"),
        );
        return None;
    }
    let Err(problem) = cel::check(&program, subject, has_optional_old, wanted) else {
        return Some(program);
    };
    let finding = if problem.may_be_newer && field.target().asked > *PROBED.end() {
        field.warning(
            Code::UncheckedRule,
            format_args!("was not checked: {}", problem.cause),
        )
    } else {
        field.error(
            Code::InvalidRule,
            format_args!("does not compile: {}", problem.cause),
        )
    };
    finding.maybe_help(problem.help);
    None
}
