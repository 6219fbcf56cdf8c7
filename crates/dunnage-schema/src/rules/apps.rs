//! The workloads that keep Pods running.

use super::{meta, pod, storage};
use crate::field::Field;
use crate::text::names::dns_label;
use dunnage_syntax::Code;

pub(super) fn controller<'a>(spec: Field<'a>, claims: &[Field<'a>]) {
    selector(spec);
    pod::template(spec.get("template").need(), claims);
    runs_for_ever(spec);
}

fn selector(spec: Field) {
    let selector = spec.get("selector");
    if selector.is_set()
        && selector.get("matchLabels").is_bare()
        && selector.get("matchExpressions").is_blank()
    {
        selector.error(
            Code::MissingField,
            "needs `matchLabels` or `matchExpressions`",
        );
    }
    meta::selector(selector);
    spec.get("template")
        .if_set(|template| meta::selects(selector, template.get("metadata").get("labels")));
}

fn runs_for_ever(spec: Field) {
    spec.counts(&["replicas", "minReadySeconds"]);
    let pod = spec.get("template").get("spec");
    pod.get("restartPolicy").one_of(&["Always"]);
    pod.get("activeDeadlineSeconds")
        .forbid_if(true, "in Pods that are kept running");
}

pub(super) fn replication_controller(root: Field) {
    let spec = root.get("spec");
    let (template, selector) = (spec.get("template").need(), spec.get("selector"));
    let labels = template.get("metadata").get("labels");
    pod::template(template, &[]);
    runs_for_ever(spec);
    if selector.is_bare() && labels.is_bare() {
        selector.missing();
    }
    for (key, wanted) in selector
        .entries()
        .take(100)
        .filter(|_| !labels.node.has_unknown())
    {
        if wanted
            .text()
            .is_some_and(|text| labels.node.get(key).is_none() || labels.get(key).is_not(text))
        {
            meta::mismatch(wanted, labels.get(key));
        }
    }
}

pub(super) fn deployment(root: Field) {
    root.get("spec").if_set(|spec| {
        controller(spec.counts(&["revisionHistoryLimit"]), &[]);
        let strategy = spec.get("strategy");
        let rolling = strategy.get("rollingUpdate").forbid_if(
            strategy.get("type").is("Recreate"),
            "when `type` is `Recreate`",
        );
        let (unavailable, surge) = (rolling.get("maxUnavailable"), rolling.get("maxSurge"));
        let amounts = (
            unavailable.count_or_percentage(true),
            surge.count_or_percentage(false),
        );
        unavailable.refuse_if(
            amounts == (Some(0), Some(0)),
            "must not be 0 when `maxSurge` is 0",
        );
        let (deadline, ready) = (
            spec.get("progressDeadlineSeconds"),
            spec.get("minReadySeconds"),
        );
        if deadline
            .int_or(600)
            .zip(ready.int_or(0))
            .is_some_and(|(deadline, ready)| deadline <= ready)
        {
            deadline.refuse_if(deadline.is_set(), "must be more than `minReadySeconds`");
            ready.refuse_if(
                deadline.is_absent(),
                "must be less than `progressDeadlineSeconds`, which is 600 by default",
            );
        }
    });
}

pub(super) fn daemon_set(root: Field) {
    root.get("spec").if_set(|spec| {
        controller(spec.counts(&["revisionHistoryLimit"]), &[]);
        let strategy = spec.get("updateStrategy");
        if strategy.get("type").word_or("RollingUpdate") != Some("RollingUpdate") {
            return;
        }
        let (unavailable, surge) = (
            strategy.get("rollingUpdate").get("maxUnavailable"),
            strategy.get("rollingUpdate").get("maxSurge"),
        );
        let amount = |field: Field, default| {
            field
                .count_or_percentage(true)
                .or(field.is_absent().then_some(default))
        };
        match (amount(unavailable, 1), amount(surge, 0)) {
            (Some(0), Some(0)) => _ = unavailable.invalid("must not be 0 when `maxSurge` is 0"),
            (Some(1..), Some(1..)) => {
                _ = surge.invalid("must be 0 unless `maxUnavailable`, which is 1 by default, is 0")
            }
            _ => {}
        }
    });
}

pub(super) fn stateful_set(root: Field) {
    root.get("spec").if_set(|spec| {
        let claims = spec.get("volumeClaimTemplates");
        // Earlier servers take any Pod spec, and fail when they come to make a Pod.
        if spec.since(34) && spec.is_offline() {
            let names = claims
                .items()
                .chain(claims.is_unknown().then_some(claims))
                .map(|it| it.get("metadata").get("name"));
            controller(spec, &names.collect::<Vec<_>>());
            claims
                .items()
                .for_each(|claim| storage::claim_spec(claim.get("spec").need()));
        } else {
            selector(spec);
            pod::template_metadata(spec.get("template"));
            runs_for_ever(spec);
        }
        if spec.since(33) && spec.is_offline() {
            spec.get("serviceName").form(dns_label);
        }
        spec.get("ordinals").counts(&["start"]);
        for when in ["whenDeleted", "whenScaled"] {
            spec.get("persistentVolumeClaimRetentionPolicy")
                .get(when)
                .one_of(&["Retain", "Delete"]);
        }
        let strategy = spec.get("updateStrategy");
        strategy
            .get("rollingUpdate")
            .forbid_if(
                strategy.get("type").is("OnDelete"),
                "when `type` is `OnDelete`",
            )
            .counts(&["partition"])
            .get("maxUnavailable")
            .gated(35);
    });
}
