use bstr::ByteVec;
use dunnage_syntax::shortest_float;

use super::{Spec, quote};

/// Returns whether the verb suits an integer.
pub(super) fn integer(number: i64, spec: Spec, out: &mut Vec<u8>) -> bool {
    let size = number.unsigned_abs();
    let letter = || {
        u32::try_from(number)
            .ok()
            .and_then(char::from_u32)
            .unwrap_or('\u{fffd}')
            .to_string()
    };
    let (prefix, mut digits) = match spec.verb {
        'v' | 'd' => ("", size.to_string()),
        'b' => ("0b", format!("{size:b}")),
        'o' => (if size == 0 { "" } else { "0" }, format!("{size:o}")),
        'O' => ("0o", format!("{size:o}")),
        'x' => ("0x", format!("{size:x}")),
        'X' => ("0X", format!("{size:X}")),
        'c' | 'q' | 'U' => {
            let text = match spec.verb {
                'c' => letter().into_bytes(),
                'q' => quote(letter().as_bytes(), '\'', spec.plus),
                _ => format!("U+{number:04X}").into_bytes(),
            };
            spec.pad(&text, out);
            return true;
        }
        _ => return false,
    };
    let sign = sign(number < 0, spec);
    let fill = if spec.zero && !spec.left {
        spec.width.saturating_sub(sign.len())
    } else {
        0
    };
    if spec.precision == Some(0) && size == 0 {
        digits.clear();
    }
    let zeros = "0".repeat(spec.precision.unwrap_or(fill).saturating_sub(digits.len()));
    let prefix = if spec.alternate || spec.verb == 'O' {
        prefix
    } else {
        ""
    };
    Spec {
        zero: false,
        ..spec
    }
    .pad([sign, prefix, &zeros, &digits].concat().as_bytes(), out);
    true
}

/// A finite size is the first of these times two to the power of the second.
fn binary_parts(size: f64) -> (u64, i32) {
    let (exponent, fraction) = (size.to_bits() >> 52, size.to_bits() & ((1 << 52) - 1));
    match exponent {
        0 => (fraction, -1074),
        _ => (fraction | 1 << 52, exponent as i32 - 1075),
    }
}

/// Writes 3 as `0x1.8p+01`.
fn hexadecimal(size: f64, precision: Option<usize>) -> String {
    let (mantissa, exponent) = binary_parts(size);
    let mut exponent = match mantissa {
        0 => 0,
        _ => exponent + mantissa.ilog2() as i32,
    };
    let places = precision.map_or(13, |places| places.min(13));
    let unit = 2f64.powi(places as i32 * 4);
    let leading = mantissa as f64 / 2f64.powi(mantissa.checked_ilog2().unwrap_or(0) as i32);
    let mut scaled = (leading * unit).round_ties_even();
    if scaled >= 2.0 * unit {
        (scaled, exponent) = (scaled / 2.0, exponent + 1);
    }
    let digits = format!("{:01$x}", scaled as u64, places + 1);
    let (whole, fraction) = digits.split_at(1);
    let fraction = match precision {
        Some(places) => format!("{fraction:0<places$}"),
        None => fraction.trim_end_matches('0').into(),
    };
    let point = if fraction.is_empty() { "" } else { "." };
    format!("0x{whole}{point}{fraction}p{exponent:+03}")
}

/// Returns whether the verb suits a float.
pub(super) fn float(number: f64, spec: Spec, out: &mut Vec<u8>) -> bool {
    // Past this a float's digits are all zeros, and Rust's formatter has a limit of its own.
    let (size, precision) = (number.abs(), spec.precision.map(|places| places.min(2000)));
    let mut digits = match spec.verb.to_ascii_lowercase() {
        'b' | 'e' | 'f' | 'g' | 'v' | 'x' if number.is_nan() => "NaN".into(),
        'b' | 'e' | 'f' | 'g' | 'v' | 'x' if number.is_infinite() => "Inf".into(),
        'b' if spec.verb == 'b' => {
            let (mantissa, exponent) = binary_parts(size);
            format!("{mantissa}p{exponent:+}")
        }
        'x' if spec.verb == 'X' => hexadecimal(size, precision).to_uppercase(),
        'x' => hexadecimal(size, precision),
        'f' => format!("{size:.*}", precision.unwrap_or(6)),
        'e' => with_long_exponent(&format!("{size:.*e}", precision.unwrap_or(6))),
        'g' | 'v' if spec.verb != 'V' => precision.map_or_else(
            || shortest_float(size),
            |places| significant(size, places.max(1)),
        ),
        _ => return false,
    };
    if spec.verb.is_ascii_uppercase() {
        digits = digits.replace('e', "E");
    }
    let sign = if number == f64::INFINITY {
        "+"
    } else {
        sign(number.is_sign_negative() && !number.is_nan(), spec)
    };
    if spec.zero && !spec.left && number.is_finite() {
        out.push_str(sign);
        Spec {
            width: spec.width.saturating_sub(sign.len()),
            ..spec
        }
        .pad(digits.as_bytes(), out);
    } else {
        Spec {
            zero: false,
            ..spec
        }
        .pad([sign, &digits].concat().as_bytes(), out);
    }
    true
}

fn sign(is_negative: bool, spec: Spec) -> &'static str {
    match spec {
        _ if is_negative => "-",
        Spec {
            plus: true, verb, ..
        } if verb != 'v' => "+",
        Spec { space: true, .. } => " ",
        _ => "",
    }
}

fn significant(size: f64, digits: usize) -> String {
    let without_zeros = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let scientific = format!("{size:.*e}", digits - 1);
    let (mantissa, power) = split_exponent(&scientific);
    if power < -4 || power >= digits as i32 {
        return format!("{}e{power:+03}", without_zeros(mantissa));
    }
    without_zeros(&format!("{size:.*}", (digits as i32 - 1 - power) as usize))
}

fn with_long_exponent(scientific: &str) -> String {
    let (mantissa, power) = split_exponent(scientific);
    format!("{mantissa}e{power:+03}")
}

fn split_exponent(scientific: &str) -> (&str, i32) {
    let (mantissa, power) = scientific.split_once('e').unwrap_or((scientific, ""));
    (mantissa, power.parse().unwrap_or(0))
}
