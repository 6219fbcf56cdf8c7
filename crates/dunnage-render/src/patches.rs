//! Applies the user's patches to all that the sources gave.

use std::path::Path;

use dunnage_helm::Hook;
use dunnage_kustomize::{Host, PatchFile};
use dunnage_manifest::{EntryKind, Object, gap};
use dunnage_syntax::{Code, Diagnostic, Node, has_errors};

use crate::chart;
use crate::context::Context;
use crate::rendered::{Item, Rendered};
use crate::request::Patch;

const HOOK: &str = "helm.sh/hook";

pub(crate) fn apply(context: &Context, rendered: &mut Rendered) {
    // A patch for an object that could not be rendered would only add a false error.
    if context.request.patches.is_empty() || has_errors(&rendered.diagnostics) {
        return;
    }
    let mut files = Vec::new();
    for patch in &context.request.patches {
        match read(context, patch) {
            Ok(file) => files.push(file),
            Err(error) => rendered.diagnostics.push(error),
        }
    }
    let host = Host {
        keeps_edits: context.journal.is_some(),
        ..Host::offline(context.sources, context.files)
    };
    let objects: Vec<&Object> = rendered.items.iter().map(Item::object).collect();
    let namespace = &context.release.namespace;
    let patched = dunnage_kustomize::apply_patches(&host, &files, &objects, namespace);
    rendered.diagnostics.extend(patched.diagnostics);

    let is_one_chart = context.has_chart_source.get() && context.request.sources.len() == 1;
    let items = std::mem::take(&mut rendered.items);
    let results = patched.objects.into_iter().zip(patched.edits);
    for (item, (object, edits)) in items.into_iter().zip(results) {
        let Some(mut object) = object else { continue };
        let input = item.object().clone();
        object.former_names = input.former_names.clone();
        let item = match item {
            Item::ChartCrd(_) => Item::ChartCrd(object),
            Item::Hook(hook) => Item::Hook(still_a_hook(hook, object, &mut rendered.diagnostics)),
            Item::Object(_) => match Hook::of(&object).filter(|_| is_one_chart) {
                Some(hook) => Item::Hook(hook),
                None => Item::Object(object),
            },
        };
        context.record(|journal| journal.add_edits(Some(&input), edits, item.object()));
        rendered.items.push(item);
    }
}

fn read(context: &Context, patch: &Patch) -> Result<PatchFile, Diagnostic> {
    let (source, folder) = match patch {
        Patch::Text { name, text } => (context.sources.add(name, text)?, None),
        Patch::File(path) => {
            let (name, bytes) = chart::read(context, path)?;
            let source = context.sources.add_bytes(name, bytes)?;
            // A command that failed may have left it so, and the apply would undo the patches.
            if let Some(empty) = gap::empty_file(source.name(), source.text()) {
                let error = Diagnostic::error(Code::InvalidPatch, &empty.message);
                return Err(error.help("restore it, or write a comment in it"));
            }
            let is_file = context.files.kind(path).ok() == Some(EntryKind::File);
            let folder = path.parent().filter(|_| is_file).map(Path::to_path_buf);
            (source, folder)
        }
    };
    for text in context.sensitive.iter().filter(|text| !text.is_empty()) {
        for (at, _) in source.text().match_indices(text) {
            let span = source.span().slice(at..at + text.len());
            context.sources.conceal(span);
        }
    }
    Ok(PatchFile { source, folder })
}

/// A patch may change when a hook runs. One that replaces all annotations does not mean to make the
/// hook a member, so the hook's own are put back.
fn still_a_hook(hook: Hook, mut object: Object, diagnostics: &mut Vec<Diagnostic>) -> Hook {
    let had = hook.object.root.at(&["metadata", "annotations"]);
    if object.annotation(HOOK).is_none() {
        let entries = had.map_or(&[][..], Node::entries).iter();
        for (key, value) in entries.filter(|(key, _)| key.name.starts_with(HOOK)) {
            let path = ["metadata", "annotations", &key.name];
            if object.root.at(&path).is_none() {
                object.root.set_at(&path, value.clone());
            }
        }
    }
    if let Some(patched) = Hook::of(&object) {
        return patched;
    }
    if let Some(events) = object.root.at(&["metadata", "annotations", HOOK]) {
        let message = format!("a patch gives {} an unknown hook event", object.subject());
        diagnostics.push(Diagnostic::error(Code::InvalidPatch, message).at(events.span));
    }
    Hook { object, ..hook }
}
