//! A resource's inputs, read as an object.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::fields::IgnoreRule;
use dunnage_engine::object::replace::ReplacePolicy;
use dunnage_engine::standalone::Manifest;
use dunnage_manifest::Object;
use dunnage_syntax::FieldPattern;
use dunnage_syntax::walk::graft_spans;

use super::address::Address;
use super::annotations::Annotations;
use crate::props::Props;
use crate::provider::Provider;
use crate::reporter::Reporter;

/// An input that is true where the resource applies nothing. That is so for a chart's hook: the
/// chart's own steps run it, and its resource only clears it away at last.
pub const INERT: &str = "__inert";

pub struct Declared<'a> {
    pub provider: &'a Provider,
    pub inputs: Props,
    /// It has the spans of the file that it came from.
    pub object: Object,
    pub is_inert: bool,
    pub reporter: Reporter,
}

impl<'a> Declared<'a> {
    pub fn new(provider: &'a Provider, urn: &str, inputs: Props) -> Declared<'a> {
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
            reporter: provider.reporter(urn, secrets),
            inputs,
            object,
            is_inert,
        }
    }

    pub fn annotations(&self) -> Annotations {
        Annotations::of(&self.object).unwrap_or_default()
    }

    /// The manifest for an object that does not exist yet, or that is at `address`.
    pub fn manifest(
        &self,
        cluster: &Cluster,
        address: Option<&Address>,
        ignored: &[String],
    ) -> Manifest {
        let mut manifest = Manifest::new(
            self.object.clone(),
            &self.provider.default_namespace(Some(cluster)),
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
        manifest.replace = ReplacePolicy::Stateless;
        let annotations = self.annotations();
        manifest.force_conflicts = annotations.forces || self.provider.config().force_conflicts;
        manifest.manager = annotations.manager.map_or(manifest.manager, Into::into);
        // Pulumi has put the old inputs back in these places. The live values must not be put back
        // too.
        manifest.ignored = ignored
            .iter()
            .filter_map(|path| FieldPattern::lenient(path))
            .map(IgnoreRule::from)
            .collect();
        manifest
    }
}
