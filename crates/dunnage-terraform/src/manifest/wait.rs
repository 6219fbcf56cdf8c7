//! The `wait` block, and `wait_for` before it.

use dunnage_engine::object::condition::WaitCondition;
use dunnage_syntax::{Diagnostic, regex::compile};

use crate::arguments::Argument;

/// Gives the conditions that must all hold after a write.
pub fn conditions(arguments: &Argument) -> Result<Vec<WaitCondition>, Diagnostic> {
    let block = arguments.block("wait");
    let mut conditions = Vec::from_iter(
        block
            .get("rollout")
            .is_true()
            .then_some(WaitCondition::Ready),
    );
    let deprecated = arguments.get("wait_for").get("fields").entries();
    for (written, value) in block.get("fields").entries().chain(deprecated) {
        let path = written
            .parse()
            .map_err(|cause: String| value.invalid(format!("has a wrong key: {cause}")))?;
        let expected = value.parsed(|text| {
            compile(if text == "*" { "" } else { text }).map_err(|error| error.to_string())
        })?;
        conditions.extend(expected.map(|expected| WaitCondition::Field { path, expected }));
    }
    for condition in block.get("condition").items() {
        if condition.node.as_map().is_some() && condition.get("type").node.is_null() {
            return Err(condition.invalid("has no `type`"));
        }
        conditions.push(WaitCondition::Condition {
            kind: condition.get("type").text().unwrap_or_default().into(),
            status: condition.get("status").text().unwrap_or("True").into(),
        });
    }
    Ok(conditions)
}
