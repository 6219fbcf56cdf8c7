//! Collections in brackets, and the other nodes that may stand inside them.

use super::build::{Content, OpenMap};
use super::properties::Properties;
use super::{Parser, Result};
use crate::Node;

/// The part of a member of a flow collection that comes before any `:`.
struct Head<'a> {
    content: Content<'a>,
    properties: Properties,
    is_key: bool,
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn inline(&mut self, parent: isize, in_flow: bool) -> Result<Content<'a>> {
        let content = match self.peek() {
            b'[' => self.flow_list(parent)?,
            b'{' => self.flow_map(parent)?,
            b'*' => self.alias()?,
            _ => return self.scalar(parent, in_flow),
        };
        self.fresh = false;
        Ok(content)
    }

    fn flow_list(&mut self, parent: isize) -> Result<Content<'a>> {
        let (start, base) = (self.at, self.reader.items.len());
        self.descend(start)?;
        self.take(1);
        while self.has_member(start, b']')? {
            let item_start = self.at;
            let head = self.flow_head(parent)?;
            let item = if head.is_key {
                self.descend(item_start)?;
                let mut pair = self.open_map();
                self.flow_entry(&mut pair, head, parent)?;
                let pair = self.close_map(item_start, pair);
                self.node(pair, Properties::default())?
            } else {
                let item = self.node(head.content, head.properties)?;
                self.admit(item)?
            };
            self.reader.items.push(item);
            self.end_member(start, b']')?;
        }
        Ok(self.close_list(start, base))
    }

    fn flow_map(&mut self, parent: isize) -> Result<Content<'a>> {
        let start = self.at;
        self.descend(start)?;
        self.take(1);
        let mut map = self.open_map();
        while self.has_member(start, b'}')? {
            let head = self.flow_head(parent)?;
            self.flow_entry(&mut map, head, parent)?;
            self.end_member(start, b'}')?;
        }
        Ok(self.close_map(start, map))
    }

    fn flow_head(&mut self, parent: isize) -> Result<Head<'a>> {
        let is_explicit = self.peek() == b'?';
        if is_explicit {
            self.take(1);
            self.skip_flow_space();
        }
        let (start, line) = (self.at, self.line_start);
        let (content, properties) = self.flow_content(parent, is_explicit)?;
        let is_key = is_explicit || self.peek() == b':' && self.is_short_key(start, line);
        Ok(Head {
            content,
            properties,
            is_key,
        })
    }

    fn flow_entry(&mut self, map: &mut OpenMap, head: Head<'a>, parent: isize) -> Result<()> {
        let key = self.key(head.content, head.properties)?;
        let value = if head.is_key && self.peek() == b':' {
            self.take(1);
            self.skip_flow_space();
            let (content, properties) = self.flow_content(parent, true)?;
            self.node(content, properties)?
        } else {
            Node {
                span: self.span_from(self.token_end),
                ..Node::NULL
            }
        };
        self.add_entry(map, key, value)
    }

    fn flow_content(
        &mut self,
        parent: isize,
        may_be_empty: bool,
    ) -> Result<(Content<'a>, Properties)> {
        let mut properties = Properties::default();
        while matches!(self.peek(), b'&' | b'!') {
            properties = self.property(properties)?;
            self.skip_flow_space();
        }
        let is_over = matches!(self.peek(), b',' | b':' | b']' | b'}') || self.at_end();
        let is_empty = is_over && (may_be_empty || !properties.is_empty());
        let content = if is_empty {
            self.empty()
        } else {
            self.inline(parent, true)?
        };
        self.skip_flow_space();
        Ok((content, properties))
    }

    /// Goes to the next member, or past the closing bracket.
    fn has_member(&mut self, open: usize, close: u8) -> Result<bool> {
        self.skip_flow_space();
        if self.at_end() {
            return Err(self.unclosed_bracket(open, close));
        }
        let is_closed = self.peek() == close;
        if is_closed {
            self.take(1);
        }
        Ok(!is_closed)
    }

    fn end_member(&mut self, open: usize, close: u8) -> Result<()> {
        match self.peek() {
            b',' => self.take(1),
            next if next == close => {}
            _ => return Err(self.unclosed_bracket(open, close)),
        }
        Ok(())
    }
}
