//! `labels`, `commonLabels` and `commonAnnotations`.

use std::cell::Cell;

use dunnage_syntax::{Code, Diagnostic, Key, Map, Node};

use crate::collection::Collection;
use crate::config::{Config, List};
use crate::context::Context;
use crate::error::Result;
use crate::field_spec::{self, Create, FieldSpec};
use crate::fields::{Fields, Quoted};
use crate::limits::VALUE_BYTES;

/// Strings to put into maps.
pub struct Entries(pub Vec<(Key, Node)>);

/// An entry of `labels`.
pub struct Labels {
    pub entries: Entries,
    own_specs: Vec<FieldSpec>,
    include_selectors: bool,
    include_templates: bool,
}

impl Entries {
    pub fn apply(
        &self,
        context: &Context,
        specs: &[FieldSpec],
        collection: &mut Collection,
    ) -> Result<()> {
        let Some((first, _)) = self.0.first() else {
            return Ok(());
        };
        let size = |(key, value): &(Key, Node)| {
            VALUE_BYTES + key.name.len() + value.as_str().map_or(0, str::len)
        };
        let size: usize = self.0.iter().map(size).sum();
        let maps = Cell::new(0);
        let set = &mut |field: &mut Node| {
            if field.is_null() {
                return Ok(());
            }
            let (type_name, span) = (field.value.type_name(), field.span);
            let Some(map) = field.as_map_mut() else {
                let error = Diagnostic::error(
                    Code::WrongType,
                    format!("cannot add {} to {type_name}", Quoted(&first.name)),
                );
                return Err(error.at(span).related("it is added here", first.span));
            };
            context.budget.spend(size, first.span)?;
            maps.update(|count| count + 1);
            if self.0.len() > 16 {
                *map = std::mem::take(map)
                    .into_entries()
                    .into_iter()
                    .chain(self.0.iter().cloned())
                    .collect::<Map>();
            } else {
                self.0
                    .iter()
                    .for_each(|(key, value)| map.insert(key.clone(), value.clone()));
            }
            Ok(())
        };
        collection.edit_all(context, |resource| {
            specs
                .iter()
                .try_for_each(|spec| spec.apply(resource, Create::Map(first.span), set))?;
            resource.align_twins();
            if maps.take() > 1 {
                resource.twins.add(&self.0);
            }
            Ok(())
        })
    }
}

impl Labels {
    pub fn read(fields: Fields) -> Result<Labels> {
        let fields = fields.only(
            "an entry of `labels`",
            "pairs includeSelectors includeTemplates fields",
        )?;
        Ok(Labels {
            entries: Entries(fields.pairs("pairs")?),
            own_specs: fields.each("fields", FieldSpec::read)?,
            include_selectors: fields.flag("includeSelectors")?,
            include_templates: fields.flag("includeTemplates")?,
        })
    }

    pub fn specs(&self, config: &Config) -> Result<Vec<FieldSpec>> {
        let mut specs = self.own_specs.clone();
        field_spec::extend(&mut specs, config.list(List::Labels))?;
        if self.include_selectors {
            field_spec::extend(&mut specs, config.list(List::CommonLabels))?;
        } else {
            if self.include_templates {
                field_spec::extend(&mut specs, config.list(List::TemplateLabels))?;
            }
            field_spec::extend(&mut specs, &[FieldSpec::any_kind("metadata/labels")])?;
        }
        Ok(specs)
    }
}
