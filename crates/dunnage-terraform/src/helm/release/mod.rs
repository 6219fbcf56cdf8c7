//! `helm_release`. Its state is hashicorp/helm's, so that either provider can carry on from it.

mod apply;
mod arguments;
mod experiment;
mod forecast;
mod memo;
mod metadata;
mod plan;
mod state;
mod transition;

use dunnage_syntax::{Fallible, Node};

use super::syntax::Syntax;
use super::{remedy, schema};
use crate::arguments::Argument;
use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::resource::{Instance, Planned, ResourceType, Task, Wording};

pub struct HelmRelease(pub Syntax);

impl ResourceType for HelmRelease {
    fn names(&self) -> &'static [&'static str] {
        &["helm_release"]
    }

    fn schema(&self) -> Block {
        schema::release(self.0)
    }

    fn version(&self) -> i64 {
        match self.0 {
            Syntax::Blocks => 1,
            Syntax::Attributes => 2,
        }
    }

    fn stored_schema(&self, version: i64) -> Option<Block> {
        (version < 2).then(|| schema::release(Syntax::Blocks))
    }

    fn identity_schema(&self) -> Block {
        match self.0 {
            Syntax::Blocks => Block::default(),
            Syntax::Attributes => schema::release_identity(),
        }
    }

    fn identity_version(&self) -> i64 {
        0
    }

    fn identity(&self, state: &Value) -> Option<Value> {
        state::identity(state).filter(|_| self.0 == Syntax::Attributes)
    }

    fn wording(&self) -> Wording {
        remedy::WORDING
    }

    fn validate(&self, config: &Value) -> Fallible<()> {
        if !config.get("id").is_null() {
            return Err(Argument::root(&Node::NULL)
                .get("id")
                .invalid("cannot be set")
                .into());
        }
        let no_settings = Argument::root(&Node::NULL);
        Ok(arguments::read(self.0, &config.to_node(), &no_settings, None).map(drop)?)
    }

    /// Version 2 stores the chart's exact version, whatever range `version` gives.
    fn has_legacy_plans(&self) -> bool {
        self.0 == Syntax::Blocks
    }

    fn upgrade(&self, state: Value) -> Fallible<Value> {
        Ok(state::upgrade(self.0, state))
    }

    fn import<'a>(&self, call: &'a Call, id: &'a str, identity: &'a Value) -> Task<'a, Instance> {
        Box::pin(state::import(self.0, call, id, identity))
    }

    fn read<'a>(&self, call: &'a Call, state: Instance) -> Task<'a, Instance> {
        Box::pin(state::read(self.0, call, state))
    }

    fn plan<'a>(
        &self,
        call: &'a Call,
        prior: &'a Instance,
        config: &'a Value,
    ) -> Task<'a, Planned> {
        Box::pin(plan::plan(self.0, call, prior, config))
    }

    fn apply<'a>(
        &self,
        call: &'a Call,
        prior: &'a Instance,
        planned: Value,
        config: &'a Value,
    ) -> Task<'a, Instance> {
        Box::pin(apply::apply(self.0, call, prior, planned, config))
    }
}
