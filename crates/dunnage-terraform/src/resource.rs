//! The kinds of resource, and what they have in common.

use dunnage_engine::Fallible;
use dunnage_syntax::{Code, Diagnostic};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Call, Wording};
use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::{manifest, release};

/// Of every resource's state and identity. `kubernetes_manifest` is at 1, and its states must open here.
pub const SCHEMA_VERSION: i64 = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Manifest,
    Release,
}

pub const KINDS: [(&str, Kind); 3] = [
    ("dunnage_manifest", Kind::Manifest),
    ("kubernetes_manifest", Kind::Manifest),
    ("dunnage_release", Kind::Release),
];

/// A resource's state. The value is null where there is no such resource.
#[derive(Clone)]
pub struct Instance {
    pub value: Value,
    /// Terraform keeps this for the provider, and shows it to nobody.
    pub private: Vec<u8>,
}

pub struct Planned {
    pub value: Value,
    /// The argument whose change calls for a new resource.
    pub replacement: Option<&'static [&'static str]>,
}

impl Instance {
    pub const ABSENT: Instance = Instance {
        value: Value::NULL,
        private: Vec::new(),
    };

    pub fn new(value: Value, memo: &impl Serialize) -> Instance {
        Instance {
            value,
            private: serde_json::to_vec(memo).expect("a memo has only string keys"),
        }
    }

    /// `None` where another provider wrote the state.
    pub fn memo<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.private).ok()
    }
}

impl Kind {
    pub fn named(name: &str) -> Result<Kind, Diagnostic> {
        let found = KINDS
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, kind)| *kind);
        found.ok_or_else(|| {
            Diagnostic::error(Code::Usage, format!("dunnage has no resource type {name}"))
                .help("keep hashicorp/kubernetes for it, and name dunnage in the `provider` of each manifest")
        })
    }

    pub fn schema(self) -> Block {
        match self {
            Kind::Manifest => manifest::schema(),
            Kind::Release => release::schema(),
        }
    }

    pub fn identity_schema(self) -> Block {
        match self {
            Kind::Manifest => manifest::identity_schema(),
            Kind::Release => release::identity_schema(),
        }
    }

    /// `None` until all of it is known.
    pub fn identity(self, state: &Value) -> Option<Value> {
        match self {
            Kind::Manifest => manifest::identity(state),
            Kind::Release => release::identity(state),
        }
    }

    pub fn wording(self) -> Wording {
        match self {
            Kind::Manifest => manifest::WORDING,
            Kind::Release => release::WORDING,
        }
    }

    pub fn validate(self, config: &Value) -> Fallible<()> {
        match self {
            Kind::Manifest => manifest::validate(config),
            Kind::Release => release::validate(config),
        }
    }

    /// Contacts nothing.
    pub fn open(self, version: i64, stored: &[u8]) -> Fallible<Value> {
        if version > SCHEMA_VERSION {
            let message =
                format!("the state has schema version {version}, which a later provider wrote");
            return Err(Diagnostic::error(Code::State, message)
                .help("install that provider again")
                .into());
        }
        let value = Value::from_stored(stored, &self.schema().implied_type())?;
        match self {
            Kind::Manifest => manifest::upgrade(value),
            Kind::Release => Ok(value),
        }
    }

    /// By `identity` unless that is null. Gives just enough for a read to fill in.
    pub async fn import(self, call: &Call<'_>, id: &str, identity: &Value) -> Fallible<Instance> {
        match self {
            Kind::Manifest => manifest::import(call, id, identity).await,
            Kind::Release => release::import(call, id, identity).await,
        }
    }

    pub async fn read(self, call: &Call<'_>, state: Instance) -> Fallible<Instance> {
        match self {
            Kind::Manifest => manifest::read(call, state).await,
            Kind::Release => release::read(call, state).await,
        }
    }

    /// `config` is null for a deletion.
    pub async fn plan(
        self,
        call: &Call<'_>,
        prior: &Instance,
        config: &Value,
    ) -> Fallible<Planned> {
        match self {
            Kind::Manifest => manifest::plan(call, prior, config).await,
            Kind::Release => release::plan(call, prior, config).await,
        }
    }

    /// An error leaves the state as it was. `config` matters only for its write-only arguments.
    pub async fn apply(
        self,
        call: &Call<'_>,
        prior: &Instance,
        planned: Value,
        config: &Value,
    ) -> Fallible<Instance> {
        match self {
            Kind::Manifest => manifest::apply(call, prior, planned, config).await,
            Kind::Release => release::apply(call, prior, planned, config).await,
        }
    }
}
