//! Decides between nothing, an update and a replacement, and finds what the server would refuse.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::diff::diff;
use dunnage_engine::object::replace::{ReplacePolicy, is_replacement_likely};
use dunnage_engine::standalone::{self, Catalogs, Checker, Preview, fill};
use dunnage_manifest::Object;
use dunnage_render::Item;
use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath, Node, has_errors};

use super::arguments::Arguments;
use super::memo::{LastApplier, Memo};
use super::object;
use super::read::find;
use crate::cty::Value;
use crate::provider::Call;
use crate::resource::{Instance, Planned};

pub async fn plan(call: &Call<'_>, prior: &Instance, config: &Value) -> Fallible<Planned> {
    if config.is_null() {
        return Ok(Planned {
            value: Value::NULL,
            replacement: None,
        });
    }
    let (memo, earlier) = (
        prior.memo::<Memo>().unwrap_or_default(),
        prior.value.get("object"),
    );
    let (old, new) = (prior.value.to_node(), config.to_node());
    let is_same =
        |name: &str| ["object", "manifest_wo"].contains(&name) || old.get(name) == new.get(name);
    if !prior.value.is_null()
        && !memo.is_unfinished
        && new.entries().iter().all(|(key, _)| is_same(&key.name))
    {
        return Ok(Planned {
            value: config.clone().with("object", earlier.clone()),
            replacement: None,
        });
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
    let replacement = if prior.value.is_null() {
        planner.create().await?;
        None
    } else {
        let old = Arguments::read(&old)?.written;
        match planner.renamed(&object::stored(&prior.value), &old).await? {
            Some(path) => Some(path),
            // Terraform heeds only a path that changes, and `object` always does.
            None if is_same("manifest") => planner
                .update(&prior.value, &old, &memo)
                .await?
                .then_some(&["object"][..]),
            None => planner
                .update(&prior.value, &old, &memo)
                .await?
                .then_some(&["manifest"][..]),
        }
    };
    let object = object::planned(
        &arguments,
        if replacement.is_some() {
            &Value::NULL
        } else {
            earlier
        },
    );
    Ok(Planned {
        value: config.clone().with("object", object),
        replacement,
    })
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
        if let Preview::Accepted { warnings, .. } | Preview::Untried(warnings) =
            standalone::preview(cluster, &manifest, None, self.call.catalogs()).await?
        {
            self.call.report(warnings);
        }
        Ok(())
    }

    /// The field by which the manifest names another object than the stored one. An unknown name counts as another;
    /// but where all of the manifest or its metadata is unknown, nothing is destroyed on a guess.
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
    async fn update(&self, prior: &Value, old: &Object, memo: &Memo) -> Fallible<bool> {
        let is_likely =
            is_replacement_likely(&Catalogs::built_in().coerced(old), &self.arguments.named());
        let live = match self.cluster {
            Some(cluster) => find(self.call, cluster, prior, memo).await?,
            None => None,
        };
        let Some(mut object) = self
            .checked(Some((old, live.as_ref().unwrap_or(old))))
            .await?
        else {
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
        match standalone::preview(cluster, &manifest, Some(&live), self.call.catalogs()).await {
            Ok(Preview::Immutable { .. })
                if ReplacePolicy::Disposable.permits(&live)
                    || self.arguments.allows_replacement =>
            {
                Ok(true)
            }
            _ if !self.is_known => Ok(false),
            Ok(Preview::Immutable { errors, .. }) => {
                let help = "to delete the object, with any data that it holds, and create it anew, set `allow_replace = true`";
                Err(errors.into_iter().map(|error| error.help(help)).collect())
            }
            Ok(Preview::Accepted { after, warnings }) => {
                self.call.report(warnings);
                if memo.last_applier != LastApplier::Dunnage {
                    self.call
                        .report(side_effects(&live, &after, old, &manifest.object));
                }
                Ok(false)
            }
            Ok(Preview::Untried(warnings)) => {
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

/// The first apply gives up the fields that an earlier tool owned and the manifest never set. Terraform's own diff
/// cannot show those.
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
