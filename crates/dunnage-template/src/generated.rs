//! Random results as a release's record keeps them. Stored records must open in every later
//! version.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The random and salted results that a release has drawn, whether or not it still renders them.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "ByKey", into = "ByKey")]
pub struct Generated {
    /// They are sorted by key, and then in the order of their calls.
    values: Vec<Drawn>,
    is_regenerating: bool,
    has_stand_ins: bool,
}

type ByKey = BTreeMap<String, Vec<Drawn>>;

/// The result of one call.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Drawn {
    /// The template file, the function and a digest of the arguments. With the site, it gives a
    /// render its first guess at which call the value is for.
    #[serde(skip)]
    pub key: String,
    /// A digest of the call's template and of the words on its line.
    pub site: String,
    /// One text, or a certificate and its key.
    pub texts: Vec<String>,
    /// The Unix time from which it is drawn anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renew_at: Option<i64>,
    /// The fields that it belongs to. Version 0.1 recorded none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub places: Option<Vec<Place>>,
    /// A digest of the words on the call's line. It tells apart the values in one field.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub line: String,
    /// A digest of the names of the items that the loops around the call were at.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub turn: String,
    /// The one revision that it is for, if its only use is to force a rollout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// The first revision that did not render it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unused_since: Option<u64>,
    /// Whether this is a certificate from the cluster whose key was not there, so that it can sign
    /// nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_key: bool,
    /// Whether the user has asked for a new value in its place.
    #[serde(skip)]
    pub is_stale: bool,
    /// Whether it was drawn in this run for a field that holds something else on the cluster.
    #[serde(skip)]
    pub overwrites: bool,
}

/// A field of an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub object: String,
    pub field: String,
    /// In a field that lists several users or the like, a digest of the name of the one that the
    /// value is for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub item: String,
}

/// Values of one kind can stand in for each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DrawnKind<'a> {
    Text,
    Number,
    PrivateKey,
    Authority,
    /// It is right only for this function and these arguments, as a password's hash or a host's
    /// certificate is.
    Bound(&'a str, &'a str),
}

impl Drawn {
    pub fn kind(&self) -> DrawnKind<'_> {
        let mut words = self.key.rsplit(' ');
        let [arguments, function] = [(); 2].map(|()| words.next().unwrap_or_default());
        match function {
            "randAlphaNum" | "randAlpha" | "randNumeric" | "randAscii" | "randBytes" | "uuidv4" => {
                DrawnKind::Text
            }
            "randInt" => DrawnKind::Number,
            "genPrivateKey" => DrawnKind::PrivateKey,
            "genCA" => DrawnKind::Authority,
            _ => DrawnKind::Bound(function, arguments),
        }
    }

    pub fn places(&self) -> &[Place] {
        self.places.as_deref().unwrap_or_default()
    }

    /// Whether a render of this revision may use the value.
    pub fn is_usable(&self, revision: u64) -> bool {
        !self.is_stale && !self.is_due() && self.revision.is_none_or(|own| own == revision)
    }

    /// Whether this is a certificate that must be reissued. It goes by the real clock, and not the
    /// release's.
    pub fn is_due(&self) -> bool {
        self.renew_at
            .is_some_and(|due| due <= jiff::Timestamp::now().as_second())
    }
}

impl Generated {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn values(&self) -> &[Drawn] {
        &self.values
    }

    /// What a render that was given these values hands on to the next.
    pub fn followed_by(&self, mut values: Vec<Drawn>) -> Generated {
        values.sort_by(|a, b| a.key.cmp(&b.key));
        Generated {
            values,
            is_regenerating: self.is_regenerating,
            has_stand_ins: self.has_stand_ins,
        }
    }

    /// Has every value that is still rendered drawn anew, and none taken from the cluster.
    pub fn regenerate(&mut self) {
        self.is_regenerating = true;
        for value in &mut self.values {
            value.is_stale = true;
        }
    }

    pub fn is_regenerating(&self) -> bool {
        self.is_regenerating
    }

    /// Has a fixed text stand in for each value that would be drawn. Such a render is only for
    /// comparing, and must never be deployed.
    pub fn use_stand_ins(&mut self) {
        self.has_stand_ins = true;
    }

    pub fn has_stand_ins(&self) -> bool {
        self.has_stand_ins
    }

    /// Adds the results of a later render. They replace those for the same fields and calls.
    pub fn extend(&mut self, later: Generated) {
        let places: FxHashSet<&Place> = later.values.iter().flat_map(Drawn::places).collect();
        let keys: FxHashSet<&String> = later.values.iter().map(|value| &value.key).collect();
        let texts: FxHashSet<&Vec<String>> =
            later.values.iter().map(|value| &value.texts).collect();
        self.values.retain(|value| match value.places() {
            _ if texts.contains(&value.texts) => false,
            [] => !keys.contains(&value.key),
            own => !own.iter().any(|place| places.contains(place)),
        });
        self.is_regenerating |= later.is_regenerating;
        let earlier = std::mem::take(&mut self.values);
        *self = self.followed_by(later.values.into_iter().chain(earlier).collect());
    }
}

impl From<ByKey> for Generated {
    fn from(stored: ByKey) -> Generated {
        let values = stored.into_iter().flat_map(|(key, values)| {
            values.into_iter().map(move |value| Drawn {
                key: key.clone(),
                ..value
            })
        });
        Generated {
            values: values.collect(),
            ..Generated::default()
        }
    }
}

impl From<Generated> for ByKey {
    fn from(generated: Generated) -> ByKey {
        let mut stored = ByKey::new();
        for value in generated.values {
            stored.entry(value.key.clone()).or_default().push(value);
        }
        stored
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Generated({} values)", self.values.len())
    }
}

/// SHA-256 in hexadecimal, of parts that cannot run into one another.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    data_encoding::HEXLOWER.encode(&hash.finalize())
}

/// A short digest of some names. It is empty if there are none.
pub fn digest_of_names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter().map(String::as_bytes).peekable();
    match names.peek() {
        Some(_) => digest(names)[..12].into(),
        None => String::new(),
    }
}
