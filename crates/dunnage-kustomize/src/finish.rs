//! What happens once, after the outermost kustomization has run.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node, Span, Value, yaml};

use crate::config::List;
use crate::context::Context;
use crate::edit::Edit;
use crate::error::Result;
use crate::fields::Text;
use crate::gathered::Gathered;
use crate::generate::hash;
use crate::metadata::ANNOTATIONS;
use crate::order::Order;
use crate::resource::Resource;
use crate::{documents, references, reread, scalar};

const ORIGIN: &str = "config.kubernetes.io/origin";
const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";
const MANAGER: &str = "kustomize-v5.8.1";

/// Annotations that kustomize and its relatives use among themselves, and that a build removes.
const INTERNAL: [&str; 12] = [
    ORIGIN,
    TRANSFORMATIONS,
    hash::NEEDS_HASH,
    "internal.config.kubernetes.io/generatorBehavior",
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/path",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
    "internal.config.kubernetes.io/annotations-migration-resource-id",
];

#[derive(Clone, Copy)]
pub struct BuildMetadata {
    origins: bool,
    pub transformers: bool,
    managed_by: Option<Span>,
}

impl BuildMetadata {
    pub fn new(options: &[Text]) -> BuildMetadata {
        let find = |name: &str| {
            options
                .iter()
                .find(|option| ***option == *name)
                .map(|option| option.span)
        };
        let (origins, transformers) = (
            find("originAnnotations").is_some(),
            find("transformerAnnotations").is_some(),
        );
        BuildMetadata {
            origins,
            transformers,
            managed_by: find("managedByLabel"),
        }
    }
}

pub fn finish(
    context: &Context,
    gathered: Gathered,
    order: &Order,
    metadata: BuildMetadata,
) -> Result<Vec<(Object, Vec<Edit>)>> {
    let Gathered {
        mut collection,
        config,
        vars,
    } = gathered;
    let config = config.unwrap_or_default();
    hash::add_suffixes(context, &mut collection)?;
    references::update(context, &config, &mut collection)?;
    vars.substitute(context, config.list(List::VarReference), &mut collection)?;

    let (mut local, mut unversioned) = (Vec::new(), Vec::new());
    for (slot, resource) in collection.iter() {
        documents::ensure_named(resource)?;
        let mark = resource.node.at(&[
            "metadata",
            "annotations",
            "config.kubernetes.io/local-config",
        ]);
        if mark.is_some_and(|mark| &*scalar::text(mark) != "false") {
            local.push(slot);
        } else if resource
            .node
            .str_at(&["apiVersion"])
            .is_none_or(str::is_empty)
        {
            let error = Diagnostic::error(
                Code::InvalidObject,
                "there is no `apiVersion`, which Kubernetes needs",
            );
            unversioned.push(resource.blame(error));
        }
    }
    local.into_iter().for_each(|slot| collection.remove(slot));
    collection.ensure_all_distinct()?;
    context.report_all(unversioned)?;

    let mut resources: Vec<Resource> = collection.into_resources().collect();
    order.sort(&mut resources);
    Ok(resources
        .into_iter()
        .map(|mut resource| {
            let edits = std::mem::take(&mut resource.edits);
            let names = resource.earlier_ids().map(|id| id.name);
            let former = names.filter(|name| *name != resource.id().name);
            let former_names = former.map(String::from).collect();
            let root = document(context, resource, metadata);
            (Object { root, former_names }, edits)
        })
        .collect())
}

fn document(context: &Context, mut resource: Resource, metadata: BuildMetadata) -> Node {
    if let Some(annotations) = resource.node.at_mut(ANNOTATIONS).and_then(Node::as_map_mut) {
        annotations.retain(|key, _| !INTERNAL.contains(&&*key.name));
    }
    resource.make_strings(context, ANNOTATIONS);
    let (span, history) = (resource.span(), std::mem::take(&mut resource.history));
    // This comes last, so that patches find the object where kustomize has it.
    if let Some(namespace) = history.chart_namespace
        && context.host.is_deploying
        && resource.id().namespace.is_empty()
    {
        resource.node.set_at(&["metadata", "namespace"], namespace);
    }
    if let Some(origin) = history.origin.filter(|_| metadata.origins) {
        resource.node.set_at(
            &["metadata", "annotations", ORIGIN],
            Node::new(yaml::to_string(&origin.node()), span),
        );
    }
    if !history.transformations.is_empty() {
        let list: Vec<Node> = history
            .transformations
            .iter()
            .map(|origin| origin.node())
            .collect();
        resource.node.set_at(
            &["metadata", "annotations", TRANSFORMATIONS],
            Node::new(yaml::to_string(&list.into()), span),
        );
    }
    if let Some(span) = metadata.managed_by {
        resource.node.set_at(
            &["metadata", "labels", "app.kubernetes.io/managed-by"],
            Node::new(MANAGER, span),
        );
    }
    resource.conceal(context);
    resource.respell(context);
    if has_float(&resource.node) {
        normalise_numbers(&mut resource.node);
    }
    resource.node
}

fn has_float(node: &Node) -> bool {
    matches!(node.value, Value::Float(_))
        || node.items().iter().any(has_float)
        || node.entries().iter().any(|(_, it)| has_float(it))
}

fn normalise_numbers(node: &mut Node) {
    if let Value::Float(_) = node.value {
        node.value = scalar::normal(node.value.clone()).value;
    }
    reread::for_children(node, normalise_numbers);
}
