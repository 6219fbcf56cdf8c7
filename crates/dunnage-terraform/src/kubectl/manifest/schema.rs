//! The resource's arguments and attributes.

use crate::cty::{Type, Value};
use crate::protocol::schema::{Block, Count, computed, optional, required};

/// Each has its default, which the state holds as the original's does.
const FLAGS: [(&str, bool, &str); 7] = [
    (
        "server_side_apply",
        false,
        "Apply as `field_manager`, and stop at a conflict.",
    ),
    (
        "force_conflicts",
        false,
        "Take fields that another manager has set.",
    ),
    (
        "force_new",
        false,
        "Replace the object whenever `yaml_body` changes.",
    ),
    (
        "upgrade_api_version",
        false,
        "Keep the object when its API version changes.",
    ),
    ("apply_only", false, "Never delete the object."),
    (
        "wait_for_rollout",
        true,
        "Wait for a Deployment, DaemonSet, StatefulSet or APIService to be ready.",
    ),
    (
        "validate_schema",
        true,
        "With `server_side_apply`, refuse an unknown field.",
    ),
];
pub const DEFAULT_MANAGER: &str = "kubectl";

pub fn schema() -> Block {
    let text = |name, description| optional(name, Type::String, description);
    let paths = |name, description| optional(name, Type::list(Type::String), description);
    let result = |name, description| computed(name, Type::String, description);
    let attributes = [
        required("yaml_body", Type::String, "One object, in YAML or JSON.").sensitive(),
        text(
            "override_namespace",
            "Takes the place of the object's namespace.",
        ),
        text(
            "field_manager",
            "For `server_side_apply`; `kubectl` unless it is given.",
        )
        .or_computed(),
        paths(
            "sensitive_fields",
            "Fields to keep out of plans, besides a Secret's data.",
        ),
        paths(
            "ignore_fields",
            "Fields that others may change, such as webhooks.0.clientConfig.caBundle.",
        ),
        optional("wait", Type::Bool, "Wait until a deleted object is gone."),
        text(
            "delete_cascade",
            "`Background`, or `Foreground`, which is the default with `wait`.",
        ),
        result("id", "Such as /api/v1/namespaces/web."),
        result("api_version", "As in `yaml_body`."),
        result("kind", "As in `yaml_body`."),
        result("name", "As in `yaml_body`."),
        result("namespace", "As in `yaml_body` or `override_namespace`."),
        result("uid", "The object's UID at the last apply."),
        result("live_uid", "The object's UID now."),
        result(
            "yaml_body_parsed",
            "`yaml_body` with sorted keys, and without sensitive values.",
        ),
        result(
            "yaml_incluster",
            "A fingerprint of the object at the last apply.",
        )
        .sensitive(),
        result(
            "live_manifest_incluster",
            "A fingerprint of the object now.",
        )
        .sensitive(),
    ];
    let flags =
        FLAGS.map(|(name, _, description)| optional(name, Type::Bool, description).or_computed());
    let field = [
        required(
            "key",
            Type::String,
            "A path, such as status.containerStatuses.[0].ready.",
        ),
        required("value", Type::String, "What it must be."),
        text("value_type", "`eq` unless it is `regex`.").or_computed(),
    ];
    let condition = [
        required("type", Type::String, "Such as Ready."),
        required("status", Type::String, "Such as True."),
    ];
    let wait_for = Block::new("What to wait for after each write.", [])
        .nest(
            "field",
            Count::Any,
            Block::new("A value that the object must have.", field),
        )
        .nest(
            "condition",
            Count::Any,
            Block::new("A condition that its status must have.", condition),
        );
    let timeouts = ["create", "update", "delete"]
        .map(|name| text(name, "A duration; 10m unless it is given."));
    Block::new(
        "One Kubernetes object.",
        attributes.into_iter().chain(flags),
    )
    .nest("wait_for", Count::AtMostOne, wait_for)
    .nest(
        "timeouts",
        Count::Single,
        Block::new("How long each operation may take.", timeouts),
    )
}

pub fn with_defaults(values: Value) -> Value {
    let flags = FLAGS.map(|(name, default, _)| (name, Value::Bool(default)));
    let no_wait = ("wait_for", Value::Tuple(Vec::new()));
    let defaults = flags
        .into_iter()
        .chain([("field_manager", DEFAULT_MANAGER.into()), no_wait]);
    let values = defaults.fold(values, |values, (name, default)| {
        values.with_default(name, default)
    });
    let in_field = |field: Value| field.with_default("value_type", "eq");
    in_each(values, "wait_for", |block| {
        in_each(block, "field", in_field)
    })
}

fn in_each(parent: Value, name: &str, change: impl Fn(Value) -> Value) -> Value {
    let Some(blocks) = parent.get(name).as_items() else {
        return parent;
    };
    let changed = Value::Tuple(blocks.iter().cloned().map(change).collect());
    parent.with(name, changed)
}
