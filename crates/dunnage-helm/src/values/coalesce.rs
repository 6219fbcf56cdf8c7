//! Filling given values in from a chart's defaults and its subcharts'.

use dunnage_template::{Budget, Dict, Entry, Error, Result, Value};

use crate::instance::Instance;
use dunnage_syntax::Code;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nulls {
    /// A given null deletes its default, and a default that is null is dropped.
    Delete,
    /// As in Helm 3, a given null deletes any default, and a default that is null stays.
    DeleteGiven,
    /// For values that have yet to meet the defaults that they may delete.
    Keep,
}

impl Nulls {
    /// Whether a given null deletes this default, below the top level.
    fn deletes(self, default: &Value) -> bool {
        self == Nulls::DeleteGiven || (self == Nulls::Delete && !default.is_nil())
    }
}

/// A copy of `given`, completed for this chart and all below it.
pub(crate) fn completed(
    chart: &Instance,
    given: &Dict,
    nulls: Nulls,
    budget: &Budget,
) -> Result<Dict> {
    let values = given.deep_copy(budget)?;
    complete(chart, &values, nulls, budget)?;
    Ok(values)
}

fn complete(chart: &Instance, values: &Dict, nulls: Nulls, budget: &Budget) -> Result<()> {
    let defaults = chart.defaults.deep_copy(budget)?;
    for (key, default) in defaults.snapshot() {
        let given = values.get(&*key);
        let is_for_subchart = given.is_some()
            && chart
                .children
                .iter()
                .any(|child| child.name.as_bytes() == &*key);
        let inner_nulls = if is_for_subchart { Nulls::Keep } else { nulls };
        if let (Some(table), Nulls::Delete) = (default.value.as_dict(), inner_nulls) {
            drop_nulls(table);
        }
        match given {
            None if nulls == Nulls::Delete && default.value.is_nil() => {}
            None => values.insert(key, default),
            Some(given) if nulls != Nulls::Keep && given.is_nil() => values.remove(&*key),
            Some(given) => fill_tables(&given, &default.value, inner_nulls),
        }
    }
    for child in &chart.children {
        let own = values
            .get(&child.name)
            .unwrap_or_else(|| Dict::new().into());
        let Some(table) = own.as_dict() else {
            let message = format!(
                "the values of the subchart {:?} are {}, not a map",
                child.name,
                own.described()
            );
            return Err(Error::coded(Code::Values, message).because_of(own.origin));
        };
        hand_down_globals(values, table);
        complete(child, table, nulls, budget)?;
        values.set(child.name.as_str(), own);
    }
    Ok(())
}

/// Gives `target` what it lacks of `defaults`, at every depth. What it takes is shared, and not
/// copied.
pub(crate) fn fill(target: &Dict, defaults: &Dict, nulls: Nulls) {
    for (key, default) in defaults.snapshot() {
        match target.get(&*key) {
            None => target.insert(key, default),
            Some(given) if given.is_nil() && nulls.deletes(&default.value) => target.remove(&*key),
            Some(given) => fill_tables(&given, &default.value, nulls),
        }
    }
}

fn fill_tables(given: &Value, default: &Value, nulls: Nulls) {
    if let Some((given, default)) = given
        .as_dict()
        .zip(default.as_dict())
        .filter(|(a, b)| !a.is(b))
    {
        fill(given, default, nulls);
    }
}

fn drop_nulls(table: &Dict) {
    table
        .view()
        .values()
        .filter_map(|entry| entry.value.as_dict())
        .for_each(drop_nulls);
    table.retain(|value| !value.is_nil());
}

/// The parent's globals win, except where one is a map and the other is not.
fn hand_down_globals(parent: &Dict, child: &Dict) {
    let globals = |values: &Dict| values.get("global").unwrap_or_else(|| Dict::new().into());
    let (theirs, ours) = (globals(parent), globals(child));
    let Some((inherited, own)) = theirs.as_dict().zip(ours.as_dict()) else {
        return;
    };
    for (key, entry) in inherited.snapshot() {
        let present = own.get(&*key);
        if present
            .as_ref()
            .is_some_and(|value| value.as_dict().is_some() != entry.value.as_dict().is_some())
        {
            continue;
        }
        // Helm copies one level only, so deeper maps stay shared with the parent.
        let copy = entry
            .value
            .as_dict()
            .map(|table| Value::from(Dict::from_entries(table.ty, table.snapshot())));
        let value = copy.map_or(entry.value.clone(), |copy| {
            copy.with_origin(entry.value.origin)
        });
        fill_tables(&value, &present.unwrap_or_default(), Nulls::Keep);
        own.insert(key, Entry { value, ..entry });
    }
    child.set("global", ours);
}

/// The value at a path with dots.
pub(crate) fn at_path(values: &Dict, path: &str) -> Option<Value> {
    at_keys(values, path.split('.'))
}

pub(crate) fn map_at(values: &Dict, keys: &[String]) -> Option<Dict> {
    at_keys(values, keys.iter().map(String::as_str))?
        .as_dict()
        .cloned()
}

fn at_keys<'a>(values: &Dict, mut keys: impl Iterator<Item = &'a str>) -> Option<Value> {
    keys.try_fold(Value::from(values.clone()), |table, key| {
        table.as_dict()?.get(key)
    })
}
