//! Letter case and words.

use unicode_general_category::get_general_category;

use super::Function;
use super::Param::Str;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("upper", &[Str], |_, args| {
        Ok(args.string(0).chars().map(upper).collect::<String>().into())
    }),
    Function::new("lower", &[Str], |_, args| {
        Ok(args.string(0).chars().map(lower).collect::<String>().into())
    }),
    Function::new("title", &[Str], |_, args| {
        let ends_word = |it: char| {
            it.is_whitespace() || it.is_ascii() && !it.is_ascii_alphanumeric() && it != '_'
        };
        Ok(map_word_starts(&args.string(0), ends_word, upper).into())
    }),
    Function::new("untitle", &[Str], |_, args| {
        Ok(map_word_starts(&args.string(0), char::is_whitespace, lower).into())
    }),
    Function::new("swapcase", &[Str], |_, args| {
        let swap = |letter: char| {
            if letter.is_uppercase() {
                lower(letter)
            } else {
                upper(letter)
            }
        };
        Ok(args.string(0).chars().map(swap).collect::<String>().into())
    }),
    // These two take each byte for a Latin-1 character, as Sprig does.
    Function::new("initials", &[Str], |_, args| {
        let words = args.text(0).split(|&byte| char::from(byte).is_whitespace());
        Ok(words
            .filter_map(|word| word.first().copied().map(char::from))
            .collect::<String>()
            .into())
    }),
    Function::new("nospace", &[Str], |_, args| {
        let letters = args.text(0).iter().copied().map(char::from);
        if !letters.clone().any(char::is_whitespace) {
            return Ok(args[0].clone());
        }
        Ok(letters
            .filter(|letter| !letter.is_whitespace())
            .collect::<String>()
            .into())
    }),
    Function::new("camelcase", &[Str], |_, args| {
        Ok(pascal_case(&args.string(0)).into())
    }),
    Function::new("snakecase", &[Str], |_, args| {
        Ok(separated(&args.string(0), '_').into())
    }),
    Function::new("kebabcase", &[Str], |_, args| {
        Ok(separated(&args.string(0), '-').into())
    }),
];

/// Go maps one letter to one letter, so `ß` stays as it is.
pub fn upper(letter: char) -> char {
    let mut mapped = letter.to_uppercase();
    mapped
        .next()
        .filter(|_| mapped.len() == 0)
        .unwrap_or(letter)
}

pub fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn map_word_starts(text: &str, ends_word: fn(char) -> bool, change: fn(char) -> char) -> String {
    let previous = std::iter::once(' ').chain(text.chars());
    text.chars()
        .zip(previous)
        .map(|(letter, before)| {
            if ends_word(before) {
                change(letter)
            } else {
                letter
            }
        })
        .collect()
}

fn is_connector(letter: char) -> bool {
    matches!(letter, '-' | '_') || letter.is_whitespace()
}

/// The last connector between two words goes. A word that starts in upper case has that run of
/// capitals lowered.
fn pascal_case(text: &str) -> String {
    let words = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        out.extend(text.chars().next_back());
    }
    let (mut letters, mut starts_word, mut in_capitals) = (words.chars().peekable(), true, false);
    while let Some(letter) = letters.next() {
        if is_connector(letter) {
            starts_word = true;
            out.extend(
                letters
                    .peek()
                    .is_none_or(|&next| is_connector(next))
                    .then_some(letter),
            );
        } else if starts_word {
            (starts_word, in_capitals) = (false, letter.is_uppercase());
            out.push(upper(letter));
        } else {
            in_capitals &= letter.is_uppercase();
            out.push(if in_capitals { lower(letter) } else { letter });
        }
    }
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Connectors,
    Punctuation,
    Capitalised,
    Lower,
    Digits,
    Other,
}

fn run_of(letter: char) -> Run {
    match letter {
        _ if is_connector(letter) => Run::Connectors,
        _ if get_general_category(letter).abbreviation().starts_with('P') => Run::Punctuation,
        _ if letter.is_uppercase() => Run::Capitalised,
        '\u{3400}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}' => Run::Other,
        _ if letter.is_alphabetic() => Run::Lower,
        _ if letter.is_numeric() => Run::Digits,
        _ => Run::Other,
    }
}

/// Cuts `HTTPServer2x` into `HTTP`, `Server`, `2` and `x`.
fn runs(text: &str) -> Vec<(Run, String)> {
    let mut found: Vec<(Run, String)> = Vec::new();
    let mut letters = text.chars().peekable();
    let mut previous = Run::Other;
    while let Some(letter) = letters.next() {
        let run = run_of(letter);
        let before_lower = letters
            .peek()
            .is_some_and(|&next| run_of(next) == Run::Lower);
        let continues = match (found.last().map(|last| last.0), run) {
            (Some(Run::Capitalised), Run::Capitalised) => {
                previous == Run::Capitalised && !before_lower
            }
            (Some(Run::Capitalised), Run::Lower) => true,
            (Some(Run::Punctuation), Run::Connectors) => !letter.is_whitespace(),
            (last, _) => last == Some(run),
        };
        match found.last_mut() {
            Some((_, word)) if continues => word.push(letter),
            _ => found.push((run, letter.into())),
        }
        previous = run;
    }
    found
}

/// Digits belong to the lower-case letters after them, if there are any, and else to the word
/// before them.
fn separated(text: &str, connector: char) -> String {
    let runs = runs(text);
    let is_word = |run: Run| !matches!(run, Run::Connectors | Run::Punctuation);
    let (mut out, mut previous, mut after_digits) = (String::new(), Run::Connectors, false);
    for (index, (run, word)) in runs.iter().enumerate() {
        let joins = match run {
            Run::Lower | Run::Digits if after_digits => true,
            Run::Digits => runs.get(index + 1).is_none_or(|next| next.0 != Run::Lower),
            _ => false,
        };
        if is_word(previous) && is_word(*run) && !joins {
            out.push(connector);
        }
        out.extend(word.chars().map(|letter| {
            if *run == Run::Connectors {
                connector
            } else {
                lower(letter)
            }
        }));
        after_digits = *run == Run::Digits || after_digits && *run == Run::Lower;
        previous = *run;
    }
    out
}
