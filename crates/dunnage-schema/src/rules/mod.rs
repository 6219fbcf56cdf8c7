//! What the server asks of each built-in kind beyond its schema. The rules allow for its defaults,
//! and leave to `claims` whatever the embedded `required` and `enum` already say.

mod admission;
mod apps;
mod autoscaling;
mod batch;
mod cluster;
mod combinators;
mod config;
mod crd;
pub(crate) mod meta;
mod networking;
mod pod;
mod quota;
mod rbac;
mod service;
mod storage;

use crate::field::Field;
use crate::text::names::{Form, dns_label, path_segment, subdomain};

/// Takes the root of a built-in object.
pub(crate) fn check(root: Field) {
    let object = root.object();
    let (name, rule) = rules(object.group(), object.kind());
    meta::object(root.get("metadata"), name);
    if matches!(
        object.group(),
        "" | "apps" | "autoscaling" | "batch" | "networking.k8s.io" | "rbac.authorization.k8s.io"
    ) && object.kind() != "Event"
    {
        meta::finalizer_names(root.get("metadata").get("finalizers"));
    }
    rule(root);
}

/// The form of a kind's names, and its other rules.
fn rules(group: &str, kind: &str) -> (Form, fn(Field)) {
    match (group.strip_suffix(".k8s.io").unwrap_or(group), kind) {
        ("", "ConfigMap") => (subdomain, config::config_map),
        ("", "Endpoints") => (subdomain, service::endpoints),
        ("", "LimitRange") => (subdomain, quota::limit_range),
        ("", "Namespace") => (dns_label, cluster::namespace),
        ("", "Node" | "ServiceAccount") => (subdomain, |_| {}),
        ("", "PersistentVolume") => (subdomain, storage::volume),
        ("", "PersistentVolumeClaim") => (subdomain, |root| {
            root.get("spec").if_set(storage::claim_spec)
        }),
        ("", "Pod") => (subdomain, pod::pod),
        ("", "PodTemplate") => (subdomain, |root| {
            pod::template(root.get("template").need(), &[])
        }),
        ("", "ReplicationController") => (subdomain, apps::replication_controller),
        ("", "ResourceQuota") => (subdomain, quota::resource_quota),
        ("", "Secret") => (subdomain, config::secret),
        ("", "Service") => (dns_label, service::service),
        (
            "admissionregistration",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => (subdomain, admission::webhooks),
        ("admissionregistration", "ValidatingAdmissionPolicy") => (subdomain, admission::policy),
        ("admissionregistration", "ValidatingAdmissionPolicyBinding") => {
            (subdomain, admission::binding)
        }
        ("apiextensions", "CustomResourceDefinition") => (subdomain, crd::definition),
        ("apiregistration", "APIService") => (path_segment, cluster::api_service),
        ("apps", "ControllerRevision") => (subdomain, |root| {
            _ = root.counts(&["revision"]).get("data").need()
        }),
        ("apps", "DaemonSet") => (subdomain, apps::daemon_set),
        ("apps", "Deployment") => (subdomain, apps::deployment),
        ("apps", "ReplicaSet") => (subdomain, |root| {
            root.get("spec").if_set(|spec| apps::controller(spec, &[]))
        }),
        ("apps", "StatefulSet") => (dns_label, apps::stateful_set),
        ("autoscaling", "HorizontalPodAutoscaler") => (subdomain, autoscaling::autoscaler),
        ("batch", "CronJob") => (subdomain, batch::cron_job),
        ("batch", "Job") => (subdomain, batch::job),
        ("coordination", "Lease") => (subdomain, cluster::lease),
        ("discovery", "EndpointSlice") => (subdomain, service::endpoint_slice),
        ("flowcontrol.apiserver", "FlowSchema") => (subdomain, cluster::flow_schema),
        ("flowcontrol.apiserver", "PriorityLevelConfiguration") => {
            (subdomain, cluster::priority_level)
        }
        ("networking", "Ingress") => (subdomain, networking::ingress),
        ("networking", "IngressClass") => (subdomain, networking::ingress_class),
        ("networking", "NetworkPolicy") => (subdomain, networking::network_policy),
        ("node", "RuntimeClass") => (subdomain, cluster::runtime_class),
        ("policy", "PodDisruptionBudget") => (path_segment, autoscaling::disruption_budget),
        ("rbac.authorization", "Role" | "ClusterRole") => (path_segment, rbac::role),
        ("rbac.authorization", "RoleBinding" | "ClusterRoleBinding") => {
            (path_segment, rbac::binding)
        }
        ("resource", "DeviceClass" | "ResourceClaim" | "ResourceClaimTemplate") => {
            (subdomain, |_| {})
        }
        ("scheduling", "PriorityClass") => (subdomain, cluster::priority_class),
        ("storage", "CSIDriver") => (path_segment, storage::driver),
        ("storage", "StorageClass") => (subdomain, storage::class),
        ("storage", "VolumeAttributesClass") => (subdomain, storage::attributes_class),
        _ => (path_segment, |_| {}),
    }
}
