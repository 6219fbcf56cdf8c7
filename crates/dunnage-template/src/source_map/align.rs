//! Tells which stretch of a function's result came from which stretch of its argument.

use std::ops::Range;

use bstr::ByteSlice;
use dunnage_syntax::Span;

use super::{length, origin_of_part};

/// A shorter stretch may turn up in a hash by chance.
const SHORTEST_ANCHOR: usize = 6;
/// After this many stretches in a row that the result lacks, the function is taken to keep none.
const MOST_MISSES: usize = 8;
/// An escape such as `\u003c` makes this many bytes of one.
const MOST_GROWTH: usize = 6;

/// A stretch of a derived text, and one thing that it was made from. Parts may overlap.
#[derive(Clone)]
pub(crate) struct Part {
    pub range: Range<usize>,
    pub origin: Span,
    /// Whether the stretch matches its origin byte for byte.
    pub is_aligned: bool,
}

impl Part {
    /// Any byte of the stretch may depend on any byte of the origin.
    pub fn whole(range: Range<usize>, origin: Span) -> Part {
        Part {
            range,
            origin,
            is_aligned: false,
        }
    }

    /// The stretch is a copy of a string that has this origin.
    pub fn copied(range: Range<usize>, origin: Span) -> Part {
        Part {
            is_aligned: range.len() == length(origin),
            range,
            origin,
        }
    }

    pub fn shifted(self, by: usize) -> Part {
        Part {
            range: self.range.start + by..self.range.end + by,
            ..self
        }
    }
}

/// Finds the stretches of `input` that a function has copied to `result`, as quoting and replacing
/// do for most of a text. What lies between those is made from the rest of `input`, and from the
/// function's `other` arguments.
pub(crate) fn align(result: &[u8], input: &[u8], origin: Span, others: &[Span]) -> Vec<Part> {
    let mut parts = Vec::new();
    let origin_of = |range: Range<usize>| origin_of_part(origin, input.len(), range);
    let fill = |parts: &mut Vec<Part>, gap: Range<usize>, skipped: Range<usize>| {
        if gap.is_empty() {
            return;
        }
        let written = result[gap.clone()]
            .iter()
            .filter(|byte| !byte.is_ascii_whitespace())
            .count();
        // Two bytes are allowed for quotes or a block's header. More than that may repeat any part
        // of the input.
        if written > skipped.len() * MOST_GROWTH + 2 {
            parts.push(Part::whole(gap.clone(), origin));
        } else if !skipped.is_empty() {
            parts.push(Part::whole(gap.clone(), origin_of(skipped)));
        }
        parts.extend(others.iter().map(|&other| Part::whole(gap.clone(), other)));
    };
    let (mut read, mut written, mut misses, mut next) = (0, 0, 0, 0);
    for anchor in input.split(|byte| matches!(byte, b'\n' | b'"' | b'\'' | b'\\')) {
        let own = next..next + anchor.len();
        next = own.end + 1;
        if anchor.len() < SHORTEST_ANCHOR {
            continue;
        }
        if let Some(at) = result[written..].find(anchor).map(|at| written + at) {
            fill(&mut parts, written..at, read..own.start);
            parts.push(Part::copied(at..at + anchor.len(), origin_of(own.clone())));
            (read, written, misses) = (own.end, at + anchor.len(), 0);
        } else if misses == MOST_MISSES {
            break;
        } else {
            misses += 1;
        }
    }
    fill(&mut parts, written..result.len(), read..input.len());
    parts.retain(|part| !part.origin.is_none());
    parts
}
