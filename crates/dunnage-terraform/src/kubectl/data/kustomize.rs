//! `kubectl_kustomize_documents`: what a kustomization builds.

use dunnage_render::{KustomizeOptions, LoadRestrictor, Local, ReleaseContext, Request};
use dunnage_syntax::{Code, Diagnostic, Fallible, has_errors, yaml};

use super::reader::Reader;
use crate::arguments::Argument;
use crate::cty::{Type, Value};
use crate::protocol::schema::{Block, computed, optional, required};
use crate::provider::Call;

const MANAGED_BY: [&str; 3] = ["metadata", "labels", "app.kubernetes.io/managed-by"];

pub const KUSTOMIZE_DOCUMENTS: Reader = Reader {
    names: &["kubectl_kustomize_documents"],
    schema,
    read: |call, config| Box::pin(read(call, config)),
};

fn schema() -> Block {
    let attributes = [
        required("target", Type::String, "A folder or a git URL."),
        optional(
            "load_restrictor",
            Type::String,
            "`rootOnly`, or `none` to read files outside the folder.",
        ),
        optional(
            "add_managed_by_label",
            Type::Bool,
            "Label each object as managed by kustomize.",
        ),
        computed("id", Type::String, "The target."),
        computed(
            "documents",
            Type::list(Type::String),
            "The objects, as YAML.",
        ),
    ];
    Block::new("The objects that a kustomization builds.", attributes)
}

async fn read(call: &Call<'_>, config: &Value) -> Fallible<Value> {
    let tree = config.to_node();
    let arguments = Argument::root(&tree);
    let target = arguments.get("target").parsed(|target| match target {
        "" | "-" => Err("it is neither a folder nor a git URL".into()),
        _ => Ok(target.into()),
    })?;
    let load_restrictor = arguments.get("load_restrictor").parsed(|rule| match rule {
        "rootOnly" => Ok(LoadRestrictor::RootOnly),
        "none" => Ok(LoadRestrictor::None),
        _ => Err("it is neither rootOnly nor none".into()),
    })?;
    let request = Request {
        sources: Vec::from_iter(target),
        kustomize: KustomizeOptions {
            load_restrictor: load_restrictor.unwrap_or_default(),
            // A `count` over the documents depends on their order.
            keeps_order: true,
        },
        ..Request::default()
    };
    let sources = call.sources.clone();
    let render = move || {
        let release = ReleaseContext::new("release-name", "default");
        dunnage_render::render(&Local::default(), &sources, &request, &release)
    };
    let rendered = tokio::task::spawn_blocking(render)
        .await
        .map_err(|error| Diagnostic::error(Code::Internal, format!("rendering failed: {error}")))?;
    if has_errors(&rendered.diagnostics) {
        return Err(rendered.diagnostics);
    }
    call.report(rendered.diagnostics);
    let documents = rendered.items.iter().map(|item| {
        let mut root = item.object().root.clone();
        if arguments.get("add_managed_by_label").is_true() {
            root.set_at(&MANAGED_BY, "kustomize");
        }
        yaml::to_go_string(&root)
    });
    Ok(config
        .clone()
        .with("id", config.get("target").clone())
        .with("documents", Value::texts(documents)))
}
