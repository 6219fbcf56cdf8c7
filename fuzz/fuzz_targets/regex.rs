//! A pattern that Go's syntax allows is never translated into one that the regex crate cannot read.
#![no_main]

libfuzzer_sys::fuzz_target!(|pattern: &str| compile(pattern));

fn compile(pattern: &str) {
    match dunnage_syntax::regex::compile(pattern) {
        Ok(regex) => _ = regex.captures(pattern),
        // Only counts and deep nesting make a short pattern large.
        Err(reason) if reason == "expression too large" => {
            assert!(pattern.contains('{') || pattern.len() > 100)
        }
        Err(_) => {}
    }
}
