//! What the engine knows about particular kinds.

use std::sync::LazyLock;

use dunnage_cluster::Resource;
use dunnage_manifest::{Object, ObjectId, split_api_version};
use dunnage_schema::{BuiltInKind, built_in_kinds};
use dunnage_syntax::Node;

pub(crate) const RBAC: &str = "rbac.authorization.k8s.io";
pub(crate) const ADMISSION: &str = "admissionregistration.k8s.io";
pub(crate) const STORAGE: &str = "storage.k8s.io";

static BUILT_IN: LazyLock<Vec<BuiltInKind>> = LazyLock::new(built_in_kinds);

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
    if is_namespace(id) || is_crd(id) {
        return Stage::Definitions;
    }
    match (id.group.as_str(), id.kind.as_str()) {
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

/// Whether only a CRD or an extension server could bring objects of this API version.
pub fn is_custom(api_version: &str) -> bool {
    let group = split_api_version(api_version).0;
    group.contains('.')
        && !BUILT_IN
            .iter()
            .any(|kind| split_api_version(kind.api_version).0 == group)
}

/// Whether the object's kind is namespaced, if it is built in or one of `crds` defines it.
pub fn scope_of<'a>(object: &Object, mut crds: impl Iterator<Item = &'a Object>) -> Option<bool> {
    let is_its_kind = |known: &&BuiltInKind| {
        known.kind == object.kind() && known.api_version == object.api_version()
    };
    let defined = || {
        crds.find(|crd| defines(crd, object))
            .map(|crd| crd.text(&["spec", "scope"]) != "Cluster")
    };
    BUILT_IN
        .iter()
        .find(is_its_kind)
        .map(|known| known.namespaced)
        .or_else(defined)
}

/// The group and the kind that a CRD defines.
pub(crate) fn defined_kind(crd: &Object) -> (&str, &str) {
    (
        crd.text(&["spec", "group"]),
        crd.text(&["spec", "names", "kind"]),
    )
}

pub(crate) fn defines(crd: &Object, object: &Object) -> bool {
    defined_kind(crd) == (object.group(), object.kind())
}

/// The versions that a CRD serves.
pub(crate) fn served_by(crd: &Object) -> impl Iterator<Item = Resource> {
    let (group, kind) = defined_kind(crd);
    let versions = crd.root.items_at(&["spec", "versions"]).iter();
    versions
        .filter(|version| version.get("served").and_then(Node::as_bool) == Some(true))
        .map(move |version| Resource {
            api_version: format!("{group}/{}", version.str_at(&["name"]).unwrap_or_default()),
            kind: kind.into(),
            plural: crd.text(&["spec", "names", "plural"]).into(),
            namespaced: crd.text(&["spec", "scope"]) == "Namespaced",
            has_status: version
                .at(&["subresources", "status"])
                .is_some_and(|status| !status.is_null()),
        })
}

/// Whether the object does its work once, and so must be created anew to do it again.
pub(crate) fn runs_once(object: &Object) -> bool {
    object.is("batch", "Job") || object.is("", "Pod")
}

/// Whether the object is a Job that the cluster deletes some time after it ends.
pub fn removes_itself(object: &Object) -> bool {
    let ttl = object.root.at(&["spec", "ttlSecondsAfterFinished"]);
    object.is("batch", "Job") && ttl.is_some_and(|ttl| !ttl.is_null())
}

pub(crate) fn is_claim(id: &ObjectId) -> bool {
    id.is("", "PersistentVolumeClaim")
}

/// Whether a label selector's `matchLabels`, or a Service's selector, picks a workload's Pods.
pub(crate) fn selects(labels: &Node, workload: &Object) -> bool {
    let own = workload
        .root
        .at(&["spec", "template", "metadata", "labels"]);
    own.is_some_and(|own| {
        labels
            .entries()
            .iter()
            .all(|(key, value)| own.get(&key.name) == Some(value))
    })
}

/// A workload's `matchLabels`, as a request's label selector.
pub(crate) fn pod_selector(workload: &Object) -> Option<String> {
    let labels = workload
        .root
        .at(&["spec", "selector", "matchLabels"])?
        .entries()
        .iter();
    let pairs: Vec<String> = labels
        .filter_map(|(key, value)| Some(format!("{}={}", key.name, value.as_str()?)))
        .collect();
    (!pairs.is_empty() && !workload.namespace().is_empty()).then(|| pairs.join(","))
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

/// Whether deleting the object may destroy data that no manifest can bring back.
pub fn holds_data(id: &ObjectId) -> bool {
    is_namespace(id) || is_crd(id) || is_claim(id) || id.is("", "PersistentVolume")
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

pub(crate) fn generation(object: &Object) -> Option<i64> {
    object.root.at(&["metadata", "generation"])?.as_int()
}

pub(crate) fn resource_version(object: &Object) -> &str {
    object.text(&["metadata", "resourceVersion"])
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

pub(crate) fn self_subject_reviews() -> Resource {
    Resource {
        api_version: "authentication.k8s.io/v1".into(),
        namespaced: false,
        ..Resource::core("SelfSubjectReview", "selfsubjectreviews")
    }
}

pub(crate) fn claims() -> Resource {
    Resource::core("PersistentVolumeClaim", "persistentvolumeclaims")
}

pub(crate) fn pods() -> Resource {
    Resource::core("Pod", "pods")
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
