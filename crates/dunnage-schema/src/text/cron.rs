use super::names::ensure;
use super::time::parse_duration;

const MONTHS: &[&str] = &[
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const SHORTHANDS: [&str; 7] = [
    "@yearly",
    "@annually",
    "@monthly",
    "@weekly",
    "@daily",
    "@midnight",
    "@hourly",
];

/// What each column counts, its first and last number, and the names of its numbers.
const COLUMNS: [(&str, u64, u64, &[&str]); 5] = [
    ("minute", 0, 59, &[]),
    ("hour", 0, 23, &[]),
    ("day of the month", 1, 31, &[]),
    ("month", 1, 12, MONTHS),
    ("day of the week", 0, 6, DAYS),
];

pub(crate) fn schedule(text: &str) -> Result<(), String> {
    let has_zone = text.starts_with("TZ=") || text.starts_with("CRON_TZ=");
    let text = text
        .split_once(' ')
        .filter(|_| has_zone)
        .map_or(text, |(_, rest)| rest.trim());
    if let Some(period) = text.strip_prefix("@every ") {
        return ensure(
            parse_duration(period).is_some(),
            "must have a duration after `@every`, such as 1h30m",
        );
    }
    if text.starts_with('@') {
        return ensure(
            SHORTHANDS.contains(&text),
            &format!(
                "must be five fields, `@every …` or {}",
                super::listed(SHORTHANDS, "or")
            ),
        );
    }
    let count = text.split_whitespace().count();
    ensure(
        count == 5,
        &format!("must have 5 fields (minute, hour, day, month and day of the week), not {count}"),
    )?;
    for (column, (what, first, last, names)) in text.split_whitespace().zip(COLUMNS) {
        let number = |text: &str| {
            let named = names
                .iter()
                .zip(first..)
                .find(|(name, _)| name.eq_ignore_ascii_case(text));
            named
                .map(|(_, number)| number)
                .or(text.parse().ok())
                .filter(|number| (first..=last).contains(number))
        };
        let is_range = |text: &str| {
            let (range, step) = text.split_once('/').unwrap_or((text, "1"));
            let (from, to) = range.split_once('-').unwrap_or((range, range));
            let is_ordered = matches!(from, "*" | "?")
                || number(from)
                    .zip(number(to))
                    .is_some_and(|(from, to)| from <= to);
            is_ordered && !to.contains('-') && step.parse::<u64>().is_ok_and(|step| step > 0)
        };
        let complaint = format!(
            "has a bad {what}: write `*`, or numbers and ranges from {first} to {last}, with any `/step`"
        );
        ensure(
            column
                .split(',')
                .filter(|part| !part.is_empty())
                .all(is_range),
            &complaint,
        )?;
    }
    Ok(())
}
