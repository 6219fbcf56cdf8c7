//! The functions by which templates run one another, refuse their values and see the cluster.

use super::Param::{Any, Str};
use super::{Args, Flow, Function};
use crate::{Dict, Engine, Error, Numbers, Result, Value};
use dunnage_syntax::Code;

const LONGEST_MESSAGE: usize = 4000;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("include", &[Str, Any], |engine, args| {
        engine.include(args.text(0), &args[1])
    })
    .flow(Flow::Own),
    Function::new("tpl", &[Str, Any], |engine, args| match args[0].as_text() {
        Some(text) => engine.expand(text, args[0].origin, &args[1]),
        None => Ok("".into()),
    })
    .flow(Flow::Own),
    Function::new("required", &[Str, Any], |engine, args| {
        match args[1].is_nil() || args[1].as_text().is_some_and(|text| text.is_empty()) {
            true => Err(refusal(engine, args).because_of(args[1].origin)),
            false => Ok(args[1].clone()),
        }
    }),
    Function::new("fail", &[Str], |engine, args| Err(refusal(engine, args))),
    Function::new("lookup", &[Str, Str, Str, Str], lookup).flow(Flow::Own),
    // Helm asks no name server either, unless it is told to.
    Function::new("getHostByName", &[Str], |_, _| Ok("".into())),
];

fn refusal(engine: &mut Engine, args: Args) -> Error {
    let origin = engine.map.aligned(args.text(0), args[0].origin);
    engine.refusals.push((args.text(0).into(), origin));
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
    engine.has_outside_input = true;
    engine.budget.spend(5000)?;
    let found = cluster.lookup(
        &args.string(0),
        &args.string(1),
        &args.string(2),
        &args.string(3),
    );
    let Some(found) = found.map_err(Error::new)? else {
        return Ok(Dict::new().into());
    };
    let found = Value::from_node(&found, Numbers::KeepWhole);
    if args.text(1) == b"Secret" && engine.draws.is_tracking() {
        let items = found.as_dict().and_then(|list| list.get("items"));
        let items = items.as_ref().and_then(Value::as_list);
        for secret in items.map_or(std::slice::from_ref(&found), |items| items) {
            engine.track_secret(secret);
        }
    }
    Ok(found)
}
