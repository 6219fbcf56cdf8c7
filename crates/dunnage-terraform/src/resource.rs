//! What the protocol asks of a provider, a resource type and a data source.

use std::collections::BTreeMap;
use std::pin::Pin;

use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::arguments::Argument;
use crate::cty::Value;
use crate::protocol::messages::Function;
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::provider::settings::{Environment, Target};
use crate::remedy;

/// Work that may reach the cluster. It is boxed so that the traits can be used as objects.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = Fallible<T>> + 'a>>;

/// dunnage's own provider, or one that stands in for another.
pub struct ProviderType {
    /// The last part of its `source`.
    pub name: &'static str,
    pub series: Series,
    /// The provider block.
    pub schema: fn() -> Block,
    /// Reads the provider block. Its other settings are at hand in each call.
    pub target: fn(&Argument, Environment) -> Result<Target, Diagnostic>,
    /// Whether it connects as soon as it is configured, to spare its first refresh the wait.
    pub connects_early: bool,
    pub resource_types: &'static [&'static dyn ResourceType],
    pub data_sources: &'static [&'static dyn DataSource],
    /// These data sources also serve as ephemeral resources, whose results no state or plan holds.
    pub ephemeral_resources: &'static [&'static dyn DataSource],
    pub functions: fn() -> BTreeMap<String, Function>,
}

/// How a provider's versions are numbered.
#[derive(Clone, Copy)]
pub enum Series {
    Own,
    /// The major version of the provider that it stands in for, and the minor ones that are offered.
    Peer(u32, &'static [u32]),
}

impl ProviderType {
    pub fn data_source(&self, name: &str) -> Result<&'static dyn DataSource, Diagnostic> {
        let mut sources = self.data_sources.iter().copied();
        sources
            .find(|source| source.names().contains(&name))
            .ok_or_else(|| {
                Diagnostic::error(Code::Usage, format!("dunnage has no data source {name}"))
            })
    }
}

pub trait ResourceType: Sync {
    /// The names that it is served under. A `moved` block may go from any of them to any other.
    fn names(&self) -> &'static [&'static str];

    fn schema(&self) -> Block;

    /// Terraform refuses a state whose version is above this one.
    fn version(&self) -> i64 {
        1
    }

    /// The schema of a state that was stored at `version`, if today's would not open it.
    fn stored_schema(&self, _version: i64) -> Option<Block> {
        None
    }

    /// Whether its calls may render sources, which keeps a thread busy for long.
    fn renders(&self) -> bool {
        true
    }

    /// A type with no identity has an empty one.
    fn identity_schema(&self) -> Block {
        Block::default()
    }

    fn identity_version(&self) -> i64 {
        1
    }

    /// Gives `None` until all of the identity is known.
    fn identity(&self, _state: &Value) -> Option<Value> {
        None
    }

    fn wording(&self) -> Wording {
        Wording::default()
    }

    fn validate(&self, config: &Value) -> Fallible<()>;

    /// Whether a plan may depart from the configuration, and an apply from the plan. Terraform allows
    /// that to the providers of its old SDK, and so to whatever must keep their states.
    fn has_legacy_plans(&self) -> bool {
        false
    }

    /// Gives a stored state today's form. It contacts nothing.
    fn upgrade(&self, state: Value) -> Fallible<Value> {
        Ok(state)
    }

    /// Finds a resource by `identity`, or by `id` if that is null. It gives just enough for a read
    /// to fill in.
    fn import<'a>(&self, call: &'a Call, id: &'a str, identity: &'a Value) -> Task<'a, Instance>;

    fn read<'a>(&self, call: &'a Call, state: Instance) -> Task<'a, Instance>;

    /// `config` is null for a deletion.
    fn plan<'a>(&self, call: &'a Call, prior: &'a Instance, config: &'a Value)
    -> Task<'a, Planned>;

    /// An error leaves the state as it was. `config` matters only for its write-only arguments.
    fn apply<'a>(
        &self,
        call: &'a Call,
        prior: &'a Instance,
        planned: Value,
        config: &'a Value,
    ) -> Task<'a, Instance>;
}

pub trait DataSource: Sync {
    /// The names that it is served under.
    fn names(&self) -> &'static [&'static str];

    fn schema(&self) -> Block;

    fn version(&self) -> i64 {
        1
    }

    fn wording(&self) -> Wording {
        Wording::default()
    }

    fn validate(&self, _config: &Value) -> Fallible<()> {
        Ok(())
    }

    fn read<'a>(&self, call: &'a Call, config: &'a Value) -> Task<'a, Value>;
}

/// How a resource type's diagnostics refer to its arguments.
pub struct Wording {
    /// The argument that holds the object whose fields diagnostics name.
    pub object_argument: Option<&'static str>,
    pub spell: fn(&Remedy) -> String,
    /// The words with which the original provider starts such an error. Users' scripts and tests
    /// look for them.
    pub preface: fn(&Diagnostic) -> Option<&'static str>,
}

impl Default for Wording {
    fn default() -> Wording {
        Wording {
            object_argument: None,
            spell: remedy::for_sources,
            preface: |_| None,
        }
    }
}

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
    /// The private state for the apply.
    pub private: Vec<u8>,
}

pub fn pack(memo: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(memo).expect("a memo has only string keys")
}

impl Planned {
    /// Plans no replacement, and leaves the private state as it is.
    pub fn new(value: Value, prior: &Instance) -> Planned {
        Planned {
            value,
            replacement: None,
            private: prior.private.clone(),
        }
    }
}

impl Instance {
    pub const ABSENT: Instance = Instance {
        value: Value::NULL,
        private: Vec::new(),
    };

    pub fn new(value: Value, memo: &impl Serialize) -> Instance {
        Instance {
            value,
            private: pack(memo),
        }
    }

    /// Gives `None` where another provider wrote the state.
    pub fn memo<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.private).ok()
    }
}
