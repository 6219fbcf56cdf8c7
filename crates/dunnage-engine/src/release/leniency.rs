//! Helm 3 writes client-side, so the server lets slips pass that it refuses in a server-side apply.
//! Charts that have only ever met Helm 3 are full of them.

use dunnage_manifest::Object;
use dunnage_render::{Item, Rendered};
use dunnage_syntax::{Code, Diagnostic, Fallible, Node, has_errors};

use crate::cluster::{Cluster, schemas};
use crate::object::lenient::forgive;
use crate::object::repeats;

/// Which slips are left out of the objects, and are then no errors. An unknown field gets a
/// warning, since it may be a typo.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Leniency {
    #[default]
    Strict,
    /// Nulls that a schema forbids or does not know. Terraform writes those for a field that is not
    /// set, so they get no warning.
    Nulls,
    /// Those, and repeated items, which stay wherever the server can store them.
    Harmless,
    /// Those, and unknown fields that have a value.
    UnknownFields,
}

impl Leniency {
    /// Whether an error about `object` may pass, if it can be mended.
    pub fn covers(self, error: &Diagnostic, object: &Object) -> bool {
        let value = error.path.as_ref().and_then(|path| path.find(&object.root));
        let is_null = value.is_some_and(Node::is_null);
        match self {
            Leniency::Strict => false,
            Leniency::Nulls => is_null,
            Leniency::Harmless => is_null || error.code != Code::UnknownField,
            Leniency::UnknownFields => true,
        }
    }

    /// Gives the object without the slips that this covers. The errors about them become warnings.
    pub fn forgive(self, object: &Object, found: &mut [Diagnostic]) -> Object {
        forgive(object, found, |error| self.covers(error, object))
    }

    /// Drops the errors about the slips that stay in the objects.
    pub fn excuse(self, found: &mut Vec<Diagnostic>) {
        if matches!(self, Leniency::Harmless | Leniency::UnknownFields) {
            found.retain(|error| !repeats::is_storable(error));
        }
    }

    pub(super) async fn mend(
        self,
        rendered: &mut Rendered,
        cluster: &Cluster,
        namespace: &str,
    ) -> Fallible<()> {
        if self == Leniency::Strict || has_errors(&rendered.diagnostics) {
            return Ok(());
        }
        let found = schemas::check_served(cluster, &rendered.items, &[], namespace).await?;
        self.leave_out(found, rendered);
        Ok(())
    }

    /// Mends the slips among what a check has `found`.
    pub fn leave_out(self, mut found: Vec<Diagnostic>, rendered: &mut Rendered) {
        found.retain(|error| error.is_error());
        for object in rendered.items.iter_mut().map(Item::object_mut) {
            let is_its = |error: &&Diagnostic| {
                let subject = error.object.as_ref();
                subject.is_some_and(|subject| {
                    subject.kind == object.kind() && subject.name == object.name()
                })
            };
            let mut own: Vec<Diagnostic> = found.iter().filter(is_its).cloned().collect();
            *object = self.forgive(object, &mut own);
            if self != Leniency::Nulls {
                own.retain(|mended| !mended.is_error() && mended.code == Code::UnknownField);
                rendered.diagnostics.extend(own);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::FieldPath;

    use super::*;
    use crate::testing::sample;

    #[test]
    fn an_unknown_field_is_left_out_in_silence_only_if_it_is_one_of_terraforms_nulls() {
        let object = sample("Hat", "", "unset: null, typo: 1");
        let unknown = |name| {
            let error = Diagnostic::error(Code::UnknownField, name);
            error.field(FieldPath::of(&[name])).about(object.subject())
        };
        for (leniency, kept, warnings) in [
            (Leniency::Strict, [true, true], 0),
            (Leniency::Nulls, [false, true], 0),
            (Leniency::Harmless, [false, true], 1),
            (Leniency::UnknownFields, [false, false], 2),
        ] {
            let mut rendered = Rendered {
                items: vec![Item::Object(object.clone())],
                ..Rendered::default()
            };
            leniency.leave_out(["unset", "typo"].map(unknown).into(), &mut rendered);
            let Item::Object(sent) = &rendered.items[0] else {
                unreachable!()
            };
            let found = ["unset", "typo"].map(|name| sent.root.get(name).is_some());
            assert_eq!(
                (found, rendered.diagnostics.len()),
                (kept, warnings),
                "{leniency:?}"
            );
        }
    }
}
