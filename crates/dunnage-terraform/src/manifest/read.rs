//! Brings a state up to date.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::fields::applied_part;
use dunnage_engine::standalone::{self, Manifest, Presence, Stored};
use dunnage_manifest::Object;
use dunnage_schema::Catalog;
use dunnage_syntax::{Fallible, Node};

use super::arguments::Arguments;
use super::masking::{Screen, unmasked};
use super::memo::{LastApplier, Memo};
use super::{object, write_only};
use crate::cty::Value;
use crate::provider::Call;
use crate::resource::Instance;

/// This manager owns nothing, so an apply in its name would remove nothing.
const ONLOOKER: &str = "dunnage-dry-run";

/// Gives `object` this provider's form, which hashicorp/kubernetes' states lack: theirs has a
/// Secret's data, too.
pub fn upgrade(state: Value) -> Fallible<Value> {
    let (stored, arguments) = (object::stored(&state), Arguments::read(&state.to_node())?);
    let object = object::shown(&stored, None, &arguments, &Memo::default(), &Value::NULL);
    Ok(state.with("object", object))
}

pub async fn read(call: &Call<'_>, state: Instance) -> Fallible<Instance> {
    let Some(cluster) = call.cluster().await? else {
        return Ok(state);
    };
    let mut memo = Memo {
        successor: None,
        ..state.memo().unwrap_or_default()
    };
    let live = match find(call, cluster, &state.value, &memo).await? {
        Presence::Live(live) => live,
        Presence::Done(job) => {
            let status = Value::from_node(job.root.get("status").unwrap_or(&Node::NULL));
            let object = state.value.get("object").clone().with("status", status);
            return Ok(Instance::new(state.value.with("object", object), &memo));
        }
        Presence::Absent | Presence::Elsewhere(_) => return Ok(Instance::ABSENT),
    };
    memo.cluster = cluster.identity().await?.map(Into::into).or(memo.cluster);

    let mut arguments = Arguments::read(&state.value.to_node())?;
    arguments.conceal_in(call);
    let catalog = call.catalogs().of(&live, Some(cluster)).await?;
    let screen = Screen {
        hidden: &arguments.hidden(&live),
        ignored: &arguments.computed,
    };
    let manifest = if arguments.written.root.is_null() {
        memo.last_applier = LastApplier::Another;
        Value::from_node(&screen.pass(&Node::NULL, &applied_part(&live).root))
    } else {
        let (before, after) = drift(cluster, &arguments, &memo, &catalog, &live).await?;
        state
            .value
            .get("manifest")
            .patched(&before, &screen.pass(&before, &after))
    };
    arguments.written = Object::new(manifest.to_node());
    let object = object::shown(
        &live,
        Some(&catalog),
        &arguments,
        &memo,
        state.value.get("object"),
    );
    Ok(Instance::new(
        state
            .value
            .with("manifest", manifest)
            .with("object", object),
        &memo,
    ))
}

/// Finds the object that a state stands for. One on another cluster is absent, with a warning.
pub(super) async fn find(
    call: &Call<'_>,
    cluster: &Cluster,
    state: &Value,
    memo: &Memo,
) -> Fallible<Presence> {
    let stored = Stored {
        object: &object::stored(state),
        cluster: memo.cluster.as_deref(),
        is_unfinished: memo.is_unfinished,
    };
    let presence = standalone::find(cluster, stored).await?;
    if let Presence::Elsewhere(warning) = &presence {
        call.report([warning.clone()]);
    }
    Ok(presence)
}

/// The manifest as it was sent, and the same with its drifted values. Neither has a write-only
/// value.
async fn drift(
    cluster: &Cluster,
    arguments: &Arguments,
    memo: &Memo,
    catalog: &Catalog,
    live: &Object,
) -> Fallible<(Node, Node)> {
    let mut sent = catalog.coerced(&unmasked(&arguments.written, live));
    // The write-only values are not at hand, so the live ones stand in for them.
    if let Some(outline) = &memo.write_only {
        write_only::merge(&mut sent.root, &outline.extract(&live.root));
    }
    let mut before = sent.root.clone();
    let manifest = arguments.to_manifest(sent, cluster, Some(live.namespace()), false);
    let mut after = standalone::drift(cluster, &manifest, live).await?;
    if after != before && memo.last_applier != LastApplier::Dunnage {
        // A migration or an import changes nothing, so what only the earlier tool set waits for the
        // next update.
        after = standalone::drift(
            cluster,
            &Manifest {
                manager: ONLOOKER.into(),
                ..manifest
            },
            live,
        )
        .await?;
    }
    if let Some(outline) = &memo.write_only {
        outline.remove(&mut before);
        outline.remove(&mut after);
    }
    Ok((before, after))
}
