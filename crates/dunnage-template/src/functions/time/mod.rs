//! Dates and durations. The local zone is UTC, so that a chart renders alike on every machine.

mod duration;
mod layout;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use self::duration::{HOUR, MINUTE, SECOND};
use super::Param::{Any, Int, IntOf, Str, Time};
use super::math::parse_saturating;
use super::{Args, Function, Param};
use crate::value::types::IntType;
use crate::{Data, Engine, Error, Result, Value, format};

const DATE: &str = "2006-01-02";
const RFC_3339: &str = "2006-01-02T15:04:05.999999999Z07:00";
/// Go's zero time, the start of the year 1.
const ZERO: Timestamp = Timestamp::constant(-62_135_596_800, 0);
const DURATION: Param = IntOf(IntType::Duration);

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("now", &[], |engine, _| {
        Ok(in_utc(engine.read_clock()).into())
    }),
    Function::new("date", &[Str, Any], |engine, args| {
        format_in(engine, &args.string(0), &args[1], "")
    }),
    Function::new("dateInZone", &[Str, Any, Str], |it, args| {
        format_in(it, &args.string(0), &args[1], &args.string(2))
    })
    .also(&["date_in_zone"]),
    Function::new("htmlDate", &[Any], |engine, args| {
        format_in(engine, DATE, &args[0], "")
    }),
    Function::new("htmlDateInZone", &[Any, Str], |engine, args| {
        format_in(engine, DATE, &args[0], &args.string(1))
    }),
    Function::new("dateModify", &[Str, Time], |_, args| {
        shifted(args, 1, duration::parse(&args.string(0)).unwrap_or(0))
    })
    .also(&["date_modify"]),
    Function::new("mustDateModify", &[Str, Time], |_, args| {
        shifted(
            args,
            1,
            duration::parse(&args.string(0))
                .ok_or_else(|| Error::new("expected a duration such as 1h30m"))?,
        )
    })
    .also(&["must_date_modify"]),
    Function::new("toDate", &[Str, Str], |_, args| {
        Ok(layout::parse(&args.string(0), &args.string(1))
            .unwrap_or_else(|| in_utc(ZERO))
            .into())
    }),
    Function::new("mustToDate", &[Str, Str], |_, args| {
        let parsed = layout::parse(&args.string(0), &args.string(1));
        parsed
            .map(Value::from)
            .ok_or_else(|| Error::new("the text does not fit the layout"))
    }),
    Function::new("unixEpoch", &[Time], |_, args| {
        Ok(in_units(args, SECOND).to_string().into())
    }),
    Function::new("ago", &[Any], |engine, args| {
        let elapsed = between(moment(engine, &args[0])?, engine.read_clock());
        Ok(duration::to_string(
            elapsed.saturating_add(elapsed.signum() * SECOND / 2) / SECOND * SECOND,
        )
        .into())
    }),
    Function::new("duration", &[Any], |_, args| {
        let seconds = match &args[0].data {
            Data::Str(text) => parse_saturating(&text.lossy()),
            Data::Int(seconds, IntType::Int64) => *seconds,
            _ => 0,
        };
        Ok(duration::to_string(seconds.wrapping_mul(SECOND)).into())
    }),
    Function::new("durationRound", &[Any], |engine, args| {
        let length = match &args[0].data {
            Data::Str(text) => duration::parse(&text.lossy()).unwrap_or(0),
            Data::Int(length, IntType::Int64) => *length,
            Data::Time(time) => between(time.timestamp(), engine.read_clock()),
            _ => 0,
        };
        Ok(duration::roughly(length).into())
    }),
];

const STRING: Function = Function::new("String", &[], |it, args| {
    Ok(format::to_text(&args[0], &it.budget)?.into())
});

pub(super) static NAME_METHODS: &[Function] = &[STRING];

pub(super) static DURATION_METHODS: &[Function] = &[
    STRING,
    Function::new("Hours", &[], |_, args| {
        Ok((args.int(0) as f64 / HOUR as f64).into())
    }),
    Function::new("Minutes", &[], |_, args| {
        Ok((args.int(0) as f64 / MINUTE as f64).into())
    }),
    Function::new("Seconds", &[], |_, args| {
        Ok((args.int(0) as f64 / SECOND as f64).into())
    }),
    Function::new("Milliseconds", &[], |_, args| {
        Ok(Value::int64(args.int(0) / 1_000_000))
    }),
    Function::new("Microseconds", &[], |_, args| {
        Ok(Value::int64(args.int(0) / 1000))
    }),
    Function::new("Nanoseconds", &[], |_, args| Ok(Value::int64(args.int(0)))),
];

pub(super) static TIME_METHODS: &[Function] = &[
    STRING,
    Function::new("Format", &[Str], |_, args| {
        Ok(layout::format(&time(args, 0), &args.string(1)).into())
    }),
    Function::new("Year", &[], |_, args| {
        Ok(Value::int(time(args, 0).year().into()))
    }),
    Function::new("Month", &[], |_, args| {
        Ok(Data::Int(time(args, 0).month().into(), IntType::Month).into())
    }),
    Function::new("Day", &[], |_, args| {
        Ok(Value::int(time(args, 0).day().into()))
    }),
    Function::new("YearDay", &[], |_, args| {
        Ok(Value::int(time(args, 0).day_of_year().into()))
    }),
    Function::new("Weekday", &[], |_, args| {
        Ok(Data::Int(
            time(args, 0).weekday().to_sunday_zero_offset().into(),
            IntType::Weekday,
        )
        .into())
    }),
    Function::new("Hour", &[], |_, args| {
        Ok(Value::int(time(args, 0).hour().into()))
    }),
    Function::new("Minute", &[], |_, args| {
        Ok(Value::int(time(args, 0).minute().into()))
    }),
    Function::new("Second", &[], |_, args| {
        Ok(Value::int(time(args, 0).second().into()))
    }),
    Function::new("Nanosecond", &[], |_, args| {
        Ok(Value::int(time(args, 0).subsec_nanosecond().into()))
    }),
    Function::new("Unix", &[], |_, args| {
        Ok(Value::int64(in_units(args, SECOND)))
    }),
    Function::new("UnixMilli", &[], |_, args| {
        Ok(Value::int64(in_units(args, 1_000_000)))
    }),
    Function::new("UnixMicro", &[], |_, args| {
        Ok(Value::int64(in_units(args, 1000)))
    }),
    Function::new("UnixNano", &[], |_, args| {
        Ok(Value::int64(in_units(args, 1)))
    }),
    Function::new("UTC", &[], |_, args| {
        Ok(in_utc(time(args, 0).timestamp()).into())
    }),
    Function::new("Local", &[], |_, args| {
        Ok(in_utc(time(args, 0).timestamp()).into())
    }),
    Function::new("IsZero", &[], |_, args| {
        Ok((time(args, 0).timestamp() == ZERO).into())
    }),
    Function::new("Before", &[Time], |_, args| {
        Ok((time(args, 0) < time(args, 1)).into())
    }),
    Function::new("After", &[Time], |_, args| {
        Ok((time(args, 0) > time(args, 1)).into())
    }),
    Function::new("Equal", &[Time], |_, args| {
        Ok((time(args, 0) == time(args, 1)).into())
    }),
    Function::new("Compare", &[Time], |_, args| {
        Ok(Value::int(time(args, 0).cmp(&time(args, 1)) as i64))
    }),
    Function::new("Sub", &[Time], |_, args| {
        Ok(Data::Int(
            between(time(args, 1).timestamp(), time(args, 0).timestamp()),
            IntType::Duration,
        )
        .into())
    }),
    Function::new("Add", &[DURATION], |_, args| shifted(args, 0, args.int(1))),
    Function::new("Truncate", &[DURATION], |_, args| {
        let since_zero = time(args, 0).timestamp().as_nanosecond() - ZERO.as_nanosecond();
        shifted(
            args,
            0,
            -(since_zero.rem_euclid(args.int(1).max(1).into()) as i64),
        )
    }),
    Function::new("AddDate", &[Int, Int, Int], |_, args| {
        add_date(args).map(Value::from).map_err(out_of_range)
    }),
];

fn time(args: Args, index: usize) -> ZonedDateTime {
    if let Data::Time(time) = &args[index].data {
        (**time).clone()
    } else {
        in_utc(ZERO)
    }
}

fn in_utc(moment: Timestamp) -> ZonedDateTime {
    moment.to_zoned_datetime(TimeZone::UTC)
}

fn in_units(args: Args, unit: i64) -> i64 {
    time(args, 0)
        .timestamp()
        .as_nanosecond()
        .div_euclid(unit.into()) as i64
}

fn out_of_range(_: jiff::Error) -> Error {
    Error::new("the time is outside the years -9999 to 9999")
}

fn between(earlier: Timestamp, later: Timestamp) -> i64 {
    later
        .duration_since(earlier)
        .as_nanos()
        .clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// A time, or Unix seconds. Anything else stands for now, even a number from a values file.
fn moment(engine: &mut Engine, value: &Value) -> Result<Timestamp> {
    match &value.data {
        Data::Time(time) => Ok(time.timestamp()),
        Data::Int(seconds, IntType::Int | IntType::Int64) => {
            Timestamp::from_second(*seconds).map_err(out_of_range)
        }
        _ => Ok(engine.read_clock()),
    }
}

fn format_in(engine: &mut Engine, layout: &str, value: &Value, zone: &str) -> Result<Value> {
    let zone = if matches!(zone, "" | "Local" | "UTC") {
        None
    } else {
        TimeZone::get(zone).ok()
    };
    engine.budget.spend(layout.len())?;
    Ok(layout::format(
        &moment(engine, value)?.to_zoned_datetime(zone.unwrap_or(TimeZone::UTC)),
        layout,
    )
    .into())
}

fn shifted(args: Args, index: usize, duration: i64) -> Result<Value> {
    time(args, index)
        .checked_add(SignedDuration::from_nanos(duration))
        .map(Value::from)
        .map_err(out_of_range)
}

/// A day that the month lacks runs over into the next one.
fn add_date(args: Args) -> Result<ZonedDateTime, jiff::Error> {
    let start = time(args, 0);
    let months =
        jiff::Span::new().try_months(args.int(1).saturating_mul(12).saturating_add(args.int(2)))?;
    let days =
        jiff::Span::new().try_days(args.int(3).saturating_add(i64::from(start.day()) - 1))?;
    start
        .first_of_month()?
        .checked_add(months)?
        .checked_add(days)
}

pub(crate) fn rfc3339(time: &ZonedDateTime) -> String {
    layout::format(time, RFC_3339)
}

/// A date, or a date and time with or without an offset.
pub(super) fn from_iso(text: &str) -> Option<ZonedDateTime> {
    [RFC_3339, "2006-01-02T15:04:05", DATE]
        .into_iter()
        .find_map(|form| layout::parse(form, text))
}

pub(crate) fn to_string(time: &ZonedDateTime) -> String {
    layout::format(time, "2006-01-02 15:04:05.999999999 -0700 MST")
}

/// How an integer of one of the time types prints.
pub(crate) fn name_of(number: i64, ty: IntType) -> Option<String> {
    let name = |names: &[&str], index: i64| {
        names
            .get(usize::try_from(index).ok()?)
            .map(|&name| name.into())
    };
    match ty {
        IntType::Month => name(&layout::MONTHS, number - 1),
        IntType::Weekday => name(&layout::WEEKDAYS, number),
        IntType::Duration => Some(duration::to_string(number)),
        _ => None,
    }
}
