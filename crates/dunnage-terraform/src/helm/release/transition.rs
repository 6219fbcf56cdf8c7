//! What hashicorp/helm makes of a configuration, given the state that it is to replace.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::release::{self, Leniency, Release, RevisionState, ValuesPolicy};
use dunnage_syntax::walk::each_leaf;
use dunnage_syntax::{Code, Fallible, Map, Node, json};

use super::arguments;
use super::memo::Memo;
use super::metadata::{has_write_only, metadata_of, secret_paths};
use crate::arguments::Argument;
use crate::cty::Value;
use crate::deployment::{Deployment, is_elsewhere};
use crate::helm::syntax::Syntax;
use crate::helm::values;
use crate::provider::Call;
use crate::sources::Recipe;

/// A change to these is no reason for a revision. A registry's password is often new at each run.
const INERT: &str = "id status metadata manifest resources version devel keyring set_wo \
    set_wo_revision repository_username repository_password repository_ca_file \
    repository_cert_file repository_key_file";

/// Both values have their defaults filled in.
pub struct Transition<'a> {
    pub syntax: Syntax,
    pub config: &'a Value,
    pub prior: &'a Value,
    pub memo: &'a Memo,
}

impl Transition<'_> {
    pub fn has(&self, flag: &str) -> bool {
        *self.config.get(flag) == Value::Bool(true)
    }

    /// Whether an argument has changed in more than its spelling.
    pub fn is_edited(&self) -> bool {
        let meaning = |value: &Value| {
            let mut arguments = value.to_node();
            let unset = self
                .config
                .get("description")
                .is_null()
                .then_some("description");
            for name in INERT.split(' ').chain(unset) {
                arguments.remove_at(&[name]);
            }
            essence(&arguments)
        };
        meaning(self.config) != meaning(self.prior) || self.sends_write_only()
    }

    pub fn is_as_before(&self) -> bool {
        let version = self.config.get("version");
        !self.is_edited() && (version.is_null() || version == self.prior.get("version"))
    }

    fn sends_write_only(&self) -> bool {
        let revision = |value: &Value| value.get("set_wo_revision").to_node().as_int();
        revision(self.config) > revision(self.prior)
    }

    /// With no `version`, hashicorp/helm 2 stays at the installed one. Version 3 does so until an
    /// argument changes.
    fn keeps_version(&self) -> bool {
        let is_sticky = self.syntax == Syntax::Blocks || self.has("upgrade_install");
        self.memo.is_imported || !self.is_edited() || is_sticky
    }

    /// Whether a release that the state does not stand for has the name, and may not be taken over.
    pub async fn is_taken(
        &self,
        call: &Call<'_>,
        cluster: &Cluster,
        release: &Release,
    ) -> Fallible<bool> {
        let is_new = self.prior.is_null()
            || is_elsewhere(call, cluster, release, &self.memo.release).await?;
        if !is_new || self.has("upgrade_install") {
            return Ok(false);
        }
        let newest = match release::revision(release, None).await {
            // Another resource of this run may be deleting it just now.
            Err(error) if error.code == Code::Record => return Ok(true),
            newest => newest?,
        };
        Ok(newest.is_some_and(|newest| {
            !self.has("replace") || newest.info.state != RevisionState::Failed
        }))
    }

    /// Helm 3 lets unknown fields pass, so a release that it has deployed may go on with them.
    pub fn inherits_unknown_fields(&self) -> bool {
        !self.prior.is_null() && (self.memo.deployed.is_none() || self.memo.has_unknown_fields)
    }

    /// Whether the cluster may hold secrets that another program has put there, so that nothing
    /// says in which fields they are or what the chart has made of them.
    pub fn has_untraced_secrets(&self, recipe: &Recipe) -> bool {
        let newest = metadata_of(self.prior).get("revision");
        if (self.memo.deployed).is_some_and(|deployed| *newest == deployed.into()) {
            return false;
        }
        let (prior, no_settings) = (self.prior.to_node(), Argument::root(&Node::NULL));
        let old = arguments::read(self.syntax, &prior, &no_settings, None);
        recipe.has_secrets()
            || old.is_ok_and(|old| old.recipe.has_secrets())
            || !self.memo.secret_keys.is_empty()
            || has_write_only(self.prior)
    }

    /// Helm keeps the last values on request, or if it is given none. Where the state shows that
    /// there are none to keep, the cluster need not be asked.
    fn may_keep_values(&self, config: &Node) -> Fallible<bool> {
        let had_none = metadata_of(self.prior).get("values").as_str() == Some("{}")
            && self.prior.get("status").as_str() == Some("deployed")
            && !has_write_only(self.prior);
        let is_upgrade = !self.prior.is_null() || self.has("upgrade_install");
        if had_none || !is_upgrade || self.has("reset_values") {
            return Ok(false);
        }
        let lists = ["set", "set_list", "set_sensitive", "set_wo"];
        let sets_none = lists.iter().all(|name| config.items_at(&[name]).is_empty());
        let gives_none = sets_none && values::are_empty(Argument::root(config).get("values"))?;
        Ok(gives_none || self.has("reuse_values"))
    }

    /// What was secret when it was given is still so when it is kept.
    fn conceal_kept(&self, recipe: &mut Recipe, kept: &Node) {
        recipe.withhold(kept);
        values::conceal_likely_secrets(recipe, kept);
        let paths = secret_paths(self.prior, self.memo);
        for secret in paths.iter().filter_map(|path| path.find(kept)) {
            recipe.conceal(secret);
            each_leaf(secret, &mut |_, leaf| {
                let text = json::unquoted(leaf);
                recipe.request.chart.sensitive.push(text);
            });
        }
    }

    /// With no `release`, there is no cluster to ask about the newest revision.
    pub async fn deployment(
        &self,
        call: &Call<'_>,
        release: Option<&Release>,
    ) -> Fallible<Deployment> {
        let (config, is_new) = (self.config.to_node(), self.prior.is_null());
        // A write-only value may be new at each run, so it is sent only when its revision grows.
        let keeps_write_only = !config.items_at(&["set_wo"]).is_empty() && !self.sends_write_only();
        let may_keep_values = self.may_keep_values(&config)?;
        let needs_newest =
            keeps_write_only || may_keep_values || (is_new && self.has("upgrade_install"));
        let newest = match release {
            Some(release) if needs_newest => release::revision(release, None).await?,
            _ => None,
        };
        let stored = newest.as_ref().filter(|_| keeps_write_only);
        let stored = stored.map(|revision| revision.values());
        let mut deployment =
            arguments::read(self.syntax, &config, &call.settings(), stored.as_ref())?;
        if let Some(newest) = newest.as_ref().filter(|_| may_keep_values) {
            if !deployment.options.values.reuses() {
                deployment.options.values = ValuesPolicy::Reuse;
            }
            self.conceal_kept(&mut deployment.recipe, &newest.values());
        }

        if self.inherits_unknown_fields() {
            deployment.recipe.leniency = Leniency::UnknownFields;
        }

        let installed = match newest.and_then(|revision| revision.info.chart) {
            Some(chart) if is_new => Some(chart.version),
            _ => (self.prior.get("version").as_str())
                .filter(|_| self.keeps_version())
                .map(Into::into),
        };
        let chart = &mut deployment.recipe.request.chart;
        if chart.version.is_none() && !names_version(self.config) {
            chart.version = installed;
        }
        let is_unfinished = self.prior.get("status").as_str() != Some("deployed");
        deployment.options.force_revision =
            is_unfinished || (self.is_edited() && !self.memo.is_imported);
        Ok(deployment)
    }
}

/// Whether the chart's reference has a tag or a digest.
fn names_version(config: &Value) -> bool {
    let chart = config.get("chart").as_str().unwrap_or_default();
    chart
        .rsplit('/')
        .next()
        .is_some_and(|name| name.contains([':', '@']))
}

/// Drops all that stands for "not set", which hashicorp/helm's versions store in different ways.
/// The order of a list's objects goes too, since version 2 keeps them in sets.
fn essence(node: &Node) -> Node {
    let is_set =
        |node: &Node| !node.is_null() && node.as_str() != Some("") && node.as_bool() != Some(false);
    if node.as_map().is_some() {
        let entries = node.entries().iter();
        let entries = entries.map(|(key, value)| (key.clone(), essence(value)));
        let kept: Map = entries.filter(|(_, value)| is_set(value)).collect();
        if kept.is_empty() {
            Node::NULL
        } else {
            kept.into()
        }
    } else if let Some(items) = node.as_list() {
        let mut kept: Vec<Node> = items.iter().map(essence).filter(is_set).collect();
        kept.sort_by_cached_key(|item| item.as_map().map(|_| json::to_string(item)));
        if kept.is_empty() {
            Node::NULL
        } else {
            kept.into()
        }
    } else {
        node.clone()
    }
}
