//! Finds a workload's Pods, and tells those of its latest template from the rest. It makes do with
//! what the user may read.

use std::collections::BTreeMap;

use dunnage_cluster::{Client, Request, Resource};
use dunnage_manifest::Object;
use dunnage_syntax::Node;
use futures::future::join_all;

use crate::kinds;

/// Past this many workloads in a namespace, one LIST of it takes the place of one for each.
const MOST_SELECTORS: usize = 4;

/// Only a Pod of the latest template says anything about our last write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Template {
    Latest,
    Superseded,
    Unknown,
}

/// What the cluster holds around one workload.
#[derive(Default)]
pub(super) struct Surroundings {
    pub pods: Vec<(Object, Template)>,
    /// These are the warnings about the workload, its latest ReplicaSet and its Pods, newest first.
    pub events: Vec<Object>,
}

#[derive(Default)]
struct Listed {
    pods: Vec<Object>,
    replica_sets: Vec<Object>,
    events: Vec<Object>,
}

/// Gives each object's surroundings, in their order.
pub(super) async fn read(client: &Client, objects: &[&Object]) -> Vec<Surroundings> {
    let mut by_namespace: BTreeMap<&str, Vec<&Object>> = BTreeMap::new();
    for object in objects.iter().filter(|object| has_pods(object)) {
        let workloads = by_namespace.entry(object.namespace()).or_default();
        workloads.push(object);
    }
    let lists = by_namespace
        .iter()
        .map(async |(namespace, workloads)| (*namespace, list(client, namespace, workloads).await));
    let listed: BTreeMap<&str, Listed> = join_all(lists).await.into_iter().collect();
    let around = |object: &&Object| match listed.get(object.namespace()) {
        Some(listed) if has_pods(object) => listed.around(object),
        _ => Surroundings::default(),
    };
    objects.iter().map(around).collect()
}

fn has_pods(object: &Object) -> bool {
    object.is("", "Pod")
        || (object.root.at(&["spec", "template", "spec"]).is_some()
            && object.root.at(&["spec", "selector"]).is_some()
            && !object.namespace().is_empty())
}

async fn list(client: &Client, namespace: &str, workloads: &[&Object]) -> Listed {
    let list = async |request: Request| client.list(request).await.unwrap_or_default();
    let list_for = async |resource: Resource, is_owner: fn(&Object) -> bool| {
        let owners = workloads.iter().filter(|workload| is_owner(workload));
        let selectors: Option<Vec<String>> =
            owners.map(|owner| kinds::pod_selector(owner)).collect();
        let Some(selectors) = selectors.filter(|selectors| selectors.len() <= MOST_SELECTORS)
        else {
            return list(resource.list(namespace)).await;
        };
        let requests = selectors
            .iter()
            .map(|selector| list(resource.list(namespace).labelled(selector)));
        let mut found = join_all(requests).await.concat();
        found.sort_by(|one, other| one.name().cmp(other.name()));
        found.dedup_by(|one, other| one.name() == other.name());
        found
    };
    let replica_sets = Resource {
        api_version: "apps/v1".into(),
        ..Resource::core("ReplicaSet", "replicasets")
    };
    let warnings = kinds::events().list(namespace);
    let (pods, replica_sets, mut events) = futures::join!(
        list_for(kinds::pods(), |owner| !owner.is("", "Pod")),
        list_for(replica_sets, |owner| owner.is("apps", "Deployment")),
        list(warnings.with("fieldSelector", "type=Warning")),
    );
    sort_events(&mut events);
    Listed {
        pods,
        replica_sets,
        events,
    }
}

/// Puts the newest first.
pub(super) fn sort_events(events: &mut [Object]) {
    fn time(event: &Object) -> &str {
        let times = ["lastTimestamp", "eventTime"].map(|field| event.text(&[field]));
        times[0].max(times[1])
    }
    events.sort_by(|one, other| time(other).cmp(time(one)));
}

impl Listed {
    fn around(&self, workload: &Object) -> Surroundings {
        let sets: Vec<&Object> = self
            .replica_sets
            .iter()
            .filter(|set| is_owned_by(set, workload))
            .collect();
        let latest = sets.iter().find(|set| has_template_of(set, workload));
        let template_of = |pod: &Object| {
            if is_owned_by(pod, workload) {
                Some(template_of_own(pod, workload))
            } else if latest.is_some_and(|set| is_owned_by(pod, set)) {
                Some(Template::Latest)
            } else if sets.iter().any(|set| is_owned_by(pod, set)) {
                Some(Template::Superseded)
            } else {
                // The ReplicaSets cannot be read, or the workload is of a kind that we do not know.
                let is_indirect = kinds::is_custom(workload.api_version())
                    || (workload.is("apps", "Deployment") && sets.is_empty());
                (is_indirect && is_selected(pod, workload)).then_some(Template::Unknown)
            }
        };
        let pods: Vec<(Object, Template)> = if workload.is("", "Pod") {
            vec![(workload.clone(), Template::Latest)]
        } else {
            let pair = |pod: &Object| template_of(pod).map(|template| (pod.clone(), template));
            self.pods.iter().filter_map(pair).collect()
        };
        let is_relevant = |event: &&Object| {
            let subjects = pods.iter().map(|(pod, _)| pod).chain(latest.copied());
            subjects
                .chain([workload])
                .any(|subject| is_about(event, subject))
        };
        let events = self.events.iter().filter(is_relevant).cloned().collect();
        Surroundings { pods, events }
    }
}

pub(super) fn is_about(event: &Object, subject: &Object) -> bool {
    event.text(&["involvedObject", "uid"]) == kinds::uid(subject)
}

fn is_owned_by(object: &Object, owner: &Object) -> bool {
    let mut owners = object
        .root
        .items_at(&["metadata", "ownerReferences"])
        .iter();
    owners.any(|reference| reference.str_at(&["uid"]) == Some(kinds::uid(owner)))
}

fn is_selected(pod: &Object, workload: &Object) -> bool {
    let labels = workload.root.at(&["spec", "selector", "matchLabels"]);
    let labels = labels.map_or(&[][..], Node::entries);
    let has = |(key, value): &(dunnage_syntax::Key, Node)| pod.label(&key.name) == value.as_str();
    !labels.is_empty() && labels.iter().all(has)
}

/// The Deployment's revision annotation will not do. It lags while a `Recreate` stops the old Pods.
fn has_template_of(set: &Object, deployment: &Object) -> bool {
    let [own, wanted] = [set, deployment].map(|object| {
        let mut template = object.root.at(&["spec", "template"])?.clone();
        template.remove_at(&["metadata", "labels", "pod-template-hash"]);
        Some(template)
    });
    own == wanted
}

fn template_of_own(pod: &Object, owner: &Object) -> Template {
    let (own, latest) = match (owner.group(), owner.kind()) {
        ("apps", "StatefulSet") => {
            let observed = owner.root.at(&["status", "observedGeneration"]);
            let is_observed = observed.and_then(Node::as_int) >= kinds::generation(owner);
            let latest = owner.root.str_at(&["status", "updateRevision"]);
            let own = pod.label("controller-revision-hash");
            (own, latest.filter(|_| is_observed))
        }
        ("apps", "DaemonSet") => (
            pod.label("pod-template-generation"),
            owner.annotation("deprecated.daemonset.template.generation"),
        ),
        ("batch", "Job") | ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            return Template::Latest;
        }
        _ => (None, None),
    };
    match own.zip(latest) {
        Some((own, latest)) if own == latest => Template::Latest,
        Some(_) => Template::Superseded,
        None => Template::Unknown,
    }
}

impl Surroundings {
    /// Finds the Pod of an earlier template that a StatefulSet waits for. The controller replaces
    /// no Pod while one is not ready, not even that one.
    pub(super) fn blocking_pod(&self, set: &Object) -> Option<&Object> {
        let strategy = set.text(&["spec", "updateStrategy", "type"]);
        if !set.is("apps", "StatefulSet") || strategy == "OnDelete" {
            return None;
        }
        let number = |keys: &[&str]| set.root.at(keys).and_then(Node::as_int);
        let start = number(&["spec", "ordinals", "start"]).unwrap_or(0);
        let partition = number(&["spec", "updateStrategy", "rollingUpdate", "partition"]);
        let updated = partition.unwrap_or(0)..number(&["spec", "replicas"]).unwrap_or(1);
        let unready = self.pods.iter().filter(|(pod, _)| !is_ready(pod));
        let numbered = unready.filter_map(|(pod, template)| {
            let ordinal: i64 = pod.name().rsplit('-').next()?.parse().ok()?;
            Some((ordinal.saturating_sub(start), pod, *template))
        });
        let (index, pod, template) = numbered.min_by_key(|(index, ..)| *index)?;
        (template == Template::Superseded
            && updated.contains(&index)
            && !kinds::is_terminating(pod))
        .then_some(pod)
    }
}

pub(super) fn is_ready(pod: &Object) -> bool {
    let mut conditions = pod.root.items_at(&["status", "conditions"]).iter();
    conditions.any(|condition| {
        condition.str_at(&["type"]) == Some("Ready")
            && condition.str_at(&["status"]) == Some("True")
    })
}
