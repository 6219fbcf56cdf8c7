//! A file of cases is plain text. `== title` starts a case, and `-- path` starts one of its files.
//! Every case also has the files of `base.txt`, and is built from its top folder.

use std::path::Path;

use dunnage_kustomize::{Built, Host, Root};
use dunnage_manifest::Disk;
use dunnage_syntax::yaml::{self, Dialect};
use dunnage_syntax::{Node, Palette, Place, Sources, Span};
use dunnage_testkit::{TempDir, folder, run, tool};

pub struct Case {
    pub title: &'static str,
    pub files: Vec<(&'static str, String)>,
}

pub fn cases(text: &'static str) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for line in text.lines() {
        if let Some(title) = line.strip_prefix("== ") {
            cases.push(Case {
                title,
                files: Vec::new(),
            });
        } else if let Some(path) = line.strip_prefix("-- ") {
            cases
                .last_mut()
                .expect("a title comes first")
                .files
                .push((path, String::new()));
        } else {
            let (_, content) = cases
                .last_mut()
                .and_then(|case| case.files.last_mut())
                .expect("a path comes first");
            content.extend([line, "\n"]);
        }
    }
    assert!(!cases.is_empty());
    cases
}

/// Runs every case, and reports all that fail.
pub fn judge(text: &'static str, verdict: impl Fn(&Case, &Build) -> Result<(), String>) {
    let base = cases(include_str!("base.txt")).remove(0).files;
    let failure = |case: &Case| {
        let problem = verdict(
            case,
            &Build::of(&[base.clone(), case.files.clone()].concat()),
        )
        .err()?;
        Some(format!("== {}\n{problem}", case.title))
    };
    let failures: Vec<String> = cases(text).iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

pub struct Build {
    pub folder: TempDir,
    pub sources: Sources,
    pub output: Built,
}

impl Build {
    pub fn of(files: &[(&str, impl AsRef<[u8]>)]) -> Build {
        Build::in_folder(folder(files))
    }

    pub fn in_folder(folder: TempDir) -> Build {
        // Remote bases and charts are tested through the binary, which has the real means for them.
        let sources = Sources::new();
        let output =
            dunnage_kustomize::build(&Host::offline(&sources, &Disk), Root::Folder(folder.path()));
        Build {
            folder,
            sources,
            output,
        }
    }

    /// What real kustomize makes of the same folder.
    pub fn reference(&self) -> Result<Vec<Node>, String> {
        let text = run(tool("kustomize").arg("build").arg(self.folder.path()), "")?;
        Ok(yaml::parse(&text, Span::NONE, Dialect::Kubectl).documents)
    }

    /// `path:line`, from the top folder.
    pub fn line(&self, place: &Place) -> String {
        let path = Path::new(place.file());
        format!(
            "{}:{}",
            path.strip_prefix(self.folder.path())
                .unwrap_or(path)
                .display(),
            place.line
        )
    }

    /// The diagnostics as a user sees them.
    pub fn said(&self) -> String {
        self.output
            .diagnostics
            .iter()
            .map(|it| it.report(&self.sources).human(Palette::Plain))
            .collect()
    }
}
