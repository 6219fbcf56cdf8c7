//! Decides whether an object may be deleted, given what would go with it. It sends no request.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use dunnage_manifest::{Object, ObjectId};

use super::claims::may_take_claims;
use super::survey::Dependents;
use crate::kinds;
use crate::object::marks::{self, ReleaseId};

const MOST_CLAIMS_NAMED: usize = 20;

/// Why a deletion is asked for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// The object has left the sources, or its release is being destroyed.
    Prune,
    /// This manifest is to take the object's place.
    Replace(&'a Object),
    /// A hook's delete policy clears the object away.
    ClearHook,
}

/// Whether the user has allowed data to be deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DataPolicy {
    #[default]
    Protect,
    Delete,
}

/// Why an object is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RetainReason {
    /// It may hold data, or take these claims along, and deleting data was not allowed.
    Data {
        claims: Vec<ObjectId>,
    },
    KeepPolicy,
    /// Another release owns it.
    NotOurs,
    /// Deleting it would delete this too, which must stay.
    ProtectedDependent(String),
    /// It is the namespace that holds the release's record, which is still needed.
    HoldsRecord,
    /// What it would take along cannot be read, for this reason.
    Unreadable(String),
    ApiDown,
}

/// What a deletion takes along.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cascade {
    pub claims: Vec<ObjectId>,
    /// The number of other objects of each kind.
    pub counts: BTreeMap<String, usize>,
}

/// What the deleter is, and what it must spare.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub release: Option<&'a ReleaseId>,
    pub data: DataPolicy,
    /// These objects are desired, whether or not they exist yet.
    pub staying: &'a HashSet<ObjectId>,
}

impl Rules<'_> {
    /// Judges the object alone. What fails here needs no survey.
    pub(super) fn judge_object(self, live: &Object, purpose: Purpose) -> Result<(), RetainReason> {
        let is_hook = matches!(purpose, Purpose::ClearHook);
        // A hook's Job or Pod can run again only if the last one goes.
        if kinds::is_kept(live) && !(is_hook && kinds::runs_once(live) && marks::is_hook(live)) {
            return Err(RetainReason::KeepPolicy);
        }
        // A replacement follows an adoption, which is judged by itself.
        if !matches!(purpose, Purpose::Replace(_))
            && marks::other_owner(live, self.release).is_some()
        {
            return Err(RetainReason::NotOurs);
        }
        let holds_data = kinds::holds_data(&live.id()) || (is_hook && may_take_claims(live));
        if holds_data
            && (is_hook || (self.data == DataPolicy::Protect && !kinds::is_terminating(live)))
        {
            return Err(RetainReason::Data { claims: Vec::new() });
        }
        Ok(())
    }

    /// Judges what would go with the object.
    pub(super) fn judge_dependents(
        self,
        live: &Object,
        purpose: Purpose,
        dependents: &Dependents,
    ) -> Result<Cascade, RetainReason> {
        // What is yet to be created in it could not be, unless a successor takes its place.
        if matches!(purpose, Purpose::Prune)
            && let Some(needed) = self.needed_within(live)
        {
            return Err(RetainReason::ProtectedDependent(needed.to_string()));
        }
        let dependents = dependents
            .as_ref()
            .map_err(|why| RetainReason::Unreadable(why.clone()))?;
        if let Some(protected) = dependents
            .iter()
            .find_map(|dependent| self.protected_dependent(dependent))
        {
            return Err(RetainReason::ProtectedDependent(protected));
        }
        let cascade = Cascade::of(dependents);
        if !cascade.claims.is_empty()
            && (self.data == DataPolicy::Protect || matches!(purpose, Purpose::ClearHook))
        {
            return Err(RetainReason::Data {
                claims: cascade.claims,
            });
        }
        Ok(cascade)
    }

    /// Judges what the replacement of a resource's own object takes along. Nobody has said yet that
    /// a CRD's objects may go.
    pub(super) fn judge_replaced_resource(
        self,
        live: &Object,
        successor: &Object,
        dependents: &Dependents,
    ) -> Result<Cascade, RetainReason> {
        let cascade = self.judge_dependents(live, Purpose::Replace(successor), dependents)?;
        if kinds::is_crd(&live.id()) && !cascade.is_empty() && self.data == DataPolicy::Protect {
            return Err(RetainReason::Data { claims: Vec::new() });
        }
        Ok(cascade)
    }

    /// Finds a desired object that needs this Namespace or CRD.
    fn needed_within(self, live: &Object) -> Option<ObjectId> {
        let id = live.id();
        let within =
            |test: &dyn Fn(&&ObjectId) -> bool| self.staying.iter().filter(test).min().cloned();
        if kinds::is_namespace(&id) {
            within(&|other| other.namespace == id.name)
        } else if kinds::is_crd(&id) {
            let (group, kind) = kinds::defined_kind(live);
            within(&|other| other.is(group, kind))
        } else {
            None
        }
    }

    /// Names a dependent that must stay, and says why.
    fn protected_dependent(self, dependent: &Object) -> Option<String> {
        let id = dependent.id();
        let is_other_record = marks::is_record(dependent)
            && self
                .release
                .is_none_or(|release| !release.is_stored_in(dependent));
        if kinds::is_kept(dependent) {
            Some(format!("{id}, which has `helm.sh/resource-policy: keep`"))
        } else if is_other_record || marks::other_owner(dependent, self.release).is_some() {
            Some(format!("{id}, of another release"))
        } else {
            self.staying.contains(&id).then(|| id.to_string())
        }
    }
}

impl Cascade {
    pub(super) fn of(dependents: &[Object]) -> Cascade {
        let mut cascade = Cascade::default();
        // Events expire by themselves, and metrics are not stored.
        let is_lost = |id: &ObjectId| id.kind != "Event" && id.group != "metrics.k8s.io";
        for id in dependents.iter().map(Object::id).filter(is_lost) {
            if kinds::is_claim(&id) {
                cascade.claims.push(id);
            } else {
                *cascade.counts.entry(id.kind).or_default() += 1;
            }
        }
        cascade.claims.sort();
        cascade
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.counts.is_empty()
    }
}

/// Displays as `PersistentVolumeClaim shop/data, 3 Pod objects`.
impl fmt::Display for Cascade {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut parts: Vec<String> = self
            .claims
            .iter()
            .take(MOST_CLAIMS_NAMED)
            .map(ToString::to_string)
            .collect();
        if self.claims.len() > MOST_CLAIMS_NAMED {
            parts.push(format!(
                "{} more claims",
                self.claims.len() - MOST_CLAIMS_NAMED
            ));
        }
        let counted = |(kind, &count): (&String, &usize)| {
            format!("{count} {kind} object{}", if count == 1 { "" } else { "s" })
        };
        parts.extend(self.counts.iter().map(counted));
        out.write_str(&parts.join(", "))
    }
}

/// Displays as a clause about the object, such as "it may hold data".
impl fmt::Display for RetainReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            RetainReason::Data { claims } if claims.is_empty() => out.write_str("it may hold data"),
            RetainReason::Data { claims } => {
                write!(
                    out,
                    "deleting it would delete {}",
                    Cascade {
                        claims: claims.clone(),
                        ..Cascade::default()
                    }
                )
            }
            RetainReason::KeepPolicy => out.write_str("it has `helm.sh/resource-policy: keep`"),
            RetainReason::NotOurs => out.write_str("another release owns it"),
            RetainReason::ProtectedDependent(dependent) => {
                write!(out, "deleting it would delete {dependent}")
            }
            RetainReason::HoldsRecord => {
                out.write_str("deleting it would delete the release's record")
            }
            RetainReason::Unreadable(why) => {
                write!(out, "what it would take along cannot be read: {why}")
            }
            RetainReason::ApiDown => out.write_str("its API is not answering"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::DataPolicy::{Delete, Protect};
    use super::Purpose::{ClearHook, Prune, Replace};
    use super::*;
    use crate::testing::sample;

    const KEPT: &str = "annotations: {helm.sh/resource-policy: keep}";
    const THEIRS: &str = "labels: {applyset.kubernetes.io/part-of: theirs}";
    const CLAIM: &str = "PersistentVolumeClaim";
    const TAKES_CLAIMS: &str = "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [{}]}";

    /// Says what goes along, or why the object stays. `Hat shop/it` is desired if `is_hat_desired`.
    fn verdict(
        live: &Object,
        purpose: Purpose,
        data: DataPolicy,
        dependents: Dependents,
        is_hat_desired: bool,
    ) -> String {
        let release = ReleaseId::new("ours", "shop").unwrap();
        let staying = is_hat_desired
            .then(|| sample("Hat", "", "").id())
            .into_iter()
            .collect();
        let rules = Rules {
            release: Some(&release),
            data,
            staying: &staying,
        };
        match rules
            .judge_object(live, purpose)
            .and_then(|()| rules.judge_dependents(live, purpose, &dependents))
        {
            Ok(cascade) => format!("goes: {cascade}"),
            Err(reason) => format!("stays: {reason}"),
        }
    }

    #[test]
    fn an_object_is_judged_by_its_kind_and_its_marks() {
        let successor = sample("Secret", "", "");
        let kept_hook = "annotations: {helm.sh/resource-policy: keep, helm.sh/hook: pre-install}";
        let helms = |name| {
            format!(
                "annotations: {{meta.helm.sh/release-name: {name}, meta.helm.sh/release-namespace: shop}}"
            )
        };
        let (goes, data, kept) = (
            "goes: ",
            "stays: it may hold data",
            "stays: it has `helm.sh/resource-policy: keep`",
        );
        let theirs = "stays: another release owns it";
        for (kind, metadata, rest, purpose, policy, expected) in [
            ("Secret", "", "", Prune, Protect, goes),
            ("Secret", KEPT, "", Prune, Delete, kept),
            ("Secret", KEPT, "", Replace(&successor), Delete, kept),
            ("Secret", kept_hook, "", ClearHook, Delete, kept),
            ("Job", kept_hook, "", ClearHook, Protect, goes),
            ("Job", KEPT, "", ClearHook, Protect, kept),
            ("Secret", THEIRS, "", Prune, Delete, theirs),
            ("Secret", THEIRS, "", ClearHook, Delete, theirs),
            (
                "Secret",
                "annotations: {dunnage/hook-of: theirs}",
                "",
                ClearHook,
                Delete,
                theirs,
            ),
            ("Secret", &helms("theirs"), "", ClearHook, Delete, theirs),
            ("Secret", &helms("ours"), "", ClearHook, Protect, goes),
            (CLAIM, "", "", Prune, Protect, data),
            (CLAIM, "", "", Prune, Delete, goes),
            (CLAIM, "deletionTimestamp: now", "", Prune, Protect, goes),
            (CLAIM, "", "", Replace(&successor), Protect, data),
            (CLAIM, "", "", ClearHook, Delete, data),
            ("PersistentVolume", "", "", Prune, Protect, data),
            ("Namespace", "", "", ClearHook, Delete, data),
            ("CustomResourceDefinition", "", "", ClearHook, Delete, data),
            ("StatefulSet", "", TAKES_CLAIMS, ClearHook, Delete, data),
            ("StatefulSet", "", TAKES_CLAIMS, Prune, Protect, goes),
        ] {
            let live = sample(kind, metadata, rest);
            assert_eq!(
                verdict(&live, purpose, policy, Ok(Vec::new()), false),
                expected,
                "{kind} {metadata} {policy:?}"
            );
        }
    }

    #[test]
    fn a_holder_is_judged_by_what_would_go_with_it() {
        let crd = sample(
            "CustomResourceDefinition",
            "",
            "spec: {group: example.com, names: {kind: Hat}}",
        );
        let (namespace, set) = (
            kinds::namespace_named("shop"),
            sample("StatefulSet", "", TAKES_CLAIMS),
        );
        let with = |objects: &[(&str, &str)]| {
            Ok(objects
                .iter()
                .map(|(kind, metadata)| sample(kind, metadata, ""))
                .collect())
        };
        let loses = |what: &str| format!("stays: deleting it would delete {what}");
        let kept = ", which has `helm.sh/resource-policy: keep`";
        for (live, purpose, policy, dependents, is_hat_desired, expected) in [
            (
                &namespace,
                Prune,
                Delete,
                with(&[(CLAIM, ""), ("Pod", ""), ("Event", "")]),
                false,
                format!("goes: {CLAIM} shop/it, 1 Pod object"),
            ),
            (
                &namespace,
                Prune,
                Delete,
                with(&[(CLAIM, KEPT)]),
                false,
                loses(&format!("{CLAIM} shop/it{kept}")),
            ),
            (
                &namespace,
                Prune,
                Delete,
                with(&[("Pod", THEIRS)]),
                false,
                loses("Pod shop/it, of another release"),
            ),
            (
                &namespace,
                Prune,
                Delete,
                with(&[("Secret", "labels: {owner: helm}")]),
                false,
                loses("Secret shop/it, of another release"),
            ),
            (
                &namespace,
                Prune,
                Delete,
                with(&[]),
                true,
                loses("Hat shop/it"),
            ),
            (
                &namespace,
                Prune,
                Delete,
                Err("500".into()),
                false,
                "stays: what it would take along cannot be read: 500".into(),
            ),
            (
                &crd,
                Prune,
                Delete,
                with(&[("Hat", ""), ("Hat", "")]),
                false,
                "goes: 2 Hat objects".into(),
            ),
            (&crd, Prune, Delete, with(&[]), true, loses("Hat shop/it")),
            (
                &crd,
                Replace(&crd),
                Delete,
                with(&[]),
                true,
                "goes: ".into(),
            ),
            (
                &crd,
                Replace(&crd),
                Delete,
                with(&[("Hat", "")]),
                true,
                loses("Hat shop/it"),
            ),
            (
                &crd,
                Replace(&crd),
                Delete,
                with(&[("Hat", KEPT)]),
                false,
                loses(&format!("Hat shop/it{kept}")),
            ),
            (
                &set,
                Prune,
                Protect,
                with(&[(CLAIM, "")]),
                false,
                loses(&format!("{CLAIM} shop/it")),
            ),
            (
                &set,
                Prune,
                Delete,
                with(&[(CLAIM, "")]),
                false,
                format!("goes: {CLAIM} shop/it"),
            ),
            (
                &set,
                Prune,
                Delete,
                with(&[(CLAIM, KEPT)]),
                false,
                loses(&format!("{CLAIM} shop/it{kept}")),
            ),
        ] {
            assert_eq!(
                verdict(live, purpose, policy, dependents, is_hat_desired),
                expected
            );
        }
    }
}
