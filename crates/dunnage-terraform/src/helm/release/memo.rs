//! The private state of a `helm_release`.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::cty::Value;
use crate::deployment;
use crate::resource::{Instance, pack};

/// hashicorp/helm 3 refuses private state that is not a map of JSON texts in base64.
type Envelope = BTreeMap<String, String>;
const KEY: &str = "dunnage";

/// Stored memos must open in every later version.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memo {
    pub release: deployment::Memo,
    /// Whether the state is yet to learn the configuration's arguments.
    pub is_imported: bool,
    /// A plan sets this for its apply, if only the state is to change.
    pub is_idle: bool,
    /// A plan sets this for its apply. It is the `version` that is asked for, which may be a range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wanted_version: Option<String>,
    /// The newest revision may hold secrets under these keys, even if the state does not name them.
    pub secret_keys: BTreeSet<String>,
    /// The revision that this provider last deployed. Only of that one does `release` say where the
    /// secrets are.
    pub deployed: Option<u64>,
    /// The last apply had to store the notes that it had planned, and the next refresh mends them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_stale_notes: bool,
    /// The release came with fields that the cluster does not know, and still has some.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_unknown_fields: bool,
}

impl Memo {
    /// A resource that is yet to be created remembers nothing of the one that it replaces.
    pub fn of(instance: &Instance) -> Memo {
        let open = |envelope: Envelope| {
            serde_json::from_slice(&BASE64_STANDARD.decode(envelope.get(KEY)?).ok()?).ok()
        };
        let envelope = instance.memo().filter(|_| !instance.value.is_null());
        envelope.and_then(open).unwrap_or_default()
    }

    pub fn beside(&self, value: Value) -> Instance {
        let envelope = Envelope::from([(KEY.into(), BASE64_STANDARD.encode(pack(self)))]);
        Instance::new(value, &envelope)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_memo_opens_whole() {
        let state =
            include_str!("../../../../dunnage/tests/fixtures/terraform-2/terraform.tfstate");
        let state: serde_json::Value = serde_json::from_str(state).unwrap();
        let private = state["resources"][1]["instances"][0]["private"].as_str();
        let stored = Instance {
            value: "release".into(),
            private: BASE64_STANDARD.decode(private.unwrap()).unwrap(),
        };
        let memo = Memo::of(&stored);
        assert_eq!((memo.deployed, memo.secret_keys.len()), (Some(1), 2));
        assert_eq!(memo.beside(Value::NULL).private, stored.private);
    }
}
