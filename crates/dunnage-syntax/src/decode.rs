use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::{Code, Diagnostic, MAX_SOURCE_BYTES, Source, Sources};

impl Sources {
    /// Adds a file's bytes: UTF-8, or UTF-16 with a byte order mark. The mark is dropped.
    pub fn add_bytes(
        &self,
        name: impl Into<String>,
        bytes: Vec<u8>,
    ) -> Result<Arc<Source>, Diagnostic> {
        let name = name.into();
        if bytes.len() > MAX_SOURCE_BYTES {
            return Err(Diagnostic::source_too_large(&name));
        }
        let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        let bytes = if mark > 0 {
            bytes
        } else {
            match String::from_utf8(bytes) {
                Ok(text) => return self.add(name, text),
                Err(error) => error.into_bytes(),
            }
        };
        let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
        if !malformed {
            return self.add(name, text);
        }
        let at = if encoding == UTF_8 {
            Some(Encoding::utf8_valid_up_to(&bytes[mark..]))
        } else {
            text.find('\u{fffd}')
        };
        let at = at.unwrap_or_default();
        let message = format!("{name} is not valid {}", encoding.name());
        let whole = self.add(name, text)?.span();
        // Nothing is known of a text that cannot be read, so it may be a Secret.
        self.conceal(whole);
        Err(Diagnostic::error(Code::Encoding, message)
            .at(whole.slice(at..at + 3))
            .help("save the file as UTF-8"))
    }
}
