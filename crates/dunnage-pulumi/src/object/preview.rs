//! Previews a creation or an update.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::standalone::{self, Manifest, Preview};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Remedy, Value};

use super::address::Address;
use super::check::with_generated_name;
use super::declared::Declared;
use super::delete::preview_replacement;
use super::outputs::{Applied, outputs};
use crate::package::Package;
use crate::props::{Props, overlay};
use crate::provider::Declaration;

/// The manifest's object, in the namespace that it will be in, as far as that is known.
pub async fn placed(
    declared: &Declared<'_>,
    manifest: &Manifest,
    cluster: Option<&Cluster>,
) -> Object {
    let mut object = manifest.object.clone();
    let is_unset = object
        .root
        .at(&["metadata", "namespace"])
        .is_none_or(|namespace| namespace.is_null() || namespace.as_str() == Some(""));
    match declared.provider.scope_of(&object, cluster).await {
        Some(true) if is_unset => {
            _ = object
                .root
                .set_at(&["metadata", "namespace"], &*manifest.default_namespace)
        }
        Some(false) => _ = object.root.remove_at(&["metadata", "namespace"]),
        _ => {}
    }
    object
}

pub async fn preview_creation(
    declared: &Declared<'_>,
    declaration: &Declaration,
) -> Fallible<Props> {
    let Some(cluster) = declared.provider.cluster_if_reachable().await else {
        let expected = expected(declared, declared.object.clone(), None);
        return Ok(outputs(declared, &expected, &Applied::default(), None).await);
    };
    preview_replacement(declared, &cluster, declaration).await;
    let mut manifest = declared.manifest(&cluster, None, &[]);
    let object = placed(declared, &manifest, Some(&cluster)).await;
    if declared.is_inert || object.root.has_unknown() {
        let expected = expected(declared, object, None);
        return Ok(outputs(declared, &expected, &Applied::default(), Some(&cluster)).await);
    }
    let find = async |object: &Object| {
        let (api_version, kind) = (object.api_version(), object.kind());
        cluster
            .get(api_version, kind, object.namespace(), object.name())
            .await
    };
    let after = if declared.is_patch {
        // Its object may be yet to come, or about to change, so only the update can refuse it.
        manifest.force_conflicts = true;
        match find(&object).await {
            Ok(Some(live)) => try_out(declared, &cluster, &manifest, Some(&live))
                .await
                .unwrap_or_default(),
            _ => None,
        }
    } else {
        manifest.object = with_generated_name(&manifest.object, "00000");
        try_out(declared, &cluster, &manifest, None).await?
    };
    if let Some(after) = &after
        && after.text(&["metadata", "uid"]).is_empty()
        && declaration.predecessor.is_none()
        && !declared.provider.config().upserts
        && find(after).await?.is_some()
    {
        let message = format!(
            "{} already exists, so the update will refuse to create it",
            after.id()
        );
        let warning = Diagnostic::warning(Code::Exists, message).remedy(Remedy::Adopt);
        let warning = declared.object.blame(warning);
        declared.reporter.warn(&[warning]).await;
    }
    let expected = expected(declared, object, after);
    let applied = Applied::of(declared, &expected, &[]);
    Ok(outputs(declared, &expected, &applied, Some(&cluster)).await)
}

/// What a new object's outputs are in a preview. Our SDK takes all that they lack as unknown. Those
/// of pulumi-kubernetes take it as absent, so they get the defaults from the dry run, and unknowns
/// for what the server will draw anew.
fn expected(declared: &Declared<'_>, object: Object, dry_run: Option<Object>) -> Object {
    if declared.provider.package == Package::Dunnage {
        return object;
    }
    let mut after = dry_run.unwrap_or_else(|| object.clone());
    after.root.remove_at(&["status"]);
    let mut draw = |keys: &[&str]| {
        if object.root.at(keys).is_none_or(Node::is_null) && !object.root.is_unknown_at(keys) {
            after.root.set_at(keys, Value::Unknown);
        }
    };
    for field in ["name", "uid", "resourceVersion", "creationTimestamp"] {
        draw(&["metadata", field]);
    }
    if object.is("", "Service") && !declared.is_patch {
        draw(&["spec", "clusterIP"]);
        draw(&["spec", "clusterIPs"]);
        let ports = after.root.at_mut(&["spec", "ports"]);
        let given = object.root.items_at(&["spec", "ports"]);
        for (port, given) in ports
            .and_then(Node::as_list_mut)
            .into_iter()
            .flatten()
            .zip(given)
        {
            if port.get("nodePort") != given.get("nodePort") {
                port.set_at(&["nodePort"], Value::Unknown);
            }
        }
    }
    after
}

pub async fn preview_update(
    declared: &Declared<'_>,
    address: &Address<'_>,
    state: &Props,
    old: &Props,
    ignored: &[String],
) -> Fallible<Props> {
    let cluster = declared.provider.cluster_if_reachable().await;
    let mut after = None;
    if let Some(cluster) = cluster
        .as_deref()
        .filter(|_| !declared.is_inert && !declared.object.root.has_unknown())
        && let Some(live) = address
            .find_by_name(declared.provider, cluster, state)
            .await?
            .live()
    {
        let manifest = declared.successor(cluster, address, ignored, &live, old);
        after = try_out(declared, cluster, &manifest, Some(&live)).await?;
    }
    let applied = after
        .as_ref()
        .map(|after| Applied::of(declared, after, ignored));
    let mut after = after.unwrap_or_else(|| {
        let mut guess = overlay(&state.root, &declared.object.root);
        // A state of pulumi-kubernetes has these, and they say nothing of a guess.
        guess.remove_at(&["metadata", "managedFields"]);
        Object::new(guess)
    });
    // An output that a preview lacks is unknown.
    after.root.remove_at(&["status"]);
    if after.root.remove_at(&["stringData"]).is_some() {
        after.root.remove_at(&["data"]);
    }
    Ok(outputs(
        declared,
        &after,
        &applied.unwrap_or_default(),
        cluster.as_deref(),
    )
    .await)
}

/// What the server would make of the manifest, if it can say yet.
async fn try_out(
    declared: &Declared<'_>,
    cluster: &Cluster,
    manifest: &Manifest,
    live: Option<&Object>,
) -> Fallible<Option<Object>> {
    match standalone::preview(cluster, manifest, live, &declared.provider.catalogs).await? {
        Preview::Accepted { after, warnings } => {
            declared.reporter.warn(&warnings).await;
            Ok(Some(after))
        }
        // Only a change since the diff leads here.
        Preview::Replace => Ok(None),
        // That a namespace or an account of the same update is not there yet is no news.
        Preview::Untried {
            lacks_dependency: true,
            ..
        } => Ok(None),
        Preview::Untried { warnings, .. } => {
            declared.reporter.warn(&warnings).await;
            Ok(None)
        }
    }
}
