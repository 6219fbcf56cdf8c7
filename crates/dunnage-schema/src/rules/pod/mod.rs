//! Pods, and the templates of workloads.

mod container;
mod env;
pub(super) mod resources;
pub(super) mod scheduling;
mod security;
pub(super) mod volumes;

use super::meta;
use crate::field::Field;
use crate::text::names::{dns_label, ensure, qualified_name, subdomain};
use crate::text::net::ip;

pub(super) fn pod(root: Field) {
    let spec = root.get("spec");
    annotations(root.get("metadata").get("annotations"), spec);
    spec.if_set(|spec| pod_spec(spec, &[]));
    for image in container::all(spec).map(|container| container.get("image")) {
        image.form(|text| ensure(text.trim() == text, "must not start or end with a space"));
    }
    spec.get("ephemeralContainers")
        .forbid_if(spec.is_offline(), "in a new Pod");
    spec.get("nodeName").forbid_if(
        spec.get("schedulingGates").is_filled(),
        "while there are `schedulingGates`",
    );
}

/// `claims` name further volumes, which the workload adds to each Pod.
pub(super) fn template<'a>(template: Field<'a>, claims: &[Field<'a>]) {
    template_metadata(template);
    template.get("spec").if_set(|spec| pod_spec(spec, claims));
    template
        .get("spec")
        .get("ephemeralContainers")
        .forbid_if(true, "in a template");
}

pub(super) fn template_metadata(template: Field) {
    meta::labels_and_annotations(template.get("metadata"));
    annotations(
        template.get("metadata").get("annotations"),
        template.get("spec"),
    );
}

fn annotations(annotations: Field, spec: Field) {
    for (key, value) in annotations.entries() {
        if let Some(name) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/") {
            let lists = ["containers", "initContainers"].map(|list| spec.get(list));
            let is_stray = !lists.iter().any(|it| it.is_unknown())
                && container::all(spec).all(|it| it.get("name").is_not(name));
            value
                .key()
                .refuse_if(is_stray, "names no container of the Pod");
            value.form(|text| {
                let is_profile = matches!(text, "runtime/default" | "unconfined")
                    || text.starts_with("localhost/");
                ensure(
                    is_profile,
                    "must be `runtime/default`, `unconfined` or `localhost/NAME`",
                )
            });
        } else if key == "seccomp.security.alpha.kubernetes.io/pod"
            || key.starts_with("container.seccomp.security.alpha.kubernetes.io/")
        {
            value.need().form(|text| {
                let is_profile =
                    matches!(text, "runtime/default" | "docker/default" | "unconfined")
                        || text.starts_with("localhost/");
                ensure(
                    is_profile,
                    "must be `runtime/default`, `unconfined` or `localhost/NAME`",
                )
            });
        } else if key == "controller.kubernetes.io/pod-deletion-cost" {
            value.need().form(|text| {
                ensure(
                    text.parse::<i32>().is_ok() && !text.starts_with('+'),
                    "must be a 32-bit integer",
                )
            });
        }
    }
}

fn pod_spec<'a>(spec: Field<'a>, claims: &[Field<'a>]) {
    spec.get("volumes").items().for_each(volumes::volume);
    container::containers(spec, &volumes::Names::of(spec.get("volumes"), claims));
    security::pod(spec);
    scheduling::pod(spec);
    dns(spec);
    let account = if spec.get("serviceAccountName").is_blank() {
        "serviceAccount"
    } else {
        "serviceAccountName"
    };
    for name in [account, "nodeName", "priorityClassName"] {
        spec.get(name).form(subdomain);
    }
    spec.get("runtimeClassName").not_empty().form(subdomain);
    spec.get("preemptionPolicy").not_empty();
    spec.get("activeDeadlineSeconds")
        .within(1..=i32::MAX.into());
    spec.get("os").get("name").one_of(&["linux", "windows"]);
    spec.get("readinessGates")
        .items()
        .for_each(|gate| _ = gate.get("conditionType").form(qualified_name));
    spec.get("schedulingGates")
        .items()
        .for_each(|gate| _ = gate.get("name").form(qualified_name));
    spec.get("hostnameOverride").gated(35);
    resources::amounts(spec.get("overhead"));
    let shared = spec.get("resources").gated(34);
    resources::requirements(shared, spec);
    shared.get("claims").forbid_if(true, "for a whole Pod");
    for claim in spec.get("resourceClaims").gated(34).items() {
        let sources = ["resourceClaimName", "resourceClaimTemplateName"];
        claim.exactly_one(&sources).get("name").form(dns_label);
        sources
            .into_iter()
            .for_each(|name| _ = claim.get(name).form(subdomain));
    }
}

fn dns(spec: Field) {
    spec.get("hostname").form(dns_label);
    spec.get("subdomain").form(dns_label);
    let config = spec.get("dnsConfig");
    config
        .get("nameservers")
        .need_if(
            spec.get("dnsPolicy").is("None"),
            "when `dnsPolicy` is `None`",
        )
        .at_most_items(3)
        .each(ip);
    // Underscores and a lone dot came with 1.33.
    config
        .get("searches")
        .at_most_items(32)
        .each(if spec.until(33) {
            |text| subdomain(text.strip_suffix('.').unwrap_or(text))
        } else {
            |text| {
                if text == "." {
                    Ok(())
                } else {
                    subdomain(&text.strip_suffix('.').unwrap_or(text).replace('_', "a"))
                }
            }
        });
    config
        .get("options")
        .items()
        .for_each(|option| _ = option.get("name").need());
    for alias in spec.get("hostAliases").items() {
        alias.get("ip").need().form(ip);
        alias.get("hostnames").each(subdomain);
    }
}
