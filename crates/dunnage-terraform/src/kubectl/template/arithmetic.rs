//! Terraform computes with 512 bits, so that `100 * 1.1` is 110. Decimals give the same results.

use bigdecimal::{BigDecimal, ToPrimitive, Zero};
use dunnage_syntax::Node;
use hcl_edit::expr::BinaryOperator;

use super::operand::{NOT_FINITE, Outcome, from_number, number, whole};

/// A quotient has 100 digits. With fewer than that, `100 / 3 * 3` is whole again.
const RESULT_DIGITS: u64 = 60;

/// Gives `None` for an operator that compares, or is logical.
pub fn operation(
    operator: BinaryOperator,
) -> Option<fn(BigDecimal, BigDecimal) -> Outcome<BigDecimal>> {
    Some(match operator {
        BinaryOperator::Plus => |left, right| Ok(left + right),
        BinaryOperator::Minus => |left, right| Ok(left - right),
        BinaryOperator::Mul => |left, right| Ok(left * right),
        BinaryOperator::Div => |left, right| Ok(left / divisor(right)?),
        BinaryOperator::Mod => |left, right| Ok(left % divisor(right)?),
        _ => return None,
    })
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
    let result = result.with_prec(RESULT_DIGITS);
    match result.to_i64().filter(|_| result.is_integer()) {
        Some(whole) => Ok(whole.into()),
        None => from_number(result.to_string().parse().unwrap_or(f64::NAN)),
    }
}
