//! Sends one request over a pool of connections, logs it, and reads its reply within limits.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body as _, Incoming};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::time::{Instant, timeout};

use crate::connector::Connector;
use crate::error::{Error, ErrorKind};
use crate::proxy::Proxies;
use crate::tls::Tls;

/// Load balancers and NATs forget a connection that idles for a minute or more, and tell neither
/// end.
const MAX_IDLE: Duration = Duration::from_secs(30);
/// How long a reply's body may take, however steadily it comes.
const MAX_DOWNLOAD: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Settings {
    pub tls: Tls,
    pub proxies: Proxies,
    pub connect_timeout: Duration,
    /// Whether the log may show a URL's query. A download's query may be its signature.
    pub logs_query: bool,
}

/// Clones share their connections.
#[derive(Clone)]
pub struct Client {
    connector: Connector,
    pool: legacy::Client<Connector, Full<Bytes>>,
    logs_query: bool,
}

/// A reply's body, which is yet to be read.
pub struct Body {
    incoming: Incoming,
    is_gzip: bool,
    patience: Duration,
}

impl Client {
    /// Contacts nothing yet.
    pub fn new(settings: &Settings) -> Result<Client, Error> {
        let proxies = settings.proxies.clone();
        let connector = Connector::new(&settings.tls, proxies, settings.connect_timeout)
            .map_err(|error| Error::caused_by(ErrorKind::Tls, &error))?;
        Ok(Client {
            pool: pool(&connector),
            connector,
            logs_query: settings.logs_query,
        })
    }

    /// A client with the same settings and none of these connections.
    pub fn fresh(&self) -> Client {
        Client {
            pool: pool(&self.connector),
            ..self.clone()
        }
    }

    /// Starts to open a connection for a request that is about to come.
    pub fn connect_ahead(&self, server: &Uri) {
        self.connector.connect_ahead(server);
    }

    /// Gives the reply as soon as it begins, whatever its status. The server may be silent for
    /// `patience` until then, and again at any point of the body.
    pub async fn send(
        &self,
        mut request: Request<Bytes>,
        patience: Duration,
    ) -> Result<Response<Body>, Error> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let proxy = self.connector.proxy_for(&uri);
        let headers = request.headers_mut();
        let agent = concat!("dunnage/", env!("CARGO_PKG_VERSION"));
        headers.insert(USER_AGENT, HeaderValue::from_static(agent));
        if let Some(proxy) = proxy.as_ref().filter(|proxy| proxy.forwards_to(&uri))
            && let Some(authorization) = proxy.authorization()
        {
            headers.insert(PROXY_AUTHORIZATION, authorization);
        }
        // Some servers call a `.tgz` a gzip-encoded tar, so only a caller that asked for gzip has
        // it undone.
        let accepts_gzip = headers.contains_key(ACCEPT_ENCODING);

        let began = Instant::now();
        let outcome = match timeout(patience, self.start(request)).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) if error.is_connect() => {
                Err(Error::caused_by(ErrorKind::Connect, &error))
            }
            Ok(Err(error)) => Err(Error::caused_by(ErrorKind::Broken, &error)),
            Err(_) => Err(Error::timeout(patience)),
        };
        let outcome = outcome.map_err(|error| error.through(proxy.as_ref()));
        tracing::debug!(
            "{method} {} {} in {} ms",
            self.loggable(&uri),
            match &outcome {
                Ok(response) => response.status().to_string(),
                Err(error) => format!("failed: {error}"),
            },
            began.elapsed().as_millis()
        );

        let response = outcome?;
        let encoding = response.headers().get(CONTENT_ENCODING);
        let is_gzip = accepts_gzip && encoding.is_some_and(|encoding| encoding == "gzip");
        Ok(response.map(|incoming| Body {
            incoming,
            is_gzip,
            patience,
        }))
    }

    /// An async function is compiled again in each crate that awaits it. This plain one keeps
    /// hyper to one copy.
    fn start(&self, request: Request<Bytes>) -> legacy::ResponseFuture {
        self.pool.request(request.map(Full::new))
    }

    fn loggable(&self, uri: &Uri) -> String {
        let scheme = uri.scheme_str().unwrap_or_default();
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        let host = authority.rsplit('@').next().unwrap_or_default();
        match uri.query().filter(|_| self.logs_query) {
            Some(query) => format!("{scheme}://{host}{}?{query}", uri.path()),
            None => format!("{scheme}://{host}{}", uri.path()),
        }
    }
}

fn pool(connector: &Connector) -> legacy::Client<Connector, Full<Bytes>> {
    legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(MAX_IDLE)
        .build(connector.clone())
}

impl Body {
    /// Reads it all. The limit holds both before and after it is decompressed.
    pub async fn read(mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let too_large = || Error::new(ErrorKind::TooLarge, "the reply is too large");
        if self.incoming.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let (began, mut bytes) = (Instant::now(), Vec::new());
        while let Some(frame) = timeout(self.patience, self.incoming.frame())
            .await
            .map_err(|_| Error::timeout(self.patience))?
        {
            let frame = frame.map_err(|error| Error::caused_by(ErrorKind::Broken, &error))?;
            if let Some(data) = frame.data_ref() {
                bytes.extend_from_slice(data);
            }
            if bytes.len() > limit {
                return Err(too_large());
            }
            if began.elapsed() > MAX_DOWNLOAD {
                return Err(Error::new(ErrorKind::Timeout, "the reply takes too long"));
            }
        }
        if !self.is_gzip || bytes.is_empty() {
            return Ok(bytes);
        }
        let mut plain = Vec::new();
        let mut decoder = MultiGzDecoder::new(&bytes[..]).take(limit as u64 + 1);
        match decoder.read_to_end(&mut plain) {
            Ok(length) if length > limit => Err(too_large()),
            Ok(_) => Ok(plain),
            Err(error) => Err(Error::caused_by(ErrorKind::Broken, &error)),
        }
    }
}
