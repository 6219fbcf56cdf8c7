//! The functions by which templates run one another, refuse their values and see the cluster.

use super::Param::{Any, Str};
use super::{Args, Function};
use crate::{Dict, Engine, Error, Numbers, Result, Value};
use dunnage_syntax::Code;

const LONGEST_MESSAGE: usize = 4000;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("include", &[Str, Any], |engine, args| {
        engine.include(args.text(0), &args[1])
    }),
    Function::new("tpl", &[Str, Any], |engine, args| match args[0].as_text() {
        Some(text) => engine.expand(text, args[0].origin, &args[1]),
        None => Ok("".into()),
    }),
    Function::new("required", &[Str, Any], |_, args| {
        match args[1].is_nil() || args[1].as_text().is_some_and(|text| text.is_empty()) {
            true => Err(refusal(args).because_of(args[1].origin)),
            false => Ok(args[1].clone()),
        }
    }),
    Function::new("fail", &[Str], |_, args| Err(refusal(args))),
    Function::new("lookup", &[Str, Str, Str, Str], lookup),
    // Helm asks no name server either, unless it is told to.
    Function::new("getHostByName", &[Str], |_, _| Ok("".into())),
];

fn refusal(args: Args) -> Error {
    let message = args.string(0);
    let message = message.trim();
    let shown = &message[..message.floor_char_boundary(LONGEST_MESSAGE)];
    Error::coded(
        Code::ChartRefusal,
        if shown.is_empty() {
            "the chart refuses its values"
        } else {
            shown
        },
    )
}

fn lookup(engine: &mut Engine, args: Args) -> Result<Value> {
    let Some(cluster) = engine.cluster else {
        return Ok(Dict::new().into());
    };
    engine.budget.spend(5000)?;
    let found = cluster.lookup(
        &args.string(0),
        &args.string(1),
        &args.string(2),
        &args.string(3),
    );
    Ok(found.map_err(Error::new)?.map_or_else(
        || Dict::new().into(),
        |it| Value::from_node(&it, Numbers::KeepWhole),
    ))
}
