//! Kubernetes' own types: quantities, versions, URLs, addresses and named formats.

use std::cmp::Ordering;
use std::net::IpAddr;

use dunnage_syntax::semver::Version;
use percent_encoding::percent_decode_str;

use super::Answer;
use crate::cel::value::{Val, error};
use crate::custom::formats;
use crate::text::names::{self, Form, as_prefix, ensure};
use crate::text::net::{Cidr, Url, is_link_local_multicast, is_link_local_unicast};

pub(super) fn call<'a>(name: &str, arguments: &[Val<'a>]) -> Answer<'a> {
    use Val::{Bool, Double, Format, Int, Ip, Quantity, Semver, String as Str};
    let parsed = |kind: &str, text: &str, is_loose| {
        parse(kind, text, is_loose)
            .ok_or_else(|| error(format!("a string cannot be read as {kind}")))
    };
    let is_loose = matches!(arguments, [_, Bool(true)]);
    Ok(Some(match (name, arguments) {
        ("url" | "quantity" | "ip" | "cidr" | "semver", [Str(text), ..]) => {
            parsed(name, text, is_loose)?
        }
        ("isURL" | "isQuantity" | "isIP" | "isCIDR" | "isSemver", [Str(text), ..]) => {
            Bool(parse(&name[2..].to_lowercase(), text, is_loose).is_some())
        }
        (".isLessThan" | ".isGreaterThan" | ".compareTo", [left, right]) => {
            match (name, left.compare(right)) {
                (".compareTo", Some(order)) => Int(order as i64),
                (_, Some(order)) => Bool(
                    order
                        == if name == ".isLessThan" {
                            Ordering::Less
                        } else {
                            Ordering::Greater
                        },
                ),
                (_, None) => return Ok(None),
            }
        }
        ("sign" | ".sign", [Quantity(amount)]) => Int(amount.cmp(&0.into()) as i64),
        (".isInteger", [Quantity(amount)]) => Bool(amount.as_integer().is_some()),
        (".asInteger", [Quantity(amount)]) => Int(amount
            .as_integer()
            .ok_or_else(|| error("a quantity is not an integer"))?),
        (".asApproximateFloat", [Quantity(amount)]) => Double(amount.as_float()),
        (".add" | ".sub", [Quantity(left), Quantity(right)]) => {
            Quantity(left.plus(*right, if name == ".add" { 1 } else { -1 }))
        }
        (".add" | ".sub", [left, Int(right)]) => {
            return call(name, &[left.clone(), Quantity((*right).into())]);
        }
        (".major", [Semver(version)]) => Int(version.major as i64),
        (".minor", [Semver(version)]) => Int(version.minor as i64),
        (".patch", [Semver(version)]) => Int(version.patch as i64),
        (_, [Val::Url(text)]) => return Ok(Url::parse(text).and_then(|url| of_url(name, url))),
        (_, [Ip(address)]) => return Ok(of_ip(name, *address)),
        ("ip.isCanonical", [Str(text)]) => {
            Bool(matches!(parsed("ip", text, false)?, Ip(it) if it.to_string() == **text))
        }
        (".containsIP" | ".containsCIDR", [cidr, Str(text)]) => {
            return call(
                name,
                &[
                    cidr.clone(),
                    parsed(&name[".contains".len()..].to_lowercase(), text, false)?,
                ],
            );
        }
        (".containsIP", [Val::Cidr(cidr), Ip(address)]) => Bool(cidr.contains(*address)),
        (".containsCIDR", [Val::Cidr(outer), Val::Cidr(inner)]) => {
            Bool(outer.contains(inner.address) && outer.prefix <= inner.prefix)
        }
        (".ip", [Val::Cidr(cidr)]) => Ip(cidr.address),
        (".masked", [Val::Cidr(cidr)]) => Val::Cidr(Cidr {
            address: cidr.network(),
            ..*cidr
        }),
        (".prefixLength", [Val::Cidr(cidr)]) => Int(cidr.prefix.into()),
        ("format.named", [Str(name)]) => Val::optional(format(name).map(Format)),
        (".validate", [Format(form), Str(text)]) => Val::optional(
            form(text)
                .err()
                .map(|cause| Val::list([Val::string(cause)])),
        ),
        (_, []) => return Ok(name.strip_prefix("format.").and_then(format).map(Format)),
        _ => return Ok(None),
    }))
}

fn parse<'a>(kind: &str, text: &str, is_loose: bool) -> Option<Val<'a>> {
    // An IPv4 address written as an IPv6 one is refused.
    let ip = |text: &str| {
        text.parse::<IpAddr>()
            .ok()
            .filter(|it| it.to_canonical() == *it)
    };
    match kind {
        "url" => Url::parse_request(text).map(|_| Val::Url(text.into())),
        "quantity" => text.parse().ok().map(Val::Quantity),
        "ip" => ip(text).map(Val::Ip),
        "cidr" => {
            let (address, prefix) = text.split_once('/')?;
            ip(address)
                .and(Cidr::parse_lenient(text))
                .filter(|it| it.prefix.to_string() == prefix)
                .map(Val::Cidr)
        }
        _ if is_loose => text
            .parse::<Version>()
            .ok()
            .map(|it| Val::Semver(it.into())),
        _ => Version::parse_strict(text).map(|it| Val::Semver(it.into())),
    }
}

fn of_url<'a>(name: &str, url: Url) -> Option<Val<'a>> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.~$&+,/:;=@%".contains(it);
    Some(match name {
        ".getScheme" => Val::string(url.scheme.to_lowercase()),
        ".getHost" => Val::string(url.host),
        ".getHostname" => Val::string(url.name_and_port().0),
        ".getPort" => Val::string(url.name_and_port().1),
        ".getEscapedPath" if url.path.chars().all(|it| is_plain(it) || it == ' ') => {
            Val::string(if url.path.starts_with('/') {
                url.path.replace(' ', "%20")
            } else {
                String::new()
            })
        }
        ".getQuery" => {
            let decode = |text: &str| {
                percent_decode_str(&text.replace('+', " "))
                    .decode_utf8_lossy()
                    .into_owned()
            };
            let mut query = std::collections::BTreeMap::<String, Vec<Val>>::new();
            for pair in url
                .query
                .split('&')
                .filter(|pair| !pair.is_empty() && !pair.contains(';'))
            {
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                query
                    .entry(decode(key))
                    .or_default()
                    .push(Val::string(decode(value)));
            }
            Val::Map(
                query
                    .into_iter()
                    .map(|(key, values)| (Val::string(key), Val::list(values)))
                    .collect(),
            )
        }
        _ => return None,
    })
}

fn of_ip<'a>(name: &str, ip: IpAddr) -> Option<Val<'a>> {
    Some(Val::Bool(match name {
        ".family" => return Some(Val::Int(if ip.is_ipv4() { 4 } else { 6 })),
        ".isUnspecified" => ip.is_unspecified(),
        ".isLoopback" => ip.is_loopback(),
        ".isLinkLocalMulticast" => is_link_local_multicast(ip),
        ".isLinkLocalUnicast" => is_link_local_unicast(ip),
        ".isGlobalUnicast" => {
            !(ip.is_unspecified()
                || ip.is_loopback()
                || ip.is_multicast()
                || is_link_local_unicast(ip)
                || ip == IpAddr::from([255; 4]))
        }
        _ => return None,
    }))
}

fn format(name: &str) -> Option<Form> {
    Some(match name {
        "dns1123Label" => names::dns_label,
        "dns1123Subdomain" => names::subdomain,
        "dns1035Label" => names::lettered_label,
        "dns1123LabelPrefix" => |text| names::dns_label(&as_prefix(text)),
        "dns1123SubdomainPrefix" => |text| names::subdomain(&as_prefix(text)),
        "dns1035LabelPrefix" => |text| names::lettered_label(&as_prefix(text)),
        "qualifiedName" => names::qualified_name,
        "labelValue" => names::label_value,
        "uri" => |text| ensure(formats::fits("uri", text), "must be a URI"),
        "uuid" => |text| ensure(formats::fits("uuid", text), "must be a UUID"),
        "byte" => |text| ensure(formats::fits("byte", text), "must be base64"),
        "date" => |text| ensure(formats::fits("date", text), "must be a date"),
        "datetime" => |text| ensure(formats::fits("datetime", text), "must be a date and a time"),
        _ => return None,
    })
}
