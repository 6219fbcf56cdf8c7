//! From the templates' text to objects and hooks, in Helm's order.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use dunnage_manifest::{Manifests, objects_of, text_may_hold_secret};
use dunnage_syntax::yaml::{Dialect, Parsed, Reader};
use dunnage_syntax::{
    Code, Contribution, Diagnostic, Node, Provenance, Source, Sources, Span, Trace,
};
use dunnage_template::SourceMap;

use crate::chart::Content;
use crate::hook::Schedule;
use crate::instance::Instance;
use crate::text::{DocumentRole, DocumentText};
use crate::trail::Output;
use crate::{Rendered, Result, Values};

/// Other kinds come after these, by name.
const KIND_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration \
    ValidatingWebhookConfiguration";
/// A template that breaks its YAML in a loop does so each time round.
const MOST_ERRORS: usize = 100;

/// What one template wrote.
pub(crate) struct Written {
    pub name: String,
    pub text: Vec<u8>,
    /// How the source map knows the text.
    pub origin: Span,
}

struct Origin {
    map: Arc<SourceMap>,
    whole: Span,
}

impl Provenance for Origin {
    fn trace(&self, range: Range<usize>) -> Option<Trace> {
        self.map.trace(self.whole.slice(range))
    }

    fn lineage(&self, range: Range<usize>) -> Vec<Contribution> {
        self.map.lineage(self.whole.slice(range))
    }
}

struct Document {
    root: Node,
    source: Arc<Source>,
    range: Range<usize>,
}

/// Reads the CRDs of the chart at `path`, and then those of its subcharts.
pub(crate) fn read_crds(sources: &Sources, instance: &Instance, path: &str, out: &mut Rendered) {
    let is_manifest = |name: &str| {
        [".yaml", ".yml", ".json"]
            .iter()
            .any(|end| name.to_ascii_lowercase().ends_with(end))
    };
    for file in instance
        .chart
        .files
        .iter()
        .filter(|file| file.name.starts_with("crds/") && is_manifest(&file.name))
    {
        let source = match &file.content {
            Content::Text(source) => Ok(source.clone()),
            Content::Binary { shown, bytes } => sources.add_bytes(shown, bytes.clone()),
        };
        out.documents
            .extend(source.iter().map(|source| DocumentText {
                path: format!("{path}/{}", file.name),
                role: DocumentRole::Crd,
                source: source.clone(),
                range: 0..source.text().len(),
            }));
        match source.map(|source| dunnage_manifest::read(sources, &source)) {
            Ok(Manifests {
                objects,
                diagnostics,
            }) => {
                out.crds.extend(objects);
                out.diagnostics.extend(diagnostics);
            }
            Err(error) => out.diagnostics.push(error),
        }
    }
    for child in &instance.children {
        read_crds(
            sources,
            child,
            &format!("{path}/charts/{}", child.name),
            out,
        );
    }
}

/// Gives the place of each file's text, in the order of the sources.
pub(crate) fn read(
    sources: &Sources,
    map: &Arc<SourceMap>,
    mut written: Vec<Written>,
    values: &Values,
    out: &mut Rendered,
) -> Vec<Output> {
    written.retain(|file| !file.text.trim_ascii().is_empty());
    written.sort_by(|a, b| a.name.cmp(&b.name));
    let mut reader = Reader::new(
        Dialect::Kubectl,
        written.iter().map(|file| file.text.len()).sum(),
    );
    let (mut documents, mut outputs) = (Vec::new(), Vec::new());
    for file in written {
        let origin = file.origin;
        match add_source(sources, map, file) {
            Ok(source) => {
                parse_file(
                    sources,
                    &source,
                    &mut reader,
                    &mut documents,
                    &mut out.diagnostics,
                );
                outputs.push(Output {
                    source: source.span(),
                    origin,
                });
            }
            Err(error) => out.diagnostics.push(error),
        }
    }
    let mut order: Vec<&str> = KIND_ORDER.split(' ').collect();
    if values.helm_3.is_some() {
        order.retain(|kind| !kind.ends_with("WebhookConfiguration"));
    }
    documents.sort_by_cached_key(|document| {
        let kind = document.root.str_at(&["kind"]).unwrap_or_default();
        order
            .iter()
            .position(|&known| known == kind)
            .ok_or_else(|| kind.to_owned())
    });
    if values.helm_3.is_some() {
        for document in &mut documents {
            document.trim_end(&mut reader);
        }
    } else if let Some(last) = documents
        .iter_mut()
        .rfind(|document| Schedule::of(&document.root).is_none())
    {
        last.trim_end(&mut reader);
    }
    for Document {
        root,
        source,
        range,
    } in documents
    {
        let schedule = Schedule::of(&root);
        let role = match &schedule {
            None => Some(DocumentRole::Object),
            Some(Ok(schedule)) if schedule.is_test() => Some(DocumentRole::TestHook),
            Some(Ok(_)) => Some(DocumentRole::Hook),
            Some(Err(_)) => None,
        };
        out.documents.extend(role.map(|role| DocumentText {
            path: source.name().into(),
            role,
            source,
            range,
        }));
        let Manifests {
            objects,
            diagnostics,
        } = objects_of(sources, vec![root]);
        out.diagnostics.extend(diagnostics);
        match schedule {
            None => out.objects.extend(objects),
            Some(Ok(schedule)) => out
                .hooks
                .extend(objects.into_iter().map(|object| schedule.hook(object))),
            Some(Err(warning)) => out.diagnostics.push(warning),
        }
    }
    outputs
}

fn add_source(sources: &Sources, map: &Arc<SourceMap>, file: Written) -> Result<Arc<Source>> {
    let origin = Origin {
        map: map.clone(),
        whole: file.origin,
    };
    let error = match String::from_utf8(file.text) {
        Ok(text) => return sources.add_derived(file.name, text, origin),
        Err(error) => error,
    };
    let at = error.utf8_error().valid_up_to();
    let whole = sources
        .add_derived(file.name, String::from_utf8_lossy(error.as_bytes()), origin)?
        .span();
    sources.conceal(whole);
    let error = Diagnostic::error(
        Code::Encoding,
        "this writes bytes that are not UTF-8, which YAML cannot hold",
    );
    Err(error
        .at(whole.slice(at..at + 1))
        .help("pass binary data through `b64enc`"))
}

fn parse_file(
    sources: &Sources,
    source: &Arc<Source>,
    reader: &mut Reader,
    documents: &mut Vec<Document>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut errors = 0;
    for range in pieces(source.text()) {
        let parsed = parse_piece(source, range.clone(), reader);
        let piece = &source.text()[range.clone()];
        // A piece with no kind may be the rest of a Secret that a value's own `---` has cut in two.
        if !parsed.diagnostics.is_empty()
            && (text_may_hold_secret(piece) || !piece.contains("kind:"))
        {
            sources.conceal(source.span().slice(range.clone()));
        }
        errors += parsed
            .diagnostics
            .iter()
            .filter(|found| found.is_error())
            .count();
        let is_hopeless = errors >= MOST_ERRORS
            || parsed
                .diagnostics
                .iter()
                .any(|found| found.code == Code::Limit);
        diagnostics.extend(parsed.diagnostics);
        // A piece that is only comments still has its place in Helm's order.
        let comments = (parsed.documents.is_empty() && !piece.is_empty()).then_some(Node::NULL);
        let found = parsed.documents.into_iter().chain(comments);
        documents.extend(found.map(|root| Document {
            root,
            source: source.clone(),
            range: range.clone(),
        }));
        if is_hopeless {
            return;
        }
    }
}

/// Helm puts a line break after each piece, which shows in a final block scalar.
fn parse_piece(source: &Source, range: Range<usize>, reader: &mut Reader) -> Parsed {
    let ended = source
        .text()
        .get(range.start..=range.end)
        .filter(|text| text.ends_with('\n'));
    let text = ended.map_or_else(
        || Cow::Owned(format!("{}\n", &source.text()[range.clone()])),
        Cow::Borrowed,
    );
    reader.parse(&text, source.span().slice(range))
}

/// Helm cuts at any `---` that starts a line, even with text right behind it, and drops the space
/// around it.
fn pieces(text: &str) -> impl Iterator<Item = Range<usize>> {
    let skip_space = |at: usize| text.len() - text[at..].trim_start().len();
    let first = skip_space(0);
    let mut next = Some(if text[first..].starts_with("---") {
        skip_space(first + 3)
    } else {
        first
    });
    let separator = memchr::memmem::Finder::new("\n---");
    std::iter::from_fn(move || {
        let start = next?;
        let found = separator
            .find(&text.as_bytes()[start..])
            .map(|offset| start + offset);
        next = found.map(|at| skip_space(at + "\n---".len()));
        Some(
            start..found.map_or(text.len(), |at| {
                start + text[start..at].trim_ascii_end().len()
            }),
        )
    })
}

impl Document {
    /// Helm 4 trims its last object, and Helm 3 every one. That shows only in a final block scalar
    /// that ends in blank space.
    fn trim_end(&mut self, reader: &mut Reader) {
        let mut last = &self.root;
        while let Some(inner) = last
            .items()
            .last()
            .or(last.entries().last().map(|(_, node)| node))
        {
            last = inner;
        }
        if last.as_str().is_some_and(|text| {
            text.strip_suffix('\n')
                .unwrap_or(text)
                .ends_with(char::is_whitespace)
        }) {
            let start = self.range.start;
            let end = start + self.source.text()[self.range.clone()].trim_end().len();
            if let Some(root) = parse_piece(&self.source, start..end, reader)
                .documents
                .pop()
            {
                self.root = root;
            }
        }
    }
}
