//! The values that a user gives, and how they meet a chart's own.

mod assignment;
pub(crate) mod coalesce;
pub(crate) mod schema;
mod set;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use dunnage_manifest::sops;
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Code, Diagnostic, Node, Source, Sources, Span};
use dunnage_template::{Budget, Dict, Numbers, Value};

pub use self::assignment::{Assignment, AssignmentKind};
pub use self::set::{SetKind, key_path};
use crate::Result;

/// Values from files and flags. Each addition wins over the earlier ones.
#[derive(Default)]
pub struct Values {
    pub(crate) root: Dict,
    pub(crate) files: Vec<Arc<Source>>,
    pub(crate) skips_schemas: bool,
    pub(crate) skips_crds: bool,
    pub(crate) has_subchart_notes: bool,
    pub(crate) sensitive: HashSet<String>,
    pub(crate) sensitive_spans: Vec<Span>,
    /// The `key=` of each assignment that may be the end of a password that holds a comma.
    pub(crate) possible_tails: Vec<Span>,
    pub(crate) are_traced: bool,
    /// The version of Helm 3 in the provider that the render is to match, if any.
    pub(crate) helm_3: Option<&'static str>,
}

/// Whose way a values file is read in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    Helm,
    Provider,
}

impl Values {
    /// Helm's `-f`. Gives the warnings.
    pub fn add_file(&mut self, sources: &Sources, file: Arc<Source>) -> Result<Vec<Diagnostic>> {
        let given = Dict::new();
        let reader = self.helm_3.map_or(Reader::Helm, |_| Reader::Provider);
        let (documents, warnings) = read_into(&given, sources, &file, reader)?;
        documents
            .iter()
            .for_each(|document| conceal_likely_secrets(sources, document));
        for warning in &warnings {
            sources.conceal(warning.span);
        }
        overlay(&self.root, &given);
        self.files.push(file);
        Ok(warnings)
    }

    /// Has the render match a provider that embeds this version of Helm 3. Only a file's first
    /// document counts, defaults keep their nulls, and each rendered document is trimmed.
    pub fn match_provider(&mut self, helm_3: &'static str) {
        self.helm_3 = Some(helm_3);
    }

    /// Spares them the charts' `values.schema.json`.
    pub fn skip_schemas(&mut self) {
        self.skips_schemas = true;
    }

    /// Leaves out the charts' `crds/` folders.
    pub fn skip_crds(&mut self) {
        self.skips_crds = true;
    }

    /// Helm's `--render-subchart-notes`.
    pub fn add_subchart_notes(&mut self) {
        self.has_subchart_notes = true;
    }

    /// Has the render mark all that the chart makes of these values, secret or not.
    pub fn trace(&mut self) {
        self.are_traced = true;
    }

    /// Makes secret each value that is written in this text, and all that the chart makes of it.
    pub fn mark_sensitive_within(&mut self, span: Span) {
        self.sensitive_spans.push(span);
    }

    /// Makes secret each value that has this text, and all that the chart makes of it.
    pub fn mark_sensitive(&mut self, text: &str) {
        self.sensitive.insert(text.into());
    }

    /// A map, taken as if it were a values file. Anything else adds nothing.
    pub fn add_tree(&mut self, tree: &Node) {
        if let Some(map) = tree.as_map() {
            overlay(&self.root, &Dict::from_map(map, Numbers::AllFloat));
        }
    }

    /// Adds what [`Values::to_tree`] gave, with each number of the type that it had then.
    pub fn restore(&mut self, tree: &Node) {
        if let Some(map) = tree.as_map() {
            overlay(&self.root, &Dict::from_map(map, Numbers::KeepWhole));
        }
    }

    /// Gives all that was added, as one map. It fails on what JSON cannot hold.
    pub fn to_tree(&self) -> Result<Node> {
        let tree = Value::from(self.root.clone()).to_node(&Budget::default());
        tree.map(|(node, _)| node).map_err(|_| {
            let message =
                "the values cannot be stored: they are too large, or a number is not finite";
            Diagnostic::error(Code::Values, message)
        })
    }
}

/// Lays each document of a file over `target`. Gives the documents and the warnings.
pub(crate) fn read_into(
    target: &Dict,
    sources: &Sources,
    file: &Source,
    reader: Reader,
) -> Result<(Vec<Node>, Vec<Diagnostic>)> {
    sops::check_file(file.name(), file.text().as_bytes())
        .map_err(|error| error.at(file.span().slice(0..0)))
        .inspect_err(|_| sources.conceal(file.span()))?;
    // Helm ends the last line, which shows in a final block scalar.
    let text = if file.text().ends_with('\n') || reader == Reader::Provider {
        Cow::Borrowed(file.text())
    } else {
        format!("{}\n", file.text()).into()
    };
    let mut parsed = yaml::parse(&text, file.span(), Dialect::Kubectl);
    let not_a_map = parsed
        .documents
        .iter()
        .find(|document| document.as_map().is_none())
        .map(|document| {
            let message = format!(
                "a values file holds a map, and this is {}",
                document.value.type_name()
            );
            Diagnostic::error(Code::Values, message).at(document.span)
        });
    if let Some(error) = parsed
        .diagnostics
        .iter()
        .find(|found| found.is_error())
        .cloned()
        .or(not_a_map)
    {
        // What cannot be read may be a password.
        sources.conceal(file.span());
        return Err(error);
    }
    let mut counted = &parsed.documents[..];
    if let (Reader::Provider, [_, second, ..]) = (reader, counted) {
        let message = "only the first YAML document of these values counts, as in hashicorp/helm";
        let warning = Diagnostic::warning(Code::IgnoredText, message)
            .at(second.span)
            .help("give each document as an item of its own");
        parsed.diagnostics.push(warning);
        counted = &counted[..1];
    }
    for map in counted.iter().filter_map(Node::as_map) {
        overlay(target, &Dict::from_map(map, Numbers::AllFloat));
    }
    Ok((parsed.documents, parsed.diagnostics))
}

/// Maps merge; anything else replaces, a null too.
fn overlay(target: &Dict, given: &Dict) {
    for (key, entry) in given.snapshot() {
        match target
            .get(&*key)
            .as_ref()
            .and_then(|value| value.as_dict())
            .zip(entry.value.as_dict())
        {
            Some((ours, theirs)) => overlay(ours, theirs),
            None => target.insert(key, entry),
        }
    }
}

/// Values that reach a Secret are hidden anyway. This also covers one that is shown for another
/// reason.
pub fn sounds_secret(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["pass", "secret", "token", "key", "credential", "auth"]
        .iter()
        .any(|word| key.contains(word))
}

fn conceal_likely_secrets(sources: &Sources, node: &Node) {
    node.items()
        .iter()
        .for_each(|item| conceal_likely_secrets(sources, item));
    for (key, value) in node.entries() {
        if sounds_secret(&key.name) {
            sources.conceal(value.span)
        } else {
            conceal_likely_secrets(sources, value)
        }
    }
}
