use std::ops::Range;

/// A stretch of bytes in the one offset space that all sources of a run share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub lo: u32,
    pub hi: u32,
}

impl Span {
    /// For values that no file wrote, such as a server's reply. No source starts at offset 0.
    pub const NONE: Span = Span { lo: 0, hi: 0 };

    pub fn is_none(self) -> bool {
        self.lo == 0
    }

    pub fn or(self, fallback: Span) -> Span {
        if self.is_none() { fallback } else { self }
    }

    /// The part of this span at the given byte offsets from its start, cut to fit inside it.
    pub fn slice(self, range: Range<usize>) -> Span {
        let at = |offset: usize| self.lo + offset.min((self.hi - self.lo) as usize) as u32;
        Span {
            lo: at(range.start),
            hi: at(range.end.max(range.start)),
        }
    }

    /// Whether the two share a byte. An empty span counts as the byte that it stands before.
    pub fn overlaps(self, other: Span) -> bool {
        self.lo < other.hi.max(other.lo + 1) && other.lo < self.hi.max(self.lo + 1)
    }
}
