use dunnage_syntax::{Code, Diagnostic, Node};

use crate::collection::Collection;
use crate::context::Context;
use crate::error::Result;
use crate::field_spec::{Create, FieldSpec, ensure_scalar};
use crate::fields::{Fields, Quoted, Text, suggesting};
use crate::resource::Resource;

pub struct Replicas {
    name: Text,
    count: Node,
}

impl Replicas {
    pub fn read(fields: Fields) -> Result<Replicas> {
        let fields = fields.only("an entry of `replicas`", "name count")?;
        let count = Node::new(
            fields.int("count")?,
            fields
                .get("count")
                .map_or(fields.span(), |count| count.span),
        );
        Ok(Replicas {
            name: fields.text("name")?,
            count,
        })
    }

    pub fn apply(
        &self,
        context: &Context,
        specs: &[FieldSpec],
        collection: &mut Collection,
    ) -> Result<()> {
        let fits = |resource: &Resource, spec: &FieldSpec| {
            resource
                .ids()
                .any(|id| id.name == &*self.name && spec.kinds.matches(&id))
        };
        let named = collection.candidates(&self.name, None);
        let slots: Vec<usize> = named
            .filter(|(_, it)| specs.iter().any(|spec| fits(it, spec)))
            .map(|(slot, _)| slot)
            .collect();
        if slots.is_empty() {
            let message = format!(
                "`replicas` names {}, and no workload has that name",
                Quoted(&self.name)
            );
            let error = Diagnostic::error(Code::UnmatchedTarget, message)
                .at(self.name.span.or(self.count.span));
            let ids = collection.iter().flat_map(|(_, resource)| resource.ids());
            let names = ids
                .filter(|id| specs.iter().any(|spec| spec.kinds.matches(id)))
                .map(|id| id.name);
            return Err(suggesting(error, &self.name, names));
        }
        for slot in slots {
            collection.edit(context, slot, |resource| {
                let spelling = resource.spelling(context);
                for spec in specs {
                    if fits(resource, spec) {
                        spec.apply(resource, Create::Scalar(self.count.span), &mut |field| {
                            ensure_scalar(field, "a count")?;
                            // The count is written in the old value's quotes.
                            let is_quoted =
                                field.span != self.count.span && spelling.is_quoted(field);
                            *field = self.count.clone();
                            if is_quoted {
                                field.value = crate::scalar::text(field).into();
                            }
                            Ok(())
                        })?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
