//! A chart's folder. Links are followed, as Helm follows them.

use std::path::{Path, PathBuf};

use dunnage_manifest::{EntryKind, Files, gap, unreadable};
use dunnage_syntax::{Code, Diagnostic};

use super::ignore::Ignore;
use super::{File, Loader};
use crate::Result;

/// Gives the files, and a warning for each part that may be missing.
pub(super) fn read(
    loader: &mut Loader,
    files: &dyn Files,
    root: &Path,
) -> Result<(Vec<File>, Vec<Diagnostic>)> {
    let rules = root.join(".helmignore");
    let rules = files
        .kind(&rules)
        .is_ok()
        .then(|| dunnage_manifest::load(files, loader.sources, &rules))
        .transpose()?;
    let ignore = Ignore::parse(rules.as_deref())?;
    let mut walk = Walk {
        loader,
        files,
        ignore,
        open: Vec::new(),
        charts: Vec::new(),
        found: Vec::new(),
        gaps: Vec::new(),
    };
    walk.folder(root, "")?;
    Ok((walk.found, walk.gaps))
}

struct Walk<'a, 'l> {
    loader: &'a mut Loader<'l>,
    files: &'a dyn Files,
    ignore: Ignore,
    /// The real paths of the folders that are being read, and of the charts among all that were.
    open: Vec<PathBuf>,
    charts: Vec<PathBuf>,
    found: Vec<File>,
    gaps: Vec<Diagnostic>,
}

impl Walk<'_, '_> {
    /// `prefix` is the folder's path in the top chart.
    fn folder(&mut self, path: &Path, prefix: &str) -> Result<()> {
        let real = self
            .files
            .canonical(path)
            .map_err(|error| unreadable(path, &error))?;
        if self.open.contains(&real) {
            let message = format!("{} is a link to a folder that holds it", path.display());
            return Err(Diagnostic::error(Code::Chart, message)
                .help("remove it, or list it in .helmignore"));
        }
        let entries = self
            .files
            .list(path)
            .map_err(|error| unreadable(path, &error))?;
        if path_in_own_chart(prefix).is_empty()
            && entries
                .iter()
                .any(|entry| entry.path.ends_with("Chart.yaml"))
        {
            self.charts.push(real.clone());
        }
        let is_subchart = !prefix.is_empty() && path_in_own_chart(prefix).is_empty();
        if is_subchart || holds_objects(prefix) {
            self.gaps
                .extend(gap::empty_folder(path.display(), &entries));
        }
        self.open.push(real);
        for entry in entries {
            let name = format!(
                "{prefix}{}",
                entry.path.file_name().unwrap_or_default().to_string_lossy()
            );
            if self.ignore.excludes(&name, entry.kind == EntryKind::Folder) {
                continue;
            }
            let shown = entry.path.display().to_string();
            match entry.kind {
                EntryKind::File => self.file(&entry.path, name, shown)?,
                EntryKind::Folder => {
                    self.loader.admit(&shown, 0)?;
                    self.folder(&entry.path, &(name + "/"))?;
                }
                EntryKind::Other => {
                    let message =
                        format!("cannot read {shown}: it is a broken link or not a regular file");
                    return Err(Diagnostic::error(Code::Chart, message)
                        .help("remove it, or list it in .helmignore"));
                }
            }
        }
        self.open.pop();
        Ok(())
    }

    fn file(&mut self, path: &Path, name: String, shown: String) -> Result<()> {
        let bytes = self
            .files
            .read(path)
            .map_err(|error| unreadable(path, &error))?;
        self.loader.admit(&shown, bytes.len())?;
        if holds_objects(&name) && !name.ends_with("NOTES.txt") {
            self.gaps
                .extend(gap::empty_file(&shown, &String::from_utf8_lossy(&bytes)));
        }
        // Templates are not among `.Files`, so they are spared the question.
        let is_outside = !path_in_own_chart(&name).starts_with("templates/") && {
            let real = self
                .files
                .canonical(path)
                .map_err(|error| unreadable(path, &error))?;
            !self.charts.iter().any(|chart| real.starts_with(chart))
        };
        self.found.push(File {
            is_outside,
            ..File::new(name, shown, bytes)
        });
        Ok(())
    }
}

/// Partials and hidden files give no objects.
fn holds_objects(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let path = path_in_own_chart(path);
    (path.starts_with("templates/") || path.starts_with("crds/")) && !name.starts_with(['_', '.'])
}

fn path_in_own_chart(mut path: &str) -> &str {
    while let Some((_, inner)) = path
        .strip_prefix("charts/")
        .and_then(|rest| rest.split_once('/'))
    {
        path = inner;
    }
    path
}
