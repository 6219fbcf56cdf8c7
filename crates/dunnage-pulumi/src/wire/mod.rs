//! The plugin's gRPC server. All calls share one thread, since the engine's futures cannot move between threads.

mod log;
pub mod messages;
mod route;

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
pub use log::Log;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_local;

use crate::provider::Provider;

const LOOKS_FOR_THE_ENGINE_EVERY: Duration = Duration::from_secs(2);

/// Why a call failed, in words for the user.
pub struct Failure {
    pub message: String,
    /// The resource, if it exists all the same. Pulumi then remembers it, and updates it next time.
    pub partial: Option<messages::Found>,
}

pub type Answer<T> = Result<T, Failure>;

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure { message, partial: None }
    }
}

/// Serves until Pulumi ends the process, or has itself gone.
pub async fn serve(engine: Option<&str>) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let provider = Rc::new(Provider::new(engine.map(Log::to).unwrap_or_default()));
    // Ctrl-C is for Pulumi, which then cancels.
    tokio::spawn(async { while tokio::signal::ctrl_c().await.is_ok() {} });
    let mut orphaned = std::pin::pin!(orphaned(engine));
    writeln!(io::stdout(), "{}", listener.local_addr()?.port())?;
    loop {
        let (stream, _) = tokio::select! {
            () = &mut orphaned => return Ok(()),
            accepted = listener.accept() => accepted?,
        };
        stream.set_nodelay(true)?;
        let provider = provider.clone();
        let answer = service_fn(move |request| {
            let provider = provider.clone();
            async move { Ok::<_, Infallible>(route::answer(provider, request).await) }
        });
        let mut http = http2::Builder::new(ThisThread);
        // `--parallel` has no upper bound, and each wait holds a stream.
        spawn_local(http.max_concurrent_streams(None).serve_connection(TokioIo::new(stream), answer));
    }
}

/// A Pulumi that was killed cancels nothing, and its update must not go on without it.
async fn orphaned(engine: Option<&str>) {
    let Some(address) = engine else { return std::future::pending().await };
    while !TcpStream::connect(address).await.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused) {
        tokio::time::sleep(LOOKS_FOR_THE_ENGINE_EVERY).await;
    }
}

#[derive(Clone)]
struct ThisThread;

impl<F: Future + 'static> hyper::rt::Executor<F> for ThisThread {
    fn execute(&self, future: F) {
        spawn_local(future);
    }
}
