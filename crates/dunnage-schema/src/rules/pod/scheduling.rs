use crate::field::Field;
use crate::rules::meta;
use crate::text::names::{dns_label, label_value, qualified_name, subdomain};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn pod(spec: Field) {
    meta::labels(spec.get("nodeSelector"));
    spec.get("tolerations").items().for_each(toleration);
    spec.get("topologySpreadConstraints")
        .items()
        .for_each(spread);
    let affinity = spec.get("affinity");
    node_selector(affinity.get("nodeAffinity").get(REQUIRED));
    for preferred in affinity.get("nodeAffinity").get(PREFERRED).items() {
        preferred.get("weight").within(1..=100);
        node_term(preferred.get("preference"));
    }
    for kind in ["podAffinity", "podAntiAffinity"] {
        affinity.get(kind).get(REQUIRED).items().for_each(pod_term);
        for preferred in affinity.get(kind).get(PREFERRED).items() {
            preferred.get("weight").within(1..=100);
            pod_term(preferred.get("podAffinityTerm"));
        }
    }
}

pub(in crate::rules) fn toleration(toleration: Field) {
    let (key, operator, value) = (
        toleration.get("key").form(qualified_name),
        toleration.get("operator"),
        toleration.get("value"),
    );
    operator.refuse_if(
        key.is_blank() && (operator.is_blank() || operator.is("Equal")),
        "must be `Exists` when there is no `key`",
    );
    value.forbid_if(operator.is("Exists"), "when `operator` is `Exists`");
    if operator.word_or("Equal") == Some("Equal") {
        value.form(label_value);
    }
    toleration.get("tolerationSeconds").forbid_if(
        toleration.get("effect").is_not("NoExecute"),
        "unless `effect` is `NoExecute`",
    );
}

pub(in crate::rules) fn node_selector(selector: Field) {
    for term in selector.get("nodeSelectorTerms").items() {
        node_term(term);
        if term.since(33) && term.is_offline() {
            let values = term
                .get("matchExpressions")
                .items()
                .flat_map(|expression| expression.get("values").items());
            values.for_each(|value| _ = value.form(label_value));
        }
    }
}

fn node_term(term: Field) {
    term.get("matchExpressions")
        .items()
        .for_each(meta::requirement);
    for requirement in term.get("matchFields").items() {
        requirement.get("key").one_of(&["metadata.name"]);
        requirement.get("operator").one_of(&["In", "NotIn"]);
        requirement
            .get("values")
            .need()
            .at_most_items(1)
            .each(subdomain);
    }
}

fn pod_term(term: Field) {
    meta::selector(term.get("labelSelector"));
    meta::selector(term.get("namespaceSelector"));
    term.get("namespaces").each(dns_label);
    term.get("topologyKey").form(qualified_name);
    let [alike, unlike] = ["matchLabelKeys", "mismatchLabelKeys"]
        .map(|name| label_keys(term.get(name).gated(31), term));
    for key in unlike.items().take(100) {
        key.refuse_if(
            key.word()
                .is_some_and(|word| alike.items().any(|it| it.is(word))),
            "is in `matchLabelKeys` too",
        );
    }
}

fn label_keys<'a>(keys: Field<'a>, term: Field) -> Field<'a> {
    keys.forbid_if(
        term.get("labelSelector").is_absent(),
        "without a `labelSelector`",
    )
    .each(qualified_name)
}

fn spread(constraint: Field) {
    constraint.get("maxSkew").at_least(1);
    let is_strict = !constraint.get("whenUnsatisfiable").is("ScheduleAnyway");
    constraint
        .get("minDomains")
        .at_least(1)
        .forbid_if(!is_strict, "unless `whenUnsatisfiable` is `DoNotSchedule`");
    constraint.get("nodeAffinityPolicy").not_empty();
    constraint.get("nodeTaintsPolicy").not_empty();
    label_keys(constraint.get("matchLabelKeys"), constraint);
    if constraint.is_offline() {
        meta::selector(constraint.get("labelSelector"));
    }
}
