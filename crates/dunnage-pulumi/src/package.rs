//! The names that Pulumi knows the packages and their resources by.

use std::path::Path;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const RELEASE: &str = "helm.sh/v3:Release";

/// The package that a plugin serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Package {
    /// Our own, for `pulumi_dunnage`.
    Dunnage,
    /// That of pulumi-kubernetes, for its SDKs.
    Kubernetes,
}

impl Package {
    /// The package whose plugin's name this process was started under.
    pub fn of_this_process() -> Option<Package> {
        let program = std::env::args_os().next()?;
        let stem = Path::new(&program).file_stem()?;
        [Package::Dunnage, Package::Kubernetes]
            .into_iter()
            .find(|package| stem == package.plugin_name().as_str())
    }

    pub fn name(self) -> &'static str {
        match self {
            Package::Dunnage => "dunnage",
            Package::Kubernetes => "kubernetes",
        }
    }

    pub fn plugin_name(self) -> String {
        format!("pulumi-resource-{}", self.name())
    }

    /// Pulumi warns of a plugin that is older than the program's SDK.
    pub fn version(self) -> &'static str {
        match self {
            Package::Dunnage => VERSION,
            Package::Kubernetes => "4.999.0",
        }
    }

    /// The type of an object's resource.
    pub fn token(self, api_version: &str, kind: &str) -> String {
        let group = if api_version.contains('/') {
            ""
        } else {
            "core/"
        };
        format!("{}:{group}{api_version}:{kind}", self.name())
    }

    /// In pulumi-kubernetes' package a chart's steps pass for objects of a kind that no cluster
    /// serves. That plugin deletes those without an error, so a stack can go back to it.
    pub fn record_token(self) -> &'static str {
        match self {
            Package::Dunnage => "dunnage:index:ChartRecord",
            Package::Kubernetes => "kubernetes:dunnage.invalid/v1:ChartRecord",
        }
    }

    pub fn ready_token(self) -> &'static str {
        match self {
            Package::Dunnage => "dunnage:index:Ready",
            Package::Kubernetes => "kubernetes:dunnage.invalid/v1:Ready",
        }
    }

    pub fn release_token(self) -> String {
        format!("{}:{RELEASE}", self.name())
    }
}

/// The type and the name in `urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME`.
pub fn split_urn(urn: &str) -> (&str, &str) {
    let mut parts = urn.splitn(4, "::").skip(2);
    let (types, name) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    (types.rsplit('$').next().unwrap_or(types), name)
}

/// The API version and the kind in an object's type.
pub fn split_token(token: &str) -> (&str, &str) {
    let (api_version, kind) = token
        .split_once(':')
        .and_then(|parts| parts.1.split_once(':'))
        .unwrap_or_default();
    (
        api_version.strip_prefix("core/").unwrap_or(api_version),
        kind,
    )
}
