//! The built-in plugin `ValueAddTransformer`, which writes a value into fields, or into the paths
//! that they hold.

use dunnage_syntax::Node;

use super::names::Namespace;
use crate::collection::Collection;
use crate::error::Result;
use crate::field_spec::{Create, FieldSpec, Kinds, ensure_scalar};
use crate::fields::{Fields, Strictness, Text, invalid};
use crate::folder::Folder;
use crate::selector::Selector;
use crate::{documents, scalar, slash_path};

pub struct ValueAdd {
    value: Text,
    targets: Vec<Target>,
}

struct Target {
    selector: Option<Selector>,
    field: FieldSpec,
    /// Counts the parts of a path from 1. With 0, the value takes the place of the whole field.
    position: usize,
}

impl ValueAdd {
    pub fn read(folder: &Folder, fields: Fields) -> Result<ValueAdd> {
        let mut targets = fields.each("targets", Target::read)?;
        let path = fields.text("targetFilePath")?;
        if !path.is_empty() {
            let settings = documents::settings(folder.context, &*folder.text(&path)?)?;
            targets.extend(
                Fields::new(&settings, "a file of targets", Strictness::Lenient)?
                    .each("targets", Target::read)?,
            );
        }
        if targets.is_empty() {
            return Err(invalid(
                "ValueAddTransformer needs at least one target",
                fields.span(),
            ));
        }
        let value = fields.text("value")?;
        Ok(ValueAdd {
            value: Text::new(value.trim(), value.span)
                .or(Text::new(folder.base_name(), fields.span())),
            targets,
        })
    }

    pub fn apply(&self, folder: &Folder, collection: &mut Collection) -> Result<()> {
        let context = folder.context;
        for target in &self.targets {
            let slots = match &target.selector {
                Some(selector) => selector.targets(context, collection),
                None => collection.iter().map(|(slot, _)| slot).collect(),
            };
            for slot in slots {
                collection.edit(context, slot, |resource| {
                    if target.field.path == "metadata/namespace" {
                        return Namespace::new(self.value.clone()).move_object(
                            context,
                            resource,
                            &[],
                        );
                    }
                    target
                        .field
                        .apply(resource, Create::Scalar(self.value.span), &mut |field| {
                            ensure_scalar(field, "a value")?;
                            let text = insert(&scalar::text(field), target.position, &self.value);
                            context.budget.spend(text.len(), self.value.span)?;
                            *field = Node::new(scalar::resolve(&text), self.value.span);
                            Ok(())
                        })
                })?;
            }
        }
        Ok(())
    }
}

impl Target {
    fn read(fields: Fields) -> Result<Target> {
        let path = fields.text("fieldPath")?;
        match usize::try_from(fields.int("filePathPosition")?) {
            Ok(position) if !path.is_empty() => Ok(Target {
                selector: fields.optional("selector", Selector::read)?,
                field: FieldSpec::new(Kinds::default(), path.to_string(), true, path.span)?,
                position,
            }),
            _ => Err(invalid(
                "a target needs a `fieldPath`, and no negative `filePathPosition`",
                fields.span(),
            )),
        }
    }
}

fn insert(path: &str, position: usize, part: &str) -> String {
    if position == 0 || path.is_empty() {
        return part.to_owned();
    }
    let mut parts: Vec<&str> = path.split('/').collect();
    parts.insert(
        (position - usize::from(!path.starts_with('/'))).min(parts.len()),
        part,
    );
    slash_path::clean(&parts.join("/"))
}
