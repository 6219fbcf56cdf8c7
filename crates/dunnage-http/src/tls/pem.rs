//! Reads PEM, passing over whatever else the text holds.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub(super) fn certificates(text: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(trimmed(text))
        .flatten()
        .collect()
}

pub(super) fn private_key(text: &[u8]) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(trimmed(text)).ok()
}

fn trimmed(text: &[u8]) -> &[u8] {
    let unmarked = text.strip_prefix("\u{feff}".as_bytes());
    unmarked.unwrap_or(text).trim_ascii()
}
