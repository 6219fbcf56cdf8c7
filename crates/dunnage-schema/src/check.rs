//! Takes each object through the steps, and compares objects with each other.

use std::collections::hash_map::Entry;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath, Node, Step, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::Kind;
use crate::cel::Subject;
use crate::field::{Field, Findings, inspect};
use crate::schema::Shape;
use crate::shape::MANY_MISTAKES;
use crate::{Catalog, claims, custom, lifecycle, rules, shape};

/// Metadata that the server sets. It is never sent, so never judged.
pub const SERVER_SET: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Everything that is wrong with the objects, object by object. One that names no namespace is in
/// `default_namespace`.
pub fn check(catalog: &Catalog, objects: &[Object], default_namespace: &str) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut seen: FxHashMap<_, &Object> = FxHashMap::default();
    for object in objects
        .iter()
        .filter(|object| !object.api_version().is_empty() && !object.kind().is_empty())
    {
        let kind = catalog.kind(object.api_version(), object.kind());
        let mut found = match &kind {
            Some(kind) => judge(catalog, object, kind),
            None => inspect(&Findings::new(object, catalog.target), |root| {
                lifecycle::report_unknown(root, catalog);
                require_name(root);
            }),
        };
        found.sort_by_key(|diagnostic| diagnostic.span.lo);
        diagnostics.append(&mut found);

        let namespace = match object.namespace() {
            _ if kind.is_some_and(|kind| !kind.namespaced) => "",
            "" if object
                .root
                .at(&["metadata", "namespace"])
                .is_some_and(Node::has_unknown) =>
            {
                continue;
            }
            "" => default_namespace,
            named => named,
        };
        match seen.entry((object.group(), object.kind(), namespace, object.name())) {
            Entry::Occupied(first) if !object.name().is_empty() => {
                diagnostics.push(duplicate(first.get(), object))
            }
            slot => _ = slot.or_insert(object),
        }
    }
    diagnostics
}

/// Whether an error is about the values in an object, which a cluster may change or excuse before
/// it judges them, and not about its shape or its identity, which it cannot.
pub fn is_forecast(error: &Diagnostic) -> bool {
    let is_of_identity = ["name", "namespace"]
        .iter()
        .any(|name| error.path == Some(FieldPath::of(&["metadata", name])));
    let codes = [
        Code::FailedRule,
        Code::ForbiddenField,
        Code::InvalidRule,
        Code::InvalidValue,
        Code::MissingField,
        Code::SelectorMismatch,
        Code::UnknownVolume,
    ];
    codes.contains(&error.code) && !is_of_identity
}

fn judge(catalog: &Catalog, object: &Object, kind: &Kind) -> Vec<Diagnostic> {
    let mut sent = object.clone();
    for name in SERVER_SET {
        sent.root.remove_at(&["metadata", name]);
    }
    if !kind.namespaced {
        sent.root.remove_at(&["metadata", "namespace"]);
    }
    let mut found = Vec::new();
    if kind.has_status
        && sent
            .root
            .remove_at(&["status"])
            .is_some_and(|status| says_anything(&status))
    {
        let message = format!(
            "{}: `status` is not sent, since only the cluster sets it",
            object.subject()
        );
        let warning = Diagnostic::warning(Code::IgnoredStatus, message).help("remove it");
        found.push(object.blame_field(FieldPath::of(&["status"]), warning));
    }

    let mut doubtful = Vec::new();
    found.extend(inspect(&Findings::new(&sent, catalog.target), |root| {
        lifecycle::check_known(root, kind);
        doubtful = shape::check(root, kind);
    }));
    if doubtful.len() > MANY_MISTAKES {
        return found;
    }
    for path in &doubtful {
        make_unknown(&mut sent.root, &path.0);
    }
    if kind.is_custom() && kind.root.shape != Shape::Any {
        if let Err(cause) = custom::complete(
            &mut sent.root,
            Subject {
                schema: kind.root.schema(),
                is_root: true,
            },
        ) {
            let message = format!("{} was not checked: {cause}", object.subject());
            found.push(object.blame(Diagnostic::warning(Code::UncheckedRule, message)));
            return found;
        }
        // It may have a default.
        if kind.has_status {
            sent.root.remove_at(&["status"]);
        }
    }
    let mut judged = inspect(&Findings::new(&sent, catalog.target), |root| {
        if kind.is_custom() {
            custom::check(
                root,
                kind,
                catalog.runs_rules(object.api_version(), object.kind()),
            );
        } else if let Some(claimed) = catalog.claims(object.api_version(), object.kind()) {
            rules::check(root);
            claims::check(root, claimed);
        }
        require_name(root);
    });
    // The first complaint about a field is the most exact. A CRD's rules each have something of
    // their own to say.
    let mut blamed: FxHashSet<_> = found
        .iter()
        .filter(|it| it.is_error())
        .map(|it| it.path.clone())
        .collect();
    judged.retain(|it| {
        !it.is_error() || it.code == Code::FailedRule || blamed.insert(it.path.clone())
    });
    found.append(&mut judged);
    found
}

fn require_name(root: Field) {
    let metadata = root.get("metadata");
    if metadata.get("name").is_blank() {
        let is_generated = metadata.get("generateName").is_set();
        let help = is_generated
            .then(|| "an object with only `generateName` can be created, but not applied".into());
        metadata.get("name").missing().maybe_help(help);
    }
}

/// Generators leave a `status` of zeros and empty strings behind.
fn says_anything(node: &Node) -> bool {
    match &node.value {
        Value::Null | Value::Unknown | Value::Bool(false) | Value::Int(0) => false,
        Value::Str(text) => !text.is_empty(),
        Value::List(items) => items.iter().any(says_anything),
        Value::Map(map) => map.entries().iter().any(|(_, value)| says_anything(value)),
        _ => true,
    }
}

/// Where the path leaves the tree, the first absent field becomes unknown.
fn make_unknown(node: &mut Node, path: &[Step]) {
    match (path.split_first(), &node.value) {
        (Some((Step::Key(name), rest)), Value::Map(_)) => {
            node.as_map_mut()
                .into_iter()
                .for_each(|map| make_unknown(map.get_or_insert(name.clone()), rest));
        }
        (Some((Step::Index(index), rest)), Value::List(_)) => {
            node.as_list_mut()
                .and_then(|items| items.get_mut(*index))
                .into_iter()
                .for_each(|it| make_unknown(it, rest));
        }
        _ => node.value = Value::Unknown,
    }
}

fn duplicate(first: &Object, second: &Object) -> Diagnostic {
    let bare = |object: &Object| {
        let mut root = object.root.clone();
        root.remove_at(&["metadata", "namespace"]);
        root
    };
    let diagnostic = if bare(first) == bare(second) {
        Diagnostic::warning(
            Code::DuplicateObject,
            format!("{} is given twice, the same both times", second.subject()),
        )
    } else {
        Diagnostic::error(
            Code::DuplicateObject,
            format!("{} is given twice, and the two differ", second.subject()),
        )
        .help("rename or remove one")
    };
    second.blame(diagnostic).related("first here", first.span())
}
