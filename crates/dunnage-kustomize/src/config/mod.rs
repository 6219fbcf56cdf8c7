//! Which fields each transformer touches: the built-in specs, and those that `configurations` and `crds` add.

mod builtin;
mod crds;

use std::sync::{Arc, LazyLock};

use crate::field_spec::{self, FieldSpec, Kinds};
use crate::fields::{Fields, Strictness, Text};
use crate::folder::Folder;
use crate::{Result, documents, order};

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
    lists: [Vec<FieldSpec>; 10],
    pub name_references: Vec<NameReference>,
}

/// The fields that hold the name of an object of some kind.
#[derive(Clone)]
pub struct NameReference {
    pub target: Kinds,
    pub referrers: Vec<FieldSpec>,
}

static BUILTIN: LazyLock<Arc<Config>> = LazyLock::new(|| Arc::new(builtin::config().sorted()));

impl Config {
    pub fn list(&self, list: List) -> &[FieldSpec] {
        &self.lists[list as usize]
    }

    /// The built-in specs and those in the given files.
    pub fn load(folder: &Folder, paths: &[Text]) -> Result<Arc<Config>> {
        if paths.is_empty() {
            return Ok(BUILTIN.clone());
        }
        let mut own = Config::default();
        for path in paths {
            let settings = documents::settings(folder.context, &*folder.text(path)?)?;
            own = own.merged(&Config::read(Fields::new(
                &settings,
                "a configuration",
                Strictness::KnownFields,
            )?)?)?;
        }
        Ok(Arc::new(BUILTIN.merged(&own)?))
    }

    pub fn load_crds(folder: &Folder, paths: &[Text]) -> Result<Config> {
        paths.iter().try_fold(Config::default(), |config, path| {
            config.merged(&crds::config(&documents::settings(
                folder.context,
                &*folder.text(path)?,
            )?)?)
        })
    }

    fn read(fields: Fields) -> Result<Config> {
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

    /// Joins the configuration of a base, or a kustomization's own, to what has been gathered so far.
    pub fn absorb(gathered: &mut Option<Arc<Config>>, other: Arc<Config>) -> Result<()> {
        let joined = match gathered.take() {
            config if Arc::ptr_eq(&other, &BUILTIN) => config.unwrap_or(other),
            // Even joined to nothing, a spec for one kind drives out a later one for all kinds.
            config => Arc::new(config.unwrap_or_default().merged(&other)?),
        };
        *gathered = Some(joined);
        Ok(())
    }

    fn merged(&self, other: &Config) -> Result<Config> {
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

    fn add_reference(&mut self, reference: &NameReference) -> Result<()> {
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

    /// The order decides which of two specs for one field is kept, and which kind a shared field refers to.
    fn sorted(mut self) -> Config {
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
