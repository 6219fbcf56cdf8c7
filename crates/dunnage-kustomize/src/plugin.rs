//! The objects under `generators`, `transformers` and `validators`, which configure plugins.

use dunnage_syntax::{Code, Diagnostic};

use crate::error::Result;
use crate::field_spec::FieldSpec;
use crate::fields::{Fields, Quoted, Strictness, invalid};
use crate::folder::Folder;
use crate::generate::Generator;
use crate::generate::chart::Chart;
use crate::generate::data::{Data, Kind, Options};
use crate::origin::Origin;
use crate::patch::Patch;
use crate::replacement::Entry;
use crate::resource::Resource;
use crate::transform::images::Image;
use crate::transform::metadata::Entries;
use crate::transform::names::{Affix, Namespace};
use crate::transform::replicas::Replicas;
use crate::transform::value_add::ValueAdd;
use crate::transform::{Specs, Transformer};

pub fn generator(plugin: &Resource) -> Result<Generator> {
    let fields = builtin(plugin)?;
    let data = |kind| {
        Ok(Generator::Data(Box::new(Data::read_plugin(
            fields,
            kind,
            &Options::default(),
        )?)))
    };
    match plugin.kind() {
        "ConfigMapGenerator" => data(Kind::ConfigMap),
        "SecretGenerator" => data(Kind::Secret),
        "HelmChartInflationGenerator" => Ok(Generator::Chart(Box::new(Chart::read(
            fields,
            &fields.text("chartHome")?,
        )?))),
        "IAMPolicyGenerator" => Generator::read_iam_policy(fields),
        _ => Err(unknown(plugin, "generator")),
    }
}

/// A plugin sets only the fields that its own `fieldSpecs` name.
pub fn transformer(folder: &Folder, plugin: &Resource) -> Result<Vec<Transformer>> {
    let fields = builtin(plugin)?;
    let specs = || fields.each("fieldSpecs", FieldSpec::read).map(Specs::Given);
    let affix = |affix: fn(_) -> Affix, name| match fields.get("fieldSpecs") {
        Some(_) => Ok(Transformer::Affix(affix(fields.text(name)?), specs()?)),
        None => Err(invalid(
            format!("{} needs `fieldSpecs`", plugin.kind()),
            plugin.span(),
        )),
    };
    let patch = |patch: Patch| Transformer::Patch(Box::new(patch));
    Ok(vec![match plugin.kind() {
        "AnnotationsTransformer" => {
            Transformer::Entries(Entries(fields.pairs("annotations")?), specs()?)
        }
        "LabelTransformer" => Transformer::Entries(Entries(fields.pairs("labels")?), specs()?),
        "HashTransformer" => Transformer::Hash,
        "ImageTagTransformer" => {
            Transformer::Images(vec![Image::read(fields.child("imageTag")?)?], specs()?)
        }
        "NamespaceTransformer" => Transformer::Namespace(Namespace::read_plugin(fields)?, specs()?),
        "PatchTransformer" => patch(Patch::read(fields)?),
        "PatchJson6902Transformer" => patch(Patch::read_json(fields, "jsonOp")?),
        "PatchStrategicMergeTransformer" => {
            let mut entries = fields.texts("paths")?;
            entries.extend(Some(fields.text("patches")?).filter(|text| !text.is_empty()));
            if entries.is_empty() {
                return Err(invalid(
                    "PatchStrategicMergeTransformer needs `paths` or `patches`",
                    plugin.span(),
                ));
            }
            return Ok(entries.into_iter().map(Patch::merge).map(patch).collect());
        }
        "PrefixTransformer" => affix(Affix::Prefix, "prefix")?,
        "SuffixTransformer" => affix(Affix::Suffix, "suffix")?,
        "PrefixSuffixTransformer" => {
            return Ok(vec![
                affix(Affix::Prefix, "prefix")?,
                affix(Affix::Suffix, "suffix")?,
            ]);
        }
        "ReplacementTransformer" => {
            Transformer::Replacements(fields.each("replacements", Entry::read)?)
        }
        "ReplicaCountTransformer" => {
            Transformer::Replicas(Replicas::read(fields.child("replica")?)?, specs()?)
        }
        "ValueAddTransformer" => Transformer::ValueAdd(ValueAdd::read(folder, fields)?),
        _ => return Err(unknown(plugin, "transformer")),
    }])
}

fn builtin(plugin: &Resource) -> Result<Fields<'_>> {
    if plugin.api_version() == "builtin" {
        return Fields::new(
            &plugin.node,
            "a plugin's configuration",
            Strictness::Lenient,
        );
    }
    let annotations = plugin.node.at(crate::metadata::ANNOTATIONS);
    let function = ["config.kubernetes.io/function", "config.k8s.io/function"]
        .iter()
        .find_map(|key| annotations?.str_at(&[key]));
    let form = if function.is_some_and(|function| function.contains("container")) {
        "a container"
    } else {
        "an exec"
    };
    let message = format!(
        "{} ({}) is {form} plugin, and dunnage runs no foreign code",
        plugin.subject(),
        Quoted(plugin.api_version())
    );
    let help = "let kustomize run it: `kustomize build | dunnage apply -`, with the flags that the plugin needs";
    Err(Diagnostic::error(Code::Unsupported, message)
        .at(plugin.span())
        .help(help))
}

fn unknown(plugin: &Resource, role: &str) -> Diagnostic {
    let span = plugin
        .node
        .get("kind")
        .map_or(plugin.span(), |kind| kind.span);
    invalid(
        format!("there is no built-in {role} {}", Quoted(plugin.kind())),
        span,
    )
}

/// The origin of what a plugin makes or changes.
pub fn origin(plugin: &Resource) -> Option<Origin> {
    let (origin, id) = (plugin.history.origin.as_ref()?, plugin.id());
    Some(origin.configured_by([plugin.api_version(), id.kind, id.name, id.namespace]))
}
