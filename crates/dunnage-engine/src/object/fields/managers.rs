//! Who the managers in `managedFields` are, and which of them an apply speaks for.

use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::field_set::FieldSet;

/// The field manager of a release that is not shared with Helm.
pub(crate) const MANAGER: &str = "dunnage";

pub(crate) const HELM: &str = "helm";

/// pulumi-kubernetes writes as this manager wherever it makes no server-side apply.
pub(super) const CLIENT_SIDE: &str = "pulumi-kubernetes";

pub(super) const AKS_ENFORCER: &str = "admissionsenforcer";

/// An apply speaks for these managers.
#[derive(Clone, Copy)]
pub(crate) struct Owner<'a> {
    pub manager: &'a str,
    /// Whether it speaks for the tools that deployed the object before, too.
    pub adopts: bool,
    /// It inherits all that this manager has applied.
    pub former: Option<&'a str>,
}

impl<'a> Owner<'a> {
    pub(crate) fn sole(manager: &'a str) -> Owner<'a> {
        Owner {
            manager,
            adopts: false,
            former: None,
        }
    }

    pub(super) fn speaks_for(self, entry: &Node) -> bool {
        is_ours(entry, self.manager)
            || self.former.is_some_and(|former| is_ours(entry, former))
            || (self.adopts && is_adoptable(entry) && !self.spares(manager_of(entry)))
            || (self.takes_turns_with(manager_of(entry)) && entry.get("subresource").is_none())
    }

    /// In Pulumi each resource on an object has a manager of its own. A release takes over all of
    /// them but a Patch's, and a resource takes over none but its own.
    fn spares(self, manager: &str) -> bool {
        let takes_all =
            [MANAGER, HELM].contains(&self.manager) && !manager.starts_with("dunnage-patch-");
        is_of_one_resource(manager) && manager != self.manager && !takes_all
    }

    /// A shared release is written by Helm, by the tools that embed it, and once was by us.
    fn takes_turns_with(self, manager: &str) -> bool {
        const EMBEDDERS: [&str; 2] = ["terraform-provider-helm", "pulumi-resource-kubernetes"];
        self.manager == HELM && {
            let program = program_of(manager);
            // Helm takes its manager from its file's name, such as `helm3` or `helm-v3.19.0`.
            let version = program
                .strip_prefix(HELM)
                .map(|rest| rest.trim_start_matches(['-', '_', 'v']));
            program == MANAGER
                || version.is_some_and(|rest| {
                    rest.chars()
                        .next()
                        .is_none_or(|first| first.is_ascii_digit())
                })
                || EMBEDDERS.iter().any(|start| program.starts_with(start))
        }
    }

    /// Whether a field that this manager has set to another value is taken back unasked.
    pub(crate) fn overrules(self, manager: &str) -> bool {
        is_hand_edit(manager)
            || [self.manager, AKS_ENFORCER].contains(&manager)
            || self.takes_turns_with(manager)
            || (self.adopts && is_deployer(manager) && !self.spares(manager))
    }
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
    is_deployment_tool(manager_of(entry)) && entry.get("subresource").is_none()
}

pub(crate) fn is_deployment_tool(manager: &str) -> bool {
    let deployers = [
        "kubectl",
        "kubectl-client-side-apply",
        "kubectl-last-applied",
        "kubectl-create",
        "kubectl-replace",
        "before-first-apply",
    ];
    deployers.contains(&manager) || is_deployer(manager)
}

/// Whether the manager is a tool that applies manifests. A controller is not: what it has added to
/// an object stays.
fn is_deployer(manager: &str) -> bool {
    const NAMES: [&str; 22] = [
        MANAGER,
        HELM,
        "helmfile",
        "werf",
        "nelm",
        // Terraform's typed resources and `kubectl_manifest` send this word first in their user
        // agent.
        "hashicorp",
        "terraform",
        "argocd-controller",
        "argocd-application-controller",
        // These two are Flux.
        "kustomize-controller",
        "helm-controller",
        "fleetagent",
        "fleet-agent",
        "configsync.gke.io",
        "crossplane-kubernetes-provider",
        "kapp",
        "kluctl",
        "kubecfg",
        "tanka",
        "timoni",
        "spinnaker",
        // Ansible has the name of the Python client that it uses.
        "openapi-generator",
    ];
    const PREFIXES: [&str; 6] = [
        "dunnage-",
        "terraform-provider-",
        "pulumi-kubernetes",
        "pulumi-resource-kubernetes",
        "provider-kubernetes/",
        // k3s and RKE2 apply the manifests in a server's folder under this name.
        "deploy@",
    ];
    let program = program_of(manager);
    NAMES.contains(&program.as_str()) || PREFIXES.iter().any(|start| program.starts_with(start))
}

/// Whether the manager is that of one Pulumi resource.
pub(super) fn is_of_one_resource(manager: &str) -> bool {
    let starts = ["pulumi-kubernetes-", "dunnage-"];
    starts.iter().any(|start| manager.starts_with(start))
}

pub(super) fn is_client_side(manager: &str) -> bool {
    [CLIENT_SIDE, "pulumi-resource-kubernetes"].contains(&program_of(manager).as_str())
}

pub(super) fn is_hand_edit(manager: &str) -> bool {
    let program = program_of(manager);
    ["kubectl", "oc", "k9s", "before-first-apply"].contains(&program.as_str())
        || program.starts_with("kubectl-")
}

/// A client that names no manager gets the name of its program's file.
fn program_of(manager: &str) -> String {
    manager.trim_end_matches(".exe").to_ascii_lowercase()
}

pub(super) fn our_entry<'a>(object: &'a Object, manager: &str) -> Option<&'a Node> {
    entries(object).iter().find(|entry| is_ours(entry, manager))
}

pub(crate) fn was_applied_by_us(object: &Object) -> bool {
    our_entry(object, MANAGER).is_some()
}

/// Whether the apply that made `after` out of `before` left the owner's fields as they were.
pub(crate) fn same_ownership(before: &Object, after: &Object, owner: Owner) -> bool {
    let fields = |object| our_entry(object, owner.manager).and_then(|entry| entry.get("fieldsV1"));
    fields(before) == fields(after) && !has_entries_to_fold(before, owner)
}

/// Whether the owner speaks for fields that are not yet under its own name.
pub(super) fn has_entries_to_fold(live: &Object, owner: Owner) -> bool {
    (entries(live).iter()).any(|entry| owner.speaks_for(entry) && !is_ours(entry, owner.manager))
}

/// The field sets that an apply speaks for, and everybody else's.
pub(super) fn split<'a>(live: &'a Object, owner: Owner) -> (Vec<FieldSet<'a>>, Vec<FieldSet<'a>>) {
    let (ours, theirs): (Vec<_>, Vec<_>) = entries(live)
        .iter()
        .partition(|entry| owner.speaks_for(entry));
    (
        ours.into_iter().filter_map(FieldSet::of).collect(),
        theirs.into_iter().filter_map(FieldSet::of).collect(),
    )
}
