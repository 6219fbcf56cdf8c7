//! Which fields each transformer touches: the built-in specs, and those that `configurations` and
//! `crds` add.

mod builtin;
mod crds;
mod specs;

use std::sync::{Arc, LazyLock};

pub use self::specs::{Config, List};
use crate::documents;
use crate::error::Result;
use crate::fields::{Fields, Strictness, Text};
use crate::folder::Folder;

static BUILTIN: LazyLock<Arc<Config>> = LazyLock::new(|| Arc::new(builtin::config().sorted()));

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

/// The specs that the definitions in the given files imply.
pub fn load_crds(folder: &Folder, paths: &[Text]) -> Result<Config> {
    paths.iter().try_fold(Config::default(), |config, path| {
        config.merged(&crds::config(&documents::settings(
            folder.context,
            &*folder.text(path)?,
        )?)?)
    })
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
