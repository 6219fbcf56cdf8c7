//! The order in which go-yaml writes keys: `_x`, `B`, `a`, `a2`, `a10`.

use super::Manner;

pub(super) fn precedes(a: &str, b: &str, manner: Manner) -> bool {
    let Some(((at, left), right)) = a
        .char_indices()
        .zip(b.chars())
        .find(|((_, left), right)| left != right)
    else {
        return a.len() < b.len();
    };
    let shared = &a[..at];
    let shared_digits = &shared[shared.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    match (left.is_alphabetic(), right.is_alphabetic()) {
        (true, true) => left < right,
        (false, false) => {
            // A zero counts as a leading one only if its number has had no other digit.
            let is_inner_zero =
                (left == '0' || right == '0') && shared_digits.contains(|digit| digit != '0');
            let rank = |key: &str, first: char| {
                let digits = key[at..].bytes().take_while(u8::is_ascii_digit);
                let append = |number: i64, digit: u8| {
                    number
                        .wrapping_mul(10)
                        .wrapping_add(i64::from(digit - b'0'))
                };
                (
                    digits.clone().fold(i64::from(is_inner_zero), append),
                    digits.count(),
                    first,
                )
            };
            rank(a, left) < rank(b, right)
        }
        (is_letter, _) if manner == Manner::GoV3 && !shared_digits.is_empty() => is_letter,
        (is_letter, _) => !is_letter,
    }
}

/// A merge sort. go-yaml's order has cycles, and the standard library's sorts may panic on one.
pub(super) fn sorted<T: Copy>(mut items: Vec<T>, precedes: &impl Fn(T, T) -> bool) -> Vec<T> {
    if items.is_sorted_by(|&a, &b| !precedes(b, a)) {
        return items;
    }
    let mut merged = Vec::with_capacity(items.len());
    let mut second = sorted(items.split_off(items.len() / 2), precedes)
        .into_iter()
        .peekable();
    for item in sorted(items, precedes) {
        merged.extend(std::iter::from_fn(|| {
            second.next_if(|&other| precedes(other, item))
        }));
        merged.push(item);
    }
    merged.extend(second);
    merged
}
