//! What the SDK's components ask of the provider. They `render` their sources, run the program's
//! transformations, have the outcome `arrange`d, and register each object as a resource. Requests
//! and replies are JSON, and are no promise: the SDK and the plugin come in one wheel.

mod arrange;
mod chart;
mod render;
mod request;
pub mod steps;

use dunnage_syntax::{Map, Node, Span, json};

use serde_json::{Value, json};

use crate::object;
use crate::props::Props;
use crate::provider::Provider;
use crate::wire::Answer;
use crate::wire::messages::{InvokeRequest, Returned};

/// The request travels as text, which keeps its secrets marked, its integers exact and its unknowns
/// from stopping it.
pub async fn invoke(provider: &Provider, request: InvokeRequest) -> Answer<Returned> {
    use crate::wire::messages::Kind;
    let text = request
        .args
        .as_ref()
        .and_then(|args| args.fields.get("request")?.kind.as_ref());
    let (Some(function), Some(Kind::Text(text))) =
        (request.token.strip_prefix("dunnage:index:"), text)
    else {
        return Err(format!("dunnage has no function {:?}", request.token).into());
    };
    let reply = call(provider, function, text).await.to_string();
    Ok(Returned {
        properties: Props::from(Node::from(Map::from_iter([("reply", reply)]))).encode(),
    })
}

/// A reply has either `errors` or a result, and may have `warnings`.
pub async fn call(provider: &Provider, function: &str, request: &str) -> Value {
    let answer = async {
        let request = json::parse(request, Span::NONE).map_err(|error| error.message.clone())?;
        match function {
            "render" => render::render(provider, &request).await,
            "arrange" => arrange::arrange(provider, &request).await,
            "previewRemovals" => Ok(preview_removals(provider, &request).await),
            _ => Err(format!("dunnage has no function {function:?}")),
        }
    };
    answer
        .await
        .unwrap_or_else(|errors| json!({"errors": errors}))
}

/// The request has the `objects` that a component has dropped.
async fn preview_removals(provider: &Provider, request: &Node) -> Value {
    let mut warnings = Vec::new();
    if provider.is_configured()
        && let Some(cluster) = provider.cluster_if_reachable().await
    {
        warnings =
            object::preview_removals(provider, &cluster, request.items_at(&["objects"])).await;
    }
    json!({"warnings": provider.reporter("", Vec::new()).warnings(&warnings)})
}
