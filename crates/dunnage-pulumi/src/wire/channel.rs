//! A connection to one of Pulumi's services.

use http::Uri;
use http::uri::PathAndQuery;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use prost::Message;
use tonic::client::Grpc;
use tonic_prost::ProstCodec;

#[derive(Clone)]
pub struct Channel(Grpc<Client<HttpConnector, tonic::body::Body>>);

impl Channel {
    pub fn to(address: &str) -> Option<Channel> {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let client = Client::builder(TokioExecutor::new())
            .http2_only(true)
            .build(connector);
        let origin: Uri = format!("http://{address}").parse().ok()?;
        // A reply may hold a whole resource, and Pulumi has limited its size.
        let grpc = Grpc::with_origin(client, origin).max_decoding_message_size(usize::MAX);
        Some(Channel(grpc))
    }

    pub async fn call<In, Out>(mut self, path: &'static str, request: In) -> Result<Out, String>
    where
        In: Message + 'static,
        Out: Message + Default + 'static,
    {
        self.0.ready().await.map_err(|error| error.to_string())?;
        let (request, path) = (
            tonic::Request::new(request),
            PathAndQuery::from_static(path),
        );
        let reply = self.0.unary(request, path, ProstCodec::default()).await;
        reply
            .map(tonic::Response::into_inner)
            .map_err(|status| status.message().to_owned())
    }
}
