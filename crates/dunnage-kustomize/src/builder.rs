//! Runs one kustomization: gathers its resources and bases, generates, lets its components act, and
//! transforms.

use std::rc::Rc;
use std::sync::Arc;

use dunnage_manifest::{EntryKind, Object};
use dunnage_syntax::{Code, Diagnostic, Node, Source};

use crate::collection::Collection;
use crate::config;
use crate::context::Context;
use crate::edit::Edit;
use crate::error::Result;
use crate::fields::{Quoted, Text, invalid};
use crate::finish::{self, BuildMetadata};
use crate::folder::{Folder, Root};
use crate::gathered::Gathered;
use crate::generate::Generator;
use crate::host::Host;
use crate::kustomization::Kustomization;
use crate::limits::VALUE_BYTES;
use crate::metadata::{ANNOTATIONS, LABELS};
use crate::order::Order;
use crate::origin::Origin;
use crate::repository::{Repository, is_http, names_a_manifest};
use crate::resource::Resource;
use crate::transform::Transformer;
use crate::{documents, embedded_text, plugin, secrecy};

/// After so many entries of one list have failed, the rest are not tried.
const MAX_FAILED_ENTRIES: usize = 20;

struct Builder<'a> {
    folder: &'a Folder<'a>,
    metadata: BuildMetadata,
    /// Kept only where `buildMetadata` asks for something.
    origin: Option<Origin>,
    /// The nearest `namespace`, here or in a kustomization that uses this one.
    namespace: Text,
    file_name: &'static str,
}

/// What a build gave.
pub struct Built {
    /// A build that fails gives none.
    pub objects: Vec<Object>,
    /// For each object, what was done to it, if the host keeps edits.
    pub edits: Vec<Vec<Edit>>,
    /// A warning for each file that may have lost its content.
    pub gaps: Vec<Diagnostic>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What `kustomize build` gives, in its order.
pub fn build(host: &Host, root: Root) -> Built {
    let context = Context::new(host);
    let documents = documents(&context, root).unwrap_or_else(|error| {
        context.report(error);
        Vec::new()
    });
    let (objects, edits) = documents.into_iter().unzip();
    Built {
        objects,
        edits,
        gaps: context.gaps.take(),
        diagnostics: context.into_diagnostics(),
    }
}

fn documents<'a>(context: &'a Context<'a>, root: Root) -> Result<Vec<(Object, Vec<Edit>)>> {
    let folder = Folder::root(context, root)?;
    let mut kustomization = Kustomization::load(&folder)?;
    let order = match kustomization.order.take() {
        Some(order) => order?,
        None if context.host.keeps_order => Order::AsListed,
        None => Order::ByKind,
    };
    let metadata = BuildMetadata::new(&kustomization.build_metadata);
    let origin = (!kustomization.build_metadata.is_empty()).then(Origin::default);
    let (namespace, file_name) = (kustomization.namespace.clone(), kustomization.file_name);
    let mut gathered = Gathered::default();
    Builder {
        folder: &folder,
        metadata,
        origin,
        namespace,
        file_name,
    }
    .run(kustomization, &mut gathered)?;
    finish::finish(context, gathered, &order, metadata)
}

impl Builder<'_> {
    fn run(&self, kustomization: Kustomization, gathered: &mut Gathered) -> Result<()> {
        let (folder, context) = (self.folder, self.folder.context);
        self.gather(&kustomization.resources, gathered)?;
        config::absorb(
            &mut gathered.config,
            config::load(folder, &kustomization.configurations)?,
        )?;
        if !kustomization.crds.is_empty() {
            config::absorb(
                &mut gathered.config,
                Arc::new(config::load_crds(folder, &kustomization.crds)?),
            )?;
        }

        for (plugin, generator) in &kustomization.generators {
            self.generate(
                generator,
                &self.namespace,
                self.builtin_origin(plugin),
                &mut gathered.collection,
            )?;
        }
        for plugin in self.plugins(&kustomization.generator_plugins)? {
            self.generate(
                &plugin::generator(&plugin)?,
                &Text::default(),
                plugin::origin(&plugin),
                &mut gathered.collection,
            )?;
        }
        for entry in &kustomization.components {
            self.enter(entry, true, gathered)?;
        }

        let config = gathered.config.clone().unwrap_or_default();
        let collection = &mut gathered.collection;
        let apply = |steps: &[Transformer], to: &mut Collection| {
            steps
                .iter()
                .try_for_each(|step| step.apply(folder, &config, to))
        };
        for stage in &kustomization.stages {
            apply(&stage.steps, collection)?;
            self.record(self.builtin_origin(stage.plugin), stage.runs, collection)?;
        }
        for plugin in self.plugins(&kustomization.transformer_plugins)? {
            apply(&plugin::transformer(folder, &plugin)?, collection)?;
            self.record(plugin::origin(&plugin), 1, collection)?;
        }
        for plugin in self.plugins(&kustomization.validator_plugins)? {
            let before = without_validation_marks(context, collection);
            apply(&plugin::transformer(folder, &plugin)?, collection)?;
            if before != without_validation_marks(context, collection) {
                return Err(invalid(
                    format!(
                        "{} is under `validators`, and changes objects",
                        plugin.subject()
                    ),
                    plugin.span(),
                ));
            }
        }
        kustomization
            .vars
            .into_iter()
            .try_for_each(|var| gathered.vars.declare(context, var, collection))
    }

    /// Goes on past an entry that fails, so that one run reports them all.
    fn gather(&self, entries: &[Text], gathered: &mut Gathered) -> Result<()> {
        let mut errors = Vec::new();
        for entry in entries {
            errors.extend(self.gather_entry(entry, gathered).err());
            if errors.len() == MAX_FAILED_ENTRIES
                || errors
                    .last()
                    .is_some_and(|error| matches!(error.code, Code::Limit | Code::Cycle))
            {
                break;
            }
        }
        self.folder.context.report_all(errors)
    }

    fn gather_entry(&self, entry: &Text, gathered: &mut Gathered) -> Result<()> {
        let is_file = match is_http(entry) {
            true => !Repository::is_certain(entry),
            false => self.folder.kind(entry).map_or_else(
                || Repository::parse(entry).is_none(),
                |kind| kind != EntryKind::Folder,
            ),
        };
        if is_file {
            // A URL that gives no manifest may still be a repository's.
            let may_be_repository =
                is_http(entry) && !names_a_manifest(entry) && Repository::parse(entry).is_some();
            match self.folder.text(entry) {
                Ok(source) if may_be_repository && !documents::is_inline(source.text()) => {}
                Ok(source) => {
                    self.folder.note_if_empty(&source, entry);
                    return self.add_file(
                        &source,
                        entry,
                        self.origin.as_ref().map(|origin| origin.join(entry)),
                        gathered,
                    );
                }
                Err(_) if may_be_repository => {}
                Err(error) => return Err(error),
            }
        }
        let mut base = Gathered::default();
        self.enter(entry, false, &mut base)?;
        base.collection
            .iter_mut()
            .for_each(|resource| resource.entry = entry.span);
        if gathered.collection.is_empty() {
            base.collection.ensure_all_distinct()?;
            gathered.collection = base.collection;
        } else {
            base.collection
                .into_resources()
                .try_for_each(|resource| gathered.collection.push(resource))?;
        }
        base.config
            .map(|config| config::absorb(&mut gathered.config, config))
            .transpose()?;
        gathered.vars.absorb(base.vars)
    }

    fn add_file(
        &self,
        source: &Source,
        entry: &Text,
        origin: Option<Origin>,
        gathered: &mut Gathered,
    ) -> Result<()> {
        let origin = origin.map(Rc::new);
        let resources = documents::resources(self.folder.context, source.text(), source.span())?;
        resources.into_iter().try_for_each(|mut resource| {
            (resource.entry, resource.history.origin) = (entry.span, origin.clone());
            gathered.collection.push(resource)
        })
    }

    /// Runs a base, or a component on what has been gathered.
    fn enter(&self, entry: &Text, as_component: bool, gathered: &mut Gathered) -> Result<()> {
        let folder = self.folder.open(entry)?;
        let kustomization = Kustomization::load(&folder)?;
        if kustomization.is_component != as_component {
            let (kind, field) = if as_component {
                ("Kustomization", "resources")
            } else {
                ("Component", "components")
            };
            let message = format!(
                "{} is a {kind}, which belongs under `{field}`",
                Quoted(entry)
            );
            let error = invalid(message, entry.span);
            return Err(error.related("its kind", kustomization.kind_span));
        }
        let builder = Builder {
            folder: &folder,
            metadata: self.metadata,
            origin: self.origin.as_ref().map(|origin| origin.join(entry)),
            namespace: kustomization.namespace.clone().or(self.namespace.clone()),
            file_name: kustomization.file_name,
        };
        builder.run(kustomization, gathered)
    }

    /// The configurations that entries give: those written inline, then those in files and
    /// kustomizations.
    fn plugins(&self, entries: &[Text]) -> Result<Vec<Resource>> {
        let (inline, paths): (Vec<Text>, Vec<Text>) = entries
            .iter()
            .cloned()
            .partition(|entry| documents::is_inline(entry));
        let mut gathered = Gathered::default();
        for entry in &inline {
            let source = embedded_text::add(self.folder.context.host.sources, entry)?;
            self.add_file(
                &source,
                entry,
                self.origin
                    .as_ref()
                    .map(|origin| origin.join(self.file_name)),
                &mut gathered,
            )?;
        }
        self.gather(&paths, &mut gathered)?;
        let plugins: Vec<Resource> = gathered.collection.into_resources().collect();
        plugins.iter().for_each(|plugin| {
            secrecy::conceal_logins(self.folder.context.host.sources, &plugin.node)
        });
        Ok(plugins)
    }

    fn generate(
        &self,
        generator: &Generator,
        namespace: &Text,
        origin: Option<Origin>,
        into: &mut Collection,
    ) -> Result<()> {
        let origin = origin.map(Rc::new);
        generator
            .generate(self.folder, namespace)?
            .into_iter()
            .try_for_each(|mut resource| {
                resource.history.origin = origin.clone();
                generator.absorb(self.folder.context, resource, into)
            })
    }

    fn builtin_origin(&self, plugin: &str) -> Option<Origin> {
        self.origin
            .as_ref()
            .map(|origin| origin.join(self.file_name).of_builtin(plugin))
    }

    /// Notes on every object that a transformer has run.
    fn record(
        &self,
        origin: Option<Origin>,
        runs: usize,
        collection: &mut Collection,
    ) -> Result<()> {
        let Some(origin) = origin.filter(|_| self.metadata.transformers).map(Rc::new) else {
            return Ok(());
        };
        collection.iter_mut().try_for_each(|resource| {
            self.folder
                .context
                .budget
                .spend(runs * 4 * VALUE_BYTES, resource.entry)?;
            resource
                .history
                .transformations
                .extend(std::iter::repeat_n(origin.clone(), runs));
            Ok(())
        })
    }
}

/// The objects without the one label that a validator may add.
fn without_validation_marks(context: &Context, collection: &Collection) -> Vec<Node> {
    let unmarked = |(_, resource): (usize, &Resource)| {
        let mut resource = resource.clone();
        resource
            .node
            .remove_at(&["metadata", "labels", "validated-by"]);
        resource.make_strings(context, LABELS);
        resource.make_strings(context, ANNOTATIONS);
        resource.node
    };
    collection.iter().map(unmarked).collect()
}
