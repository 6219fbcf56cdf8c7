//! Named schemas that refer to each other. Each stays text until a walk first reaches it.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::sync::OnceLock;

use dunnage_syntax::{Span, json};

use crate::schema::{Schema, Shape};

pub(crate) struct Definitions {
    /// One line for each: a label, a tab and JSON. The lines are sorted by label.
    table: Cow<'static, str>,
    rows: Vec<Row>,
}

struct Row {
    label: Range<usize>,
    json: Range<usize>,
    schema: OnceLock<Box<Schema>>,
}

/// A schema that is no reference, with the means to follow those inside it.
#[derive(Clone, Copy)]
pub(crate) struct Type<'a> {
    schema: &'a Schema,
    definitions: &'a Definitions,
}

impl Definitions {
    pub(crate) fn new(table: impl Into<Cow<'static, str>>) -> Definitions {
        let (table, mut rows, mut start) = (table.into(), Vec::new(), 0);
        for line in table.split_inclusive('\n') {
            let end = start + line.len();
            if let Some(tab) = line.find('\t') {
                rows.push(Row {
                    label: start..start + tab,
                    json: start + tab + 1..end,
                    schema: OnceLock::new(),
                });
            }
            start = end;
        }
        Definitions { table, rows }
    }

    pub(crate) fn table(&self) -> &str {
        &self.table
    }

    pub(crate) fn get(&self, label: &str) -> Option<Type<'_>> {
        self.find(label).map(|index| Type {
            schema: self.decoded(index),
            definitions: self,
        })
    }

    pub(crate) fn resolve<'a>(&'a self, schema: &'a Schema) -> Type<'a> {
        Type {
            schema: schema.reference.map_or(schema, |index| self.decoded(index)),
            definitions: self,
        }
    }

    fn find(&self, label: &str) -> Option<usize> {
        self.rows
            .binary_search_by(|row| self.table[row.label.clone()].cmp(label))
            .ok()
    }

    fn decoded(&self, index: usize) -> &Schema {
        let row = &self.rows[index];
        row.schema.get_or_init(|| {
            let node = json::parse(&self.table[row.json.clone()], Span::NONE).unwrap_or_default();
            let mut schema = Schema::decode(&node, &|label| self.find(label));
            let name = self.table[row.label.clone()]
                .split('~')
                .next()
                .unwrap_or_default();
            schema.shape = Shape::of_definition(name).unwrap_or(schema.shape);
            Box::new(schema)
        })
    }
}

impl<'a> Type<'a> {
    pub(crate) fn schema(self) -> &'a Schema {
        self.schema
    }

    pub(crate) fn child(self, name: &str) -> Option<Type<'a>> {
        self.schema
            .entry(name)
            .map(|schema| self.definitions.resolve(schema))
    }

    pub(crate) fn children(self) -> impl Iterator<Item = (&'a str, Type<'a>)> {
        self.schema
            .fields
            .iter()
            .map(move |(name, schema)| (&**name, self.definitions.resolve(schema)))
    }

    pub(crate) fn item(self) -> Option<Type<'a>> {
        self.schema
            .items
            .as_deref()
            .map(|schema| self.definitions.resolve(schema))
    }

    /// Another definition of the same set.
    pub(crate) fn sibling(self, label: &str) -> Option<Type<'a>> {
        self.definitions.get(label)
    }
}

impl Deref for Type<'_> {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        self.schema
    }
}
