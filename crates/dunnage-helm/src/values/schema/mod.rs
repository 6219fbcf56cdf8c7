//! `values.schema.json`, judged as Helm judges it. The schema is read in place, so a run compiles
//! only the patterns that a value meets.

mod assertions;
mod cache;
mod declared;
mod document;
mod formats;
mod keywords;
mod validate;

use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Sources, Step};

pub(crate) use self::cache::{SchemaFile, Schemas};
pub(crate) use self::declared::declared;
use self::validate::{Violation, validate};
use crate::instance::Instance;

const MOST_ERRORS: usize = 20;

/// Judges each chart's values by its own schema. `path` is where they lie among the top chart's.
pub(crate) fn check<'a>(
    schemas: &mut Schemas<'a>,
    chart: &Instance<'a>,
    values: &Node,
    path: &FieldPath,
    sources: &Sources,
    out: &mut Vec<Diagnostic>,
) {
    if let Some(file) = &chart.chart.schema {
        sources.mark_public(file.source.span());
        match violations(schemas, file, values, out) {
            Ok(found) => out.extend(
                found
                    .iter()
                    .take(MOST_ERRORS)
                    .map(|violation| explain(violation, values, path, sources)),
            ),
            Err(error) => out.push(error),
        }
    }
    for child in &chart.children {
        if let Some(values) = values.get(&child.name).filter(|values| !values.is_null()) {
            let path = path.with(Step::Key(child.name.as_str().into()));
            check(schemas, child, values, &path, sources, out);
        }
    }
}

fn violations<'a>(
    schemas: &mut Schemas<'a>,
    file: &'a SchemaFile,
    values: &Node,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Violation>, Diagnostic> {
    let document = schemas.read(file)?;
    if let Some(reference) = document.first_outside_reference {
        let message = format!(
            "{} refers to other schemas, which are not fetched or checked",
            file.source.name()
        );
        warnings.push(Diagnostic::warning(Code::ValuesSchema, message).at(reference));
    }
    validate(document, values)
}

fn explain(
    violation: &Violation,
    values: &Node,
    path: &FieldPath,
    sources: &Sources,
) -> Diagnostic {
    let place = violation
        .key
        .unwrap_or_else(|| violation.path.span_in(values));
    sources.conceal(place);
    let whole = FieldPath([path.0.as_slice(), &violation.path.0].concat());
    let subject = if whole.0.is_empty() {
        "the values do".into()
    } else {
        format!("the value `{whole}` does")
    };
    let message = format!(
        "{subject} not fit the chart's schema: {:.500}",
        violation.reason
    );
    let error = Diagnostic::error(Code::ValuesSchema, message);
    if place.is_none() {
        error.at(violation.rule)
    } else {
        error.at(place).related("the rule is here", violation.rule)
    }
}
