//! From what was read to nodes: tags, keys and merges.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use rustc_hash::FxHashSet;

use super::properties::{Properties, Tag};
use super::{Parser, Result};
use crate::number::{shortest_float, through_json};
use crate::yaml::Dialect;
use crate::yaml::resolve::{Meaning, meaning, timestamp};
use crate::{Key, MAX_NESTING, MAX_VALUES, Map, Node, Severity, Span, Value, tree};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// A node before it is known to be a key or a value, and before its properties apply.
pub(super) enum Content<'a> {
    Scalar {
        text: Cow<'a, str>,
        is_plain: bool,
        span: Span,
    },
    Alias(Node),
    Node(Node),
}

pub(super) enum EntryKey {
    Named(Key),
    Merge,
}

pub(super) struct OpenMap {
    /// Where its entries start in `Reader::entries`.
    base: usize,
    /// The value of each `<<`, and how many entries come before it.
    merges: Vec<(usize, Node)>,
}

impl<'a> Parser<'a> {
    /// The nothing after the latest token.
    pub(super) fn empty(&self) -> Content<'a> {
        Content::Scalar {
            text: "".into(),
            is_plain: true,
            span: self.span_from(self.token_end),
        }
    }

    #[inline]
    pub(super) fn node(&mut self, content: Content, properties: Properties) -> Result<Node> {
        let node = match content {
            Content::Scalar {
                mut text,
                is_plain,
                span,
            } => {
                let meaning = self.meaning(&mut text, is_plain, properties.tag, span)?;
                Node {
                    value: self.value(meaning, &text),
                    span,
                }
            }
            Content::Alias(node) if !properties.is_empty() => {
                return Err(self
                    .error(self.at, "an alias may have no anchor or tag")
                    .at(node.span));
            }
            Content::Alias(node) | Content::Node(node) => node,
        };
        if let Some(anchor) = properties.anchor {
            self.anchored[anchor as usize] = Some(node.clone());
        }
        Ok(node)
    }

    #[inline]
    fn meaning(
        &self,
        text: &mut Cow<str>,
        is_plain: bool,
        tag: Option<Tag>,
        span: Span,
    ) -> Result<Meaning> {
        let dialect = self.reader.dialect;
        match tag {
            None if !is_plain => Ok(Meaning::Text),
            None => {
                if dialect == Dialect::Kustomize
                    && text.as_bytes().get(4) == Some(&b'-')
                    && let Some(time) = timestamp(text)
                {
                    *text = time.into();
                }
                Ok(meaning(text, dialect))
            }
            Some(Tag::Bare) if dialect == Dialect::Kustomize => {
                self.meaning(text, is_plain, None, span)
            }
            Some(tag) => tagged(text, tag, dialect).ok_or_else(|| {
                self.error(self.at, "this value is not of the type that its tag names")
                    .at(span)
            }),
        }
    }

    #[inline]
    fn value(&mut self, meaning: Meaning, text: &str) -> Value {
        match meaning {
            Meaning::Text => Value::Str(self.reader.strings.get(text)),
            Meaning::Null => Value::Null,
            Meaning::Bool(flag) => Value::Bool(flag),
            Meaning::Int(number) => Value::Int(number),
            Meaning::Unsigned(number) => Value::Float(number as f64),
            Meaning::Float(number) => through_json(number),
        }
    }

    /// Counts a value, and refuses the floats that JSON lacks, since objects travel as JSON.
    #[inline]
    pub(super) fn admit(&mut self, node: Node) -> Result<Node> {
        self.reader.values += 1;
        if self.reader.values > MAX_VALUES {
            return Err(tree::too_many(node.span));
        }
        if matches!(node.value, Value::Float(number) if !number.is_finite()) {
            let error = self
                .error(
                    self.at,
                    "JSON, and so Kubernetes, has no infinity and no NaN",
                )
                .at(node.span);
            return Err(error.help("if it is meant as a string, put it in quotes"));
        }
        Ok(node)
    }

    /// JSON's keys are strings, so any other scalar is written out again: `yes` as "true", `0x10`
    /// as "16".
    #[inline]
    pub(super) fn key(&mut self, content: Content, properties: Properties) -> Result<EntryKey> {
        let (meaning, span) = match content {
            Content::Scalar {
                mut text,
                is_plain,
                span,
            } => {
                if text == "<<"
                    && properties
                        .tag
                        .map_or(is_plain, |tag| matches!(tag, Tag::Merge | Tag::Bare))
                {
                    return Ok(EntryKey::Merge);
                }
                let meaning = self.meaning(&mut text, is_plain, properties.tag, span)?;
                if let Some(anchor) = properties.anchor {
                    self.anchored[anchor as usize] = Some(Node {
                        value: self.value(meaning, &text),
                        span,
                    });
                }
                if meaning == Meaning::Text {
                    return Ok(EntryKey::Named(Key {
                        name: self.reader.strings.get(&text),
                        span,
                    }));
                }
                (meaning, span)
            }
            other => match self.node(other, properties)? {
                Node {
                    value: Value::Str(name),
                    span,
                } => return Ok(EntryKey::Named(Key { name, span })),
                Node {
                    value: Value::Null,
                    span,
                } => (Meaning::Null, span),
                Node {
                    value: Value::Bool(flag),
                    span,
                } => (Meaning::Bool(flag), span),
                Node {
                    value: Value::Int(number),
                    span,
                } => (Meaning::Int(number), span),
                Node {
                    value: Value::Float(number),
                    span,
                } => (Meaning::Float(number), span),
                Node { value, span } => return Err(self.bad_key(value.type_name(), span)),
            },
        };
        let name = match meaning {
            Meaning::Bool(flag) => flag.to_string(),
            Meaning::Int(number) => number.to_string(),
            Meaning::Float(number) => match number as f32 {
                f32::INFINITY => ".inf".into(),
                f32::NEG_INFINITY => "-.inf".into(),
                number if number.is_nan() => ".nan".into(),
                number => shortest_float(number),
            },
            Meaning::Unsigned(_) => return Err(self.bad_key("so large a number", span)),
            Meaning::Null | Meaning::Text => return Err(self.bad_key("null", span)),
        };
        Ok(EntryKey::Named(Key::new(name, span)))
    }

    #[inline]
    pub(super) fn descend(&mut self, start: usize) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            Err(tree::too_deep(self.span.slice(start..start + 1)))
        } else {
            Ok(())
        }
    }

    pub(super) fn close_list(&mut self, start: usize, base: usize) -> Content<'a> {
        self.depth -= 1;
        let items: Vec<Node> = self.reader.items.drain(base..).collect();
        Content::Node(Node::new(items, self.span_from(start)))
    }

    pub(super) fn open_map(&self) -> OpenMap {
        OpenMap {
            base: self.reader.entries.len(),
            merges: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn add_entry(
        &mut self,
        map: &mut OpenMap,
        key: EntryKey,
        value: Node,
    ) -> Result<()> {
        let value = self.admit(value)?;
        match key {
            EntryKey::Named(key) => self.reader.entries.push((key, value)),
            EntryKey::Merge => {
                let is_map = |node: &Node| node.as_map().is_some();
                // go-yaml does not look into an alias of a list.
                let is_alias = self.latest_alias == (self.token_end, self.depth);
                let is_mergeable = is_map(&value)
                    || !is_alias && value.as_list().is_some_and(|it| it.iter().all(is_map));
                if !is_mergeable {
                    let error = self.error(
                        self.at,
                        "`<<` takes a map, an alias of a map, or a list of those",
                    );
                    return Err(error.at(value.span));
                }
                // Merging copies entries, and each merge around this one copies them again.
                self.reader.values += value
                    .items()
                    .iter()
                    .chain([&value])
                    .map(|it| it.entries().len())
                    .sum::<usize>();
                map.merges
                    .push((self.reader.entries.len() - map.base, value));
            }
        }
        Ok(())
    }

    pub(super) fn close_map(&mut self, start: usize, map: OpenMap) -> Content<'a> {
        self.depth -= 1;
        let dialect = self.reader.dialect;
        let severity = if dialect == Dialect::Kubectl {
            Severity::Warning
        } else {
            Severity::Error
        };
        let entries: Vec<_> = self.reader.entries.drain(map.base..).collect();
        let map = if map.merges.is_empty() {
            tree::map_of(entries, severity, &mut self.diagnostics)
        } else {
            tree::report_repeats(&entries, severity, &mut self.diagnostics);
            merged(&entries, &map.merges, dialect)
        };
        Content::Node(Node::new(map, self.span_from(start)))
    }
}

/// In go-yaml v2 a merge overwrites the keys above it. In v3, as in the specification, a map's own
/// keys always win.
fn merged(own: &[(Key, Node)], merges: &[(usize, Node)], dialect: Dialect) -> Map {
    let protected: FxHashSet<&str> = own
        .iter()
        .filter(|_| dialect == Dialect::Kustomize)
        .map(|(key, _)| &*key.name)
        .collect();
    let (mut all, mut taken) = (Vec::new(), 0);
    for (position, value) in merges {
        all.extend(&own[taken..*position]);
        taken = *position;
        let maps = value.as_list().unwrap_or(std::slice::from_ref(value));
        all.extend(
            maps.iter()
                .rev()
                .flat_map(Node::entries)
                .filter(|(key, _)| !protected.contains(&*key.name)),
        );
    }
    tree::last_wins(all.into_iter().chain(&own[taken..]).cloned())
}

fn tagged(text: &mut Cow<str>, tag: Tag, dialect: Dialect) -> Option<Meaning> {
    match (tag, meaning(text, dialect)) {
        (Tag::Text | Tag::Bare | Tag::Merge, _) => {}
        (Tag::Timestamp, _) => *text = timestamp(text)?.into(),
        (Tag::Binary, _) => {
            let bytes = BASE64.decode(text.replace(['\n', '\r'], "")).ok()?;
            // Go's JSON encoder replaces each stray byte.
            let pieces = bytes
                .utf8_chunks()
                .map(|it| it.valid().to_owned() + &"\u{fffd}".repeat(it.invalid().len()));
            *text = pieces.collect::<String>().into();
        }
        (Tag::Float, Meaning::Int(number)) => return Some(Meaning::Float(number as f64)),
        (Tag::Null, found @ Meaning::Null)
        | (Tag::Bool, found @ Meaning::Bool(_))
        | (Tag::Int, found @ (Meaning::Int(_) | Meaning::Unsigned(_)))
        | (Tag::Float, found @ Meaning::Float(_)) => return Some(found),
        _ => return None,
    }
    Some(Meaning::Text)
}
