//! Reading a format string.

use bstr::ByteVec;
use dunnage_syntax::Span;

use super::{Printer, Spec};
use crate::source_map::Output;
use crate::{Budget, Data, Result, Value};

const MAX_WIDTH: usize = 1_000_000;

/// Go's `Sprintf`. A mistake in the format is no error: it shows in the text, as in `%!d(MISSING)`.
pub(crate) fn printf(
    format: &[u8],
    origin: Span,
    arguments: &[Value],
    budget: &Budget,
) -> Result<Output> {
    let mut reader = Reader {
        rest: format,
        arguments,
        next: 0,
        is_reordered: false,
        has_bad_index: false,
    };
    let mut output = Output::default();
    loop {
        let length = memchr::memchr(b'%', reader.rest).unwrap_or(reader.rest.len());
        output.mark_value(Span::NONE, origin);
        output.bytes.extend_from_slice(&reader.rest[..length]);
        reader.rest = &reader.rest[length..];
        if !reader.eat(b'%') {
            break;
        }
        match reader.directive(&mut output.bytes) {
            None => output.bytes.push_str("%!(NOVERB)"),
            Some(Spec { verb: '%', .. }) => output.bytes.push(b'%'),
            Some(Spec { verb, .. }) if reader.has_bad_index => {
                output.bytes.push_str(format!("%!{verb}(BADINDEX)"))
            }
            Some(spec) => match reader.argument() {
                Some(value) => {
                    output.mark_value(Span::NONE, value.origin);
                    Printer {
                        out: &mut output.bytes,
                        budget,
                    }
                    .value(value, spec, 0)?;
                }
                None => output.bytes.push_str(format!("%!{}(MISSING)", spec.verb)),
            },
        }
    }
    if !reader.is_reordered && reader.next < arguments.len() {
        for (index, value) in arguments[reader.next..].iter().enumerate() {
            output
                .bytes
                .push_str(if index == 0 { "%!(EXTRA " } else { ", " });
            Printer {
                out: &mut output.bytes,
                budget,
            }
            .typed(value, Spec::plain(), 0)?;
        }
        output.bytes.push(b')');
    }
    Ok(output)
}

struct Reader<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    is_reordered: bool,
    has_bad_index: bool,
}

impl<'a> Reader<'a> {
    /// What follows a `%`.
    fn directive(&mut self, out: &mut Vec<u8>) -> Option<Spec> {
        let mut spec = Spec::default();
        self.has_bad_index = false;
        while let Some((flag, rest)) = self.rest.split_first() {
            match flag {
                b'+' => spec.plus = true,
                b'-' => spec.left = true,
                b'#' => spec.alternate = true,
                b' ' => spec.space = true,
                b'0' => spec.zero = true,
                _ => break,
            }
            self.rest = rest;
        }
        let width = self.amount("%!(BADWIDTH)", out).unwrap_or(0);
        spec.left |= width < 0;
        spec.width = width.unsigned_abs() as usize;
        if self.rest.len() > 1 && self.eat(b'.') {
            spec.precision = self
                .amount("%!(BADPREC)", out)
                .and_then(|amount| amount.try_into().ok());
        }
        self.index();
        let (verb, length) = bstr::decode_utf8(self.rest);
        self.rest = &self.rest[length..];
        (length > 0).then(|| Spec {
            verb: verb.unwrap_or('\u{fffd}'),
            ..spec
        })
    }

    /// A width or a precision: digits, or a `*` that takes an argument.
    fn amount(&mut self, complaint: &str, out: &mut Vec<u8>) -> Option<i64> {
        self.index();
        if !self.eat(b'*') {
            return Some(self.digits() as i64);
        }
        match self.argument().map(|value| &value.data) {
            Some(Data::Int(amount, _)) if amount.unsigned_abs() <= MAX_WIDTH as u64 => {
                Some(*amount)
            }
            _ => {
                out.push_str(complaint);
                None
            }
        }
    }

    /// Takes `[2]`, which says what argument comes next.
    fn index(&mut self) {
        if self.eat(b'[') {
            let position = self.digits();
            self.is_reordered = true;
            match self.eat(b']') && (1..=self.arguments.len()).contains(&position) {
                true => self.next = position - 1,
                false => self.has_bad_index = true,
            }
        }
    }

    /// Go gives up on the rest of the format at a number past the limit.
    fn digits(&mut self) -> usize {
        let mut number = 0;
        while let Some((digit @ b'0'..=b'9', rest)) = self.rest.split_first() {
            self.rest = if number > MAX_WIDTH { &[] } else { rest };
            number = number * 10 + usize::from(digit - b'0');
        }
        number
    }

    fn argument(&mut self) -> Option<&'a Value> {
        let value = self.arguments.get(self.next)?;
        self.next += 1;
        Some(value)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest
            .strip_prefix(&[byte])
            .map(|rest| self.rest = rest)
            .is_some()
    }
}
