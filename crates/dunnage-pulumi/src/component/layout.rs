//! Says which resources a component registers, under which names, and after which others.

use std::collections::HashMap;
use std::rc::Rc;

use dunnage_engine::kinds;
use dunnage_syntax::{Node, Value};

use super::arrange::{Arranged, Draft, Entry, arrange};
use super::memory::Memory;
use super::options::{Generation, Options};
use crate::object::{Address, preview_removals};
use crate::package::{Package, split_token};
use crate::provider::Provider;
use crate::rendered::Render;

/// It stands in a resource's name for what a preview does not know.
const UNKNOWN: &str = "[unknown]";

pub struct Layout {
    /// Each follows only earlier ones.
    pub resources: Vec<Resource>,
    /// The input of a chart's steps, if it has them. The last step follows all of `resources`.
    pub release: Option<Node>,
    /// Whether a preview may lack some objects.
    pub is_partial: bool,
    pub memory: Memory,
}

pub struct Resource {
    pub token: String,
    pub name: String,
    /// It may have had one of these names.
    pub other_names: Vec<String>,
    /// Only pulumi-kubernetes may have given it one of these.
    pub former_names: Vec<String>,
    /// The indices of the resources that it follows.
    pub after: Vec<usize>,
    pub role: Role,
}

pub enum Role {
    Object(Box<Entry>),
    /// A chart's first step.
    Record,
    /// A resource that a preview could not render, and that is registered as it was.
    Unchanged,
}

impl Resource {
    fn new(token: String, name: &str, role: Role) -> Resource {
        Resource {
            token,
            name: name.into(),
            other_names: Vec::new(),
            former_names: Vec::new(),
            after: Vec::new(),
            role,
        }
    }

    fn is_named(&self, token: &str, name: &str) -> bool {
        let mut names = [&self.name].into_iter().chain(&self.other_names);
        split_token(&self.token).1 == split_token(token).1 && names.any(|own| own == name)
    }
}

pub async fn lay_out(
    provider: &Provider,
    render: &Rc<Render>,
    drafts: Vec<Draft>,
    options: &Options,
    former: &Memory,
    warnings: &mut Vec<String>,
) -> Result<Layout, String> {
    let Arranged {
        entries,
        release,
        needs_record,
    } = arrange(provider, render, drafts, options, former, warnings).await?;
    let has_unknown_name = options.start.is_none() || !entries.iter().all(Entry::is_identified);
    let is_elsewhere = former.default_namespace.as_ref() != Some(&render.default_namespace);
    let is_guess = has_unknown_name
        || render.gap.is_some()
        || (render.is_guess && (render.is_chart || is_elsewhere));
    if render.has_sources && render.objects.is_empty() && !former.objects.is_empty() && !is_guess {
        return Err(format!(
            "{:?} now has no objects, so the update would delete all {} that it had. If that is meant, remove it from the program.",
            options.name,
            former.objects.len()
        ));
    }
    // A stack that comes from pulumi-kubernetes gains no resource that it can do without.
    let has_steps = render.is_chart
        && provider.config().render_directory.is_none()
        && (provider.package == Package::Dunnage || needs_record || former.has_steps);
    let mut resources = resources(provider, render, entries, options, former, has_steps)?;

    let is_dropped = |(token, name): &&(String, String)| {
        let mut resources = resources.iter();
        !resources.any(|resource| resource.is_named(token, name))
    };
    let dropped: Vec<_> = former.objects.iter().filter(is_dropped).collect();
    if is_guess {
        warnings.extend(incomplete(render, &dropped));
        let unchanged =
            |(token, name): &&(String, String)| Resource::new(token.clone(), name, Role::Unchanged);
        resources.extend(dropped.iter().map(unchanged));
    } else if !dropped.is_empty() {
        warnings.extend(judge_removals(provider, render, options, &dropped).await?);
    }
    let objects = resources
        .iter()
        .filter(|resource| !matches!(resource.role, Role::Record));
    let memory = Memory {
        objects: objects
            .map(|resource| (resource.token.clone(), resource.name.clone()))
            .collect(),
        default_namespace: Some(render.default_namespace.clone()),
        has_steps: has_steps && provider.package == Package::Kubernetes,
    };
    Ok(Layout {
        resources,
        release: has_steps.then(|| release.unwrap_or(Value::Unknown.into())),
        is_partial: has_unknown_name || render.gap.is_some() || (is_guess && !dropped.is_empty()),
        memory,
    })
}

fn resources(
    provider: &Provider,
    render: &Render,
    mut entries: Vec<Entry>,
    options: &Options,
    former: &Memory,
    has_steps: bool,
) -> Result<Vec<Resource>, String> {
    entries.retain(|entry| {
        let is_named = options.start.is_some() && entry.is_identified();
        (entry.hook.is_none() || options.generation == Generation::First)
            && (is_named || former.objects.is_empty())
    });
    let (first, rest): (Vec<_>, Vec<_>) = entries.into_iter().partition(Entry::precedes_hooks);
    let (mut resources, mut indices) = (Vec::new(), HashMap::new());
    let mut record = None;
    let record_goes_at = first.len();
    let entries = first.into_iter().chain(rest).map(Some);
    for entry in entries.chain([None]) {
        if has_steps && resources.len() == record_goes_at {
            record = Some(resources.len());
            let token = provider.package.record_token().into();
            resources.push(Resource {
                after: (0..record_goes_at).collect(),
                ..Resource::new(token, &options.name, Role::Record)
            });
        }
        let Some(entry) = entry else { break };
        let followed = entry.after.iter().filter_map(|at| indices.get(at).copied());
        let after = record.into_iter().chain(followed).collect();
        indices.insert(entry.position, resources.len());
        resources.push(Resource {
            after,
            ..named(provider.package, render, entry, options)?
        });
    }
    Ok(resources)
}

fn named(
    package: Package,
    render: &Render,
    entry: Entry,
    options: &Options,
) -> Result<Resource, String> {
    let object = &entry.object;
    let part = |field: &str| match object.root.str_at(&["metadata", field]) {
        None if object.root.is_unknown_at(&["metadata", field]) => Some(UNKNOWN),
        given => given,
    };
    let name = part("name")
        .filter(|name| !name.is_empty())
        .ok_or_else(|| {
            let kind = object.kind();
            format!("{:?} has a {kind} with no `metadata.name`", options.name)
        })?;
    let start = options.start.as_deref().unwrap_or(UNKNOWN);
    let in_namespace = |namespace: &str| format!("{start}{namespace}/{name}");
    let plain = format!("{start}{name}");
    let own = match part("namespace") {
        None | Some("") => plain.clone(),
        Some(namespace) => in_namespace(namespace),
    };
    let (mut other_names, mut former_names) = (Vec::new(), Vec::new());
    let filled = options.namespace_to_fill(&render.default_namespace);
    // Whether a custom kind has a namespace is known only once its CRD is.
    match (part("namespace"), filled.as_ref().and_then(Node::as_str)) {
        _ if entry.is_placed && entry.scope.is_none() => other_names.push(plain),
        _ if entry.is_placed => former_names.push(plain),
        (None | Some(""), Some(filled)) if kinds::is_custom(object.api_version()) => {
            other_names.push(in_namespace(filled))
        }
        (Some(""), _) => former_names.push(in_namespace("")),
        _ => {}
    }
    let token = package.token(object.api_version(), object.kind());
    if options.start.is_none() || !entry.is_identified() {
        let name = format!("{own} #{}", entry.position);
        return Ok(Resource::new(token, &name, Role::Object(entry.into())));
    }
    Ok(Resource {
        other_names,
        former_names,
        ..Resource::new(token, &own, Role::Object(entry.into()))
    })
}

fn incomplete(render: &Render, unrendered: &[&(String, String)]) -> Option<String> {
    let unknown = "some of its inputs or its cluster are not known yet";
    let reason = render.gap.as_deref().unwrap_or(unknown);
    let start = format!("the preview is incomplete, since {reason}");
    if unrendered.is_empty() {
        return render.gap.is_some().then_some(start);
    }
    let name = |(token, name): &&(String, String)| format!("{} {name}", split_token(token).1);
    let names: Vec<String> = unrendered.iter().map(name).collect();
    Some(format!(
        "{start}. These show as unchanged, but the update may change or delete them: {}",
        names.join(", ")
    ))
}

/// Gives a warning of what would go with the objects that a component has dropped. Pulumi deletes
/// nothing once the program has failed.
async fn judge_removals(
    provider: &Provider,
    render: &Render,
    options: &Options,
    dropped: &[&(String, String)],
) -> Result<Option<String>, String> {
    let start = options.start.as_deref().unwrap_or_default();
    let addresses: Vec<Address> = dropped
        .iter()
        .map(|(token, name)| {
            Address::of_type(token, name.strip_prefix(start).unwrap_or(name), &Node::NULL)
        })
        .collect();
    let reporter = provider.reporter("", render.secrets.clone());
    if let Some((missing, first)) = reporter
        .warnings(&render.missing_parts)
        .zip(addresses.first())
    {
        return Err(format!(
            "{missing}\n\n{} would be deleted, and may have come from there. Restore that part of the sources, or remove it.",
            first.id()
        ));
    }
    if options.is_preview
        && let Some(cluster) = provider.cluster_if_reachable().await
    {
        return Ok(reporter.warnings(&preview_removals(provider, &cluster, &addresses).await));
    }
    Ok(None)
}
