//! A provider cannot see what Terraform holds to be sensitive, so it shows no value that the
//! configuration gave.

use std::collections::BTreeSet;

use dunnage_engine::release::Plan;
use dunnage_syntax::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::provider::Call;
use crate::sources::Recipe;

/// The objects whose changes are shown by their paths alone.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Undisclosed {
    /// A template may turn a value into anything, anywhere.
    has_values: bool,
    /// The kind and name of each inline object.
    objects: BTreeSet<(String, String)>,
}

impl Undisclosed {
    pub fn of(recipe: &Recipe) -> Undisclosed {
        let objects = recipe
            .inline_objects()
            .iter()
            .map(|object| (object.kind().into(), object.name().into()))
            .collect();
        Undisclosed {
            has_values: recipe.has_values(),
            objects,
        }
    }

    pub fn and(mut self, other: &Undisclosed) -> Undisclosed {
        self.has_values |= other.has_values;
        self.objects.extend(other.objects.iter().cloned());
        self
    }

    pub fn mask(&self, plan: &mut Plan) {
        for change in &mut plan.changes {
            if self.has_values
                || self
                    .objects
                    .contains(&(change.id.kind.clone(), change.id.name.clone()))
            {
                change.fields.iter_mut().for_each(|field| field.mask());
            }
        }
    }
}

/// Keeps messages from quoting the inline values that they are about.
pub fn conceal_blamed(call: &Call, recipe: &Recipe, diagnostics: &[Diagnostic]) {
    let inline = recipe.inline_objects();
    for (subject, path) in diagnostics
        .iter()
        .filter_map(|diagnostic| diagnostic.object.as_ref().zip(diagnostic.path.as_ref()))
    {
        let blamed = inline
            .iter()
            .filter(|object| object.kind() == subject.kind && object.name() == subject.name);
        let is_identity = ["apiVersion", "kind"].contains(&path.to_string().as_str());
        let values = blamed
            .filter_map(|object| path.find(&object.root))
            .filter(|value| value.as_str().is_some() && !is_identity);
        values.for_each(|value| call.conceal(value));
    }
}
