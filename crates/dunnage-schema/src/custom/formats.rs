//! The values of `format` that the server enforces on a custom object's strings. It ignores all
//! others.

use crate::memo::PATTERNS;
use crate::text::net::{Cidr, Url, parse_lenient_ip};
use crate::text::{decode_base64, names, time};

pub(crate) fn fits(format: &str, text: &str) -> bool {
    let matches = |pattern: &str| {
        PATTERNS
            .get(pattern)
            .map_or(true, |regex| regex.is_match(text))
    };
    let uuid = |version: &str, variant: &str| {
        matches(&format!(
            "(?i)^[0-9a-f]{{8}}-?[0-9a-f]{{4}}-?{version}[0-9a-f]{{3}}-?{variant}[0-9a-f]{{3}}-?[0-9a-f]{{12}}$"
        ))
    };
    match format.replace('-', "").as_str() {
        "byte" => !text.is_empty() && !text.contains(['\r', '\n']) && decode_base64(text).is_some(),
        "date" => time::parse_date(text).is_some(),
        "datetime" => time::parse_timestamp(&text.to_uppercase()).is_some(),
        "duration" => time::parse_duration(text).is_some() || has_worded_duration(text),
        "ipv4" => parse_lenient_ip(text).is_some() && text.contains('.'),
        "ipv6" => text.parse::<std::net::Ipv6Addr>().is_ok(),
        "cidr" => Cidr::parse_lenient(text).is_some(),
        "uri" => Url::parse_request(text).is_some(),
        "email" => text
            .rsplit_once('@')
            .is_some_and(|(user, domain)| !user.is_empty() && !domain.is_empty()),
        "hostname" => is_hostname(text),
        "mac" => {
            matches("(?i)^([0-9a-f]{2}([:-][0-9a-f]{2}){5,19}|[0-9a-f]{4}(\\.[0-9a-f]{4}){2,9})$")
        }
        "uuid" => uuid("[0-9a-f]", "[0-9a-f]"),
        "uuid3" => uuid("3", "[0-9a-f]"),
        "uuid4" => uuid("4", "[89ab]"),
        "uuid5" => uuid("5", "[89ab]"),
        "bsonobjectid" => matches("^[0-9a-fA-F]{24}$"),
        "hexcolor" => matches("^#?([0-9a-fA-F]{3}){1,2}$"),
        "ssn" => matches("^[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}$"),
        "k8sshortname" => names::dns_label(text).is_ok(),
        "k8slongname" => names::subdomain(text).is_ok(),
        _ => true,
    }
}

pub(super) fn example(format: &str) -> Option<&'static str> {
    Some(match format.replace('-', "").as_str() {
        "date" => "2006-01-02",
        "datetime" => "2006-01-02T15:04:05Z",
        "duration" => "1h30m",
        "cidr" => "10.9.8.0/24",
        "uri" => "https://example.com/path",
        _ => return None,
    })
}

/// A count and a unit anywhere in the text will do, as in `3 days`.
fn has_worded_duration(text: &str) -> bool {
    let units = "(?i)[0-9]\\s*(nano|micro|milli|sec|min|hour|day|week|(ns|us|µs|ms|s|m|h|hr|d|w|wk)([^a-zµ]|$))";
    PATTERNS
        .get(units)
        .map_or(true, |regex| regex.is_match(text))
}

fn is_hostname(text: &str) -> bool {
    let is_allowed =
        |it: char| !it.is_ascii() || it.is_ascii_alphanumeric() || "-$+<=>^`|~".contains(it);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && label.chars().all(is_allowed) && !label.starts_with('-')
    };
    text.len() <= 255 && text.split('.').all(is_label)
}
