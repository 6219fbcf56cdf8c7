//! The arguments besides the object, as a configuration, a plan or a state holds them.

use std::time::Duration;

use dunnage_engine::cluster::Propagation;
use dunnage_engine::object::condition::WaitCondition;
use dunnage_engine::object::replace::ReplacePolicy;
use dunnage_engine::standalone::{
    Blanks, DeleteUntil, LastApplied, Manifest, Nulls, Successor, stored_form, without_nulls,
};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPattern, Node, regex::compile};

use super::flat;
use super::schema::DEFAULT_MANAGER;
use crate::arguments::Argument;
use crate::lifecycle::DEFAULT_TIMEOUT;

/// The context's namespace counts for nothing.
pub const DEFAULT_NAMESPACE: &str = "default";
/// The server credits the original's client-side applies to the first word of its user agent.
const CLIENT_SIDE_MANAGER: &str = "HashiCorp";

/// What `wait_for_rollout` covers, besides an APIService.
#[derive(Clone, Copy, PartialEq)]
pub enum Rollouts {
    /// This is gavinbunney's rule.
    Deployments,
    Workloads,
}

pub struct Arguments {
    pub manager: String,
    former_manager: Option<String>,
    pub is_client_side: bool,
    force_conflicts: bool,
    pub force_new: bool,
    pub upgrades_api_version: bool,
    pub is_apply_only: bool,
    /// Whether what only a server-side apply would refuse is left out of the object.
    pub is_lenient: bool,
    pub ignored: Vec<String>,
    waits_for_rollout: bool,
    conditions: Vec<WaitCondition>,
    pub propagation: Propagation,
    pub delete_until: DeleteUntil,
    pub create_timeout: Duration,
    pub update_timeout: Duration,
    pub delete_timeout: Duration,
}

impl Arguments {
    pub fn read(values: &Node) -> Result<Arguments, Diagnostic> {
        let arguments = Argument::root(values);
        let flag = |name| arguments.get(name).is_true();
        let timeout = |name, default| arguments.block("timeouts").get(name).duration(default);
        let create_timeout = timeout("create", DEFAULT_TIMEOUT)?;
        let cascade = arguments.get("delete_cascade").parsed(|text| match text {
            "" => Ok(None),
            "Background" => Ok(Some(Propagation::Background)),
            "Foreground" => Ok(Some(Propagation::Foreground)),
            _ => Err("it is neither Background nor Foreground".into()),
        })?;
        let (propagation, delete_until) = if flag("wait") {
            (Propagation::Foreground, DeleteUntil::Gone)
        } else {
            (Propagation::Background, DeleteUntil::Begun)
        };
        let is_client_side = !flag("server_side_apply");
        Ok(Arguments {
            manager: manager(&arguments).into(),
            former_manager: None,
            is_client_side,
            force_conflicts: is_client_side || flag("force_conflicts"),
            force_new: flag("force_new"),
            upgrades_api_version: flag("upgrade_api_version"),
            is_apply_only: flag("apply_only"),
            is_lenient: is_client_side || !flag("validate_schema"),
            ignored: arguments.get("ignore_fields").texts(),
            waits_for_rollout: flag("wait_for_rollout"),
            conditions: conditions(&arguments.block("wait_for"))?,
            propagation: cascade.flatten().unwrap_or(propagation),
            delete_until,
            create_timeout,
            // In the original, `create` is the limit of an update too.
            update_timeout: timeout("update", create_timeout)?,
            delete_timeout: timeout("delete", DEFAULT_TIMEOUT)?,
        })
    }

    /// Has a write take the fields from the manager of the `old` state, if there is one.
    pub fn following(mut self, old: &Node) -> Arguments {
        let former = manager(&Argument::root(old));
        self.former_manager = (!old.is_null() && former != self.manager).then(|| former.into());
        self
    }

    pub fn as_sent(&self, object: &Object) -> Object {
        match self.is_client_side {
            true => without_nulls(object.clone()),
            false => object.clone(),
        }
    }

    /// An ignored field is left as it is, unless its value differs from that in the `old` body.
    /// A creation has none. `object` is what is sent of the `written` body.
    pub fn to_manifest(&self, object: Object, written: &Object, old: Option<&Object>) -> Manifest {
        let nulls = self.is_client_side.then(|| Nulls {
            before: old.cloned().unwrap_or(Object::new(Node::NULL)),
            now: written.clone(),
        });
        let old = old.map(|old| self.as_sent(old));
        let old = old.as_ref();
        let old_stored = old.map(stored_form).unwrap_or_default();
        let mut ignored = Vec::new();
        if let Some(old) = old {
            // A path under a Secret's `data` also covers the keys that come from `stringData`.
            let (in_data, others): (Vec<_>, Vec<_>) = (self.ignored.iter().cloned())
                .partition(|path| object.is_secret() && path.starts_with("data"));
            ignored = unchanged(&others, &old.root, &object.root);
            ignored.extend(unchanged(&in_data, &old_stored, &stored_form(&object)));
        }
        let last_applied = match (self.is_client_side, self.manager == DEFAULT_MANAGER) {
            (true, _) => LastApplied::Maintained,
            // The server keeps the annotation current for this manager alone. At a creation, it is
            // somebody else's.
            (false, true) if old.is_some() => LastApplied::Heeded,
            (false, _) => LastApplied::Ignored,
        };
        Manifest {
            manager: self.manager.as_str().into(),
            force_conflicts: self.force_conflicts,
            former_manager: self.former_manager.clone(),
            ignored: ignored.into_iter().map(Into::into).collect(),
            blanks: match self.force_conflicts {
                true => Blanks::Since(old_stored),
                false => Blanks::All,
            },
            replace: if self.force_new {
                ReplacePolicy::Allowed
            } else {
                ReplacePolicy::Disposable
            },
            last_applied,
            nulls,
            ..Manifest::new(object, DEFAULT_NAMESPACE)
        }
    }

    /// The object, as that which takes the place of an older one.
    pub fn as_successor(&self, object: &Object) -> Successor {
        let mut successor = Successor::of(object);
        successor.deletes_data = self.force_new;
        successor
    }

    pub fn conditions(&self, object: &Object, rollouts: Rollouts) -> Vec<WaitCondition> {
        let rollout = match (object.group(), object.kind()) {
            ("apps", "Deployment") => Some(WaitCondition::Ready),
            ("apps", "DaemonSet" | "StatefulSet") => {
                (rollouts == Rollouts::Workloads).then_some(WaitCondition::Ready)
            }
            ("apiregistration.k8s.io", "APIService") => Some(WaitCondition::Condition {
                kind: "Available".into(),
                status: "True".into(),
            }),
            _ => None,
        };
        let rollout = rollout.filter(|_| self.waits_for_rollout);
        rollout.into_iter().chain(self.conditions.clone()).collect()
    }
}

fn manager<'a>(arguments: &Argument<'a>) -> &'a str {
    if !arguments.get("server_side_apply").is_true() {
        return CLIENT_SIDE_MANAGER;
    }
    let given = arguments.get("field_manager").text();
    given.unwrap_or(DEFAULT_MANAGER)
}

fn unchanged(paths: &[String], old: &Node, new: &Node) -> Vec<FieldPattern> {
    let mut patterns = flat::patterns(paths, new);
    patterns.retain(|pattern| pattern.find(old) == pattern.find(new));
    patterns
}

fn conditions(block: &Argument) -> Result<Vec<WaitCondition>, Diagnostic> {
    let mut conditions = Vec::new();
    for field in block.get("field").items() {
        let path = field.get("key").parsed(|key| {
            FieldPattern::lenient(key).ok_or_else(|| format!("{key:?} is not a field's path"))
        })?;
        let is_regex = field.get("value_type").parsed(|kind| match kind {
            "" | "eq" | "regex" => Ok(kind == "regex"),
            _ => Err("it is neither eq nor regex".into()),
        })?;
        let expected = field.get("value").parsed(|value| match is_regex {
            Some(true) => compile(value).map_err(|error| error.to_string()),
            _ => regex::Regex::new(&format!("^{}$", regex::escape(value)))
                .map_err(|error| error.to_string()),
        })?;
        conditions.extend(
            path.zip(expected)
                .map(|(path, expected)| WaitCondition::Field { path, expected }),
        );
    }
    for condition in block.get("condition").items() {
        let [kind, status] =
            ["type", "status"].map(|name| condition.get(name).text().unwrap_or_default().into());
        conditions.push(WaitCondition::Condition { kind, status });
    }
    if conditions.is_empty() && !block.node.is_null() && !block.node.has_unknown() {
        let message = "at least one of `field` or `condition` must be provided in `wait_for` block";
        return Err(Diagnostic::error(Code::Usage, message).field(block.path().clone()));
    }
    Ok(conditions)
}
