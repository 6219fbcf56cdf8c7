//! Hands each call to the code that answers it.

use std::rc::Rc;

use dunnage_plugin::{Request, Response};
use prost::Message;
use tonic::{Code, Status};

use crate::component::{self, steps};
use crate::package::VERSION;
use crate::provider::Provider;
use crate::wire::messages::{self, Any, DetailedStatus, InitFailed, Text};
use crate::wire::{Answer, Failure};
use crate::{config, object, schema};

/// Pulumi's own limit.
const MAX_MESSAGE_BYTES: usize = 400 << 20;
/// A failure travels in headers, which Pulumi takes up to 16 MiB of.
const MAX_DETAIL_BYTES: usize = 8 << 20;

pub async fn answer(provider: Rc<Provider>, request: Request) -> Response {
    let path = request.uri().path().to_owned();
    let call = Call { provider, request };
    // A resource is either an object or one of a component's steps.
    macro_rules! for_resource {
        ($method:ident, $request:ident) => {
            call.to(async |provider, request: messages::$request| {
                if steps::is_step(&request.urn) {
                    steps::$method(provider, request).await
                } else {
                    object::$method(provider, request).await
                }
            })
            .await
        };
    }
    match path
        .strip_prefix("/pulumirpc.ResourceProvider/")
        .unwrap_or_default()
    {
        "GetPluginInfo" => {
            call.to(async |_, ()| {
                Ok(Text {
                    text: VERSION.into(),
                })
            })
            .await
        }
        "GetSchema" => {
            call.to(async |_, ()| {
                Ok(Text {
                    text: schema::package().to_string(),
                })
            })
            .await
        }
        "CheckConfig" => call.to(async |_, request| config::check(request)).await,
        "DiffConfig" => call.to(async |_, request| config::diff(request)).await,
        "Configure" => {
            call.to(async |provider, request| provider.configure(request))
                .await
        }
        "Cancel" => call.to(async |provider, ()| provider.cancel()).await,
        "Invoke" => call.to(component::invoke).await,
        "Check" => for_resource!(check, CheckRequest),
        "Diff" => for_resource!(diff, DiffRequest),
        "Create" => for_resource!(create, CreateRequest),
        "Read" => for_resource!(read, ReadRequest),
        "Update" => for_resource!(update, UpdateRequest),
        "Delete" => for_resource!(delete, DeleteRequest),
        _ => Status::unimplemented(path).into_http(),
    }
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
    let value = InitFailed {
        id: found.id,
        state: found.state,
        reasons: vec![message.clone()],
    }
    .encode_to_vec();
    if value.len() > MAX_DETAIL_BYTES {
        return Status::unknown(message);
    }
    let detail = Some(Any {
        type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into(),
        value,
    });
    let details = DetailedStatus {
        code: Code::Unknown.into(),
        message: message.clone(),
        detail,
    };
    Status::with_details(Code::Unknown, message, details.encode_to_vec().into())
}
