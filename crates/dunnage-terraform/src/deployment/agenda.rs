//! A plan in the few words that Terraform can save.
//!
//! Terraform plans again before it applies, and stops unless the two plans agree. So nothing here
//! may differ between two plans that would do the same.

use dunnage_engine::event::{Action, event_name};
use dunnage_engine::release::{Change, Plan};
use dunnage_manifest::ObjectId;

const MOST_FIELDS: usize = 12;

pub struct Agenda {
    /// Each is one write or deletion, such as `delete Service shop/legacy`.
    pub steps: Vec<String>,
    /// It is `None` if one of these has a name that is yet to be drawn.
    pub created: Option<Vec<ObjectId>>,
    pub deleted: Vec<ObjectId>,
}

impl Agenda {
    /// What releases share is left out, since another resource of the same run may create it first.
    pub fn of(plan: &Plan) -> Agenda {
        let changes = || plan.changes.iter().filter(|change| !change.is_shared);
        let hooks = plan.hooks.iter().map(|hook| {
            let object = label(&hook.id, hook.has_stable_name.then_some(&hook.id.name));
            format!("run {object} ({} hook)", event_name(hook.event))
        });
        let with = |action| changes().filter(move |change| change.action == action);
        let stable_id = |change: &Change| change.has_stable_name.then(|| change.id.clone());
        Agenda {
            steps: changes().map(step).chain(hooks).collect(),
            created: with(Action::Create).map(stable_id).collect(),
            deleted: with(Action::Delete)
                .map(|change| change.id.clone())
                .collect(),
        }
    }
}

fn step(change: &Change) -> String {
    let verb = match change.action {
        Action::Create => "create",
        Action::Update if change.is_adopted => "adopt",
        Action::Update => "update",
        Action::Replace => "replace",
        Action::Delete => "delete",
    };
    let name = change.has_stable_name.then_some(&change.id.name);
    let mut step = format!("{verb} {}", label(&change.id, name));
    if change.action == Action::Update && !change.fields.is_empty() {
        let named = change.fields.iter().take(MOST_FIELDS);
        let paths: Vec<String> = named.map(|field| field.path.to_string()).collect();
        step += &format!(": {}", paths.join(", "));
        if change.fields.len() > MOST_FIELDS {
            step += &format!(" and {} more", change.fields.len() - MOST_FIELDS);
        }
    }
    if !change.cascade.is_empty() {
        step += &format!(", along with {}", change.cascade);
    }
    step
}

fn label(id: &ObjectId, name: Option<&String>) -> ObjectId {
    let name = name.map_or("(named at apply)", String::as_str);
    ObjectId::new(&id.group, &id.kind, &id.namespace, name)
}
