use std::path::{Path, PathBuf};

use dunnage_syntax::Diagnostic;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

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
    pub(crate) fn config(&self) -> Result<TlsConfig> {
        let roots = match &self.ca_file {
            Some(file) => RootCerts::new_with_certs(&for_ureq(&certificates(file)?)),
            None => RootCerts::PlatformVerifier,
        };
        let client = match (&self.cert_file, &self.key_file) {
            (Some(cert_file), Some(key_file)) => Some(client_certificate(cert_file, key_file)?),
            (None, None) => None,
            _ => return Err(failure("a client certificate needs both `--cert-file` and `--key-file`")),
        };
        let config = TlsConfig::builder().root_certs(roots).client_cert(client);
        Ok(config.disable_verification(self.insecure_skip_verify).build())
    }
}

fn client_certificate(cert_file: &Path, key_file: &Path) -> Result<ClientCert> {
    let (chain, pem) = (certificates(cert_file)?, read(key_file)?);
    let (Ok(key), Ok(der)) = (PrivateKey::from_pem(&pem), PrivateKeyDer::from_pem_slice(&pem)) else {
        return Err(lacks(key_file, "unencrypted private key"));
    };
    // ureq panics on a pair that does not match.
    CertifiedKey::from_der(chain.clone(), der, &rustls::crypto::aws_lc_rs::default_provider()).map_err(|error| {
        failure(format!("{} is not a usable key for {}: {error}", key_file.display(), cert_file.display()))
    })?;
    Ok(ClientCert::new_with_certs(&for_ureq(&chain), key))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(&read(file)?).flatten().collect();
    if found.is_empty() { Err(lacks(file, "certificate")) } else { Ok(found) }
}

fn for_ureq(certificates: &[CertificateDer]) -> Vec<Certificate<'static>> {
    certificates.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file).map_err(|error| failure(format!("cannot read {}: {error}", file.display())))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

fn lacks(file: &Path, what: &str) -> Diagnostic {
    failure(format!("{} holds no {what} in PEM form", file.display()))
}
