//! The patterns of `.helmignore` and `.Files.Glob`.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

const MAX_BRACE_DEPTH: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `*`, `?`, `[a-z]` and `[^a-z]`.
    Ignore,
    /// `*`, `?`, `[a-z]`, `[!a-z]`, `**` and `{a,b}`.
    Files,
}

pub(crate) struct Glob(Vec<Part>);

enum Part {
    Letter(char),
    /// One character that is in the ranges, or is not.
    Class {
        ranges: Vec<RangeInclusive<char>>,
        is_negated: bool,
    },
    Run {
        crosses_folders: bool,
    },
    Either(Vec<Glob>),
}

/// Matches as `helm template --show-only` does. A malformed pattern matches nothing.
pub fn matches_path(pattern: &str, path: &str) -> bool {
    Glob::parse(pattern, Dialect::Ignore).is_some_and(|glob| glob.matches(path))
}

impl Glob {
    pub fn parse(pattern: &str, dialect: Dialect) -> Option<Glob> {
        sequence(&mut pattern.chars().peekable(), dialect, 0)
    }

    pub fn matches(&self, path: &str) -> bool {
        // Most patterns of a `.helmignore` miss most paths, and one letter at either end shows it.
        let misses = |part: Option<&Part>, end| matches!(part, Some(&Part::Letter(letter)) if end != Some(letter));
        if misses(self.0.first(), path.chars().next())
            || misses(self.0.last(), path.chars().next_back())
        {
            return false;
        }
        let letters: Vec<char> = path.chars().collect();
        self.advance(&letters, vec![0]).last() == Some(&letters.len())
    }

    /// Where a match can end, given where it can start. Following all positions at once needs no
    /// backtracking.
    fn advance(&self, letters: &[char], mut positions: Vec<usize>) -> Vec<usize> {
        for part in &self.0 {
            let mut step = |fits: &dyn Fn(&char) -> bool| {
                positions.retain(|&at| letters.get(at).is_some_and(fits));
                positions.iter_mut().for_each(|at| *at += 1);
            };
            match part {
                Part::Letter(wanted) => step(&|letter| letter == wanted),
                Part::Class { ranges, is_negated } => {
                    step(&|letter| {
                        ranges.iter().any(|range| range.contains(letter)) != *is_negated
                    });
                }
                Part::Run { crosses_folders } => {
                    let mut reached = Vec::new();
                    for &start in &positions {
                        if reached.last().is_none_or(|&last| last < start) {
                            let run = letters[start..]
                                .iter()
                                .take_while(|&&letter| *crosses_folders || letter != '/');
                            reached.extend(start..=start + run.count());
                        }
                    }
                    positions = reached;
                }
                Part::Either(choices) => {
                    positions = choices
                        .iter()
                        .flat_map(|choice| choice.advance(letters, positions.clone()))
                        .collect();
                    positions.sort_unstable();
                    positions.dedup();
                }
            }
        }
        positions
    }
}

/// Inside braces, stops before a `,` or `}`.
fn sequence(pattern: &mut Peekable<Chars>, dialect: Dialect, depth: usize) -> Option<Glob> {
    let mut parts = Vec::new();
    while let Some(letter) = pattern.next_if(|next| depth == 0 || !",}".contains(*next)) {
        parts.push(match letter {
            '\\' => Part::Letter(pattern.next()?),
            '?' => Part::Class {
                ranges: vec!['/'..='/'],
                is_negated: true,
            },
            '*' => Part::Run {
                crosses_folders: pattern.next_if_eq(&'*').is_some(),
            },
            '[' => class(pattern, if dialect == Dialect::Files { '!' } else { '^' })?,
            '{' if depth == MAX_BRACE_DEPTH => return None,
            '{' if dialect == Dialect::Files => {
                let mut choices = vec![sequence(pattern, dialect, depth + 1)?];
                while pattern.next() == Some(',') {
                    choices.push(sequence(pattern, dialect, depth + 1)?);
                }
                Part::Either(choices)
            }
            _ => Part::Letter(letter),
        });
    }
    Some(Glob(parts))
}

fn class(pattern: &mut Peekable<Chars>, negation: char) -> Option<Part> {
    let is_negated = pattern.next_if_eq(&negation).is_some();
    let letter = |pattern: &mut Peekable<Chars>| match pattern.next()? {
        '\\' => pattern.next(),
        other => Some(other).filter(|&it| it != ']'),
    };
    let mut ranges = Vec::new();
    while ranges.is_empty() || pattern.next_if_eq(&']').is_none() {
        let first = letter(pattern)?;
        ranges.push(
            first..=if pattern.next_if_eq(&'-').is_some() {
                letter(pattern)?
            } else {
                first
            },
        );
    }
    Some(Part::Class { ranges, is_negated })
}
