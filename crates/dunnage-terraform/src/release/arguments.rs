//! The resource's arguments: their schema, and what they ask of the engine.

use std::time::Duration;

use dunnage_engine::object::selector::Selector;
use dunnage_engine::release::{Options, WaitOptions};
use dunnage_syntax::{Diagnostic, Node};

use crate::arguments::Argument;
use crate::cty::Type;
use crate::protocol::schema::{Block, computed, optional, required};
use crate::sources::{self, Recipe};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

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

pub struct Arguments {
    pub recipe: Recipe,
    pub options: Options,
    pub wait: WaitOptions,
}

impl Arguments {
    pub fn read(values: &Node) -> Result<Arguments, Diagnostic> {
        let (options, wait) = apply_options(values)?;
        let namespace = Argument::root(values).get("namespace");
        if namespace.node.as_str() == Some("") {
            return Err(namespace
                .invalid("is empty")
                .help("use null for the context's namespace"));
        }
        Ok(Arguments {
            recipe: Recipe::read(values)?,
            options,
            wait,
        })
    }

    /// `old` is the state. The first value of `regenerate` after an import is a change too.
    pub fn for_update(values: &Node, old: &Node) -> Result<Arguments, Diagnostic> {
        let mut arguments = Arguments::read(values)?;
        let wanted = values.str_at(&["regenerate"]);
        arguments.options.regenerate =
            !old.is_null() && wanted.is_some() && wanted != old.str_at(&["regenerate"]);
        Ok(arguments)
    }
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
