use super::combinators::conflict;
use super::meta;
use super::pod::{scheduling, volumes};
use crate::field::Field;
use crate::text::names::{
    driver_name, ensure, qualified_name, qualified_name_in_any_case, subdomain,
};
use dunnage_syntax::Code;

/// The fields of a PersistentVolume's spec that are maps, but name no source.
const NOT_SOURCES: [&str; 3] = ["capacity", "claimRef", "nodeAffinity"];

pub(super) fn claim_spec(spec: Field) {
    access_modes(spec.get("accessModes"));
    spec.get("resources")
        .get("requests")
        .get("storage")
        .need()
        .positive();
    meta::selector(spec.get("selector"));
    spec.get("storageClassName").form(subdomain);
    spec.get("volumeMode").not_empty();
    spec.get("volumeAttributesClassName")
        .gated(34)
        .form(subdomain);
    // A `dataSource` of a kind that the server does not know is dropped.
    spec.get("dataSourceRef").if_set(|source| {
        let (group, kind) = (
            source.get("apiGroup").form(subdomain),
            source.get("kind").need(),
        );
        source.get("name").need();
        group.need_if(
            kind.is_filled() && kind.is_not("PersistentVolumeClaim"),
            "unless `kind` is `PersistentVolumeClaim`",
        );
    });
}

fn access_modes(modes: Field) {
    for mode in modes.need().items() {
        let is_mixed = mode.need().is("ReadWriteOncePod")
            && modes
                .items()
                .take(10)
                .any(|other| other.is_not("ReadWriteOncePod"));
        mode.refuse_if(is_mixed, "cannot be combined with other modes");
    }
}

pub(super) fn volume(root: Field) {
    root.get("spec").if_set(|spec| {
        access_modes(spec.get("accessModes"));
        spec.get("capacity").get("storage").need().positive();
        spec.get("capacity").entries().for_each(|(name, it)| {
            _ = it.forbid_if(name != "storage", "here: a volume has only `storage`")
        });
        spec.get("storageClassName").form(subdomain);
        spec.get("volumeMode").not_empty();
        spec.get("volumeAttributesClassName")
            .gated(34)
            .form(subdomain);
        let sources = spec
            .entries()
            .filter(|(name, it)| it.node.as_map().is_some() && !NOT_SOURCES.contains(name));
        if sources.clone().next().is_none() && !spec.entries().any(|(_, it)| it.is_unknown()) {
            spec.error(
                Code::MissingField,
                "needs a source, such as `csi`, `nfs` or `hostPath`",
            );
        }
        // The server lets a `flexVolume` stand beside another source.
        conflict(
            sources
                .clone()
                .filter(|(name, _)| *name != "flexVolume")
                .map(|(_, source)| source),
        );
        sources.for_each(|(kind, source)| volumes::shared_source(kind, source));
        let affinity = spec
            .get("nodeAffinity")
            .need_if(spec.get("local").is_set(), "for a `local` volume");
        affinity.if_set(|affinity| scheduling::node_selector(affinity.get("required").need()));
    });
}

pub(super) fn class(root: Field) {
    root.get("provisioner").form(qualified_name_in_any_case);
    root.get("parameters")
        .keys(|key| ensure(!key.is_empty(), "must not be empty"));
    root.get("reclaimPolicy").one_of(&["Delete", "Retain"]);
    root.get("volumeBindingMode").not_empty();
    for term in root.get("allowedTopologies").items() {
        for expression in term.get("matchLabelExpressions").distinct_in("key").items() {
            expression.get("key").form(qualified_name);
            expression.get("values").distinct();
        }
    }
}

pub(super) fn attributes_class(root: Field) {
    root.get("driverName").form(qualified_name_in_any_case);
    if root.get("parameters").is_bare() {
        root.get("parameters").missing();
    }
}

pub(super) fn driver(root: Field) {
    root.get("metadata").get("name").form(|text| {
        if text.len() > 63 {
            subdomain(text)
        } else {
            driver_name(text)
        }
    });
    let spec = root.get("spec");
    spec.get("fsGroupPolicy")
        .not_empty()
        .one_of(&["ReadWriteOnceWithFSType", "File", "None"]);
    spec.get("volumeLifecycleModes")
        .items()
        .for_each(|mode| _ = mode.need().one_of(&["Persistent", "Ephemeral"]));
    for request in spec.get("tokenRequests").distinct_in("audience").items() {
        request.get("expirationSeconds").within(600..=1 << 32);
    }
}
