//! Creates, updates and deletes the object.

use dunnage_engine::cluster::{Cluster, Propagation};
use dunnage_engine::standalone::{self, DeleteUntil, Presence, Written};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};
use tokio::time::Instant;

use super::arguments::Arguments;
use super::memo::{LastApplier, Memo};
use super::object;
use super::read::find;
use super::write_only::Outline;
use crate::cty::Value;
use crate::lifecycle::{self, GRACE, waiting};
use crate::provider::Call;
use crate::resource::Instance;

pub async fn apply(
    call: &Call<'_>,
    prior: &Instance,
    planned: Value,
    config: &Value,
) -> Fallible<Instance> {
    let memo = prior.memo::<Memo>().unwrap_or_default();
    let (cluster, presence) = call
        .unless_stopped(async {
            let cluster = call.known_cluster().await?;
            cluster.identity().await?;
            if prior.value.is_null() {
                return Ok((cluster, Presence::Absent));
            }
            Ok((cluster, find(call, cluster, &prior.value, &memo).await?))
        })
        .await?;
    // The plan found a Job that has run and gone, and no change to its manifest.
    if !planned.is_null() && planned.get("object") == prior.value.get("object") {
        return Ok(Instance::new(planned, &memo));
    }
    let live = presence.live();
    if planned.is_null() {
        let waiting = waiting(Arguments::read(&prior.value.to_node())?.timeouts.delete);
        if let Some(live) = live {
            let successor = memo.successor.as_ref();
            let deletion = standalone::delete(
                cluster,
                &live,
                successor,
                Propagation::Background,
                waiting,
                DeleteUntil::Gone,
            );
            call.unless_stopped(deletion).await?;
        }
        return Ok(Instance::ABSENT);
    }
    let arguments = Arguments::read(
        &planned
            .clone()
            .with("manifest_wo", config.get("manifest_wo").clone())
            .to_node(),
    )?;
    arguments.conceal_in(call);
    let timeout = if prior.value.is_null() {
        arguments.timeouts.create
    } else {
        arguments.timeouts.update
    };
    let began = Instant::now();
    let identity = cluster.identity().await?;
    let write = Write {
        call,
        cluster,
        arguments: &arguments,
        deadline: began + timeout.min(GRACE),
    };
    let Written {
        object: mut live,
        warnings,
    } = lifecycle::finish_write(call, write.run(live, &prior.value, &memo)).await?;

    // From here on the object exists, so the state goes back whatever fails.
    call.report(warnings);
    let write_only = Outline::of(&arguments.written.root, &arguments.write_only);
    let mut memo = Memo {
        cluster: identity.map(Into::into),
        last_applier: LastApplier::Dunnage,
        write_only,
        ..Memo::default()
    };
    match lifecycle::wait(call, cluster, &live, &arguments.conditions, began + timeout).await {
        Some(ready) => live = ready,
        None => memo.is_unfinished = true,
    }
    let catalog = call.catalogs().of(&live, Some(cluster)).await.ok();
    let shown = object::shown(
        &live,
        catalog.as_deref(),
        &arguments,
        &memo,
        prior.value.get("object"),
    );
    let object = object::completed(planned.get("object"), &shown);
    Ok(Instance::new(planned.with("object", object), &memo))
}

struct Write<'a> {
    call: &'a Call<'a>,
    cluster: &'a Cluster,
    arguments: &'a Arguments,
    deadline: Instant,
}

impl Write<'_> {
    async fn run(&self, live: Option<Object>, prior: &Value, memo: &Memo) -> Fallible<Written> {
        let (cluster, named) = (self.cluster, self.arguments.named());
        lifecycle::await_kind(cluster, &named, self.deadline).await?;
        let (old, stored) = (
            Object::new(prior.get("manifest").to_node()),
            object::stored(prior),
        );
        let object = self.arguments.sent(
            &*self.call.catalogs().of(&named, Some(cluster)).await?,
            live.as_ref().map(|live| (&old, live)),
        )?;
        let manifest = self.arguments.to_manifest(
            object,
            cluster,
            Some(stored.namespace()),
            memo.last_applier == LastApplier::Another,
        );
        let grace = self.deadline.saturating_duration_since(Instant::now());
        if let Some(live) = &live {
            return standalone::update(cluster, &manifest, live, grace).await;
        }
        standalone::create(cluster, &manifest, grace)
            .await
            .map_err(|errors| {
                let namespace = Some(named.namespace())
                    .filter(|namespace| !namespace.is_empty())
                    .unwrap_or(&manifest.default_namespace);
                let (api_version, kind, name) = (named.api_version(), named.kind(), named.name());
                let id = format!(
                    "apiVersion={api_version},kind={kind},namespace={namespace},name={name}"
                );
                let import = |error: Diagnostic| match error.code {
                    Code::Exists => {
                        error.help(format!("to manage it here, import it with the id {id}"))
                    }
                    _ => error,
                };
                errors.into_iter().map(import).collect()
            })
    }
}
