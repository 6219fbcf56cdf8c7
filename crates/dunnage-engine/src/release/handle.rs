use dunnage_cluster::Client;
use dunnage_syntax::{Code, Diagnostic};

use crate::object::marks::ReleaseId;

/// Names a release on a cluster. The release need not exist yet.
#[derive(Clone)]
pub struct Release {
    pub(crate) client: Client,
    pub(crate) id: ReleaseId,
}

impl Release {
    /// With no namespace, the release is in the context's.
    pub fn new(client: Client, name: &str, namespace: Option<&str>) -> Result<Release, Diagnostic> {
        let id = ReleaseId::new(name, namespace.unwrap_or(&client.destination().namespace))?;
        Ok(Release { client, id })
    }

    pub fn name(&self) -> &str {
        &self.id.name
    }

    pub fn namespace(&self) -> &str {
        &self.id.namespace
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Gives the release as the one that Helm knows by its name.
    pub(crate) fn shared(&self) -> Release {
        let mut release = self.clone();
        release.id.is_shared = true;
        release
    }

    pub(crate) fn not_found(&self) -> Diagnostic {
        let message = format!(
            "there is no release {:?} in namespace {:?}",
            self.name(),
            self.namespace()
        );
        Diagnostic::error(Code::NoRelease, message)
            .help("`dunnage list -A` shows the releases in every namespace")
    }
}
