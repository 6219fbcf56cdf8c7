//! Pulumi's property values as trees, with their secrets and unknowns.

use dunnage_engine::sensitive::Secrecy;
use dunnage_syntax::walk::{each_leaf, is_leaf, map_children};
use dunnage_syntax::{FieldPath, Key, MAX_NESTING, Map, Node, Step, Value};

use crate::wire::messages::value::Kind;
use crate::wire::messages::{self, ListValue, Struct};

pub const MARKER: &str = "4dabf18193072939515e22adb298388d";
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
        Props::unwrap(&marked_tree(fields)?)
    }

    /// Assets stay in the tree, for [`crate::asset`] to read.
    pub fn decode_with_assets(fields: Option<&Struct>) -> Result<Props, String> {
        Ok(Props::with_assets(&marked_tree(fields)?))
    }

    /// Takes a tree that still has Pulumi's markers in it.
    pub fn unwrap(marked: &Node) -> Result<Props, String> {
        let props = Props::with_assets(marked);
        let mut asset = None;
        each_leaf(&props.root, &mut |path, _| {
            if let Some((Step::Key(key), place)) = path.split_last()
                && &**key == MARKER
            {
                asset = Some(FieldPath(place.into()));
            }
        });
        match asset {
            Some(path) => Err(format!(
                "`{path}` is an asset or an archive: read its text instead"
            )),
            None => Ok(props),
        }
    }

    pub fn with_assets(marked: &Node) -> Props {
        let mut secrecy = Secrecy::Public;
        Props {
            root: unwrap(marked, &mut Vec::new(), &mut secrecy),
            secrecy,
        }
    }

    /// The value at `keys`, with what is secret in it.
    pub fn part(&self, keys: &[&str]) -> Props {
        Props {
            root: self.root.at(keys).cloned().unwrap_or_default(),
            secrecy: self.secrecy.at(&FieldPath::of(keys).0).clone(),
        }
    }

    /// The items of the list at `keys`.
    pub fn items(&self, keys: &[&str]) -> Vec<Props> {
        let list = self.part(keys);
        let item = |(index, item): (usize, &Node)| Props {
            root: item.clone(),
            secrecy: list.secrecy.of(&Step::Index(index)).clone(),
        };
        list.root.items().iter().enumerate().map(item).collect()
    }

    pub fn set(&mut self, key: &str, value: Props) {
        self.root.set_at(&[key], value.root);
        for path in value.secrecy.paths() {
            self.secrecy
                .mark(&[FieldPath::of(&[key]).0, path.0].concat());
        }
    }

    /// What is secret in either stays secret.
    pub fn overlaid(mut self, layer: &Props) -> Props {
        self.root = overlay(&self.root, &layer.root);
        for path in layer.secrecy.paths() {
            self.secrecy.mark(&path.0);
        }
        self
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.root.get(flag).and_then(Node::as_bool) == Some(true)
    }

    /// An empty text counts as none.
    pub fn given(&self, keys: &[&str]) -> Option<&str> {
        self.root.str_at(keys).filter(|text| !text.is_empty())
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

/// Maps are merged, and anything else in `new` wins.
pub fn overlay(old: &Node, new: &Node) -> Node {
    let (Value::Map(_), Value::Map(entries)) = (&old.value, &new.value) else {
        return new.clone();
    };
    let mut merged = old.clone();
    for (key, value) in entries.entries() {
        merged.set_at(
            &[&key.name],
            overlay(old.get(&key.name).unwrap_or(&Node::NULL), value),
        );
    }
    merged
}

/// The tree with Pulumi's markers still in it.
pub fn marked_tree(fields: Option<&Struct>) -> Result<Node, String> {
    fields.map_or(Ok(Map::new().into()), |fields| read_struct(fields, 0))
}

pub fn secret(value: messages::Value) -> messages::Value {
    let marker = write(&SECRET.into(), &Secrecy::Public);
    let fields = [(MARKER.into(), marker), ("value".into(), value)].into();
    messages::Value {
        kind: Some(Kind::StructValue(Struct { fields })),
    }
}

/// What a secret holds, or else the value itself.
pub fn revealed(value: messages::Value) -> messages::Value {
    match value.kind {
        Some(Kind::StructValue(mut wrapper)) if wrapper.fields.contains_key(MARKER) => {
            wrapper.fields.remove("value").unwrap_or_default()
        }
        _ => value,
    }
}

/// Gives the nearest double for an integer that travels as its digits.
pub fn inexact(value: messages::Value) -> messages::Value {
    if let Some(Kind::StructValue(wrapper)) = &value.kind
        && let Some(Some(Kind::StringValue(digits))) =
            wrapper.fields.get(INTEGER).map(|digits| &digits.kind)
        && let Ok(number) = digits.parse()
    {
        return messages::Value {
            kind: Some(Kind::NumberValue(number)),
        };
    }
    value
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
        None | Some(Kind::NullValue(_)) => Node::NULL,
        Some(Kind::NumberValue(number)) if !number.is_finite() => {
            return Err(format!("Kubernetes has no number {number}"));
        }
        Some(Kind::NumberValue(number))
            if number.fract() == 0.0 && number.abs() <= MOST_EXACT as f64 =>
        {
            (*number as i64).into()
        }
        Some(Kind::NumberValue(number)) => (*number).into(),
        Some(Kind::StringValue(text)) => text.as_str().into(),
        Some(Kind::BoolValue(flag)) => (*flag).into(),
        Some(Kind::StructValue(fields)) => read_struct(fields, depth)?,
        Some(Kind::ListValue(list)) => list
            .values
            .iter()
            .map(|item| read(item, depth + 1))
            .collect::<Result<Vec<_>, _>>()?
            .into(),
    })
}

fn unwrap(node: &Node, path: &mut Vec<Step>, secrecy: &mut Secrecy) -> Node {
    // A transformation may have built a longer string around an unknown.
    if node
        .as_str()
        .is_some_and(|text| text.contains(UNKNOWN) || OTHER_UNKNOWNS.contains(&text))
    {
        return Value::Unknown.into();
    }
    if let Some(integer) = node
        .str_at(&[INTEGER])
        .and_then(|digits| digits.parse::<i64>().ok())
    {
        return integer.into();
    }
    if node.str_at(&[MARKER]) == Some(SECRET) {
        secrecy.mark(path);
        return unwrap(node.get("value").unwrap_or(&Node::NULL), path, secrecy);
    }
    map_children(node, |step, child| {
        path.push(step);
        let child = unwrap(child, path, secrecy);
        path.pop();
        child
    })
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
        Kind::StructValue(write_struct(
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
        Value::Null => Kind::NullValue(0),
        Value::Bool(flag) => Kind::BoolValue(*flag),
        Value::Int(number) if number.unsigned_abs() > MOST_EXACT => {
            wrapped(&[(INTEGER, number.to_string().into())])
        }
        Value::Int(number) => Kind::NumberValue(*number as f64),
        Value::Float(number) => Kind::NumberValue(*number),
        Value::Str(text) => Kind::StringValue(text.to_string()),
        Value::Unknown => Kind::StringValue(UNKNOWN.into()),
        Value::Map(_) => Kind::StructValue(write_struct(node, secrecy)),
        Value::List(_) => Kind::ListValue(ListValue {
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
