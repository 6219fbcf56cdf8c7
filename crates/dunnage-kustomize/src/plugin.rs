//! The objects under `generators`, `transformers` and `validators`, which configure plugins.

use dunnage_syntax::{Code, Diagnostic};

use crate::Result;
use crate::field_spec::FieldSpec;
use crate::fields::{Fields, Quoted, Strictness, invalid};
use crate::folder::Folder;
use crate::generate::Generator;
use crate::generate::chart::Chart;
use crate::generate::data::{Data, Kind, Options};
use crate::patch::Patch;
use crate::replacement::Entry;
use crate::resource::Resource;
use crate::transform::images::Image;
use crate::transform::metadata::Entries;
use crate::transform::names::{Affix, Namespace};
use crate::transform::replicas::Replicas;
use crate::transform::value_add::ValueAdd;
use crate::transform::{Specs, Step};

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
pub fn transformer(folder: &Folder, plugin: &Resource) -> Result<Vec<Step>> {
    let fields = builtin(plugin)?;
    let specs = || fields.each("fieldSpecs", FieldSpec::read).map(Specs::Given);
    let affix = |affix: fn(_) -> Affix, name| match fields.get("fieldSpecs") {
        Some(_) => Ok(Step::Affix(affix(fields.text(name)?), specs()?)),
        None => Err(invalid(
            format!("{} needs `fieldSpecs`", plugin.kind()),
            plugin.span(),
        )),
    };
    let patch = |patch: Patch| Step::Patch(Box::new(patch));
    Ok(vec![match plugin.kind() {
        "AnnotationsTransformer" => Step::Entries(Entries(fields.pairs("annotations")?), specs()?),
        "LabelTransformer" => Step::Entries(Entries(fields.pairs("labels")?), specs()?),
        "HashTransformer" => Step::Hash,
        "ImageTagTransformer" => {
            Step::Images(vec![Image::read(fields.child("imageTag")?)?], specs()?)
        }
        "NamespaceTransformer" => Step::Namespace(Namespace::read_plugin(fields)?, specs()?),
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
        "ReplacementTransformer" => Step::Replacements(fields.each("replacements", Entry::read)?),
        "ReplicaCountTransformer" => {
            Step::Replicas(Replicas::read(fields.child("replica")?)?, specs()?)
        }
        "ValueAddTransformer" => Step::ValueAdd(ValueAdd::read(folder, fields)?),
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
    let annotations = plugin.node.at(crate::resource::ANNOTATIONS);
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
