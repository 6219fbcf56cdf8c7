//! Which known name a misspelt one stands for. Letter case, `_` and `-` count only to break a tie.

/// Comparing takes quadratic time, so only this many characters count. No name in Kubernetes is
/// longer.
const COMPARED: usize = 253;

/// The choice that a slip of the hand would turn into `written`.
///
/// ```
/// use dunnage_syntax::spelling::nearest;
///
/// let choices = ["image", "imagePullPolicy", "name"];
/// assert_eq!(nearest("image_pull_polciy", choices), Some("imagePullPolicy"));
/// assert_eq!(nearest("ports", choices), None);
/// ```
pub fn nearest<'a>(written: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_within((written.len() / 3).clamp(1, 3), written, choices)
}

/// An edit adds, drops or changes one character, or swaps two. A choice that keeps nothing of
/// `written` is not near.
pub fn nearest_within<'a>(
    edits: usize,
    written: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let letters = letters_of(written);
    let length = letters.chars().count();
    let edits = edits.min(length.checked_sub(1)?);
    let scored = choices.into_iter().filter_map(|choice| {
        let other = Some(letters_of(choice))
            .filter(|other| other.chars().count().abs_diff(length) <= edits)?;
        let distance =
            Some(strsim::osa_distance(&letters, &other)).filter(|distance| *distance <= edits)?;
        Some((
            distance,
            strsim::osa_distance(head(written), head(choice)),
            choice,
        ))
    });
    scored.min().map(|(.., choice)| choice)
}

/// All the choices, the nearest first.
pub fn ranked<'a>(written: &str, choices: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let (letters, mut choices) = (letters_of(written), Vec::from_iter(choices));
    choices.sort_by_cached_key(|choice| strsim::osa_distance(&letters, &letters_of(choice)));
    choices
}

/// The runs of digits in a name.
pub fn numbers(name: &str) -> Vec<&str> {
    let runs = name.split(|letter: char| !letter.is_ascii_digit());
    runs.filter(|run| !run.is_empty()).collect()
}

/// Such names, as `db-1` and `db-2`, are siblings, and neither is a slip for the other.
pub fn differ_in_a_number(one: &str, other: &str) -> bool {
    numbers(one) != numbers(other)
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(COMPARED)]
}

fn letters_of(text: &str) -> String {
    head(text).to_lowercase().replace(['_', '-'], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_goes_to_the_choice_that_is_written_most_alike() {
        assert_eq!(
            nearest("web-aap", ["WEB_APP", "web-app", "webapp"]),
            Some("web-app")
        );
    }

    #[test]
    fn a_choice_must_keep_something_of_what_was_written() {
        for written in ["", "-", "b", "é"] {
            assert_eq!(nearest(written, ["", "a"]), None, "{written}");
        }
    }

    #[test]
    fn only_the_start_of_a_long_name_counts() {
        let (written, choice) = ("é".repeat(1 << 20), "é".repeat(1 << 19));
        assert_eq!(nearest(&written, ["é", &choice]), Some(&*choice));
    }
}
