//! JSON, read as Go reads it, with spans.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use crate::number::through_json;
use crate::tree::{self, Strings};
use crate::{Code, Diagnostic, Key, MAX_NESTING, MAX_VALUES, Node, Severity, Span, Value};

/// Reads a text that holds one value. `span` is where `text` lies. Of a repeated key the last value
/// counts.
pub fn parse(text: &str, span: Span) -> Result<Node, Diagnostic> {
    let mut stream = Stream::new(text, span);
    let node = stream.value(0)?;
    if stream.skip_space().is_some() {
        return Err(stream.expected("nothing after the value"));
    }
    Ok(node)
}

pub fn to_string(node: &Node) -> String {
    serde_json::to_string(node).expect("a tree's keys are strings")
}

/// Gives a string as it is, with no quotes, and anything else as JSON.
pub fn unquoted(node: &Node) -> String {
    node.as_str().map_or_else(|| to_string(node), Into::into)
}

/// Indented by two spaces, with no final newline.
pub fn to_string_pretty(node: &Node) -> String {
    serde_json::to_string_pretty(node).expect("a tree's keys are strings")
}

/// The same JSON, with an escape for each character that a terminal or a CI service would act on.
pub fn escaped(json: &str) -> Cow<'_, str> {
    crate::printable::inert_quoted(json)
}

/// A whole float is written as an integer, as Go does. An unknown value is written as null.
impl Serialize for Node {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null | Value::Unknown => out.serialize_unit(),
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::Int(number) => out.serialize_i64(*number),
            Value::Float(number) => match through_json(*number) {
                Value::Int(whole) => out.serialize_i64(whole),
                _ => out.serialize_f64(*number),
            },
            Value::Str(text) => out.serialize_str(text),
            Value::List(items) => out.collect_seq(items.iter()),
            Value::Map(map) => {
                out.collect_map(map.entries().iter().map(|(key, node)| (&*key.name, node)))
            }
        }
    }
}

/// Values that follow one another in a text. An error ends it.
pub struct Stream<'a> {
    text: &'a str,
    span: Span,
    at: usize,
    values: usize,
    strings: Strings,
    items: Vec<Node>,
    entries: Vec<(Key, Node)>,
    /// The repeated keys so far.
    pub warnings: Vec<Diagnostic>,
}

impl Iterator for Stream<'_> {
    type Item = Result<Node, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        self.skip_space()?;
        Some(self.value(0).inspect_err(|_| self.at = self.text.len()))
    }
}

impl<'a> Stream<'a> {
    pub fn new(text: &'a str, span: Span) -> Self {
        let strings = Strings::for_text(text.len());
        Stream {
            text,
            span,
            at: 0,
            values: 0,
            strings,
            items: Vec::new(),
            entries: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.at
    }

    fn value(&mut self, depth: usize) -> Result<Node, Diagnostic> {
        let first = self.skip_space();
        let start = self.at;
        self.values += 1;
        let value = match first {
            _ if self.values > MAX_VALUES => {
                return Err(tree::too_many(self.span.slice(start..start + 1)));
            }
            Some(b'"') => {
                let text = self.string()?;
                Value::Str(self.strings.get(&text))
            }
            Some(b'{' | b'[') if depth >= MAX_NESTING => {
                return Err(tree::too_deep(self.span.slice(start..start + 1)));
            }
            Some(b'{') => self.map(depth + 1)?,
            Some(b'[') => self.list(depth + 1)?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ if self.eat("true") => Value::Bool(true),
            _ if self.eat("false") => Value::Bool(false),
            _ if self.eat("null") => Value::Null,
            _ => return Err(self.expected("a value")),
        };
        Ok(Node {
            value,
            span: self.span.slice(start..self.at),
        })
    }

    fn list(&mut self, depth: usize) -> Result<Value, Diagnostic> {
        let base = self.items.len();
        self.at += 1;
        while self.has_more(self.items.len() == base, b']')? {
            let item = self.value(depth)?;
            self.items.push(item);
        }
        Ok(self.items.drain(base..).collect::<Vec<_>>().into())
    }

    fn map(&mut self, depth: usize) -> Result<Value, Diagnostic> {
        let base = self.entries.len();
        self.at += 1;
        while self.has_more(self.entries.len() == base, b'}')? {
            if self.skip_space() != Some(b'"') {
                return Err(self.expected("a key in double quotes"));
            }
            let start = self.at;
            let name = self.string()?;
            let key = Key {
                name: self.strings.get(&name),
                span: self.span.slice(start..self.at),
            };
            if self.skip_space() != Some(b':') {
                return Err(self.expected("`:` after the key"));
            }
            self.at += 1;
            let node = self.value(depth)?;
            self.entries.push((key, node));
        }
        Ok(tree::map_of(
            self.entries.drain(base..).collect(),
            Severity::Warning,
            &mut self.warnings,
        )
        .into())
    }

    /// Passes the comma before a collection's next member, or its closing bracket.
    fn has_more(&mut self, is_first: bool, close: u8) -> Result<bool, Diagnostic> {
        match self.skip_space() {
            Some(byte) if byte == close || byte == b',' && !is_first => {
                self.at += 1;
                Ok(byte != close)
            }
            _ if is_first => Ok(true),
            _ => Err(self.expected(&format!("`,` or `{}`", close as char))),
        }
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Diagnostic> {
        let open = self.at;
        let mut unescaped = String::new();
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let run = &rest[..literal_length(rest.as_bytes())];
            self.at += run.len();
            match self.peek() {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(if unescaped.is_empty() {
                        run.into()
                    } else {
                        (unescaped + run).into()
                    });
                }
                Some(b'\\') => {
                    unescaped.push_str(run);
                    unescaped.push(self.escape()?);
                }
                None | Some(b'\n' | b'\r') => {
                    return Err(self.error(open, "this string is not closed on its line"));
                }
                Some(_) => {
                    return Err(self.error(
                        self.at,
                        "a tab or control character in a string must be escaped",
                    ));
                }
            }
        }
    }

    fn escape(&mut self) -> Result<char, Diagnostic> {
        if let Some(unit) = self.code_unit() {
            self.at += 6;
            return Ok(
                match char::decode_utf16([unit, self.code_unit().unwrap_or(0)]).next() {
                    Some(Ok(character)) => {
                        self.at += 6 * (character.len_utf16() - 1);
                        character
                    }
                    _ => char::REPLACEMENT_CHARACTER,
                },
            );
        }
        let character = match self.text.as_bytes().get(self.at + 1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte as char,
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => {
                return Err(self
                    .error(self.at, "unknown escape")
                    .help("write `\\\\` for a backslash"));
            }
        };
        self.at += 2;
        Ok(character)
    }

    fn code_unit(&self) -> Option<u16> {
        let digits = self.text.get(self.at..self.at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16)
            .ok()
            .filter(|_| !digits.starts_with('+'))
    }

    fn number(&mut self) -> Result<Value, Diagnostic> {
        let start = self.at;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            self.at += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            self.digits()?;
        }
        let text = &self.text[start..self.at];
        let float = || {
            text.parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .map(through_json)
        };
        text.parse()
            .ok()
            .map(Value::Int)
            .or_else(float)
            .ok_or_else(|| {
                Diagnostic::error(Code::Limit, "this number is too large for 64 bits")
                    .at(self.span.slice(start..self.at))
            })
    }

    fn digits(&mut self) -> Result<(), Diagnostic> {
        let count = self.text.as_bytes()[self.at..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.at += count;
        if count == 0 {
            Err(self.expected("a digit"))
        } else {
            Ok(())
        }
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn skip_space(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\n' | b'\t' | b'\r') = self.peek() {
            self.at += 1;
        }
        self.peek()
    }

    #[cold]
    fn expected(&self, what: &str) -> Diagnostic {
        match self.peek() {
            None => self.error(
                self.text.trim_end().len(),
                &format!("expected {what}, but the text ends"),
            ),
            Some(b'/' | b'#') => self
                .error(self.at, &format!("expected {what}"))
                .help("JSON has no comments"),
            Some(_) => self.error(self.at, &format!("expected {what}")),
        }
    }

    #[cold]
    fn error(&self, at: usize, message: &str) -> Diagnostic {
        Diagnostic::error(Code::Syntax, format!("invalid JSON: {message}"))
            .at(self.span.slice(at..at + 1))
    }
}

/// How many bytes come before the first quote, backslash or control character. Looks at eight at a
/// time.
fn literal_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below =
        |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words
        .iter()
        .map(|word| u64::from_le_bytes(*word))
        .enumerate()
    {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = below(word, b' ') | equal(b'"') | equal(b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8
        + tail
            .iter()
            .take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\')
            .count()
}
