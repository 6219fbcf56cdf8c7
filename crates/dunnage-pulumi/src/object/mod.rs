//! Resources that are one Kubernetes object each. The inputs are the manifest, and the outputs the live object.

mod annotations;
mod check;
mod diff;
mod read;
mod ready;
mod state;
mod write;

pub use check::check;
pub use diff::{changes, diff, response};
use dunnage_engine::{Manifest, Objects};
use dunnage_manifest::Object;
use dunnage_syntax::Diagnostic;
pub use read::read;
pub use state::{is_elsewhere, stamp};
pub use write::{create, delete, update};

use self::annotations::Annotations;
use crate::props::Props;
use crate::provider::Provider;
use crate::tree::graft_spans;
use crate::voice::Voice;

/// An input that is true where the resource applies nothing. That is so for a chart's hook: the chart's own steps run
/// it, and its resource only clears it away at last.
const INERT: &str = "__inert";

/// The type of an object's resource.
pub fn token(api_version: &str, kind: &str) -> String {
    format!(
        "dunnage:{}{api_version}:{kind}",
        if api_version.contains('/') {
            ""
        } else {
            "core/"
        }
    )
}

/// The type and the name in `urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME`.
pub fn split_urn(urn: &str) -> (&str, &str) {
    let mut parts = urn.splitn(4, "::").skip(2);
    let (types, name) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    (types.rsplit('$').next().unwrap_or(types), name)
}

/// Which object a resource stands for.
struct Address<'a> {
    api_version: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
}

impl<'a> Address<'a> {
    /// An ID is `NAMESPACE/NAME` or `NAME`.
    fn new(urn: &'a str, id: &'a str) -> Address<'a> {
        let token = split_urn(urn).0;
        let (api_version, kind) = token
            .split_once(':')
            .and_then(|it| it.1.split_once(':'))
            .unwrap_or_default();
        let (namespace, name) = id.split_once('/').unwrap_or(("", id));
        Address {
            api_version: api_version.strip_prefix("core/").unwrap_or(api_version),
            kind,
            namespace,
            name,
        }
    }

    async fn get(
        &self,
        provider: &Provider,
        objects: &Objects,
    ) -> Result<Option<Object>, Diagnostic> {
        let default = provider.default_namespace(Some(objects));
        let namespace = if self.namespace.is_empty() {
            &default
        } else {
            self.namespace
        };
        objects
            .get(self.api_version, self.kind, namespace, self.name)
            .await
    }
}

fn id_of(object: &Object) -> String {
    if object.namespace().is_empty() {
        object.name().into()
    } else {
        format!("{}/{}", object.namespace(), object.name())
    }
}

/// A resource's inputs, read as an object.
struct Declared<'a> {
    provider: &'a Provider,
    inputs: Props,
    /// With the spans of the file that it came from.
    object: Object,
    is_inert: bool,
    voice: Voice<'a>,
}

impl<'a> Declared<'a> {
    fn new(provider: &'a Provider, urn: &'a str, inputs: Props) -> Declared<'a> {
        let mut root = inputs.root.clone();
        let is_inert = root.remove_at(&[INERT]).is_some();
        if let Some(rendered) = provider
            .seen
            .borrow()
            .origins
            .get(urn)
            .and_then(|origin| origin.rendered.as_ref())
        {
            root = graft_spans(&root, &rendered.root);
        }
        let object = Object::new(root);
        let mut secrets = inputs.secret_texts();
        let public = [
            object.api_version(),
            object.kind(),
            object.name(),
            object.namespace(),
        ];
        secrets.retain(|text| !public.contains(&text.as_str()));
        Declared {
            provider,
            voice: provider.voice(urn, secrets),
            inputs,
            object,
            is_inert,
        }
    }

    fn annotations(&self) -> Annotations {
        Annotations::of(&self.object).unwrap_or_default()
    }

    /// The manifest for an object that does not exist yet, or that is at `address`.
    fn manifest(
        &self,
        objects: &Objects,
        address: Option<&Address>,
        ignored: &[String],
    ) -> Manifest {
        let mut manifest = Manifest::new(
            self.object.clone(),
            &self.provider.default_namespace(Some(objects)),
        );
        if let Some(address) = address {
            if self.object.name().is_empty() {
                manifest
                    .object
                    .root
                    .set_at(&["metadata", "name"], address.name);
            }
            if !address.namespace.is_empty() {
                manifest.default_namespace = address.namespace.into();
            }
        }
        let annotations = self.annotations();
        manifest.force_conflicts = annotations.forces || self.provider.config().force_conflicts;
        manifest.manager = annotations.manager.map_or(manifest.manager, Into::into);
        // Pulumi has put the old inputs back in these places. The live values must not be put back too.
        manifest.ignored = ignored
            .iter()
            .filter_map(|path| path.parse().ok())
            .collect();
        manifest
    }
}
