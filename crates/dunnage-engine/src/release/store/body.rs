//! One revision as it is stored: the JSON that Helm keeps of a release. See docs/record.md.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunnage_manifest::{Object, objects_of};
use dunnage_render::{Generated, Hook, Item};
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{FieldPath, Map, Node, Sources, Span, Value, has_errors, json};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::word_for;
use crate::object::desired::stored_form;
use crate::object::marks::ReleaseId;
use crate::sensitive::{Pattern, Redactor};

/// Helm keeps a chart's files when it rewrites or copies a revision, and drops any unknown field.
const EXTRAS_FILE: &str = ".dunnage/revision.json";
/// This describes a revision whose writer was killed.
pub(crate) const NEVER_FINISHED: &str = "Failed: it was never finished";
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// This is the whole tree, so that what we do not know of survives a rewrite.
#[derive(Clone)]
pub(crate) struct Body(Node);

/// A revision's status, in Helm's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    PendingInstall,
    PendingUpgrade,
    PendingRollback,
    Deployed,
    Superseded,
    Uninstalling,
    Uninstalled,
    #[serde(other)]
    Failed,
}

/// What we add to Helm's fields. A revision that Helm rendered has none of it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Extras {
    /// They were written for this revision. A rollback by Helm copies them to another.
    pub revision: u64,
    pub by: Option<String>,
    pub rendering: Option<Rendering>,
    /// Whether it restores what Helm rendered, and so we know none of its random or secret values.
    pub restores_helms: bool,
    /// These are the random values that its charts used. It has none if it has no chart.
    pub generated: Option<Generated>,
    /// An install has a digest of the files and the values that it was rendered from.
    pub inputs: Option<String>,
    pub sensitive: BTreeSet<Pattern>,
    /// These texts among the user's values reach a Secret.
    pub secret_values: Vec<String>,
    /// The values at these paths are integers to a template. All other numbers are floats.
    pub integers: BTreeSet<String>,
    pub ignore_fields: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skips_hooks: bool,
}

/// What the charts saw of the release when the revision's objects were rendered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rendering {
    pub revision: u64,
    pub is_install: bool,
    pub time: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChartInfo {
    pub name: String,
    pub version: String,
    pub app_version: String,
}

impl ChartInfo {
    /// Reads a chart in the form that a render gives and Helm stores.
    pub fn of(chart: &Node) -> Option<ChartInfo> {
        let field = |name| chart.str_at(&["metadata", name]).map(String::from);
        Some(ChartInfo {
            name: field("name")?,
            version: field("version").unwrap_or_default(),
            app_version: field("appVersion").unwrap_or_default(),
        })
    }
}

/// What a revision deploys.
#[derive(Clone)]
pub(crate) enum Contents {
    Rendered {
        /// The metadata and the default values of the release's one chart.
        chart: Option<Node>,
        values: Node,
        notes: String,
        /// Each comes with the path of its template, if it has one.
        items: Vec<(Item, Option<String>)>,
    },
    Stored(Body),
}

/// Where a revision stands in its release's history.
#[derive(Clone)]
pub(crate) struct Heading {
    pub number: u64,
    pub first_time: i64,
    pub time: i64,
}

impl Phase {
    pub(crate) fn of(word: &str) -> Phase {
        serde_json::from_value(word.into()).unwrap_or(Phase::Failed)
    }

    pub(crate) fn word(self) -> String {
        word_for(self)
    }

    pub(crate) fn is_under_way(self) -> bool {
        use Phase::{PendingInstall, PendingRollback, PendingUpgrade, Uninstalling};
        matches!(
            self,
            PendingInstall | PendingUpgrade | PendingRollback | Uninstalling
        )
    }

    pub(crate) fn has_succeeded(self) -> bool {
        matches!(
            self,
            Phase::Deployed | Phase::Superseded | Phase::Uninstalled
        )
    }
}

impl Contents {
    pub(crate) fn chart(&self) -> Option<ChartInfo> {
        match self {
            Contents::Rendered { chart, .. } => ChartInfo::of(chart.as_ref()?),
            Contents::Stored(body) => body.chart(),
        }
    }

    /// The user's values, as a map.
    pub(crate) fn values(&self) -> Node {
        match self {
            Contents::Rendered { values, .. } => values.clone(),
            Contents::Stored(body) => body.values(),
        }
    }
}

impl Body {
    pub(crate) fn new(
        release: &ReleaseId,
        heading: &Heading,
        contents: &Contents,
        extras: &Extras,
    ) -> Body {
        let mut root = Node::NULL;
        root.set_at(&["name"], release.name.as_str());
        root.set_at(&["namespace"], release.namespace.as_str());
        root.set_at(&["version"], heading.number.cast_signed());
        root.set_at(&["apply_method"], "ssa");
        root.set_at(&["info", "first_deployed"], rfc3339(heading.first_time));
        root.set_at(&["info", "last_deployed"], rfc3339(heading.time));
        match contents {
            Contents::Rendered {
                chart,
                values,
                notes,
                items,
            } => {
                // Helm's Terraform provider crashes on a release with no chart metadata.
                let blank = || Map::from_iter([("metadata", Map::new())]).into();
                root.set_at(&["chart"], chart.clone().unwrap_or_else(blank));
                root.set_at(&["config"], values.clone());
                root.set_at(&["info", "notes"], notes.as_str());
                root.set_at(&["manifest"], manifest(items));
                root.set_at(&["hooks"], hooks(items));
            }
            Contents::Stored(Body(source)) => {
                for keys in [
                    &["chart", "metadata"][..],
                    &["chart", "values"],
                    &["config"],
                    &["info", "notes"],
                    &["manifest"],
                    &["hooks"],
                ] {
                    if let Some(part) = source.at(keys) {
                        root.set_at(keys, part.clone());
                    }
                }
            }
        }
        let extras = Extras {
            revision: heading.number,
            integers: integers(&contents.values()),
            ..extras.clone()
        };
        let data = serde_json::to_vec(&extras).expect("the extras have only string keys");
        let file = [
            ("name", EXTRAS_FILE.to_owned()),
            ("data", BASE64_STANDARD.encode(data)),
        ];
        root.set_at(&["chart", "files"], vec![Node::from(Map::from_iter(file))]);
        Body(root)
    }

    /// With no `description`, the old one stays.
    pub(crate) fn set_phase(&mut self, phase: Phase, description: Option<&str>) {
        self.0.set_at(&["info", "status"], phase.word());
        if let Some(description) = description {
            self.0.set_at(&["info", "description"], description);
        }
    }

    /// Gives base64 of gzip, which is what Helm puts in a Secret.
    pub(super) fn pack(&self) -> String {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        let packed = packer
            .write_all(json::to_string(&self.0).as_bytes())
            .and_then(|()| packer.finish());
        BASE64_STANDARD.encode(packed.expect("writing to memory cannot fail"))
    }

    pub(super) fn unpack(packed: &[u8]) -> Option<Body> {
        let bytes = BASE64_STANDARD.decode(packed).ok()?;
        let mut text = String::new();
        // Early versions of Helm 3 did not compress.
        if bytes.starts_with(b"{") {
            text = String::from_utf8(bytes).ok()?;
        } else {
            let mut reader = GzDecoder::new(&bytes[..]).take(MAX_UNPACKED_BYTES);
            reader.read_to_string(&mut text).ok()?;
        }
        let root = json::parse(&text, Span::NONE).ok()?;
        root.get("info")?.as_map()?;
        Some(Body(root))
    }

    pub(crate) fn number(&self) -> u64 {
        let version = self.0.get("version").and_then(Node::as_int);
        version.unwrap_or(0).try_into().unwrap_or(0)
    }

    pub(crate) fn description(&self) -> &str {
        self.text(&["info", "description"])
    }

    pub(crate) fn notes(&self) -> &str {
        self.text(&["info", "notes"])
    }

    pub(crate) fn manifest(&self) -> &str {
        self.text(&["manifest"])
    }

    pub(crate) fn first_time(&self) -> Option<Timestamp> {
        self.text(&["info", "first_deployed"]).parse().ok()
    }

    pub(crate) fn time(&self) -> Option<Timestamp> {
        self.text(&["info", "last_deployed"]).parse().ok()
    }

    pub(crate) fn chart(&self) -> Option<ChartInfo> {
        ChartInfo::of(self.0.get("chart")?)
    }

    /// The user's values, each number of the type that the templates saw.
    pub(crate) fn values(&self) -> Node {
        let config = self.0.get("config").filter(|node| node.as_map().is_some());
        let mut values = config.cloned().unwrap_or_else(|| Map::new().into());
        let integers = self.extras().integers;
        each_integer(&mut values, &mut FieldPath::default(), &mut |path, node| {
            if let (Some(number), false) = (node.as_int(), integers.contains(&path.to_string())) {
                node.value = Value::Float(number as f64);
            }
        });
        values
    }

    /// The chart's own values.
    pub(crate) fn defaults(&self) -> Node {
        self.0.at(&["chart", "values"]).cloned().unwrap_or_default()
    }

    pub(crate) fn extras(&self) -> Extras {
        let mut files = self.0.items_at(&["chart", "files"]).iter();
        let file = files.find(|file| file.str_at(&["name"]) == Some(EXTRAS_FILE));
        file.and_then(|file| BASE64_STANDARD.decode(file.str_at(&["data"])?).ok())
            .and_then(|data| serde_json::from_slice(&data).ok())
            .unwrap_or_default()
    }

    pub(crate) fn is_helms_render(&self) -> bool {
        let extras = self.extras();
        extras.rendering.is_none() || extras.restores_helms
    }

    /// Gives the author that the server named. Helm records none.
    pub(crate) fn by(&self) -> Option<String> {
        let extras = self.extras();
        extras.by.filter(|_| extras.revision == self.number())
    }

    pub(crate) fn rendering(&self) -> Rendering {
        self.extras().rendering.unwrap_or_else(|| {
            // Helm 3 names the target of a rollback nowhere else.
            let target = self.description().strip_prefix("Rollback to ");
            let revision = target.and_then(|number| number.parse().ok());
            let revision = revision.unwrap_or(self.number());
            Rendering {
                revision,
                is_install: revision <= 1,
                time: self.time().unwrap_or_default().as_second(),
            }
        })
    }

    /// Hides the values of the Secrets among the revision's `items`, and what the charts made from
    /// them.
    pub(crate) fn redactor(&self, items: &[Item]) -> Redactor {
        let extras = self.extras();
        let known =
            Redactor::of_patterns(extras.sensitive).and(Redactor::of(&extras.secret_values));
        known.with_secrets(items.iter().map(Item::object))
    }

    /// Gives the members and then the hooks, or `None` if some manifest cannot be read.
    pub(crate) fn items(&self) -> Option<Vec<Item>> {
        let mut items: Vec<Item> = (read(self.manifest())?.into_iter())
            .map(Item::Object)
            .collect();
        for hook in self.0.items_at(&["hooks"]) {
            // Helm ends the last line when it sends the hook, which shows in a final block scalar.
            let text = hook.str_at(&["manifest"]).unwrap_or_default();
            let objects = read(&format!("{}\n", text.strip_suffix('\n').unwrap_or(text)))?;
            items.extend(objects.iter().filter_map(Hook::of).map(Item::Hook));
        }
        Some(items)
    }

    /// Gives the release's random values once these `items` of the revision are deployed. A
    /// revision with no chart has none.
    pub(crate) fn generated(&self, mut known: Generated, items: &[Item]) -> Option<Generated> {
        if !self.is_helms_render() {
            known.extend(self.extras().generated?);
            return Some(known);
        }
        let objects: Vec<&Object> = items.iter().map(Item::object).collect();
        let namespace = self.text(&["namespace"]);
        Some(dunnage_render::still_deployed(&known, &objects, namespace))
    }

    fn text(&self, keys: &[&str]) -> &str {
        self.0.str_at(keys).unwrap_or_default()
    }
}

/// The objects have no spans, since no file of this run holds them.
fn read(manifest: &str) -> Option<Vec<Object>> {
    let parsed = yaml::parse(manifest, Span::NONE, Dialect::Kubectl);
    let found = objects_of(&Sources::new(), parsed.documents);
    (!has_errors(&parsed.diagnostics) && !has_errors(&found.diagnostics)).then_some(found.objects)
}

/// A chart's `crds/` are left out, or Helm would prune them and delete them on an uninstall.
fn manifest(items: &[(Item, Option<String>)]) -> String {
    let mut text = String::new();
    for (item, path) in items {
        let Item::Object(object) = item else { continue };
        text += "---\n";
        if let Some(path) = path
            .as_ref()
            .filter(|path| !path.contains(char::is_control))
        {
            text += &format!("# Source: {path}\n");
        }
        // Helm can remove a Secret's key only if the old manifest has it under `data`.
        text += &yaml::to_string(&stored_form(object));
    }
    text
}

fn hooks(items: &[(Item, Option<String>)]) -> Vec<Node> {
    fn words<T: Serialize + Copy>(list: &[T]) -> Node {
        let words = list.iter().map(|&entry| word_for(entry).into());
        words.collect::<Vec<Node>>().into()
    }
    let hook = |(item, path): &(Item, Option<String>)| {
        let hook = item.as_hook()?;
        let fields: [(&str, Node); 7] = [
            ("name", hook.object.name().into()),
            ("kind", hook.object.kind().into()),
            ("path", path.as_deref().unwrap_or_default().into()),
            ("manifest", yaml::to_string(&hook.object.root).into()),
            ("events", words(&hook.events)),
            ("weight", hook.weight.into()),
            ("delete_policies", words(&hook.delete_policies)),
        ];
        Some(Map::from_iter(fields).into())
    };
    items.iter().filter_map(hook).collect()
}

fn integers(values: &Node) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    let (mut values, mut root) = (values.clone(), FieldPath::default());
    each_integer(&mut values, &mut root, &mut |path, _| {
        paths.insert(path.to_string());
    });
    paths
}

fn each_integer(
    node: &mut Node,
    path: &mut FieldPath,
    visit: &mut dyn FnMut(&FieldPath, &mut Node),
) {
    if node.as_int().is_some() {
        return visit(path, node);
    }
    let steps: Vec<_> = node.children().map(|(step, _)| step).collect();
    let children: Vec<&mut Node> = if node.as_list().is_some() {
        node.as_list_mut().into_iter().flatten().collect()
    } else {
        let entries = node.as_map_mut().into_iter().flat_map(Map::iter_mut);
        entries.map(|(_, child)| child).collect()
    };
    for (step, child) in steps.into_iter().zip(children) {
        path.0.push(step);
        each_integer(child, path, visit);
        path.0.pop();
    }
}

fn rfc3339(seconds: i64) -> String {
    let time = Timestamp::from_second(seconds);
    time.unwrap_or_default().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::sample;

    #[test]
    fn a_revision_reads_back_with_its_numbers_types_and_without_crds() {
        let values: [(&str, Node); 2] = [("set", 1_000_000.into()), ("file", 1e6.into())];
        let values = Node::from(Map::from_iter(values));
        let hook = sample("Job", "annotations: {helm.sh/hook: pre-rollback}", "");
        let items = [
            Item::ChartCrd(sample("CustomResourceDefinition", "", "")),
            Item::Object(sample(
                "ConfigMap",
                "",
                "data: {text: \"a\\n---\\nb\", n: '007'}",
            )),
            Item::Hook(Hook::of(&hook).unwrap()),
        ];
        let contents = Contents::Rendered {
            chart: None,
            values,
            notes: "hello".into(),
            items: items.iter().cloned().map(|item| (item, None)).collect(),
        };
        let heading = Heading {
            number: 3,
            first_time: 0,
            time: 9,
        };
        let release = ReleaseId::new("shop", "shop").unwrap();
        let written = Body::new(&release, &heading, &contents, &Extras::default());
        let read = Body::unpack(written.pack().as_bytes()).unwrap();
        assert!(read.items().unwrap() == items[1..]);
        let values = read.values();
        assert!(matches!(values.get("set").unwrap().value, Value::Int(_)));
        assert!(matches!(values.get("file").unwrap().value, Value::Float(_)));
        assert_eq!(
            (read.number(), read.notes(), read.chart()),
            (3, "hello", None)
        );
    }
}
