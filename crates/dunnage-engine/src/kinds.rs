//! What the engine knows about particular kinds.

use dunnage_cluster::Resource;
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::Node;

pub(crate) const RBAC: &str = "rbac.authorization.k8s.io";
pub(crate) const ADMISSION: &str = "admissionregistration.k8s.io";
const STORAGE: &str = "storage.k8s.io";

/// Objects go in stage by stage, and out in the opposite order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Definitions,
    /// Accounts, roles, configuration, and all else that a workload refers to.
    Support,
    Bindings,
    Workloads,
    /// What the server starts calling as soon as it exists.
    Extensions,
    Custom,
}

pub(crate) fn stage(id: &ObjectId) -> Stage {
    match (id.group.as_str(), id.kind.as_str()) {
        _ if is_namespace(id) || is_crd(id) => Stage::Definitions,
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => Stage::Bindings,
        ("", "Pod" | "ReplicationController") | ("apps" | "batch" | "autoscaling", _) => {
            Stage::Workloads
        }
        // An ingress controller's webhook may have to judge it.
        ("networking.k8s.io", "Ingress") => Stage::Workloads,
        (ADMISSION | "apiregistration.k8s.io", _) => Stage::Extensions,
        ("" | "policy" | RBAC | STORAGE, _) => Stage::Support,
        (group, _) if is_built_in(group) => Stage::Support,
        _ => Stage::Custom,
    }
}

fn is_built_in(group: &str) -> bool {
    let groups = [
        "certificates",
        "coordination",
        "discovery",
        "flowcontrol.apiserver",
        "networking",
        "node",
        "resource",
        "scheduling",
    ];
    group
        .strip_suffix(".k8s.io")
        .is_some_and(|name| groups.contains(&name))
}

pub(crate) fn is_namespace(id: &ObjectId) -> bool {
    id.is("", "Namespace")
}

pub fn is_crd(id: &ObjectId) -> bool {
    id.is("apiextensions.k8s.io", "CustomResourceDefinition")
}

pub(crate) fn is_webhook_configuration(id: &ObjectId) -> bool {
    id.group == ADMISSION && id.kind.ends_with("WebhookConfiguration")
}

/// Whether a server's message names one of this configuration's webhooks.
pub(crate) fn declares_webhook_in(configuration: &Object, message: &str) -> bool {
    let mut names = configuration
        .root
        .items_at(&["webhooks"])
        .iter()
        .filter_map(|webhook| webhook.str_at(&["name"]));
    configuration.group() == ADMISSION
        && names.any(|name| message.contains(&format!("webhook \"{name}\"")))
}

/// Whether deleting it may destroy data that no manifest can bring back.
pub fn holds_data(id: &ObjectId) -> bool {
    is_namespace(id)
        || is_crd(id)
        || id.is("", "PersistentVolumeClaim")
        || id.is("", "PersistentVolume")
}

pub fn is_kept(object: &Object) -> bool {
    object
        .annotation("helm.sh/resource-policy")
        .is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"))
}

pub(crate) fn is_terminating(object: &Object) -> bool {
    !object.text(&["metadata", "deletionTimestamp"]).is_empty()
}

pub(crate) fn uid(object: &Object) -> &str {
    object.text(&["metadata", "uid"])
}

pub(crate) fn resource_version(object: &Object) -> &str {
    object.text(&["metadata", "resourceVersion"])
}

/// Whether it is deleted and made anew, unasked, when a field that cannot change does.
pub(crate) fn is_disposable(live: &Object) -> bool {
    match (live.group(), live.kind()) {
        (RBAC, "RoleBinding" | "ClusterRoleBinding")
        | ("batch", "Job")
        | (STORAGE, "StorageClass") => true,
        ("", "ConfigMap" | "Secret") => {
            live.root.get("immutable").and_then(Node::as_bool) == Some(true)
        }
        _ => false,
    }
}

pub(crate) fn namespace_id(name: &str) -> ObjectId {
    ObjectId::new("", "Namespace", "", name)
}

pub(crate) fn namespace_named(name: &str) -> Object {
    let mut root = Node::NULL;
    root.set_at(&["apiVersion"], "v1");
    root.set_at(&["kind"], "Namespace");
    root.set_at(&["metadata", "name"], name);
    Object::new(root)
}

/// A token's Secret is deleted at once if its account does not exist.
pub(crate) fn account_of_token(object: &Object) -> Option<ObjectId> {
    let name = object
        .annotation("kubernetes.io/service-account.name")
        .filter(|_| object.is_secret())?;
    Some(ObjectId::new(
        "",
        "ServiceAccount",
        object.namespace(),
        name,
    ))
}

/// The CRD that a kind would come from, were it a custom one.
pub(crate) fn crd_id(resource: &Resource) -> ObjectId {
    ObjectId::new(
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
        "",
        &format!("{}.{}", resource.plural, resource.group()),
    )
}

pub(crate) fn namespaces() -> Resource {
    Resource {
        namespaced: false,
        has_status: true,
        ..Resource::core("Namespace", "namespaces")
    }
}

pub(crate) fn secrets() -> Resource {
    Resource::core("Secret", "secrets")
}

pub(crate) fn events() -> Resource {
    Resource::core("Event", "events")
}

pub(crate) fn crds() -> Resource {
    let api_version = "apiextensions.k8s.io/v1".into();
    Resource {
        api_version,
        kind: "CustomResourceDefinition".into(),
        plural: "customresourcedefinitions".into(),
        ..namespaces()
    }
}

pub(crate) fn storage_classes() -> Resource {
    Resource {
        api_version: format!("{STORAGE}/v1"),
        kind: "StorageClass".into(),
        plural: "storageclasses".into(),
        ..namespaces()
    }
}
