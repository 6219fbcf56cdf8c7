//! The operators and functions. Each file answers for the calls that it knows, and gives nothing
//! for the rest.

mod kubernetes;
mod lists;
mod operators;
mod strings;

pub(super) use lists::sort_by;

use super::signatures;
use super::value::{Fault, Outcome, Val, error};

type Answer<'a> = Result<Option<Val<'a>>, Fault>;

pub(super) fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
    let libraries = [
        operators::call,
        operators::convert,
        strings::call,
        lists::call,
        kubernetes::call,
    ];
    libraries
        .iter()
        .find_map(|library| library(name, arguments).transpose())
        .unwrap_or_else(|| {
            let types: Vec<_> = arguments.iter().map(Val::ty).collect();
            let call = format!(
                "`{}` on {}",
                name.trim_start_matches('.'),
                types
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(" and ")
            );
            let is_possible =
                signatures::named(name).is_empty() || signatures::result(name, &types).is_some();
            Err(if is_possible {
                Fault::Unsupported(format!("it uses {call}"))
            } else {
                error(format!("there is no {call}"))
            })
        })
}

/// A bound on a call's work and on the size of its result, to be paid before it is made.
pub(super) fn cost(name: &str, arguments: &[Val]) -> usize {
    let weights = arguments.iter().map(Val::weight);
    match (name, arguments) {
        ("lists.range", [Val::Int(count)]) => usize::try_from(*count).unwrap_or(0),
        ("size" | ".size", [Val::List(..) | Val::Map(_)]) => 1,
        (".distinct", [list]) => list.weight().saturating_mul(list.weight()),
        (".split" | ".findAll", [text, ..]) => text.weight() * 8,
        (".replace", [text, _, new, ..]) => (text.weight() * 8).saturating_mul(new.weight()),
        (".join" | "sets.contains" | "sets.equivalent" | "sets.intersects", _)
        | ("==" | "!=" | "+", [Val::Map(_) | Val::List(_, "set" | "map"), _]) => {
            weights.fold(1, usize::saturating_mul)
        }
        _ => weights.sum(),
    }
}
