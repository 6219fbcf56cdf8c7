use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use dunnage_manifest::{Disk, Entry, EntryKind, Files};
use dunnage_syntax::MAX_SOURCE_BYTES;

pub(crate) const STANDARD_INPUT: &str = "<stdin>";

/// The disk, and standard input as `-`. What comes from a pipe is kept, since an apply may render
/// more than once.
#[derive(Default)]
pub struct Local {
    piped: Mutex<HashMap<PathBuf, Vec<u8>>>,
}

impl Files for Local {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if self.kind(path)? != EntryKind::Other {
            return Disk.read(path);
        }
        let mut piped = self.piped.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = piped.get(path) {
            return Ok(bytes.clone());
        }
        let bytes = if is_standard_input(path) {
            read_standard_input()?
        } else {
            Disk.read(path)?
        };
        piped.insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        if is_standard_input(path) {
            Ok(EntryKind::Other)
        } else {
            Disk.kind(path)
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        Disk.list(folder)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.canonical(path)
    }
}

fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-" || path.as_os_str() == STANDARD_INPUT
}

fn read_standard_input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = io::stdin()
        .take(MAX_SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if length > MAX_SOURCE_BYTES {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        Ok(bytes)
    }
}
