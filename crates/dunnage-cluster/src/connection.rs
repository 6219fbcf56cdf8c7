//! Chooses the cluster, the user and the namespace as kubectl does: from a kubeconfig, or else from
//! the Pod.

use dunnage_syntax::{Code, Diagnostic};
use serde::Serialize;

use crate::kubeconfig::{Cluster, Context, Kubeconfigs, Merged, User};
use crate::overrides::Overrides;
use crate::pod::Pod;

/// What the user said about which cluster to reach.
#[derive(Clone, Default, PartialEq)]
pub struct Connection {
    pub kubeconfigs: Kubeconfigs,
    pub context: Option<String>,
    pub overrides: Overrides,
    /// Whether a context with no namespace has that of the Pod that we run in, as in kubectl. A
    /// provider leaves this off, since its resources must not move when it runs somewhere else.
    pub inherits_pod_namespace: bool,
}

/// The cluster that was chosen.
#[derive(Clone, Debug, Serialize)]
pub struct Destination {
    pub context: String,
    pub server: String,
    /// The context's default.
    pub namespace: String,
}

pub(crate) struct Choice {
    pub context: String,
    pub namespace: String,
    pub cluster: Cluster,
    pub user: User,
}

impl Connection {
    pub(crate) fn choose(&self, pod: Option<&Pod>) -> Result<Choice, Diagnostic> {
        let kubeconfig = self.kubeconfigs.read()?;
        let name = (self.context.as_deref())
            .or(kubeconfig.current_context())
            .filter(|name| !name.is_empty());
        let context = name.map(|name| kubeconfig.context(name)).transpose()?;
        let context = context.unwrap_or_default();
        let inherited = pod
            .filter(|_| self.inherits_pod_namespace)
            .and_then(|pod| (pod.stated_namespace.clone()).or(pod.service_account_namespace()));
        let mut namespace = context.namespace.clone().or(inherited);

        let (name, cluster, user) = match (self.cluster(&kubeconfig, &context)?, pod) {
            (Some(cluster), _) => (
                name.unwrap_or("(none)"),
                cluster,
                self.user(&kubeconfig, &context)?,
            ),
            (None, Some(pod)) if self.may_mean_this_pod() => {
                namespace = namespace.or(pod.service_account_namespace());
                ("in-cluster", pod.cluster(), pod.user())
            }
            (None, _) => return Err(self.no_cluster(name)),
        };
        Ok(Choice {
            context: name.to_owned(),
            namespace: namespace.unwrap_or_else(|| "default".into()),
            cluster,
            user,
        })
    }

    fn cluster(
        &self,
        kubeconfig: &Merged,
        context: &Context,
    ) -> Result<Option<Cluster>, Diagnostic> {
        let has_server = self.overrides.server.is_some();
        let of_context =
            (context.cluster.as_ref()).filter(|name| !has_server || kubeconfig.has_cluster(name));
        let mut cluster = match self.overrides.cluster.as_ref().or(of_context) {
            Some(name) => kubeconfig.cluster(name)?,
            None if has_server => Cluster::default(),
            None => return Ok(None),
        };
        self.overrides.change_cluster(&mut cluster);
        Ok(Some(cluster))
    }

    /// A context whose user is missing connects with no credentials, as in kubectl.
    fn user(&self, kubeconfig: &Merged, context: &Context) -> Result<User, Diagnostic> {
        let of_context = (context.user.as_ref()).filter(|name| kubeconfig.has_user(name));
        let mut user = match self.overrides.user.as_ref().or(of_context) {
            Some(name) => kubeconfig.user(name)?,
            None => User::default(),
        };
        self.overrides.change_user(&mut user);
        Ok(user)
    }

    /// A kubeconfig that was named, and chooses nothing, is a mistake.
    fn may_mean_this_pod(&self) -> bool {
        match &self.kubeconfigs {
            Kubeconfigs::Ambient => true,
            Kubeconfigs::Files(paths) => paths.is_empty(),
            Kubeconfigs::Text(_) => false,
        }
    }

    fn no_cluster(&self, context: Option<&str>) -> Diagnostic {
        let paths = self.kubeconfigs.paths();
        let searched: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let searched = searched.join(", ");
        let why = if let Some(context) = context {
            format!("context {context:?} names none")
        } else if let Kubeconfigs::Text(_) = self.kubeconfigs {
            "the kubeconfig has no current context".into()
        } else if paths.is_empty() {
            "no kubeconfig and no server are given".into()
        } else if paths.iter().any(|path| path.exists()) {
            format!("there is no current context in {searched}")
        } else {
            format!("there is no kubeconfig at {searched}")
        };
        let error = Diagnostic::error(Code::Kubeconfig, format!("no cluster is chosen: {why}"));
        if self.kubeconfigs == Kubeconfigs::Ambient {
            error.help("name a kubeconfig or a context, or set KUBECONFIG")
        } else {
            error
        }
    }
}

#[cfg(test)]
mod tests {
    use dunnage_testkit::{TempDir, folder};

    use super::*;

    fn pod() -> (TempDir, Pod) {
        let files = folder(&[("token", "t"), ("namespace", "runners\n")]);
        let pod = Pod {
            host: "2001:db8::1".into(),
            port: "443".into(),
            stated_namespace: None,
            service_account: files.path().into(),
        };
        (files, pod)
    }

    #[test]
    fn a_pod_with_no_kubeconfig_uses_its_service_account() {
        let (files, pod) = pod();
        let with = |kubeconfigs| Connection {
            kubeconfigs,
            ..Connection::default()
        };
        let choice = with(Kubeconfigs::Files(vec![])).choose(Some(&pod)).unwrap();
        assert_eq!(choice.cluster.server.unwrap(), "https://[2001:db8::1]:443");
        assert_eq!(choice.user.token_file.unwrap(), files.path().join("token"));
        assert_eq!(choice.namespace, "runners");
        let named = with(Kubeconfigs::Text(String::new()));
        assert!(named.choose(Some(&pod)).is_err());
    }

    #[test]
    fn a_context_with_no_namespace_may_inherit_the_pods() {
        let (_files, mut pod) = pod();
        let namespace = |pod: &Pod, stated: &str, inherits_pod_namespace| {
            let text = format!(
                "current-context: c\nclusters: [{{name: c}}]\n\
                 contexts: [{{name: c, context: {{cluster: c, namespace: '{stated}'}}}}]"
            );
            let connection = Connection {
                kubeconfigs: Kubeconfigs::Text(text),
                inherits_pod_namespace,
                ..Connection::default()
            };
            connection.choose(Some(pod)).unwrap().namespace
        };
        assert_eq!(namespace(&pod, "", true), "runners");
        assert_eq!(namespace(&pod, "", false), "default");
        pod.stated_namespace = Some("jobs".into());
        assert_eq!(namespace(&pod, "", true), "jobs");
        assert_eq!(namespace(&pod, "default", true), "default");
    }
}
