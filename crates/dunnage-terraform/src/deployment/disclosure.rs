//! Hides what the configuration gave as secret, where the engine cannot tell it by its text: inline
//! objects, and values as short as ordinary words.

use std::collections::BTreeSet;

use dunnage_engine::release::Plan;
use dunnage_engine::sensitive::MASK;
use dunnage_manifest::ObjectId;
use dunnage_render::SensitiveField;
use dunnage_syntax::json::unquoted;
use dunnage_syntax::walk::{is_leaf, map_children};
use dunnage_syntax::{Diagnostic, FieldPath, Node, Step};
use serde::{Deserialize, Serialize};

use crate::provider::Call;
use crate::sources::Recipe;

/// Says where secrets were put, and holds none of them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Undisclosed {
    /// Any field may hold a secret. Version 0.1 noted no more than that, and Helm notes nothing.
    has_values: bool,
    /// The kind and name of each inline object.
    objects: BTreeSet<(String, String)>,
    /// The kind, name and shape of each field that holds a short secret.
    fields: BTreeSet<(String, String, String)>,
}

impl Undisclosed {
    pub fn of(recipe: &Recipe, plan: &Plan) -> Undisclosed {
        let objects = recipe.inline_objects().into_iter();
        let fields = plan.sensitive_fields.iter();
        Undisclosed {
            has_values: false,
            objects: objects
                .map(|object| (object.kind().into(), object.name().into()))
                .collect(),
            fields: fields
                .map(|field| (field.kind.clone(), field.name.clone(), shape(&field.path)))
                .collect(),
        }
    }

    /// This is for secrets that another program has deployed, in whatever form.
    pub fn anywhere() -> Undisclosed {
        Undisclosed {
            has_values: true,
            ..Undisclosed::default()
        }
    }

    pub fn extend(&mut self, other: Undisclosed) {
        self.objects.extend(other.objects);
        self.fields.extend(other.fields);
    }

    /// Hides the recipe's secrets among a plan's new values, and these among its old ones.
    pub fn mask(&self, recipe: &Recipe, plan: &mut Plan) {
        let inline = Undisclosed::of(recipe, plan).objects;
        let secrets = std::mem::take(&mut plan.sensitive_fields);
        let key = |id: &ObjectId| (id.kind.clone(), id.name.clone());
        let holds_secret = |id: &ObjectId| {
            let is_its = |field: &&SensitiveField| field.kind == id.kind && field.name == id.name;
            let own = secrets.iter().filter(is_its);
            // The server may give a number back as a string.
            let own: BTreeSet<_> = own
                .map(|field| (shape(&field.path), unquoted(&field.value)))
                .collect();
            let is_inline = inline.contains(&key(id));
            move |path: &FieldPath, leaf: &Node| {
                let is_identity = || FieldPath::IDENTITY.map(FieldPath::of).contains(path);
                (is_inline || own.contains(&(shape(path), unquoted(leaf)))) && !is_identity()
            }
        };
        for change in &mut plan.changes {
            let (id, is_new_secret) = (&change.id, holds_secret(&change.id));
            let is_inline = self.objects.contains(&key(id)) || inline.contains(&key(id));
            // A generated ConfigMap is compared with one of another name, so names do not count.
            let is_old_secret = |path: &FieldPath, _: &Node| {
                let (kind, shape) = (&id.kind, shape(path));
                self.has_values || (self.fields.iter()).any(|old| old.0 == *kind && old.2 == shape)
            };
            for field in change.fields.iter_mut().filter(|field| !field.is_masked) {
                let mask_side = |side: &Option<Node>, is_secret: &IsSecret| {
                    let node = side.as_ref()?;
                    Some(masked(node, &field.path, is_secret))
                };
                let after = mask_side(&field.after, &is_new_secret);
                if is_inline || (after != field.after && after.as_ref().is_some_and(is_leaf)) {
                    field.mask();
                } else {
                    (field.before, field.after) = (mask_side(&field.before, &is_old_secret), after);
                }
            }
            if let Some(manifest) = &mut change.manifest {
                *manifest = masked(manifest, &FieldPath::default(), &is_new_secret);
            }
        }
        for hook in plan.hooks.iter_mut().chain(&mut plan.stored_hooks) {
            // The secrets on the old side of a hook are not known, so it is shown whole.
            hook.fields.take_if(|fields| !fields.is_empty());
            if let Some(manifest) = &mut hook.manifest {
                *manifest = masked(manifest, &FieldPath::default(), &holds_secret(&hook.id));
            }
        }
    }
}

type IsSecret<'a> = dyn Fn(&FieldPath, &Node) -> bool + 'a;

fn masked(node: &Node, path: &FieldPath, is_secret: &IsSecret) -> Node {
    if is_leaf(node) && is_secret(path, node) {
        return MASK.into();
    }
    map_children(node, |step, child| {
        masked(child, &path.with(step), is_secret)
    })
}

/// Gives a path with no indices, since the server may move a list's items.
pub(super) fn shape(path: &FieldPath) -> String {
    let keys = path.0.iter().filter(|step| matches!(step, Step::Key(_)));
    FieldPath(keys.cloned().collect()).to_string()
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
