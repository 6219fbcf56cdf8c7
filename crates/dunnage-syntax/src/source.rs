use std::ops::Range;
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::{Code, Contribution, Diagnostic, Related, Role, Span};

pub const MAX_SOURCE_BYTES: usize = 64 << 20;

/// Says what wrote each stretch of a text that is not itself a file: a template's output, an inline
/// patch. It is asked only when a diagnostic is reported, so it may be slow.
pub trait Provenance: Send + Sync {
    /// `range` is in bytes of the derived text. The spans returned may lie in other derived texts.
    fn trace(&self, range: Range<usize>) -> Option<Trace>;

    /// Gives all that had a part in the text, from the outermost inwards.
    fn lineage(&self, range: Range<usize>) -> Vec<Contribution> {
        Vec::from_iter(self.trace(range).map(|trace| Role::Text.at(trace.span)))
    }
}

/// The text that wrote something, and other places that had a part in it.
#[derive(Clone, Debug)]
pub struct Trace {
    pub span: Span,
    pub related: Vec<Related>,
}

/// One named text.
pub struct Source {
    name: String,
    text: String,
    start: u32,
    provenance: Option<Box<dyn Provenance>>,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The span of the whole text. `span().slice(a..b)` gives that of a part.
    /// Whether other sources produced it, as a template does its output.
    pub fn is_derived(&self) -> bool {
        self.provenance.is_some()
    }

    pub fn span(&self) -> Span {
        Span {
            lo: self.start,
            hi: self.start + self.text.len() as u32,
        }
    }

    fn range_of(&self, span: Span) -> Range<usize> {
        let offset = |at: u32| {
            self.text
                .floor_char_boundary(at.saturating_sub(self.start) as usize)
        };
        offset(span.lo)..offset(span.hi.max(span.lo))
    }

    /// The 0-based line that holds a byte, and that line's bytes without its ending.
    fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let bytes = self.text.as_bytes();
        let starts = self.line_starts.get_or_init(|| {
            let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line);
            std::iter::once(0)
                .chain(ends.map(|at| at as u32 + 1))
                .collect()
        });
        let line = starts.partition_point(|&start| start as usize <= offset) - 1;
        let start = starts[line] as usize;
        let end = starts
            .get(line + 1)
            .map_or(bytes.len(), |&next| next as usize);
        (
            line,
            start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len(),
        )
    }
}

/// A position in a file, for people. Lines and columns count from 1, columns in characters.
#[derive(Clone)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    source: Arc<Source>,
    line_range: Range<usize>,
    range: Range<usize>,
}

impl Place {
    pub fn file(&self) -> &str {
        self.source.name()
    }

    /// The whole of the place's first line.
    pub fn line_text(&self) -> &str {
        self.excerpt().0
    }

    /// The place's first line, and the bytes of that line that the place covers.
    pub(crate) fn excerpt(&self) -> (&str, Range<usize>) {
        let Range { start, end } = self.line_range;
        (
            &self.source.text[start..end],
            self.range.start.min(end) - start..self.range.end.min(end) - start,
        )
    }

    pub(crate) fn line_span(&self) -> Span {
        self.source.span().slice(self.line_range.clone())
    }
}

/// Every text that a run has read. Threads may share it.
#[derive(Default)]
pub struct Sources(RwLock<Table>);

#[derive(Default)]
struct Table {
    sources: Vec<Arc<Source>>,
    concealed: Vec<(Span, Concealment)>,
    public: Vec<Span>,
    keys: Vec<Span>,
}

/// How much of a line a snippet hides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concealment {
    None,
    Value,
    Line,
}

impl Sources {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add(
        &self,
        name: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<Arc<Source>, Diagnostic> {
        self.push(name.into(), text.into(), None)
    }

    /// Adds a text that other sources produced. Diagnostics in it are reported where `provenance`
    /// points.
    pub fn add_derived(
        &self,
        name: impl Into<String>,
        text: impl Into<String>,
        provenance: impl Provenance + 'static,
    ) -> Result<Arc<Source>, Diagnostic> {
        self.push(name.into(), text.into(), Some(Box::new(provenance)))
    }

    /// Marks text that may hold a secret. A snippet of any line that it touches shows that line's
    /// key alone, and so does a snippet of whatever wrote it.
    pub fn conceal(&self, span: Span) {
        if !span.is_none() {
            self.write().concealed.push((span, Concealment::Value));
        }
    }

    /// Marks secret text that is not YAML, and so has no keys that are safe to show.
    pub fn conceal_lines(&self, span: Span) {
        if !span.is_none() {
            self.write().concealed.push((span, Concealment::Line));
        }
    }

    /// Marks the start of a line that is not YAML as its key, such as the `a.b=` of `a.b=c`.
    pub fn mark_key(&self, span: Span) {
        self.write().keys.push(span);
    }

    /// How many bytes of a line are marked as its key.
    pub(crate) fn key_length(&self, line: Span) -> Option<usize> {
        let table = self.read();
        let key = (table.keys.iter()).find(|key| key.lo == line.lo && key.hi <= line.hi)?;
        Some((key.hi - key.lo) as usize)
    }

    /// Marks text that no secret is made from, such as a schema. A note shows it even if the
    /// diagnostic is about a secret.
    pub fn mark_public(&self, span: Span) {
        self.write().public.push(span);
    }

    pub(crate) fn is_public(&self, span: Span) -> bool {
        self.read()
            .public
            .iter()
            .any(|public| public.overlaps(span))
    }

    /// In the order that they were added.
    pub fn all(&self) -> Vec<Arc<Source>> {
        self.read().sources.clone()
    }

    /// The source that holds the start of a span.
    pub fn source_of(&self, span: Span) -> Option<Arc<Source>> {
        let table = self.read();
        let index = table
            .sources
            .partition_point(|source| source.start <= span.lo)
            .checked_sub(1)?;
        Some(table.sources[index].clone()).filter(|source| span.lo <= source.span().hi)
    }

    /// Follows a span back through derived texts, as far as they can say.
    pub fn trace(&self, span: Span) -> Trace {
        let mut found = Trace {
            span,
            related: Vec::new(),
        };
        while let Some(source) = self.source_of(found.span)
            && let Some(step) = source.provenance.as_ref().and_then(|it| it.trace(source.range_of(found.span)))
            // A text derives from earlier ones only, so the walk ends.
            && !step.span.is_none()
            && step.span.lo < source.start
        {
            found.span = step.span;
            found.related.extend(step.related);
        }
        found
    }

    /// Follows a span back through derived texts, to all the places in files that had a part in it.
    pub fn lineage(&self, span: Span) -> Vec<Contribution> {
        let (mut found, mut pending) = (Vec::new(), vec![Role::Text.at(span)]);
        while let Some(next) = pending.pop() {
            let Some(source) = self.source_of(next.span) else {
                continue;
            };
            let mut inner = match &source.provenance {
                Some(provenance) if next.role == Role::Text => {
                    provenance.lineage(source.range_of(next.span))
                }
                _ => Vec::new(),
            };
            // A text derives from earlier ones only, so the walk ends.
            inner.retain(|each| !each.span.is_none() && each.span.lo < source.start);
            if inner.is_empty() {
                found.push(next);
            }
            pending.extend(inner.into_iter().rev());
        }
        found
    }

    /// Where a span starts in the file that wrote it.
    pub fn place(&self, span: Span) -> Option<Place> {
        let span = self.trace(span).span;
        let source = self.source_of(span)?;
        let range = source.range_of(span);
        let (line, line_range) = source.line_at(range.start);
        let column = source.text[line_range.start..range.start].chars().count() + 1;
        Some(Place {
            line: line + 1,
            column,
            source,
            line_range,
            range,
        })
    }

    pub(crate) fn concealment(&self, span: Span) -> Concealment {
        self.read()
            .concealed
            .iter()
            .filter(|(concealed, _)| concealed.overlaps(span))
            .map(|&(_, concealment)| concealment)
            .max()
            .unwrap_or(Concealment::None)
    }

    fn push(
        &self,
        name: String,
        text: String,
        provenance: Option<Box<dyn Provenance>>,
    ) -> Result<Arc<Source>, Diagnostic> {
        if text.len() > MAX_SOURCE_BYTES {
            return Err(Diagnostic::source_too_large(&name));
        }
        let mut table = self.write();
        // The gap keeps the end of one source apart from the start of the next.
        let start = table.sources.last().map_or(1, |last| last.span().hi + 1);
        if start.checked_add(text.len() as u32 + 2).is_none() {
            return Err(Diagnostic::error(
                Code::Limit,
                format!("{name} takes all sources together past the limit of 4 GiB"),
            ));
        }
        let source = Arc::new(Source {
            name,
            text,
            start,
            provenance,
            line_starts: OnceLock::new(),
        });
        table.sources.push(source.clone());
        Ok(source)
    }

    fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Table> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
