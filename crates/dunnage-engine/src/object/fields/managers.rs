//! Who the managers in `managedFields` are, and which of them an apply speaks for.

use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::field_set::FieldSet;

/// The field manager of every release.
pub(crate) const MANAGER: &str = "dunnage";

/// An apply speaks for these managers.
#[derive(Clone, Copy)]
pub(crate) struct Owner<'a> {
    pub manager: &'a str,
    /// Whether it speaks for the tools that deployed the object before, too.
    pub adopts: bool,
}

pub(super) fn entries(object: &Object) -> &[Node] {
    object.root.items_at(&["metadata", "managedFields"])
}

pub(super) fn manager_of(entry: &Node) -> &str {
    entry.str_at(&["manager"]).unwrap_or_default()
}

pub(super) fn is_ours(entry: &Node, manager: &str) -> bool {
    manager_of(entry) == manager
        && entry.str_at(&["operation"]) == Some("Apply")
        && entry.get("subresource").is_none()
}

/// Whether an entry holds what another tool deployed, as against what somebody edited later.
pub(super) fn is_adoptable(entry: &Node) -> bool {
    let manager = manager_of(entry);
    let deployers = [
        "kubectl",
        "kubectl-client-side-apply",
        "kubectl-last-applied",
        "kubectl-create",
        "kubectl-replace",
    ];
    (deployers.contains(&manager) || is_deployer(manager) || manager == "before-first-apply")
        && entry.get("subresource").is_none()
}

/// Helm, and the Terraform and Pulumi providers.
pub(crate) fn is_deployer(manager: &str) -> bool {
    let is_provider = ["terraform-provider-helm", "pulumi-kubernetes"]
        .iter()
        .any(|start| manager.starts_with(start));
    is_provider || manager == "Terraform" || manager.eq_ignore_ascii_case("helm")
}

pub(crate) fn is_hand_edit(manager: &str) -> bool {
    manager == "kubectl"
        || manager.starts_with("kubectl-")
        || manager == "kubectl.exe"
        || manager == "before-first-apply"
}

pub(super) fn our_entry<'a>(object: &'a Object, manager: &str) -> Option<&'a Node> {
    entries(object).iter().find(|entry| is_ours(entry, manager))
}

pub(crate) fn was_applied_by_us(object: &Object) -> bool {
    our_entry(object, MANAGER).is_some()
}

pub(crate) fn same_ownership(before: &Object, after: &Object) -> bool {
    let fields = |object| our_entry(object, MANAGER).and_then(|entry| entry.get("fieldsV1"));
    fields(before) == fields(after)
}

/// The field sets that an apply speaks for, and everybody else's.
pub(super) fn split<'a>(live: &'a Object, owner: Owner) -> (Vec<FieldSet<'a>>, Vec<FieldSet<'a>>) {
    let (ours, theirs): (Vec<_>, Vec<_>) = entries(live)
        .iter()
        .partition(|entry| is_ours(entry, owner.manager) || (owner.adopts && is_adoptable(entry)));
    (
        ours.into_iter().filter_map(FieldSet::of).collect(),
        theirs.into_iter().filter_map(FieldSet::of).collect(),
    )
}
