//! Sorts the nodes of a graph into waves.

/// Each node's wave is its stage, or one past the last of the nodes that go `earlier`. The error is
/// a cycle.
pub(super) fn waves(stages: &[u32], earlier: &[Vec<usize>]) -> Result<Vec<u32>, Vec<usize>> {
    let mut later = vec![Vec::new(); stages.len()];
    for (node, needed) in earlier.iter().enumerate() {
        for &other in needed {
            later[other].push(node);
        }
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
