//! Secret text in the form in which it is sought, and stored.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use data_encoding::HEXLOWER;
use dunnage_manifest::Object;
use dunnage_render::{SHORTEST_SECRET, secret_values};
use dunnage_syntax::Node;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const LONGEST_START: usize = 256;
/// The record must fit in a Secret.
const MOST_STORED_BYTES: usize = 128 << 10;
/// A longer value is a file, which nobody puts in a URL or a checksum by hand.
const LONGEST_RESPELLED: usize = 8 << 10;
const QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// A secret text. A long one is known by its start and its length, so that it takes little room.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Pattern {
    pub(super) start: String,
    length: usize,
}

impl Pattern {
    pub(super) fn new(text: &str) -> Pattern {
        Pattern {
            start: text[..text.floor_char_boundary(LONGEST_START)].into(),
            length: text.len(),
        }
    }

    /// Picks what a record keeps of these texts. If they do not all fit, it keeps the shortest,
    /// which are the likeliest to be passwords.
    pub(crate) fn to_store(texts: &BTreeSet<String>) -> BTreeSet<Pattern> {
        let mut patterns: Vec<Pattern> = texts.iter().map(|text| Pattern::new(text)).collect();
        patterns.sort_by_key(|pattern| pattern.length);
        let mut bytes = 0;
        let fitting = patterns.into_iter().take_while(|pattern| {
            bytes += pattern.start.len();
            bytes <= MOST_STORED_BYTES
        });
        fitting.collect()
    }

    pub(super) fn is_short(&self) -> bool {
        self.length < SHORTEST_SECRET
    }

    /// Finds the secret in a text. A short one counts only as a whole word.
    pub(super) fn find_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let starts = text
            .match_indices(&self.start)
            .filter(|_| !self.start.is_empty());
        // A secret that repeats itself holds its own start again.
        let mut end = 0;
        starts
            .map(|(start, _)| start..text.ceil_char_boundary(start.saturating_add(self.length)))
            .filter(|found| {
                let is_in_word = text[..found.start].ends_with(char::is_alphanumeric)
                    || text[found.end..].starts_with(char::is_alphanumeric);
                !self.is_short() || !is_in_word
            })
            .filter(move |found| {
                let is_new = found.start >= end;
                if is_new {
                    end = found.end;
                }
                is_new
            })
    }
}

/// Gives a Secret's values, each with the forms that it commonly has elsewhere. A render says what
/// its charts made of a value, so these are for the rest: plain manifests, servers' messages, and
/// what another tool deployed.
pub(super) fn values_of(object: &Object) -> Vec<(Pattern, Vec<Pattern>)> {
    if !object.is_secret() {
        return Vec::new();
    }
    let encoded = object
        .root
        .get("data")
        .map_or(&[][..], Node::entries)
        .iter();
    let encoded =
        encoded.filter_map(|(_, value)| Some((Pattern::new(value.as_str()?), Vec::new())));
    let plain =
        secret_values(object).map(|(_, value)| (Pattern::new(value.trim()), forms_of(&value)));
    plain.chain(encoded).collect()
}

fn forms_of(value: &str) -> Vec<Pattern> {
    let mut forms = vec![BASE64_STANDARD.encode(value)];
    if value.len() <= LONGEST_RESPELLED {
        let quoted = serde_json::Value::from(value).to_string();
        let quoted = &quoted[1..quoted.len() - 1];
        let in_path = utf8_percent_encode(value, QUERY).to_string();
        forms.extend([
            quoted.into(),
            quoted
                .replace('&', "\\u0026")
                .replace('<', "\\u003c")
                .replace('>', "\\u003e"),
            in_path.replace("%20", "+"),
            in_path,
        ]);
        if value.len() >= SHORTEST_SECRET {
            forms.push(HEXLOWER.encode(&Sha256::digest(value)));
            // In the base64 of a longer text, the value's whole groups of three bytes read the same
            // as they do alone.
            let groups = (0..3).map(|skipped| {
                value.as_bytes()[skipped..]
                    .as_chunks::<3>()
                    .0
                    .as_flattened()
            });
            forms.extend(groups.map(|bytes| BASE64_STANDARD.encode(bytes)));
        }
    }
    forms.iter().map(|form| Pattern::new(form)).collect()
}
