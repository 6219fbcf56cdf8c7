//! The packages' schemas, which YAML programs and `pulumi import` go by. The built-in kinds are
//! typed from our tables. No field is required, since the cluster's own schemas judge that.

use std::collections::BTreeMap;

use dunnage_manifest::split_api_version;
use dunnage_schema::{FieldType, built_in_kinds, built_in_types};
use serde_json::{Map, Value, json};

use crate::checkpoint::DASHED_KEYS;
use crate::config;
use crate::package::{Package, VERSION};

/// An argument's name and its type: `[TYPE]` is a list and `{TYPE}` a map.
type Arguments = &'static [(&'static str, &'static str)];

/// The components that the plugin constructs. Each also takes `resourcePrefix` and `skipAwait`.
pub const COMPONENTS: [(&str, Arguments); 4] = [
    ("yaml/v2:ConfigFile", &[("file", "string")]),
    (
        "yaml/v2:ConfigGroup",
        &[("files", "[string]"), ("yaml", "string"), ("objs", "[Any]")],
    ),
    (
        "kustomize/v2:Directory",
        &[("directory", "string"), ("namespace", "string")],
    ),
    (
        "helm.sh/v4:Chart",
        &[
            ("includeHooks", "boolean"),
            ("keyring", "Asset"),
            ("plainHttp", "boolean"),
            ("postRenderer", "{Any}"),
        ],
    ),
];

/// What `helm.v4.Chart` and `helm.v3.Release` both take.
const CHART: Arguments = &[
    ("chart", "string"),
    ("dependencyUpdate", "boolean"),
    ("devel", "boolean"),
    ("name", "string"),
    ("namespace", "string"),
    ("repositoryOpts", "{Any}"),
    ("skipCrds", "boolean"),
    ("valueYamlFiles", "[Asset]"),
    ("values", "{Any}"),
    ("verify", "boolean"),
    ("version", "string"),
];

const RELEASE: Arguments = &[
    ("allowNullValues", "boolean"),
    ("atomic", "boolean"),
    ("cleanupOnFail", "boolean"),
    ("createNamespace", "boolean"),
    ("description", "string"),
    ("disableCRDHooks", "boolean"),
    ("disableOpenapiValidation", "boolean"),
    ("disableWebhooks", "boolean"),
    ("forceUpdate", "boolean"),
    ("keyring", "string"),
    ("lint", "boolean"),
    ("maxHistory", "integer"),
    ("postrender", "string"),
    ("recreatePods", "boolean"),
    ("renderSubchartNotes", "boolean"),
    ("replace", "boolean"),
    ("resetValues", "boolean"),
    ("reuseValues", "boolean"),
    ("skipAwait", "boolean"),
    ("takeOwnership", "boolean"),
    ("timeout", "integer"),
    ("waitForJobs", "boolean"),
];

/// The order in which a custom kind's versions usually come.
const USUAL_VERSIONS: [&str; 10] = [
    "v1alpha1", "v1alpha2", "v1alpha3", "v1beta1", "v1beta2", "v1beta3", "v1", "v2beta1",
    "v2beta2", "v2",
];

pub fn release_arguments() -> impl Iterator<Item = &'static str> {
    CHART.iter().chain(RELEASE).map(|argument| argument.0)
}

pub fn package(package: Package) -> Value {
    let setting = |type_: &str, meaning: &str| {
        let mut setting = spelt(type_);
        setting["description"] = meaning.into();
        setting
    };
    let texts = config::TEXTS.map(|(name, meaning)| (name, setting("string", meaning)));
    let flags = config::FLAGS.map(|(name, _, meaning)| (name, setting("boolean", meaning)));
    let maps = config::MAPS.map(|(name, meaning)| (name, setting("{Any}", meaning)));
    let settings: BTreeMap<_, _> = texts.into_iter().chain(flags).chain(maps).collect();

    let kinds = built_in_kinds();
    let versions = kinds.iter().map(|kind| kind.api_version).chain(["meta/v1"]);
    let versions: BTreeMap<_, _> = versions
        .map(|version| (module(version, "."), version))
        .collect();
    let typing = Typing { package, versions };
    let tables = built_in_types();
    let types = tables.iter().filter_map(|(label, fields)| {
        let described = json!({"type": "object", "properties": typing.properties(fields)});
        Some((typing.token(label)?, described))
    });
    let mut resources = handwritten(package);
    for kind in &kinds {
        let fields = tables.get(kind.label);
        let mut outputs = fields.map_or_else(Map::new, |fields| typing.properties(fields));
        for (name, field) in &mut outputs {
            if kind.kind == "Secret" && ["data", "stringData"].contains(&name.as_str()) {
                field["secret"] = true.into();
            }
        }
        let mut inputs = outputs.clone();
        inputs.remove("status");
        let resource = json!({"type": "object", "inputProperties": inputs, "properties": outputs});
        let token = package.token(kind.api_version, kind.kind);
        resources.insert(format!("{token}Patch"), resource.clone());
        resources.insert(token, resource);
    }
    let modules = typing.versions.values().copied();
    let modules: BTreeMap<_, _> = modules
        .chain(["helm.sh/v3", "helm.sh/v4"])
        .map(|version| {
            let group = if version == "v1" { "core/" } else { "" };
            (format!("{group}{version}"), module(version, "/"))
        })
        .collect();
    let go_path = "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes";
    let mut languages = json!({"python": {"moduleNameOverrides": modules}});
    if package == Package::Kubernetes {
        languages["nodejs"] = json!({"moduleToPackage": modules});
        languages["go"] = json!({"moduleToPackage": modules, "importBasePath": go_path});
    }
    json!({
        "name": package.name(),
        "version": package.version(),
        "description": "Applies Kubernetes manifests, Helm charts and kustomizations.",
        "license": env!("CARGO_PKG_LICENSE"),
        "config": {"variables": settings},
        "provider": {"type": "object", "inputProperties": settings},
        "resources": resources,
        "types": types.collect::<Map<_, _>>(),
        "language": languages,
    })
}

/// The resources that are not one object.
fn handwritten(package: Package) -> Map<String, Value> {
    let properties = |lists: &[Arguments]| -> Map<_, _> {
        let arguments = lists.iter().copied().flatten();
        arguments
            .map(|(name, type_)| (name.to_string(), spelt(type_)))
            .collect()
    };
    let outputs: Arguments = &[("resourceNames", "{[string]}"), ("status", "{Any}")];
    let release = json!({
        "type": "object",
        "description": "A Helm release, which Helm may manage too.",
        "inputProperties": properties(&[CHART, RELEASE]),
        "requiredInputs": ["chart"],
        "properties": properties(&[CHART, RELEASE, outputs]),
    });
    let mut resources = Map::from_iter([(package.release_token(), release)]);
    let steps = [
        (
            package.record_token(),
            "Goes before a chart's objects. It keeps the chart's record, and runs the hooks that come first.",
        ),
        (
            package.ready_token(),
            "Goes after a component's objects. For a chart, it runs the hooks that come last.",
        ),
    ];
    for (token, meaning) in steps {
        let step = json!({"type": "object", "description": meaning});
        resources.insert(token.into(), step);
    }
    for (name, own) in COMPONENTS.iter().filter(|_| package == Package::Kubernetes) {
        let common: Arguments = &[("resourcePrefix", "string"), ("skipAwait", "boolean")];
        let chart = if name.ends_with("Chart") { CHART } else { &[] };
        let component = json!({
            "type": "object",
            "isComponent": true,
            "inputProperties": properties(&[common, chart, own]),
            "properties": {"resources": spelt("[Any]")},
        });
        resources.insert(format!("kubernetes:{name}"), component);
    }
    resources
}

fn spelt(type_: &str) -> Value {
    let within = |open, close| type_.strip_prefix(open)?.strip_suffix(close);
    match (within('[', ']'), within('{', '}')) {
        (Some(item), _) => json!({"type": "array", "items": spelt(item)}),
        (_, Some(value)) => json!({"type": "object", "additionalProperties": spelt(value)}),
        _ if matches!(type_, "Any" | "Asset") => json!({"$ref": format!("pulumi.json#/{type_}")}),
        _ => json!({"type": type_}),
    }
}

struct Typing {
    package: Package,
    /// The API version that a label such as `apps.v1.Deployment` starts with.
    versions: BTreeMap<String, &'static str>,
}

impl Typing {
    fn token(&self, label: &str) -> Option<String> {
        let (module, name) = label.rsplit_once('.')?;
        Some(self.package.token(self.versions.get(module)?, name))
    }

    fn properties(&self, fields: &BTreeMap<String, FieldType>) -> Map<String, Value> {
        let property = |(name, type_): (&String, &FieldType)| {
            let is_respelt = self.package == Package::Kubernetes && DASHED_KEYS.contains(&&**name);
            let name = name.replace('-', if is_respelt { "_" } else { "-" });
            (name, self.describe(type_))
        };
        fields.iter().map(property).collect()
    }

    fn describe(&self, type_: &FieldType) -> Value {
        match type_ {
            FieldType::Any | FieldType::AnyOrObject(_) => spelt("Any"),
            FieldType::Scalar(name) => spelt(name),
            FieldType::NumberOrString => json!({"oneOf": [spelt("number"), spelt("string")]}),
            FieldType::List(item) => json!({"type": "array", "items": self.describe(item)}),
            FieldType::Map(value) => {
                json!({"type": "object", "additionalProperties": self.describe(value)})
            }
            FieldType::Object(label) => match self.token(label) {
                // A slash in a reference's fragment would part its steps.
                Some(token) => json!({"$ref": format!("#/types/{}", token.replace('/', "%2F"))}),
                None => spelt("Any"),
            },
        }
    }
}

/// The API versions that the same object may be in a stack under.
pub fn other_versions(api_version: &str, kind: &str) -> Vec<String> {
    static KINDS: std::sync::LazyLock<Vec<dunnage_schema::BuiltInKind>> =
        std::sync::LazyLock::new(built_in_kinds);
    let (group, version) = split_api_version(api_version);
    let built_in = KINDS
        .iter()
        .filter(|known| known.kind == kind && split_api_version(known.api_version).0 == group);
    let mut versions: Vec<String> = built_in.map(|known| known.api_version.into()).collect();
    if versions.is_empty() {
        let position = USUAL_VERSIONS.iter().position(|usual| *usual == version);
        let earlier = &USUAL_VERSIONS[..position.unwrap_or_default()];
        versions.extend(earlier.iter().map(|earlier| format!("{group}/{earlier}")));
    }
    versions.retain(|other| other != api_version);
    versions
}

/// What the SDK makes its classes from. A field gives the label of its type, with `*` before it for
/// a map of them.
pub fn for_sdk() -> Value {
    fn shape(type_: &FieldType) -> String {
        match type_ {
            FieldType::Object(label) | FieldType::AnyOrObject(label) => label.clone(),
            FieldType::List(item) => shape(item),
            FieldType::Map(value) => match shape(value) {
                label if label.is_empty() || label.starts_with('*') => String::new(),
                label => format!("*{label}"),
            },
            _ => String::new(),
        }
    }
    let kinds = built_in_kinds().into_iter().map(|kind| {
        json!([
            module(kind.api_version, "."),
            kind.api_version,
            kind.kind,
            kind.label
        ])
    });
    let types = built_in_types().into_iter().map(|(label, fields)| {
        let fields = fields
            .into_iter()
            .map(|(name, type_)| (name, shape(&type_)));
        (label, fields.collect::<BTreeMap<_, _>>())
    });
    json!({
        "version": VERSION,
        "kinds": kinds.collect::<Vec<_>>(),
        "types": types.collect::<BTreeMap<_, _>>(),
        "usualVersions": USUAL_VERSIONS,
        "releaseArguments": release_arguments().collect::<Vec<_>>(),
    })
}

/// `rbac.v1` for `rbac.authorization.k8s.io/v1`.
fn module(api_version: &str, separator: &str) -> String {
    let (group, version) = split_api_version(api_version);
    let short = match group {
        "" => "core",
        "internal.apiserver.k8s.io" => "apiserverinternal",
        _ => group.split('.').next().unwrap_or(group),
    };
    format!("{short}{separator}{version}")
}
