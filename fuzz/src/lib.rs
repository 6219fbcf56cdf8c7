//! What the fuzz targets share. No target reaches a file, a program or the network.

mod kustomize;
mod memory;

use dunnage_syntax::{Diagnostic, Palette, Sources};
pub use kustomize::build_kustomization;
pub use memory::Memory;

/// As in the binary. Templates and kustomizations can recurse far deeper than their text is long.
const STACK_BYTES: usize = 256 << 20;

pub fn on_large_stack(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .unwrap();
    });
}

/// Writes diagnostics in both formats, which is when their places are traced.
pub fn report(sources: &Sources, diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics.iter().take(10) {
        let report = diagnostic.report(sources);
        let shown = report.human(Palette::Plain);
        assert!(
            !shown.contains('\x1b'),
            "input reaches the terminal unescaped: {shown:?}"
        );
        serde_json::to_string(&report).unwrap();
    }
}
