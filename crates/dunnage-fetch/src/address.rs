//! URLs, with their credentials kept apart.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_syntax::url::{AFTER_HOST, login, redacted};
use fluent_uri::{Uri, UriRef};
use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::error::{Result, failure};

#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    pub username: String,
    pub password: String,
}

impl Credentials {
    pub(crate) fn basic(&self) -> String {
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password))
        )
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Credentials(***)")
    }
}

/// An `http` or `https` URL. It is displayed [`redacted`].
#[derive(Clone)]
pub(crate) struct Address {
    /// Has no user, password or fragment.
    uri: Uri<String>,
    pub credentials: Option<Credentials>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Address> {
        Self::checked(url.trim()).ok_or_else(|| {
            let error = failure(format!(
                "{:?} is not a valid http or https URL",
                redacted(url)
            ));
            if url.contains('@') {
                error.help("percent-encode any `/`, `?` or `#` in its password")
            } else {
                error
            }
        })
    }

    fn checked(url: &str) -> Option<Address> {
        // The rest of such a password would be cut off, and its start shown as a port.
        if login(url).is_some_and(|login| login.contains(['?', '#'])) {
            return None;
        }
        let (scheme, rest) = url.split_once("://")?;
        let scheme = ["http", "https"]
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(scheme))?;
        let (authority, rest) = rest.split_at(rest.find(AFTER_HOST).unwrap_or(rest.len()));
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let rest = escaped(rest.split('#').next()?);
        let slash = if rest.starts_with('/') { "" } else { "/" };
        let uri = Uri::parse(format!(
            "{scheme}://{}{slash}{rest}",
            host.to_ascii_lowercase()
        ))
        .ok()?;
        uri.authority()
            .filter(|authority| !authority.host().is_empty())?
            .port_to_u16()
            .ok()?;
        let credentials = (!user.is_empty()).then(|| {
            let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let (username, password) = user.split_once(':').unwrap_or((user, ""));
            Credentials {
                username: decoded(username),
                password: decoded(password),
            }
        });
        Some(Address { uri, credentials })
    }

    /// Follows a link. The result has only such credentials as the link itself holds.
    pub fn join(&self, link: &str) -> Result<Address> {
        if link
            .split_once("://")
            .is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()))
        {
            return Address::parse(link);
        }
        let relative = UriRef::parse(escaped(link.split('#').next().unwrap_or_default())).ok();
        let joined = relative.and_then(|relative| relative.resolve_against(&self.uri).ok());
        Address::parse(joined.as_ref().map_or(link, |uri| uri.as_str()))
    }

    /// Follows a link from inside this folder. As in Helm, a relative one keeps the query, which
    /// may be a token.
    pub fn inside(&self, link: &str) -> Result<Address> {
        let (folder, query) = self
            .as_str()
            .split_at(self.as_str().find('?').unwrap_or(self.as_str().len()));
        let joined = Address::parse(&format!("{}/", folder.trim_end_matches('/')))?.join(link)?;
        if link.contains("//") || link.contains('?') {
            return Ok(joined);
        }
        Address::parse(&format!("{}{query}", joined.as_str()))
    }

    /// With its query, so not for messages.
    pub fn as_str(&self) -> &str {
        self.uri.as_str()
    }

    pub fn is_secure(&self) -> bool {
        self.uri.scheme().as_str() == "https"
    }

    /// An IPv6 address has no brackets.
    pub fn host(&self) -> &str {
        self.uri
            .authority()
            .map_or("", |authority| authority.host().trim_matches(['[', ']']))
    }

    pub fn port(&self) -> u16 {
        let stated = self
            .uri
            .authority()
            .and_then(|authority| authority.port_to_u16().ok().flatten());
        stated.unwrap_or(if self.is_secure() { 443 } else { 80 })
    }

    /// Whether credentials that are meant for this address may go to another.
    pub fn may_share_with(&self, other: &Address) -> bool {
        let ends = [self, other].map(|address| (address.is_secure(), address.port()));
        self.host() == other.host() && (ends[0] == ends[1] || ends == [(false, 80), (true, 443)])
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&redacted(self.as_str()))
    }
}

/// Escapes what a path or query may not hold, such as a space, and leaves escapes as they are.
fn escaped(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut out = String::with_capacity(text.len());
    for (at, &byte) in bytes.iter().enumerate() {
        let is_escape = byte == b'%'
            && bytes
                .get(at + 1..at + 3)
                .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
        if is_escape || byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@/?".contains(&byte) {
            out.push(byte as char);
        } else {
            out.push_str(percent_encode_byte(byte));
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_followed() {
        let base = Address::parse("HTTPS://me:p%40ss@Example.com/charts/index.yaml?a=1").unwrap();
        assert_eq!(base.credentials.as_ref().unwrap().password, "p@ss");
        for (link, joined) in [
            ("a 1%2B%.tgz", "https://example.com/charts/a%201%2B%25.tgz"),
            ("../ü#part", "https://example.com/%C3%BC"),
            (
                "//other.example?next=http://x",
                "https://other.example/?next=http://x",
            ),
            ("http://[::1]:8080", "http://[::1]:8080/"),
        ] {
            assert_eq!(base.join(link).unwrap().as_str(), joined);
        }
        for link in [
            "file:///etc/hosts",
            "file:x",
            "https://",
            "https://a b/",
            "https://a:99999/",
        ] {
            assert!(base.join(link).is_err(), "{link}");
        }
    }

    #[test]
    fn credentials_keep_to_their_origin() {
        let shares = |from, to| {
            Address::parse(from)
                .unwrap()
                .may_share_with(&Address::parse(to).unwrap())
        };
        assert!(shares("https://a.example/x", "https://a.example:443/y"));
        assert!(shares("http://a.example", "https://a.example"));
        assert!(!shares("https://a.example", "http://a.example"));
        assert!(!shares("https://a.example", "https://a.example:8443"));
        assert!(!shares("https://a.example", "https://b.a.example"));
    }
}
