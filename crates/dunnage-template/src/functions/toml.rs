//! TOML, laid out as Helm's encoder lays it out.

use dunnage_syntax::{Key, Node, Value as Plain, shortest_float};
use rustc_hash::FxHashSet;

use super::Param::{Any, Str};
use super::serial::{charge_for_parsing, map_or_complaint, write_string};
use super::{Args, Function, time};
use crate::budget::MAX_TEXT_BYTES;
use crate::value::types::DICTS;
use crate::{Data, Dict, Engine, Error, List, Result, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    // What cannot be written gives the reason as its text.
    Function::new("toToml", &[Any], |engine, args| {
        Ok(write(engine, args)?.unwrap_or_else(String::from).into())
    }),
    Function::new("mustToToml", &[Any], |engine, args| {
        Ok(write(engine, args)?.map_err(Error::new)?.into())
    }),
    Function::new("fromToml", &[Str], |engine, args| {
        charge_for_parsing(engine, args)?;
        let table = args
            .string(0)
            .parse::<toml::Table>()
            .map_err(|error| format!("toml: {}", error.message()));
        Ok(map_or_complaint(
            table.map(|table| value_of(table.into())),
            "",
        ))
    }),
];

fn value_of(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => Value::int64(number),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => {
            let text = moment.to_string();
            time::from_iso(&text).map_or_else(|| text.into(), Value::from)
        }
        toml::Value::Array(items)
            if !items.is_empty() && items.iter().all(toml::Value::is_table) =>
        {
            List::typed(&DICTS, items.into_iter().map(value_of).collect()).into()
        }
        toml::Value::Array(items) => items.into_iter().map(value_of).collect::<List>().into(),
        toml::Value::Table(table) => table
            .into_iter()
            .map(|(key, item)| (key, value_of(item)))
            .collect::<Dict>()
            .into(),
    }
}

type Written<T = ()> = Result<T, &'static str>;

fn write(engine: &mut Engine, args: Args) -> Result<Written<String>> {
    if args[0].is_nil() {
        return Err(Error::new("TOML has no way to write nil"));
    }
    let (root, _) = args[0].to_node(&engine.budget)?;
    let mut writer = TomlWriter {
        out: String::new(),
        path: Vec::new(),
        times: FxHashSet::default(),
    };
    writer.find_times(&args[0], &root);
    let written = match &root.value {
        Plain::Null => Ok(()),
        Plain::Map(_) => writer.table(&root),
        _ if is_table_list(&root) => Err("toml: top-level values must be Go maps or structs"),
        _ => writer.inline(&root),
    };
    Ok(written.map(|()| writer.out))
}

fn is_table_list(node: &Node) -> bool {
    !node.items().is_empty() && node.items().iter().all(|item| item.as_map().is_some())
}

/// A map's entries but for nulls: first the plain values, then the tables.
fn in_order(map: &Node) -> [Vec<&(Key, Node)>; 2] {
    let present = map.entries().iter().filter(|(_, node)| !node.is_null());
    let (tables, plain) =
        present.partition(|(_, node)| node.as_map().is_some() || is_table_list(node));
    [plain, tables]
}

fn key_text(key: &Key) -> String {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let mut text = String::new();
    match !key.name.is_empty() && key.name.bytes().all(is_bare) {
        true => text.push_str(&key.name),
        false => write_string(&key.name, &mut text, |letter| letter == '\x7f'),
    }
    text
}

struct TomlWriter {
    out: String,
    /// The keys of the table that is being written.
    path: Vec<String>,
    /// The tree has no type for a time, so these nodes hold one as a string.
    times: FxHashSet<*const Node>,
}

impl TomlWriter {
    fn find_times(&mut self, value: &Value, node: &Node) {
        match &value.data {
            Data::Time(_) => _ = self.times.insert(node),
            Data::List(list) => {
                for (item, node) in list.iter().zip(node.items()) {
                    self.find_times(item, node);
                }
            }
            Data::Dict(dict) => {
                for (entry, (_, node)) in dict.view().values().zip(node.entries()) {
                    self.find_times(&entry.value, node);
                }
            }
            _ => {}
        }
    }

    fn table(&mut self, map: &Node) -> Written {
        let [plain, tables] = in_order(map);
        for (key, node) in plain {
            self.out += &format!("{}{} = ", "  ".repeat(self.path.len()), key_text(key));
            self.inline(node)?;
            self.out.push('\n');
        }
        for (key, node) in tables {
            self.path.push(key_text(key));
            match node.as_list() {
                Some(items) => items
                    .iter()
                    .try_for_each(|item| self.section(item, "[[", "]]"))?,
                None => self.section(node, "[", "]")?,
            }
            self.path.pop();
        }
        Ok(())
    }

    fn section(&mut self, map: &Node, open: &str, close: &str) -> Written {
        if self.out.len() > MAX_TEXT_BYTES {
            return Ok(());
        }
        let gap = if !self.out.is_empty() && (open == "[[" || self.path.len() == 1) {
            "\n"
        } else {
            ""
        };
        self.out += &format!(
            "{gap}{}{open}{}{close}\n",
            "  ".repeat(self.path.len() - 1),
            self.path.join(".")
        );
        self.table(map)
    }

    fn inline(&mut self, node: &Node) -> Written {
        match &node.value {
            Plain::Null | Plain::Unknown => {
                return Err("toml: cannot encode array with nil element");
            }
            Plain::Bool(flag) => self.out += &flag.to_string(),
            Plain::Int(number) => self.out += &number.to_string(),
            Plain::Float(number) => {
                let digits = shortest_float(*number);
                self.out += &format!(
                    "{digits}{}",
                    if digits.contains(['.', 'e']) {
                        ""
                    } else {
                        ".0"
                    }
                );
            }
            Plain::Str(text) if self.times.contains(&std::ptr::from_ref(node)) => self.out += text,
            Plain::Str(text) => write_string(text, &mut self.out, |letter| letter == '\x7f'),
            Plain::List(items) => {
                self.out.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.out += if index > 0 { ", " } else { "" };
                    self.inline(item)?;
                }
                self.out.push(']');
            }
            Plain::Map(_) => {
                self.out.push('{');
                for (index, (key, value)) in in_order(node).into_iter().flatten().enumerate() {
                    self.out +=
                        &format!("{}{} = ", if index > 0 { ", " } else { "" }, key_text(key));
                    self.inline(value)?;
                }
                self.out.push('}');
            }
        }
        Ok(())
    }
}
