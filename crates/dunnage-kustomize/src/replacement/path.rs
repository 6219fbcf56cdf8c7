//! Dotted field paths: `spec.containers.[name=web].env.0.value`,
//! `metadata.labels.[app.kubernetes.io/name]`.

use dunnage_syntax::{Key, MAX_NESTING, Map, Node, Span, Value};
use regex::Regex;

use crate::error::Result;
use crate::field_spec::split_first;
use crate::fields::{Quoted, Text, invalid};
use crate::{limits, scalar, selector};

pub struct Path {
    pub written: Text,
    pub steps: Vec<PathPart>,
}

pub enum PathPart {
    Field(String),
    Index(usize),
    /// `-`, which in a target is a field's name.
    Last,
    Every,
    /// `[key=value]`, or `[=value]` in a list of scalars. In a target the value is a pattern, and
    /// may match a part.
    Where {
        key: String,
        value: String,
        pattern: Option<Regex>,
    },
}

/// Receives a field that a path leads to, and the steps that are left if that is a scalar on the
/// way. A field that was just made is null.
pub type Setter<'a> = dyn FnMut(&mut Node, &[PathPart], bool) -> Result<()> + 'a;

impl Path {
    pub fn new(written: Text) -> Result<Path> {
        let mut parts: Vec<String> = Vec::new();
        let (mut rest, mut is_open) = (Some(written.strip_prefix('.').unwrap_or(&written)), false);
        while let Some((part, after)) = rest.map(|rest| split_first(rest, '.')) {
            match parts.last_mut().filter(|_| is_open) {
                Some(last) => last.extend([".", &part]),
                None => parts.push(part.to_string()),
            }
            let was_open = std::mem::replace(&mut is_open, false);
            is_open =
                (was_open || part.starts_with('[')) && !part.ends_with(']') && after.is_some();
            if let Some(last) = parts
                .last_mut()
                .filter(|last| was_open && !is_open && !last.contains('='))
            {
                *last = last.trim_matches(['[', ']']).to_owned();
            }
            rest = after;
        }
        if parts.len() > MAX_NESTING {
            return Err(limits::limit(
                format!("the field path is past the nesting limit of {MAX_NESTING}"),
                written.span,
            ));
        }
        let steps = parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .map(|part| PathPart::new(part, &written));
        Ok(Path {
            steps: steps.collect::<Result<_>>()?,
            written,
        })
    }

    /// Like [`Path::new`], and takes `ports[0]` for `ports.0`, as `vars` may write it.
    pub fn with_indices(written: Text) -> Result<Path> {
        let mut text = String::new();
        for part in written.split('.') {
            let indexed = part
                .strip_suffix(']')
                .and_then(|part| part.rsplit_once('['));
            match indexed.filter(|(_, index)| index.parse::<usize>().is_ok()) {
                Some((name, index)) => text.extend([".", name, ".", index]),
                None => text.extend([".", part]),
            }
        }
        Ok(Path {
            steps: Path::new(Text::new(text, written.span))?.steps,
            written,
        })
    }

    /// The one value that a source's path names.
    pub fn find<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.steps
            .iter()
            .try_fold(root, |node, step| step.child(node))
    }

    /// Whether exact steps lead to a scalar before the path's end.
    pub fn enters_text(&self, root: &Node) -> bool {
        let mut node = Some(root);
        self.steps.iter().any(|step| {
            let is_text = node.is_some_and(|node| node.as_str().is_some());
            node = node.and_then(|node| step.child(node));
            is_text
        })
    }
}

impl PathPart {
    fn new(part: String, path: &Text) -> Result<PathPart> {
        if let Some(condition) = part
            .strip_prefix('[')
            .and_then(|part| part.strip_suffix(']'))
        {
            let Some((key, value)) = condition.split_once('=') else {
                let error = invalid(
                    format!("{} must have the form `[field=value]`", Quoted(&part)),
                    path.span,
                );
                return Err(error.help("brackets go around a key only if it has a dot"));
            };
            // A source takes the value as it is, so one that is no pattern is not refused.
            let pattern = (!selector::is_plain(value))
                .then(|| dunnage_syntax::regex::compile(value).ok())
                .flatten();
            return Ok(PathPart::Where {
                key: key.to_owned(),
                value: value.to_owned(),
                pattern,
            });
        }
        Ok(match (part.as_str(), part.parse()) {
            (_, Ok(index)) => PathPart::Index(index),
            ("-", _) => PathPart::Last,
            ("*", _) => PathPart::Every,
            _ => PathPart::Field(part),
        })
    }

    fn child<'a>(&self, node: &'a Node) -> Option<&'a Node> {
        match self {
            PathPart::Field(name) => node.get(name),
            PathPart::Index(index) => node.items().get(*index),
            PathPart::Last => node.items().last(),
            PathPart::Every => None,
            PathPart::Where { key, value, .. } => node
                .items()
                .iter()
                .find(|item| field(item, key).is_some_and(|field| *scalar::text(field) == **value)),
        }
    }
}

fn field<'a>(item: &'a Node, key: &str) -> Option<&'a Node> {
    if key.is_empty() {
        Some(item)
    } else {
        item.get(key)
    }
}

/// Gives `set` each field that a target's steps name, and counts them. With `create`, which is the
/// place to blame for them, it makes those that are missing. `None` says that the tree has another
/// shape than the path.
pub fn visit(
    node: &mut Node,
    steps: &[PathPart],
    create: Option<Span>,
    set: &mut Setter,
) -> Result<Option<usize>> {
    descend(node, steps, create, false, set)
}

fn descend(
    node: &mut Node,
    steps: &[PathPart],
    create: Option<Span>,
    is_new: bool,
    set: &mut Setter,
) -> Result<Option<usize>> {
    let Some((step, rest)) = steps.split_first().filter(|_| node.as_str().is_none()) else {
        return set(node, steps, is_new).map(|()| Some(1));
    };
    if let Some(span) = create.filter(|_| is_new && node.is_null()) {
        let is_list = matches!(step, PathPart::Index(_) | PathPart::Where { .. });
        *node = Node::new(
            if is_list {
                Value::from(Vec::new())
            } else {
                Map::new().into()
            },
            span,
        );
    }
    if let PathPart::Field(_) | PathPart::Last = step {
        let name = if let PathPart::Field(name) = step {
            name
        } else {
            "-"
        };
        let is_absent = node.get(name).is_none();
        return match (node.as_map_mut(), create) {
            (None, _) => Ok(None),
            (Some(_), None) if is_absent => Ok(Some(0)),
            (Some(map), _) => descend(
                map.get_or_insert(Key::new(name, create.unwrap_or_default())),
                rest,
                create,
                is_absent,
                set,
            ),
        };
    }
    let Some(items) = node.as_list_mut() else {
        return Ok(None);
    };
    let mut chosen: Vec<usize> = match step {
        PathPart::Index(index) if *index >= items.len() + usize::from(create.is_some()) => {
            return Ok(None);
        }
        PathPart::Index(index) => vec![*index],
        PathPart::Where {
            key,
            value,
            pattern,
        } => {
            let matches = |text: &str| match pattern {
                Some(pattern) => pattern.is_match(text),
                None => (0..=text.len()).any(|at| {
                    text.get(at..)
                        .and_then(|text| selector::strip_dotted(text, value))
                        .is_some()
                }),
            };
            (0..items.len())
                .filter(|&at| {
                    field(&items[at], key).is_some_and(|found| matches(&scalar::text(found)))
                })
                .collect()
        }
        _ => (0..items.len()).collect(),
    };
    let known = items.len();
    match (step, create) {
        (PathPart::Index(index), _) if *index == known => items.push(Node::NULL),
        (PathPart::Where { key, value, .. }, Some(span)) if chosen.is_empty() => {
            let value = Node::new(scalar::resolve(value), span);
            items.push(if key.is_empty() {
                value
            } else {
                Node::new(Map::from_iter([(Key::new(&**key, span), value)]), span)
            });
            chosen.push(known);
        }
        _ => {}
    }
    let mut count = 0;
    for index in chosen {
        let is_new = index == known && items[index].as_map().is_none();
        let Some(found) = descend(&mut items[index], rest, create, is_new, set)? else {
            return Ok(None);
        };
        count += found;
    }
    Ok(Some(count))
}
