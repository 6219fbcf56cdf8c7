//! Repeats a write that the server refuses for a reason that may pass.

use std::time::Duration;

use dunnage_cluster::Refusal;
use dunnage_manifest::Object;
use tokio::time::{Instant, sleep};

use super::cause::Cause;
use super::write::Failure;
use crate::kinds;

pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// The server may take this long to act on a CRD, a role or a policy that it has just stored.
pub(crate) const SETTLING: Duration = Duration::from_secs(10);

/// What may yet end a refusal, and so for how long the write is repeated.
#[derive(Clone, Copy)]
pub(crate) enum Retry<'a> {
    /// Other resources, of which nothing is known, may bring what the object needs until this time.
    WhileOthersDeploy(Instant),
    /// All that the object needs has been written.
    InRelease {
        /// Until this time, the server may not have acted on it yet.
        settled: Instant,
        /// Until this time, a quota may be uncounted, or one of `webhooks` may be starting.
        deadline: Instant,
        webhooks: &'a [Object],
    },
}

impl Retry<'_> {
    fn is_due(self, refusal: &Refusal, now: Instant) -> bool {
        let cause = Cause::of(refusal);
        match self {
            Retry::WhileOthersDeploy(deadline) => cause.may_pass() && now < deadline,
            Retry::InRelease {
                settled,
                deadline,
                webhooks,
            } => {
                let is_starting = cause == Cause::WebhookUnreachable
                    && webhooks.iter().any(|configuration| {
                        kinds::declares_webhook_in(configuration, &refusal.message)
                    });
                (cause != Cause::NoPermission && now < settled)
                    || ((is_starting || cause == Cause::QuotaUncounted) && now < deadline)
            }
        }
    }
}

/// Calls `on_retry` before each pause.
pub(crate) async fn retry_write<T>(
    retry: Retry<'_>,
    write: impl AsyncFn() -> Result<T, Failure>,
    on_retry: impl Fn(Cause),
) -> Result<T, Failure> {
    loop {
        let outcome = write().await;
        let refusal = outcome.as_ref().err().and_then(Failure::refusal);
        let Some(cause) = refusal
            .filter(|refusal| retry.is_due(refusal, Instant::now()))
            .map(Cause::of)
        else {
            return outcome;
        };
        on_retry(cause);
        sleep(if cause == Cause::WebhookUnreachable {
            RETRY_PAUSE * 4
        } else {
            RETRY_PAUSE
        })
        .await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{object, refusal};

    #[test]
    fn a_refusal_is_retried_only_while_something_may_end_it() {
        let (now, later) = (Instant::now(), Instant::now() + SETTLING);
        let webhooks = [object(
            "{apiVersion: admissionregistration.k8s.io/v1, webhooks: [{name: own}]}",
        )];
        let ways = [
            Retry::WhileOthersDeploy(later),
            Retry::InRelease {
                settled: later,
                deadline: later,
                webhooks: &webhooks,
            },
            Retry::InRelease {
                settled: now,
                deadline: later,
                webhooks: &webhooks,
            },
            Retry::InRelease {
                settled: now,
                deadline: now,
                webhooks: &webhooks,
            },
        ];
        for (code, message, expected) in [
            (
                403,
                r#"User "ann" cannot create"#,
                [false, false, false, false],
            ),
            (403, "denied by a policy", [false, true, false, false]),
            (
                403,
                r#"serviceaccount "web" not found"#,
                [true, true, false, false],
            ),
            (
                500,
                r#"failed calling webhook "other""#,
                [true, true, false, false],
            ),
            (
                500,
                r#"failed calling webhook "own""#,
                [true, true, true, false],
            ),
            (403, "status unknown for quota", [true, true, true, false]),
        ] {
            assert_eq!(
                ways.map(|retry| retry.is_due(&refusal(code, "", message), now)),
                expected,
                "{message}"
            );
        }
    }
}
