//! The forms that strings must have, read as the server's Go libraries read them.

pub(crate) mod cron;
pub(crate) mod names;
pub(crate) mod net;
pub(crate) mod time;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};

/// Line breaks are skipped, and padding is required.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const GO: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        PAD.with_decode_allow_trailing_bits(true),
    );
    if text.contains(['\r', '\n']) {
        GO.decode(text.replace(['\r', '\n'], "")).ok()
    } else {
        GO.decode(text).ok()
    }
}

/// Whether a pattern failed to compile only for a limit that Go does not share.
pub(crate) fn is_too_large(cause: &str) -> bool {
    cause.contains("too large")
}

/// "`a`, `b` or `c`".
pub(crate) fn listed(
    choices: impl IntoIterator<Item = impl AsRef<str>>,
    last_word: &str,
) -> String {
    let quoted = |choice: &str| {
        if choice.is_empty() {
            "\"\"".into()
        } else {
            format!("`{choice}`")
        }
    };
    let mut quoted: Vec<String> = choices
        .into_iter()
        .map(|choice| quoted(choice.as_ref()))
        .collect();
    let last = quoted.pop().unwrap_or_default();
    if quoted.is_empty() {
        last
    } else {
        format!("{} {last_word} {last}", quoted.join(", "))
    }
}
