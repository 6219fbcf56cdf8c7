//! A whole kustomization, over the base that the kustomize tests use.
#![no_main]

use dunnage_fuzz::{Memory, build_kustomization};

libfuzzer_sys::fuzz_target!(|listing: &str| {
    let mut files = Memory::default();
    files.add_listing(include_str!(
        "../../crates/dunnage-kustomize/tests/kustomize/base.txt"
    ));
    files.add_listing(listing);
    build_kustomization(&files);
});
