//! Which proxy a server is reached through, by the rules that kubectl and Helm follow.

use std::fmt;
use std::net::IpAddr;

use http::{HeaderValue, Uri};

use crate::url::{Login, Url, bare_host, is_https, port};

#[derive(Clone, Default)]
pub enum Proxies {
    /// `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` decide.
    #[default]
    Environment,
    /// Every request goes through this one, whatever `NO_PROXY` says.
    Always(Proxy),
}

#[derive(Clone)]
pub struct Proxy {
    /// Always has a port.
    pub(crate) uri: Uri,
    pub(crate) login: Option<Login>,
    pub(crate) protocol: Protocol,
    /// A `/`, `?` or `#` in the password ended the host early, so the port may be the start of the
    /// password.
    is_garbled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protocol {
    Http,
    Socks,
}

impl Proxies {
    pub(crate) fn for_server(&self, server: &Uri) -> Option<Proxy> {
        match self {
            Proxies::Environment => from_environment(server, |name| std::env::var(name).ok()),
            Proxies::Always(proxy) => Some(proxy.clone()),
        }
    }
}

impl Proxy {
    /// Reads an `http`, `https` or `socks5` URL. One with no scheme is `http`.
    pub fn parse(text: &str) -> Option<Proxy> {
        let Url { uri, login } = Url::parse(text, "http")?;
        let scheme = uri.scheme_str()?;
        let protocol = match scheme {
            "http" | "https" => Protocol::Http,
            "socks5" | "socks5h" => Protocol::Socks,
            _ => return None,
        };
        let uri = format!("{scheme}://{}:{}", uri.host()?, port(&uri));
        Some(Proxy {
            uri: uri.parse().ok()?,
            is_garbled: login.is_none() && text.contains('@'),
            login,
            protocol,
        })
    }

    /// Whether the proxy is given the request itself, and not asked for a tunnel.
    pub(crate) fn forwards_to(&self, server: &Uri) -> bool {
        self.protocol == Protocol::Http && !is_https(server)
    }

    pub(crate) fn authorization(&self) -> Option<HeaderValue> {
        self.login.as_ref()?.basic().try_into().ok()
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_garbled {
            return out
                .write_str("whose URL is mistyped, or has a password that is not percent-encoded");
        }
        let host = self.uri.host().unwrap_or_default();
        write!(out, "{host}:{}", port(&self.uri))
    }
}

/// As in Go, a variable that holds no proxy's URL is passed over.
fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
    let either_case = |name: &str| {
        [name, &name.to_lowercase()]
            .into_iter()
            .find_map(|name| variable(name).filter(|value| !value.is_empty()))
    };
    let name = if is_https(server) {
        "HTTPS_PROXY"
    } else {
        "HTTP_PROXY"
    };
    let proxy = Proxy::parse(&either_case(name)?)?;
    let no_proxy = either_case("NO_PROXY").unwrap_or_default().to_lowercase();
    let host = bare_host(server).to_lowercase();
    let is_exempt = host == "localhost"
        || address(&host).is_some_and(|address| address.is_loopback())
        || no_proxy
            .split(',')
            .any(|entry| covers(entry.trim(), &host, port(server)));
    (!is_exempt).then_some(proxy)
}

/// Whether one entry of `NO_PROXY` names the host: as an address, a network or a domain, perhaps
/// with a port.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Some((network, bits)) = entry.split_once('/') {
        return is_within(host, network, bits).unwrap_or(false);
    }
    let name = match entry.strip_suffix(&format!(":{port}")) {
        Some(name) if address(entry).is_none() => name.trim_matches(['[', ']']),
        _ => entry,
    };
    if let Some(host) = address(host) {
        return address(name) == Some(host);
    }
    let subdomains_only = name.strip_prefix("*.").or(name.strip_prefix('.'));
    let domain = subdomains_only.unwrap_or(name);
    match host.strip_suffix(domain) {
        Some("") => subdomains_only.is_none(),
        Some(subdomain) => !domain.is_empty() && subdomain.ends_with('.'),
        None => false,
    }
}

fn is_within(host: &str, network: &str, bits: &str) -> Option<bool> {
    let shared_bits = match (address(host)?, address(network)?) {
        (IpAddr::V4(host), IpAddr::V4(net)) => (host.to_bits() ^ net.to_bits()).leading_zeros(),
        (IpAddr::V6(host), IpAddr::V6(net)) => (host.to_bits() ^ net.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= bits.parse().ok()?)
}

fn address(text: &str) -> Option<IpAddr> {
    Some(text.parse::<IpAddr>().ok()?.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_is_shown_as_a_port() {
        for url in ["http://me:1234/a@proxy:80", "me:1234#a@proxy"] {
            assert!(!Proxy::parse(url).unwrap().to_string().contains("1234"));
        }
    }

    fn proxy_for(server: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variable = |name: &str| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| value.to_string())
        };
        from_environment(&server.parse().unwrap(), variable).map(|proxy| proxy.uri.to_string())
    }

    #[test]
    fn no_proxy_takes_domains_ports_and_networks() {
        let no_proxy = "A.example, .b.example,*.c.example,d.example:8443,,<local>,192.0.2.0/25,\
                        2001:db8::1,[2001:db8::3]:8443,*f.example,";
        let variables = [("HTTPS_PROXY", "proxy.example"), ("no_proxy", no_proxy)];
        let is_direct = |host: &str| proxy_for(&format!("https://{host}"), &variables).is_none();
        let direct = "a.example X.a.example x.b.example x.c.example d.example:8443 192.0.2.9 \
                      [2001:db8::1] [2001:db8::3]:8443 localhost [::1] 127.0.0.2 [::ffff:192.0.2.9]";
        let proxied = "xa.example b.example c.example d.example 192.0.2.200 [2001:db8::2] \
                       [2001:db8::3] e.example. xf.example";
        for host in direct.split(' ') {
            assert!(is_direct(host), "{host}");
        }
        for host in proxied.split(' ') {
            assert!(!is_direct(host), "{host}");
        }
    }

    #[test]
    fn the_servers_scheme_picks_the_variable() {
        for (variables, expected) in [
            (&[("HTTP_PROXY", "p")][..], None),
            (&[("https_proxy", "p:3128")], Some("http://p:3128/")),
            (
                &[("HTTPS_PROXY", "socks5://p"), ("https_proxy", "q")],
                Some("socks5://p:1080/"),
            ),
            (
                &[("HTTPS_PROXY", ""), ("https_proxy", "https://me:pw@q/")],
                Some("https://q:443/"),
            ),
            (&[("HTTPS_PROXY", "p"), ("NO_PROXY", "a,*")], None),
            (&[("HTTPS_PROXY", "not a URL")], None),
        ] {
            let found = proxy_for("https://a.example", variables);
            assert_eq!(found.as_deref(), expected, "{variables:?}");
        }
    }
}
