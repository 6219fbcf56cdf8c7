//! A resource's inputs, read as an object.

use dunnage_engine::cluster::Cluster;
use dunnage_engine::object::fields::IgnoreRule;
use dunnage_engine::object::replace::ReplacePolicy;
use dunnage_engine::standalone::{Manifest, appliers};
use dunnage_manifest::Object;
use dunnage_syntax::FieldPattern;
use dunnage_syntax::walk::graft_spans;

use super::address::Address;
use super::annotations::Annotations;
use super::manager;
use super::state;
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
    /// The outputs that it has had.
    pub state: Props,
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
        let known = if inputs.is_empty() { state } else { &inputs };
        let address = Address::new(urn, "", &known.root);
        let mut secrets = inputs.secret_texts();
        // The server's refusals may quote any part of the live object.
        let name = state.given(&["metadata", "name"]).unwrap_or(object.name());
        secrets.extend(provider.seen.borrow().secrets_in(address.kind, name));
        if address.is_patch {
            secrets.extend(provider.seen.borrow().secrets_of_releases.iter().cloned());
        }
        let public = [
            object.api_version(),
            object.kind(),
            object.name(),
            object.namespace(),
        ];
        secrets.retain(|text| !public.contains(&text.as_str()));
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
            state: state.clone(),
        }
    }

    pub fn annotations(&self) -> Annotations {
        Annotations::of(&self.object).unwrap_or_default()
    }

    /// The manifest for an update from the `old` inputs.
    pub fn successor(
        &self,
        cluster: &Cluster,
        address: &Address,
        ignored: &[String],
        live: &Object,
        old: &Props,
    ) -> Manifest {
        let adopts = self.adopts(live, old);
        let has_own_fields = !adopts && !self.is_patch && !state::is_unapplied(&self.state);
        Manifest {
            adopts,
            former_manager: manager::stored(&self.state).filter(|former| *former != self.manager),
            previous: has_own_fields.then(|| Object::new(old.root.clone())),
            ..self.manifest(cluster, Some(address), ignored)
        }
    }

    /// Whether an update takes over the fields of whatever deployed the object before. A Patch
    /// takes none.
    fn adopts(&self, live: &Object, old: &Props) -> bool {
        // A state that names no manager cannot say which of pulumi-kubernetes' was this resource's.
        let is_upstreams = |applier: &&str| applier.starts_with("pulumi-kubernetes-");
        let is_ambiguous =
            self.manager == manager::SHARED && appliers(live).filter(is_upstreams).count() > 1;
        !self.is_patch
            && !is_ambiguous
            && appliers(live).all(|applier| applier != self.manager)
            && manager::has_fields_to_adopt(&self.state, old, live)
    }

    /// An import and a `get` declare no object, and have asked for all of it.
    pub fn wants_all(&self) -> bool {
        self.inputs.root.get("metadata").is_none()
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
