//! Lists of field specs, and how two sets of them join.

use crate::error::Result;
use crate::field_spec::{self, FieldSpec, Kinds};
use crate::fields::Fields;
use crate::order;

/// The lists of field specs, in the order of [`LIST_NAMES`].
#[derive(Clone, Copy)]
pub enum List {
    NamePrefix,
    NameSuffix,
    Namespace,
    CommonLabels,
    Labels,
    TemplateLabels,
    CommonAnnotations,
    VarReference,
    Images,
    Replicas,
}

const LIST_NAMES: &str = "namePrefix nameSuffix namespace commonLabels labels templateLabels commonAnnotations varReference images replicas";

#[derive(Clone, Default)]
pub struct Config {
    pub(super) lists: [Vec<FieldSpec>; 10],
    pub name_references: Vec<NameReference>,
}

/// The fields that hold the name of an object of some kind.
#[derive(Clone)]
pub struct NameReference {
    pub target: Kinds,
    pub referrers: Vec<FieldSpec>,
}

impl Config {
    pub fn list(&self, list: List) -> &[FieldSpec] {
        &self.lists[list as usize]
    }

    pub(super) fn read(fields: Fields) -> Result<Config> {
        let fields = fields.only("a configuration", &format!("{LIST_NAMES} nameReference"))?;
        let mut config = Config::default();
        for (list, name) in config.lists.iter_mut().zip(LIST_NAMES.split(' ')) {
            *list = fields.each(name, FieldSpec::read)?;
        }
        config.name_references = fields.each("nameReference", |entry| {
            let entry = entry.only("a name reference", "group version kind fieldSpecs")?;
            Ok(NameReference {
                target: Kinds::read(entry)?,
                referrers: entry.each("fieldSpecs", FieldSpec::read)?,
            })
        })?;
        Ok(config.sorted())
    }

    pub(super) fn merged(&self, other: &Config) -> Result<Config> {
        let mut merged = self.clone();
        for (list, more) in merged.lists.iter_mut().zip(&other.lists) {
            field_spec::extend(list, more)?;
        }
        other
            .name_references
            .iter()
            .try_for_each(|reference| merged.add_reference(reference))?;
        Ok(merged.sorted())
    }

    pub(super) fn add_reference(&mut self, reference: &NameReference) -> Result<()> {
        match self
            .name_references
            .iter_mut()
            .find(|known| known.target == reference.target)
        {
            Some(known) => field_spec::extend(&mut known.referrers, &reference.referrers)?,
            None => self.name_references.push(reference.clone()),
        }
        Ok(())
    }

    /// The order decides which of two specs for one field is kept, and which kind a shared field
    /// refers to.
    pub(super) fn sorted(mut self) -> Config {
        let key = |Kinds {
                       group,
                       version,
                       kind,
                   }: &Kinds| {
            (
                order::default_rank(kind),
                order::kind_key(group, version, kind),
            )
        };
        self.lists
            .iter_mut()
            .for_each(|list| list.sort_by_cached_key(|spec| key(&spec.kinds)));
        self.name_references
            .sort_by_cached_key(|reference| key(&reference.target));
        self
    }
}
