//! Creates, updates and deletes an object, or previews that.

use std::time::Duration;

use dunnage_engine::cluster::{Cluster, Propagation};
use dunnage_engine::kinds;
use dunnage_engine::object::wait::Waiting;
use dunnage_engine::standalone::{self, Manifest, Preview, Written};
use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, Remedy, Value};

use super::address::{Address, id_of};
use super::annotations::Annotations;
use super::check::{random, with_generated_name};
use super::declared::{Declared, INERT};
use super::state::{is_elsewhere, is_here, outputs};
use crate::props::Props;
use crate::provider::{GRACE, Provider, timeout};
use crate::wire::messages::{CreateRequest, DeleteRequest, Found, Returned, UpdateRequest};
use crate::wire::{Answer, Failure};

/// How long a write may still take once the update is cancelled.
const LAST_WRITE: Duration = Duration::from_secs(3);

pub async fn create(provider: &Provider, request: CreateRequest) -> Answer<Found> {
    let declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.inputs.as_ref())?,
    );
    let words = |errors: Vec<Diagnostic>| declared.reporter.describe(&errors);
    if request.preview {
        let is_replaced = provider.seen.borrow().replaced.contains(&request.urn);
        let state = declared
            .preview_creation(is_replaced)
            .await
            .map_err(words)?;
        return Ok(Found {
            state: state.encode(),
            ..Found::default()
        });
    }
    let objects = provider
        .cluster()
        .await
        .map_err(|error| words(error.into()))?;
    let mut manifest = declared.manifest(&objects, None, &[]);
    manifest.object = with_generated_name(&manifest.object, &format!("{:05x}", random()? >> 12));
    if declared.is_inert {
        let object = declared.placed(&manifest, Some(&objects)).await;
        let state = outputs(&object, &declared.inputs, Some(&objects))
            .await
            .encode();
        return Ok(Found {
            id: id_of(&object),
            state,
            inputs: None,
        });
    }
    let timeout = timeout(request.timeout, declared.annotations().timeout);
    let written = provider
        .until_cancelled(LAST_WRITE, declared.create(&objects, manifest, timeout))
        .await;
    declared
        .conclude(&objects, written.map_err(words)?, timeout)
        .await
}

pub async fn update(provider: &Provider, request: UpdateRequest) -> Answer<Returned> {
    let state = Props::decode(request.state.as_ref())?;
    let declared = Declared::new(
        provider,
        &request.urn,
        Props::decode(request.news.as_ref())?,
    );
    let (address, words) = (Address::new(&request.urn, &request.id), |errors: Vec<_>| {
        declared.reporter.describe(&errors)
    });
    if request.preview || declared.is_inert {
        let after = declared
            .preview_update(&address, &state, &request)
            .await
            .map_err(words)?;
        return Ok(Returned {
            properties: after.encode(),
        });
    }
    let objects = provider
        .cluster()
        .await
        .map_err(|error| words(error.into()))?;
    let mut manifest = declared.manifest(&objects, Some(&address), &request.ignore_changes);
    let timeout = timeout(request.timeout, declared.annotations().timeout);
    let is_elsewhere = is_elsewhere(&state, Some(&objects)).await?;
    let write = async {
        match address
            .get(provider, &objects)
            .await?
            .filter(|_| !is_elsewhere)
        {
            Some(live) => {
                manifest.adopts = manifest.is_new_to(&live);
                standalone::update(&objects, &manifest, &live, GRACE.min(timeout)).await
            }
            None => declared.create(&objects, manifest, timeout).await,
        }
    };
    let written = provider
        .until_cancelled(LAST_WRITE, write)
        .await
        .map_err(words)?;
    Ok(Returned {
        properties: declared.conclude(&objects, written, timeout).await?.state,
    })
}

pub async fn delete(provider: &Provider, request: DeleteRequest) -> Answer<()> {
    let (state, inputs) = (
        Props::decode(request.state.as_ref())?,
        Props::decode(request.old_inputs.as_ref())?,
    );
    let reporter = provider.reporter(&request.urn, inputs.secret_texts());
    let Some(objects) = provider.cluster_unless_lost(&reporter).await? else {
        return Ok(());
    };
    if is_elsewhere(&state, Some(&objects)).await? {
        reporter
            .say("it is on another cluster than the provider's, and stays there".into())
            .await;
        return Ok(());
    }
    let found = Address::new(&request.urn, &request.id)
        .get(provider, &objects)
        .await;
    let Some(live) = found.map_err(|error| reporter.describe(&[error]))? else {
        return Ok(());
    };
    let is_anothers = inputs.root.get(INERT).is_some() && live.annotation("helm.sh/hook").is_none();
    if is_anothers || provider.seen.borrow().adopted.contains(&live.id()) {
        return Ok(());
    }
    // Without the cluster's identity, only the UID says that this is the object that the stack made.
    let uid = state
        .root
        .str_at(&["metadata", "uid"])
        .filter(|_| inputs.root.get(INERT).is_none());
    if uid.is_some_and(|uid| uid != live.text(&["metadata", "uid"]))
        && !is_here(&state, &objects).await
    {
        reporter
            .say(format!(
                "{} is not the object that the stack made, so it stays",
                live.id()
            ))
            .await;
        return Ok(());
    }
    let annotations = Annotations::of(&Object::new(inputs.root)).unwrap_or_default();
    let has_pods = matches!(live.group(), "apps" | "batch") || live.is("", "ReplicationController");
    let usual = if has_pods {
        Propagation::Foreground
    } else {
        Propagation::Background
    };
    let observer = reporter.observer();
    let waiting = Waiting {
        timeout: timeout(request.timeout, annotations.timeout),
        observer: &observer,
    };
    let waiting = Some(waiting).filter(|_| !annotations.skips_wait);
    let deletion = standalone::delete(
        &objects,
        &live,
        annotations.propagation.unwrap_or(usual),
        waiting,
    );
    Ok(provider
        .until_cancelled(LAST_WRITE, deletion)
        .await
        .map_err(|errors| reporter.describe(&errors))?)
}

impl Declared<'_> {
    async fn create(
        &self,
        objects: &Cluster,
        mut manifest: Manifest,
        timeout: Duration,
    ) -> Fallible<Written> {
        let errors = match standalone::create(objects, &manifest, GRACE.min(timeout)).await {
            Err(errors)
                if self.provider.config().upserts
                    && errors.iter().all(|error| error.code == Code::Exists) =>
            {
                errors
            }
            created => return created,
        };
        let object = self.placed(&manifest, Some(objects)).await;
        let live = objects
            .get(
                object.api_version(),
                object.kind(),
                object.namespace(),
                object.name(),
            )
            .await?;
        manifest.adopts = true;
        let written =
            standalone::update(objects, &manifest, &live.ok_or(errors)?, GRACE.min(timeout))
                .await?;
        self.provider
            .seen
            .borrow_mut()
            .adopted
            .insert(written.object.id());
        Ok(written)
    }

    /// Waits for what was written. If that fails, the stack must still remember the object.
    async fn conclude(
        &self,
        objects: &Cluster,
        written: Written,
        timeout: Duration,
    ) -> Answer<Found> {
        self.reporter.warn(&written.warnings).await;
        let found = async |live: &Object| {
            let state = outputs(live, &self.inputs, Some(objects)).await.encode();
            Found {
                id: id_of(live),
                state,
                inputs: None,
            }
        };
        match self
            .provider
            .until_cancelled(Duration::ZERO, self.wait(objects, &written.object, timeout))
            .await
        {
            Ok(live) => Ok(found(&live).await),
            Err(errors) => Err(Failure {
                message: self.reporter.describe(&errors),
                partial: Some(found(&written.object).await),
            }),
        }
    }

    /// The manifest's object, in the namespace that it will be in, as far as that is known.
    async fn placed(&self, manifest: &Manifest, objects: Option<&Cluster>) -> Object {
        let mut object = manifest.object.clone();
        let is_unset = object
            .root
            .at(&["metadata", "namespace"])
            .is_none_or(|namespace| namespace.is_null() || namespace.as_str() == Some(""));
        match self.provider.scope_of(&object, objects).await {
            Some(true) if is_unset => {
                _ = object
                    .root
                    .set_at(&["metadata", "namespace"], &*manifest.default_namespace)
            }
            Some(false) => _ = object.root.remove_at(&["metadata", "namespace"]),
            _ => {}
        }
        object
    }

    /// The outputs hold only what was declared. A dry run's UID and addresses are not those that will be.
    async fn preview_creation(&self, is_replaced: bool) -> Fallible<Props> {
        let Some(objects) = self.provider.cluster_if_reachable().await else {
            return Ok(outputs(&self.object, &self.inputs, None).await);
        };
        let mut manifest = self.manifest(&objects, None, &[]);
        let object = self.placed(&manifest, Some(&objects)).await;
        if !self.is_inert && !object.root.has_unknown() {
            manifest.object = with_generated_name(&manifest.object, "00000");
            if let Some(after) = self.try_out(&objects, &manifest, None).await?
                && after.text(&["metadata", "uid"]).is_empty()
                && !is_replaced
                && !self.provider.config().upserts
                && objects
                    .get(
                        after.api_version(),
                        after.kind(),
                        after.namespace(),
                        after.name(),
                    )
                    .await?
                    .is_some()
            {
                let message = format!(
                    "{} already exists, so the update will refuse to create it",
                    after.id()
                );
                self.reporter
                    .warn(&[self
                        .object
                        .blame(Diagnostic::warning(Code::Exists, message).remedy(Remedy::Adopt))])
                    .await;
            }
        }
        Ok(outputs(&object, &self.inputs, Some(&objects)).await)
    }

    async fn preview_update(
        &self,
        address: &Address<'_>,
        state: &Props,
        request: &UpdateRequest,
    ) -> Fallible<Props> {
        let objects = self.provider.cluster_if_reachable().await;
        let mut after = None;
        if let Some(objects) = objects
            .as_deref()
            .filter(|_| !self.is_inert && !self.object.root.has_unknown())
            && let Some(live) = address.get(self.provider, objects).await?
        {
            let mut manifest = self.manifest(objects, Some(address), &request.ignore_changes);
            manifest.adopts = manifest.is_new_to(&live);
            after = self.try_out(objects, &manifest, Some(&live)).await?;
        }
        let mut after =
            after.unwrap_or_else(|| Object::new(overlay(&state.root, &self.object.root)));
        // An output that a preview lacks is unknown.
        after.root.remove_at(&["status"]);
        if after.root.remove_at(&["stringData"]).is_some() {
            after.root.remove_at(&["data"]);
        }
        let mut inputs = self.inputs.clone();
        state
            .secrecy
            .paths()
            .iter()
            .for_each(|path| inputs.secrecy.mark(&path.0));
        Ok(outputs(&after, &inputs, objects.as_deref()).await)
    }

    /// What the server would make of the manifest, if it can say yet.
    async fn try_out(
        &self,
        objects: &Cluster,
        manifest: &Manifest,
        live: Option<&Object>,
    ) -> Fallible<Option<Object>> {
        match standalone::preview(objects, manifest, live, &self.provider.catalogs).await? {
            Preview::Accepted { after, warnings } => {
                self.reporter.warn(&warnings).await;
                Ok(Some(after))
            }
            Preview::Immutable { errors, .. } => {
                let loss = if kinds::holds_data(&manifest.object.id()) {
                    ", with its data,"
                } else {
                    ""
                };
                let help = format!(
                    "to delete it{loss} and create it anew, name the field in `replace_on_changes`"
                );
                Err(errors.into_iter().map(|error| error.help(&help)).collect())
            }
            Preview::Untried(mut warnings) => {
                // That a namespace or an account of the same update is not there yet is no news.
                warnings.retain(|warning| !warning.message.contains("not found"));
                self.reporter.warn(&warnings).await;
                Ok(None)
            }
        }
    }
}

/// Maps are merged, and anything else in `new` wins.
fn overlay(old: &Node, new: &Node) -> Node {
    let (Value::Map(_), Value::Map(entries)) = (&old.value, &new.value) else {
        return new.clone();
    };
    let mut merged = old.clone();
    for (key, value) in entries.entries() {
        merged.set_at(
            &[&key.name],
            overlay(old.get(&key.name).unwrap_or(&Node::NULL), value),
        );
    }
    merged
}
