//! Stands in for hashicorp/helm, with its schemas and its states.

mod chart;
mod release;
mod remedy;
mod schema;
mod settings;
mod syntax;
mod template;
mod values;

use std::collections::BTreeMap;

use self::release::HelmRelease;
use self::syntax::Syntax;
use self::template::HelmTemplate;
use crate::resource::{ProviderType, Series};

pub const HELM_3: ProviderType = ProviderType {
    name: "helm",
    series: Series::Peer(3, &[1]),
    schema: || settings::schema(Syntax::Attributes),
    target: settings::target,
    connects_early: false,
    resource_types: &[&HelmRelease(Syntax::Attributes)],
    data_sources: &[&HelmTemplate(Syntax::Attributes)],
    ephemeral_resources: &[],
    functions: BTreeMap::new,
};

pub const HELM_2: ProviderType = ProviderType {
    series: Series::Peer(2, &[17]),
    schema: || settings::schema(Syntax::Blocks),
    resource_types: &[&HelmRelease(Syntax::Blocks)],
    data_sources: &[&HelmTemplate(Syntax::Blocks)],
    ..HELM_3
};
