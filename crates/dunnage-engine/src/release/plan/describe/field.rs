//! Shows a changed field. Text that is added or removed is never cut.

use std::ops::Range;
use std::time::Duration;

use dunnage_syntax::{Node, json};
use similar::{ChangeTag, DiffOp, DiffTag, TextDiff, group_diff_ops};

use super::compact::yaml_lines;
use super::line::{Detail, Line, Tone, marked};
use crate::object::diff::FieldChange;
use crate::sensitive::MASK;

/// A longer line is shown by its changed parts, and a longer map or list as YAML.
const LONGEST_LINE: usize = 120;
const CONTEXT_LINES: usize = 2;
const CONTEXT_WORDS: usize = 12;
const CONTEXT_BYTES: usize = 40;
const LONGEST_DIFF: Duration = Duration::from_secs(1);

pub(super) fn field(field: &FieldChange, detail: Detail) -> Vec<Line> {
    let path = &field.path;
    let (tone, sides) = match (&field.before, &field.after) {
        (Some(_), Some(_)) => (Tone::Changed, [&field.before, &field.after]),
        (Some(_), None) => (Tone::Removed, [&field.before, &None]),
        (None, _) => (Tone::Added, [&None, &field.after]),
    };
    if field.is_masked {
        return vec![marked(1, tone, &format!("{path}: {MASK}"))];
    }
    let values = sides.iter().copied().flatten();
    let values: Vec<String> = values.map(json::to_string).collect();
    let is_long = values.iter().any(|value| value.len() > LONGEST_LINE);
    let texts = sides.map(|side| side.as_ref().map_or(Some(""), Node::as_str));
    let body = match texts {
        [Some(before), Some(after)] if has_lines(before) || has_lines(after) => {
            line_diff(before, after, detail)
        }
        [Some(before), Some(after)] if is_long && tone == Tone::Changed => {
            word_diff(before, after, detail)
        }
        [Some(_), Some(_)] => Vec::new(),
        _ if is_long => {
            let sides = sides.into_iter().zip([Tone::Removed, Tone::Added]);
            let sides = sides.filter_map(|(side, tone)| Some(as_yaml(side.as_ref()?, 2, tone)));
            sides.flatten().collect()
        }
        _ => Vec::new(),
    };
    if body.is_empty() {
        return vec![marked(1, tone, &format!("{path}: {}", values.join(" -> ")))];
    }
    [vec![marked(1, tone, &format!("{path}:"))], body].concat()
}

pub(super) fn as_yaml(node: &Node, depth: usize, tone: Tone) -> Vec<Line> {
    let lines = yaml_lines(node).into_iter();
    lines.map(|line| marked(depth, tone, &line)).collect()
}

fn has_lines(text: &str) -> bool {
    text.trim_end().contains('\n')
}

fn line_diff(before: &str, after: &str, detail: Detail) -> Vec<Line> {
    let diff = TextDiff::configure()
        .timeout(LONGEST_DIFF)
        .diff_lines(before, after);
    let (old, new) = (diff.old_slices(), diff.new_slices());
    let mut lines = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let start = group.first().map_or(0, |first| first.new_range().start);
        if !old.is_empty() && !new.is_empty() {
            lines.push((Tone::Quiet, format!("        @ line {}", start + 1)));
        }
        for operation in &group {
            let (old, new) = (&old[operation.old_range()], &new[operation.new_range()]);
            let is_long = old.iter().chain(new).any(|line| line.len() > LONGEST_LINE);
            if is_long && operation.tag() == DiffTag::Replace && old.len() == new.len() {
                let pairs = old.iter().zip(new);
                lines.extend(pairs.flat_map(|(old, new)| word_diff(old, new, detail)));
                continue;
            }
            for change in diff.iter_changes(operation) {
                let line = change.value().trim_end_matches('\n');
                lines.push(match change.tag() {
                    ChangeTag::Delete => marked(2, Tone::Removed, line),
                    ChangeTag::Insert => marked(2, Tone::Added, line),
                    ChangeTag::Equal if detail == Detail::Full => marked(2, Tone::Quiet, line),
                    ChangeTag::Equal => marked(2, Tone::Quiet, &excerpt(line, 0..0, LONGEST_LINE)),
                });
            }
        }
    }
    lines
}

/// Gives each changed part of a line, before and after, with a little of the text around it.
fn word_diff(before: &str, after: &str, detail: Detail) -> Vec<Line> {
    let pair = |old: &str, new: &str| {
        [(Tone::Removed, old), (Tone::Added, new)]
            .map(|(tone, text)| marked(2, tone, text.trim_end_matches('\n')))
    };
    if detail == Detail::Full {
        return pair(before, after).into();
    }
    let [old, new] = [before, after].map(|text| {
        let words = text.split_inclusive(|letter: char| !letter.is_alphanumeric());
        words.collect::<Vec<_>>()
    });
    let [old_offsets, new_offsets] = [&old, &new].map(|words| offsets(words));
    let diff = TextDiff::configure()
        .timeout(LONGEST_DIFF)
        .diff_slices(&old, &new);
    let mut lines = Vec::new();
    for group in group_diff_ops(renumbered(diff.ops()), CONTEXT_WORDS) {
        let is_change = |operation: &&DiffOp| operation.tag() != DiffTag::Equal;
        let changes = || group.iter().filter(is_change);
        let Some((first, last)) = changes().next().zip(changes().next_back()) else {
            continue;
        };
        let mut old = old_offsets[first.old_range().start]..old_offsets[last.old_range().end];
        let mut new = new_offsets[first.new_range().start]..new_offsets[last.new_range().end];
        // A word may be as long as the line.
        let (start, end) = alike_ends(&before[old.clone()], &after[new.clone()]);
        for range in [&mut old, &mut new] {
            *range = range.start + start..range.end - end;
        }
        lines.extend(pair(
            &excerpt(before, old, CONTEXT_BYTES),
            &excerpt(after, new, CONTEXT_BYTES),
        ));
    }
    lines
}

/// The library may leave a wrong index on the side that an insertion or a deletion does not touch.
fn renumbered(operations: &[DiffOp]) -> Vec<DiffOp> {
    let (mut old_index, mut new_index) = (0, 0);
    let renumber = |operation: &DiffOp| {
        let (old_len, new_len) = (operation.old_range().len(), operation.new_range().len());
        let renumbered = match operation.tag() {
            DiffTag::Equal => DiffOp::Equal {
                old_index,
                new_index,
                len: old_len,
            },
            _ => DiffOp::Replace {
                old_index,
                old_len,
                new_index,
                new_len,
            },
        };
        (old_index, new_index) = (old_index + old_len, new_index + new_len);
        renumbered
    };
    operations.iter().map(renumber).collect()
}

/// Gives where each word starts, and then where the last one ends.
fn offsets(words: &[&str]) -> Vec<usize> {
    let ends = words.iter().scan(0, |end, word| {
        *end += word.len();
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// Gives how many bytes the texts have in common at their starts, and then at their ends.
fn alike_ends(old: &str, new: &str) -> (usize, usize) {
    let alike = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        let same = pairs.take_while(|(old, new)| old == new);
        same.map(|(letter, _)| letter.len_utf8()).sum()
    };
    let start = alike(&mut old.chars().zip(new.chars()));
    let [old, new] = [old, new].map(|text| text[start..].chars().rev());
    (start, alike(&mut old.zip(new)))
}

fn excerpt(text: &str, part: Range<usize>, margin: usize) -> String {
    let text = text.trim_end_matches('\n');
    let start = text.floor_char_boundary(part.start.saturating_sub(margin));
    let end = text.ceil_char_boundary(part.end + margin);
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        dots(start > 0),
        &text[start..end],
        dots(end < text.len())
    )
}

#[cfg(test)]
mod tests {
    use dunnage_syntax::FieldPath;

    use super::*;

    fn shown(before: &str, after: &str) -> String {
        let change = FieldChange {
            path: FieldPath::of(&["data"]),
            before: Some(before.into()),
            after: Some(after.into()),
            is_masked: false,
        };
        let lines = field(&change, Detail::Folded).into_iter();
        lines.map(|(_, line)| line + "\n").collect()
    }

    #[test]
    fn lines_of_repeated_words_always_show_a_change() {
        let line = |digits: u32| {
            let words =
                (0..5).map(|place| ["a ", "b ", "c ", ""][(digits >> (2 * place)) as usize % 4]);
            "x".repeat(LONGEST_LINE) + " " + &words.collect::<String>()
        };
        for (before, after) in (0..4000).map(|seed| (line(seed), line(seed * 37 / 5))) {
            let lines = word_diff(&before, &after, Detail::Folded);
            assert_eq!(lines.is_empty(), before == after);
            let differs = |pair: &[Line]| pair[0].1[10..] != pair[1].1[10..];
            assert!(lines.chunks(2).all(differs), "{before} {after}");
        }
    }

    #[test]
    fn each_change_in_a_long_line_shows_and_the_rest_does_not() {
        let (word, words) = ("é".repeat(500), "é, ".repeat(500));
        for (start, end) in [("", ""), ("a: 1\n", "\nb: 2\n")] {
            let text = |one, two| format!("{start}{word}{one}{word}{words}{two} {words}{end}");
            let lines = shown(&text("safe", "off"), &text("open", "on"));
            for part in ["ésafeé", "éopené", ", off ", ", on "] {
                assert!(lines.contains(part), "{part} is not in {lines}");
            }
            assert!(lines.len() < 700, "{lines}");
        }
        assert!(shown("short", &words).contains(&words));
        assert!(shown(&words, "").contains(&words));
    }
}
