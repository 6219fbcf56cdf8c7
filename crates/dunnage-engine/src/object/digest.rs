use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use dunnage_manifest::Object;
use dunnage_syntax::json;
use sha2::{Digest, Sha256};

/// Gives a digest of the objects' content. Records hold such digests, so it must never change.
pub(crate) fn digest<'a>(objects: impl IntoIterator<Item = &'a Object>) -> String {
    let hasher = objects.into_iter().fold(Sha256::new(), |hasher, object| {
        hasher.chain_update(json::to_string(&object.root))
    });
    BASE64_STANDARD_NO_PAD.encode(hasher.finalize())
}
