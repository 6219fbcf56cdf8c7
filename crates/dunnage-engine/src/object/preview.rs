use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Severity};

use super::{Catalogs, Manifest, Objects};
use crate::write::Failure;
use crate::{Fallible, kinds, refusal};

const CURE: &str = "another change";

/// What the server says of a change that it was asked to try.
pub enum Preview {
    Accepted {
        /// What the object would be.
        after: Object,
        warnings: Vec<Diagnostic>,
    },
    /// The live object cannot become the manifest, though a new one could.
    Immutable {
        /// Whether its kind is one that is replaced unasked.
        is_disposable: bool,
        /// The refusal, to report where replacement is not allowed.
        errors: Vec<Diagnostic>,
    },
    /// Another resource of the same run may cure what stands in the way. The warnings name it, unless it is the CRD.
    Untried(Vec<Diagnostic>),
}

impl Objects {
    /// Writes nothing. With no `live` object it tries a creation, and a namesake is no obstacle, since that may be
    /// deleted first. Fails on what is wrong with the manifest in itself, and on a conflict.
    pub async fn preview(
        &self,
        manifest: &Manifest,
        live: Option<&Object>,
        catalogs: &Catalogs,
    ) -> Fallible<Preview> {
        let awaits_crd = catalogs.has_changing_crd(&manifest.object);
        match self.dry_run(manifest, live).await {
            Ok(Preview::Untried(_)) if awaits_crd => Ok(Preview::Untried(Vec::new())),
            Err(errors) if awaits_crd && errors.iter().all(|it| it.code == Code::Refused) => {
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
        &self,
        manifest: &Manifest,
        live: Option<&Object>,
    ) -> Fallible<Preview> {
        let wanted = match self.resolve(manifest).await? {
            Err(error) if error.code == Code::UnknownKind => {
                return Ok(Preview::Untried(refusal::as_untried(vec![error], CURE)));
            }
            resolved => resolved?,
        };
        let (writer, redactor) = (self.writer(manifest), manifest.redactor());
        let as_new = async || {
            writer
                .try_as_new(&wanted, &wanted.id.namespace)
                .await
                .map_err(Failure::from)
        };
        let outcome = match live {
            Some(live) => writer
                .rehearse(&wanted, Some(&manifest.existing(live)))
                .await
                .map(Some),
            None => as_new().await,
        };
        let failure = match (outcome, live) {
            (Ok(reply), _) => {
                let (after, said) = reply.map_or((wanted.object.clone(), Vec::new()), |it| {
                    (Object::new(it.body), it.warnings)
                });
                return Ok(Preview::Accepted {
                    after,
                    warnings: refusal::server_warnings(&said, &wanted.object, &redactor),
                });
            }
            (Err(failure), Some(live))
                if failure.refusal().is_some_and(refusal::is_immutable_change) =>
            {
                match as_new().await {
                    Ok(_) => {
                        let errors = failure.explain(&wanted.object, &redactor);
                        return Ok(Preview::Immutable {
                            is_disposable: kinds::is_disposable(live),
                            errors,
                        });
                    }
                    Err(failure) => failure,
                }
            }
            (Err(failure), _) => failure,
        };
        let is_curable = failure
            .refusal()
            .is_some_and(|it| !refusal::is_flaw(it) && !it.lacks_permission());
        let diagnostics = failure.explain(&wanted.object, &redactor);
        if is_curable {
            Ok(Preview::Untried(refusal::as_untried(diagnostics, CURE)))
        } else {
            Err(diagnostics)
        }
    }
}
