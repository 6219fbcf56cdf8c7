//! Mends what the server lets pass in a client-side apply, and refuses in a server-side one.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Severity, Step};

use super::repeats::is_storable;

/// Gives the object without its unknown fields, the nulls that its schema forbids, and the repeated
/// items that cannot be stored. The checks have `found` those, and the errors about them become
/// warnings, as do those about the other repeated items. Only an error that `may_pass` is touched.
pub fn forgive(
    object: &Object,
    found: &mut [Diagnostic],
    may_pass: impl Fn(&Diagnostic) -> bool,
) -> Object {
    let (mut root, mut repeats) = (object.root.clone(), Vec::new());
    for error in found
        .iter_mut()
        .filter(|found| found.is_error() && may_pass(found))
    {
        if is_storable(error) {
            error.severity = Severity::Warning;
            continue;
        }
        let Some(path) = error.path.clone() else {
            continue;
        };
        let is_null = path.find(&object.root).is_some_and(Node::is_null);
        let is_mended = match (error.code, &path.0[..]) {
            (Code::UnknownField, [parent @ .., Step::Key(key)]) => remove(&mut root, parent, key),
            (Code::WrongType, [parent @ .., Step::Key(key)]) if is_null => {
                remove(&mut root, parent, key)
            }
            (Code::DuplicateItem, steps) => {
                let list = repeated_in(steps, &object.root);
                repeats.extend(list.clone());
                list.is_some()
            }
            _ => false,
        };
        if is_mended {
            error.severity = Severity::Warning;
            error.message += "; this is left out";
        }
    }
    // A list that shrinks moves the lists inside it.
    repeats.sort_by_key(|list| std::cmp::Reverse(list.0.len()));
    for list in repeats {
        if let Some(items) = find_mut(&mut root, &list.0).and_then(Node::as_list_mut) {
            keep_first(items);
        }
    }
    Object {
        root,
        former_names: object.former_names.clone(),
    }
}

/// No setting lets a server-side apply take a repeated item.
pub fn may_pass_server_side(error: &Diagnostic) -> bool {
    error.code != Code::DuplicateItem
}

fn remove(root: &mut Node, parent: &[Step], key: &str) -> bool {
    find_mut(root, parent).is_some_and(|parent| parent.remove_at(&[key]).is_some())
}

fn find_mut<'a>(root: &'a mut Node, steps: &[Step]) -> Option<&'a mut Node> {
    steps.iter().try_fold(root, |node, step| match step {
        Step::Key(key) => node.get_mut(key),
        Step::Index(index) => node.as_list_mut()?.get_mut(*index),
    })
}

/// Gives the list that holds the item at `steps`, if the item repeats an earlier one harmlessly.
fn repeated_in(steps: &[Step], root: &Node) -> Option<FieldPath> {
    let ([list @ .., Step::Index(index)] | [list @ .., Step::Index(index), Step::Key(_)]) = steps
    else {
        return None;
    };
    let list = FieldPath(list.to_vec());
    let (item, earlier) = list.find(root)?.items().get(..=*index)?.split_last()?;
    earlier.contains(item).then_some(list)
}

fn keep_first(items: &mut Vec<Node>) {
    for item in std::mem::take(items) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}
