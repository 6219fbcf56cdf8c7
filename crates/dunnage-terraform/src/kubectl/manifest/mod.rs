//! `kubectl_manifest`: one object, written as YAML.
//!
//! The state is the original's, so either provider can follow the other. `yaml_body` is sensitive,
//! and a plan shows both edits and drift as a change to `yaml_body_parsed`.

mod apply;
mod arguments;
mod body;
mod fingerprint;
mod flat;
mod plan;
mod read;
mod schema;
mod state;

use dunnage_syntax::{Code, Diagnostic, Fallible, Remedy};

use self::arguments::Arguments;
pub use self::arguments::Rollouts;
use crate::cty::Value;
use crate::protocol::schema::Block;
use crate::provider::Call;
use crate::remedy;
use crate::resource::{Instance, Planned, ResourceType, Task, Wording};

const NOT_CREATED: &str = "failed to create kubernetes resource";

pub struct KubectlManifest(pub Rollouts);

impl ResourceType for KubectlManifest {
    fn names(&self) -> &'static [&'static str] {
        &["kubectl_manifest"]
    }

    fn schema(&self) -> Block {
        schema::schema()
    }

    fn renders(&self) -> bool {
        false
    }

    fn wording(&self) -> Wording {
        // Terraform would quote the argument that an error points at, secrets and all.
        Wording {
            spell,
            preface,
            ..Wording::default()
        }
    }

    fn validate(&self, config: &Value) -> Fallible<()> {
        Ok(Arguments::read(&config.to_node()).map(drop)?)
    }

    fn upgrade(&self, state: Value) -> Fallible<Value> {
        Ok(read::upgrade(state))
    }

    fn import<'a>(&self, call: &'a Call, id: &'a str, _: &'a Value) -> Task<'a, Instance> {
        Box::pin(read::import(call, id))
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
        _: &'a Value,
    ) -> Task<'a, Instance> {
        Box::pin(apply::apply(self.0, call, prior, planned))
    }
}

fn preface(error: &Diagnostic) -> Option<&'static str> {
    match error.code {
        Code::Timeout | Code::Stuck | Code::Failed | Code::NoAddress => {
            Some("Wait returned an error")
        }
        // The body names no object that the cluster could have.
        Code::UnknownKind => Some(NOT_CREATED),
        Code::MissingField if error.object.is_none() => Some(NOT_CREATED),
        _ => None,
    }
}

fn spell(remedy: &Remedy) -> String {
    let text = match remedy {
        Remedy::ResolveConflict { .. } => {
            "leave it out of `yaml_body`, or take it with `force_conflicts = true`"
        }
        Remedy::Replace { .. } => {
            "to delete the object, with any data that it holds, and create it anew, set `force_new = true`"
        }
        Remedy::DeleteData => {
            "to delete what it holds along with it, set `force_new = true`; for a new API version alone, set `upgrade_api_version = true`"
        }
        Remedy::Adopt => "apply again once it is gone",
        _ => return remedy::for_manifest(remedy),
    };
    text.into()
}
