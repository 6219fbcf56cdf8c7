use std::net::{IpAddr, Ipv4Addr};

use super::names::ensure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cidr {
    pub address: IpAddr,
    pub prefix: u8,
}

/// Older fields allow leading zeros.
pub(crate) fn parse_lenient_ip(text: &str) -> Option<IpAddr> {
    let part = |part: &str| part.parse::<u8>().ok().filter(|_| !part.starts_with('+'));
    let parts = || <[u8; 4]>::try_from(text.split('.').map(part).collect::<Option<Vec<_>>>()?).ok();
    text.parse()
        .ok()
        .or_else(|| parts().map(|parts| Ipv4Addr::from(parts).into()))
}

impl Cidr {
    pub(crate) fn parse_lenient(text: &str) -> Option<Cidr> {
        let (address, prefix) = text
            .split_once('/')
            .filter(|(_, prefix)| !prefix.starts_with('+'))?;
        let cidr = Cidr {
            address: parse_lenient_ip(address)?,
            prefix: prefix.parse().ok()?,
        };
        (u32::from(cidr.prefix) <= cidr.width()).then_some(cidr)
    }

    /// The first address in it.
    pub(crate) fn network(self) -> IpAddr {
        let host_bits = self.width() - u32::from(self.prefix);
        match self.address {
            IpAddr::V4(it) => {
                IpAddr::V4((it.to_bits() & u32::MAX.checked_shl(host_bits).unwrap_or(0)).into())
            }
            IpAddr::V6(it) => {
                IpAddr::V6((it.to_bits() & u128::MAX.checked_shl(host_bits).unwrap_or(0)).into())
            }
        }
    }

    pub(crate) fn contains(self, address: IpAddr) -> bool {
        address.is_ipv4() == self.address.is_ipv4()
            && Cidr { address, ..self }.network() == self.network()
    }

    fn width(self) -> u32 {
        if self.address.is_ipv4() { 32 } else { 128 }
    }
}

pub(crate) fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(it) => it.is_link_local(),
        IpAddr::V6(it) => it.is_unicast_link_local(),
    }
}

pub(crate) fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(it) => it.octets()[..3] == [224, 0, 0],
        IpAddr::V6(it) => it.segments()[0] & 0xff0f == 0xff02,
    }
}

pub(crate) fn ip(text: &str) -> Result<(), String> {
    ensure(
        parse_lenient_ip(text).is_some(),
        "must be an IP address, such as 10.9.8.7 or 2001:db8::1",
    )
}

/// An address that another machine could reach.
pub(crate) fn routable_ip(text: &str) -> Result<(), String> {
    let is_local = |it: IpAddr| {
        it.is_unspecified()
            || it.is_loopback()
            || is_link_local_unicast(it)
            || is_link_local_multicast(it)
    };
    ensure(
        !parse_lenient_ip(text).is_some_and(is_local),
        "must not be a loopback, link-local or unspecified address",
    )?;
    ip(text)
}

pub(crate) fn cidr(text: &str) -> Result<(), String> {
    ensure(
        Cidr::parse_lenient(text).is_some(),
        "must be a range of addresses, such as 10.9.8.0/24",
    )
}

/// A URL, in the parts that Go splits it into. None is unescaped.
#[derive(Clone, Copy, Default)]
pub(crate) struct Url<'a> {
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    /// With its port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Url<'a>> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let is_scheme = |it: &str| {
            it.starts_with(|it: char| it.is_ascii_alphabetic())
                && it
                    .chars()
                    .all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
        };
        let (scheme, rest) = rest
            .split_once(':')
            .filter(|(scheme, _)| is_scheme(scheme))
            .unwrap_or(("", rest));
        let (authority, path) = rest.strip_prefix("//").map_or(("", rest), |it| {
            it.split_at(it.find('/').unwrap_or(it.len()))
        });
        let (user, host) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(user, host)| (Some(user), host));
        let url = Url {
            scheme,
            user,
            host,
            path,
            query,
            fragment,
        };
        let is_escape = |rest: &str| {
            rest.as_bytes()
                .get(..2)
                .is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
        };
        let is_valid = !text.contains(|it: char| it.is_ascii_control())
            && !authority.contains([' ', '\\', '^', '`', '{', '|', '}'])
            && host.starts_with('[') == host.contains(']')
            && url
                .name_and_port()
                .1
                .bytes()
                .all(|byte| byte.is_ascii_digit())
            && (!path.starts_with('/') || path.split('%').skip(1).all(is_escape));
        is_valid.then_some(url)
    }

    /// One that has a scheme, or is an absolute path.
    pub(crate) fn parse_request(text: &'a str) -> Option<Url<'a>> {
        Url::parse(text)
            .filter(|url| !url.scheme.is_empty() || text.starts_with('/') || text == "*")
    }

    pub(crate) fn name_and_port(self) -> (&'a str, &'a str) {
        let (name, port) = self
            .host
            .rsplit_once(':')
            .filter(|(_, port)| !port.contains(']'))
            .unwrap_or((self.host, ""));
        (name.trim_matches(['[', ']']), port)
    }
}

pub(crate) fn webhook_url(text: &str) -> Result<(), String> {
    let url = Url::parse(text).ok_or("must be a URL")?;
    ensure(
        url.scheme.eq_ignore_ascii_case("https") && !url.host.is_empty(),
        "must start with `https://` and a host",
    )?;
    ensure(
        url.user.is_none() && url.query.is_empty() && url.fragment.is_empty(),
        "must have no user, query or fragment",
    )
}
