//! Random strings and numbers, from the system's secure source. Each is kept between renders.

use base64::Engine as _;

use super::Param::{Int, Str};
use super::encoding::BASE64;
use super::{Args, Function};
use crate::draws::Recipe;
use crate::error::fail;
use crate::{Engine, Error, Result, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::random("randAlphaNum", &[Int], |engine, args| {
        letters(engine, args, u8::is_ascii_alphanumeric)
    }),
    Function::random("randAlpha", &[Int], |engine, args| {
        letters(engine, args, u8::is_ascii_alphabetic)
    }),
    Function::random("randNumeric", &[Int], |engine, args| {
        letters(engine, args, u8::is_ascii_digit)
    }),
    Function::random("randAscii", &[Int], |engine, args| {
        letters(engine, args, |byte| (b' '..=b'~').contains(byte))
    }),
    Function::random("randBytes", &[Int], |engine, args| {
        let count = args.count(0)?;
        engine.budget.spend(count)?;
        engine.settle_text(args, Recipe::PLAIN, || Ok(BASE64.encode(bytes(count)?)))
    }),
    Function::random("randInt", &[Int, Int], |engine, args| {
        let (least, end) = (args.int(0), args.int(1));
        if end <= least {
            fail!("the upper bound must be above the lower one");
        }
        let draw = || {
            Ok(least
                .wrapping_add_unsigned(below(end.abs_diff(least))?)
                .to_string())
        };
        let accepts = &|texts: &[String]| texts[0].parse::<i64>().is_ok();
        let digits = engine.settle_text(
            args,
            Recipe {
                accepts,
                ..Recipe::PLAIN
            },
            draw,
        )?;
        let number = digits.as_text().and_then(|text| text.lossy().parse().ok());
        Ok(Value::int(number.unwrap_or(least)).with_origin(digits.origin))
    }),
    Function::random("shuffle", &[Str], |engine, args| {
        engine.budget.spend(args.text(0).len() * 10)?;
        let sorted = |text: &str| {
            let mut letters: Vec<char> = text.chars().collect();
            letters.sort_unstable();
            letters
        };
        let accepts = &|texts: &[String]| sorted(&texts[0]) == sorted(&args.string(0));
        let recipe = Recipe {
            made_of: &args,
            accepts,
            ..Recipe::PLAIN
        };
        engine.settle_text(args, recipe, || {
            let mut letters: Vec<char> = args.string(0).chars().collect();
            for last in 1..letters.len() {
                letters.swap(last, below(last as u64 + 1)? as usize);
            }
            Ok(letters.into_iter().collect())
        })
    }),
    Function::random("uuidv4", &[], |engine, args| {
        engine.settle_text(args, Recipe::PLAIN, || {
            let mut id = bytes(16)?;
            (id[6], id[8]) = (id[6] & 0x0f | 0x40, id[8] & 0x3f | 0x80);
            Ok([0..4, 4..6, 6..8, 8..10, 10..16]
                .map(|part| data_encoding::HEXLOWER.encode(&id[part]))
                .join("-"))
        })
    }),
];

fn no_randomness(error: getrandom::Error) -> Error {
    Error::new(format!("the system gives no random numbers: {error}"))
}

pub(super) fn bytes(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(no_randomness)?;
    Ok(bytes)
}

/// Draws again where a remainder would favour the low numbers.
fn below(end: u64) -> Result<u64> {
    loop {
        let drawn = getrandom::u64().map_err(no_randomness)?;
        if drawn < u64::MAX - u64::MAX % end {
            return Ok(drawn % end);
        }
    }
}

fn letters(engine: &mut Engine, args: Args, is_allowed: fn(&u8) -> bool) -> Result<Value> {
    let count = args.count(0).unwrap_or(0);
    engine.budget.spend(count)?;
    engine.settle_text(args, Recipe::PLAIN, || {
        let mut text = String::with_capacity(count);
        while text.len() < count {
            let drawn = bytes(256)?
                .into_iter()
                .map(|byte| byte & 0x7f)
                .filter(is_allowed);
            text.extend(drawn.take(count - text.len()).map(char::from));
        }
        Ok(text)
    })
}
