//! Keys and X.509 certificates. Each is kept between renders, a certificate until the last third of
//! its life.

use std::net::IpAddr;

use aws_lc_rs::rsa::KeySize;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use x509_parser::extensions::GeneralName;
use x509_parser::pem::{Pem, parse_x509_pem};

use super::Param::{Int, Object, Slice, Str};
use super::crypto::MILLISECOND;
use super::encoding::decode_base64;
use super::{Args, Function, Param, keys, random};
use crate::draws::Recipe;
use crate::error::fail;
use crate::value::types::{Element, Type};
use crate::{Engine, Error, Field, Result, Shows, Struct, Value};

static CERTIFICATE: Type = Type::new("sprig.certificate", Element::Any, &[]);
const SIGNER: Param = Object(&CERTIFICATE);
const SECONDS_IN_A_DAY: i64 = 24 * 60 * 60;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::random("genPrivateKey", &[Str], private_key),
    Function::random("genCA", &[Str, Int], |engine, args| {
        issue(engine, args, Role::Authority)
    }),
    Function::random("genCAWithKey", &[Str, Int, Str], |engine, args| {
        issue(engine, args, Role::Authority)
    }),
    Function::random(
        "genSelfSignedCert",
        &[Str, Slice, Slice, Int],
        |engine, args| issue(engine, args, Role::SelfSigned),
    ),
    Function::random(
        "genSelfSignedCertWithKey",
        &[Str, Slice, Slice, Int, Str],
        |engine, args| issue(engine, args, Role::SelfSigned),
    ),
    Function::random(
        "genSignedCert",
        &[Str, Slice, Slice, Int, SIGNER],
        |engine, args| issue(engine, args, Role::Signed),
    ),
    Function::random(
        "genSignedCertWithKey",
        &[Str, Slice, Slice, Int, SIGNER, Str],
        |engine, args| issue(engine, args, Role::Signed),
    ),
    Function::new("buildCustomCert", &[Str, Str], |engine, args| {
        engine.budget.spend(MILLISECOND)?;
        let decoded = |index: usize| {
            decode_base64(args.text(index)).and_then(|bytes| String::from_utf8(bytes).ok())
        };
        let (Some(certificate), Some(key)) = (decoded(0), decoded(1)) else {
            fail!("an argument is not base64")
        };
        issuer(&certificate, &key)?;
        Ok(pair([certificate.into(), key.into()]))
    }),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Authority,
    SelfSigned,
    Signed,
}

fn pair([certificate, key]: [Value; 2]) -> Value {
    let fields = vec![Field::new("Cert", certificate), Field::new("Key", key)];
    Struct {
        ty: &CERTIFICATE,
        fields,
        shows: Shows::Fields,
    }
    .into()
}

fn private_key(engine: &mut Engine, args: Args) -> Result<Value> {
    let (cost, generate): (usize, fn() -> Result<String>) = match &*args.string(0) {
        "" | "rsa" => (650 * MILLISECOND, || keys::new_rsa(KeySize::Rsa4096)),
        "ecdsa" => (MILLISECOND / 5, keys::new_ecdsa),
        "ed25519" => (MILLISECOND / 5, keys::new_ed25519),
        "dsa" => (400 * MILLISECOND, keys::new_dsa),
        other => return Ok(format!("Unknown type {other}").into()),
    };
    let accepts = &|texts: &[String]| pem::parse(&texts[0]).is_ok();
    engine.settle_text(
        args,
        Recipe {
            cost,
            accepts,
            ..Recipe::PLAIN
        },
        generate,
    )
}

fn issue(engine: &mut Engine, args: Args, role: Role) -> Result<Value> {
    let (days, given_key) = match role {
        Role::Authority => (args.int(1), args.get(2)),
        Role::SelfSigned => (args.int(3), args.get(4)),
        Role::Signed => (args.int(3), args.get(5)),
    };
    let life = days.saturating_mul(SECONDS_IN_A_DAY);
    let signer = (role == Role::Signed).then(|| &args[4]);
    let made_of: Vec<Value> = signer.into_iter().chain(given_key).cloned().collect();
    let recipe = Recipe {
        cost: MILLISECOND * if given_key.is_some() { 10 } else { 85 },
        made_of: &made_of,
        accepts: &|texts| suits(texts, args, role, given_key).unwrap_or(false),
        renewal,
    };
    let issued = engine.settle(args, recipe, || {
        let params = parameters(args, role, life)?;
        let (key, key_text) = match given_key.and_then(Value::as_text) {
            Some(text) => keys::parse(&text.lossy())?,
            None => keys::parse(&keys::new_rsa(KeySize::Rsa2048)?)?,
        };
        let signed = match role {
            Role::Signed => sign_by(
                &params,
                &key,
                &text_of(&args[4], "Cert"),
                &text_of(&args[4], "Key"),
            )?,
            _ => params.self_signed(&key).map_err(not_signed)?.der().to_vec(),
        };
        Ok([keys::to_pem("CERTIFICATE", &signed), key_text])
    });
    issued.map(pair)
}

fn read(certificate: &str) -> Option<Pem> {
    Some(parse_x509_pem(certificate.as_bytes()).ok()?.1)
}

/// The start of the last third of a certificate's life. One that is born expired would be due for
/// ever, so has none.
fn renewal(texts: &[String]) -> Option<i64> {
    let validity = read(&texts[0])?.parse_x509().ok()?.validity.clone();
    let (start, end) = (
        validity.not_before.timestamp(),
        validity.not_after.timestamp(),
    );
    (start < end).then(|| start + (end - start) / 3 * 2)
}

/// Whether a certificate and its key have the role, names, signer and key that a call asks for.
fn suits(texts: &[String], args: Args, role: Role, given_key: Option<&Value>) -> Option<bool> {
    let (pem, wanted) = (read(&texts[0])?, parameters(args, role, 0).ok()?);
    let certificate = pem.parse_x509().ok()?;
    let extension = certificate.subject_alternative_name().ok()?;
    let names = extension.map_or(&[][..], |extension| &extension.value.general_names);
    let has_name = |wanted: &SanType| {
        names.iter().any(|name| match (name, wanted) {
            (GeneralName::DNSName(name), SanType::DnsName(wanted)) => *name == wanted.as_str(),
            (GeneralName::IPAddress(bytes), SanType::IpAddress(IpAddr::V4(wanted))) => {
                **bytes == wanted.octets()
            }
            (GeneralName::IPAddress(bytes), SanType::IpAddress(IpAddr::V6(wanted))) => {
                **bytes == wanted.octets()
            }
            _ => false,
        })
    };
    if role == Role::Signed {
        let authority = read(&text_of(&args[4], "Cert"))?;
        certificate
            .verify_signature(Some(authority.parse_x509().ok()?.public_key()))
            .ok()?;
    }
    let key = given_key.and_then(Value::as_text).map(|key| key.lossy());
    let (key, _) = keys::parse(key.as_deref().unwrap_or(&texts[1])).ok()?;
    let has_key =
        given_key.is_none() || key.subject_public_key_info() == certificate.public_key().raw;
    let has_role = role != Role::Authority || certificate.is_ca();
    Some(has_key && has_role && wanted.subject_alt_names.iter().all(has_name))
}

fn not_signed(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot sign the certificate: {error}"))
}

/// rcgen spells the issuer's name anew and drops repeats such as `DC=corp,DC=example`, which would
/// break the chain. So the authority's own bytes are put in, and signed again.
fn sign_by(
    params: &CertificateParams,
    key: &KeyPair,
    authority: &str,
    authority_key: &str,
) -> Result<Vec<u8>> {
    let members = |der: &[u8]| {
        yasna::parse_der(der, |reader| {
            reader.collect_sequence_of(|reader| reader.read_der())
        })
        .map_err(not_signed)
    };
    let issuer = issuer(authority, authority_key)?;
    let ours = members(params.signed_by(key, &issuer).map_err(not_signed)?.der())?;
    let theirs = members(pem::parse(authority).map_err(not_signed)?.contents())?;
    let ([body, algorithm, _], [their_body, ..]) = (&ours[..], &theirs[..]) else {
        return Err(not_signed("no body"));
    };
    let (mut fields, their_fields) = (members(body)?, members(their_body)?);
    // After the optional version come the serial number, the algorithm, the issuer, the validity
    // and the subject.
    let subject = their_fields
        .iter()
        .filter(|field| field.first() != Some(&0xa0))
        .nth(4);
    let (Some(name), Some(subject)) = (fields.get_mut(3), subject) else {
        return Err(not_signed("no subject"));
    };
    name.clone_from(subject);
    let body = yasna::construct_der(|writer| {
        writer.write_sequence(|writer| fields.iter().for_each(|der| writer.next().write_der(der)))
    });
    let signature = issuer.key().sign(&body).map_err(not_signed)?;
    Ok(yasna::construct_der(|writer| {
        writer.write_sequence(|parts| {
            parts.next().write_der(&body);
            parts.next().write_der(algorithm);
            parts
                .next()
                .write_bitvec_bytes(&signature, signature.len() * 8);
        });
    }))
}

fn text_of(signer: &Value, field: &str) -> String {
    signer
        .field(field)
        .and_then(Value::as_text)
        .map(|text| text.lossy().into_owned())
        .unwrap_or_default()
}

fn issuer(certificate: &str, key: &str) -> Result<Issuer<'static, KeyPair>> {
    Issuer::from_ca_cert_pem(certificate, keys::parse(key)?.0)
        .map_err(|_| Error::new("the certificate is not an X.509 certificate in PEM form"))
}

fn parameters(args: Args, role: Role, life: i64) -> Result<CertificateParams> {
    let mut params = CertificateParams::default();
    // The real clock, and not the release's: a certificate that is reissued must start now.
    let now = jiff::Timestamp::now().as_second();
    let moment = |second: i64| {
        time::OffsetDateTime::from_unix_timestamp(second)
            .ok()
            .filter(|moment| moment.year() >= 0)
    };
    let Some(validity) = moment(now).zip(moment(now.saturating_add(life))) else {
        fail!("the validity is too long")
    };
    (params.not_before, params.not_after) = validity;
    let mut serial = random::bytes(16)?;
    serial[0] &= 0x7f;
    params.serial_number = Some(serial.into());
    params.distinguished_name = DistinguishedName::new();
    if !args.text(0).is_empty() {
        params
            .distinguished_name
            .push(DnType::CommonName, &*args.string(0));
    }
    params.key_usages = vec![
        KeyUsagePurpose::DigitalSignature,
        KeyUsagePurpose::KeyEncipherment,
    ];
    params.extended_key_usages = vec![
        ExtendedKeyUsagePurpose::ServerAuth,
        ExtendedKeyUsagePurpose::ClientAuth,
    ];
    params.use_authority_key_identifier_extension = role == Role::Signed;
    if role == Role::Authority {
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        return Ok(params);
    }
    params.is_ca = IsCa::ExplicitNoCa;
    let mut add_names = |index: usize, what: &str, parse: fn(&str) -> Option<SanType>| {
        for item in args.list(index)?.iter() {
            let name = item.as_text().and_then(|text| parse(&text.lossy()));
            let invalid =
                || Error::new(format!("an item of the list is not {what}")).because_of(item.origin);
            params.subject_alt_names.push(name.ok_or_else(invalid)?);
        }
        Ok::<_, Error>(())
    };
    add_names(2, "a DNS name", |name| {
        name.try_into().ok().map(SanType::DnsName)
    })?;
    add_names(1, "an IP address", |address| {
        address.parse().ok().map(SanType::IpAddress)
    })?;
    Ok(params)
}
