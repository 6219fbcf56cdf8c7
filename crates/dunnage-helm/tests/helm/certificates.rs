//! Certificates say what Helm's say, and keys pass between the two.

use dunnage_syntax::Node;
use x509_parser::pem::{Pem, parse_x509_pem};

use crate::support::Case;

fn pem_at(objects: &[Node], key: &str) -> Pem {
    parse_x509_pem(objects[0].str_at(&["data", key]).unwrap().as_bytes())
        .unwrap()
        .1
}

/// All that does not depend on the key or the clock.
fn described(pem: &Pem) -> String {
    let it = pem.parse_x509().unwrap();
    let days = (it.validity.not_after.timestamp() - it.validity.not_before.timestamp()) / 86_400;
    let (names, usage) = (
        it.subject_alternative_name().unwrap(),
        it.key_usage().unwrap(),
    );
    let (purposes, algorithm) = (
        it.extended_key_usage().unwrap(),
        &it.signature_algorithm.algorithm,
    );
    format!(
        "{} by {}, {days} days, {} {names:?} {usage:?} {purposes:?} {algorithm}",
        it.subject,
        it.issuer,
        it.is_ca()
    )
}

#[test]
fn certificates_have_helms_fields() {
    let data = r#"{{ $ca := genCA "my ca" 365 }}
  ca: {{ quote $ca.Cert }}
  own: {{ (genSelfSignedCert "own" nil (list "*.a.example") 2).Cert | quote }}
  leaf: {{ (genSignedCert "web" (list "10.0.0.1" "::1") (list "web" "web.ns.svc") 30 $ca).Cert | quote }}"#;
    let case = Case::of(data, "");
    let (ours, theirs) = (case.ours().unwrap(), case.helms().unwrap());
    for key in ["ca", "own", "leaf"] {
        assert_eq!(
            described(&pem_at(&ours, key)),
            described(&pem_at(&theirs, key))
        );
    }
}

#[test]
fn each_signs_with_the_others_authority() {
    for key in [
        "(genCA \"x\" 1).Key",
        "(genPrivateKey \"ecdsa\")",
        "(genPrivateKey \"ed25519\")",
    ] {
        let maker = Case::of(
            &format!("  ca: {{{{ genCAWithKey \"ca\" 1 {key} | toJson | quote }}}}"),
            "",
        );
        for made in [maker.ours().unwrap(), maker.helms().unwrap()] {
            let data = r#"{{ $ca := buildCustomCert (b64enc .Values.Cert) (b64enc .Values.Key) }}
  ca: {{ quote $ca.Cert }}
  same: {{ eq $ca.Key (genCAWithKey "again" 1 $ca.Key).Key | quote }}
  leaf: {{ (genSignedCertWithKey "web" nil nil 1 $ca (genPrivateKey "ecdsa")).Cert | quote }}"#;
            let signer = Case::of(data, made[0].str_at(&["data", "ca"]).unwrap());
            for signed in [signer.ours().unwrap(), signer.helms().unwrap()] {
                let (ca, leaf) = (pem_at(&signed, "ca"), pem_at(&signed, "leaf"));
                let (ca, leaf) = (ca.parse_x509().unwrap(), leaf.parse_x509().unwrap());
                leaf.verify_signature(Some(ca.public_key())).unwrap();
                assert_eq!(leaf.issuer.as_raw(), ca.subject.as_raw());
                assert_eq!(signed[0].str_at(&["data", "same"]), Some("true"), "{key}");
            }
        }
    }
}

#[test]
fn helm_decrypts_what_dunnage_encrypts() {
    let sealed = Case::of(r#"  a: {{ encryptAES "key" "plain text" }}"#, "")
        .ours()
        .unwrap();
    let opener = Case::of(
        &format!(
            "  a: {{{{ decryptAES \"key\" {:?} }}}}",
            sealed[0].str_at(&["data", "a"]).unwrap()
        ),
        "",
    );
    assert_eq!(
        opener.assert_same()[0].str_at(&["data", "a"]),
        Some("plain text")
    );
}

#[test]
fn an_issuers_name_is_kept_as_it_is() {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::default();
    params
        .distinguished_name
        .push(rcgen::DnType::OrganizationalUnitName, "first");
    params
        .distinguished_name
        .push(rcgen::DnType::CustomDnType(vec![2, 5, 4, 11]), "second");
    let values = format!(
        "cert: {:?}\nkey: {:?}",
        params.self_signed(&key).unwrap().pem(),
        key.serialize_pem()
    );
    let data = r#"{{ $ca := buildCustomCert (b64enc .Values.cert) (b64enc .Values.key) }}
  leaf: {{ (genSignedCert "web" nil nil 1 $ca).Cert | quote }}"#;
    let signed = Case::of(data, &values).ours().unwrap();
    let issuer = pem_at(&signed, "leaf")
        .parse_x509()
        .unwrap()
        .issuer
        .to_string();
    assert!(issuer.ends_with("OU=first, OU=second"), "{issuer}");
}
