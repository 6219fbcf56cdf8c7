//! Go's regular expressions (RE2's syntax), run by the regex crate. Both take linear time, but they
//! disagree on what `\w`, `a{`, `[a[]`, `&&`, `\<` and much else mean, so each pattern is read as
//! Go reads it and written out anew.
//!
//! ```
//! let regex = dunnage_syntax::regex::compile(r"^[\w-.]{1,253}\Q{x}\E$").unwrap();
//! assert!(regex.is_match("a-b.c{x}") && !regex.is_match("é{x}"));
//! ```

use ::regex::{Regex, RegexBuilder};

/// Go's limit on a count, and on the product of nested counts.
const MAX_REPEATS: u32 = 1000;
const MAX_COMPILED_BYTES: usize = 128 << 20;
const NO_CHARACTER: &str = r"[^\x{0}-\x{10FFFF}]";
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

type Result<T> = std::result::Result<T, String>;

/// The error is a short reason, which does not quote the pattern. Groups keep their numbers; one
/// whose name is taken or starts with a digit loses that name.
pub fn compile(pattern: &str) -> Result<Regex> {
    RegexBuilder::new(&translate(pattern)?)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .map_err(|error| match error {
            ::regex::Error::Syntax(text) if text.contains("Unicode") => {
                "unknown Unicode class".into()
            }
            _ => "expression too large".into(),
        })
}

/// The same pattern in the regex crate's syntax.
pub fn translate(pattern: &str) -> Result<String> {
    Translator {
        rest: pattern,
        out: String::new(),
        names: Vec::new(),
    }
    .pattern()
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    names: Vec<&'a str>,
}

/// What a repetition operator would apply to.
#[derive(Clone, Copy)]
enum Latest {
    Nothing,
    /// With the largest product of the counts inside it.
    Atom(u32),
    Repetition,
}

impl<'a> Translator<'a> {
    fn pattern(mut self) -> Result<String> {
        // The largest product of counts in the current group, and in each around it.
        let (mut heaviest, mut enclosing) = (1, Vec::new());
        let mut latest = Latest::Nothing;
        loop {
            if let Some(count) = self.repetition()? {
                heaviest = match latest {
                    Latest::Nothing => return Err("missing argument to repetition operator".into()),
                    Latest::Repetition => return Err("invalid nested repetition operator".into()),
                    Latest::Atom(inner) if inner * count > MAX_REPEATS => {
                        return Err("invalid repeat count".into());
                    }
                    Latest::Atom(inner) => (inner * count).max(heaviest),
                };
                latest = Latest::Repetition;
                continue;
            }
            let Some(character) = self.next() else {
                return if enclosing.is_empty() {
                    Ok(self.out)
                } else {
                    Err("missing closing )".into())
                };
            };
            latest = match character {
                '(' => {
                    if self.open_group()? {
                        enclosing.push(std::mem::replace(&mut heaviest, 1));
                    }
                    Latest::Nothing
                }
                ')' => {
                    self.out.push(')');
                    let inner = heaviest;
                    heaviest = inner.max(enclosing.pop().ok_or("unexpected )")?);
                    Latest::Atom(inner)
                }
                '|' => {
                    self.out.push('|');
                    Latest::Nothing
                }
                '\\' if self.eat("Q") => {
                    let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                    self.rest = rest;
                    self.out.extend(quoted.chars().map(literal));
                    if quoted.is_empty() {
                        latest
                    } else {
                        Latest::Atom(1)
                    }
                }
                _ => {
                    let atom = self.atom(character)?;
                    self.out.push_str(&atom);
                    Latest::Atom(1)
                }
            };
        }
    }

    fn atom(&mut self, first: char) -> Result<String> {
        Ok(match first {
            '.' | '^' | '$' => first.into(),
            '[' => self.class()?,
            '\\' if self.eat("A") => r"\A".into(),
            '\\' if self.eat("z") => r"\z".into(),
            '\\' if self.eat("b") => r"(?-u:\b)".into(),
            '\\' if self.eat("B") => r"(?-u:\B)".into(),
            '\\' => match self.named_class()? {
                Some(class) => class,
                None => char::from_u32(self.escape()?).map_or(NO_CHARACTER.into(), literal),
            },
            _ => literal(first),
        })
    }

    /// Copies a repetition operator if one is next, and gives its largest stated count, or 1.
    fn repetition(&mut self) -> Result<Option<u32>> {
        let (length, min, max) = match self.rest.as_bytes().first() {
            Some(b'*' | b'+' | b'?') => (1, 1, 1),
            Some(b'{') if let Some(counted) = counts(self.rest) => counted,
            _ => return Ok(None),
        };
        if min > max || max > MAX_REPEATS {
            return Err("invalid repeat count".into());
        }
        let (operator, rest) = self
            .rest
            .split_at(length + usize::from(self.rest[length..].starts_with('?')));
        self.out.push_str(operator);
        self.rest = rest;
        Ok(Some(max.max(1)))
    }

    /// Reads what follows `(`. Says whether a group is now open, which after `(?i)` none is.
    fn open_group(&mut self) -> Result<bool> {
        const UNSUPPORTED: &str =
            "invalid or unsupported Perl syntax, such as a lookahead or a lookbehind";
        if self.rest.starts_with("?<=") || self.rest.starts_with("?<!") {
            return Err(UNSUPPORTED.into());
        }
        if self.eat("?P<") || self.eat("?<") {
            let name = self.take_while(|it| it.is_ascii_alphanumeric() || it == '_');
            if name.is_empty() || !self.eat(">") {
                return Err("invalid named capture".into());
            }
            let is_usable =
                !name.starts_with(|it: char| it.is_ascii_digit()) && !self.names.contains(&name);
            self.out.push_str(&if is_usable {
                format!("(?<{name}>")
            } else {
                "(".into()
            });
            self.names.push(name);
            return Ok(true);
        }
        if !self.eat("?") {
            self.out.push('(');
            return Ok(true);
        }
        let is_flag = |it: char| "imsU".contains(it);
        let set = self.take_while(is_flag);
        let cleared = if self.eat("-") {
            Some(self.take_while(is_flag))
        } else {
            None
        };
        let end = self
            .next()
            .filter(|end| matches!(end, ':' | ')') && cleared != Some(""))
            .ok_or(UNSUPPORTED)?;
        let cleared = cleared.unwrap_or_default();
        let on: String = "imsU"
            .chars()
            .filter(|&flag| set.contains(flag) && !cleared.contains(flag))
            .collect();
        let off: String = "imsU"
            .chars()
            .filter(|&flag| cleared.contains(flag))
            .collect();
        // `x` is never on, and clearing it keeps the list from being empty.
        self.out.push_str(&format!("(?{on}-x{off}{end}"));
        Ok(end == ':')
    }

    /// Reads what follows `[`.
    fn class(&mut self) -> Result<String> {
        let negation = if self.eat("^") { "^" } else { "" };
        let mut members = String::new();
        while members.is_empty() || !self.eat("]") {
            if let Some((name, rest)) = self
                .rest
                .strip_prefix("[:")
                .and_then(|rest| rest.split_once(":]"))
            {
                if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                    return Err("invalid character class range".into());
                }
                members.push_str(&format!("[:{name}:]"));
                self.rest = rest;
                continue;
            }
            let start = self.rest;
            if self.eat("\\")
                && let Some(class) = self.named_class()?
            {
                members.push_str(&class);
                continue;
            }
            self.rest = start;
            let low = self.class_character()?;
            let is_range = !self.rest.starts_with("-]") && self.eat("-");
            let high = if is_range {
                self.class_character()?
            } else {
                low
            };
            if high < low {
                return Err("invalid character class range".into());
            }
            // Go's ranges may end in surrogates, which no text holds.
            let (low, high) = (
                char::from_u32(low).unwrap_or('\u{e000}'),
                char::from_u32(high).unwrap_or('\u{d7ff}'),
            );
            members.push_str(&if low <= high {
                format!("{}-{}", literal(low), literal(high))
            } else {
                NO_CHARACTER.into()
            });
        }
        Ok(format!("[{negation}{members}]"))
    }

    fn class_character(&mut self) -> Result<u32> {
        match self.next().ok_or("missing closing ]")? {
            '\\' => self.escape(),
            character => Ok(character.into()),
        }
    }

    /// Reads what follows the backslash of `\d`, `\pL` and their like.
    fn named_class(&mut self) -> Result<Option<String>> {
        let Some(letter) = self
            .rest
            .chars()
            .next()
            .filter(|it| "dDsSwWpP".contains(*it))
        else {
            return Ok(None);
        };
        self.next();
        let mut is_negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".into(),
            's' => r"\t\n\f\r ".into(),
            'w' => "0-9A-Za-z_".into(),
            _ if self.eat("{") => {
                is_negated ^= self.eat("^");
                let name = self.take_while(|it| it.is_ascii_alphabetic() || "_- ".contains(it));
                self.eat("}")
                    .then(|| format!(r"\p{{{name}}}"))
                    .ok_or("unknown Unicode class")?
            }
            _ => format!(
                r"\p{}",
                self.next()
                    .filter(char::is_ascii_alphabetic)
                    .ok_or("unknown Unicode class")?
            ),
        };
        Ok(Some(format!(
            "[{}{members}]",
            if is_negated { "^" } else { "" }
        )))
    }

    /// Reads what follows the backslash of one character.
    fn escape(&mut self) -> Result<u32> {
        let start = self.rest;
        let octal = &start[..start
            .bytes()
            .take(3)
            .take_while(|it| (b'0'..=b'7').contains(it))
            .count()];
        let code = match self
            .next()
            .ok_or("trailing backslash at end of expression")?
        {
            // A lone digit would be a backreference.
            _ if octal.len() > 1 || octal == "0" => {
                self.rest = &start[octal.len()..];
                u32::from_str_radix(octal, 8).ok()
            }
            'x' if self.eat("{") => {
                let digits = self.take_while(|it| it.is_ascii_hexdigit());
                u32::from_str_radix(digits, 16)
                    .ok()
                    .filter(|&code| code <= char::MAX.into() && self.eat("}"))
            }
            'x' => (0..2).try_fold(0, |code, _| Some(code * 16 + self.next()?.to_digit(16)?)),
            'a' => Some(0x07),
            't' => Some(0x09),
            'n' => Some(0x0a),
            'v' => Some(0x0b),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            other => (other.is_ascii() && !other.is_ascii_alphanumeric()).then_some(other.into()),
        };
        code.ok_or_else(|| "invalid escape sequence".into())
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.find(|it| !wanted(it)).unwrap_or(self.rest.len()));
        taken
    }
}

fn literal(character: char) -> String {
    if character.is_ascii_alphanumeric() {
        character.into()
    } else {
        format!(r"\x{{{:X}}}", u32::from(character))
    }
}

/// The length, least and largest stated count of a leading `{2}`, `{2,}` or `{2,5}`. Any other `{`
/// is a literal.
fn counts(text: &str) -> Option<(usize, u32, u32)> {
    let inside = text.strip_prefix('{')?;
    let (inside, after) =
        inside.split_at(inside.find(|it: char| !it.is_ascii_digit() && it != ',')?);
    let count = |digits: &str| {
        let is_number = digits == "0"
            || digits.starts_with(|it| matches!(it, '1'..='9')) && !digits.contains(',');
        is_number.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let (min, max) = inside.split_once(',').unwrap_or((inside, ""));
    after.starts_with('}').then_some((
        inside.len() + 2,
        count(min)?,
        count(if max.is_empty() { min } else { max })?,
    ))
}
