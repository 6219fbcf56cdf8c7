//! Maps. `set`, `unset` and the merges change their first argument, wherever else it is held.

use rustc_hash::FxHashSet;

use super::Param::{Any, Map, Str};
use super::{Args, Function};
use crate::error::fail;
use crate::value::types::DICT;
use crate::{Budget, Data, Dict, Engine, Entry, List, Result, Value, format};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::variadic("dict", &[Any], |engine, args| {
        let dict = Dict::new();
        for pair in args.chunks(2) {
            let value = pair.get(1).map_or_else(|| "".into(), Value::stored);
            dict.insert(
                format::to_text(&pair[0], &engine.budget)?,
                Entry {
                    key_origin: pair[0].origin,
                    value,
                },
            );
        }
        Ok(dict.into())
    }),
    Function::new("get", &[Map, Str], |_, args| {
        Ok(args.dict(0).get(args.text(1)).unwrap_or_else(|| "".into()))
    }),
    Function::new("set", &[Map, Str, Any], |engine, args| {
        if args.dict(0).ty.is_nil {
            fail!("cannot set a key of nil");
        }
        let entry = Entry {
            key_origin: args[1].origin,
            value: args[2].stored(),
        };
        args.dict(0)
            .insert(format::to_text(&args[1], &engine.budget)?, entry);
        Ok(args[0].clone())
    }),
    Function::new("unset", &[Map, Str], |_, args| {
        args.dict(0).remove(args.text(1));
        Ok(args[0].clone())
    }),
    Function::new("hasKey", &[Map, Str], |_, args| {
        Ok(args.dict(0).view().contains_key(args.text(1)).into())
    }),
    Function::variadic("pluck", &[Str, Map], |_, args| {
        Ok(args
            .after(0)
            .iter()
            .filter_map(|map| map.as_dict()?.get(args.text(0)))
            .collect::<List>()
            .into())
    }),
    // Go gives keys and values in a random order; here it is that of the keys.
    Function::variadic("keys", &[Map], |engine, args| {
        let maps = args.iter().filter_map(Value::as_dict);
        engine
            .budget
            .room_for_items(maps.clone().map(Dict::len).sum())?;
        let entries = maps.flat_map(Dict::snapshot);
        Ok(Value::strings(entries.map(|(key, entry)| {
            Value::from(key).with_origin(entry.key_origin)
        })))
    }),
    Function::new("values", &[Map], |_, args| {
        Ok(args
            .dict(0)
            .view()
            .values()
            .map(|entry| entry.value.clone())
            .collect::<List>()
            .into())
    }),
    Function::variadic("pick", &[Map, Str], |_, args| {
        let dict = args.dict(0);
        let entry = |key: &crate::Text| Some((key.clone(), dict.view().get(key)?.clone()));
        Ok(Dict::from_entries(
            &DICT,
            args.after(0)
                .iter()
                .filter_map(Value::as_text)
                .filter_map(entry),
        )
        .into())
    }),
    Function::variadic("omit", &[Map, Str], |_, args| {
        let omitted: FxHashSet<_> = args.after(0).iter().filter_map(Value::as_text).collect();
        let entries = args.dict(0).snapshot().into_iter();
        Ok(Dict::from_entries(&DICT, entries.filter(|(key, _)| !omitted.contains(key))).into())
    }),
    Function::variadic("dig", &[Any, Any, Any, Any], dig),
    Function::variadic("merge", &[Map, Map], |engine, args| {
        merge_all(args, false, &engine.budget)
    })
    .also(&["mustMerge"]),
    Function::variadic("mergeOverwrite", &[Map, Map], |engine, args| {
        merge_all(args, true, &engine.budget)
    })
    .also(&["mustMergeOverwrite"]),
];

fn dig(_: &mut Engine, args: Args) -> Result<Value> {
    let [keys @ .., default, root] = &*args else {
        return Ok(Value::NIL);
    };
    let mut found = root.clone();
    for key in keys {
        let Some(key) = key.as_text() else {
            fail!("a key is {}, not a string", key.described())
        };
        let next = match &found.data {
            Data::Dict(dict) if dict.ty.name == DICT.name => dict.get(&**key),
            Data::Dict(dict) => {
                let error = crate::Error::new(format!("cannot look inside a {}", dict.ty.name));
                return Err(error.help("for `.Values` as a whole, write `.Values.AsMap`"));
            }
            _ => {
                return Err(
                    crate::Error::new(format!("cannot look inside {}", found.described()))
                        .because_of(found.origin),
                );
            }
        };
        let Some(next) = next else {
            return Ok(default.clone());
        };
        found = next;
    }
    Ok(found)
}

fn merge_all(args: Args, overwrites: bool, budget: &Budget) -> Result<Value> {
    let mut target = args.dict(0);
    for source in args.after(0).iter().filter_map(Value::as_dict) {
        if target.ty.is_nil && !source.ty.is_nil {
            target = Dict::new();
        }
        merge(&target, source, overwrites, budget, 0)?;
    }
    Ok(Value::from(target).with_origin(args[0].origin))
}

/// Without `overwrites`, what is empty in the target still gives way: `false` and `0` too.
/// What is taken from the source is shared with it, and not copied.
fn merge(
    target: &Dict,
    source: &Dict,
    overwrites: bool,
    budget: &Budget,
    depth: usize,
) -> Result<()> {
    if target.is(source) {
        return Ok(());
    }
    budget.descend(depth)?;
    budget.count(source.len());
    for (key, entry) in source.snapshot() {
        let present = target.get(&*key).unwrap_or_default();
        let gives_way = match (&present.data, &entry.value.data) {
            (Data::Dict(ours), Data::Dict(theirs)) if !ours.ty.is_nil => {
                merge(ours, theirs, overwrites, budget, depth + 1)?;
                ours.is_empty()
            }
            _ => overwrites || !present.is_true() && !entry.value.is_nil(),
        };
        if gives_way {
            target.insert(key, entry);
        }
    }
    Ok(())
}
