//! Names, labels, annotations and selectors.

use super::combinators::conflict;
use crate::field::Field;
use crate::text::names::{
    Form, as_prefix, dns_label, label_value, qualified_name, qualified_name_in_any_case,
};
use dunnage_syntax::Code;

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub(crate) fn object(metadata: Field, name: Form) {
    metadata.get("name").form(name);
    let prefix = metadata.get("generateName");
    if let Some(Err(complaint)) = prefix.word().map(|text| name(&as_prefix(text))) {
        prefix.invalid(complaint);
    }
    metadata.get("namespace").form(dns_label);
    labels_and_annotations(metadata);
    metadata.get("finalizers").each(qualified_name);
    conflict(
        metadata
            .get("finalizers")
            .items()
            .filter(|it| it.is("orphan") || it.is("foregroundDeletion")),
    );
    let owners = metadata.get("ownerReferences").items();
    for owner in owners.clone() {
        ["apiVersion", "kind", "name", "uid"]
            .into_iter()
            .for_each(|name| _ = owner.get(name).need());
    }
    conflict(
        owners
            .map(|owner| owner.get("controller"))
            .filter(|it| it.is_true()),
    );
}

pub(super) fn finalizer_names(finalizers: Field) {
    for finalizer in finalizers.each(qualified_name).items() {
        let is_bare = |name: &str| {
            !name.contains('/') && !["kubernetes", "orphan", "foregroundDeletion"].contains(&name)
        };
        finalizer.refuse_if(
            finalizer.word().is_some_and(is_bare),
            "needs a domain, such as `example.com/cleanup`",
        );
    }
}

pub(super) fn labels_and_annotations(metadata: Field) {
    labels(metadata.get("labels"));
    let annotations = metadata.get("annotations").keys(qualified_name_in_any_case);
    let size = data_size(annotations, true);
    if size > MAX_ANNOTATION_BYTES {
        annotations.invalid(format_args!(
            "must hold at most {MAX_ANNOTATION_BYTES} bytes, not {size}"
        ));
    }
}

pub(super) fn data_size(map: Field, counts_keys: bool) -> usize {
    let entries = map.node.entries().iter();
    entries
        .map(|(key, value)| {
            value.as_str().map_or(0, str::len) + if counts_keys { key.name.len() } else { 0 }
        })
        .sum()
}

pub(super) fn labels(labels: Field) {
    labels
        .keys(qualified_name)
        .entries()
        .for_each(|(_, value)| _ = value.form(label_value));
}

pub(super) fn selector(selector: Field) {
    labels(selector.get("matchLabels"));
    for expression in selector.get("matchExpressions").items() {
        expression
            .get("operator")
            .need()
            .one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        requirement(expression);
        if expression.is_offline() {
            expression
                .get("values")
                .items()
                .for_each(|value| _ = value.form(label_value));
        }
    }
}

/// A key, an operator and the values that it takes.
pub(super) fn requirement(expression: Field) {
    expression.get("key").need().form(qualified_name);
    operands(expression);
}

pub(super) fn operands(expression: Field) {
    let values = expression.get("values");
    match expression.get("operator").text() {
        Some("In" | "NotIn") => values.need_if(true, "with `In` and `NotIn`"),
        Some("Exists" | "DoesNotExist") => {
            values.forbid_if(true, "with `Exists` and `DoesNotExist`")
        }
        Some("Gt" | "Lt") => values.need().at_most_items(1),
        _ => values,
    };
}

/// A workload's selector must select its own Pods.
pub(super) fn selects<'a>(selector: Field<'a>, labels: Field<'a>) {
    if selector.node.has_unknown() || labels.node.has_unknown() {
        return;
    }
    let label = labels.node.as_map().map(|map| map.lookup());
    let value_of = |key: &str| {
        label
            .as_ref()
            .and_then(|label| label(key))
            .map(|value| value.as_str().unwrap_or_default())
    };
    let mut unmet: Vec<(Field, &str)> = Vec::new();
    for (key, wanted) in selector.get("matchLabels").entries() {
        if value_of(key) != wanted.text() {
            unmet.push((wanted, key));
        }
    }
    for expression in selector.get("matchExpressions").items() {
        let key = expression.get("key").text().unwrap_or_default();
        let is_listed = || {
            expression
                .get("values")
                .items()
                .any(|value| value.text() == value_of(key))
        };
        let is_met = match expression.get("operator").text() {
            Some("In") => is_listed(),
            Some("NotIn") => !is_listed(),
            Some("Exists") => value_of(key).is_some(),
            Some("DoesNotExist") => value_of(key).is_none(),
            _ => true,
        };
        if !is_met {
            unmet.push((expression, key));
        }
    }
    for (wanted, key) in unmet {
        mismatch(wanted, labels.get(key));
    }
}

pub(super) fn mismatch(wanted: Field, label: Field) {
    let verb = if label.is_absent() {
        "is absent, but is required by"
    } else {
        "does not match"
    };
    label
        .error(
            Code::SelectorMismatch,
            format_args!("{verb} `{}`", wanted.path()),
        )
        .related("the selector is here", wanted.span())
        .help("a workload's selector must select the Pods of its own template");
}
