//! Translates `values` and the `set` family, and says which of them are secret.

use dunnage_render::{Assignment, AssignmentKind};
use dunnage_syntax::{Diagnostic, Node, json};
use flate2::Crc;

use super::syntax::Syntax;
use crate::arguments::Argument;
use crate::sources::{Recipe, inline_name};

/// A provider cannot see `sensitive()` marks, so a key that ends like this marks its value.
const SECRET_ENDINGS: &str = "password passwd passphrase secret token credentials apikey accesskey \
    secretkey privatekey licensekey";

/// Adds all but `set_wo`, in hashicorp/helm's order.
pub fn add(syntax: Syntax, recipe: &mut Recipe, arguments: &Argument) -> Result<(), Diagnostic> {
    for tree in recipe.add_values(arguments.get("values"))? {
        recipe.withhold(&tree);
        conceal_likely_secrets(recipe, &tree);
    }
    for name in ["set", "set_list"] {
        for assignment in assignments(syntax, arguments.get(name))? {
            if sounds_secret(&assignment.key) || holds_credential(&assignment.value) {
                add_secret(recipe, assignment);
            } else {
                recipe.withhold(&assignment.value.as_str().into());
                recipe.request.chart.assignments.push(assignment);
            }
        }
    }
    for list in arguments.get("set_list").items() {
        recipe.withhold(list.get("value").node);
    }
    for assignment in assignments(syntax, arguments.get("set_sensitive"))? {
        add_secret(recipe, assignment);
    }
    Ok(())
}

/// Whether the YAML texts of `values` have no key at all.
pub fn are_empty(values: Argument) -> Result<bool, Diagnostic> {
    let trees = Recipe::default().add_values(values)?;
    Ok(trees.iter().all(|tree| tree.entries().is_empty()))
}

pub fn add_secret(recipe: &mut Recipe, assignment: Assignment) {
    recipe.conceal(&assignment.value.as_str().into());
    let chart = &mut recipe.request.chart;
    chart.sensitive_sources.push(assignment.label.clone());
    chart.assignments.push(assignment);
}

pub fn assignments(syntax: Syntax, list: Argument) -> Result<Vec<Assignment>, Diagnostic> {
    let assignment = |item: Argument| {
        let kind = item.get("type").parsed(|kind| match kind {
            "" | "auto" => Ok(AssignmentKind::Typed),
            "string" => Ok(AssignmentKind::Text),
            "literal" => Ok(AssignmentKind::Yaml),
            _ => Err(format!("{kind:?} is none of auto, string and literal")),
        })?;
        let value = item.get("value");
        let value = match value.node.as_list() {
            Some(_) => {
                let mut texts = value.texts();
                texts.retain(|text| syntax == Syntax::Attributes || !text.is_empty());
                format!("{{{}}}", texts.join(","))
            }
            None => value.text().unwrap_or_default().into(),
        };
        Ok(Assignment {
            label: inline_name(&item),
            key: item.get("name").text().unwrap_or_default().into(),
            value,
            kind: kind.unwrap_or(AssignmentKind::Typed),
        })
    };
    let mut items: Vec<Argument> = list.items().collect();
    if syntax == Syntax::Blocks {
        items.sort_by_cached_key(place_in_set);
    }
    items.into_iter().map(assignment).collect()
}

/// Version 2 takes a set's blocks in the order of their checksums, compared as decimal texts. That
/// decides which of two for one key wins. The blocks of `set_list` are no set.
fn place_in_set(item: &Argument) -> Option<String> {
    if item.get("value").node.as_list().is_some() {
        return None;
    }
    let mut checksum = Crc::new();
    for name in ["name", "type", "value"] {
        let text = item.get(name).text().unwrap_or_default();
        checksum.update(format!("{name}:{text};").as_bytes());
    }
    Some(checksum.sum().to_string())
}

/// Gives an assignment that leaves its key as it is among the `stored` values. One whose key is
/// not there has never been sent, and stays as it is.
pub fn as_stored(assignment: Assignment, stored: &Node) -> Assignment {
    let Some(value) = assignment.path().and_then(|path| path.find(stored)) else {
        return assignment;
    };
    let kind = match value.as_int() {
        // JSON would make it a float.
        Some(_) => AssignmentKind::Typed,
        None => AssignmentKind::Json,
    };
    Assignment {
        value: json::to_string(value),
        kind,
        ..assignment
    }
}

pub fn conceal_likely_secrets(recipe: &mut Recipe, node: &Node) {
    if node.as_str().is_some_and(holds_credential) {
        recipe.conceal(node);
    }
    // An environment variable has its key in a field of its own.
    let is_secret_variable = node.str_at(&["name"]).is_some_and(sounds_secret);
    for (key, value) in node.entries() {
        let is_secret = sounds_secret(&key.name) || (is_secret_variable && &*key.name == "value");
        if is_secret && value.as_str().is_some() {
            recipe.conceal(value);
        }
    }
    for (_, child) in node.children() {
        conceal_likely_secrets(recipe, child);
    }
}

/// Whether a text has a private key, or a URL with a password.
fn holds_credential(text: &str) -> bool {
    let has_password = |rest: &str| {
        let authority = rest.split(['/', ' ', '\n']).next().unwrap_or_default();
        (authority.rsplit_once('@')).is_some_and(|(login, _)| login.contains(':'))
    };
    text.contains("PRIVATE KEY-----") || text.split("://").skip(1).any(has_password)
}

fn sounds_secret(key: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    let mut endings = SECRET_ENDINGS.split(' ');
    endings.any(|ending| key.ends_with(ending)) && !key.ends_with("existingsecret")
}
