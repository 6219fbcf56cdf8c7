//! Sorts a release's members into phases by Argo CD's sync waves. Each phase has waves of its own,
//! and is ready before the next is written.

use std::collections::BTreeSet;

use dunnage_manifest::Object;
use dunnage_syntax::{Code, Diagnostic, FieldPath};

use super::graph::Order;
use crate::kinds::{self, Stage};

const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
/// A wave's number also tells its phase, so that the record orders deletions by both.
const WAVES_IN_A_PHASE: u32 = 1 << 16;

pub(crate) fn phase_of(wave: u32) -> u32 {
    wave / WAVES_IN_A_PHASE
}

/// Gives each object's wave. Namespaces and CRDs are in the first phase, and whatever else an
/// object needs is in no later phase than that object.
pub(crate) fn phased_waves(
    objects: &[Object],
    order: Order,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<u32> {
    let Order { waves, after } = order;
    let sync_wave = |object: &Object| match kinds::stage(&object.id()) {
        Stage::Definitions => None,
        _ => Some(sync_wave(object, diagnostics)),
    };
    let mut sync_waves: Vec<Option<i64>> = objects.iter().map(sync_wave).collect();
    let mut latest_first: Vec<usize> = (0..objects.len()).collect();
    latest_first.sort_by_key(|&at| std::cmp::Reverse(waves[at]));
    for at in latest_first {
        for &needed in &after[at] {
            sync_waves[needed] = sync_waves[needed].min(sync_waves[at]);
        }
    }
    let distinct: BTreeSet<i64> = sync_waves.iter().flatten().copied().collect();
    let distinct = Vec::from_iter(distinct);
    let number = |(sync_wave, wave): (Option<i64>, u32)| {
        let phase = distinct.partition_point(|&other| Some(other) < sync_wave) as u32;
        phase.saturating_mul(WAVES_IN_A_PHASE).saturating_add(wave)
    };
    sync_waves.into_iter().zip(waves).map(number).collect()
}

fn sync_wave(object: &Object, diagnostics: &mut Vec<Diagnostic>) -> i64 {
    let Some(text) = object.annotation(SYNC_WAVE) else {
        return 0;
    };
    text.trim().parse().unwrap_or_else(|_| {
        let message = format!(
            "{} has the sync wave {text:?}, which is not a whole number and counts as 0",
            object.subject()
        );
        let path = FieldPath::of(&["metadata", "annotations", SYNC_WAVE]);
        diagnostics.push(object.blame_field(path, Diagnostic::warning(Code::DependsOn, message)));
        0
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::sample;

    #[test]
    fn what_an_object_needs_comes_forward_to_its_phase() {
        let in_wave =
            |kind, wave| sample(kind, &format!("annotations: {{{SYNC_WAVE}: '{wave}'}}"), "");
        let objects = [
            in_wave("Namespace", "7"),
            in_wave("Pod", "-3"),
            in_wave("ServiceAccount", "7"),
            in_wave("ConfigMap", "soon"),
            in_wave("Secret", "10"),
        ];
        let order = Order {
            waves: vec![0, 3, 1, 1, 1],
            after: vec![vec![], vec![2], vec![], vec![], vec![]],
        };
        let mut warnings = Vec::new();
        let waves = phased_waves(&objects, order, &mut warnings);
        let phases: Vec<u32> = waves.iter().copied().map(phase_of).collect();
        assert_eq!((phases, warnings.len()), (vec![0, 0, 0, 1, 2], 1));
        assert_eq!(waves[..3], [0, 3, 1]);
    }
}
