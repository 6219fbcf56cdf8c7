//! Collections that indentation holds together. `parent` is the column of the innermost open one,
//! or -1.

use super::build::{Content, OpenMap};
use super::properties::Properties;
use super::{Parser, Result};
use crate::Node;

impl<'a> Parser<'a> {
    /// Reads a node, which may be empty. A map's value may be a list that is indented no further
    /// than its key.
    pub(super) fn block_node(&mut self, parent: isize, in_map: bool) -> Result<Node> {
        let mut properties = Properties::default();
        loop {
            self.skip_space();
            let (start, column, fresh) = (self.at, self.column(), self.fresh);
            if column < parent || self.at_end() {
                return self.node(self.empty(), properties);
            }
            let is_indicator = matches!(self.peek(), b'-' | b'?') && self.is_space_at(start + 1);
            let content = match self.peek() {
                _ if is_indicator && !fresh => return Err(self.unexpected("a value")),
                b'-' if is_indicator && (column > parent || in_map) => {
                    self.block_list(column == parent)?
                }
                b'|' | b'>' => self.block_scalar(parent)?,
                _ if column == parent && fresh => self.empty(),
                b'?' if is_indicator => self.block_map(start, column, None)?,
                _ => {
                    // Properties on the line of a map's first key are that key's, and earlier ones
                    // the map's.
                    let (line, own) = (self.line_start, self.properties_on_line()?);
                    if !own.is_empty()
                        && (self.line_start != line || matches!(self.peek(), 0 | b'|' | b'>'))
                    {
                        properties = self.join(properties, own)?;
                        continue;
                    }
                    let content = self.block_inline(parent, &own)?;
                    if self.fresh || !self.at_indicator(b':') {
                        let properties = self.join(properties, own)?;
                        return self.node(content, properties);
                    }
                    if !fresh || !self.is_short_key(start, line) {
                        return Err(self.misplaced_colon(start, line, fresh));
                    }
                    self.block_map(start, column, Some((content, own)))?
                }
            };
            return self.node(content, properties);
        }
    }

    /// Reads what may be a key, and the space after it.
    #[inline]
    fn block_inline(&mut self, parent: isize, own: &Properties) -> Result<Content<'a>> {
        let content = if !own.is_empty() && self.at_indicator(b':') {
            self.empty()
        } else {
            self.inline(parent, false)?
        };
        self.skip_space();
        Ok(content)
    }

    fn block_list(&mut self, is_unindented: bool) -> Result<Content<'a>> {
        let (start, column, base) = (self.at, self.column(), self.reader.items.len());
        self.descend(start)?;
        loop {
            self.take(1);
            let item = self.block_node(column, false)?;
            let item = self.admit(item)?;
            self.reader.items.push(item);
            if !self.continues_at(column, start, "list")? {
                break;
            }
            if !self.at_indicator(b'-') {
                if is_unindented {
                    break;
                }
                let error =
                    self.unexpected("`- `, since this line is indented like the items of a list");
                return Err(
                    error.related("the list starts here", self.span.slice(start..start + 1))
                );
            }
        }
        Ok(self.close_list(start, base))
    }

    /// `first` is the first key, if it has been read; then its `:` is next.
    fn block_map(
        &mut self,
        start: usize,
        column: isize,
        mut first: Option<(Content<'a>, Properties)>,
    ) -> Result<Content<'a>> {
        self.descend(start)?;
        let mut map = self.open_map();
        loop {
            if first.is_none() && self.at_indicator(b'?') {
                self.explicit_entry(&mut map, column)?;
            } else {
                let (content, properties) = match first.take() {
                    Some(key) => key,
                    None => self.block_key(column)?,
                };
                let key = self.key(content, properties)?;
                self.take(1);
                self.fresh = false;
                let value = self.block_node(column, true)?;
                self.add_entry(&mut map, key, value)?;
            }
            if !self.continues_at(column, start, "map")? {
                return Ok(self.close_map(start, map));
            }
        }
    }

    #[inline]
    fn block_key(&mut self, column: isize) -> Result<(Content<'a>, Properties)> {
        let (start, line) = (self.at, self.line_start);
        let properties = self.properties_on_line()?;
        if self.line_start == line {
            if self.at_indicator(b'-') {
                return Err(self.unexpected("a key of the map, not an item of a list"));
            }
            let content = self.block_inline(column, &properties)?;
            if self.at_indicator(b':') && self.is_short_key(start, line) {
                return Ok((content, properties));
            }
        }
        Err(self.not_a_key(start, line))
    }

    /// `? key`, and perhaps `: value` on a later line.
    fn explicit_entry(&mut self, map: &mut OpenMap, column: isize) -> Result<()> {
        self.take(1);
        let key = self.block_node(column, true)?;
        let key = self.key(Content::Node(key), Properties::default())?;
        self.skip_space();
        let value = if self.fresh && self.column() == column && self.at_indicator(b':') {
            self.take(1);
            self.block_node(column, true)?
        } else {
            self.node(self.empty(), Properties::default())?
        };
        self.add_entry(map, key, value)
    }

    /// Goes to the next token, and says whether it is a member of the collection at `column`.
    #[inline]
    fn continues_at(&mut self, column: isize, start: usize, kind: &str) -> Result<bool> {
        self.skip_space();
        if self.peek() == b'\t' {
            return Err(self.tab());
        }
        if self.column() < column || self.at_end() {
            return Ok(false);
        }
        if self.column() > column || !self.fresh {
            return Err(self.out_of_line(start, kind));
        }
        Ok(true)
    }

    /// A key without `?` must lie on one line with its `:`, at most 1,024 characters before it.
    #[inline]
    pub(super) fn is_short_key(&self, start: usize, line: usize) -> bool {
        self.line_start == line
            && (self.at - start <= 1024 || self.text[start..self.at].chars().nth(1024).is_none())
    }
}
