//! ConfigMaps and Secrets.

use dunnage_syntax::{Span, json};
use rustc_hash::FxHashMap;

use super::combinators::distinct_by;
use super::meta::data_size;
use crate::field::Field;
use crate::text::decode_base64;
use crate::text::names::data_key;

const MAX_BYTES: usize = 1 << 20;

pub(super) fn config_map(root: Field) {
    let (plain, encoded) = (
        root.get("data").keys(data_key),
        root.get("binaryData").keys(data_key),
    );
    if encoded.is_set() {
        distinct_by(
            plain
                .entries()
                .chain(encoded.entries())
                .map(|(key, entry)| (key, entry.key())),
        );
    }
    let size = data_size(plain, false)
        + encoded
            .entries()
            .filter_map(|(_, it)| decode_base64(it.text()?))
            .map(|it| it.len())
            .sum::<usize>();
    limit_size(if plain.is_set() { plain } else { encoded }, size);
}

pub(super) fn secret(root: Field) {
    let (encoded, plain) = (
        root.get("data").keys(data_key),
        root.get("stringData").keys(data_key),
    );
    let decoded = encoded
        .entries()
        .map(|(key, entry)| (key, (entry, entry.text().and_then(decode_base64))));
    let written = plain.entries().map(|(key, entry)| {
        (
            key,
            (entry, entry.text().map(|text| text.as_bytes().to_vec())),
        )
    });
    let values: FxHashMap<&str, (Field, Option<Vec<u8>>)> = decoded.chain(written).collect();
    let home = if encoded.is_absent() && plain.is_set() {
        plain
    } else {
        encoded
    };
    limit_size(
        home,
        values
            .values()
            .filter_map(|(_, bytes)| bytes.as_ref())
            .map(Vec::len)
            .sum(),
    );
    if encoded.is_unknown() || plain.is_unknown() {
        return;
    }

    let kind = root.get("type").word().unwrap_or_default();
    let need = |key| {
        _ = home.get(key).need_if(
            !values.contains_key(key),
            &format!("in a Secret of type {kind}"),
        )
    };
    let need_json = |key| match values.get(key) {
        Some((entry, Some(bytes))) => {
            let parsed = json::parse(&String::from_utf8_lossy(bytes), Span::NONE);
            entry.refuse_if(
                !parsed.is_ok_and(|it| it.as_map().is_some() || it.is_null()),
                "must hold a JSON object",
            );
        }
        _ => need(key),
    };
    match kind {
        "kubernetes.io/tls" => ["tls.crt", "tls.key"].into_iter().for_each(need),
        "kubernetes.io/dockercfg" => need_json(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => need_json(".dockerconfigjson"),
        "kubernetes.io/basic-auth" if !values.contains_key("username") => need("password"),
        "kubernetes.io/ssh-auth" => match values.get("ssh-privatekey") {
            Some((entry, _)) => _ = entry.need(),
            None => need("ssh-privatekey"),
        },
        "kubernetes.io/service-account-token" => {
            let account = root
                .get("metadata")
                .get("annotations")
                .get("kubernetes.io/service-account.name");
            account.need_if(true, &format!("in a Secret of type {kind}"));
        }
        _ => {}
    }
}

fn limit_size(data: Field, size: usize) {
    if size > MAX_BYTES {
        data.invalid(format_args!(
            "must hold at most {MAX_BYTES} bytes, not {size}"
        ));
    }
}
