//! Each place that sets one of a chart's values, whether it wins or is overridden.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use dunnage_helm::{Chart, Values};
use dunnage_syntax::walk::each_leaf;
use dunnage_syntax::{FieldPath, Node, Span, Step, json};

#[derive(Default)]
pub(super) struct Settings {
    /// The user's values after each file and flag, for the chart that is about to be rendered.
    layers: Vec<Node>,
    /// The settings of one key of one chart. The one that wins comes first.
    keys: Vec<Vec<Setting>>,
    /// They are sorted by start.
    places: OnceLock<Vec<Place>>,
}

/// One span of the setting `keys[key][rank]`.
struct Place {
    span: Span,
    /// The furthest end of the spans up to this one.
    reach: u32,
    key: usize,
    rank: usize,
}

/// A scalar or a list. Lists do not merge, so each replaces another as a whole.
pub(super) struct Setting {
    pub key: FieldPath,
    pub is_default: bool,
    node: Node,
    key_span: Span,
    scalars: Vec<Span>,
}

impl Settings {
    pub fn add_layer(&mut self, values: &Values) {
        self.layers.extend(values.to_tree());
    }

    pub fn add_chart(&mut self, chart: &Chart) {
        self.places.take();
        let mut defaults = Vec::new();
        for (prefix, tree) in chart.all_default_values() {
            for (key, node) in tree.entries() {
                // The parent's globals override those of its subcharts.
                let prefix = if &*key.name == "global" {
                    &[][..]
                } else {
                    &prefix.0
                };
                let path = FieldPath(prefix.into()).with(Step::Key(key.name.clone()));
                gather(node, key.span, path, &mut defaults);
            }
        }
        defaults
            .iter_mut()
            .for_each(|setting| setting.is_default = true);
        // Each layer repeats the earlier ones, and kustomize's repeat the defaults.
        let mut seen: HashSet<_> = defaults.iter().map(Setting::identity).collect();
        let mut given = Vec::new();
        for layer in std::mem::take(&mut self.layers).iter().rev() {
            gather(layer, Span::NONE, FieldPath::default(), &mut given);
        }
        given.retain(|setting| seen.insert(setting.identity()));
        let mut index_of = HashMap::new();
        for setting in given.into_iter().chain(defaults) {
            let index = *index_of.entry(setting.key.clone()).or_insert_with(|| {
                self.keys.push(Vec::new());
                self.keys.len() - 1
            });
            self.keys[index].push(setting);
        }
    }

    /// Gives the setting that is written at `span`, followed by those that it overrides.
    pub fn at(&self, span: Span) -> &[Setting] {
        let places = self.places.get_or_init(|| self.sorted_places());
        let end = places.partition_point(|place| place.span.lo <= span.hi);
        let near = (places[..end].iter().rev()).take_while(|place| place.reach >= span.lo);
        let found = near.filter(|place| place.span.overlaps(span));
        // A subchart with two aliases has each default twice, and this one was not overridden.
        let best = found.min_by_key(|place| (place.rank, place.key));
        best.map_or(&[], |place| &self.keys[place.key][place.rank..])
    }

    fn sorted_places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for (key, all) in self.keys.iter().enumerate() {
            for (rank, setting) in all.iter().enumerate() {
                // A search for an item would otherwise pass all earlier items of its list.
                let whole = setting.node.span;
                let is_inside = |span: &Span| whole.lo < span.lo && span.hi < whole.hi;
                let spans = setting.spans().filter(|span| !is_inside(span));
                places.extend(spans.map(|span| Place {
                    span,
                    reach: 0,
                    key,
                    rank,
                }));
            }
        }
        places.sort_by_key(|place| place.span.lo);
        let mut reach = 0;
        for place in &mut places {
            reach = reach.max(place.span.hi);
            place.reach = reach;
        }
        places
    }

    pub fn secret_spans(&self, is_secret: &dyn Fn(&str) -> bool) -> Vec<Span> {
        let has_secret = |setting: &Setting| {
            let mut found = false;
            each_leaf(&setting.node, &mut |_, leaf| {
                let text = json::unquoted(leaf);
                found |= is_secret(&text);
            });
            found
        };
        let secret = self.keys.iter().filter(|all| all.iter().any(has_secret));
        secret.flatten().flat_map(Setting::spans).collect()
    }
}

impl Setting {
    /// Where to point at it.
    pub fn span(&self) -> Span {
        match self.node.as_list() {
            Some(_) => self.key_span.or(self.node.span),
            None => self.node.span.or(self.key_span),
        }
    }

    /// Where to point, for a render that read this part of it. A merge may keep the key of another.
    pub fn place_of(&self, part: Span) -> Span {
        if self.key_span.overlaps(part) && !self.node.span.overlaps(part) {
            self.span()
        } else {
            part
        }
    }

    fn spans(&self) -> impl Iterator<Item = Span> {
        let all = self
            .scalars
            .iter()
            .copied()
            .chain([self.key_span, self.node.span]);
        all.filter(|span| !span.is_none())
    }

    fn identity(&self) -> (FieldPath, Span, Vec<Span>) {
        (self.key.clone(), self.node.span, self.scalars.clone())
    }
}

fn gather(node: &Node, key_span: Span, key: FieldPath, found: &mut Vec<Setting>) {
    if node.as_map().is_some() {
        for (inner, child) in node.entries() {
            let path = key.with(Step::Key(inner.name.clone()));
            gather(child, inner.span, path, found);
        }
        return;
    }
    let mut scalars = Vec::new();
    each_leaf(node, &mut |_, leaf| scalars.push(leaf.span));
    found.push(Setting {
        key,
        is_default: false,
        node: node.clone(),
        key_span,
        scalars,
    });
}
