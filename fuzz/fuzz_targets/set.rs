//! Each line is the argument of a flag. Each flag of the `--set` family gets them all.
#![no_main]

use dunnage_fuzz::report;
use dunnage_helm::{SetKind, Values};
use dunnage_syntax::Sources;

libfuzzer_sys::fuzz_target!(|text: &str| set(text));

fn set(text: &str) {
    let file = |name: &str| Ok((name.to_owned(), name.as_bytes().to_vec()));
    for kind in [
        SetKind::Json,
        SetKind::Typed,
        SetKind::Text,
        SetKind::File(&file),
        SetKind::Literal,
    ] {
        let (sources, mut values) = (Sources::new(), Values::default());
        let errors: Vec<_> = text
            .lines()
            .filter_map(|line| values.set(&sources, kind, line).err())
            .collect();
        report(&sources, &errors);
    }
}
