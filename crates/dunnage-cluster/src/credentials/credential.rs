//! What is shown to the server, wherever it came from.

use dunnage_http::Identity;
use http::HeaderValue;
use jiff::Timestamp;

#[derive(Clone, Default)]
pub(crate) struct Credential {
    pub authorization: Option<HeaderValue>,
    pub identity: Option<Identity>,
    /// When to obtain another.
    pub expires: Option<Timestamp>,
}

impl Credential {
    pub(super) fn bearer(token: &str) -> Result<Credential, String> {
        Credential::authorized_by(&format!("Bearer {}", token.trim()))
    }

    pub(super) fn authorized_by(header: &str) -> Result<Credential, String> {
        let mut header = HeaderValue::from_bytes(header.as_bytes())
            .map_err(|_| "the token holds a line break or another control character")?;
        header.set_sensitive(true);
        Ok(Credential {
            authorization: Some(header),
            ..Credential::default()
        })
    }
}

pub(super) fn identity(certificate: &[u8], key: &[u8]) -> Result<Identity, String> {
    Identity::from_pem(certificate, key)
        .map_err(|error| format!("cannot use the client certificate: {error}"))
}
