//! `.helmignore`. Only the top chart's counts, and it covers the subcharts' folders too.

use dunnage_syntax::{Code, Diagnostic, Source};

use crate::Result;
use crate::glob::{Dialect, Glob};

pub(super) struct Ignore(Vec<Rule>);

struct Rule {
    glob: Glob,
    /// Unlike git's, a `!` rule excludes all that it does not match.
    is_negated: bool,
    only_folders: bool,
    /// Whether it is matched against the whole path, and not only the last name.
    is_anchored: bool,
}

impl Ignore {
    pub fn parse(file: Option<&Source>) -> Result<Ignore> {
        let mut rules = Vec::new();
        let Some(file) = file else {
            return Ok(Ignore(rules));
        };
        let mut start = 0;
        for line in file.text().split_inclusive('\n') {
            let (text, span) = (line.trim(), file.span().slice(start..start + line.len()));
            start += line.len();
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            let refuse = |message: &str| Diagnostic::error(Code::Chart, message).at(span);
            if text.contains("**") {
                return Err(refuse("Helm takes no `**` in .helmignore")
                    .help("a pattern with no `/` holds at any depth"));
            }
            let (is_negated, only_folders) = (text.starts_with('!'), text.ends_with('/'));
            let pattern = &text[usize::from(is_negated)..text.len() - usize::from(only_folders)];
            let glob = Glob::parse(
                pattern.strip_prefix('/').unwrap_or(pattern),
                Dialect::Ignore,
            );
            let glob = glob.ok_or_else(|| refuse("this pattern has an unfinished `[` or `\\`"))?;
            rules.push(Rule {
                glob,
                is_negated,
                only_folders,
                is_anchored: pattern.contains('/'),
            });
        }
        Ok(Ignore(rules))
    }

    pub fn excludes(&self, path: &str, is_folder: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let excludes = |rule: &Rule| {
            let fits = (is_folder || !rule.only_folders)
                && rule
                    .glob
                    .matches(if rule.is_anchored { path } else { name });
            fits != rule.is_negated
        };
        path.starts_with("templates/.") || self.0.iter().any(excludes)
    }
}
