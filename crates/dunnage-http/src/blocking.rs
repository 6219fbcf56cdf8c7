//! Lets code that blocks use the client.

use std::sync::{LazyLock, mpsc};
use std::{future, io, thread};

use tokio::runtime::{Builder, Handle};

use crate::error::{Error, ErrorKind};

/// The runtime has a thread of its own, since a caller's thread may already be driving another.
static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new()
        .name("http".into())
        .spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(handle)
});

/// Waits for a request, or for the reading of its reply. It may be called on any thread.
pub fn block_on<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    let runtime = RUNTIME
        .as_ref()
        .map_err(|error| Error::caused_by(ErrorKind::Connect, error))?;
    let (sender, receiver) = mpsc::sync_channel(1);
    runtime.spawn(async move { _ = sender.send(work.await) });
    receiver
        .recv()
        .map_err(|error| Error::caused_by(ErrorKind::Broken, &error))?
}
