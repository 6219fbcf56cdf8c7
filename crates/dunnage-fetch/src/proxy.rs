//! Which proxy an address is reached through, by the rules that kubectl and Helm follow.

use std::net::IpAddr;

use ureq::Proxy;

use crate::address::Address;
use crate::{Result, failure};

pub(crate) fn for_address(address: &Address) -> Result<Option<Proxy>> {
    let variable = |name: &str| {
        [name, &name.to_lowercase()]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
    };
    let name = if address.is_secure() {
        "HTTPS_PROXY"
    } else {
        "HTTP_PROXY"
    };
    let Some(url) = variable(name) else {
        return Ok(None);
    };
    if is_exempt(
        address.host(),
        address.port(),
        &variable("NO_PROXY").unwrap_or_default(),
    ) {
        return Ok(None);
    }
    // As in Go, the proxy looks up the name.
    Proxy::new(&url.replacen("socks5://", "socks5h://", 1))
        .map(Some)
        .map_err(|_| failure(format!("{name} is not the URL of a proxy")))
}

fn is_exempt(host: &str, port: u16, no_proxy: &str) -> bool {
    let ip = host.parse::<IpAddr>().ok();
    let matches = |entry: &str| {
        if let Some((network, bits)) = entry.split_once('/') {
            return ip.is_some_and(|ip| is_within(ip, network, bits).unwrap_or(false));
        }
        let name = entry
            .strip_suffix(&format!(":{port}"))
            .filter(|_| entry.parse::<IpAddr>().is_err());
        let name = name.unwrap_or(entry).trim_matches(['[', ']']);
        match (ip, host.strip_suffix(name.trim_start_matches('*'))) {
            _ if name == "*" => true,
            (Some(ip), _) => name.parse() == Ok(ip),
            (None, Some(front)) => {
                !name.is_empty()
                    && (front.is_empty() || front.ends_with('.') || name.starts_with(['.', '*']))
            }
            (None, None) => false,
        }
    };
    host == "localhost"
        || ip.is_some_and(|ip| ip.is_loopback())
        || no_proxy
            .to_lowercase()
            .split(',')
            .map(str::trim)
            .any(matches)
}

fn is_within(ip: IpAddr, network: &str, bits: &str) -> Option<bool> {
    let shared_bits = match (ip, network.parse().ok()?) {
        (IpAddr::V4(ip), IpAddr::V4(network)) => (ip.to_bits() ^ network.to_bits()).leading_zeros(),
        (IpAddr::V6(ip), IpAddr::V6(network)) => (ip.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_takes_domains_ports_and_networks() {
        let no_proxy = "A.example, .b.example,*.c.example,d.example:8443,,192.0.2.0/25,2001:db8::1";
        for host in [
            "a.example",
            "x.a.example",
            "x.b.example",
            "x.c.example",
            "192.0.2.9",
            "2001:db8::1",
            "localhost",
            "::1",
        ] {
            assert!(is_exempt(host, 443, no_proxy), "{host}");
        }
        for host in [
            "xa.example",
            "b.example",
            "c.example",
            "d.example",
            "192.0.2.200",
            "2001:db8::2",
            "e.example.",
        ] {
            assert!(!is_exempt(host, 443, no_proxy), "{host}");
        }
        assert!(is_exempt("d.example", 8443, no_proxy) && is_exempt("e.example", 80, "*"));
    }
}
