//! The keys that a user gives, and where in a tree of charts each is seen.

use dunnage_syntax::Span;
use dunnage_syntax::spelling::nearest;
use dunnage_template::{Data, Dict, Reading, Value};

use crate::instance::Instance;
use crate::values::coalesce::map_at;

/// A given key that nothing has been found to read.
#[derive(Clone)]
pub(super) struct Key {
    pub path: Vec<String>,
    pub span: Span,
    pub reading: Reading,
    /// Whether its value holds nothing but `false` and null.
    pub turns_off: bool,
    /// The keys that the charts know in its map.
    pub siblings: Vec<String>,
}

/// One chart's sight of a key. A subchart sees its part of the values, and all globals above it.
pub(super) struct View<'a> {
    pub instance: &'a Instance<'a>,
    /// Where the chart's values lie among the top chart's.
    pub prefix: Vec<String>,
    /// Where the key lies among the chart's values.
    pub path: &'a [String],
}

/// Gives the keys of all maps that are not in a list, each after the key of its map.
pub(super) fn given_keys(values: &Dict) -> Vec<Key> {
    let mut keys = Vec::new();
    add_keys(values, &[], &mut keys);
    keys
}

fn turns_off(value: &Value) -> bool {
    match &value.data {
        Data::Dict(map) => {
            !map.is_empty() && map.view().values().all(|entry| turns_off(&entry.value))
        }
        data => matches!(data, Data::Nil | Data::Bool(false)),
    }
}

fn add_keys(map: &Dict, above: &[String], keys: &mut Vec<Key>) {
    for (name, entry) in map.snapshot() {
        let path = [above, &[name.lossy().into()]].concat();
        keys.push(Key {
            path: path.clone(),
            span: entry.key_origin,
            reading: Reading::Never,
            turns_off: turns_off(&entry.value),
            siblings: Vec::new(),
        });
        if let Some(inner) = entry.value.as_dict() {
            add_keys(inner, &path, keys);
        }
    }
}

pub(super) fn views<'a>(root: &'a Instance<'a>, path: &'a [String]) -> Vec<View<'a>> {
    let mut views = vec![View {
        instance: root,
        prefix: Vec::new(),
        path,
    }];
    let mut next = 0;
    while let Some(view) = views.get(next) {
        let below = view.instance.children.iter().filter_map(|child| {
            let path = match view.path {
                [first, rest @ ..] if *first == child.name && !rest.is_empty() => rest,
                [first, ..] if first == "global" => view.path,
                _ => return None,
            };
            Some(View {
                instance: child,
                prefix: [&view.prefix[..], std::slice::from_ref(&child.name)].concat(),
                path,
            })
        });
        views.extend(below.collect::<Vec<_>>());
        next += 1;
    }
    views
}

pub(super) fn parent(path: &[String]) -> &[String] {
    path.split_last().map_or(&[], |(_, above)| above)
}

impl Key {
    /// In a map that templates go through, any key makes an entry. But an entry that only turns
    /// itself off is there to override a default, so its name must be right.
    pub fn is_used_if(&self, reading: Reading) -> bool {
        reading == Reading::Surely || reading == Reading::Listed && !self.turns_off
    }

    pub fn nearest_sibling(&self) -> Option<&str> {
        nearest(self.name(), self.siblings.iter().map(String::as_str))
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}

impl View<'_> {
    /// The key's map among the values of the whole tree.
    pub fn map_in(&self, values: &Dict) -> Option<Dict> {
        map_at(&map_at(values, &self.prefix)?, parent(self.path))
    }

    /// The key's map among the chart's defaults.
    pub fn defaults(&self) -> Option<Dict> {
        map_at(&self.instance.defaults, parent(self.path))
    }
}

/// The paths that Helm itself reads: each subchart's key, conditions, tags and globals.
pub(super) fn read_by_helm(instance: &Instance, prefix: &[String]) -> Vec<Vec<String>> {
    let below = |path: &str| -> Vec<String> {
        let keys = path.trim().split('.').map(String::from);
        prefix.iter().cloned().chain(keys).collect()
    };
    let mut paths = vec![below("global")];
    for listed in instance.chart.metadata.dependencies.iter().flatten() {
        paths.extend(listed.condition.split(',').map(below));
        paths.extend(
            listed
                .tags
                .iter()
                .map(|tag| vec!["tags".into(), tag.clone()]),
        );
    }
    for child in &instance.children {
        let prefix = [prefix, std::slice::from_ref(&child.name)].concat();
        paths.extend(read_by_helm(child, &prefix));
    }
    paths
}
