//! The repositories that `helm repo add` has recorded.

use std::path::PathBuf;

use dunnage_syntax::{Node, Remedy};

use crate::address::{Address, Credentials};
use crate::document::{self, text};
use crate::error::{Result, failure};
use crate::query::Access;
use crate::settings::Settings;
use crate::tls::Tls;

pub(crate) struct Entry {
    pub name: String,
    pub url: String,
    access: Access,
}

impl Entry {
    fn read(node: &Node) -> Option<Entry> {
        let flag = |field| node.get(field).and_then(Node::as_bool).unwrap_or(false);
        let file = |field| text(node, field).map(PathBuf::from);
        let password = text(node, "password").unwrap_or_default();
        let access = Access {
            credentials: text(node, "username").map(|username| Credentials { username, password }),
            pass_credentials: flag("pass_credentials_all"),
            tls: Tls {
                ca_file: file("caFile"),
                cert_file: file("certFile"),
                key_file: file("keyFile"),
                insecure_skip_verify: flag("insecure_skip_tls_verify"),
            },
            plain_http: false,
        };
        Some(Entry {
            name: text(node, "name")?,
            url: text(node, "url")?,
            access,
        })
    }

    pub fn is_at(&self, url: &str) -> bool {
        self.url.trim_end_matches('/') == url.trim_end_matches('/')
    }

    /// Whether a file's URL lies under the repository's.
    pub fn holds(&self, url: &str) -> bool {
        let (Ok(own), Ok(file)) = (Address::parse(&self.url), Address::parse(url)) else {
            return false;
        };
        file.as_str()
            .starts_with(&format!("{}/", own.as_str().trim_end_matches('/')))
    }
}

pub(crate) fn load(settings: &Settings) -> Result<Vec<Entry>> {
    let Some(file) = &settings.repository_config else {
        return Ok(Vec::new());
    };
    Ok(document::load(file)?
        .items_at(&["repositories"])
        .iter()
        .filter_map(Entry::read)
        .collect())
}

pub(crate) fn named(settings: &Settings, name: &str) -> Result<Entry> {
    load(settings)?
        .into_iter()
        .find(|entry| entry.name == name)
        .ok_or_else(|| {
            let file = settings
                .repository_config
                .as_ref()
                .map(|file| format!(" in {}", file.display()));
            failure(format!(
                "there is no chart repository named {name:?}{}",
                file.unwrap_or_default()
            ))
            .remedy(Remedy::NameRepository)
        })
}

/// What the user gave, with the gaps filled from a recorded repository.
pub(crate) fn access(entry: Option<Entry>, given: &Access) -> Access {
    let (given, recorded) = (
        given.clone(),
        entry.map(|entry| entry.access).unwrap_or_default(),
    );
    Access {
        credentials: given.credentials.or(recorded.credentials),
        pass_credentials: given.pass_credentials || recorded.pass_credentials,
        tls: Tls {
            ca_file: given.tls.ca_file.or(recorded.tls.ca_file),
            cert_file: given.tls.cert_file.or(recorded.tls.cert_file),
            key_file: given.tls.key_file.or(recorded.tls.key_file),
            insecure_skip_verify: given.tls.insecure_skip_verify
                || recorded.tls.insecure_skip_verify,
        },
        plain_http: given.plain_http,
    }
}
