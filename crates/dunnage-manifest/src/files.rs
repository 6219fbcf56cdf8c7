use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dunnage_syntax::MAX_SOURCE_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    /// A device, a pipe, a socket, or a link that leads nowhere.
    Other,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: EntryKind,
}

/// All that a renderer may know of a file system. Symbolic links are followed.
pub trait Files: Sync {
    /// Fails with [`io::ErrorKind::FileTooLarge`] past the source size limit.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    fn kind(&self, path: &Path) -> io::Result<EntryKind>;

    /// A folder's entries, sorted by name.
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>>;

    /// The absolute path, with links resolved.
    fn canonical(&self, path: &Path) -> io::Result<PathBuf>;
}

/// The machine's own file system.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        let mut bytes = Vec::new();
        if size <= MAX_SOURCE_BYTES as u64 {
            bytes.reserve(size as usize);
            // A pipe reports no size, so the read is bounded too.
            if file
                .take(MAX_SOURCE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)?
                <= MAX_SOURCE_BYTES
            {
                return Ok(bytes);
            }
        }
        Err(io::ErrorKind::FileTooLarge.into())
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        Ok(kind_of(std::fs::metadata(path)?.file_type()))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            let (path, file_type) = (entry.path(), entry.file_type()?);
            let kind = if file_type.is_symlink() {
                self.kind(&path).unwrap_or(EntryKind::Other)
            } else {
                kind_of(file_type)
            };
            entries.push(Entry { path, kind });
        }
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }
}

fn kind_of(file_type: std::fs::FileType) -> EntryKind {
    match (file_type.is_file(), file_type.is_dir()) {
        (true, _) => EntryKind::File,
        (_, true) => EntryKind::Folder,
        _ => EntryKind::Other,
    }
}
