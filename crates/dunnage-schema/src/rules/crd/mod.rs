//! CustomResourceDefinitions.

mod schema;
mod validations;

use super::{admission, cluster};
use crate::field::Field;
use crate::text::names::{ensure, lettered_label, lettered_label_in_any_case, subdomain};

const APPROVAL: &str = "api-approved.kubernetes.io";

pub(super) fn definition(root: Field) {
    root.get("spec").if_set(|spec| {
        let group = spec
            .get("group")
            .form(subdomain)
            .form(|text| ensure(text.contains('.'), "must hold a `.`"));
        if let Some((plural, group)) = spec.get("names").get("plural").word().zip(group.word()) {
            cluster::named(
                root,
                &format!("{plural}.{group}"),
                "its `plural` and `group`",
            );
        }
        names(spec.get("names"));
        spec.get("scope").one_of(&["Namespaced", "Cluster"]);
        versions(spec.get("versions"));
        spec.get("conversion").if_set(conversion);
        // A cluster can always try a CRD, and does the costly part of this itself.
        if root.is_offline() {
            approval(root, group.word().unwrap_or_default());
            let keeps = spec.get("preserveUnknownFields");
            keeps.refuse_if(
                keeps.is_true(),
                "must not be true; set `x-kubernetes-preserve-unknown-fields` in the schema",
            );
            spec.get("versions").items().for_each(|version| {
                schema::root(version.get("schema").get("openAPIV3Schema").need())
            });
        }
    });
}

fn approval(root: Field, group: &str) {
    let is_reserved = ["k8s.io", "kubernetes.io"]
        .iter()
        .any(|it| group == *it || group.ends_with(&format!(".{it}")));
    if is_reserved {
        let annotation = root
            .get("metadata")
            .get("annotations")
            .get(APPROVAL)
            .need_if(true, "for a group of Kubernetes' own");
        annotation.form(|text| {
            ensure(
                text.starts_with("unapproved") || text.contains("://"),
                "must be a URL, or start with `unapproved`",
            )
        });
    }
}

fn names(names: Field) {
    names.get("plural").form(lettered_label);
    names.get("singular").form(lettered_label);
    names.get("shortNames").each(lettered_label);
    names.get("categories").each(lettered_label);
    let (kind, list) = (
        names.get("kind").form(lettered_label_in_any_case),
        names.get("listKind").form(lettered_label_in_any_case),
    );
    list.refuse_if(
        list.is_filled() && list.word() == kind.word(),
        "must differ from `kind`",
    );
}

fn versions(versions: Field) {
    let stored = versions
        .distinct_in("name")
        .items()
        .map(|version| version.get("storage"));
    versions.refuse_if(
        versions.is_filled() && stored.clone().all(Field::is_off),
        "needs one version with `storage: true`",
    );
    super::combinators::conflict(stored.filter(|flag| flag.is_true()));
    for version in versions.items() {
        version.get("name").form(lettered_label);
        let warning = version.get("deprecationWarning").not_empty();
        warning
            .forbid_if(
                version.get("deprecated").is_off(),
                "unless `deprecated` is true",
            )
            .form(|text| crate::text::names::at_most(256, text));
        for column in version.get("additionalPrinterColumns").items() {
            column
                .get("type")
                .one_of(&["string", "integer", "number", "boolean", "date"]);
            column.get("format").one_of(&[
                "int32",
                "int64",
                "float",
                "double",
                "byte",
                "date",
                "date-time",
                "password",
            ]);
            column
                .get("jsonPath")
                .form(|text| ensure(text.starts_with('.'), "must start with `.`"));
        }
        let scale = version.get("subresources").get("scale");
        scale
            .get("specReplicasPath")
            .form(|text| ensure(text.starts_with(".spec."), "must start with `.spec.`"));
        scale
            .get("statusReplicasPath")
            .form(|text| ensure(text.starts_with(".status."), "must start with `.status.`"));
        scale.get("labelSelectorPath").form(|text| {
            ensure(
                text.starts_with(".spec.") || text.starts_with(".status."),
                "must start with `.spec.` or `.status.`",
            )
        });
        for selectable in version
            .get("selectableFields")
            .gated(31)
            .at_most_items(8)
            .distinct_in("jsonPath")
            .items()
        {
            let path = selectable
                .get("jsonPath")
                .need()
                .form(|text| ensure(text.starts_with('.'), "must start with `.`"));
            if let Some(keys) = path.word().and_then(crate::custom::field_path) {
                let selected = keys.into_iter().fold(
                    version.get("schema").get("openAPIV3Schema"),
                    |schema, key| {
                        let values = schema.get("additionalProperties");
                        if values.node.as_map().is_some() {
                            values
                        } else {
                            schema.get("properties").get(key)
                        }
                    },
                );
                path.refuse_if(selected.is_absent(), "names no field of the schema");
            }
        }
    }
}

fn conversion(conversion: Field) {
    let (strategy, webhook) = (
        conversion.get("strategy").one_of(&["None", "Webhook"]),
        conversion.get("webhook"),
    );
    let is_called = strategy.word().map(|it| it == "Webhook");
    webhook
        .get("clientConfig")
        .exactly_if(is_called, "`strategy` is `Webhook`")
        .if_set(admission::client_config);
    admission::review_versions(
        webhook
            .get("conversionReviewVersions")
            .exactly_if(is_called, "`strategy` is `Webhook`"),
    );
}
