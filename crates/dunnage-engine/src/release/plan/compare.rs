//! Compares a desired state with the cluster.

use std::collections::{BTreeMap, HashSet};

use dunnage_cluster::CONCURRENCY;
use dunnage_manifest::{Object, ObjectId};
use dunnage_render::Item;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy, Severity, has_errors};
use futures::{StreamExt, stream};

use super::comparison::Comparison;
use super::deferred::DeferredErrors;
use super::object_planner::ObjectPlanner;
use super::stored_manifests::StoredManifests;
use super::unmatched::unmatched_rules;
use super::work::{Member, Operation, ReleaseNamespace};
use crate::cluster::{Cluster, check_references, schemas};
use crate::kinds;
use crate::object::deletion::Gate;
use crate::object::desired::{DesiredObject, Resolver};
use crate::object::fields::HELM;
use crate::object::marks::PART_OF;
use crate::object::read::read_desired;
use crate::release::desired::DesiredState;
use crate::release::handle::Release;
use crate::release::options::Options;
use crate::release::prune::{Afterwards, prune};
use crate::release::revision::Revision;
use crate::release::store::{Entry, History, Record};
use crate::sensitive::Redactor;

/// What a desired state is compared with.
#[derive(Clone, Copy)]
pub(in crate::release) struct Baseline<'a> {
    pub release: &'a Release,
    pub cluster: &'a Cluster,
    pub options: &'a Options,
    pub record: Option<&'a Record>,
    pub history: &'a History,
    /// These members stay as they are, even if they are no longer desired.
    pub spared: &'a [Entry],
    /// Whether the members are to be Helm's too.
    pub is_for_helm: bool,
    pub has_namespace: bool,
}

impl<'a> Baseline<'a> {
    /// Checks the objects against the cluster's schemas, and then plans each.
    pub(in crate::release) async fn compare(self, desired: &DesiredState) -> Fallible<Comparison> {
        let mut compared = self.check_and_compare(desired).await;
        // The schemas' messages and the chart's own may quote what it made from a secret.
        let (Ok(Comparison {
            diagnostics: said, ..
        })
        | Err(said)) = &mut compared;
        let redactor = desired.redactor();
        said.iter_mut()
            .for_each(|diagnostic| redactor.diagnostic(diagnostic));
        compared
    }

    async fn check_and_compare(self, desired: &DesiredState) -> Fallible<Comparison> {
        let mut diagnostics = desired.diagnostics.clone();
        diagnostics.extend(desired.emptiness().filter(|_| !self.options.allow_empty));
        if desired.items.is_empty() && has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        diagnostics.extend(
            schemas::check_served(self.cluster, &desired.items, &[], self.release.namespace())
                .await?,
        );
        excuse_late_kinds(&mut diagnostics, desired);
        desired.leniency.excuse(&mut diagnostics);
        let deferred = DeferredErrors::take(&mut diagnostics);
        if has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        let compared = self
            .compare_items(&desired.items, desired.redactor(), Some(&desired.revision))
            .await;
        let members = compared.iter().flat_map(|comparison| &comparison.members);
        let objects = desired.items.iter().map(Item::object);
        let objects: Vec<&Object> = objects.chain(members.filter_map(Member::live)).collect();
        diagnostics.extend(unmatched_rules(&self.options.ignore_fields, &objects));
        let removals = (compared.iter()).flat_map(|comparison| &comparison.pruning.removals);
        let leaving: Vec<&ObjectId> = removals.map(|removal| &removal.id).collect();
        let namespace = self.release.namespace();
        diagnostics
            .extend(check_references(self.cluster, &desired.items, namespace, &leaving).await);
        match compared {
            Ok(mut comparison) => {
                diagnostics.extend(deferred.unanswered(&comparison.members));
                diagnostics.extend(self.harmful_gaps(desired, &comparison));
                if has_errors(&diagnostics) {
                    return Err(diagnostics);
                }
                comparison.diagnostics.splice(0..0, diagnostics);
                Ok(comparison)
            }
            Err(mut errors) => {
                deferred.explain(&mut errors);
                // One cause, such as a lost connection, may have failed every object alike.
                let mut seen = HashSet::new();
                diagnostics.extend(
                    errors
                        .into_iter()
                        .filter(|error| seen.insert((error.message.clone(), error.span.lo))),
                );
                Err(diagnostics)
            }
        }
    }

    /// `known` hides what the render made from secret values. A destroy has no `revision`.
    pub(super) async fn compare_items(
        self,
        items: &[Item],
        known: Redactor,
        revision: Option<&Revision>,
    ) -> Fallible<Comparison> {
        let Baseline {
            release,
            cluster,
            options,
            ..
        } = self;
        let afterwards = revision.map_or(Afterwards::Destroyed, |_| Afterwards::Deployed);
        let members = self.members(items).await?;
        let namespace = self.namespace(&members)?;
        let is_readable = |member: &&DesiredObject| {
            self.has_namespace || member.id.namespace != release.namespace()
        };
        let readable = members.iter().filter(is_readable);
        let mut listed = read_desired(&release.client, &release.id, readable).await?;
        let mut staying: HashSet<ObjectId> =
            members.iter().map(|member| member.id.clone()).collect();
        staying.extend(self.spared.iter().map(Entry::id));
        let gate = Gate::new(
            &release.client,
            Some(&release.id),
            options.data_policy(),
            &staying,
        );
        let pruning = prune(
            cluster,
            &release.id,
            &gate,
            self.inventory(),
            &staying,
            afterwards,
        )
        .await?;
        let known = known.and(self.record.map(Record::redactor).unwrap_or_default());
        let mut redactor = known
            .clone()
            .with_secrets(items.iter().map(Item::object).chain(listed.values()));

        // Namespaces go first, since what is in a new one cannot be asked about.
        let mut planner = ObjectPlanner {
            release,
            options,
            members: &members,
            inventory: self
                .inventory()
                .iter()
                .map(|entry| (entry.id(), entry))
                .collect(),
            stored: StoredManifests::new(release, self.history),
            gate: &gate,
            redactor: &redactor,
            new_namespaces: self.new_namespaces(namespace),
        };
        if let Some(revision) = revision {
            planner
                .new_namespaces
                .extend(self.namespaces_from_hooks(items, revision).await?);
        }
        let mut plans = BTreeMap::new();
        let (namespaces, rest): (Vec<usize>, Vec<usize>) =
            (0..members.len()).partition(|&index| kinds::is_namespace(&members[index].id));
        for batch in [namespaces, rest] {
            let batch = batch
                .into_iter()
                .map(|index| (index, listed.remove(&members[index].id)));
            let planned = stream::iter(batch)
                .map(async |(index, live)| (index, planner.plan(&members[index], live).await));
            for (index, plan) in planned
                .buffer_unordered(CONCURRENCY)
                .collect::<Vec<_>>()
                .await
            {
                let is_created = plan
                    .as_ref()
                    .is_ok_and(|plan| matches!(plan.operation, Operation::Create { .. }));
                if is_created && kinds::is_namespace(&members[index].id) {
                    planner
                        .new_namespaces
                        .insert(members[index].id.name.clone());
                }
                plans.insert(index, plan);
            }
        }
        // The old side of a diff may hold a value of any Secret that was there before.
        if plans.values().flatten().any(|plan| !plan.fields.is_empty()) {
            let hooks = self.live_hook_secrets(items).await;
            let overwritten = plans
                .values()
                .flatten()
                .filter_map(|plan| plan.operation.existing())
                .map(|existing| &existing.object);
            let removed = pruning
                .removals
                .iter()
                .map(|removal| removal.deletion.live());
            redactor = known.with_secrets(
                items
                    .iter()
                    .map(Item::object)
                    .chain(overwritten)
                    .chain(removed)
                    .chain(&hooks),
            );
        }
        Comparison::new(
            namespace,
            members.into_iter().zip(plans.into_values()),
            pruning,
            redactor,
        )
    }

    pub(super) fn inventory(self) -> &'a [Entry] {
        self.record.map_or(&[], |record| &record.inventory)
    }

    /// Gives the namespace that the flag creates, if there is one.
    pub(super) fn new_namespaces(self, namespace: ReleaseNamespace) -> HashSet<String> {
        let created = (namespace == ReleaseNamespace::Created).then(|| self.release.namespace());
        created.into_iter().map(Into::into).collect()
    }

    async fn members(self, items: &[Item]) -> Fallible<Vec<DesiredObject>> {
        let (discovery, release) = (self.cluster.discovery().await?, &self.release.id);
        let resolver = Resolver::new(
            &discovery,
            items.iter().map(Item::object),
            &release.namespace,
            &self.options.ignore_fields,
        );
        let (mut members, mut errors, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let record_id = release.record_id();
        for item in items.iter().filter(|item| item.as_hook().is_none()) {
            let refuse = |why: &str| {
                item.object().blame(Diagnostic::error(
                    Code::BadName,
                    format!("{} {why}", item.object().subject()),
                ))
            };
            match resolver.resolve(item.object()) {
                Ok(member) if member.id.name.is_empty() => {
                    errors.push(refuse("has no `metadata.name`"))
                }
                Ok(member) if member.id == record_id => {
                    errors.push(refuse("has the name of the release's record"))
                }
                // The check has refused copies that differ.
                Ok(member) if !seen.insert(member.id.clone()) => {}
                Ok(mut member) => {
                    member
                        .object
                        .root
                        .set_at(&["metadata", "labels", PART_OF], release.apply_set.as_str());
                    if self.is_for_helm && matches!(item, Item::Object(_)) {
                        release.add_helms_marks(&mut member.object);
                    }
                    if self.is_for_helm {
                        member.manager = HELM.into();
                    }
                    members.push(DesiredObject {
                        is_shareable: matches!(item, Item::ChartCrd(_)),
                        ..member
                    });
                }
                Err(error) => errors.push(error),
            }
        }
        // A selector may be meant for an object that could not be resolved.
        if errors.is_empty() {
            let unmatched = self
                .options
                .replace
                .iter()
                .filter(|selector| !members.iter().any(|member| selector.matches(&member.id)));
            errors.extend(unmatched.map(|selector| {
                Diagnostic::error(
                    Code::Usage,
                    format!(
                        "{selector}, which is to be replaced, matches no object in the sources"
                    ),
                )
            }));
        }
        if errors.is_empty() {
            Ok(members)
        } else {
            Err(errors)
        }
    }

    fn namespace(self, members: &[DesiredObject]) -> Result<ReleaseNamespace, Diagnostic> {
        let id = self.release.id.namespace_id();
        if self.has_namespace {
            Ok(ReleaseNamespace::Exists)
        } else if let Some(index) = members.iter().position(|member| member.id == id) {
            Ok(ReleaseNamespace::Member(index))
        } else if self.options.create_namespace {
            Ok(ReleaseNamespace::Created)
        } else {
            let message = format!("the release's namespace {:?} does not exist", id.name);
            Err(Diagnostic::error(Code::NoNamespace, message).remedy(Remedy::CreateNamespace))
        }
    }

    /// Gives the namespaces that do not exist, and that a hook creates before the members are
    /// written.
    async fn namespaces_from_hooks(
        self,
        items: &[Item],
        revision: &Revision,
    ) -> Fallible<Vec<String>> {
        let [event, _] = revision.hook_events();
        let hooks = items
            .iter()
            .filter_map(Item::as_hook)
            .filter(|_| !self.options.no_hooks);
        let mut names = Vec::new();
        for hook in
            hooks.filter(|hook| hook.object.is("", "Namespace") && hook.events.contains(&event))
        {
            if self
                .cluster
                .get("v1", "Namespace", "", hook.object.name())
                .await?
                .is_none()
            {
                names.push(hook.object.name().to_owned());
            }
        }
        Ok(names)
    }

    /// A Secret that cannot be read is one whose values we cannot know to mask.
    async fn live_hook_secrets(self, items: &[Item]) -> Vec<Object> {
        let hooks = items
            .iter()
            .filter_map(Item::as_hook)
            .map(|hook| &hook.object);
        let read = async |secret: &Object| {
            let namespace = Some(secret.namespace())
                .filter(|name| !name.is_empty())
                .unwrap_or(self.release.namespace());
            self.cluster
                .get("v1", "Secret", namespace, secret.name())
                .await
                .ok()
                .flatten()
        };
        let secrets = hooks.filter(|hook| hook.is("", "Secret") && !hook.name().is_empty());
        stream::iter(secrets)
            .map(read)
            .buffer_unordered(CONCURRENCY)
            .filter_map(std::future::ready)
            .collect()
            .await
    }

    /// A part of a source that has gone missing since the last apply is an error if anything would
    /// be pruned.
    fn harmful_gaps(self, desired: &DesiredState, comparison: &Comparison) -> Vec<Diagnostic> {
        let Some(removal) = comparison.pruning.removals.first() else {
            return Vec::new();
        };
        let is_new = |gap: &&Diagnostic| {
            self.record
                .is_none_or(|record| !record.gaps.contains(&gap.message))
        };
        let as_error = |gap: &Diagnostic| {
            let mut error = gap.clone().help(format!(
                "{} would be deleted, and may have come from there; restore it, or remove it",
                removal.id
            ));
            error.severity = Severity::Error;
            error
        };
        desired.gaps.iter().filter(is_new).map(as_error).collect()
    }
}

/// A hook's kind is looked up when the hook runs, since the chart's own operator may bring it.
fn excuse_late_kinds(diagnostics: &mut [Diagnostic], desired: &DesiredState) {
    for diagnostic in diagnostics
        .iter_mut()
        .filter(|diagnostic| diagnostic.code == Code::UnknownKind)
    {
        let Some(subject) = diagnostic
            .object
            .clone()
            .filter(|subject| kinds::is_custom(&subject.api_version))
        else {
            continue;
        };
        if desired
            .hooks()
            .any(|hook| hook.object.kind() == subject.kind && hook.object.name() == subject.name)
        {
            (diagnostic.severity, diagnostic.code) = (Severity::Warning, Code::Untried);
            diagnostic.help =
                Some("it is a hook, so its kind is looked up again when it runs".into());
        }
    }
}
