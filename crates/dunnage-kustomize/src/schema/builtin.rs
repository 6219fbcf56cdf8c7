//! What kustomize 5.8 knows of Kubernetes kinds. It knows them as of Kubernetes 1.21, so a later
//! kind or field has no merge key, and a later cluster-scoped kind is given a namespace.

/// The way from an object to the lists that a patch merges into, rather than replaces.
pub struct Layout {
    /// Of the map, or of each item of the list.
    pub fields: &'static [Field],
    /// For a list that merges: the keys that identify an item, or none if the items are scalars.
    pub merge_keys: Option<&'static [&'static str]>,
}

const fn map(fields: &'static [Field]) -> Layout {
    Layout {
        fields,
        merge_keys: None,
    }
}

const fn list(keys: &'static [&'static str]) -> Layout {
    Layout {
        fields: &[],
        merge_keys: Some(keys),
    }
}

const fn by_name(fields: &'static [Field]) -> Layout {
    Layout {
        fields,
        merge_keys: Some(&["name"]),
    }
}

type Field = (&'static str, &'static Layout);

const METADATA: Field = (
    "metadata",
    &map(&[
        ("finalizers", &list(&[])),
        ("ownerReferences", &list(&["uid"])),
    ]),
);
const CONDITIONS: Field = ("conditions", &list(&["type"]));
const STATUS: Field = ("status", &map(&[CONDITIONS]));
const ENV: Field = ("env", &by_name(&[]));
const MOUNTS: Field = ("volumeMounts", &list(&["mountPath"]));
const DEVICES: Field = ("volumeDevices", &list(&["devicePath"]));
const CONTAINERS: Layout = by_name(&[
    ENV,
    MOUNTS,
    DEVICES,
    ("ports", &list(&["containerPort", "protocol"])),
]);
const POD_SPEC: Field = (
    "spec",
    &map(&[
        ("containers", &CONTAINERS),
        ("initContainers", &CONTAINERS),
        ("ephemeralContainers", &by_name(&[ENV, MOUNTS, DEVICES])),
        ("hostAliases", &list(&["ip"])),
        ("imagePullSecrets", &by_name(&[])),
        (
            "topologySpreadConstraints",
            &list(&["topologyKey", "whenUnsatisfiable"]),
        ),
        (
            "volumes",
            &by_name(&[(
                "ephemeral",
                &map(&[("volumeClaimTemplate", &map(&[METADATA]))]),
            )]),
        ),
    ]),
);
const TEMPLATE: Field = ("template", &map(&[METADATA, POD_SPEC]));
const WORKLOAD_SPEC: Field = ("spec", &map(&[TEMPLATE]));

const PLAIN: &Layout = &map(&[METADATA]);
const WITH_STATUS: &Layout = &map(&[METADATA, STATUS]);
const WORKLOAD: &Layout = &map(&[METADATA, WORKLOAD_SPEC, STATUS]);
const CRON_JOB: &Layout = &map(&[
    METADATA,
    (
        "spec",
        &map(&[("jobTemplate", &map(&[METADATA, WORKLOAD_SPEC]))]),
    ),
]);
const POD: &Layout = &map(&[
    METADATA,
    POD_SPEC,
    ("status", &map(&[CONDITIONS, ("podIPs", &list(&["ip"]))])),
]);
const SERVICE: &Layout = &map(&[
    METADATA,
    ("spec", &map(&[("ports", &list(&["port", "protocol"]))])),
    STATUS,
]);
const NODE: &Layout = &map(&[
    METADATA,
    ("spec", &map(&[("podCIDRs", &list(&[]))])),
    (
        "status",
        &map(&[CONDITIONS, ("addresses", &list(&["type"]))]),
    ),
]);
const POD_TEMPLATE: &Layout = &map(&[METADATA, TEMPLATE]);
const SERVICE_ACCOUNT: &Layout = &map(&[METADATA, ("secrets", &by_name(&[]))]);
const COMPONENT_STATUS: &Layout = &map(&[METADATA, CONDITIONS]);
const WEBHOOKS: &Layout = &map(&[METADATA, ("webhooks", &by_name(&[]))]);
const CSI_NODE: &Layout = &map(&[METADATA, ("spec", &map(&[("drivers", &by_name(&[]))]))]);
const KUSTOMIZATION: &Layout = &map(&[
    ("configMapGenerator", &by_name(&[])),
    ("secretGenerator", &by_name(&[])),
]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespace,
}

/// A kind's scope, and its layout.
pub fn lookup(group: &str, version: &str, kind: &str) -> Option<(Scope, &'static Layout)> {
    use Scope::{Cluster, Namespace};
    let (v1, beta) = (version == "v1", version == "v1beta1");
    let either = v1 || beta;
    let (is_known, scope, layout) = match (group, kind) {
        (
            "",
            "ConfigMap" | "Secret" | "Endpoints" | "Event" | "LimitRange" | "ResourceQuota"
            | "Binding",
        ) => (v1, Namespace, PLAIN),
        ("", "ServiceAccount") => (v1, Namespace, SERVICE_ACCOUNT),
        ("", "Service") => (v1, Namespace, SERVICE),
        ("", "Pod") => (v1, Namespace, POD),
        ("", "PodTemplate") => (v1, Namespace, POD_TEMPLATE),
        ("", "ReplicationController") => (v1, Namespace, WORKLOAD),
        ("", "PersistentVolumeClaim") => (v1, Namespace, WITH_STATUS),
        ("", "PersistentVolume") => (v1, Cluster, PLAIN),
        ("", "Namespace") => (v1, Cluster, WITH_STATUS),
        ("", "Node") => (v1, Cluster, NODE),
        ("", "ComponentStatus") => (v1, Cluster, COMPONENT_STATUS),
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet" | "StatefulSet") => {
            (v1, Namespace, WORKLOAD)
        }
        ("apps", "ControllerRevision") => (v1, Namespace, PLAIN),
        ("autoscaling", "HorizontalPodAutoscaler") => (
            matches!(version, "v1" | "v2beta1" | "v2beta2"),
            Namespace,
            PLAIN,
        ),
        ("batch", "Job") => (v1, Namespace, WORKLOAD),
        ("batch", "CronJob") => (either, Namespace, CRON_JOB),
        ("extensions", "Ingress") => (beta, Namespace, PLAIN),
        ("policy", "PodDisruptionBudget") => (either, Namespace, WITH_STATUS),
        ("policy", "PodSecurityPolicy") => (beta, Cluster, PLAIN),
        (
            "admissionregistration.k8s.io",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => (either, Cluster, WEBHOOKS),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => (either, Cluster, PLAIN),
        ("apiregistration.k8s.io", "APIService") => (either, Cluster, WITH_STATUS),
        ("certificates.k8s.io", "CertificateSigningRequest") => (either, Cluster, PLAIN),
        ("coordination.k8s.io", "Lease") => (either, Namespace, PLAIN),
        ("discovery.k8s.io", "EndpointSlice") => (either, Namespace, PLAIN),
        ("events.k8s.io", "Event") => (either, Namespace, PLAIN),
        ("flowcontrol.apiserver.k8s.io", "FlowSchema" | "PriorityLevelConfiguration") => {
            (beta, Cluster, PLAIN)
        }
        ("kustomize.config.k8s.io", "Kustomization") => (beta, Namespace, KUSTOMIZATION),
        ("networking.k8s.io", "Ingress") => (either, Namespace, PLAIN),
        ("networking.k8s.io", "IngressClass") => (either, Cluster, PLAIN),
        ("networking.k8s.io", "NetworkPolicy") => (v1, Namespace, PLAIN),
        ("node.k8s.io", "RuntimeClass") => (either, Cluster, PLAIN),
        ("rbac.authorization.k8s.io", "Role" | "RoleBinding") => (either, Namespace, PLAIN),
        ("rbac.authorization.k8s.io", "ClusterRole" | "ClusterRoleBinding") => {
            (either, Cluster, PLAIN)
        }
        ("scheduling.k8s.io", "PriorityClass") => (either, Cluster, PLAIN),
        ("storage.k8s.io", "CSIDriver" | "StorageClass" | "VolumeAttachment") => {
            (either, Cluster, PLAIN)
        }
        ("storage.k8s.io", "CSINode") => (either, Cluster, CSI_NODE),
        ("storage.k8s.io", "CSIStorageCapacity") => (beta, Namespace, PLAIN),
        _ => return None,
    };
    is_known.then_some((scope, layout))
}
