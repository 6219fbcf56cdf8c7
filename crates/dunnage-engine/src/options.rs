use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use dunnage_manifest::ObjectId;

use crate::IgnoreRule;

/// What the user allows a plan to do.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub adopt: bool,
    pub force_conflicts: bool,
    pub delete_data: bool,
    pub create_namespace: bool,
    pub no_hooks: bool,
    /// Draw the charts' random values anew.
    pub regenerate: bool,
    pub replace: Vec<Selector>,
    pub ignore_fields: Vec<IgnoreRule>,
}

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Whether to wait for objects to be ready. Hooks, CRDs and declared dependencies are always waited for.
    pub wait: bool,
    pub timeout: Duration,
}

/// `KIND` or `KIND/NAME`, with the kind in any letter case and perhaps followed by its group.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    kind: String,
    name: Option<String>,
}

impl Selector {
    pub(crate) fn matches(&self, id: &ObjectId) -> bool {
        let (kind, group) = self.kind.split_once('.').unwrap_or((&self.kind, &id.group));
        kind.eq_ignore_ascii_case(&id.kind)
            && group == id.group
            && self.name.as_ref().is_none_or(|name| *name == id.name)
    }

    pub fn names_one_object(&self) -> bool {
        self.name.is_some()
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Selector, String> {
        let (kind, name) = text
            .split_once('/')
            .map_or((text, None), |(kind, name)| (kind, Some(name)));
        if kind.is_empty() || name == Some("") {
            return Err(format!("{text:?} is not KIND/NAME, like Deployment/web"));
        }
        Ok(Selector {
            kind: kind.into(),
            name: name.map(Into::into),
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.kind)?;
        self.name.iter().try_for_each(|name| write!(out, "/{name}"))
    }
}
