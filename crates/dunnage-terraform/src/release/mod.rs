//! `dunnage_release`: one resource for a whole release, whose record on the cluster is the command
//! line's too.
//!
//! The state holds no object. Each plan compares the sources with the cluster and shows the result
//! as a warning.

mod apply;
mod arguments;
mod disclosure;
mod plan;
mod state;

use dunnage_syntax::Fallible;

use self::arguments::Arguments;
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
        Ok(Arguments::read(&config.to_node()).map(drop)?)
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
