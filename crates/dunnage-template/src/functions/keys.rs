//! Private keys, in the PEM forms that Sprig writes.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{self, KeySize};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair};
use num_bigint::BigUint;
use pem::{EncodeConfig, LineEnding, Pem};

use super::random;
use crate::{Error, Result};

fn not_generated<E>(_: E) -> Error {
    Error::new("cannot generate a key")
}

pub(super) fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(
        &Pem::new(label, der),
        EncodeConfig::new().set_line_ending(LineEnding::LF),
    )
}

pub(super) fn new_rsa(size: KeySize) -> Result<String> {
    let wrapped = rsa::KeyPair::generate(size)
        .and_then(|key| key.as_der())
        .map_err(not_generated)?;
    Ok(traditional(wrapped.as_ref()))
}

pub(super) fn new_ecdsa() -> Result<String> {
    let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).map_err(not_generated)?;
    Ok(to_pem(
        "EC PRIVATE KEY",
        key.private_key().as_der().map_err(not_generated)?.as_ref(),
    ))
}

pub(super) fn new_ed25519() -> Result<String> {
    let wrapped = Ed25519KeyPair::generate()
        .and_then(|key| key.to_pkcs8v1())
        .map_err(not_generated)?;
    Ok(to_pem("PRIVATE KEY", wrapped.as_ref()))
}

/// With a modulus of 2048 bits and a subgroup of 256.
pub(super) fn new_dsa() -> Result<String> {
    let order = random_prime(256, &2u8.into())?;
    let modulus = random_prime(2048, &(&order * 2u8))?;
    let generator = random_bits(2040)?.modpow(&(&modulus / &order), &modulus);
    let private = random_bits(512)? % (&order - 1u8) + 1u8;
    let public = generator.modpow(&private, &modulus);
    let der = yasna::construct_der(|writer| {
        writer.write_sequence(|fields| {
            for number in [BigUint::ZERO, modulus, order, generator, public, private] {
                fields
                    .next()
                    .write_bigint_bytes(&number.to_bytes_be(), true);
            }
        });
    });
    Ok(to_pem("DSA PRIVATE KEY", &der))
}

fn random_bits(count: usize) -> Result<BigUint> {
    let mut bytes = random::bytes(count / 8)?;
    bytes[0] |= 0xc0;
    Ok(BigUint::from_bytes_be(&bytes))
}

/// One more than a multiple of `factor`. For a random number this large, Fermat's test is proof
/// enough.
fn random_prime(bits: usize, factor: &BigUint) -> Result<BigUint> {
    loop {
        let multiple = random_bits(bits)? / factor * factor;
        let candidate = &multiple + 1u8;
        let is_witness =
            |base: u8| BigUint::from(base).modpow(&multiple, &candidate) != BigUint::from(1u8);
        let has_small_factor = (3..2000u32)
            .step_by(2)
            .any(|divisor| &candidate % divisor == BigUint::ZERO);
        if !has_small_factor && ![2, 3, 5, 7, 11].into_iter().any(is_witness) {
            return Ok(candidate);
        }
    }
}

/// A key that can sign, and its text as Sprig would write it again.
pub(super) fn parse(text: &str) -> Result<(rcgen::KeyPair, String)> {
    let invalid = || {
        Error::new(
            "the private key is not an RSA (2048 bits or more), ECDSA or Ed25519 key in PEM form",
        )
    };
    let block = pem::parse(text).map_err(|_| invalid())?;
    let key = rcgen::KeyPair::try_from(block.contents()).map_err(|_| invalid())?;
    let text = match block.tag() {
        "PRIVATE KEY" => traditional(block.contents()),
        label => to_pem(label, block.contents()),
    };
    Ok((key, text))
}

/// Unwraps a PKCS #8 key that is RSA or ECDSA.
fn traditional(pkcs8: &[u8]) -> String {
    if let Ok(key) = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, pkcs8)
        && let Ok(der) = key.private_key().as_der()
    {
        return to_pem("EC PRIVATE KEY", der.as_ref());
    }
    let parts = yasna::parse_der(pkcs8, |reader| {
        reader.read_sequence(|fields| {
            fields.next().read_u8()?;
            let algorithm = fields.next().read_sequence(|reader| {
                Ok((reader.next().read_oid()?, reader.next().read_null()?).0)
            })?;
            Ok((algorithm, fields.next().read_bytes()?))
        })
    });
    match parts {
        Ok((algorithm, key)) if algorithm.components() == &[1, 2, 840, 113549, 1, 1, 1] => {
            to_pem("RSA PRIVATE KEY", &key)
        }
        _ => to_pem("PRIVATE KEY", pkcs8),
    }
}
