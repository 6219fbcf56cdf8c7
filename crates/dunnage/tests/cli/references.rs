//! The checks across objects.

use dunnage_testkit::{Cluster, folder};

use crate::link::{Fate, Link};
use crate::samples::*;
use crate::support::{Sandbox, dunnage, run};

/// The sources of every case.
const PRESENT: &str = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: a}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: tuning-g2k456789m}}
{apiVersion: v1, kind: Secret, metadata: {name: login}}
{apiVersion: v1, kind: Secret, metadata: {name: certs, namespace: other}}
{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: shop}}
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: datas-db-0}}
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: views}}
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web, tier: front}}, \
  spec: {containers: [{ports: [{name: metrics}], envFrom: [{secretRef: {name: login}}]}]}}}}";

/// Each line is the name that a warning suggests, or `-` for no warning, and then further objects.
/// `pod` starts a Pod's spec, and `container` a container.
const CASES: &str = "
settings container envFrom: [{configMapRef: {name: setings}}]
- container envFrom: [{configMapRef: {name: setings, optional: true}}]
- container envFrom: [{configMapRef: {name: setings}}, {configMapRef: {name: settings}}]
- container envFrom: [{secretRef: {name: setings}}, {secretRef: {name: cert}}, {secretRef: {name: login2}}]
settings container env: [{valueFrom: {configMapKeyRef: {name: setting, key: level}}}]
- container env: [{valueFrom: {configMapKeyRef: {name: setting, key: colour}}}]
level container env: [{valueFrom: {configMapKeyRef: {name: settings, key: levle}}}]
health container ports: [{name: health}], livenessProbe: {httpGet: {port: helth}}
tuning pod volumes: [{projected: {sources: [{configMap: {name: tunning}}]}}]
login pod imagePullSecrets: [{name: logins}]
- pod imagePullSecrets: [{name: logins}] ; {apiVersion: a.example/v1, kind: Sealed, metadata: {name: logins}}
- pod imagePullSecrets: [{name: logins}] ; v1 ServiceAccount secrets: [{name: logins}]
datas-db-0 pod volumes: [{persistentVolumeClaim: {claimName: data-db-0}}]
- pod volumes: [{persistentVolumeClaim: {claimName: data-db-0}}] ; {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}
login batch/v1 CronJob spec: {jobTemplate: {spec: {template: {spec: {containers: [], volumes: [{secret: {secretName: lgoin}}]}}}}}
web apps/v1 StatefulSet spec: {serviceName: wbe}
web autoscaling/v2 HorizontalPodAutoscaler spec: {scaleTargetRef: {kind: Deployment, name: webb}}
http networking.k8s.io/v1 Ingress spec: {defaultBackend: {service: {name: web, port: {name: htttp}}}}
web admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration webhooks: [{clientConfig: {service: {name: webs, namespace: default}}}]
views rbac.authorization.k8s.io/v1 RoleBinding roleRef: {kind: ClusterRole, name: veiws}
- rbac.authorization.k8s.io/v1 RoleBinding roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: runer, namespace: shop}]
runner rbac.authorization.k8s.io/v1 RoleBinding subjects: [{kind: ServiceAccount, name: runer, namespace: shop}]
shop rbac.authorization.k8s.io/v1 RoleBinding subjects: [{kind: ServiceAccount, name: runner, namespace: shpo}]
web v1 Service spec: {selector: {app: wbe, tier: front}}
tier v1 Service spec: {selector: {app: web, teir: front}}
- v1 Service spec: {selector: {app: wbe, tier: back}}
- v1 Service spec: {selector: {app: web-2}}
metrics v1 Service spec: {selector: {app: web}, ports: [{targetPort: metric}, {targetPort: injected}]}
front policy/v1 PodDisruptionBudget spec: {selector: {matchExpressions: [{key: tier, operator: In, values: [fornt]}]}}
web networking.k8s.io/v1 NetworkPolicy spec: {ingress: [{from: [{podSelector: {matchLabels: {app: Web}}}]}]}
- networking.k8s.io/v1 NetworkPolicy spec: {ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: Web}}}]}]}
- networking.k8s.io/v1 NetworkPolicy spec: {ingress: [{from: [{podSelector: {matchLabels: {app: web}}}, {podSelector: {matchLabels: {app: webs}}}]}]}
web networking.k8s.io/v1 NetworkPolicy spec: {ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}, {from: [{podSelector: {matchLabels: {app: webs}}}]}]}
- v1 Service spec: {selector: {app: webs}} ; policy/v1 PodDisruptionBudget spec: {selector: {matchLabels: {app: webs}}} ; networking.k8s.io/v1 NetworkPolicy spec: {podSelector: {matchLabels: {app: web}}}
web v1 Service spec: {selector: {app: webs}} ; policy/v1 PodDisruptionBudget spec: {selector: {matchLabels: {app: web}}}
metrics networking.k8s.io/v1 NetworkPolicy spec: {podSelector: {}, ingress: [{ports: [{port: metrcs}]}]}
metrics networking.k8s.io/v1 NetworkPolicy spec: {ingress: [{ports: [{port: metrcs}]}]}
- v1 Service spec: {selector: {}, ports: [{targetPort: metrcs}]}
web v1 Service spec: {selector: {app: wbe, pod-template-hash: abc}}
- v1 Service spec: {selector: {app: wbe, statefulset.kubernetes.io/pod-name: web-0}}
base v1 Service spec: {selector: {app: bsae, statefulset.kubernetes.io/pod-name: it-0}} ; apps/v1 StatefulSet spec: {template: {metadata: {labels: {app: base}}, spec: {containers: []}}}
- v1 Service spec: {selector: {app: bsae, statefulset.kubernetes.io/pod-name: db-0}} ; apps/v1 StatefulSet spec: {template: {metadata: {labels: {app: base}}, spec: {containers: []}}}
web pod topologySpreadConstraints: [{labelSelector: {matchLabels: {app: web}}}, {labelSelector: {matchLabels: {app: webs}}}]
web pod topologySpreadConstraints: [{labelSelector: {matchLabels: {app: webs}}}]";

fn manifest(short: &str) -> String {
    match short.split_once(' ').unwrap() {
        ("container", rest) => manifest(&format!("v1 Pod spec: {{containers: [{{{rest}}}]}}")),
        ("pod", rest) => manifest(&format!("v1 Pod spec: {{containers: [], {rest}}}")),
        ("{apiVersion:", _) => short.into(),
        (api_version, rest) => {
            let (kind, rest) = rest.split_once(' ').unwrap();
            format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: it}}, {rest}}}")
        }
    }
}

#[test]
fn a_slip_is_pointed_out_and_what_may_be_meant_is_not() {
    for case in CASES.lines().skip(1) {
        let (meant, objects) = case.split_once(' ').unwrap();
        let objects = PRESENT.lines().skip(1).chain(objects.split(" ; "));
        let objects: Vec<String> = objects.map(manifest).collect();
        let files = folder(&[("all.yaml", &objects.join("\n---\n"))]);
        let checked = run(dunnage()
            .current_dir(&files)
            .args(["check", "all.yaml", "-o=json"]))
        .json();
        assert_eq!(checked["objects"], objects.len(), "{case}");
        let mut found = checked["diagnostics"].as_array().unwrap().clone();
        found.retain(|each| {
            each["code"] == "dangling-reference" || each["code"] == "unmatched-selector"
        });
        assert_eq!(found.len(), usize::from(meant != "-"), "{case}: {found:#?}");
        for warning in found {
            assert_eq!(
                warning["help"],
                format!("did you mean `{meant}`?"),
                "{case}"
            );
            assert_eq!(warning["line"], 19, "{case}");
            assert!(warning["related"][0]["line"].is_u64(), "{case}");
        }
    }
}

#[test]
fn a_slip_is_found_in_a_name_that_a_kustomization_changes() {
    let pod = "container envFrom: [{configMapRef: {name: setings}}, {secretRef: {name: logins}}, \
        {secretRef: {name: outside}}]";
    let base = "namePrefix: a-\nresources: [pod.yaml]\nconfigMapGenerator: [{name: settings}]";
    let files = folder(&[
        ("base/kustomization.yaml", base),
        ("base/pod.yaml", &manifest(pod)),
        (
            "kustomization.yaml",
            "nameSuffix: -b\nresources: [base, login.yaml]",
        ),
        (
            "login.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: login}}",
        ),
        (
            "patch.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: login-b}, type: Opaque}",
        ),
    ]);
    let arguments = ["check", ".", "--patch=patch.yaml", "-o=json"];
    let checked = run(dunnage().current_dir(&files).args(arguments)).json();
    let found = checked["diagnostics"].as_array().unwrap().iter();
    let found = found.filter(|each| each["code"] == "dangling-reference");
    assert_eq!(
        Vec::from_iter(found.map(|each| &each["help"])),
        ["did you mean `settings`?", "did you mean `login`?"]
    );
}

#[test]
fn a_plan_asks_the_cluster() {
    let mut sandbox = Sandbox::new("references");
    let user = |name: &str| {
        let image = format!("web\n          envFrom: [{{configMapRef: {{name: {name}}}}}]");
        deployment("web", &image, "")
    };
    let service = object(
        "v1",
        "Service",
        "web",
        "spec: {selector: {app: wbe}, ports: [{port: 80}]}",
    );
    let codes = ["dangling-reference", "unmatched-selector"];

    sandbox.objects(&[config_map("settings", ""), user("settings")]);
    sandbox
        .apply(&["--no-wait", "-v"])
        .succeeds()
        .never_says(&codes)
        .never_says(&["/pods"]);
    sandbox.objects(&[config_map("setting", ""), user("settings")]);
    sandbox
        .plan(&[])
        .succeeds()
        .says(&["which this plan deletes"]);

    sandbox.objects(&[config_map("settings", ""), user("setings"), service]);
    sandbox.plan(&[]).succeeds().says(&[
        "\"setings\", which is not in the sources or on the cluster",
        "matches no Pod in the sources or on the cluster",
    ]);
    sandbox.kubectl(&["create", "configmap", "setings"]);
    sandbox.kubectl(&["run", "other", "--image=other", "--labels=app=wbe"]);
    sandbox.plan(&[]).succeeds().never_says(&codes);

    let link = Link::to(Cluster::get());
    link.carry(&mut sandbox, |line| {
        if line.contains("/setings") || line.contains("/pods") {
            Fate::Answer(403, "")
        } else {
            Fate::Pass
        }
    });
    sandbox
        .plan(&[])
        .succeeds()
        .says(&codes)
        .never_says(&["or on the cluster"]);
}
