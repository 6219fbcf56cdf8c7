use std::borrow::{Borrow, Cow};
use std::ops::Deref;
use std::rc::Rc;

use bstr::ByteSlice;

use crate::budget::{note_allocated, note_freed};

const OVERHEAD: usize = 32;

/// A Go string: shared bytes, which need not be UTF-8.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Rc<[u8]>);

impl Text {
    /// Bytes that are not UTF-8 become U+FFFD.
    pub fn lossy(&self) -> Cow<'_, str> {
        self.0.to_str_lossy()
    }

    /// Whether another value holds the same bytes.
    pub(crate) fn is_shared(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Text {
        note_allocated(bytes.len() + OVERHEAD);
        Text(bytes.into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.as_bytes().into()
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Text {
        bytes.as_slice().into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        text.as_bytes().into()
    }
}

impl Drop for Text {
    #[inline]
    fn drop(&mut self) {
        if Rc::strong_count(&self.0) == 1 {
            note_freed(self.0.len() + OVERHEAD);
        }
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}
