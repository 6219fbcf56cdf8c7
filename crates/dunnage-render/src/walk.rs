//! Decides what a source is, and searches folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dunnage_manifest::{EntryKind, gap};
use dunnage_syntax::{Code, Diagnostic, Source};

use crate::context::Context;
use crate::rendered::{Item, Rendered};
use crate::source_name::{is_url, public_name};
use crate::{chart, kustomization};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub(crate) fn source(context: &Context, source: &Path, out: &mut Rendered) {
    let text = source.to_string_lossy();
    let kind = context.files.kind(source).ok();
    if context.request.chart.only_charts {
        chart::render(context, source, out);
    } else if kind == Some(EntryKind::Folder) && !context.request.chart.has_repository() {
        folder(context, source, &mut HashSet::new(), out);
    } else if chart::is_reference(context, &text, kind) {
        chart::render(context, source, out);
    } else if kind.is_none() && kustomization::is_git_url(&text) {
        kustomization::render(context, source, out);
    } else if kind.is_none() && is_url(&text) {
        let loaded = dunnage_fetch::url(&text)
            .and_then(|bytes| context.sources.add_bytes(public_name(source), bytes));
        manifests(context, loaded, out);
    } else if kind == Some(EntryKind::File) && kustomization::is_marker(source) {
        let parent = source
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty());
        kustomization::render(context, parent.unwrap_or(Path::new(".")), out);
    } else {
        let name = if text == "-" {
            Path::new(crate::local::STANDARD_INPUT)
        } else {
            source
        };
        manifests(
            context,
            dunnage_manifest::load(context.files, context.sources, name),
            out,
        );
    }
}

/// `visited` holds the folders already read, which links may lead back to.
fn folder(context: &Context, path: &Path, visited: &mut HashSet<PathBuf>, out: &mut Rendered) {
    let listed = context.files.canonical(path).and_then(|real| {
        if visited.insert(real) {
            context.files.list(path).map(Some)
        } else {
            Ok(None)
        }
    });
    let entries = match listed {
        Ok(Some(entries)) => entries,
        Ok(None) => return,
        Err(error) => {
            let message = format!("cannot read the folder {}: {error}", path.display());
            return out
                .diagnostics
                .push(Diagnostic::error(Code::Unreadable, message));
        }
    };
    // A chart may be a kustomization's base, but never the other way round.
    if entries
        .iter()
        .any(|entry| kustomization::is_marker(&entry.path))
    {
        return kustomization::render(context, path, out);
    }
    if entries
        .iter()
        .any(|entry| entry.path.ends_with("Chart.yaml"))
    {
        return chart::render(context, path, out);
    }
    // A source that is empty as a whole is reported as such.
    if visited.len() > 1 {
        out.gaps.extend(gap::empty_folder(path.display(), &entries));
    }
    for entry in entries {
        let extension = entry.path.extension().unwrap_or_default();
        if entry
            .path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        {
            continue;
        } else if entry.kind == EntryKind::Folder {
            folder(context, &entry.path, visited, out);
        } else if !EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
        {
            if entry.kind == EntryKind::Other && context.files.kind(&entry.path).is_err() {
                out.gaps.push(gap::broken_link(entry.path.display()));
            }
        } else if entry.kind == EntryKind::File {
            let loaded = dunnage_manifest::load(context.files, context.sources, &entry.path);
            if let Ok(file) = &loaded {
                out.gaps.extend(gap::empty_file(file.name(), file.text()));
            }
            manifests(context, loaded, out);
        } else {
            // Passing over a broken link would prune its objects.
            let message = format!(
                "cannot read {}: it is a broken link or not a regular file",
                entry.path.display()
            );
            out.diagnostics
                .push(Diagnostic::error(Code::Unreadable, message));
        }
    }
}

fn manifests(context: &Context, loaded: Result<Arc<Source>, Diagnostic>, out: &mut Rendered) {
    match loaded {
        Ok(source) => {
            let read = dunnage_manifest::read(context.sources, &source);
            out.gaps
                .extend(gap::ignored_text(source.name(), &read.diagnostics));
            out.items.extend(read.objects.into_iter().map(Item::Object));
            out.diagnostics.extend(read.diagnostics);
        }
        Err(diagnostic) => out.diagnostics.push(diagnostic),
    }
}
