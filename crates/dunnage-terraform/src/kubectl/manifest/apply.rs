//! Creates, updates and deletes the object.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::standalone::{self, DeleteUntil, Presence, Route};
use dunnage_manifest::Object;
use dunnage_syntax::Fallible;
use tokio::time::Instant;

use super::arguments::{Arguments, Rollouts};
use super::body::Body;
use super::fingerprint::{FINGERPRINTS, Form, fingerprint};
use super::state::{Memo, completed, needs_write};
use crate::cty::Value;
use crate::kubectl::settings;
use crate::lifecycle;
use crate::provider::Call;
use crate::resource::Instance;

pub async fn apply(
    rollouts: Rollouts,
    call: &Call<'_>,
    prior: &Instance,
    planned: Value,
) -> Fallible<Instance> {
    if planned.is_null() {
        call.unless_stopped(delete(call, prior)).await?;
        return Ok(Instance::ABSENT);
    }
    let (old, new) = (prior.value.to_node(), planned.to_node());
    let arguments = Arguments::read(&new)?.following(&old);
    let body = Body::read(call, &new)?;
    let old_body = (!old.is_null())
        .then(|| Body::read(call, &old))
        .transpose()?;
    let memo = prior.memo::<Memo>().unwrap_or_default();
    let find = async {
        let cluster = call.known_cluster().await?;
        let presence = match &old_body {
            Some(old_body) => memo.find(cluster, old_body, &old).await?,
            None => Presence::Absent,
        };
        Ok((cluster, cluster.identity().await?, presence))
    };
    let (cluster, identity, presence) = call.unless_stopped(find).await?;
    let timeout = if old.is_null() {
        arguments.create_timeout
    } else {
        arguments.update_timeout
    };
    let deadline = Instant::now() + timeout;

    let is_current = old_body
        .as_ref()
        .is_some_and(|old_body| !needs_write((&old, old_body), (&new, &body)));
    let applied = old.str_at(&[FINGERPRINTS[0]]).unwrap_or_default();
    let form = Form::of(&old);
    let (live, applied) = match presence {
        Presence::Done(job)
            if old_body
                .as_ref()
                .is_some_and(|old| old.object == body.object) =>
        {
            return Ok(Instance::new(completed(planned, &job, applied), &memo));
        }
        Presence::Live(live) if is_current => (live, applied.into()),
        presence => {
            let write = Write {
                call,
                cluster,
                arguments: &arguments,
                body: &body,
                deadline,
            };
            let old = old_body.as_ref().map(|old| &old.object);
            let live = lifecycle::finish_write(call, write.run(old, presence.live())).await?;
            let applied = fingerprint(form, &body.object, &live, &arguments.ignored).text;
            (live, applied)
        }
    };

    // From here on the object exists, so the state goes back whatever fails.
    let conditions = arguments.conditions(&live, rollouts);
    let ready = lifecycle::wait(call, cluster, &live, &conditions, deadline).await;
    let memo = Memo {
        cluster: identity.map(Into::into),
        route: Route::of(cluster, &body.object).await,
        is_unfinished: ready.is_none(),
        successor: None,
    };
    Ok(Instance::new(completed(planned, &live, &applied), &memo))
}

async fn delete(call: &Call<'_>, prior: &Instance) -> Fallible<()> {
    let (state, memo) = (
        prior.value.to_node(),
        prior.memo::<Memo>().unwrap_or_default(),
    );
    let arguments = Arguments::read(&state)?;
    if arguments.is_apply_only {
        return Ok(());
    }
    let cluster = call.known_cluster().await?;
    let Some(live) = memo
        .find(cluster, &Body::read(call, &state)?, &state)
        .await?
        .live()
    else {
        return Ok(());
    };
    let successor = memo.successor.as_ref();
    // A namesake cannot be created until the object is gone.
    let is_followed = successor.is_some_and(|successor| successor.may_be_namesake_of(&live));
    let until = if is_followed {
        DeleteUntil::Gone
    } else {
        arguments.delete_until
    };
    let waiting = lifecycle::waiting(arguments.delete_timeout);
    standalone::delete(
        cluster,
        &live,
        successor,
        arguments.propagation,
        waiting,
        until,
    )
    .await?;
    Ok(())
}

struct Write<'a> {
    call: &'a Call<'a>,
    cluster: &'a Cluster,
    arguments: &'a Arguments,
    body: &'a Body,
    deadline: Instant,
}

impl Write<'_> {
    async fn run(&self, old: Option<&Object>, live: Option<Object>) -> Fallible<Object> {
        let (call, cluster) = (self.call, self.cluster);
        let deadline = self
            .deadline
            .min(Instant::now() + settings::grace(&call.settings()));
        lifecycle::await_kind(cluster, &self.body.object, deadline).await?;
        let (sent, _) = self
            .body
            .checked(call, Some(cluster), self.arguments)
            .await?;
        let mut manifest = self.arguments.to_manifest(sent, &self.body.object, old);
        if let (Some(former), Some(live), Some(old)) = (&manifest.former_manager, &live, old) {
            manifest.inherits = !standalone::is_shared(live, former, &old.root);
        }
        let grace = deadline.saturating_duration_since(Instant::now());
        let written = match live {
            Some(live) => standalone::update(cluster, &manifest, &live, grace).await?,
            None => standalone::create_or_update(cluster, &manifest, grace).await?,
        };
        call.report(written.warnings);
        Ok(written.object)
    }
}
