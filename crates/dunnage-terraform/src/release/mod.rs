//! `dunnage_release`: one resource for a whole release, whose record on the cluster is the command
//! line's too.

mod apply;
mod arguments;
mod plan;
mod state;

use dunnage_syntax::Fallible;

use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::resource::{Instance, Planned, ResourceType, Task};

pub struct ReleaseResource;

impl ResourceType for ReleaseResource {
    fn names(&self) -> &'static [&'static str] {
        &["dunnage_release"]
    }

    fn schema(&self) -> Block {
        arguments::schema()
    }

    fn identity_schema(&self) -> Block {
        arguments::identity_schema()
    }

    fn identity(&self, state: &Value) -> Option<Value> {
        state::identity(state)
    }

    fn validate(&self, config: &Value) -> Fallible<()> {
        Ok(arguments::read(&config.to_node()).map(drop)?)
    }

    /// `changes` belongs to one plan. Left in the state, it would hide the same change in the next.
    fn upgrade(&self, state: Value) -> Fallible<Value> {
        Ok(state.with("changes", Value::NULL))
    }

    fn import<'a>(&self, call: &'a Call, id: &'a str, identity: &'a Value) -> Task<'a, Instance> {
        Box::pin(state::import(call, id, identity))
    }

    fn read<'a>(&self, call: &'a Call, state: Instance) -> Task<'a, Instance> {
        Box::pin(state::read(call, state))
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
