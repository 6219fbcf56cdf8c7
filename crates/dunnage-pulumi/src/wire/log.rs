//! Messages for the user, sent through Pulumi's engine.

use dunnage_syntax::printable;
use http::Uri;
use http::uri::PathAndQuery;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use tonic::client::Grpc;
use tonic_prost::ProstCodec;

use super::messages::{LogRequest, LogSeverity};

/// With no engine, it says nothing.
#[derive(Clone, Default)]
pub struct Log(Option<Grpc<Client<HttpConnector, tonic::body::Body>>>);

impl Log {
    pub fn to(address: &str) -> Log {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let client = Client::builder(TokioExecutor::new())
            .http2_only(true)
            .build(connector);
        Log(format!("http://{address}")
            .parse::<Uri>()
            .ok()
            .map(|origin| Grpc::with_origin(client, origin)))
    }

    pub async fn warn(&self, urn: &str, message: String) {
        let severity = LogSeverity::Warning.into();
        self.clone()
            .send(LogRequest {
                severity,
                message: printable(&message),
                urn: urn.into(),
                ephemeral: false,
            })
            .await;
    }

    /// Shown beside the resource until the next one comes.
    pub fn status(&self, urn: &str, message: String) {
        let severity = LogSeverity::Info.into();
        tokio::spawn(self.clone().send(LogRequest {
            severity,
            message: printable(&message),
            urn: urn.into(),
            ephemeral: true,
        }));
    }

    /// An engine that does not listen has nobody to tell.
    async fn send(self, request: LogRequest) {
        let Some(mut engine) = self.0 else { return };
        if engine.ready().await.is_ok() {
            let path = PathAndQuery::from_static("/pulumirpc.Engine/Log");
            _ = engine
                .unary(
                    tonic::Request::new(request),
                    path,
                    ProstCodec::<LogRequest, ()>::default(),
                )
                .await;
        }
    }
}
