//! Kustomize's ways of naming a folder in a git repository.

use dunnage_syntax::url::{AFTER_HOST, login};
use percent_encoding::percent_decode_str;

use crate::slash_path::clean;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// What `git fetch` takes.
    pub url: String,
    /// A branch, tag or commit. Without one, the repository's `HEAD`.
    pub reference: Option<String>,
    /// The kustomization's folder within the repository.
    pub folder: String,
    pub submodules: bool,
}

impl Repository {
    /// Reads `https://host/org/repo//folder?ref=v1` and its relatives: `ssh://`, `file://`,
    /// `git@host:org/repo.git`, `github.com/org/repo/folder`. A URL of a plain file has the same
    /// form: see [`Repository::is_certain`].
    pub fn parse(text: &str) -> Option<Repository> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let (host, path) = split_host(strip_prefix(address, "git::").unwrap_or(address))?;
        // Part of such a password would pass for the repository's name, and be shown. The form
        // `user@host:path` has no password.
        let has_scheme = host.contains("://");
        if has_scheme
            && login(&format!("{host}{path}?{query}"))
                .is_some_and(|login| login.contains(AFTER_HOST))
        {
            return None;
        }
        let (repository, folder) = match split_at_marker(path) {
            Some(parts) => parts,
            None if host == "file://" => (path, ""),
            None if path.contains('/') => path.split_at(
                path.match_indices('/')
                    .nth(1)
                    .map_or(path.len(), |(at, _)| at),
            ),
            None => return None,
        };
        let folder = folder.strip_prefix('/').unwrap_or(folder);
        if repository.is_empty() || clean(folder).split('/').next() == Some("..") {
            return None;
        }
        let parameter = |name: &str| {
            let value = query
                .split('&')
                .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?
                .replace('+', " ");
            Some(percent_decode_str(&value).decode_utf8_lossy().into_owned())
                .filter(|value| !value.is_empty())
        };
        let is_false = |value: String| {
            matches!(
                value.as_str(),
                "0" | "f" | "F" | "false" | "False" | "FALSE"
            )
        };
        Some(Repository {
            url: format!("{host}{repository}"),
            reference: parameter("ref").or_else(|| parameter("version")),
            folder: folder.to_owned(),
            submodules: !parameter("submodules").is_some_and(is_false),
        })
    }

    /// Whether a text can only name a repository, and no file to download.
    pub fn is_certain(text: &str) -> bool {
        let Some(repository) = Repository::parse(text) else {
            return false;
        };
        let address = text.split('?').next().unwrap_or_default();
        let path = address.splitn(4, '/').nth(3).unwrap_or_default();
        let is_marked = ["//", "_git/", ".git/"]
            .iter()
            .any(|marker| path.contains(marker))
            || path.ends_with(".git");
        !is_http(text)
            || (!names_a_manifest(text)
                && (is_marked || (repository.reference.is_some() && text.contains("ref="))))
    }
}

pub fn is_http(text: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| strip_prefix(text, scheme).is_some())
}

/// Whether a URL's path holds the name of a YAML or JSON file.
pub fn names_a_manifest(url: &str) -> bool {
    let address = url
        .split('?')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let address = address.strip_suffix("/raw").unwrap_or(&address);
    [".yaml", ".yml", ".json"]
        .iter()
        .any(|extension| address.ends_with(extension))
}

/// Whether a text is, or is `KEY=` and then, an HTTP URL with a user, or with a parameter that is
/// not kustomize's.
pub fn may_hold_login(text: &str) -> bool {
    let Some((scheme, rest)) = text
        .split_once("://")
        .filter(|_| !text.contains(char::is_whitespace))
    else {
        return false;
    };
    let query = rest.split_once('?').map_or("", |(_, query)| query);
    let mut names = query
        .split_terminator('&')
        .filter_map(|pair| pair.split('=').next());
    scheme
        .to_ascii_lowercase()
        .trim_end_matches('s')
        .ends_with("http")
        && (login(text).is_some()
            || names.any(|name| !["ref", "version", "submodules", "timeout"].contains(&name)))
}

fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}

/// All that comes before the repository's path, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let schemes = ["ssh://", "https://", "http://", "file://"];
    let (scheme, rest) = schemes
        .into_iter()
        .find_map(|scheme| Some((scheme, strip_prefix(address, scheme)?)))
        .unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.to_owned(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) = rest.split_at(
        rest.find('@')
            .filter(|&at| is_user(&rest[..at]))
            .map_or(0, |at| at + 1),
    );
    let is_github = ["github.com/", "github.com:"]
        .iter()
        .any(|host| strip_prefix(rest, host).is_some());
    let is_scp_style = scheme.is_empty();
    if is_scp_style && user.is_empty() && !is_github {
        return None;
    }
    let (host, path) = rest.split_at(rest.find(|c| c == '/' || (is_scp_style && c == ':'))? + 1);
    let host = match is_github {
        true if scheme == "ssh://" || !user.is_empty() => format!("{user}github.com:"),
        true => "https://github.com/".to_owned(),
        false => format!("{scheme}{user}{host}"),
    };
    Some((host, path))
}

/// Splits a path that says where the repository's name ends.
fn split_at_marker(path: &str) -> Option<(&str, &str)> {
    if let Some(marker) = path.find("_git/") {
        let name = marker + "_git/".len();
        return Some(path.split_at(path[name..].find('/').map_or(path.len(), |end| name + end)));
    }
    path.split_once("//")
        .or_else(|| Some(path.split_at(path.find(".git")? + ".git".len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_split_into_repository_folder_and_reference() {
        for (text, url, folder, reference) in [
            (
                "github.com/org/repo/a/b?ref=v1",
                "https://github.com/org/repo",
                "a/b",
                Some("v1"),
            ),
            (
                "git::https://example.com/org/repo//a?version=x",
                "https://example.com/org/repo",
                "a",
                Some("x"),
            ),
            (
                "https://example.com/group/sub/repo.git/a?ref=fix%2F1",
                "https://example.com/group/sub/repo.git",
                "a",
                Some("fix/1"),
            ),
            (
                "git@example.com:org/repo.git//a",
                "git@example.com:org/repo.git",
                "a",
                None,
            ),
            (
                "git@github.com:org/repo?ref=a@1",
                "git@github.com:org/repo",
                "",
                Some("a@1"),
            ),
            (
                "ssh://git@example.com:2222/org/repo?ref=a@1",
                "ssh://git@example.com:2222/org/repo",
                "",
                Some("a@1"),
            ),
            (
                "ssh://git@github.com/org/repo",
                "git@github.com:org/repo",
                "",
                None,
            ),
            (
                "ssh://git@example.com:2222/org/repo/a",
                "ssh://git@example.com:2222/org/repo",
                "a",
                None,
            ),
            (
                "https://example.com/org/project/_git/repo/a",
                "https://example.com/org/project/_git/repo",
                "a",
                None,
            ),
            (
                "file:///srv/repo//a?ref=main&timeout=9",
                "file:///srv/repo",
                "a",
                Some("main"),
            ),
            ("file:///srv/deep/repo", "file:///srv/deep/repo", "", None),
        ] {
            let parsed = Repository::parse(text).unwrap();
            assert_eq!(
                (&*parsed.url, &*parsed.folder, parsed.reference.as_deref()),
                (url, folder, reference)
            );
        }
        for text in [
            "../base",
            "/srv/repo.git",
            "example.com/org/repo",
            "https://example.com/x",
            "github.com/o/r//../x",
        ] {
            assert_eq!(Repository::parse(text), None, "{text}");
        }
        assert!(
            !Repository::parse("github.com/org/repo?submodules=false")
                .unwrap()
                .submodules
        );
    }

    #[test]
    fn files_are_told_from_repositories() {
        for text in [
            "github.com/o/r",
            "https://example.com/o/r//a",
            "https://example.com/o/r.git",
            "https://example.com/o/r/a?ref=1",
        ] {
            assert!(Repository::is_certain(text), "{text}");
        }
        for text in [
            "https://example.com/o/r/a.yaml?ref=1",
            "https://example.com/o/r/latest",
            "https://o.github.io/r/a",
            "a/b",
        ] {
            assert!(!Repository::is_certain(text), "{text}");
        }
    }

    #[test]
    fn only_a_user_or_a_foreign_parameter_may_be_a_login() {
        for text in [
            "git::https://token@example.com/o/r",
            "a=HTTP://example.com/a?ref=1&token=x",
        ] {
            assert!(may_hold_login(text), "{text}");
        }
        for text in [
            "ssh://git@example.com/o/r",
            "https://example.com/o/r@v1?ref=1&timeout=9",
            "a@b?c",
        ] {
            assert!(!may_hold_login(text), "{text}");
        }
    }
}
