//! Says what the newest revision is, in hashicorp/helm's terms and with no secret.

use dunnage_engine::release::{Release, StoredRevision};
use dunnage_engine::sensitive::Redactor;
use dunnage_engine::sensitive::taint::differences;
use dunnage_render::key_path;
use dunnage_syntax::walk::{each_leaf, map_children, sorted};
use dunnage_syntax::{FieldPath, Node, Span, json};

use super::memo::Memo;
use crate::cty::{Number, Value};
use crate::deployment::Outlook;
use crate::helm::syntax::Syntax;

pub const CLOAK: &str = "(sensitive value)";

/// A release's newest revision, beside the state that is to learn of it.
pub struct Newest<'a> {
    pub release: &'a Release,
    pub revision: &'a StoredRevision,
    pub state: &'a Value,
    pub memo: &'a Memo,
}

impl Newest<'_> {
    /// Gives the state with the revision's `status`, `version` and `metadata`.
    ///
    /// Only a render knows what the notes have made of a secret. So the `notes` of an apply come
    /// first, and then those that the state has of this revision.
    pub fn refreshed(&self, syntax: Syntax, notes: Option<String>) -> Value {
        let (revision, info) = (self.revision, &self.revision.info);
        let known = self
            .stored()
            .get("notes")
            .as_str()
            .filter(|_| self.is_in_state() && !self.memo.has_stale_notes);
        let notes = notes.or(known.map(Into::into));
        let notes = notes.unwrap_or_else(|| revision.redactor().text(revision.notes()));
        let chart = info.chart.clone().unwrap_or_default();
        let version = self.state.get("version").as_str();
        let version = version.filter(|version| is_same_version(version, &chart.version));
        let metadata = Value::object([
            ("name", self.release.name().into()),
            ("namespace", self.release.namespace().into()),
            ("revision", info.number.into()),
            ("chart", chart.name.as_str().into()),
            ("version", chart.version.as_str().into()),
            ("app_version", chart.app_version.as_str().into()),
            (
                "first_deployed",
                seconds(info.first_deployed.map(|time| time.as_second())),
            ),
            ("last_deployed", self.last_deployed()),
            ("values", Value::String(self.values())),
            ("notes", Value::String(self.redactor().text(&notes))),
        ]);
        let metadata = match syntax {
            Syntax::Blocks => Value::List(metadata.type_of(), vec![metadata]),
            Syntax::Attributes => metadata,
        };
        let status = info.helm_status();
        (self.state.clone())
            .with("status", status)
            .with("version", version.unwrap_or(&chart.version))
            .with("metadata", metadata)
    }

    /// Whether the state's `metadata` is of this very revision.
    pub fn is_in_state(&self) -> bool {
        let metadata = self.stored();
        *metadata.get("revision") == self.revision.info.number.into()
            && *metadata.get("last_deployed") == self.last_deployed()
    }

    /// Hides the revision's secret values themselves.
    pub fn redactor(&self) -> Redactor {
        let (values, mut paths, mut secrets) =
            (self.revision.values(), self.secret_paths(), Vec::new());
        // Nothing says which values were write-only under hashicorp/helm.
        if has_write_only(self.state) && self.memo.secret_keys.is_empty() {
            paths.push(FieldPath::default());
        }
        for secret in paths.iter().filter_map(|path| path.find(&values)) {
            each_leaf(secret, &mut |_, leaf| {
                secrets.push(json::unquoted(leaf));
            });
        }
        Redactor::of_words(&secrets)
    }

    /// Terraform prints this whenever it changes, so it also hides the values that the revision
    /// shows to be secret. What hashicorp/helm wrote stays, since other resources may depend on it.
    fn values(&self) -> String {
        let (values, mut secret) = (self.revision.values(), self.secret_paths());
        let plain = shown_values(self.state, &values, &secret);
        if self.is_in_state() && self.stored().get("values").as_str() == Some(&plain) {
            return plain;
        }
        secret.extend(differences(&values, Some(&self.revision.masked_values())));
        shown_values(self.state, &values, &secret)
    }

    fn stored(&self) -> &Value {
        metadata_of(self.state)
    }

    fn last_deployed(&self) -> Value {
        seconds(self.revision.info.updated.map(|time| time.as_second()))
    }

    fn secret_paths(&self) -> Vec<FieldPath> {
        secret_paths(self.state, self.memo)
    }
}

/// A key of the type `literal` is not a path, so each is sought both ways.
pub fn secret_paths(state: &Value, memo: &Memo) -> Vec<FieldPath> {
    let keys = secret_keys(state).chain(memo.secret_keys.iter().cloned());
    let both = keys.flat_map(|key| [key_path(&key), Some(FieldPath::of(&[&key]))]);
    both.flatten().collect()
}

/// Gives the object, which version 2 keeps in a list of one.
pub fn metadata_of(state: &Value) -> &Value {
    let metadata = state.get("metadata");
    let only = metadata.as_items().and_then(<[_]>::first);
    only.unwrap_or(metadata)
}

/// Plans the `metadata` of an upgrade. What stays the same is known, since Terraform may replace a
/// resource that has an unknown argument, and prints the old value of whatever is unknown.
pub fn upgraded(old: &Value, config: &Value, outlook: &Outlook, notes: Option<String>) -> Value {
    let mut secret = secret_paths(config, &Memo::default());
    let shown = metadata_of(old).get("values").as_str().unwrap_or_default();
    each_leaf(
        &json::parse(shown, Span::NONE).unwrap_or_default(),
        &mut |path, leaf| {
            secret.extend((leaf.as_str() == Some(CLOAK)).then(|| FieldPath(path.into())));
        },
    );
    let values = (outlook.values.as_ref()).map(|values| shown_values(config, values, &secret));
    let is = |member: &Value, text: &Option<String>| {
        (member.as_str().zip(text.as_ref())).is_some_and(|(old, new)| old.trim() == new.trim())
    };
    let keeps_chart = outlook.chart.as_ref().is_some_and(|chart| {
        let has = |name, text: &str| metadata_of(old).get(name).as_str() == Some(text);
        has("chart", &chart.name)
            && has("version", &chart.version)
            && has("app_version", &chart.app_version)
    });
    map_members(old.get("metadata"), &|name, member| match name {
        "name" | "namespace" => member.clone(),
        "chart" | "version" | "app_version" if keeps_chart => member.clone(),
        "values" if is(member, &values) => member.clone(),
        "notes" if is(member, &notes) => member.clone(),
        _ => Value::Unknown(member.type_of()),
    })
    .unwrap_or(Value::UNKNOWN)
}

/// Gives the `planned` state's `metadata`, with all that was unknown taken from the `learnt` state.
pub fn settled(planned: &Value, learnt: &Value) -> Value {
    map_members(planned.get("metadata"), &|name, member| match member {
        Value::Unknown(_) => metadata_of(learnt).get(name).clone(),
        _ => member.clone(),
    })
    .unwrap_or_else(|| learnt.get("metadata").clone())
}

/// Whether the plan has promised other notes than the apply has made.
pub fn has_stale_notes(planned: &Value, learnt: &Value) -> bool {
    let notes = |state| metadata_of(state).get("notes").as_str().map(str::trim);
    (notes(planned).zip(notes(learnt))).is_some_and(|(planned, learnt)| planned != learnt)
}

fn map_members(metadata: &Value, change: &dyn Fn(&str, &Value) -> Value) -> Option<Value> {
    if let Value::List(kind, items) = metadata {
        let only = map_members(items.first()?, change)?;
        return Some(Value::List(kind.clone(), vec![only]));
    }
    let members = metadata.as_entries()?.iter();
    let changed = members.map(|(name, member)| (name.as_str(), change(name, member)));
    Some(Value::object(changed))
}

pub fn is_same_version(one: &str, other: &str) -> bool {
    one.trim_start_matches('v') == other.trim_start_matches('v')
}

pub fn secret_keys(config: &Value) -> impl Iterator<Item = String> {
    let lists = ["set_sensitive", "set_wo"].map(|name| config.get(name).as_items());
    let items = lists.into_iter().flatten().flatten();
    items.filter_map(|item| item.get("name").as_str().map(Into::into))
}

pub fn has_write_only(state: &Value) -> bool {
    state.get("set_wo_revision").to_node().as_int() > Some(0)
}

/// Gives `metadata.values`.
fn shown_values(state: &Value, values: &Node, secret: &[FieldPath]) -> String {
    match has_write_only(state) {
        true => go_json(&Node::NULL),
        false => go_json(&cloaked(values, &FieldPath::default(), secret)),
    }
}

fn seconds(time: Option<i64>) -> Value {
    Value::Number(Number::Int(time.unwrap_or_default()))
}

fn cloaked(node: &Node, path: &FieldPath, secret: &[FieldPath]) -> Node {
    if secret.contains(path) {
        return CLOAK.into();
    }
    map_children(node, |step, child| cloaked(child, &path.with(step), secret))
}

/// Go sorts a map's keys, and escapes what means something in HTML. A null stands for an empty map.
pub fn go_json(tree: &Node) -> String {
    if tree.is_null() {
        return "{}".into();
    }
    go_json_in_order(&sorted(tree))
}

pub fn go_json_in_order(tree: &Node) -> String {
    let escape =
        |text: String, letter: char| text.replace(letter, &format!("\\u{:04x}", letter as u32));
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(json::to_string(tree), escape)
}
