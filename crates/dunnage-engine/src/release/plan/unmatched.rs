//! Warns of a rule to ignore a field that matches nothing, since a slip in one is otherwise silent.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic};

use crate::object::fields::IgnoreRule;

/// `objects` are the members' manifests, and their live objects as far as those are known.
pub(super) fn unmatched_rules(rules: &[IgnoreRule], objects: &[&Object]) -> Vec<Diagnostic> {
    let warn = |rule: &IgnoreRule| {
        let covered = objects.iter().filter(|object| rule.covers(&object.id()));
        let covered: Vec<&Object> = covered.copied().collect();
        let (lack, help) = match covered.first() {
            None => ("object in the sources", rule.nearest_object(objects)),
            Some(_) if covered.iter().any(|object| rule.finds_in(object)) => return None,
            Some(_) => ("field", rule.nearest_key(&covered)),
        };
        let message = format!("the ignored field `{rule}` matches no {lack}");
        let help = help.map_or("correct it, or leave it out".into(), |name| {
            format!("did you mean `{name}`?")
        });
        Some(Diagnostic::warning(Code::UnmatchedField, message).help(help))
    };
    rules.iter().filter_map(warn).collect()
}
