//! Reads the arguments of a block, any of which may be unknown. An unknown argument reads as an
//! absent one.

use std::time::Duration;

use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Step};

/// A value in a configuration, and the way to it.
#[derive(Clone)]
pub struct Argument<'a> {
    pub node: &'a Node,
    path: FieldPath,
}

impl<'a> Argument<'a> {
    pub fn root(node: &'a Node) -> Argument<'a> {
        Argument {
            node,
            path: FieldPath::default(),
        }
    }

    pub fn get(&self, name: &str) -> Argument<'a> {
        Argument {
            node: self.node.get(name).unwrap_or(&Node::NULL),
            path: self.path.with(Step::Key(name.into())),
        }
    }

    /// A nested block that is written at most once, or an attribute that is one object.
    pub fn block(&self, name: &str) -> Argument<'a> {
        let whole = self.get(name);
        if whole.node.as_map().is_some() {
            return whole;
        }
        whole.clone().items().next().unwrap_or(Argument {
            node: &Node::NULL,
            ..whole
        })
    }

    /// Those that are null are left out.
    pub fn items(self) -> impl Iterator<Item = Argument<'a>> {
        let items = self
            .node
            .items()
            .iter()
            .enumerate()
            .filter(|(_, node)| !node.is_null());
        items.map(move |(index, node)| Argument {
            node,
            path: self.path.with(Step::Index(index)),
        })
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Argument<'a>)> {
        self.node.entries().iter().map(move |(key, node)| {
            (
                &*key.name,
                Argument {
                    node,
                    path: self.path.with(Step::Key(key.name.clone())),
                },
            )
        })
    }

    /// An empty string is as good as none.
    pub fn text(&self) -> Option<&'a str> {
        self.node.as_str().filter(|text| !text.is_empty())
    }

    pub fn texts(self) -> Vec<String> {
        self.items()
            .filter_map(|item| item.node.as_str().map(Into::into))
            .collect()
    }

    pub fn is_true(&self) -> bool {
        self.node.as_bool() == Some(true)
    }

    pub fn count(&self) -> Result<Option<usize>, Diagnostic> {
        if self.node.is_null() || self.node.is_unknown() {
            return Ok(None);
        }
        let count = self.node.as_int().and_then(|whole| whole.try_into().ok());
        count
            .map(Some)
            .ok_or_else(|| self.invalid("is not a whole number of 0 or more"))
    }

    pub fn parsed<T>(
        &self,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Diagnostic> {
        self.node
            .as_str()
            .map(|text| parse(text).map_err(|cause| self.invalid(format!("is not valid: {cause}"))))
            .transpose()
    }

    pub fn all_parsed<T>(
        self,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, Diagnostic> {
        self.items()
            .filter_map(|item| item.parsed(&parse).transpose())
            .collect()
    }

    pub fn duration(&self, default: Duration) -> Result<Duration, Diagnostic> {
        let century = Duration::from_secs(100 * 365 * 24 * 3600);
        let parse = |text: &str| {
            humantime::parse_duration(text)
                .map_err(|_| format!("{text:?} is not a duration, like 90s or 1h30m"))
        };
        Ok(self.parsed(parse)?.unwrap_or(default).min(century))
    }

    /// `complaint` follows the argument's name.
    pub fn invalid(&self, complaint: impl AsRef<str>) -> Diagnostic {
        Diagnostic::error(
            Code::Usage,
            format!("`{}` {}", self.path, complaint.as_ref()),
        )
        .field(self.path.clone())
    }

    pub fn path(&self) -> &FieldPath {
        &self.path
    }
}
