//! The paths that pick fields, on the command line and in both providers.
#![no_main]

use dunnage_syntax::{FieldPattern, Span, json};

const OBJECT: &str = r#"{"spec": {"ports": [{"port": 1}, [2]], "a.b/c": null, "": "é"}}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = text.parse::<dunnage_engine::object::fields::IgnoreRule>();
    for pattern in [text.parse().ok(), FieldPattern::lenient(text)]
        .into_iter()
        .flatten()
    {
        let mut object = json::parse(OBJECT, Span::NONE).unwrap();
        pattern.remove(&mut object);
        assert!(pattern.find(&object).iter().all(|left| left.is_null()));
    }
});
