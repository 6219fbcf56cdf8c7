//! The TLS that Terraform asks for: each side makes a certificate for the run, and trusts only the
//! other's. Terraform need not show its own where the kernel vouches for it.

use std::error::Error;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::NoClientAuth;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme,
};
use tokio_rustls::TlsAcceptor;

use super::socket::Peer;

pub struct Tls {
    /// This is our certificate, as the handshake line spells it.
    pub certificate: String,
    mutual: TlsAcceptor,
    one_way: TlsAcceptor,
}

impl Tls {
    pub fn new(client_pem: &str) -> Result<Tls, Box<dyn Error>> {
        let cryptography = Arc::new(aws_lc_rs::default_provider());
        let client = Pinned {
            certificate: CertificateDer::from_pem_slice(client_pem.as_bytes())?,
            algorithms: cryptography.signature_verification_algorithms,
        };
        // Terraform starts a provider several times in a run, and both sides are quickest on this
        // curve.
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let ours = rcgen::CertificateParams::new(["localhost".to_owned()])?.self_signed(&key)?;
        let acceptor = |verifier: Arc<dyn ClientCertVerifier>| -> Result<_, rustls::Error> {
            let key = PrivatePkcs8KeyDer::from(key.serialize_der());
            let mut config = ServerConfig::builder_with_provider(cryptography.clone())
                .with_safe_default_protocol_versions()?
                .with_client_cert_verifier(verifier)
                .with_single_cert(vec![ours.der().clone()], key.into())?;
            config.alpn_protocols = vec![b"h2".to_vec()];
            Ok(Arc::new(config).into())
        };
        Ok(Tls {
            certificate: BASE64_STANDARD_NO_PAD.encode(ours.der()),
            mutual: acceptor(Arc::new(client))?,
            one_way: acceptor(Arc::new(NoClientAuth))?,
        })
    }

    /// The certificate only proves that its holder started us. Where the kernel says as much,
    /// Terraform is spared a signature on P-521, which takes longer than the rest of our start.
    pub fn acceptor(&self, peer: Peer) -> TlsAcceptor {
        match peer {
            Peer::Parent => self.one_way.clone(),
            Peer::Unknown => self.mutual.clone(),
        }
    }
}

/// Terraform's certificate is marked as an authority, which the usual verifier refuses from a
/// client.
#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        offered: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        if *offered == self.certificate {
            Ok(ClientCertVerified::assertion())
        } else {
            Err(CertificateError::UnknownIssuer.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_pinned_certificate_is_let_in() {
        let [pinned, other] =
            [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
        let verifier = Pinned {
            certificate: pinned.cert.der().clone(),
            algorithms,
        };
        assert!(verifier.client_auth_mandatory());
        assert!(
            verifier
                .verify_client_cert(pinned.cert.der(), &[], UnixTime::now())
                .is_ok()
        );
        assert!(
            verifier
                .verify_client_cert(other.cert.der(), &[], UnixTime::now())
                .is_err()
        );
    }
}
