//! Decides whether a resource changes, and whether it is replaced.

use std::collections::BTreeSet;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::sensitive::Secrecy;
use dunnage_engine::standalone::{self, Preview, encode_string_data, fill};
use dunnage_manifest::Object;
use dunnage_syntax::{FieldPath, Map, Node, Step, Value};

use super::address::Address;
use super::annotations::AUTONAMED;
use super::declared::{Declared, INERT};
use super::manager;
use super::outputs::{share_outputs, share_secrets};
use super::ready::is_ready;
use super::state::{self, is_elsewhere, is_foreign, is_unfinished};
use crate::package::Package;
use crate::props::Props;
use crate::provider::{Holder, Provider};
use crate::wire::Answer;
use crate::wire::messages::diff_response::DiffChanges;
use crate::wire::messages::property_diff::Kind;
use crate::wire::messages::{DiffRequest, DiffResponse, PropertyDiff};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Add,
    Delete,
    Update,
}

/// What new inputs call for.
enum Outcome {
    Same,
    Update,
    Replace,
}

pub async fn diff(provider: &Provider, request: DiffRequest) -> Answer<DiffResponse> {
    let (state, mut old) = (
        state::decode(request.olds.as_ref())?,
        Props::decode(request.old_inputs.as_ref())?,
    );
    let declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.news.as_ref())?,
        &state,
    );
    let address = Address::new(&request.urn, &request.id, &declared.inputs.root);
    if declared.is_inert {
        // It is no change that an object has become a hook: it stays as it is.
        old.root.set_at(&[INERT], true);
    }
    let mut found = changes(&old, &declared.inputs);
    // A custom kind counts as namespaced until its CRD says otherwise.
    found.retain(|(path, _)| {
        !address.namespace.is_empty() || *path != FieldPath::of(&["metadata", "namespace"])
    });
    let cluster = provider.cluster_if_reachable().await;
    let cluster = cluster.as_deref();
    let note_change = |needs_replacement| {
        let mut seen = provider.seen.borrow_mut();
        let declaration = seen.declare(&request.urn, &declared.object);
        (declaration.predecessor, declaration.needs_replacement) =
            (Some(address.id()), needs_replacement);
    };
    if is_elsewhere(&state, cluster).await || has_moved(&declared, &address, &old, cluster) {
        found.extend(
            found
                .is_empty()
                .then(|| (FieldPath::of(&["metadata"]), Change::Update)),
        );
        note_change(true);
        return Ok(response(&found, true));
    }
    // The object has the old values until this resource is updated.
    share_secrets(&declared, address.id(), &old);
    share_secrets(&declared, address.id(), &declared.inputs);
    share_outputs(&declared, address.id(), &state);
    let is_imported = provider.seen.borrow().imports.contains(&request.urn);
    let is_new_to_us = is_foreign(&state) || is_imported;
    let outcome = match cluster {
        _ if declared.is_inert && is_foreign(&state) => Outcome::Same,
        _ if declared.is_inert => Outcome::Update,
        _ if !is_new_to_us && renews_its_data(&declared, &old) => Outcome::Replace,
        Some(cluster) if !found.is_empty() || declared.annotations().replaces_unready => {
            let asked = ask(
                &declared,
                cluster,
                &address,
                &old,
                &state,
                &request.ignore_changes,
            )
            .await;
            // What is wrong with the change is for the update to say, since `replace_on_changes`
            // may avoid it.
            match asked.unwrap_or(Outcome::Update) {
                Outcome::Same if !is_new_to_us => Outcome::Update,
                Outcome::Update if renews_its_data(&declared, &old) => Outcome::Replace,
                outcome => outcome,
            }
        }
        _ => Outcome::Update,
    };
    match outcome {
        Outcome::Same => found.clear(),
        Outcome::Replace if found.is_empty() => {
            found.push((FieldPath::of(&["metadata"]), Change::Update))
        }
        Outcome::Replace | Outcome::Update => {}
    }
    if is_imported {
        warn_of_import(provider, &request.urn, &state, &declared.inputs).await;
    } else if found.is_empty() {
        found.extend(
            exposed(&state, &declared.inputs)
                .into_iter()
                .map(|path| (path, Change::Update)),
        );
    }
    if found.is_empty() && is_unfinished(&state) {
        found.push((FieldPath::of(&["metadata"]), Change::Update));
    }
    let replaces = matches!(outcome, Outcome::Replace) && !declared.is_patch;
    if !found.is_empty() {
        note_change(replaces);
    }
    if !replaces && !declared.is_patch && !declared.is_inert {
        let mut seen = provider.seen.borrow_mut();
        if is_imported {
            seen.adopted.insert(address.id());
        }
        let holders = seen.holders.entry(address.id()).or_default();
        let manager = manager::stored(&state).unwrap_or_else(|| declared.manager.clone());
        holders.push(Holder {
            urn: request.urn.clone(),
            manager,
        });
    }
    let keeps_its_name = !declared.object.name().is_empty() && !is_autonamed(&declared);
    Ok(DiffResponse {
        delete_before_replace: keeps_its_name,
        ..response(&found, replaces)
    })
}

fn is_autonamed(declared: &Declared<'_>) -> bool {
    declared.object.annotation(AUTONAMED) == Some("true")
}

/// Whether it is now another object. What is unknown is taken to stay, so that no preview shows a
/// false delete.
fn has_moved(
    declared: &Declared<'_>,
    address: &Address,
    old: &Props,
    cluster: Option<&Cluster>,
) -> bool {
    let is_unknown = |field| declared.object.root.is_unknown_at(&["metadata", field]);
    let is_renamed = match declared.object.name() {
        _ if is_unknown("name") || is_unknown("generateName") => false,
        // In pulumi-kubernetes a new `generateName` waits for the next replacement.
        "" if declared.provider.package == Package::Kubernetes => false,
        "" => {
            declared.object.text(&["metadata", "generateName"])
                != old.text(&["metadata", "generateName"])
        }
        name => name != address.name,
    };
    let namespace = match (
        declared.object.namespace(),
        &declared.provider.config().namespace,
    ) {
        _ if address.namespace.is_empty() || is_unknown("namespace") => None,
        // Switching the kubeconfig's context to another namespace moves nothing.
        ("", None) if cluster.is_none() || old.text(&["metadata", "namespace"]).is_empty() => None,
        ("", _) => Some(declared.provider.default_namespace(cluster)),
        (namespace, _) => Some(namespace.to_owned()),
    };
    is_renamed || namespace.is_some_and(|namespace| namespace != address.namespace)
}

/// New data gives an auto-named ConfigMap or Secret a new name, which rolls out the workloads that
/// use it.
fn renews_its_data(declared: &Declared<'_>, old: &Props) -> bool {
    let is_mutable = match declared.object.kind() {
        _ if declared.is_patch || !declared.object.group().is_empty() => return false,
        "ConfigMap" => declared.provider.config().config_maps_are_mutable,
        "Secret" => declared.provider.config().secrets_are_mutable,
        _ => return false,
    };
    !is_mutable.unwrap_or(!is_autonamed(declared)) && data_differs(&old.root, &declared.object.root)
}

/// Compares what the server would store, since pulumi-kubernetes respells it in its state.
fn data_differs(old: &Node, new: &Node) -> bool {
    const FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];
    let stored = |object: &Node| {
        let mut object = object.clone();
        encode_string_data(&mut object);
        FIELDS.map(|field| {
            object
                .remove_at(&[field])
                .filter(|data| !data.entries().is_empty())
        })
    };
    let is_unknown = |field: &&str| new.get(field).is_some_and(Node::has_unknown);
    FIELDS.iter().any(is_unknown) || stored(old) != stored(new)
}

async fn ask(
    declared: &Declared<'_>,
    cluster: &Cluster,
    address: &Address<'_>,
    old: &Props,
    state: &Props,
    ignored: &[String],
) -> Option<Outcome> {
    let live = address
        .find_by_name(declared.provider, cluster, state)
        .await
        .ok()?
        .live()?;
    if declared.annotations().replaces_unready && !is_ready(declared, &live) {
        return Some(Outcome::Replace);
    }
    let mut manifest = declared.successor(cluster, address, ignored, &live, old);
    let is_known = !manifest.object.root.has_unknown();
    fill(&mut manifest.object.root, &old.root, Node::is_unknown);
    // An import is compared with the object as it is.
    manifest.adopts = false;
    manifest.force_conflicts = true;
    Some(
        match standalone::preview(cluster, &manifest, Some(&live), &declared.provider.catalogs)
            .await
            .ok()?
        {
            Preview::Accepted { after, .. } if is_known && is_same(&live, &after) => Outcome::Same,
            Preview::Replace => Outcome::Replace,
            _ => Outcome::Update,
        },
    )
}

/// The secret inputs that the outputs hold in the clear, as an import or pulumi-kubernetes may have
/// left them.
pub fn exposed(state: &Props, inputs: &Props) -> Vec<FieldPath> {
    let mut paths = inputs.secrecy.paths();
    paths.retain(|path| path.find(&state.root).is_some() && !state.secrecy.at(&path.0).is_whole());
    paths
}

/// Pulumi stores what an import has read, and only then says which inputs are secret. Our own SDK
/// has Pulumi encrypt those outputs.
pub async fn warn_of_import(provider: &Provider, urn: &str, state: &Props, inputs: &Props) {
    let paths = exposed(state, inputs).into_iter();
    let fields: BTreeSet<_> = paths
        .map(|path| format!("`{}`", FieldPath(path.0.into_iter().take(1).collect())))
        .collect();
    if provider.package == Package::Kubernetes && !fields.is_empty() {
        let warning = format!(
            "an import stores secret values in plain text until the next update, unless the \
             option `additionalSecretOutputs` lists {}",
            Vec::from_iter(fields).join(" and ")
        );
        provider.log.warn(urn, warning).await;
    }
}

fn is_same(live: &Object, after: &Object) -> bool {
    dunnage_engine::object::diff::diff(live, after, false).is_empty()
}

/// Where two sets of inputs differ, in value or in what is secret. No path leads into a secret.
pub fn changes(old: &Props, new: &Props) -> Vec<(FieldPath, Change)> {
    let mut found = Vec::new();
    compare(
        (&old.root, &old.secrecy),
        (&new.root, &new.secrecy),
        &mut Vec::new(),
        &mut found,
    );
    found
}

type Side<'a> = (&'a Node, &'a Secrecy);

fn compare(old: Side, new: Side, path: &mut Vec<Step>, found: &mut Vec<(FieldPath, Change)>) {
    if old == new && !new.0.has_unknown() {
        return;
    }
    let is_alike = matches!(
        (&old.0.value, &new.0.value),
        (Value::Map(_), Value::Map(_)) | (Value::List(_), Value::List(_))
    );
    if !is_alike || old.1.is_whole() || new.1.is_whole() {
        return found.push((FieldPath(path.clone()), Change::Update));
    }
    let empty = Map::new();
    let lookups = [old.0, new.0].map(|node| node.as_map().unwrap_or(&empty).lookup());
    let child = |side: usize, step: &Step| match step {
        Step::Key(name) => lookups[side](name),
        Step::Index(index) => [old.0, new.0][side].items().get(*index),
    };
    let removed = old
        .0
        .children()
        .map(|(step, _)| step)
        .filter(|step| child(1, step).is_none());
    for step in new.0.children().map(|(step, _)| step).chain(removed) {
        let sides = (child(0, &step), child(1, &step));
        let (old_secrecy, new_secrecy) = (old.1.of(&step), new.1.of(&step));
        path.push(step);
        match sides {
            (Some(old), Some(new)) => compare((old, old_secrecy), (new, new_secrecy), path, found),
            (None, _) => found.push((FieldPath(path.clone()), Change::Add)),
            (_, None) => found.push((FieldPath(path.clone()), Change::Delete)),
        }
        path.pop();
    }
}

pub fn response(found: &[(FieldPath, Change)], replaces: bool) -> DiffResponse {
    let top_level = found.iter().filter_map(|(path, _)| match path.0.first()? {
        Step::Key(name) => Some(name.to_string()),
        Step::Index(_) => None,
    });
    let diffs: Vec<String> = top_level.collect::<BTreeSet<_>>().into_iter().collect();
    let detail = |(path, change): &(FieldPath, Change)| {
        let kind = match (change, replaces) {
            (Change::Add, false) => Kind::Add,
            (Change::Add, true) => Kind::AddReplace,
            (Change::Delete, false) => Kind::Delete,
            (Change::Delete, true) => Kind::DeleteReplace,
            (Change::Update, false) => Kind::Update,
            (Change::Update, true) => Kind::UpdateReplace,
        };
        let (kind, input_diff) = (kind.into(), true);
        (path.to_string(), PropertyDiff { kind, input_diff })
    };
    DiffResponse {
        replaces: if replaces { diffs.clone() } else { Vec::new() },
        changes: if found.is_empty() {
            DiffChanges::DiffNone
        } else {
            DiffChanges::DiffSome
        }
        .into(),
        diffs,
        detailed_diff: found.iter().map(detail).collect(),
        has_detailed_diff: true,
        ..DiffResponse::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::props::sample;

    #[test]
    fn data_is_compared_as_the_server_stores_it() {
        let old = sample("data: {a: dg==, b: dw==}").root;
        for (new, differs) in [
            ("stringData: {b: w, a: v}", false),
            (
                "{data: {b: dw==}, stringData: {a: v}, binaryData: {}}",
                false,
            ),
            ("stringData: {a: v, b: x}", true),
            ("stringData: {a: v}", true),
            ("{data: {a: dg==, b: dw==}, stringData: '?'}", true),
        ] {
            assert_eq!(data_differs(&old, &sample(new).root), differs, "{new}");
        }
    }

    #[test]
    fn changes_are_named_down_to_a_leaf_or_a_secret() {
        let old = sample(
            "{a: {x.y: 1, same: 1, gone: 1}, list: [1, 2], '!s': {k: 1}, plain: 1, later: 1}",
        );
        let new = sample(
            "{a: {x.y: 2, same: 1, new: 1}, list: [1], '!s': {k: 2}, '!plain': 1, later: '?'}",
        );
        let found: Vec<_> = changes(&old, &new)
            .iter()
            .map(|(path, change)| format!("{change:?} {path}"))
            .collect();
        let expected = [
            r#"Update a["x.y"]"#,
            "Add a.new",
            "Delete a.gone",
            "Delete list[1]",
            "Update s",
            "Update plain",
            "Update later",
        ];
        assert_eq!(found, expected);
    }
}
