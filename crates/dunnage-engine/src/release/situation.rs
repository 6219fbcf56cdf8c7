//! Reads all that a plan starts from, whatever its goal.

use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};
use futures::try_join;

use super::handle::Release;
use super::options::Options;
use super::plan::Baseline;
use super::reconcile::{Kinship, Past};
use super::store::{Entry, History, Record};
use crate::cluster::Cluster;
use crate::kinds;
use crate::object::cause::Cause;

/// What a plan does about a revision that Helm has begun and not ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HelmOperation {
    /// It is the error `locked`.
    Stops,
    /// It counts as failed.
    Passes,
}

pub(super) struct Situation<'a> {
    release: &'a Release,
    pub cluster: &'a Cluster,
    pub options: &'a Options,
    record: Option<&'a Record>,
    history: History,
    has_namespace: bool,
    helm_operation: HelmOperation,
}

impl<'a> Situation<'a> {
    pub(super) async fn read(
        release: &'a Release,
        cluster: &'a Cluster,
        record: Option<&'a Record>,
        options: &'a Options,
        helm_operation: HelmOperation,
    ) -> Fallible<Situation<'a>> {
        if let Some(record) = record {
            record.check_is_ours(release.name())?;
        }
        let near = record.map_or(0, |record| record.revision);
        let (_, history, has_namespace) = try_join!(
            async { Ok(cluster.discovery().await?) },
            async { Ok(History::read(release, near).await?) },
            async { Ok::<_, Diagnostic>(record.is_some() || has_namespace(release).await?) },
        )?;
        Ok(Situation {
            release,
            cluster,
            options,
            record,
            history,
            has_namespace,
            helm_operation,
        })
    }

    pub(super) fn kinship(&self) -> Kinship {
        Kinship::of(self.record, &self.history)
    }

    pub(super) fn may_adopt(&self) -> bool {
        self.options.adopt || self.options.adopt_helm_release
    }

    pub(super) fn apart(&self) -> Past {
        Past::apart(self.release, self.record, &self.history)
    }

    pub(super) async fn shared(&self) -> Result<Past, Diagnostic> {
        let past = Past::shared(self.release, self.cluster, self.record, &self.history).await?;
        match past.helm_is_busy() {
            Some(error) if self.helm_operation == HelmOperation::Stops => Err(error),
            _ => Ok(past),
        }
    }

    /// Gives the past for a goal that has no sources.
    pub(super) async fn existing(&self) -> Result<Past, Diagnostic> {
        let apart = self.apart();
        Ok(match self.kinship() {
            Kinship::Shared => self.shared().await?,
            Kinship::Namesake if apart.living().is_none() && self.may_adopt() => {
                self.shared().await?
            }
            Kinship::Namesake if apart.record.is_none() => return Err(self.needs_adoption()),
            Kinship::Namesake | Kinship::Former | Kinship::None => apart,
        })
    }

    pub(super) fn needs_adoption(&self) -> Diagnostic {
        let (name, namespace) = (self.release.name(), self.release.namespace());
        let message = format!(
            "the name belongs to the Helm release {name:?} in namespace {namespace:?}, which dunnage has not applied before"
        );
        Diagnostic::error(Code::NotOurs, message).remedy(Remedy::Adopt)
    }

    /// Gives the members from a chart's `crds/`, if the options keep them.
    pub(super) fn spared_crds(&self, past: &Past) -> Vec<Entry> {
        past.members(|entry| self.options.keep_chart_crds && entry.is_chart_crd)
    }

    pub(super) fn baseline<'b>(
        &'b self,
        past: &'b Past,
        spared: &'b [Entry],
        is_for_helm: bool,
    ) -> Baseline<'b> {
        Baseline {
            release: &past.release,
            cluster: self.cluster,
            options: self.options,
            record: past.record.as_ref(),
            history: &past.history,
            spared,
            is_for_helm,
            has_namespace: self.has_namespace,
        }
    }
}

/// A user who may not read the namespace is taken at their word.
async fn has_namespace(release: &Release) -> Result<bool, Diagnostic> {
    match release
        .client
        .get(&kinds::namespaces(), &release.id.namespace_id())
        .await
    {
        Ok(Some(namespace)) if kinds::is_terminating(&namespace) => {
            let message = format!(
                "the release's namespace {:?} is being deleted",
                release.namespace()
            );
            Err(Diagnostic::error(Code::NoNamespace, message).help("wait until it is gone"))
        }
        Ok(found) => Ok(found.is_some()),
        Err(error) if Cause::behind(&error) == Some(Cause::NoPermission) => Ok(true),
        Err(error) => Err(error.into()),
    }
}
