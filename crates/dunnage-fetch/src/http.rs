//! Requests, with the redirects, retries and limits that every download shares.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use dunnage_http::{Body, ErrorKind, Proxies, Settings, block_on};
use dunnage_syntax::{Code, Diagnostic, Remedy};
use http::{Response, StatusCode, header};

use crate::address::Address;
use crate::error::{Result, failure};
use crate::tls::Tls;

const MAX_REDIRECTS: usize = 10;
const PAUSES_BEFORE_RETRIES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// How long the pauses that a server asks for with `Retry-After` may take in all.
const MAX_ASKED_PAUSES: Duration = Duration::from_secs(60);
const MAX_ASKED_RETRIES: usize = 10;
/// How long a server may take to connect, or stay silent.
const PATIENCE: Duration = Duration::from_secs(30);

type Outcome = std::result::Result<Response<Body>, dunnage_http::Error>;

/// How large a reply may be, once it is decompressed.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub name: &'static str,
    pub bytes: usize,
}

pub(crate) struct Client(dunnage_http::Client);

pub(crate) struct Request<'a> {
    address: &'a Address,
    authorization: Option<String>,
    headers: Vec<(&'static str, &'a str)>,
}

pub(crate) struct Reply {
    /// The address that was asked for, wherever that led.
    address: Address,
    pub answered_by: Address,
    inner: Response<Body>,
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
        }
    }

    /// Not for archives: some servers call a `.tgz` a gzip-encoded tar, and its digest is of the
    /// `.tgz`.
    pub fn compressed(self) -> Self {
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
        let settings = Settings {
            tls: tls.load()?,
            proxies: Proxies::Environment,
            connect_timeout: PATIENCE,
            logs_query: false,
        };
        dunnage_http::Client::new(&settings)
            .map(Client)
            .map_err(|error| failure(format!("cannot set up TLS: {error}")))
    }

    /// Gives the reply at the end of any redirects, whatever its status.
    pub fn get(&self, request: &Request) -> Result<Reply> {
        let mut address = request.address.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = Reply {
                address: request.address.clone(),
                answered_by: address.clone(),
                inner: self.get_once(request, &address)?,
            };
            let is_redirect = matches!(reply.status().as_u16(), 301..=303 | 307 | 308);
            match reply.header("location") {
                Some(location) if is_redirect => address = address.join(location)?,
                _ => return Ok(reply),
            }
        }
        Err(failure(format!(
            "cannot fetch {}: it redirects more than {MAX_REDIRECTS} times",
            request.address
        )))
    }

    /// Follows no redirect, since the form may hold a secret.
    pub fn post_form(&self, address: &Address, form: &str) -> Result<Reply> {
        let message = http::Request::post(address.as_str())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form.to_owned().into());
        Ok(Reply {
            address: address.clone(),
            answered_by: address.clone(),
            inner: self.send(address, message)?,
        })
    }

    /// Asks at one of the addresses that a request leads to.
    fn get_once(&self, request: &Request, address: &Address) -> Result<Response<Body>> {
        let authorization = match request.address.may_share_with(address) {
            true => request.authorization.clone(),
            false => Request::to(address).authorization,
        };
        let mut message = http::Request::get(address.as_str());
        for (name, value) in &request.headers {
            message = message.header(*name, *value);
        }
        if !(request.headers.iter()).any(|(name, _)| header::ACCEPT == *name) {
            message = message.header(header::ACCEPT, "*/*");
        }
        if let Some(authorization) = authorization {
            message = message.header(header::AUTHORIZATION, authorization);
        }
        self.send(address, message.body(Bytes::new()))
    }

    fn send(
        &self,
        address: &Address,
        message: http::Result<http::Request<Bytes>>,
    ) -> Result<Response<Body>> {
        let message = message.map_err(|error| unreachable(address, &error.into()))?;
        let mut pauses = Vec::new();
        loop {
            let (client, message) = (self.0.clone(), message.clone());
            let outcome = block_on(async move { client.send(message, PATIENCE).await });
            let Some(pause) = pause_after(&outcome, &pauses) else {
                return outcome.map_err(|error| unreachable(address, &error));
            };
            std::thread::sleep(pause);
            pauses.push(pause);
        }
    }
}

/// How long to wait before asking again, if that is worth it after the `earlier` pauses.
fn pause_after(outcome: &Outcome, earlier: &[Duration]) -> Option<Duration> {
    let asked = match outcome {
        Ok(response) if matches!(response.status().as_u16(), 429 | 500 | 502..=504) => {
            retry_after(response)
        }
        Err(error) if error.kind == ErrorKind::Broken => None,
        _ => return None,
    };
    let Some(asked) = asked else {
        return PAUSES_BEFORE_RETRIES.get(earlier.len()).copied();
    };
    let in_all = asked.saturating_add(earlier.iter().sum());
    (earlier.len() < MAX_ASKED_RETRIES && in_all <= MAX_ASKED_PAUSES).then_some(asked)
}

/// `Retry-After` is a number of seconds, or a date on the server's clock.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let text = |name| response.headers().get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    if let Ok(seconds) = text(header::RETRY_AFTER)?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = date(header::DATE).unwrap_or_else(SystemTime::now);
    date(header::RETRY_AFTER)?.duration_since(now).ok()
}

fn unreachable(address: &Address, error: &dunnage_http::Error) -> Diagnostic {
    let message = format!("cannot fetch {address}: {error}");
    // A server that fails TLS's checks was reached, and the cache must not hide that.
    match error.kind {
        ErrorKind::UnknownAuthority => failure(message).remedy(Remedy::TrustAuthority),
        ErrorKind::NotTls => failure(message).remedy(Remedy::UsePlainHttp),
        ErrorKind::Tls => failure(message),
        _ => Diagnostic::error(Code::Unreachable, message),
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
        let address = self.address;
        block_on(self.inner.into_body().read(limit.bytes)).map_err(|error| match error.kind {
            ErrorKind::TooLarge => Diagnostic::error(
                Code::Limit,
                format!(
                    "{address} is past the {} limit of {} MiB",
                    limit.name,
                    limit.bytes >> 20
                ),
            ),
            _ => failure(format!("the download of {address} broke off: {error}")),
        })
    }
}
