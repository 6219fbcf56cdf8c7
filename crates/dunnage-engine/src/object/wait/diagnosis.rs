//! Puts in words why an object is not ready. A wait, an interruption and a status all say it so.

use std::cmp::Reverse;

use dunnage_cluster::Client;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node};
use futures::future::join_all;

use super::culprit::culprit;
use super::trouble::{Outlook, Symptom, Trouble, describe_event, troubles};
use super::{logs, pods};
use crate::kinds;
use crate::object::readiness::describe_condition;
use crate::sensitive::Redactor;

pub(super) const MOST_EXPLAINED: usize = 10;
const MOST_TROUBLES: usize = 4;
const MOST_EVENTS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Diagnoser<'a> {
    pub client: &'a Client,
    pub redactor: &'a Redactor,
}

/// An object that is not ready, and what is known of it.
#[derive(Clone)]
pub(super) struct Case {
    /// Diagnostics point into this.
    pub manifest: Object,
    pub live: Object,
    pub reason: String,
    pub troubles: Vec<Trouble>,
}

/// Says why live objects are not ready. It gives each one's reason with its worst trouble added, and
/// warnings that say all that is known.
pub(crate) async fn diagnose_live(
    client: &Client,
    redactor: &Redactor,
    unready: Vec<(&Object, String)>,
) -> (Vec<String>, Vec<Diagnostic>) {
    let case = |(live, reason): (&Object, String)| Case {
        manifest: live.clone(),
        live: live.clone(),
        reason,
        troubles: Vec::new(),
    };
    let mut cases: Vec<Case> = unready.into_iter().map(case).collect();
    let diagnoser = Diagnoser { client, redactor };
    diagnoser.refresh(&mut cases).await;
    let summaries = cases
        .iter()
        .map(|case| redactor.text(&summary(&case.reason, &case.troubles)));
    let headlines = std::iter::repeat(Diagnostic::warning(Code::Stuck, "is not ready"));
    (
        summaries.collect(),
        diagnoser.explain_worst(&cases, headlines).await,
    )
}

/// Adds the worst trouble's short name to a reason, as in `0 of 1 Pods are ready (ErrImagePull)`.
pub(super) fn summary(reason: &str, troubles: &[Trouble]) -> String {
    let Some(worst) = troubles
        .first()
        .filter(|worst| worst.outlook > Outlook::Normal)
    else {
        return reason.into();
    };
    let name = match worst.symptom {
        Symptom::StalePod => "a Pod of an earlier revision is stuck",
        Symptom::NoPod => "no Pod can be created",
        _ => worst.detail.split(':').next().unwrap_or_default(),
    };
    format!("{reason} ({name})")
}

impl Diagnoser<'_> {
    /// Reads the Pods anew, and explains each object under its headline.
    pub(super) async fn explain_all(self, cases: Vec<(Case, Diagnostic)>) -> Vec<Diagnostic> {
        let (mut cases, headlines): (Vec<Case>, Vec<Diagnostic>) = cases.into_iter().unzip();
        self.refresh(&mut cases).await;
        self.explain_worst(&cases, headlines.into_iter()).await
    }

    /// Explains the objects that have the worst troubles. The rest get only their headlines.
    async fn explain_worst(
        self,
        cases: &[Case],
        headlines: impl Iterator<Item = Diagnostic>,
    ) -> Vec<Diagnostic> {
        let mut cases: Vec<_> = cases.iter().zip(headlines).collect();
        cases.sort_by_key(|(case, _)| Reverse(case.troubles.first().map(|worst| worst.outlook)));
        let explain = async |(index, (case, headline)): (usize, (&Case, Diagnostic))| {
            if index < MOST_EXPLAINED {
                return self.explain(case, headline).await;
            }
            vec![self.headed(case, headline, &summary(&case.reason, &case.troubles))]
        };
        join_all(cases.into_iter().enumerate().map(explain))
            .await
            .concat()
    }

    fn headed(self, case: &Case, mut headline: Diagnostic, reason: &str) -> Diagnostic {
        let message = format!("{} {}: {reason}", case.live.id(), headline.message);
        headline.message = self.redactor.text(&message);
        case.manifest.blame(headline)
    }

    /// A Job deletes its Pods when it gives up, so with no Pod left, what was last seen stands.
    async fn refresh(self, cases: &mut [Case]) {
        let live: Vec<&Object> = cases.iter().map(|case| &case.live).collect();
        let found = pods::read(self.client, &live).await;
        for (case, around) in cases.iter_mut().zip(found) {
            let has_pods = around
                .pods
                .iter()
                .any(|(pod, _)| !kinds::is_terminating(pod));
            if has_pods || case.troubles.is_empty() || !kinds::runs_once(&case.live) {
                case.troubles = troubles(&case.live, &around);
            }
        }
    }

    /// Says all that is known. `headline` has a predicate for its message, such as "failed".
    ///
    /// A diagnostic leads to the values behind one field only, so each further field gets its own.
    async fn explain(self, case: &Case, headline: Diagnostic) -> Vec<Diagnostic> {
        let troubles = &case.troubles[..case.troubles.len().min(MOST_TROUBLES)];
        let told = join_all(troubles.iter().map(|trouble| self.describe(trouble)));
        let (told, events) = futures::join!(told, self.events(&case.live));
        let mut all = vec![self.headed(case, headline.clone(), &case.reason)];
        for (index, (trouble, text)) in troubles.iter().zip(told).enumerate() {
            let field = culprit(&case.manifest, trouble);
            let is_new = field.is_some() && all.iter().all(|earlier| earlier.path != field);
            if index > 0 && is_new {
                let further = self.headed(case, headline.clone(), &case.reason);
                all.push(advised(&case.manifest, trouble, further, &text));
            } else if index == 0 {
                all[0] = advised(&case.manifest, trouble, all[0].clone(), &text);
            } else {
                all[0].message += &text;
            }
        }
        for clue in bad_conditions(&case.live).chain(events) {
            let clue = self.redactor.text(&clue);
            if !all[0].message.contains(&clue) {
                all[0].message += &indented(&clue);
            }
        }
        all
    }

    /// Tells of one trouble while the wait goes on.
    pub(super) async fn warn(self, case: &Case, trouble: &Trouble) -> Diagnostic {
        let message = format!("{} is not ready, and the wait goes on", case.live.id());
        let warning = case
            .manifest
            .blame(Diagnostic::warning(Code::Stuck, message));
        advised(
            &case.manifest,
            trouble,
            warning,
            &self.describe(trouble).await,
        )
    }

    /// Gives masked lines that follow a headline.
    async fn describe(self, trouble: &Trouble) -> String {
        let Some(pod) = &trouble.pod else {
            return indented(&self.redactor.text(&trouble.detail));
        };
        let mut subject = format!("Pod {}", pod.name());
        if trouble.other_pods > 0 {
            subject += &format!(" and {} more", trouble.other_pods);
        }
        if let Some(container) = &trouble.container {
            subject += &format!(", container {container}");
        }
        // A termination message or a probe's output is the container's own text, as its log is.
        let Some(redactor) = logs::redactor_for(self.client, self.redactor, pod).await else {
            let mut text = indented(&format!(
                "{subject}: {}",
                self.redactor.text(trouble.unquoted())
            ));
            if trouble.log.is_some() {
                text +=
                    &indented("its log is not shown, since a Secret to mask in it cannot be read");
            }
            return text;
        };
        let mut text = indented(&format!("{subject}: {}", redactor.text(&trouble.whole())));
        if let (Some(container), Some(run)) = (&trouble.container, trouble.log) {
            match logs::tail(self.client, &redactor, pod, container, run).await {
                Ok(lines) => text.extend(lines.iter().map(|line| format!("\n    | {line}"))),
                Err(why) => text += &indented(&format!("its log cannot be read: {why}")),
            }
        }
        text
    }

    /// Gives the latest few events. A claim's reason for waiting is in one that is not a warning.
    async fn events(self, object: &Object) -> Vec<String> {
        // A Pod's events may quote its containers, and are among its troubles.
        if object.is("", "Pod") {
            return Vec::new();
        }
        let mut selector = format!("involvedObject.uid={}", kinds::uid(object));
        if !object.is("", "PersistentVolumeClaim") {
            selector += ",type=Warning";
        }
        let request = kinds::events().list(object.namespace());
        let listed = self.client.list(request.with("fieldSelector", &selector));
        let mut events = listed.await.unwrap_or_default();
        pods::sort_events(&mut events);
        events
            .iter()
            .take(MOST_EVENTS)
            .map(describe_event)
            .collect()
    }
}

/// Adds a trouble's text to a diagnostic, with the field at fault and the way out.
fn advised(
    manifest: &Object,
    trouble: &Trouble,
    mut diagnostic: Diagnostic,
    text: &str,
) -> Diagnostic {
    diagnostic.message += text;
    if let (Symptom::StalePod, Some(pod)) = (trouble.symptom, &trouble.pod) {
        return diagnostic.help(format!(
            "delete the Pod, and it comes back with the new revision: kubectl delete pod {} -n {}",
            pod.name(),
            pod.namespace()
        ));
    }
    match culprit(manifest, trouble) {
        Some(field) => {
            diagnostic.message += &indented(&format!("see `{field}`"));
            manifest.blame_field(field, diagnostic)
        }
        None => diagnostic,
    }
}

fn indented(text: &str) -> String {
    format!("\n  {}", text.replace('\n', "\n    "))
}

fn bad_conditions(object: &Object) -> impl Iterator<Item = String> {
    let is_bad = |condition: &&Node| {
        let kind = condition.str_at(&["type"]).unwrap_or_default();
        let names_trouble = ["Fail", "Stalled", "Degraded", "Remaining", "Error"]
            .iter()
            .any(|word| kind.contains(word));
        // A Pod's conditions only repeat its troubles.
        !object.is("", "Pod") && (condition.str_at(&["status"]) == Some("True")) == names_trouble
    };
    object
        .root
        .items_at(&["status", "conditions"])
        .iter()
        .filter(is_bad)
        .map(describe_condition)
}
