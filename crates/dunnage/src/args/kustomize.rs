use dunnage_render::{KustomizeOptions, LoadRestrictor};

#[derive(clap::Args)]
#[command(next_help_heading = "Kustomizations")]
pub struct KustomizeArgs {
    /// Which files a kustomization may read
    #[arg(long, value_name = "RULE", value_enum, default_value_t = Restriction::RootOnly)]
    load_restrictor: Restriction,
}

/// Spelled as kustomize spells them.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Restriction {
    /// Those in or below its own folder
    #[value(name = "LoadRestrictionsRootOnly", alias = "rootOnly")]
    RootOnly,
    /// Any file
    #[value(name = "LoadRestrictionsNone", alias = "none")]
    None,
}

impl KustomizeArgs {
    pub fn options(&self) -> KustomizeOptions {
        let load_restrictor = match self.load_restrictor {
            Restriction::RootOnly => LoadRestrictor::RootOnly,
            Restriction::None => LoadRestrictor::None,
        };
        KustomizeOptions {
            load_restrictor,
            ..KustomizeOptions::default()
        }
    }
}
