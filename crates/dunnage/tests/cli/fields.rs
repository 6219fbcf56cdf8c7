//! Objects with a past: what autoscalers, admission, other deployers and people have done to their
//! fields.

use std::fs;

use dunnage_testkit::PrivateCluster;
use serde_json::{Value, json};

use crate::samples::*;
use crate::support::{Sandbox, eventually};

const NO_WAIT: &[&str] = &["--no-wait"];

fn autoscaler(kind: &str, name: &str) -> String {
    let target = format!("{{apiVersion: apps/v1, kind: {kind}, name: {name}}}");
    let spec = format!("spec: {{scaleTargetRef: {target}, minReplicas: 3, maxReplicas: 9}}");
    object("autoscaling/v2", "HorizontalPodAutoscaler", name, &spec)
}

/// It is paused, so that it starts no Pods.
fn paused(name: &str, spec: &str) -> String {
    deployment(name, "web:1", &format!("paused: true\n  {spec}"))
}

fn service(name: &str, spec: &str) -> String {
    object("v1", "Service", name, &format!("spec: {{{spec}}}"))
}

fn patch(sandbox: &Sandbox, what: &str, manager: &str, operations: Value) {
    let manager = format!("--field-manager={manager}");
    sandbox.kubectl(&[
        "patch",
        what,
        &manager,
        "--type=json",
        "-p",
        &operations.to_string(),
    ]);
}

fn set(path: &str, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

fn unset(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

fn replicas(sandbox: &Sandbox, what: &str) -> Value {
    sandbox.live(what)["spec"]["replicas"].clone()
}

#[test]
fn dropping_replicas_scales_down_only_what_has_no_autoscaler() {
    let sandbox = Sandbox::new("autoscaled");
    let names = ["together", "live", "nulled", "adopted", "alone"];
    let counted = names.map(|name| paused(name, "replicas: 4"));
    sandbox
        .objects(&[&counted[..3], &counted[4..]].concat())
        .settle(NO_WAIT);
    sandbox.kubectl_with(&["create"], &counted[3]);
    for name in &names[1..4] {
        sandbox.kubectl_with(&["create"], &autoscaler("Deployment", name));
    }
    let mut dropped = names.map(|name| paused(name, "")).to_vec();
    dropped[2] = paused("nulled", "replicas: null");
    dropped.push(autoscaler("Deployment", "together"));
    let applied = sandbox.objects(&dropped).settle(&["--no-wait", "--adopt"]);
    assert_eq!(
        applied.stdout.matches("spec.replicas").count(),
        1,
        "{}",
        applied.all()
    );
    let counts = names.map(|name| replicas(&sandbox, &format!("deployment/{name}")));
    assert_eq!(counts, [4, 4, 4, 4, 1]);

    dropped[0] = dropped[0].replace("app: together", "app: other");
    sandbox
        .objects(&dropped)
        .settle(&["--no-wait", "--replace", "Deployment/together"]);
    assert_eq!(replicas(&sandbox, "deployment/together"), 4);
}

#[test]
fn a_custom_kinds_count_is_the_field_that_its_crd_names() {
    let sandbox = Sandbox::new("scalable");
    let scale = "subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}, served";
    let crd = hat_crd("scalable.example.com", &["v1"]).replace("served", scale);
    let hat = |name, spec| object("scalable.example.com/v1", "Hat", name, spec);
    let counted = hat("a", "spec: {size: 5, brim: 7, colour: red}");
    sandbox.objects(&[crd.clone(), counted]).settle(NO_WAIT);
    let scaler = hat("scaler", "spec: {scaleTargetRef: {kind: Hat, name: a}}");
    sandbox
        .objects(&[crd, hat("a", "spec: {colour: red}"), scaler])
        .settle(NO_WAIT);
    let spec = &sandbox.live("hats.scalable.example.com/a")["spec"];
    assert_eq!(*spec, json!({"size": 5, "colour": "red"}));
}

#[test]
fn a_null_keeps_what_the_cluster_filled_in() {
    // Default classes would reach the other tests' objects.
    let private = PrivateCluster::start();
    let sandbox = Sandbox::on(&private.cluster, "nulls");
    for (group, kind, prefix, rest) in [
        (
            "storage",
            "StorageClass",
            "storageclass",
            "provisioner: example.com/none",
        ),
        (
            "networking",
            "IngressClass",
            "ingressclass",
            "spec: {controller: example.com/none}",
        ),
    ] {
        let class = object(&format!("{group}.k8s.io/v1"), kind, "usual", rest);
        let default = format!("{prefix}.kubernetes.io/is-default-class: 'true'");
        sandbox.kubectl_with(&["create"], &annotated(class, &default));
    }
    let ingress = |name| {
        let spec = "spec: {ingressClassName: null, defaultBackend: {service: {name: a, port: {number: 80}}}}";
        object("networking.k8s.io/v1", "Ingress", name, spec)
    };
    let pod =
        "spec: {preemptionPolicy: null, tolerations: null, containers: [{name: a, image: a}]}";
    let mut objects = vec![
        claim("new", "storageClassName: null"),
        ingress("new"),
        object("v1", "Pod", "new", pod),
        claim("old", "storageClassName: null"),
        ingress("old"),
    ];
    eventually("admission knows the classes and the account", || {
        let dry_run = [
            "create",
            "-n",
            "nulls",
            "-f",
            "-",
            "--dry-run=server",
            "-o",
            "yaml",
        ];
        let tried = sandbox
            .cluster
            .try_kubectl(&dry_run, &objects[..3].join("\n---\n"));
        tried.is_ok_and(|filled| filled.matches("ClassName: usual").count() == 2)
    });
    // These were applied with their nulls, which made the fields ours.
    let apply = ["apply", "--server-side", "--field-manager=dunnage"];
    sandbox.kubectl_with(&apply, &objects[3..].join("\n---\n"));
    sandbox.objects(&objects).settle(&["--no-wait", "--adopt"]);
    objects = (objects
        .into_iter()
        .map(|manifest| annotated(manifest, "round: two")))
    .collect();
    sandbox.objects(&objects).settle(NO_WAIT);
    for name in ["new", "old"] {
        assert_eq!(
            sandbox.live(&format!("pvc/{name}"))["spec"]["storageClassName"],
            "usual"
        );
        assert_eq!(
            sandbox.live(&format!("ingress/{name}"))["spec"]["ingressClassName"],
            "usual"
        );
    }
}

#[test]
fn a_null_class_in_a_claim_template_keeps_the_live_one() {
    let sandbox = Sandbox::new("templated");
    let with = |class: &str| {
        let spec = format!(
            "replicas: 0\n  volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{storageClassName: {class}, \
             accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}}}]"
        );
        [deployment("db", "db:1", &spec).replace("Deployment", "StatefulSet")]
    };
    sandbox.objects(&with("usual")).settle(NO_WAIT);
    sandbox
        .objects(&with("null"))
        .settle(NO_WAIT)
        .says(&["No changes"]);
}

#[test]
fn adoption_takes_over_from_deployers_and_says_what_goes_to_a_user_who_may_not_update() {
    let mut sandbox = Sandbox::new("deployers");
    let managers = [
        ("argocd-controller", "apply --server-side"),
        ("kustomize-controller", "apply --server-side"),
        ("helm-controller", "create"),
        ("HashiCorp", "create"),
        ("pulumi-resource-kubernetes", "create"),
    ];
    let names = managers.map(|(manager, _)| manager.to_lowercase());
    for ((manager, way), name) in managers.iter().zip(&names) {
        let command = format!("{way} --field-manager={manager}");
        let command: Vec<_> = command.split(' ').collect();
        sandbox.kubectl_with(&command, &config_map(name, "a: one, old: one"));
        let addition = json!([set("/data/added", json!("theirs"))]);
        patch(&sandbox, &format!("configmap/{name}"), "operator", addition);
    }
    let rights = [
        "--resource=configmaps,secrets",
        "--verb=get,create,patch,delete",
    ];
    sandbox.kubectl(&[&["create", "role", "narrow"][..], &rights].concat());
    sandbox.kubectl(&[
        "create",
        "rolebinding",
        "narrow",
        "--role=narrow",
        "--user=tenant",
    ]);
    let text = fs::read_to_string(&sandbox.kubeconfig).unwrap();
    let mut kubeconfig: Value = serde_json::from_str(&text).unwrap();
    kubeconfig["current-context"] = json!("tenant");
    sandbox.kubeconfig = sandbox.folder.path().join("tenant");
    fs::write(&sandbox.kubeconfig, kubeconfig.to_string()).unwrap();

    sandbox.objects(&names.each_ref().map(|name| config_map(name, "a: one")));
    eventually("the role is in force", || {
        sandbox.plan(&["--adopt"]).code == Some(0)
    });
    let adopted = sandbox.settle(&["--adopt"]);
    assert_eq!(adopted.stdout.matches("- data.old").count(), names.len());
    sandbox
        .objects(&names.each_ref().map(|name| config_map(name, "a: two")))
        .settle(&[]);
    for name in names {
        let live = sandbox.live(&format!("configmap/{name}"));
        assert_eq!(live["data"], json!({"a": "two", "added": "theirs"}));
    }
}

#[test]
fn hand_edits_of_keys_and_unions_are_reverted_and_additions_beside_them_stay() {
    let sandbox = Sandbox::new("rekeyed");
    let container = "web:1
          ports: [{containerPort: 80}]
          env: [{name: A, value: a}, {name: B, value: b}]
          volumeMounts: [{name: store, mountPath: /a}]
          readinessProbe: {httpGet: {port: 80}}
        - {name: side, image: side}
      volumes: [{name: store, emptyDir: {}}]";
    let budget = object(
        "policy/v1",
        "PodDisruptionBudget",
        "web",
        "spec: {minAvailable: 1}",
    );
    sandbox
        .objects(&[
            deployment(
                "web",
                container,
                "replicas: 0\n  strategy: {type: Recreate}",
            ),
            service("named", "ports: [{name: a, port: 80}, {name: b, port: 53}]"),
            service("bare", "ports: [{port: 80, targetPort: 81}]"),
            budget,
        ])
        .settle(NO_WAIT);
    let objects = ["deployment/web", "service/named", "service/bare", "pdb/web"];
    let (pod, main) = ("/spec/template/spec", "/spec/template/spec/containers/0");
    let mut expected = objects.map(|what| sandbox.live(what)["spec"].clone());
    let additions = [
        ("/env", json!({"name": "DEBUG", "value": "1"})),
        (
            "/ports",
            json!({"containerPort": 9090, "name": "debug", "protocol": "TCP"}),
        ),
    ];
    let edits = json!([
        set(&format!("{main}/ports/0/containerPort"), json!(8080)),
        set(&format!("{main}/env/0/name"), json!("RENAMED")),
        unset(&format!("{main}/env/1/value")),
        set(
            &format!("{main}/env/1/valueFrom"),
            json!({"fieldRef": {"fieldPath": "metadata.name"}})
        ),
        set(&format!("{main}/volumeMounts/0/mountPath"), json!("/b")),
        unset(&format!("{main}/readinessProbe/httpGet")),
        set(
            &format!("{main}/readinessProbe/tcpSocket"),
            json!({"port": 80})
        ),
        set(&format!("{pod}/containers/1/name"), json!("renamed")),
        set(
            &format!("{pod}/volumes"),
            json!([{"name": "store", "configMap": {"name": "a"}}])
        ),
        set("/spec/strategy/type", json!("RollingUpdate")),
    ]);
    patch(&sandbox, objects[0], "kubectl-edit", edits);
    for (list, item) in additions {
        let addition = json!([set(&format!("{main}{list}/-"), item.clone())]);
        patch(&sandbox, objects[0], "kubectl-patch", addition);
        let list = expected[0].pointer_mut(&format!("/template/spec/containers/0{list}"));
        list.unwrap().as_array_mut().unwrap().push(item);
    }
    let edits = [
        json!([
            set("/spec/ports/0/port", json!(8080)),
            set("/spec/ports/1/protocol", json!("UDP"))
        ]),
        json!([
            set("/spec/ports/0", json!({"port": 90})),
            unset("/spec/ports/1")
        ]),
        json!([
            unset("/spec/minAvailable"),
            set("/spec/maxUnavailable", json!(1))
        ]),
    ];
    for (what, edits) in objects[1..].iter().zip(edits) {
        patch(&sandbox, what, "kubectl-patch", edits);
    }
    sandbox
        .settle(NO_WAIT)
        .says(&["RENAMED", "tcpSocket", "maxUnavailable"]);
    for (what, expected) in objects.iter().zip(expected) {
        assert_eq!(
            unordered(sandbox.live(what)["spec"].clone()),
            unordered(expected)
        );
    }
}

/// The server decides where an item that comes back goes among those of others.
fn unordered(mut value: Value) -> Value {
    match &mut value {
        Value::Array(items) => {
            *items = items.drain(..).map(unordered).collect();
            items.sort_by_key(Value::to_string);
        }
        Value::Object(map) => map
            .values_mut()
            .for_each(|child| *child = unordered(child.take())),
        _ => {}
    }
    value
}

#[test]
fn a_controllers_member_of_a_union_goes_only_by_force() {
    let sandbox = Sandbox::new("union");
    let budget = object(
        "policy/v1",
        "PodDisruptionBudget",
        "web",
        "spec: {minAvailable: 1}",
    );
    sandbox.objects(&[budget]).settle(NO_WAIT);
    let edits = json!([
        unset("/spec/minAvailable"),
        set("/spec/maxUnavailable", json!(1))
    ]);
    patch(&sandbox, "pdb/web", "operator", edits);
    sandbox.plan(&[]).fails(&["maxUnavailable"]);
    sandbox.settle(&["--no-wait", "--force-conflicts"]);
}

#[test]
fn a_crds_dropped_version_and_conversion_leave_nothing_in_the_way() {
    let (sandbox, group) = (Sandbox::new("leftovers"), "leftovers.example.com");
    let hat = |version, size| {
        object(
            &format!("{group}/{version}"),
            "Hat",
            "a",
            &format!("spec: {{size: {size}}}"),
        )
    };
    sandbox
        .objects(&[hat_crd(group, &["v2", "v1"]), hat("v1", 1)])
        .settle(&[]);
    let addition = json!([set("/spec/seen", json!(true))]);
    patch(
        &sandbox,
        &format!("hats.v1.{group}/a"),
        "operator",
        addition,
    );
    let webhook = "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], \
                   clientConfig: {service: {namespace: leftovers, name: nobody}}}}, scope:";
    let crd = hat_crd(group, &["v2"]);
    let converting = crd.replace("scope:", webhook);
    sandbox.objects(&[converting, hat("v2", 1)]).settle(&[]);
    eventually("the old version is gone", || {
        let old = format!("/apis/{group}/v1/hats");
        sandbox
            .cluster
            .try_kubectl(&["get", "--raw", &old], "")
            .is_err()
    });
    let view = ["config", "view", "--raw", "--flatten", "-o", "json"];
    let kubeconfig: Value = serde_json::from_str(&sandbox.cluster.kubectl(&view)).unwrap();
    let bundle = kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"].clone();
    let injection = json!([set(
        "/spec/conversion/webhook/clientConfig/caBundle",
        bundle
    )]);
    patch(
        &sandbox,
        &format!("crd/hats.{group}"),
        "cainjector",
        injection,
    );

    sandbox
        .objects(&[crd, hat("v2", 2)])
        .settle(&[])
        .says(&["caBundle"]);
    let live = sandbox.live(&format!("hats.v2.{group}/a"));
    assert_eq!(live["spec"], json!({"size": 2, "seen": true}));
}

#[test]
fn the_terms_that_aks_adds_to_a_selector_are_no_change() {
    let sandbox = Sandbox::new("enforced");
    let manifest = dead_webhook("enforced", "CONNECT", "Ignore");
    sandbox.objects(&[&manifest]).settle(&[]);
    let what = "validatingwebhookconfiguration/enforced";
    let terms = json!([{"key": "control-plane", "operator": "NotIn", "values": ["true"]}]);
    let enforcement = json!([set(
        "/webhooks/0/namespaceSelector/matchExpressions",
        terms.clone()
    )]);
    patch(&sandbox, what, "admissionsenforcer", enforcement);
    let selector = || sandbox.live(what)["webhooks"][0]["namespaceSelector"].clone();
    sandbox.settle(&[]).says(&["No changes"]);
    sandbox
        .objects(&[manifest.replace("Ignore", "Fail")])
        .settle(&[]);
    assert_eq!(selector()["matchExpressions"], terms);
    sandbox
        .objects(&[manifest.replace("matchLabels: {", "matchLabels: {tier: web, ")])
        .settle(&[]);
    assert_eq!(selector()["matchLabels"]["tier"], "web");
    sandbox.destroy(&[]).succeeds();
}

#[test]
fn a_service_that_is_no_longer_headless_needs_a_replacement() {
    let sandbox = Sandbox::new("headless");
    let with = |address: &str| [service("web", &format!("ports: [{{port: 80}}], {address}"))];
    sandbox.objects(&with("clusterIP: None")).settle(&[]);
    for address in ["clusterIP: ''", "clusterIP: null", ""] {
        let plan = sandbox.objects(&with(address)).plan(&[]);
        plan.fails(&["spec.clusterIP", "--replace Service/web"]);
    }
    sandbox.settle(&["--replace", "Service/web"]);
    assert_ne!(sandbox.live("service/web")["spec"]["clusterIP"], "None");
}
