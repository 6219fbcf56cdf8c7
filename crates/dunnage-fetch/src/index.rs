//! Chart repositories: an `index.yaml`, and the archives that it names.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use dunnage_syntax::url::redacted_if_url;
use dunnage_syntax::{Code, Diagnostic, Node, Remedy, spelling};
use http::StatusCode;

use crate::address::{Address, Credentials};
use crate::cache::{Cache, Digest, Shelf};
use crate::document::{self, text};
use crate::error::{Result, failure};
use crate::http::{Client, Limit, Request};
use crate::oci;
use crate::query::{Access, Archive, SOURCE_SIZE, Wanted, is_oci};
use crate::settings::Settings;

const INDEX_SIZE: Limit = Limit {
    name: "index size",
    bytes: 256 << 20,
};

/// Those that have been read, by address and credentials.
#[derive(Default)]
pub(crate) struct Indexes(Mutex<HashMap<Digest, Node>>);

impl Indexes {
    /// Gets the chart `name` from the repository at `url`.
    pub fn archive(
        &self,
        settings: &Settings,
        cache: &Cache,
        url: &str,
        name: &str,
        wanted: &Wanted,
        access: &Access,
    ) -> Result<Archive> {
        let repository = Address::parse(url)?;
        let credentials = access
            .credentials
            .as_ref()
            .or(repository.credentials.as_ref());
        let client = Client::new(&access.tls)?;
        let index = self.index(
            cache,
            &client,
            &repository.inside("index.yaml")?,
            credentials.map(Credentials::basic),
        )?;
        let versions = index.items_at(&["entries", name]);
        if versions.is_empty() {
            return Err(no_such_chart(&index, &repository, name));
        }
        let chart = format!("the chart {name:?} in {repository}");
        let offers = versions
            .iter()
            .filter_map(|entry| Some((text(entry, "version")?, entry)));
        let entry = wanted.choose(offers, &chart)?;
        let link = entry.items_at(&["urls"]).first().and_then(Node::as_str);
        let link =
            link.ok_or_else(|| failure(format!("{chart} has no URL to download it from")))?;
        if is_oci(link) {
            let credentials = credentials.filter(|_| access.pass_credentials).cloned();
            return oci::pull_listed(
                settings,
                cache,
                link,
                wanted,
                &Access {
                    credentials,
                    ..access.clone()
                },
            )
            .map(Archive::fresh);
        }
        let address = repository.inside(link)?;
        let credentials =
            credentials.filter(|_| access.pass_credentials || repository.may_share_with(&address));
        let request = Request::to(&address).signed(credentials.map(Credentials::basic));
        let listed = entry.str_at(&["digest"]).and_then(Digest::parse);
        if let Some(bytes) = listed.as_ref().and_then(|digest| cache.blob(digest)) {
            return Ok(Archive::fresh(bytes));
        }
        let bytes = client.get(&request)?.success()?.bytes(SOURCE_SIZE)?;
        let actual = Digest::of(&bytes);
        cache.write(Shelf::Blobs, &actual, &[&bytes]);
        // Helm never compares them, so a publisher who packs a chart again may not notice.
        let warning = listed.filter(|listed| *listed != actual).map(|listed| {
            let message = format!(
                "{address} has the digest {actual}, but its repository's index says {listed}"
            );
            Diagnostic::warning(Code::StaleDigest, message)
                .help("it was replaced after the index was written; tell its publisher")
        });
        Ok(Archive { bytes, warning })
    }

    fn index(
        &self,
        cache: &Cache,
        client: &Client,
        address: &Address,
        authorization: Option<String>,
    ) -> Result<Node> {
        let key = Digest::of_parts(&[
            address.as_str(),
            authorization.as_deref().unwrap_or_default(),
        ]);
        let mut indexes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = indexes.get(&key) {
            return Ok(index.clone());
        }
        let bytes = current(cache, client, address, authorization)?;
        let index = document::parse(&bytes, address);
        let index = index.and_then(|index| match index.get("entries") {
            Some(_) => Ok(index),
            None => Err(failure(format!(
                "{address} is not the index of a chart repository"
            ))),
        });
        let index = index.map_err(|error| error.help(NOT_A_REPOSITORY))?;
        indexes.insert(key, index.clone());
        Ok(index)
    }
}

/// Downloads an index, unless its server says that the cached one is current.
fn current(
    cache: &Cache,
    client: &Client,
    address: &Address,
    authorization: Option<String>,
) -> Result<Vec<u8>> {
    let key = Digest::of_parts(&[address.as_str()]);
    let stored = cache.read(Shelf::Indexes, &key).unwrap_or_default();
    let stored = unpack(&stored);
    let mut request = Request::to(address).signed(authorization).compressed();
    if let Some((tag, _)) = stored {
        request = request.header("if-none-match", tag);
    }
    let reply = client.get(&request)?;
    match (reply.status(), stored) {
        (StatusCode::NOT_MODIFIED, Some((_, bytes))) => Ok(bytes.to_vec()),
        (StatusCode::NOT_FOUND, _) => Err(reply.refusal().help(NOT_A_REPOSITORY)),
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
            Err(reply.refusal().remedy(Remedy::CheckLogin))
        }
        _ => {
            let tag = reply.header("etag").map(str::to_owned);
            let bytes = reply.success()?.bytes(INDEX_SIZE)?;
            if let Some(tag) = tag {
                let heading = format!("{} {tag}\n", Digest::of(&bytes));
                cache.write(Shelf::Indexes, &key, &[heading.as_bytes(), &bytes]);
            }
            Ok(bytes)
        }
    }
}

const NOT_A_REPOSITORY: &str =
    "the URL of a chart repository is that of the folder that holds its index.yaml";

/// The entity tag and the bytes of a cached index, if it is whole.
fn unpack(stored: &[u8]) -> Option<(&str, &[u8])> {
    let (heading, bytes) = stored.split_at(stored.iter().position(|&byte| byte == b'\n')? + 1);
    let (digest, tag) = str::from_utf8(heading).ok()?.trim_end().split_once(' ')?;
    (Digest::parse(digest)? == Digest::of(bytes)).then_some((tag, bytes))
}

fn no_such_chart(index: &Node, repository: &Address, name: &str) -> Diagnostic {
    let error = failure(format!(
        "{repository} has no chart named {:?}",
        redacted_if_url(name)
    ));
    let charts = index.get("entries").map_or(&[][..], Node::entries);
    let mut names = spelling::ranked(name, charts.iter().map(|(key, _)| &*key.name));
    names.truncate(5);
    if names.is_empty() {
        error
    } else {
        error.help(format!("the nearest names are {}", names.join(", ")))
    }
}
