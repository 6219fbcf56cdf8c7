//! The paths of `--ignore-field`, and those of the Terraform provider.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/dunnage-terraform/src/manifest/pattern.rs"]
mod pattern;

use dunnage_syntax::{Span, json};

const OBJECT: &str = r#"{"spec": {"ports": [{"port": 1}, [2]], "a.b/c": null, "": "é"}}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = text.parse::<dunnage_engine::IgnoreRule>();
    if let Ok(pattern) = text.parse::<pattern::Pattern>() {
        let mut object = json::parse(OBJECT, Span::NONE).unwrap();
        pattern.remove(&mut object);
        assert!(pattern.find(&object).iter().all(|left| left.is_null()));
    }
});
