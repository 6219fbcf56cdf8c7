//! A live object that is to be updated, and what is sent for it.

use dunnage_cluster::{Client, Error, Request};
use dunnage_manifest::Object;
use dunnage_syntax::Node;

use crate::kinds;
use crate::object::desired::DesiredObject;
use crate::object::fields::{self, Handover, Owner, SetPath};
use crate::object::scale::{self, Companions};

/// An object that is already on the cluster.
#[derive(Clone)]
pub(crate) struct Existing {
    pub object: Object,
    pub is_adopted: bool,
    /// Whether a null in a built-in kind never adds a key, as in an upgrade by Helm 3.
    pub settles_nulls: bool,
    pub(super) handover: Handover,
}

impl Existing {
    pub(crate) fn new(object: Object, is_adopted: bool) -> Existing {
        Existing {
            object,
            is_adopted,
            settles_nulls: false,
            handover: Handover::default(),
        }
    }

    /// Has the update leave to an autoscaler a count of replicas that the manifest drops. It asks
    /// the cluster only when there is such a count.
    pub(crate) async fn spare_replicas(
        &mut self,
        client: &Client,
        desired: &DesiredObject,
        companions: Companions<'_>,
    ) -> Result<(), Error> {
        let sent = DesiredObject {
            object: self.unignored(desired),
            ..desired.clone()
        };
        let owner = self.owner(desired);
        self.handover.autoscaled =
            scale::autoscaled_count(client, &sent, &self.object, owner, companions).await?;
        Ok(())
    }

    /// Has the update leave in each selector the keys that no manifest of the object has set.
    pub(crate) fn keep_selector_keys(&mut self, earlier: &[Object], desired: &DesiredObject) {
        let mut keys = fields::extra_selector_keys(&desired.object, &self.object);
        keys.retain(|key| (earlier.iter()).all(|old| old.root.at(&key.fields()).is_none()));
        self.handover.selector_keys = keys;
    }

    /// Has the update remove what the `previous` manifest set and this one omits, from the managers
    /// that pass `counts`.
    pub(crate) fn prune_since(
        &mut self,
        previous: &Object,
        desired: &DesiredObject,
        counts: fn(&str) -> bool,
    ) {
        self.handover.obstacles = fields::dropped_since(
            previous,
            &desired.object,
            &self.object,
            self.owner(desired),
            counts,
        );
    }

    /// Has the update also remove what is null in the `written` manifest and not in the `previous`.
    pub(crate) fn clear_nulls(
        &mut self,
        previous: &Object,
        written: &Object,
        desired: &DesiredObject,
    ) {
        let nulled = fields::nulled_since(previous, written, &self.object, self.owner(desired));
        self.handover.obstacles.extend(nulled);
    }

    /// Has the update change and remove only what the `previous` manifest set or this one sets,
    /// under whichever of the resource's managers that is.
    pub(crate) async fn succeed(
        &mut self,
        client: &Client,
        previous: &Object,
        desired: &DesiredObject,
    ) -> Result<(), Error> {
        let (live, owner) = (&self.object, self.owner(desired));
        let predecessors = fields::predecessors(live, owner);
        let is_predecessor = |manager: &str| predecessors.iter().any(|name| name == manager);
        let mut dropped =
            fields::dropped_since(previous, &desired.object, live, owner, is_predecessor);
        if !dropped.is_empty() {
            let mut adopted = Existing::new(live.clone(), true);
            adopted
                .spare_replicas(client, desired, Companions::Unknown)
                .await?;
            dropped.retain(|path| Some(path) != adopted.handover.autoscaled.as_ref());
        }
        self.handover.unclaimed = fields::unclaimed(previous, &desired.object, live, owner);
        (self.handover.obstacles, self.handover.predecessors) = (dropped, predecessors);
        Ok(())
    }

    /// Has the update take from `manager` the fields that it has set to other values.
    pub(crate) fn overrule(&mut self, manager: &str) {
        self.handover.predecessors.push(manager.into());
    }

    /// Whether a field that this manager has set to another value is taken back unasked.
    pub(super) fn overrules(&self, desired: &DesiredObject, manager: &str) -> bool {
        let mut predecessors = self.handover.predecessors.iter();
        self.owner(desired).overrules(manager) || predecessors.any(|name| name == manager)
    }

    pub(crate) fn owner<'a>(&self, desired: &'a DesiredObject) -> Owner<'a> {
        Owner {
            manager: &desired.manager,
            adopts: self.is_adopted,
            former: desired.former_manager.as_deref(),
        }
    }

    /// Whether the body may hold live values that the manifest does not set.
    pub(super) fn echoes_live(&self, desired: &DesiredObject) -> bool {
        !desired.ignored.is_empty() || !self.handover.selector_keys.is_empty()
    }

    /// What an apply would leave, as far as that can be known without the server.
    pub(crate) fn predict(&self, desired: &DesiredObject) -> Object {
        let mut live = self.object.clone();
        if let Some(entries) = self.taken_over(desired) {
            live.root.set_at(&["metadata", "managedFields"], entries);
        }
        fields::predict(&live, &body_for(desired, Some(self)), self.owner(desired))
    }

    /// The same object, as it was read later.
    pub(super) fn reread(&self, object: Object) -> Existing {
        Existing {
            object,
            ..self.clone()
        }
    }

    pub(super) fn taken_over(&self, desired: &DesiredObject) -> Option<Node> {
        fields::taken_over(
            &self.object,
            &self.unignored(desired),
            self.owner(desired),
            &self.handover,
        )
    }

    fn unignored(&self, desired: &DesiredObject) -> Object {
        fields::leave_to_others(
            &desired.object,
            &self.object,
            &desired.ignored,
            self.owner(desired),
        )
    }

    /// A dry run of the update as one patch. Unlike that of an apply, it shows what is left after
    /// the take-over.
    pub(super) fn trial(&self, desired: &DesiredObject) -> Request {
        let patch = fields::merge_patch(&self.object.root, &self.predict(desired).root);
        desired
            .resource
            .merge(&desired.id, &patch, &desired.manager)
            .dry_run()
    }

    /// Gives the count of replicas that the manifest leaves to others, and that a replacement must
    /// start with.
    pub(super) fn inherited_count(&self, desired: &DesiredObject) -> Option<(SetPath, Node)> {
        let usual = scale::is_scalable(&self.object).then(|| SetPath::of(&scale::REPLICAS));
        let path = self.handover.autoscaled.clone().or(usual)?;
        let is_omitted = desired
            .object
            .root
            .at(&path.fields())
            .is_none_or(Node::is_null);
        let count = self.predict(desired).root.at(&path.fields())?.clone();
        (is_omitted && count.as_int()? > 1).then_some((path, count))
    }
}

/// What is sent for an object, given what is there.
pub(crate) fn body_for(desired: &DesiredObject, existing: Option<&Existing>) -> Object {
    let Some(existing) = existing else {
        return desired.object.clone();
    };
    let (live, owner) = (&existing.object, existing.owner(desired));
    let mut body = existing.unignored(desired);
    if let Some(count) = &existing.handover.autoscaled {
        body.root.remove_at(&count.fields());
    }
    for key in &existing.handover.selector_keys {
        if let Some(value) = live.root.at(&key.fields()) {
            body.root.set_at(&key.fields(), value.clone());
        }
    }
    fields::leave_filled_nulls(&mut body, live, owner);
    if existing.settles_nulls && !kinds::is_custom(body.api_version()) {
        fields::settle_nulls(&mut body.root, &live.root);
    }
    fields::leave_enforced_selectors(&mut body, live);
    body
}
