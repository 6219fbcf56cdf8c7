//! Translates a release's arguments for the engine.

use std::time::Duration;

use dunnage_engine::release::{
    HistoryMax, Leniency, Options, ValuesPolicy, WaitKinds, WaitOptions,
};
use dunnage_render::PostRenderer;
use dunnage_syntax::{Diagnostic, Node, json};

use crate::arguments::Argument;
use crate::cty::Value;
use crate::deployment::Deployment;
use crate::helm::syntax::Syntax;
use crate::helm::{chart, schema, values};

/// A timeout of 0 is no limit.
const LONGEST_WAIT: u64 = 100 * 365 * 24 * 3600;

/// Gives a configuration or a state with hashicorp/helm's defaults filled in.
pub fn completed(syntax: Syntax, config: Value) -> Value {
    let untyped = match syntax {
        Syntax::Blocks => &["set", "set_sensitive"][..],
        Syntax::Attributes => &["set"],
    };
    let config = untyped.iter().fold(config, |config, name| {
        let mut list = config.get(name).clone();
        if let Value::List(_, items) | Value::Set(_, items) = &mut list {
            for item in items {
                *item = item.clone().with_default("type", "");
            }
        }
        // Terraform's order for a set depends on all of its members' attributes.
        if let Value::Set(_, items) = &mut list {
            items.sort_by_cached_key(|item| json::to_string(&item.to_node()));
        }
        config.with(name, list)
    });
    schema::defaults(syntax).fold(config, |config, (name, default)| {
        config.with_default(name, default)
    })
}

/// With `stored` values, those stand in the place of `set_wo`'s.
pub fn read(
    syntax: Syntax,
    config: &Node,
    settings: &Argument,
    stored: Option<&Node>,
) -> Result<Deployment, Diagnostic> {
    let arguments = Argument::root(config);
    let mut recipe = chart::recipe(syntax, &arguments, settings)?;
    recipe.request.chart.skip_crds = arguments.get("skip_crds").is_true();
    recipe.request.chart.trace_values = true;
    recipe.request.allow_empty_post_render = true;
    recipe.leniency = match arguments.get("disable_openapi_validation").is_true() {
        true => Leniency::UnknownFields,
        false => Leniency::Harmless,
    };
    let postrender = arguments.block("postrender");
    recipe.request.post_renderer =
        (postrender.get("binary_path").text()).map(|program| PostRenderer {
            program: program.into(),
            arguments: postrender.get("args").texts(),
        });
    let write_only = values::assignments(syntax, arguments.get("set_wo"))?;
    if arguments.get("set_wo_revision").count()? > Some(0) {
        let kept = write_only.into_iter().map(|assignment| match stored {
            Some(stored) => values::as_stored(assignment, stored),
            None => assignment,
        });
        kept.for_each(|assignment| values::add_secret(&mut recipe, assignment));
    }
    let (options, wait) = apply_options(config)?;
    Ok(Deployment {
        recipe,
        options,
        wait,
        rollback_on_failure: arguments.get("atomic").is_true(),
    })
}

/// Reads all that a destroy needs. Helm overwrites and deletes without asking.
pub fn apply_options(config: &Node) -> Result<(Options, WaitOptions), Diagnostic> {
    let arguments = Argument::root(config);
    let has = |flag| arguments.get(flag).is_true();
    let options = Options {
        adopt_helm_release: true,
        adopt: has("take_ownership"),
        force_conflicts: true,
        delete_data: true,
        keep_chart_crds: true,
        allow_empty: true,
        create_namespace: has("create_namespace"),
        no_hooks: has("disable_webhooks"),
        cleanup_on_failure: has("cleanup_on_fail"),
        ignore_fields: arguments.get("ignore_fields").all_parsed(str::parse)?,
        history_max: HistoryMax::new(arguments.get("max_history").count()?.unwrap_or(0)),
        description: arguments.get("description").text().map(Into::into),
        values: match has("reuse_values") && !has("reset_values") {
            true => ValuesPolicy::ReuseWithDefaults,
            false => ValuesPolicy::Reset,
        },
        wait_kinds: match has("wait_for_jobs") {
            true => WaitKinds::HelmsAndJobs,
            false => WaitKinds::Helms,
        },
        follows_helm_3: true,
        ..Options::default()
    };
    let seconds = match arguments.get("timeout").count()? {
        None | Some(0) => LONGEST_WAIT,
        Some(seconds) => LONGEST_WAIT.min(seconds as u64),
    };
    let wait = WaitOptions {
        wait: has("wait") || has("atomic"),
        timeout: Duration::from_secs(seconds),
        fail_fast: false,
    };
    Ok((options, wait))
}
