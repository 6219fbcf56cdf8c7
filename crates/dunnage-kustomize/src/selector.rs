//! The `target` of a patch, and the `select` and `reject` of a replacement.

use std::sync::Arc;

use dunnage_syntax::Span;
use regex::Regex;

use crate::collection::Collection;
use crate::context::Context;
use crate::error::Result;
use crate::fields::{Fields, Quoted, Text, invalid};
use crate::label_selector::LabelSelector;
use crate::metadata::{ANNOTATIONS, LABELS};
use crate::resource::{Id, Resource};

/// A regular expression for a whole text. Most are plain names, for which none is compiled.
pub enum Pattern {
    Any,
    Literal(Arc<str>),
    /// A literal in which each `.` stands for any one character.
    Dotted(Arc<str>),
    Regex(Regex),
}

impl Pattern {
    pub fn new(text: &Text) -> Result<Pattern> {
        Ok(match () {
            () if text.is_empty() => Pattern::Any,
            () if !is_plain(text) => Pattern::Regex(compile(&format!("^(?:{})$", &**text), text)?),
            () if text.contains('.') => Pattern::Dotted(text.value.clone()),
            () => Pattern::Literal(text.value.clone()),
        })
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Pattern::Any => true,
            Pattern::Literal(literal) => **literal == *text,
            Pattern::Dotted(pattern) => strip_dotted(text, pattern) == Some(""),
            Pattern::Regex(regex) => regex.is_match(text),
        }
    }

    fn literal(&self) -> Option<&str> {
        if let Pattern::Literal(literal) = self {
            Some(literal)
        } else {
            None
        }
    }
}

/// Whether `.` is the only character with a meaning in a regular expression.
pub fn is_plain(pattern: &str) -> bool {
    pattern.is_ascii()
        && !pattern.contains([
            '\\', '+', '*', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$',
        ])
}

/// What follows a plain pattern at the start of a text.
pub fn strip_dotted<'a>(text: &'a str, pattern: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(pattern.len())?;
    // Names differ at their ends more often than at their starts.
    head.bytes()
        .zip(pattern.bytes())
        .rev()
        .all(|(actual, wanted)| wanted == actual || wanted == b'.')
        .then_some(rest)
}

pub fn compile(pattern: &str, written: &Text) -> Result<Regex> {
    dunnage_syntax::regex::compile(pattern).map_err(|reason| {
        invalid(
            format!(
                "{} is not a valid regular expression: {reason}",
                Quoted(written)
            ),
            written.span,
        )
    })
}

pub struct Selector {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: LabelSelector,
    annotations: LabelSelector,
    pub span: Span,
}

impl Selector {
    pub fn read(fields: Fields) -> Result<Selector> {
        let fields = fields.only(
            "a selector",
            "group version kind name namespace labelSelector annotationSelector",
        )?;
        let pattern = |name| Pattern::new(&fields.text(name)?);
        Ok(Selector {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: LabelSelector::parse(&fields.text("labelSelector")?)?,
            annotations: LabelSelector::parse(&fields.text("annotationSelector")?)?,
            span: fields.span(),
        })
    }

    pub fn has_name(&self) -> bool {
        !matches!(self.name, Pattern::Any)
    }

    pub fn may_select_secrets(&self) -> bool {
        self.kind.matches("Secret")
    }

    pub fn tests_identity(&self) -> bool {
        [
            &self.group,
            &self.version,
            &self.kind,
            &self.name,
            &self.namespace,
        ]
        .iter()
        .any(|pattern| !matches!(pattern, Pattern::Any))
    }

    pub fn tests_metadata(&self) -> bool {
        !self.labels.is_empty() || !self.annotations.is_empty()
    }

    /// The slots of a patch's targets. The name and the namespace may each be the first or the
    /// present one.
    pub fn targets(&self, context: &Context, collection: &Collection) -> Vec<usize> {
        self.filter(collection, |resource| {
            let (now, first) = (resource.id(), resource.original_id());
            self.matches_kind(&now)
                && (self.name.matches(now.name) || self.name.matches(first.name))
                && (self.namespace.matches(now.scope) || self.namespace.matches(first.scope))
                && self.matches_metadata(context, resource)
        })
    }

    /// The slots of the objects that pass a test, among those that have had a name that fits.
    pub fn filter(&self, collection: &Collection, test: impl Fn(&Resource) -> bool) -> Vec<usize> {
        let keep = |(slot, resource)| test(resource).then_some(slot);
        match self.name.literal() {
            Some(name) => collection.candidates(name, None).filter_map(keep).collect(),
            None => collection.iter().filter_map(keep).collect(),
        }
    }

    /// Whether any one identity that the object has had fits, as replacements ask.
    pub fn matches_any_id(&self, resource: &Resource) -> bool {
        resource.ids().any(|id| {
            self.matches_kind(&id)
                && self.name.matches(id.name)
                && self.namespace.matches(id.namespace)
        })
    }

    pub fn matches_metadata(&self, context: &Context, resource: &Resource) -> bool {
        let value = |keys: &[&str], name: &str| {
            Some(
                resource
                    .spelling(context)
                    .text(resource.node.at(keys)?.get(name)?),
            )
        };
        self.labels.matches(|name| value(LABELS, name))
            && self.annotations.matches(|name| value(ANNOTATIONS, name))
    }

    fn matches_kind(&self, id: &Id) -> bool {
        self.kind.matches(id.kind)
            && self.group.matches(id.group)
            && self.version.matches(id.version)
    }
}
