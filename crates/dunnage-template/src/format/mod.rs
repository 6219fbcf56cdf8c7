//! Values as Go's `fmt` package writes them.

mod number;
mod printf;
mod quote;

use bstr::{ByteSlice, ByteVec};

pub(crate) use self::printf::printf;
pub use self::quote::is_printable;
pub(crate) use self::quote::quote;
use crate::functions::time;
use crate::{Budget, Data, Result, Shows, Struct, Text, Value};

/// One directive, such as `%-8.3f`.
#[derive(Clone, Copy, Default)]
struct Spec {
    verb: char,
    plus: bool,
    left: bool,
    alternate: bool,
    space: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
}

impl Spec {
    fn plain() -> Spec {
        Spec {
            verb: 'v',
            ..Spec::default()
        }
    }

    fn is_go_syntax(self) -> bool {
        self.verb == 'v' && self.alternate
    }

    fn pad(self, text: &[u8], out: &mut Vec<u8>) {
        let gap = if self.width == 0 {
            0
        } else {
            self.width.saturating_sub(text.chars().count())
        };
        let (before, after) = if self.left { (0, gap) } else { (gap, 0) };
        out.resize(out.len() + before, if self.zero { b'0' } else { b' ' });
        out.extend_from_slice(text);
        out.resize(out.len() + after, b' ');
    }
}

/// `%v`.
pub(crate) fn write_plain(value: &Value, out: &mut Vec<u8>, budget: &Budget) -> Result<()> {
    Printer { out, budget }.value(value, Spec::plain(), 0)
}

/// Sprig's `toString`: `%v`, except that bytes are text.
pub(crate) fn to_text(value: &Value, budget: &Budget) -> Result<Text> {
    if let Data::Str(text) | Data::Bytes(text) = &value.data {
        return Ok(text.clone());
    }
    let mut out = Vec::new();
    write_plain(value, &mut out, budget)?;
    Ok(out.into())
}

struct Printer<'a> {
    out: &'a mut Vec<u8>,
    budget: &'a Budget,
}

impl Printer<'_> {
    fn value(&mut self, value: &Value, spec: Spec, depth: usize) -> Result<()> {
        self.budget.descend(depth)?;
        self.budget.room_for_text(self.out.len())?;
        let wants_text = matches!(spec.verb, 'v' | 's' | 'q' | 'x' | 'X') && !spec.is_go_syntax();
        if wants_text && let Some(text) = own_text(value) {
            self.string(&text, spec);
            return Ok(());
        }
        let fits = match &value.data {
            _ if spec.verb == 'T' => self.padded(value.type_name(), spec),
            Data::Nil | Data::Missing if depth == 0 => {
                spec.verb == 'v' && self.padded("<nil>", spec)
            }
            Data::Nil | Data::Missing if spec.is_go_syntax() => {
                self.padded("interface {}(nil)", Spec::plain())
            }
            Data::Nil | Data::Missing => self.padded("<nil>", Spec::plain()),
            Data::Bool(flag) => {
                matches!(spec.verb, 'v' | 't') && self.padded(&flag.to_string(), spec)
            }
            Data::Int(whole, _) => number::integer(*whole, spec, self.out),
            Data::Float(real) => number::float(*real, spec, self.out),
            Data::Str(text) => self.string(text, spec),
            Data::Bytes(bytes) if wants_text && spec.verb != 'v' => self.string(bytes, spec),
            Data::Bytes(bytes) => {
                let items = bytes.iter().map(|&byte| (None, Value::int(byte.into())));
                return self.members(("[]byte", "[", "]"), items, spec, depth);
            }
            Data::List(list) => {
                let items = list.iter().map(|item| (None, item.clone()));
                return self.members((list.ty.name, "[", "]"), items, spec, depth);
            }
            Data::Dict(dict) => {
                let entries = dict
                    .snapshot()
                    .into_iter()
                    .map(|(key, entry)| (Some(key), entry.value));
                return self.members((dict.ty.name, "map[", "]"), entries, spec, depth);
            }
            Data::Struct(object) if let Shows::Refusal(error) = &object.shows => {
                return Err(error());
            }
            Data::Struct(object) => return self.fields(object, spec, depth),
            Data::Time(_) => false,
        };
        if fits {
            Ok(())
        } else {
            self.misfit(value, spec, depth)
        }
    }

    /// Go writes `%!d(string=a)` where a verb does not suit its value.
    fn misfit(&mut self, value: &Value, spec: Spec, depth: usize) -> Result<()> {
        self.out.push_str(format!("%!{}(", spec.verb));
        self.typed(
            value,
            Spec {
                verb: 'v',
                alternate: false,
                ..spec
            },
            depth,
        )?;
        self.out.push(b')');
        Ok(())
    }

    fn typed(&mut self, value: &Value, spec: Spec, depth: usize) -> Result<()> {
        self.out.push_str(value.type_name());
        if value.is_nil() {
            return Ok(());
        }
        self.out.push(b'=');
        self.value(value, spec, depth)
    }

    fn members(
        &mut self,
        (type_name, open, close): (&str, &str, &str),
        members: impl Iterator<Item = (Option<Text>, Value)>,
        spec: Spec,
        depth: usize,
    ) -> Result<()> {
        let (type_name, open, between, close) = if spec.is_go_syntax() {
            (type_name, "{", ", ", "}")
        } else {
            ("", open, " ", close)
        };
        self.out.push_str(type_name);
        self.out.push_str(open);
        for (index, (key, value)) in members.enumerate() {
            self.out.push_str(if index > 0 { between } else { "" });
            if let Some(key) = key {
                self.value(&key.into(), spec, depth + 1)?;
                self.out.push(b':');
            }
            self.value(&value, spec, depth + 1)?;
        }
        self.out.push_str(close);
        Ok(())
    }

    fn fields(&mut self, object: &Struct, spec: Spec, depth: usize) -> Result<()> {
        self.out.push_str(if object.ty.name.starts_with('*') {
            "&"
        } else {
            ""
        });
        let is_labelled = spec.verb == 'v' && spec.plus;
        let fields = object
            .fields
            .iter()
            .map(|field| (is_labelled.then(|| field.name.into()), field.value.clone()));
        self.members(
            (object.ty.name.trim_start_matches('*'), "{", "}"),
            fields,
            spec,
            depth,
        )
    }

    fn padded(&mut self, text: &str, spec: Spec) -> bool {
        spec.pad(text.as_bytes(), self.out);
        true
    }

    /// Returns whether the verb suits a string.
    fn string(&mut self, text: &[u8], spec: Spec) -> bool {
        let cut = spec
            .precision
            .and_then(|count| text.char_indices().nth(count));
        let shown = cut.map_or(text, |(start, ..)| &text[..start]);
        match spec.verb {
            'v' if spec.alternate => spec.pad(&quote(shown, '"', false), self.out),
            'v' | 's' => spec.pad(shown, self.out),
            'q' if spec.alternate && quote::fits_backticks(shown) => {
                spec.pad(&[b"`", shown, b"`"].concat(), self.out)
            }
            'q' => spec.pad(&quote(shown, '"', spec.plus), self.out),
            'x' | 'X' => {
                let mut digits = Vec::new();
                for (index, byte) in text
                    .iter()
                    .take(spec.precision.unwrap_or(usize::MAX))
                    .enumerate()
                {
                    let gap = if spec.space && index > 0 { " " } else { "" };
                    let prefix = if spec.alternate && (spec.space || index == 0) {
                        "0x"
                    } else {
                        ""
                    };
                    digits.push_str(format!("{gap}{prefix}{byte:02x}"));
                }
                if spec.verb == 'X' {
                    digits.make_ascii_uppercase();
                }
                spec.pad(&digits, self.out);
            }
            _ => return false,
        }
        true
    }
}

/// What a value's `String` method gives, if it has one.
fn own_text(value: &Value) -> Option<Text> {
    match &value.data {
        Data::Int(number, ty) => time::name_of(*number, *ty).map(Text::from),
        Data::Time(moment) => Some(time::to_string(moment).into()),
        Data::Struct(object) => match &object.shows {
            Shows::Text(text) => Some(text.clone()),
            _ => None,
        },
        _ => None,
    }
}
