//! The first line is a constraint, and the rest are versions.
#![no_main]

use dunnage_syntax::semver::{Constraint, Version};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let constraint = lines
        .next()
        .and_then(|line| line.parse::<Constraint>().ok());
    let mut versions = Vec::new();
    for line in lines {
        let version = line.parse::<Version>().ok();
        assert!(Version::parse_strict(line).is_none_or(|strict| Some(strict) == version));
        versions.extend(version);
    }
    // Sorting panics on an order that is not total.
    versions.sort();
    for version in &versions {
        assert_eq!(
            version.to_string().parse::<Version>().ok().as_ref(),
            Some(version)
        );
        _ = constraint
            .as_ref()
            .map(|constraint| constraint.matches(version));
    }
});
