//! When an object counts as ready.

use std::time::Duration;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::kinds;
use dunnage_engine::object::readiness::{Readiness, readiness};
use dunnage_engine::object::wait::Waiting;
use dunnage_engine::standalone;
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};

use tokio::time::Instant;

use super::condition::test;
use super::declared::Declared;

/// How long an Ingress or a load balancer that no controller has claimed is given to get an address.
const UNCLAIMED_FOR: Duration = Duration::from_secs(60);

impl Declared<'_> {
    pub(super) fn is_ready(&self, live: &Object) -> bool {
        let conditions = self.annotations().conditions;
        Readiness::Ready
            == if conditions.is_empty() {
                readiness(live)
            } else {
                test(&conditions, live)
            }
    }

    /// Gives the object as it was when it became ready.
    pub(super) async fn wait(
        &self,
        objects: &Cluster,
        live: &Object,
        timeout: Duration,
    ) -> Fallible<Object> {
        let (annotations, observer) = (self.annotations(), self.reporter.observer());
        let waiting = Waiting {
            timeout,
            observer: &observer,
        };
        let outcome = if annotations.skips_wait {
            Ok(live.clone())
        } else if !annotations.conditions.is_empty() {
            standalone::wait(
                objects,
                live,
                Some(&|object| test(&annotations.conditions, object)),
                waiting,
            )
            .await
        } else if kinds::is_custom(live.api_version())
            && !self.provider.config().awaits_custom_kinds
        {
            Ok(live.clone())
        } else if live.is("networking.k8s.io", "Ingress")
            || (live.is("", "Service") && is_load_balancer(live))
        {
            self.wait_for_address(objects, live, waiting).await
        } else if live.is("", "Secret")
            && live.text(&["type"]) == "kubernetes.io/service-account-token"
        {
            let test = |secret: &Object| match secret.text(&["data", "token"]) {
                "" => Readiness::Pending("it has no token".into()),
                _ => Readiness::Ready,
            };
            standalone::wait(objects, live, Some(&test), waiting).await
        } else {
            standalone::wait(objects, live, None, waiting).await
        };
        outcome.map_err(|errors| {
            errors
                .into_iter()
                .map(|error| error.at(self.object.span()))
                .collect()
        })
    }

    /// Programs export the address. But many clusters have nothing that gives one, and a controller that is at work
    /// shows it by a finalizer.
    async fn wait_for_address(
        &self,
        objects: &Cluster,
        live: &Object,
        waiting: Waiting<'_>,
    ) -> Fallible<Object> {
        let has_address = |object: &Object| {
            !object
                .root
                .items_at(&["status", "loadBalancer", "ingress"])
                .is_empty()
        };
        let gives_up = Instant::now() + UNCLAIMED_FOR.min(waiting.timeout / 2);
        let test = |object: &Object| {
            let is_claimed = !object.root.items_at(&["metadata", "finalizers"]).is_empty();
            match has_address(object) || (!is_claimed && Instant::now() >= gives_up) {
                true => Readiness::Ready,
                false => Readiness::Pending("it has no address".into()),
            }
        };
        let live = standalone::wait(objects, live, Some(&test), waiting).await?;
        if !has_address(&live) {
            let message = format!(
                "{} has no address, and no controller has claimed it",
                live.id()
            );
            let help = "the annotation `pulumi.com/skipAwait` spares this wait, and `pulumi.com/waitFor` insists";
            self.reporter
                .warn(&[self
                    .object
                    .blame(Diagnostic::warning(Code::NoAddress, message).help(help))])
                .await;
        }
        Ok(live)
    }
}

fn is_load_balancer(service: &Object) -> bool {
    service.text(&["spec", "type"]) == "LoadBalancer"
}
