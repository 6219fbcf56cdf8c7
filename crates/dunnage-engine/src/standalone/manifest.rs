//! One object, and how to apply it.

use std::sync::Arc;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible};
use tokio::time::Instant;

use super::last_applied::{self, LastApplied};
use crate::cluster::Cluster;
use crate::object::cause::is_deprecation;
use crate::object::desired::{Blanks, DesiredObject, encode_string_data};
use crate::object::fields::{IgnoreRule, MANAGER, is_deployment_tool};
use crate::object::refusal;
use crate::object::replace::ReplacePolicy;
use crate::object::scale::Companions;
use crate::object::write::{Existing, Writer};
use crate::sensitive::Redactor;

/// An object as its user wrote it, and how to apply it.
#[derive(Clone)]
pub struct Manifest {
    pub object: Object,
    /// An object of a namespaced kind goes here if it names no namespace.
    pub default_namespace: String,
    pub manager: Arc<str>,
    /// The manager that the resource last applied as, if it has another now. Its fields yield.
    pub former_manager: Option<String>,
    /// Whether all that the former manager has applied is this resource's, and passes to its
    /// manager.
    pub inherits: bool,
    pub force_conflicts: bool,
    pub ignored: Vec<IgnoreRule>,
    pub blanks: Blanks,
    pub replace: ReplacePolicy,
    /// Whether an update takes over the fields that another deployment tool applied.
    pub adopts: bool,
    pub last_applied: LastApplied,
    /// With this, an update goes by what the resource has declared before, and not only by what its
    /// manager holds.
    pub previous: Option<Object>,
    /// With this, a new null removes its field whoever holds it, as in a client-side apply.
    pub nulls: Option<Nulls>,
}

/// The object as it was written at the last apply and as it is now, each with its nulls.
#[derive(Clone)]
pub struct Nulls {
    pub before: Object,
    pub now: Object,
}

impl Manifest {
    pub fn new(object: Object, default_namespace: &str) -> Manifest {
        let (default_namespace, manager) = (default_namespace.into(), MANAGER.into());
        Manifest {
            object,
            default_namespace,
            manager,
            former_manager: None,
            inherits: false,
            force_conflicts: false,
            ignored: Vec::new(),
            blanks: Blanks::All,
            replace: ReplacePolicy::Disposable,
            adopts: false,
            last_applied: LastApplied::Ignored,
            previous: None,
            nulls: None,
        }
    }

    pub(super) async fn existing(
        &self,
        cluster: &Cluster,
        desired: &DesiredObject,
        live: &Object,
    ) -> Fallible<Existing> {
        let mut existing = Existing::new(live.clone(), self.adopts);
        existing
            .spare_replicas(cluster.client(), desired, Companions::Unknown)
            .await?;
        if self.last_applied != LastApplied::Ignored
            && let Some(previous) = last_applied::read(live)
        {
            if self.last_applied == LastApplied::Maintained {
                existing.prune_since(&previous, desired, |_| true);
                existing.keep_selector_keys(&[previous], desired);
            } else {
                existing.prune_since(&previous, desired, is_deployment_tool);
            }
        }
        if let Some(mut previous) = self.previous.clone() {
            if desired.object.is_secret() {
                encode_string_data(&mut previous.root);
            }
            existing
                .succeed(cluster.client(), &previous, desired)
                .await?;
        }
        if let Some(Nulls { before, now }) = &self.nulls {
            existing.clear_nulls(before, now, desired);
        }
        if let Some(former) = &self.former_manager {
            existing.overrule(former);
        }
        Ok(existing)
    }

    pub(super) fn redactor(&self) -> Redactor {
        Redactor::default().about(&self.object)
    }

    /// Deprecations get their own code, so that a front end can leave them out.
    pub(super) fn server_warnings(
        &self,
        texts: &[String],
        desired: &DesiredObject,
    ) -> Vec<Diagnostic> {
        let mut warnings = refusal::server_warnings(texts, &desired.object, &self.redactor());
        for (warning, _) in warnings
            .iter_mut()
            .zip(texts)
            .filter(|(_, text)| is_deprecation(text))
        {
            warning.code = Code::DeprecatedApi;
        }
        warnings
    }

    /// Waits until `deadline` for the kind to be served. The inner error is the manifest's.
    pub(super) async fn resolve(
        &self,
        cluster: &Cluster,
        deadline: Instant,
    ) -> Fallible<Result<DesiredObject, Diagnostic>> {
        let resolved = cluster
            .resolve(
                &self.object,
                &self.default_namespace,
                &self.ignored,
                deadline,
            )
            .await?;
        Ok(resolved.map(|mut desired| {
            desired.manager = self.manager.clone();
            desired.former_manager = self.former_manager.clone().filter(|_| self.inherits);
            desired.blanks = self.blanks.clone();
            if self.last_applied == LastApplied::Maintained {
                last_applied::write(&mut desired.object, &self.object);
            }
            desired
        }))
    }

    pub(super) fn writer<'a>(&self, cluster: &'a Cluster) -> Writer<'a> {
        Writer {
            client: cluster.client(),
            force_conflicts: self.force_conflicts,
        }
    }
}
