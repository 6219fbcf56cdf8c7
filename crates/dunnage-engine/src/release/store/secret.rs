//! The Secret that holds a record.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dunnage_cluster::{Client, Error, Mode, Propagation};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node, Remedy};

use super::record::{Entry, FORMAT, Record};
use crate::kinds;
use crate::object::marks::{APPLY_SET_ID, RECORD_PREFIX, ReleaseId};
use crate::release::handle::Release;

const TYPE: &str = "dunnage/release";
const FORMAT_MARK: &str = "dunnage/format";
pub(super) const LOCK_MARK: &str = "dunnage/lock";
const DATA_KEY: &str = "record";

/// A record as it was read.
#[derive(Clone)]
pub(crate) struct Stored {
    pub name: String,
    pub namespace: String,
    pub record: Record,
    pub uid: String,
    pub version: String,
    pub lock: Option<String>,
}

fn open(secret: &Object) -> Result<Stored, Diagnostic> {
    let problem = |text: &str| Diagnostic::error(Code::Record, format!("{} {text}", secret.id()));
    if !is_record(secret) {
        return Err(problem("is in the way: it is not a release's record")
            .remedy(Remedy::ChooseAnotherName));
    }
    let damaged = || problem("holds a damaged record").remedy(Remedy::ForgetRecord);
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
    Ok(Stored {
        name: release_name(secret).into(),
        namespace: secret.namespace().into(),
        record: packed
            .and_then(|packed| Record::unpack(&packed))
            .ok_or_else(damaged)?,
        uid: kinds::uid(secret).into(),
        version: kinds::resource_version(secret).into(),
        lock: secret.annotation(LOCK_MARK).map(Into::into),
    })
}

pub(crate) async fn load(release: &Release) -> Result<Option<Stored>, Diagnostic> {
    release
        .client
        .get(&kinds::secrets(), &release.id.record_id())
        .await?
        .as_ref()
        .map(open)
        .transpose()
}

/// Gives the record's Secret, unopened, if it is one of ours.
pub(crate) async fn get(release: &Release) -> Result<Option<Object>, Diagnostic> {
    Ok(release
        .client
        .get(&kinds::secrets(), &release.id.record_id())
        .await?
        .filter(is_record))
}

/// Fails if the Secret has changed since it was read.
pub(crate) async fn delete(client: &Client, secret: &Object) -> Result<(), Error> {
    let precondition = ("resourceVersion", kinds::resource_version(secret));
    let request = kinds::secrets().delete(
        &secret.id(),
        precondition,
        Propagation::Background,
        Mode::Write,
    );
    match client.send(&request).await {
        Err(error) if !error.has_code(404) => Err(error),
        _ => Ok(()),
    }
}

/// The result serves both to create the Secret and to patch it.
pub(super) fn encode(release: &ReleaseId, record: &Record) -> Node {
    let ids = || record.inventory.iter().map(Entry::id);
    let joined = |texts: BTreeSet<String>| texts.into_iter().collect::<Vec<_>>().join(",");
    let kinds = ids().map(|id| {
        format!("{}.{}", id.kind, id.group)
            .trim_end_matches('.')
            .to_owned()
    });
    let elsewhere = ids()
        .map(|id| id.namespace)
        .filter(|name| !name.is_empty() && *name != release.namespace);
    let mut secret = Node::NULL;
    for (keys, value) in [
        (&["apiVersion"][..], "v1".to_owned()),
        (&["kind"], "Secret".into()),
        (&["type"], TYPE.into()),
        (&["metadata", "name"], release.record_id().name),
        (
            &["metadata", "labels", APPLY_SET_ID],
            release.apply_set.clone(),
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
    secret.set_at(
        &["metadata", "ownerReferences"],
        record.owner_references.clone(),
    );
    secret
}

/// Gives every record in a namespace, or in all of them.
pub(crate) async fn list(
    client: &Client,
    namespace: Option<&str>,
) -> Result<Vec<Result<Stored, Diagnostic>>, Diagnostic> {
    let request = kinds::secrets()
        .list(namespace.unwrap_or_default())
        .with("fieldSelector", &format!("type={TYPE}"));
    Ok(client.list(request).await?.iter().map(open).collect())
}

/// Gives the name and the namespace of the release or other ApplySet that a mark stands for. Where
/// the user may not look in every namespace, it looks in `nearby`.
pub(crate) async fn find_release(
    client: &Client,
    apply_set: &str,
    nearby: &str,
) -> Option<(String, String)> {
    for namespace in ["", nearby] {
        let request = kinds::secrets()
            .list(namespace)
            .labelled(&format!("{APPLY_SET_ID}={apply_set}"))
            .metadata_only();
        if let Ok(found) = client.list(request).await {
            return found
                .first()
                .map(|secret| (release_name(secret).into(), secret.namespace().into()));
        }
    }
    None
}

fn is_record(secret: &Object) -> bool {
    secret.text(&["type"]) == TYPE
}

fn release_name(secret: &Object) -> &str {
    secret
        .name()
        .strip_prefix(RECORD_PREFIX)
        .unwrap_or(secret.name())
}
