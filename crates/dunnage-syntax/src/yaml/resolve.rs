//! What an unquoted scalar stands for.

use std::ops::RangeInclusive;

use super::Dialect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Null,
    Bool(bool),
    Int(i64),
    /// An integer that only 64 bits without a sign can hold.
    Unsigned(u64),
    Float(f64),
    Text,
}

#[inline]
pub(super) fn meaning(text: &str, dialect: Dialect) -> Meaning {
    match text.as_bytes().first() {
        None => Meaning::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text).unwrap_or(Meaning::Text),
        Some(_) if text.len() > 5 => Meaning::Text,
        Some(_) => match text {
            "~" | "null" | "Null" | "NULL" => Meaning::Null,
            "true" | "True" | "TRUE" => Meaning::Bool(true),
            "false" | "False" | "FALSE" => Meaning::Bool(false),
            _ if dialect == Dialect::Kustomize => Meaning::Text,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Meaning::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Meaning::Bool(false),
            _ => Meaning::Text,
        },
    }
}

fn number(text: &str) -> Option<Meaning> {
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" if text.starts_with('-') => {
            return Some(Meaning::Float(f64::NEG_INFINITY));
        }
        ".inf" | ".Inf" | ".INF" => return Some(Meaning::Float(f64::INFINITY)),
        ".nan" | ".NaN" | ".NAN" if text.starts_with('.') => return Some(Meaning::Float(f64::NAN)),
        _ => {}
    }
    if !text.contains('_') {
        return integer(text).or_else(|| float(text));
    }
    // Underscores may stand anywhere, except that after a leading point each must lie between
    // digits.
    let is_digit = |c: char| c.is_ascii_digit();
    let separates = |(at, _): (usize, &str)| {
        text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)
    };
    let bare = text.replace('_', "");
    integer(&bare)
        .or_else(|| float(&bare))
        .filter(|_| !text.starts_with('.') || text.match_indices('_').all(separates))
}

fn integer(text: &str) -> Option<Meaning> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let has_sign = unsigned.len() < text.len();
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        return i64::from_str_radix(text.strip_prefix("0b")?, 2)
            .ok()
            .map(Meaning::Int);
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let signed = if text.starts_with('-') {
        -i128::from(magnitude)
    } else {
        i128::from(magnitude)
    };
    i64::try_from(signed)
        .ok()
        .map(Meaning::Int)
        .or((!has_sign).then_some(Meaning::Unsigned(magnitude)))
}

fn float(text: &str) -> Option<Meaning> {
    // Rust's grammar is go-yaml's, but for the words `inf` and `nan`.
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .map(Meaning::Float)
}

/// YAML 1.1's `1:30`. go-yaml reads it as text, but quotes it for the sake of other readers.
pub(super) fn is_base_60(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_number = |part: &str| {
        part.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    let is_sixtieth =
        |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    text.starts_with(|c: char| c.is_ascii_digit())
        && is_number(fraction)
        && whole
            .split_once(':')
            .is_some_and(|(first, rest)| is_number(first) && rest.split(':').all(is_sixtieth))
}

/// If go-yaml takes the text for a date or a time, that time as Go writes it in JSON.
pub(super) fn timestamp(text: &str) -> Option<String> {
    let mut rest = text;
    let year = field(&mut rest, "", 4..=4, 0..=9999)?;
    let month = field(&mut rest, "-", 1..=2, 1..=12)?;
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = [
        31,
        28 + u32::from(is_leap),
        31,
        30,
        31,
        30,
        31,
        31,
        30,
        31,
        30,
        31,
    ][month as usize - 1];
    let day = field(&mut rest, "-", 1..=2, 1..=days)?;
    let date = format!("{year:04}-{month:02}-{day:02}");
    if rest.is_empty() {
        return Some(date + "T00:00:00Z");
    }
    let has_zone = !rest.starts_with(' ');
    rest = if has_zone {
        rest.strip_prefix(['T', 't'])?
    } else {
        rest.trim_start_matches(' ')
    };
    let hour = field(&mut rest, "", 1..=2, 0..=23)?;
    let minute = field(&mut rest, ":", 1..=2, 0..=59)?;
    let second = field(&mut rest, ":", 1..=2, 0..=59)?;
    let mut fraction = "";
    if let Some(digits) = rest
        .strip_prefix(['.', ','])
        .filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
    {
        rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        fraction = digits[..(digits.len() - rest.len()).min(9)].trim_end_matches('0');
    }
    let zone = match (has_zone, rest) {
        (false, "") | (true, "Z" | "+00:00" | "-00:00") => "Z",
        (false, _) => return None,
        (true, zone) => {
            rest = zone.strip_prefix(['+', '-'])?;
            field(&mut rest, "", 2..=2, 0..=24)?;
            field(&mut rest, ":", 2..=2, 0..=60)?;
            rest.is_empty().then_some(zone)?
        }
    };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!(
        "{date}T{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}"
    ))
}

fn field(
    rest: &mut &str,
    lead: &str,
    width: RangeInclusive<usize>,
    range: RangeInclusive<u32>,
) -> Option<u32> {
    let text = rest.strip_prefix(lead)?;
    let (digits, after) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    digits
        .parse()
        .ok()
        .filter(|number| width.contains(&digits.len()) && range.contains(number))
}
