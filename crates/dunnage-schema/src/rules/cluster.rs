//! The small kinds that configure a cluster.

use super::meta;
use super::pod::{resources, scheduling};
use crate::field::Field;
use crate::text::names::{dns_label, ensure, lettered_label, subdomain};

pub(super) fn namespace(root: Field) {
    meta::finalizer_names(root.get("spec").get("finalizers"));
    // Pod Security admission is on by default.
    for (key, value) in root
        .get("metadata")
        .get("labels")
        .entries()
        .filter(|_| root.is_offline())
    {
        match key.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => {
                value
                    .need()
                    .one_of(&["privileged", "baseline", "restricted"])
            }
            Some("enforce-version" | "audit-version" | "warn-version") => {
                value.need().form(|text| {
                    let is_release = text
                        .strip_prefix("v1.")
                        .is_some_and(|minor| minor.parse::<u32>().is_ok());
                    ensure(
                        is_release || text == "latest",
                        "must be `latest` or a release, such as `v1.34`",
                    )
                })
            }
            _ => value,
        };
    }
}

pub(super) fn api_service(root: Field) {
    root.get("spec").if_set(|spec| {
        let (group, version) = (
            spec.get("group").form(subdomain),
            spec.get("version").need().form(lettered_label),
        );
        group.need_if(version.is_not("v1"), "unless `version` is `v1`");
        if let Some((version, group)) = version.word().zip(group.text()) {
            named(
                root,
                &format!("{version}.{group}"),
                "its `version` and `group`",
            );
        }
        spec.get("groupPriorityMinimum").within(1..=20000);
        spec.get("versionPriority").within(1..=1000);
        let (service, skips) = (spec.get("service"), spec.get("insecureSkipTLSVerify"));
        let bundle = spec
            .get("caBundle")
            .forbid_if(service.is_absent(), "without a `service`");
        skips.forbid_if(
            skips.is_true() && (service.is_absent() || bundle.is_filled()),
            "without a `service`, or beside `caBundle`",
        );
        service.if_set(|service| {
            service.get("name").need();
            service.get("namespace").need();
            service.get("port").port();
        });
    });
}

/// For a kind whose name follows from its spec.
pub(super) fn named(root: Field, expected: &str, source: &str) {
    let name = root.get("metadata").get("name");
    if name.word().is_some_and(|name| name != expected) {
        name.invalid(format_args!("must be {expected:?}, after {source}"));
    }
}

pub(super) fn priority_class(root: Field) {
    let name = root.get("metadata").get("name");
    root.get("preemptionPolicy").not_empty();
    if name.is_not("system-node-critical") && name.is_not("system-cluster-critical") {
        name.form(|text| {
            ensure(
                !text.starts_with("system-"),
                "must not start with `system-`",
            )
        });
        root.get("value").refuse_if(
            root.get("value").int() > Some(1_000_000_000),
            "must be at most 1000000000",
        );
    }
}

pub(super) fn runtime_class(root: Field) {
    root.get("handler").form(dns_label);
    resources::amounts(root.get("overhead").get("podFixed"));
    meta::labels(root.get("scheduling").get("nodeSelector"));
    root.get("scheduling")
        .get("tolerations")
        .items()
        .for_each(scheduling::toleration);
}

pub(super) fn lease(root: Field) {
    root.get("spec")
        .counts(&["leaseTransitions"])
        .get("leaseDurationSeconds")
        .at_least(1);
}

pub(super) fn flow_schema(root: Field) {
    let (spec, is_exempt) = (
        root.get("spec"),
        !root.get("metadata").get("name").is_not("exempt"),
    );
    spec.get("matchingPrecedence")
        .nonzero()
        .within(if is_exempt { 1 } else { 2 }..=10000);
    spec.get("distinguisherMethod")
        .get("type")
        .one_of(&["ByUser", "ByNamespace"]);
    spec.get("priorityLevelConfiguration")
        .get("name")
        .form(subdomain);
    for rule in spec.get("rules").items() {
        for subject in rule
            .at_least_one(&["resourceRules", "nonResourceRules"])
            .get("subjects")
            .items()
        {
            let kind = subject
                .get("kind")
                .one_of(&["ServiceAccount", "User", "Group"]);
            for (name, key) in [
                ("ServiceAccount", "serviceAccount"),
                ("User", "user"),
                ("Group", "group"),
            ] {
                let who = subject.get(key).exactly_if(
                    kind.word().map(|it| it == name),
                    &format!("`kind` is `{name}`"),
                );
                who.if_set(|who| _ = who.get("name").need());
            }
            subject
                .get("serviceAccount")
                .if_set(|account| _ = account.get("namespace").need().form(dns_label));
        }
        for resources in rule.get("resourceRules").items() {
            let verbs = [
                "*",
                "get",
                "list",
                "watch",
                "create",
                "update",
                "patch",
                "delete",
                "deletecollection",
                "proxy",
            ];
            resources
                .get("verbs")
                .items()
                .for_each(|verb| _ = verb.need().one_of(&verbs));
            resources.get("namespaces").need_if(
                resources.get("clusterScope").is_off(),
                "unless `clusterScope` is true",
            );
        }
    }
}

pub(super) fn priority_level(root: Field) {
    let spec = root.get("spec");
    let is_limited = spec
        .get("type")
        .one_of(&["Limited", "Exempt"])
        .word()
        .map(|it| it == "Limited");
    spec.get("limited")
        .exactly_if(is_limited, "`type` is `Limited`")
        .if_set(|limited| {
            limited
                .counts(&["nominalConcurrencyShares", "borrowingLimitPercent"])
                .get("lendablePercent")
                .within(0..=100);
            let response = limited.get("limitResponse");
            let queues = response
                .get("type")
                .need()
                .one_of(&["Queue", "Reject"])
                .word()
                .map(|it| it == "Queue");
            response
                .get("queuing")
                .exactly_if(queues, "`type` is `Queue`")
                .counts(&["queues", "handSize", "queueLengthLimit"]);
        });
}
