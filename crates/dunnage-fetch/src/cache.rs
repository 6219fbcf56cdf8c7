//! Files that spare a download. Several processes may share them, and losing any of them costs only
//! time.

use std::fmt;
use std::fs::DirBuilder;
use std::io::Write;
use std::path::PathBuf;

use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

use crate::error::{Result, failure};
use crate::settings::cache_dir;

/// A SHA-256 in lower-case hex, and so safe as a file's name. It is displayed as `sha256:…`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Digest(String);

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Digest {
        Digest(
            Sha256::digest(bytes)
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect(),
        )
    }

    /// A name for something that is known by several texts, any of which may be secret.
    pub fn of_parts(parts: &[&str]) -> Digest {
        Digest::of(parts.join("\0").as_bytes())
    }

    pub(crate) fn parse(text: &str) -> Option<Digest> {
        let hex = text.strip_prefix("sha256:").unwrap_or(text);
        (hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| Digest(hex.to_ascii_lowercase()))
    }

    pub(crate) fn hex(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "sha256:{}", self.0)
    }
}

/// A folder of the cache.
#[derive(Clone, Copy)]
pub enum Shelf {
    /// Archives and registries' manifests, each under its own digest.
    Blobs,
    /// Repositories' indexes, each with what its server needs to say that it is still current.
    Indexes,
    /// The digest that each exact version of a chart last had.
    Versions,
    Checkouts,
    /// The schemas that clusters have published.
    Schemas,
}

pub struct Cache(Option<PathBuf>);

impl Cache {
    pub fn from_env() -> Cache {
        Cache(cache_dir())
    }

    pub(crate) fn at(root: Option<PathBuf>) -> Cache {
        Cache(root)
    }

    /// Makes the folder if need be, for this user alone: it may come to hold private charts.
    pub(crate) fn folder(&self, shelf: Shelf) -> Option<PathBuf> {
        let folder = self.0.as_ref()?.join(match shelf {
            Shelf::Blobs => "blobs",
            Shelf::Indexes => "indexes",
            Shelf::Versions => "versions",
            Shelf::Checkouts => "git",
            Shelf::Schemas => "schemas",
        });
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(&folder)
            .ok()
            .map(|()| folder)
    }

    pub fn read(&self, shelf: Shelf, name: &Digest) -> Option<Vec<u8>> {
        std::fs::read(self.folder(shelf)?.join(name.hex())).ok()
    }

    /// Readers see all of the file or none of it. A failure is passed over.
    pub fn write(&self, shelf: Shelf, name: &Digest, parts: &[&[u8]]) {
        let Some(folder) = self.folder(shelf) else {
            return;
        };
        if let Ok(mut file) = NamedTempFile::new_in(&folder)
            && parts.iter().all(|part| file.write_all(part).is_ok())
        {
            _ = file.persist(folder.join(name.hex()));
        }
    }

    /// Gives nothing for a file that has been damaged.
    pub(crate) fn blob(&self, digest: &Digest) -> Option<Vec<u8>> {
        self.read(Shelf::Blobs, digest)
            .filter(|bytes| Digest::of(bytes) == *digest)
    }

    /// The bytes that have a digest, from the cache or else from `download`. `what` names them in
    /// an error.
    pub(crate) fn checked(
        &self,
        digest: &Digest,
        what: &dyn fmt::Display,
        download: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = self.blob(digest) {
            return Ok(bytes);
        }
        let bytes = download()?;
        let actual = Digest::of(&bytes);
        if actual != *digest {
            let error = failure(format!(
                "{what} should have the digest {digest}, but has {actual}"
            ));
            return Err(
                error.help("it was damaged or replaced after it was published; tell its publisher")
            );
        }
        self.write(Shelf::Blobs, digest, &[&bytes]);
        Ok(bytes)
    }
}
