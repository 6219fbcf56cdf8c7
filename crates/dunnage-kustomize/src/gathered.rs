use std::sync::Arc;

use crate::collection::Collection;
use crate::config::Config;
use crate::vars::Vars;

/// What a kustomization hands to the one that uses it.
#[derive(Default)]
pub struct Gathered {
    pub collection: Collection,
    pub config: Option<Arc<Config>>,
    pub vars: Vars,
}
