//! A kustomization's folder: which files it may read, and which other folders it may include.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use dunnage_manifest::{EntryKind, gap};
use dunnage_syntax::url::redacted_if_url;
use dunnage_syntax::{Code, Diagnostic, Remedy, Source, Span};

use crate::context::Context;
use crate::error::{Result, placed};
use crate::fields::{Quoted, Text, suggesting};
use crate::host::LoadRestrictor;
use crate::repository::{Repository, is_http};

/// The names that a kustomization file may have.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Where the outermost kustomization is.
#[derive(Clone, Copy, Debug)]
pub enum Root<'a> {
    Folder(&'a Path),
    Repository(&'a Repository),
}

pub struct Folder<'a> {
    pub context: &'a Context<'a>,
    /// With links resolved.
    real: PathBuf,
    /// As diagnostics name it.
    shown: PathBuf,
    /// The top of the git checkout that it lies in.
    checkout: Option<Rc<Path>>,
    parent: Option<&'a Folder<'a>>,
    /// The line of the parent's kustomization that names it.
    pub entry: Span,
}

impl<'a> Folder<'a> {
    pub fn root(context: &'a Context<'a>, root: Root) -> Result<Folder<'a>> {
        match root {
            Root::Repository(repository) => {
                Folder::check_out(context, repository, None, Span::NONE)
            }
            Root::Folder(path) => {
                let real = context.host.files.canonical(path);
                let real =
                    real.map_err(|error| unreadable(&path.to_string_lossy(), &error, Span::NONE))?;
                Ok(Folder {
                    context,
                    real,
                    shown: tidy(path),
                    checkout: None,
                    parent: None,
                    entry: Span::NONE,
                })
            }
        }
    }

    /// The folder or repository that an entry of `resources` or `components` names.
    pub fn open(&'a self, entry: &Text) -> Result<Folder<'a>> {
        self.context
            .budget
            .enter(self.lineage().count(), entry.span)?;
        let folder = match Repository::parse(entry) {
            Some(repository) => {
                Folder::check_out(self.context, &repository, Some(self), entry.span)?
            }
            None if Path::new(&**entry).has_root() => {
                return Err(restricted(
                    format!(
                        "the folder {} must be given by a relative path",
                        Quoted(entry)
                    ),
                    entry,
                ));
            }
            None => {
                let (real, shown) = (self.resolve(entry)?, self.shown_path(entry));
                if self
                    .checkout
                    .as_ref()
                    .is_some_and(|top| !real.starts_with(top))
                {
                    return Err(restricted(
                        format!("{} is outside the git repository", Quoted(entry)),
                        entry,
                    ));
                }
                Folder {
                    real,
                    shown,
                    checkout: self.checkout.clone(),
                    parent: Some(self),
                    entry: entry.span,
                    ..*self
                }
            }
        };
        match self
            .lineage()
            .position(|earlier| earlier.real.starts_with(&folder.real))
        {
            Some(distance) => Err(self.cycle(&folder, distance)),
            None => Ok(folder),
        }
    }

    fn check_out(
        context: &'a Context<'a>,
        repository: &Repository,
        parent: Option<&'a Folder<'a>>,
        entry: Span,
    ) -> Result<Folder<'a>> {
        let url = redacted_if_url(&repository.url);
        let top = context
            .host
            .remote
            .checkout(repository)
            .map_err(|error| placed(error, entry))?;
        let shown = PathBuf::from(format!("{url}/{}", repository.folder));
        let resolve = |path: &Path| {
            context
                .host
                .files
                .canonical(path)
                .map_err(|error| unreadable(&shown.to_string_lossy(), &error, entry))
        };
        let (top, real) = (resolve(&top)?, resolve(&top.join(&repository.folder))?);
        if !real.starts_with(&top) {
            let message = format!(
                "{} leads out of the repository {url}",
                Quoted(&repository.folder)
            );
            return Err(Diagnostic::error(Code::LoadRestriction, message).at(entry));
        }
        Ok(Folder {
            context,
            real,
            shown,
            checkout: Some(top.into()),
            parent,
            entry,
        })
    }

    fn lineage(&self) -> impl Iterator<Item = &Folder<'a>> {
        std::iter::successors(Some(self), |folder| folder.parent)
    }

    fn cycle(&self, repeated: &Folder, distance: usize) -> Diagnostic {
        let mut chain: Vec<&Folder> = self.lineage().take(distance + 1).collect();
        chain.reverse();
        let names: Vec<String> = chain
            .iter()
            .chain([&repeated])
            .map(|folder| folder.name())
            .collect();
        let mut error = Diagnostic::error(
            Code::Cycle,
            format!("kustomizations form a cycle: {}", names.join(" -> ")),
        );
        for (folder, name) in chain.iter().zip(&names).skip(1) {
            error = error.related(format!("{name} is included here"), folder.entry);
        }
        if chain
            .first()
            .is_some_and(|first| first.real != repeated.real)
        {
            error = error.help("a kustomization cannot include a folder that holds it, or that holds one of its users");
        }
        error.at(repeated.entry)
    }

    fn name(&self) -> String {
        if self.shown.as_os_str().is_empty() {
            ".".to_owned()
        } else {
            self.shown.display().to_string()
        }
    }

    /// The last part of the folder's real path.
    pub fn base_name(&self) -> String {
        self.real
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// The name of the one kustomization file here.
    pub fn kustomization_file(&self) -> Result<&'static str> {
        let mut found = FILE_NAMES
            .into_iter()
            .filter(|name| self.kind(name) == Some(EntryKind::File));
        let problem = match (found.next(), found.next()) {
            (Some(name), None) => return Ok(name),
            (Some(first), Some(second)) => {
                format!("has two kustomization files, {first} and {second}")
            }
            (None, _) if self.kind(".") != Some(EntryKind::Folder) => "is not a folder".to_owned(),
            (None, _) => "has no kustomization.yaml".to_owned(),
        };
        Err(Diagnostic::error(
            Code::InvalidKustomization,
            format!("{} {problem}", self.name()),
        )
        .at(self.entry))
    }

    pub fn kind(&self, path: &str) -> Option<EntryKind> {
        self.context.host.files.kind(&self.join(path)).ok()
    }

    pub fn join(&self, path: &str) -> PathBuf {
        tidy(&self.real.join(path))
    }

    /// A path that reaches the same folder, and that reads well in diagnostics where one does.
    pub fn readable_path(&self, path: &Text) -> Result<PathBuf> {
        let (real, shown) = (self.resolve(path)?, self.shown_path(path));
        if self
            .checkout
            .as_ref()
            .is_some_and(|top| !real.starts_with(top))
        {
            return Err(restricted(
                format!("{} is outside the git repository", Quoted(path)),
                path,
            ));
        }
        let is_same = self.checkout.is_none()
            && self
                .context
                .host
                .files
                .canonical(&shown)
                .is_ok_and(|resolved| resolved == real);
        Ok(if is_same { shown } else { real })
    }

    /// A text file or a URL, as a source.
    pub fn text(&self, path: &Text) -> Result<Arc<Source>> {
        let (key, name) = if is_http(path) {
            (PathBuf::from(&**path), redacted_if_url(path))
        } else {
            (
                self.permitted(path)?,
                self.shown_path(path).display().to_string(),
            )
        };
        let known = self.context.texts.borrow().get(&key).cloned();
        let source = match known {
            Some(source) => source,
            None => {
                let source = self
                    .context
                    .host
                    .sources
                    .add_bytes(name, self.read(path, &key)?);
                let source = source.map_err(|error| placed(error, path.span))?;
                self.context.texts.borrow_mut().insert(key, source.clone());
                source
            }
        };
        self.context.budget.spend(source.text().len(), path.span)?;
        Ok(source)
    }

    /// Notes a file that is empty, if the loss of its content could remove objects. Git vouches for
    /// a checkout's files.
    pub fn note_if_empty(&self, file: &Source, entry: &Text) {
        let gap = gap::empty_file(file.name(), file.text()).map(|gap| gap.at(entry.span));
        let mut gaps = self.context.gaps.borrow_mut();
        if let Some(gap) = gap.filter(|gap| self.checkout.is_none() && !gaps.contains(gap)) {
            gaps.push(gap);
        }
    }

    /// A file or a URL, byte for byte.
    pub fn bytes(&self, path: &Text) -> Result<Vec<u8>> {
        let bytes = self.read(
            path,
            &if is_http(path) {
                PathBuf::new()
            } else {
                self.permitted(path)?
            },
        )?;
        self.context.budget.spend(bytes.len(), path.span)?;
        Ok(bytes)
    }

    fn read(&self, path: &Text, real: &Path) -> Result<Vec<u8>> {
        if is_http(path) {
            return self
                .context
                .host
                .remote
                .download(path)
                .map_err(|error| placed(error, path.span));
        }
        let files = self.context.host.files;
        let read = files.kind(real).and_then(|kind| match kind {
            EntryKind::File => files.read(real),
            EntryKind::Folder => Err(io::Error::other("it is a folder")),
            EntryKind::Other => Err(io::Error::other("it is not a regular file")),
        });
        read.map_err(|error| unreadable(path, &error, path.span))
    }

    /// The real path of a file that this kustomization may read.
    pub fn permitted(&self, path: &Text) -> Result<PathBuf> {
        let real = self.resolve(path)?;
        let is_free =
            self.context.host.load_restrictor == LoadRestrictor::None && self.checkout.is_none();
        if is_free || real.starts_with(&self.real) {
            return Ok(real);
        }
        let message = format!(
            "{} is not in or below the kustomization's folder, {}",
            Quoted(path),
            self.name()
        );
        Err(match self.checkout {
            Some(_) => restricted(message, path),
            None => restricted(message, path).remedy(Remedy::LiftLoadRestriction),
        })
    }

    fn resolve(&self, path: &Text) -> Result<PathBuf> {
        if path.is_empty() {
            return Err(crate::fields::invalid("a path cannot be empty", path.span));
        }
        let (files, joined) = (self.context.host.files, self.join(path));
        files.canonical(&joined).map_err(|error| {
            let error = unreadable(path, &error, path.span);
            let siblings = joined
                .parent()
                .and_then(|parent| files.list(parent).ok())
                .unwrap_or_default();
            let names = siblings
                .iter()
                .filter_map(|sibling| sibling.path.file_name()?.to_str());
            let wanted = joined.file_name().unwrap_or_default().to_string_lossy();
            suggesting(error, &wanted, names.filter(|name| *name != wanted))
        })
    }

    fn shown_path(&self, path: &str) -> PathBuf {
        match self
            .shown
            .to_str()
            .and_then(|shown| shown.split_once("://"))
            .filter(|_| self.checkout.is_some())
        {
            Some((scheme, rest)) => format!(
                "{scheme}://{}",
                crate::slash_path::clean(&format!("{rest}/{path}"))
            )
            .into(),
            None => tidy(&self.shown.join(path)),
        }
    }
}

/// Resolves `.` and `..` by the path's text alone, as kustomize does before it follows links.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            Component::ParentDir if tidy.has_root() => {}
            other => tidy.push(other),
        }
    }
    tidy
}

fn restricted(message: String, path: &Text) -> Diagnostic {
    Diagnostic::error(Code::LoadRestriction, message).at(path.span)
}

fn unreadable(path: &str, error: &io::Error, span: Span) -> Diagnostic {
    match error.kind() {
        io::ErrorKind::FileTooLarge => Diagnostic::source_too_large(path),
        io::ErrorKind::NotFound => Diagnostic::error(
            Code::MissingFile,
            format!("{} does not exist", Quoted(path)),
        ),
        _ => Diagnostic::error(Code::Io, format!("cannot read {}: {error}", Quoted(path))),
    }
    .at(span)
}
