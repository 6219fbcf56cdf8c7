//! Finds kubeconfigs and merges them as kubectl does. An entry is read only when it is used, so
//! that a broken one harms no other.

mod entries;
mod file;

use std::path::PathBuf;

use dunnage_syntax::{Code, Diagnostic, Node};

use self::entries::Entry;
pub(crate) use self::entries::{
    AuthProvider, Cluster, Context, ExecPlugin, Impersonation, InteractiveMode, Pem, User,
};
pub(crate) use self::file::LockedUser;

#[derive(Clone, Default, PartialEq)]
pub enum Kubeconfigs {
    /// Those of `KUBECONFIG` that exist, or else `~/.kube/config`.
    #[default]
    Ambient,
    /// All must exist. With none, and no server among the overrides, only a Pod's service account
    /// is left.
    Files(Vec<PathBuf>),
    Text(String),
}

/// The first document that has a name, or a current context, wins.
pub(crate) struct Merged(Vec<Document>);

struct Document {
    root: Node,
    file: Option<PathBuf>,
}

impl Kubeconfigs {
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        match self {
            Kubeconfigs::Ambient => match std::env::var_os("KUBECONFIG") {
                Some(list) if !list.is_empty() => std::env::split_paths(&list).collect(),
                _ => Vec::from_iter(dirs::home_dir().map(|home| home.join(".kube").join("config"))),
            },
            Kubeconfigs::Files(paths) => paths.clone(),
            Kubeconfigs::Text(_) => Vec::new(),
        }
    }

    pub(crate) fn read(&self) -> Result<Merged, Diagnostic> {
        if let Kubeconfigs::Text(text) = self {
            let root = file::parse(text.clone().into_bytes())
                .map_err(|cause| problem(format!("cannot read the kubeconfig: {cause}")))?;
            return Ok(Merged(vec![Document { root, file: None }]));
        }
        let mut documents = Vec::new();
        for path in self.paths() {
            if *self == Kubeconfigs::Ambient && matches!(path.try_exists(), Ok(false)) {
                continue;
            }
            let root = file::read(&path)
                .map_err(|cause| problem(format!("cannot read {}: {cause}", path.display())))?;
            let file = Some(std::path::absolute(&path).unwrap_or(path));
            documents.push(Document { root, file });
        }
        Ok(Merged(documents))
    }
}

impl Merged {
    pub(crate) fn current_context(&self) -> Option<&str> {
        (self.0.iter())
            .filter_map(|document| document.root.str_at(&["current-context"]))
            .find(|name| !name.is_empty())
    }

    pub(crate) fn context(&self, name: &str) -> Result<Context, Diagnostic> {
        self.entry("context", name)?.context()
    }

    pub(crate) fn cluster(&self, name: &str) -> Result<Cluster, Diagnostic> {
        self.entry("cluster", name)?.cluster()
    }

    pub(crate) fn user(&self, name: &str) -> Result<User, Diagnostic> {
        self.entry("user", name)?.user()
    }

    pub(crate) fn has_cluster(&self, name: &str) -> bool {
        self.entries("cluster").any(|entry| entry.name == name)
    }

    pub(crate) fn has_user(&self, name: &str) -> bool {
        self.entries("user").any(|entry| entry.name == name)
    }

    fn entries(&self, section: &'static str) -> impl Iterator<Item = Entry<'_>> {
        self.0.iter().flat_map(move |document| {
            let items = document.root.items_at(&[&format!("{section}s")]);
            items.iter().map(move |item| Entry {
                section,
                name: item.str_at(&["name"]).unwrap_or_default(),
                body: item.get(section).unwrap_or(&Node::NULL),
                file: document.file.as_deref(),
            })
        })
    }

    fn entry(&self, section: &'static str, name: &str) -> Result<Entry<'_>, Diagnostic> {
        let found = self.entries(section).find(|entry| entry.name == name);
        found.ok_or_else(|| {
            let known: Vec<_> = self.entries(section).map(|entry| entry.name).collect();
            let help = if known.is_empty() {
                "it has none".to_owned()
            } else {
                format!("it has {}", known.join(", "))
            };
            problem(format!("the kubeconfig has no {section} {name:?}")).help(help)
        })
    }
}

fn problem(message: String) -> Diagnostic {
    Diagnostic::error(Code::Kubeconfig, message)
}
