//! Renders without some keys, to be sure that they change nothing. Even a key that no template
//! names can matter: it may be all that makes its map count as true.

use dunnage_template::{Dict, Draws, Engine, Reading};

use super::keys::{Key, parent};
use crate::instance::Instance;
use crate::jobs::{self, Output, Shared};
use crate::values::coalesce::map_at;

const MOST_RENDERS: usize = 16;

/// A render that has been made, and can be made again with other values.
pub(crate) struct Trial<'a, 'chart> {
    /// It has the templates of `root`.
    pub engine: &'a Engine<'a>,
    pub root: &'a Instance<'chart>,
    pub given: &'a Dict,
    pub shared: &'a Shared,
    /// What the templates gave, if all of them ran and would give it again.
    pub outputs: Option<&'a [Output]>,
}

impl Trial<'_, '_> {
    /// Gives those of the keys that can all be left out together.
    pub(super) fn without_effect(&self, mut keys: Vec<Key>) -> Vec<Key> {
        let own = self.outputs.is_none().then(|| self.render(&[])).flatten();
        let Some(expected) = self.outputs.or(own.as_deref()) else {
            return Vec::new();
        };
        // A template that fails either way shows nothing of what it reads.
        if expected.contains(&None) {
            keys.retain(|key| key.reading == Reading::Never);
        }
        let (mut cleared, mut pending) = (Vec::new(), vec![keys]);
        for _ in 0..MOST_RENDERS {
            let Some(mut group) = pending.pop().filter(|group| !group.is_empty()) else {
                break;
            };
            let left_out: Vec<&Key> = cleared.iter().chain(&group).collect();
            if (self.render(&left_out)).is_some_and(|outputs| texts(&outputs).eq(texts(expected))) {
                cleared.append(&mut group);
            } else if group.len() > 1 {
                pending.extend([group.split_off(group.len() / 2), group]);
            }
        }
        cleared
    }

    fn render(&self, left_out: &[&Key]) -> Option<Vec<Output>> {
        let mut draws = Draws::default();
        draws.has_stand_ins = true;
        let mut engine = self.engine.fork(&mut draws);
        let given = self.given.deep_copy(&engine.budget).ok()?;
        for key in left_out {
            map_at(&given, parent(&key.path))?.remove(key.name());
        }
        let (_, jobs) = jobs::gather(self.root, &given, self.shared, &engine.budget).ok()?;
        let jobs = jobs.iter().filter(|job| !job.is_partial());
        let outputs = jobs.map(|job| engine.render(&job.name, &job.enter()).ok());
        Some(outputs.collect())
    }
}

fn texts(outputs: &[Output]) -> impl Iterator<Item = Option<&Vec<u8>>> {
    (outputs.iter()).map(|output| output.as_ref().map(|(text, _)| text))
}
