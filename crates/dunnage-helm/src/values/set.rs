//! The grammar of `--set` and its relatives: `a.b[0].c=x,d={y,z}`.

use std::ops::Range;

use dunnage_syntax::{Code, Diagnostic, FieldPath, Sources, Span, Step, json};
use dunnage_template::{Dict, Entry, List, Numbers, Value};

use super::{Values, conceal_likely_secrets, sounds_secret};
use crate::Result;

const MAX_INDEX: usize = 65_536;
const MAX_STEPS: usize = 31;

/// Gives how messages name a file, and what it holds.
type ReadFile<'a> = dyn Fn(&str) -> Result<(String, Vec<u8>)> + 'a;

/// How a flag reads its values. Helm applies the kinds in this order, after all files.
#[derive(Clone, Copy)]
pub enum SetKind<'a> {
    /// `--set-json`, which also takes one whole object.
    Json,
    /// `--set`: booleans, integers and null are recognised.
    Typed,
    /// `--set-string`.
    Text,
    /// `--set-file`: a value names a file.
    File(&'a ReadFile<'a>),
    /// `--set-literal`: one key, and nothing in the value is special.
    Literal,
}

impl SetKind<'_> {
    fn flag(self) -> &'static str {
        match self {
            SetKind::Json => "--set-json",
            SetKind::Typed => "--set",
            SetKind::Text => "--set-string",
            SetKind::File(_) => "--set-file",
            SetKind::Literal => "--set-literal",
        }
    }
}

impl Values {
    /// Applies one flag's argument.
    pub fn set(&mut self, sources: &Sources, kind: SetKind, argument: &str) -> Result<()> {
        self.set_as(sources, kind, argument, kind.flag())
    }

    /// Messages call the argument by its `label`.
    pub(super) fn set_as(
        &mut self,
        sources: &Sources,
        kind: SetKind,
        argument: &str,
        label: &str,
    ) -> Result<()> {
        if matches!(kind, SetKind::Json) && argument.trim_start().starts_with('{') {
            let whole = sources.add(label, argument)?.span();
            let tree = json::parse(argument, whole).inspect_err(|_| sources.conceal(whole))?;
            conceal_likely_secrets(sources, &tree);
            self.add_tree(&tree);
            return Ok(());
        }
        let (mut rest, mut number) = (argument, 0);
        // A provider's argument sets one key, and any value there may be sensitive.
        let mut may_be_secret = label != kind.flag();
        while !rest.is_empty() {
            number += 1;
            // Nothing is quoted: what looks like a key may be the end of a password that holds a
            // comma.
            let refuse = |fault: &str| {
                Diagnostic::error(
                    Code::Values,
                    format!("assignment {number} of {label} {fault}"),
                )
            };
            let mut reader = Reader {
                text: rest,
                at: 0,
                value_start: 0,
                kind,
            };
            let (steps, given) = reader.assignment().map_err(|fault| match kind {
                SetKind::Json | SetKind::Literal => refuse(fault),
                _ => refuse(fault).help("write key=value, and `\\,` for a comma within a value"),
            })?;
            // Each is a source of its own, so that a snippet of one shows no other.
            let source = sources.add(label, &rest[..reader.at])?;
            let key = source.span().slice(0..reader.value_start);
            if number > 1 && may_be_secret {
                self.possible_tails.push(key);
            } else {
                sources.mark_key(key);
            }
            if steps
                .iter()
                .any(|step| matches!(step, KeyPart::Key(key, _) if sounds_secret(key)))
            {
                may_be_secret = true;
                sources.conceal(source.span());
            }
            let value = given.into_value(source.text(), source.span(), kind, sources)?;
            assign(Some(self.root.clone().into()), &steps, value, source.span()).map_err(
                |fault| {
                    sources.conceal(source.span());
                    refuse(&fault).at(source.span())
                },
            )?;
            rest = &rest[reader.at..];
            rest = if matches!(kind, SetKind::Json) {
                rest.trim_start()
            } else {
                rest
            };
            rest = rest.strip_prefix(',').unwrap_or(rest);
        }
        Ok(())
    }
}

/// Reads the key of a `--set`, such as `hosts[0].name`.
pub fn key_path(key: &str) -> Option<FieldPath> {
    let mut reader = Reader {
        text: &format!("{key}="),
        at: 0,
        value_start: 0,
        kind: SetKind::Text,
    };
    let steps = reader
        .assignment()
        .ok()?
        .0
        .into_iter()
        .map(|part| match part {
            KeyPart::Key(key, _) => Step::Key(key.into()),
            KeyPart::Index(index) => Step::Index(index),
        });
    Some(FieldPath(steps.collect()))
}

enum KeyPart {
    Key(String, Range<usize>),
    Index(usize),
}

/// What stands after the `=`, with its place in the assignment.
enum Given {
    Word(String, Range<usize>),
    Words(Vec<Given>),
    Json(Range<usize>),
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    value_start: usize,
    kind: SetKind<'a>,
}

impl Reader<'_> {
    /// Stops before the comma that ends it.
    fn assignment(&mut self) -> Result<(Vec<KeyPart>, Given), &'static str> {
        let stops = if matches!(self.kind, SetKind::Literal) {
            "=[."
        } else {
            "=[.,"
        };
        let mut steps = Vec::new();
        loop {
            let (key, range) = self.word(stops);
            steps.push(KeyPart::Key(key, range));
            while self.eat('[') {
                let index = self.word("]").0.parse().ok().filter(|_| self.eat(']'));
                let index = index.ok_or("has an index that is not a whole number in brackets")?;
                steps.push(KeyPart::Index(
                    Some(index)
                        .filter(|&it| it <= MAX_INDEX)
                        .ok_or("has an index past 65536")?,
                ));
            }
            if steps
                .iter()
                .filter(|step| matches!(step, KeyPart::Key(..)))
                .count()
                > MAX_STEPS
                || steps.len() > 4 * MAX_STEPS
            {
                return Err("has a key that nests more than 30 deep");
            }
            if self.eat('=') {
                self.value_start = self.at;
                return Ok((steps, self.value()?));
            }
            if !self.eat('.') {
                return Err("has a key with no `=` after it");
            }
        }
    }

    fn value(&mut self) -> Result<Given, &'static str> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let word = |reader: &mut Self, stops| {
            let (text, range) = reader.word(stops);
            Given::Word(text, range)
        };
        match self.kind {
            SetKind::Literal => Ok(word(self, "")),
            SetKind::Json if rest.trim_start().starts_with(',') || rest.trim().is_empty() => {
                Ok(Given::Json(start..start))
            }
            SetKind::Json => {
                let mut stream = json::Stream::new(rest, Span::NONE);
                stream
                    .next()
                    .and_then(Result::ok)
                    .ok_or("has a value that is not valid JSON")?;
                self.at += stream.offset();
                Ok(Given::Json(start..self.at))
            }
            _ if rest.starts_with('{') => {
                self.at += 1;
                let mut items = vec![word(self, ",}")];
                while self.eat(',') {
                    items.push(word(self, ",}"));
                }
                if self.eat('}') {
                    Ok(Given::Words(items))
                } else {
                    Err("has a `{` with no `}`")
                }
            }
            _ => Ok(word(self, ",")),
        }
    }

    /// The text up to one of `stops`, with its backslashes resolved.
    fn word(&mut self, stops: &str) -> (String, Range<usize>) {
        let (start, mut word) = (self.at, String::new());
        let mut letters = self.text[start..].chars();
        while let Some(letter) = letters.next().filter(|&letter| !stops.contains(letter)) {
            word.extend(
                if letter == '\\' && !matches!(self.kind, SetKind::Literal) {
                    letters.next()
                } else {
                    Some(letter)
                },
            );
            self.at = self.text.len() - letters.as_str().len();
        }
        (word, start..self.at)
    }

    fn eat(&mut self, letter: char) -> bool {
        let found = self.text[self.at..].starts_with(letter);
        self.at += usize::from(found);
        found
    }
}

impl Given {
    fn into_value(
        self,
        text: &str,
        whole: Span,
        kind: SetKind,
        sources: &Sources,
    ) -> Result<Value> {
        Ok(match (self, kind) {
            (Given::Json(range), _) if range.is_empty() => Value::NIL.with_origin(whole),
            (Given::Json(range), _) => {
                let tree = json::parse(&text[range.clone()], whole.slice(range))?;
                conceal_likely_secrets(sources, &tree);
                Value::from_node(&tree, Numbers::AllFloat)
            }
            (Given::Words(items), _) => {
                let items = items
                    .into_iter()
                    .map(|item| item.into_value(text, whole, kind, sources));
                Value::from(items.collect::<Result<List>>()?).with_origin(whole)
            }
            (Given::Word(word, range), SetKind::Typed) => {
                typed(word).with_origin(whole.slice(range))
            }
            (Given::Word(path, range), SetKind::File(read)) if !path.is_empty() => {
                let at_path = |error: Diagnostic| error.at(whole.slice(range.clone()));
                let (name, bytes) = read(&path).map_err(at_path)?;
                dunnage_manifest::sops::check_file(&name, &bytes).map_err(at_path)?;
                let file = str::from_utf8(&bytes)
                    .ok()
                    .map(|content| sources.add(name, content))
                    .transpose()?;
                let origin = file.map_or(whole.slice(range), |file| file.span());
                if sounds_secret(text) {
                    sources.conceal(origin);
                }
                Value::from(bytes).with_origin(origin)
            }
            (Given::Word(word, range), _) => Value::from(word).with_origin(whole.slice(range)),
        })
    }
}

/// Digits after a leading zero stay text, and so does any number with a point.
fn typed(word: String) -> Value {
    match word.to_ascii_lowercase().as_str() {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Value::NIL,
        digits if digits.starts_with('0') && digits != "0" => word.into(),
        digits => digits.parse().map_or_else(|_| word.into(), Value::int64),
    }
}

/// What `present` becomes with `value` put at `steps` below it.
fn assign(
    present: Option<Value>,
    steps: &[KeyPart],
    value: Value,
    whole: Span,
) -> Result<Value, String> {
    let in_the_way = |found: &Value, wanted: &str| {
        format!(
            "needs {wanted} where an earlier value is {}",
            found.described()
        )
    };
    match steps.split_first() {
        None => Ok(value),
        Some((KeyPart::Key(key, range), rest)) => {
            let present = present.unwrap_or_else(|| Value::from(Dict::new()).with_origin(whole));
            let dict = present
                .as_dict()
                .ok_or_else(|| in_the_way(&present, "a map"))?;
            let value = assign(dict.get(key), rest, value, whole)?;
            if !rest.is_empty() && value.as_dict().is_some_and(Dict::is_empty) {
                return Err("has a `.` with no key after it".into());
            }
            if !key.is_empty() {
                dict.insert(
                    key.as_str().into(),
                    Entry {
                        key_origin: whole.slice(range.clone()),
                        value,
                    },
                );
            }
            Ok(present)
        }
        Some((&KeyPart::Index(index), rest)) => {
            let mut items = match &present {
                Some(found) => found
                    .as_list()
                    .ok_or_else(|| in_the_way(found, "a list"))?
                    .to_vec(),
                None => Vec::new(),
            };
            items.resize(items.len().max(index + 1), Value::NIL);
            // In a list, a map simply replaces what is not one.
            let is_kept = |item: &Value| match rest.first() {
                Some(KeyPart::Key(..)) => item.as_dict().is_some(),
                _ => !item.is_nil(),
            };
            items[index] = assign(
                Some(items[index].clone()).filter(is_kept),
                rest,
                value,
                whole,
            )?;
            Ok(Value::from(items.into_iter().collect::<List>()).with_origin(whole))
        }
    }
}
