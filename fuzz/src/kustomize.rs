use dunnage_kustomize::{Host, Root};
use dunnage_syntax::{Sources, has_errors, yaml};

use crate::{Memory, on_large_stack, report};

/// Builds the folder `top`.
pub fn build_kustomization(files: &Memory) {
    on_large_stack(|| {
        let sources = Sources::new();
        let built = dunnage_kustomize::build(
            &Host::offline(&sources, files),
            Root::Folder("/top".as_ref()),
        );
        report(&sources, &built.diagnostics);
        assert!(built.objects.is_empty() || !has_errors(&built.diagnostics));
        for object in &built.objects {
            yaml::to_string(&object.root);
        }
    });
}
