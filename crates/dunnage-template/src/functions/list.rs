//! Lists. None of these changes its argument.

use super::Param::{Any, Int};
use super::math::to_int;
use super::text::strings_of;
use super::{Args, Function};
use crate::error::fail;
use crate::value::types::{LISTS, NIL_LIST};
use crate::{Budget, Engine, List, Result, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::variadic("list", &[Any], |_, args| Ok(collect(args.iter()))).also(&["tuple"]),
    Function::new("append", &[Any, Any], |_, args| {
        Ok(args.list(0)?.followed_by(&single(&args[1])).into())
    })
    .also(&["push", "mustAppend", "mustPush"]),
    Function::new("prepend", &[Any, Any], |_, args| {
        Ok(single(&args[1]).followed_by(args.list(0)?).into())
    })
    .also(&["mustPrepend"]),
    Function::new("first", &[Any], |_, args| {
        Ok(args.list(0)?.first().cloned().unwrap_or_default())
    })
    .also(&["mustFirst"]),
    Function::new("last", &[Any], |_, args| {
        Ok(args.list(0)?.last().cloned().unwrap_or_default())
    })
    .also(&["mustLast"]),
    Function::new("rest", &[Any], |_, args| {
        Ok(args
            .list(0)?
            .split_first()
            .map_or_else(nil, |(_, others)| collect(others)))
    })
    .also(&["mustRest"]),
    Function::new("initial", &[Any], |_, args| {
        Ok(args
            .list(0)?
            .split_last()
            .map_or_else(nil, |(_, others)| collect(others)))
    })
    .also(&["mustInitial"]),
    Function::new("reverse", &[Any], |_, args| {
        Ok(collect(args.list(0)?.iter().rev()))
    })
    .also(&["mustReverse"]),
    Function::new("compact", &[Any], |engine, args| {
        engine.budget.count(args.list(0)?.len());
        Ok(collect(args.list(0)?.iter().filter(|item| item.is_true())))
    })
    .also(&["mustCompact"]),
    Function::new("uniq", &[Any], unique).also(&["mustUniq"]),
    Function::variadic("without", &[Any, Any], |engine, args| {
        let mut kept = Vec::new();
        for item in args.list(0)?.iter() {
            kept.extend((!holds(args.after(0), item, &engine.budget)?).then_some(item));
        }
        Ok(collect(kept))
    })
    .also(&["mustWithout"]),
    Function::new("has", &[Any, Any], |engine, args| {
        Ok((!args[1].is_nil() && holds(args.list(1)?, &args[0], &engine.budget)?).into())
    })
    .also(&["mustHas"]),
    Function::variadic("slice", &[Any, Any], slice).also(&["mustSlice"]),
    Function::variadic("concat", &[Any], |engine, args| {
        let lists = (0..args.len())
            .map(|index| args.list(index))
            .collect::<Result<Vec<_>>>()?;
        let length = lists.iter().map(|list| list.len()).sum();
        engine.budget.room_for_items(length)?;
        Ok(if length == 0 {
            nil()
        } else {
            lists
                .into_iter()
                .fold(List::from_iter([]), |all, list| all.followed_by(list))
                .into()
        })
    }),
    Function::new("chunk", &[Int, Any], |engine, args| {
        let size @ 1.. = args.count(0)? else {
            fail!("a chunk holds at least one item")
        };
        engine.budget.room_for_items(args.list(1)?.len() * 2)?;
        Ok(List::typed(&LISTS, args.list(1)?.chunks(size).map(collect).collect()).into())
    })
    .also(&["mustChunk"]),
    Function::new("sortAlpha", &[Any], |engine, args| {
        let mut items = if args[0].is_nil() {
            vec!["<nil>".into()]
        } else {
            strings_of(&args[0], &engine.budget)?
        };
        engine.budget.spend(items.len() * 4)?;
        items.sort_by(|a, b| a.as_text().cmp(&b.as_text()));
        Ok(Value::strings(items))
    }),
];

fn collect<'a>(items: impl IntoIterator<Item = &'a Value>) -> Value {
    items
        .into_iter()
        .map(Value::stored)
        .collect::<List>()
        .into()
}

fn single(item: &Value) -> List {
    List::from_iter([item.stored()])
}

fn nil() -> Value {
    List::typed(&NIL_LIST, Vec::new()).into()
}

fn holds(items: &[Value], wanted: &Value, budget: &Budget) -> Result<bool> {
    for item in items {
        if item.deep_equals(wanted, budget)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unique(engine: &mut Engine, args: Args) -> Result<Value> {
    let (mut kept, mut texts) = (Vec::new(), rustc_hash::FxHashSet::default());
    for item in args.list(0)?.iter() {
        engine
            .budget
            .spend(1 + item.as_text().map_or(0, |text| text.len() / 64))?;
        let is_new = match item.as_text() {
            Some(text) => texts.insert(text),
            None => !holds(&kept, item, &engine.budget)?,
        };
        kept.extend(is_new.then(|| item.clone()));
    }
    Ok(kept.into_iter().collect::<List>().into())
}

fn slice(_: &mut Engine, args: Args) -> Result<Value> {
    let list = args.list(0)?;
    if list.is_empty() {
        return Ok(Value::NIL);
    }
    let bound = |index: usize, default: usize| {
        args.get(index).map_or(default, |value| {
            usize::try_from(to_int(value)).unwrap_or(usize::MAX)
        })
    };
    match list.get(bound(1, 0)..bound(2, list.len())) {
        Some(items) => Ok(List::typed(list.ty, items.to_vec()).into()),
        None => fail!("the bounds do not fit a list of length {}", list.len()),
    }
}
