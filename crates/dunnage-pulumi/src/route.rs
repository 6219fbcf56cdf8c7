//! Hands each call to the code that answers it.

use std::rc::Rc;

use dunnage_plugin::{Request, Response};
use prost::Message;
use tonic::{Code, Status};

use crate::checkpoint::{self, Checkpoint};
use crate::component::{self, steps};
use crate::object::{self, file};
use crate::package::split_urn;
use crate::provider::Provider;
use crate::wire::messages::{
    self, Any, CheckRequest, CheckResponse, CreateRequest, CreateResponse, DeleteRequest,
    DiffRequest, DiffResponse, ErrorResourceInitFailed, GetMappingResponse, GetSchemaResponse,
    PluginInfo, ReadRequest, ReadResponse, UpdateRequest, UpdateResponse,
};
use crate::wire::{Answer, Failure, MAX_MESSAGE_BYTES};
use crate::{config, release, schema};

/// A failure travels in headers, which Pulumi takes up to 16 MiB of.
const MAX_DETAIL_BYTES: usize = 8 << 20;

pub async fn answer(provider: Rc<Provider>, request: Request) -> Response {
    let path = request.uri().path().to_owned();
    let call = Call { provider, request };
    match path
        .strip_prefix("/pulumirpc.ResourceProvider/")
        .unwrap_or_default()
    {
        "GetPluginInfo" => {
            call.to(async |provider, ()| {
                let version = provider.package.version().into();
                Ok(PluginInfo { version })
            })
            .await
        }
        "GetSchema" => {
            call.to(async |provider, ()| {
                let schema = schema::package(provider.package).to_string();
                Ok(GetSchemaResponse { schema })
            })
            .await
        }
        // No Terraform provider's resources convert to ours.
        "GetMapping" => {
            call.to(async |_, ()| Ok(GetMappingResponse::default()))
                .await
        }
        "CheckConfig" => {
            call.to(async |provider, request| {
                config::check(provider.package, &provider.log, request).await
            })
            .await
        }
        "DiffConfig" => call.to(async |_, request| config::diff(request)).await,
        "Configure" => {
            call.to(async |provider, request| provider.configure(request))
                .await
        }
        "Cancel" => call.to(async |provider, ()| provider.cancel()).await,
        "Invoke" => call.to(component::invoke).await,
        "Construct" => call.to(component::construct).await,
        "Check" => call.to(check).await,
        "Diff" => call.to(diff).await,
        "Create" => call.to(create).await,
        "Read" => call.to(read).await,
        "Update" => call.to(update).await,
        "Delete" => call.to(delete).await,
        _ => Status::unimplemented(path).into_http(),
    }
}

/// Calls the method for what the resource is.
macro_rules! dispatch {
    ($method:ident, $provider:ident, $request:ident) => {
        if steps::is_step($provider.package, &$request.urn) {
            steps::$method($provider, $request).await
        } else if split_urn(&$request.urn).0 == $provider.package.release_token() {
            release::$method($provider, $request).await
        } else if $provider.config().render_directory.is_some() {
            file::$method($provider, $request).await
        } else {
            object::$method($provider, $request).await
        }
    };
}

async fn check(provider: &Provider, mut request: CheckRequest) -> Answer<CheckResponse> {
    if request
        .olds
        .as_ref()
        .is_some_and(|olds| !olds.fields.is_empty())
        && provider.skips_its_cluster().await
    {
        return Ok(CheckResponse::passed(request.olds));
    }
    checkpoint::read_inputs(provider.package, &request.urn, &mut request.news);
    dispatch!(check, provider, request)
}

async fn diff(provider: &Provider, mut request: DiffRequest) -> Answer<DiffResponse> {
    Checkpoint::open(&request.urn, &mut request.olds, &mut request.old_inputs);
    dispatch!(diff, provider, request)
}

async fn create(provider: &Provider, request: CreateRequest) -> Answer<CreateResponse> {
    let checkpoint = Checkpoint::new(&request.urn).with_inputs(&request.properties);
    let outcome = dispatch!(create, provider, request);
    checkpoint.close(provider.package, outcome).map(Into::into)
}

async fn read(provider: &Provider, mut request: ReadRequest) -> Answer<ReadResponse> {
    if provider.skips_its_cluster().await {
        return Ok(ReadResponse {
            id: request.id,
            properties: request.properties,
            inputs: request.inputs,
            ..ReadResponse::default()
        });
    }
    let checkpoint = Checkpoint::open(&request.urn, &mut request.properties, &mut request.inputs)
        .with_inputs(&request.inputs);
    let outcome = dispatch!(read, provider, request);
    checkpoint.close(provider.package, outcome).map(Into::into)
}

async fn update(provider: &Provider, mut request: UpdateRequest) -> Answer<UpdateResponse> {
    let checkpoint = Checkpoint::open(&request.urn, &mut request.olds, &mut request.old_inputs)
        .with_inputs(&request.news);
    let outcome = dispatch!(update, provider, request);
    checkpoint.close(provider.package, outcome).map(Into::into)
}

async fn delete(provider: &Provider, mut request: DeleteRequest) -> Answer<()> {
    Checkpoint::open(
        &request.urn,
        &mut request.properties,
        &mut request.old_inputs,
    );
    dispatch!(delete, provider, request)
}

struct Call {
    provider: Rc<Provider>,
    request: Request,
}

impl Call {
    async fn to<In, Out>(
        self,
        handle: impl AsyncFn(&Provider, In) -> Answer<Out> + Copy + 'static,
    ) -> Response
    where
        In: Message + Default + 'static,
        Out: Message + 'static,
    {
        let start = |message| {
            let provider = self.provider.clone();
            tokio::task::spawn_local(
                async move { handle(&provider, message).await.map_err(status) },
            )
        };
        dunnage_plugin::unary(self.request, MAX_MESSAGE_BYTES, start).await
    }
}

fn status(Failure { message, partial }: Failure) -> Status {
    let Some(found) = partial else {
        return Status::unknown(message);
    };
    let value = ErrorResourceInitFailed {
        id: found.id,
        properties: found.state,
        reasons: vec![message.clone()],
        ..ErrorResourceInitFailed::default()
    }
    .encode_to_vec();
    if value.len() > MAX_DETAIL_BYTES {
        return Status::unknown(message);
    }
    let details = messages::Status {
        code: Code::Unknown.into(),
        message: message.clone(),
        details: vec![Any {
            type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into(),
            value,
        }],
    };
    Status::with_details(Code::Unknown, message, details.encode_to_vec().into())
}
