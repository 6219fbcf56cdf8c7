//! Numbers. Whatever is no number counts as 0, and integers wrap around.

use bigdecimal::{BigDecimal, RoundingMode, Zero};

use super::Param::{Any, Float, Int, Str};
use super::{Args, Function};
use crate::error::fail;
use crate::syntax::{parse_float, parse_int};
use crate::value::types::{INTS, IntType};
use crate::{Budget, Data, Engine, Error, List, Result, Value, format};

/// How many decimal places a quotient keeps.
const QUOTIENT_PLACES: i64 = 16;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("int", &[Any], |_, args| Ok(Value::int(to_int(&args[0])))),
    Function::new("int64", &[Any], |_, args| {
        Ok(Value::int64(to_int(&args[0])))
    }),
    Function::new("float64", &[Any], |_, args| Ok(to_float(&args[0]).into())),
    Function::new("atoi", &[Str], |_, args| {
        Ok(Value::int(parse_saturating(&args.string(0))))
    }),
    Function::new("toDecimal", &[Any], |engine, args| {
        Ok(Value::int64(
            i64::from_str_radix(&format::to_text(&args[0], &engine.budget)?.lossy(), 8)
                .unwrap_or(0),
        ))
    }),
    Function::new("add1", &[Any], |_, args| {
        Ok(Value::int64(to_int(&args[0]).wrapping_add(1)))
    }),
    Function::variadic("add", &[Any], |_, args| {
        Ok(fold_ints(args, i64::wrapping_add))
    }),
    Function::new("sub", &[Any, Any], |_, args| {
        Ok(fold_ints(args, i64::wrapping_sub))
    }),
    Function::variadic("mul", &[Any, Any], |_, args| {
        Ok(fold_ints(args, i64::wrapping_mul))
    }),
    Function::new("div", &[Any, Any], |_, args| {
        divide(args, i64::wrapping_div)
    }),
    Function::new("mod", &[Any, Any], |_, args| {
        divide(args, i64::wrapping_rem)
    }),
    Function::variadic("max", &[Any, Any], |_, args| Ok(fold_ints(args, i64::max)))
        .also(&["biggest"]),
    Function::variadic("min", &[Any, Any], |_, args| Ok(fold_ints(args, i64::min))),
    Function::variadic("maxf", &[Any, Any], |_, args| {
        Ok(args.iter().map(to_float).fold(f64::NAN, f64::max).into())
    }),
    Function::variadic("minf", &[Any, Any], |_, args| {
        Ok(args.iter().map(to_float).fold(f64::NAN, f64::min).into())
    }),
    Function::new("add1f", &[Any], |engine, args| {
        fold_decimals(&[args[0].clone(), Value::int(1)], &engine.budget, |a, b| {
            Some(a + b)
        })
    }),
    Function::variadic("addf", &[Any], |engine, args| {
        fold_decimals(&args, &engine.budget, |a, b| Some(a + b))
    }),
    Function::variadic("subf", &[Any, Any], |engine, args| {
        fold_decimals(&args, &engine.budget, |a, b| Some(a - b))
    }),
    Function::variadic("mulf", &[Any, Any], |engine, args| {
        fold_decimals(&args, &engine.budget, |a, b| Some(a * b))
    }),
    Function::variadic("divf", &[Any, Any], |engine, args| {
        fold_decimals(&args, &engine.budget, |a, b| {
            (!b.is_zero()).then(|| (a / b).with_scale_round(QUOTIENT_PLACES, RoundingMode::HalfUp))
        })
    }),
    Function::new("floor", &[Any], |_, args| {
        Ok(to_float(&args[0]).floor().into())
    }),
    Function::new("ceil", &[Any], |_, args| {
        Ok(to_float(&args[0]).ceil().into())
    }),
    Function::variadic("round", &[Any, Int, Float], |_, args| {
        let scale = 10f64.powf(args.int(1) as f64);
        let scaled = to_float(&args[0]) * scale;
        let rounds_up = scaled.fract() >= args.get(2).map_or(0.5, to_float);
        Ok((if rounds_up {
            scaled.ceil()
        } else {
            scaled.floor()
        } / scale)
            .into())
    }),
    Function::new("until", &[Int], |engine, args| {
        steps(0, args.int(0), args.int(0).signum(), &engine.budget)
    }),
    Function::new("untilStep", &[Int, Int, Int], |engine, args| {
        steps(args.int(0), args.int(1), args.int(2), &engine.budget)
    }),
    Function::variadic("seq", &[Int], sequence),
];

pub(super) fn to_int(value: &Value) -> i64 {
    match &value.data {
        Data::Int(_, IntType::Duration) => 0,
        Data::Int(number, _) => *number,
        // What does not fit becomes the least integer, as it does in Go on x86.
        Data::Float(number) if number.abs() < -(i64::MIN as f64) => *number as i64,
        Data::Float(_) => i64::MIN,
        Data::Bool(flag) => (*flag).into(),
        Data::Str(text) => {
            let text = text.lossy();
            let is_zeros = |fraction: &str| {
                !fraction.is_empty() && fraction.bytes().all(|digit| digit == b'0')
            };
            let whole = text
                .rsplit_once('.')
                .filter(|(_, fraction)| is_zeros(fraction))
                .map_or(&*text, |parts| parts.0);
            parse_int(whole).unwrap_or(0)
        }
        _ => 0,
    }
}

fn to_float(value: &Value) -> f64 {
    match &value.data {
        Data::Float(number) => *number,
        Data::Str(text) => parse_float(&text.lossy()).unwrap_or(0.0),
        _ => to_int(value) as f64,
    }
}

/// A decimal integer, or the nearest one that fits, or 0.
pub(super) fn parse_saturating(text: &str) -> i64 {
    text.parse()
        .unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
            std::num::IntErrorKind::PosOverflow => i64::MAX,
            std::num::IntErrorKind::NegOverflow => i64::MIN,
            _ => 0,
        })
}

fn fold_ints(args: Args, combine: fn(i64, i64) -> i64) -> Value {
    Value::int64(args.iter().map(to_int).reduce(combine).unwrap_or(0))
}

fn divide(args: Args, combine: fn(i64, i64) -> i64) -> Result<Value> {
    if to_int(&args[1]) == 0 {
        fail!("division by zero");
    }
    Ok(fold_ints(args, combine))
}

/// Works on the decimal digits, so that 0.1 and 0.2 make 0.3.
fn fold_decimals(
    values: &[Value],
    budget: &Budget,
    combine: fn(BigDecimal, BigDecimal) -> Option<BigDecimal>,
) -> Result<Value> {
    let mut result: Option<BigDecimal> = None;
    for number in values.iter().map(to_float) {
        let Ok(next) = format!("{number:e}").parse::<BigDecimal>() else {
            fail!("{number} is not a finite number")
        };
        result = Some(match result {
            Some(so_far) => {
                budget.spend(
                    20 + so_far.digits() as usize
                        + so_far.fractional_digit_count().unsigned_abs() as usize,
                )?;
                combine(so_far, next).ok_or_else(|| Error::new("division by zero"))?
            }
            None => next,
        });
    }
    Ok(result
        .and_then(|number| number.to_scientific_notation().parse().ok())
        .unwrap_or(0.0)
        .into())
}

fn steps(start: i64, stop: i64, step: i64, budget: &Budget) -> Result<Value> {
    let distance = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
    let count = u128::try_from(distance).map_or(0, |distance| {
        distance.div_ceil(step.unsigned_abs().max(1).into())
    });
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    budget.room_for_items(count)?;
    let numbers =
        (0..count as i64).map(|index| Value::int(start.wrapping_add(index.wrapping_mul(step))));
    Ok(List::typed(&INTS, numbers.collect()).into())
}

/// As the Unix command: `seq last`, `seq first last` or `seq first step last`.
fn sequence(engine: &mut Engine, args: Args) -> Result<Value> {
    let (first, step, last) = match args.len() {
        1 => (1, None, args.int(0)),
        2 => (args.int(0), None, args.int(1)),
        3 => (args.int(0), Some(args.int(1)), args.int(2)),
        _ => return Ok("".into()),
    };
    let direction = if last < first { -1 } else { 1 };
    let numbers = steps(
        first,
        last.saturating_add(direction),
        step.unwrap_or(direction),
        &engine.budget,
    )?;
    let printed = format::to_text(&numbers, &engine.budget)?;
    Ok(printed[1..printed.len() - 1].into())
}
