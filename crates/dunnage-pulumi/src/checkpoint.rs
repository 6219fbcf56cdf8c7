//! The state as pulumi-kubernetes lays it out. We read it in both packages. We write it in that
//! one, so that a stack can go back: without `__inputs`, that plugin would replace every object.

use std::mem::take;

use crate::package::{Package, split_urn};
use crate::props::{inexact, revealed, secret};
use crate::wire::messages::value::Kind;
use crate::wire::messages::{Struct, Value};
use crate::wire::{Answer, Found};

const INPUTS: &str = "__inputs";
const INITIAL_API_VERSION: &str = "__initialApiVersion";
/// The SDKs spell these keys of a CRD's schema with underscores, in inputs and outputs alike.
pub const DASHED_KEYS: [&str; 7] = [
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-validations",
];

/// What a resource's next state needs besides its outputs.
pub struct Checkpoint {
    is_release: bool,
    inputs: Option<Struct>,
    initial_api_version: Option<Value>,
}

/// Spells a program's inputs as Kubernetes does.
pub fn read_inputs(package: Package, urn: &str, inputs: &mut Option<Struct>) {
    if let Some(inputs) = inputs
        && package == Package::Kubernetes
        && !is_release(urn)
    {
        respell(inputs, Spelling::Kubernetes);
    }
}

fn is_release(urn: &str) -> bool {
    [Package::Dunnage, Package::Kubernetes]
        .iter()
        .any(|package| split_urn(urn).0 == package.release_token())
}

impl Checkpoint {
    pub fn new(urn: &str) -> Checkpoint {
        Checkpoint {
            is_release: is_release(urn),
            inputs: None,
            initial_api_version: None,
        }
    }

    /// Takes this layout off a state. Where Pulumi has sent no old inputs, the stored ones count.
    pub fn open(
        urn: &str,
        state: &mut Option<Struct>,
        old_inputs: &mut Option<Struct>,
    ) -> Checkpoint {
        let mut checkpoint = Checkpoint::new(urn);
        let Some(state) = state
            .as_mut()
            .filter(|state| state.fields.contains_key(INPUTS))
        else {
            return checkpoint;
        };
        if !checkpoint.is_release {
            respell(state, Spelling::Kubernetes);
        }
        checkpoint.initial_api_version = state.fields.remove(INITIAL_API_VERSION);
        let stored = state.fields.remove(INPUTS).map(revealed);
        if let Some(Kind::StructValue(stored)) = stored.and_then(|stored| stored.kind)
            && old_inputs.as_ref().is_none_or(|old| old.fields.is_empty())
        {
            *old_inputs = Some(stored);
        }
        checkpoint
    }

    pub fn with_inputs(self, inputs: &Option<Struct>) -> Checkpoint {
        Checkpoint {
            inputs: inputs.clone(),
            ..self
        }
    }

    /// Lays out the state that a call has left, even one that has failed.
    pub fn close(self, package: Package, mut outcome: Answer<Found>) -> Answer<Found> {
        let found = match &mut outcome {
            Ok(found) => Some(found),
            Err(failure) => failure.partial.as_mut(),
        };
        if let Some(found) = found
            && let Some(state) = &mut found.state
            && package == Package::Kubernetes
        {
            let is_import = (self.inputs.as_ref()).is_none_or(|inputs| inputs.fields.is_empty());
            let inputs = found.inputs.clone().or(self.inputs).unwrap_or_default();
            let inputs = Value {
                kind: Some(Kind::StructValue(inputs)),
            };
            if self.is_release {
                // That plugin unwraps this secret without looking.
                state.fields.insert(INPUTS.into(), secret(inputs));
            } else {
                let present = state.fields.get("apiVersion").cloned();
                let initial = self.initial_api_version.or(present);
                let initial = initial.map(|version| (INITIAL_API_VERSION.to_owned(), version));
                state.fields.extend(initial);
                // An import does not know yet which of them are secret.
                let inputs = if is_import { secret(inputs) } else { inputs };
                state.fields.insert(INPUTS.into(), inputs);
                respell(state, Spelling::Sdk);
            }
        }
        outcome
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Kubernetes,
    /// Like `Plain`, it has no form for an integer that a double cannot hold.
    Sdk,
    /// The keys stay as they are.
    Plain,
}

pub fn respell(fields: &mut Struct, spelling: Spelling) {
    if fields.fields.keys().any(|key| key.starts_with('x')) {
        for dashed in DASHED_KEYS {
            let (from, to) = match spelling {
                Spelling::Kubernetes => (dashed.replace('-', "_"), dashed.to_owned()),
                Spelling::Sdk => (dashed.to_owned(), dashed.replace('-', "_")),
                Spelling::Plain => break,
            };
            let moved = fields.fields.remove(&from).map(|value| (to, value));
            fields.fields.extend(moved);
        }
    }
    for value in fields.fields.values_mut() {
        respell_value(value, spelling);
    }
}

fn respell_value(value: &mut Value, spelling: Spelling) {
    if spelling != Spelling::Kubernetes {
        *value = inexact(take(value));
    }
    match &mut value.kind {
        Some(Kind::StructValue(fields)) => respell(fields, spelling),
        Some(Kind::ListValue(list)) => {
            for item in &mut list.values {
                respell_value(item, spelling);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::props::{Props, sample};

    const URN: &str = "urn:pulumi:a::b::kubernetes:a.io/v2:Thing::thing";

    #[test]
    fn a_state_is_laid_out_and_read_back() {
        let mut stored = sample(
            "{apiVersion: a.io/v2, __initialApiVersion: a.io/v1,
              '!spec': [{x_kubernetes_map_type: a}], __inputs: {'!spec': [{x_kubernetes_map_type: a}]}}",
        )
        .encode();
        let (before, mut inputs) = (stored.clone(), None);
        let checkpoint = Checkpoint::open(URN, &mut stored, &mut inputs).with_inputs(&inputs);
        let expected = sample("'!spec': [{x-kubernetes-map-type: a}]");
        assert_eq!(Props::decode(inputs.as_ref()).unwrap(), expected);
        let found = Found {
            state: stored,
            ..Found::default()
        };
        let closed = checkpoint.close(Package::Kubernetes, Ok(found));
        assert_eq!(closed.ok().unwrap().state, before);
    }
}
