//! One function for each call of the protocol. They unpack, delegate and pack.

use dunnage_syntax::{Code, Diagnostic, Fallible, FieldPath};

use crate::arguments::Argument;
use crate::cty::Value;
use crate::functions;
use crate::protocol::calls::*;
use crate::protocol::messages::{
    self, AttributePath, Capabilities, DynamicValue, Empty, IdentityData, RawState,
};
use crate::provider::Call;
use crate::report::{self, attribute};
use crate::resource::{DataSource, Instance, Wording};
use crate::server::{Served, Server};

type Diagnostics = Vec<messages::Diagnostic>;

pub async fn schemas(server: &Server, _: Empty) -> SchemaResponse {
    let resources = server
        .resource_types
        .iter()
        .flat_map(|kind| under_each(kind.names(), kind.schema.to_schema(kind.version())));
    let readers = |sources: &[&dyn DataSource]| {
        let schemas = sources.iter().flat_map(|source| {
            under_each(source.names(), source.schema().to_schema(source.version()))
        });
        schemas.collect()
    };
    SchemaResponse {
        provider: Some((server.kind.schema)().to_schema(0)),
        resources: resources.collect(),
        data_sources: readers(server.kind.data_sources),
        ephemeral_resources: readers(server.kind.ephemeral_resources),
        capabilities: Some(Capabilities {
            plan_destroy: true,
            get_provider_schema_optional: true,
            move_resource_state: true,
        }),
        functions: (server.kind.functions)(),
    }
}

pub async fn identity_schemas(server: &Server, _: Empty) -> IdentitySchemasResponse {
    let kinds = server.resource_types.iter();
    let schemas = kinds
        .filter(|kind| !kind.identity_schema.is_empty())
        .flat_map(|kind| {
            let schema = kind
                .identity_schema
                .to_identity_schema(kind.identity_version());
            under_each(kind.names(), schema)
        });
    IdentitySchemasResponse {
        schemas: schemas.collect(),
    }
}

fn under_each<T: Clone>(names: &[&str], schema: T) -> impl Iterator<Item = (String, T)> {
    names
        .iter()
        .map(move |name| (name.to_string(), schema.clone()))
}

pub async fn functions(server: &Server, _: Empty) -> FunctionsResponse {
    FunctionsResponse {
        functions: (server.kind.functions)(),
    }
}

pub async fn call_function(_: &Server, request: CallRequest) -> CallResponse {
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
pub async fn validate_provider(_: &Server, _: Empty) -> Empty {
    Empty {}
}

pub async fn configure(server: &Server, request: ConfigureRequest) -> DiagnosticsResponse {
    let config = (server.kind.schema)().decode(request.config.as_ref());
    let (_, diagnostics) = answer(server, &Wording::default(), config, async |_, config| {
        let settings = config.to_node();
        let variable = |name: &str| std::env::var(name).ok();
        let target = (server.kind.target)(&Argument::root(&settings), &variable)?;
        server.provider.configure(target, settings)?;
        if server.kind.connects_early {
            server.provider.connect_early().await;
        }
        Ok(())
    })
    .await;
    DiagnosticsResponse { diagnostics }
}

pub async fn stop(server: &Server, _: Empty) -> Empty {
    server.provider.stop();
    Empty {}
}

pub async fn validate_resource(server: &Server, request: ValidateRequest) -> DiagnosticsResponse {
    let allows_write_only = request
        .capabilities
        .is_some_and(|client| client.write_only_attributes_allowed);
    let validate = async |_: &Call, kind: &Served, config: &Value| {
        if !allows_write_only {
            refuse_write_only(kind, config)?;
        }
        kind.validate(config)
    };
    DiagnosticsResponse {
        diagnostics: about(server, &request.type_name, &request.config, validate)
            .await
            .1,
    }
}

/// A client that does not know write-only arguments would print them, and store them in its plan.
/// An unknown one may still turn out null, and is validated again once it is known.
fn refuse_write_only(kind: &Served, config: &Value) -> Fallible<()> {
    let refusal = |name: &str| {
        let message =
            format!("`{name}` is write-only, which needs Terraform or OpenTofu 1.11 or later");
        Diagnostic::error(Code::Unsupported, message)
            .field(FieldPath::of(&[name]))
            .help("upgrade: this version would show the value in its plan")
    };
    let errors: Vec<Diagnostic> = kind
        .schema
        .write_only()
        .filter(|name| !matches!(config.get(name), Value::Null(_) | Value::Unknown(_)))
        .map(refusal)
        .collect();
    if errors.is_empty() {
        Ok(())
    } else {
        Err(errors)
    }
}

pub async fn upgrade_state(server: &Server, request: UpgradeRequest) -> StateResponse {
    let (state, diagnostics) = about(server, &request.type_name, &None, async |_, kind, _| {
        Ok(kind
            .schema
            .encode(open(kind, request.version, json_of(&request.stored))?))
    })
    .await;
    StateResponse { state, diagnostics }
}

pub async fn upgrade_identity(server: &Server, request: UpgradeRequest) -> UpgradeIdentityResponse {
    let (identity, diagnostics) = about(server, &request.type_name, &None, async |_, kind, _| {
        let (schema, stored) = (&kind.identity_schema, json_of(&request.stored));
        let value = if stored.is_empty() {
            Value::NULL
        } else {
            schema.open(stored)?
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
pub async fn move_state(server: &Server, request: MoveRequest) -> MoveResponse {
    let (source, target) = (&request.source_type_name, &request.target_type_name);
    let (moved, diagnostics) = about(server, target, &None, async |_, kind, _| {
        if !kind.names().contains(&source.as_str()) {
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
            open(kind, request.source_version, json_of(&request.source_state))?,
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

pub async fn import(server: &Server, request: ImportRequest) -> ImportResponse {
    let (resource, diagnostics) =
        about(server, &request.type_name, &None, async |call, kind, _| {
            let identity = kind.identity_schema.decode(
                request
                    .identity
                    .as_ref()
                    .and_then(|identity| identity.data.as_ref()),
            )?;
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
        })
        .await;
    ImportResponse {
        resources: resource.into_iter().collect(),
        diagnostics,
    }
}

pub async fn read(server: &Server, request: ReadRequest) -> ReadResponse {
    let (read, diagnostics) = about(
        server,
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

pub async fn plan(server: &Server, request: ChangeRequest) -> PlanResponse {
    let (planned, diagnostics) = about(
        server,
        &request.type_name,
        &request.config,
        async |call, kind, config| {
            let planned = call
                .unless_stopped(kind.plan(call, &prior(kind, &request)?, config))
                .await?;
            let path = planned.replacement.map(|names| AttributePath {
                steps: names.iter().copied().map(attribute).collect(),
            });
            Ok((
                packed(kind, planned.value),
                Vec::from_iter(path),
                planned.private,
            ))
        },
    )
    .await;
    let ((state, identity), requires_replace, private) = planned.unwrap_or_default();
    let kind = server.resource_type(&request.type_name);
    PlanResponse {
        legacy_type_system: kind.is_ok_and(|kind| kind.has_legacy_plans()),
        state,
        requires_replace,
        private,
        diagnostics,
        identity,
    }
}

pub async fn apply(server: &Server, request: ChangeRequest) -> ApplyResponse {
    let (applied, diagnostics) = about(
        server,
        &request.type_name,
        &request.config,
        async |call, kind, config| {
            let (prior, planned) = (
                prior(kind, &request)?,
                kind.schema.decode(request.next.as_ref())?,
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
    let kind = server.resource_type(&request.type_name);
    ApplyResponse {
        legacy_type_system: kind.is_ok_and(|kind| kind.has_legacy_plans()),
        state,
        private,
        diagnostics,
        identity,
    }
}

pub async fn validate_data_source(server: &Server, request: ConfigRequest) -> DiagnosticsResponse {
    let validate =
        async |_: &Call, source: &dyn DataSource, config: &Value| source.validate(config);
    DiagnosticsResponse {
        diagnostics: about_data(server, &request, validate).await.1,
    }
}

pub async fn read_data_source(server: &Server, request: ConfigRequest) -> StateResponse {
    let (state, diagnostics) = about_data(server, &request, async |call, source, config| {
        Ok(source
            .schema()
            .encode(call.unless_stopped(source.read(call, config)).await?))
    })
    .await;
    StateResponse { state, diagnostics }
}

pub async fn open_ephemeral(server: &Server, request: ConfigRequest) -> OpenResponse {
    let StateResponse { state, diagnostics } = read_data_source(server, request).await;
    OpenResponse {
        diagnostics,
        result: state,
    }
}

pub async fn close_ephemeral(_: &Server, _: Empty) -> Empty {
    Empty {}
}

async fn about<T>(
    server: &Server,
    type_name: &str,
    config: &Option<DynamicValue>,
    work: impl AsyncFnOnce(&Call, &Served, &Value) -> Fallible<T>,
) -> (Option<T>, Diagnostics) {
    let kind = server.resource_type(type_name);
    let wording = kind.as_ref().map(|kind| kind.wording()).unwrap_or_default();
    let config = kind
        .clone()
        .and_then(|kind| kind.schema.decode(config.as_ref()));
    answer(server, &wording, config, async |call, config| {
        work(call, kind?, config).await
    })
    .await
}

async fn about_data<T>(
    server: &Server,
    request: &ConfigRequest,
    work: impl AsyncFnOnce(&Call, &dyn DataSource, &Value) -> Fallible<T>,
) -> (Option<T>, Diagnostics) {
    let source = server.kind.data_source(&request.type_name);
    let wording = source
        .as_ref()
        .map(|source| source.wording())
        .unwrap_or_default();
    let config = source
        .clone()
        .and_then(|source| source.schema().decode(request.config.as_ref()));
    answer(server, &wording, config, async |call, config| {
        work(call, source?, config).await
    })
    .await
}

async fn answer<T>(
    server: &Server,
    wording: &Wording,
    config: Result<Value, Diagnostic>,
    work: impl AsyncFnOnce(&Call, &Value) -> Fallible<T>,
) -> (Option<T>, Diagnostics) {
    let call = Call::new(&server.provider);
    match config {
        Ok(config) => {
            let outcome = work(&call, &config).await;
            report::finish(call, outcome, wording, &config)
        }
        Err(error) => report::finish(call, Err(error.into()), wording, &Value::NULL),
    }
}

fn open(kind: &Served, version: i64, stored: &[u8]) -> Fallible<Value> {
    if version > kind.version() {
        let message =
            format!("the state has schema version {version}, which a later provider wrote");
        return Err(Diagnostic::error(Code::State, message)
            .help("install that provider again")
            .into());
    }
    let former = kind.stored_schema(version);
    kind.upgrade(former.as_ref().unwrap_or(&kind.schema).open(stored)?)
}

fn prior(kind: &Served, request: &ChangeRequest) -> Result<Instance, Diagnostic> {
    Ok(Instance {
        value: kind.schema.decode(request.prior.as_ref())?,
        private: request.private.clone(),
    })
}

fn packed(kind: &Served, state: Value) -> (Option<DynamicValue>, Option<IdentityData>) {
    let identity = kind
        .identity(&state)
        .map(|identity| kind.identity_schema.encode_identity(identity));
    (Some(kind.schema.encode(state)), identity)
}

fn json_of(stored: &Option<RawState>) -> &[u8] {
    stored.as_ref().map_or(&[], |stored| &stored.json)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::DUNNAGE;

    async fn complaints(
        type_name: &str,
        config: Value,
        capabilities: Option<ClientCapabilities>,
    ) -> Vec<String> {
        let server = Server::new(&DUNNAGE);
        let schema = &server.resource_type(type_name).unwrap().schema;
        let config = config
            .as_entries()
            .unwrap()
            .iter()
            .fold(schema.blank(), |whole, (name, value)| {
                whole.with(name, value.clone())
            });
        let request = ValidateRequest {
            type_name: type_name.into(),
            config: Some(DynamicValue {
                msgpack: config.encode(&schema.implied_type()),
                json: Vec::new(),
            }),
            capabilities,
        };
        let response = validate_resource(&server, request).await;
        response
            .diagnostics
            .into_iter()
            .map(|diagnostic| diagnostic.summary + &diagnostic.detail)
            .collect()
    }

    #[tokio::test]
    async fn a_client_that_would_print_a_write_only_argument_is_refused() {
        let able = Some(ClientCapabilities {
            write_only_attributes_allowed: true,
        });
        let manifest = Value::object([("manifest", Value::UNKNOWN)]);
        let release = Value::object([("name", "web".into()), ("manifests", Value::UNKNOWN)]);
        for (type_name, config, argument) in [
            ("dunnage_manifest", &manifest, "manifest_wo"),
            ("dunnage_release", &release, "values_wo"),
            ("dunnage_release", &release, "manifests_wo"),
        ] {
            let secret = config
                .clone()
                .with(argument, Value::object([("word", "hunter2".into())]));
            for client in [None, Some(ClientCapabilities::default())] {
                let said = complaints(type_name, secret.clone(), client).await.concat();
                assert!(said.contains(argument) && said.contains("1.11"), "{said}");
                assert!(!said.contains("hunter2"), "{said}");
            }
            assert!(complaints(type_name, secret, able.clone()).await.is_empty());
            assert!(complaints(type_name, config.clone(), None).await.is_empty());
        }
    }
}
