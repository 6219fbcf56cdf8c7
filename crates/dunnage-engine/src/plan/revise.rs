//! Takes a release from its record to its next one: which revision is rendered, which hooks run, what is stored.

use std::collections::HashSet;
use std::sync::Arc;

use dunnage_cluster::Discovery;
use dunnage_render::{Generated, Hook, HookEvent, Item, Rendered};
use dunnage_syntax::{Code, Diagnostic, has_errors};
use futures::try_join;
use jiff::Timestamp;

use super::assess::Assessor;
use super::draft::Assessment;
use super::forecast::Forecast;
use super::ownership::{HELM_NAMESPACE, HELM_RELEASE};
use super::{Pending, Plan, hooks};
use crate::record::{ChartState, Entry, MAX_PACKED_BYTES, Record, Stored};
use crate::render::Revision;
use crate::{Fallible, Goal, Input, Release, State, kinds, schemas};

impl Release {
    /// A plan that was `approved` lends its time and its random values, so that the same plan can come out again.
    pub(crate) async fn plan_from(
        &self,
        stored: Option<Stored>,
        goal: &Goal,
        approved: Option<&Plan>,
    ) -> Fallible<Plan> {
        let home_exists = async {
            if stored.is_some() {
                Ok(true)
            } else {
                self.home_exists().await
            }
        };
        let (discovery, home_exists) = try_join!(
            async { Ok(Discovery::read(&self.client).await?) },
            home_exists
        )?;
        let old = stored.map(|stored| stored.record);
        let inventory = old.as_ref().map_or(&[][..], |record| &record.inventory);
        let mut assessor = Assessor {
            release: self,
            goal,
            discovery,
            inventory,
            home_exists,
        };
        let plan = match goal {
            Goal::Deploy(input, _) => {
                assessor
                    .deploy(input, old.as_ref(), approved.map(|plan| &plan.work.intent))
                    .await?
            }
            Goal::Destroy(_) => {
                assessor
                    .destroy(old.as_ref().ok_or_else(|| self.not_found())?)
                    .await?
            }
        };
        if plan.work.intent.pack().len() > MAX_PACKED_BYTES {
            let message = format!(
                "the release's record is past the limit of {} MiB",
                MAX_PACKED_BYTES >> 20
            );
            return Err(Diagnostic::error(Code::Limit, message)
                .help("split the release in two")
                .into());
        }
        Ok(plan)
    }
}

impl Assessor<'_> {
    async fn deploy(
        &mut self,
        input: &Arc<Input>,
        old: Option<&Record>,
        approved: Option<&Record>,
    ) -> Fallible<Plan> {
        let now = approved.map_or_else(|| Timestamp::now().as_second(), |record| record.time);
        let current = old.filter(|record| record.revision > 0 && record.state != State::Destroyed);
        let mut generated = if self.goal.options().regenerate {
            Generated::default()
        } else {
            generated_by(old)
        };
        generated.extend(generated_by(approved));
        let mut revision = match current {
            Some(record) => Revision {
                number: record.revision,
                is_install: !record.installed,
                time: record.time,
                generated,
            },
            None => Revision {
                number: 1,
                is_install: true,
                time: now,
                generated,
            },
        };
        let mut rendered = self
            .release
            .render(input, &self.discovery, &revision)
            .await?;
        let mut assessment = self.check_and_assess(&rendered).await?;
        let pending = pending(&rendered, current);
        let has_changes = assessment.plan.has_changes() || pending.is_some();

        // The first render repeats the last revision, so it differs only if something else does.
        let from_helm = self.helm_release(&assessment.plan).await;
        let next = match &from_helm {
            Some((_, number)) if revision.is_install => Some(*number),
            _ => (has_changes && !revision.is_install).then(|| revision.number + 1),
        };
        if let Some(number) = next {
            revision.generated.extend(rendered.generated.clone());
            revision = Revision {
                number,
                is_install: false,
                time: now,
                ..revision
            };
            if rendered.has_chart {
                let again = self
                    .release
                    .render(input, &self.discovery, &revision)
                    .await?;
                if again.items != rendered.items || has_errors(&again.diagnostics) {
                    assessment = self.check_and_assess(&again).await?;
                }
                rendered = again;
            }
        }
        let Assessment {
            mut plan,
            inventory,
        } = assessment;
        plan.pending = pending;
        if has_changes && !self.goal.options().no_hooks {
            let events = match revision.is_install {
                true => [HookEvent::PreInstall, HookEvent::PostInstall],
                false => [HookEvent::PreUpgrade, HookEvent::PostUpgrade],
            };
            self.add_hooks(&mut plan, &rendered.items, events).await?;
        }
        plan.warnings.extend(from_helm.map(|(warning, _)| warning));
        plan.work.notes = rendered
            .notes
            .iter()
            .map(|note| plan.work.redactor.text(note))
            .collect();
        let chart = rendered.has_chart.then(|| {
            let hooks = hooks_of(&rendered);
            let (hooks_digest, delete_hooks) = (hooks::digest(&hooks), hooks::to_store(&hooks));
            ChartState {
                generated: rendered.generated.clone(),
                hooks_digest,
                delete_hooks,
            }
        });
        let outcome = Record {
            revision: revision.number,
            state: State::Applied,
            installed: true,
            time: revision.time,
            inventory,
            chart,
            owner: None,
        };
        plan.work.intent = Record {
            installed: !revision.is_install,
            ..intent(old, &outcome)
        };
        plan.work.outcome = Some(outcome);
        Ok(plan)
    }

    async fn destroy(&mut self, old: &Record) -> Fallible<Plan> {
        let stored = old
            .chart
            .iter()
            .flat_map(|chart| &chart.delete_hooks)
            .filter(|_| !self.goal.options().no_hooks);
        let items = stored
            .map(|hook| hooks::from_stored(hook).map(Item::Hook))
            .collect::<Result<Vec<_>, _>>()?;
        let Assessment {
            mut plan,
            inventory,
        } = self.assess(&items).await?;
        self.add_hooks(
            &mut plan,
            &items,
            [HookEvent::PreDelete, HookEvent::PostDelete],
        )
        .await?;
        plan.work.intent = Record {
            state: State::Destroying,
            ..old.clone()
        };
        // The data that stays may have been made with the generated passwords.
        let chart = old.chart.as_ref().map(|it| ChartState {
            generated: it.generated.clone(),
            ..ChartState::default()
        });
        let remains = Record {
            state: State::Destroyed,
            installed: false,
            inventory,
            chart,
            ..old.clone()
        };
        plan.work.outcome = Some(remains).filter(|record| !record.inventory.is_empty());
        Ok(plan)
    }

    async fn check_and_assess(&mut self, rendered: &Rendered) -> Fallible<Assessment> {
        let (client, namespace) = (&self.release.client, self.release.namespace());
        let mut diagnostics = rendered.diagnostics.clone();
        diagnostics.extend(rendered.empty_sources.iter().map(|source| {
            let help =
                "applying nothing would delete the objects that it gave before; `dunnage destroy` removes a release";
            Diagnostic::error(Code::EmptySource, format!("{source} has no objects")).help(help)
        }));
        diagnostics.extend(
            schemas::check_served(client, &mut self.discovery, &rendered.items, &[], namespace)
                .await?,
        );
        let forecast = Forecast::take(&mut diagnostics);
        if has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        match self.assess(&rendered.items).await {
            Ok(mut assessment) => {
                diagnostics.extend(forecast.unanswered(&assessment.plan.work.steps));
                if has_errors(&diagnostics) {
                    return Err(diagnostics);
                }
                assessment.plan.warnings.splice(0..0, diagnostics);
                Ok(assessment)
            }
            Err(mut errors) => {
                forecast.explain(&mut errors);
                // One cause, such as a lost connection, may have failed every object alike.
                let mut seen = HashSet::new();
                diagnostics.extend(
                    errors
                        .into_iter()
                        .filter(|it| seen.insert((it.message.clone(), it.span.lo))),
                );
                Err(diagnostics)
            }
        }
    }

    /// If the plan takes over from Helm: a warning to the user, and Helm's last revision.
    async fn helm_release(&self, plan: &Plan) -> Option<(Diagnostic, u64)> {
        let adopted = plan
            .work
            .steps
            .iter()
            .filter(|step| step.is_change())
            .filter_map(|step| step.existing.as_ref());
        let mut marked = adopted
            .filter(|existing| existing.is_adopted)
            .map(|existing| &existing.object);
        let (name, namespace) = marked.find_map(|it| {
            it.annotation(HELM_RELEASE)
                .zip(it.annotation(HELM_NAMESPACE))
        })?;
        let selector = format!("owner=helm,name={name}");
        let request = kinds::secrets()
            .list(namespace)
            .labelled(&selector)
            .metadata_only();
        let history = self.release.client.list(request).await.unwrap_or_default();
        let revision = history
            .iter()
            .filter_map(|secret| secret.label("version")?.parse().ok())
            .max();
        let message = format!(
            "Helm still lists the release {name:?}, and `helm uninstall` would delete its objects"
        );
        let help = format!(
            "after this apply, drop Helm's history with: kubectl delete secret -n {namespace} -l {selector}"
        );
        Some((
            Diagnostic::warning(Code::HelmRelease, message).help(help),
            revision.unwrap_or(1),
        ))
    }
}

fn pending(rendered: &Rendered, current: Option<&Record>) -> Option<Pending> {
    let record = current.filter(|_| rendered.has_chart)?;
    let recorded = record
        .chart
        .as_ref()
        .map_or("", |chart| &chart.hooks_digest);
    if record.state != State::Applied {
        Some(Pending::UnfinishedApply)
    } else {
        (hooks::digest(&hooks_of(rendered)) != recorded).then_some(Pending::ChangedHooks)
    }
}

/// Covers both the old release and the new, so that whichever apply comes next finds all that this one left.
fn intent(old: Option<&Record>, outcome: &Record) -> Record {
    let mut intent = Record {
        state: State::Applying,
        ..outcome.clone()
    };
    let listed: HashSet<_> = outcome.inventory.iter().map(Entry::id).collect();
    intent.inventory.extend(
        old.iter()
            .flat_map(|old| &old.inventory)
            .filter(|it| !listed.contains(&it.id()))
            .cloned(),
    );
    let mut generated = generated_by(old);
    generated.extend(generated_by(Some(outcome)));
    if !generated.is_empty() {
        intent.chart.get_or_insert_default().generated = generated;
    }
    intent
}

fn generated_by(record: Option<&Record>) -> Generated {
    record
        .and_then(|record| record.chart.as_ref())
        .map(|chart| chart.generated.clone())
        .unwrap_or_default()
}

fn hooks_of(rendered: &Rendered) -> Vec<&Hook> {
    rendered.items.iter().filter_map(Item::as_hook).collect()
}
