//! A gRPC server of unary calls. Its connections share one thread, since the engine's futures are
//! not `Send`.

use std::convert::Infallible;
use std::fmt::Display;

use dunnage_syntax::{Code, Diagnostic};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::{JoinHandle, LocalSet, spawn_local};
use tonic::Status;
use tonic::server::Grpc;
use tonic_prost::ProstCodec;

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<tonic::body::Body>;

/// Runs a plugin's whole life, in which it may spawn local tasks.
pub async fn serve(life: impl Future<Output = Result<(), impl Display>>) -> Result<(), Diagnostic> {
    // Ctrl-C reaches the whole process group. It is for the host, which then asks the plugin to
    // stop.
    tokio::spawn(async { while tokio::signal::ctrl_c().await.is_ok() {} });
    let outcome = LocalSet::new().run_until(life).await;
    outcome.map_err(|error| {
        Diagnostic::error(Code::Plugin, format!("cannot serve the provider: {error}"))
    })
}

/// Answers the calls on one connection, until it ends.
pub async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    answer: impl AsyncFnOnce(Request) -> Response + Clone + 'static,
) {
    let service = service_fn(move |request| {
        let answer = answer.clone();
        async move { Ok::<_, Infallible>(answer(request).await) }
    });
    let mut http = http2::Builder::new(ThisThread);
    // A host's parallelism has no upper bound, and each wait holds a stream.
    _ = http
        .max_concurrent_streams(None)
        .serve_connection(TokioIo::new(stream), service)
        .await;
}

/// Answers one call with the task that `start` spawns for it, so that a panic costs only this call.
pub async fn unary<In, Out>(
    request: Request,
    max_request_bytes: usize,
    start: impl Fn(In) -> JoinHandle<Result<Out, Status>>,
) -> Response
where
    In: Message + Default + 'static,
    Out: Message + 'static,
{
    let service = tower::service_fn(|request: tonic::Request<In>| {
        let task = start(request.into_inner());
        let fault = |error| Status::internal(format!("this is a fault in dunnage: {error}"));
        async move { task.await.map_err(fault)?.map(tonic::Response::new) }
    });
    Grpc::new(ProstCodec::<Out, In>::default())
        .max_decoding_message_size(max_request_bytes)
        .unary(service, request)
        .await
}

#[derive(Clone)]
struct ThisThread;

impl<F: Future + 'static> hyper::rt::Executor<F> for ThisThread {
    fn execute(&self, future: F) {
        spawn_local(future);
    }
}
