use bstr::{ByteSlice, ByteVec};
use unicode_general_category::{GeneralCategory, get_general_category};

/// A Go literal between two `mark`s.
pub(crate) fn quote(text: &[u8], mark: char, only_ascii: bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len() + 2);
    out.push_char(mark);
    for chunk in text.utf8_chunks() {
        for letter in chunk.valid().chars() {
            let code = u32::from(letter);
            match letter {
                _ if letter == mark || letter == '\\' => out.extend([b'\\', code as u8]),
                ' '..='~' => out.push(code as u8),
                '\x07'..='\r' => out.extend([b'\\', b"abtnvfr"[code as usize - 7]]),
                '\0'..='\x7f' => out.push_str(format!("\\x{code:02x}")),
                _ if !only_ascii && is_printable(letter) => out.push_char(letter),
                '\0'..='\u{ffff}' => out.push_str(format!("\\u{code:04x}")),
                _ => out.push_str(format!("\\U{code:08x}")),
            }
        }
        chunk
            .invalid()
            .iter()
            .for_each(|byte| out.push_str(format!("\\x{byte:02x}")));
    }
    out.push_char(mark);
    out
}

pub(super) fn fits_backticks(text: &[u8]) -> bool {
    let needs_escape = |letter: char| {
        matches!(letter, '`' | '\u{feff}') || letter.is_ascii_control() && letter != '\t'
    };
    text.to_str().is_ok_and(|text| !text.contains(needs_escape))
}

/// Go's `unicode.IsPrint`.
pub fn is_printable(letter: char) -> bool {
    use GeneralCategory::*;
    matches!(letter, ' '..='~')
        || !matches!(
            get_general_category(letter),
            Control
                | Format
                | PrivateUse
                | Unassigned
                | SpaceSeparator
                | LineSeparator
                | ParagraphSeparator
        )
}
