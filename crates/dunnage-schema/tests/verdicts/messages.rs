//! What the diagnostics say.

use dunnage_schema::{Catalog, GroupSchemas, check};
use dunnage_syntax::Diagnostic;

use crate::server::SERVER;
use crate::{objects, offline};

fn found(version: Option<&str>, text: &str) -> Vec<Diagnostic> {
    let objects = objects(text);
    check(
        &offline(version.map(|it| it.parse().unwrap()), &objects),
        &objects,
        "default",
    )
}

#[track_caller]
fn only(version: Option<&str>, text: &str) -> String {
    let [it] = &found(version, text)[..] else {
        panic!("not one diagnostic: {:#?}", found(version, text))
    };
    format!(
        "{:?} {}: {} / {}",
        it.severity,
        it.code,
        it.message,
        it.help.as_deref().unwrap_or_default()
    )
}

fn object(api_version: &str, kind: &str, rest: &str) -> String {
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}, {rest}}}")
}

fn pod(container: &str, rest: &str) -> String {
    object(
        "v1",
        "Pod",
        &format!("spec: {{containers: [{{name: a, image: a, {container}}}], {rest}}}"),
    )
}

#[test]
fn help_names_the_fix() {
    let job = |rest| {
        object(
            "batch/v1",
            "Job",
            &format!(
                "spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: a}}]}}}}, {rest}}}"
            ),
        )
    };
    for (text, help) in [
        (
            object("v1", "ConfigMap", "type: Opaque"),
            "`type` is a field of Secret",
        ),
        (
            object("v1", "ConfigMap", "labels: {}"),
            "`labels` belongs under `metadata`",
        ),
        (
            object("v1", "ConfigMap", "data: {country: NO}"),
            "put it in quotes",
        ),
        (
            object("v1", "Secret", "data: {a: plain text}"),
            "plain text goes under `stringData`",
        ),
        (
            job("serviceAccountName: a"),
            "`serviceAccountName` belongs under `spec.template.spec`",
        ),
        (job("backoffLimit: '1'"), "remove the quotes"),
        (
            pod("imagepullpolicy: Always", ""),
            "did you mean `imagePullPolicy`?",
        ),
        (
            pod("imagePullPolicy: Allways", ""),
            "did you mean `Always`?",
        ),
        (pod("volumes: []", ""), "`volumes` belongs under `spec`"),
        (
            pod("limits: {}", ""),
            "`limits` belongs under `spec.containers[0].resources`",
        ),
        (
            pod("", "env: []"),
            "`env` belongs under `spec.containers[0]`",
        ),
        (
            pod("resources: {limits: {memory: 1GB}}", ""),
            "the unit is written `Gi`",
        ),
        (
            pod(
                "volumeMounts: [{name: dat, mountPath: a}]",
                "volumes: [{name: data}]",
            ),
            "did you mean `data`?",
        ),
        (
            pod(
                "",
                "volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}]",
            ),
            "write 0644, or 420 in JSON",
        ),
    ] {
        assert!(only(None, &text).contains(help), "{}", only(None, &text));
    }
}

#[test]
fn a_kind_without_a_schema_is_an_error_only_where_no_crd_could_explain_it() {
    for (version, api_version, kind, words) in [
        (
            None,
            "example.com/v1",
            "Deployment",
            ["Warning unknown-kind", "--crds"],
        ),
        (
            None,
            "apps/v1",
            "Deploymnet",
            ["Error unknown-kind", "did you mean `Deployment`?"],
        ),
        (
            None,
            "v1",
            "Deployment",
            ["Error unknown-kind", "Deployment is in `apps/v1`"],
        ),
        (
            None,
            "policy/v1beta1",
            "PodDisruptionBudget",
            ["Error removed-api", "1.25 removed / use policy/v1"],
        ),
        (
            None,
            "resource.k8s.io/v1alpha3",
            "DeviceClass",
            ["Error removed-api", "use resource.k8s.io/v1"],
        ),
        (
            Some("1.24"),
            "policy/v1beta1",
            "PodDisruptionBudget",
            ["Warning removed-api", "1.25"],
        ),
        (
            Some("1.29"),
            "networking.k8s.io/v1",
            "ServiceCIDR",
            ["Error unknown-kind", "new in Kubernetes 1.33"],
        ),
        (
            None,
            "networking.k8s.io/v1beta1",
            "ServiceCIDR",
            ["Warning disabled-api", "only if told to"],
        ),
    ] {
        let said = only(
            version,
            &object(
                api_version,
                kind,
                if kind == "ServiceCIDR" {
                    "spec: {}"
                } else {
                    ""
                },
            ),
        );
        assert!(words.iter().all(|word| said.contains(word)), "{said}");
    }
}

#[test]
fn releases_differ() {
    let text = pod("", "resources: {}");
    assert_eq!(found(Some("1.34"), &text), []);
    assert!(
        only(Some("1.33"), &text)
            .contains("is dropped by Kubernetes 1.33, unless its feature gate is on")
    );
    assert!(only(Some("1.31"), &text).ends_with("it is new in Kubernetes 1.32, and this is 1.31"));
    let text = pod("env: [{name: 2FA}]", "");
    assert_eq!(found(Some("1.32"), &text), []);
    assert!(only(Some("1.31"), &text).contains("must not start with a digit"));
    let text = pod("", "tolerations: [{key: a, operator: Gt, value: '1'}]");
    assert!(only(Some("1.34"), &text).starts_with("Error invalid-value"));
    assert!(only(Some("1.37"), &text).starts_with("Warning unchecked-rule"));
    assert!(
        only(
            Some("1.37"),
            &object("v1", "Pod", "spec: {containers: [{name: a}]}")
        )
        .contains("image` is required")
    );
    let (_, notice) = Catalog::embedded("1.20".parse().ok());
    assert_eq!(
        notice.unwrap().message,
        "there are no schemas for Kubernetes 1.20, so those of 1.29 are used"
    );
}

#[test]
fn a_cluster_is_left_to_judge_what_its_settings_could_allow() {
    let catalog = SERVER.catalog("v1");
    let codes = |text: &str| {
        check(&catalog, &objects(text), "default")
            .iter()
            .map(|it| it.code.name())
            .collect::<Vec<_>>()
    };
    let gated = "{apiVersion: v1, kind: Service, metadata: {name: 3d}, spec: {clusterIP: None}}";
    assert_eq!((found(None, gated).len(), codes(gated).len()), (1, 0));
    assert_eq!(
        codes(&pod("prots: [], imagePullPolicy: always", "")),
        ["unknown-field", "invalid-value"]
    );
    assert_eq!(codes(&object("v1", "Widget", "")), ["unknown-kind"]);
}

#[test]
fn a_damaged_cache_is_not_read() {
    let bytes = GroupSchemas::from_openapi(&objects("{paths: {}}")[0].root).to_bytes();
    assert!(GroupSchemas::from_bytes(&bytes).is_some());
    assert!((0..bytes.len()).all(|length| GroupSchemas::from_bytes(&bytes[..length]).is_none()));
}

#[test]
fn two_objects_with_one_identity_are_both_checked() {
    let twice = |second: &str| {
        format!(
            "{}\n---\n{second}",
            object("v1", "ConfigMap", "data: {a: b}")
        )
    };
    let second = |namespace, data| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, namespace: {namespace}}}, data: {data}}}"
        )
    };
    assert!(
        only(None, &twice(&second("default", "{a: b}"))).starts_with("Warning duplicate-object")
    );
    assert_eq!(found(None, &twice(&second("other", "{a: c}"))), []);
    let all = found(None, &twice(&second("default", "{a: 1}")));
    assert_eq!(
        all.iter()
            .map(|it| (it.code.name(), it.is_error()))
            .collect::<Vec<_>>(),
        [("wrong-type", true), ("duplicate-object", true)]
    );
}

#[test]
fn no_message_repeats_a_value_of_a_secret() {
    let text = object(
        "v1",
        "Secret",
        "type: kubernetes.io/dockercfg, immutable: hunter2, data: {a: hunter2!, b: [hunter2]}, stringData: {.dockercfg: hunter2, c: 31337}",
    );
    let said = format!("{:?}", found(None, &text));
    assert_eq!(found(None, &text).len(), 5);
    assert!(
        !said.contains("hunter2") && !said.contains("31337"),
        "{said}"
    );
}

#[test]
fn defaults_that_unfold_without_bound_are_not_checked() {
    let (wide, list) = (["{}"; 2000].join(", "), |default: &str, items: &str| {
        format!(
            "{{type: object, properties: {{a: {{type: array, default: [{default}], items: {items}}}}}}}"
        )
    });
    let schema = list(&wide, &list(&wide, "{type: object}"));
    let version =
        format!("{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}");
    let crd = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: bs.a.test}}, \
         spec: {{group: a.test, scope: Cluster, names: {{kind: B, plural: bs}}, versions: [{version}]}}}}"
    );
    let found = found(
        None,
        &format!("{crd}\n---\n{}", object("a.test/v1", "B", "")),
    );
    let is_excused = |it: &Diagnostic| {
        !it.is_error() && it.message.ends_with("past the limit of 2000000 values")
    };
    assert!(
        found.len() == 2 && found.iter().all(is_excused),
        "{found:?}"
    );
}
