//! Routes gRPC calls to the provider.

use std::pin::Pin;
use std::sync::Arc;

use hyper::body::Incoming;
use prost::Message;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tonic::Status;
use tonic::server::{Grpc, UnaryService};
use tonic_prost::ProstCodec;

use crate::protocol::messages::Empty;
use crate::provider::{Provider, rpc};

/// Terraform's own limit.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

type Request = http::Request<Incoming>;
type Response = http::Response<tonic::body::Body>;

#[derive(Default)]
pub struct Service {
    provider: Arc<Provider>,
    pub shutdown: Notify,
}

impl Service {
    pub async fn answer(&self, request: Request) -> Response {
        let path = request.uri().path().to_owned();
        if path == "/plugin.GRPCController/Shutdown" {
            let response = self.unary(request, async |_, Empty {}| Empty {}).await;
            self.shutdown.notify_one();
            return response;
        }
        match path.strip_prefix("/tfplugin6.Provider/").unwrap_or_default() {
            "GetProviderSchema" => self.unary(request, rpc::schemas).await,
            "GetResourceIdentitySchemas" => self.unary(request, rpc::identity_schemas).await,
            "GetFunctions" => self.unary(request, rpc::functions).await,
            "CallFunction" => self.unary(request, rpc::call_function).await,
            "ValidateProviderConfig" => self.unary(request, rpc::validate_provider).await,
            "ConfigureProvider" => self.unary(request, rpc::configure).await,
            "StopProvider" => self.unary(request, rpc::stop).await,
            "ValidateResourceConfig" => self.unary(request, rpc::validate_resource).await,
            "UpgradeResourceState" => self.unary(request, rpc::upgrade_state).await,
            "UpgradeResourceIdentity" => self.unary(request, rpc::upgrade_identity).await,
            "MoveResourceState" => self.unary(request, rpc::move_state).await,
            "ImportResourceState" => self.unary(request, rpc::import).await,
            "ReadResource" => self.unary(request, rpc::read).await,
            "PlanResourceChange" => self.unary(request, rpc::plan).await,
            "ApplyResourceChange" => self.unary(request, rpc::apply).await,
            "ValidateDataResourceConfig" => self.unary(request, rpc::validate_data_source).await,
            "ReadDataSource" => self.unary(request, rpc::read_data_source).await,
            _ => Status::unimplemented(path).into_http(),
        }
    }

    async fn unary<In, Out>(
        &self,
        request: Request,
        handle: impl AsyncFn(&Provider, In) -> Out + Copy + Send + 'static,
    ) -> Response
    where
        In: Message + Default + 'static,
        Out: Message + 'static,
    {
        let mut grpc = Grpc::new(ProstCodec::<Out, In>::default()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        grpc.unary(OnItsOwnThread { provider: self.provider.clone(), handle }, request).await
    }
}

/// The engine's futures cannot move between threads, rendering blocks, and a panic must cost only its own call.
struct OnItsOwnThread<F> {
    provider: Arc<Provider>,
    handle: F,
}

impl<In, Out, F> UnaryService<In> for OnItsOwnThread<F>
where
    In: Send + 'static,
    Out: Send + 'static,
    F: AsyncFn(&Provider, In) -> Out + Copy + Send + 'static,
{
    type Response = Out;
    type Future = Pin<Box<dyn Future<Output = Result<tonic::Response<Out>, Status>> + Send>>;

    fn call(&mut self, request: tonic::Request<In>) -> Self::Future {
        let (provider, handle, runtime) = (self.provider.clone(), self.handle, Handle::current());
        let work = tokio::task::spawn_blocking(move || runtime.block_on(handle(&provider, request.into_inner())));
        let failed = |error| Status::internal(format!("this is a fault in dunnage: {error}"));
        Box::pin(async move { work.await.map(tonic::Response::new).map_err(failed) })
    }
}
