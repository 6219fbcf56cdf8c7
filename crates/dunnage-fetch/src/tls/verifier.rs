use std::sync::OnceLock;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// The usual checks, except that a server may show a trusted authority's own certificate, as Go allows.
#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` trusts every server. An empty cell stands for the system's authorities, which are slow to load.
    trusted: Option<OnceLock<Vec<CertificateDer<'static>>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn trusting(
        authorities: Vec<CertificateDer<'static>>,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Verifier {
        Verifier {
            trusted: Some(authorities.into()),
            algorithms,
        }
    }

    pub fn trusting_the_system(algorithms: WebPkiSupportedAlgorithms) -> Verifier {
        Verifier {
            trusted: Some(OnceLock::new()),
            algorithms,
        }
    }

    pub fn trusting_all(algorithms: WebPkiSupportedAlgorithms) -> Verifier {
        Verifier {
            trusted: None,
            algorithms,
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else {
            return Ok(ServerCertVerified::assertion());
        };
        let trusted = trusted.get_or_init(|| rustls_native_certs::load_native_certs().certs);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let parsed = ParsedCertificate::try_from(shown)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // The dates are checked before this is found, and rustls has no name of its own for it.
            Err(Error::InvalidCertificate(CertificateError::Other(other)))
                if format!("{other:?}").contains("CaUsedAsEndEntity") =>
            {
                trusted
                    .iter()
                    .find(|&known| known == shown)
                    .ok_or(CertificateError::UnknownIssuer)?;
            }
            outcome => outcome?,
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use dunnage_testkit::{TempDir, run, tool};
    use rustls::pki_types::pem::PemObject;

    use super::*;

    fn self_signed() -> CertificateDer<'static> {
        let args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -days 2 -subj /CN=a \
            -addext subjectAltName=DNS:a.example -addext basicConstraints=CA:TRUE";
        let folder = TempDir::new().unwrap();
        let pem = run(
            tool("openssl").args(args.split(' ')).current_dir(&folder),
            "",
        )
        .unwrap();
        CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()
    }

    #[test]
    fn a_self_signed_certificate_must_be_trusted_current_and_for_the_host() {
        let (trusted, other) = (self_signed(), self_signed());
        let algorithms =
            rustls::crypto::aws_lc_rs::default_provider().signature_verification_algorithms;
        let verifier = Verifier::trusting(vec![trusted.clone()], algorithms);
        let accepts = |shown: &CertificateDer, host: &str, days: u64| {
            let now = UnixTime::since_unix_epoch(Duration::from_secs(
                UnixTime::now().as_secs() + days * 86_400,
            ));
            verifier
                .verify_server_cert(shown, &[], &host.try_into().unwrap(), &[], now)
                .is_ok()
        };
        assert!(accepts(&trusted, "a.example", 1));
        assert!(!accepts(&other, "a.example", 1));
        assert!(!accepts(&trusted, "b.example", 1));
        assert!(!accepts(&trusted, "a.example", 3));
    }
}
