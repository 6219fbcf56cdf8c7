//! The resource's arguments: their schema, and what they ask of the engine.

use std::time::Duration;

use dunnage_engine::object::selector::Selector;
use dunnage_engine::release::{HistoryMax, Options, WaitOptions};
use dunnage_syntax::{Diagnostic, Node};

use crate::arguments::Argument;
use crate::cty::Type;
use crate::deployment::Deployment;
use crate::protocol::schema::{Block, computed, optional, required};
use crate::sources::{self, Recipe};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
pub const COMPUTED: [&str; 6] = [
    "revision",
    "files_digest",
    "changes",
    "objects",
    "chart",
    "notes",
];

pub fn schema() -> Block {
    let text = |name, description| optional(name, Type::String, description);
    let texts = |name, description| optional(name, Type::list(Type::String), description);
    let flag = |name, description| optional(name, Type::Bool, description);
    let write_only = |name, description| optional(name, Type::Dynamic, description).write_only();
    let attributes = [
        required("name", Type::String, "The release's name."),
        text(
            "namespace",
            "The release's namespace, and that of objects that name none. The context's unless it is given.",
        )
        .or_computed(),
        write_only("manifests_wo", "Like `manifests`, and kept out of the plan and the state."),
        write_only("values_wo", "Like `values`, and kept out of the plan and the state. These win over `values`."),
        optional("repo_password_wo", Type::String, "The password of `repo_username`, kept out of the plan and the state.").write_only(),
        text("repo_username", "The user for the chart's repository or registry."),
        text("repo_ca_file", "A file with the certificates to trust for the repository."),
        text("repo_cert_file", "A file with a client certificate for the repository."),
        text("repo_key_file", "A file with that certificate's key."),
        flag("pass_credentials", "Send the credentials also to another host that the repository's index names."),
        flag("rollback_on_failure", "Go back to the last good revision if an apply fails. A failed creation is destroyed."),
        optional("history_max", Type::Number, "How many revisions are kept; 10 unless it is given, and 0 for all."),
        flag("create_namespace", "Create the release's namespace if it is missing."),
        flag("adopt", "Take over objects that exist outside the release."),
        flag("force_conflicts", "Take fields that another manager has set."),
        texts("replace", "Objects, as KIND/NAME, that may be deleted and created anew if they cannot be updated."),
        texts("ignore_fields", "Fields that are set at creation only, such as Deployment/web:spec.replicas."),
        flag("delete_data", "Allow Namespaces, CRDs, volumes and claims to be deleted."),
        flag("no_hooks", "Run none of a chart's hooks."),
        text("regenerate", "Change this to draw a chart's random strings, keys and certificates anew."),
        flag("wait", "Wait for the objects to be ready. True unless it is given."),
        text("timeout", "How long to wait for objects, hooks and other applies; 5m unless it is given."),
        computed("revision", Type::Number, "Counts the applies that changed something."),
        computed("changes", Type::list(Type::String), "What the plan writes, deletes and runs. An apply that would do more is refused."),
        computed("objects", Type::list(Type::String), "The release's objects, such as `Service shop/web`."),
        computed(
            "chart",
            Type::object(["name", "version", "app_version"].map(|name| (name, Type::String))),
            "The chart, if that is the release's one source.",
        ),
        computed("notes", Type::String, "The charts' notes as of the last apply, with the configuration's values hidden."),
        computed(
            "files_digest",
            Type::String,
            "Of the files that were planned. An apply that finds others is refused.",
        ),
    ];
    Block::new(
        "A named set of objects, planned and applied as one.",
        sources::arguments().chain(attributes),
    )
}

pub fn identity_schema() -> Block {
    Block::new(
        "",
        [
            required("name", Type::String, ""),
            optional("namespace", Type::String, ""),
        ],
    )
}

pub fn read(values: &Node) -> Result<Deployment, Diagnostic> {
    let (arguments, (options, wait)) = (Argument::root(values), apply_options(values)?);
    let namespace = arguments.get("namespace");
    if namespace.node.as_str() == Some("") {
        return Err(namespace
            .invalid("is empty")
            .help("use null for the context's namespace"));
    }
    let mut recipe = Recipe::read(values)?;
    recipe.request.chart.access = sources::access(&arguments, "repo", "password_wo");
    Ok(Deployment {
        recipe,
        options,
        wait,
        rollback_on_failure: arguments.get("rollback_on_failure").is_true(),
    })
}

/// `old` is the state. The first value of `regenerate` after an import is a change too.
pub fn for_update(values: &Node, old: &Node) -> Result<Deployment, Diagnostic> {
    let mut deployment = read(values)?;
    let wanted = values.str_at(&["regenerate"]);
    deployment.options.regenerate =
        !old.is_null() && wanted.is_some() && wanted != old.str_at(&["regenerate"]);
    Ok(deployment)
}

/// Reads all that a destroy needs. An imported state has no sources.
pub fn apply_options(values: &Node) -> Result<(Options, WaitOptions), Diagnostic> {
    let arguments = Argument::root(values);
    let one_object = |text: &str| {
        let selector: Selector = text.parse()?;
        if selector.names_one_object() {
            Ok(selector)
        } else {
            Err(format!("name one object, as in {text}/web"))
        }
    };
    let options = Options {
        adopt: arguments.get("adopt").is_true(),
        force_conflicts: arguments.get("force_conflicts").is_true(),
        delete_data: arguments.get("delete_data").is_true(),
        create_namespace: arguments.get("create_namespace").is_true(),
        no_hooks: arguments.get("no_hooks").is_true(),
        history_max: arguments
            .get("history_max")
            .count()?
            .map_or_else(HistoryMax::default, HistoryMax::new),
        replace: arguments.get("replace").all_parsed(one_object)?,
        ignore_fields: arguments.get("ignore_fields").all_parsed(str::parse)?,
        ..Options::default()
    };
    let wait = arguments.get("wait").node.as_bool().unwrap_or(true);
    Ok((
        options,
        WaitOptions {
            fail_fast: false,
            wait,
            timeout: arguments.get("timeout").duration(DEFAULT_TIMEOUT)?,
        },
    ))
}
