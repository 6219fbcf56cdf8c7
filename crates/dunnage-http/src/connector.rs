//! Opens a connection: TCP, then any proxy's handshake, then TLS.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;
use tower::{BoxError, Service, ServiceExt, service_fn};

use crate::proxy::{Protocol, Proxies, Proxy};
use crate::spares::Spares;
use crate::tls::Tls;
use crate::url::{bare_host, is_https};

trait Io: Read + Write + Send + Unpin {}
impl<T: Read + Write + Send + Unpin> Io for T {}

#[derive(Clone)]
pub(crate) struct Connector {
    proxies: Proxies,
    server_tls: Arc<ClientConfig>,
    proxy_tls: Arc<ClientConfig>,
    server_name: Option<String>,
    timeout: Duration,
    spares: Spares<Stream>,
}

pub(crate) struct Stream {
    io: Box<dyn Io>,
    /// Whether the far end is a proxy that needs each request's whole URL.
    is_forwarded: bool,
}

impl Connector {
    pub(crate) fn new(
        tls: &Tls,
        proxies: Proxies,
        timeout: Duration,
    ) -> Result<Connector, rustls::Error> {
        Ok(Connector {
            proxies,
            server_tls: tls.for_server()?,
            proxy_tls: tls.for_proxy()?,
            server_name: tls.server_name.clone(),
            timeout,
            spares: Spares::new(),
        })
    }

    pub(crate) fn proxy_for(&self, server: &Uri) -> Option<Proxy> {
        self.proxies.for_server(server)
    }

    pub(crate) fn connect_ahead(&self, server: &Uri) {
        let connecting = self.clone().connect(server.clone());
        self.spares
            .add(server.clone(), async { connecting.await.ok() });
    }

    async fn connect(self, server: Uri) -> Result<Stream, BoxError> {
        let proxy = self.proxy_for(&server);
        let is_forwarded = proxy
            .as_ref()
            .is_some_and(|proxy| proxy.forwards_to(&server));
        let mut io = match proxy {
            None => tcp(server.clone()).await?,
            Some(proxy) if is_forwarded => open_proxy(proxy.uri, self.proxy_tls).await?,
            Some(proxy) => tunnel(proxy, self.proxy_tls, server.clone()).await?,
        };
        if is_https(&server) {
            let name = self.server_name.as_deref().unwrap_or(bare_host(&server));
            io = secure(io, self.server_tls, name).await?;
        }
        Ok(Stream { io, is_forwarded })
    }
}

async fn tcp(uri: Uri) -> Result<Box<dyn Io>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    Ok(Box::new(connector.oneshot(uri).await?))
}

async fn secure(
    io: Box<dyn Io>,
    config: Arc<ClientConfig>,
    name: &str,
) -> Result<Box<dyn Io>, BoxError> {
    let name = ServerName::try_from(name.to_owned())?;
    let handshake = TlsConnector::from(config).connect(name, TokioIo::new(io));
    Ok(Box::new(TokioIo::new(handshake.await?)))
}

async fn open_proxy(uri: Uri, tls: Arc<ClientConfig>) -> Result<Box<dyn Io>, BoxError> {
    let io = tcp(uri.clone()).await?;
    if is_https(&uri) {
        secure(io, tls, bare_host(&uri)).await
    } else {
        Ok(io)
    }
}

/// As in Go, it is the proxy that looks up the server's name.
async fn tunnel(
    proxy: Proxy,
    tls: Arc<ClientConfig>,
    server: Uri,
) -> Result<Box<dyn Io>, BoxError> {
    let authorization = proxy.authorization();
    let mut opened = Some(open_proxy(proxy.uri.clone(), tls).await?);
    let opened = service_fn(move |_: Uri| {
        std::future::ready(
            opened
                .take()
                .ok_or(io::Error::from(io::ErrorKind::NotConnected)),
        )
    });
    match proxy.protocol {
        Protocol::Http => {
            let mut tunnel = Tunnel::new(proxy.uri, opened);
            if let Some(authorization) = authorization {
                tunnel = tunnel.with_auth(authorization);
            }
            Ok(tunnel.call(server).await?)
        }
        Protocol::Socks => {
            let mut socks = SocksV5::new(proxy.uri, opened);
            if let Some(login) = proxy.login {
                socks = socks.with_auth(login.username, login.password);
            }
            Ok(socks.call(server).await?)
        }
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        let (timeout, connector) = (self.timeout, self.clone());
        let connecting = async move {
            match connector.spares.take(&server).await {
                Some(spare) => Ok(spare),
                None => connector.connect(server).await,
            }
        };
        Box::pin(async move {
            tokio::time::timeout(timeout, connecting)
                .await
                .map_err(|_| format!("no connection in {} s", timeout.as_secs()))?
        })
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_forwarded)
    }
}

impl Read for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.io).poll_read(context, buffer) {
            // As in Go, a server need not say goodbye in TLS. HTTP's own framing finds a reply that
            // was cut short.
            Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Poll::Ready(Ok(()))
            }
            outcome => outcome,
        }
    }
}

impl Write for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
