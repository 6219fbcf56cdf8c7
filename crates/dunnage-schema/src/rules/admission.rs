//! Admission webhooks and policies.

use super::meta;
use crate::cel;
use crate::field::Field;
use crate::text::names::{
    absolute_path, ensure, full_domain, identifier, lettered_label, lettered_label_in_any_case,
    path_segment, qualified_name, subdomain,
};
use crate::text::net::webhook_url;
use dunnage_syntax::Code;

pub(super) fn webhooks(root: Field) {
    for webhook in root.get("webhooks").items() {
        webhook.get("name").form(full_domain);
        webhook.get("clientConfig").if_set(client_config);
        webhook.get("failurePolicy").not_empty();
        webhook
            .get("reinvocationPolicy")
            .not_empty()
            .one_of(&["Never", "IfNeeded"]);
        webhook.get("timeoutSeconds").within(1..=30);
        if root.is_offline() {
            webhook.get("sideEffects").one_of(&["None", "NoneOnDryRun"]);
            review_versions(webhook.get("admissionReviewVersions"));
        }
        matching(webhook, &["rules"]);
        conditions(webhook.get("matchConditions"));
    }
}

pub(super) fn review_versions(versions: Field) {
    let is_foreign = versions
        .distinct()
        .each(lettered_label)
        .items()
        .all(|it| it.is_not("v1") && it.is_not("v1beta1"));
    versions.refuse_if(
        versions.is_filled() && is_foreign,
        "must include `v1` or `v1beta1`",
    );
}

pub(super) fn client_config(config: Field) {
    config
        .exactly_one(&["url", "service"])
        .get("url")
        .not_empty()
        .form(webhook_url);
    config.get("service").if_set(|service| {
        service.get("name").need();
        service.get("namespace").need();
        service.get("port").port();
        service.get("path").form(absolute_path).form(|path| {
            let inner = path.strip_prefix('/').unwrap_or(path);
            let mut parts = inner
                .strip_suffix('/')
                .unwrap_or(inner)
                .split('/')
                .filter(|_| path != "/");
            parts
                .try_for_each(subdomain)
                .map_err(|cause| format!("has a bad part, which {cause}"))
        });
    });
}

fn matching<'a>(holder: Field<'a>, lists: &[&'a str]) {
    holder.get("matchPolicy").not_empty();
    meta::selector(holder.get("namespaceSelector"));
    meta::selector(holder.get("objectSelector"));
    for rule in lists.iter().flat_map(|list| holder.get(list).items()) {
        for list in ["operations", "apiGroups", "apiVersions"].map(|name| rule.get(name).need()) {
            let wildcard = list
                .items()
                .find(|item| item.is("*") && list.node.items().len() > 1);
            wildcard
                .into_iter()
                .for_each(|item| _ = item.invalid("is `*`, so it must stand alone"));
        }
        for list in ["operations", "apiVersions", "resources"] {
            rule.get(list).items().for_each(|item| _ = item.need());
        }
        resources(rule.get("resources").need());
        rule.get("scope")
            .not_empty()
            .one_of(&["Cluster", "Namespaced", "*"]);
        rule.get("resourceNames")
            .distinct()
            .items()
            .for_each(|name| _ = name.form(path_segment));
    }
}

/// The server notices an overlap with a wildcard only in some orders.
fn resources(list: Field) {
    let items: Vec<(Field, &str)> = list
        .items()
        .take(1000)
        .filter_map(|item| Some((item, item.word()?)))
        .collect();
    for (position, (item, name)) in items.iter().enumerate() {
        let earlier = |wanted: &str| items[..position].iter().any(|(_, other)| *other == wanted);
        let is_last_plain = || {
            items[position + 1..]
                .iter()
                .all(|(_, other)| other.contains('/'))
        };
        let is_covered = match name.split_once('/') {
            Some(("*", "*")) => items.len() > 1,
            Some((resource, part)) => {
                earlier(&format!("{resource}/*")) || earlier(&format!("*/{part}"))
            }
            None => *name != "*" && earlier("*") && is_last_plain() && !list.node.has_unknown(),
        };
        item.refuse_if(is_covered, "overlaps another entry through a `*`");
    }
}

fn conditions(conditions: Field) {
    for condition in conditions.at_most_items(64).items() {
        condition.get("name").form(qualified_name);
        expression(condition.get("expression"));
    }
}

/// Only the syntax is judged: what the variables hold depends on the request.
fn expression(field: Field) {
    field.form(|text| ensure(!text.trim().is_empty(), "must not be blank"));
    if let Some(Err(cause)) = field
        .word()
        .filter(|text| !text.trim().is_empty())
        .map(cel::parse)
    {
        field.error(Code::InvalidRule, format_args!("is not valid CEL: {cause}"));
    }
}

pub(super) fn policy(root: Field) {
    root.get("spec").if_set(|spec| {
        spec.at_least_one(&["validations", "auditAnnotations"])
            .get("failurePolicy")
            .not_empty();
        spec.get("paramKind").if_set(|kind| {
            kind.get("apiVersion").need();
            kind.get("kind").need().form(lettered_label_in_any_case);
        });
        let constraints = spec.get("matchConstraints");
        constraints.get("resourceRules").need();
        matching(constraints, &["resourceRules", "excludeResourceRules"]);
        conditions(spec.get("matchConditions"));
        for variable in spec.get("variables").items() {
            variable.get("name").form(identifier);
            expression(variable.get("expression"));
        }
        for validation in spec.get("validations").items() {
            expression(validation.get("expression"));
            expression(validation.get("messageExpression"));
            validation.get("message").form(one_line);
            validation.get("reason").not_empty().one_of(&[
                "Unauthorized",
                "Forbidden",
                "Invalid",
                "RequestEntityTooLarge",
            ]);
        }
        for annotation in spec.get("auditAnnotations").distinct_in("key").items() {
            annotation.get("key").form(crate::text::names::label_value);
            expression(annotation.get("valueExpression"));
        }
    });
}

pub(super) fn one_line(text: &str) -> Result<(), String> {
    ensure(
        !text.trim().is_empty() && !text.trim().contains(['\n', '\r']),
        "must be one line of text",
    )
}

pub(super) fn binding(root: Field) {
    root.get("spec").if_set(|spec| {
        spec.get("policyName").need().form(subdomain);
        matching(
            spec.get("matchResources"),
            &["resourceRules", "excludeResourceRules"],
        );
        let actions = spec.get("validationActions").need();
        actions.items().for_each(|action| _ = action.need());
        super::combinators::conflict(
            actions
                .items()
                .filter(|action| action.is("Deny") || action.is("Warn")),
        );
        spec.get("paramRef").if_set(|reference| {
            meta::selector(reference.exactly_one(&["name", "selector"]).get("selector"));
            reference.get("name").form(path_segment);
            reference
                .get("parameterNotFoundAction")
                .need()
                .one_of(&["Allow", "Deny"]);
        });
    });
}
