use std::fmt;

use dunnage_syntax::{Diagnostic, FieldPath, Node, Span, Subject};

/// One Kubernetes object, as a plain tree. Accessors give "" for what is absent or not a string.
#[derive(Clone, Debug)]
pub struct Object {
    pub root: Node,
    /// What the sources called it before a kustomization renamed it.
    pub former_names: Box<[String]>,
}

/// The former names are no part of the content.
impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        self.root == other.root
    }
}

/// What makes two objects the same one. The API version is no part of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub group: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

/// The group and the version. The core group is "".
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl Object {
    pub fn new(root: Node) -> Object {
        Object {
            root,
            former_names: Box::default(),
        }
    }

    pub fn api_version(&self) -> &str {
        self.text(&["apiVersion"])
    }

    pub fn group(&self) -> &str {
        split_api_version(self.api_version()).0
    }

    pub fn kind(&self) -> &str {
        self.text(&["kind"])
    }

    pub fn name(&self) -> &str {
        self.text(&["metadata", "name"])
    }

    pub fn namespace(&self) -> &str {
        self.text(&["metadata", "namespace"])
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.root.str_at(&["metadata", "labels", key])
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.root.str_at(&["metadata", "annotations", key])
    }

    pub fn text(&self, keys: &[&str]) -> &str {
        self.root.str_at(keys).unwrap_or_default()
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    /// Whether its values must stay out of messages. A slip in `apiVersion` or in letter case does
    /// not expose them.
    pub fn is_secret(&self) -> bool {
        self.kind().eq_ignore_ascii_case("Secret")
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    pub fn subject(&self) -> Subject {
        Subject {
            api_version: self.api_version().into(),
            kind: self.kind().into(),
            namespace: Some(self.namespace().to_owned()).filter(|namespace| !namespace.is_empty()),
            name: self.name().into(),
        }
    }

    /// Where to point at the object as a whole: its name.
    pub fn span(&self) -> Span {
        FieldPath::of(&["metadata", "name"]).span_in(&self.root)
    }

    /// Ties a diagnostic to this object as a whole.
    pub fn blame(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.about(self.subject()).at(self.span())
    }

    /// Ties a diagnostic to one field, or to its nearest parent if the field is absent.
    pub fn blame_field(&self, path: FieldPath, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic
            .about(self.subject())
            .at(path.span_in(&self.root).or(self.span()))
            .field(path)
    }
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> ObjectId {
        ObjectId {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }
}

/// `Deployment web/api`, or `Namespace web`.
impl fmt::Display for ObjectId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        let [kind, namespace, name] =
            [&self.kind, &self.namespace, &self.name].map(|text| text.escape_debug());
        write!(out, "{kind} {namespace}{separator}{name}")
    }
}
