use dunnage_render::ChartOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Helm charts")]
pub struct ChartArgs {}

impl ChartArgs {
    pub fn options(&self) -> ChartOptions {
        ChartOptions {}
    }
}
