//! The order of the output.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::fields::{Fields, Text, invalid};
use crate::resource::Resource;

const FIRST: [&str; 22] = [
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

pub enum Order {
    AsListed,
    ByKind,
    ByGivenKinds { first: Vec<Text>, last: Vec<Text> },
}

impl Order {
    /// Reads `sortOptions`. Only those of the outermost kustomization count, so a wrong choice is
    /// kept for later.
    pub fn read(fields: Fields) -> Result<Result<Order>> {
        let fields = fields.only("`sortOptions`", "order legacySortOptions")?;
        let given = fields.optional("legacySortOptions", |lists| {
            let lists = lists.only("`legacySortOptions`", "orderFirst orderLast")?;
            Ok(Order::ByGivenKinds {
                first: lists.texts("orderFirst")?,
                last: lists.texts("orderLast")?,
            })
        })?;
        let order = fields.text("order")?;
        Ok(match (&*order, given) {
            ("legacy", given) => Ok(given.unwrap_or(Order::ByKind)),
            ("fifo", None) => Ok(Order::AsListed),
            ("fifo", Some(_)) => Err(invalid(
                "`legacySortOptions` needs `order: legacy`",
                order.span,
            )),
            _ => Err(invalid(
                "`order` must be `legacy` or `fifo`",
                order.span.or(fields.span()),
            )),
        })
    }

    pub fn sort(&self, resources: &mut [Resource]) {
        let ranks = match self {
            Order::AsListed => return,
            Order::ByKind => ranks(&FIRST, &LAST),
            Order::ByGivenKinds { first, last } => {
                let [first, last] = [first, last]
                    .map(|kinds| kinds.iter().map(|kind| &**kind).collect::<Vec<&str>>());
                ranks(&first, &last)
            }
        };
        resources.sort_by_cached_key(|resource| {
            let id = resource.id();
            let rank = ranks.get(id.kind).copied().unwrap_or(0);
            // The core Namespace comes before other kinds of that name, though its group would sort
            // last.
            let is_core_namespace = id.kind == "Namespace" && id.group.is_empty() && rank != 0;
            let place = [or(id.namespace, "~X"), or(id.name, "~N")].join("|");
            (
                rank,
                !is_core_namespace,
                kind_key(id.group, id.version, id.kind),
                place,
            )
        });
    }
}

fn ranks<'a>(first: &[&'a str], last: &[&'a str]) -> FxHashMap<&'a str, isize> {
    first
        .iter()
        .copied()
        .zip(-(first.len() as isize)..)
        .chain(last.iter().copied().zip(1..))
        .collect()
}

pub fn default_rank(kind: &str) -> usize {
    let position = |kinds: &[&str]| kinds.iter().position(|listed| *listed == kind);
    position(&FIRST)
        .unwrap_or_else(|| FIRST.len() + position(&LAST).map_or(0, |position| position + 1))
}

/// Orders kinds of one rank. What is absent sorts last.
pub fn kind_key(group: &str, version: &str, kind: &str) -> String {
    [or(group, "~G"), or(version, "~V"), or(kind, "~K")].join("_")
}

fn or<'a>(text: &'a str, placeholder: &'a str) -> &'a str {
    if text.is_empty() { placeholder } else { text }
}
