//! Small manifests. `rest` is YAML for the top level.

pub const RBAC: &str = "rbac.authorization.k8s.io";

pub fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}")
}

/// `entries` are those of a flow map.
pub fn annotated(manifest: String, entries: &str) -> String {
    manifest.replacen(
        "metadata:\n",
        &format!("metadata:\n  annotations: {{ {entries} }}\n"),
        1,
    )
}

/// `more` is further annotations.
pub fn hook(manifest: String, events: &str, more: &str) -> String {
    annotated(manifest, &format!("helm.sh/hook: '{events}', {more}"))
}

pub fn in_namespace(manifest: String, namespace: &str) -> String {
    manifest.replacen(
        "metadata:\n",
        &format!("metadata:\n  namespace: {namespace}\n"),
        1,
    )
}

pub fn config_map(name: &str, data: &str) -> String {
    object("v1", "ConfigMap", name, &format!("data: {{ {data} }}"))
}

pub fn namespace(name: &str) -> String {
    object("v1", "Namespace", name, "")
}

/// `spec` is further lines of the spec.
pub fn deployment(name: &str, image: &str, spec: &str) -> String {
    let rest = format!(
        "spec:
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata: {{labels: {{app: {name} }} }}
    spec:
      containers:
        - name: main
          image: {image}
  {spec}"
    );
    object("apps/v1", "Deployment", name, &rest)
}

/// Its one Pod has the claim `data-NAME-0`. `spec` is further lines of the spec.
pub fn stateful_set(name: &str, storage: &str, spec: &str) -> String {
    let claim =
        format!("accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {storage} }} }}");
    let spec = format!(
        "volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{ {claim} }} }}]\n  {spec}"
    );
    deployment(name, "db:1", &spec).replace("kind: Deployment", "kind: StatefulSet")
}

pub fn job(name: &str, image: &str) -> String {
    let pod = format!("restartPolicy: Never, containers: [{{name: main, image: '{image}'}}]");
    object(
        "batch/v1",
        "Job",
        name,
        &format!("spec:\n  backoffLimit: 0\n  template:\n    spec: {{{pod}}}"),
    )
}

pub fn claim(name: &str, spec: &str) -> String {
    let rest = format!(
        "spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, {spec}}}"
    );
    object("v1", "PersistentVolumeClaim", name, &rest)
}

/// The kind `Hat` of a group, with any fields.
pub fn hat_crd(group: &str, versions: &[&str]) -> String {
    let schema = "{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
    let version = |(at, name)| {
        format!(
            "{{name: {name}, served: true, storage: {}, schema: {schema}}}",
            at == 0
        )
    };
    let versions = versions
        .iter()
        .enumerate()
        .map(version)
        .collect::<Vec<_>>()
        .join(", ");
    let rest = format!(
        "spec: {{group: {group}, scope: Namespaced, names: {{kind: Hat, plural: hats}}, versions: [{versions}]}}"
    );
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("hats.{group}"),
        &rest,
    )
}

/// A webhook with no server, which therefore refuses what `operations` do to the ConfigMaps of one
/// namespace.
pub fn dead_webhook(namespace: &str, operations: &str, policy: &str) -> String {
    let rest = format!(
        "webhooks:
  - name: dead.{namespace}.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {policy}
    clientConfig: {{service: {{namespace: {namespace}, name: nobody}}}}
    namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {namespace}}}}}
    rules: [{{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [{operations}]}}]"
    );
    object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        namespace,
        &rest,
    )
}
