//! Finds the keys among a user's values that nothing can read.
//!
//! Each step clears some keys, the cheapest first: the charts' defaults, a walk through every branch
//! of the templates, the schemas, and a render without the keys that are left.

mod anchors;
mod keys;
mod trial;
mod warning;

use std::collections::HashSet;

use dunnage_syntax::Sources;
use dunnage_syntax::spelling::differ_in_a_number;
use dunnage_template::{Budget, Dict, Draws, Reading, Reads, Text};

use self::keys::{Key, View, given_keys, parent, read_by_helm, views};
pub(crate) use self::trial::Trial;
pub use self::warning::UnusedValue;
use crate::Values;
use crate::instance::Instance;
use crate::jobs;
use crate::values::coalesce::map_at;
use crate::values::schema::{self, Schemas};

const MOST_WARNINGS: usize = 100;

pub(crate) fn find<'chart>(
    sources: &Sources,
    trial: &Trial<'_, 'chart>,
    values: &Values,
    schemas: &mut Schemas<'chart>,
) -> Vec<UnusedValue> {
    let (root, given) = (trial.root, trial.given);
    let mut keys = unread(given_keys(given), root, trial, Parsed::Already).unwrap_or_default();
    if keys.is_empty() {
        return Vec::new();
    }
    let whole = (root.has_disabled_subchart())
        .then(|| Instance::whole(root.chart, &Budget::default()).ok())
        .flatten();
    if let Some(whole) = &whole {
        keys = unread(keys, whole, trial, Parsed::NotYet).unwrap_or_default();
    }
    let tree = whole.as_ref().unwrap_or(root);
    drop_declared_in_schemas(&mut keys, tree, schemas);
    anchors::drop_anchored(&mut keys, sources);
    keys.retain(|key| key.reading == Reading::Never || is_surely_a_slip(key, given));
    let paths: HashSet<Vec<String>> = keys.iter().map(|key| key.path.clone()).collect();
    keys.retain(|key| !(1..key.path.len()).any(|above| paths.contains(&key.path[..above])));
    keys.sort_by_key(|key| key.span.lo);
    keys.truncate(MOST_WARNINGS);
    if !keys.is_empty() {
        keys = trial.without_effect(keys);
    }
    keys.iter()
        .map(|key| warning::report(key, tree, values, sources))
        .collect()
}

/// Whether the trial's engine has all the templates of a tree.
#[derive(PartialEq)]
enum Parsed {
    Already,
    NotYet,
}

/// Gives the keys that the tree's charts neither have among their defaults nor surely read, or
/// `None` if that cannot be told.
fn unread(keys: Vec<Key>, tree: &Instance, trial: &Trial, parsed: Parsed) -> Option<Vec<Key>> {
    let by_helm = read_by_helm(tree, &[]);
    let mut undeclared = Vec::new();
    for key in &keys {
        let views = views(tree, &key.path);
        let mut defaults = views.iter().filter_map(View::defaults);
        if !defaults.any(|map| map.get(key.name()).is_some())
            && !by_helm.iter().any(|path| path.starts_with(&key.path))
        {
            undeclared.push((key, views));
        }
    }
    if undeclared.is_empty() {
        return Some(Vec::new());
    }
    let mut draws = Draws::default();
    let mut engine = trial.engine.fork(&mut draws);
    let (values, jobs) = jobs::gather(tree, trial.given, trial.shared, &engine.budget).ok()?;
    for job in jobs.iter().filter(|_| parsed == Parsed::NotYet) {
        engine.add_template(&job.name, &job.file).ok()?;
    }
    let mut open: Vec<Question> = (undeclared.into_iter())
        .map(|(key, views)| Question {
            key,
            maps: (views.iter().filter_map(|view| view.map_in(&values))).collect(),
            views,
        })
        .collect();
    let mut reads = Reads::new(engine);
    for job in jobs.iter().filter(|job| !job.is_partial()) {
        reads.walk(&job.name, &job.enter(), &["Chart", "Release", "Template"]);
        while open.pop_if(|question| question.is_used(&reads)).is_some() {}
        if open.is_empty() {
            break;
        }
    }
    open.retain(|question| !question.is_used(&reads));
    let answer = |(index, question): (usize, &Question)| {
        let mut key = question.key.clone();
        key.reading = question.reading(&reads);
        if index < 10 * MOST_WARNINGS {
            key.siblings = question.siblings(&reads, &by_helm);
        }
        key
    };
    Some(open.iter().enumerate().map(answer).collect())
}

/// A key that the walk is asked about.
struct Question<'a> {
    key: &'a Key,
    views: Vec<View<'a>>,
    /// The maps that hold it among the complete values.
    maps: Vec<Dict>,
}

impl Question<'_> {
    fn reading(&self, reads: &Reads) -> Reading {
        let name = self.key.name().as_bytes();
        let readings = self.maps.iter().map(|map| reads.of(map, name));
        (readings.max().unwrap_or(Reading::Surely)).max(self.key.reading)
    }

    fn is_used(&self, reads: &Reads) -> bool {
        self.key.is_used_if(self.reading(reads))
    }

    /// The keys that the templates, the defaults and Helm know in the same map.
    fn siblings(&self, reads: &Reads, by_helm: &[Vec<String>]) -> Vec<String> {
        let asked = self.maps.iter().flat_map(|map| reads.asked_of(map));
        let mut known: Vec<Text> = asked.cloned().collect();
        for map in self.views.iter().filter_map(View::defaults) {
            known.extend(map.view().keys().cloned());
        }
        let above = parent(&self.key.path);
        let by_helm = (by_helm.iter()).filter_map(|path| path.strip_prefix(above)?.first());
        let known = known.iter().map(|name| name.lossy().into_owned());
        known.chain(by_helm.cloned()).collect()
    }
}

fn drop_declared_in_schemas<'chart>(
    keys: &mut Vec<Key>,
    tree: &Instance<'chart>,
    schemas: &mut Schemas<'chart>,
) {
    for instance in tree.all() {
        let Some(file) = &instance.chart.schema else {
            continue;
        };
        let (mut seen, mut paths) = (Vec::new(), Vec::new());
        for (index, key) in keys.iter().enumerate() {
            let views = views(tree, &key.path);
            if let Some(view) = views
                .iter()
                .find(|view| std::ptr::eq(view.instance, instance))
            {
                seen.push(index);
                paths.push(view.path);
            }
        }
        if paths.is_empty() {
            continue;
        }
        for (index, declared) in seen
            .into_iter()
            .zip(schema::declared(schemas, file, &paths))
        {
            keys[index].siblings.extend(declared.siblings);
            if declared.has_key {
                keys[index].reading = Reading::Surely;
            }
        }
        keys.retain(|key| key.reading != Reading::Surely);
    }
}

/// A key that may be read in some way that cannot be followed needs more evidence: it is nearly a
/// key that the chart knows, and that one is not given.
fn is_surely_a_slip(key: &Key, given: &Dict) -> bool {
    let map = map_at(given, parent(&key.path));
    (key.nearest_sibling().zip(map)).is_some_and(|(meant, map)| {
        map.get(meant).is_none() && !differ_in_a_number(meant, key.name())
    })
}
