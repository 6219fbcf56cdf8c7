//! Terraform computes with 512 bits, so that `100 * 1.1` is 110. Decimals come far closer to that
//! than floats.

use std::num::NonZeroU64;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};
use dunnage_syntax::Node;
use hcl_edit::expr::BinaryOperator;

use super::operand::{NOT_FINITE, Outcome, from_number, number, whole};

/// A quotient has 100 digits. Rounding to fewer makes `100 / 3 * 3` whole again.
const EXACT_DIGITS: NonZeroU64 = NonZeroU64::new(60).unwrap();
/// This does the same for a quotient that has been a float in between.
const FLOAT_DIGITS: NonZeroU64 = NonZeroU64::new(15).unwrap();

/// Gives `None` for an operator that compares, or is logical.
pub fn operation(
    operator: BinaryOperator,
) -> Option<fn(BigDecimal, BigDecimal) -> Outcome<BigDecimal>> {
    Some(match operator {
        BinaryOperator::Plus => |left, right| Ok(exact(&left) + exact(&right)),
        BinaryOperator::Minus => |left, right| Ok(exact(&left) - exact(&right)),
        BinaryOperator::Mul => |left, right| Ok(left * right),
        BinaryOperator::Div => |left, right| Ok(left / divisor(right)?),
        BinaryOperator::Mod => |left, right| Ok(exact(&left) % divisor(exact(&right))?),
        _ => return None,
    })
}

fn exact(number: &BigDecimal) -> BigDecimal {
    number.with_precision_round(EXACT_DIGITS, RoundingMode::HalfEven)
}

fn divisor(number: BigDecimal) -> Outcome<BigDecimal> {
    match number.is_zero() {
        true => Err(NOT_FINITE.into()),
        false => Ok(number),
    }
}

/// A float stands for the shortest decimal that reads as it, which is what was written.
pub fn decimal(node: &Node) -> Outcome<BigDecimal> {
    match whole(node) {
        Ok(whole) => Ok(whole.into()),
        Err(_) => (number(node)?.to_string().parse()).map_err(|_| NOT_FINITE.into()),
    }
}

pub fn from_decimal(result: &BigDecimal) -> Outcome {
    let result = exact(result);
    let near = result.with_precision_round(FLOAT_DIGITS, RoundingMode::HalfEven);
    let whole = [&result, &near]
        .into_iter()
        .find(|number| number.is_integer());
    match whole.and_then(BigDecimal::to_i64) {
        Some(whole) => Ok(whole.into()),
        None => from_number(result.to_string().parse().unwrap_or(f64::NAN)),
    }
}
