//! Guesses at what was meant. No hint repeats a value, which may be a secret.

use std::collections::VecDeque;

use dunnage_syntax::spelling::{nearest, nearest_within};
use dunnage_syntax::{FieldPath, Step, Value};

use crate::catalog::Basis;
use crate::definitions::Type;
use crate::embedded::{self, PROBED, TYPES};
use crate::field::Field;
use crate::schema::Shape;
use crate::text::{decode_base64, listed};

pub(crate) struct Hint {
    pub help: String,
    /// The absent field that the unknown one stands for.
    pub meant: Option<FieldPath>,
}

pub(crate) fn did_you_mean<'a>(
    written: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    nearest(written, choices).map(|choice| format!("did you mean `{choice}`?"))
}

/// `ancestors` are the maps around the unknown field, outermost first.
pub(crate) fn for_field<'a>(
    name: &str,
    entry: Field<'a>,
    ancestors: &[(Field<'a>, Type<'a>)],
) -> Option<Hint> {
    let &(parent, parent_type) = ancestors.last()?;
    let unused = || {
        parent_type
            .schema()
            .fields
            .iter()
            .map(|(it, _)| &**it)
            .filter(|it| parent.node.get(it).is_none())
    };
    let misspelt = |meant: &'a str| Hint {
        help: format!("did you mean `{meant}`?"),
        meant: Some(parent.get(meant).path()),
    };
    let plain = |help| Hint { help, meant: None };
    let hint = in_other_release(entry).map(plain);
    hint.or_else(|| nearest_within(1, name, unused()).map(misspelt))
        .or_else(|| misplaced(name, entry, ancestors))
        .or_else(|| in_other_kinds(name, entry).map(plain))
        .or_else(|| nearest(name, unused()).map(misspelt))
        .or_else(|| {
            let names = parent_type.fields.iter().map(|(it, _)| &**it);
            (1..=8)
                .contains(&names.len())
                .then(|| plain(format!("the fields here are {}", listed(names, "and"))))
        })
}

fn type_at<'a>(root: Type<'a>, path: &FieldPath) -> Option<Type<'a>> {
    path.0.iter().try_fold(root, |parent, step| match step {
        Step::Key(name) => parent.field(name).and(parent.child(name)),
        Step::Index(_) => parent.item(),
    })
}

fn in_other_release(entry: Field) -> Option<String> {
    let (object, path, target) = (entry.object(), entry.path(), entry.target());
    let history = embedded::history(object.api_version(), object.kind());
    let releases: Vec<_> = history
        .filter(|(_, root)| type_at(*root, &path).is_some())
        .map(|(it, _)| it)
        .collect();
    let advice = if target.basis == Basis::Assumed {
        "; `--kube-version` names your release"
    } else {
        ""
    };
    match (releases.first()?, releases.last()?) {
        (first, _) if *first > target.version => Some(format!(
            "it is new in Kubernetes {first}, and this is {}{advice}",
            target.version
        )),
        (_, last) if *last < target.version => {
            Some(format!("Kubernetes {last} was the last to have it{advice}"))
        }
        _ => None,
    }
}

fn in_other_kinds(name: &str, entry: Field) -> Option<String> {
    let (own, path) = (entry.object(), entry.path());
    let has_it = |label| {
        TYPES
            .get(label)
            .and_then(|root| type_at(root, &path))
            .is_some_and(|it| it.shape.fits(&entry.node.value))
    };
    // Kinds of other groups share names by chance. Events are written by programs.
    let kin = embedded::kinds(*PROBED.end())
        .filter(|row| row.api_version == own.api_version() && row.kind != "Event");
    let kinds: Vec<&str> = kin
        .filter(|row| has_it(row.label))
        .map(|row| row.kind)
        .collect();
    (1..=3).contains(&kinds.len()).then(|| {
        format!(
            "`{name}` is a field of {}",
            listed(kinds, "and").replace('`', "")
        )
    })
}

/// The nearest map that has such a field: further in, further out, or one step aside.
fn misplaced<'a>(
    name: &str,
    entry: Field<'a>,
    ancestors: &[(Field<'a>, Type<'a>)],
) -> Option<Hint> {
    let homes = ancestors
        .iter()
        .rev()
        .enumerate()
        .filter_map(|(out, &(field, expected))| {
            let (depth, home) =
                home_below(name, entry, field, expected, if out == 0 { 5 } else { 1 })?;
            Some((out + depth, home))
        });
    let (_, home) = homes.min_by_key(|(distance, _)| *distance)?;
    let place = if home.is_root() {
        "at the top of the object".into()
    } else {
        format!("under `{}`", home.path())
    };
    Some(Hint {
        help: format!("`{name}` belongs {place}"),
        meant: Some(home.path().with(Step::Key(name.into()))),
    })
}

/// Only the last step of the way may be one that the object lacks.
fn home_below<'a>(
    name: &str,
    entry: Field<'a>,
    start: Field<'a>,
    expected: Type<'a>,
    reach: usize,
) -> Option<(usize, Field<'a>)> {
    let mut queue = VecDeque::from([(0, start, expected)]);
    while let Some((depth, field, expected)) = queue.pop_front() {
        let declared = expected.field(name).and(expected.child(name));
        if declared.is_some_and(|it| it.shape.fits(&entry.node.value))
            && field.node.get(name).is_none()
        {
            return Some((depth, field));
        }
        if depth == reach || !field.is_set() {
            continue;
        }
        let mut children: Vec<_> = expected
            .children()
            .map(|(key, child)| (field.get(key), child))
            .collect();
        children.sort_by_key(|(child, _)| child.is_absent());
        for (child, child_type) in children {
            match (child_type.item(), child.items().last()) {
                (Some(item_type), Some(item)) => queue.push_back((depth + 1, item, item_type)),
                _ if child.is_set() || depth == 0 && reach > 1 => {
                    queue.push_back((depth + 1, child, child_type))
                }
                _ => {}
            }
        }
    }
    None
}

pub(crate) fn for_type(field: Field, expected: Shape) -> Option<String> {
    let help = match (&field.node.value, expected) {
        // A value with no place comes from a program, and was never YAML.
        (Value::Bool(_) | Value::Int(_) | Value::Float(_), Shape::String)
        | (Value::Bool(_), Shape::IntOrString)
            if field.node.span.is_none() =>
        {
            "put it in quotes, or convert it to a string"
        }
        (Value::Bool(_), Shape::String | Shape::IntOrString) => {
            "put it in quotes: without them YAML reads true, false, yes, no, on, off, y and n as booleans"
        }
        (Value::Int(_) | Value::Float(_), Shape::String) => {
            "put it in quotes: without them YAML reads it as a number"
        }
        (Value::Str(text), Shape::Integer | Shape::Number) if text.parse::<f64>().is_ok() => {
            "remove the quotes"
        }
        (Value::Str(text), Shape::Boolean) if text.to_lowercase().parse::<bool>().is_ok() => {
            "remove the quotes"
        }
        (Value::Str(_), Shape::Boolean) => "write true or false",
        (Value::Str(text), Shape::Map) if text.contains([':', '=']) => {
            "write each entry as `key: value`, with a space after the colon"
        }
        (_, Shape::List) => "start each item with `- `, or put the items in `[ ]`",
        (Value::List(_), Shape::Map) => "remove the `- ` before its entries",
        (Value::Map(_), Shape::String) => {
            "put text that holds `: ` or starts with `{` in quotes, and several lines after `|`"
        }
        _ => return None,
    };
    Some(help.into())
}

pub(crate) fn for_quantity(text: &str) -> String {
    let unit = text
        .trim_start_matches(|it: char| !it.is_alphabetic())
        .trim_end_matches(['B', 'b', ' ']);
    let same =
        |known: &&str| known.eq_ignore_ascii_case(unit) || known[..1].eq_ignore_ascii_case(unit);
    match ["Ki", "Mi", "Gi", "Ti"]
        .into_iter()
        .find(same)
        .filter(|_| unit != "m")
    {
        Some(known) => format!("the unit is written `{known}`, straight after the number"),
        None => "write a number with an optional unit, such as 2, 500m or 1.5Gi".into(),
    }
}

pub(crate) fn for_base64(field: Field, text: &str) -> &'static str {
    let is_unpadded = text.len() > 4
        && ["=", "=="]
            .iter()
            .any(|padding| decode_base64(&format!("{text}{padding}")).is_some());
    match (field.object().is_secret(), is_unpadded) {
        (true, true) => "plain text goes under `stringData`; base64 needs its `=` padding",
        (true, false) => "plain text goes under `stringData`",
        (false, true) => "base64 needs its `=` padding",
        (false, false) => "encode it with `base64`",
    }
}
