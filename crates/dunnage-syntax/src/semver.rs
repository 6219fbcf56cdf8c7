//! Versions and constraints as Helm reads them, with Masterminds/semver v3.
//!
//! ```
//! use dunnage_syntax::semver::{Constraint, Version};
//!
//! let version: Version = "v1.30.2-gke.1".parse().unwrap();
//! assert!(">=1.19.0-0".parse::<Constraint>().unwrap().matches(&version));
//! assert!(!">=1.19".parse::<Constraint>().unwrap().matches(&version));
//! ```

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

/// Order and equality ignore the metadata. Parsing takes a leading `v`, leading zeros, `1` and
/// `1.2`.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    /// What follows `-`, or empty.
    pub prerelease: String,
    /// What follows `+`, or empty.
    pub metadata: String,
}

/// Such as `>=1.2, <2 || ^3.1` or `1.2 - 1.4.x`. An alternative takes prereleases only if it names
/// one.
#[derive(Clone, Debug)]
pub struct Constraint(Vec<Vec<Comparison>>);

#[derive(Clone, Debug)]
struct Comparison {
    operator: Operator,
    /// With zeros for the numbers that are not given.
    bound: Version,
    /// How many numbers come before the first wildcard.
    given: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    Below,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

impl Version {
    /// Takes only what semver.org does.
    pub fn parse_strict(text: &str) -> Option<Version> {
        text.parse()
            .ok()
            .filter(|version: &Version| version.to_string() == text)
    }

    fn numbers(&self) -> [u64; 3] {
        [self.major, self.minor, self.patch]
    }

    /// A number sorts before any word.
    fn prerelease_ranks(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease
            .split('.')
            .map(|part| part.parse().map_err(|_| part))
    }

    /// Also gives the count of numbers before the first that is absent or one of `wildcards`.
    fn read(text: &str, wildcards: &[&str]) -> Option<(Version, usize)> {
        let (text, metadata) = split_label(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (text, prerelease) = split_label(text, '-')?;
        let (mut numbers, mut given) = ([0; 3], 0);
        for (index, part) in text.split('.').enumerate() {
            let slot = numbers.get_mut(index)?;
            if !wildcards.contains(&part) {
                let number = part.parse().ok()?;
                if given == index {
                    (*slot, given) = (number, index + 1);
                }
            }
        }
        let is_padded = |part: &str| {
            part.len() > 1 && part.starts_with('0') && part.bytes().all(|it| it.is_ascii_digit())
        };
        let [major, minor, patch] = numbers;
        let version = Version {
            major,
            minor,
            patch,
            prerelease: prerelease.into(),
            metadata: metadata.into(),
        };
        (!prerelease.split('.').any(is_padded)).then_some((version, given))
    }
}

fn split_label(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((front, label)) = text.split_once(mark) else {
        return Some((text, ""));
    };
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'-')
    };
    label.split('.').all(is_word).then_some((front, label))
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Version, String> {
        Version::read(text, &[])
            .map(|(version, _)| version)
            .ok_or_else(|| format!("{text:?} is not a semantic version"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}.{}", self.major, self.minor, self.patch)?;
        let labels = [('-', &self.prerelease), ('+', &self.metadata)];
        labels
            .iter()
            .filter(|(_, label)| !label.is_empty())
            .try_for_each(|(mark, label)| write!(out, "{mark}{label}"))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Version) -> Ordering {
        let rank = |version: &Version| (version.numbers(), version.prerelease.is_empty());
        rank(self)
            .cmp(&rank(other))
            .then_with(|| self.prerelease_ranks().cmp(other.prerelease_ranks()))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Version) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Version) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl Constraint {
    pub fn matches(&self, version: &Version) -> bool {
        self.0.iter().any(|all| {
            (version.prerelease.is_empty() || all.iter().any(|it| !it.bound.prerelease.is_empty()))
                && all.iter().all(|comparison| comparison.holds_for(version))
        })
    }
}

impl FromStr for Constraint {
    type Err = String;

    fn from_str(text: &str) -> Result<Constraint, String> {
        let alternatives: Option<_> = text.split("||").map(comparisons).collect();
        alternatives
            .map(Constraint)
            .ok_or_else(|| format!("{text:?} is not a version constraint"))
    }
}

fn comparisons(text: &str) -> Option<Vec<Comparison>> {
    use Operator::*;
    const OPERATORS: [(&str, Operator); 11] = [
        ("!=", NotEqual),
        (">=", AtLeast),
        ("=>", AtLeast),
        ("<=", AtMost),
        ("=<", AtMost),
        ("~>", Tilde),
        ("=", Equal),
        (">", Above),
        ("<", Below),
        ("~", Tilde),
        ("^", Caret),
    ];
    let mut all = Vec::new();
    for clause in text.split(',') {
        let mut words = clause.split_ascii_whitespace().peekable();
        words.peek()?;
        while let Some(word) = words.next() {
            match OPERATORS
                .iter()
                .find_map(|(sign, operator)| Some((*operator, word.strip_prefix(sign)?)))
            {
                Some((operator, "")) => all.push(Comparison::new(operator, words.next()?)?),
                Some((operator, bound)) => all.push(Comparison::new(operator, bound)?),
                None if words.next_if_eq(&"-").is_some() => {
                    all.extend([
                        Comparison::new(AtLeast, word)?,
                        Comparison::new(AtMost, words.next()?)?,
                    ]);
                }
                None => all.push(Comparison::new(Equal, word)?),
            }
        }
    }
    Some(all)
}

impl Comparison {
    fn new(operator: Operator, bound: &str) -> Option<Comparison> {
        Version::read(bound, &["x", "X", "*"]).map(|(bound, given)| Comparison {
            operator,
            bound,
            given,
        })
    }

    fn holds_for(&self, version: &Version) -> bool {
        let (bound, given) = (&self.bound, self.given);
        let order = version.cmp(bound);
        let by_first = |count: usize| version.numbers()[..count].cmp(&bound.numbers()[..count]);
        let is_within = |count: usize| order.is_ge() && by_first(count).is_eq();
        match (self.operator, given) {
            (Operator::AtLeast, _) => order.is_ge(),
            (Operator::Below, _) => order.is_lt(),
            (Operator::Above, 1 | 2) => by_first(given).is_gt(),
            (Operator::Above, _) => order.is_gt(),
            (Operator::AtMost, 3) => order.is_le(),
            (Operator::AtMost, 1) => by_first(1).is_le(),
            (Operator::AtMost, _) => by_first(2).is_le(),
            (Operator::NotEqual, 1) => by_first(1).is_ne(),
            (Operator::NotEqual, 2) => {
                by_first(2).is_ne() || version.prerelease != bound.prerelease
            }
            (Operator::NotEqual, _) => order.is_ne(),
            (Operator::Equal, 3) => order.is_eq(),
            // Helm takes `~0.0.0` for any version.
            (Operator::Tilde, 3) if bound.numbers() == [0; 3] => order.is_ge(),
            (Operator::Equal | Operator::Tilde, _) => is_within(given.min(2)),
            (Operator::Caret, 0) => is_within(3),
            (Operator::Caret, _) => is_within(
                bound
                    .numbers()
                    .iter()
                    .position(|&it| it > 0)
                    .map_or(given, |at| at + 1),
            ),
        }
    }
}
