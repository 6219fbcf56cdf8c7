//! Random results, kept from one render to the next so that a release settles.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Every random or salted result of a render. A render that is given these draws none of them again.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Generated(BTreeMap<String, Vec<Drawn>>);

/// One occurrence of a call, under the key of its template file, function and arguments.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Drawn {
    /// Tells the call from others like it, so that a branch not taken does not shift those after it.
    pub site: String,
    /// One text, or a certificate and its key.
    pub texts: Vec<String>,
    /// The Unix time from which it is drawn anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renew_at: Option<i64>,
}

impl Generated {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the results of another chart. Keys start with the chart's name.
    pub fn extend(&mut self, other: Generated) {
        self.0.extend(other.0);
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Generated({} values)", self.0.values().map(Vec::len).sum::<usize>())
    }
}
