//! One function for each call of the protocol. They unpack, delegate and pack.

use dunnage_engine::Fallible;
use dunnage_syntax::{Code, Diagnostic};

use super::report::attribute;
use super::resource::{KINDS, Kind, SCHEMA_VERSION};
use super::settings::{self, Target};
use super::{Call, Instance, Provider, Wording};
use crate::cty::Value;
use crate::data::{DATA_SOURCES, DataSource};
use crate::functions;
use crate::protocol::calls::*;
use crate::protocol::messages::{
    self, AttributePath, Capabilities, DynamicValue, Empty, IdentityData, RawState,
};

type Diagnostics = Vec<messages::Diagnostic>;

pub async fn schemas(_: &Provider, _: Empty) -> SchemaResponse {
    let sources = DATA_SOURCES
        .iter()
        .map(|(name, source)| (name.to_string(), source.schema().to_schema(SCHEMA_VERSION)));
    SchemaResponse {
        provider: Some(settings::schema().to_schema(0)),
        resources: KINDS
            .iter()
            .map(|(name, kind)| (name.to_string(), kind.schema().to_schema(SCHEMA_VERSION)))
            .collect(),
        data_sources: sources.collect(),
        capabilities: Some(Capabilities {
            plan_destroy: true,
            get_provider_schema_optional: true,
            move_resource_state: true,
        }),
        functions: functions::declarations(),
    }
}

pub async fn identity_schemas(_: &Provider, _: Empty) -> IdentitySchemasResponse {
    let declare = |(name, kind): &(&str, Kind)| {
        (
            name.to_string(),
            kind.identity_schema().to_identity_schema(SCHEMA_VERSION),
        )
    };
    IdentitySchemasResponse {
        schemas: KINDS.iter().map(declare).collect(),
    }
}

pub async fn functions(_: &Provider, _: Empty) -> FunctionsResponse {
    FunctionsResponse {
        functions: functions::declarations(),
    }
}

pub async fn call_function(_: &Provider, request: CallRequest) -> CallResponse {
    match functions::call(&request.name, &request.arguments) {
        Ok(result) => CallResponse {
            result: Some(result),
            error: None,
        },
        Err(text) => CallResponse {
            result: None,
            error: Some(messages::FunctionError {
                text,
                argument: Some(0),
            }),
        },
    }
}

/// The settings are judged once the environment has had its say.
pub async fn validate_provider(_: &Provider, _: Empty) -> Empty {
    Empty {}
}

pub async fn configure(provider: &Provider, request: ConfigureRequest) -> DiagnosticsResponse {
    let config = settings::schema().decode(request.config.as_ref());
    let (_, diagnostics) = answer(provider, &Wording::default(), config, async |_, config| {
        let target = Target::read(&config.to_node(), |name| std::env::var(name).ok())?;
        Ok(provider
            .target
            .set(target)
            .map_err(|_| Diagnostic::error(Code::Protocol, "the provider is configured twice"))?)
    })
    .await;
    DiagnosticsResponse { diagnostics }
}

pub async fn stop(provider: &Provider, _: Empty) -> Empty {
    _ = provider.stop.set(());
    Empty {}
}

pub async fn validate_resource(provider: &Provider, request: ConfigRequest) -> DiagnosticsResponse {
    let validate = async |_: &Call, kind: Kind, config: &Value| kind.validate(config);
    DiagnosticsResponse {
        diagnostics: about(provider, &request.type_name, &request.config, validate)
            .await
            .1,
    }
}

pub async fn upgrade_state(provider: &Provider, request: UpgradeRequest) -> StateResponse {
    let (state, diagnostics) = about(provider, &request.type_name, &None, async |_, kind, _| {
        Ok(kind
            .schema()
            .encode(kind.open(request.version, json_of(&request.stored))?))
    })
    .await;
    StateResponse { state, diagnostics }
}

pub async fn upgrade_identity(
    provider: &Provider,
    request: UpgradeRequest,
) -> UpgradeIdentityResponse {
    let (identity, diagnostics) = about(provider, &request.type_name, &None, async |_, kind, _| {
        let (schema, stored) = (kind.identity_schema(), json_of(&request.stored));
        let value = if stored.is_empty() {
            Value::NULL
        } else {
            Value::from_stored(stored, &schema.implied_type())?
        };
        Ok(schema.encode_identity(value))
    })
    .await;
    UpgradeIdentityResponse {
        identity,
        diagnostics,
    }
}

/// The source's provider is not looked at: OpenTofu does not give its full address.
pub async fn move_state(provider: &Provider, request: MoveRequest) -> MoveResponse {
    let (source, target) = (&request.source_type_name, &request.target_type_name);
    let (moved, diagnostics) = about(provider, target, &None, async |_, kind, _| {
        if Kind::named(source).ok() != Some(kind) {
            let error = Diagnostic::error(
                Code::Usage,
                format!("a {source} cannot be moved to a {target}"),
            );
            return Err(error
                .help("forget it with a `removed` block, and import or adopt its objects")
                .into());
        }
        Ok(packed(
            kind,
            kind.open(request.source_version, json_of(&request.source_state))?,
        ))
    })
    .await;
    let (state, identity) = moved.unwrap_or_default();
    MoveResponse {
        state,
        diagnostics,
        private: request.source_private,
        identity,
    }
}

pub async fn import(provider: &Provider, request: ImportRequest) -> ImportResponse {
    let (resource, diagnostics) = about(
        provider,
        &request.type_name,
        &None,
        async |call, kind, _| {
            let identity = kind
                .identity_schema()
                .decode(request.identity.as_ref().and_then(|it| it.data.as_ref()))?;
            let Instance { value, private } = call
                .unless_stopped(kind.import(call, &request.id, &identity))
                .await?;
            let (state, identity) = packed(kind, value);
            Ok(ImportedResource {
                type_name: request.type_name.clone(),
                state,
                private,
                identity,
            })
        },
    )
    .await;
    ImportResponse {
        resources: resource.into_iter().collect(),
        diagnostics,
    }
}

pub async fn read(provider: &Provider, request: ReadRequest) -> ReadResponse {
    let (read, diagnostics) = about(
        provider,
        &request.type_name,
        &request.state,
        async |call, kind, state| {
            let state = Instance {
                value: state.clone(),
                private: request.private.clone(),
            };
            let Instance { value, private } = call.unless_stopped(kind.read(call, state)).await?;
            Ok((packed(kind, value), private))
        },
    )
    .await;
    let ((state, identity), private) = read.unwrap_or(((request.state, None), request.private));
    ReadResponse {
        state,
        diagnostics,
        private,
        identity,
    }
}

pub async fn plan(provider: &Provider, request: ChangeRequest) -> PlanResponse {
    let (planned, diagnostics) = about(
        provider,
        &request.type_name,
        &request.config,
        async |call, kind, config| {
            let planned = call
                .unless_stopped(kind.plan(call, &prior(kind, &request)?, config))
                .await?;
            let path = planned.replacement.map(|names| AttributePath {
                steps: names.iter().copied().map(attribute).collect(),
            });
            Ok((packed(kind, planned.value), Vec::from_iter(path)))
        },
    )
    .await;
    let ((state, identity), requires_replace) = planned.unwrap_or_default();
    PlanResponse {
        state,
        requires_replace,
        private: request.private,
        diagnostics,
        identity,
    }
}

pub async fn apply(provider: &Provider, request: ChangeRequest) -> ApplyResponse {
    let (applied, diagnostics) = about(
        provider,
        &request.type_name,
        &request.config,
        async |call, kind, config| {
            let (prior, planned) = (
                prior(kind, &request)?,
                kind.schema().decode(request.next.as_ref())?,
            );
            let outcome = kind.apply(call, &prior, planned, config).await;
            let Instance { value, private } = outcome
                .map_err(|errors| call.report(errors))
                .unwrap_or(prior);
            Ok((packed(kind, value), private))
        },
    )
    .await;
    let ((state, identity), private) = applied.unwrap_or(((request.prior, None), request.private));
    ApplyResponse {
        state,
        private,
        diagnostics,
        identity,
    }
}

pub async fn validate_data_source(
    provider: &Provider,
    request: ConfigRequest,
) -> DiagnosticsResponse {
    let validate = async |_: &Call, source: DataSource, config: &Value| source.validate(config);
    DiagnosticsResponse {
        diagnostics: about_data(provider, &request, validate).await.1,
    }
}

pub async fn read_data_source(provider: &Provider, request: ConfigRequest) -> StateResponse {
    let (state, diagnostics) = about_data(provider, &request, async |call, source, config| {
        Ok(source
            .schema()
            .encode(call.unless_stopped(source.read(call, config)).await?))
    })
    .await;
    StateResponse { state, diagnostics }
}

async fn about<T>(
    provider: &Provider,
    type_name: &str,
    config: &Option<DynamicValue>,
    work: impl AsyncFnOnce(&Call, Kind, &Value) -> Fallible<T>,
) -> (Option<T>, Diagnostics) {
    let kind = Kind::named(type_name);
    let wording = kind.as_ref().map(|kind| kind.wording()).unwrap_or_default();
    let config = kind
        .clone()
        .and_then(|kind| kind.schema().decode(config.as_ref()));
    answer(provider, &wording, config, async |call, config| {
        work(call, kind?, config).await
    })
    .await
}

async fn about_data<T>(
    provider: &Provider,
    request: &ConfigRequest,
    work: impl AsyncFnOnce(&Call, DataSource, &Value) -> Fallible<T>,
) -> (Option<T>, Diagnostics) {
    let source = DataSource::named(&request.type_name);
    let config = source
        .clone()
        .and_then(|source| source.schema().decode(request.config.as_ref()));
    answer(
        provider,
        &crate::release::WORDING,
        config,
        async |call, config| work(call, source?, config).await,
    )
    .await
}

async fn answer<T>(
    provider: &Provider,
    wording: &Wording,
    config: Result<Value, Diagnostic>,
    work: impl AsyncFnOnce(&Call, &Value) -> Fallible<T>,
) -> (Option<T>, Diagnostics) {
    let call = Call::new(provider);
    match config {
        Ok(config) => {
            let outcome = work(&call, &config).await;
            call.finish(outcome, wording, &config)
        }
        Err(error) => call.finish(Err(error.into()), wording, &Value::NULL),
    }
}

fn prior(kind: Kind, request: &ChangeRequest) -> Result<Instance, Diagnostic> {
    Ok(Instance {
        value: kind.schema().decode(request.prior.as_ref())?,
        private: request.private.clone(),
    })
}

fn packed(kind: Kind, state: Value) -> (Option<DynamicValue>, Option<IdentityData>) {
    let identity = kind
        .identity(&state)
        .map(|identity| kind.identity_schema().encode_identity(identity));
    (Some(kind.schema().encode(state)), identity)
}

fn json_of(stored: &Option<RawState>) -> &[u8] {
    stored.as_ref().map_or(&[], |stored| &stored.json)
}
