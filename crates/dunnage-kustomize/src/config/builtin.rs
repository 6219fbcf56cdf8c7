//! The fields that kustomize 5.8 knows. The gaps are its own: a ReplicaSet's service account is not
//! a reference.
//!
//! Kinds are written `Kind`, `group/Kind` or `group/version/Kind`, with spaces between them; `*` is
//! any kind.

use dunnage_syntax::Span;

use super::specs::{Config, List, NameReference};
use crate::field_spec::{FieldSpec, Kinds};

const RBAC_BINDINGS: &str =
    "rbac.authorization.k8s.io/RoleBinding rbac.authorization.k8s.io/ClusterRoleBinding";
const WEBHOOKS: &str = "admissionregistration.k8s.io/ValidatingWebhookConfiguration admissionregistration.k8s.io/MutatingWebhookConfiguration";

/// The pods whose ConfigMaps and Secrets are references.
const CONFIGURED_PODS: &str =
    "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
/// The pods whose account, claims and priority class are references.
const SCHEDULED_PODS: &str =
    "Pod Deployment ReplicationController DaemonSet StatefulSet Job CronJob";

fn kinds(text: &'static str) -> Kinds {
    let mut parts = text.trim_start_matches('*').rsplit('/');
    let (kind, middle, first) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
        parts.next(),
    );
    let (group, version) = first.map_or((middle, ""), |group| (group, middle));
    Kinds {
        group: group.into(),
        version: version.into(),
        kind: kind.into(),
    }
}

#[derive(Default)]
struct Specs(Vec<FieldSpec>);

impl Specs {
    /// Fields that are set only where they exist.
    fn found(mut self, names: &'static str, paths: &[&'static str]) -> Specs {
        for name in names.split(' ') {
            let spec = |&path: &&'static str| FieldSpec {
                kinds: kinds(name),
                create: false,
                ..FieldSpec::any_kind(path)
            };
            self.0.extend(paths.iter().map(spec));
        }
        self
    }

    fn created(self, names: &'static str, paths: &[&'static str]) -> Specs {
        let known = self.0.len();
        let mut specs = self.found(names, paths);
        specs
            .0
            .iter_mut()
            .skip(known)
            .for_each(|spec| spec.create = true);
        specs
    }

    /// Fields of the pod spec, wherever each kind keeps it.
    fn in_pods(mut self, names: &'static str, paths: &[&str]) -> Specs {
        for kinds in names.split(' ').map(kinds) {
            let pod = match &*kinds.kind {
                "Pod" => "spec/",
                "PodTemplate" => "template/spec/",
                "CronJob" => "spec/jobTemplate/spec/template/spec/",
                _ => "spec/template/spec/",
            };
            let spec = |path| FieldSpec {
                kinds: kinds.clone(),
                path: [pod, path].concat().into(),
                create: false,
                span: Span::NONE,
            };
            self.0.extend(paths.iter().copied().map(spec));
        }
        self
    }
}

fn specs() -> Specs {
    Specs::default()
}

pub fn config() -> Config {
    let mut config = Config {
        name_references: name_references(),
        ..Config::default()
    };
    for (list, specs) in [
        (List::NamePrefix, specs().found("*", &["metadata/name"])),
        (List::NameSuffix, specs().found("*", &["metadata/name"])),
        (List::Namespace, namespaces()),
        (List::CommonLabels, selectors(template_labels())),
        (List::TemplateLabels, template_labels()),
        (List::CommonAnnotations, annotations()),
        (List::VarReference, var_references()),
        (List::Images, images()),
        (
            List::Replicas,
            specs().created(
                "Deployment ReplicationController ReplicaSet StatefulSet",
                &["spec/replicas"],
            ),
        ),
    ] {
        config.lists[list as usize] = specs.0;
    }
    config
}

fn namespaces() -> Specs {
    specs()
        .created("Namespace", &["metadata/name"])
        .created(
            "apiregistration.k8s.io/APIService",
            &["spec/service/namespace"],
        )
        .found(
            "apiextensions.k8s.io/CustomResourceDefinition",
            &["spec/conversion/webhook/clientConfig/service/namespace"],
        )
}

fn template_labels() -> Specs {
    let workloads =
        "/v1/ReplicationController Deployment ReplicaSet DaemonSet apps/StatefulSet batch/Job";
    specs()
        .created("*", &["metadata/labels"])
        .created(workloads, &["spec/template/metadata/labels"])
        .created(
            "apps/StatefulSet",
            &["spec/volumeClaimTemplates[]/metadata/labels"],
        )
        .created(
            "batch/CronJob",
            &[
                "spec/jobTemplate/metadata/labels",
                "spec/jobTemplate/spec/template/metadata/labels",
            ],
        )
}

fn selectors(labels: Specs) -> Specs {
    let placement = [
        "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
        "affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
        "affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
        "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
        "topologySpreadConstraints/labelSelector/matchLabels",
    ];
    let peers = [
        "spec/podSelector/matchLabels",
        "spec/ingress/from/podSelector/matchLabels",
        "spec/egress/to/podSelector/matchLabels",
    ];
    labels
        .created("/v1/Service /v1/ReplicationController", &["spec/selector"])
        .created(
            "Deployment ReplicaSet DaemonSet apps/StatefulSet",
            &["spec/selector/matchLabels"],
        )
        .found(
            "batch/Job policy/PodDisruptionBudget",
            &["spec/selector/matchLabels"],
        )
        .found(
            "batch/CronJob",
            &["spec/jobTemplate/spec/selector/matchLabels"],
        )
        .found("networking.k8s.io/NetworkPolicy", &peers)
        .in_pods("apps/Deployment apps/StatefulSet", &placement)
}

fn annotations() -> Specs {
    let workloads =
        "/v1/ReplicationController Deployment ReplicaSet DaemonSet StatefulSet batch/Job";
    let scheduled = [
        "spec/jobTemplate/metadata/annotations",
        "spec/jobTemplate/spec/template/metadata/annotations",
    ];
    specs()
        .created("*", &["metadata/annotations"])
        .created(workloads, &["spec/template/metadata/annotations"])
        .created("batch/CronJob", &scheduled)
}

fn images() -> Specs {
    specs()
        .created(
            "*",
            &[
                "spec/containers[]/image",
                "spec/initContainers[]/image",
                "spec/volumes[]/image/reference",
            ],
        )
        .created(
            "*",
            &[
                "spec/template/spec/containers[]/image",
                "spec/template/spec/initContainers[]/image",
                "spec/template/spec/volumes[]/image/reference",
            ],
        )
}

fn var_references() -> Specs {
    let workloads = "Pod Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
    specs()
        .in_pods(
            workloads,
            &[
                "containers/args",
                "containers/command",
                "initContainers/args",
                "initContainers/command",
            ],
        )
        .in_pods(
            workloads,
            &["containers/env/value", "initContainers/env/value"],
        )
        .in_pods(
            workloads,
            &[
                "containers/volumeMounts/mountPath",
                "initContainers/volumeMounts/mountPath",
            ],
        )
        .in_pods(
            "Pod Deployment ReplicaSet DaemonSet Job",
            &["volumes/nfs/server"],
        )
        .found(
            "CronJob",
            &["spec/jobTemplate/spec/template/volumes/nfs/server"],
        )
        .found(
            "StatefulSet",
            &["spec/volumeClaimTemplates/spec/nfs/server"],
        )
        .found("PersistentVolume", &["spec/nfs/server"])
        .found("Deployment", &["spec/template/metadata/annotations"])
        .found(
            "Ingress",
            &["spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"],
        )
        .found("Service", &["spec/ports/port", "spec/ports/targetPort"])
        .found("*", &["metadata/labels", "metadata/annotations"])
}

fn name_references() -> Vec<NameReference> {
    let scaled = || specs().found("HorizontalPodAutoscaler", &["spec/scaleTargetRef/name"]);
    let classes = specs()
        .found(
            "PersistentVolume PersistentVolumeClaim",
            &["spec/storageClassName"],
        )
        .found(
            "StatefulSet",
            &["spec/volumeClaimTemplates/spec/storageClassName"],
        );
    let volumes = specs()
        .found("PersistentVolumeClaim", &["spec/volumeName"])
        .found("ClusterRole", &["rules/resourceNames"]);
    let policies = specs().found(
        "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding",
        &["spec/policyName"],
    );
    let references = [
        ("Deployment", scaled()),
        ("ReplicationController", scaled()),
        ("ReplicaSet", scaled()),
        ("StatefulSet", scaled()),
        ("/v1/ConfigMap", config_map_references()),
        ("/v1/Secret", secret_references()),
        ("/v1/Service", service_references()),
        (
            "rbac.authorization.k8s.io/Role",
            specs().found("rbac.authorization.k8s.io/RoleBinding", &["roleRef/name"]),
        ),
        (
            "rbac.authorization.k8s.io/ClusterRole",
            specs().found(RBAC_BINDINGS, &["roleRef/name"]),
        ),
        (
            "/v1/ServiceAccount",
            specs()
                .found(RBAC_BINDINGS, &["subjects"])
                .in_pods(SCHEDULED_PODS, &["serviceAccountName"]),
        ),
        (
            "/v1/PersistentVolumeClaim",
            specs().in_pods(SCHEDULED_PODS, &["volumes/persistentVolumeClaim/claimName"]),
        ),
        ("/v1/PersistentVolume", volumes),
        ("storage.k8s.io/v1/StorageClass", classes),
        (
            "scheduling.k8s.io/v1/PriorityClass",
            specs().in_pods(SCHEDULED_PODS, &["priorityClassName"]),
        ),
        (
            "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
            policies,
        ),
    ];
    references
        .into_iter()
        .map(|(target, specs)| NameReference {
            target: kinds(target),
            referrers: specs.0,
        })
        .collect()
}

fn config_map_references() -> Specs {
    specs()
        .in_pods(
            CONFIGURED_PODS,
            &[
                "volumes/configMap/name",
                "volumes/projected/sources/configMap/name",
            ],
        )
        .in_pods(
            CONFIGURED_PODS,
            &[
                "containers/env/valueFrom/configMapKeyRef/name",
                "containers/envFrom/configMapRef/name",
            ],
        )
        .in_pods(
            CONFIGURED_PODS,
            &["initContainers/env/valueFrom/configMapKeyRef/name"],
        )
        .in_pods(
            CONFIGURED_PODS,
            &["initContainers/envFrom/configMapRef/name"],
        )
        .found("Node", &["spec/configSource/configMap"])
        .found("Role ClusterRole", &["rules/resourceNames"])
        .found(
            "Ingress",
            &[r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"],
        )
}

fn secret_references() -> Specs {
    let ingress = [
        "spec/tls/secretName",
        r"metadata/annotations/ingress.kubernetes.io\/auth-secret",
        r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret",
        r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
        // Listed twice, as in kustomize: the second pass follows a rename of the name that the
        // first one set.
        "spec/tls/secretName",
    ];
    let parameters = [
        "parameters/secretName",
        "parameters/adminSecretName",
        "parameters/userSecretName",
        "parameters/secretRef",
    ];
    specs()
        .in_pods(
            CONFIGURED_PODS,
            &[
                "volumes/secret/secretName",
                "volumes/projected/sources/secret/name",
            ],
        )
        .in_pods(
            CONFIGURED_PODS,
            &[
                "containers/env/valueFrom/secretKeyRef/name",
                "containers/envFrom/secretRef/name",
            ],
        )
        .in_pods(
            CONFIGURED_PODS,
            &["initContainers/env/valueFrom/secretKeyRef/name"],
        )
        .in_pods(
            CONFIGURED_PODS,
            &[
                "initContainers/envFrom/secretRef/name",
                "imagePullSecrets/name",
            ],
        )
        .in_pods(
            "serving.knative.dev/v1/Service",
            &["containers/env/valueFrom/secretKeyRef/name"],
        )
        .found("Ingress", &ingress)
        .found("ServiceAccount", &["imagePullSecrets/name"])
        .found("StorageClass", &parameters)
        .found("Role ClusterRole", &["rules/resourceNames"])
        .found("PersistentVolume", &["spec/azureFile/secretName"])
}

fn service_references() -> Specs {
    specs()
        .found("apps/StatefulSet", &["spec/serviceName"])
        .found(
            "Ingress",
            &[
                "spec/rules/http/paths/backend/serviceName",
                "spec/backend/serviceName",
            ],
        )
        .found(
            "Ingress",
            &[
                "spec/rules/http/paths/backend/service/name",
                "spec/defaultBackend/service/name",
            ],
        )
        .found("apiregistration.k8s.io/APIService", &["spec/service/name"])
        .found(WEBHOOKS, &["webhooks/clientConfig/service"])
}
