//! Reads random values back from the objects on the cluster.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use dunnage_helm::{Lookup, Place, SHORTEST_SECRET, decode_text, secret_values};
use dunnage_manifest::Object;
use dunnage_syntax::{Node, Step, json};

use super::landing::{Landing, mentions, namespace_of, object_name, text_of};

/// The cluster's objects, each read once. One that cannot be read counts as absent: planning
/// reports why.
pub(super) struct LiveObjects<'a> {
    cluster: Option<&'a dyn Lookup>,
    namespace: &'a str,
    objects: HashMap<String, Option<Node>>,
    secrets: HashMap<String, Vec<(Place, String)>>,
}

impl<'a> LiveObjects<'a> {
    pub fn new(cluster: Option<&'a dyn Lookup>, namespace: &'a str) -> Self {
        LiveObjects {
            cluster,
            namespace,
            objects: HashMap::new(),
            secrets: HashMap::new(),
        }
    }

    /// The text that a field has on the cluster, unless it is absent or empty, or lists only other
    /// items.
    pub fn text(&mut self, landing: &Landing) -> Option<String> {
        let (cluster, object) = (
            self.cluster.filter(|_| !landing.has_random_name)?,
            &landing.object,
        );
        let live = self
            .objects
            .entry(landing.place.object.clone())
            .or_insert_with(|| {
                let namespace = namespace_of(object, self.namespace);
                cluster
                    .lookup(
                        object.api_version(),
                        object.kind(),
                        namespace,
                        object.name(),
                    )
                    .ok()?
            });
        let (mut ours, mut theirs, mut is_encoded) = (&object.root, live.as_ref()?, false);
        for (depth, step) in landing.path.0.iter().enumerate() {
            (ours, theirs) = match step {
                Step::Key(key)
                    if depth == 0
                        && object.is_secret()
                        && matches!(&**key, "data" | "stringData") =>
                {
                    is_encoded = true;
                    (ours.get(key)?, theirs.get("data")?)
                }
                Step::Key(key) => (ours.get(key)?, theirs.get(key)?),
                Step::Index(index) => {
                    let item = ours.items().get(*index)?;
                    (
                        item,
                        counterpart(item, *index, theirs.items(), &landing.item_names)?,
                    )
                }
            };
        }
        let text = text_of(theirs, is_encoded);
        let mut names = landing
            .item_names
            .iter()
            .filter(|name| mentions(&landing.text, name));
        let has_item = names.all(|name| mentions(&text, name));
        (has_item && !text.is_empty() && !theirs.is_null()).then_some(text)
    }

    /// The keys of a namespace's Secrets that hold a value.
    pub fn secrets_holding(&mut self, namespace: &str, value: &str) -> Vec<Place> {
        let fields = self.secrets.entry(namespace.into()).or_insert_with(|| {
            let listed = self
                .cluster
                .and_then(|cluster| cluster.lookup("v1", "Secret", namespace, "").ok()?);
            let mut fields = Vec::new();
            for item in listed.iter().flat_map(|list| list.items_at(&["items"])) {
                let mut secret = Object::new(item.clone());
                secret.root.set_at(&["kind"], "Secret");
                let object = object_name(&secret, namespace, secret.name());
                fields.extend(secret_values(&secret).map(|(key, text)| {
                    (
                        Place {
                            object: object.clone(),
                            field: format!("/data/{key}"),
                            item: String::new(),
                        },
                        text,
                    )
                }));
            }
            fields
        });
        let holding = fields.iter().filter(|(_, text)| holds(text, value));
        holding.map(|(place, _)| place.clone()).collect()
    }
}

/// The item of a list on the cluster that stands for a rendered one.
fn counterpart<'n>(
    item: &Node,
    index: usize,
    live: &'n [Node],
    names: &[String],
) -> Option<&'n Node> {
    let is_named = |item: &Node| {
        !names.is_empty()
            && names
                .iter()
                .all(|name| mentions(&json::to_string(item), name))
    };
    match item.get("name") {
        Some(name) => live.iter().find(|other| other.get("name") == Some(name)),
        None if is_named(item) => live.iter().find(|other| is_named(other)),
        None => live.get(index),
    }
}

/// Whether a value can be seen in a field's text.
pub(super) fn holds(text: &str, value: &str) -> bool {
    let value = value.trim();
    let forms = || {
        [
            value.into(),
            value.to_lowercase(),
            value.to_uppercase(),
            BASE64_STANDARD.encode(value),
        ]
    };
    text == value
        || (value.len() >= SHORTEST_SECRET && forms().iter().any(|form| text.contains(form)))
}

/// Reads the value that would make a field `live`, given that it was rendered with `drawn`.
pub(super) fn read(live: &str, landing: &Landing, drawn: &str) -> Option<String> {
    let in_line = || {
        own_line(live, landing, drawn).and_then(|(live, rendered)| value_in(live, rendered, drawn))
    };
    in_line().or_else(|| value_in(live, &landing.text, drawn))
}

/// In a field that lists several items, finds the line for the value's own, as it is `live` and as
/// it was rendered.
pub(super) fn own_line<'t>(
    live: &'t str,
    landing: &'t Landing,
    drawn: &str,
) -> Option<(&'t str, &'t str)> {
    let name = landing.item_names.last()?;
    let named = |text: &str| text.lines().position(|line| mentions(line, name));
    let (at, rendered) = landing
        .text
        .lines()
        .enumerate()
        .find(|(_, line)| holds(line, drawn))?;
    let live_at = (named(live)? + at).checked_sub(named(&landing.text)?)?;
    Some((live.lines().nth(live_at)?, rendered))
}

/// Reads the value that would make a text `live`, given that `drawn` made it `rendered`.
fn value_in(live: &str, rendered: &str, drawn: &str) -> Option<String> {
    // A chart may trim a certificate's last line break.
    let (core, ending) = drawn.split_at(drawn.trim_end_matches('\n').len());
    if rendered.contains(core) {
        return between(live, rendered, core).map(|found| format!("{found}{ending}"));
    }
    let encoded = BASE64_STANDARD.encode(drawn);
    if rendered.contains(&encoded) {
        return decode_text(between(live, rendered, &encoded)?);
    }
    let cased = [drawn.to_lowercase(), drawn.to_uppercase()]
        .into_iter()
        .find(|form| rendered.contains(form));
    if let Some(form) = cased {
        return between(live, rendered, &form).map(Into::into);
    }
    // The chart has only cut the value short or dropped characters, which it can do again to no
    // effect.
    let mut letters = drawn.chars();
    let is_part = rendered
        .chars()
        .all(|kept| letters.any(|letter| letter.eq_ignore_ascii_case(&kept)));
    (is_part && rendered.len() >= SHORTEST_SECRET).then(|| live.into())
}

/// The text that has in `live` the surroundings that `value` has in `rendered`.
fn between<'t>(live: &'t str, rendered: &str, value: &str) -> Option<&'t str> {
    let (before, after) = rendered.split_once(value).filter(|_| !value.is_empty())?;
    let inside = |text: &'t str, before: &str, after: &str| {
        text.strip_prefix(before)?
            .strip_suffix(after)
            .filter(|found| !found.is_empty())
    };
    if value.contains('\n') {
        return inside(live.trim_end(), before, after.trim_end());
    }
    if let Some(found) = inside(live, before, after).filter(|found| !found.contains('\n')) {
        return Some(found);
    }
    // Other lines may have changed, so the value's own line is sought. It must be the only one of
    // its form.
    let before = before
        .rsplit('\n')
        .next()
        .filter(|before| !before.trim().is_empty())?;
    let after = after.lines().next().unwrap_or_default();
    let is_unique = rendered
        .lines()
        .filter(|line| line.starts_with(before))
        .count()
        == 1;
    let mut found = live.lines().filter_map(|line| inside(line, before, after));
    found.next().filter(|_| is_unique && found.next().is_none())
}
