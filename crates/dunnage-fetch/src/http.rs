//! Requests, with the redirects, retries and limits that every download shares.

use std::io::{self, Read};
use std::time::Duration;

use dunnage_syntax::{Code, Diagnostic, Remedy};
use flate2::read::MultiGzDecoder;
use ureq::http::{self, StatusCode, header};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, Connector, SocksConnector, TcpConnector,
};

use crate::address::Address;
use crate::{Result, Tls, failure, proxy};

const MAX_REDIRECTS: usize = 10;
const PAUSES_BEFORE_RETRIES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// How long a server may take to connect, or stay silent.
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_DURATION: Duration = Duration::from_secs(600);

/// How large a reply may be, once it is decompressed.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub name: &'static str,
    pub bytes: usize,
}

pub(crate) struct Client(ureq::Agent);

pub(crate) struct Request<'a> {
    address: &'a Address,
    authorization: Option<String>,
    headers: Vec<(&'static str, &'a str)>,
    is_compressed: bool,
}

pub(crate) struct Reply {
    /// The address that was asked for, wherever that led.
    address: Address,
    pub answered_by: Address,
    inner: http::Response<ureq::Body>,
    is_gzip: bool,
}

impl<'a> Request<'a> {
    pub fn to(address: &'a Address) -> Self {
        let authorization = address
            .credentials
            .as_ref()
            .map(|credentials| credentials.basic());
        Request {
            address,
            authorization,
            headers: Vec::new(),
            is_compressed: false,
        }
    }

    /// Not for archives: some servers call a `.tgz` a gzip-encoded tar, and its digest is of the `.tgz`.
    pub fn compressed(mut self) -> Self {
        self.is_compressed = true;
        self.header("accept-encoding", "gzip")
    }

    /// An `Authorization`, which takes the place of any credentials in the URL.
    pub fn signed(mut self, authorization: Option<String>) -> Self {
        self.authorization = authorization.or(self.authorization);
        self
    }

    pub fn header(mut self, name: &'static str, value: &'a str) -> Self {
        self.headers.push((name, value));
        self
    }
}

impl Client {
    pub fn new(tls: &Tls) -> Result<Client> {
        let config = ureq::Agent::config_builder()
            .user_agent(concat!("dunnage/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_resolve(Some(PATIENCE))
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE))
            .timeout_global(Some(MAX_DURATION));
        let proxies = ().chain(SocksConnector::default()).chain(ConnectProxyConnector::default());
        let connector = proxies
            .chain(TcpConnector::default())
            .chain(tls.connector()?);
        Ok(Client(ureq::Agent::with_parts(
            config.build(),
            connector,
            DefaultResolver::default(),
        )))
    }

    /// Gives the reply at the end of any redirects, whatever its status.
    pub fn get(&self, request: &Request) -> Result<Reply> {
        let mut address = request.address.clone();
        for _ in 0..=MAX_REDIRECTS {
            let inner = self.send(request, &address)?;
            let mut reply = Reply {
                address: request.address.clone(),
                answered_by: address.clone(),
                inner,
                is_gzip: false,
            };
            match reply
                .header("location")
                .filter(|_| matches!(reply.status().as_u16(), 301..=303 | 307 | 308))
            {
                Some(location) => address = address.join(location)?,
                None => {
                    reply.is_gzip =
                        request.is_compressed && reply.header("content-encoding") == Some("gzip");
                    return Ok(reply);
                }
            }
        }
        Err(failure(format!(
            "cannot fetch {}: it redirects more than {MAX_REDIRECTS} times",
            request.address
        )))
    }

    /// Follows no redirect, since the form may hold a secret.
    pub fn post_form(&self, address: &Address, form: &str) -> Result<Reply> {
        let proxy = proxy::for_address(address)?;
        let request = self
            .0
            .post(address.as_str())
            .config()
            .proxy(proxy.clone())
            .build();
        let sent = request
            .content_type("application/x-www-form-urlencoded")
            .send(form);
        let inner = sent.map_err(|error| unreachable(address, proxy.as_ref(), &error))?;
        Ok(Reply {
            address: address.clone(),
            answered_by: address.clone(),
            inner,
            is_gzip: false,
        })
    }

    fn send(&self, request: &Request, address: &Address) -> Result<http::Response<ureq::Body>> {
        let proxy = proxy::for_address(address)?;
        let authorization = match request.address.may_share_with(address) {
            true => request.authorization.clone(),
            false => Request::to(address).authorization,
        };
        let mut pauses = PAUSES_BEFORE_RETRIES.into_iter();
        loop {
            let mut builder = self
                .0
                .get(address.as_str())
                .config()
                .proxy(proxy.clone())
                .build();
            for (name, value) in &request.headers {
                builder = builder.header(*name, *value);
            }
            if let Some(authorization) = &authorization {
                builder = builder.header(header::AUTHORIZATION, authorization);
            }
            let outcome = builder.call();
            match pauses.next().filter(|_| is_transient(&outcome)) {
                Some(pause) => std::thread::sleep(pause),
                None => {
                    return outcome.map_err(|error| unreachable(address, proxy.as_ref(), &error));
                }
            }
        }
    }
}

fn is_transient(outcome: &std::result::Result<http::Response<ureq::Body>, ureq::Error>) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    match outcome {
        Ok(response) => matches!(response.status().as_u16(), 429 | 500 | 502..=504),
        Err(ureq::Error::Io(error)) => {
            matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
        }
        Err(_) => false,
    }
}

fn unreachable(address: &Address, proxy: Option<&ureq::Proxy>, error: &ureq::Error) -> Diagnostic {
    let reason = match error {
        ureq::Error::Io(error) => error.to_string(),
        ureq::Error::Timeout(_) => "the server took too long".into(),
        // These may quote the request.
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
            "the URL or a credential cannot be put in a request".into()
        }
        other => other.to_string(),
    };
    let through =
        proxy.map(|proxy| format!(" through the proxy {}:{}", proxy.host(), proxy.port()));
    // A server that fails TLS's checks was reached, and the cache must not hide that.
    let is_tls = matches!(error, ureq::Error::Tls(_))
        || matches!(error, ureq::Error::Io(error) if error.kind() == io::ErrorKind::InvalidData);
    let message = format!(
        "cannot fetch {address}{}: {reason}",
        through.unwrap_or_default()
    );
    let error = if is_tls {
        failure(message)
    } else {
        Diagnostic::error(Code::Unreachable, message)
    };
    if reason.contains("UnknownIssuer") {
        error.remedy(Remedy::TrustAuthority)
    } else if reason.contains("InvalidContentType") {
        error.remedy(Remedy::UsePlainHttp)
    } else {
        error
    }
}

impl Reply {
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    pub fn success(self) -> Result<Reply> {
        if self.status().is_success() {
            Ok(self)
        } else {
            Err(self.refusal())
        }
    }

    pub fn refusal(&self) -> Diagnostic {
        let message = format!(
            "cannot fetch {}: the server says {}",
            self.address,
            self.status()
        );
        let is_out_of_order =
            self.status().is_server_error() || self.status() == StatusCode::TOO_MANY_REQUESTS;
        if is_out_of_order {
            Diagnostic::error(Code::Unreachable, message)
        } else {
            failure(message)
        }
    }

    pub fn bytes(self, limit: Limit) -> Result<Vec<u8>> {
        let Reply {
            address,
            inner,
            is_gzip,
            ..
        } = self;
        let too_large = || {
            Diagnostic::error(
                Code::Limit,
                format!(
                    "{address} is past the {} limit of {} MiB",
                    limit.name,
                    limit.bytes >> 20
                ),
            )
        };
        let stated = inner.body().content_length().unwrap_or(0);
        if stated > limit.bytes as u64 {
            return Err(too_large());
        }
        let body = inner.into_body().into_reader();
        let body: Box<dyn Read> = if is_gzip {
            Box::new(MultiGzDecoder::new(body))
        } else {
            Box::new(body)
        };
        let mut bytes = Vec::with_capacity(stated as usize);
        match body.take(limit.bytes as u64 + 1).read_to_end(&mut bytes) {
            Ok(length) if length > limit.bytes => Err(too_large()),
            Ok(_) => Ok(bytes),
            Err(error) => Err(failure(format!(
                "the download of {address} broke off: {error}"
            ))),
        }
    }
}
