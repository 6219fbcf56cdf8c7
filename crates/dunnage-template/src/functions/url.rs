//! URLs, as Go's `net/url` takes them apart: it neither normalises nor insists on a scheme.

use percent_encoding::percent_decode_str;

use super::Param::{Map, Str};
use super::{Args, Function};
use crate::error::fail;
use crate::{Dict, Engine, Result, Value};

/// What may stand unescaped in each part, besides letters, digits and `-_.~`.
const IN_USER: &str = "$&+,;=";
const IN_HOST: &str = "!$&'()*+,;=:[]<>\"";
const IN_PATH: &str = "$&+,/:;=@";
const IN_FRAGMENT: &str = "$&+,/:;=?@!()*";

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("urlParse", &[Str], parse),
    Function::new("urlJoin", &[Map], join),
];

fn is_kept(byte: u8, allowed: &str) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || allowed.as_bytes().contains(&byte)
}

fn escape(text: &[u8], allowed: &str) -> String {
    let spell = |&byte: &u8| {
        if is_kept(byte, allowed) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.iter().map(spell).collect()
}

pub(super) fn escape_query(text: &[u8]) -> Vec<u8> {
    escape(text, " ").replace(' ', "+").into()
}

fn unescape(text: &str) -> Result<Vec<u8>> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(is_escape) {
        fail!("the URL has a `%` that starts no escape");
    }
    Ok(percent_decode_str(text).collect())
}

fn user_info(text: &str) -> Result<String> {
    if !text.bytes().all(|byte| is_kept(byte, "!$&'()*+,;=:%@")) {
        fail!("the URL's user or password has a character that must be escaped");
    }
    let parts = text
        .splitn(2, ':')
        .map(|part| Ok(escape(&unescape(part)?, IN_USER)));
    Ok(parts.collect::<Result<Vec<_>>>()?.join(":"))
}

fn host_name(host: &str) -> Result<&str> {
    let (name, port) = match host.strip_prefix('[') {
        Some(inside) => match inside.rsplit_once(']') {
            Some((name, port)) if port.is_empty() || port.starts_with(':') => {
                (name, port.trim_start_matches(':'))
            }
            _ => fail!("the URL's host has a misplaced `[` or `]`"),
        },
        None => host.rsplit_once(':').unwrap_or((host, "")),
    };
    if !port.bytes().all(|byte| byte.is_ascii_digit()) {
        fail!("the URL's port is not a number");
    }
    if !name
        .bytes()
        .all(|byte| !byte.is_ascii() || byte == b'%' || is_kept(byte, IN_HOST))
    {
        fail!("the URL's host has a character that no host has");
    }
    Ok(name)
}

fn parse(_: &mut Engine, args: Args) -> Result<Value> {
    let text = args.string(0);
    let (text, fragment) = text.split_once('#').unwrap_or((&text, ""));
    if text.contains(|letter: char| letter.is_ascii_control()) {
        fail!("the URL holds a control character");
    }
    let is_scheme = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let (scheme, rest) = text
        .split_once(':')
        .filter(|(name, _)| is_scheme(name))
        .unwrap_or(("", text));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (opaque, authority, path) = match rest.strip_prefix("//") {
        Some(after) if !scheme.is_empty() || !after.starts_with('/') => {
            let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            ("", authority, path)
        }
        _ if !scheme.is_empty() && !rest.starts_with('/') => (rest, "", ""),
        _ if rest
            .split('/')
            .next()
            .is_some_and(|first| first.contains(':')) =>
        {
            fail!("the URL has no scheme")
        }
        _ => ("", "", rest),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let parts: [(&str, Value); 8] = [
        ("scheme", scheme.to_ascii_lowercase().into()),
        ("userinfo", user_info(user)?.into()),
        ("host", unescape(host)?.into()),
        ("hostname", unescape(host_name(host)?)?.into()),
        ("path", unescape(path)?.into()),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", unescape(fragment)?.into()),
    ];
    Ok(parts.into_iter().collect::<Dict>().into())
}

fn join(_: &mut Engine, args: Args) -> Result<Value> {
    let part = |name: &str| match args.dict(0).get(name) {
        None => Ok(String::new()),
        Some(value) => match value.as_text() {
            Some(text) => Ok(text.lossy().into_owned()),
            None => fail!("`{name}` is {}, not a string", value.described()),
        },
    };
    let around = |before: &str, text: &str, after: &str| match text {
        "" => String::new(),
        _ => [before, text, after].concat(),
    };
    let (scheme, user, host) = (
        part("scheme")?,
        user_info(&part("userinfo")?)?,
        part("host")?,
    );
    let path = escape(part("path")?.as_bytes(), IN_PATH);
    let mut url = around("", &scheme, ":") + &part("opaque")?;
    if part("opaque")?.is_empty() {
        if !host.is_empty() || !user.is_empty() || !scheme.is_empty() && !path.is_empty() {
            url += &format!(
                "//{}{}",
                around("", &user, "@"),
                escape(host.as_bytes(), IN_HOST)
            );
        }
        let looks_like_scheme = url.is_empty()
            && path
                .split('/')
                .next()
                .is_some_and(|first| first.contains(':'));
        let needs_slash = !host.is_empty() && !path.starts_with('/');
        let lead = if looks_like_scheme { "./" } else { "" };
        url += &around(if needs_slash { "/" } else { lead }, &path, "");
    }
    url += &around("?", &part("query")?, "");
    Ok((url + &around("#", &escape(part("fragment")?.as_bytes(), IN_FRAGMENT), "")).into())
}
