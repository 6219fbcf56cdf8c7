//! Checkouts, made by the `git` program so that the user's keys, helpers and `insteadOf` rules all
//! work.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use dunnage_syntax::Diagnostic;
use dunnage_syntax::url::{redacted, redacted_if_url};
use tempfile::TempDir;

use crate::cache::{Cache, Digest, Shelf};
use crate::error::{Result, failure};

const MAX_DURATION: Duration = Duration::from_secs(600);

/// Set for a git hook, they would turn our commands on the user's own repository.
const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Clone, Copy, Debug)]
pub struct GitQuery<'a> {
    /// An `https`, `http`, `ssh`, `git` or `file` URL, or `user@host:path`.
    pub url: &'a str,
    /// A branch, a tag or a full commit hash. Without one, the repository's `HEAD`.
    pub reference: Option<&'a str>,
    pub submodules: bool,
}

#[derive(Default)]
pub(crate) struct Checkouts(Mutex<Made>);

#[derive(Default)]
struct Made {
    by_query: HashMap<Digest, PathBuf>,
    /// Those that the cache could not take.
    temporary: Vec<TempDir>,
}

impl Checkouts {
    pub fn get(&self, cache: &Cache, query: &GitQuery) -> Result<PathBuf> {
        query.check()?;
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = query.key(query.wanted());
        if let Some(folder) = made.by_query.get(&key) {
            return Ok(folder.clone());
        }
        let shelf = cache.folder(Shelf::Checkouts);
        let scratch = shelf
            .as_ref()
            .and_then(|shelf| TempDir::new_in(shelf).ok())
            .map_or_else(TempDir::new, Ok);
        let scratch = scratch
            .map_err(|error| query.failure(&format!("there is no folder to put it in: {error}")))?;
        let git = Git {
            query,
            folder: scratch.path(),
        };
        let place = |object: &str| Some(shelf.as_ref()?.join(query.key(object).hex()));
        let cached = git
            .advertised()?
            .and_then(|object| place(&object))
            .filter(|folder| folder.is_dir());
        let folder = match cached {
            Some(folder) => folder,
            None => match place(&git.fetch()?) {
                // If the move fails, another process may have been first.
                Some(folder) if std::fs::rename(&scratch, &folder).is_ok() || folder.is_dir() => {
                    folder
                }
                _ => {
                    let folder = scratch.path().to_owned();
                    made.temporary.push(scratch);
                    folder
                }
            },
        };
        made.by_query.insert(key, folder.clone());
        Ok(folder)
    }
}

impl GitQuery<'_> {
    fn wanted(&self) -> &str {
        self.reference
            .filter(|reference| !reference.is_empty())
            .unwrap_or("HEAD")
    }

    fn key(&self, version: &str) -> Digest {
        Digest::of_parts(&[
            self.url,
            version,
            if self.submodules { "submodules" } else { "" },
        ])
    }

    /// Refuses what git or ssh could take for an option, a refspec, or a program to run.
    fn check(&self) -> Result<()> {
        let (scheme, rest) = self.url.split_once("://").unwrap_or(("", self.url));
        let is_known = match scheme {
            "" => rest
                .split_once(':')
                .is_some_and(|(host, path)| !host.contains('/') && !path.starts_with([':', '-'])),
            _ => ["https", "http", "ssh", "git", "file"].contains(&scheme),
        };
        if !is_known
            || rest.starts_with('-')
            || rest.contains("@-")
            || rest.contains(char::is_control)
        {
            return Err(self.failure("this is not an https, http, ssh, git or file URL"));
        }
        let is_special = |letter: char| letter.is_control() || " :*?[\\^~".contains(letter);
        if self.wanted().starts_with(['-', '+']) || self.wanted().contains(is_special) {
            return Err(self.failure("this is not the name of a branch, a tag or a commit"));
        }
        Ok(())
    }

    fn failure(&self, reason: &str) -> Diagnostic {
        failure(format!(
            "cannot check out {:?} of {}: {reason}",
            self.wanted(),
            redacted(self.url)
        ))
    }
}

struct Git<'a> {
    query: &'a GitQuery<'a>,
    folder: &'a Path,
}

impl Git<'_> {
    /// The object that the reference stands for now. A commit's hash needs no question to the
    /// server.
    fn advertised(&self) -> Result<Option<String>> {
        let wanted = self.query.wanted();
        if matches!(wanted.len(), 40 | 64) && wanted.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Some(wanted.to_ascii_lowercase()));
        }
        let listing = self.run(&["ls-remote", "--", self.query.url, wanted])?;
        let object_of = |name: String| {
            listing
                .lines()
                .find_map(|line| line.strip_suffix(&name).map(str::to_owned))
        };
        Ok(["", "refs/", "refs/tags/", "refs/heads/"]
            .iter()
            .find_map(|folder| object_of(format!("\t{folder}{wanted}"))))
    }

    /// Fills the folder, and gives the object that was fetched.
    fn fetch(&self) -> Result<String> {
        self.run(&["init", "--quiet", "--template="])?;
        // Submodules with relative URLs start from this remote.
        self.run(&["remote", "add", "--", "origin", self.query.url])?;
        self.run(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--",
            "origin",
            self.query.wanted(),
        ])?;
        self.run(&["checkout", "--quiet", "FETCH_HEAD", "--"])?;
        if self.query.submodules && self.folder.join(".gitmodules").exists() {
            self.run(&["submodule", "--quiet", "update", "--init", "--recursive"])?;
        }
        let object = self.run(&["rev-parse", "FETCH_HEAD"])?;
        // Its configuration holds the URL, and so perhaps a password.
        std::fs::remove_dir_all(self.folder.join(".git"))
            .map_err(|error| self.query.failure(&error.to_string()))?;
        Ok(object.trim().to_owned())
    }

    fn run(&self, args: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        git.current_dir(self.folder).stdin(Stdio::null());
        for setting in [
            "core.autocrlf=false",
            "core.hooksPath=/dev/null",
            "gc.auto=0",
            "maintenance.auto=false",
        ] {
            git.args(["-c", setting]);
        }
        for name in REPOSITORY_VARIABLES {
            git.env_remove(name);
        }
        if !io::stderr().is_terminal() {
            git.env("GIT_TERMINAL_PROMPT", "0");
        }
        match finish(git.args(args)) {
            Ok((status, output, _)) if status.success() => Ok(output),
            Ok((status, _, complaint)) => {
                let lines: Vec<String> = complaint
                    .lines()
                    .filter(|line| !line.is_empty())
                    .take(4)
                    .map(without_logins)
                    .collect();
                let error = self.query.failure(&if lines.is_empty() {
                    status.to_string()
                } else {
                    lines.join("; ")
                });
                let is_unknown = complaint.contains("find remote ref");
                Err(if is_unknown {
                    error.help("name a branch, a tag, or a commit by its full hash")
                } else {
                    error
                })
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(self
                .query
                .failure("the `git` program is not on PATH")
                .help("install git")),
            Err(error) => Err(self.query.failure(&format!("git failed: {error}"))),
        }
    }
}

/// Runs a command within the time limit. Its output goes to files, which unlike pipes need no
/// reader meanwhile.
fn finish(command: &mut Command) -> io::Result<(ExitStatus, String, String)> {
    let (output, complaint) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command
        .stdout(output.try_clone()?)
        .stderr(complaint.try_clone()?)
        .spawn()?;
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if start.elapsed() > MAX_DURATION => {
                child.kill()?;
                child.wait()?;
                return Err(io::ErrorKind::TimedOut.into());
            }
            None => std::thread::sleep(
                (start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)),
            ),
        }
    };
    let text = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind()
            .and_then(|()| file.read_to_end(&mut bytes))
            .map(|_| String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok((status, text(output)?, text(complaint)?))
}

/// git hides a password in its messages, but not a token that stands as the user's name.
fn without_logins(line: &str) -> String {
    let words = line.trim_start_matches("fatal: ").split(' ');
    words.map(redacted_if_url).collect::<Vec<_>>().join(" ")
}
