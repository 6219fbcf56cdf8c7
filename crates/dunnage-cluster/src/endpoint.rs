//! Where the server is, and what goes with every request to it.

use std::time::Duration;

use dunnage_http::{Login, Proxies, Proxy, Settings, Tls, Trust, Url};
use dunnage_syntax::url::redacted;
use http::header::ACCEPT_ENCODING;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::kubeconfig::{Cluster, Impersonation, User};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const NOT_IN_HEADER_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(crate) struct Endpoint {
    /// The URL that a request's path is added to. It has no login and no final slash.
    pub server: String,
    /// The login that the server's URL holds.
    pub login: Option<Login>,
    /// These have no client certificate yet.
    pub settings: Settings,
    pub headers: HeaderMap,
}

impl Endpoint {
    pub(crate) fn new(cluster: &Cluster, user: &User) -> Result<Endpoint, String> {
        let server = cluster
            .server
            .as_ref()
            .ok_or("its cluster has no `server`")?;
        let has_tls_settings = cluster.is_insecure
            || cluster.certificate_authority.is_some()
            || user.client_certificate.is_some();
        let Url { uri, login } =
            Url::parse(server, if has_tls_settings { "https" } else { "http" })
                .filter(|url| matches!(url.uri.scheme_str(), Some("http" | "https")))
                .ok_or_else(|| {
                    format!(
                        "the server {:?} is not an http or https URL",
                        redacted(server)
                    )
                })?;
        let proxies = match &cluster.proxy_url {
            Some(url) => Proxies::Always(
                Proxy::parse(url).ok_or("its proxy is not an http, https or socks5 URL")?,
            ),
            None => Proxies::Environment,
        };
        let tls = match uri.scheme_str() {
            Some("https") => tls(cluster)?,
            _ => Tls::default(),
        };
        let mut headers = match &user.impersonation {
            Some(impersonation) => impersonation_headers(impersonation)
                .ok_or("whom it impersonates cannot be put in a request")?,
            None => HeaderMap::new(),
        };
        if !cluster.disables_compression {
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        Ok(Endpoint {
            server: uri.to_string().trim_end_matches('/').to_owned(),
            login,
            settings: Settings {
                tls,
                proxies,
                connect_timeout: CONNECT_TIMEOUT,
                logs_query: true,
            },
            headers,
        })
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.server.starts_with("https://")
    }
}

fn tls(cluster: &Cluster) -> Result<Tls, String> {
    let trust = match (&cluster.certificate_authority, cluster.is_insecure) {
        (Some(_), true) => {
            return Err(
                "it has both a certificate authority and `insecure-skip-tls-verify`".into(),
            );
        }
        (Some(authority), false) => match authority.read()? {
            // Go takes an empty file for none.
            pem if pem.is_empty() => Trust::System,
            pem => Trust::from_pem(&pem)
                .ok_or("its certificate authority holds no certificate in PEM form")?,
        },
        (None, true) => Trust::Anyone,
        (None, false) => Trust::System,
    };
    Ok(Tls {
        trust,
        identity: None,
        server_name: cluster.tls_server_name.clone(),
    })
}

fn impersonation_headers(impersonation: &Impersonation) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    let mut add = |suffix: &str, values: &[String]| {
        let name = HeaderName::try_from(format!("impersonate-{suffix}")).ok()?;
        for value in values {
            let value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
            headers.try_append(&name, value).ok()?;
        }
        Some(())
    };
    add("user", std::slice::from_ref(&impersonation.user))?;
    add("uid", impersonation.uid.as_slice())?;
    add("group", &impersonation.groups)?;
    for (key, values) in &impersonation.extra {
        let key = utf8_percent_encode(key, NOT_IN_HEADER_NAMES);
        add(&format!("extra-{key}"), values)?;
    }
    Some(headers)
}
