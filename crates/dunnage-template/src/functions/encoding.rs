//! Base64 and base32, checksums, and escapes for HTML, JavaScript and URLs.

use base64::Engine as _;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use bstr::{ByteSlice, ByteVec};
use data_encoding::{BASE32, HEXLOWER};
use sha2::Digest;

use super::Param::{Any, Str};
use super::{Args, Flow, Function, builtin, url};
use crate::{Engine, Result, Value, format};

/// Go does not mind stray bits in the last character.
pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("b64enc", &[Str], |_, args| {
        Ok(BASE64.encode(args.text(0)).into())
    }),
    // What cannot be decoded gives Go's complaint as its text.
    Function::new("b64dec", &[Str], |_, args| {
        Ok(decode_base64(args.text(0))
            .map_or_else(|| illegal(64, base64_fault(args.text(0))), Value::from))
    }),
    Function::new("b32enc", &[Str], |_, args| {
        Ok(BASE32.encode(args.text(0)).into())
    }),
    Function::new("b32dec", &[Str], |_, args| {
        let text = without_line_breaks(args.text(0));
        let stray = text
            .iter()
            .position(|byte| !matches!(byte, b'A'..=b'Z' | b'2'..=b'7' | b'='));
        Ok(BASE32.decode(&text).map_or_else(
            |error| illegal(32, stray.unwrap_or(error.position)),
            Value::from,
        ))
    }),
    Function::new("sha1sum", &[Str], |_, args| {
        Ok(HEXLOWER.encode(&sha1::Sha1::digest(args.text(0))).into())
    })
    .flow(Flow::Checksum),
    Function::new("sha256sum", &[Str], |_, args| {
        Ok(HEXLOWER.encode(&sha2::Sha256::digest(args.text(0))).into())
    })
    .flow(Flow::Checksum),
    Function::new("sha512sum", &[Str], |_, args| {
        Ok(HEXLOWER.encode(&sha2::Sha512::digest(args.text(0))).into())
    })
    .flow(Flow::Checksum),
    Function::new("adler32sum", &[Str], |_, args| {
        Ok(adler2::adler32_slice(args.text(0)).to_string().into())
    })
    .flow(Flow::Checksum),
    Function::variadic("html", &[Any], |engine, args| {
        escape_with(engine, args, html)
    }),
    Function::variadic("js", &[Any], |engine, args| {
        escape_with(engine, args, javascript)
    }),
    Function::variadic("urlquery", &[Any], |engine, args| {
        escape_with(engine, args, url::escape_query)
    }),
];

fn without_line_breaks(text: &[u8]) -> Vec<u8> {
    text.iter()
        .copied()
        .filter(|byte| !matches!(byte, b'\r' | b'\n'))
        .collect()
}

pub(super) fn decode_base64(text: &[u8]) -> Option<Vec<u8>> {
    BASE64.decode(without_line_breaks(text)).ok()
}

fn illegal(base: u8, offset: usize) -> Value {
    format!("illegal base{base} data at input byte {offset}").into()
}

/// Where Go gives up on text that is not base64.
fn base64_fault(text: &[u8]) -> usize {
    let mut letters = text
        .iter()
        .enumerate()
        .filter(|(_, byte)| !matches!(byte, b'\r' | b'\n'));
    let mut in_group = 0;
    while let Some((at, &byte)) = letters.next() {
        match byte {
            b'=' if in_group == 2 => match letters.next() {
                Some((_, b'=')) => return letters.next().map_or(at, |(after, _)| after),
                Some((after, _)) => return after - 1,
                None => return text.len(),
            },
            b'=' if in_group == 3 => return letters.next().map_or(at, |(after, _)| after),
            _ if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') => {
                in_group = (in_group + 1) % 4
            }
            _ => return at,
        }
    }
    text.len() - in_group
}

fn escape_with(engine: &mut Engine, args: Args, escape: fn(&[u8]) -> Vec<u8>) -> Result<Value> {
    let shown: Vec<Value> = args
        .iter()
        .map(|value| {
            if value.is_nil() {
                "<no value>".into()
            } else {
                value.clone()
            }
        })
        .collect();
    let printed = builtin::print(engine, Args(&shown))?;
    Ok(escape(&format::to_text(&printed, &engine.budget)?).into())
}

fn html(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            0 => out.push_char('\u{fffd}'),
            b'"' | b'\'' => out.push_str(format!("&#{byte};")),
            b'&' => out.push_str("&amp;"),
            b'<' => out.push_str("&lt;"),
            b'>' => out.push_str("&gt;"),
            _ => out.push(byte),
        }
    }
    out
}

fn javascript(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\\' | '\'' | '"' => out.extend([b'\\', letter as u8]),
            _ if "<>&=".contains(letter) || letter != '\x7f' && !format::is_printable(letter) => {
                out.push_str(format!("\\u{:04X}", u32::from(letter)));
            }
            _ => out.push_char(letter),
        }
    }
    out
}
