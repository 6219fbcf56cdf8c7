//! The stand-in for alekc/kubectl and gavinbunney/kubectl. It takes the arguments of both.

mod data;
mod document;
mod manifest;
mod server_version;
mod settings;
mod template;

use std::collections::BTreeMap;

use self::manifest::{KubectlManifest, Rollouts};
use crate::resource::{ProviderType, Series};

pub const KUBECTL_2: ProviderType = ProviderType {
    name: "kubectl",
    series: Series::Peer(2, &[1, 4]),
    schema: settings::schema,
    target: settings::target,
    connects_early: true,
    resource_types: &[
        &KubectlManifest(Rollouts::Workloads),
        &server_version::ServerVersion,
    ],
    data_sources: &[
        &data::FILE_DOCUMENTS,
        &data::FILENAME_LIST,
        &data::KUSTOMIZE_DOCUMENTS,
        &data::LIVE_MANIFEST,
        &data::PATH_DOCUMENTS,
        &server_version::ServerVersion,
    ],
    ephemeral_resources: &[&data::LIVE_MANIFEST],
    functions: BTreeMap::new,
};

pub const KUBECTL_1: ProviderType = ProviderType {
    series: Series::Peer(1, &[19]),
    resource_types: &[
        &KubectlManifest(Rollouts::Deployments),
        &server_version::ServerVersion,
    ],
    ..KUBECTL_2
};
