use std::path::PathBuf;

use dunnage_render::{Access, ChartOptions, Credentials, Tls};

#[derive(clap::Args)]
#[command(next_help_heading = "Helm charts")]
pub struct ChartArgs {
    /// A values file, a URL or `-`; later ones win
    #[arg(short = 'f', long, value_name = "FILE", value_delimiter = ',')]
    values: Vec<PathBuf>,
    /// Set values, as in a.b=1,c[0]=x,d={y,z}
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Set values that stay strings
    #[arg(long, value_name = "KEY=VALUE")]
    set_string: Vec<String>,
    /// Set values to the contents of files
    #[arg(long, value_name = "KEY=FILE")]
    set_file: Vec<String>,
    /// Set values from JSON, as in a={"b":1}, or give one whole object
    #[arg(long, value_name = "KEY=JSON")]
    set_json: Vec<String>,
    /// Set one string in which no character is special
    #[arg(long, value_name = "KEY=VALUE")]
    set_literal: Vec<String>,
    /// Do not hold the values to the chart's values.schema.json
    #[arg(long)]
    skip_schema_validation: bool,
    /// Leave out the chart's crds/ folder
    #[arg(long)]
    skip_crds: bool,
    #[command(flatten)]
    repository: RepositoryArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Chart repositories")]
struct RepositoryArgs {
    /// The repository that holds the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// The chart's version, or a constraint such as ^1.2 [default: the newest]
    #[arg(id = "chart_version", long = "version", value_name = "VERSION")]
    version: Option<String>,
    /// Let the newest version be a prerelease
    #[arg(long)]
    devel: bool,
    /// The user for the repository or registry
    #[arg(long, requires = "password")]
    username: Option<String>,
    /// That user's password
    #[arg(long, env = "DUNNAGE_REPO_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// Also send the password to another host that the repository's index names
    #[arg(long)]
    pass_credentials: bool,
    /// Trust these authorities for the repository, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// A client certificate for the repository
    #[arg(long, value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Do not verify the repository's certificate
    #[arg(long)]
    insecure_skip_tls_verify: bool,
    /// Speak to the registry without TLS
    #[arg(long)]
    plain_http: bool,
    /// The file that `helm repo add` writes [default: Helm's]
    #[arg(long, value_name = "FILE")]
    repository_config: Option<PathBuf>,
    /// The file that `helm registry login` writes [default: Helm's]
    #[arg(long, value_name = "FILE")]
    registry_config: Option<PathBuf>,
}

impl ChartArgs {
    pub fn options(&self) -> ChartOptions {
        let repository = &self.repository;
        ChartOptions {
            values: self.values.clone(),
            set: self.set.clone(),
            set_string: self.set_string.clone(),
            set_file: self.set_file.clone(),
            set_json: self.set_json.clone(),
            set_literal: self.set_literal.clone(),
            skip_schema_validation: self.skip_schema_validation,
            skip_crds: self.skip_crds,
            repo: repository.repo.clone(),
            version: repository.version.clone(),
            devel: repository.devel,
            access: repository.access(),
            repository_config: repository.repository_config.clone(),
            registry_config: repository.registry_config.clone(),
            ..ChartOptions::default()
        }
    }
}

impl RepositoryArgs {
    fn access(&self) -> Access {
        let login = self.username.clone().zip(self.password.clone());
        Access {
            credentials: login.map(|(username, password)| Credentials { username, password }),
            pass_credentials: self.pass_credentials,
            tls: Tls {
                ca_file: self.ca_file.clone(),
                cert_file: self.cert_file.clone(),
                key_file: self.key_file.clone(),
                insecure_skip_verify: self.insecure_skip_tls_verify,
            },
            plain_http: self.plain_http,
        }
    }
}
