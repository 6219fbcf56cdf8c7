//! What the tests of decisions share.

use dunnage_cluster::{Refusal, StatusCause};
use dunnage_manifest::Object;
use dunnage_syntax::{Span, yaml};

pub(crate) fn object(text: &str) -> Object {
    let mut parsed = yaml::parse(text, Span::NONE, yaml::Dialect::Kubectl);
    assert!(
        parsed.diagnostics.is_empty(),
        "{text}: {:?}",
        parsed.diagnostics
    );
    Object::new(parsed.documents.remove(0))
}

/// An object named `it` in the namespace `shop`. `metadata` and `rest` are further entries of flow
/// maps.
pub(crate) fn sample(kind: &str, metadata: &str, rest: &str) -> Object {
    let (api_version, namespace) = match kind {
        "Namespace" | "PersistentVolume" => ("v1", ""),
        "CustomResourceDefinition" => ("apiextensions.k8s.io/v1", ""),
        "Deployment" | "StatefulSet" => ("apps/v1", "shop"),
        "Job" => ("batch/v1", "shop"),
        "RoleBinding" => ("rbac.authorization.k8s.io/v1", "shop"),
        "Hat" => ("example.com/v1", "shop"),
        _ => ("v1", "shop"),
    };
    object(&format!(
        "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: it, namespace: '{namespace}', {metadata}}}, {rest}}}"
    ))
}

/// A refusal whose one cause names `field`.
pub(crate) fn refusal(code: u16, field: &str, message: &str) -> Refusal {
    let cause = StatusCause {
        reason: String::new(),
        field: field.into(),
        message: message.into(),
    };
    Refusal {
        code,
        reason: String::new(),
        message: message.into(),
        causes: vec![cause],
        about: String::new(),
        action: String::new(),
    }
}
