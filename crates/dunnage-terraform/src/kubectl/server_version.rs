//! `kubectl_server_version`, which is both a data source and a resource.

use dunnage_syntax::{Code, Diagnostic, Fallible};

use super::document::sha256;
use crate::cty::{Type, Value};
use crate::protocol::schema::{Attribute, Block, computed, optional};
use crate::provider::Call;
use crate::resource::{DataSource, Instance, Planned, ResourceType, Task};

const NAMES: &[&str] = &["kubectl_server_version"];
const DESCRIPTION: &str = "The version of the API server.";
const ATTRIBUTES: [(&str, &str); 9] = [
    ("id", "A digest of `git_version`."),
    ("version", "Such as v1.34.3."),
    ("major", "Such as 1."),
    ("minor", "Such as 34."),
    ("patch", "Such as 3."),
    ("git_version", "The version with any suffix."),
    ("git_commit", "The commit that the server was built from."),
    ("build_date", "When the server was built."),
    ("platform", "Such as linux/amd64."),
];

pub struct ServerVersion;

fn attributes() -> impl Iterator<Item = Attribute> {
    ATTRIBUTES
        .into_iter()
        .map(|(name, description)| computed(name, Type::String, description))
}

/// `values` are in the order of the attributes.
fn filled(config: &Value, values: [Value; ATTRIBUTES.len()]) -> Value {
    let pairs = ATTRIBUTES.iter().zip(values);
    pairs.fold(config.clone(), |whole, ((name, _), value)| {
        whole.with(name, value)
    })
}

async fn read(call: &Call<'_>, config: &Value) -> Fallible<Value> {
    let info = call.known_cluster().await?.version_info().await?;
    let [whole, commit, date, platform] = ["gitVersion", "gitCommit", "buildDate", "platform"]
        .map(|key| info.str_at(&[key]).unwrap_or_default());
    let version = whole.split('-').next().unwrap_or_default();
    let mut numbers = version.trim_start_matches('v').split('.');
    let [major, minor, patch] = [(); 3].map(|()| numbers.next().unwrap_or_default());
    let values = [
        &sha256(whole),
        version,
        major,
        minor,
        patch,
        whole,
        commit,
        date,
        platform,
    ];
    Ok(filled(config, values.map(Value::from)))
}

impl DataSource for ServerVersion {
    fn names(&self) -> &'static [&'static str] {
        NAMES
    }

    fn version(&self) -> i64 {
        0
    }

    fn schema(&self) -> Block {
        Block::new(DESCRIPTION, attributes())
    }

    fn read<'a>(&self, call: &'a Call, config: &'a Value) -> Task<'a, Value> {
        Box::pin(read(call, config))
    }
}

impl ResourceType for ServerVersion {
    fn names(&self) -> &'static [&'static str] {
        NAMES
    }

    fn version(&self) -> i64 {
        0
    }

    fn schema(&self) -> Block {
        let triggers = optional(
            "triggers",
            Type::map(Type::String),
            "A change to these replaces the resource.",
        );
        Block::new(DESCRIPTION, attributes().chain([triggers]))
    }

    fn validate(&self, _: &Value) -> Fallible<()> {
        Ok(())
    }

    fn import<'a>(&self, _: &'a Call, _: &'a str, _: &'a Value) -> Task<'a, Instance> {
        let error = Diagnostic::error(
            Code::Unsupported,
            "a kubectl_server_version cannot be imported",
        );
        Box::pin(async {
            Err(error
                .help("create it, which changes nothing on the cluster")
                .into())
        })
    }

    fn read<'a>(&self, call: &'a Call, state: Instance) -> Task<'a, Instance> {
        Box::pin(async move {
            if call.cluster().await?.is_none() {
                return Ok(state);
            }
            Ok(Instance {
                value: read(call, &state.value).await?,
                ..state
            })
        })
    }

    fn plan<'a>(&self, _: &'a Call, prior: &'a Instance, config: &'a Value) -> Task<'a, Planned> {
        let planned = if config.is_null() {
            Planned::new(Value::NULL, prior)
        } else if !prior.value.is_null() && config.get("triggers") == prior.value.get("triggers") {
            Planned::new(prior.value.clone(), prior)
        } else {
            Planned {
                replacement: Some(&["triggers"]),
                ..Planned::new(filled(config, ATTRIBUTES.map(|_| Value::UNKNOWN)), prior)
            }
        };
        Box::pin(async { Ok(planned) })
    }

    fn apply<'a>(
        &self,
        call: &'a Call,
        _: &'a Instance,
        planned: Value,
        _: &'a Value,
    ) -> Task<'a, Instance> {
        Box::pin(async move {
            if planned.is_null() {
                return Ok(Instance::ABSENT);
            }
            Ok(Instance {
                value: read(call, &planned).await?,
                private: Vec::new(),
            })
        })
    }
}
