//! A short name for all that a plan writes and deletes, by which it can be approved.
//!
//! It takes nothing from a dry run, so a user who may only read gets the same one. Secret text
//! enters it only together with a UID from the cluster, so whoever has the digest and the sources
//! cannot test a guess with them.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{FieldPath, Node, json};
use sha2::{Digest, Sha256};

use super::work::{Member, Operation, ReleaseNamespace, Work};
use crate::object::diff::unmasked_diff;
use crate::object::marks::ReleaseId;
use crate::object::write::Existing;
use crate::sensitive::{Redactor, taint};

const BODY_DIGITS: usize = 32;
const SEAL_DIGITS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlanDigest {
    body: String,
    /// Before a release has a record, the body leaves secret text out, and this covers it.
    seal: Option<String>,
}

/// What only users of the cluster know.
pub(in crate::release) enum DigestKey {
    /// This is the UID of the release's record, which all who can plan can read.
    Record(String),
    /// This is the UID of a Namespace, if the user may read it.
    Namespace(Option<String>),
}

/// The members and the hooks, with stand-ins for the time and for values that are yet to be drawn.
pub(in crate::release) struct SteadyRender<'a> {
    pub objects: &'a [Object],
    pub redactor: Redactor,
}

impl PlanDigest {
    /// The cluster deletes the `claims` along with the changes.
    pub(in crate::release) fn new<'a>(
        release: &ReleaseId,
        work: &Work,
        claims: impl Iterator<Item = &'a ObjectId>,
        steady: SteadyRender,
        key: &DigestKey,
    ) -> PlanDigest {
        let mut public = steps(work, &Counterparts::new(steady.objects));
        public.extend(claims.map(|claim| format!("delete {claim}")));
        public.push(release.apply_set.clone());
        let overwritten = overwritten(work, steady.objects);
        let whole = steady.objects.iter().map(|object| sorted(&object.root));
        let mut secret: Vec<String> = whole.chain(overwritten).collect();
        match key {
            DigestKey::Record(uid) => {
                secret.extend(public);
                PlanDigest {
                    body: hash(uid, secret, BODY_DIGITS),
                    seal: None,
                }
            }
            DigestKey::Namespace(uid) => {
                let redactor = steady.redactor.with_secrets(steady.objects.iter());
                let masked = steady.objects.iter().map(|object| redactor.object(object));
                let masked: Vec<String> = masked.map(|root| sorted(&root)).collect();
                let uid = uid.as_ref().filter(|_| masked != secret);
                public.extend(masked);
                PlanDigest {
                    body: hash("", public, BODY_DIGITS),
                    seal: uid.map(|uid| hash(uid, secret, SEAL_DIGITS)),
                }
            }
        }
    }

    /// Whether this is the digest of the same plan. A user who may not read the Namespace makes no
    /// seal.
    pub(in crate::release) fn agrees_with(&self, other: &PlanDigest) -> bool {
        let seals = self.seal.as_ref().zip(other.seal.as_ref());
        self.body == other.body && seals.is_none_or(|(ours, theirs)| ours == theirs)
    }
}

impl fmt::Display for PlanDigest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let seal = self.seal.as_deref().unwrap_or_default();
        write!(out, "{}{seal}", self.body)
    }
}

impl FromStr for PlanDigest {
    type Err = String;

    fn from_str(text: &str) -> Result<PlanDigest, String> {
        let text = text.trim().to_ascii_lowercase();
        let has_length = [BODY_DIGITS, BODY_DIGITS + SEAL_DIGITS].contains(&text.len());
        if !has_length || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err("this is not a plan's digest; a plan gives it on its last line".into());
        }
        let (body, seal) = text.split_at(BODY_DIGITS);
        Ok(PlanDigest {
            body: body.into(),
            seal: (!seal.is_empty()).then(|| seal.into()),
        })
    }
}

/// Objects by kind and name. Several namespaces may have one of each.
struct Counterparts<'a>(HashMap<(&'a str, &'a str), Vec<&'a Object>>);

impl<'a> Counterparts<'a> {
    fn new(objects: &'a [Object]) -> Counterparts<'a> {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for object in objects {
            let name = (object.kind(), object.name());
            by_name.entry(name).or_default().push(object);
        }
        Counterparts(by_name)
    }

    fn of(&self, object: &'a Object) -> Option<&'a Object> {
        let namesakes = self.0.get(&(object.kind(), object.name()))?;
        let is_alongside = |other: &&&Object| other.namespace() == object.namespace();
        let found = namesakes.iter().find(is_alongside).or(namesakes.first());
        found.copied()
    }

    /// An object whose name has a random part, or the time, is known by its kind alone.
    fn name(&self, object: &'a Object) -> String {
        match self.of(object) {
            Some(_) => format!("{:?}", object.id().to_string()),
            None => object.kind().into(),
        }
    }
}

/// Says what is done to which object. Only a dry run can tell an update from a replacement, or from
/// no change, so this has what is allowed in their place.
fn steps<'a>(work: &'a Work, steady: &Counterparts<'a>) -> Vec<String> {
    let mut steps = Vec::new();
    let options = &work.options;
    if work.namespace == ReleaseNamespace::Created {
        steps.push("create the namespace".into());
    }
    if options.force_conflicts {
        steps.push("force conflicts".into());
    }
    steps.extend(options.replace.iter().map(|id| format!("replace {id}")));
    for member in &work.members {
        let verb = match &member.operation {
            Operation::Create { .. } => "create",
            Operation::Share(_) => "share",
            operation if operation.existing().is_some_and(|live| live.is_adopted) => "adopt",
            _ => continue,
        };
        steps.push(format!("{verb} {}", steady.name(&member.desired.object)));
    }
    for hook in work.hooks() {
        let name = steady.name(hook.sent());
        steps.push(format!("{:?} {name} {:?}", hook.event, hook.deletions));
    }
    for removal in &work.removals {
        let uid = removal.deletion.live().text(&["metadata", "uid"]);
        let counts = &removal.deletion.cascade().counts;
        steps.push(format!("delete {} {uid} {counts:?}", removal.id));
    }
    steps
}

/// Gives the live values that the members are written over.
fn overwritten(work: &Work, steady: &[Object]) -> Vec<String> {
    let (rendered, steady) = (Counterparts::new(&work.rendered), Counterparts::new(steady));
    let mut values = Vec::new();
    for member in &work.members {
        let Member { desired, .. } = member;
        let existing = match &member.operation {
            Operation::Keep(live) => Existing::new(live.clone(), false),
            operation => match operation.existing() {
                Some(existing) => existing.clone(),
                None => continue,
            },
        };
        // Whether such a field differs from the live one is a matter of chance.
        let unsteady: Vec<FieldPath> = rendered
            .of(&desired.object)
            .zip(steady.of(&desired.object))
            .map(|(real, steady)| taint::differences(&real.root, Some(&steady.root)))
            .unwrap_or_default();
        let (after, has_status) = (existing.predict(desired), desired.resource.has_status);
        for field in unmasked_diff(&existing.object, &after, has_status) {
            if !unsteady
                .iter()
                .any(|path| field.path.0.starts_with(&path.0))
            {
                let before = field.before.as_ref().map(sorted);
                values.push(format!("{} {} {before:?}", desired.id, field.path));
            }
        }
    }
    values
}

/// JSON that is the same in whatever order a map's keys were written.
fn sorted(node: &Node) -> String {
    let mut value = serde_json::to_value(node).unwrap_or_else(|_| json::to_string(node).into());
    value.sort_all_objects();
    value.to_string()
}

/// The order of the parts does not count. The result is cut short, so it cannot be extended.
fn hash(key: &str, mut parts: Vec<String>, digits: usize) -> String {
    parts.sort_unstable();
    let mut hasher = Sha256::new();
    for part in [key].into_iter().chain(parts.iter().map(String::as_str)) {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let bytes = hasher.finalize();
    let bytes = bytes.iter().take(digits / 2);
    bytes.map(|byte| format!("{byte:02x}")).collect()
}
