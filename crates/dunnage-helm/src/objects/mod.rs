//! The built-in objects that a chart's templates see: `.Values`, `.Release`, `.Chart` and the rest.

mod capabilities;
mod files;

use dunnage_template::Param::Str;
use dunnage_template::types::{DICT, Element, STRING_DICT, Type};
use dunnage_template::{Budget, Dict, Error, Function, List, Result, Value, to_yaml};

pub(crate) use self::capabilities::{KubeVersion, capabilities};
use crate::ReleaseContext;
use crate::chart::Dependency;
use crate::instance::Instance;
use crate::values::coalesce::at_path;

/// Helm's type for `.`, `.Values` and `.Template`.
pub(crate) static VALUES: Type = Type::new("common.Values", Element::Any, &VALUES_METHODS);

static VALUES_METHODS: [Function; 4] = [
    Function::new("AsMap", &[], |_, args| {
        Ok(Value::from(args.dict(0).seen_as(&DICT)).with_origin(args[0].origin))
    }),
    Function::new("YAML", &[], |engine, args| {
        let text = to_yaml(engine, &args[0])?;
        Ok([text.as_text().map_or(&[][..], |text| text), b"\n"]
            .concat()
            .into())
    }),
    Function::new("Table", &[Str], |_, args| {
        match at_path(&args.dict(0), &args.string(1))
            .as_ref()
            .and_then(Value::as_dict)
        {
            Some(table) => Ok(table.seen_as(&VALUES).into()),
            None => Err(Error::new("there is no map at this path")),
        }
    }),
    Function::new("PathValue", &[Str], |_, args| {
        let found =
            at_path(&args.dict(0), &args.string(1)).filter(|value| value.as_dict().is_none());
        found.ok_or_else(|| Error::new("there is no value at this path, or it is a map"))
    }),
];

pub(crate) fn release(release: &ReleaseContext) -> Value {
    Dict::from_iter([
        ("Name", release.name.as_str().into()),
        ("Namespace", release.namespace.as_str().into()),
        ("IsInstall", release.is_install.into()),
        ("IsUpgrade", (!release.is_install).into()),
        ("Revision", Value::int(release.revision.cast_signed())),
        ("Service", "Helm".into()),
    ])
    .into()
}

/// `.Chart`, `.Files` and `.Values` for one chart.
pub(crate) fn of_chart(
    instance: &Instance,
    values: &Dict,
    is_root: bool,
    budget: &Budget,
) -> Result<Dict> {
    let metadata = &instance.chart.metadata;
    let chart = metadata.fields.deep_copy(budget)?;
    chart.set(
        "Name",
        Value::from(instance.name.as_str()).with_origin(metadata.span("Name")),
    );
    chart.set("IsRoot", is_root);
    chart.set(
        "Dependencies",
        instance
            .dependencies
            .iter()
            .copied()
            .map(dependency)
            .collect::<List>(),
    );
    let (files, values) = (files::files(&instance.chart.files), values.seen_as(&VALUES));
    Ok(Dict::from_iter([
        ("Chart", chart.into()),
        ("Files", files),
        ("Values", values.into()),
    ]))
}

fn dependency(dependency: &Dependency) -> Value {
    let import = |(child, parent): &(String, String)| {
        let paths = Dict::from_iter([
            ("child", child.as_str().into()),
            ("parent", parent.as_str().into()),
        ]);
        Value::from(paths.seen_as(&STRING_DICT))
    };
    Dict::from_iter([
        ("Name", dependency.used_as().into()),
        ("Version", dependency.version.as_str().into()),
        ("Repository", dependency.repository.as_str().into()),
        ("Condition", dependency.condition.as_str().into()),
        (
            "Tags",
            dependency
                .tags
                .iter()
                .map(|tag| Value::from(tag.as_str()))
                .collect::<List>()
                .into(),
        ),
        ("Enabled", true.into()),
        (
            "ImportValues",
            dependency
                .imports
                .iter()
                .map(import)
                .collect::<List>()
                .into(),
        ),
        ("Alias", dependency.alias.as_str().into()),
    ])
    .into()
}
