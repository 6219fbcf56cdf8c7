//! The providers that this program serves. The name that it was started by chooses one.

use std::path::Path;

use crate::data::{LiveObject, LiveObjects, Render};
use crate::functions;
use crate::helm::{HELM_2, HELM_3};
use crate::kubectl::{KUBECTL_1, KUBECTL_2};
use crate::manifest::ManifestResource;
use crate::provider::settings::{self, Target};
use crate::release::ReleaseResource;
use crate::resource::{ProviderType, Series};

/// Among those of one name, the newest series comes first.
pub const PROVIDERS: &[&ProviderType] = &[&DUNNAGE, &HELM_3, &HELM_2, &KUBECTL_2, &KUBECTL_1];

pub const DUNNAGE: ProviderType = ProviderType {
    name: "dunnage",
    series: Series::Own,
    schema: settings::schema,
    target: Target::read,
    connects_early: false,
    resource_types: &[&ManifestResource, &ReleaseResource],
    data_sources: &[&LiveObject, &LiveObjects, &Render],
    ephemeral_resources: &[],
    functions: functions::declarations,
};

/// `program` is as `terraform-provider-helm_v2.17.0`. With no version, it is the newest series.
pub fn provider_of(program: &Path) -> &'static ProviderType {
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    let mut parts = file
        .trim_start_matches("terraform-provider-")
        .split(['_', '.']);
    let name = parts.next();
    let major = parts
        .next()
        .and_then(|part| part.strip_prefix('v')?.parse().ok());
    let mut namesakes = PROVIDERS
        .iter()
        .copied()
        .filter(|provider| Some(provider.name) == name);
    let is_wanted = |provider: &&ProviderType| matches!(provider.series, Series::Peer(number, _) if Some(number) == major);
    namesakes
        .clone()
        .find(is_wanted)
        .or_else(|| namesakes.next())
        .unwrap_or(&DUNNAGE)
}
