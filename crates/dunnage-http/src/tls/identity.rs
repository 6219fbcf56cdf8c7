//! A client certificate and its key.

use std::fmt;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::sign::CertifiedKey;
use x509_parser::parse_x509_certificate;

use super::pem;

#[derive(Clone)]
pub struct Identity(pub(super) Arc<CertifiedKey>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdentityError {
    NoCertificate,
    NoKey,
    UnsupportedKey,
    Mismatch,
}

impl Identity {
    /// Takes X.509 version 1 too, as Go does. rustls would refuse it when it compares the
    /// certificate with the key.
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Identity, IdentityError> {
        let chain = pem::certificates(certificate);
        let (_, leaf) = chain
            .first()
            .and_then(|leaf| parse_x509_certificate(leaf).ok())
            .ok_or(IdentityError::NoCertificate)?;
        let key = pem::private_key(key).ok_or(IdentityError::NoKey)?;
        let key = any_supported_type(&key).map_err(|_| IdentityError::UnsupportedKey)?;
        let certified = &*leaf.public_key().subject_public_key.data;
        if key
            .public_key()
            .is_some_and(|public| !public.ends_with(certified))
        {
            return Err(IdentityError::Mismatch);
        }
        Ok(Identity(Arc::new(CertifiedKey::new(chain, key))))
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Identity) -> bool {
        self.0.cert == other.0.cert
    }
}

impl fmt::Display for IdentityError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            IdentityError::NoCertificate => "there is no certificate in PEM form",
            IdentityError::NoKey => "there is no unencrypted private key in PEM form",
            IdentityError::UnsupportedKey => {
                "the key is not RSA of 2048 bits or more, ECDSA or Ed25519"
            }
            IdentityError::Mismatch => "the key does not belong to the certificate",
        })
    }
}
