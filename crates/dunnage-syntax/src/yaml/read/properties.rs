//! Anchors, aliases, tags and directives.

use super::build::Content;
use super::{MAX_ALIAS_BYTES, MAX_ALIAS_NODES, Parser, Result};
use crate::{Code, Diagnostic, MAX_NESTING, Node, Span, Value};

const STANDARD_PREFIX: &str = "tag:yaml.org,2002:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tag {
    Null,
    Bool,
    Int,
    Float,
    Timestamp,
    Binary,
    Merge,
    /// A lone `!`.
    Bare,
    /// `!!str`, and any tag that go-yaml does not know.
    Text,
}

/// What may stand before a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Properties {
    /// An index into `Parser::anchored`.
    pub anchor: Option<u32>,
    pub tag: Option<Tag>,
}

impl Properties {
    pub fn is_empty(&self) -> bool {
        self.anchor.is_none() && self.tag.is_none()
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_uri_byte(byte: u8) -> bool {
    is_name_byte(byte) || b";/?:@&=+$,.!~*'()[]%".contains(&byte)
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn properties_on_line(&mut self) -> Result<Properties> {
        let (line, mut properties) = (self.line_start, Properties::default());
        while matches!(self.peek(), b'&' | b'!') && self.line_start == line {
            properties = self.property(properties)?;
            self.fresh = false;
            self.skip_space();
        }
        Ok(properties)
    }

    /// Reads one anchor or tag, and adds it to those before it.
    pub(super) fn property(&mut self, earlier: Properties) -> Result<Properties> {
        let mut property = Properties::default();
        if self.peek() == b'&' {
            let name = self.anchor_name()?;
            self.anchors.insert(name, self.anchored.len());
            property.anchor = Some(self.anchored.len() as u32);
            self.anchored.push(None);
        } else {
            property.tag = Some(self.tag()?);
        }
        self.join(earlier, property)
    }

    #[inline]
    pub(super) fn join(&self, first: Properties, second: Properties) -> Result<Properties> {
        if first.anchor.and(second.anchor).is_some() || first.tag.and(second.tag).is_some() {
            return Err(self.error(
                self.token_end - 1,
                "a value may have only one anchor and one tag",
            ));
        }
        Ok(Properties {
            anchor: first.anchor.or(second.anchor),
            tag: first.tag.or(second.tag),
        })
    }

    fn anchor_name(&mut self) -> Result<&'a str> {
        let start = self.at;
        self.take(1);
        let name = self.take_while(is_name_byte);
        if name.is_empty() || !(self.is_space_at(self.at) || b"?:,]}%@`".contains(&self.peek())) {
            let error = self.error(
                start,
                "the name of an anchor or alias may hold only letters, digits, `-` and `_`",
            );
            return Err(error.help("put a value that starts with `*` or `&` in quotes"));
        }
        Ok(name)
    }

    pub(super) fn alias(&mut self) -> Result<Content<'a>> {
        let start = self.at;
        let name = self.anchor_name()?;
        let span = self.span_from(start);
        let node = match self.anchors.get(name).map(|&index| &self.anchored[index]) {
            Some(Some(node)) => Node {
                value: node.value.clone(),
                span,
            },
            Some(None) => {
                return Err(self
                    .error(start, "this alias is inside the value that it stands for")
                    .at(span));
            }
            None => {
                let error = self
                    .error(start, "this alias has no anchor before it in its document")
                    .at(span);
                return Err(error.help("put a value that starts with `*` in quotes"));
            }
        };
        self.charge(&node, self.depth, span)?;
        self.latest_alias = (self.token_end, self.depth);
        Ok(Content::Alias(node))
    }

    /// Counts what an alias stands for. The tree shares it, but whoever walks or writes the tree
    /// pays in full.
    fn charge(&mut self, node: &Node, depth: usize, alias: Span) -> Result<()> {
        self.reader.alias_nodes += 1;
        self.reader.alias_bytes += node.as_str().map_or(0, str::len);
        self.reader.alias_bytes += node
            .entries()
            .iter()
            .map(|(key, _)| key.name.len())
            .sum::<usize>();
        let limit = if self.reader.alias_nodes > MAX_ALIAS_NODES {
            format!("alias expansion limit of {MAX_ALIAS_NODES} values")
        } else if self.reader.alias_bytes > MAX_ALIAS_BYTES {
            format!("alias expansion limit of {} MiB", MAX_ALIAS_BYTES >> 20)
        } else if depth >= MAX_NESTING && matches!(node.value, Value::List(_) | Value::Map(_)) {
            format!("nesting limit of {MAX_NESTING}")
        } else {
            let mut children = node
                .items()
                .iter()
                .chain(node.entries().iter().map(|(_, child)| child));
            return children.try_for_each(|child| self.charge(child, depth + 1, alias));
        };
        Err(Diagnostic::error(
            Code::Limit,
            format!("this alias takes the text past the {limit}"),
        )
        .at(alias))
    }

    fn tag(&mut self) -> Result<Tag> {
        let start = self.at;
        let name = self
            .tag_name()
            .filter(|_| self.is_space_at(self.at))
            .ok_or_else(|| {
                self.error(start, "this is not a valid tag")
                    .help("put a value that starts with `!` in quotes")
            })?;
        Ok(match name.strip_prefix(STANDARD_PREFIX) {
            Some("null") => Tag::Null,
            Some("bool") => Tag::Bool,
            Some("int") => Tag::Int,
            Some("float") => Tag::Float,
            Some("timestamp") => Tag::Timestamp,
            Some("binary") => Tag::Binary,
            Some("merge") => Tag::Merge,
            None if name == "!" => Tag::Bare,
            _ => Tag::Text,
        })
    }

    fn tag_name(&mut self) -> Option<String> {
        if self.byte_at(self.at + 1) == b'<' {
            self.take(2);
            let name = self.take_while(is_uri_byte);
            (self.peek() == b'>' && !name.is_empty()).then(|| self.take(1))?;
            return unescape(name);
        }
        let written = self.take_while(is_uri_byte);
        let word_end = 1 + written
            .bytes()
            .skip(1)
            .take_while(|&byte| is_name_byte(byte))
            .count();
        let (handle, suffix) = written.split_at(if written[word_end..].starts_with('!') {
            word_end + 1
        } else {
            1
        });
        let prefix = match (self.tag_prefixes.get(handle), handle) {
            _ if suffix.is_empty() => return (handle == "!").then(|| handle.into()),
            // Only short names mean anything, and a long prefix must not be copied for each use.
            (Some(prefix), _) => &prefix[..prefix.floor_char_boundary(64)],
            (None, "!") => "!",
            (None, "!!") => STANDARD_PREFIX,
            (None, _) => return None,
        };
        Some(prefix.to_owned() + &unescape(suffix)?)
    }

    pub(super) fn directive(&mut self) -> Result<()> {
        let (start, end) = (self.at, self.line_end());
        let line = self.text[start..end].split('#').next().unwrap_or_default();
        match line.split_ascii_whitespace().take(4).collect::<Vec<_>>()[..] {
            ["%YAML", "1.1"] => {}
            ["%YAML", _] => {
                return Err(self.error(start, "Kubernetes' tools read only version 1.1"));
            }
            ["%TAG", handle, prefix] if handle.starts_with('!') && handle.ends_with('!') => {
                self.tag_prefixes.insert(handle.into(), prefix.into());
            }
            _ => {
                return Err(self.error(
                    start,
                    "a line that starts with `%` must be a `%YAML` or `%TAG` directive",
                ));
            }
        }
        self.take(end - start);
        Ok(())
    }
}

fn unescape(uri: &str) -> Option<String> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    uri.split('%').skip(1).all(is_escape).then_some(())?;
    Some(
        percent_encoding::percent_decode_str(uri)
            .decode_utf8()
            .ok()?
            .into(),
    )
}
