//! A kustomization file, read into the steps that it asks for.

use dunnage_syntax::Span;

use crate::config::List;
use crate::error::Result;
use crate::fields::{Fields, Strictness, Text, invalid};
use crate::folder::Folder;
use crate::generate::Generator;
use crate::generate::chart::Chart;
use crate::generate::data::{Data, Kind, Options};
use crate::order::Order;
use crate::patch::Patch;
use crate::replacement::Entry;
use crate::transform::images::Image;
use crate::transform::metadata::{Entries, Labels};
use crate::transform::names::{Affix, Namespace};
use crate::transform::replicas::Replicas;
use crate::transform::{Specs, Transformer};
use crate::vars::Var;
use crate::{documents, secrecy};

const FIELDS: &str = "apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels labels \
    commonAnnotations patchesStrategicMerge patchesJson6902 patches images imageTags replacements replicas vars \
    sortOptions resources components crds bases configMapGenerator secretGenerator helmGlobals helmCharts \
    helmChartInflationGenerator generatorOptions configurations generators transformers validators buildMetadata";

pub struct Kustomization {
    pub file_name: &'static str,
    pub is_component: bool,
    pub kind_span: Span,
    pub namespace: Text,
    pub resources: Vec<Text>,
    pub components: Vec<Text>,
    pub configurations: Vec<Text>,
    pub crds: Vec<Text>,
    /// Each with the name of the built-in plugin that does the same.
    pub generators: Vec<(&'static str, Generator)>,
    pub stages: Vec<Stage>,
    pub generator_plugins: Vec<Text>,
    pub transformer_plugins: Vec<Text>,
    pub validator_plugins: Vec<Text>,
    pub vars: Vec<Var>,
    pub order: Option<Result<Order>>,
    pub build_metadata: Vec<Text>,
}

/// The steps that kustomize leaves to one built-in plugin, and how many times it runs that plugin
/// for them.
pub struct Stage {
    pub plugin: &'static str,
    pub runs: usize,
    pub steps: Vec<Transformer>,
}

impl Kustomization {
    pub fn load(folder: &Folder) -> Result<Kustomization> {
        let file_name = folder.kustomization_file()?;
        let root = documents::settings(
            folder.context,
            &*folder.text(&Text::new(file_name, folder.entry))?,
        )?;
        let fields = Fields::new(&root, "a kustomization", Strictness::Exact)?;
        conceal_secrets(folder, fields);
        secrecy::conceal_logins(folder.context.host.sources, &root);
        let fields = fields.only("a kustomization", FIELDS)?;
        let is_component = is_component(fields)?;
        let is_set = |name: &str| {
            fields
                .get(name)
                .is_some_and(|node| node.as_str() != Some(""))
        };
        if !FIELDS.split_whitespace().skip(2).any(is_set) {
            return Err(invalid("the kustomization is empty", root.span));
        }
        let metadata = fields
            .child("metadata")?
            .only("`metadata`", "name namespace labels annotations")?;
        metadata
            .pairs("labels")
            .and(metadata.pairs("annotations"))?;
        let openapi = fields.child("openapi")?;
        let (context, path) = (folder.context, openapi.text("path")?);
        let file = (!path.is_empty()).then(|| folder.text(&path)).transpose()?;
        let read = |file: &_| documents::settings(context, file);
        context
            .schemas
            .choose(file.as_deref(), &openapi.text("version")?, read)?;
        Ok(Kustomization {
            file_name,
            is_component,
            kind_span: fields.get("kind").map_or(root.span, |kind| kind.span),
            namespace: fields.text("namespace")?,
            resources: [fields.texts("resources")?, fields.texts("bases")?].concat(),
            components: fields.texts("components")?,
            configurations: fields.texts("configurations")?,
            crds: fields.texts("crds")?,
            generators: generators(fields)?,
            stages: stages(fields)?,
            generator_plugins: fields.texts("generators")?,
            transformer_plugins: fields.texts("transformers")?,
            validator_plugins: fields.texts("validators")?,
            vars: fields.each("vars", Var::read)?,
            order: fields.optional("sortOptions", Order::read)?,
            build_metadata: fields.texts("buildMetadata")?,
        })
    }
}

/// Comes before all checks, since any of them may point at a line that holds a secret.
fn conceal_secrets(folder: &Folder, fields: Fields) {
    let sources = folder.context.host.sources;
    if let Some(generators) = fields.get("secretGenerator") {
        for generator in generators
            .as_list()
            .unwrap_or(std::slice::from_ref(generators))
        {
            secrecy::conceal_generator(sources, generator);
        }
    }
    for name in [
        "patches",
        "patchesStrategicMerge",
        "patchesJson6902",
        "generators",
        "transformers",
    ] {
        for entry in fields.get(name).map_or(&[][..], |list| {
            list.as_list().unwrap_or(std::slice::from_ref(list))
        }) {
            let text = entry.get("patch").unwrap_or(entry);
            let is_for_secret = entry.str_at(&["target", "kind"]) == Some("Secret");
            if text
                .as_str()
                .map_or(is_for_secret && entry.get("patch").is_some(), |text| {
                    secrecy::may_hold_secret(text, is_for_secret)
                })
            {
                secrecy::conceal_values(sources, text);
            }
        }
    }
}

fn is_component(fields: Fields) -> Result<bool> {
    let (kind, api_version) = (fields.text("kind")?, fields.text("apiVersion")?);
    let (is_component, wanted) = match &*kind {
        "" | "Kustomization" => (false, "kustomize.config.k8s.io/v1beta1"),
        "Component" => (true, "kustomize.config.k8s.io/v1alpha1"),
        _ => {
            return Err(invalid(
                "`kind` must be Kustomization or Component",
                kind.span,
            ));
        }
    };
    if api_version.is_empty() || &*api_version == wanted {
        return Ok(is_component);
    }
    let kind = if is_component {
        "Component"
    } else {
        "Kustomization"
    };
    Err(invalid(
        format!("the `apiVersion` of a {kind} is {wanted}"),
        api_version.span,
    ))
}

fn generators(fields: Fields) -> Result<Vec<(&'static str, Generator)>> {
    let shared = Options::default().extended(fields.child("generatorOptions")?)?;
    let data = |name, plugin, kind| {
        fields.each(name, |entry| {
            Ok((
                plugin,
                Generator::Data(Box::new(Data::read(entry, kind, &shared)?)),
            ))
        })
    };
    let home = match fields.get("helmGlobals") {
        Some(_) => fields
            .child("helmGlobals")?
            .only("`helmGlobals`", "chartHome configHome")?
            .text("chartHome")?,
        None => {
            let homes = fields.each("helmChartInflationGenerator", |entry| {
                entry.text("chartHome")
            })?;
            homes
                .into_iter()
                .rfind(|home| !home.is_empty())
                .unwrap_or_default()
        }
    };
    let charts = |name, read: fn(Fields, &Text) -> Result<Chart>| {
        fields.each(name, |entry| {
            Ok((
                "HelmChartInflationGenerator",
                Generator::Chart(Box::new(read(entry, &home)?)),
            ))
        })
    };
    let mut generators = data("configMapGenerator", "ConfigMapGenerator", Kind::ConfigMap)?;
    generators.extend(data("secretGenerator", "SecretGenerator", Kind::Secret)?);
    generators.extend(charts("helmCharts", Chart::read)?);
    generators.extend(charts("helmChartInflationGenerator", Chart::read_old)?);
    Ok(generators)
}

/// In the order that kustomize runs them, whatever the order in the file.
fn stages(fields: Fields) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    let mut add = |plugin, runs: usize, steps: Vec<Transformer>| {
        stages.extend((runs > 0).then_some(Stage {
            plugin,
            runs,
            steps,
        }))
    };
    let patch = |patch: Patch| Transformer::Patch(Box::new(patch));
    let once = |is_wanted: bool| usize::from(is_wanted);

    let merges: Vec<Transformer> = fields
        .texts("patchesStrategicMerge")?
        .into_iter()
        .map(Patch::merge)
        .map(patch)
        .collect();
    add(
        "PatchStrategicMergeTransformer",
        once(!merges.is_empty()),
        merges,
    );
    let patches = fields.each("patches", |entry| Patch::read(entry).map(patch))?;
    add("PatchTransformer", patches.len(), patches);

    let (namespace, prefix, suffix) = (
        fields.text("namespace")?,
        fields.text("namePrefix")?,
        fields.text("nameSuffix")?,
    );
    let runs = [&namespace, &prefix, &suffix].map(|text| once(!text.is_empty()));
    add(
        "NamespaceTransformer",
        runs[0],
        vec![Transformer::Namespace(
            Namespace::new(namespace),
            Specs::Configured(List::Namespace),
        )],
    );
    add(
        "PrefixTransformer",
        runs[1],
        vec![Transformer::Affix(
            Affix::Prefix(prefix),
            Specs::Configured(List::NamePrefix),
        )],
    );
    add(
        "SuffixTransformer",
        runs[2],
        vec![Transformer::Affix(
            Affix::Suffix(suffix),
            Specs::Configured(List::NameSuffix),
        )],
    );

    let (mut labels, common) = (
        fields.each("labels", |entry| {
            Labels::read(entry).map(Transformer::Labels)
        })?,
        fields.pairs("commonLabels")?,
    );
    if !labels.is_empty() || !common.is_empty() {
        labels.push(Transformer::Entries(
            Entries(common),
            Specs::Configured(List::CommonLabels),
        ));
    }
    add("LabelTransformer", labels.len(), labels);
    let annotations = fields.pairs("commonAnnotations")?;
    let runs = once(!annotations.is_empty());
    add(
        "AnnotationsTransformer",
        runs,
        vec![Transformer::Entries(
            Entries(annotations),
            Specs::Configured(List::CommonAnnotations),
        )],
    );

    let patches = fields.each("patchesJson6902", |entry| {
        Patch::read_json(entry, "patch").map(patch)
    })?;
    add("PatchJson6902Transformer", patches.len(), patches);
    let replicas = fields.each("replicas", |entry| {
        Ok(Transformer::Replicas(
            Replicas::read(entry)?,
            Specs::Configured(List::Replicas),
        ))
    })?;
    add("ReplicaCountTransformer", replicas.len(), replicas);
    let mut images = fields.each("images", Image::read)?;
    images.extend(fields.each("imageTags", Image::read)?);
    add(
        "ImageTagTransformer",
        images.len(),
        vec![Transformer::Images(images, Specs::Configured(List::Images))],
    );
    let replacements = fields.each("replacements", Entry::read)?;
    add(
        "ReplacementTransformer",
        once(!replacements.is_empty()),
        vec![Transformer::Replacements(replacements)],
    );
    Ok(stages)
}
