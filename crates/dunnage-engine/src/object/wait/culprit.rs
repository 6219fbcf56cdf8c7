//! Finds the field of a workload's manifest that is behind a Pod's trouble. The cluster names none,
//! so this goes by its messages, and gives no field where they point at none.

use dunnage_manifest::Object;
use dunnage_schema::Quantity;
use dunnage_syntax::{FieldPath, Node, Step};

use super::trouble::{Symptom, Trouble};

/// The scheduler's words for a Pod's constraints, and the fields that may have set them.
const CONSTRAINTS: [(&str, &[&str]); 6] = [
    ("node affinity/selector", &["nodeSelector"]),
    ("node affinity/selector", &["affinity", "nodeAffinity"]),
    ("pod anti-affinity", &["affinity", "podAntiAffinity"]),
    ("pod affinity", &["affinity", "podAffinity"]),
    ("topology spread", &["topologySpreadConstraints"]),
    ("untolerated taint", &["tolerations"]),
];

#[derive(Clone)]
struct Field<'a> {
    path: FieldPath,
    node: &'a Node,
}

/// The field is a scalar where there is one, since only a scalar leads on to a line of the values.
pub(super) fn culprit(manifest: &Object, trouble: &Trouble) -> Option<FieldPath> {
    let root = Field {
        path: FieldPath::default(),
        node: &manifest.root,
    };
    let pod = if manifest.is("", "Pod") {
        root.at(&["spec"])?
    } else {
        root.at(&["spec", "template", "spec"])?
    };
    let container = || {
        let name = trouble.container.as_deref()?;
        containers(&pod).find(|container| container.node.str_at(&["name"]) == Some(name))
    };
    let said = trouble.detail.as_str();
    let field = match trouble.symptom {
        Symptom::Image => container()?.at(&["image"]),
        Symptom::OutOfMemory => container()?.first_of(&[
            &["resources", "limits", "memory"],
            &["resources"],
            &["name"],
        ]),
        Symptom::Crash => container()?.first_of(&[&["args"], &["command"], &["image"]]),
        Symptom::Configuration => configuration(&pod, &container()?, said),
        Symptom::Probe if said.contains("Startup") => container()?.at(&["startupProbe"]),
        Symptom::Probe if said.contains("Liveness") => container()?.at(&["livenessProbe"]),
        Symptom::Probe => container()?.at(&["readinessProbe"]),
        Symptom::Unschedulable => scheduling(&root, &pod, said),
        Symptom::Mount => volume(&pod, said),
        Symptom::NoPod => [
            "serviceAccountName",
            "priorityClassName",
            "runtimeClassName",
        ]
        .into_iter()
        .filter_map(|name| pod.at(&[name]))
        .find(|field| said.contains(field.text()) && said.contains("found")),
        Symptom::StalePod | Symptom::Unready => None,
    };
    Some(field?.scalar().path)
}

fn containers<'a>(pod: &Field<'a>) -> impl Iterator<Item = Field<'a>> {
    let lists = [pod.items(&["initContainers"]), pod.items(&["containers"])];
    lists.into_iter().flatten()
}

/// The kubelet says `secret "db" not found` or `couldn't find key user in Secret shop/db`.
fn configuration<'a>(pod: &Field<'a>, container: &Field<'a>, said: &str) -> Option<Field<'a>> {
    if said.contains("runAsNonRoot") || said.contains("non-root") {
        let setting = ["securityContext", "runAsNonRoot"];
        return container.at(&setting).or_else(|| pod.at(&setting));
    }
    let kinds = [
        ("Secret", "secretKeyRef", "secretRef"),
        ("ConfigMap", "configMapKeyRef", "configMapRef"),
    ];
    kinds.into_iter().find_map(|(kind, by_key, whole)| {
        let (variables, sources) = (container.items(&["env"]), container.items(&["envFrom"]));
        let by_key = variables.iter().map(|item| item.at(&["valueFrom", by_key]));
        let references = by_key.chain(sources.iter().map(|item| item.at(&[whole])));
        references.flatten().find_map(|reference| {
            let name = reference.at(&["name"])?;
            if said.contains(&format!("{} {:?}", kind.to_lowercase(), name.text())) {
                return Some(name);
            }
            reference.at(&["key"]).filter(|key| {
                said.contains(&format!("key {} in {kind} ", key.text()))
                    && said.ends_with(&format!("/{}", name.text()))
            })
        })
    })
}

fn scheduling<'a>(root: &Field<'a>, pod: &Field<'a>, said: &str) -> Option<Field<'a>> {
    let lacking = said.split("Insufficient ").skip(1);
    let mut lacking = lacking.filter_map(|rest| rest.split([',', ' ']).next());
    let largest_request = |resource: &str| {
        let resource = resource.trim_end_matches('.');
        let requests = containers(pod).filter_map(|container| {
            container.first_of(&[
                &["resources", "requests", resource],
                &["resources", "limits", resource],
            ])
        });
        requests.max_by_key(|request| Quantity::of(request.node))
    };
    let claim = || {
        let claims = pod.items(&["volumes"]).into_iter();
        let mut claims = claims.filter_map(|item| item.at(&["persistentVolumeClaim", "claimName"]));
        if !said.contains("unbound immediate") {
            return claims.find(|name| name.is_quoted_in(said));
        }
        let templates = root.items(&["spec", "volumeClaimTemplates"]);
        let class = |template: &Field<'a>| {
            template.first_of(&[&["spec", "storageClassName"], &["metadata", "name"]])
        };
        templates.iter().find_map(class).or_else(|| claims.next())
    };
    let host_port = || {
        let ports = containers(pod).flat_map(|container| container.items(&["ports"]));
        ports
            .filter(|_| said.contains("free ports"))
            .find_map(|port| port.at(&["hostPort"]))
    };
    let constraint = || {
        let mut named = CONSTRAINTS.iter().filter(|(words, _)| said.contains(words));
        named.find_map(|(_, keys)| pod.at(keys))
    };
    lacking
        .find_map(largest_request)
        .or_else(claim)
        .or_else(host_port)
        .or_else(constraint)
}

/// The kubelet says `MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found`.
fn volume<'a>(pod: &Field<'a>, said: &str) -> Option<Field<'a>> {
    pod.items(&["volumes"]).into_iter().find_map(|volume| {
        let name = volume.at(&["name"])?;
        let source = volume.first_of(&[&["secret", "secretName"], &["configMap", "name"]]);
        said.contains(&format!("volume {:?}", name.text()))
            .then(|| source.unwrap_or(name))
    })
}

impl<'a> Field<'a> {
    /// A field that is null or an empty collection sets nothing, and counts as absent.
    fn at(&self, keys: &[&str]) -> Option<Field<'a>> {
        let node = self.node.at(keys)?;
        let is_collection = node.as_map().is_some() || node.as_list().is_some();
        let is_blank = node.is_null() || (is_collection && node.children().next().is_none());
        let path = FieldPath([&self.path.0[..], &FieldPath::of(keys).0].concat());
        (!is_blank).then_some(Field { path, node })
    }

    fn first_of(&self, choices: &[&[&str]]) -> Option<Field<'a>> {
        choices.iter().find_map(|keys| self.at(keys))
    }

    fn items(&self, keys: &[&str]) -> Vec<Field<'a>> {
        self.at(keys).map_or_else(Vec::new, |list| list.children())
    }

    fn children(&self) -> Vec<Field<'a>> {
        let field = |(step, node)| Field {
            path: self.path.with(step),
            node,
        };
        self.node.children().map(field).collect()
    }

    /// Goes down to the first scalar. Most charts select Linux nodes, so that is passed over.
    fn scalar(self) -> Field<'a> {
        let is_usual =
            |child: &Field| child.path.0.last() == Some(&Step::Key("kubernetes.io/os".into()));
        let first = self.children().into_iter().min_by_key(is_usual);
        first.map_or(self, Field::scalar)
    }

    fn text(&self) -> &'a str {
        self.node.as_str().unwrap_or_default()
    }

    fn is_quoted_in(&self, message: &str) -> bool {
        message.contains(&format!("{:?}", self.text()))
    }
}

#[cfg(test)]
mod tests {
    use super::super::trouble::Outlook;
    use super::Symptom::{Configuration, Mount, NoPod, OutOfMemory, Unschedulable};
    use super::*;
    use crate::testing::sample;

    #[test]
    fn the_clusters_words_lead_to_a_field() {
        let spec = "spec: {serviceAccountName: robot, nodeSelector: {kubernetes.io/os: linux, disk: ssd},
            volumes: [{name: data, persistentVolumeClaim: {claimName: disk}}, {name: tls, secret: {secretName: web}}],
            containers: [{name: side, resources: {requests: {cpu: 900m}}},
              {name: web, resources: {requests: {cpu: 2}, limits: {memory: 1Gi}}, envFrom: [{configMapRef: {name: db}}],
               env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: a}}},
                     {name: B, valueFrom: {secretKeyRef: {name: db, key: b}}}]}]}";
        for (symptom, said, expected) in [
            (OutOfMemory, "", "containers[1].resources.limits.memory"),
            (
                Configuration,
                "secret \"db\" not found",
                "containers[1].env[0].valueFrom.secretKeyRef.name",
            ),
            (
                Configuration,
                "configmap \"db\" not found",
                "containers[1].envFrom[0].configMapRef.name",
            ),
            (
                Configuration,
                "couldn't find key b in Secret shop/db",
                "containers[1].env[1].valueFrom.secretKeyRef.key",
            ),
            (
                Unschedulable,
                "1 Insufficient cpu. preemption",
                "containers[1].resources.requests.cpu",
            ),
            (
                Unschedulable,
                "didn't match Pod's node affinity/selector",
                "nodeSelector.disk",
            ),
            (
                Unschedulable,
                "persistentvolumeclaim \"disk\" not found",
                "volumes[0].persistentVolumeClaim.claimName",
            ),
            (Unschedulable, "no nodes available to schedule pods", ""),
            (
                Mount,
                "failed for volume \"tls\" : secret",
                "volumes[1].secret.secretName",
            ),
            (
                NoPod,
                "serviceaccount \"robot\" not found",
                "serviceAccountName",
            ),
        ] {
            let trouble = Trouble {
                last_words: String::new(),
                symptom,
                outlook: Outlook::Stuck,
                pod: None,
                other_pods: 0,
                container: Some("web".into()),
                detail: said.into(),
                log: None,
            };
            let path = culprit(&sample("Pod", "", spec), &trouble).unwrap_or_default();
            assert_eq!(
                path.to_string().trim_start_matches("spec."),
                expected,
                "{said}"
            );
        }
    }
}
