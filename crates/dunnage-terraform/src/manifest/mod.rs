//! `dunnage_manifest`, which is `kubernetes_manifest` too: one object, written as a value.
//!
//! Only `manifest` is ever sent, and drift is shown by rewriting it. `object` is only read, and is
//! planned from the configuration and the prior state alone, since Terraform plans twice and both
//! plans must agree.

mod apply;
mod arguments;
mod import;
mod masking;
mod memo;
mod object;

mod plan;
mod read;
mod schema;
mod wait;
mod write_only;

use dunnage_syntax::Fallible;

use self::arguments::Arguments;
use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::remedy;
use crate::resource::{Instance, Planned, ResourceType, Task, Wording};

pub struct ManifestResource;

impl ResourceType for ManifestResource {
    fn names(&self) -> &'static [&'static str] {
        &["dunnage_manifest", "kubernetes_manifest"]
    }

    fn schema(&self) -> Block {
        schema::schema()
    }

    fn renders(&self) -> bool {
        false
    }

    fn identity_schema(&self) -> Block {
        schema::identity_schema()
    }

    fn identity(&self, state: &Value) -> Option<Value> {
        import::identity(state)
    }

    fn wording(&self) -> Wording {
        Wording {
            object_argument: Some("manifest"),
            spell: remedy::for_manifest,
            ..Wording::default()
        }
    }

    fn validate(&self, config: &Value) -> Fallible<()> {
        Ok(Arguments::read(&config.to_node())?.validate()?)
    }

    fn upgrade(&self, state: Value) -> Fallible<Value> {
        read::upgrade(state)
    }

    fn import<'a>(&self, call: &'a Call, id: &'a str, identity: &'a Value) -> Task<'a, Instance> {
        Box::pin(import::import(call, id, identity))
    }

    fn read<'a>(&self, call: &'a Call, state: Instance) -> Task<'a, Instance> {
        Box::pin(read::read(call, state))
    }

    fn plan<'a>(
        &self,
        call: &'a Call,
        prior: &'a Instance,
        config: &'a Value,
    ) -> Task<'a, Planned> {
        Box::pin(plan::plan(call, prior, config))
    }

    fn apply<'a>(
        &self,
        call: &'a Call,
        prior: &'a Instance,
        planned: Value,
        config: &'a Value,
    ) -> Task<'a, Instance> {
        Box::pin(apply::apply(call, prior, planned, config))
    }
}
