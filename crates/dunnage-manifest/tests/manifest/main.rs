//! Files to objects: as real kubectl reads them, and with Secrets kept out of what is said about
//! them.

mod kubectl;
mod mistakes;

use dunnage_manifest::Manifests;
use dunnage_syntax::Sources;

fn read(sources: &Sources, bytes: &[u8]) -> Manifests {
    match sources.add_bytes("a.yaml", bytes.to_vec()) {
        Ok(source) => dunnage_manifest::read(sources, &source),
        Err(error) => Manifests {
            objects: Vec::new(),
            diagnostics: vec![error],
        },
    }
}
