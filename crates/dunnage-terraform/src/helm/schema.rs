//! The schemas of `helm_release` and `helm_template`.

use super::syntax::Syntax;
use crate::cty::{Type, Value};
use crate::protocol::schema::{Attribute, Block, Count, computed, nested, optional, required};

const NO_EFFECT: &str = "Has no effect.";

/// The flags of both types. They are false by default, but for those in [`TRUE_BY_DEFAULT`].
const FLAGS: [(&str, &str); 13] = [
    (
        "atomic",
        "Roll back a failed upgrade, and uninstall a failed install. It implies `wait`.",
    ),
    ("create_namespace", "Create the namespace if it is missing."),
    (
        "dependency_update",
        "Fetch the dependencies that are not in charts/.",
    ),
    (
        "disable_openapi_validation",
        "Leave out the fields that the cluster does not know, with a warning.",
    ),
    ("disable_webhooks", "Run none of the chart's hooks."),
    (
        "pass_credentials",
        "Send the credentials also to another host that the index names.",
    ),
    (
        "render_subchart_notes",
        "Add the subcharts' notes to the chart's.",
    ),
    (
        "replace",
        "Take the name of a release whose last revision failed.",
    ),
    ("reset_values", "Overrides `reuse_values`."),
    (
        "reuse_values",
        "Lay the given values over those of the last revision.",
    ),
    ("skip_crds", "Leave out the chart's crds/ folder."),
    (
        "verify",
        "Is refused if it is true: dunnage checks no signatures.",
    ),
    ("wait", "Wait for the objects to be ready."),
];
const RELEASE_FLAGS: [(&str, &str); 6] = [
    (
        "cleanup_on_fail",
        "Delete the objects that a failed upgrade has created.",
    ),
    ("disable_crd_hooks", NO_EFFECT),
    (
        "force_update",
        "Has no effect: the chart's fields are always overwritten.",
    ),
    (
        "lint",
        "Stop the plan unless the chart renders with no cluster.",
    ),
    (
        "recreate_pods",
        "Delete the workloads' Pods after each upgrade.",
    ),
    (
        "wait_for_jobs",
        "With `wait`, also wait for Jobs to finish.",
    ),
];
const TRUE_BY_DEFAULT: [&str; 2] = ["wait", "render_subchart_notes"];

/// Gives what a release's arguments are when the configuration leaves them out.
pub fn defaults(syntax: Syntax) -> impl Iterator<Item = (&'static str, Value)> {
    let newer = match syntax {
        Syntax::Blocks => &[][..],
        Syntax::Attributes => &["take_ownership", "upgrade_install"],
    };
    let flags = FLAGS.iter().chain(&RELEASE_FLAGS).map(|(name, _)| *name);
    flags
        .chain(newer.iter().copied())
        .map(|name| (name, Value::Bool(TRUE_BY_DEFAULT.contains(&name))))
        .chain([("timeout", 300.into()), ("max_history", 0.into())])
}

pub fn release(syntax: Syntax) -> Block {
    let flags = FLAGS.into_iter().chain(RELEASE_FLAGS);
    let flags = flags.map(|(name, description)| flag(name, description).or_computed());
    let own = [
        text(
            "namespace",
            "HELM_NAMESPACE or `default`, unless it is given.",
        )
        .or_computed(),
        text("description", "Describes each revision in the history.").or_computed(),
        number("timeout", "How many seconds to wait for objects and hooks.").or_computed(),
        number("max_history", "How many revisions are kept, or 0 for all.").or_computed(),
        texts(
            "ignore_fields",
            "Fields that are set at creation only. hashicorp/helm lacks this.",
        ),
        computed("status", Type::String, "The state of the newest revision."),
        computed(
            "manifest",
            Type::String,
            "The chart's objects, under the `manifest` experiment.",
        ),
        // It is optional so that `ignore_changes = all` shows, by filling it in.
        text("id", "The release's name.").or_computed(),
    ];
    let upgrade_install = flag("upgrade_install", "Take over a release that exists.");
    let block = Block::new("A Helm release.", chart().chain(flags).chain(own));
    let block = syntax.one(block, "postrender", postrender());
    match syntax {
        Syntax::Blocks => with_values(syntax, block, Count::Set).and([
            upgrade_install,
            computed("metadata", Type::list(metadata().implied_type()), ""),
        ]),
        Syntax::Attributes => with_values(syntax, block, Count::Any).and([
            upgrade_install.or_computed(),
            flag(
                "take_ownership",
                "Take over objects that exist outside the release.",
            )
            .or_computed(),
            nested("set_wo", Count::Any, write_only_values()).write_only(),
            number("set_wo_revision", "`set_wo` is sent when this grows."),
            timeouts(&["create", "read", "update", "delete"]),
            nested("metadata", Count::Single, metadata()).only_computed(),
            computed(
                "resources",
                Type::map(Type::String),
                "The live objects, under the `manifest` experiment.",
            ),
        ]),
    }
}

pub fn release_identity() -> Block {
    let name = required("release_name", Type::String, "");
    Block::new("", [text("namespace", ""), name])
}

pub fn template(syntax: Syntax) -> Block {
    let own = [
        text(
            "namespace",
            "HELM_NAMESPACE or `default`, unless it is given.",
        )
        .or_computed(),
        text("description", NO_EFFECT),
        number("timeout", NO_EFFECT),
        text(
            "kube_version",
            "The Kubernetes version that the chart sees.",
        ),
        texts(
            "api_versions",
            "API versions that the chart sees, besides the built-in ones.",
        ),
        texts(
            "show_only",
            "Patterns of the templates to give, such as templates/*.yaml.",
        ),
        flag("include_crds", "Put the crds/ folders in the manifests."),
        flag("is_upgrade", "No effect, as in hashicorp/helm."),
        flag("skip_tests", "Leave out the test hooks."),
        flag(
            "validate",
            "Render for the provider's cluster, and check against its schemas.",
        ),
        text("id", "The release's name.").or_computed(),
        text("manifest", "All the rendered text.").or_computed(),
        optional(
            "manifests",
            Type::map(Type::String),
            "The text of each template.",
        )
        .or_computed(),
        texts("crds", "The text of each file in the crds/ folders.").or_computed(),
        text("notes", "The chart's notes.").or_computed(),
    ];
    let flags = FLAGS.map(|(name, description)| flag(name, description));
    let block = Block::new(
        "A chart, as `helm template` prints it.",
        chart().chain(flags).chain(own),
    );
    let block = with_values(
        syntax,
        syntax.one(block, "postrender", postrender()),
        Count::Set,
    );
    match syntax {
        Syntax::Blocks => {
            let members = ["name", "value"].map(|name| required(name, Type::String, ""));
            block.nest("set_string", Count::Set, Block::new(NO_EFFECT, members))
        }
        Syntax::Attributes => block.and([
            nested("set_wo", Count::Any, write_only_values()),
            timeouts(&["read"]),
        ]),
    }
}

fn chart() -> impl Iterator<Item = Attribute> {
    [
        required("name", Type::String, "The release's name."),
        required(
            "chart",
            Type::String,
            "A name in `repository`, a path, or a URL.",
        ),
        text(
            "repository",
            "A URL, a folder, or a name that `helm repo add` gave.",
        ),
        text("version", "The chart's version, or a range of versions.").or_computed(),
        flag("devel", "With no `version`, take prereleases too."),
        text("keyring", NO_EFFECT),
        text(
            "repository_username",
            "The user for the repository or registry.",
        ),
        text("repository_password", "That user's password.").sensitive(),
        text(
            "repository_ca_file",
            "A file with the certificates to trust for the repository.",
        ),
        text(
            "repository_cert_file",
            "A file with a client certificate for the repository.",
        ),
        text("repository_key_file", "A file with that certificate's key."),
        texts("values", "YAML texts. Later ones win."),
    ]
    .into_iter()
}

fn with_values(syntax: Syntax, block: Block, count: Count) -> Block {
    let name = || required("name", Type::String, "A key, as for `helm --set`.");
    let kind = || text("type", "`auto`, `string` or `literal`.").or_computed();
    let set = Block::new(
        "Values that win over `values`.",
        [name(), kind(), text("value", "")],
    );
    let list = required("value", Type::list(Type::String), "");
    let lists = Block::new("Lists that win over `set`.", [name(), list]);
    let secret = required("value", Type::String, "").sensitive();
    let secrets = Block::new(
        "Hidden values that win over `set_list`.",
        [name(), kind(), secret],
    );
    let block = syntax.many(block, "set", count, set);
    let block = syntax.many(block, "set_list", Count::Any, lists);
    syntax.many(block, "set_sensitive", count, secrets)
}

fn write_only_values() -> Block {
    let given = ["name", "value"].map(|name| required(name, Type::String, ""));
    Block::new("Hidden values that win over all others.", given).and([text("type", "")])
}

fn postrender() -> Block {
    let program = required("binary_path", Type::String, "The program to run.");
    Block::new(
        "Passes the objects through a program.",
        [program, texts("args", "Its arguments.")],
    )
}

fn timeouts(names: &[&str]) -> Attribute {
    let members = names.iter().map(|name| text(name, ""));
    nested(
        "timeouts",
        Count::Single,
        Block::new("Has no effect: use `timeout`.", members),
    )
}

fn metadata() -> Block {
    let texts = [
        "name",
        "namespace",
        "chart",
        "version",
        "app_version",
        "values",
        "notes",
    ];
    let numbers = ["revision", "first_deployed", "last_deployed"];
    Block::new(
        "The newest revision.",
        texts.map(|name| computed(name, Type::String, "")),
    )
    .and(numbers.map(|name| computed(name, Type::Number, "")))
}

fn text(name: &str, description: &str) -> Attribute {
    optional(name, Type::String, description)
}

fn texts(name: &str, description: &str) -> Attribute {
    optional(name, Type::list(Type::String), description)
}

fn flag(name: &str, description: &str) -> Attribute {
    optional(name, Type::Bool, description)
}

fn number(name: &str, description: &str) -> Attribute {
    optional(name, Type::Number, description)
}
