//! Says which objects must be ready before which.
//!
//! A front end waits for an object to be ready before it starts on those that follow it. So a
//! release's waves will not do: a workload may become ready only through a later object, such as
//! the Certificate that makes its Secret. An object follows only what it names, and only where that
//! cannot be waiting for it in turn.

use std::collections::{BTreeSet, HashMap};

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Diagnostic, Node};

use crate::kinds::{self, RBAC, Stage};
use crate::order::{Graph, Order};

pub struct Place {
    /// The object's index.
    pub index: usize,
    /// The indices of those that it follows.
    pub after: BTreeSet<usize>,
}

/// Puts each object after those that it follows. The objects must have their namespaces.
pub fn arrange(objects: &[Object], diagnostics: &mut Vec<Diagnostic>) -> Vec<Place> {
    let index = Index::of(objects, Graph::new(objects.iter().collect(), diagnostics));
    match index.graph.order(|at| index.helpers(at)) {
        Ok(Order { waves, after }) => {
            let place = |(index, after): (usize, Vec<usize>)| Place {
                index,
                after: after.into_iter().collect(),
            };
            let mut places: Vec<Place> = after.into_iter().enumerate().map(place).collect();
            places.sort_by_key(|place| waves[place.index]);
            places
        }
        Err(cycle) => {
            diagnostics.push(cycle);
            Vec::new()
        }
    }
}

struct Index<'a> {
    objects: &'a [Object],
    stages: Vec<Stage>,
    graph: Graph<'a>,
    webhooks: Vec<usize>,
    /// The accounts, roles and configuration that are ready as soon as they exist, by name.
    support: HashMap<&'a str, Vec<usize>>,
    /// They are keyed by an account's namespace and name.
    bindings: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// The workloads whose accounts have rights to an API group.
    controllers: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    fn of(objects: &'a [Object], graph: Graph<'a>) -> Index<'a> {
        let ids: Vec<ObjectId> = objects.iter().map(Object::id).collect();
        let chosen =
            |test: fn(&ObjectId) -> bool| (0..ids.len()).filter(|&at| test(&ids[at])).collect();
        let mut index = Index {
            objects,
            stages: ids.iter().map(kinds::stage).collect(),
            graph,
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
            .filter(|(_, object)| object.group() == "apps")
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

    /// Gives what had better be there first, and outlive the object.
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
                self.graph
                    .crd_of(object)
                    .and(self.controllers.get(object.group()))
                    .into_iter()
                    .flatten(),
            );
        }
        found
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
        self.graph
            .position(&ObjectId::new(RBAC, kind, namespace, name))
            .map(|at| &self.objects[at])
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
