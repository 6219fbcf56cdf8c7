//! Says which other changes may turn the server's refusal into consent. It errs towards few: a
//! refusal that nothing unblocks stops the apply before anything is written.

use dunnage_cluster::Refusal;
use dunnage_manifest::Object;
use dunnage_syntax::Node;

use crate::kinds::{self, ADMISSION, RBAC};
use crate::object::cause::Cause;

/// An object that the server has refused.
pub(super) struct Refused<'a> {
    object: &'a Object,
    message: &'a str,
    cause: Cause,
}

impl<'a> Refused<'a> {
    pub(super) fn new(object: &'a Object, refusal: &'a Refusal) -> Refused<'a> {
        Refused {
            object,
            message: &refusal.message,
            cause: Cause::of(refusal),
        }
    }

    pub(super) fn is_clash(&self) -> bool {
        self.cause == Cause::Allocated
    }

    /// Whether writing `other` may unblock it. `live` is what `other` is written over.
    pub(super) fn is_unblocked_by_write(&self, other: &Object, live: Option<&Object>) -> bool {
        let is_alongside = other.namespace() == self.object.namespace();
        let is_itself = is_alongside
            && other.name() == self.object.name()
            && other.is(self.object.group(), self.object.kind());
        if self.cause == Cause::NoPermission || is_itself {
            return false;
        }
        if self.cause == Cause::WebhookUnreachable && self.is_served_by(other) {
            return true;
        }
        if live.is_some_and(|live| self.clashes_with(live)) && !self.clashes_with(other) {
            return true;
        }
        match (other.group(), other.kind()) {
            (ADMISSION, _) => self.is_judged_by(other),
            (_, "CustomResourceDefinition") => {
                kinds::defines(other, self.object)
                    && (self.cause.is_flaw()
                        || matches!(
                            self.cause,
                            Cause::UndeclaredField | Cause::NotFound | Cause::ServerError
                        ))
            }
            ("", "Namespace") => {
                self.cause == Cause::PodSecurity && other.name() == self.object.namespace()
            }
            ("", "ServiceAccount") => {
                self.cause == Cause::AccountMissing && is_alongside && self.names(other)
            }
            ("", "ResourceQuota") => {
                matches!(
                    self.cause,
                    Cause::QuotaExceeded | Cause::QuotaUnmet | Cause::QuotaUncounted
                ) && is_alongside
                    && self.message.contains(other.name())
            }
            ("", "LimitRange") => {
                matches!(self.cause, Cause::LimitRange | Cause::QuotaUnmet) && is_alongside
            }
            (_, "PriorityClass" | "RuntimeClass") => {
                self.cause == Cause::ClassMissing && self.message.contains(other.name())
            }
            (_, "StorageClass") => {
                matches!(self.cause, Cause::Denied | Cause::NotFound)
                    && self.object.text(&["spec", "storageClassName"]) == other.name()
            }
            (RBAC, "Role" | "ClusterRole") => {
                let role = |field| self.object.text(&["roleRef", field]);
                matches!(self.cause, Cause::Escalation | Cause::NotFound)
                    && role("kind") == other.kind()
                    && role("name") == other.name()
            }
            _ => false,
        }
    }

    /// Whether deleting `other` first may unblock it.
    pub(super) fn is_unblocked_by_deletion(&self, other: &Object) -> bool {
        self.cause != Cause::NoPermission
            && ((other.group() == ADMISSION && self.is_judged_by(other))
                || self.clashes_with(other))
    }

    /// Whether the refusal came from this webhook configuration, policy or binding.
    fn is_judged_by(&self, admission: &Object) -> bool {
        if kinds::is_webhook_configuration(&admission.id()) {
            kinds::declares_webhook_in(admission, self.message)
        } else {
            self.names(admission)
        }
    }

    /// The message gives the webhook's URL, and so the namespace that its server runs in.
    fn is_served_by(&self, other: &Object) -> bool {
        let is_server = other.group() == "apps"
            || ["Service", "Secret", "Endpoints", "EndpointSlice"].contains(&other.kind());
        is_server
            && self
                .message
                .contains(&format!(".{}.svc", other.namespace()))
    }

    /// Whether `other` holds a node port, an address or a host name that the refused object asks
    /// for.
    fn clashes_with(&self, other: &Object) -> bool {
        let is_about_claims = match self.cause {
            Cause::Allocated => true,
            // An ingress controller's webhook names the Ingress that has the host.
            Cause::Denied => {
                self.message
                    .contains(&format!("{}/{}", other.namespace(), other.name()))
            }
            _ => false,
        };
        is_about_claims
            && other.is(self.object.group(), self.object.kind())
            && exclusive_values(self.object)
                .any(|value| exclusive_values(other).any(|held| held == value))
    }

    fn names(&self, other: &Object) -> bool {
        ['"', '\''].iter().any(|quote| {
            self.message
                .contains(&format!("{quote}{}{quote}", other.name()))
        })
    }
}

/// The values that only one Service or Ingress may have at a time.
fn exclusive_values(object: &Object) -> impl Iterator<Item = &Node> {
    let in_items = |list, field| {
        object
            .root
            .items_at(&["spec", list])
            .iter()
            .filter_map(move |item| item.get(field))
    };
    let in_spec = ["healthCheckNodePort", "clusterIP"]
        .into_iter()
        .filter_map(|field| object.root.at(&["spec", field]));
    let values = in_items("ports", "nodePort")
        .chain(in_items("rules", "host"))
        .chain(in_spec);
    values.filter(|value| {
        value.as_int().is_some_and(|port| port > 0)
            || value
                .as_str()
                .is_some_and(|text| !["", "None"].contains(&text))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{object, refusal, sample};

    fn service(name: &str, port: u16) -> Object {
        object(&format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{ports: [{{nodePort: {port}}}]}}}}"
        ))
    }

    #[test]
    fn a_refusal_waits_only_for_what_it_is_about() {
        let pod = sample("Pod", "", "");
        for (code, message, kind, expected) in [
            (
                403,
                r#"serviceaccount "it" not found"#,
                "ServiceAccount",
                true,
            ),
            (
                403,
                r#"serviceaccount "other" not found"#,
                "ServiceAccount",
                false,
            ),
            (403, "exceeded quota: it", "ResourceQuota", true),
            (403, "exceeded quota: it", "LimitRange", false),
            (
                403,
                "failed quota: small: must specify limits.cpu",
                "LimitRange",
                true,
            ),
            (
                500,
                "failed calling webhook: https://hook.shop.svc:443",
                "Deployment",
                true,
            ),
            (
                500,
                "failed calling webhook: https://hook.other.svc:443",
                "Deployment",
                false,
            ),
            (
                403,
                r#"User "it" cannot create serviceaccount"#,
                "ServiceAccount",
                false,
            ),
        ] {
            let refusal = refusal(code, "", message);
            assert_eq!(
                Refused::new(&pod, &refusal).is_unblocked_by_write(&sample(kind, "", ""), None),
                expected,
                "{message}"
            );
        }
    }

    #[test]
    fn a_node_port_is_freed_by_its_holder_alone() {
        let (new, refusal) = (
            service("new", 30001),
            refusal(
                422,
                "spec.ports[0].nodePort",
                "provided port is already allocated",
            ),
        );
        let refused = Refused::new(&new, &refusal);
        let (holder, other) = (service("old", 30001), service("old", 30002));
        assert_eq!(
            [&holder, &other].map(|live| refused.is_unblocked_by_deletion(live)),
            [true, false]
        );
        assert_eq!(
            [&other, &holder].map(|written| refused.is_unblocked_by_write(written, Some(&holder))),
            [true, false]
        );
    }
}
