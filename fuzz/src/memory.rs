use std::collections::BTreeMap;
use std::io::{ErrorKind, Result};
use std::path::{Component, Path, PathBuf};

use dunnage_manifest::{Entry, EntryKind, Files};

/// A file system in memory.
#[derive(Default)]
pub struct Memory(BTreeMap<PathBuf, String>);

impl Memory {
    pub fn add(&mut self, path: &str, text: &str) {
        self.0.insert(absolute(path.as_ref()), text.into());
    }

    /// A line `-- path` starts each file, as in the kustomize tests' cases.
    pub fn add_listing(&mut self, listing: &str) {
        for file in format!("\n{listing}").split("\n-- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap_or((file, ""));
            self.add(&format!("top/{path}"), text);
        }
    }
}

impl Files for Memory {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        Ok(self
            .0
            .get(&absolute(path))
            .ok_or(ErrorKind::NotFound)?
            .clone()
            .into_bytes())
    }

    fn kind(&self, path: &Path) -> Result<EntryKind> {
        let path = absolute(path);
        let first = self
            .0
            .keys()
            .find(|file| file.starts_with(&path))
            .ok_or(ErrorKind::NotFound)?;
        Ok(if *first == path {
            EntryKind::File
        } else {
            EntryKind::Folder
        })
    }

    fn list(&self, folder: &Path) -> Result<Vec<Entry>> {
        let top = absolute(folder);
        let mut names: Vec<_> = self
            .0
            .keys()
            .filter_map(|file| file.strip_prefix(&top).ok()?.iter().next())
            .collect();
        names.dedup();
        let entry = |path: PathBuf| {
            Ok(Entry {
                kind: self.kind(&path)?,
                path,
            })
        };
        names
            .into_iter()
            .map(|name| entry(folder.join(name)))
            .collect()
    }

    fn canonical(&self, path: &Path) -> Result<PathBuf> {
        self.kind(path).map(|_| absolute(path))
    }
}

fn absolute(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::from("/");
    for component in path.components() {
        match component {
            Component::Normal(name) => resolved.push(name),
            Component::ParentDir => _ = resolved.pop(),
            _ => {}
        }
    }
    resolved
}
