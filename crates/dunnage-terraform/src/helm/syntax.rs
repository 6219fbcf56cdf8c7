//! The two ways in which hashicorp/helm's arguments nest. No one schema can take both.

use crate::protocol::schema::{Block, Count, nested};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// Version 2 has `set { ... }`.
    Blocks,
    /// Version 3 has `set = [{ ... }]`.
    Attributes,
}

impl Syntax {
    /// Adds a part that is given at most once.
    pub fn one(self, block: Block, name: &'static str, part: Block) -> Block {
        match self {
            Syntax::Blocks => block.nest(name, Count::AtMostOne, part),
            Syntax::Attributes => block.and([nested(name, Count::Single, part)]),
        }
    }

    pub fn many(self, block: Block, name: &'static str, count: Count, part: Block) -> Block {
        match self {
            Syntax::Blocks => block.nest(name, count, part),
            Syntax::Attributes => block.and([nested(name, count, part)]),
        }
    }
}
