//! Completes a resource's inputs, and finds what is wrong with them.

use dunnage_engine::sensitive::holding;
use dunnage_engine::sensitive::taint::beyond_identity;
use dunnage_engine::standalone::{Checker, forgive, may_pass_server_side};
use dunnage_manifest::Object;
use dunnage_render::Item;
use dunnage_schema::{SERVER_SET, is_forecast};
use dunnage_syntax::{Diagnostic, FieldPath, Node, Severity, Value, has_errors};

use super::address::Address;
use super::annotations::{AUTONAMED, Annotations};
use super::declared::Declared;
use super::lenient::leniency;
use crate::package::{Package, split_urn};
use crate::props::Props;
use crate::provider::{Origin, Provider, Source};
use crate::rendered::{Piece, Render};
use crate::wire::Answer;
use crate::wire::messages::check_request::autonaming_options::Mode;
use crate::wire::messages::{CheckRequest, CheckResponse};

/// An input that is not stored: the `place` in the program, and for a rendered object its `render`
/// and `index`.
pub const ORIGIN: &str = "__origin";

pub async fn check(provider: &Provider, request: CheckRequest) -> Answer<CheckResponse> {
    let (olds, mut inputs) = (
        Props::decode(request.olds.as_ref())?,
        Props::decode(request.news.as_ref())?,
    );
    let origin = inputs.root.remove_at(&[ORIGIN]).unwrap_or_default();
    let source = source_of(provider, &origin, &inputs.root);
    let piece = source
        .as_ref()
        .and_then(|(render, index)| render.objects.get(*index));
    let rendered = piece.map(|piece| piece.object.clone());
    if let Some(piece) = piece {
        restore_secrecy(&mut inputs, piece);
    }
    let place = origin.str_at(&["place"]).map(Into::into);
    provider
        .seen
        .borrow_mut()
        .origins
        .insert(request.urn.clone(), Origin { rendered, place });

    let address = Address::new(&request.urn, "", &inputs.root);
    for (field, value) in [("apiVersion", address.api_version), ("kind", address.kind)] {
        match inputs.root.str_at(&[field]) {
            Some(given) if given != value => {
                return Ok(CheckResponse::failed(format!(
                    "`{field}` is {given:?}, and not {value:?}"
                )));
            }
            _ => inputs.root.set_at(&[field], value),
        };
    }
    if address.is_patch && !is_given(&inputs.root, "name") {
        let reason = "a Patch needs the `metadata.name` of its object";
        return Ok(CheckResponse::failed(reason.into()));
    }
    if let Err(reason) = give_name(&mut inputs.root, &olds.root, &request) {
        return Ok(CheckResponse::failed(reason));
    }
    if provider.package == Package::Kubernetes {
        complete_as_upstream(provider, &mut inputs.root, &olds.root).await;
    }
    inputs.secrecy.mark_secret_data(&inputs.root);
    // A chart may now look up what it first took from a secret value. It is as secret as it was.
    for path in olds
        .secrecy
        .paths()
        .iter()
        .filter(|path| path.find(&olds.root) == path.find(&inputs.root))
    {
        inputs.secrecy.mark(&path.0);
    }

    let mut declared = Declared::new(provider, &request.urn, inputs, &Props::default());
    provider
        .seen
        .borrow_mut()
        .declare(&request.urn, &declared.object)
        .starts_anew = olds.is_empty();
    if !declared.is_patch {
        provider.catalogs.declare(
            &declared.object,
            olds.root.get("spec") != declared.inputs.root.get("spec"),
        );
    }
    let mut diagnostics = Vec::from_iter(Annotations::of(&declared.object).err());
    let is_judged = source
        .as_ref()
        .is_some_and(|(render, index)| render.has_passed(*index, &declared.object));
    if !is_judged && !declared.is_inert && olds.root != declared.inputs.root {
        let cluster = provider.cluster_if_reachable().await;
        let namespace = provider.default_namespace(cluster.as_deref());
        let item = Item::Object(with_generated_name(&declared.object, "00000"));
        let checker = Checker {
            catalogs: &provider.catalogs,
            cluster: cluster.as_deref().filter(|_| !declared.is_patch),
            default_namespace: &namespace,
            manager: Some(&declared.manager),
        };
        diagnostics.extend(checker.check(&[item]).await.unwrap_or_else(Vec::from));
        // A Patch is only a part of an object, and the rules are about the whole.
        diagnostics.retain(|diagnostic| !(declared.is_patch && is_forecast(diagnostic)));
        if let Some((render, _)) = &source {
            let said = render.warnings.borrow();
            diagnostics.retain(|found| found.is_error() || !said.contains(&found.message));
        }
        if has_errors(&diagnostics) {
            let leniency = leniency(provider, &declared.object).await;
            let may_pass = |error: &Diagnostic| {
                leniency.covers(error, &declared.object)
                    && (!declared.is_patch || may_pass_server_side(error))
            };
            declared.inputs = Props {
                root: forgive(&declared.object, &mut diagnostics, may_pass).root,
                // A list's items move when a repeated one is dropped.
                secrecy: declared.inputs.secrecy.by_whole_lists(),
            };
        }
    }
    declared.reporter.warn(&diagnostics).await;
    if has_errors(&diagnostics) {
        diagnostics.retain(Diagnostic::is_error);
        let mut reason = format!("\n{}", declared.reporter.describe(&diagnostics));
        if let Some((render, _)) = source {
            reason += &other_doubts(provider, &render, &declared.object);
        }
        return Ok(CheckResponse::failed(reason));
    }
    Ok(CheckResponse::passed(declared.inputs.encode()))
}

/// An SDK that registers rendered objects itself does not know what is secret in them, and a
/// transform may hand a secret back without its marker, or in another place.
fn restore_secrecy(inputs: &mut Props, piece: &Piece) {
    let rendered = &piece.object.root;
    let mut paths = holding(&inputs.root, &piece.secrecy.texts(rendered));
    paths.retain(|path| path.find(&inputs.root) != path.find(rendered));
    paths.extend(piece.secrecy.paths());
    paths.retain(|path| path.find(&inputs.root).is_some());
    for path in beyond_identity(&inputs.root, paths, &FieldPath::IDENTITY) {
        inputs.secrecy.mark(&path.0);
    }
}

/// The render that an object came from, and its index there.
fn source_of(provider: &Provider, origin: &Node, object: &Node) -> Option<Source> {
    let seen = provider.seen.borrow();
    let number = |key: &str| usize::try_from(origin.get(key)?.as_int()?).ok();
    if let Some(id) = number("render") {
        return seen.renders.get(id).cloned().zip(number("index"));
    }
    let object = Object::new(object.clone());
    let namesakes = seen
        .invoked
        .get(&(object.kind().into(), object.name().into()))?;
    let is_here = |(render, index): &&Source| {
        ["", object.namespace()].contains(&render.objects[*index].object.namespace())
    };
    namesakes.iter().rfind(is_here).cloned()
}

/// Pulumi stops at the first check that fails, and one mistake must not hide the next.
fn other_doubts(provider: &Provider, render: &Render, failed: &Object) -> String {
    let mut doubts = render.doubts.take();
    let is_of_failed = |doubt: &Diagnostic| {
        let subject = doubt.object.as_ref();
        subject
            .is_some_and(|subject| subject.kind == failed.kind() && subject.name == failed.name())
    };
    doubts.errors.retain(|doubt| !is_of_failed(doubt));
    if doubts.errors.is_empty() {
        return String::new();
    }
    for doubt in &mut doubts.errors {
        doubt.severity = Severity::Warning;
    }
    let words = provider
        .reporter("", doubts.secrets)
        .describe(&doubts.errors);
    format!("\n\nUnless their CRDs change, these fail too:\n\n{words}")
}

/// Drops and adds what pulumi-kubernetes does. It would take a missing label for a change, and a
/// missing namespace for a reason to replace the object.
async fn complete_as_upstream(provider: &Provider, object: &mut Node, old: &Node) {
    const MANAGED_BY: [&str; 3] = ["metadata", "labels", "app.kubernetes.io/managed-by"];
    const NAMESPACE: [&str; 2] = ["metadata", "namespace"];
    for field in SERVER_SET {
        object.remove_at(&["metadata", field]);
    }
    if old.str_at(&MANAGED_BY) == Some("pulumi")
        && object.at(&MANAGED_BY).is_none()
        && !object.is_unknown_at(&MANAGED_BY)
    {
        object.set_at(&MANAGED_BY, "pulumi");
    }
    if is_given(object, "namespace") {
        return;
    }
    let cluster = provider.cluster_if_reachable().await;
    let cluster = cluster.as_deref();
    let scope = provider
        .scope_of(&Object::new(object.clone()), cluster)
        .await;
    if scope != Some(false) {
        let namespace = provider.namespace_for(old.str_at(&NAMESPACE)).await;
        object.set_at(&NAMESPACE, namespace);
    }
}

fn is_given(object: &Node, field: &str) -> bool {
    let keys = ["metadata", field];
    object.is_unknown_at(&keys)
        || object
            .at(&keys)
            .is_some_and(|value| !value.is_null() && value.as_str() != Some(""))
}

/// Names an object that has no name after its resource. It keeps that name until it is replaced.
fn give_name(object: &mut Node, old: &Node, request: &CheckRequest) -> Result<(), String> {
    let was_autonamed = old.str_at(&["metadata", "annotations", AUTONAMED]) == Some("true");
    let name = match (
        old.str_at(&["metadata", "name"]).filter(|_| was_autonamed),
        &request.autonaming,
    ) {
        _ if is_given(object, "name") => return Ok(()),
        (Some(name), _) => name.to_owned(),
        _ if is_given(object, "generateName") => return Ok(()),
        (None, Some(autonaming)) if autonaming.mode() == Mode::Disable => {
            return Err(
                "it has no `metadata.name`, and the stack has turned auto-naming off".into(),
            );
        }
        (None, Some(autonaming)) => autonaming.proposed_name.clone(),
        (None, None) => format!("{}-{}", split_urn(&request.urn).1, random_suffix(request)?),
    };
    object.set_at(&["metadata", "name"], name);
    object.set_at(&["metadata", "annotations", AUTONAMED], "true");
    Ok(())
}

pub fn random_suffix(request: &CheckRequest) -> Result<String, String> {
    let seed = request.random_seed.first_chunk().copied();
    let number = seed.map(u32::from_be_bytes).map_or_else(random, Ok)?;
    Ok(format!("{number:08x}"))
}

pub fn random() -> Result<u32, String> {
    getrandom::u32().map_err(|error| format!("there is no randomness for a name: {error}"))
}

/// An apply needs a name, so `generateName` is completed here and not by the server.
pub fn with_generated_name(object: &Object, suffix: &str) -> Object {
    /// The server cuts it, so that the name fits in a label.
    const LONGEST_START: usize = 58;
    let mut named = object.clone();
    let keys = ["metadata", "generateName"];
    if object.name().is_empty() && !object.root.is_unknown_at(&["metadata", "name"]) {
        match object
            .root
            .at(&keys)
            .map(|start| (&start.value, start.span))
        {
            Some((Value::Str(start), span)) => {
                let name = format!(
                    "{}{suffix}",
                    &start[..start.floor_char_boundary(LONGEST_START)]
                );
                named
                    .root
                    .set_at(&["metadata", "name"], Node::new(name, span));
            }
            Some((Value::Unknown, _)) => {
                _ = named.root.set_at(&["metadata", "name"], Value::Unknown)
            }
            _ => {}
        }
    }
    named
}
