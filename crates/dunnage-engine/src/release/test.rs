//! Runs the test hooks of a release's deployed revision.

use std::collections::HashSet;
use std::time::Duration;

use dunnage_manifest::ObjectId;
use dunnage_render::{HookEvent, Item};
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::handle::Release;
use super::hooks::{HookPlanner, HookRunner};
use super::options::Options;
use super::reconcile::Past;
use super::store::{self, Entry};
use crate::cluster::Cluster;
use crate::event::Observer;
use crate::kinds;
use crate::object::desired::Resolver;
use crate::object::wait::{Waiter, Waiting};
use crate::sensitive::Redactor;

/// Gives the tests that passed, which are the Pods and Jobs among the hooks. The first failure ends
/// the run.
pub async fn test(
    release: &Release,
    timeout: Duration,
    observer: Observer<'_>,
) -> Fallible<Vec<ObjectId>> {
    let waiting = Waiting { timeout, observer };
    let stored = store::load_unlocked(release, waiting).await?;
    let past = Past::observed(release, stored.as_ref().map(|stored| &stored.record)).await?;
    let (release, record) = (
        &past.release,
        past.living().ok_or_else(|| release.not_found())?,
    );
    let slot = past.history.current().ok_or_else(|| {
        let message = format!(
            "release {:?} has no stored revision to take tests from",
            release.name()
        );
        Diagnostic::error(Code::NoRevision, message).help("its next apply stores one")
    })?;
    let body = slot.load(release).await?;
    let items = body.items().ok_or_else(|| slot.damaged(release))?;
    let (cluster, objects) = (
        Cluster::new(release.client.clone()),
        items.iter().map(Item::object),
    );
    let discovery = cluster.discovery().await?;
    let resolver = Resolver::new(&discovery, objects.clone(), release.namespace(), &[]);
    let members: HashSet<ObjectId> = record.inventory.iter().map(Entry::id).collect();
    let planner = HookPlanner::new(release, &cluster, &members, &Options::default());
    let hooks = items.iter().filter_map(Item::as_hook);
    let hooks = planner.plan(hooks, HookEvent::Test, &resolver).await?;
    let redactor = Redactor::of_patterns(body.extras().sensitive).with_secrets(objects);
    let waiter = Waiter::new(&release.client, Some(&release.id), &redactor, waiting);
    let runner = HookRunner {
        planner,
        waiter: &waiter,
        redactor: &redactor,
        webhooks: &[],
    };
    runner.run(&hooks).await?;
    let tests = hooks
        .iter()
        .map(|hook| hook.sent())
        .filter(|hook| kinds::runs_once(hook));
    Ok(tests.map(|test| test.id()).collect())
}
