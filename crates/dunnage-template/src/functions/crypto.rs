//! Password hashes, derived passwords and AES.

use aws_lc_rs::cipher::{
    AES_256, DecryptingKey, DecryptionContext, PaddedBlockEncryptingKey, UnboundCipherKey,
};
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::hmac;
use base64::Engine as _;

use super::Param::{IntOf, Str};
use super::encoding::{BASE64, decode_base64};
use super::{Args, Function};
use crate::draws::Recipe;
use crate::value::types::IntType;
use crate::{Engine, Error, MAX_STEPS, Result, Value};

/// Slow functions cost this many steps for each millisecond that they take, so that a loop over one
/// of them is stopped after about 5 seconds.
pub(super) const MILLISECOND: usize = MAX_STEPS as usize / 5000;
const BCRYPT_COST: u32 = 10;
const BCRYPT_LONGEST: usize = 72;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::random("bcrypt", &[Str], |engine, args| {
        settle_hash(engine, args, "", args.text(0))
    }),
    Function::random("htpasswd", &[Str, Str], |engine, args| {
        let user = args.string(0);
        if user.contains(':') {
            return Ok(format!("invalid username: {user}").into());
        }
        settle_hash(engine, args, &format!("{user}:"), args.text(1))
    }),
    Function::new(
        "derivePassword",
        &[IntOf(IntType::Uint64), Str, Str, Str, Str],
        derive_password,
    ),
    Function::random("encryptAES", &[Str, Str], |engine, args| {
        match args.text(1) {
            [] => Ok("".into()),
            text => {
                let accepts = &|texts: &[String]| {
                    let sealed = decode_base64(texts[0].as_bytes());
                    sealed
                        .and_then(|sealed| decrypt(args.text(0), sealed))
                        .as_deref()
                        == Some(text)
                };
                let recipe = Recipe {
                    made_of: &args,
                    accepts,
                    ..Recipe::PLAIN
                };
                engine.settle_text(args, recipe, || {
                    encrypt(args.text(0), text).map_err(|_| Error::new("cannot encrypt"))
                })
            }
        }
    }),
    Function::new("decryptAES", &[Str, Str], |_, args| match args.text(1) {
        [] => Ok("".into()),
        text => match decode_base64(text).and_then(|bytes| decrypt(args.text(0), bytes)) {
            Some(plain) => Ok(plain.into()),
            None => Err(Error::new(
                "the text is not what `encryptAES` makes with this password",
            )),
        },
    }),
];

/// Gives `prefix` and then a hash of the password.
fn settle_hash(engine: &mut Engine, args: Args, prefix: &str, password: &[u8]) -> Result<Value> {
    let accepts = &|texts: &[String]| {
        // A hash names its own cost, and checking a costlier one could take days.
        let is_cheap = |hash: &&str| {
            hash.parse::<bcrypt::HashParts>()
                .is_ok_and(|parts| parts.get_cost() <= BCRYPT_COST)
        };
        let hash = texts[0].strip_prefix(prefix).filter(is_cheap);
        hash.is_some_and(|hash| bcrypt::verify(password, hash).unwrap_or(false))
    };
    let recipe = Recipe {
        cost: 70 * MILLISECOND,
        made_of: &args,
        accepts,
        ..Recipe::PLAIN
    };
    engine.settle_text(args, recipe, || {
        Ok(format!("{prefix}{}", bcrypt(password)?))
    })
}

fn bcrypt(password: &[u8]) -> Result<String> {
    if password.len() > BCRYPT_LONGEST {
        return Ok(
            "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into(),
        );
    }
    let hash = bcrypt::hash_with_result(password, BCRYPT_COST)
        .map_err(|_| Error::new("cannot hash the password"))?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

/// The password is the key, cut or filled with zeros to its length.
fn aes_key(password: &[u8]) -> Result<UnboundCipherKey, Unspecified> {
    let mut key = password.to_vec();
    key.resize(32, 0);
    UnboundCipherKey::new(&AES_256, &key)
}

fn encrypt(password: &[u8], text: &[u8]) -> Result<String, Unspecified> {
    let mut sealed = text.to_vec();
    let context = PaddedBlockEncryptingKey::cbc_pkcs7(aes_key(password)?)?.encrypt(&mut sealed)?;
    let vector: &[u8] = (&context).try_into()?;
    Ok(BASE64.encode([vector, &sealed].concat()))
}

fn decrypt(password: &[u8], mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let (vector, sealed) = bytes.split_first_chunk_mut::<16>()?;
    let key = DecryptingKey::cbc(aes_key(password).ok()?).ok()?;
    let padded = key
        .decrypt(sealed, DecryptionContext::Iv128((*vector).into()))
        .ok()?;
    Some(padded[..padded.len().checked_sub(usize::from(*padded.last()?))?].to_vec())
}

/// The Master Password algorithm: counter, kind, master password, user and site.
fn derive_password(engine: &mut Engine, args: Args) -> Result<Value> {
    let Some(patterns) = patterns_of(args.text(1)) else {
        return Ok(format!("cannot find password template {}", args.string(1)).into());
    };
    engine.budget.spend(260 * MILLISECOND)?;
    let scoped = |name: &[u8]| {
        [
            b"com.lyndir.masterpassword",
            &(name.len() as u32).to_be_bytes()[..],
            name,
        ]
        .concat()
    };
    let mut key = [0; 64];
    let stretched = scrypt::Params::new(15, 8, 2).is_ok_and(|params| {
        scrypt::scrypt(args.text(2), &scoped(args.text(3)), &params, &mut key).is_ok()
    });
    let counter = u32::try_from(args.int(0)).ok().filter(|_| stretched);
    let counter = counter.ok_or_else(|| Error::new("the counter is out of range"))?;
    let site = [scoped(args.text(4)), counter.to_be_bytes().to_vec()].concat();
    let seed = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &site);
    let (choice, rest) = seed.as_ref().split_at(1);
    let patterns: Vec<&str> = patterns.split(' ').collect();
    let letter =
        |(class, &byte): (u8, &u8)| letters_of(class)[usize::from(byte) % letters_of(class).len()];
    Ok(patterns[usize::from(choice[0]) % patterns.len()]
        .bytes()
        .zip(rest)
        .map(letter)
        .collect::<Vec<u8>>()
        .into())
}

fn patterns_of(kind: &[u8]) -> Option<&'static str> {
    Some(match kind {
        b"maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        b"long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        b"medium" => "CvcnoCvc CvcCvcno",
        b"short" => "Cvcn",
        b"basic" => "aaanaaan aannaaan aaannaaa",
        b"pin" => "nnnn",
        _ => return None,
    })
}

fn letters_of(class: u8) -> &'static [u8] {
    match class {
        b'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
        b'c' => b"bcdfghjklmnpqrstvwxyz",
        b'v' => b"aeiou",
        b'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        b'n' => b"0123456789",
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}
