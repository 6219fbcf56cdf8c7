//! A kubeconfig's contexts, clusters and users. As in Go, a field that is blank or null is not set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_syntax::{Code, Diagnostic, Node};

const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";

#[derive(Default)]
pub(crate) struct Context {
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Cluster {
    pub server: Option<String>,
    pub certificate_authority: Option<Pem>,
    pub is_insecure: bool,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub disables_compression: bool,
    /// What the cluster's entry holds for a credential plugin.
    pub exec_extension: Option<Node>,
}

#[derive(Clone, Default)]
pub(crate) struct User {
    pub token: Option<String>,
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub client_certificate: Option<Pem>,
    pub client_key: Option<Pem>,
    pub exec: Option<ExecPlugin>,
    pub auth_provider: Option<AuthProvider>,
    pub impersonation: Option<Impersonation>,
}

#[derive(Clone)]
pub(crate) enum Pem {
    Data(Vec<u8>),
    File(PathBuf),
}

#[derive(Clone, Default)]
pub(crate) struct ExecPlugin {
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub install_hint: Option<String>,
    pub interactive_mode: InteractiveMode,
    pub wants_cluster_info: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum InteractiveMode {
    Never,
    #[default]
    IfAvailable,
    Always,
}

#[derive(Clone)]
pub(crate) struct AuthProvider {
    pub name: String,
    pub config: BTreeMap<String, String>,
    pub user: String,
    /// The kubeconfig that holds the user, unless that was given as text.
    pub file: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Impersonation {
    pub user: String,
    pub uid: Option<String>,
    pub groups: Vec<String>,
    pub extra: Vec<(String, Vec<String>)>,
}

impl Pem {
    pub(crate) fn read(&self) -> Result<Vec<u8>, String> {
        match self {
            Pem::Data(bytes) => Ok(bytes.clone()),
            Pem::File(path) => std::fs::read(path)
                .map_err(|error| format!("cannot read {}: {error}", path.display())),
        }
    }

    /// Decodes base64 that may be wrapped over several lines.
    pub(crate) fn from_base64(text: &str) -> Option<Pem> {
        let packed: String = text.split_ascii_whitespace().collect();
        BASE64_STANDARD.decode(packed).ok().map(Pem::Data)
    }
}

/// One item of `contexts`, `clusters` or `users`, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub section: &'static str,
    pub name: &'a str,
    pub body: &'a Node,
    pub file: Option<&'a Path>,
}

type Read<T> = Result<T, Diagnostic>;

impl<'a> Entry<'a> {
    pub(super) fn context(self) -> Read<Context> {
        Ok(Context {
            cluster: self.text("cluster")?,
            user: self.text("user")?,
            namespace: self.text("namespace")?,
        })
    }

    pub(super) fn cluster(self) -> Read<Cluster> {
        let extension = (self.list("extensions")?.iter())
            .find(|extension| extension.str_at(&["name"]) == Some(EXEC_EXTENSION));
        Ok(Cluster {
            server: self.text("server")?,
            certificate_authority: self.pem("certificate-authority")?,
            is_insecure: self.flag("insecure-skip-tls-verify")?,
            tls_server_name: self.text("tls-server-name")?,
            proxy_url: self.text("proxy-url")?,
            disables_compression: self.flag("disable-compression")?,
            exec_extension: extension.and_then(|named| named.get("extension")).cloned(),
        })
    }

    pub(super) fn user(self) -> Read<User> {
        let provider = self.part("auth-provider")?;
        Ok(User {
            token: self.text("token")?,
            token_file: self.path("tokenFile")?,
            username: self.text("username")?,
            password: self.text("password")?,
            client_certificate: self.pem("client-certificate")?,
            client_key: self.pem("client-key")?,
            exec: self.part("exec")?.map(Entry::exec).transpose()?,
            auth_provider: provider.map(Entry::auth_provider).transpose()?,
            impersonation: self.impersonation()?,
        })
    }

    fn exec(self) -> Read<ExecPlugin> {
        let required = |key| self.text(key)?.ok_or_else(|| self.wrong(key, "is missing"));
        let command = required("command")?;
        let mut env = Vec::new();
        for body in self.list("env")? {
            let variable = Entry { body, ..self };
            let name = variable.text("name")?;
            let name = name.ok_or_else(|| self.wrong("env", "has a variable with no name"))?;
            env.push((name, variable.text("value")?.unwrap_or_default()));
        }
        Ok(ExecPlugin {
            api_version: required("apiVersion")?,
            // A bare name is looked for on `PATH`.
            command: if command.contains(std::path::is_separator) {
                self.beside_file(&command)
            } else {
                command.into()
            },
            args: self.texts("args")?,
            env,
            install_hint: self.text("installHint")?,
            interactive_mode: match self.text("interactiveMode")?.as_deref() {
                Some("Never") => InteractiveMode::Never,
                Some("IfAvailable") | None => InteractiveMode::IfAvailable,
                Some("Always") => InteractiveMode::Always,
                Some(_) => {
                    return Err(
                        self.wrong("interactiveMode", "is not Never, IfAvailable or Always")
                    );
                }
            },
            wants_cluster_info: self.flag("provideClusterInfo")?,
        })
    }

    fn auth_provider(self) -> Read<AuthProvider> {
        let mut config = BTreeMap::new();
        if let Some(settings) = self.part("config")? {
            for (key, _) in settings.body.entries() {
                config.extend(
                    settings
                        .text(&key.name)?
                        .map(|value| (key.name.to_string(), value)),
                );
            }
        }
        Ok(AuthProvider {
            name: self.text("name")?.unwrap_or_default(),
            config,
            user: self.name.to_owned(),
            file: self.file.map(Path::to_owned),
        })
    }

    fn impersonation(self) -> Read<Option<Impersonation>> {
        let (uid, groups) = (self.text("as-uid")?, self.texts("as-groups")?);
        let mut extra = Vec::new();
        if let Some(lists) = self.part("as-user-extra")? {
            for (key, _) in lists.body.entries() {
                extra.push((key.name.to_string(), lists.texts(&key.name)?));
            }
        }
        match self.text("as")? {
            Some(user) => Ok(Some(Impersonation {
                user,
                uid,
                groups,
                extra,
            })),
            None if uid.is_none() && groups.is_empty() && extra.is_empty() => Ok(None),
            None => Err(self.wrong("as", "is needed to impersonate groups, a UID or extras")),
        }
    }

    fn pem(self, key: &str) -> Read<Option<Pem>> {
        let data_key = format!("{key}-data");
        match self.text(&data_key)? {
            Some(data) if !data.trim().is_empty() => Pem::from_base64(&data)
                .map(Some)
                .ok_or_else(|| self.wrong(&data_key, "is not base64")),
            _ => Ok(self.path(key)?.map(Pem::File)),
        }
    }

    fn path(self, key: &str) -> Read<Option<PathBuf>> {
        Ok(self.text(key)?.map(|path| self.beside_file(&path)))
    }

    fn beside_file(self, path: &str) -> PathBuf {
        let folder = self.file.and_then(Path::parent);
        folder.unwrap_or(Path::new("")).join(path)
    }

    fn text(self, key: &str) -> Read<Option<String>> {
        let text = self.typed(key, "is not a string", Node::as_str)?;
        Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
    }

    fn texts(self, key: &str) -> Read<Vec<String>> {
        let text = |item: &Node| match item.as_str() {
            Some(text) => Ok(text.to_owned()),
            None if item.is_null() => Ok(String::new()),
            None => Err(self.wrong(key, "has an item that is not a string")),
        };
        self.list(key)?.iter().map(text).collect()
    }

    fn flag(self, key: &str) -> Read<bool> {
        Ok(self.typed(key, "is not true or false", Node::as_bool)? == Some(true))
    }

    fn list(self, key: &str) -> Read<&'a [Node]> {
        let items = self.typed(key, "is not a list", Node::as_list)?;
        Ok(items.unwrap_or_default())
    }

    fn part(self, key: &str) -> Read<Option<Entry<'a>>> {
        self.typed(key, "is not a map", |body| {
            body.as_map().map(|_| Entry { body, ..self })
        })
    }

    fn typed<T>(
        self,
        key: &str,
        complaint: &str,
        read: impl FnOnce(&'a Node) -> Option<T>,
    ) -> Read<Option<T>> {
        let value = self.body.get(key).filter(|value| !value.is_null());
        value
            .map(|value| read(value).ok_or_else(|| self.wrong(key, complaint)))
            .transpose()
    }

    /// The value is never shown, since it may be a credential.
    fn wrong(self, key: &str, complaint: &str) -> Diagnostic {
        let Entry { section, name, .. } = self;
        let file = self.file.map(|path| path.display().to_string());
        let file = file.as_deref().unwrap_or("the kubeconfig");
        Diagnostic::error(
            Code::Kubeconfig,
            format!("`{key}` of {section} {name:?} in {file} {complaint}"),
        )
    }
}
