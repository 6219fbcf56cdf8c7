//! The rules in `x-kubernetes-validations`.

use dunnage_syntax::{Code, Diagnostic, Node};

use crate::cel::{self, Evaluator, Fault, Subject, Val};
use crate::field::Field;

/// For all the rules of one object. The server allows as many of its own, which are a little
/// larger.
const MAX_STEPS: usize = 10_000_000;

pub(super) struct Validations {
    budget: usize,
    /// A rule that reads a field which is missing or malformed would only repeat that error.
    has_other_errors: bool,
}

impl Validations {
    pub(super) fn new(has_other_errors: bool) -> Validations {
        Validations {
            budget: MAX_STEPS,
            has_other_errors,
        }
    }

    pub(super) fn check<'a>(&mut self, field: Field<'a>, subject: Subject<'a>) {
        let schema = subject.schema;
        if !field.is_set() || !schema.has_rules {
            return;
        }
        for rule in schema.keywords.items_at(&["x-kubernetes-validations"]) {
            if self.budget > 0 && !rule.has_unknown() {
                self.apply(rule, field, subject);
            }
        }
        for (name, entry) in field.entries() {
            schema
                .entry(name)
                .into_iter()
                .for_each(|it| self.check(entry, Subject::inner(it)));
        }
        if let Some(items) = &schema.items {
            field
                .items()
                .for_each(|item| self.check(item, Subject::inner(items)));
        }
    }

    fn apply<'a>(&mut self, rule: &'a Node, field: Field<'a>, subject: Subject<'a>) {
        let Some((text, place)) = rule
            .get("rule")
            .and_then(|it| Some((it.as_str()?, it.span)))
        else {
            return;
        };
        let has_optional_old = rule.get("optionalOldSelf").and_then(Node::as_bool) == Some(true);
        let unchecked = |cause: &str| {
            field
                .warning(
                    Code::UncheckedRule,
                    format_args!("has a rule that was not checked: {cause}"),
                )
                .related("the rule is here", place);
        };
        let program = match cel::parse(text) {
            Ok(program) => program,
            Err(cause) => return unchecked(&cause),
        };
        // On a cluster there may be an old value.
        if program.reads_old_self && !(has_optional_old && field.is_offline()) {
            return;
        }
        let outcome = Evaluator::run(&program, field.node, subject, &mut self.budget);
        if matches!(outcome, Ok(Val::Bool(true)) | Err(Fault::Unknown)) {
            return;
        }
        let finding = match (
            cel::check(&program, subject, has_optional_old, "bool"),
            outcome,
        ) {
            (Err(problem), _) => return unchecked(&problem.cause),
            (_, Err(Fault::Unsupported(cause))) => return unchecked(&cause),
            (_, Err(_)) if self.has_other_errors => return,
            (_, Err(Fault::Error(cause))) => {
                let help = rule
                    .str_at(&["message"])
                    .map(|message| format!("the rule says: {}", message.trim()));
                field
                    .error(Code::FailedRule, format_args!("makes a rule fail: {cause}"))
                    .maybe_help(help)
            }
            _ => {
                let message = self
                    .message(rule, field, subject)
                    .unwrap_or_else(|| text.split_whitespace().collect::<Vec<_>>().join(" "));
                let steps =
                    field_path(rule.str_at(&["fieldPath"]).unwrap_or_default()).unwrap_or_default();
                let blamed = steps.into_iter().fold(field, Field::get);
                if blamed.is_root() {
                    blamed.report(Diagnostic::error(
                        Code::FailedRule,
                        format!("{} breaks a rule: {message}", field.object().subject()),
                    ))
                } else {
                    blamed.error(Code::FailedRule, format_args!("breaks a rule: {message}"))
                }
            }
        };
        finding.related("the rule is here", place);
    }

    /// An expression that fails, or that could repeat a secret, gives way to the fixed message.
    fn message<'a>(
        &mut self,
        rule: &Node,
        field: Field<'a>,
        subject: Subject<'a>,
    ) -> Option<String> {
        let program = rule
            .str_at(&["messageExpression"])
            .filter(|_| !field.object().is_secret())
            .and_then(|it| cel::parse(it).ok());
        let computed = program.and_then(|program| {
            match Evaluator::run(&program, field.node, subject, &mut self.budget) {
                Ok(Val::String(text)) if text.len() <= 5120 && !text.trim().contains('\n') => {
                    Some(text)
                }
                _ => None,
            }
        });
        let mut choices = [computed.as_deref(), rule.str_at(&["message"])]
            .into_iter()
            .flatten()
            .map(str::trim);
        choices.find(|text| !text.is_empty()).map(String::from)
    }
}

/// The keys in a path such as `.spec['a.b']`.
pub(crate) fn field_path(mut text: &str) -> Option<Vec<&str>> {
    let mut keys = Vec::new();
    while !text.is_empty() {
        let (key, rest) = match text.strip_prefix('.') {
            Some(rest) => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
            None => text.strip_prefix("['")?.split_once("']")?,
        };
        keys.push(key);
        text = rest;
    }
    Some(keys)
}
