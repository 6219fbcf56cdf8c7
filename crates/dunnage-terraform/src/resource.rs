//! What the protocol asks of a resource type and of a data source.

use std::pin::Pin;

use dunnage_syntax::{Fallible, Remedy};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::remedy;

/// Work that may reach the cluster. It is boxed so that the traits can be used as objects.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = Fallible<T>> + 'a>>;

pub trait ResourceType {
    /// The names that it is served under. A `moved` block may go from any of them to any other.
    fn names(&self) -> &'static [&'static str];

    fn schema(&self) -> Block;

    fn identity_schema(&self) -> Block;

    /// Gives `None` until all of the identity is known.
    fn identity(&self, state: &Value) -> Option<Value>;

    fn wording(&self) -> Wording {
        Wording::default()
    }

    fn validate(&self, config: &Value) -> Fallible<()>;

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

pub trait DataSource {
    /// The names that it is served under.
    fn names(&self) -> &'static [&'static str];

    fn schema(&self) -> Block;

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
}

impl Default for Wording {
    fn default() -> Wording {
        Wording {
            object_argument: None,
            spell: remedy::for_sources,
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
