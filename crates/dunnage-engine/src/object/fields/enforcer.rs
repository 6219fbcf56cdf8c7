//! AKS adds terms of its own to each webhook's `namespaceSelector`, and adds them again whenever
//! they are removed. A selector is held as one value, so that takes the whole of it from us.

use dunnage_manifest::Object;
use dunnage_syntax::Node;

use super::field_set::FieldSet;
use super::managers::{AKS_ENFORCER, entries, manager_of};

const SELECTOR: &str = "namespaceSelector";

/// Leaves out each selector that is live as the manifest has it, but for AKS's terms.
pub(crate) fn leave_enforced_selectors(body: &mut Object, live: &Object) {
    let enforced: Vec<FieldSet> = (entries(live).iter())
        .filter(|entry| manager_of(entry) == AKS_ENFORCER)
        .filter_map(|entry| FieldSet::of(entry)?.field("webhooks"))
        .collect();
    if enforced.is_empty() {
        return;
    }
    let webhooks = body.root.get_mut("webhooks").and_then(Node::as_list_mut);
    for webhook in webhooks.into_iter().flatten() {
        let is_enforced = |fields: &FieldSet| {
            fields
                .member(webhook)
                .is_some_and(|its| its.field(SELECTOR).is_some())
        };
        let mut namesakes = live.root.items_at(&["webhooks"]).iter();
        if enforced.iter().any(is_enforced)
            && let Some(namesake) = namesakes.find(|live| live.get("name") == webhook.get("name"))
            && let (Some(ours), Some(live)) = (webhook.get(SELECTOR), namesake.get(SELECTOR))
            && is_extended(ours, live)
        {
            webhook.remove_at(&[SELECTOR]);
        }
    }
}

fn is_extended(ours: &Node, live: &Node) -> bool {
    let [our_labels, live_labels] = [ours, live].map(|selector| {
        selector
            .get("matchLabels")
            .filter(|labels| !labels.entries().is_empty())
    });
    let [our_terms, live_terms] =
        [ours, live].map(|selector| selector.items_at(&["matchExpressions"]));
    let is_among =
        |term: &Node, terms: &[Node]| terms.iter().any(|other| meaning(other) == meaning(term));
    our_labels == live_labels
        && our_terms.iter().all(|term| is_among(term, live_terms))
        && (live_terms.iter()).all(|term| is_among(term, our_terms) || is_of_aks(term))
}

fn meaning(term: &Node) -> (Option<&Node>, Option<&Node>, &[Node]) {
    (
        term.get("key"),
        term.get("operator"),
        term.items_at(&["values"]),
    )
}

fn is_of_aks(term: &Node) -> bool {
    let key = term.str_at(&["key"]).unwrap_or_default();
    key == "control-plane" || key.starts_with("kubernetes.azure.com/")
}
