use std::io;
use std::path::Path;
use std::sync::Arc;

use dunnage_syntax::url::redacted_if_url;
use dunnage_syntax::yaml::Parsed;
use dunnage_syntax::{
    Code, Diagnostic, FieldPath, Key, Node, Source, Sources, Span, Value, has_errors,
};

use crate::{Files, Object, documents, secrets, sops};

/// The objects that could be read, and what was wrong with the rest.
#[derive(Clone, Debug, Default)]
pub struct Manifests {
    pub objects: Vec<Object>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Reads a file into `sources`, under its path.
pub fn load(files: &dyn Files, sources: &Sources, path: &Path) -> Result<Arc<Source>, Diagnostic> {
    let bytes = files.read(path).map_err(|error| unreadable(path, &error))?;
    sources.add_bytes(path.display().to_string(), bytes)
}

/// Says why a file or folder could not be read.
pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let path = redacted_if_url(&path.to_string_lossy());
    let message = match error.kind() {
        io::ErrorKind::FileTooLarge => return Diagnostic::source_too_large(&path),
        io::ErrorKind::NotFound => format!("{path} does not exist"),
        io::ErrorKind::IsADirectory => format!("{path} is a folder, not a file"),
        io::ErrorKind::PermissionDenied => format!("cannot read {path}: permission denied"),
        _ => format!("cannot read {path}: {error}"),
    };
    Diagnostic::error(Code::Io, message)
}

/// Reads YAML or JSON as kubectl does, flattens Lists and conceals the text of Secrets.
/// It refuses only what is no object at all: names and all other fields are left to the checks.
pub fn read(sources: &Sources, source: &Source) -> Manifests {
    let parsed = documents::parse(sources, source);
    let mut manifests = objects_of(sources, parsed.documents);
    manifests.diagnostics.extend(parsed.diagnostics);
    manifests
        .diagnostics
        .sort_by_key(|diagnostic| diagnostic.span.lo);
    // An encrypted dotenv or INI file is no YAML, and that is the lesser of its faults.
    let is_named = |diagnostic: &Diagnostic| diagnostic.code == Code::Encrypted;
    if has_errors(&manifests.diagnostics)
        && !manifests.diagnostics.iter().any(is_named)
        && let Err(error) = sops::check_file(source.name(), source.text().as_bytes())
    {
        manifests.diagnostics = vec![error];
    }
    manifests
}

/// The second half of [`read`], for documents that are already parsed.
pub fn objects_of(sources: &Sources, documents: Vec<Node>) -> Manifests {
    let mut manifests = Manifests::default();
    for document in documents.into_iter().filter(|document| !document.is_null()) {
        // Aliases can put a Secret's values anywhere in its document.
        if secrets::in_document(&document) {
            sources.conceal(document.span);
        }
        manifests.add(sources, document, "document");
        if manifests.is_hopeless() {
            break;
        }
    }
    manifests
}

impl Manifests {
    fn add(&mut self, sources: &Sources, node: Node, role: &str) {
        if let Err(error) =
            sops::check_document(sources, &node).and_then(|()| check_is_object(&node, role))
        {
            return self.diagnostics.push(error);
        }
        let object = Object::new(node);
        // For kubectl it is `items` that makes a list, whatever the kind.
        let Some(items) = object.root.get("items") else {
            if object.kind() != "List" {
                self.objects.push(object);
            }
            return;
        };
        if !matches!(items.value, Value::List(_) | Value::Null) {
            let message = format!(
                "`items` of {} is {}, not a list",
                object.subject(),
                items.value.type_name()
            );
            let error = Diagnostic::error(Code::NotAnObject, message)
                .help("kubectl takes any object with `items` for a List");
            return self
                .diagnostics
                .push(object.blame_field(FieldPath::of(&["items"]), error));
        }
        for item in items.items() {
            self.add(sources, typed_like(&object, item.clone()), "item");
            if self.is_hopeless() {
                break;
            }
        }
    }

    fn is_hopeless(&self) -> bool {
        self.diagnostics.len() >= Parsed::MAX_DIAGNOSTICS
    }
}

/// The items of a typed list, such as a ConfigMapList, need not say what they are.
fn typed_like(list: &Object, mut item: Node) -> Node {
    let kind = list.kind().strip_suffix("List").unwrap_or(list.kind());
    let is_untyped = ["apiVersion", "kind"]
        .iter()
        .all(|field| item.str_at(&[field]).is_none_or(str::is_empty));
    if is_untyped
        && !kind.is_empty()
        && let Some(map) = item.as_map_mut()
    {
        for (field, value) in [("apiVersion", list.api_version()), ("kind", kind)] {
            let span = list.root.get(field).map_or(Span::NONE, |node| node.span);
            map.insert(Key::new(field, span), Node::new(value, span));
        }
    }
    item
}

fn check_is_object(node: &Node, role: &str) -> Result<(), Diagnostic> {
    let refuse = |message: String| Diagnostic::error(Code::NotAnObject, message).at(node.span);
    if node.as_map().is_none() {
        let help = match node.value {
            Value::List(_) => {
                "put `---` between objects, or put them under `items` of a `kind: List`"
            }
            _ => "an object is a map with `apiVersion`, `kind` and `metadata`",
        };
        return Err(refuse(format!(
            "this {role} is {}, not a Kubernetes object",
            node.value.type_name()
        ))
        .help(help));
    }
    let is_absent = |field: &&str| {
        node.get(field)
            .is_none_or(|value| value.is_null() || value.as_str() == Some(""))
    };
    let fields = ["apiVersion", "kind"];
    if let Some(field) = fields.into_iter().find(is_absent) {
        let named = if fields.iter().all(is_absent) {
            "`apiVersion` and no `kind`".into()
        } else {
            format!("`{field}`")
        };
        let error = refuse(format!("this {role} has no {named}")).field(FieldPath::of(&[field]));
        return Err(
            match node
                .entries()
                .iter()
                .find(|(key, _)| key.name.eq_ignore_ascii_case(field))
            {
                Some((key, _)) if &*key.name == field => error.at(key.span),
                Some((key, _)) => error
                    .at(key.span)
                    .help(format!("letter case matters: write `{field}`")),
                None => error.help("every Kubernetes object needs `apiVersion` and `kind`"),
            },
        );
    }
    for field in fields {
        if let Some(value) = node.get(field).filter(|value| value.as_str().is_none()) {
            let error = refuse(format!(
                "`{field}` is {}, not a string",
                value.value.type_name()
            ));
            return Err(error.at(value.span).field(FieldPath::of(&[field])));
        }
    }
    Ok(())
}
