//! Quotas and limit ranges.

use super::meta;
use super::pod::resources::{amount, container_resource, is_extended};
use crate::field::Field;
use crate::hints;
use crate::text::names::qualified_name;
use dunnage_syntax::Code;

const COMPUTE: [&str; 6] = [
    "cpu",
    "memory",
    "requests.cpu",
    "requests.memory",
    "limits.cpu",
    "limits.memory",
];
const STORAGE: [&str; 4] = [
    "ephemeral-storage",
    "requests.ephemeral-storage",
    "limits.ephemeral-storage",
    "requests.storage",
];
const COUNTS: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

pub(super) fn resource_quota(root: Field) {
    let spec = root.get("spec");
    let selected = spec
        .get("scopeSelector")
        .get("matchExpressions")
        .items()
        .map(|it| it.get("scopeName"));
    let scopes = spec
        .get("scopes")
        .each(qualified_name)
        .items()
        .chain(selected);
    let standard = || COMPUTE.into_iter().chain(STORAGE).chain(COUNTS);
    for (name, entry) in spec.get("hard").keys(qualified_name).entries() {
        let is_standard = standard().any(|it| it == name);
        if !is_standard
            && !name.contains('/')
            && !name
                .trim_start_matches("requests.")
                .starts_with("hugepages-")
        {
            let help = hints::did_you_mean(name, standard())
                .unwrap_or("objects are counted as `count/deployments.apps`".into());
            entry
                .key()
                .invalid("is no resource that a quota can limit")
                .help(help);
        }
        let is_fraction = amount(entry)
            .is_some_and(|amount| amount.as_integer().is_none() && amount < i64::MAX.into());
        entry.not_negative().refuse_if(
            is_fraction && (COUNTS.contains(&name) || is_extended(name)),
            "must be a whole number",
        );
        let is_of_pods = name == "pods" || COMPUTE.contains(&name);
        for scope in scopes
            .clone()
            .take(20)
            .filter_map(Field::word)
            .filter(|_| is_standard)
        {
            let is_outside = if scope == "BestEffort" {
                name != "pods"
            } else {
                scope != "VolumeAttributesClass" && !is_of_pods
            };
            entry.forbid_if(is_outside, "with these `scopes`");
        }
    }
    for opposites in [
        ["BestEffort", "NotBestEffort"],
        ["Terminating", "NotTerminating"],
    ] {
        let present = opposites
            .into_iter()
            .filter_map(|scope| spec.get("scopes").items().find(|it| it.is(scope)));
        super::combinators::conflict(present);
    }
    for expression in spec.get("scopeSelector").get("matchExpressions").items() {
        let (scope, operator) = (
            expression.get("scopeName"),
            expression.get("operator").need(),
        );
        meta::operands(expression);
        if scope.is_not("PriorityClass") && scope.is_not("VolumeAttributesClass") {
            operator.one_of(&["Exists"]);
        }
    }
}

pub(super) fn limit_range(root: Field) {
    for limit in root.get("spec").get("limits").distinct_in("type").items() {
        let kind = limit.get("type").form(qualified_name);
        if !kind.word().is_some_and(|name| name.contains('/')) {
            kind.one_of(&["Container", "Pod", "PersistentVolumeClaim"]);
        }
        for name in ["default", "defaultRequest"] {
            limit.get(name).forbid_if(
                kind.is("Pod") && !limit.get(name).is_bare(),
                "when `type` is `Pod`",
            );
        }
        if kind.is("PersistentVolumeClaim")
            && ["min", "max"]
                .iter()
                .all(|it| limit.get(it).get("storage").is_absent())
        {
            limit.error(Code::MissingField, "needs `min.storage` or `max.storage`");
        }
        let ascending = ["min", "defaultRequest", "default", "max"].map(|name| limit.get(name));
        if kind.is("Container") || kind.is("Pod") {
            ascending
                .iter()
                .for_each(|map| _ = map.keys(container_resource));
        }
        for (position, lower) in ascending.iter().enumerate() {
            for (name, low) in lower.entries().take(100) {
                let mut higher = ascending[position + 1..]
                    .iter()
                    .map(|map| map.get(name))
                    .filter(|it| it.is_set());
                if let Some(high) = higher.find(|high| {
                    amount(*high)
                        .zip(amount(low))
                        .is_some_and(|(high, low)| low > high)
                }) {
                    low.invalid(format_args!("must not be more than `{}`", high.path()))
                        .related("that is here", high.span());
                }
            }
        }
        for (_, ratio) in limit.get("maxLimitRequestRatio").entries() {
            ratio.refuse_if(
                ratio.quantity().is_some_and(|ratio| ratio < 1.into()),
                "must be at least 1",
            );
        }
    }
}
