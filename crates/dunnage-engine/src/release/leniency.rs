//! Helm 3 writes client-side, so the server lets slips pass that it refuses in a server-side apply.
//! Charts that have only ever met Helm 3 are full of them.

use dunnage_render::{Hook, Item, Rendered};
use dunnage_syntax::{Code, Diagnostic, Fallible, has_errors};

use crate::cluster::{Cluster, schemas};
use crate::object::lenient::forgive;

/// Which slips are left out of the objects, and are then no errors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Leniency {
    #[default]
    Strict,
    /// Repeated items, and nulls that a schema forbids. Neither means anything.
    Harmless,
    /// Those, and unknown fields. Each of these gets a warning, since it may be a typo.
    UnknownFields,
}

impl Leniency {
    pub(super) async fn mend(
        self,
        rendered: &mut Rendered,
        cluster: &Cluster,
        namespace: &str,
    ) -> Fallible<()> {
        if self == Leniency::Strict || has_errors(&rendered.diagnostics) {
            return Ok(());
        }
        let mut found = schemas::check_served(cluster, &rendered.items, &[], namespace).await?;
        let may_pass = |error: &Diagnostic| {
            error.code != Code::UnknownField || self == Leniency::UnknownFields
        };
        found.retain(|error| error.is_error() && may_pass(error));
        for item in &mut rendered.items {
            let (Item::Object(object) | Item::ChartCrd(object) | Item::Hook(Hook { object, .. })) =
                item;
            let is_its = |error: &&Diagnostic| {
                let subject = error.object.as_ref();
                subject.is_some_and(|subject| {
                    subject.kind == object.kind() && subject.name == object.name()
                })
            };
            let mut own: Vec<Diagnostic> = found.iter().filter(is_its).cloned().collect();
            *object = forgive(object, &mut own);
            own.retain(|mended| !mended.is_error() && mended.code == Code::UnknownField);
            rendered.diagnostics.extend(own);
        }
        Ok(())
    }
}
