use crate::field::Field;
use crate::text::names::{ensure, qualified_name};
use crate::{Quantity, hints};

pub(super) fn requirements(resources: Field, spec: Field) {
    let (limits, requests) = (
        amounts(resources.get("limits")),
        amounts(resources.get("requests")),
    );
    // Past this, they are mistakes, and each would be sought among all the others.
    for (name, request) in requests.entries().take(100) {
        let limit = limits.get(name);
        let is_fixed = is_extended(name) || name.starts_with("hugepages-");
        if limits.node.get(name).is_none() {
            limit.need_if(
                is_fixed,
                "beside its request, since this resource cannot be overcommitted",
            );
        } else if let Some((asked, most)) = amount(request)
            .zip(amount(limit))
            .filter(|(asked, most)| asked > most || is_fixed && asked != most)
        {
            let relation = if is_fixed {
                "equal"
            } else {
                "not be more than"
            };
            let help = (limit.is_absent() && asked > most)
                .then(|| "a null limit counts as 0; remove its line".into());
            request
                .invalid(format_args!("must {relation} `{}`", limit.path()))
                .related("the limit is here", limit.span())
                .maybe_help(help);
        }
    }
    let names = || limits.entries().chain(requests.entries());
    let is_known = !limits.is_unknown() && !requests.is_unknown();
    if let Some((_, pages)) = names().find(|(name, _)| name.starts_with("hugepages-")) {
        pages.refuse_if(
            is_known && !names().any(|(name, _)| matches!(name, "cpu" | "memory")),
            "needs `cpu` or `memory` beside it",
        );
    }
    let claims = spec.get("resourceClaims");
    for name in resources
        .get("claims")
        .gated(34)
        .items()
        .map(|claim| claim.get("name"))
    {
        let is_stray = |word| {
            !claims.is_unknown() && claims.items().all(|claim| claim.get("name").is_not(word))
        };
        name.refuse_if(
            name.word().is_some_and(is_stray),
            "names none of the Pod's `resourceClaims`",
        );
    }
}

/// The server rounds these up to a thousandth.
pub(in crate::rules) fn amount(field: Field) -> Option<Quantity> {
    Quantity::of(field.node).map(Quantity::round_up_to_thousandths)
}

/// A map from the resources of a container to amounts.
pub(in crate::rules) fn amounts(map: Field) -> Field {
    for (name, entry) in map.entries() {
        if let Err(complaint) = container_resource(name) {
            let help = hints::did_you_mean(name, ["cpu", "memory", "ephemeral-storage"]);
            entry
                .key()
                .invalid(format_args!("has a bad key, which {complaint}"))
                .maybe_help(help);
        }
        let is_fraction = is_extended(name)
            && amount(entry)
                .is_some_and(|amount| amount.as_integer().is_none() && amount < i64::MAX.into());
        entry
            .not_negative()
            .refuse_if(is_fraction, "must be a whole number");
    }
    map
}

pub(in crate::rules) fn container_resource(name: &str) -> Result<(), String> {
    let is_standard =
        matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
    let is_valid = is_standard || name.contains("kubernetes.io/") || is_extended(name);
    ensure(
        is_valid,
        "must be `cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE` or a name such as `nvidia.com/gpu`",
    )?;
    qualified_name(name)
}

pub(in crate::rules) fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}
