//! Operators, conversions, times and optional values.

use std::cmp::Ordering;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::Answer;
use crate::cel::value::{Fault, Val, error};
use crate::text::time;

pub(super) fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Answer<'a> {
    use Val::*;
    let overflow = || error("a number overflows, or is divided by zero");
    Ok(Some(match (name, arguments) {
        ("==" | "!=", [left, right]) => Bool(left.equals(right)? == (name == "==")),
        ("<" | "<=" | ">" | ">=", [left, right]) => match left.compare(right) {
            Some(Ordering::Less) => Bool(name.starts_with('<')),
            Some(Ordering::Equal) => Bool(name.ends_with('=')),
            Some(Ordering::Greater) => Bool(name.starts_with('>')),
            None => return Ok(None),
        },
        ("!", [Bool(flag)]) => Bool(!flag),
        ("-", [Int(number)]) => Int(number.checked_neg().ok_or_else(overflow)?),
        ("-", [Double(number)]) => Double(-number),
        ("+" | "-" | "*" | "/" | "%", [Int(left), Int(right)]) => {
            Int(arithmetic(name, *left, *right).ok_or_else(overflow)?)
        }
        ("+" | "-" | "*" | "/" | "%", [Uint(left), Uint(right)]) => {
            Uint(arithmetic(name, *left, *right).ok_or_else(overflow)?)
        }
        ("+", [Double(left), Double(right)]) => Double(left + right),
        ("-", [Double(left), Double(right)]) => Double(left - right),
        ("*", [Double(left), Double(right)]) => Double(left * right),
        ("/", [Double(left), Double(right)]) => Double(left / right),
        ("+", [Duration(left), Duration(right)]) => Duration(left.saturating_add(*right)),
        ("-", [Duration(left), Duration(right)] | [Timestamp(left), Timestamp(right)]) => {
            Duration(left.saturating_sub(*right))
        }
        ("+", [Timestamp(time), Duration(span)] | [Duration(span), Timestamp(time)]) => {
            Timestamp(time.saturating_add(*span))
        }
        ("-", [Timestamp(time), Duration(span)]) => Timestamp(time.saturating_sub(*span)),
        (".getHours", [Duration(span)]) => Int(span.as_hours()),
        (".getMinutes", [Duration(span)]) => Int(span.as_mins()),
        (".getSeconds", [Duration(span)]) => Int(span.as_secs()),
        (".getMilliseconds", [Duration(span)]) => Int(span.as_millis() as i64),
        (_, [Timestamp(time)]) if name.starts_with(".get") => {
            return Ok(part(name, &zoned(*time, "+00:00")?));
        }
        (_, [Timestamp(time), String(zone)]) if name.starts_with(".get") => {
            return Ok(part(name, &zoned(*time, zone)?));
        }
        ("optional.none", []) => Optional(None),
        ("optional.of", [value]) => Val::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => {
            Val::optional(Some(value.clone()).filter(|value| !is_zero(value)))
        }
        (".hasValue", [Optional(inner)]) => Bool(inner.is_some()),
        (".value", [Optional(inner)]) => inner
            .as_deref()
            .cloned()
            .ok_or_else(|| error("it takes the value of an empty optional"))?,
        _ => return Ok(None),
    }))
}

fn arithmetic<T: Into<i128> + TryFrom<i128>>(operator: &str, left: T, right: T) -> Option<T> {
    let operation = match operator {
        "+" => i128::checked_add,
        "-" => i128::checked_sub,
        "*" => i128::checked_mul,
        "/" => i128::checked_div,
        _ => i128::checked_rem,
    };
    operation(left.into(), right.into())?.try_into().ok()
}

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null | Val::Bool(false) => true,
        Val::String(text) => text.is_empty(),
        Val::Bytes(bytes) => bytes.is_empty(),
        Val::List(items, _) => items.is_empty(),
        Val::Map(entries) => entries.is_empty(),
        Val::Duration(span) => span.is_zero(),
        _ => value.compare(&Val::Int(0)) == Some(Ordering::Equal),
    }
}

fn zoned(since_1970: SignedDuration, zone: &str) -> Result<ZonedDateTime, Fault> {
    let zone = time::parse_offset(zone)
        .map(TimeZone::fixed)
        .or_else(|| TimeZone::get(zone).ok());
    let found = Timestamp::from_duration(since_1970).ok().zip(zone);
    found
        .map(|(time, zone)| time.to_zoned_datetime(zone))
        .ok_or_else(|| Fault::Unsupported("it uses an unknown time zone".into()))
}

fn part<'a>(name: &str, time: &ZonedDateTime) -> Option<Val<'a>> {
    Some(Val::Int(match name {
        ".getFullYear" => time.year().into(),
        ".getMonth" => (time.month() - 1).into(),
        ".getDate" => time.day().into(),
        ".getDayOfMonth" => (time.day() - 1).into(),
        ".getDayOfWeek" => time.weekday().to_sunday_zero_offset().into(),
        ".getDayOfYear" => (time.day_of_year() - 1).into(),
        ".getHours" => time.hour().into(),
        ".getMinutes" => time.minute().into(),
        ".getSeconds" => time.second().into(),
        ".getMilliseconds" => time.millisecond().into(),
        _ => return None,
    }))
}

pub(super) fn convert<'a>(name: &str, arguments: &[Val<'a>]) -> Answer<'a> {
    use Val::*;
    let [value] = arguments else { return Ok(None) };
    let converted = match (name, value) {
        ("type", _) => Some(Type(value.ty().parts().0)),
        _ if name == "dyn" || name == value.ty().parts().0 => Some(value.clone()),
        ("bool", String(text)) => match &**text {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(Bool(true)),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(Bool(false)),
            _ => None,
        },
        ("int", Uint(number)) => i64::try_from(*number).ok().map(Int),
        ("int", Double(number)) => (number.abs() < 2_f64.powi(63)).then_some(Int(*number as i64)),
        ("int", String(text)) => text.parse().ok().map(Int),
        ("int", Timestamp(time)) => Some(Int(time.as_secs())),
        ("int", Duration(span)) => span.as_nanos().try_into().ok().map(Int),
        ("uint", Int(number)) => u64::try_from(*number).ok().map(Uint),
        ("uint", Double(number)) => (0.0..2_f64.powi(64))
            .contains(number)
            .then_some(Uint(*number as u64)),
        ("uint", String(text)) => text.parse().ok().map(Uint),
        ("double", Int(number)) => Some(Double(*number as f64)),
        ("double", Uint(number)) => Some(Double(*number as f64)),
        ("double", String(text)) => text.parse().ok().map(Double),
        ("bytes", String(text)) => Some(Bytes(text.as_bytes().into())),
        ("duration", String(text)) => time::parse_duration(text).map(Duration),
        ("timestamp", String(text)) => time::parse_timestamp(text).map(Timestamp),
        ("timestamp", Int(seconds)) => Some(Timestamp(SignedDuration::from_secs(*seconds))),
        ("string", Bytes(bytes)) => str::from_utf8(bytes).ok().map(Val::string),
        ("string", _) => return Ok(to_text(value).map(Val::string)),
        _ => return Ok(None),
    };
    converted
        .map(Some)
        .ok_or_else(|| error(format!("a {} cannot be read as {name}", value.ty())))
}

/// Nothing where Go's spelling is not certain.
pub(super) fn to_text(value: &Val) -> Option<String> {
    Some(match value {
        Val::Bool(flag) => flag.to_string(),
        Val::Int(number) => number.to_string(),
        Val::Uint(number) => number.to_string(),
        Val::Double(number) if *number == 0.0 || (1e-4..1e6).contains(&number.abs()) => {
            number.to_string()
        }
        Val::String(text) => text.to_string(),
        Val::Duration(span) => format!("{}s", span.as_secs_f64()),
        Val::Ip(address) => address.to_string(),
        Val::Cidr(cidr) => format!("{}/{}", cidr.address, cidr.prefix),
        _ => return None,
    })
}
