//! A resource's inputs, read as an object.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::kinds;
use dunnage_engine::object::fields::IgnoreRule;
use dunnage_engine::object::replace::ReplacePolicy;
use dunnage_engine::standalone::{Manifest, appliers};
use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::walk::graft_spans;
use dunnage_syntax::{FieldPattern, Node};

use super::address::Address;
use super::annotations::Annotations;
use super::manager;
use super::state;
use crate::package::Package;
use crate::props::Props;
use crate::provider::Provider;
use crate::reporter::Reporter;

/// An input that is true where the resource applies nothing. That is so for a chart's hook: the
/// chart's own steps run it, and its resource only clears it away at last.
pub const INERT: &str = "__inert";

pub struct Declared<'a> {
    pub provider: &'a Provider,
    pub urn: String,
    pub inputs: Props,
    /// It has the spans of the file that it came from.
    pub object: Object,
    pub is_inert: bool,
    pub is_patch: bool,
    /// The field manager that it applies as.
    pub manager: String,
    pub reporter: Reporter,
}

impl<'a> Declared<'a> {
    /// `state` is empty for a new resource.
    pub fn new(provider: &'a Provider, urn: &str, inputs: Props, state: &Props) -> Declared<'a> {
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
        let known = if inputs.is_empty() { state } else { &inputs };
        let address = Address::new(urn, "", &known.root);
        let manager = Annotations::of(&object)
            .unwrap_or_default()
            .manager
            .or_else(|| manager::stored(state))
            .unwrap_or_else(|| manager::derived(&address, urn));
        Declared {
            is_patch: address.is_patch,
            manager,
            provider,
            urn: urn.into(),
            reporter: provider.reporter(urn, secrets),
            inputs,
            object,
            is_inert,
        }
    }

    pub fn annotations(&self) -> Annotations {
        Annotations::of(&self.object).unwrap_or_default()
    }

    /// Whether an update takes over the fields of whatever deployed the object before. A Patch
    /// takes none.
    pub fn adopts(&self, live: &Object, state: &Props, old: &Props) -> bool {
        // A state that names no manager cannot say which of pulumi-kubernetes' was this resource's.
        let is_upstreams = |applier: &&str| applier.starts_with("pulumi-kubernetes-");
        let is_ambiguous =
            self.manager == manager::SHARED && appliers(live).filter(is_upstreams).count() > 1;
        !self.is_patch
            && !is_ambiguous
            && appliers(live).all(|applier| applier != self.manager)
            && manager::has_fields_to_adopt(state, old, live)
    }

    /// Tells the other resources on the object, whose outputs hold all of it, what is secret.
    pub fn share_secrets(&self, id: ObjectId) {
        if !self.inputs.secrecy.is_public() {
            let mut seen = self.provider.seen.borrow_mut();
            let known = seen.secret_inputs.entry(id).or_default();
            if !known.contains(&self.inputs) {
                known.push(self.inputs.clone());
            }
        }
    }

    /// The outputs for the object, with the field manager.
    pub async fn outputs(&self, live: &Object, cluster: Option<&Cluster>) -> Props {
        let mut live = live.clone();
        // Pulumi writes the whole state at every step, and a CRD's schemas are often most of it.
        // The inputs have them, but programs on pulumi-kubernetes may read them in the outputs.
        if kinds::is_crd(&live.id()) && self.provider.package == Package::Dunnage {
            let versions = live.root.at_mut(&["spec", "versions"]);
            for version in versions.and_then(Node::as_list_mut).into_iter().flatten() {
                version.remove_at(&["schema"]);
            }
        }
        if self.manager != manager::SHARED {
            live.root.set_at(&[manager::STORED], &*self.manager);
        }
        let mut outputs = state::outputs(&live, &self.inputs, cluster).await;
        self.share_secrets(live.id());
        let seen = self.provider.seen.borrow();
        let all = seen.secret_inputs.get(&live.id()).into_iter().flatten();
        for inputs in all.filter(|inputs| **inputs != self.inputs) {
            for path in state::secrecy_of(&outputs.root, inputs).paths() {
                outputs.secrecy.mark(&path.0);
            }
        }
        outputs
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
        manifest.force_conflicts =
            self.annotations().forces || self.provider.config().force_conflicts;
        manifest.manager = self.manager.as_str().into();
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
