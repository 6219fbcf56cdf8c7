//! Routes gRPC calls to the provider.

use std::sync::Arc;
use std::thread::available_parallelism;

use dunnage_plugin::{Request, Response};
use prost::Message;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::{JoinHandle, spawn_blocking, spawn_local};
use tonic::Status;

use crate::protocol::calls::{ChangeRequest, ReadRequest, UpgradeRequest, ValidateRequest};
use crate::protocol::messages::Empty;
use crate::resource::ProviderType;
use crate::rpc;
use crate::server::Server;

/// Terraform's own limit.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// A request within this size is answered in about the time that it takes to wake a thread.
const SMALL_MESSAGE_BYTES: usize = 32 << 10;
/// With more cores than this, Terraform makes calls faster than one thread can answer them.
const FEW_CORES: usize = 4;

pub struct Service {
    server: Arc<Server>,
    has_few_cores: bool,
    pub shutdown: Notify,
    pub hangup: Notify,
}

impl Service {
    pub fn new(kind: &'static ProviderType) -> Service {
        Service {
            server: Arc::new(Server::new(kind)),
            has_few_cores: available_parallelism().is_ok_and(|cores| cores.get() <= FEW_CORES),
            shutdown: Notify::new(),
            hangup: Notify::new(),
        }
    }

    pub async fn answer(&self, request: Request) -> Response {
        let path = request.uri().path().to_owned();
        if path == "/plugin.GRPCController/Shutdown" {
            let response = self
                .unary(request, async |_: &Server, Empty {}| Empty {})
                .await;
            self.shutdown.notify_one();
            return response;
        }
        match path
            .strip_prefix("/tfplugin6.Provider/")
            .unwrap_or_default()
        {
            "GetProviderSchema" => self.unary(request, rpc::schemas).await,
            "GetResourceIdentitySchemas" => self.unary(request, rpc::identity_schemas).await,
            "GetFunctions" => self.unary(request, rpc::functions).await,
            "CallFunction" => self.unary(request, rpc::call_function).await,
            "ValidateProviderConfig" => self.unary(request, rpc::validate_provider).await,
            "ConfigureProvider" => self.unary(request, rpc::configure).await,
            "StopProvider" => self.unary(request, rpc::stop).await,
            "ValidateResourceConfig" => self.about_resource(request, rpc::validate_resource).await,
            "UpgradeResourceState" => self.about_resource(request, rpc::upgrade_state).await,
            "UpgradeResourceIdentity" => self.unary(request, rpc::upgrade_identity).await,
            "MoveResourceState" => self.unary(request, rpc::move_state).await,
            "ImportResourceState" => self.unary(request, rpc::import).await,
            "ReadResource" => self.about_resource(request, rpc::read).await,
            "PlanResourceChange" => self.about_resource(request, rpc::plan).await,
            "ApplyResourceChange" => self.about_resource(request, rpc::apply).await,
            "ValidateDataResourceConfig" | "ValidateEphemeralResourceConfig" => {
                self.unary(request, rpc::validate_data_source).await
            }
            "ReadDataSource" => self.unary(request, rpc::read_data_source).await,
            "OpenEphemeralResource" => self.unary(request, rpc::open_ephemeral).await,
            "CloseEphemeralResource" => self.unary(request, rpc::close_ephemeral).await,
            _ => Status::unimplemented(path).into_http(),
        }
    }

    async fn unary<In, Out>(&self, request: Request, handle: impl Handler<In, Out>) -> Response
    where
        In: Message + Default + 'static,
        Out: Message + 'static,
    {
        let start = |message| self.on_own_thread(message, handle);
        dunnage_plugin::unary(request, MAX_MESSAGE_BYTES, start).await
    }

    /// Terraform makes several calls for each resource, and most are quick. On a small machine
    /// those share the connection's thread.
    async fn about_resource<In, Out>(
        &self,
        request: Request,
        handle: impl Handler<In, Out>,
    ) -> Response
    where
        In: AboutResource + Default + 'static,
        Out: Message + 'static,
    {
        let start = |message: In| {
            let kind = self.server.resource_type(message.type_name());
            let is_quick = kind.is_ok_and(|kind| !kind.renders())
                && message.encoded_len() <= SMALL_MESSAGE_BYTES;
            if !(is_quick && self.has_few_cores) {
                return self.on_own_thread(message, handle);
            }
            let server = self.server.clone();
            spawn_local(async move { Ok(handle(&server, message).await) })
        };
        dunnage_plugin::unary(request, MAX_MESSAGE_BYTES, start).await
    }

    /// Rendering blocks, and so does checking or converting a large value.
    fn on_own_thread<In: Send + 'static, Out: Send + 'static>(
        &self,
        message: In,
        handle: impl Handler<In, Out>,
    ) -> JoinHandle<Result<Out, Status>> {
        let (server, runtime) = (self.server.clone(), Handle::current());
        spawn_blocking(move || Ok(runtime.block_on(handle(&server, message))))
    }
}

trait Handler<In, Out>: AsyncFn(&Server, In) -> Out + Copy + Send + 'static {}

impl<In, Out, F: AsyncFn(&Server, In) -> Out + Copy + Send + 'static> Handler<In, Out> for F {}

trait AboutResource: Message {
    fn type_name(&self) -> &str;
}

macro_rules! about_resource {
    ($($request:ty),*) => {$(
        impl AboutResource for $request {
            fn type_name(&self) -> &str {
                &self.type_name
            }
        }
    )*};
}

about_resource!(ValidateRequest, UpgradeRequest, ReadRequest, ChangeRequest);
