//! References to objects that the sources lack, while they have one of nearly that name.

use std::cell::LazyCell;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::members;
use super::sites::{Reference, Target, references};
use super::slips::SlipIndex;
use super::suspicion::{Sought, Suspicion};
use super::workload::Located;

/// Kustomize ends a generated name with a dash and ten of these.
const HASH_LETTERS: &str = "2456789bcdfghkmt";

/// Who names each target.
struct Uses<'a> {
    /// The first object that names it, and whether another does too.
    referrers: FxHashMap<Target<'a>, (*const Object, bool)>,
    /// Each target, with each list in which an item names it.
    lists: FxHashSet<(Target<'a>, *const Object, &'a [Step])>,
}

pub(super) fn check(
    objects: &[Located],
    is_made_elsewhere: &dyn Fn(&str) -> bool,
) -> Vec<Suspicion> {
    let targets = || (objects.iter()).filter_map(|each| Some((Target::of(each)?, each.object)));
    let present: FxHashMap<Target, &Object> = targets().collect();
    let all: Vec<Reference> = objects.iter().copied().flat_map(references).collect();
    let by_name = LazyCell::new(|| {
        SlipIndex::new(targets().flat_map(|(target, object)| {
            let scope = (target.kind, target.namespace);
            // Kustomize renames only the references that are spelt right.
            let former = object.former_names.iter().map(String::as_str);
            let names = former.chain([target.name]).chain(without_hash(target.name));
            names.map(move |name| (scope, name, target))
        }))
    });
    let by_namespace = LazyCell::new(|| {
        let entry = |(target, _)| {
            let Target { kind, name, .. } = target;
            ((kind, name), target.namespace, target)
        };
        SlipIndex::new(targets().map(entry))
    });
    let uses = LazyCell::new(|| Uses::of(&all));

    let mut found = Vec::new();
    for reference in &all {
        let target = reference.target;
        if let Some(object) = present.get(&target) {
            found.extend(members::named_by(reference, object));
            continue;
        }
        if target.is_built_in() {
            continue;
        }
        let names = by_name.near((target.kind, target.namespace), target.name);
        let mut near: Vec<_> = (names.into_iter())
            .map(|near| (reference.name_key, near))
            .collect();
        if reference.holder.text("namespace").is_some() {
            let namespaces = by_namespace.near((target.kind, target.name), target.namespace);
            near.extend(namespaces.into_iter().map(|near| ("namespace", near)));
        }
        near.retain(|(_, (_, meant))| {
            members::could_serve(reference, present[meant]) && !uses.tell_apart(reference, *meant)
        });
        if let Some(&(key, (spelling, meant))) = near.first()
            && !is_made_elsewhere(target.name)
        {
            found.push(dangling(reference, key, spelling, present[&meant]));
        }
    }
    found
}

impl<'a> Uses<'a> {
    fn of(all: &'a [Reference<'a>]) -> Uses<'a> {
        let (mut referrers, mut lists) = (FxHashMap::default(), FxHashSet::default());
        for reference in all {
            let from: *const Object = reference.from.object;
            let (first, has_others) = referrers.entry(reference.target).or_insert((from, false));
            *has_others |= *first != from;
            lists.extend(list_of(reference).map(|list| (reference.target, from, list)));
        }
        Uses { referrers, lists }
    }

    /// Whether the sources use both names, in a way that shows them to be two objects. One list
    /// would not name an object twice, and several objects would not share a slip that others lack.
    fn tell_apart(&self, reference: &Reference<'a>, near: Target<'a>) -> bool {
        let from: *const Object = reference.from.object;
        let (_, is_shared) = self.referrers[&reference.target];
        (is_shared && self.referrers.contains_key(&near))
            || list_of(reference).is_some_and(|list| self.lists.contains(&(near, from, list)))
    }
}

/// The innermost list around a reference, if naming one object twice in it would be odd. Many
/// variables take keys of one object, and many paths or webhooks lead to one Service.
fn list_of<'a>(reference: &'a Reference) -> Option<&'a [Step]> {
    let steps = &reference.holder.path.0;
    let item = (steps.iter()).rposition(|step| matches!(step, Step::Index(_)))?;
    let may_repeat = reference.holder.text("key").is_some() || reference.target.kind == "Service";
    (!may_repeat).then_some(&steps[..item])
}

/// The output of a build that has been saved no longer knows its former names.
fn without_hash(name: &str) -> Option<&str> {
    let is_hash = |end: &str| end.len() == 10 && end.chars().all(|c| HASH_LETTERS.contains(c));
    let split = name.rsplit_once('-').filter(|(_, end)| is_hash(end));
    split.map(|(stem, _)| stem)
}

fn dangling(reference: &Reference, key: &str, spelling: &str, meant: &Object) -> Suspicion {
    let (from, target) = (reference.from.object, reference.target);
    let path = reference.holder.path.with(Step::Key(key.into()));
    let namespace = (reference.holder.text("namespace"))
        .map_or_else(String::new, |name| format!(" in namespace {name:?}"));
    let message = format!(
        "{}: `{path}` names {} {:?}{namespace}, which is not in the sources",
        from.subject(),
        target.kind,
        target.name
    );
    let warning = Diagnostic::warning(Code::DanglingReference, message)
        .help(format!("did you mean `{spelling}`?"))
        .related(format!("{} is here", meant.subject()), meant.span());
    Suspicion {
        warning: from.blame_field(path, warning),
        sought: Some(Sought::Object(target.id())),
    }
}
