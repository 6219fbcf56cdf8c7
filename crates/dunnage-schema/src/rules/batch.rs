use super::{meta, pod};
use crate::field::Field;
use crate::text::cron;
use crate::text::names::{at_most, domain_and_path, ensure, qualified_name};

const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

pub(super) fn job(root: Field) {
    let (spec, name) = (root.get("spec"), root.get("metadata").get("name"));
    spec.if_set(|spec| {
        job_spec(
            spec,
            spec.get("parallelism").is_absent() || spec.get("parallelism").is_unknown(),
        )
    });
    let (selector, labels) = (
        spec.get("selector"),
        spec.get("template").get("metadata").get("labels"),
    );
    meta::selector(selector);
    if spec.get("manualSelector").is_true() {
        meta::selects(
            selector.need_if(true, "when `manualSelector` is true"),
            labels,
        );
    } else if spec.get("manualSelector").is_off() {
        name.form(|text| at_most(63, text).map_err(|cause| cause + ", since it becomes a label"));
        // A Job that exists has these, and may be applied with them.
        if root.is_offline() {
            let reason = "unless `manualSelector` is true: the server chooses a Job's selector";
            selector
                .get("matchLabels")
                .entries()
                .for_each(|(key, it)| _ = it.forbid_if(!NAME_LABELS.contains(&key), reason));
            UID_LABELS
                .into_iter()
                .for_each(|key| _ = labels.get(key).forbid_if(true, reason));
        }
        for label in NAME_LABELS.map(|key| labels.get(key)) {
            label.refuse_if(
                label.is_set() && name.word().is_some_and(|name| label.is_not(name)),
                "must be the Job's name",
            );
        }
    }
}

pub(super) fn cron_job(root: Field) {
    let spec = root.get("spec");
    if root.is_offline() {
        root.get("metadata").get("name").form(|text| {
            at_most(52, text).map_err(|cause| cause + ", to leave room in its Jobs' names")
        });
        spec.get("schedule").form(|text| {
            ensure(
                !text.contains("TZ"),
                "must not name a time zone; that goes in `timeZone`",
            )
        });
        spec.get("timeZone").not_empty().form(time_zone);
    }
    spec.counts(&[
        "startingDeadlineSeconds",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ]);
    spec.get("schedule").form(cron::schedule);
    spec.get("jobTemplate").get("spec").if_set(|job| {
        job_spec(job, false);
        let reason = "in a CronJob: the server chooses each Job's selector";
        job.get("selector").forbid_if(true, reason);
        job.get("manualSelector")
            .forbid_if(job.get("manualSelector").is_true(), reason);
    });
}

/// With no database of zones on this machine, only the form of the name is judged.
fn time_zone(name: &str) -> Result<(), String> {
    let zones = jiff::tz::db();
    let is_listed = zones.is_definitively_empty()
        || zones
            .get(name)
            .is_ok_and(|zone| zone.iana_name() == Some(name));
    let is_plain = name
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "/_+-.".contains(it))
        && !name.eq_ignore_ascii_case("local");
    ensure(
        is_listed && is_plain,
        "must be a time zone, such as `Europe/Paris` or `Etc/UTC`",
    )
}

fn job_spec(spec: Field, has_default_completions: bool) {
    spec.counts(&[
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
    ]);
    spec.counts(&["backoffLimitPerIndex", "maxFailedIndexes"]);
    pod::template(spec.get("template"), &[]);
    spec.get("template").get("spec").if_set(|pod| {
        let policy = pod
            .get("restartPolicy")
            .need_if(true, "in a Job, as `Never` or `OnFailure`")
            .one_of(&["Never", "OnFailure"]);
        policy.refuse_if(
            policy.is("OnFailure") && spec.get("podFailurePolicy").is_set(),
            "must be `Never` when there is a `podFailurePolicy`",
        );
    });

    let mode = spec.get("completionMode").not_empty();
    spec.get("completions").need_if(
        mode.is("Indexed") && !has_default_completions,
        "when `completionMode` is `Indexed`",
    );
    for name in ["backoffLimitPerIndex", "maxFailedIndexes"] {
        spec.get(name).forbid_if(
            mode.is_not("Indexed"),
            "unless `completionMode` is `Indexed`",
        );
    }
    if mode.is("Indexed") {
        spec.get("parallelism").within(0..=100_000);
    }
    let failed = spec.get("maxFailedIndexes");
    spec.get("backoffLimitPerIndex")
        .need_if(failed.is_set(), "beside `maxFailedIndexes`");
    failed.refuse_if(
        failed
            .int()
            .zip(spec.get("completions").int())
            .is_some_and(|(failed, all)| failed > all),
        "must be at most `completions`",
    );
    spec.get("successPolicy")
        .gated(31)
        .forbid_if(
            mode.is_not("Indexed"),
            "unless `completionMode` is `Indexed`",
        )
        .if_set(|policy| {
            let rules = policy.get("rules").need().at_most_items(20).items();
            rules.for_each(|rule| {
                _ = rule
                    .at_least_one(&["succeededIndexes", "succeededCount"])
                    .counts(&["succeededCount"])
            });
        });
    spec.get("managedBy")
        .gated(32)
        .not_empty()
        .form(domain_and_path)
        .form(|text| at_most(63, text));

    let replacement = spec.get("podReplacementPolicy").not_empty();
    replacement.refuse_if(
        replacement.is("TerminatingOrFailed") && spec.get("podFailurePolicy").is_set(),
        "must be `Failed` when there is a `podFailurePolicy`",
    );
    spec.get("podFailurePolicy")
        .get("rules")
        .at_most_items(20)
        .items()
        .for_each(|rule| failure_rule(rule, spec));
}

fn failure_rule(rule: Field, spec: Field) {
    rule.exactly_one(&["onExitCodes", "onPodConditions"]);
    spec.get("backoffLimitPerIndex").need_if(
        rule.get("action").is("FailIndex"),
        "for the action `FailIndex`",
    );
    for condition in rule.get("onPodConditions").at_most_items(20).items() {
        condition.get("type").form(qualified_name);
        condition
            .get("status")
            .one_of(&["True", "False", "Unknown"]);
    }
    let (codes, pod) = (rule.get("onExitCodes"), spec.get("template").get("spec"));
    let lists = ["containers", "initContainers"].map(|list| pod.get(list));
    let is_stray = |name| {
        lists
            .iter()
            .all(|list| !list.is_unknown() && list.items().all(|it| it.get("name").is_not(name)))
    };
    let container = codes.get("containerName").not_empty();
    container.refuse_if(
        container.word().is_some_and(is_stray),
        "names no container of the Pod",
    );
    let mut previous = None;
    for code in codes.get("values").at_most_items(255).distinct().items() {
        code.refuse_if(
            code.int() == Some(0) && codes.get("operator").is("In"),
            "must not be 0 with `In`",
        );
        code.refuse_if(
            code.int() < previous,
            "is out of order: exit codes must ascend",
        );
        previous = code.int();
    }
}
