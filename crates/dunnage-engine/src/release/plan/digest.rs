//! A short name for all that a plan writes and deletes, by which it can be approved.

use std::fmt;
use std::str::FromStr;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

const DIGITS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanDigest(String);

impl PlanDigest {
    /// The order of the parts does not count. The result is cut short, so it cannot be extended.
    pub(super) fn new(key: &str, mut parts: Vec<String>) -> PlanDigest {
        parts.sort_unstable();
        let mut hasher = Sha256::new();
        for part in [key].into_iter().chain(parts.iter().map(String::as_str)) {
            hasher.update((part.len() as u64).to_be_bytes());
            hasher.update(part);
        }
        PlanDigest(HEXLOWER.encode(&hasher.finalize()[..DIGITS / 2]))
    }
}

impl fmt::Display for PlanDigest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl FromStr for PlanDigest {
    type Err = String;

    fn from_str(text: &str) -> Result<PlanDigest, String> {
        let text = text.trim().to_ascii_lowercase();
        if text.len() != DIGITS || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err("this is not a plan's digest; a plan gives it on its last line".into());
        }
        Ok(PlanDigest(text))
    }
}
