//! Finds the changes to labels and annotations that many objects share, as a new chart version
//! brings them, so that each is shown once.

use std::collections::HashMap;

use dunnage_syntax::{FieldPath, Step, json};

use crate::object::diff::FieldChange;

const FEWEST_OBJECTS: usize = 3;

/// Some objects all have these changes.
pub(super) struct Repeat {
    pub fields: Vec<FieldChange>,
    /// These are the objects' indices, in order.
    pub objects: Vec<usize>,
}

/// Takes the repeated changes out of each object's list.
pub(super) fn extract(objects: &mut [Vec<FieldChange>]) -> Vec<Repeat> {
    let mut holders: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, fields) in objects.iter().enumerate() {
        for key in fields.iter().filter_map(key) {
            holders.entry(key).or_default().push(index);
        }
    }
    let mut repeats: Vec<Repeat> = Vec::new();
    for (index, fields) in objects.iter_mut().enumerate() {
        fields.retain(|field| {
            let sharing = key(field).map_or(&[][..], |key| &holders[&key]);
            if sharing.len() < FEWEST_OBJECTS {
                return true;
            }
            if sharing[0] == index {
                match repeats.iter_mut().find(|repeat| repeat.objects == sharing) {
                    Some(repeat) => repeat.fields.push(field.clone()),
                    None => repeats.push(Repeat {
                        fields: vec![field.clone()],
                        objects: sharing.into(),
                    }),
                }
            }
            false
        });
    }
    repeats
}

fn key(field: &FieldChange) -> Option<(FieldPath, [Option<String>; 2])> {
    let [.., Step::Key(metadata), Step::Key(map), _] = &field.path.0[..] else {
        return None;
    };
    let is_label = &**metadata == "metadata" && ["labels", "annotations"].contains(&&**map);
    let sides = || [&field.before, &field.after].map(|side| side.as_ref().map(json::to_string));
    is_label.then(|| (field.path.clone(), sides()))
}
