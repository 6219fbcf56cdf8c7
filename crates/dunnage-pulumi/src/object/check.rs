//! Completes a resource's inputs, and finds what is wrong with them.

use dunnage_engine::standalone::Checker;
use dunnage_manifest::Object;
use dunnage_render::Item;
use dunnage_syntax::{Node, Value, has_errors};

use super::address::Address;
use super::annotations::{AUTONAMED, Annotations};
use super::declared::Declared;
use crate::package::split_urn;
use crate::props::Props;
use crate::provider::{Origin, Provider};
use crate::wire::Answer;
use crate::wire::messages::{AutonamingMode, CheckFailure, CheckRequest, CheckResponse};

/// An input that is not stored: the `place` in the program, and for a rendered object its `render`
/// and `index`.
const ORIGIN: &str = "__origin";

pub async fn check(provider: &Provider, request: CheckRequest) -> Answer<CheckResponse> {
    let (olds, mut inputs) = (
        Props::decode(request.olds.as_ref())?,
        Props::decode(request.news.as_ref())?,
    );
    let origin = inputs.root.remove_at(&[ORIGIN]).unwrap_or_default();
    let number = |key: &str| usize::try_from(origin.get(key)?.as_int()?).ok();
    let render = number("render").and_then(|id| provider.seen.borrow().renders.get(id).cloned());
    let rendered = render
        .as_ref()
        .and_then(|render| Some(render.objects.get(number("index")?)?.object.clone()));
    let place = origin.str_at(&["place"]).map(Into::into);
    provider
        .seen
        .borrow_mut()
        .origins
        .insert(request.urn.clone(), Origin { rendered, place });

    let address = Address::new(&request.urn, "");
    for (field, value) in [("apiVersion", address.api_version), ("kind", address.kind)] {
        match inputs.root.str_at(&[field]) {
            Some(given) if given != value => {
                return Ok(failed(format!("`{field}` is {given:?}, and not {value:?}")));
            }
            _ => inputs.root.set_at(&[field], value),
        };
    }
    if let Err(reason) = give_name(&mut inputs.root, &olds.root, &request) {
        return Ok(failed(reason));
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

    let declared = Declared::new(provider, &request.urn, inputs);
    provider
        .seen
        .borrow_mut()
        .declare(&request.urn, &declared.object);
    provider.catalogs.declare(
        &declared.object,
        olds.root.get("spec") != declared.inputs.root.get("spec"),
    );
    let mut diagnostics = Vec::from_iter(Annotations::of(&declared.object).err());
    let is_judged = render.is_some_and(|render| {
        number("index").is_some_and(|at| render.has_passed(at, &declared.object))
    });
    if !is_judged && !declared.is_inert && olds.root != declared.inputs.root {
        let cluster = provider.cluster_if_reachable().await;
        let namespace = provider.default_namespace(cluster.as_deref());
        let item = Item::Object(with_generated_name(&declared.object, "00000"));
        let (catalogs, manager) = (&provider.catalogs, declared.annotations().manager);
        let checker = Checker {
            catalogs,
            cluster: cluster.as_deref(),
            default_namespace: &namespace,
            manager: manager.as_deref(),
        };
        diagnostics.extend(checker.check(&[item]).await.unwrap_or_else(Vec::from));
    }
    declared.reporter.warn(&diagnostics).await;
    if has_errors(&diagnostics) {
        diagnostics.retain(|diagnostic| diagnostic.is_error());
        return Ok(failed(format!(
            "\n{}",
            declared.reporter.describe(&diagnostics)
        )));
    }
    Ok(CheckResponse {
        inputs: declared.inputs.encode(),
        failures: Vec::new(),
    })
}

fn failed(reason: String) -> CheckResponse {
    CheckResponse {
        inputs: None,
        failures: vec![CheckFailure { reason }],
    }
}

/// Names an object that has no name after its resource. It keeps that name until it is replaced.
fn give_name(object: &mut Node, old: &Node, request: &CheckRequest) -> Result<(), String> {
    let is_given = |field: &str| {
        let keys = ["metadata", field];
        object.is_unknown_at(&keys)
            || object
                .at(&keys)
                .is_some_and(|value| !value.is_null() && value.as_str() != Some(""))
    };
    let was_autonamed = old.str_at(&["metadata", "annotations", AUTONAMED]) == Some("true");
    let name = match (
        old.str_at(&["metadata", "name"]).filter(|_| was_autonamed),
        &request.autonaming,
    ) {
        _ if is_given("name") => return Ok(()),
        (Some(name), _) => name.to_owned(),
        _ if is_given("generateName") => return Ok(()),
        (None, Some(autonaming)) if autonaming.mode() == AutonamingMode::Disable => {
            return Err(
                "it has no `metadata.name`, and the stack has turned auto-naming off".into(),
            );
        }
        (None, Some(autonaming)) => autonaming.proposed_name.clone(),
        (None, None) => {
            let seed = request
                .random_seed
                .first_chunk()
                .copied()
                .map(u32::from_be_bytes);
            format!(
                "{}-{:08x}",
                split_urn(&request.urn).1,
                seed.map_or_else(random, Ok)?
            )
        }
    };
    object.set_at(&["metadata", "name"], name);
    object.set_at(&["metadata", "annotations", AUTONAMED], "true");
    Ok(())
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
