//! TLS of our own making. ureq's would refuse the self-signed certificates that Helm's users name with `--ca-file`.

mod transport;
mod verifier;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dunnage_syntax::Diagnostic;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use self::transport::TlsConnector;
use self::verifier::Verifier;
use crate::{Result, failure};

/// Helm's `--ca-file`, `--cert-file`, `--key-file` and `--insecure-skip-tls-verify`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    /// Trusted in place of the system's authorities.
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub insecure_skip_verify: bool,
}

impl Tls {
    pub(crate) fn connector(&self) -> Result<TlsConnector> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = match &self.ca_file {
            _ if self.insecure_skip_verify => Verifier::trusting_all(algorithms),
            Some(file) => Verifier::trusting(certificates(file)?, algorithms),
            None => Verifier::trusting_the_system(algorithms),
        };
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| failure(format!("cannot set up TLS: {error}")))?;
        let builder = builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match (&self.cert_file, &self.key_file) {
            (Some(cert_file), Some(key_file)) => {
                let key = PrivateKeyDer::from_pem_slice(&read(key_file)?);
                let key = key.map_err(|_| lacks(key_file, "unencrypted private key"))?;
                builder
                    .with_client_auth_cert(certificates(cert_file)?, key)
                    .map_err(|error| {
                        failure(format!(
                            "{} is not a usable key for {}: {error}",
                            key_file.display(),
                            cert_file.display()
                        ))
                    })?
            }
            (None, None) => builder.with_no_client_auth(),
            _ => {
                return Err(failure(
                    "a client certificate needs both `--cert-file` and `--key-file`",
                ));
            }
        };
        Ok(TlsConnector(Arc::new(config)))
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(&read(file)?)
        .flatten()
        .collect();
    if found.is_empty() {
        Err(lacks(file, "certificate"))
    } else {
        Ok(found)
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file)
        .map_err(|error| failure(format!("cannot read {}: {error}", file.display())))?;
    Ok(bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&bytes)
        .to_vec())
}

fn lacks(file: &Path, what: &str) -> Diagnostic {
    failure(format!("{} holds no {what} in PEM form", file.display()))
}
