//! Walks a value and a schema together.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Span, Step, Value};
use regex::Regex;

use super::assertions::{breach, size_breach};
use super::document::{Document, malformed, not_a_pattern};
use super::keywords::Draft;
use crate::Result;

/// A few references can make a small schema take exponential time, or nest without end.
const MAX_STEPS: usize = 2_000_000;
const MAX_DEPTH: usize = 2_000;

pub(super) struct Violation {
    pub path: FieldPath,
    /// The place of the map's key that is at fault, if one is.
    pub key: Option<Span>,
    pub rule: Span,
    pub reason: String,
}

pub(super) fn validate(document: &Document, values: &Node) -> Result<Vec<Violation>> {
    let mut validator = Validator {
        document,
        patterns: HashMap::new(),
        path: FieldPath::default(),
        open: Vec::new(),
        steps: 0,
    };
    Ok(validator.apply(document.root, values)?.violations)
}

/// What one schema found in one value.
#[derive(Default)]
struct Outcome {
    violations: Vec<Violation>,
    /// The positions of the properties or items that a keyword has judged, which `unevaluated…`
    /// passes over.
    evaluated: Vec<usize>,
}

impl Outcome {
    fn is_valid(&self) -> bool {
        self.violations.is_empty()
    }

    fn absorb(&mut self, other: Outcome) {
        self.violations.extend(other.violations);
        self.evaluated.extend(other.evaluated);
    }
}

struct Validator<'a> {
    document: &'a Document<'a>,
    patterns: HashMap<&'a str, Regex>,
    path: FieldPath,
    /// Each schema that is being applied, with its value.
    open: Vec<(*const Node, *const Node)>,
    steps: usize,
}

impl<'a> Validator<'a> {
    fn apply(&mut self, schema: &'a Node, value: &Node) -> Result<Outcome> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.open.len() > MAX_DEPTH {
            let message = "the chart's schema takes too many steps to check";
            return Err(Diagnostic::error(Code::Limit, message).at(schema.span));
        }
        let visit = (schema as *const Node, value as *const Node);
        let mut on_this_value = self.open.iter().rev().take_while(|open| open.1 == visit.1);
        if on_this_value.any(|open| *open == visit) {
            return Err(malformed(
                "its references go round in a circle",
                schema.span,
            ));
        }
        self.open.push(visit);
        let outcome = self.apply_keywords(schema, value);
        self.open.pop();
        outcome
    }

    fn apply_keywords(&mut self, schema: &'a Node, value: &Node) -> Result<Outcome> {
        let (draft, mut outcome) = (self.document.draft, Outcome::default());
        if schema.as_bool() == Some(false) {
            self.report(&mut outcome, schema, "no value is allowed here".into());
        }
        if value.is_unknown() {
            return Ok(outcome);
        }
        for (keyword, _, rule) in draft.keywords(schema) {
            let reason = match (keyword, &value.value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", _) => {
                    let open = self.open.iter().map(|&(schema, _)| schema);
                    let target = match keyword {
                        "$ref" => self.document.target(rule),
                        _ => self.document.dynamic_target(rule, open),
                    };
                    if let Some(target) = target {
                        outcome.absorb(self.apply(target, value)?);
                    }
                    None
                }
                ("allOf" | "anyOf" | "oneOf" | "not" | "if", _) => {
                    self.combine(schema, keyword, rule, value, &mut outcome)?
                }
                ("pattern", Value::Str(text)) => {
                    let pattern = rule.as_str().unwrap_or_default();
                    let fits = self.matches(pattern, rule.span, text)?;
                    (!fits).then(|| format!("it does not match `{pattern}`"))
                }
                (_, Value::Map(_)) => {
                    self.apply_to_map(keyword, rule, value, &mut outcome)?;
                    breach(draft, schema, keyword, rule, value)
                }
                ("contains", Value::List(items)) => {
                    self.contains(schema, rule, items, &mut outcome)?
                }
                _ => breach(draft, schema, keyword, rule, value),
            };
            if let Some(reason) = reason {
                self.report(&mut outcome, rule, reason);
            }
        }
        if draft >= Draft::V2019 || schema.get("$ref").is_none() {
            self.apply_to_properties(schema, value, &mut outcome)?;
            self.apply_to_items(schema, value, &mut outcome)?;
        }
        Ok(outcome)
    }

    /// Applies the keywords whose schemas judge the value itself. Gives a reason that is the
    /// keyword's own.
    fn combine(
        &mut self,
        schema: &'a Node,
        keyword: &str,
        rule: &'a Node,
        value: &Node,
        outcome: &mut Outcome,
    ) -> Result<Option<String>> {
        if keyword == "allOf" {
            for part in rule.items() {
                outcome.absorb(self.apply(part, value)?);
            }
            return Ok(None);
        }
        let mut fitting = 0;
        for part in rule.as_list().unwrap_or(std::slice::from_ref(rule)) {
            let found = self.apply(part, value)?;
            if found.is_valid() {
                fitting += 1;
                outcome.absorb(found);
            }
        }
        // A value that is yet to be computed fits any schema, so only a misfit is certain.
        let is_certain = || fitting == 0 || !value.has_unknown();
        Ok(match (keyword, fitting) {
            ("anyOf" | "oneOf", 0) => {
                Some(format!("it fits none of the schemas under `{keyword}`"))
            }
            ("oneOf", 2..) if is_certain() => {
                Some("it fits more than one of the schemas under `oneOf`".into())
            }
            ("not", 1) if is_certain() => Some("it fits the schema under `not`".into()),
            ("if", _) if is_certain() => {
                if let Some(branch) = schema.get(if fitting == 1 { "then" } else { "else" }) {
                    outcome.absorb(self.apply(branch, value)?);
                }
                None
            }
            _ => None,
        })
    }

    /// Applies the keywords that ask which keys a map has.
    fn apply_to_map(
        &mut self,
        keyword: &str,
        rule: &'a Node,
        map: &Node,
        outcome: &mut Outcome,
    ) -> Result<()> {
        match keyword {
            "required" => self.require(rule, map, outcome),
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                for (key, dependency) in rule.entries() {
                    match (map.get(&key.name), dependency.as_list()) {
                        (None, _) => {}
                        (Some(_), Some(_)) => self.require(dependency, map, outcome),
                        (Some(_), None) => outcome.absorb(self.apply(dependency, map)?),
                    }
                }
            }
            "propertyNames" => {
                for (key, _) in map.entries() {
                    let name = Node::new(&*key.name, key.span);
                    for violation in self.apply(rule, &name)?.violations {
                        outcome.violations.push(Violation {
                            key: Some(key.span),
                            reason: format!(
                                "the key {:?} is refused, since {}",
                                key.name, violation.reason
                            ),
                            ..violation
                        });
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn require(&self, names: &Node, map: &Node, outcome: &mut Outcome) {
        for name in names.items().iter().filter_map(Node::as_str) {
            if map.get(name).is_none() {
                self.report(outcome, names, format!("{name:?} is a required property"));
            }
        }
    }

    fn apply_to_properties(
        &mut self,
        schema: &'a Node,
        value: &Node,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if value.entries().is_empty() {
            return Ok(());
        }
        let named = schema
            .get("properties")
            .and_then(Node::as_map)
            .map(|map| map.lookup());
        let patterns = schema
            .get("patternProperties")
            .map_or(&[][..], Node::entries);
        let additional = schema.get("additionalProperties");
        let unevaluated = self.document.draft.get(schema, "unevaluatedProperties");
        let evaluated: HashSet<usize> = outcome.evaluated.iter().copied().collect();
        for (index, (key, property)) in value.entries().iter().enumerate() {
            let mut rules = Vec::from_iter(named.as_ref().and_then(|lookup| lookup(&key.name)));
            for (pattern, rule) in patterns {
                if self.matches(&pattern.name, pattern.span, &key.name)? {
                    rules.push(rule);
                }
            }
            if rules.is_empty() {
                rules.extend(additional.or(unevaluated.filter(|_| !evaluated.contains(&index))));
            }
            for rule in rules {
                outcome.evaluated.push(index);
                if rule.as_bool() == Some(false) {
                    outcome.violations.push(Violation {
                        path: self.path.clone(),
                        key: Some(key.span.or(property.span)),
                        rule: rule.span,
                        reason: format!("the property {:?} is not allowed", key.name),
                    });
                } else {
                    self.descend(Step::Key(key.name.clone()), rule, property, outcome)?;
                }
            }
        }
        Ok(())
    }

    fn apply_to_items(
        &mut self,
        schema: &'a Node,
        value: &Node,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if value.items().is_empty() {
            return Ok(());
        }
        let get = |keyword| self.document.draft.get(schema, keyword);
        let (leading, rest) = match get("items") {
            Some(items) if items.as_list().is_some() => (Some(items), get("additionalItems")),
            items => (get("prefixItems"), items),
        };
        let unevaluated = get("unevaluatedItems");
        let evaluated: HashSet<usize> = outcome.evaluated.iter().copied().collect();
        for (index, item) in value.items().iter().enumerate() {
            let rule = leading
                .and_then(|leading| leading.items().get(index))
                .or(rest)
                .or(unevaluated.filter(|_| !evaluated.contains(&index)));
            if let Some(rule) = rule {
                outcome.evaluated.push(index);
                self.descend(Step::Index(index), rule, item, outcome)?;
            }
        }
        Ok(())
    }

    fn contains(
        &mut self,
        schema: &Node,
        rule: &'a Node,
        items: &[Node],
        outcome: &mut Outcome,
    ) -> Result<Option<String>> {
        let (draft, mut fitting) = (self.document.draft, Vec::new());
        for (index, item) in items.iter().enumerate() {
            if self.apply(rule, item)?.is_valid() {
                fitting.push(index);
            }
        }
        let count = fitting.len();
        if draft >= Draft::V2020 {
            outcome.evaluated.extend(fitting);
        }
        if count == 0 && draft.get(schema, "minContains").is_none() {
            return Ok(Some(
                "none of its items fits the schema under `contains`".into(),
            ));
        }
        let unit = "items that fit the schema under `contains`";
        Ok(["minContains", "maxContains"]
            .into_iter()
            .find_map(|bound| size_breach(bound, draft.get(schema, bound)?, count, unit)))
    }

    fn descend(
        &mut self,
        step: Step,
        schema: &'a Node,
        inner: &Node,
        outcome: &mut Outcome,
    ) -> Result<()> {
        self.path.0.push(step);
        outcome
            .violations
            .extend(self.apply(schema, inner)?.violations);
        self.path.0.pop();
        Ok(())
    }

    fn matches(&mut self, pattern: &'a str, span: Span, text: &str) -> Result<bool> {
        let regex = match self.patterns.entry(pattern) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot
                .insert(dunnage_syntax::regex::compile(pattern).map_err(|_| not_a_pattern(span))?),
        };
        Ok(regex.is_match(text))
    }

    fn report(&self, outcome: &mut Outcome, rule: &Node, reason: String) {
        outcome.violations.push(Violation {
            path: self.path.clone(),
            key: None,
            rule: rule.span,
            reason,
        });
    }
}
