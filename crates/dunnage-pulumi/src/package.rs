//! The names that Pulumi knows the package and its resources by.

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PLUGIN_NAME: &str = "pulumi-resource-dunnage";

/// The type of an object's resource.
pub fn token(api_version: &str, kind: &str) -> String {
    format!(
        "dunnage:{}{api_version}:{kind}",
        if api_version.contains('/') {
            ""
        } else {
            "core/"
        }
    )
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
