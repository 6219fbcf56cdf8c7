//! Decides between nothing, an update and a replacement, and finds what the server would refuse.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::deletion;
use dunnage_engine::object::diff::diff;
use dunnage_engine::object::replace::is_replacement_likely;
use dunnage_engine::standalone::{self, Catalogs, Checker, Presence, Preview, fill};
use dunnage_manifest::Object;
use dunnage_render::Item;
use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath, Node, has_errors};

use super::arguments::Arguments;
use super::memo::{LastApplier, Memo};
use super::object;
use super::read::find;
use crate::cty::Value;
use crate::lifecycle::preview_deletion;
use crate::provider::Call;
use crate::resource::{Instance, Planned, pack};

pub async fn plan(call: &Call<'_>, prior: &Instance, config: &Value) -> Fallible<Planned> {
    let (memo, earlier) = (
        prior.memo::<Memo>().unwrap_or_default(),
        prior.value.get("object"),
    );
    if config.is_null() {
        // Whatever goes wrong here is for the apply to report.
        _ = preview_removal(call, &prior.value, &memo).await;
        // A replacement that failed may have left its successor in the state.
        let private = pack(&Memo {
            successor: None,
            ..memo
        });
        return Ok(Planned {
            private,
            ..Planned::new(Value::NULL, prior)
        });
    }
    let (old, new) = (prior.value.to_node(), config.to_node());
    let is_same =
        |name: &str| ["object", "manifest_wo"].contains(&name) || old.get(name) == new.get(name);
    let unchanged = || {
        Ok(Planned::new(
            config.clone().with("object", earlier.clone()),
            prior,
        ))
    };
    if !prior.value.is_null()
        && !memo.is_unfinished
        && new.entries().iter().all(|(key, _)| is_same(&key.name))
    {
        return unchanged();
    }
    let arguments = Arguments::read(&new)?;
    arguments.conceal_in(call);
    let cluster = call.cluster_if_up().await?;
    let planner = Planner {
        call,
        cluster,
        arguments: &arguments,
        is_known: !new.has_unknown(),
    };
    let planned = |earlier| {
        Planned::new(
            config
                .clone()
                .with("object", object::planned(&arguments, earlier)),
            prior,
        )
    };
    if prior.value.is_null() {
        planner.create().await?;
        let mut successor = arguments.as_successor();
        // Terraform plans any other replacement as an update first, and passes that plan's private
        // state on.
        successor.is_retry = prior.private.is_empty();
        let private = pack(&Memo {
            successor: Some(successor),
            ..memo
        });
        return Ok(Planned {
            private,
            ..planned(&Value::NULL)
        });
    }

    let presence = match cluster {
        Some(cluster) => find(call, cluster, &prior.value, &memo).await?,
        None => Presence::Absent,
    };
    let is_done = matches!(presence, Presence::Done(_));
    if is_done && is_same("manifest") && is_same("manifest_wo_revision") {
        return unchanged();
    }
    let (old, live) = (Arguments::read(&old)?.written, presence.live());
    let replacement = match planner.renamed(&object::stored(&prior.value), &old).await? {
        Some(path) => path,
        None if !is_done && !planner.update(live.as_ref(), &old, &memo).await? => {
            return Ok(planned(earlier));
        }
        // Terraform heeds only a path that changes, and `object` always does.
        None if is_same("manifest") => &["object"],
        None => &["manifest"],
    };
    if let Some((cluster, live)) = cluster.zip(live) {
        let successor = arguments.as_successor();
        preview_deletion(call, cluster, &live, Some(&successor)).await?;
    }
    Ok(Planned {
        replacement: Some(replacement),
        ..planned(&Value::NULL)
    })
}

/// Says what the deletion of the object takes along.
async fn preview_removal(call: &Call<'_>, prior: &Value, memo: &Memo) -> Fallible<()> {
    if deletion::may_take_objects(&object::stored(prior))
        && let Some(cluster) = call.cluster().await?
        && let Some(live) = find(call, cluster, prior, memo).await?.live()
    {
        preview_deletion(call, cluster, &live, None).await?;
    }
    Ok(())
}

struct Planner<'a> {
    call: &'a Call<'a>,
    cluster: Option<&'a Cluster>,
    arguments: &'a Arguments,
    /// Whether every argument is known.
    is_known: bool,
}

impl Planner<'_> {
    async fn create(&self) -> Fallible<()> {
        let Some(object) = self.checked(None).await? else {
            return Ok(());
        };
        let Some(cluster) = self.cluster.filter(|_| self.is_known) else {
            return Ok(());
        };
        let manifest = self.arguments.to_manifest(object, cluster, None, false);
        if let Preview::Accepted { warnings, .. } | Preview::Untried { warnings, .. } =
            standalone::preview(cluster, &manifest, None, self.call.catalogs()).await?
        {
            self.call.report(warnings);
        }
        Ok(())
    }

    /// The field by which the manifest names another object than the stored one. An unknown name
    /// counts as another; but where all of the manifest or its metadata is unknown, nothing is
    /// destroyed on a guess.
    async fn renamed(
        &self,
        stored: &Object,
        old: &Object,
    ) -> Fallible<Option<&'static [&'static str]>> {
        let new = self.arguments.named();
        let differs = |keys: &[&str], was: &str| {
            new.root
                .at(keys)
                .is_some_and(|field| field.as_str() != Some(was))
        };
        let is_omitted = |object: &Object| {
            let metadata = object.root.get("metadata").and_then(Node::as_map);
            metadata.is_some_and(|metadata| {
                metadata
                    .get("namespace")
                    .is_none_or(|namespace| namespace.is_null() || namespace.as_str() == Some(""))
            })
        };
        let has_moved = match self.cluster {
            _ if stored.namespace().is_empty() => false,
            _ if !is_omitted(&new) => differs(&["metadata", "namespace"], stored.namespace()),
            // It stays where it is, whatever the context's namespace has become.
            _ if is_omitted(old) => false,
            Some(cluster) => cluster.client().destination().namespace != stored.namespace(),
            None => stored.namespace() != "default",
        };
        let is_namespaced = async || match self.cluster {
            Some(cluster) => cluster
                .resource(stored.api_version(), stored.kind())
                .await
                .map(|found| found.is_none_or(|resource| resource.namespaced)),
            None => Ok(true),
        };
        Ok(if differs(&["kind"], stored.kind()) {
            Some(&["manifest", "kind"])
        } else if !new.api_version().is_empty() && new.group() != stored.group() {
            Some(&["manifest", "apiVersion"])
        } else if differs(&["metadata", "name"], stored.name()) {
            Some(&["manifest", "metadata", "name"])
        } else if has_moved && is_namespaced().await? {
            Some(&["manifest", "metadata", "namespace"])
        } else {
            None
        })
    }

    /// Says whether the object must be replaced.
    async fn update(&self, live: Option<&Object>, old: &Object, memo: &Memo) -> Fallible<bool> {
        let is_likely =
            is_replacement_likely(&Catalogs::built_in().coerced(old), &self.arguments.named());
        let Some(mut object) = self.checked(Some((old, live.unwrap_or(old)))).await? else {
            return Ok(is_likely);
        };
        let Some((cluster, live)) = self.cluster.zip(live) else {
            return Ok(is_likely);
        };
        if !self.is_known && is_likely {
            return Ok(true);
        }
        // What is known can still be tried, with the rest as it is now.
        fill(&mut object.root, &live.root, Node::is_unknown);
        let manifest = self.arguments.to_manifest(
            object,
            cluster,
            Some(live.namespace()),
            memo.last_applier == LastApplier::Another,
        );
        match standalone::preview(cluster, &manifest, Some(live), self.call.catalogs()).await {
            Ok(Preview::Replace) => Ok(true),
            // An unknown value may yet mend what the server refuses.
            _ if !self.is_known => Ok(false),
            Ok(Preview::Accepted { after, warnings }) => {
                self.call.report(warnings);
                if memo.last_applier != LastApplier::Dunnage {
                    self.call
                        .report(side_effects(live, &after, old, &manifest.object));
                }
                Ok(false)
            }
            Ok(Preview::Untried { warnings, .. }) => {
                self.call.report(warnings);
                Ok(is_likely)
            }
            Err(errors) => Err(errors),
        }
    }

    /// What would be sent, once it has met its schema. `None` where too little is known of it.
    async fn checked(&self, existing: Option<(&Object, &Object)>) -> Fallible<Option<Object>> {
        let (named, catalogs) = (self.arguments.named(), self.call.catalogs());
        if named.api_version().is_empty()
            || named.kind().is_empty()
            || self.arguments.write_only.is_unknown()
        {
            return Ok(None);
        }
        let object = self
            .arguments
            .sent(&*catalogs.of(&named, self.cluster).await?, existing)?;
        let home = existing
            .map(|(_, live)| live.namespace())
            .filter(|namespace| !namespace.is_empty());
        let contexts = self.cluster.map_or("default", |cluster| {
            &cluster.client().destination().namespace
        });
        let (default_namespace, manager) = (
            home.unwrap_or(contexts),
            Some(self.arguments.manager.as_str()),
        );
        let checker = Checker {
            catalogs,
            cluster: self.cluster,
            default_namespace,
            manager,
        };
        let diagnostics = checker.check(&[Item::Object(object.clone())]).await?;
        if has_errors(&diagnostics) {
            return Err(diagnostics);
        }
        self.call.report(diagnostics);
        if !object.root.has_unknown() {
            catalogs.declare(&object, true);
        }
        Ok(Some(object))
    }
}

/// The first apply gives up the fields that an earlier tool owned and the manifest never set.
/// Terraform's own diff cannot show those.
fn side_effects(live: &Object, after: &Object, old: &Object, new: &Object) -> Option<Diagnostic> {
    let is_written = |path: &FieldPath| {
        [old, new]
            .iter()
            .any(|manifest| path.find(&manifest.root).is_some())
    };
    let is_data =
        |path: &FieldPath| live.is_secret() && path.0.starts_with(&FieldPath::of(&["data"]).0);
    let changes = diff(live, after, true)
        .into_iter()
        .filter(|change| change.before.is_some() && !is_written(&change.path));
    let lines: Vec<String> = changes
        .filter(|change| !is_data(&change.path))
        .map(|change| {
            format!(
                "  {} {}",
                if change.after.is_some() { "~" } else { "-" },
                change.path
            )
        })
        .collect();
    let message = format!(
        "The update of {} also resets fields that `manifest` does not set",
        live.id()
    );
    let help = format!(
        "The tool that applied it before owned them. Set those that should stay.\n\n{}",
        lines.join("\n")
    );
    (!lines.is_empty()).then(|| Diagnostic::warning(Code::ReleasedFields, message).help(help))
}
