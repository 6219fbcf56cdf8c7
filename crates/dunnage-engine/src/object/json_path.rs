//! kubectl's dialect of JSONPath.

use std::fmt;
use std::str::FromStr;

use dunnage_syntax::Node;
use jsonpath_rust::JsonPath as _;
use serde_json::Value;

/// It displays as it was written.
#[derive(Clone, Debug)]
pub struct JsonPath {
    written: String,
    standard: String,
}

impl FromStr for JsonPath {
    type Err = String;

    fn from_str(path: &str) -> Result<JsonPath, String> {
        let standard = standard_query(path).filter(|query| Value::Null.query(query).is_ok());
        let standard =
            standard.ok_or_else(|| format!("{path:?} is not a JSONPath that dunnage can read"))?;
        Ok(JsonPath {
            written: path.into(),
            standard,
        })
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.written)
    }
}

impl JsonPath {
    /// Gives each value that it finds as text, and leaves out nulls.
    pub(super) fn find(&self, root: &Node) -> Vec<String> {
        let tree = serde_json::to_value(root).unwrap_or_default();
        let found = tree.query(&self.standard).unwrap_or_default();
        let values = found.into_iter().filter(|value| !value.is_null());
        values
            .map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into))
            .collect()
    }
}

/// kubectl's JSONPath has no `$`, and allows any character in a name, with `\.` for a dot. A path
/// with `..` in it has no standard form here.
fn standard_query(path: &str) -> Option<String> {
    let (mut query, mut name, mut depth) = ("$".to_owned(), String::new(), 0);
    let mut characters = path
        .trim()
        .trim_start_matches('$')
        .trim_end_matches('.')
        .chars()
        .chain(['.'])
        .peekable();
    while let Some(character) = characters.next() {
        if depth == 0 && matches!(character, '.' | '[') && !name.is_empty() {
            let name = std::mem::take(&mut name);
            query += &if name == "*" {
                "[*]".into()
            } else {
                format!("[{}]", Value::from(name))
            };
        }
        depth += i32::from(character == '[');
        match character {
            _ if depth > 0 => query.push(character),
            '\\' => name.extend(characters.next()),
            '.' if characters.peek() == Some(&'.') => return None,
            '.' => {}
            _ => name.push(character),
        }
        depth -= i32::from(character == ']');
    }
    Some(query)
}
