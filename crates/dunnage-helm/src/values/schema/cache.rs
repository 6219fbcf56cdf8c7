//! Reads each schema once, however many aliases and checks ask for it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use dunnage_syntax::{Node, Source, Span, json};

use super::document::Document;
use crate::Result;

/// A chart's `values.schema.json`.
pub(crate) struct SchemaFile {
    pub source: Arc<Source>,
    tree: OnceCell<Result<Node>>,
}

impl SchemaFile {
    pub fn new(source: Arc<Source>) -> SchemaFile {
        let tree = OnceCell::new();
        SchemaFile { source, tree }
    }
}

/// The schemas that one render has read, by their files.
#[derive(Default)]
pub(crate) struct Schemas<'a>(HashMap<Span, Result<Document<'a>>>);

impl<'a> Schemas<'a> {
    pub(super) fn read(&mut self, file: &'a SchemaFile) -> Result<&Document<'a>> {
        let (text, span) = (file.source.text(), file.source.span());
        let document = self.0.entry(span).or_insert_with(|| {
            let tree = file.tree.get_or_init(|| json::parse(text, span));
            Document::read(tree.as_ref().map_err(Clone::clone)?)
        });
        document.as_ref().map_err(Clone::clone)
    }
}
