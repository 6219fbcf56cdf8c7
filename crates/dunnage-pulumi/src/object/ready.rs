//! What is waited for, by pulumi-kubernetes' conventions.

use std::time::Duration;

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::condition::WaitCondition;
use dunnage_engine::object::readiness::Readiness;
use dunnage_engine::object::wait::Waiting;
use dunnage_engine::{kinds, standalone};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::declared::Declared;

fn conditions(declared: &Declared, live: &Object, timeout: Duration) -> Vec<WaitCondition> {
    let annotations = declared.annotations();
    let is_unawaited =
        kinds::is_custom(live.api_version()) && !declared.provider.config().awaits_custom_kinds;
    if annotations.skips_wait {
        Vec::new()
    } else if !annotations.conditions.is_empty() || is_unawaited {
        annotations.conditions
    } else {
        vec![WaitCondition::usable(live, timeout)]
    }
}

/// Whether it meets `pulumi.com/waitFor`, or without that, whether it is ready.
pub fn is_ready(declared: &Declared, live: &Object) -> bool {
    let mut conditions = declared.annotations().conditions;
    if conditions.is_empty() {
        conditions.push(WaitCondition::Ready);
    }
    WaitCondition::test_all(&conditions, live, Duration::ZERO) == Readiness::Ready
}

/// Gives the object as it was when it became ready.
pub async fn wait(
    declared: &Declared<'_>,
    cluster: &Cluster,
    written: &Object,
    timeout: Duration,
) -> Fallible<Object> {
    let observer = declared.reporter.observer();
    let waiting = Waiting {
        timeout,
        observer: &observer,
    };
    let placed = |diagnostics: Vec<Diagnostic>| -> Vec<Diagnostic> {
        let advised = |diagnostic: Diagnostic| {
            match diagnostic.code {
            Code::NoAddress => diagnostic.help("the annotation `pulumi.com/skipAwait` spares this wait, and `pulumi.com/waitFor` insists"),
            _ => diagnostic,
        }
        };
        diagnostics
            .into_iter()
            .map(|diagnostic| match diagnostic.path.clone() {
                Some(path) => declared.object.blame_field(path, diagnostic),
                None => advised(diagnostic).at(declared.object.span()),
            })
            .collect()
    };
    let conditions = conditions(declared, written, timeout);
    let ready = standalone::wait(cluster, written, &conditions, waiting)
        .await
        .map_err(placed)?;
    declared.reporter.warn(&placed(ready.warnings)).await;
    Ok(ready.object)
}
