//! JSON, as Go's `encoding/json` writes and reads it.

use dunnage_syntax::{Node, Value as Plain, json};

use super::Param::{Any, Str};
use super::serial::{
    charge_for_parsing, list_or_complaint, map_or_complaint, or_empty, write_string, write_tree,
};
use super::{Args, Function};
use crate::value::types::{NIL_DICT, NIL_LIST};
use crate::{Dict, Engine, Error, List, Numbers, Result, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("toJson", &[Any], |engine, args| {
        or_empty(write_tree(engine, &args[0], compact))
    }),
    Function::new("mustToJson", &[Any], |engine, args| {
        write_tree(engine, &args[0], compact)
    }),
    Function::new("toPrettyJson", &[Any], |engine, args| {
        or_empty(write_tree(engine, &args[0], indented))
    }),
    Function::new("mustToPrettyJson", &[Any], |engine, args| {
        write_tree(engine, &args[0], indented)
    }),
    Function::new("toRawJson", &[Any], |engine, args| {
        write_tree(engine, &args[0], raw)
    })
    .also(&["mustToRawJson"]),
    Function::new("fromJson", &[Str], |engine, args| {
        Ok(match read(engine, args)? {
            Ok(value) if value.is_nil() => Dict::typed(&NIL_DICT).into(),
            read => map_or_complaint(read, ""),
        })
    }),
    Function::new("fromJsonArray", &[Str], |engine, args| {
        Ok(match read(engine, args)? {
            Ok(value) if value.is_nil() => List::typed(&NIL_LIST, Vec::new()).into(),
            read => list_or_complaint(read, ""),
        })
    }),
    Function::new("mustFromJson", &[Str], |engine, args| {
        read(engine, args)?.map_err(|_| Error::new("the text is not valid JSON"))
    }),
];

fn read(engine: &mut Engine, args: Args) -> Result<Result<Value, String>> {
    charge_for_parsing(engine, args)?;
    let text = args.string(0);
    let origin = engine.map.aligned(text.as_bytes(), args[0].origin);
    Ok(match json::parse(&text, origin) {
        Ok(node) => Ok(Value::from_node(&node, Numbers::AllFloat)),
        Err(error) => Err(match text.trim_ascii_start().chars().next() {
            None => "unexpected end of JSON input".into(),
            Some(first) if !first.is_ascii_digit() && !"{[\"-tfn".contains(first) => {
                format!("invalid character {first:?} looking for beginning of value")
            }
            Some(_) => error.message.clone(),
        }),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Compact,
    Indented,
    /// Compact, and with no escapes for the sake of HTML.
    Raw,
}

fn compact(node: &Node) -> String {
    JsonWriter::document(node, Style::Compact)
}

fn indented(node: &Node) -> String {
    JsonWriter::document(node, Style::Indented)
}

fn raw(node: &Node) -> String {
    JsonWriter::document(node, Style::Raw)
}

struct JsonWriter {
    out: String,
    style: Style,
}

impl JsonWriter {
    fn document(node: &Node, style: Style) -> String {
        let mut writer = JsonWriter {
            out: String::new(),
            style,
        };
        writer.node(node, 0);
        writer.out
    }

    fn node(&mut self, node: &Node, depth: usize) {
        match &node.value {
            Plain::Null | Plain::Unknown => self.out.push_str("null"),
            Plain::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Plain::Int(number) => self.out.push_str(&number.to_string()),
            Plain::Float(number) if *number == 0.0 || (1e-6..1e21).contains(&number.abs()) => {
                self.out.push_str(&number.to_string());
            }
            Plain::Float(number) if number.abs() < 1.0 => self.out.push_str(&format!("{number:e}")),
            Plain::Float(number) => self.out.push_str(&format!("{number:e}").replace('e', "e+")),
            Plain::Str(text) => self.string(text),
            Plain::List(items) => {
                self.members(['[', ']'], items.iter().map(|item| (None, item)), depth)
            }
            Plain::Map(map) => {
                self.members(
                    ['{', '}'],
                    map.entries()
                        .iter()
                        .map(|(key, node)| (Some(&*key.name), node)),
                    depth,
                );
            }
        }
    }

    fn members<'a>(
        &mut self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'a str>, &'a Node)>,
        depth: usize,
    ) {
        self.out.push(open);
        let mut is_empty = true;
        for (key, node) in members {
            self.out.push_str(if is_empty { "" } else { "," });
            is_empty = false;
            self.start_line(depth + 1);
            if let Some(key) = key {
                self.string(key);
                self.out.push_str(if self.style == Style::Indented {
                    ": "
                } else {
                    ":"
                });
            }
            self.node(node, depth + 1);
        }
        if !is_empty {
            self.start_line(depth);
        }
        self.out.push(close);
    }

    fn start_line(&mut self, depth: usize) {
        if self.style == Style::Indented {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(' ', depth * 2));
        }
    }

    fn string(&mut self, text: &str) {
        let is_for_html = self.style != Style::Raw;
        write_string(text, &mut self.out, |letter| match letter {
            '<' | '>' | '&' => is_for_html,
            _ => matches!(letter, '\u{2028}' | '\u{2029}'),
        });
    }
}
