//! From YAML text to resources.

use std::collections::VecDeque;

use dunnage_manifest::sops;
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Code, Diagnostic, Node, Source, Span};

use crate::context::Context;
use crate::error::Result;
use crate::metadata::NAME;
use crate::resource::Resource;
use crate::{reread, scalar, secrecy};

/// The documents of a text, which lies at `span`.
pub fn parse(context: &Context, text: &str, span: Span, dialect: Dialect) -> Result<Vec<Node>> {
    let parsed = yaml::parse(text, span, dialect);
    // Where the text cannot be read, nothing says which of its values are a Secret's or a login.
    if !parsed.diagnostics.is_empty()
        && (secrecy::may_hold_secret(text, false) || secrecy::may_hold_login(text))
    {
        for diagnostic in &parsed.diagnostics {
            secrecy::conceal(context.host.sources, diagnostic.span);
            diagnostic
                .related
                .iter()
                .for_each(|related| secrecy::conceal(context.host.sources, related.span));
        }
    }
    context.report_all(parsed.diagnostics)?;
    for document in &parsed.documents {
        context.budget.admit(document, 0, document.span)?;
        sops::check_document(context.host.sources, document)?;
    }
    Ok(parsed.documents)
}

/// The first document of a file of settings, which kustomize reads as YAML 1.1. An empty file gives
/// a null.
pub fn settings(context: &Context, source: &Source) -> Result<Node> {
    let documents = parse(context, source.text(), source.span(), Dialect::Kubectl)?;
    Ok(documents.into_iter().next().unwrap_or(Node {
        span: source.span(),
        ..Node::NULL
    }))
}

/// Whether a text that may be a path is objects instead.
pub fn is_inline(text: &str) -> bool {
    text.contains("kind")
        && text.contains("metadata")
        && text.contains(':')
        && text.contains(['\n', '{'])
        && !text.trim_start().starts_with('<')
}

pub fn resources(context: &Context, text: &str, span: Span) -> Result<Vec<Resource>> {
    resources_of(context, parse(context, text, span, Dialect::Kustomize)?)
}

/// The items of a List come after the other documents of its file.
pub fn resources_of(context: &Context, documents: Vec<Node>) -> Result<Vec<Resource>> {
    let is_sole_list = matches!(&documents[..], [only] if matches!(only.str_at(&["kind"]), Some("List" | "ResourceList")));
    let mut queue: VecDeque<(Node, bool)> = documents
        .into_iter()
        .map(|document| (document, false))
        .collect();
    let mut resources = Vec::with_capacity(queue.len());
    while let Some((document, respelled)) = queue.pop_front() {
        if scalar::is_blank(&document) {
            continue;
        }
        // The items of a List may be encrypted one by one.
        sops::check_document(context.host.sources, &document)?;
        let mut resource = Resource::new(context, document);
        if respelled {
            resource.respell(context);
        } else {
            reread::spare_annotations(context.host.sources, &mut resource.node);
        }
        resource.conceal(context);
        ensure_named(&resource)?;
        match resource
            .node
            .get("items")
            .filter(|_| resource.kind().ends_with("List"))
        {
            Some(items) if items.is_null() || items.as_list().is_some() => {
                queue.extend(
                    items
                        .items()
                        .iter()
                        .map(|item| (item.clone(), !is_sole_list)),
                );
            }
            Some(items) => {
                let message = format!(
                    "`items` of a {} must be a list, not {}",
                    resource.kind(),
                    items.value.type_name()
                );
                return Err(Diagnostic::error(Code::InvalidObject, message).at(items.span));
            }
            None => resources.push(resource),
        }
    }
    Ok(resources)
}

pub fn ensure_named(resource: &Resource) -> Result<()> {
    let node = &resource.node;
    let message = if node.as_map().is_none() {
        format!(
            "a Kubernetes object is a map, not {}",
            node.value.type_name()
        )
    } else if resource.kind().is_empty() {
        "the object has no `kind`".to_owned()
    } else if resource.id().name.is_empty() && !resource.kind().ends_with("List") {
        format!(
            "the {} has no `metadata.name`, which kustomize needs",
            resource.kind()
        )
    } else {
        return Ok(());
    };
    let span = if resource.kind().is_empty() {
        node.span
    } else {
        dunnage_syntax::FieldPath::of(NAME).span_in(node)
    };
    Err(Diagnostic::error(Code::InvalidObject, message).at(span))
}
