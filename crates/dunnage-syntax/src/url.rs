//! URLs as messages may show them. They need not be valid ones.

/// What ends a URL's host, and so must be percent-encoded in its login.
pub const AFTER_HOST: [char; 3] = ['/', '?', '#'];

/// The user and password as they were meant, even where the password holds one of [`AFTER_HOST`].
pub fn login(url: &str) -> Option<&str> {
    let (scheme, rest) = split_scheme(url);
    let authority = rest.split(AFTER_HOST).next().unwrap_or_default();
    // The start of such a password looks like a port that is no number.
    let port = authority
        .rsplit(['@', ']'])
        .next()
        .and_then(|host| Some(host.split_once(':')?.1));
    let is_cut_short =
        !matches!(scheme, "" | "file://") && port.is_some_and(|port| port.parse::<u16>().is_err());
    let end = if is_cut_short {
        rest.rfind('@')
    } else {
        authority.rfind('@')
    };
    Some(&rest[..end?])
}

/// A URL without its user, password, query and fragment.
pub fn redacted(url: &str) -> String {
    let (scheme, rest) = split_scheme(url);
    let rest = &rest[login(url).map_or(0, |login| login.len() + "@".len())..];
    format!(
        "{scheme}{}",
        rest.split(['?', '#']).next().unwrap_or_default()
    )
}

/// For a text that may be a path or a word instead, in which `@`, `?` and `#` hide nothing.
pub fn redacted_if_url(text: &str) -> String {
    if text.contains("://") {
        redacted(text)
    } else {
        text.to_owned()
    }
}

fn split_scheme(url: &str) -> (&str, &str) {
    url.split_at(url.find("://").map_or(0, |at| at + "://".len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redaction_leaves_no_secret() {
        for (url, shown) in [
            (
                "https://me:hunter2@example.com/a.yaml?token=hunter2",
                "https://example.com/a.yaml",
            ),
            (
                "https://me:hunter2@example.com/a@b?token=hunter2",
                "https://example.com/a@b",
            ),
            (
                "https://me:hun@ter2@example.com:8443/a@v1.yaml",
                "https://example.com:8443/a@v1.yaml",
            ),
            ("https://me:hun/ter2@example.com/a", "https://example.com/a"),
            ("https://me:/hunter2@example.com/a", "https://example.com/a"),
            ("https://me:hun#ter2@example.com/a", "https://example.com/a"),
            ("oci://[::1]:5000/a@sha256:0", "oci://[::1]:5000/a@sha256:0"),
            ("file://C:/a@b", "file://C:/a@b"),
            ("git@example.com:org/repo", "example.com:org/repo"),
        ] {
            assert_eq!(redacted(url), shown);
        }
    }

    #[test]
    fn a_path_is_shown_whole() {
        assert_eq!(redacted_if_url("a@b/c#d?.yaml"), "a@b/c#d?.yaml");
    }
}
