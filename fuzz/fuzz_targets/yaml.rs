//! Any bytes are read as a file or refused, and what is read can be written and read back.
#![no_main]

use dunnage_fuzz::report;
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Sources, Span};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| read(bytes));

fn read(bytes: &[u8]) {
    let sources = Sources::new();
    let file = match sources.add_bytes("input.yaml", bytes.to_vec()) {
        Ok(file) => file,
        Err(error) => return report(&sources, &[error]),
    };
    report(
        &sources,
        &dunnage_manifest::read(&sources, &file).diagnostics,
    );
    for dialect in [Dialect::Kubectl, Dialect::Kustomize] {
        let parsed = yaml::parse(file.text(), file.span(), dialect);
        report(&sources, &parsed.diagnostics);
        for document in &parsed.documents {
            let written = yaml::to_string(document);
            let again = yaml::parse(&written, Span::NONE, Dialect::Kubectl);
            assert_eq!(
                again.documents,
                std::slice::from_ref(document),
                "{written}{:?}",
                again.diagnostics
            );
            yaml::to_go_string(document);
            yaml::to_go_pretty_string(document);
        }
    }
}
