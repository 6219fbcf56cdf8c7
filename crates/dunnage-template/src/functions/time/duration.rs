//! Go's durations, which count nanoseconds.

pub(super) const SECOND: i64 = 1_000_000_000;
pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// Such as `-1.5h` or `2h45m`.
pub(super) fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest.is_empty() || rest == "0" {
        return (rest == "0").then_some(0);
    }
    let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut total = 0i64;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|letter| !is_numeric(letter))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        number.parse::<f64>().ok()?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(18)];
        let part = format!("0{fraction}").parse::<i128>().ok()? * i128::from(unit)
            / 10i128.pow(fraction.len() as u32);
        let whole = format!("0{whole}").parse::<i64>().ok()?.checked_mul(unit)?;
        total = total.checked_add(whole)?.checked_add(part as i64)?;
        rest = after;
    }
    Some(if text.starts_with('-') { -total } else { total })
}

/// Such as `1h0m2.5s`.
pub(super) fn to_string(duration: i64) -> String {
    let (sign, size) = (if duration < 0 { "-" } else { "" }, duration.unsigned_abs());
    let decimal = |amount: u64, places: usize, unit: &str| {
        let scale = 10u64.pow(places as u32);
        let digits = format!("{}.{:0places$}", amount / scale, amount % scale);
        format!(
            "{}{unit}",
            digits.trim_end_matches('0').trim_end_matches('.')
        )
    };
    let (hours, minutes) = (size / HOUR as u64, size / MINUTE as u64 % 60);
    let seconds = decimal(size % MINUTE as u64, 9, "s");
    sign.to_owned()
        + &match size {
            1..1000 => format!("{size}ns"),
            1000..1_000_000 => decimal(size, 3, "\u{b5}s"),
            1_000_000..1_000_000_000 => decimal(size, 6, "ms"),
            _ if hours > 0 => format!("{hours}h{minutes}m{seconds}"),
            _ if minutes > 0 => format!("{minutes}m{seconds}"),
            _ => seconds,
        }
}

/// Only the largest unit that the duration is longer than.
pub(super) fn roughly(duration: i64) -> String {
    let units = [
        (365 * DAY, "y"),
        (30 * DAY, "mo"),
        (DAY, "d"),
        (HOUR, "h"),
        (MINUTE, "m"),
        (SECOND, "s"),
    ];
    let size = duration.saturating_abs();
    units
        .iter()
        .find(|(unit, _)| size > *unit)
        .map_or("0s".into(), |(unit, name)| format!("{}{name}", size / unit))
}
