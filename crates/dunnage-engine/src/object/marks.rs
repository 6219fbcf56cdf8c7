//! The labels and annotations that say whose an object is.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic};
use sha2::{Digest, Sha256};

use crate::kinds;

/// This label ties a member to its release's ApplySet.
pub(crate) const PART_OF: &str = "applyset.kubernetes.io/part-of";
/// This label makes a record the parent of its ApplySet.
pub(crate) const APPLY_SET_ID: &str = "applyset.kubernetes.io/id";
/// This annotation ties a hook to the ApplySet of the release that ran it.
pub(crate) const HOOK_OF: &str = "dunnage/hook-of";
pub(crate) const RECORD_PREFIX: &str = "dunnage.";
const LONGEST_NAME: usize = 253 - RECORD_PREFIX.len();

/// A release's valid name and namespace, and the marks that follow from them.
#[derive(Clone, Debug)]
pub(crate) struct ReleaseId {
    pub name: String,
    pub namespace: String,
    /// Charts know the release by this name. It differs from `name` only for a Pulumi chart.
    pub instance: String,
    pub apply_set: String,
}

/// Whose an object is, if it is another release's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OtherOwner<'a> {
    /// It is a member of this ApplySet.
    Member(&'a str),
    /// The release of this ApplySet ran it as a hook.
    Hook(&'a str),
    /// It is a member of the Helm release of this name.
    Helm(&'a str),
}

impl ReleaseId {
    pub(crate) fn new(name: &str, namespace: &str) -> Result<ReleaseId, Diagnostic> {
        let invalid = |what: &str, text: &str, limit: usize, marks: &str| {
            let help = format!(
                "use up to {limit} lower-case letters, digits and {marks}, with a letter or digit at each end"
            );
            Diagnostic::error(Code::Usage, format!("{text:?} is not a valid {what}")).help(help)
        };
        if name.len() > LONGEST_NAME || !name.split('.').all(is_dns_label) {
            return Err(invalid("release name", name, LONGEST_NAME, "`-` or `.`"));
        }
        if namespace.len() > 63 || !is_dns_label(namespace) {
            return Err(invalid("namespace", namespace, 63, "`-`"));
        }
        // The ApplySet convention hashes the parent's name, namespace, kind and group.
        let digest = Sha256::digest(format!("{RECORD_PREFIX}{name}.{namespace}.Secret."));
        let apply_set = format!("applyset-{}-v1", BASE64_URL_SAFE_NO_PAD.encode(digest));
        Ok(ReleaseId {
            name: name.into(),
            instance: name.into(),
            namespace: namespace.into(),
            apply_set,
        })
    }

    pub(crate) fn record_id(&self) -> ObjectId {
        kinds::secrets().id(&self.namespace, &format!("{RECORD_PREFIX}{}", self.name))
    }

    pub(crate) fn namespace_id(&self) -> ObjectId {
        kinds::namespace_id(&self.namespace)
    }

    /// The label selector that finds the release's members.
    pub(crate) fn selector(&self) -> String {
        format!("{PART_OF}={}", self.apply_set)
    }

    pub(crate) fn has_labelled(&self, object: &Object) -> bool {
        object.label(PART_OF) == Some(&self.apply_set)
    }
}

/// The other release whose marks the object has. For a deployer that is no release, every release
/// is another.
pub(crate) fn other_owner<'a>(
    object: &'a Object,
    us: Option<&ReleaseId>,
) -> Option<OtherOwner<'a>> {
    let is_other = |apply_set: &str| us.is_none_or(|us| us.apply_set != apply_set);
    if let Some(apply_set) = object.label(PART_OF) {
        return is_other(apply_set).then_some(OtherOwner::Member(apply_set));
    }
    // Controllers copy annotations to what they make, and those copies outlast an adoption.
    if !object
        .root
        .items_at(&["metadata", "ownerReferences"])
        .is_empty()
    {
        return None;
    }
    if let Some(apply_set) = object.annotation(HOOK_OF) {
        return is_other(apply_set).then_some(OtherOwner::Hook(apply_set));
    }
    let (name, namespace) = helm_release(object)?;
    let is_namesake = us.is_some_and(|us| us.instance == name && us.namespace == namespace);
    (!is_namesake).then_some(OtherOwner::Helm(name))
}

/// The name and the namespace of the Helm release that the object is marked with.
pub(crate) fn helm_release(object: &Object) -> Option<(&str, &str)> {
    let namespace = object.annotation("meta.helm.sh/release-namespace");
    Some((
        object.annotation("meta.helm.sh/release-name")?,
        namespace.unwrap_or(object.namespace()),
    ))
}

pub(crate) fn is_hook(object: &Object) -> bool {
    object.annotation("helm.sh/hook").is_some()
}

/// Whether the object stands for a release of ours, of kubectl's or of Helm's.
pub(crate) fn is_record(object: &Object) -> bool {
    object.label(APPLY_SET_ID).is_some()
        || (object.is_secret() && object.label("owner") == Some("helm"))
}

fn is_dns_label(text: &str) -> bool {
    let allowed =
        |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    !text.is_empty() && text.chars().all(allowed) && !text.starts_with('-') && !text.ends_with('-')
}
