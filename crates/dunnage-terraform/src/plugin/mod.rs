//! The life of a plugin process: the handshake, the connections and the end.

mod service;
mod socket;
mod tls;

use std::env;
use std::error::Error;
use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

use dunnage_plugin::converse;
use dunnage_syntax::Diagnostic;
use service::Service;
use socket::Socket;
use tls::Tls;
use tokio::task::spawn_local;

use crate::registry;

const COOKIE: (&str, &str) = (
    "TF_PLUGIN_MAGIC_COOKIE",
    "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
);
const PROTOCOL: &str = "6";
/// Long enough for the reply to a shutdown to leave, if Terraform does not hang up first.
const LAST_WORDS: Duration = Duration::from_millis(2);

/// Whether Terraform or OpenTofu started this process as a provider.
pub fn is_plugin_launch() -> bool {
    // What a provider starts inherits the cookie, and may be the command line.
    env::args_os().len() == 1 && env::var_os(COOKIE.0).is_some_and(|value| value == COOKIE.1)
}

/// Serves until Terraform ends the plugin. Calls run on this thread and on the runtime's blocking
/// ones, which all need large stacks.
pub async fn serve() -> Result<(), Diagnostic> {
    dunnage_plugin::serve(listen()).await
}

async fn listen() -> Result<(), Box<dyn Error>> {
    if env::var("PLUGIN_PROTOCOL_VERSIONS")
        .is_ok_and(|known| !known.split(',').any(|version| version == PROTOCOL))
    {
        return Err(
            format!("it needs plugin protocol {PROTOCOL}, which came with Terraform 1.0").into(),
        );
    }
    let client = env::var("PLUGIN_CLIENT_CERT")
        .ok()
        .filter(|pem| !pem.is_empty());
    let tls = client.as_deref().map(Tls::new).transpose()?;
    // The path of the running program would not do, since it has lost the name of any link.
    let kind = registry::provider_of(env::args_os().next().unwrap_or_default().as_ref());
    let (socket, service) = (Socket::open().await?, Rc::new(Service::new(kind)));
    let mut ended = std::pin::pin!(end(&service));
    writeln!(
        std::io::stdout(),
        "1|{PROTOCOL}|{}|grpc|{}",
        socket.address,
        tls.as_ref().map_or("", |tls| &tls.certificate)
    )?;
    loop {
        let (stream, _) = tokio::select! {
            () = &mut ended => return Ok(()),
            accepted = socket.listener.accept() => accepted?,
        };
        let acceptor = tls.as_ref().map(|tls| tls.acceptor(socket.peer(&stream)));
        let (service, ended) = (service.clone(), service.clone());
        let answer = async move |request| service.answer(request).await;
        spawn_local(async move {
            match acceptor {
                Some(acceptor) => converse(acceptor.accept(stream).await.ok()?, answer).await,
                None => converse(stream, answer).await,
            }
            ended.hangup.notify_waiters();
            Some(())
        });
    }
}

async fn end(service: &Service) {
    tokio::select! {
        () = service.shutdown.notified() => {
            _ = tokio::time::timeout(LAST_WORDS, service.hangup.notified()).await;
        }
        () = orphaned() => {}
    }
}

/// A Terraform that was killed asks for no shutdown, and its apply must not go on without it.
async fn orphaned() {
    #[cfg(unix)]
    {
        let parent = std::os::unix::process::parent_id();
        while std::os::unix::process::parent_id() == parent {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
    #[cfg(not(unix))]
    std::future::pending::<()>().await;
}
