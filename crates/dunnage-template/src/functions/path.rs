//! Paths with forward slashes. The `os` forms are the same, so that a chart renders alike on every
//! system.

use super::Function;
use super::Param::Str;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::new("base", &[Str], |_, args| {
        let path = args.string(0);
        let root = if path.is_empty() { "." } else { "/" };
        Ok(path
            .rsplit('/')
            .find(|part| !part.is_empty())
            .unwrap_or(root)
            .into())
    })
    .also(&["osBase"]),
    Function::new("dir", &[Str], |_, args| {
        Ok(clean_path(args.string(0).trim_end_matches(|letter| letter != '/')).into())
    })
    .also(&["osDir"]),
    Function::new("clean", &[Str], |_, args| {
        Ok(clean_path(&args.string(0)).into())
    })
    .also(&["osClean"]),
    Function::new("ext", &[Str], |_, args| {
        let path = args.string(0);
        Ok(path
            .rfind(['.', '/'])
            .map(|at| &path[at..])
            .filter(|end| end.starts_with('.'))
            .unwrap_or("")
            .into())
    })
    .also(&["osExt"]),
    Function::new("isAbs", &[Str], |_, args| {
        Ok(args.text(0).starts_with(b"/").into())
    })
    .also(&["osIsAbs"]),
];

/// Go's `path.Clean`: the shortest path that means the same, judging by its text alone.
pub fn clean_path(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if !root.is_empty() || parts.last().is_some_and(|&last| last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    if parts.is_empty() && root.is_empty() {
        ".".into()
    } else {
        root.to_owned() + &parts.join("/")
    }
}
