//! Writing YAML in block style.

mod order;
mod scalar;

pub(super) use self::scalar::suits_block;
use crate::number::{shortest_float, through_json};
use crate::{Key, Node, Value};

/// One document that reads back the same in either dialect. Keys keep their order, and no line is
/// folded. Nothing in it acts on a terminal or a CI service.
pub fn to_string(node: &Node) -> String {
    Emitter::document(node, Manner::Own)
}

/// Byte for byte what `sigs.k8s.io/yaml` writes: Helm's `toYaml`, before it trims the final
/// newline.
pub fn to_go_string(node: &Node) -> String {
    Emitter::document(node, Manner::GoV2)
}

/// Byte for byte what go-yaml v3 writes with an indent of 2: Helm's `toYamlPretty`, before it trims
/// the final newline. Nothing passes through JSON here, so the float 1000000 is `1e+06`.
pub fn to_go_pretty_string(node: &Node) -> String {
    Emitter::document(node, Manner::GoV3)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Own,
    GoV2,
    GoV3,
}

/// What stands before a node on its line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    Nothing,
    /// `-`, `?`, or the `:` of a `?`. A collection starts on the same line.
    Indicator,
    Key,
}

struct Emitter {
    out: String,
    manner: Manner,
    line_start: usize,
}

impl Emitter {
    fn document(node: &Node, manner: Manner) -> String {
        let mut emitter = Emitter {
            out: String::with_capacity(512),
            manner,
            line_start: 0,
        };
        emitter.node(node, 0, Lead::Nothing);
        emitter.start_line(0);
        emitter.out
    }

    /// `indent` is the column of the node's own members.
    fn node(&mut self, node: &Node, indent: usize, lead: Lead) {
        match &node.value {
            Value::List(items) if !items.is_empty() => return self.list(items, indent, lead),
            Value::Map(map) if !map.is_empty() => return self.map(map.entries(), indent, lead),
            _ if lead != Lead::Nothing => self.out.push(' '),
            _ => {}
        }
        match &node.value {
            Value::Null | Value::Unknown => self.out.push_str("null"),
            Value::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Value::Int(number) => self.out.push_str(&number.to_string()),
            Value::Float(number) => self.out.push_str(&float(*number, self.manner)),
            Value::Str(text) => self.string(text, Some(indent.max(2))),
            Value::List(_) => self.out.push_str("[]"),
            Value::Map(_) => self.out.push_str("{}"),
        }
    }

    fn list(&mut self, items: &[Node], indent: usize, lead: Lead) {
        let indent = if lead == Lead::Key && self.manner != Manner::GoV3 {
            indent - 2
        } else {
            indent
        };
        for (index, item) in items.iter().enumerate() {
            self.start_member(index, indent, lead);
            self.out.push('-');
            self.node(item, indent + 2, Lead::Indicator);
        }
    }

    fn map(&mut self, entries: &[(Key, Node)], indent: usize, lead: Lead) {
        let manner = self.manner;
        let sorted = (manner != Manner::Own).then(|| {
            order::sorted(entries.iter().collect(), &|a, b| {
                order::precedes(&a.0.name, &b.0.name, manner)
            })
        });
        for (index, entry) in entries.iter().enumerate() {
            let (key, value) = sorted.as_ref().map_or(entry, |sorted| sorted[index]);
            self.start_member(index, indent, lead);
            let longest = if self.manner == Manner::Own { 250 } else { 128 };
            let is_short = key.name.len() <= longest && !scalar::has_break(&key.name);
            if is_short {
                self.string(&key.name, None);
            } else {
                self.out.push_str("? ");
                self.string(&key.name, Some(indent + 2));
                self.start_line(indent);
            }
            self.out.push(':');
            self.node(
                value,
                indent + 2,
                if is_short { Lead::Key } else { Lead::Indicator },
            );
        }
    }

    fn start_member(&mut self, index: usize, indent: usize, lead: Lead) {
        if index == 0 && lead == Lead::Indicator {
            self.out.push(' ')
        } else {
            self.start_line(indent)
        }
    }

    /// Ends the line, unless it is empty, and indents the next.
    fn start_line(&mut self, indent: usize) {
        if self.out.len() > self.line_start {
            self.line_break('\n');
        }
        const SPACES: &str = "                                ";
        match SPACES.get(..indent) {
            Some(spaces) => self.out.push_str(spaces),
            None => self.out.extend(std::iter::repeat_n(' ', indent)),
        }
    }

    fn line_break(&mut self, character: char) {
        self.out.push(character);
        self.line_start = self.out.len();
    }
}

fn float(number: f64, manner: Manner) -> String {
    match (number, through_json(number)) {
        (f64::INFINITY, _) => ".inf".into(),
        (f64::NEG_INFINITY, _) => "-.inf".into(),
        _ if number.is_nan() => ".nan".into(),
        _ if manner == Manner::GoV3 => shortest_float(number),
        (_, Value::Int(whole)) => whole.to_string(),
        _ if number.to_string().parse::<u64>().is_ok() => number.to_string(),
        // Other readers of YAML 1.1 take a number without a point for a string.
        _ if manner == Manner::Own && !shortest_float(number).contains('.') => {
            shortest_float(number).replace('e', ".0e")
        }
        _ => shortest_float(number),
    }
}
