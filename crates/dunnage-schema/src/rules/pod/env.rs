//! Environment variables, and the downward API.

use crate::field::Field;
use crate::rules::combinators::conflict;
use crate::text::names::{
    Form, as_prefix, data_key, env_name, qualified_name, qualified_name_in_any_case,
    strict_env_name, subdomain,
};

pub(super) const VOLUME_FIELDS: &[&str] = &[
    "metadata.annotations",
    "metadata.labels",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
];
const ENV_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];

pub(super) fn container(container: Field) {
    let name: Form = if container.until(32) {
        strict_env_name
    } else {
        env_name
    };
    for variable in container.get("env").items() {
        variable.get("name").form(name);
        variable.get("valueFrom").if_set(|source| {
            conflict(
                [variable.get("value"), source]
                    .into_iter()
                    .filter(|it| it.is_filled()),
            );
            value_from(source);
        });
    }
    for source in container.get("envFrom").items() {
        source
            .exactly_one(&["configMapRef", "secretRef"])
            .get("prefix")
            .form(name);
        for kind in ["configMapRef", "secretRef"] {
            source.get(kind).if_set(|it| {
                _ = it
                    .get("name")
                    .need()
                    .form(|text| subdomain(&as_prefix(text)))
            });
        }
    }
}

fn value_from(source: Field) {
    let kinds = [
        "fieldRef",
        "resourceFieldRef",
        "configMapKeyRef",
        "secretKeyRef",
    ];
    if source.get("fileKeyRef").is_absent() {
        source.at_least_one(&kinds);
    }
    source.at_most_one(&kinds).get("fileKeyRef").gated(35);
    field_ref(source.get("fieldRef"), ENV_FIELDS);
    resource_ref(source.get("resourceFieldRef"));
    for kind in ["configMapKeyRef", "secretKeyRef"] {
        source.get(kind).if_set(|reference| {
            reference.get("name").need().form(subdomain);
            reference.get("key").form(data_key);
        });
    }
}

pub(super) fn field_ref(reference: Field, fields: &[&str]) {
    reference.get("apiVersion").one_of(&["v1"]);
    let path = reference.get("fieldPath");
    let subscript = path
        .word()
        .and_then(|text| text.strip_suffix("']")?.split_once("['"));
    let key = match subscript {
        Some(("metadata.labels", key)) => qualified_name(key),
        Some(("metadata.annotations", key)) => qualified_name_in_any_case(key),
        // An old spelling of `spec.nodeName`.
        _ if path.is("spec.host") => Ok(()),
        _ => {
            path.one_of(fields);
            return;
        }
    };
    if let Err(complaint) = key {
        path.invalid(format_args!("has a bad key, which {complaint}"));
    }
}

pub(super) fn resource_ref(reference: Field) {
    let resource = reference.get("resource");
    let Some(name) = resource.word() else { return };
    if !name.starts_with("limits.hugepages-") && !name.starts_with("requests.hugepages-") {
        resource.one_of(RESOURCES);
    }
    let units: &[&str] = if name.ends_with(".cpu") {
        &["1m", "1"]
    } else {
        &[
            "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
        ]
    };
    let divisor = reference.get("divisor");
    if divisor.quantity().is_some_and(|amount| {
        amount != 0.into() && !units.iter().any(|unit| unit.parse() == Ok(amount))
    }) {
        divisor.invalid(format_args!("must be {}", crate::text::listed(units, "or")));
    }
}
