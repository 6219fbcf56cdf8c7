//! Has the server try a change.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy, Severity};
use tokio::time::Instant;

use super::catalogs::Catalogs;
use super::manifest::Manifest;
use crate::cluster::Cluster;
use crate::kinds;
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
    /// The live object cannot become the manifest, and the manifest's policy has it replaced.
    Replace,
    /// Another resource of the same run may cure what stands in the way.
    Untried {
        /// They name what stands in the way, unless it is the CRD.
        warnings: Vec<Diagnostic>,
        /// Whether that is only an object that does not exist yet, such as the namespace.
        lacks_dependency: bool,
    },
}

impl Preview {
    fn untried(warnings: Vec<Diagnostic>) -> Preview {
        Preview::Untried {
            warnings,
            lacks_dependency: false,
        }
    }
}

/// Writes nothing. With no `live` object it tries a creation, and a namesake is no obstacle, since
/// that may be deleted first. Fails on what is wrong with the manifest in itself, on a conflict,
/// and on a change that needs a replacement which the manifest's policy forbids.
pub async fn preview(
    cluster: &Cluster,
    manifest: &Manifest,
    live: Option<&Object>,
    catalogs: &Catalogs,
) -> Fallible<Preview> {
    let awaits_crd = catalogs.has_changing_crd(&manifest.object);
    match dry_run(cluster, manifest, live).await {
        Ok(Preview::Untried { .. }) if awaits_crd => Ok(Preview::untried(Vec::new())),
        Err(errors) if awaits_crd && errors.iter().all(|error| error.code == Code::Refused) => {
            Ok(Preview::untried(Vec::new()))
        }
        // A preview is often made with credentials that only read.
        Err(mut errors) if errors.iter().all(|error| error.code == Code::Forbidden) => {
            errors.iter_mut().for_each(|error| {
                (error.severity, error.code) = (Severity::Warning, Code::Untried)
            });
            Ok(Preview::untried(errors))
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
            return Ok(Preview::untried(refusal::as_untried(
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
            .dry_run(
                &desired,
                Some(&manifest.existing(cluster, &desired, live).await?),
            )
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
                warnings: manifest.server_warnings(&said, &desired),
            });
        }
        (Err(failure), Some(live)) if failure.cause() == Some(Cause::Immutable) => {
            match as_new().await {
                Ok(_) if manifest.replace.permits_resource(live) => return Ok(Preview::Replace),
                Ok(_) => {
                    return Err(unreplaceable(
                        failure.explain(&desired.object, &redactor),
                        live,
                    ));
                }
                Err(failure) => failure,
            }
        }
        (Err(failure), _) => failure,
    };
    let cause = failure.cause();
    let diagnostics = failure.explain(&desired.object, &redactor);
    match cause {
        Some(cause) if !cause.is_flaw() && cause != Cause::NoPermission => Ok(Preview::Untried {
            warnings: refusal::as_untried(diagnostics, UNBLOCKER),
            lacks_dependency: matches!(
                cause,
                Cause::NamespaceMissing
                    | Cause::AccountMissing
                    | Cause::ClassMissing
                    | Cause::NotFound
            ),
        }),
        _ => Err(diagnostics),
    }
}

/// Gives the refusal of a change to an immutable field, with the way to allow a replacement.
fn unreplaceable(errors: Vec<Diagnostic>, live: &Object) -> Vec<Diagnostic> {
    let remedy = Remedy::Replace {
        object: format!("{}/{}", live.kind(), live.name()),
        deletes_data: kinds::holds_data(&live.id()),
    };
    errors
        .into_iter()
        .map(|error| error.remedy(remedy.clone()))
        .collect()
}
