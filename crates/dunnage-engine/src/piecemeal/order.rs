//! Says which objects must be ready before which.
//!
//! A front end waits for an object to be ready before it starts on those that follow it. So a release's waves will
//! not do: a workload may become ready only through a later object, such as the Certificate that makes its Secret.
//! An object follows only what it names, and only where that cannot be waiting for it in turn.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use dunnage_manifest::{Object, ObjectId, split_api_version};
use dunnage_schema::{BuiltInKind, built_in_kinds};
use dunnage_syntax::{Diagnostic, Node};

use crate::kinds::{self, RBAC, Stage};
use crate::plan::order::{cycle_error, declared, waves};

static BUILT_IN: LazyLock<Vec<BuiltInKind>> = LazyLock::new(built_in_kinds);

pub struct Place {
    /// The object's index.
    pub index: usize,
    /// The indices of those that it follows.
    pub after: BTreeSet<usize>,
}

/// Whether the object's kind is namespaced, if it is built in or one of `crds` defines it.
pub fn scope_of<'a>(object: &Object, mut crds: impl Iterator<Item = &'a Object>) -> Option<bool> {
    let is_its_kind =
        |it: &&BuiltInKind| it.kind == object.kind() && it.api_version == object.api_version();
    let defined = || {
        crds.find(|crd| defines(crd, object))
            .map(|crd| crd.text(&["spec", "scope"]) != "Cluster")
    };
    BUILT_IN
        .iter()
        .find(is_its_kind)
        .map(|it| it.namespaced)
        .or_else(defined)
}

/// Whether only a CRD or an extension server could bring objects of this API version.
pub fn is_custom(api_version: &str) -> bool {
    let group = split_api_version(api_version).0;
    group.contains('.')
        && !BUILT_IN
            .iter()
            .any(|it| split_api_version(it.api_version).0 == group)
}

fn defines(crd: &Object, object: &Object) -> bool {
    crd.text(&["spec", "names", "kind"]) == object.kind()
        && crd.text(&["spec", "group"]) == object.group()
}

/// The objects in an order in which each comes after those that it follows. They must have their namespaces.
pub fn arrange(objects: &[Object], diagnostics: &mut Vec<Diagnostic>) -> Vec<Place> {
    let index = Index::of(objects);
    let mut needed: Vec<Vec<usize>> = Vec::new();
    for object in objects {
        needed.push(
            [
                index.holders(object),
                declared(object, &index.positions, diagnostics),
            ]
            .concat(),
        );
    }
    let guessed = |(at, needed): (usize, &Vec<usize>)| [needed.clone(), index.helpers(at)].concat();
    let all: Vec<Vec<usize>> = needed.iter().enumerate().map(guessed).collect();
    let stages: Vec<u32> = index.stages.iter().map(|&stage| stage as u32).collect();
    // What the user declares beats what is guessed.
    let ordered = waves(&stages, &all)
        .map(|waves| (waves, &all))
        .or_else(|_| Ok((waves(&stages, &needed)?, &needed)));
    match ordered {
        Ok((waves, edges)) => {
            let place = |(index, after): (usize, &Vec<usize>)| Place {
                index,
                after: after.iter().copied().collect(),
            };
            let mut places: Vec<Place> = edges.iter().enumerate().map(place).collect();
            places.sort_by_key(|place| waves[place.index]);
            places
        }
        Err::<_, Vec<usize>>(cycle) => {
            diagnostics.extend(cycle_error(
                &cycle.iter().map(|&at| &objects[at]).collect::<Vec<_>>(),
            ));
            Vec::new()
        }
    }
}

struct Index<'a> {
    objects: &'a [Object],
    stages: Vec<Stage>,
    positions: HashMap<ObjectId, usize>,
    crds: Vec<usize>,
    webhooks: Vec<usize>,
    /// The accounts, roles and configuration that are ready as soon as they exist, by name.
    support: HashMap<&'a str, Vec<usize>>,
    /// By an account's namespace and name.
    bindings: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// The workloads whose accounts have rights to an API group.
    controllers: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    fn of(objects: &'a [Object]) -> Index<'a> {
        let ids: Vec<ObjectId> = objects.iter().map(Object::id).collect();
        let chosen =
            |test: fn(&ObjectId) -> bool| (0..ids.len()).filter(|&at| test(&ids[at])).collect();
        let mut index = Index {
            objects,
            stages: ids.iter().map(kinds::stage).collect(),
            positions: ids.iter().cloned().zip(0..).collect(),
            crds: chosen(kinds::is_crd),
            webhooks: chosen(kinds::is_webhook_configuration),
            support: HashMap::new(),
            bindings: HashMap::new(),
            controllers: HashMap::new(),
        };
        for (at, object) in objects.iter().enumerate() {
            let may_wait = object.is("", "Service") || object.is("", "PersistentVolumeClaim");
            if index.stages[at] == Stage::Support && !may_wait {
                index.support.entry(object.name()).or_default().push(at);
            }
            for subject in object
                .root
                .items_at(&["subjects"])
                .iter()
                .filter(|_| index.stages[at] == Stage::Bindings)
            {
                let namespace = subject.str_at(&["namespace"]).unwrap_or(object.namespace());
                index
                    .bindings
                    .entry((namespace, subject.str_at(&["name"]).unwrap_or_default()))
                    .or_default()
                    .push(at);
            }
        }
        for (at, workload) in objects
            .iter()
            .enumerate()
            .filter(|(_, it)| it.group() == "apps")
        {
            let roles = index
                .bindings_of(workload)
                .iter()
                .filter_map(|&binding| index.role_of(&objects[binding]));
            let rules = roles.flat_map(|role| role.root.items_at(&["rules"]));
            let groups: BTreeSet<&str> = rules
                .flat_map(|rule| rule.items_at(&["apiGroups"]))
                .filter_map(Node::as_str)
                .collect();
            groups
                .into_iter()
                .for_each(|group| index.controllers.entry(group).or_default().push(at));
        }
        index
    }

    /// The object's namespace and CRD, and a token's account.
    fn holders(&self, object: &Object) -> Vec<usize> {
        let namespace = self
            .positions
            .get(&kinds::namespace_id(object.namespace()))
            .copied();
        let account =
            kinds::account_of_token(object).and_then(|id| self.positions.get(&id).copied());
        namespace
            .into_iter()
            .chain(self.crd_of(object))
            .chain(account)
            .collect()
    }

    /// What had better be there first, and outlive the object.
    fn helpers(&self, at: usize) -> Vec<usize> {
        let (object, mut found) = (&self.objects[at], Vec::new());
        if self.stages[at] <= Stage::Support {
            return found;
        }
        let is_in_reach = |other: &&usize| {
            let namespace = self.objects[**other].namespace();
            namespace.is_empty() || object.namespace().is_empty() || namespace == object.namespace()
        };
        for (_, field) in object
            .root
            .entries()
            .iter()
            .filter(|(key, _)| &*key.name != "metadata")
        {
            each_text(field, &mut |text| {
                found.extend(
                    self.support
                        .get(text)
                        .into_iter()
                        .flatten()
                        .filter(is_in_reach),
                )
            });
        }
        found.extend(self.bindings_of(object));
        if self.stages[at] == Stage::Custom {
            found.extend(&self.webhooks);
            // An operator that comes with its CRD must outlive the objects that it has to finalise.
            found.extend(
                self.crd_of(object)
                    .and(self.controllers.get(object.group()))
                    .into_iter()
                    .flatten(),
            );
        }
        found
    }

    fn crd_of(&self, object: &Object) -> Option<usize> {
        self.crds
            .iter()
            .copied()
            .find(|&crd| defines(&self.objects[crd], object))
    }

    fn bindings_of(&self, workload: &'a Object) -> &[usize] {
        let pods = [
            &["spec"][..],
            &["spec", "template", "spec"],
            &["spec", "jobTemplate", "spec", "template", "spec"],
        ];
        let account = pods
            .into_iter()
            .find_map(|keys| workload.root.at(keys)?.str_at(&["serviceAccountName"]));
        account
            .and_then(|name| self.bindings.get(&(workload.namespace(), name)))
            .map_or(&[], Vec::as_slice)
    }

    fn role_of(&self, binding: &Object) -> Option<&'a Object> {
        let [kind, name] = ["kind", "name"].map(|field| binding.text(&["roleRef", field]));
        let namespace = if kind == "Role" {
            binding.namespace()
        } else {
            ""
        };
        self.positions
            .get(&ObjectId::new(RBAC, kind, namespace, name))
            .map(|&at| &self.objects[at])
    }
}

fn each_text(node: &Node, visit: &mut impl FnMut(&str)) {
    node.as_str().into_iter().for_each(&mut *visit);
    node.items()
        .iter()
        .chain(node.entries().iter().map(|(_, value)| value))
        .for_each(|child| each_text(child, visit));
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::{Span, yaml};

    use super::*;

    /// Each object's name, and the names of those that it follows.
    fn arranged(text: &str) -> (Vec<String>, Vec<Diagnostic>) {
        let documents = yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl).documents;
        let (objects, mut diagnostics): (Vec<_>, _) =
            (documents.into_iter().map(Object::new).collect(), Vec::new());
        let describe = |place: &Place| {
            let names: Vec<&str> = place.after.iter().map(|&at| objects[at].name()).collect();
            format!("{}: {}", objects[place.index].name(), names.join(" "))
        };
        (
            arrange(&objects, &mut diagnostics)
                .iter()
                .map(describe)
                .collect(),
            diagnostics,
        )
    }

    #[test]
    fn nothing_follows_what_may_be_waiting_for_it() {
        let text = "
{apiVersion: a.io/v1, kind: Widget, metadata: {name: own}}
---
{apiVersion: cert.io/v1, kind: Certificate, metadata: {name: foreign, namespace: home}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, namespace: home},
 spec: {template: {spec: {serviceAccountName: account, volumes: [settings, claim]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: binding},
 roleRef: {kind: ClusterRole, name: role}, subjects: [{name: account, namespace: home}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role},
 rules: [{apiGroups: [a.io, cert.io]}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: home}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim, namespace: home}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd},
 spec: {group: a.io, names: {kind: Widget}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: home}}";
        let expected = [
            "crd: ",
            "home: ",
            "role: ",
            "settings: home",
            "claim: home",
            "binding: role",
            "operator: binding settings home",
            "own: operator crd",
            "foreign: home",
        ];
        assert_eq!(
            arranged(text),
            (expected.map(String::from).to_vec(), Vec::new())
        );
    }

    #[test]
    fn a_declared_order_beats_a_guess_and_a_cycle_is_refused() {
        let map = "{apiVersion: v1, kind: ConfigMap,
 metadata: {name: map, annotations: {config.kubernetes.io/depends-on: /Pod/pod}}}\n---\n";
        let (order, _) = arranged(&format!(
            "{map}{{apiVersion: v1, kind: Pod, metadata: {{name: pod}}, spec: [map]}}"
        ));
        assert_eq!(order, ["pod: ", "map: pod"]);
        let pod = "{apiVersion: v1, kind: Pod,
 metadata: {name: pod, annotations: {config.kubernetes.io/depends-on: /ConfigMap/map}}}";
        assert!(
            arranged(&format!("{map}{pod}")).1[0]
                .message
                .contains("cycle")
        );
    }
}
