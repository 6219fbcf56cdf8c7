use std::path::PathBuf;

/// Where the cache and the user's own configuration lie. A file that does not exist counts as
/// empty.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub cache: Option<PathBuf>,
    /// What `helm repo add` writes; Helm's `--repository-config`.
    pub repository_config: Option<PathBuf>,
    /// What `helm registry login` writes; Helm's `--registry-config`.
    pub registry_config: Option<PathBuf>,
    /// What `docker login` writes. It counts for a registry that `registry_config` says nothing
    /// about.
    pub docker_config: Option<PathBuf>,
}

impl Settings {
    /// Looks where Helm and Docker do.
    pub fn from_env() -> Settings {
        let platform = || {
            if cfg!(target_os = "macos") {
                dirs::preference_dir()
            } else {
                dirs::config_dir()
            }
        };
        let helm = variable("HELM_CONFIG_HOME")
            .or_else(|| Some(variable("XDG_CONFIG_HOME").or_else(platform)?.join("helm")));
        let of_helm =
            |name: &str, file: &str| variable(name).or_else(|| Some(helm.as_ref()?.join(file)));
        let docker = variable("DOCKER_CONFIG").or_else(|| Some(dirs::home_dir()?.join(".docker")));
        Settings {
            cache: cache_dir(),
            repository_config: of_helm("HELM_REPOSITORY_CONFIG", "repositories.yaml"),
            registry_config: of_helm("HELM_REGISTRY_CONFIG", "registry/config.json"),
            docker_config: docker.map(|folder| folder.join("config.json")),
        }
    }
}

/// `$DUNNAGE_CACHE_DIR`, or else `dunnage` in the user's cache folder. It may not exist yet.
pub(crate) fn cache_dir() -> Option<PathBuf> {
    std::path::absolute(
        variable("DUNNAGE_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("dunnage")))?,
    )
    .ok()
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
