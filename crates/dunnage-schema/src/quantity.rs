use std::str::FromStr;

use dunnage_syntax::{Node, Value};

const ONE: i128 = 1_000_000_000;

/// An amount such as `500m` or `1.5Gi`. Two spellings of one amount are equal.
/// Like the server it rounds up to a billionth. It saturates at about 10^29.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    billionths: i128,
}

impl Quantity {
    /// Reads a field's value as the server does, for which null is zero.
    pub fn of(node: &Node) -> Option<Quantity> {
        match &node.value {
            Value::Null => Some(Quantity::default()),
            Value::Int(number) => Some(Quantity::from(*number)),
            Value::Float(number) => format!("{number:e}").parse().ok(),
            Value::Str(text) => text.trim_matches(' ').parse().ok(),
            _ => None,
        }
    }

    pub(crate) fn round_up_to_thousandths(self) -> Quantity {
        let size = self.billionths.saturating_abs().saturating_add(999_999) / 1_000_000 * 1_000_000;
        Quantity {
            billionths: size * self.billionths.signum(),
        }
    }

    pub(crate) fn as_integer(self) -> Option<i64> {
        i64::try_from(self.billionths / ONE)
            .ok()
            .filter(|_| self.billionths % ONE == 0)
    }

    pub(crate) fn as_float(self) -> f64 {
        self.billionths as f64 / ONE as f64
    }

    /// Adds `other`, times 1 or -1.
    pub(crate) fn plus(self, other: Quantity, sign: i128) -> Quantity {
        Quantity {
            billionths: self
                .billionths
                .saturating_add(other.billionths.saturating_mul(sign)),
        }
    }
}

impl From<i64> for Quantity {
    fn from(number: i64) -> Quantity {
        Quantity {
            billionths: i128::from(number) * ONE,
        }
    }
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Quantity, String> {
        parse(text).ok_or_else(|| {
            "a quantity is a number with an optional unit, such as 500m or 1.5Gi".into()
        })
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, rest) = split_digits(unsigned);
    let (fraction, unit) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let (twos, tens) = powers(unit)?;
    // The server takes a bare unit for zero, up to `Ti`.
    if text.is_empty() || (whole.is_empty() && fraction.is_empty() && twos > 40) {
        return None;
    }
    let (mut digits, mut exponent, mut is_cut) =
        (0_i128, i64::from(tens) + 9 - fraction.len() as i64, false);
    for digit in whole
        .bytes()
        .chain(fraction.bytes())
        .map(|digit| i128::from(digit - b'0'))
    {
        if digits < (i128::MAX >> twos) / 100 {
            digits = digits * 10 + digit;
        } else {
            (exponent, is_cut) = (exponent + 1, is_cut || digit != 0);
        }
    }
    let digits = (digits + i128::from(is_cut)) << twos;
    let scale = 10_i128.saturating_pow(exponent.unsigned_abs().min(40) as u32);
    let mut size = if exponent < 0 {
        digits / scale + i128::from(digits % scale != 0)
    } else {
        digits.saturating_mul(scale)
    };
    if twos > 0 {
        size = size.min(Quantity::from(i64::MAX).billionths);
    }
    Some(Quantity {
        billionths: if text.starts_with('-') { -size } else { size },
    })
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The powers of two and of ten that a unit stands for.
fn powers(unit: &str) -> Option<(u32, i32)> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
        .into_iter()
        .zip(1..)
        .find(|(name, _)| *name == unit);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(-3..)
        .find(|(name, _)| *name == unit);
    match (binary, decimal) {
        (Some((_, steps)), _) => Some((steps * 10, 0)),
        (_, Some((_, steps))) => Some((0, steps * 3)),
        _ => Some((0, unit.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (left, right) in [
            ("0.5", "500m"),
            ("1024Mi", "1Gi"),
            ("1e3", "1k"),
            ("1.5Ki", "1536"),
            ("0.1n", "1n"),
        ] {
            assert_eq!(parse(left).expect(left), parse(right).expect(right));
        }
        assert_eq!(Quantity::of(&0.25.into()), parse("250m"));
        assert!(parse("1Gi") > parse("1G") && parse("-1") < parse("0"));
    }

    #[test]
    fn extremes_saturate() {
        assert_eq!(
            parse(&format!("{}Ei", "9".repeat(80))),
            Some(i64::MAX.into())
        );
        assert!(parse("1e2000000000") > parse("1E"));
        assert_eq!(parse("1e-2000000000"), parse("1n"));
    }

    #[test]
    fn refuses_other_units() {
        for text in ["", "1K", "1GB", "1 Gi", "1gi", "1.2.3", "1e", "one", "é"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
