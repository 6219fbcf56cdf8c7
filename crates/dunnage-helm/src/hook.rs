use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Value};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Serialize};

/// An object with a `helm.sh/hook` annotation.
#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    pub object: Object,
    pub events: Vec<HookEvent>,
    pub weight: i64,
    /// Never empty: Helm's default is `before-hook-creation`.
    pub delete_policies: Vec<DeletePolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookEvent {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreDelete,
    PostDelete,
    PreRollback,
    PostRollback,
    #[serde(alias = "test-success")]
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeletePolicy {
    BeforeHookCreation,
    HookSucceeded,
    HookFailed,
}

/// Helm 3 dropped this event, but older manifests still carry it.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Helm2Event {
    TestFailure,
}

impl Hook {
    /// The object as a hook, if its annotations make it one.
    pub fn of(object: &Object) -> Option<Hook> {
        Some(Schedule::of(&object.root)?.ok()?.hook(object.clone()))
    }

    /// Whether an install, an upgrade or a delete runs this hook.
    pub fn is_runnable(&self) -> bool {
        use HookEvent::{PostRollback, PreRollback, Test};
        let is_run = |event| !matches!(event, PreRollback | PostRollback | Test);
        self.events.iter().copied().any(is_run)
    }

    /// Whether the object's annotation names a delete, a rollback or a test, and no install or
    /// upgrade.
    pub fn is_dormant(object: &Object) -> bool {
        use HookEvent::{PostInstall, PostUpgrade, PreInstall, PreUpgrade};
        let Some(list) = object.root.at(&["metadata", "annotations", "helm.sh/hook"]) else {
            return false;
        };
        let events: Vec<HookEvent> = words(list).flatten().collect();
        let deploys = |event| matches!(event, PreInstall | PostInstall | PreUpgrade | PostUpgrade);
        let is_old_test = words::<Helm2Event>(list).any(|event| event.is_some());
        (is_old_test || !events.is_empty()) && !events.into_iter().any(deploys)
    }

    /// The warning for a dormant hook that a deployment leaves out.
    pub fn skipped(object: &Object) -> Diagnostic {
        let message = format!(
            "{} is left out: it is a hook for a delete, a rollback or a test",
            object.subject()
        );
        let warning = Diagnostic::warning(Code::SkippedHook, message)
            .help("hooks run only where their chart is itself a source");
        object.blame_field(
            FieldPath::of(&["metadata", "annotations", "helm.sh/hook"]),
            warning,
        )
    }
}

/// What a document's annotations say of it as a hook. They hold for each object of a List.
pub(crate) struct Schedule {
    events: Vec<HookEvent>,
    weight: i64,
    delete_policies: Vec<DeletePolicy>,
}

impl Schedule {
    /// `None` for a document that is no hook. The error is a warning that Helm leaves the document
    /// out.
    pub fn of(document: &Node) -> Option<Result<Schedule, Diagnostic>> {
        let annotations = document.at(&["metadata", "annotations"])?;
        let hook = annotations.get("helm.sh/hook")?;
        let Some(events) = words(hook).collect() else {
            let warning = Diagnostic::warning(
                Code::UnknownHook,
                "this hook has an unknown event, so it is left out",
            );
            let help =
                "the events are test, and pre- or post- with install, upgrade, delete or rollback";
            return Some(Err(warning.at(hook.span).help(help)));
        };
        let weight = match annotations
            .get("helm.sh/hook-weight")
            .map(|node| &node.value)
        {
            Some(Value::Int(weight)) => *weight,
            Some(Value::Str(weight)) => weight.parse().unwrap_or(0),
            _ => 0,
        };
        let policies = annotations
            .get("helm.sh/hook-delete-policy")
            .into_iter()
            .flat_map(words);
        let mut delete_policies: Vec<_> = policies.flatten().collect();
        if delete_policies.is_empty() {
            delete_policies.push(DeletePolicy::BeforeHookCreation);
        }
        Some(Ok(Schedule {
            events,
            weight,
            delete_policies,
        }))
    }

    pub fn is_test(&self) -> bool {
        self.events.contains(&HookEvent::Test)
    }

    pub fn hook(&self, object: Object) -> Hook {
        Hook {
            object,
            events: self.events.clone(),
            weight: self.weight,
            delete_policies: self.delete_policies.clone(),
        }
    }
}

/// Each word of a list with commas; `None` for one that is unknown.
fn words<T: DeserializeOwned>(list: &Node) -> impl Iterator<Item = Option<T>> {
    list.as_str().unwrap_or_default().split(',').map(|word| {
        let read: Result<T, serde::de::value::Error> =
            T::deserialize(word.trim().to_lowercase().into_deserializer());
        read.ok()
    })
}
