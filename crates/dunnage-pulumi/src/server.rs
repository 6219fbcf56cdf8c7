//! The plugin's gRPC server. All calls share one thread, since the engine's futures cannot move
//! between threads.

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_local;

use crate::package::Package;
use crate::provider::Provider;
use crate::route;
use crate::wire::Log;

const LOOKS_FOR_THE_ENGINE_EVERY: Duration = Duration::from_secs(2);

/// Serves until Pulumi ends the process, or has itself gone.
pub async fn serve(package: Package, engine: Option<&str>) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let provider = Rc::new(Provider::new(
        package,
        engine.map(Log::to).unwrap_or_default(),
    ));
    let mut orphaned = std::pin::pin!(orphaned(engine));
    writeln!(io::stdout(), "{}", listener.local_addr()?.port())?;
    loop {
        let (stream, _) = tokio::select! {
            () = &mut orphaned => return Ok(()),
            accepted = listener.accept() => accepted?,
        };
        stream.set_nodelay(true)?;
        let provider = provider.clone();
        spawn_local(dunnage_plugin::converse(stream, async move |request| {
            route::answer(provider, request).await
        }));
    }
}

/// A Pulumi that was killed cancels nothing, and its update must not go on without it.
async fn orphaned(engine: Option<&str>) {
    let Some(address) = engine else {
        return std::future::pending().await;
    };
    while !TcpStream::connect(address)
        .await
        .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    {
        tokio::time::sleep(LOOKS_FOR_THE_ENGINE_EVERY).await;
    }
}
