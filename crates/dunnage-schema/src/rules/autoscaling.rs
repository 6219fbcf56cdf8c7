//! Autoscalers and disruption budgets.

use super::meta;
use super::pod::resources::container_resource;
use crate::field::Field;
use crate::text::names::{dns_label, ensure, path_segment};

const SOURCES: [(&str, &str); 5] = [
    ("ContainerResource", "containerResource"),
    ("External", "external"),
    ("Object", "object"),
    ("Pods", "pods"),
    ("Resource", "resource"),
];

pub(super) fn autoscaler(root: Field) {
    let spec = root.get("spec");
    let (least, most) = (
        spec.get("minReplicas").at_least(root.until(35).into()),
        spec.get("maxReplicas").at_least(1),
    );
    if least
        .int()
        .zip(most.int())
        .is_some_and(|(least, most)| least > most)
    {
        most.invalid("must be at least `minReplicas`")
            .related("the minimum is here", least.span());
    }
    let target = spec.get("scaleTargetRef");
    reference(target);
    if target.is_set()
        && root.since(34)
        && root.is_offline()
        && target.get("kind").is_not("ReplicationController")
    {
        let has_group = |text: &str| {
            text.split_once('/')
                .is_some_and(|(group, _)| !group.is_empty())
        };
        let version = target.get("apiVersion");
        version.refuse_if(
            version.text().is_some_and(|text| !has_group(text)),
            "must name a group and a version, such as `apps/v1`",
        );
    }
    spec.get("targetCPUUtilizationPercentage").at_least(1);
    spec.get("metrics").items().for_each(metric);
    for rules in ["scaleUp", "scaleDown"].map(|direction| spec.get("behavior").get(direction)) {
        rules.get("tolerance").gated(35);
        rules.get("stabilizationWindowSeconds").within(0..=3600);
        rules
            .get("selectPolicy")
            .not_empty()
            .one_of(&["Max", "Min", "Disabled"]);
        for policy in rules.get("policies").not_empty().items() {
            policy.get("type").one_of(&["Pods", "Percent"]);
            policy.get("value").at_least(1);
            policy.get("periodSeconds").within(1..=1800);
        }
    }
}

fn reference(reference: Field) {
    reference.get("kind").form(path_segment);
    reference.get("name").form(path_segment);
    if reference.since(34) && reference.is_offline() {
        reference
            .get("apiVersion")
            .form(|text| ensure(text.matches('/').count() < 2, "must hold at most one `/`"));
    }
}

fn metric(metric: Field) {
    let kind = metric.get("type").one_of(&SOURCES.map(|(kind, _)| kind));
    let chosen = kind
        .word()
        .filter(|word| SOURCES.iter().any(|(kind, _)| kind == word));
    for (name, key) in SOURCES {
        let source = metric.get(key).exactly_if(
            chosen.map(|chosen| chosen == name),
            &format!("`type` is `{name}`"),
        );
        reference(source.get("describedObject"));
        source.get("metric").get("name").form(path_segment);
        if name == "ContainerResource" {
            source.get("name").form(container_resource);
            source.get("container").form(dns_label);
        }
        source.get("target").if_set(|target| {
            target
                .get("type")
                .one_of(&["Utilization", "Value", "AverageValue"]);
            target.get("value").positive();
            target.get("averageValue").positive();
            target.get("averageUtilization").at_least(1);
            match name {
                "Object" => target.at_least_one(&["value", "averageValue"]),
                "External" => target.exactly_one(&["value", "averageValue"]),
                "Pods" => target.get("averageValue").need(),
                _ => target.exactly_one(&["averageUtilization", "averageValue"]),
            };
        });
    }
}

pub(super) fn disruption_budget(root: Field) {
    let spec = root
        .get("spec")
        .at_most_one(&["minAvailable", "maxUnavailable"]);
    spec.get("minAvailable").count_or_percentage(true);
    spec.get("maxUnavailable").count_or_percentage(true);
    spec.get("unhealthyPodEvictionPolicy").not_empty();
    meta::selector(spec.get("selector"));
}
