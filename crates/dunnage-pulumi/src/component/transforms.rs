//! Judges objects as Pulumi's transforms leave them, before any resource is registered.
//!
//! A transform may mend an object that fails its check, and Pulumi does not say whether there is
//! one. But it runs them on a remote component too, before it asks the plugin to construct that. So
//! a doubted object is first registered as such a component, and the plugin only hands it back.

use dunnage_engine::standalone::Checker;
use dunnage_manifest::Object;
use dunnage_render::Item;
use dunnage_syntax::walk::graft_spans;
use dunnage_syntax::{Diagnostic, Node, has_errors};

use crate::object::ORIGIN;
use crate::object::lenient::leniency;
use crate::props::Props;
use crate::provider::Provider;
use crate::rendered::Render;

/// Each object has its index in the render, and still has Pulumi's markers in it.
pub async fn judge(
    provider: &Provider,
    render: &Render,
    objects: &[(usize, Node)],
    place: Option<String>,
) -> Result<(), String> {
    let cluster = provider.cluster_if_reachable().await;
    let checker = Checker {
        catalogs: &provider.catalogs,
        cluster: cluster.as_deref(),
        default_namespace: &render.default_namespace,
        manager: None,
    };
    let (mut errors, mut secrets) = (Vec::new(), render.doubts.borrow().secrets.clone());
    for (index, marked) in objects {
        let piece = render
            .objects
            .get(*index)
            .ok_or("there is no such object")?;
        let mut inputs = Props::unwrap(marked)?;
        inputs.root.remove_at(&[ORIGIN]);
        secrets.extend(inputs.secret_texts());
        let object = Object::new(graft_spans(&inputs.root, &piece.object.root));
        let found = checker.check(&[Item::Object(object.clone())]).await;
        let mut found = found.unwrap_or_else(Vec::from);
        if has_errors(&found) {
            leniency(provider, &object)
                .await
                .forgive(&object, &mut found);
        }
        errors.extend(found.into_iter().filter(Diagnostic::is_error));
    }
    if errors.is_empty() {
        return Ok(());
    }
    Err(provider.reporter("", secrets).at(place).describe(&errors))
}
