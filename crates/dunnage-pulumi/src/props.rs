//! Pulumi's property values as trees, with their secrets and unknowns.

use dunnage_engine::sensitive::Secrecy;
use dunnage_syntax::walk::{is_leaf, map_children};
use dunnage_syntax::{FieldPath, Key, MAX_NESTING, Map, Node, Step, Value};

use crate::wire::messages::{self, Kind, List, Struct};

const MARKER: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
/// What an SDK sends for any unknown value. The engine has others for a boolean, a number, a list
/// and a map.
const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const OTHER_UNKNOWNS: [&str; 4] = [
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
];
/// Pulumi's numbers are doubles. An integer that one cannot hold travels as its digits, under this
/// one key.
const INTEGER: &str = "dunnage/integer";
const MOST_EXACT: u64 = 1 << 53;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Props {
    pub root: Node,
    pub secrecy: Secrecy,
}

impl Props {
    pub fn decode(fields: Option<&Struct>) -> Result<Props, String> {
        Props::unwrap(&fields.map_or(Ok(Map::new().into()), |fields| read_struct(fields, 0))?)
    }

    /// Takes a tree that still has Pulumi's markers in it.
    pub fn unwrap(marked: &Node) -> Result<Props, String> {
        let mut secrecy = Secrecy::Public;
        Ok(Props {
            root: unwrap(marked, &mut Vec::new(), &mut secrecy)?,
            secrecy,
        })
    }

    pub fn encode(&self) -> Option<Struct> {
        Some(write_struct(&self.root, &self.secrecy))
    }

    pub fn is_empty(&self) -> bool {
        self.root.entries().is_empty()
    }

    pub fn text(&self, keys: &[&str]) -> &str {
        self.root.str_at(keys).unwrap_or_default()
    }

    pub fn secret_texts(&self) -> Vec<String> {
        self.secrecy.texts(&self.root)
    }
}

impl From<Node> for Props {
    fn from(root: Node) -> Props {
        Props {
            root,
            secrecy: Secrecy::Public,
        }
    }
}

/// Gives the tree with each unknown spelt as the SDK spells it.
pub fn spell_unknowns(node: &Node) -> Node {
    if node.is_unknown() {
        UNKNOWN.into()
    } else {
        map_children(node, |_, child| spell_unknowns(child))
    }
}

fn read_struct(fields: &Struct, depth: usize) -> Result<Node, String> {
    let entries = fields
        .fields
        .iter()
        .map(|(name, value)| Ok((Key::from(name.as_str()), read(value, depth + 1)?)));
    Ok(Map::from_distinct(entries.collect::<Result<_, String>>()?).into())
}

fn read(value: &messages::Value, depth: usize) -> Result<Node, String> {
    if depth > MAX_NESTING {
        return Err(format!(
            "lists and maps are nested past the nesting limit of {MAX_NESTING}"
        ));
    }
    Ok(match &value.kind {
        None | Some(Kind::Null(_)) => Node::NULL,
        Some(Kind::Number(number)) if !number.is_finite() => {
            return Err(format!("Kubernetes has no number {number}"));
        }
        Some(Kind::Number(number))
            if number.fract() == 0.0 && number.abs() <= MOST_EXACT as f64 =>
        {
            (*number as i64).into()
        }
        Some(Kind::Number(number)) => (*number).into(),
        Some(Kind::Text(text)) => text.as_str().into(),
        Some(Kind::Bool(flag)) => (*flag).into(),
        Some(Kind::Struct(fields)) => read_struct(fields, depth)?,
        Some(Kind::List(list)) => list
            .values
            .iter()
            .map(|item| read(item, depth + 1))
            .collect::<Result<Vec<_>, _>>()?
            .into(),
    })
}

fn unwrap(node: &Node, path: &mut Vec<Step>, secrecy: &mut Secrecy) -> Result<Node, String> {
    // A transformation may have built a longer string around an unknown.
    if node
        .as_str()
        .is_some_and(|text| text.contains(UNKNOWN) || OTHER_UNKNOWNS.contains(&text))
    {
        return Ok(Value::Unknown.into());
    }
    if let Some(integer) = node
        .str_at(&[INTEGER])
        .and_then(|digits| digits.parse::<i64>().ok())
    {
        return Ok(integer.into());
    }
    match node.str_at(&[MARKER]) {
        Some(SECRET) => {
            secrecy.mark(path);
            return unwrap(node.get("value").unwrap_or(&Node::NULL), path, secrecy);
        }
        Some(_) => {
            return Err(format!(
                "`{}` is an asset or an archive: read its text instead",
                FieldPath(path.clone())
            ));
        }
        None => {}
    }
    let mut failure = None;
    let unwrapped = map_children(node, |step, child| {
        path.push(step);
        let child = unwrap(child, path, secrecy).map_err(|error| failure = Some(error));
        path.pop();
        child.unwrap_or_default()
    });
    failure.map_or(Ok(unwrapped), Err)
}

fn write_struct(node: &Node, secrecy: &Secrecy) -> Struct {
    let field = |(key, value): &(Key, Node)| {
        (
            key.name.to_string(),
            write(value, secrecy.of(&Step::Key(key.name.clone()))),
        )
    };
    Struct {
        fields: node.entries().iter().map(field).collect(),
    }
}

fn write(node: &Node, secrecy: &Secrecy) -> messages::Value {
    let wrapped = |fields: &[(&str, Node)]| {
        Kind::Struct(write_struct(
            &fields.iter().cloned().collect::<Map>().into(),
            &Secrecy::Public,
        ))
    };
    // Parts that were marked in another shape than this value has may be anywhere in it.
    let is_misshapen = matches!(secrecy, Secrecy::Parts(_)) && is_leaf(node) && !node.is_null();
    let kind = match &node.value {
        _ if secrecy.is_whole() || is_misshapen => {
            wrapped(&[(MARKER, SECRET.into()), ("value", node.clone())])
        }
        Value::Null => Kind::Null(0),
        Value::Bool(flag) => Kind::Bool(*flag),
        Value::Int(number) if number.unsigned_abs() > MOST_EXACT => {
            wrapped(&[(INTEGER, number.to_string().into())])
        }
        Value::Int(number) => Kind::Number(*number as f64),
        Value::Float(number) => Kind::Number(*number),
        Value::Str(text) => Kind::Text(text.to_string()),
        Value::Unknown => Kind::Text(UNKNOWN.into()),
        Value::Map(_) => Kind::Struct(write_struct(node, secrecy)),
        Value::List(_) => Kind::List(List {
            values: node
                .children()
                .map(|(step, item)| write(item, secrecy.of(&step)))
                .collect(),
        }),
    };
    messages::Value { kind: Some(kind) }
}

/// Reads YAML in which `!` before a key makes its value secret, and `?` stands for an unknown.
#[cfg(test)]
pub fn sample(text: &str) -> Props {
    fn marked(node: &Node) -> Node {
        let entry = |(key, value): &(Key, Node)| match key.name.strip_prefix('!') {
            Some(name) => (
                name.into(),
                Map::from_iter([(MARKER, SECRET.into()), ("value", marked(value))]).into(),
            ),
            None => (key.clone(), marked(value)),
        };
        match &node.value {
            Value::Map(map) => map.entries().iter().map(entry).collect::<Map>().into(),
            Value::Str(text) if &**text == "?" => UNKNOWN.into(),
            _ => map_children(node, |_, child| marked(child)),
        }
    }
    use dunnage_syntax::{Span, yaml};
    Props::unwrap(&marked(
        &yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl).documents[0],
    ))
    .unwrap()
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    fn round_trip(props: &Props) -> Result<Props, String> {
        Props::decode(Some(
            &Struct::decode(&props.encode().unwrap().encode_to_vec()[..]).unwrap(),
        ))
    }

    #[test]
    fn values_come_back_as_they_went() {
        let props = sample(
            "{a: [1, 1.5, null, {}, [], {'!b': [x]}], '!c': '?', big: 9007199254740993, d: '?'}",
        );
        assert_eq!(round_trip(&props).unwrap(), props);
        assert_eq!(
            props.root.get("big").unwrap().as_int(),
            Some(9_007_199_254_740_993)
        );
        assert_eq!(props.secret_texts(), ["x"]);
    }

    #[test]
    fn depth_is_limited_by_the_nesting_limit_alone() {
        let nested = |depth| {
            (0..depth).fold(Node::from(1), |inner, _| {
                Map::from_iter([("a", inner)]).into()
            })
        };
        let deep = std::thread::Builder::new()
            .stack_size(64 << 20)
            .spawn(move || {
                assert!(round_trip(&nested(MAX_NESTING).into()).is_ok());
                assert!(
                    round_trip(&nested(MAX_NESTING + 1).into())
                        .unwrap_err()
                        .contains("nesting limit")
                );
            });
        deep.unwrap().join().unwrap();
    }
}
