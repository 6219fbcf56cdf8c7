//! The Secret that holds a record.

use std::collections::BTreeSet;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunnage_cluster::{Client, Mode, Propagation};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node};
use jiff::Timestamp;

use super::{FORMAT, Record};
use crate::release::RECORD_PREFIX;
use crate::{Release, kinds};

const TYPE: &str = "dunnage/release";
const FORMAT_MARK: &str = "dunnage/format";
pub(super) const LOCK_MARK: &str = "dunnage/lock";
const APPLY_SET_ID: &str = "applyset.kubernetes.io/id";
const DATA_KEY: &str = "record";

/// A record as it was read.
#[derive(Clone)]
pub(crate) struct Stored {
    pub name: String,
    pub namespace: String,
    pub record: Record,
    pub version: String,
    pub lock: Option<String>,
    /// How long ago it was written, by the server's clock.
    pub age: Option<Duration>,
}

impl Stored {
    fn open(secret: &Object, now: Option<Timestamp>) -> Result<Stored, Diagnostic> {
        let problem =
            |text: &str| Diagnostic::error(Code::Record, format!("{} {text}", secret.id()));
        if secret.text(&["type"]) != TYPE {
            return Err(problem("is in the way: it is not a release's record")
                .help("choose another --name"));
        }
        let damaged = || {
            problem("holds a damaged record")
                .help("`dunnage forget` drops it; then apply with --adopt")
        };
        let format: u64 = secret
            .annotation(FORMAT_MARK)
            .and_then(|text| text.parse().ok())
            .ok_or_else(damaged)?;
        if format > FORMAT {
            let text = format!(
                "holds a record of format {format}, and this dunnage reads formats up to {FORMAT}"
            );
            return Err(problem(&text).help("a newer dunnage wrote it: upgrade"));
        }
        let packed = BASE64_STANDARD
            .decode(secret.text(&["data", DATA_KEY]))
            .ok();
        let writes = secret.root.items_at(&["metadata", "managedFields"]).iter();
        let written = writes
            .filter_map(|entry| entry.str_at(&["time"])?.parse::<Timestamp>().ok())
            .max();
        Ok(Stored {
            name: release_name(secret).into(),
            namespace: secret.namespace().into(),
            record: packed
                .and_then(|packed| Record::unpack(&packed))
                .ok_or_else(damaged)?,
            version: kinds::resource_version(secret).into(),
            lock: secret.annotation(LOCK_MARK).map(Into::into),
            age: now
                .zip(written)
                .and_then(|(now, written)| now.duration_since(written).try_into().ok()),
        })
    }
}

impl Release {
    pub(crate) async fn load(&self) -> Result<Option<Stored>, Diagnostic> {
        match self
            .client
            .send(&kinds::secrets().get(&self.record_id()))
            .await
        {
            Ok(reply) => Stored::open(&Object::new(reply.body), reply.date).map(Some),
            Err(error) if error.has_code(404) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The record's Secret, unopened, if it is one of ours.
    pub(crate) async fn record_secret(&self) -> Result<Option<Object>, Diagnostic> {
        Ok(self
            .client
            .get(&kinds::secrets(), &self.record_id())
            .await?
            .filter(|it| it.text(&["type"]) == TYPE))
    }

    /// Fails if the Secret has changed since it was read.
    pub(crate) async fn delete_record(&self, secret: &Object) -> Result<(), Diagnostic> {
        let precondition = ("resourceVersion", kinds::resource_version(secret));
        let request = kinds::secrets().delete(
            &secret.id(),
            precondition,
            Propagation::Background,
            Mode::Write,
        );
        match self.client.send(&request).await {
            Err(error) if !error.has_code(404) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Serves both to create the Secret and to patch it.
    pub(super) fn secret_for(&self, record: &Record) -> Node {
        let ids = || record.inventory.iter().map(super::Entry::id);
        let joined = |texts: BTreeSet<String>| texts.into_iter().collect::<Vec<_>>().join(",");
        let kinds = ids().map(|id| {
            format!("{}.{}", id.kind, id.group)
                .trim_end_matches('.')
                .to_owned()
        });
        let elsewhere = ids()
            .map(|id| id.namespace)
            .filter(|name| !name.is_empty() && name != self.namespace());
        let mut secret = Node::NULL;
        for (keys, value) in [
            (&["apiVersion"][..], "v1".to_owned()),
            (&["kind"], "Secret".into()),
            (&["type"], TYPE.into()),
            (&["metadata", "name"], self.record_id().name),
            (
                &["metadata", "labels", APPLY_SET_ID],
                self.apply_set.clone(),
            ),
            (&["data", DATA_KEY], BASE64_STANDARD.encode(record.pack())),
        ] {
            secret.set_at(keys, value);
        }
        for (annotation, value) in [
            (FORMAT_MARK, FORMAT.to_string()),
            (
                "applyset.kubernetes.io/tooling",
                concat!("dunnage/v", env!("CARGO_PKG_VERSION")).into(),
            ),
            (
                "applyset.kubernetes.io/contains-group-kinds",
                joined(kinds.collect()),
            ),
            (
                "applyset.kubernetes.io/additional-namespaces",
                joined(elsewhere.collect()),
            ),
        ] {
            secret.set_at(&["metadata", "annotations", annotation], value);
        }
        secret
    }
}

/// Every record in a namespace, or in all of them for "".
pub(crate) async fn stored_in(
    client: &Client,
    namespace: &str,
) -> Result<Vec<Result<Stored, Diagnostic>>, Diagnostic> {
    let secrets = client
        .list(
            kinds::secrets()
                .list(namespace)
                .with("fieldSelector", &format!("type={TYPE}")),
        )
        .await?;
    Ok(secrets
        .iter()
        .map(|secret| Stored::open(secret, None))
        .collect())
}

/// Names the release or other ApplySet that a member's label stands for. Where the user may not look in every
/// namespace, it looks in `nearby`.
pub(crate) async fn find_release(client: &Client, apply_set: &str, nearby: &str) -> Option<String> {
    for namespace in ["", nearby] {
        let request = kinds::secrets()
            .list(namespace)
            .labelled(&format!("{APPLY_SET_ID}={apply_set}"))
            .metadata_only();
        if let Ok(found) = client.list(request).await {
            return found.first().map(|secret| {
                format!(
                    "{:?} in namespace {:?}",
                    release_name(secret),
                    secret.namespace()
                )
            });
        }
    }
    None
}

/// Whether it stands for a release of ours, of kubectl's or of Helm's.
pub(crate) fn is_any_record(object: &Object) -> bool {
    object.label(APPLY_SET_ID).is_some()
        || (object.is_secret() && object.label("owner") == Some("helm"))
}

fn release_name(secret: &Object) -> &str {
    secret
        .name()
        .strip_prefix(RECORD_PREFIX)
        .unwrap_or(secret.name())
}
