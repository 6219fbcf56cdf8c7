//! The resource's arguments and attributes.

use crate::cty::Type;
use crate::protocol::schema::{Block, Count, computed, optional, required};

pub fn schema() -> Block {
    let text = |name, description| optional(name, Type::String, description);
    let flag = |name, description| optional(name, Type::Bool, description);
    let paths = |name, description| optional(name, Type::list(Type::String), description);
    let attributes = [
        required("manifest", Type::Dynamic, "The object to apply."),
        computed(
            "object",
            Type::Dynamic,
            "The object on the cluster, with its status, and without secret values.",
        ),
        paths(
            "computed_fields",
            "Fields that others may change. Each is set again only when its value in `manifest` changes.",
        ),
        paths(
            "sensitive_fields",
            "Fields to keep out of `object` and out of messages.",
        ),
        optional(
            "manifest_wo",
            Type::Dynamic,
            "Further fields, which are kept out of the plan and the state.",
        )
        .write_only(),
        text(
            "manifest_wo_revision",
            "Change this to apply a change to `manifest_wo`.",
        ),
        flag(
            "allow_replace",
            "Delete the object and create it anew, if it cannot be updated.",
        ),
        optional(
            "wait_for",
            Type::object([("fields", Type::map(Type::String))]),
            "Use a `wait` block.",
        )
        .deprecated(),
    ];
    let wait = [
        flag(
            "rollout",
            "Wait until the object is ready, as a release's members must be.",
        ),
        optional(
            "fields",
            Type::map(Type::String),
            "Paths, and the regular expressions that they must match.",
        ),
    ];
    let condition = [
        text("type", "Such as Ready."),
        text("status", "`True` unless it is given."),
    ];
    let wait = Block::new("What to wait for after each write.", wait).nest(
        "condition",
        Count::Any,
        Block::new("A condition that the object's status must have.", condition),
    );
    let field_manager = [
        text("name", "`Terraform` unless it is given."),
        flag(
            "force_conflicts",
            "Take fields that another manager has set.",
        ),
    ];
    let timeouts = ["create", "update", "delete"]
        .map(|name| text(name, "A duration; 10m unless it is given."));
    Block::new("One Kubernetes object.", attributes)
        .nest("wait", Count::AtMostOne, wait)
        .nest(
            "field_manager",
            Count::AtMostOne,
            Block::new("Whom server-side apply credits.", field_manager),
        )
        .nest(
            "timeouts",
            Count::AtMostOne,
            Block::new("How long each operation may take.", timeouts),
        )
}

pub fn identity_schema() -> Block {
    let parts = ["api_version", "kind", "name"].map(|name| required(name, Type::String, ""));
    Block::new(
        "",
        parts
            .into_iter()
            .chain([optional("namespace", Type::String, "")]),
    )
}
