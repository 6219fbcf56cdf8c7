//! Whether one name is a slip for another. This is stricter than a "did you mean" on an error,
//! since here the likeness is the whole evidence.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use dunnage_syntax::spelling::{differ_in_a_number, nearest_within, numbers};

const SEPARATORS: [char; 4] = ['-', '_', '.', '/'];
/// No name in Kubernetes is longer, and an index entry takes the square of the length.
const LONGEST_NAME: usize = 253;
/// Each pair is a letter apart, and both are meant.
const TWINS: [[&str; 2]; 4] = [
    ["http", "https"],
    ["grpc", "grpcs"],
    ["amqp", "amqps"],
    ["tls", "mtls"],
];

/// Finds names that are one slip away, with no scan. Each is filed under itself and under all that
/// dropping one letter makes of it, so two that are an edit apart share an entry.
pub(super) struct SlipIndex<'a, T>(HashMap<u64, Vec<(&'a str, T)>>);

impl<'a, T: Copy> SlipIndex<'a, T> {
    /// A name is found only by a search in its own scope.
    pub fn new(names: impl Iterator<Item = (impl Hash, &'a str, T)>) -> Self {
        let mut index: HashMap<u64, Vec<_>> = HashMap::new();
        for (scope, name, payload) in names {
            for key in keys(&scope, name) {
                index.entry(key).or_default().push((name, payload));
            }
        }
        SlipIndex(index)
    }

    /// They are sorted by name.
    pub fn near(&self, scope: impl Hash, written: &str) -> Vec<(&'a str, T)> {
        let filed = keys(&scope, written).into_iter();
        let filed = filed.filter_map(|key| self.0.get(&key)).flatten();
        let mut near: Vec<_> = (filed.copied())
            .filter(|(name, _)| is_slip(written, name))
            .collect();
        near.sort_by_key(|(name, _)| *name);
        near.dedup_by_key(|(name, _)| *name);
        near
    }
}

fn keys(scope: &impl Hash, name: &str) -> Vec<u64> {
    if name.len() > LONGEST_NAME {
        return Vec::new();
    }
    let (letters, mut start) = (words(name).concat(), DefaultHasher::new());
    (scope, numbers(name)).hash(&mut start);
    let cuts = letters.char_indices();
    let cuts = cuts.map(|(at, letter)| [&letters[..at], &letters[at + letter.len_utf8()..]]);
    let key = |parts: [&str; 2]| {
        let mut hasher = start.clone();
        parts.concat().hash(&mut hasher);
        hasher.finish()
    };
    cuts.chain([[&*letters, ""]]).map(key).collect()
}

/// A slip is in letter case or separators, or else adds, drops, changes or swaps one letter. Names
/// that differ in a number or in a very short word, as `db-ro` and `db-rw` do, are siblings.
pub(super) fn is_slip(written: &str, meant: &str) -> bool {
    if written == meant || differ_in_a_number(written, meant) {
        return false;
    }
    let (written, meant) = (words(written), words(meant));
    let (mut written, mut meant) = (&written[..], &meant[..]);
    while !written.is_empty() && written.first() == meant.first() {
        (written, meant) = (&written[1..], &meant[1..]);
    }
    while !written.is_empty() && written.last() == meant.last() {
        (written, meant) = (&written[..written.len() - 1], &meant[..meant.len() - 1]);
    }
    let mut pair = [written.concat(), meant.concat()];
    pair.sort_by_key(String::len);
    let [shorter, longer] = [&*pair[0], &*pair[1]];
    if shorter == longer {
        return true;
    }
    let changed = shorter.chars().zip(longer.chars()).filter(|(a, b)| a != b);
    let is_replaced = shorter.len() == longer.len() && changed.count() == 1;
    longer.len() >= if is_replaced { 4 } else { 3 }
        && !TWINS.contains(&[shorter, longer])
        && nearest_within(1, longer, [shorter]).is_some()
}

fn words(name: &str) -> Vec<String> {
    name.split(SEPARATORS).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_told_from_a_sibling() {
        let is_found = |pair: &str| {
            let (written, meant) = pair.split_once(' ').unwrap();
            let index = SlipIndex::new([("here", meant, ())].into_iter());
            assert!(index.near("there", written).is_empty());
            !index.near("here", written).is_empty()
        };
        let slips = "setings settings,wbe web,webb web,a-secrets a-secret,Web_App web-app,\
            webapp web-app,cashe-2 cache-2,wéb1 wébb1";
        for pair in slips.split(',') {
            assert!(is_found(pair), "{pair}");
        }
        let siblings = "web web,db-1 db-2,db db2,db-ro db-rw,db-r db-rw,app api,web web-a,a b,\
            web-https web-http,redis-main redis-read,v1-12 v11-2, a";
        for pair in siblings.split(',') {
            assert!(!is_found(pair), "{pair}");
        }
    }
}
