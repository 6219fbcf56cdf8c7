//! A chart's `.tgz`. It is unpacked in memory, so nothing in it can touch the disk.

use std::io::{self, Read};

use dunnage_syntax::{Code, Diagnostic};
use dunnage_template::clean_path;
use flate2::bufread::MultiGzDecoder;

use super::{File, Loader, too_large};
use crate::Result;

pub(super) fn read(loader: &mut Loader, name: &str, bytes: &[u8]) -> Result<Vec<File>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Err(Diagnostic::error(
            Code::Chart,
            format!("{name} is not a chart archive: it is not gzipped"),
        ));
    }
    // Headers count too, or a long name could be of any size.
    let allowance = loader.bytes_left;
    let mut archive = tar::Archive::new(MultiGzDecoder::new(bytes).take(allowance as u64 + 1));
    let files = entries(loader, name, &mut archive);
    // The checksum comes last. What follows it is no part of the archive.
    let mut rest = archive.into_inner();
    let ending = if files.is_ok() {
        io::copy(&mut rest, &mut io::sink()).err()
    } else {
        None
    };
    if rest.limit() == 0 {
        return Err(too_large(name));
    }
    loader.bytes_left = loader.bytes_left.min(rest.limit() as usize - 1);
    match ending.filter(|error| error.to_string().contains("checksum")) {
        Some(error) => Err(damaged(name, &error)),
        None => files,
    }
}

fn damaged(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(
        Code::Chart,
        format!("the archive {name} is damaged: {:.200}", error.to_string()),
    )
}

fn entries(
    loader: &mut Loader,
    name: &str,
    archive: &mut tar::Archive<impl Read>,
) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for entry in archive.entries().map_err(|error| damaged(name, &error))? {
        let mut entry = entry.map_err(|error| damaged(name, &error))?;
        loader.admit(name, usize::try_from(entry.size()).unwrap_or(usize::MAX))?;
        let kind = entry.header().entry_type();
        let stored = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        if kind.is_dir() || kind.is_pax_global_extensions() || stored.ends_with('/') {
            continue;
        }
        let refuse = |fault: &str| {
            Diagnostic::error(
                Code::Chart,
                format!("the archive {name} holds `{stored:.200}`, {fault}"),
            )
        };
        if kind.is_symlink() || kind.is_hard_link() {
            return Err(refuse("which is a link")
                .help("`helm package` stores the file that a link leads to"));
        }
        let path = clean_path(stored.split_once('/').map_or("", |(_, inside)| inside));
        if matches!(path.split('/').next(), Some("" | "." | ".."))
            || stored.starts_with('/')
            || stored.starts_with("../")
        {
            return Err(refuse("which is outside the chart's folder"));
        }
        let mut bytes = Vec::with_capacity(entry.size() as usize);
        entry
            .read_to_end(&mut bytes)
            .map_err(|error| damaged(name, &error))?;
        if bytes.len() as u64 != entry.size() {
            return Err(damaged(name, &io::ErrorKind::UnexpectedEof.into()));
        }
        files.push(File::new(path.clone(), format!("{name}/{path}"), bytes));
    }
    Ok(files)
}
