//! Checks a server's certificate as Go does.
//!
//! Go takes two things that webpki refuses, and clusters have both: a certificate that is itself
//! among the trusted ones, and a server's certificate that is marked as an authority's.

use std::sync::LazyLock;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use webpki::RawPublicKeyEntity;
use x509_parser::certificate::X509Certificate;
use x509_parser::parse_x509_certificate;

/// These are slow to load, and an image may have none, so they are read only when a server is
/// checked against them.
static SYSTEM: LazyLock<Vec<CertificateDer>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` trusts every server.
    pub authorities: Option<Authorities>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub(super) struct Authorities {
    pub given: Vec<CertificateDer<'static>>,
    pub trusts_system: bool,
}

impl Authorities {
    fn iter(&self) -> impl Iterator<Item = &CertificateDer<'static>> {
        let system = if self.trusts_system { &SYSTEM[..] } else { &[] };
        self.given.iter().chain(system)
    }
}

impl Verifier {
    fn verify_chain(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        authorities: &Authorities,
        now: UnixTime,
    ) -> Result<(), Error> {
        let leaf = parse(shown)?;
        if authorities.iter().any(|trusted| trusted == shown) {
            return check_leaf(&leaf, now);
        }
        if leaf.is_ca() {
            check_leaf(&leaf, now)?;
            let mut issuers = authorities.iter().filter_map(|issuer| parse(issuer).ok());
            return match issuers.any(|issuer| has_issued(&issuer, &leaf, now)) {
                true => Ok(()),
                false => Err(CertificateError::UnknownIssuer.into()),
            };
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.iter().cloned());
        verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(shown)?,
            &roots,
            intermediates,
            now,
            self.algorithms.all,
        )
    }
}

fn parse<'a>(certificate: &'a CertificateDer) -> Result<X509Certificate<'a>, CertificateError> {
    let (_, parsed) =
        parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed)
}

fn check_dates(certificate: &X509Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let (validity, now) = (certificate.validity(), now.as_secs() as i64);
    if now < validity.not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > validity.not_after.timestamp() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

fn check_leaf(leaf: &X509Certificate, now: UnixTime) -> Result<(), Error> {
    check_dates(leaf, now)?;
    match leaf.extended_key_usage() {
        Ok(None) => Ok(()),
        Ok(Some(usage)) if usage.value.server_auth || usage.value.any => Ok(()),
        _ => Err(CertificateError::InvalidPurpose.into()),
    }
}

/// An issuer that constrains names is left out, since only webpki can check those.
fn has_issued(issuer: &X509Certificate, leaf: &X509Certificate, now: UnixTime) -> bool {
    issuer.is_ca()
        && issuer.subject() == leaf.issuer()
        && matches!(issuer.name_constraints(), Ok(None))
        && check_dates(issuer, now).is_ok()
        && leaf.verify_signature(Some(issuer.public_key())).is_ok()
}

/// A handshake is checked against the bare key, because webpki cannot parse the version 1
/// certificates that a server may show when nothing else is verified.
fn public_key<'a>(certificate: &'a CertificateDer) -> Result<SubjectPublicKeyInfoDer<'a>, Error> {
    Ok(parse(certificate)?.tbs_certificate.subject_pki.raw.into())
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
        if let Some(authorities) = &self.authorities {
            self.verify_chain(shown, intermediates, authorities, now)?;
            verify_server_name(&ParsedCertificate::try_from(shown)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let is_valid = (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|&algorithm| {
                key.verify_signature(algorithm, message, signed.signature())
                    .is_ok()
            });
        if is_valid {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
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

    fn issue(folder: &TempDir, name: &str, more: &str) -> CertificateDer<'static> {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name} -days 2 \
             -subj /CN=a -addext subjectAltName=DNS:a.example {more}"
        );
        let mut openssl = tool("openssl");
        run(openssl.args(args.split(' ')).current_dir(folder), "").unwrap();
        CertificateDer::from_pem_file(folder.path().join(name)).unwrap()
    }

    #[test]
    fn a_certificate_must_be_vouched_for_current_and_for_the_host() {
        let folder = TempDir::new().unwrap();
        let (marked, plain) = (
            "-addext basicConstraints=CA:TRUE",
            "-addext basicConstraints=CA:FALSE",
        );
        let signed = "-CA ca -CAkey ca.key";
        let (ca, other) = (
            issue(&folder, "ca", marked),
            issue(&folder, "other", marked),
        );
        let leaf = issue(&folder, "leaf", &format!("{plain} {signed}"));
        let marked_leaf = issue(&folder, "marked", &format!("{marked} {signed}"));
        let accepts = |trusted: &CertificateDer<'static>, shown, host: &str, days: u64| {
            let verifier = Verifier {
                authorities: Some(Authorities {
                    given: vec![trusted.clone()],
                    trusts_system: false,
                }),
                algorithms: rustls::crypto::aws_lc_rs::default_provider()
                    .signature_verification_algorithms,
            };
            let then = Duration::from_secs(UnixTime::now().as_secs() + days * 86_400);
            let (host, then) = (host.try_into().unwrap(), UnixTime::since_unix_epoch(then));
            (verifier.verify_server_cert(shown, &[], &host, &[], then)).is_ok()
        };
        for (trusted, shown) in [
            (&ca, &ca),
            (&ca, &leaf),
            (&leaf, &leaf),
            (&ca, &marked_leaf),
        ] {
            assert!(accepts(trusted, shown, "a.example", 1));
            assert!(!accepts(&other, shown, "a.example", 1));
            assert!(!accepts(trusted, shown, "b.example", 1));
            assert!(!accepts(trusted, shown, "a.example", 3));
        }
    }
}
