//! Sends requests, and repeats those that fail for a passing reason.

use std::sync::Arc;
use std::time::Duration;

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Node, Span, json};
use http::header::{RETRY_AFTER, WARNING};
use http::{HeaderMap, HeaderName, Response, StatusCode};

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::connection::{Connection, Destination};
use crate::credentials::Credentials;
use crate::endpoint::Endpoint;
use crate::error::{Error, Refusal};
use crate::pod::Pod;
use crate::recall::Recall;
use crate::request::{Delivery, Request, Resource};
use crate::retry::{Failure, Retries, Tries};
use crate::throttle::Throttle;
use crate::transport::{Session, Transport};
use crate::watch::{WatchEvent, parse_events};

const LONGEST_PAGE: usize = 2000;

#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    recall: Option<Arc<Recall<Reply>>>,
}

struct Shared {
    destination: Destination,
    transport: Transport,
    retries: Retries,
    /// The server budgets reads and writes apart, and so do we.
    reads: Throttle,
    writes: Throttle,
}

#[derive(Clone)]
pub struct Reply {
    pub body: Node,
    /// Whether the request made, or in a dry run would make, a new object.
    pub created: bool,
    pub warnings: Vec<String>,
}

impl Client {
    /// Finds the cluster and its credentials. Sends nothing to the cluster.
    pub async fn new(connection: &Connection) -> Result<Client, Diagnostic> {
        let (destination, endpoint, credentials) = Client::find(connection)?;
        Client::open(destination, endpoint, credentials).await
    }

    /// Like [`Client::new`], for a client that may go unused. There is none if that fails, or if it
    /// would run a plugin or refresh a token.
    pub async fn if_at_hand(connection: &Connection) -> Option<Client> {
        let found = Client::find(connection).ok();
        let (destination, endpoint, credentials) =
            found.filter(|(.., credentials)| credentials.are_at_hand())?;
        Client::open(destination, endpoint, credentials).await.ok()
    }

    fn find(connection: &Connection) -> Result<(Destination, Endpoint, Credentials), Diagnostic> {
        let choice = connection.choose(Pod::find().as_ref())?;
        let unusable = |cause| {
            let message = format!("cannot use context {:?}: {cause}", choice.context);
            Diagnostic::error(Code::Kubeconfig, message)
        };
        let endpoint = Endpoint::new(&choice.cluster, &choice.user).map_err(unusable)?;
        let credentials =
            Credentials::new(&choice.user, &choice.cluster, &endpoint).map_err(unusable)?;
        let destination = Destination {
            context: choice.context,
            server: endpoint.server.clone(),
            namespace: choice.namespace,
        };
        Ok((destination, endpoint, credentials))
    }

    async fn open(
        destination: Destination,
        endpoint: Endpoint,
        credentials: Credentials,
    ) -> Result<Client, Diagnostic> {
        let shared = Arc::new(Shared {
            transport: Transport::new(endpoint, credentials).await?,
            retries: Retries::new(&destination.server),
            destination,
            reads: Throttle::new(),
            writes: Throttle::new(),
        });
        Ok(Client {
            shared,
            recall: None,
        })
    }

    /// Gives a client whose clones share what they read of discovery, schemas and Secrets. It is
    /// for a process that writes nothing.
    pub fn sharing_reads(&self) -> Client {
        Client {
            shared: self.shared.clone(),
            recall: Some(Arc::new(Recall::new())),
        }
    }

    pub fn destination(&self) -> &Destination {
        &self.shared.destination
    }

    /// Starts to open connections for so many requests at once, which are about to come.
    pub async fn connect_ahead(&self, requests: usize) {
        self.shared.transport.connect_ahead(requests).await;
    }

    /// A request may be sent more than once, so a write must be safe to repeat or be marked
    /// [`Request::once`].
    pub async fn send(&self, request: &Request) -> Result<Reply, Error> {
        match self
            .recall
            .as_ref()
            .and_then(|recall| recall.place_of(request))
        {
            Some(place) => place.get_or_try_init(|| self.ask(request)).await.cloned(),
            None => self.ask(request).await,
        }
    }

    async fn ask(&self, request: &Request) -> Result<Reply, Error> {
        let (head, bytes) = self.exchange(request).await?.into_parts();
        let body = parse(&bytes).ok_or_else(|| Error::Unreadable {
            action: request.action.clone(),
        })?;

        let warnings = head.headers.get_all(WARNING).iter();
        Ok(Reply {
            body,
            created: head.status == StatusCode::CREATED,
            warnings: warnings
                .map(|value| warning_text(value.as_bytes()))
                .collect(),
        })
    }

    /// Reads a reply that is not JSON, such as [`Resource::log`] asks for.
    pub async fn text(&self, request: &Request) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(self.exchange(request).await?.body()).into())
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
        self.list_in_pages(request, LONGEST_PAGE, |_| ()).await
    }

    /// Like [`Client::list`], for no more than the first `size` objects.
    pub async fn first_page(&self, request: Request, size: usize) -> Result<Vec<Object>, Error> {
        let request = limited(request, size);
        Ok(take_items(&mut self.send(&request).await?.body, &request))
    }

    /// Like [`Client::list`], for large objects. `on_arrival` sees each before the next page is
    /// asked for.
    pub async fn list_in_pages(
        &self,
        request: Request,
        page_size: usize,
        on_arrival: impl Fn(&mut Object),
    ) -> Result<Vec<Object>, Error> {
        let first = limited(request.clone(), page_size);
        let (mut objects, mut next) = (Vec::new(), first.clone());
        loop {
            let mut page = match self.send(&next).await {
                // The continue token expired; a list in one piece needs none.
                Err(error) if error.has_code(410) => {
                    objects.clear();
                    self.send(&request).await?.body
                }
                reply => reply?.body,
            };
            for mut object in take_items(&mut page, &request) {
                on_arrival(&mut object);
                objects.push(object);
            }
            match page
                .str_at(&["metadata", "continue"])
                .filter(|token| !token.is_empty())
            {
                Some(token) => next = first.clone().with("continue", token),
                None => return Ok(objects),
            }
        }
    }

    /// Reads the whole of a short watch, such as [`Resource::watch`] asks for.
    pub async fn watch_events(&self, request: &Request) -> Result<Vec<WatchEvent>, Error> {
        parse_events(self.exchange(request).await?.body(), &request.action)
    }

    async fn exchange(&self, request: &Request) -> Result<Response<Vec<u8>>, Error> {
        match self.spawn(request).join_next().await {
            Some(Ok(outcome)) => outcome,
            _ => Err(self.shared.unreachable("the request was cancelled".into())),
        }
    }

    /// The work is a task of its own, so a caller that stops polling it holds up no other request.
    /// Dropping the set still cancels it.
    fn spawn(&self, request: &Request) -> JoinSet<Result<Response<Vec<u8>>, Error>> {
        let (shared, request) = (self.shared.clone(), request.clone());
        let mut task = JoinSet::new();
        task.spawn(async move {
            let Delivery::Urgent { patience } = request.delivery else {
                return shared.deliver(&request).await;
            };
            let outcome = timeout(patience, shared.deliver(&request)).await;
            outcome.unwrap_or_else(|_| {
                Err(shared.unreachable(format!("no answer in {} s", patience.as_secs())))
            })
        });
        task
    }
}

fn limited(list: Request, page_size: usize) -> Request {
    list.with("limit", &page_size.clamp(1, LONGEST_PAGE).to_string())
}

fn take_items(page: &mut Node, list: &Request) -> Vec<Object> {
    let typed = |mut item: Node| {
        if let Some(resource) = &list.resource {
            item.set_at(&["apiVersion"], resource.api_version.as_str());
            item.set_at(&["kind"], resource.kind.as_str());
        }
        Object::new(item)
    };
    let items = page.get_mut("items").and_then(Node::as_list_mut);
    items
        .into_iter()
        .flat_map(std::mem::take)
        .map(typed)
        .collect()
}

impl Shared {
    async fn deliver(&self, request: &Request) -> Result<Response<Vec<u8>>, Error> {
        let is_urgent = matches!(request.delivery, Delivery::Urgent { .. });
        let throttle = if request.is_read() {
            &self.reads
        } else {
            &self.writes
        };
        let (mut tries, mut rejected) = (Tries::default(), None::<Session>);
        loop {
            let admission = if is_urgent {
                throttle.bypass()
            } else {
                let admission = throttle.admit().await;
                self.retries.check_outage()?;
                admission
            };
            let session = self.transport.session(rejected.as_ref()).await?;
            let began = Instant::now();
            let outcome = (self.transport.attempt(&session, request, tries.are_any())).await;
            let failure = match outcome {
                Ok(response) if response.status().is_success() => {
                    admission.succeeded();
                    self.retries.note_success();
                    return Ok(response);
                }
                // A plugin or a file gets one chance to give a better credential.
                Ok(response) if response.status() == StatusCode::UNAUTHORIZED => {
                    match rejected.replace(session) {
                        None => continue,
                        Some(_) => return Err(self.unauthorized()),
                    }
                }
                Ok(response) => {
                    if response.status() == StatusCode::TOO_MANY_REQUESTS {
                        admission.throttled();
                    }
                    refused(&response, request)
                }
                Err(error) => Failure::Unanswered(error),
            };
            drop(admission);
            tries.note_failure(began.elapsed());
            sleep(
                self.retries
                    .pause_after(failure, request.delivery, &mut tries)?,
            )
            .await;
        }
    }

    fn unreachable(&self, cause: String) -> Error {
        let server = self.destination.server.clone();
        Error::Unreachable { server, cause }
    }

    fn unauthorized(&self) -> Error {
        let Destination {
            context, server, ..
        } = &self.destination;
        Error::Credentials(if server.starts_with("http://") {
            format!(
                "{server} wants credentials (401 Unauthorized), and those of context {context:?} are sent only over https"
            )
        } else {
            format!(
                "{server} rejected the credentials of context {context:?} (401 Unauthorized): they are expired or wrong"
            )
        })
    }
}

fn refused(response: &Response<Vec<u8>>, request: &Request) -> Failure {
    let refusal = Refusal::new(
        response.status().as_u16(),
        parse(response.body()).as_ref(),
        &String::from_utf8_lossy(response.body()),
        &request.action,
    );
    let seconds = header(response.headers(), RETRY_AFTER).and_then(|text| text.parse().ok());
    Failure::Refused {
        refusal: Box::new(refusal),
        retry_after: seconds.map(Duration::from_secs),
    }
}

fn parse(bytes: &[u8]) -> Option<Node> {
    json::parse(std::str::from_utf8(bytes).ok()?, Span::NONE).ok()
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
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
