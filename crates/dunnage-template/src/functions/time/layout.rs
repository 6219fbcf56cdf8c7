//! Go's layouts, which spell the reference time `Mon Jan 2 15:04:05 MST 2006` in the form that is
//! wanted.

use jiff::ZonedDateTime;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};

#[rustfmt::skip]
pub(super) const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

/// Longer ones come before those that they start with.
#[rustfmt::skip]
const ELEMENTS: [&str; 33] = [
    "January", "Jan", "Monday", "Mon", "MST", "2006", "002", "01", "02", "03", "04", "05", "06", "15", "__2", "_2", "1",
    "2", "3", "4", "5", "PM", "pm", "-07:00:00", "-070000", "-07:00", "-0700", "-07", "Z07:00:00", "Z070000", "Z07:00",
    "Z0700", "Z07",
];

#[derive(Clone, Copy)]
enum Token<'a> {
    Literal(char),
    Element(&'static str),
    /// A point or comma, then zeros for a fixed number of digits, or nines for as many as are
    /// needed.
    Fraction(&'a str),
}

fn tokens(mut layout: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let stands_here = |element: &&str| {
            layout
                .strip_prefix(element)
                .is_some_and(|after| match *element {
                    "Jan" | "Mon" => !after.starts_with(|next: char| next.is_ascii_lowercase()),
                    "_2" => !after.starts_with("006"),
                    _ => true,
                })
        };
        let fraction = layout.strip_prefix(['.', ',']).and_then(|digits| {
            let after = digits.trim_start_matches(
                digits
                    .chars()
                    .next()
                    .filter(|digit| "09".contains(*digit))?,
            );
            (!after.starts_with(|next: char| next.is_ascii_digit()))
                .then(|| &layout[..layout.len() - after.len()])
        });
        let (token, length) = match (ELEMENTS.into_iter().find(stands_here), fraction) {
            (Some(element), _) => (Token::Element(element), element.len()),
            (None, Some(fraction)) => (Token::Fraction(fraction), fraction.len()),
            (None, None) => (Token::Literal(first), first.len_utf8()),
        };
        layout = &layout[length..];
        Some(token)
    })
}

pub(super) fn format(time: &ZonedDateTime, layout: &str) -> String {
    let mut out = String::new();
    for token in tokens(layout) {
        match token {
            Token::Literal(letter) => out.push(letter),
            Token::Element(element) => out += &format_element(time, element),
            Token::Fraction(pattern) => {
                let all = format!("{}{:09}", &pattern[..1], time.subsec_nanosecond());
                let digits = &all[..pattern.len().min(all.len())];
                let needed = digits.trim_end_matches('0').trim_end_matches(['.', ',']);
                out += if pattern.ends_with('9') {
                    needed
                } else {
                    digits
                };
            }
        }
    }
    out
}

fn format_element(time: &ZonedDateTime, element: &str) -> String {
    let month = MONTHS[time.month() as usize - 1];
    let weekday = WEEKDAYS[time.weekday().to_sunday_zero_offset() as usize];
    let number: i16 = match element {
        "January" => return month.into(),
        "Jan" => return month[..3].into(),
        "Monday" => return weekday.into(),
        "Mon" => return weekday[..3].into(),
        "PM" => return if time.hour() < 12 { "AM" } else { "PM" }.into(),
        "pm" => return if time.hour() < 12 { "am" } else { "pm" }.into(),
        "MST" if time.time_zone().iana_name().is_none() && !time.offset().is_zero() => {
            return offset(time, "-0700");
        }
        "MST" => {
            return time
                .time_zone()
                .to_offset_info(time.timestamp())
                .abbreviation()
                .into();
        }
        "2006" => time.year(),
        "06" => time.year() % 100,
        "002" | "__2" => time.day_of_year(),
        "01" | "1" => time.month().into(),
        "02" | "_2" | "2" => time.day().into(),
        "15" => time.hour().into(),
        "03" | "3" => ((time.hour() + 11) % 12 + 1).into(),
        "04" | "4" => time.minute().into(),
        "05" | "5" => time.second().into(),
        zone => return offset(time, zone),
    };
    let width = element.len();
    if element.starts_with('_') {
        format!("{number:width$}")
    } else {
        format!("{number:0width$}")
    }
}

fn offset(time: &ZonedDateTime, element: &str) -> String {
    let seconds = time.offset().seconds();
    if seconds == 0 && element.starts_with('Z') {
        return "Z".into();
    }
    let parts = [
        seconds.abs() / 3600,
        seconds.abs() / 60 % 60,
        seconds.abs() % 60,
    ]
    .map(|part| format!("{part:02}"));
    let whole = parts.join(if element.contains(':') { ":" } else { "" });
    format!(
        "{}{}",
        if seconds < 0 { '-' } else { '+' },
        &whole[..element.len() - 1]
    )
}

#[derive(Default)]
struct Reading<'a> {
    rest: &'a str,
    year: i32,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    hour: i32,
    minute: i32,
    second: i32,
    nanosecond: i32,
    is_afternoon: Option<bool>,
    offset: i32,
}

/// What the layout leaves out is zero, or 1 for a day or month. Without an offset the time is in
/// UTC.
pub(super) fn parse(layout: &str, text: &str) -> Option<ZonedDateTime> {
    let mut read = Reading {
        rest: text,
        ..Reading::default()
    };
    let mut tokens = tokens(layout).peekable();
    while let Some(token) = tokens.next() {
        match token {
            Token::Literal(' ') if read.rest.is_empty() || read.rest.starts_with(' ') => {
                while tokens
                    .next_if(|next| matches!(next, Token::Literal(' ')))
                    .is_some()
                {}
                read.rest = read.rest.trim_start_matches(' ');
            }
            Token::Literal(letter) => read.rest = read.rest.strip_prefix(letter)?,
            Token::Fraction(pattern) => {
                let length = read.fraction();
                (pattern.ends_with('9') || length == pattern.len()).then_some(())?;
            }
            Token::Element(element) => {
                read.element(element)?;
                // Seconds may have a fraction that the layout does not mention.
                if matches!(element, "05" | "5")
                    && !matches!(tokens.peek(), Some(Token::Fraction(_)))
                {
                    read.fraction();
                }
            }
        }
    }
    read.finish()
}

impl Reading<'_> {
    fn element(&mut self, element: &str) -> Option<()> {
        if element.starts_with('_') {
            self.rest = self.rest.trim_start_matches(' ');
        }
        let least = if element.starts_with('0') {
            element.len()
        } else {
            1
        };
        match element {
            "January" => self.month = Some(self.name(MONTHS)? + 1),
            "Jan" => self.month = Some(self.name(MONTHS.map(|name| &name[..3]))? + 1),
            "Monday" => _ = self.name(WEEKDAYS)?,
            "Mon" => _ = self.name(WEEKDAYS.map(|name| &name[..3]))?,
            "PM" | "pm" => self.is_afternoon = Some(self.name(["am", "pm"])? == 1),
            "MST" => {
                let after = self
                    .rest
                    .trim_start_matches(|letter: char| letter.is_ascii_uppercase());
                self.rest = (3..=5)
                    .contains(&(self.rest.len() - after.len()))
                    .then_some(after)?;
            }
            "2006" => self.year = self.number(4, 4)?,
            "06" => {
                self.year = self
                    .number(2, 2)
                    .map(|year| year + if year < 69 { 2000 } else { 1900 })?
            }
            "002" | "__2" => self.day_of_year = Some(self.number(least, 3)?),
            "01" | "1" => self.month = Some(self.number(least, 2)?),
            "02" | "_2" | "2" => self.day = Some(self.number(least, 2)?),
            "15" => self.hour = self.number(1, 2)?,
            "03" | "3" => self.hour = self.number(least, 2).filter(|&hour| hour <= 12)?,
            "04" | "4" => self.minute = self.number(least, 2)?,
            "05" | "5" => self.second = self.number(least, 2)?,
            zone if zone.starts_with('Z') && self.rest.starts_with('Z') => {
                self.rest = &self.rest[1..]
            }
            zone => {
                let sign = 1 - 2 * self.name(["+", "-"])?;
                for (index, unit) in [3600, 60, 1]
                    .into_iter()
                    .enumerate()
                    .take(zone.replace(':', "").len() / 2)
                {
                    self.rest = self.rest.strip_prefix(if index > 0 && zone.contains(':') {
                        ":"
                    } else {
                        ""
                    })?;
                    self.offset += sign * unit * self.number(2, 2)?;
                }
            }
        }
        Some(())
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i32> {
        let length = self
            .rest
            .bytes()
            .take(most)
            .take_while(u8::is_ascii_digit)
            .count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        digits.parse().ok().filter(|_| length >= least)
    }

    fn name<const N: usize>(&mut self, names: [&str; N]) -> Option<i32> {
        let is_next = |name: &&str| {
            self.rest
                .get(..name.len())
                .is_some_and(|next| next.eq_ignore_ascii_case(name))
        };
        let index = names.iter().position(is_next)?;
        self.rest = &self.rest[names[index].len()..];
        Some(index as i32)
    }

    /// Takes a fraction of a second if there is one, and gives its length.
    fn fraction(&mut self) -> usize {
        let after = self.rest.strip_prefix(['.', ',']).unwrap_or_default();
        let (digits, rest) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            return 0;
        }
        (self.nanosecond, self.rest) = (format!("{digits:0<9.9}").parse().unwrap_or(0), rest);
        digits.len() + 1
    }

    fn finish(self) -> Option<ZonedDateTime> {
        let mut date = Date::new(
            self.year as i16,
            self.month.unwrap_or(1) as i8,
            self.day.unwrap_or(1) as i8,
        )
        .ok()?;
        if let Some(day) = self.day_of_year {
            date = date.with().day_of_year(day as i16).build().ok()?;
        }
        let hour = match self.is_afternoon {
            Some(is_afternoon) if self.hour <= 12 => {
                self.hour % 12 + if is_afternoon { 12 } else { 0 }
            }
            _ => self.hour,
        };
        let time = jiff::civil::Time::new(
            hour as i8,
            self.minute as i8,
            self.second as i8,
            self.nanosecond,
        )
        .ok()?;
        let zone = TimeZone::fixed(Offset::from_seconds(self.offset).ok()?);
        date.to_datetime(time)
            .to_zoned_datetime(zone)
            .ok()
            .filter(|_| self.rest.is_empty())
    }
}
