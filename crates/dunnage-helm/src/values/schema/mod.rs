//! `values.schema.json`.

mod dialect;

use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Source, Sources, Step, json};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value as Json;

use self::dialect::{GO_PATTERN, drop_outside_references, translated};
use crate::instance::Instance;

const MOST_ERRORS: usize = 20;

/// Judges each chart's values by its own schema.
pub(crate) fn check(
    chart: &Instance,
    values: &Node,
    path: &FieldPath,
    sources: &Sources,
    out: &mut Vec<Diagnostic>,
) {
    if let Some(file) = &chart.chart.schema {
        let judge = Judge {
            file,
            values,
            path,
            sources,
        };
        judge.run(out).unwrap_or_else(|error| out.push(error));
    }
    for child in &chart.children {
        if let Some(values) = values.get(&child.name) {
            check(
                child,
                values,
                &path.with(Step::Key(child.name.as_str().into())),
                sources,
                out,
            );
        }
    }
}

struct Judge<'a> {
    file: &'a Source,
    values: &'a Node,
    /// Where these values lie among the top chart's.
    path: &'a FieldPath,
    sources: &'a Sources,
}

impl Judge<'_> {
    fn run(&self, out: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let tree = json::parse(self.file.text(), self.file.span())?;
        let mut schema = to_json(&tree);
        let options = dialect::adapt(&mut schema);
        let build = |schema: &Json| options.build(schema);
        let validator = build(&schema).or_else(|error| {
            if !matches!(error.kind(), ValidationErrorKind::Referencing(_))
                || !drop_outside_references(&mut schema)
            {
                return Err(error);
            }
            let message = format!(
                "{} refers to other schemas, which are not fetched or checked",
                self.file.name()
            );
            out.push(
                Diagnostic::warning(Code::ValuesSchema, message).at(self.file.span().slice(0..0)),
            );
            build(&schema)
        });
        let validator = validator.map_err(|error| {
            let message = format!(
                "this is not a valid JSON schema: {:.300}",
                error.masked().to_string()
            );
            Diagnostic::error(Code::ValuesSchema, message).at(path_in(
                &tree,
                error.instance_path().as_str(),
            )
            .span_in(&tree))
        })?;
        let instance = to_json(self.values);
        if !validator.is_valid(&instance) {
            out.extend(
                validator
                    .iter_errors(&instance)
                    .take(MOST_ERRORS)
                    .map(|error| self.explain(&error, &tree)),
            );
        }
        Ok(())
    }

    fn explain(&self, error: &ValidationError, schema: &Node) -> Diagnostic {
        let inner = path_in(self.values, error.instance_path().as_str());
        let unexpected = match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected } => unexpected.first(),
            _ => None,
        };
        let key = unexpected.and_then(|name| inner.find(self.values)?.as_map()?.entry(name));
        let place = key.map_or_else(|| inner.span_in(self.values), |(key, _)| key.span);
        self.sources.conceal(place);
        let whole = FieldPath([self.path.0.as_slice(), &inner.0].concat());
        let subject = if whole.0.is_empty() {
            "the values do".into()
        } else {
            format!("the value `{whole}` does")
        };
        let reason = error.masked_with("it").to_string();
        let diagnostic = Diagnostic::error(
            Code::ValuesSchema,
            format!("{subject} not fit the chart's schema: {reason:.500}"),
        );
        let rule = path_in(
            schema,
            &error.schema_path().as_str().replace(GO_PATTERN, "pattern"),
        )
        .span_in(schema);
        if place.is_none() {
            diagnostic.at(rule)
        } else {
            diagnostic.at(place).related("the rule is here", rule)
        }
    }
}

fn to_json(node: &Node) -> Json {
    serde_json::to_value(node).unwrap_or_default()
}

/// Reads a JSON pointer, in which only the tree can tell an index from a key.
fn path_in(root: &Node, pointer: &str) -> FieldPath {
    pointer
        .split('/')
        .skip(1)
        .fold(FieldPath::default(), |path, part| {
            let (parent, name) = (
                path.find(root).unwrap_or(&Node::NULL),
                dialect::unescaped(part),
            );
            let is_pattern = path.0.last() == Some(&Step::Key("patternProperties".into()));
            let pattern = parent
                .entries()
                .iter()
                .find(|(key, _)| is_pattern && translated(&key.name) == name);
            path.with(match part.parse() {
                Ok(index) if parent.as_list().is_some() => Step::Index(index),
                _ => Step::Key(
                    pattern.map_or_else(|| name.as_str().into(), |(key, _)| key.name.clone()),
                ),
            })
        })
}
