use std::fmt;

use dunnage_syntax::url::redacted;

use crate::cache::Digest;
use crate::error::{Result, failure};

/// `oci://host/path[:tag][@digest]`. Each part is safe to put in a URL.
pub(super) struct Reference {
    /// With its port, if it has one.
    pub registry: String,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

impl Reference {
    pub fn parse(text: &str) -> Result<Reference> {
        let refuse = |rule: &str| {
            failure(format!("{:?} is not a valid OCI reference", redacted(text))).help(rule)
        };
        let is_of = |text: &str, marks: &str| {
            text.starts_with(|first: char| first.is_ascii_alphanumeric() || "_[".contains(first))
                && text
                    .chars()
                    .all(|first| first.is_ascii_alphanumeric() || marks.contains(first))
        };
        let parts = text
            .strip_prefix("oci://")
            .and_then(|rest| rest.trim_end_matches('/').split_once('/'));
        let (registry, path) = parts.ok_or_else(|| refuse("write `oci://host/path/chart`"))?;
        if !is_of(registry, ".-_:[]") {
            return Err(refuse(
                "only a host and a port may follow `oci://`; give the login apart from the address",
            ));
        }
        let (path, digest) = match path.split_once('@') {
            Some((path, digest)) => (
                path,
                Some(
                    Digest::parse(digest)
                        .ok_or_else(|| refuse("a digest is `sha256:` and 64 hex digits"))?,
                ),
            ),
            None => (path, None),
        };
        let (repository, tag) = path
            .split_once(':')
            .map_or((path, None), |(path, tag)| (path, Some(tag_of(tag))));
        if !repository
            .split('/')
            .all(|part| is_of(part, "._-") && part == part.to_ascii_lowercase())
        {
            return Err(refuse(
                "its path may hold only lower-case letters, digits, `.`, `_`, `-` and `/`",
            ));
        }
        if tag.as_ref().is_some_and(|tag| !is_of(tag, "._-")) {
            return Err(refuse(
                "a tag may hold only letters, digits, `.`, `_` and `-`; give a range as the chart's version",
            ));
        }
        Ok(Reference {
            registry: registry.to_ascii_lowercase(),
            repository: repository.into(),
            tag,
            digest,
        })
    }

    pub fn is_on_docker_hub(&self) -> bool {
        matches!(
            self.registry.as_str(),
            "docker.io" | "index.docker.io" | "registry-1.docker.io"
        )
    }
}

/// A tag may hold no `+`.
pub(super) fn tag_of(version: &str) -> String {
    version.replace('+', "_")
}

/// Without the tag and the digest.
impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "oci://{}/{}", self.registry, self.repository)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_told_apart() {
        let digest = Digest::of(b"");
        let reference =
            Reference::parse(&format!("oci://[::1]:5000/a/b-c:1.0.0+x@{digest}")).unwrap();
        assert_eq!(reference.to_string(), "oci://[::1]:5000/a/b-c");
        assert!(reference.tag.as_deref() == Some("1.0.0_x") && reference.digest == Some(digest));
    }

    #[test]
    fn nothing_but_a_name_reaches_a_url() {
        for path in [
            "",
            "a/../b",
            "a?b",
            "a#b",
            "a b",
            "A",
            "a:",
            "a:^1",
            "a:../b",
            "a@sha256:../b",
            "a//b",
        ] {
            assert!(
                Reference::parse(&format!("oci://example.com/{path}")).is_err(),
                "{path}"
            );
        }
        let error = Reference::parse("oci://me:hunter2@example.com/a")
            .err()
            .unwrap();
        assert!(!error.message.contains("hunter2"), "{error:?}");
    }
}
