//! `.Capabilities`.

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, Node};
use dunnage_template::Param::Str;
use dunnage_template::types::{Element, Type};
use dunnage_template::{Data, Field, Function, List, Shows, Struct, Value};

use crate::{ApiVersions, Result};

/// What Helm 4.2 assumes without a cluster.
const DEFAULT_KUBE_VERSION: &str = "v1.36.0";
const DEFAULT_API_VERSIONS: [(&str, &str); 23] = [
    ("", "v1"),
    ("admissionregistration.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io/", "v1alpha1"),
    ("apps/", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io/", "v1 v1beta1"),
    ("autoscaling/", "v1 v2"),
    ("batch/", "v1 v1beta1"),
    ("certificates.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io/", "v1 v1beta1"),
    ("events.k8s.io/", "v1 v1beta1"),
    ("extensions/", "v1beta1"),
    (
        "flowcontrol.apiserver.k8s.io/",
        "v1 v1beta1 v1beta2 v1beta3",
    ),
    ("networking.k8s.io/", "v1 v1beta1"),
    ("node.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("policy/", "v1 v1beta1"),
    ("rbac.authorization.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io/", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("storage.k8s.io/", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io/", "v1beta1"),
    ("apiextensions.k8s.io/", "v1beta1 v1"),
];

static CAPABILITIES: Type = Type::new("*common.Capabilities", Element::Any, &[]);
static BUILD: Type = Type::new("version.BuildInfo", Element::Any, &[]);

static KUBE_VERSION: Type = Type::new("common.KubeVersion", Element::Any, &KUBE_VERSION_METHODS);
static KUBE_VERSION_METHODS: [Function; 2] = [
    Function::new("GitVersion", &[], |_, args| {
        Ok(args[0].field("Version").cloned().unwrap_or_default())
    }),
    Function::new("String", &[], |_, args| match &args[0].data {
        Data::Struct(version) if let Shows::TextWhenPrinted(numbers) = &version.shows => {
            Ok(numbers.clone().into())
        }
        _ => Ok(Value::NIL),
    }),
];

static VERSION_SET: Type = Type::new("common.VersionSet", Element::Str, &VERSION_SET_METHODS);
static VERSION_SET_METHODS: [Function; 1] = [Function::new("Has", &[Str], |engine, args| {
    engine.budget.spend(args.list(0)?.len() / 8)?;
    Ok(args
        .list(0)?
        .iter()
        .any(|known| known.as_text() == args[1].as_text())
        .into())
})];

pub(crate) struct KubeVersion {
    /// Such as `v1.34.3-gke.1`.
    pub full: String,
    /// Such as `v1.34.3`.
    pub numbers: String,
}

impl KubeVersion {
    pub fn parse(text: Option<&str>) -> Result<KubeVersion> {
        let text = text.unwrap_or(DEFAULT_KUBE_VERSION).trim();
        let bare = text.strip_prefix('v').unwrap_or(text);
        let numbers = bare
            .split(|letter: char| !letter.is_ascii_digit() && letter != '.')
            .next()
            .unwrap_or_default();
        let parts: Vec<u64> = numbers
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect();
        if parts.len() < 2 {
            return Err(Diagnostic::error(
                Code::Usage,
                format!("{text:?} is not a Kubernetes version such as 1.34"),
            ));
        }
        let numbers = parts
            .iter()
            .map(u64::to_string)
            .collect::<Vec<_>>()
            .join(".");
        Ok(KubeVersion {
            full: format!("v{bare}"),
            numbers: format!("v{numbers}"),
        })
    }

    fn value(&self) -> Struct {
        let part = |index: usize| self.numbers[1..].split('.').nth(index).unwrap_or_default();
        let fields = vec![
            Field::new("Version", self.full.as_str()),
            Field {
                name: "normalizedVersion",
                json_name: "",
                value: self.numbers.as_str().into(),
            },
            Field::new("Major", part(0)),
            Field::new("Minor", part(1)),
        ];
        Struct {
            ty: &KUBE_VERSION,
            fields,
            shows: Shows::TextWhenPrinted(self.numbers.as_str().into()),
        }
    }
}

/// The entries that a cluster gains by a CRD.
fn served_by(crd: &Object) -> impl Iterator<Item = String> {
    let (group, kind) = (
        crd.text(&["spec", "group"]),
        crd.text(&["spec", "names", "kind"]),
    );
    let versions = crd.root.items_at(&["spec", "versions"]).iter();
    versions
        .filter(|version| version.get("served").and_then(Node::as_bool) == Some(true))
        .filter_map(|version| version.str_at(&["name"]))
        .flat_map(move |version| {
            [
                format!("{group}/{version}"),
                format!("{group}/{version}/{kind}"),
            ]
        })
}

/// `crds` are about to be created, so what they serve counts as there.
pub(crate) fn capabilities(
    kube_version: &KubeVersion,
    api_versions: &ApiVersions,
    crds: &[Object],
    helm_version: Option<&'static str>,
) -> Value {
    let (defaults, given) = match api_versions {
        ApiVersions::DefaultsAnd(given) => (&DEFAULT_API_VERSIONS[..], given),
        ApiVersions::Exactly(given) => (&[][..], given),
    };
    let mut given = given.clone();
    if !crds.is_empty() {
        // The list is sorted, so that it is the same before and after the CRDs exist.
        let crds = crds
            .iter()
            .filter(|crd| crd.is("apiextensions.k8s.io", "CustomResourceDefinition"));
        given.extend(crds.flat_map(served_by));
        given.sort_unstable();
        given.dedup();
    }
    let defaults = defaults.iter().flat_map(|(group, versions)| {
        versions
            .split(' ')
            .map(move |version| [group, version].concat())
    });
    let known = List::typed(
        &VERSION_SET,
        defaults.chain(given).map(Value::from).collect(),
    );
    let build = [
        ("Version", "version", helm_version.unwrap_or("v4.2.0")),
        ("GitCommit", "git_commit", ""),
        ("GitTreeState", "git_tree_state", "clean"),
        ("GoVersion", "go_version", "go1.26.3"),
        ("KubeClientVersion", "kube_client_version", "v1.36"),
    ];
    let build = build.map(|(name, json_name, text)| Field {
        name,
        json_name,
        value: text.into(),
    });
    let fields = vec![
        Field::new("KubeVersion", kube_version.value()),
        Field::new("APIVersions", known),
        Field::new(
            "HelmVersion",
            Struct {
                ty: &BUILD,
                fields: build.into(),
                shows: Shows::Fields,
            },
        ),
    ];
    Struct {
        ty: &CAPABILITIES,
        fields,
        shows: Shows::Fields,
    }
    .into()
}
