//! Messages for the user, sent through Pulumi's engine.

use dunnage_syntax::printable;

use super::channel::Channel;
use super::messages::{LogRequest, LogSeverity};

/// With no engine, it says nothing.
#[derive(Clone, Default)]
pub struct Log(Option<Channel>);

impl Log {
    pub fn to(address: &str) -> Log {
        Log(Channel::to(address))
    }

    pub async fn warn(&self, urn: &str, message: String) {
        self.clone()
            .send(request(LogSeverity::Warning, urn, &message))
            .await;
    }

    /// Shown beside the resource until the next one comes.
    pub fn status(&self, urn: &str, message: String) {
        tokio::spawn(self.clone().send(LogRequest {
            ephemeral: true,
            ..request(LogSeverity::Info, urn, &message)
        }));
    }

    /// An engine that does not listen has nobody to tell.
    async fn send(self, request: LogRequest) {
        if let Some(engine) = self.0 {
            _ = engine.call::<_, ()>("/pulumirpc.Engine/Log", request).await;
        }
    }
}

fn request(severity: LogSeverity, urn: &str, message: &str) -> LogRequest {
    LogRequest {
        severity: severity.into(),
        message: printable(message),
        urn: urn.into(),
        ..LogRequest::default()
    }
}
