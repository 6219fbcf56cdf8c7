use dunnage_syntax::{Diagnostic, Fallible};

/// Gives every success, or else every error.
pub(super) fn all<T>(outcomes: Vec<Fallible<T>>) -> Fallible<Vec<T>> {
    let (mut successes, mut errors) = (Vec::new(), Vec::<Diagnostic>::new());
    for outcome in outcomes {
        match outcome {
            Ok(success) => successes.push(success),
            Err(more) => errors.extend(more),
        }
    }
    errors.dedup();
    if errors.is_empty() {
        Ok(successes)
    } else {
        Err(errors)
    }
}
