//! URLs as messages may show them. They need not be valid ones.

use std::net::Ipv4Addr;

/// What ends a URL's host, and so must be percent-encoded in its login.
pub const AFTER_HOST: [char; 3] = ['/', '?', '#'];

/// The user and password as they were meant, even where the scheme is mistyped or missing, or the
/// password holds one of [`AFTER_HOST`].
pub fn login(url: &str) -> Option<&str> {
    let (scheme, rest) = split_scheme(url);
    let authority = rest.split(AFTER_HOST).next().unwrap_or_default();
    let mut ends = rest
        .rmatch_indices('@')
        .map(|(at, _)| at)
        .filter(|&at| !is_digest(&rest[at + 1..]));
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (name, port) = host.rsplit_once(':').unwrap_or((host, ""));
    let is_surely_host = scheme == "file://"
        || host.starts_with('[')
        || name == "localhost"
        || name.parse::<Ipv4Addr>().is_ok();
    // A password that is cut short looks like a port, and the part of it after an `@` looks like a
    // host.
    let has_port = host.contains(':');
    let end = if is_surely_host {
        ends.find(|&at| at < authority.len())
    } else if has_port && port.parse::<u16>().is_err() {
        ends.next()
    } else {
        let is_doubtful =
            !name.contains('.') || has_port && (scheme.is_empty() || !user.contains(':'));
        // An `@` may also come before a version, as in `app@v1.2` or `?ref=app@main`.
        let query = rest.find('?').unwrap_or(rest.len());
        let parameters = rest[query..].find('=').map_or(rest.len(), |at| query + at);
        ends.find(|&at| {
            at < authority.len() || is_doubtful && at < parameters && !is_version(&rest[at + 1..])
        })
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
    if has_scheme(text) || has_password(text) {
        redacted(text)
    } else {
        text.to_owned()
    }
}

/// Whether a line of text has a URL with a password, or an HTTP URL with a token for its user.
pub fn holds_login(line: &str) -> bool {
    line.contains('@')
        && line.split_whitespace().any(|word| {
            has_password(word) || has_scheme(word) && login(word).is_some_and(|user| user != "git")
        })
}

fn has_password(text: &str) -> bool {
    login(text).is_some_and(|login| first_colon(login).is_some())
}

fn has_scheme(text: &str) -> bool {
    text.contains("://") || first_colon(text).is_some_and(|at| text[at..].starts_with(":/"))
}

/// The first part ends in a slash, or is empty. A mistyped scheme counts, and so does a path before
/// it.
fn split_scheme(url: &str) -> (&str, &str) {
    let head = url.split('@').next().unwrap_or_default();
    let length = match (head.find("://"), first_colon(head)) {
        (Some(at), _) if head[..at].ends_with("file") => at + "://".len(),
        (Some(at), _) => url.len() - url[at + 1..].trim_start_matches('/').len(),
        (None, Some(at)) if head[at..].starts_with(":/") => at + ":/".len(),
        (None, Some(at)) => head[..at].rfind('/').map_or(0, |slash| slash + 1),
        (None, None) => 0,
    };
    url.split_at(length)
}

/// The colon of a Windows drive does not count.
fn first_colon(text: &str) -> Option<usize> {
    text.match_indices(':').map(|(at, _)| at).find(|&at| {
        let word = text[..at].rsplit(['/', '\\']).next().unwrap_or_default();
        word.len() != 1 || !text[at + 1..].starts_with(['/', '\\'])
    })
}

fn is_digest(text: &str) -> bool {
    text.starts_with("sha256:") || text.starts_with("sha512:")
}

fn is_version(text: &str) -> bool {
    let word = text
        .split(['/', '?', '#', ':', '@'])
        .next()
        .unwrap_or_default();
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_digit())
            || ["yaml", "yml", "json", "tgz"].contains(&part)
    };
    word.trim_start_matches('v').split('.').all(is_part) && word.parse::<Ipv4Addr>().is_err()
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
    fn a_mistyped_url_shows_no_password() {
        let schemes = "https:// https:/ https: https// https/ https;// https:/// https:\\\\ htps:// oci:/ \
                       git::https:/ // :// base/https:/ ";
        let passwords = "hunter2 1234/hunter2 1234?hunter2 1234#hunter2 /hunter2 hunter2/ 1234@hun/ter2 hun:ter2";
        for scheme in schemes.split(' ') {
            for password in passwords.split(' ') {
                for (user, host) in [
                    ("me", "example.com"),
                    ("j.doe", "h"),
                    ("a@b.c", "10.0.0.1:80"),
                ] {
                    let url = format!("{scheme}{user}:{password}@{host}/a.yaml");
                    let shown = redacted_if_url(&url);
                    let is_hidden = ["hun", "ter2", "1234"]
                        .iter()
                        .all(|part| !shown.contains(part));
                    assert!(is_hidden && shown.contains(host), "{url} gives {shown}");
                    assert!(holds_login(&format!("- {url}")), "{url}");
                }
            }
        }
    }

    #[test]
    fn a_text_with_no_login_is_shown_whole() {
        for text in [
            "a@b/c#d?.yaml",
            "C:\\jobs\\web@2\\a.yaml",
            "C:/jobs/web@2/a.yaml",
            "nginx:1.27@sha256:0",
            "git@example.com:org/repo",
            "https://example.com/npm/@scope/app@latest/a.yaml",
            "https://example.com:8443/app@v1.2/a.yaml",
            "http://127.0.0.1:8080/a@b",
        ] {
            assert_eq!(redacted_if_url(text), text);
            assert!(!holds_login(text), "{text}");
        }
    }
}
