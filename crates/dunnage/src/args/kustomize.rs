use dunnage_render::KustomizeOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Kustomizations")]
pub struct KustomizeArgs {}

impl KustomizeArgs {
    pub fn options(&self) -> KustomizeOptions {
        KustomizeOptions {}
    }
}
