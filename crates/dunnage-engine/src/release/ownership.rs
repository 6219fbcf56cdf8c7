//! Decides whether a live object is the release's to change.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Remedy};

use super::handle::Release;
use super::store::secret::find_release;
use crate::kinds;
use crate::object::fields::was_applied_by_us;
use crate::object::marks::{self, HOOK_OF, OtherOwner, ReleaseId};

/// What a release may do with a live object that has the name of one of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ownership {
    Ours,
    /// It may be taken over, if the user allows that.
    Adoptable,
    /// It is another's, and serves as it is.
    Shared,
    /// It is another release's hook, and holds nothing. Each release writes it in its turn, and
    /// deletes it only as its own.
    Borrowed,
    /// It is another's, and nothing lets us write it.
    Foreign,
}

/// Whether the record lists the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inventory {
    Lists,
    Lacks,
}

/// Judges the namesake of a member. The label alone proves nothing, since operators copy labels.
/// Nor does the inventory, since another release may have adopted the object.
pub(super) fn of_member(release: &ReleaseId, live: &Object, inventory: Inventory) -> Ownership {
    let is_listed = inventory == Inventory::Lists;
    let is_our_work = was_applied_by_us(live)
        || live.annotation(HOOK_OF) == Some(&release.apply_set)
        || (release.is_shared && release.has_marked(live) && marks::helm_release(live).is_some());
    let is_ours = if release.has_marked(live) {
        // These may outlive the record, or precede it.
        is_listed || (is_our_work && (kinds::holds_data(&live.id()) || kinds::is_kept(live)))
    } else {
        let is_anothers = matches!(
            marks::other_owner(live, Some(release)),
            Some(OtherOwner::Member(_) | OtherOwner::Hook(_))
        );
        is_our_work && !is_anothers && (is_listed || marks::is_hook(live))
    };
    if is_ours {
        Ownership::Ours
    } else {
        Ownership::Adoptable
    }
}

/// Judges the namesake of a chart's CRD. One that another release has stays that release's.
pub(super) fn of_chart_crd(release: &ReleaseId, live: &Object, inventory: Inventory) -> Ownership {
    match marks::other_owner(live, Some(release)) {
        Some(OtherOwner::Member(_)) => Ownership::Shared,
        // Helm leaves no marks of its own on these, and a new install by it drops our label.
        None if release.is_shared
            && (release.has_labelled(live) || inventory == Inventory::Lists) =>
        {
            Ownership::Ours
        }
        _ => of_member(release, live, inventory),
    }
}

/// Judges the namesake of a hook. Helm does not mark its hooks, so any hook with no owner counts as
/// ours.
pub(super) fn of_hook(release: &ReleaseId, live: &Object, inventory: Inventory) -> Ownership {
    let id = live.id();
    let is_ours = inventory == Inventory::Lists || release.has_marked(live) || marks::is_hook(live);
    // A Namespace or a CRD is never cleared away, so that it exists is all that a hook can want.
    let is_holder = kinds::is_namespace(&id) || kinds::is_crd(&id);
    match marks::other_owner(live, Some(release)) {
        Some(_) if is_holder => Ownership::Shared,
        Some(OtherOwner::Member(_) | OtherOwner::Helm(_)) => Ownership::Foreign,
        Some(OtherOwner::Hook(_)) if id.group == kinds::RBAC || id.is("", "ServiceAccount") => {
            Ownership::Borrowed
        }
        Some(OtherOwner::Hook(_)) => Ownership::Adoptable,
        // Writing the hook would undo the member, which is already there.
        None if is_holder && inventory == Inventory::Lists => Ownership::Shared,
        None if is_ours || is_holder => Ownership::Ours,
        None => Ownership::Adoptable,
    }
}

/// The error for a namesake that is `Foreign`, or `Adoptable` without the user's leave.
pub(super) async fn not_ours(
    release: &Release,
    desired: &Object,
    live: &Object,
    ownership: Ownership,
) -> Diagnostic {
    let other = match marks::other_owner(live, Some(&release.id)) {
        Some(OtherOwner::Member(apply_set) | OtherOwner::Hook(apply_set)) => {
            // A user who may not list every namespace's Secrets can still be told of a namesake.
            let namesake = ReleaseId::new(release.name(), live.namespace()).ok();
            match namesake.filter(|id| id.apply_set == apply_set) {
                Some(id) => Some((id.name, id.namespace)),
                None => find_release(&release.client, apply_set, release.namespace()).await,
            }
        }
        _ => None,
    };
    let owner = other
        .as_ref()
        .map(|(name, namespace)| (&**name, &**namespace));
    let namesake = (owner.or(marks::helm_release(live)))
        .filter(|&(name, namespace)| name == release.name() && namespace != release.namespace());
    let whose = match (owner, marks::helm_release(live)) {
        (Some((name, namespace)), _) => {
            format!("belongs to release {name:?} in namespace {namespace:?}")
        }
        (None, Some((name, _))) => format!("belongs to the Helm release {name:?}"),
        (None, None) => format!("is not part of release {:?}", release.name()),
    };
    let error = Diagnostic::error(
        Code::NotOurs,
        format!("{} already exists, and {whose}", desired.subject()),
    );
    desired.blame(match (namesake, ownership) {
        (Some((_, namespace)), _) => error.remedy(Remedy::UseNamespace {
            namespace: namespace.into(),
        }),
        (None, Ownership::Adoptable) => error.remedy(Remedy::Adopt),
        _ => error.help("a hook never takes another release's object: give it another name"),
    })
}

#[cfg(test)]
mod tests {
    use super::Inventory::{Lacks, Lists};
    use super::Ownership::{Adoptable, Borrowed, Foreign, Ours, Shared};
    use super::*;
    use crate::testing::sample;

    #[test]
    fn a_namesake_is_judged_by_its_marks_its_manager_and_the_inventory() {
        let release = ReleaseId::new("ours", "shop").unwrap();
        let applied = "managedFields: [{manager: dunnage, operation: Apply}]";
        let member_of =
            |set: &str| format!("labels: {{applyset.kubernetes.io/part-of: {set}}}, {applied}");
        let hook_of = |set: &str| {
            format!("annotations: {{helm.sh/hook: pre-install, dunnage/hook-of: {set}}}, {applied}")
        };
        let helms = "annotations: {meta.helm.sh/release-name: theirs}";
        let (ours, crd) = (member_of(&release.apply_set), "CustomResourceDefinition");
        for (story, kind, metadata, inventory, expected) in [
            ("a member", "Secret", &*ours, Lists, [Ours, Ours]),
            (
                "a copy of our label",
                "Secret",
                &ours,
                Lacks,
                [Adoptable, Ours],
            ),
            (
                "a claim that outlived the record",
                "PersistentVolumeClaim",
                &ours,
                Lacks,
                [Ours, Ours],
            ),
            (
                "a member that lost its label",
                "Secret",
                applied,
                Lists,
                [Ours, Ours],
            ),
            (
                "a provider's resource",
                "Secret",
                applied,
                Lacks,
                [Adoptable, Adoptable],
            ),
            (
                "an object made by hand",
                "Secret",
                "",
                Lacks,
                [Adoptable, Adoptable],
            ),
            (
                "a member that another adopted",
                "Secret",
                &member_of("theirs"),
                Lists,
                [Adoptable, Foreign],
            ),
            (
                "a member of Helm's",
                "Secret",
                helms,
                Lacks,
                [Adoptable, Foreign],
            ),
            (
                "our hook",
                "Secret",
                &hook_of(&release.apply_set),
                Lacks,
                [Ours, Ours],
            ),
            (
                "a hook of Helm's",
                "Secret",
                "annotations: {helm.sh/hook: test}",
                Lacks,
                [Adoptable, Ours],
            ),
            (
                "another's hook",
                "Secret",
                &hook_of("theirs"),
                Lacks,
                [Adoptable, Adoptable],
            ),
            (
                "another's binding",
                "RoleBinding",
                &hook_of("theirs"),
                Lacks,
                [Adoptable, Borrowed],
            ),
            ("our Namespace", "Namespace", &ours, Lists, [Ours, Shared]),
            (
                "another's Namespace",
                "Namespace",
                &member_of("theirs"),
                Lacks,
                [Adoptable, Shared],
            ),
            (
                "a Namespace made by hand",
                "Namespace",
                "",
                Lacks,
                [Adoptable, Ours],
            ),
        ] {
            let live = sample(kind, metadata, "");
            assert_eq!(
                [of_member, of_hook].map(|judge| judge(&release, &live, inventory)),
                expected,
                "{story}"
            );
        }
        let of_crd = |metadata| of_chart_crd(&release, &sample(crd, metadata, ""), Lacks);
        assert_eq!(
            [&*ours, "", &member_of("theirs")].map(of_crd),
            [Ours, Adoptable, Shared]
        );
    }
}
