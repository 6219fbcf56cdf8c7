//! Decides between nothing, an update and a replacement, and finds what the server would refuse.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::deletion::may_take_objects;
use dunnage_engine::object::replace::is_replacement_likely;
use dunnage_engine::standalone::{self, Catalogs, Manifest, Presence, Preview};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Severity, has_errors};

use super::arguments::Arguments;
use super::body::Body;
use super::fingerprint::FINGERPRINTS;
use super::schema::with_defaults;
use super::state::{IDENTITY, Memo, has_drifted, needs_write};
use crate::cty::Value;
use crate::lifecycle::preview_deletion;
use crate::postponement::may_pass_in_stand_in;
use crate::provider::Call;
use crate::resource::{Instance, Planned, pack};

/// These follow from the body.
const NAMES: [&str; 4] = ["api_version", "kind", "name", "namespace"];

pub async fn plan(call: &Call<'_>, prior: &Instance, config: &Value) -> Fallible<Planned> {
    let memo = Memo {
        successor: None,
        ..prior.memo().unwrap_or_default()
    };
    if config.is_null() {
        // Whatever goes wrong here is for the apply to report.
        _ = preview_removal(call, &prior.value.to_node(), &memo).await;
        return Ok(Planned {
            private: pack(&memo),
            ..Planned::new(Value::NULL, prior)
        });
    }
    let values = with_defaults(config.clone());
    let new = values.to_node();
    let arguments = Arguments::read(&new)?.following(&prior.value.to_node());
    let is_known = ["yaml_body", "override_namespace"]
        .iter()
        .all(|name| !new.is_unknown_at(&[name]));
    let body = is_known.then(|| Body::read(call, &new)).transpose()?;
    let values = match &body {
        Some(body) if !new.get("sensitive_fields").is_some_and(Node::has_unknown) => {
            body.describe(values)
        }
        Some(body) => unknown(body.describe(values), &["yaml_body_parsed"]),
        None => unknown(unknown(values, &NAMES), &["yaml_body_parsed"]),
    };
    let planner = Planner {
        call,
        arguments: &arguments,
        new: &new,
        prior,
        memo,
    };
    match (&body, prior.value.is_null()) {
        (_, true) => planner.create(values, body.as_ref()).await,
        (Some(body), false) => planner.update(values, body).await,
        (None, false) => Ok(planner.update_unseen(values)),
    }
}

/// Says what the deletion of the object takes along.
async fn preview_removal(call: &Call<'_>, state: &Node, memo: &Memo) -> Fallible<()> {
    let body = Body::read(call, state)?;
    if !Arguments::read(state)?.is_apply_only
        && may_take_objects(&body.object)
        && let Some(cluster) = call.cluster().await?
        && let Some(live) = memo.find(cluster, &body, state).await?.live()
    {
        preview_deletion(call, cluster, &live, None).await?;
    }
    Ok(())
}

fn unknown(values: Value, names: &[&str]) -> Value {
    names
        .iter()
        .fold(values, |values, name| values.with(name, Value::UNKNOWN))
}

fn as_new(values: Value) -> Value {
    unknown(unknown(values, &IDENTITY), &FINGERPRINTS)
}

struct Planner<'a> {
    call: &'a Call<'a>,
    arguments: &'a Arguments,
    /// The configuration, with its defaults.
    new: &'a Node,
    prior: &'a Instance,
    memo: Memo,
}

impl Planner<'_> {
    async fn create(self, values: Value, body: Option<&Body>) -> Fallible<Planned> {
        if let Some(body) = body {
            let cluster = self.cluster().await;
            let manifest = self.checked(cluster, body, None).await?;
            if let Some((cluster, manifest)) = cluster.zip(manifest) {
                self.try_creation(cluster, body, &manifest).await?;
            }
        }
        let named = body.map_or(Object::new(Node::NULL), Body::placed);
        let mut successor = self.arguments.as_successor(&named);
        // Terraform plans any other replacement as an update first, and passes that plan's private
        // state on.
        successor.is_retry = self.prior.private.is_empty();
        Ok(Planned {
            private: pack(&Memo {
                successor: Some(successor),
                ..self.memo
            }),
            ..Planned::new(as_new(values), self.prior)
        })
    }

    /// A namesake is taken over, unless this run deletes it first. So either may be what works.
    async fn try_creation(
        &self,
        cluster: &Cluster,
        body: &Body,
        manifest: &Manifest,
    ) -> Fallible<()> {
        let object = body.placed();
        let live = cluster
            .get(
                object.api_version(),
                object.kind(),
                object.namespace(),
                object.name(),
            )
            .await;
        let Some(live) = live.ok().flatten() else {
            return self.try_write(cluster, manifest, None).await.map(drop);
        };
        if self.prior.private.is_empty() {
            let warning = Diagnostic::warning(Code::Exists, "An object exists already");
            let help = format!(
                "Unless this run deletes it first, {} is taken over.",
                live.id()
            );
            self.call.report([warning.help(help)]);
        }
        if let Err(errors) = self.try_write(cluster, manifest, Some(&live)).await {
            self.try_write(cluster, manifest, None)
                .await
                .map_err(|_| errors)?;
        }
        Ok(())
    }

    /// As in the original, an unknown body is taken to name the same object.
    fn update_unseen(&self, values: Value) -> Planned {
        if self.arguments.force_new {
            return Planned {
                replacement: Some(&["yaml_body_parsed"]),
                ..Planned::new(as_new(values), self.prior)
            };
        }
        let mut values = self.in_place(self.kept(values, &NAMES));
        if self.arguments.upgrades_api_version {
            values = unknown(values, &["api_version", "id"]);
        }
        Planned::new(values, self.prior)
    }

    async fn update(&self, values: Value, body: &Body) -> Fallible<Planned> {
        let old = self.prior.value.to_node();
        let unchanged = self.kept(self.kept(values.clone(), &IDENTITY), &FINGERPRINTS);
        let is_intact =
            !has_drifted(&old) && !self.memo.is_unfinished && old.get("uid") == old.get("live_uid");
        if is_intact && unchanged.to_node() == old {
            self.call.report(
                body.second
                    .iter()
                    .map(|second| as_warning(further_document(second))),
            );
            return Ok(Planned::new(unchanged, self.prior));
        }
        let old_body = Body::read(self.call, &old)?;
        let is_forced =
            self.arguments.force_new && old.get("yaml_body") != self.new.get("yaml_body");
        let mut in_place = self.in_place(values.clone());
        if body.object.api_version() != old_body.object.api_version() {
            in_place = unknown(in_place, &["id"]);
        }
        if !is_forced && !needs_write((&old, &old_body), (self.new, body)) {
            return Ok(Planned::new(in_place, self.prior));
        }

        let cluster = self.cluster().await;
        let presence = match cluster {
            Some(cluster) => self.memo.find(cluster, &old_body, &old).await?,
            None => Presence::Absent,
        };
        let is_done = matches!(presence, Presence::Done(_));
        let live = presence.live();
        let replacement: &[&str] = match self.renamed(&old_body, body, live.as_ref()) {
            Some(argument) => argument,
            None if is_forced => &["yaml_body"],
            None if is_done && old_body.object == body.object => {
                return Ok(Planned::new(in_place, self.prior));
            }
            // Terraform heeds only a path that changes, and `uid` then does.
            None if is_done
                || self
                    .is_immutable(cluster, &old_body, body, live.as_ref())
                    .await? =>
            {
                &["uid"]
            }
            None => return Ok(Planned::new(in_place, self.prior)),
        };
        if let Some((cluster, live)) = cluster.zip(live).filter(|_| !self.arguments.is_apply_only) {
            let successor = self.arguments.as_successor(&body.placed());
            preview_deletion(self.call, cluster, &live, Some(&successor)).await?;
        }
        Ok(Planned {
            replacement: Some(replacement),
            ..Planned::new(as_new(values), self.prior)
        })
    }

    fn kept(&self, values: Value, names: &[&str]) -> Value {
        names.iter().fold(values, |values, name| {
            values.with(name, self.prior.value.get(name).clone())
        })
    }

    fn in_place(&self, values: Value) -> Value {
        let uid = self.prior.value.get("live_uid").clone();
        unknown(self.kept(values, &IDENTITY), &FINGERPRINTS).with("uid", uid)
    }

    /// Gives the attribute by which the body names another object than it did.
    fn renamed(
        &self,
        old: &Body,
        new: &Body,
        live: Option<&Object>,
    ) -> Option<&'static [&'static str]> {
        let (old, new) = (old.placed(), new.placed());
        let is_namespaced = match live {
            Some(live) => !live.namespace().is_empty(),
            None => {
                Catalogs::built_in().is_namespaced(old.api_version(), old.kind()) != Some(false)
            }
        };
        // The original loses sight of an object whose version is no longer served, and so keeps it.
        let is_unserved = live.is_some_and(|live| live.api_version() != old.api_version());
        let is_upgrade =
            (self.arguments.upgrades_api_version || is_unserved) && old.group() == new.group();
        if old.kind() != new.kind() {
            Some(&["kind"])
        } else if old.name() != new.name() {
            Some(&["name"])
        } else if is_namespaced && old.namespace() != new.namespace() {
            Some(&["namespace"])
        } else if old.api_version() != new.api_version() && !is_upgrade {
            Some(&["api_version"])
        } else {
            None
        }
    }

    /// Says whether the object cannot be updated, and is to be replaced for that.
    async fn is_immutable(
        &self,
        cluster: Option<&Cluster>,
        old: &Body,
        new: &Body,
        live: Option<&Object>,
    ) -> Fallible<bool> {
        let manifest = self.checked(cluster, new, Some(old)).await?;
        let verdict = match (cluster, live, manifest) {
            (Some(cluster), Some(live), Some(manifest)) => {
                self.try_write(cluster, &manifest, Some(live)).await?
            }
            _ => None,
        };
        Ok(verdict.unwrap_or_else(|| is_replacement_likely(&old.object, &new.object)))
    }

    /// The original plans with no cluster at all, so no failure to reach it stops a plan.
    async fn cluster(&self) -> Option<&Cluster> {
        let reach = async {
            let Some(cluster) = self.call.cluster_if_up().await? else {
                return Ok(None);
            };
            cluster.identity().await.map(|_| Some(cluster))
        };
        reach.await.unwrap_or_else(|error: Diagnostic| {
            let warning = Diagnostic::warning(Code::NoCluster, "Planned without the cluster");
            self.call.report([warning.help(&error.message)]);
            None
        })
    }

    /// Gives what the server is to try, if enough is known and the schema has no objection.
    async fn checked(
        &self,
        cluster: Option<&Cluster>,
        body: &Body,
        old: Option<&Body>,
    ) -> Fallible<Option<Manifest>> {
        let is_edited =
            old.is_none_or(|old| old.object != body.object || old.second != body.second);
        if let Some(second) = body.second.as_ref().filter(|_| is_edited) {
            return Err(further_document(second).into());
        }
        let (sent, mut found) = body.checked(self.call, cluster, self.arguments).await?;
        let has = |code, found: &[Diagnostic]| {
            found
                .iter()
                .any(|error| error.is_error() && error.code == code)
        };
        let is_sound = !has_errors(&found);
        // A body may be a mere part of an object that this run creates, and a cluster that is out
        // of sight may be an old one.
        if (old.is_none() && has(Code::MissingField, &found))
            || (cluster.is_none() && has(Code::RemovedApi, &found))
        {
            found = found.into_iter().map(as_warning).collect();
        }
        found.extend(body.warnings.clone());
        let manifest = self
            .arguments
            .to_manifest(sent, &body.object, old.map(|old| &old.object));
        let is_known = !self.new.has_unknown();
        if let Err(mut errors) = self.judge(&manifest.object, found) {
            if let Some(cluster) = cluster.filter(|_| is_known) {
                self.quote_server(cluster, &manifest, &mut errors).await;
            }
            return Err(errors);
        }
        self.call.catalogs().declare(&manifest.object, true);
        Ok(Some(manifest).filter(|_| is_sound && is_known))
    }

    /// The original has only the server's words for a mistake, so those are what users look for.
    async fn quote_server(
        &self,
        cluster: &Cluster,
        manifest: &Manifest,
        errors: &mut [Diagnostic],
    ) {
        let tried = standalone::preview(cluster, manifest, None, self.call.catalogs()).await;
        for refusal in tried.err().into_iter().flatten() {
            let is_same = |error: &&mut Diagnostic| {
                error.help.is_none() && error.path.is_some() && error.path == refusal.path
            };
            if let Some(error) = errors.iter_mut().find(is_same) {
                error.help = Some(refusal.message.clone());
            }
        }
    }

    /// Says whether the write calls for a replacement, if the server can tell.
    async fn try_write(
        &self,
        cluster: &Cluster,
        manifest: &Manifest,
        live: Option<&Object>,
    ) -> Fallible<Option<bool>> {
        let (verdict, found) =
            match standalone::preview(cluster, manifest, live, self.call.catalogs()).await {
                Ok(Preview::Replace) => (Some(true), Vec::new()),
                Ok(Preview::Accepted { warnings, .. }) => (Some(false), warnings),
                Ok(Preview::Untried { warnings, .. }) => (None, warnings),
                Err(errors) => (None, errors),
            };
        self.judge(&manifest.object, found).map(|()| verdict)
    }

    fn judge(&self, object: &Object, found: Vec<Diagnostic>) -> Fallible<()> {
        let stops = |found: &Diagnostic| {
            found.is_error() && !may_pass_in_stand_in(found, Some(object.api_version()))
        };
        if found.iter().any(stops) {
            return Err(found);
        }
        self.call.report(found.into_iter().map(as_warning));
        Ok(())
    }
}

fn as_warning(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.severity = Severity::Warning;
    diagnostic
}

fn further_document(second: &Object) -> Diagnostic {
    let message = format!(
        "`yaml_body` holds one object, so {} cannot be applied",
        second.subject()
    );
    Diagnostic::error(Code::Usage, message)
        .at(second.span())
        .help("use `for_each` over the `manifests` of a kubectl_file_documents")
}
