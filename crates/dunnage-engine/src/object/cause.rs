//! Says why the server refused a write. The server gives most causes only in words, and they are
//! read here alone.

use dunnage_cluster::{Error, Refusal, StatusCause};

/// The server words a change to a field that cannot change in these ways.
const IMMUTABLE: [&str; 9] = [
    "immutable",
    "cannot change roleRef",
    "may not change",
    "may not be changed",
    "may not be updated",
    "may not be modified",
    "cannot be changed",
    "are forbidden",
    "can not be less than",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    NoPermission,
    /// The object is wrong in itself.
    Invalid,
    Immutable,
    /// Server-side apply refused the null that it made of an emptied map or list.
    EmptiedToNull,
    /// Another Service has the node port or the address.
    Allocated,
    /// The name is taken, or the object changed after it was read.
    Conflict,
    NamespaceMissing,
    NamespaceTerminating,
    AccountMissing,
    /// The PriorityClass or the RuntimeClass does not exist.
    ClassMissing,
    /// Something else does not exist, such as the kind or a binding's role.
    NotFound,
    /// The server's schema lacks a field, as it does for a moment after a CRD changes.
    UndeclaredField,
    /// The live object's `managedFields` name a version that its CRD no longer has.
    DroppedVersion,
    /// The object grants more than the user holds.
    Escalation,
    PodSecurity,
    LimitRange,
    QuotaExceeded,
    /// A quota needs an amount that the object does not give.
    QuotaUnmet,
    /// A new quota admits nothing until it is counted, and writes at once may collide over its
    /// count.
    QuotaUncounted,
    WebhookUnreachable,
    /// A webhook, a policy or another admission plugin said no.
    Denied,
    /// The server failed, and gave no verdict.
    ServerError,
}

impl Cause {
    pub(crate) fn of(refusal: &Refusal) -> Cause {
        let says = |words: &str| refusal.message.contains(words);
        let any_cause = |test: fn(&str) -> bool| {
            refusal.code == 422 && refusal.causes.iter().any(|cause| test(&cause.message))
        };
        let is_invalid =
            (refusal.code == 400 && !says("webhook")) || field_causes(refusal).next().is_some();
        // The first sign that shows decides.
        let signs = [
            (refusal.lacks_permission(), Cause::NoPermission),
            (refusal.is_webhook_failure(), Cause::WebhookUnreachable),
            (
                any_cause(|message| IMMUTABLE.iter().any(|words| message.contains(words))),
                Cause::Immutable,
            ),
            (
                any_cause(|message| {
                    message.contains("must be of type") && message.ends_with("\"null\"")
                }),
                Cause::EmptiedToNull,
            ),
            (
                says("convert CR") && says("invalid group/version"),
                Cause::DroppedVersion,
            ),
            (says("already allocated"), Cause::Allocated),
            (is_invalid, Cause::Invalid),
            (
                says("status unknown for quota")
                    || (refusal.code == 409 && refusal.about == "resourcequotas"),
                Cause::QuotaUncounted,
            ),
            (refusal.code == 409, Cause::Conflict),
            (
                refusal.code == 404 && refusal.about == "namespaces",
                Cause::NamespaceMissing,
            ),
            (says("being terminated"), Cause::NamespaceTerminating),
            (says("exceeded quota"), Cause::QuotaExceeded),
            (says("failed quota"), Cause::QuotaUnmet),
            (says("PodSecurity"), Cause::PodSecurity),
            (
                refusal.code == 403 && (says("usage per") || says("request ratio")),
                Cause::LimitRange,
            ),
            (says("attempting to grant"), Cause::Escalation),
            (says("not declared in schema"), Cause::UndeclaredField),
            (
                says("serviceaccount") && says("not found"),
                Cause::AccountMissing,
            ),
            (
                says("no PriorityClass") || (says("RuntimeClass") && says("not found")),
                Cause::ClassMissing,
            ),
            (refusal.code == 404 || says("not found"), Cause::NotFound),
            (refusal.code >= 500, Cause::ServerError),
        ];
        signs
            .into_iter()
            .find(|(shows, _)| *shows)
            .map_or(Cause::Denied, |(_, cause)| cause)
    }

    /// There is no cause if the server did not answer.
    pub(crate) fn behind(error: &Error) -> Option<Cause> {
        error.refusal().map(Cause::of)
    }

    /// Whether the object is wrong in itself, whatever admission would say of it.
    pub(crate) fn is_flaw(self) -> bool {
        matches!(
            self,
            Cause::Invalid | Cause::Immutable | Cause::EmptiedToNull
        )
    }

    /// Whether a namesake holds what a new object needs.
    pub(crate) fn is_clash(self) -> bool {
        matches!(
            self,
            Cause::Conflict | Cause::Allocated | Cause::QuotaExceeded | Cause::QuotaUncounted
        )
    }

    /// Whether the refusal may pass by itself, because what the object needs may be on its way.
    pub(crate) fn may_pass(self) -> bool {
        matches!(
            self,
            Cause::NamespaceMissing
                | Cause::NamespaceTerminating
                | Cause::AccountMissing
                | Cause::ClassMissing
                | Cause::NotFound
                | Cause::UndeclaredField
                | Cause::Escalation
                | Cause::QuotaUncounted
                | Cause::WebhookUnreachable
        )
    }

    /// Whether the server judged the object, and did not just fail to.
    pub(crate) fn is_verdict(self) -> bool {
        !matches!(
            self,
            Cause::NoPermission
                | Cause::WebhookUnreachable
                | Cause::UndeclaredField
                | Cause::DroppedVersion
                | Cause::ServerError
        )
    }
}

/// Whether one of the server's warnings says that an API or a field is on its way out.
pub(crate) fn is_deprecation(warning: &str) -> bool {
    warning.contains("deprecated")
}

/// The refusal's causes that name a field.
pub(super) fn field_causes(refusal: &Refusal) -> impl Iterator<Item = &StatusCause> {
    refusal
        .causes
        .iter()
        .filter(|cause| refusal.code == 422 && !["", "<nil>"].contains(&cause.field.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::refusal;

    #[test]
    fn each_of_the_servers_refusals_has_its_cause() {
        for (code, field, message, expected) in [
            (
                403,
                "",
                r#"User "ann" cannot patch resource "secrets""#,
                Cause::NoPermission,
            ),
            (
                422,
                "spec.selector",
                "Invalid value: field is immutable",
                Cause::Immutable,
            ),
            (
                422,
                "spec",
                "updates to statefulset spec for fields other than 'replicas' are forbidden",
                Cause::Immutable,
            ),
            (422, "spec.ports", "Required value", Cause::Invalid),
            (422, "spec.volume", "volume not found", Cause::Invalid),
            (
                422,
                "spec.tags",
                r#"spec.tags in body must be of type array: "null""#,
                Cause::EmptiedToNull,
            ),
            (
                422,
                "spec.ports[0].nodePort",
                "provided port is already allocated",
                Cause::Allocated,
            ),
            (400, "", "illegal base64 data", Cause::Invalid),
            (
                400,
                "",
                r#"admission webhook "a.example.com" denied the request"#,
                Cause::Denied,
            ),
            (
                422,
                "",
                "ValidatingAdmissionPolicy 'a' denied request",
                Cause::Denied,
            ),
            (409, "", r#"configmaps "a" already exists"#, Cause::Conflict),
            (
                403,
                "",
                "unable to create new content in namespace a because it is being terminated",
                Cause::NamespaceTerminating,
            ),
            (
                403,
                "",
                r#"serviceaccount "web" not found"#,
                Cause::AccountMissing,
            ),
            (
                403,
                "",
                "no PriorityClass with name high was found",
                Cause::ClassMissing,
            ),
            (
                403,
                "",
                r#"user "ann" is attempting to grant RBAC permissions not currently held"#,
                Cause::Escalation,
            ),
            (
                403,
                "",
                r#"violates PodSecurity "restricted:latest""#,
                Cause::PodSecurity,
            ),
            (
                403,
                "",
                "maximum cpu usage per Container is 1",
                Cause::LimitRange,
            ),
            (403, "", "exceeded quota: small", Cause::QuotaExceeded),
            (
                403,
                "",
                "failed quota: small: must specify limits.cpu",
                Cause::QuotaUnmet,
            ),
            (
                403,
                "",
                "status unknown for quota: small",
                Cause::QuotaUncounted,
            ),
            (
                404,
                "",
                "the server could not find the requested resource",
                Cause::NotFound,
            ),
            (
                500,
                "",
                r#"failed calling webhook "a": service "a" not found"#,
                Cause::WebhookUnreachable,
            ),
            (
                500,
                "",
                ".spec.size: field not declared in schema",
                Cause::UndeclaredField,
            ),
            (500, "", "etcdserver: request timed out", Cause::ServerError),
        ] {
            assert_eq!(
                Cause::of(&refusal(code, field, message)),
                expected,
                "{message}"
            );
        }
    }
}
