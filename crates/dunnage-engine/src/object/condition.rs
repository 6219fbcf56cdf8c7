use dunnage_manifest::Object;
use dunnage_syntax::Node;

/// Why the object does not have this condition, if it does not. As for `kubectl wait`, letter case counts for nothing,
/// and neither does what was said of an earlier generation.
pub fn unmet_condition(object: &Object, kind: &str, status: &str) -> Option<String> {
    let is = |condition: &Node, field, wanted| {
        condition
            .str_at(&[field])
            .is_some_and(|it| it.eq_ignore_ascii_case(wanted))
    };
    let Some(condition) = object
        .root
        .items_at(&["status", "conditions"])
        .iter()
        .find(|it| is(it, "type", kind))
    else {
        return Some(format!("it has no condition {kind}"));
    };
    if !is(condition, "status", status) {
        let actual = condition.str_at(&["status"]).unwrap_or_default();
        let why = condition
            .str_at(&["message"])
            .map(|message| format!(": {message}"))
            .unwrap_or_default();
        return Some(format!(
            "its condition {kind} is {actual}, not {status}{why}"
        ));
    }
    let observed = condition
        .get("observedGeneration")
        .or(object.root.at(&["status", "observedGeneration"]));
    let generations =
        [observed, object.root.at(&["metadata", "generation"])].map(|it| it.and_then(Node::as_int));
    matches!(generations, [Some(observed), Some(current)] if observed < current)
        .then(|| format!("its condition {kind} is from before its last change"))
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    #[test]
    fn a_condition_counts_only_for_the_generation_that_it_is_about() {
        let text = "{metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [
            {type: Old, status: 'True'}, {type: New, status: 'True', observedGeneration: 2},
            {type: Bad, status: 'False', message: no disk}]}}";
        let object = Object::new(
            yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl)
                .documents
                .remove(0),
        );
        let unmet = |kind| unmet_condition(&object, kind, "true");
        assert_eq!(unmet("new"), None);
        assert_eq!(
            unmet("Old").unwrap(),
            "its condition Old is from before its last change"
        );
        assert_eq!(
            unmet("Bad").unwrap(),
            "its condition Bad is False, not true: no disk"
        );
        assert_eq!(unmet("Other").unwrap(), "it has no condition Other");
    }
}
