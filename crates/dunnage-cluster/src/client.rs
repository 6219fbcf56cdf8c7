//! Sends requests, and repeats those that fail for a passing reason.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Diagnostic, Node, Span, json};
use http::header::{ACCEPT, CONTENT_TYPE, DATE, RETRY_AFTER, USER_AGENT, WARNING};
use http::{HeaderMap, Response};
use http_body_util::BodyExt;
use jiff::Timestamp;
use kube_client::Config;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::error::with_causes;
use crate::request::Delivery;
use crate::retry::{Retries, Tries};
use crate::watch::{WatchEvent, parse_events};
use crate::{Connection, Destination, Error, Refusal, Request, Resource, credentials};

/// A little longer than the server's own limit on a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PAGE_SIZE: &str = "2000";

#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    config: Config,
    destination: Destination,
    transport: Mutex<Transport>,
    retries: Retries,
}

#[derive(Clone)]
struct Transport {
    client: kube_client::Client,
    /// The configuration, with a credential in the place of its plugin.
    settled: Arc<Config>,
    made: Instant,
    expires: Option<Timestamp>,
}

pub struct Reply {
    pub body: Node,
    /// Whether the request made, or in a dry run would make, a new object.
    pub created: bool,
    pub warnings: Vec<String>,
    /// The server's clock.
    pub date: Option<Timestamp>,
}

impl Client {
    /// Finds the cluster and its credentials. Sends nothing.
    pub async fn new(connection: &Connection) -> Result<Client, Diagnostic> {
        let (mut config, destination) = connection.resolve().await?;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let transport = Mutex::new(Transport::new(config.clone()).await?);
        let retries = Retries::new(&destination.server);
        Ok(Client(Arc::new(Shared {
            config,
            destination,
            transport,
            retries,
        })))
    }

    pub fn destination(&self) -> &Destination {
        &self.0.destination
    }

    /// A request may be sent more than once, so a write must be safe to repeat or be marked [`Request::once`].
    pub async fn send(&self, request: &Request) -> Result<Reply, Error> {
        let (head, bytes) = self.exchange(request).await?.into_parts();
        let body = parse(&bytes).ok_or_else(|| Error::Unreadable {
            action: request.action.clone(),
        })?;
        let date =
            header(&head.headers, DATE).and_then(|text| jiff::fmt::rfc2822::parse(text).ok());
        let warnings = head
            .headers
            .get_all(WARNING)
            .iter()
            .map(|value| warning_text(value.as_bytes()))
            .collect();
        Ok(Reply {
            body,
            created: head.status == 201,
            warnings,
            date: date.map(|date| date.timestamp()),
        })
    }

    pub async fn get(&self, resource: &Resource, id: &ObjectId) -> Result<Option<Object>, Error> {
        match self.send(&resource.get(id)).await {
            Ok(reply) => Ok(Some(Object::new(reply.body))),
            Err(error) if error.has_code(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Every page of a list. Its items get the `apiVersion` and `kind` that the server leaves out.
    pub async fn list(&self, request: Request) -> Result<Vec<Object>, Error> {
        let mut items = Vec::new();
        let mut next = request.clone().with("limit", PAGE_SIZE);
        loop {
            let mut page = match self.send(&next).await {
                // The continue token expired; a list in one piece needs none.
                Err(error) if error.has_code(410) => {
                    items.clear();
                    self.send(&request).await?.body
                }
                reply => reply?.body,
            };
            items.extend(
                page.get_mut("items")
                    .and_then(Node::as_list_mut)
                    .map(std::mem::take)
                    .unwrap_or_default(),
            );
            match page
                .str_at(&["metadata", "continue"])
                .filter(|token| !token.is_empty())
            {
                Some(token) => {
                    next = request
                        .clone()
                        .with("limit", PAGE_SIZE)
                        .with("continue", token)
                }
                None => break,
            }
        }
        if let Some(resource) = &request.resource {
            for item in &mut items {
                item.set_at(&["apiVersion"], resource.api_version.as_str());
                item.set_at(&["kind"], resource.kind.as_str());
            }
        }
        Ok(items.into_iter().map(Object::new).collect())
    }

    /// Reads the whole of a short watch, such as [`Resource::watch`] asks for.
    pub async fn watch_events(&self, request: &Request) -> Result<Vec<WatchEvent>, Error> {
        parse_events(self.exchange(request).await?.body(), &request.action)
    }

    async fn exchange(&self, request: &Request) -> Result<Response<Bytes>, Error> {
        let Shared {
            config,
            destination: Destination {
                context, server, ..
            },
            retries,
            ..
        } = &*self.0;
        let (mut tries, mut rejected) = (Tries::new(), None);
        loop {
            if !matches!(request.delivery, Delivery::Urgent { .. }) {
                retries.check_outage()?;
            }
            let transport = self.transport(rejected).await?;
            let (error, asked) = match transport.attempt(request).await {
                Ok(response) if response.status().is_success() => {
                    retries.note_success();
                    return Ok(response);
                }
                Ok(response) if response.status() == 401 => {
                    // A plugin gets one chance to give a better credential.
                    if rejected.replace(transport.made).is_none() && config.auth_info.exec.is_some()
                    {
                        continue;
                    }
                    return Err(Error::Credentials(format!(
                        "{server} rejected the credentials of context {context:?} (401 Unauthorized): they are expired or wrong"
                    )));
                }
                Ok(response) => {
                    let (text, status) = (
                        String::from_utf8_lossy(response.body()),
                        parse(response.body()),
                    );
                    let refusal = Refusal::new(
                        response.status().as_u16(),
                        status.as_ref(),
                        &text,
                        &request.action,
                    );
                    let asked =
                        header(response.headers(), RETRY_AFTER).and_then(|text| text.parse().ok());
                    (
                        Error::Refused(Box::new(refusal)),
                        asked.map(Duration::from_secs),
                    )
                }
                Err(cause) => (
                    Error::Unreachable {
                        server: server.clone(),
                        cause,
                    },
                    None,
                ),
            };
            match request.delivery {
                Delivery::Repeatable => {}
                Delivery::Once if error.has_code(429) => {}
                Delivery::Once | Delivery::Urgent { .. } => return Err(error),
            }
            sleep(retries.pause_after(error, asked, &mut tries)?).await;
        }
    }

    /// The transport to use. It is made anew if its credential has expired, or is the one that was `rejected`.
    async fn transport(&self, rejected: Option<Instant>) -> Result<Transport, Error> {
        let mut transport = self.0.transport.lock().await;
        let expired = transport
            .expires
            .is_some_and(|expires| expires <= Timestamp::now());
        if rejected == Some(transport.made)
            || (expired && transport.made.elapsed() > Duration::from_secs(1))
        {
            *transport = Transport::new(self.0.config.clone()).await?;
        }
        Ok(transport.clone())
    }
}

impl Transport {
    async fn new(mut config: Config) -> Result<Transport, Error> {
        let settled = tokio::task::spawn_blocking(move || {
            credentials::settle(&mut config).map(|expires| (config, expires))
        });
        let (config, expires) = settled
            .await
            .map_err(|error| error.to_string())
            .flatten()
            .map_err(Error::Credentials)?;
        let client = kube_client::Client::try_from(config.clone()).map_err(|error| {
            Error::Credentials(format!(
                "cannot use the kubeconfig's connection settings: {}",
                with_causes(&error)
            ))
        })?;
        Ok(Transport {
            client,
            settled: Arc::new(config),
            made: Instant::now(),
            expires,
        })
    }

    async fn attempt(&self, request: &Request) -> Result<Response<Bytes>, String> {
        let message = http::Request::builder()
            .method(request.method.clone())
            .uri(&request.url)
            .header(ACCEPT, request.accept)
            .header(CONTENT_TYPE, request.content_type)
            .header(USER_AGENT, concat!("dunnage/", env!("CARGO_PKG_VERSION")))
            .body(request.body.clone().into())
            .map_err(|error| error.to_string())?;
        let (client, patience) = match request.delivery {
            Delivery::Urgent { patience } => {
                let fresh = kube_client::Client::try_from(Config::clone(&self.settled));
                (fresh.map_err(|error| root_cause(&error))?, patience)
            }
            _ => (self.client.clone(), REQUEST_TIMEOUT),
        };
        let exchange = async {
            let (head, body) = client.send(message).await?.into_parts();
            Ok::<_, kube_client::Error>(Response::from_parts(
                head,
                body.collect().await?.to_bytes(),
            ))
        };
        match timeout(patience, exchange).await {
            Ok(outcome) => outcome.map_err(|error| root_cause(&error)),
            Err(_) => Err(format!("no answer in {} s", patience.as_secs())),
        }
    }
}

fn parse(bytes: &[u8]) -> Option<Node> {
    json::parse(std::str::from_utf8(bytes).ok()?, Span::NONE).ok()
}

fn header(headers: &HeaderMap, name: http::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The text in `299 - "text"`.
fn warning_text(header: &[u8]) -> String {
    let header = String::from_utf8_lossy(header);
    let quoted = header
        .find('"')
        .and_then(|start| serde_json::from_str(&header[start..]).ok());
    quoted.unwrap_or_else(|| header.into_owned())
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
