//! The steps that change objects, whether a kustomization's field or a built-in plugin asks for them.

pub mod images;
pub mod metadata;
pub mod names;
pub mod replicas;
pub mod value_add;

use crate::Result;
use crate::collection::Collection;
use crate::config::{Config, List};
use crate::field_spec::FieldSpec;
use crate::folder::Folder;
use crate::generate::hash;
use crate::patch::Patch;
use crate::replacement::{self, Entry};

pub enum Step {
    Patch(Box<Patch>),
    Namespace(names::Namespace, Specs),
    Affix(names::Affix, Specs),
    Entries(metadata::Entries, Specs),
    Labels(metadata::Labels),
    Replicas(replicas::Replicas, Specs),
    Images(Vec<images::Image>, Specs),
    Replacements(Vec<Entry>),
    ValueAdd(value_add::ValueAdd),
    Hash,
}

/// The fields that a step sets.
pub enum Specs {
    Configured(List),
    Given(Vec<FieldSpec>),
}

impl Specs {
    fn of<'a>(&'a self, config: &'a Config) -> &'a [FieldSpec] {
        match self {
            Specs::Configured(list) => config.list(*list),
            Specs::Given(specs) => specs,
        }
    }
}

impl Step {
    pub fn apply(
        &self,
        folder: &Folder,
        config: &Config,
        collection: &mut Collection,
    ) -> Result<()> {
        let context = folder.context;
        match self {
            Step::Patch(patch) => patch.apply(folder, collection),
            Step::Namespace(namespace, specs) => {
                namespace.apply(context, specs.of(config), collection)
            }
            Step::Affix(affix, specs) => affix.apply(context, specs.of(config), collection),
            Step::Entries(entries, specs) => entries.apply(context, specs.of(config), collection),
            Step::Labels(labels) => {
                labels
                    .entries
                    .apply(context, &labels.specs(config)?, collection)
            }
            Step::Replicas(replicas, specs) => {
                replicas.apply(context, specs.of(config), collection)
            }
            Step::Images(images, specs) => {
                images::apply(context, images, specs.of(config), collection)
            }
            Step::Replacements(entries) => replacement::apply(folder, entries, collection),
            Step::ValueAdd(value_add) => value_add.apply(folder, collection),
            Step::Hash => hash::add_suffixes(context, collection),
        }
    }
}
