//! API versions that are gone, going, yet to come or unheard of.

use dunnage_manifest::split_api_version;
use dunnage_syntax::{Code, Diagnostic, Node, Severity};

use crate::catalog::{Basis, Kind, Origin};
use crate::field::Field;
use crate::text::listed;
use crate::{Catalog, KubeVersion, embedded, hints};

/// An API version, its kinds (none for all), the minor release that removed them, and what to use
/// instead.
type Removal = (&'static str, &'static [&'static str], u32, &'static str);

const POD_SECURITY: &str = "Pod Security admission";
const REMOVALS: &[Removal] = &[
    (
        "admissionregistration.k8s.io/v1alpha1",
        POLICIES,
        32,
        "admissionregistration.k8s.io/v1",
    ),
    (
        "admissionregistration.k8s.io/v1beta1",
        POLICIES,
        34,
        "admissionregistration.k8s.io/v1",
    ),
    (
        "admissionregistration.k8s.io/v1beta1",
        WEBHOOKS,
        22,
        "admissionregistration.k8s.io/v1",
    ),
    (
        "apiextensions.k8s.io/v1beta1",
        &[],
        22,
        "apiextensions.k8s.io/v1",
    ),
    (
        "apiregistration.k8s.io/v1beta1",
        &[],
        22,
        "apiregistration.k8s.io/v1",
    ),
    ("apps/v1beta1", &[], 16, "apps/v1"),
    ("apps/v1beta2", &[], 16, "apps/v1"),
    ("autoscaling/v2beta1", &[], 25, "autoscaling/v2"),
    ("autoscaling/v2beta2", &[], 26, "autoscaling/v2"),
    ("batch/v1beta1", &["CronJob"], 25, "batch/v1"),
    ("batch/v2alpha1", &["CronJob"], 21, "batch/v1"),
    (
        "certificates.k8s.io/v1beta1",
        &["CertificateSigningRequest"],
        22,
        "certificates.k8s.io/v1",
    ),
    (
        "coordination.k8s.io/v1beta1",
        &["Lease"],
        22,
        "coordination.k8s.io/v1",
    ),
    ("discovery.k8s.io/v1beta1", &[], 25, "discovery.k8s.io/v1"),
    ("events.k8s.io/v1beta1", &[], 25, "events.k8s.io/v1"),
    (
        "extensions/v1beta1",
        &["DaemonSet", "Deployment", "ReplicaSet"],
        16,
        "apps/v1",
    ),
    (
        "extensions/v1beta1",
        &["Ingress"],
        22,
        "networking.k8s.io/v1",
    ),
    (
        "extensions/v1beta1",
        &["NetworkPolicy"],
        16,
        "networking.k8s.io/v1",
    ),
    (
        "extensions/v1beta1",
        &["PodSecurityPolicy"],
        16,
        POD_SECURITY,
    ),
    (
        "flowcontrol.apiserver.k8s.io/v1beta1",
        &[],
        26,
        "flowcontrol.apiserver.k8s.io/v1",
    ),
    (
        "flowcontrol.apiserver.k8s.io/v1beta2",
        &[],
        29,
        "flowcontrol.apiserver.k8s.io/v1",
    ),
    (
        "flowcontrol.apiserver.k8s.io/v1beta3",
        &[],
        32,
        "flowcontrol.apiserver.k8s.io/v1",
    ),
    (
        "networking.k8s.io/v1beta1",
        &["Ingress", "IngressClass"],
        22,
        "networking.k8s.io/v1",
    ),
    ("node.k8s.io/v1beta1", &[], 25, "node.k8s.io/v1"),
    ("policy/v1beta1", &["PodDisruptionBudget"], 25, "policy/v1"),
    ("policy/v1beta1", &["PodSecurityPolicy"], 25, POD_SECURITY),
    (
        "rbac.authorization.k8s.io/v1alpha1",
        &[],
        23,
        "rbac.authorization.k8s.io/v1",
    ),
    (
        "rbac.authorization.k8s.io/v1beta1",
        &[],
        22,
        "rbac.authorization.k8s.io/v1",
    ),
    (
        "scheduling.k8s.io/v1alpha1",
        &["PriorityClass"],
        23,
        "scheduling.k8s.io/v1",
    ),
    (
        "scheduling.k8s.io/v1beta1",
        &["PriorityClass"],
        22,
        "scheduling.k8s.io/v1",
    ),
    (
        "storage.k8s.io/v1beta1",
        &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"],
        22,
        "storage.k8s.io/v1",
    ),
    (
        "storage.k8s.io/v1beta1",
        &["CSIStorageCapacity"],
        27,
        "storage.k8s.io/v1",
    ),
];
const POLICIES: &[&str] = &[
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
];
const WEBHOOKS: &[&str] = &[
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

fn removal(api_version: &str, kind: &str) -> Option<(KubeVersion, &'static str)> {
    let row = REMOVALS.iter().find(|(it, kinds, ..)| {
        *it == api_version && (kinds.is_empty() || kinds.contains(&kind))
    })?;
    Some((KubeVersion::v1(row.2), row.3))
}

/// Warns of a kind that has a schema, but may not be served now or for long.
pub(crate) fn check_known(root: Field, kind: &Kind) {
    let (object, field, target) = (root.object(), root.get("apiVersion"), root.target());
    let warn = |code, why: &str| {
        field.report(Diagnostic::warning(
            code,
            format!("{} uses {}, {why}", object.subject(), object.api_version()),
        ))
    };
    match (kind.origin, removal(object.api_version(), object.kind())) {
        (Origin::Crd(version), _)
            if version.get("deprecated").and_then(Node::as_bool) == Some(true) =>
        {
            let advice = version.str_at(&["deprecationWarning"]).map(String::from);
            warn(Code::DeprecatedApi, "which its CRD marks as deprecated").maybe_help(advice);
        }
        (Origin::Compiled { .. }, Some((release, replacement))) => {
            warn(
                Code::DeprecatedApi,
                &format!("which Kubernetes {release} removes"),
            )
            .help(format!("use {replacement}"));
        }
        (Origin::Compiled { is_optional: true }, _) => {
            warn(
                Code::DisabledApi,
                &format!("which Kubernetes {} serves only if told to", target.version),
            );
        }
        _ if object.is("", "Endpoints") && target.version >= KubeVersion::v1(33) => {
            let message = format!(
                "{} is of a kind that Kubernetes 1.33 deprecated",
                object.subject()
            );
            root.get("kind")
                .report(Diagnostic::warning(Code::DeprecatedApi, message))
                .help("use EndpointSlice, in discovery.k8s.io/v1");
        }
        _ => {}
    }
}

/// Says why there is no schema for an object. It is an error only where no CRD could explain it.
pub(crate) fn report_unknown(root: Field, catalog: &Catalog) {
    let (object, target) = (root.object(), root.target());
    let (subject, api_version, kind) = (object.subject(), object.api_version(), object.kind());
    let releases: Vec<KubeVersion> = embedded::history(api_version, kind)
        .map(|(release, _)| release)
        .collect();
    let names = catalog.names();
    let homes: Vec<&str> = names
        .iter()
        .filter(|(it, name)| *name == kind && *it != api_version)
        .map(|(it, _)| *it)
        .collect();
    let successor = homes
        .iter()
        .rfind(|it| split_api_version(it).0 == object.group())
        .copied();

    let withdrawn = releases
        .last()
        .filter(|last| **last < target.version && target.basis != Basis::Cluster);
    let withdrawn = withdrawn.map(|last| (KubeVersion::v1(last.minor + 1), successor));
    let removed = removal(api_version, kind)
        .map(|(release, replacement)| (release, Some(replacement)))
        .or(withdrawn);
    if let Some((release, replacement)) = removed {
        let message = format!("{subject} uses {api_version}, which Kubernetes {release} removed");
        // The release that was asked for may be older than the one that stands in for it.
        let severity = if release <= target.asked {
            Severity::Error
        } else {
            Severity::Warning
        };
        if target.basis != Basis::Cluster || severity == Severity::Error {
            let help = replacement.map(|replacement| format!("use {replacement}"));
            root.get("apiVersion")
                .report(Diagnostic::new(severity, Code::RemovedApi, message))
                .maybe_help(help);
            return;
        }
    }

    let siblings = names
        .iter()
        .filter(|(it, _)| *it == api_version)
        .map(|(_, name)| *name);
    let is_closed = !object.group().contains('.')
        || embedded::kinds(target.version).any(|it| it.api_version == api_version);
    let (field, help) =
        if let Some(first) = releases.first().filter(|first| **first > target.version) {
            (
                "apiVersion",
                Some(format!("it is new in Kubernetes {first}")),
            )
        } else if !homes.is_empty() && (is_closed || successor.is_some()) {
            (
                "apiVersion",
                Some(format!("{kind} is in {}", listed(&homes, "and"))),
            )
        } else {
            (
                "kind",
                hints::did_you_mean(kind, siblings.filter(|name| *name != kind)),
            )
        };
    let is_sure = catalog.has_crd(api_version, kind)
        || is_closed
            && target.asked == target.version
            && (releases.is_empty() || target.basis == Basis::Named);
    let diagnostic = if target.basis == Basis::Cluster {
        Diagnostic::error(
            Code::UnknownKind,
            format!(
                "{subject} cannot be applied: the cluster does not serve {kind} in {api_version}"
            ),
        )
    } else if is_sure {
        Diagnostic::error(
            Code::UnknownKind,
            format!("{subject} cannot be applied: there is no {kind} in {api_version}"),
        )
    } else {
        Diagnostic::warning(
            Code::UnknownKind,
            format!("{subject} is not checked: there is no schema for {kind} in {api_version}"),
        )
        .help("give its CRD with `--crds`, or use a cluster's schemas with `--cluster`")
    };
    root.get(field).report(diagnostic).maybe_help(help);
}
