use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

/// `2006-01-02`.
pub(crate) fn parse_date(text: &str) -> Option<Date> {
    let [year, month, day] = numbers(text, '-', [4, 2, 2])?;
    Date::new(year, month as i8, day as i8).ok()
}

/// RFC 3339: `2006-01-02T15:04:05Z`, with any fraction of a second and any offset. Gives the time
/// since 1970.
pub(crate) fn parse_timestamp(text: &str) -> Option<SignedDuration> {
    let (date, rest) = text.split_once('T')?;
    let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let [hour, minute, second] =
        numbers(clock, ':', [2, 2, 2]).or_else(|| numbers(clock, ':', [1, 2, 2]))?;
    if fraction.is_empty() || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let time = Time::new(
        hour as i8,
        minute as i8,
        second as i8,
        format!("{fraction:0<9.9}").parse().ok()?,
    )
    .ok()?;
    let offset = if zone == "Z" {
        Offset::UTC
    } else {
        parse_offset(zone)?
    };
    let epoch = Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH);
    Some(
        parse_date(date)?.to_datetime(time).duration_since(epoch)
            - SignedDuration::from_secs(offset.seconds().into()),
    )
}

/// `+05:30`.
pub(crate) fn parse_offset(text: &str) -> Option<Offset> {
    let [hours, minutes] = numbers(text.strip_prefix(['+', '-'])?, ':', [2, 2])
        .filter(|it| it[0] <= 24 && it[1] <= 60)?;
    let seconds = (i32::from(hours) * 60 + i32::from(minutes)) * 60;
    Offset::from_seconds(if text.starts_with('-') {
        -seconds
    } else {
        seconds
    })
    .ok()
}

fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i16; N]> {
    let (mut parts, mut numbers) = (text.split(separator), [0; N]);
    for (number, width) in numbers.iter_mut().zip(widths) {
        let digits = parts
            .next()
            .filter(|it| it.len() == width && it.bytes().all(|byte| byte.is_ascii_digit()))?;
        *number = digits.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

/// Go's `1h30m` or `-1.5s`.
pub(crate) fn parse_duration(text: &str) -> Option<SignedDuration> {
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0_i64);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|it| !is_numeric(it))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let scale: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let amount = number.parse::<f64>().ok()?;
        let whole = number.parse().unwrap_or(amount as i64).checked_mul(scale)?;
        total = total
            .checked_add(whole)?
            .checked_add((amount.fract() * scale as f64).round() as i64)?;
        rest = after;
        if rest.is_empty() {
            return Some(SignedDuration::from_nanos(if text.starts_with('-') {
                -total
            } else {
                total
            }));
        }
    }
}
