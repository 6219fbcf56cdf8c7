//! Sorts steps into waves. The steps of one wave are taken at once.

use std::collections::HashMap;

use dunnage_manifest::{Object, ObjectId};
use dunnage_syntax::{Code, Diagnostic, FieldPath, Severity};

use super::Step;
use crate::kinds;

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

/// Sets each step's `wave` and `depends_on`. `cures` lists, for each step, others that had better go first.
pub(super) fn arrange(steps: &mut [Step], cures: &[Vec<usize>]) -> Vec<Diagnostic> {
    let positions: HashMap<ObjectId, usize> = steps
        .iter()
        .map(|step| step.wanted.id.clone())
        .zip(0..)
        .collect();
    let mut diagnostics = Vec::new();
    let mut earlier: Vec<Vec<usize>> = Vec::new();
    for step in steps.iter_mut() {
        step.depends_on = declared(&step.wanted.object, &positions, &mut diagnostics);
        let holders = [
            kinds::namespace_id(&step.wanted.id.namespace),
            kinds::crd_id(&step.wanted.resource),
        ];
        let holders = holders
            .into_iter()
            .chain(kinds::account_of_token(&step.wanted.object));
        earlier.push(
            holders
                .filter_map(|id| positions.get(&id))
                .chain(&step.depends_on)
                .copied()
                .collect(),
        );
    }
    let stages: Vec<u32> = steps
        .iter()
        .map(|step| kinds::stage(&step.wanted.id) as u32)
        .collect();
    let with_cures: Vec<Vec<usize>> = earlier
        .iter()
        .zip(cures)
        .map(|(needed, cures)| [&needed[..], cures].concat())
        .collect();
    // Changes that would cure each other go by their stages, and the apply's retries sort them out.
    match waves(&stages, &with_cures).or_else(|_| waves(&stages, &earlier)) {
        Ok(waves) => steps
            .iter_mut()
            .zip(waves)
            .for_each(|(step, wave)| step.wave = wave),
        Err(cycle) => diagnostics.extend(cycle_error(
            &cycle
                .iter()
                .map(|&at| &steps[at].wanted.object)
                .collect::<Vec<_>>(),
        )),
    }
    diagnostics
}

pub(crate) fn cycle_error(cycle: &[&Object]) -> Option<Diagnostic> {
    let names: Vec<String> = cycle
        .iter()
        .chain(cycle.first())
        .map(|object| object.id().to_string())
        .collect();
    let message = format!(
        "these objects depend on each other in a cycle: {}",
        names.join(" -> ")
    );
    let culprit = cycle
        .iter()
        .find(|object| object.annotation(DEPENDS_ON).is_some());
    culprit.map(|object| about_annotation(object, Severity::Error, message))
}

pub(crate) fn declared(
    object: &Object,
    positions: &HashMap<ObjectId, usize>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<usize> {
    let references = object
        .annotation(DEPENDS_ON)
        .unwrap_or_default()
        .split(',')
        .map(str::trim);
    let subject = || object.subject();
    let mut found = Vec::new();
    for reference in references.filter(|reference| !reference.is_empty()) {
        let id = match reference.split('/').collect::<Vec<_>>()[..] {
            [group, "namespaces", namespace, kind, name] => {
                ObjectId::new(group, kind, namespace, name)
            }
            [group, kind, name] => ObjectId::new(group, kind, "", name),
            _ => {
                let message = format!(
                    "{} depends on {reference:?}, which does not name an object",
                    subject()
                );
                let help = "write GROUP/namespaces/NAMESPACE/KIND/NAME or GROUP/KIND/NAME; the core group is empty";
                diagnostics.push(about_annotation(object, Severity::Error, message).help(help));
                continue;
            }
        };
        match positions.get(&id) {
            Some(&position) => found.push(position),
            None => {
                let message = format!(
                    "{} depends on {id}, which is not in the release and is not waited for",
                    subject()
                );
                diagnostics.push(about_annotation(object, Severity::Warning, message));
            }
        }
    }
    found
}

fn about_annotation(object: &Object, severity: Severity, message: String) -> Diagnostic {
    let path = FieldPath::of(&["metadata", "annotations", DEPENDS_ON]);
    object.blame_field(path, Diagnostic::new(severity, Code::DependsOn, message))
}

/// Each node's wave is its stage, or one past the last of the nodes that go `earlier`. The error is a cycle.
pub(crate) fn waves(stages: &[u32], earlier: &[Vec<usize>]) -> Result<Vec<u32>, Vec<usize>> {
    let mut later = vec![Vec::new(); stages.len()];
    for (node, needed) in earlier.iter().enumerate() {
        needed.iter().for_each(|&other| later[other].push(node));
    }
    let mut waves = stages.to_vec();
    let mut blockers: Vec<usize> = earlier.iter().map(Vec::len).collect();
    let mut free: Vec<usize> = (0..stages.len())
        .filter(|&node| blockers[node] == 0)
        .collect();
    while let Some(node) = free.pop() {
        for &next in &later[node] {
            waves[next] = waves[next].max(waves[node] + 1);
            blockers[next] -= 1;
            free.extend((blockers[next] == 0).then_some(next));
        }
    }
    // Every node that is still blocked has a blocked one before it, so this walk comes round.
    let mut walk = Vec::new();
    let mut next = (0..stages.len()).find(|&node| blockers[node] > 0);
    while let Some(node) = next {
        if let Some(start) = walk.iter().position(|&seen| seen == node) {
            return Err(walk.split_off(start));
        }
        walk.push(node);
        next = earlier[node]
            .iter()
            .copied()
            .find(|&other| blockers[other] > 0);
    }
    Ok(waves)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_delay_a_node_and_all_that_follow_it() {
        assert_eq!(
            waves(&[1, 3, 0, 5], &[vec![1], vec![], vec![0], vec![]]),
            Ok(vec![4, 3, 5, 5])
        );
    }

    #[test]
    fn a_cycle_is_given_without_what_leads_to_it() {
        assert_eq!(
            waves(&[0; 4], &[vec![1], vec![2], vec![3, 1], vec![]]),
            Err(vec![1, 2])
        );
    }
}
