//! Custom objects, by their CRD's schema.

mod defaults;
pub(crate) mod formats;
mod validations;
mod values;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Key, Node};

pub(crate) use self::defaults::complete;
use self::validations::Validations;
pub(crate) use self::validations::field_path;
use crate::catalog::Kind;
use crate::cel::Subject;
use crate::field::{Field, Findings, inspect};
use crate::rules::meta;
use crate::text::names::subdomain;

pub(crate) fn check<'a>(root: Field<'a>, kind: &Kind<'a>, runs_rules: bool) {
    meta::object(root.get("metadata"), subdomain);
    values::check(root, kind.root.schema());
    if runs_rules {
        Validations::new(root.has_errors()).check(
            root,
            Subject {
                schema: kind.root.schema(),
                is_root: true,
            },
        );
    }
}

/// A default must fit the schema that it stands in.
pub(crate) fn check_default(default: Field, subject: Subject) {
    let mut pruned = default.node.clone();
    if let Err(cause) = complete(&mut pruned, subject) {
        default.warning(
            Code::UncheckedRule,
            format_args!("was not checked: {cause}"),
        );
        return;
    }
    if lacks_a_key(&pruned, default.node) {
        default.invalid("has a field that its schema lacks");
    }
    let alone = Object::new(default.node.clone());
    let found = inspect(&Findings::new(&alone, default.target()), |value| {
        values::check(value, subject.schema);
        Validations::new(value.has_errors()).check(value, subject);
    });
    for problem in found.iter().filter(|it| it.is_error()) {
        let cause = problem
            .message
            .strip_prefix(&alone.subject().to_string())
            .unwrap_or(&problem.message);
        let cause = cause
            .strip_prefix(": ")
            .map_or_else(|| format!("it{cause}"), String::from);
        default
            .invalid(format_args!("does not fit its own schema: {cause}"))
            .maybe_help(problem.help.clone());
    }
}

fn lacks_a_key(pruned: &Node, written: &Node) -> bool {
    let is_lost = |(key, value): &(Key, Node)| {
        pruned
            .get(&key.name)
            .is_none_or(|it| lacks_a_key(it, value))
    };
    written.entries().iter().any(is_lost)
        || pruned
            .items()
            .iter()
            .zip(written.items())
            .any(|(a, b)| lacks_a_key(a, b))
}
