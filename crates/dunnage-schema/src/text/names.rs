//! Each form gives what is wrong with a string, as the rest of a sentence about it. None repeats
//! the string.

pub(crate) type Form = fn(&str) -> Result<(), String>;

pub(crate) fn ensure(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

pub(crate) fn at_most(limit: usize, text: &str) -> Result<(), String> {
    if text.len() <= limit {
        Ok(())
    } else {
        Err(format!(
            "must have at most {limit} characters, not {}",
            text.len()
        ))
    }
}

fn is_made_of(text: &str, letter: fn(&u8) -> bool, marks: &str) -> bool {
    text.bytes()
        .all(|byte| letter(&byte) || byte.is_ascii_digit() || marks.as_bytes().contains(&byte))
}

fn has_plain_ends(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.ends_with(|it: char| it.is_ascii_alphanumeric())
}

const PLAIN_ENDS: &str = "must start and end with a letter or a digit";

pub(crate) fn dns_label(text: &str) -> Result<(), String> {
    ensure(
        is_made_of(text, u8::is_ascii_lowercase, "-"),
        "may hold only lower-case letters, digits and `-`",
    )?;
    ensure(has_plain_ends(text), PLAIN_ENDS)?;
    at_most(63, text)
}

/// A label of RFC 1035.
pub(crate) fn lettered_label(text: &str) -> Result<(), String> {
    dns_label(text)?;
    ensure(
        text.starts_with(char::is_alphabetic),
        "must start with a letter",
    )
}

/// Such as a kind.
pub(crate) fn lettered_label_in_any_case(text: &str) -> Result<(), String> {
    ensure(
        is_made_of(text, u8::is_ascii_alphabetic, "-"),
        "may hold only letters, digits and `-`",
    )?;
    lettered_label(&text.to_lowercase())
}

pub(crate) fn subdomain(text: &str) -> Result<(), String> {
    ensure(
        is_made_of(text, u8::is_ascii_lowercase, "-."),
        "may hold only lower-case letters, digits, `-` and `.`",
    )?;
    ensure(has_plain_ends(text), PLAIN_ENDS)?;
    ensure(
        text.split('.').all(has_plain_ends),
        "must have a letter or a digit on each side of a `.`",
    )?;
    at_most(253, text)
}

/// A prefix may end with a dash, since more will follow it. The server overwrites the character
/// before it too.
pub(crate) fn as_prefix(text: &str) -> String {
    match text
        .strip_suffix('-')
        .and_then(|stem| stem.char_indices().next_back())
    {
        Some((last, _)) => format!("{}a", &text[..last]),
        None => text.into(),
    }
}

/// A subdomain whose first label may be `*`.
pub(crate) fn wildcard_host(text: &str) -> Result<(), String> {
    ensure(!text.contains("://"), "must be a host name, not a URL")?;
    subdomain(text.strip_prefix("*.").unwrap_or(text))?;
    at_most(253, text)
}

/// A subdomain of three parts or more.
pub(crate) fn full_domain(text: &str) -> Result<(), String> {
    subdomain(text)?;
    ensure(
        text.split('.').count() >= 3,
        "must have at least three parts, such as `check.example.com`",
    )
}

pub(crate) fn domain_and_path(text: &str) -> Result<(), String> {
    let parts = text.split_once('/').filter(|(_, path)| !path.is_empty());
    let (domain, path) =
        parts.ok_or("must be a domain and a path, such as `example.com/controller`")?;
    subdomain(domain).map_err(|cause| format!("{cause}, before its `/`"))?;
    ensure(
        is_made_of(path, u8::is_ascii_alphabetic, "/-._~%!$&'()*+,;=:"),
        "holds a character that a URL's path cannot",
    )
}

pub(crate) fn driver_name(text: &str) -> Result<(), String> {
    subdomain(&text.to_lowercase())?;
    at_most(63, text)
}

/// What every name must be, to stand in a URL.
pub(crate) fn path_segment(text: &str) -> Result<(), String> {
    ensure(!matches!(text, "." | ".."), "must not be `.` or `..`")?;
    ensure(!text.contains(['/', '%']), "must not hold `/` or `%`")
}

pub(crate) fn label_value(text: &str) -> Result<(), String> {
    ensure(
        is_made_of(text, u8::is_ascii_alphabetic, "-_."),
        "may hold only letters, digits, `-`, `_` and `.`",
    )?;
    ensure(text.is_empty() || has_plain_ends(text), PLAIN_ENDS)?;
    at_most(63, text)
}

/// A label's key: a name, with or without a subdomain and a slash before it.
pub(crate) fn qualified_name(text: &str) -> Result<(), String> {
    let Some((prefix, name)) = text.split_once('/') else {
        return ensure(!text.is_empty(), "must not be empty").and_then(|()| label_value(text));
    };
    subdomain(prefix).map_err(|cause| format!("{cause}, before its `/`"))?;
    ensure(!name.is_empty(), "must not end with `/`")?;
    label_value(name).map_err(|cause| format!("{cause}, after its `/`"))
}

pub(crate) fn qualified_name_in_any_case(text: &str) -> Result<(), String> {
    qualified_name(&text.to_lowercase())
}

pub(crate) fn port_name(text: &str) -> Result<(), String> {
    at_most(15, text)?;
    dns_label(text)?;
    ensure(
        text.contains(char::is_alphabetic),
        "is a port's name, so it must hold a letter; a number takes no quotes",
    )?;
    ensure(!text.contains("--"), "must not hold `--`")
}

/// A key of a ConfigMap or a Secret.
pub(crate) fn data_key(text: &str) -> Result<(), String> {
    ensure(!text.is_empty(), "must not be empty")?;
    ensure(
        is_made_of(text, u8::is_ascii_alphabetic, "-_."),
        "may hold only letters, digits, `-`, `_` and `.`",
    )?;
    ensure(
        text != "." && !text.starts_with(".."),
        "must not be `.` or start with `..`",
    )?;
    at_most(253, text)
}

pub(crate) fn env_name(text: &str) -> Result<(), String> {
    ensure(
        text.bytes()
            .all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
        "may hold only printable ASCII, and no `=`",
    )
}

/// What an environment variable's name had to be before 1.32.
pub(crate) fn strict_env_name(text: &str) -> Result<(), String> {
    ensure(
        !text.starts_with(char::is_numeric),
        "must not start with a digit before Kubernetes 1.32",
    )?;
    data_key(text.get(..253).unwrap_or(text)).map_err(|cause| cause + " before Kubernetes 1.32")
}

pub(crate) fn header_name(text: &str) -> Result<(), String> {
    ensure(
        is_made_of(text, u8::is_ascii_alphabetic, "-"),
        "may hold only letters, digits and `-`",
    )
}

pub(crate) fn identifier(text: &str) -> Result<(), String> {
    ensure(
        is_made_of(text, u8::is_ascii_alphabetic, "_"),
        "may hold only letters, digits and `_`",
    )?;
    ensure(
        !text.starts_with(char::is_numeric),
        "must not start with a digit",
    )
}

pub(crate) fn sysctl_name(text: &str) -> Result<(), String> {
    let is_valid = is_made_of(text, u8::is_ascii_lowercase, "-_./")
        && text.split(['.', '/']).all(has_plain_ends);
    ensure(
        is_valid,
        "must be the name of a sysctl, such as `net.core.somaxconn`",
    )?;
    at_most(253, text)
}

pub(crate) fn no_backsteps(text: &str) -> Result<(), String> {
    ensure(
        !text.split('/').any(|part| part == ".."),
        "must not hold `..`",
    )
}

pub(crate) fn absolute_path(text: &str) -> Result<(), String> {
    ensure(text.starts_with('/'), "must start with `/`")
}

pub(crate) fn relative_path(text: &str) -> Result<(), String> {
    ensure(!text.starts_with('/'), "must not start with `/`")?;
    no_backsteps(text)
}

/// A file in a volume that the kubelet writes, which keeps names that start with `..` for itself.
pub(crate) fn projected_path(text: &str) -> Result<(), String> {
    relative_path(text)?;
    ensure(!text.starts_with(".."), "must not start with `..`")
}
