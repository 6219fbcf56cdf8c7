//! Makes one try at a request: with a current credential, over the right connection, and for a
//! bounded time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use dunnage_http::ErrorKind;
use http::Response;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use jiff::Timestamp;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::credentials::{Credential, Credentials};
use crate::endpoint::Endpoint;
use crate::error::Error;
use crate::request::{Delivery, Request};

/// A little longer than the server's own limit on a request.
const MAX_SILENCE: Duration = Duration::from_secs(70);
/// A silence this long more likely means a connection that was dropped without a word than a slow
/// server.
const READ_SILENCE: Duration = Duration::from_secs(10);
/// A write may also wait for webhooks, which get 10 s by default.
const WRITE_SILENCE: Duration = Duration::from_secs(15);
/// A plugin whose credentials are always expired is run no more often than this.
const MIN_CREDENTIAL_LIFE: Duration = Duration::from_secs(1);
const MAX_REPLY_BYTES: usize = u32::MAX as usize;

pub(crate) struct Transport {
    endpoint: Endpoint,
    credentials: Arc<Credentials>,
    session: Mutex<Session>,
    read_silence: Silence,
    write_silence: Silence,
}

/// A credential, and the connections that were made with it.
#[derive(Clone)]
pub(crate) struct Session {
    credential: Arc<Credential>,
    obtained: Instant,
    http: Arc<dunnage_http::Client>,
}

/// How long a first try waits for an answer. It grows when the server proves to be slow.
struct Silence {
    millis: AtomicU64,
}

impl Transport {
    pub(crate) async fn new(
        endpoint: Endpoint,
        credentials: Credentials,
    ) -> Result<Transport, Error> {
        let credentials = Arc::new(credentials);
        let session = Session::open(&endpoint, &credentials, None).await?;
        Ok(Transport {
            endpoint,
            credentials,
            session: Mutex::new(session),
            read_silence: Silence::new(READ_SILENCE),
            write_silence: Silence::new(WRITE_SILENCE),
        })
    }

    /// The session to use. It is opened anew if its credential has expired, or is the one that was
    /// `rejected`.
    pub(crate) async fn session(&self, rejected: Option<&Session>) -> Result<Session, Error> {
        let mut session = self.session.lock().await;
        let is_rejected =
            rejected.is_some_and(|rejected| Arc::ptr_eq(&rejected.credential, &session.credential));
        let has_expired = (session.credential.expires).is_some_and(|at| at <= Timestamp::now())
            && session.obtained.elapsed() > MIN_CREDENTIAL_LIFE;
        if is_rejected || has_expired {
            *session = Session::open(&self.endpoint, &self.credentials, Some(&session)).await?;
        }
        Ok(session.clone())
    }

    pub(crate) async fn connect_ahead(&self, requests: usize) {
        if let Ok(server) = self.endpoint.server.parse() {
            let session = self.session.lock().await;
            for _ in 0..requests {
                session.http.connect_ahead(&server);
            }
        }
    }

    /// Only a first try that can be repeated is cut short. Any other gets as long as the server
    /// would take.
    pub(crate) async fn attempt(
        &self,
        session: &Session,
        request: &Request,
        is_retry: bool,
    ) -> Result<Response<Vec<u8>>, dunnage_http::Error> {
        let silence = if request.is_read() {
            &self.read_silence
        } else {
            &self.write_silence
        };
        let (http, patience) = match request.delivery {
            Delivery::Repeatable if is_retry => (session.http.clone(), MAX_SILENCE),
            Delivery::Repeatable => (session.http.clone(), silence.allowed()),
            Delivery::Once | Delivery::Urgent { .. } => (session.http.fresh().into(), MAX_SILENCE),
        };
        let exchange = async {
            let began = Instant::now();
            let response = http.send(self.message(session, request)?, patience).await?;
            silence.note_answer(began.elapsed());
            let (head, body) = response.into_parts();
            let body = body.read(MAX_REPLY_BYTES).await?;
            Ok::<_, dunnage_http::Error>(Response::from_parts(head, body))
        };
        let outcome = exchange.await;
        if matches!(&outcome, Err(error) if error.kind == ErrorKind::Timeout) {
            // Whatever dropped this connection has most likely dropped the idle ones too.
            let mut current = self.session.lock().await;
            if Arc::ptr_eq(&current.http, &http) {
                current.http = http.fresh().into();
            }
        }
        outcome
    }

    fn message(
        &self,
        session: &Session,
        request: &Request,
    ) -> http::Result<http::Request<bytes::Bytes>> {
        let mut message = http::Request::builder()
            .method(request.method.clone())
            .uri(format!("{}{}", self.endpoint.server, request.url))
            .header(ACCEPT, request.accept)
            .header(CONTENT_TYPE, request.content_type);
        for (name, value) in &self.endpoint.headers {
            message = message.header(name, value);
        }
        if let Some(authorization) = &session.credential.authorization {
            message = message.header(AUTHORIZATION, authorization);
        }
        message.body(request.body.clone())
    }
}

impl Session {
    async fn open(
        endpoint: &Endpoint,
        credentials: &Arc<Credentials>,
        previous: Option<&Session>,
    ) -> Result<Session, Error> {
        // A thread runs this to its end even if the request is dropped, so a refreshed token is
        // always stored.
        let credentials = credentials.clone();
        let last = previous.map(|session| session.credential.clone());
        let credential = tokio::task::spawn_blocking(move || credentials.obtain(last.as_deref()))
            .await
            .map_err(|error| error.to_string())
            .flatten()
            .map_err(Error::Credentials)?;
        let http = match previous {
            Some(previous) if previous.credential.identity == credential.identity => {
                previous.http.clone()
            }
            _ => {
                let mut settings = endpoint.settings.clone();
                settings.tls.identity = credential.identity.clone();
                dunnage_http::Client::new(&settings)
                    .map_err(|error| Error::Credentials(format!("cannot set up TLS: {error}")))?
                    .into()
            }
        };
        Ok(Session {
            credential: credential.into(),
            obtained: Instant::now(),
            http,
        })
    }
}

impl Silence {
    fn new(least: Duration) -> Silence {
        let millis = AtomicU64::new(least.as_millis() as u64);
        Silence { millis }
    }

    fn allowed(&self) -> Duration {
        Duration::from_millis(self.millis.load(Ordering::Relaxed)).min(MAX_SILENCE)
    }

    fn note_answer(&self, took: Duration) {
        (self.millis).fetch_max(2 * took.as_millis() as u64, Ordering::Relaxed);
    }
}
