//! Reads a kubeconfig's file, and writes a login's new tokens back to it.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use dunnage_syntax::{Node, Sources, json, yaml};

pub(super) fn read(path: &Path) -> Result<Node, String> {
    let mut file = File::open(path).map_err(|error| error.to_string())?;
    // Another run may be writing tokens. A pipe cannot be locked, and has no such writer.
    _ = file.lock_shared();
    parse(contents(&mut file).map_err(|error| error.to_string())?)
}

/// An error says only where the mistake is, because the parser's own message may quote a
/// credential.
pub(super) fn parse(bytes: Vec<u8>) -> Result<Node, String> {
    let sources = Sources::new();
    let source = sources
        .add_bytes("it", bytes)
        .map_err(|error| error.message.clone())?;
    let parsed = yaml::parse(source.text(), source.span(), yaml::Dialect::Kubectl);
    let root = parsed.documents.into_iter().next().unwrap_or(Node::NULL);
    let mistake = match parsed.diagnostics.iter().find(|found| found.is_error()) {
        Some(error) => error.span,
        None if root.is_null() || root.as_map().is_some() => return Ok(root),
        None => root.span,
    };
    Err(match sources.place(mistake) {
        Some(place) => format!(
            "it is not a valid kubeconfig at line {}, column {}",
            place.line, place.column
        ),
        None => "it is not a valid kubeconfig".to_owned(),
    })
}

fn contents(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().ok();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// One user of a kubeconfig file that no other run of ours reads or writes meanwhile.
pub(crate) struct LockedUser {
    file: File,
    name: String,
}

impl LockedUser {
    /// Fails if the file cannot be written.
    pub(crate) fn open(path: &Path, name: &str) -> io::Result<LockedUser> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = OpenOptions::new().read(true).write(true).open(path)?;
        // Some network file systems have no locks.
        _ = file.lock();
        let name = name.to_owned();
        Ok(LockedUser { file, name })
    }

    /// A setting of the user's `auth-provider`, as the file has it now.
    pub(crate) fn setting(&mut self, key: &str) -> Option<String> {
        let mut root = parse(contents(&mut self.file).ok()?).ok()?;
        let value = provider_config(&mut root, &self.name)?.str_at(&[key])?;
        Some(value.to_owned()).filter(|value| !value.is_empty())
    }

    /// Writes in place, as kubectl does, so that links, owners and permissions stay.
    pub(crate) fn store(&mut self, settings: &[(&str, &str)]) -> io::Result<()> {
        let before = contents(&mut self.file)?;
        let is_json = before.trim_ascii_start().starts_with(b"{");
        let mut root = parse(before).map_err(io::Error::other)?;
        let config = provider_config(&mut root, &self.name)
            .ok_or_else(|| io::Error::other("its user is gone"))?;
        for (key, value) in settings {
            config.set_at(&[key], *value);
        }
        let after = if is_json {
            json::to_string_pretty(&root) + "\n"
        } else {
            yaml::to_string(&root)
        };
        self.file.rewind()?;
        self.file.write_all(after.as_bytes())?;
        self.file.set_len(after.len() as u64)
    }
}

fn provider_config<'a>(root: &'a mut Node, user: &str) -> Option<&'a mut Node> {
    let mut users = root.get_mut("users")?.as_list_mut()?.iter_mut();
    let entry = users.find(|entry| entry.str_at(&["name"]) == Some(user))?;
    entry.at_mut(&["user", "auth-provider", "config"])
}
