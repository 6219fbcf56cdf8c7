//! The values of `format` that Helm checks.

use std::net::{Ipv4Addr, Ipv6Addr};

use dunnage_syntax::regex;
use dunnage_syntax::semver::Version;

const TIME: &str =
    r"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d|\d\d:\d\d:60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)";
const POINTER: &str = r"(/([^~/]|~[01])*)*";

/// Any text fits a format that is unknown.
pub(super) fn fits(format: &str, text: &str) -> bool {
    match format {
        "date" => matches(r"\d{4}-\d\d-\d\d", text) && text.parse::<jiff::civil::Date>().is_ok(),
        "time" => matches(TIME, text),
        "date-time" => text
            .split_once(['T', 't'])
            .is_some_and(|(date, time)| fits("date", date) && fits("time", time)),
        "duration" => {
            !text.ends_with(['P', 'T'])
                && matches(
                    r"P(\d+W|(\d+Y)?(\d+M)?(\d+D)?(T(\d+H)?(\d+M)?(\d+S)?)?)",
                    text,
                )
        }
        "period" => text.split_once('/').is_some_and(|(start, end)| {
            let is_span = |moment, other| {
                fits("date-time", moment) && (fits("duration", other) || fits("date-time", other))
            };
            is_span(start, end) || is_span(end, start)
        }),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "hostname" => is_hostname(text),
        "email" => is_email(text),
        "uri" | "iri" => matches(r"[A-Za-z][A-Za-z0-9+.-]*:.*", text) && is_url(text),
        "uri-reference" | "iri-reference" => !text.contains('\\') && is_url(text),
        "uri-template" => matches(r"([^{}]|\{[^{}]*\})*", text) && is_url(text),
        "uuid" => matches(
            r"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}",
            text,
        ),
        "json-pointer" => matches(POINTER, text),
        "relative-json-pointer" => matches(&format!(r"(0|[1-9]\d*)(#|{POINTER})"), text),
        "regex" => regex::translate(text).is_ok(),
        "semver" => Version::parse_strict(text).is_some(),
        _ => true,
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    regex::compile(&format!("^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(text))
}

fn is_hostname(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Some((user, domain)) = text.rsplit_once('@') else {
        return false;
    };
    let is_word = |word: &str| {
        let is_allowed =
            |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-/=?^_`{|}~".contains(&byte);
        !word.is_empty() && word.bytes().all(is_allowed)
    };
    let is_user = user.is_empty() || user.split('.').all(is_word) || matches(r#""[^"\\]*""#, user);
    let is_domain = match domain
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(address) => address
            .strip_prefix("IPv6:")
            .map_or_else(|| fits("ipv4", address), |address| fits("ipv6", address)),
        None => is_hostname(domain),
    };
    text.len() <= 254 && user.len() <= 64 && is_user && is_domain
}

/// Go's parser is lax: it looks closely only at the host, the port and the escapes.
fn is_url(text: &str) -> bool {
    let address = text.split(['?', '#']).next().unwrap_or_default();
    let (head, tail) = address.split_once('/').unwrap_or((address, ""));
    let has_authority = (head.is_empty() || head.ends_with(':')) && tail.starts_with('/');
    let authority = tail.split('/').nth(1).filter(|_| has_authority);
    let host = authority.and_then(|authority| authority.rsplit('@').next());
    let is_host = |host| matches(r"(\[[^\]]*\]|[^:\[\\^`{|} ]*)(:\d*)?", host);
    let has_whole_escapes = address.split('%').skip(1).all(|rest| {
        rest.get(..2)
            .is_some_and(|code| code.bytes().all(|byte| byte.is_ascii_hexdigit()))
    });
    !text.contains(|character: char| character.is_ascii_control())
        && !text.starts_with(':')
        && has_whole_escapes
        && host.is_none_or(is_host)
}
