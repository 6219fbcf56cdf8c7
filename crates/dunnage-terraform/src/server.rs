//! The provider that this process is, and its state.

use std::ops::Deref;

use dunnage_syntax::{Code, Diagnostic};

use crate::protocol::schema::Block;
use crate::provider::Provider;
use crate::resource::{ProviderType, ResourceType};

pub struct Server {
    pub kind: &'static ProviderType,
    pub provider: Provider,
    pub resource_types: Vec<Served>,
}

/// A resource type with its schemas, which are built once for all calls.
pub struct Served {
    resource_type: &'static dyn ResourceType,
    pub schema: Block,
    pub identity_schema: Block,
}

impl Server {
    pub fn new(kind: &'static ProviderType) -> Server {
        let served = |&resource_type: &&'static dyn ResourceType| Served {
            resource_type,
            schema: resource_type.schema(),
            identity_schema: resource_type.identity_schema(),
        };
        Server {
            kind,
            provider: Provider::default(),
            resource_types: kind.resource_types.iter().map(served).collect(),
        }
    }

    pub fn resource_type(&self, name: &str) -> Result<&Served, Diagnostic> {
        let mut kinds = self.resource_types.iter();
        kinds.find(|kind| kind.names().contains(&name)).ok_or_else(|| {
            Diagnostic::error(Code::Usage, format!("dunnage has no resource type {name}"))
                .help("keep its own provider for it, and name dunnage in the `provider` of the others")
        })
    }
}

impl Deref for Served {
    type Target = dyn ResourceType;

    fn deref(&self) -> &Self::Target {
        self.resource_type
    }
}
