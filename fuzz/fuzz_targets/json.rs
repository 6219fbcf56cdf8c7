//! Whatever serde_json reads is read too, and what is read can be written and read back.
#![no_main]

use dunnage_fuzz::report;
use dunnage_syntax::{Sources, Span, json};

libfuzzer_sys::fuzz_target!(|text: &str| read(text));

fn read(text: &str) {
    let sources = Sources::new();
    let file = sources.add("input.json", text).unwrap();
    match json::parse(file.text(), file.span()) {
        Ok(tree) => {
            for written in [json::to_string(&tree), json::to_string_pretty(&tree)] {
                assert_eq!(json::parse(&written, Span::NONE).as_ref(), Ok(&tree));
            }
        }
        Err(error) => {
            assert!(
                serde_json::from_str::<serde_json::Value>(text).is_err(),
                "{error:?}"
            );
            report(&sources, &[error]);
        }
    }
}
