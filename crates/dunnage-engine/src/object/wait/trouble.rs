//! Says what is wrong with a workload's Pods, and whether waiting can help. It sends no request.

use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::pods::{Surroundings, Template, is_about, is_ready};
use crate::kinds;

/// What waiting can do for a trouble, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outlook {
    /// A healthy rollout passes through it, so it is told only once the wait is over.
    Normal,
    /// It often passes by itself, so it is told only if it lasts.
    Doubtful,
    /// It lasts until something else changes.
    Stuck,
    /// Only another manifest can mend it.
    Hopeless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symptom {
    Image,
    Configuration,
    Crash,
    OutOfMemory,
    Probe,
    Unschedulable,
    Mount,
    /// The controller cannot create a Pod.
    NoPod,
    /// A StatefulSet waits for a Pod of an earlier template.
    StalePod,
    /// Nothing is known to be wrong, but the Pod is not ready.
    Unready,
}

/// Which of a container's runs has the log that matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Run {
    Current,
    Previous,
}

#[derive(Clone)]
pub(super) struct Trouble {
    pub symptom: Symptom,
    pub outlook: Outlook,
    pub pod: Option<Object>,
    /// This many other Pods have the same trouble.
    pub other_pods: usize,
    pub container: Option<String>,
    /// These are the cluster's own words, such as `ImagePullBackOff: not found`.
    pub detail: String,
    /// The container has left this termination message, which may hold secrets as its log may.
    pub last_words: String,
    pub log: Option<Run>,
}

impl Trouble {
    fn new(symptom: Symptom, outlook: Outlook, pod: Option<&Object>, detail: String) -> Trouble {
        Trouble {
            symptom,
            outlook,
            pod: pod.cloned(),
            other_pods: 0,
            container: None,
            detail,
            last_words: String::new(),
            log: None,
        }
    }

    /// Gives what can be said without quoting the container. A probe's event has its output.
    pub(super) fn unquoted(&self) -> &str {
        match self.symptom {
            Symptom::Probe => "a probe fails",
            _ => &self.detail,
        }
    }

    pub(super) fn whole(&self) -> String {
        joined([self.detail.clone(), self.last_words.clone()])
    }

    /// This stays the same from Pod to Pod, and from one restart to the next.
    pub(super) fn key(&self) -> (Symptom, Option<String>) {
        (self.symptom, self.container.clone())
    }
}

/// Gives each trouble once, the worst first.
pub(super) fn troubles(workload: &Object, around: &Surroundings) -> Vec<Trouble> {
    let mut found = Vec::new();
    let mut has_new_pod = false;
    // A Job's latest try says the most.
    let mut pods: Vec<_> = around.pods.iter().collect();
    pods.sort_by_key(|(pod, _)| std::cmp::Reverse(pod.text(&["metadata", "creationTimestamp"])));
    for (pod, template) in pods {
        if kinds::is_terminating(pod) {
            let detail = "it is being deleted".into();
            found.push(Trouble::new(
                Symptom::Unready,
                Outlook::Normal,
                Some(pod),
                detail,
            ));
        } else if *template != Template::Superseded {
            has_new_pod = true;
            found.extend(of_pod(pod, &around.events).into_iter().map(|mut trouble| {
                if *template == Template::Unknown && !is_about_wanted_image(&trouble, workload) {
                    trouble.outlook = trouble.outlook.min(Outlook::Doubtful);
                }
                trouble
            }));
        }
    }
    if let Some(pod) = around.blocking_pod(workload) {
        found.push(stale_pod(workload, pod, &around.events));
    } else if !has_new_pod {
        let refusal = latest_event(&around.events, None, &["FailedCreate"]);
        found.extend(
            refusal.map(|detail| Trouble::new(Symptom::NoPod, Outlook::Doubtful, None, detail)),
        );
    }
    found.sort_by_key(|trouble| std::cmp::Reverse(trouble.outlook));
    let mut distinct: Vec<Trouble> = Vec::new();
    for trouble in found {
        match distinct
            .iter_mut()
            .find(|first| first.key() == trouble.key())
        {
            Some(first) => first.other_pods += 1,
            None => distinct.push(trouble),
        }
    }
    distinct
}

/// An image that cannot be had is the latest template's trouble too, if that names the same one.
fn is_about_wanted_image(trouble: &Trouble, workload: &Object) -> bool {
    let image_in = |spec: Option<&Node>| {
        let lists = ["initContainers", "containers"]
            .map(|list| spec.map_or(&[][..], |spec| spec.items_at(&[list])));
        let mut containers = lists.into_iter().flatten();
        let container = containers
            .find(|container| container.str_at(&["name"]) == trouble.container.as_deref())?;
        container.get("image").cloned()
    };
    let own = image_in(trouble.pod.as_ref().and_then(|pod| pod.root.get("spec")));
    let wanted = image_in(workload.root.at(&["spec", "template", "spec"]));
    trouble.symptom == Symptom::Image && own.is_some() && own == wanted
}

fn stale_pod(set: &Object, pod: &Object, events: &[Object]) -> Trouble {
    let own = of_pod(pod, events).into_iter();
    let own = own.max_by_key(|trouble| trouble.outlook);
    // With `Parallel`, the controller mostly replaces the Pod by itself.
    let outlook = match &own {
        Some(own) if set.text(&["spec", "podManagementPolicy"]) != "Parallel" => own.outlook,
        _ => Outlook::Doubtful,
    };
    let why = own.map_or_else(String::new, |own| format!(" ({})", own.unquoted()));
    let detail = format!(
        "it is of an earlier revision and not ready{why}, and the StatefulSet will not replace it"
    );
    Trouble::new(
        Symptom::StalePod,
        outlook.max(Outlook::Doubtful),
        Some(pod),
        detail,
    )
}

fn of_pod(pod: &Object, events: &[Object]) -> Vec<Trouble> {
    let phase = pod.text(&["status", "phase"]);
    if phase == "Succeeded" {
        return Vec::new();
    }
    let statuses = ["initContainerStatuses", "containerStatuses"]
        .into_iter()
        .flat_map(|list| pod.root.items_at(&["status", list]));
    let mut found: Vec<Trouble> = statuses
        .filter_map(|status| of_container(pod, status, events))
        .chain(unschedulable(pod))
        .collect();
    if found.is_empty() && !is_ready(pod) {
        let reasons = ["FailedMount", "FailedAttachVolume"];
        let mount = latest_event(events, Some(pod), &reasons).filter(|_| phase == "Pending");
        found.push(match mount {
            Some(detail) => Trouble::new(Symptom::Mount, Outlook::Doubtful, Some(pod), detail),
            None => {
                let own = pod.root.get("status").map(reason_and_message);
                let event = || latest_event(events, Some(pod), &[]);
                let why = own.filter(|why| !why.is_empty()).or_else(event);
                let detail = joined([format!("it is {phase}"), why.unwrap_or_default()]);
                Trouble::new(Symptom::Unready, Outlook::Normal, Some(pod), detail)
            }
        });
    }
    found
}

fn unschedulable(pod: &Object) -> Option<Trouble> {
    let mut conditions = pod.root.items_at(&["status", "conditions"]).iter();
    let condition = conditions.find(|condition| {
        condition.str_at(&["type"]) == Some("PodScheduled")
            && condition.str_at(&["status"]) == Some("False")
    })?;
    let detail = reason_and_message(condition);
    let outlook = match condition.str_at(&["reason"]) {
        // Every Pod with a new claim begins so, until the claim has its volume.
        Some("Unschedulable") if detail.contains("unbound immediate") => Outlook::Doubtful,
        Some("Unschedulable") => Outlook::Stuck,
        _ => Outlook::Normal,
    };
    Some(Trouble::new(
        Symptom::Unschedulable,
        outlook,
        Some(pod),
        detail,
    ))
}

fn of_container(pod: &Object, status: &Node, events: &[Object]) -> Option<Trouble> {
    let (waiting, ended) = (
        status.at(&["state", "waiting"]),
        status.at(&["state", "terminated"]),
    );
    let last_end = ended.or(status.at(&["lastState", "terminated"]));
    let run = match (ended, last_end) {
        (None, Some(_)) => Run::Previous,
        _ => Run::Current,
    };
    let restarts = status.get("restartCount").and_then(Node::as_int);
    let crash = |outlook| {
        let symptom = match last_end.and_then(|end| end.str_at(&["reason"])) {
            Some("OOMKilled") => Symptom::OutOfMemory,
            _ => Symptom::Crash,
        };
        let state = waiting.and_then(|state| state.str_at(&["reason"]));
        let end = last_end.map(|end| describe_end(end, restarts.unwrap_or(0)));
        let detail = joined([state.unwrap_or_default().into(), end.unwrap_or_default()]);
        (symptom, outlook, detail, Some(run))
    };
    let (symptom, outlook, detail, log) = if let Some(waiting) = waiting {
        let said = |symptom, outlook| (symptom, outlook, reason_and_message(waiting), None);
        match waiting.str_at(&["reason"])? {
            "ContainerCreating" | "PodInitializing" => return None,
            "InvalidImageName" => said(Symptom::Image, Outlook::Hopeless),
            "ErrImagePull"
            | "ImagePullBackOff"
            | "ErrImageNeverPull"
            | "ImageInspectError"
            | "RegistryUnavailable"
            | "SignatureValidationFailed" => said(Symptom::Image, Outlook::Stuck),
            "CreateContainerConfigError" => said(Symptom::Configuration, Outlook::Stuck),
            "CreateContainerError" | "RunContainerError" => said(Symptom::Crash, Outlook::Stuck),
            "CrashLoopBackOff" => crash(Outlook::Stuck),
            _ => said(Symptom::Unready, Outlook::Doubtful),
        }
    } else if let Some(ended) = ended {
        if ended.get("exitCode").and_then(Node::as_int) == Some(0) {
            return None;
        }
        // A Job's failed Pod is only one of its tries.
        crash(match restarts {
            Some(1..) => Outlook::Stuck,
            _ => Outlook::Doubtful,
        })
    } else if status.get("ready").and_then(Node::as_bool) == Some(true) {
        // A Job's container is ready while it works, and its log says how far it has come.
        if pod.text(&["spec", "restartPolicy"]) == "Always" {
            return None;
        }
        let detail = "it is running".into();
        (
            Symptom::Unready,
            Outlook::Normal,
            detail,
            Some(Run::Current),
        )
    } else if last_end.is_some() {
        crash(Outlook::Normal)
    } else {
        status.at(&["state", "running"])?;
        let (symptom, detail) = match latest_event(events, Some(pod), &["Unhealthy"]) {
            Some(detail) => (Symptom::Probe, detail),
            None => (Symptom::Unready, "it is running, but not ready".into()),
        };
        (symptom, Outlook::Normal, detail, Some(Run::Current))
    };
    let crashed = last_end.filter(|_| log.is_some());
    Some(Trouble {
        last_words: crashed
            .and_then(|end| end.str_at(&["message"]))
            .unwrap_or_default()
            .into(),
        container: Some(status.str_at(&["name"])?.into()),
        log,
        ..Trouble::new(symptom, outlook, Some(pod), detail)
    })
}

/// `it ended with OOMKilled, exit code 137, after 3 restarts`.
fn describe_end(end: &Node, restarts: i64) -> String {
    let code = end.get("exitCode").and_then(Node::as_int).unwrap_or(0);
    let mut text = match end.str_at(&["reason"]) {
        Some(reason) => format!("it ended with {reason}, exit code {code}"),
        None => format!("it ended with exit code {code}"),
    };
    if restarts > 0 {
        text += &format!(
            ", after {restarts} restart{}",
            if restarts == 1 { "" } else { "s" }
        );
    }
    text
}

/// Describes the newest event that has one of these reasons, or with none, any reason.
fn latest_event(events: &[Object], subject: Option<&Object>, reasons: &[&str]) -> Option<String> {
    let event = events.iter().find(|event| {
        subject.is_none_or(|subject| is_about(event, subject))
            && (reasons.is_empty() || reasons.contains(&event.text(&["reason"])))
    })?;
    Some(describe_event(event))
}

pub(super) fn describe_event(event: &Object) -> String {
    format!("event {}", reason_and_message(&event.root))
}

fn reason_and_message(state: &Node) -> String {
    joined(["reason", "message"].map(|field| state.str_at(&[field]).unwrap_or_default().into()))
}

fn joined(parts: [String; 2]) -> String {
    let parts = parts.iter().map(|part| part.trim());
    let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
    parts.join(": ")
}

#[cfg(test)]
mod tests {
    use super::Outlook::{Doubtful, Hopeless, Normal, Stuck};
    use super::Template::{Latest, Superseded, Unknown};
    use super::*;
    use crate::testing::{object, sample};

    fn pod(name: &str, container: &str) -> Object {
        object(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}},
              spec: {{restartPolicy: Always, containers: [{{name: web, image: Bad}}]}},
              status: {{phase: Pending, containerStatuses: [{{name: web, {container}}}]}}}}"
        ))
    }

    fn waiting(reason: &str) -> String {
        format!("state: {{waiting: {{reason: {reason}}}}}")
    }

    fn worst(workload: &Object, pods: Vec<(Object, Template)>) -> Option<(Symptom, Outlook)> {
        let events = Vec::new();
        let found = troubles(workload, &Surroundings { pods, events });
        found.first().map(|found| (found.symptom, found.outlook))
    }

    #[test]
    fn only_a_pod_of_the_latest_template_can_fail_a_wait() {
        let ended =
            |restarts| format!("restartCount: {restarts}, state: {{terminated: {{exitCode: 1}}}}");
        let killed = waiting("CrashLoopBackOff") + ", lastState: {terminated: {reason: OOMKilled}}";
        for (container, template, expected) in [
            (
                waiting("InvalidImageName"),
                Latest,
                Some((Symptom::Image, Hopeless)),
            ),
            (
                waiting("InvalidImageName"),
                Unknown,
                Some((Symptom::Image, Doubtful)),
            ),
            (waiting("InvalidImageName"), Superseded, None),
            (
                waiting("ErrImagePull"),
                Latest,
                Some((Symptom::Image, Stuck)),
            ),
            (
                waiting("ContainerCreating"),
                Latest,
                Some((Symptom::Unready, Normal)),
            ),
            (killed, Latest, Some((Symptom::OutOfMemory, Stuck))),
            (ended(0), Latest, Some((Symptom::Crash, Doubtful))),
            (ended(2), Latest, Some((Symptom::Crash, Stuck))),
        ] {
            let pods = vec![(pod("it-0", &container), template)];
            assert_eq!(
                worst(&sample("Deployment", "", ""), pods),
                expected,
                "{container}"
            );
        }
    }

    #[test]
    fn a_termination_message_is_kept_apart_from_the_clusters_words() {
        let ended = "restartCount: 1, state: {terminated: {reason: Error, exitCode: 1, message: 'pin: 4821'}}";
        let trouble = &of_pod(&pod("it-0", ended), &[])[0];
        let unquoted = "it ended with Error, exit code 1, after 1 restart";
        assert_eq!(trouble.unquoted(), unquoted);
        assert_eq!(trouble.whole(), format!("{unquoted}: pin: 4821"));
    }

    #[test]
    fn a_pod_of_an_unknown_template_counts_if_it_has_the_wanted_image() {
        for (image, expected) in [("Bad", Hopeless), ("good", Doubtful)] {
            let spec = format!(
                "spec: {{template: {{spec: {{containers: [{{name: web, image: {image}}}]}}}}}}"
            );
            let pods = vec![(pod("it-0", &waiting("InvalidImageName")), Unknown)];
            assert_eq!(
                worst(&sample("Hat", "", &spec), pods),
                Some((Symptom::Image, expected))
            );
        }
    }

    #[test]
    fn a_stale_pod_blocks_only_where_the_controller_would_replace_it() {
        let stale = |outlook| Some((Symptom::StalePod, outlook));
        for (spec, expected) in [
            ("replicas: 2", stale(Stuck)),
            (
                "replicas: 2, podManagementPolicy: Parallel",
                stale(Doubtful),
            ),
            ("replicas: 1", None),
            ("replicas: 1, ordinals: {start: 1}", stale(Stuck)),
            ("replicas: 2, updateStrategy: {type: OnDelete}", None),
            (
                "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}",
                None,
            ),
        ] {
            let set = sample("StatefulSet", "", &format!("spec: {{{spec}}}"));
            let pods = vec![(pod("it-1", &waiting("ImagePullBackOff")), Superseded)];
            assert_eq!(worst(&set, pods), expected, "{spec}");
        }
    }
}
