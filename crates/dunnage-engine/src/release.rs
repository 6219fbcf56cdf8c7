use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use dunnage_cluster::Client;
use dunnage_manifest::{Files, Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, Sources};
use sha2::{Digest, Sha256};

use crate::{Options, kinds};

/// The label that ties a member to its release's ApplySet.
pub(crate) const PART_OF: &str = "applyset.kubernetes.io/part-of";
pub(crate) const RECORD_PREFIX: &str = "dunnage.";
const LONGEST_NAME: usize = 253 - RECORD_PREFIX.len();

/// A named set of objects on a cluster. It need not exist yet.
#[derive(Clone)]
pub struct Release {
    pub(crate) client: Client,
    name: String,
    namespace: String,
    pub(crate) apply_set: String,
}

/// What a release should become.
pub enum Goal {
    Deploy(Arc<Input>, Options),
    Destroy(Options),
}

impl Goal {
    pub(crate) fn options(&self) -> &Options {
        let (Goal::Deploy(_, options) | Goal::Destroy(options)) = self;
        options
    }
}

pub struct Input {
    pub files: Box<dyn Files + Send>,
    /// Receives every text that is read, so that diagnostics can be shown.
    pub sources: Arc<Sources>,
    pub request: dunnage_render::Request,
}

impl Release {
    /// With no namespace, the release is in the context's.
    pub fn new(client: Client, name: &str, namespace: Option<&str>) -> Result<Release, Diagnostic> {
        let namespace = namespace
            .unwrap_or(&client.destination().namespace)
            .to_owned();
        let invalid = |what: &str, text: &str, limit: usize, marks: &str| {
            let help = format!(
                "use up to {limit} lower-case letters, digits and {marks}, with a letter or digit at each end"
            );
            Diagnostic::error(Code::Usage, format!("{text:?} is not a valid {what}")).help(help)
        };
        if name.len() > LONGEST_NAME || !name.split('.').all(is_label) {
            return Err(invalid("release name", name, LONGEST_NAME, "`-` or `.`"));
        }
        if namespace.len() > 63 || !is_label(&namespace) {
            return Err(invalid("namespace", &namespace, 63, "`-`"));
        }
        // The ApplySet convention: the parent's name, namespace, kind and group.
        let digest = Sha256::digest(format!("{RECORD_PREFIX}{name}.{namespace}.Secret."));
        let apply_set = format!("applyset-{}-v1", BASE64_URL_SAFE_NO_PAD.encode(digest));
        Ok(Release {
            client,
            name: name.into(),
            namespace,
            apply_set,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub(crate) fn record_id(&self) -> ObjectId {
        kinds::secrets().id(&self.namespace, &format!("{RECORD_PREFIX}{}", self.name))
    }

    pub(crate) fn is_label_on(&self, object: &Object) -> bool {
        object.label(PART_OF) == Some(&self.apply_set)
    }

    pub(crate) fn not_found(&self) -> Diagnostic {
        let message = format!(
            "there is no release {:?} in namespace {:?}",
            self.name, self.namespace
        );
        Diagnostic::error(Code::NoRelease, message)
            .help("`dunnage list -A` shows the releases in every namespace")
    }
}

fn is_label(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !text.is_empty() && text.chars().all(allowed) && !text.starts_with('-') && !text.ends_with('-')
}
