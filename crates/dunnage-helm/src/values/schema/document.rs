//! A schema file: whether it is well formed, and where its references lead.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dunnage_syntax::{Code, Diagnostic, Node, Span, regex};
use fluent_uri::{Uri, UriRef};
use percent_encoding::percent_decode_str;

use super::keywords::{Draft, Shape};
use crate::Result;

/// The URL that Helm gives the file.
const OWN_URL: &str = "file:///values.schema.json";

/// A node of the file is known by its address.
type NodeId = *const Node;

pub(super) struct Document<'a> {
    pub root: &'a Node,
    pub draft: Draft,
    pub first_outside_reference: Option<Span>,
    /// The schemas that have an id or an anchor, by absolute URL.
    named: HashMap<String, &'a Node>,
    /// The URL that each schema's references are relative to.
    bases: HashMap<NodeId, Rc<str>>,
    targets: HashMap<NodeId, &'a Node>,
}

impl<'a> Document<'a> {
    pub fn read(root: &'a Node) -> Result<Document<'a>> {
        let mut document = Document {
            root,
            draft: Draft::of(root),
            first_outside_reference: None,
            named: HashMap::from([(OWN_URL.into(), root)]),
            bases: HashMap::new(),
            targets: HashMap::new(),
        };
        document.add(root, &OWN_URL.into())?;
        document.resolve_references()?;
        Ok(document)
    }

    /// Where a reference leads, unless that is outside the file.
    pub fn target(&self, reference: &Node) -> Option<&'a Node> {
        self.targets.get(&(reference as NodeId)).copied()
    }

    /// Where a `$dynamicRef` or a `$recursiveRef` leads: the outermost of the `open` schemas may
    /// stand in for its target.
    pub fn dynamic_target(
        &self,
        reference: &Node,
        open: impl Iterator<Item = NodeId>,
    ) -> Option<&'a Node> {
        let target = self.target(reference)?;
        let anchor = reference
            .as_str()?
            .split_once('#')
            .map(|(_, anchor)| anchor);
        let has_anchor = |schema: &&Node| anchor.is_some() && dynamic_anchor(schema) == anchor;
        if !has_anchor(&target) {
            return Some(target);
        }
        let named = |base: &Rc<str>| match anchor? {
            "" => self.named.get(&**base).copied(),
            anchor => self.named.get(&format!("{base}#{anchor}")).copied(),
        };
        open.filter_map(|schema| named(self.bases.get(&schema)?))
            .find(has_anchor)
            .or(Some(target))
    }

    /// Checks a schema and those inside it, and notes their names.
    fn add(&mut self, schema: &'a Node, outer_base: &Rc<str>) -> Result<()> {
        if schema.as_bool().is_some() || self.bases.contains_key(&(schema as NodeId)) {
            return Ok(());
        }
        if schema.as_map().is_none() {
            return Err(malformed(
                "a schema must be a map, true or false",
                schema.span,
            ));
        }
        let base = self.add_names(schema, outer_base);
        self.bases.insert(schema, base.clone());
        for (key, rule) in schema.entries() {
            let Some(shape) = self.draft.shape_of(&key.name) else {
                continue;
            };
            shape.check(rule).map_err(|expected| {
                malformed(&format!("`{}` must be {expected}", key.name), rule.span)
            })?;
            for inner in shape.schemas(rule) {
                self.add(inner, &base)?;
            }
        }
        let keys = schema
            .get("patternProperties")
            .map_or(&[][..], Node::entries);
        let own = schema
            .get("pattern")
            .and_then(|rule| Some((rule.as_str()?, rule.span)));
        for (pattern, span) in keys
            .iter()
            .map(|(key, _)| (&*key.name, key.span))
            .chain(own)
        {
            regex::translate(pattern).map_err(|_| not_a_pattern(span))?;
        }
        Ok(())
    }

    /// Gives the base URL inside the schema.
    fn add_names(&mut self, schema: &'a Node, outer_base: &Rc<str>) -> Rc<str> {
        let mut base = outer_base.clone();
        let mut anchors = Vec::new();
        for (keyword, _, rule) in self.draft.keywords(schema) {
            match (keyword, rule.as_str()) {
                ("id" | "$id", Some(id)) => {
                    let (url, anchor) = id.split_once('#').unwrap_or((id, ""));
                    if !url.is_empty() {
                        base = absolute(outer_base, url).into();
                        self.named.entry(base.to_string()).or_insert(schema);
                    }
                    anchors.push(anchor);
                }
                ("$anchor" | "$dynamicAnchor", Some(anchor)) => anchors.push(anchor),
                _ => {}
            }
        }
        for anchor in anchors {
            self.named.insert(format!("{base}#{anchor}"), schema);
        }
        base
    }

    /// Like Helm, this follows only the references that the root leads to.
    fn resolve_references(&mut self) -> Result<()> {
        let (mut pending, mut seen) = (vec![self.root], HashSet::new());
        let mut dynamic: Vec<&Node> = self
            .named
            .values()
            .copied()
            .filter(|schema| dynamic_anchor(schema).is_some())
            .collect();
        // The order decides which error is reported.
        dynamic.sort_by_key(|schema| schema.span.lo);
        pending.extend(dynamic);
        while let Some(schema) = pending.pop() {
            if !seen.insert(schema as NodeId) {
                continue;
            }
            for (_, shape, rule) in self.draft.keywords(schema) {
                match shape {
                    Shape::Reference => pending.extend(self.resolve(schema, rule)?),
                    Shape::Definitions => {}
                    _ => pending.extend(shape.schemas(rule)),
                }
            }
        }
        Ok(())
    }

    fn resolve(&mut self, schema: &Node, reference: &Node) -> Result<Option<&'a Node>> {
        let text = reference.as_str().unwrap_or_default();
        let (url, fragment) = text.split_once('#').unwrap_or((text, ""));
        let base = self
            .bases
            .get(&(schema as NodeId))
            .map_or(OWN_URL, |base| base);
        let url = absolute(base, url);
        let Some(&resource) = self.named.get(&url) else {
            self.first_outside_reference.get_or_insert(reference.span);
            return Ok(None);
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let target = if fragment.is_empty() || fragment.starts_with('/') {
            fragment.split('/').skip(1).try_fold(resource, child)
        } else {
            self.named.get(&format!("{url}#{fragment}")).copied()
        };
        let target =
            target.ok_or_else(|| malformed(&format!("{text:?} leads nowhere"), reference.span))?;
        // A pointer may lead under a key that is no keyword.
        self.add(target, &url.into())?;
        self.targets.insert(reference, target);
        Ok(Some(target))
    }
}

/// That of `$recursiveAnchor` is empty.
fn dynamic_anchor(schema: &Node) -> Option<&str> {
    let is_recursive = schema.get("$recursiveAnchor").and_then(Node::as_bool) == Some(true);
    schema
        .str_at(&["$dynamicAnchor"])
        .or(is_recursive.then_some(""))
}

/// Takes one step of a JSON pointer.
fn child<'a>(parent: &'a Node, part: &str) -> Option<&'a Node> {
    match parent.as_list() {
        Some(items) => items.get(part.parse::<usize>().ok()?),
        None => parent.get(&part.replace("~1", "/").replace("~0", "~")),
    }
}

/// A URL that cannot be parsed still names whatever is spelt the same.
fn absolute(base: &str, url: &str) -> String {
    if url.is_empty() {
        return base.into();
    }
    let joined = UriRef::parse(url)
        .ok()
        .zip(Uri::parse(base).ok())
        .and_then(|(url, base)| url.resolve_against(&base).ok());
    joined.map_or_else(|| url.into(), Uri::into_string)
}

pub(super) fn not_a_pattern(span: Span) -> Diagnostic {
    malformed("Go cannot read this regular expression", span)
}

pub(super) fn malformed(reason: &str, span: Span) -> Diagnostic {
    let message = format!("this is not a valid JSON schema: {reason:.300}");
    Diagnostic::error(Code::ValuesSchema, message).at(span)
}
