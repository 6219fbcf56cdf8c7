use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Severity};
use tokio::time::Instant;

use super::catalogs::Catalogs;
use super::manifest::Manifest;
use crate::cluster::Cluster;
use crate::object::cause::Cause;
use crate::object::refusal;
use crate::object::write::Failure;

const UNBLOCKER: &str = "another change";

/// What the server says of a change that it was asked to try.
pub enum Preview {
    Accepted {
        /// What the object would be.
        after: Object,
        warnings: Vec<Diagnostic>,
    },
    /// The live object cannot become the manifest, though a new one could.
    Immutable {
        /// The refusal, to report where replacement is not allowed.
        errors: Vec<Diagnostic>,
    },
    /// Another resource of the same run may cure what stands in the way. The warnings name it, unless it is the CRD.
    Untried(Vec<Diagnostic>),
}

/// Writes nothing. With no `live` object it tries a creation, and a namesake is no obstacle, since that may be
/// deleted first. Fails on what is wrong with the manifest in itself, and on a conflict.
pub async fn preview(
    cluster: &Cluster,
    manifest: &Manifest,
    live: Option<&Object>,
    catalogs: &Catalogs,
) -> Fallible<Preview> {
    let awaits_crd = catalogs.has_changing_crd(&manifest.object);
    match dry_run(cluster, manifest, live).await {
        Ok(Preview::Untried(_)) if awaits_crd => Ok(Preview::Untried(Vec::new())),
        Err(errors) if awaits_crd && errors.iter().all(|error| error.code == Code::Refused) => {
            Ok(Preview::Untried(Vec::new()))
        }
        // A preview is often made with credentials that only read.
        Err(mut errors) if errors.iter().all(|error| error.code == Code::Forbidden) => {
            errors.iter_mut().for_each(|error| {
                (error.severity, error.code) = (Severity::Warning, Code::Untried)
            });
            Ok(Preview::Untried(errors))
        }
        outcome => outcome,
    }
}

pub(super) async fn dry_run(
    cluster: &Cluster,
    manifest: &Manifest,
    live: Option<&Object>,
) -> Fallible<Preview> {
    let desired = match manifest.resolve(cluster, Instant::now()).await? {
        Err(error) if error.code == Code::UnknownKind => {
            return Ok(Preview::Untried(refusal::as_untried(
                vec![error],
                UNBLOCKER,
            )));
        }
        resolved => resolved?,
    };
    let (writer, redactor) = (manifest.writer(cluster), manifest.redactor());
    let as_new = async || {
        writer
            .try_as_new(&desired, &desired.id.namespace)
            .await
            .map_err(Failure::from)
    };
    let outcome = match live {
        Some(live) => writer
            .dry_run(&desired, Some(&manifest.existing(live)))
            .await
            .map(Some),
        None => as_new().await,
    };
    let failure = match (outcome, live) {
        (Ok(reply), _) => {
            let (after, said) = reply.map_or((desired.object.clone(), Vec::new()), |reply| {
                (Object::new(reply.body), reply.warnings)
            });
            return Ok(Preview::Accepted {
                after,
                warnings: refusal::server_warnings(&said, &desired.object, &redactor),
            });
        }
        (Err(failure), Some(_)) if failure.cause() == Some(Cause::Immutable) => {
            match as_new().await {
                Ok(_) => {
                    let errors = failure.explain(&desired.object, &redactor);
                    return Ok(Preview::Immutable { errors });
                }
                Err(failure) => failure,
            }
        }
        (Err(failure), _) => failure,
    };
    let may_be_unblocked = failure
        .cause()
        .is_some_and(|cause| !cause.is_flaw() && cause != Cause::NoPermission);
    let diagnostics = failure.explain(&desired.object, &redactor);
    if may_be_unblocked {
        Ok(Preview::Untried(refusal::as_untried(
            diagnostics,
            UNBLOCKER,
        )))
    } else {
        Err(diagnostics)
    }
}
