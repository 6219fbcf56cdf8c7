//! The URL of a server or a proxy, with its login kept apart.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use percent_encoding::percent_decode_str;

#[derive(Clone)]
pub struct Url {
    /// Has a scheme and a host, and no login, query or fragment.
    pub uri: Uri,
    pub login: Option<Login>,
}

#[derive(Clone)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl Url {
    pub fn parse(text: &str, default_scheme: &str) -> Option<Url> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or((default_scheme, text));
        let rest = rest.split(['?', '#']).next()?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, host) = match authority.rsplit_once('@') {
            Some((login, host)) => (Some(Login::decode(login)), host),
            None => (None, authority),
        };
        let host = host.trim_end_matches(':');
        let uri: Uri = format!("{}://{host}{path}", scheme.to_ascii_lowercase())
            .parse()
            .ok()?;
        // `Uri` takes a port that is no number for an absent one.
        let has_valid_port = uri.port().is_some() || uri.host() == Some(host);
        (has_valid_port && !bare_host(&uri).is_empty()).then_some(Url { uri, login })
    }
}

impl Login {
    /// The value of an `Authorization` header.
    pub fn basic(&self) -> String {
        let pair = format!("{}:{}", self.username, self.password);
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    }

    fn decode(login: &str) -> Login {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (username, password) = login.split_once(':').unwrap_or((login, ""));
        Login {
            username: decoded(username),
            password: decoded(password),
        }
    }
}

/// The host, without the brackets of an IPv6 address.
pub(crate) fn bare_host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub(crate) fn is_https(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

pub(crate) fn port(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or(match uri.scheme_str() {
        Some("https") => 443,
        Some("socks5" | "socks5h") => 1080,
        _ => 80,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_people_write_them() {
        for (text, expected) in [
            ("a.example:8080", Some("http://a.example:8080/")),
            ("HTTPS://me:p@ss@[::1]/x?y#z\n", Some("https://[::1]/x")),
            ("https://a.example:", Some("https://a.example/")),
            ("https://a.example:99999", None),
            ("https://a b", None),
            ("https://", None),
            (":6443", None),
        ] {
            let read = Url::parse(text, "http").map(|url| url.uri.to_string());
            assert_eq!(read.as_deref(), expected, "{text}");
        }
    }
}
