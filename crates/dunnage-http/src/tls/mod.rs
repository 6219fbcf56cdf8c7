//! Whom to trust, and who we are.

mod identity;
mod pem;
mod verifier;

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::sign::SingleCertAndKey;

pub use self::identity::{Identity, IdentityError};
use self::verifier::{Authorities, Verifier};

#[derive(Clone, Default)]
pub struct Tls {
    pub trust: Trust,
    pub identity: Option<Identity>,
    /// The name to ask for and to expect in the server's certificate, in place of the URL's host.
    pub server_name: Option<String>,
}

#[derive(Clone, Default)]
pub enum Trust {
    /// The system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    #[default]
    System,
    /// Each certificate is an authority's, or the server's own.
    Only(Vec<CertificateDer<'static>>),
    Anyone,
}

impl Trust {
    /// Gives `None` if the text holds no certificate.
    pub fn from_pem(text: &[u8]) -> Option<Trust> {
        let certificates = pem::certificates(text);
        (!certificates.is_empty()).then_some(Trust::Only(certificates))
    }
}

impl Tls {
    pub(crate) fn for_server(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        self.config(matches!(self.trust, Trust::System))
    }

    /// Go checks a proxy against the server's authorities. A company's proxy is more often known to
    /// the system.
    pub(crate) fn for_proxy(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        self.config(true)
    }

    fn config(&self, trusts_system: bool) -> Result<Arc<ClientConfig>, rustls::Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let authorities = |given: &[CertificateDer<'static>]| Authorities {
            given: given.to_vec(),
            trusts_system,
        };
        let verifier = Verifier {
            authorities: match &self.trust {
                Trust::System => Some(authorities(&[])),
                Trust::Only(given) => Some(authorities(given)),
                Trust::Anyone => None,
            },
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(Arc::new(match &self.identity {
            Some(Identity(key)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone())))
            }
            None => builder.with_no_client_auth(),
        }))
    }
}
