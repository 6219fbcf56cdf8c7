//! Numbers and escapes, as Go spells them.

use std::borrow::Cow;

use bstr::ByteVec;

use crate::Value;

/// A constant is an `int`, unless it has a point or an exponent.
pub(super) fn number(text: &str) -> Option<Value> {
    if let Some(number) = parse_int(text) {
        return Some(Value::int(number));
    }
    text.contains(['.', 'e', 'E', 'p', 'P'])
        .then(|| parse_float(text))
        .flatten()
        .map(Value::from)
}

/// With an optional sign, a base prefix (`0x`, `0o`, `0b`, or `0` for octal) and underscores.
pub(crate) fn parse_int(text: &str) -> Option<i64> {
    let text = without_underscores(text)?;
    let (sign, digits) = split_sign(&text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    let magnitude = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))?;
    i64::try_from(i128::from(magnitude) * i128::from(sign)).ok()
}

/// Decimal, or hexadecimal with a `p` exponent. A number too large for a float is no number.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let text = without_underscores(text)?.to_ascii_lowercase();
    let (sign, digits) = split_sign(&text);
    let Some(hexadecimal) = digits.strip_prefix("0x") else {
        return text
            .parse()
            .ok()
            .filter(|number: &f64| !number.is_infinite() || digits.starts_with("inf"));
    };
    let (mantissa, exponent) = hexadecimal.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u64::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    Some(f64::from(sign) * mantissa as f64 * exponent.exp2()).filter(|number| number.is_finite())
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(digits) => (-1, digits),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn without_underscores(text: &str) -> Option<Cow<'_, str>> {
    if !text.contains('_') {
        return Some(text.into());
    }
    let separates = |(at, _): (usize, &str)| {
        text[..at].ends_with(|c: char| c.is_ascii_hexdigit() || "xXoO".contains(c))
            && text[at + 1..].starts_with(|c: char| c.is_ascii_hexdigit())
    };
    text.match_indices('_')
        .all(separates)
        .then(|| text.replace('_', "").into())
}

pub(super) fn unescape(mut text: &[u8], quote: u8) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(at) = memchr::memchr(b'\\', text) {
        bytes.extend(&text[..at]);
        let escape = &text[at + 1..];
        let code = |from: usize, to: usize, radix: u32| {
            escape.get(from..to)?.iter().try_fold(0, |code, &digit| {
                Some(code * radix + (digit as char).to_digit(radix)?)
            })
        };
        let length = match *escape.first()? {
            b'x' => code(1, 3, 16)
                .map(|code| bytes.push(code as u8))
                .map(|()| 3),
            b'0'..=b'3' => code(0, 3, 8).map(|code| bytes.push(code as u8)).map(|()| 3),
            b'u' => code(1, 5, 16)
                .and_then(char::from_u32)
                .map(|letter| bytes.push_char(letter))
                .map(|()| 5),
            b'U' => code(1, 9, 16)
                .and_then(char::from_u32)
                .map(|letter| bytes.push_char(letter))
                .map(|()| 9),
            letter => {
                let named = b"abtnvfr"
                    .iter()
                    .position(|&name| name == letter)
                    .map(|index| index as u8 + 7);
                bytes.push(named.or((letter == quote || letter == b'\\').then_some(letter))?);
                Some(1)
            }
        };
        text = &escape[length?..];
    }
    bytes.extend(text);
    Some(bytes)
}
