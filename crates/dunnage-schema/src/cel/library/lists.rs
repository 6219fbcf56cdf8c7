//! Lists, sets and maps.

use std::cmp::Ordering;

use super::Answer;
use crate::cel::value::{Fault, Val, all, error};

pub(super) fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Answer<'a> {
    use Val::{Bool, Int, List, Map};
    Ok(Some(match (name, arguments) {
        ("size" | ".size", [Map(entries)]) => Int(entries.len() as i64),
        ("in", [key, Map(entries)]) => Bool(key.look_up(entries).is_some()),
        ("in", [item, List(items, _)]) => Bool(item.is_in(items)?),
        ("lists.range", [Int(count)]) => Val::list((0..*count).map(Int)),
        ("+", [List(left, "atomic"), List(right, _)]) => {
            Val::list(left.iter().chain(right.iter()).cloned())
        }
        ("+", [List(left, "set"), List(right, _)]) => {
            List(distinct(left.iter().chain(right.iter()))?.into(), "set")
        }
        (_, [List(items, _), rest @ ..]) => return of_list(name, items, rest),
        _ => return Ok(None),
    }))
}

fn of_list<'a>(name: &str, items: &[Val<'a>], rest: &[Val<'a>]) -> Answer<'a> {
    use Val::{Bool, Int, List};
    let sorted = || {
        let mut sorted = items.to_vec();
        sort_by(&mut sorted, |item| item).map(|()| sorted)
    };
    let empty = || error(format!("it takes `{}` of an empty list", &name[1..]));
    Ok(Some(match (name, rest) {
        ("size" | ".size", []) => Int(items.len() as i64),
        (".isSorted", []) => {
            Bool(items.is_sorted_by(|left, right| left.compare(right) != Some(Ordering::Greater)))
        }
        (".sort", []) => Val::list(sorted()?),
        (".min", []) => sorted()?.into_iter().next().ok_or_else(empty)?,
        (".max", []) => sorted()?.pop().ok_or_else(empty)?,
        (".sum", []) => match items.split_first() {
            Some((first, others)) => others.iter().try_fold(first.clone(), |sum, it| {
                super::call("+", &[sum, it.clone()])
            })?,
            None => Int(0),
        },
        (".indexOf" | ".lastIndexOf", [wanted]) => {
            let mut hits = (0..)
                .zip(items)
                .filter(|(_, item)| item.equals(wanted) != Ok(false));
            wanted.is_in(items)?;
            Int(if name == ".indexOf" {
                hits.next()
            } else {
                hits.last()
            }
            .map_or(-1, |(index, _)| index))
        }
        (".distinct", []) => Val::list(distinct(items.iter())?),
        (".reverse", []) => Val::list(items.iter().rev().cloned()),
        (".slice", [Int(start), Int(end)]) => {
            let range = usize::try_from(*start).ok().zip(usize::try_from(*end).ok());
            Val::list(
                range
                    .and_then(|(start, end)| items.get(start..end))
                    .ok_or_else(|| error("an index is outside its list"))?
                    .to_vec(),
            )
        }
        (".flatten", []) => Val::list(flatten(items, 1)),
        (".flatten", [Int(depth @ 0..)]) => Val::list(flatten(items, *depth)),
        (".first", []) => Val::optional(items.first().cloned()),
        (".last", []) => Val::optional(items.last().cloned()),
        (".unwrapOpt" | "optional.unwrap", []) => Val::list(items.iter().filter_map(|it| {
            if let Val::Optional(inner) = it {
                inner.as_deref().cloned()
            } else {
                None
            }
        })),
        (".join", [] | [Val::String(_)]) => {
            let parts = items.iter().map(|item| {
                if let Val::String(text) = item {
                    Some(&**text)
                } else {
                    None
                }
            });
            let separator = if let [Val::String(separator)] = rest {
                separator
            } else {
                ""
            };
            return Ok(parts
                .collect::<Option<Vec<_>>>()
                .map(|parts| Val::string(parts.join(separator))));
        }
        ("sets.contains", [List(others, _)]) => Bool(all(others.iter(), |it| it.is_in(items))?),
        ("sets.equivalent", [List(others, _)]) => {
            Bool(all(others.iter(), |it| it.is_in(items))? && all(items, |it| it.is_in(others))?)
        }
        ("sets.intersects", [List(others, _)]) => {
            Bool(!all(others.iter(), |it| Ok(!it.is_in(items)?))?)
        }
        _ => return Ok(None),
    }))
}

pub(in crate::cel) fn sort_by<'a, T>(
    items: &mut [T],
    key: fn(&T) -> &Val<'a>,
) -> Result<(), Fault> {
    let is_like = |left: &T, right: &T| {
        key(left).compare(key(right)).is_some()
            && key(left).ty().parts().0 == key(right).ty().parts().0
    };
    if !items.is_sorted_by(is_like) {
        return Err(Fault::Unsupported(
            "it orders values of different types".into(),
        ));
    }
    items.sort_by(|left, right| key(left).compare(key(right)).unwrap_or(Ordering::Equal));
    Ok(())
}

fn distinct<'a: 'b, 'b>(items: impl Iterator<Item = &'b Val<'a>>) -> Result<Vec<Val<'a>>, Fault> {
    let mut kept = Vec::new();
    for item in items {
        if !item.is_in(&kept)? {
            kept.push(item.clone());
        }
    }
    Ok(kept)
}

fn flatten<'a>(items: &[Val<'a>], depth: i64) -> Vec<Val<'a>> {
    let spread = |item: &Val<'a>| match item {
        Val::List(inner, _) if depth > 0 => flatten(inner, depth - 1),
        _ => vec![item.clone()],
    };
    items.iter().flat_map(spread).collect()
}
