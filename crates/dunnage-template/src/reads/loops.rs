//! Walks the turns of a `range`: one by one where their order is known, and else all together.

use rustc_hash::FxHashSet;

use super::access::Turn;
use super::heap::{Id, Set};
use super::{Frame, Reads};
use crate::syntax::Loop;

/// Past this many turns, a loop is walked with all its items together.
const MOST_UNROLLED: usize = 64;

/// Where one turn of a loop can leave something for the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(usize),
    Map(Id),
}

impl Reads<'_> {
    /// Charts walk a path such as "auth.password" key by key, so turns are kept in order where that
    /// is known. Each list that the loop may go through starts from the same variables.
    pub(super) fn range(&mut self, repeat: &Loop, frame: &mut Frame, dot: &Set) {
        let over = self.pipeline(&repeat.over, frame, dot);
        let (mut ordered, mut others, mut room) = (Vec::new(), Set::default(), MOST_UNROLLED);
        for id in self.access.resolve(&over).iter() {
            match self.access.turns_in_order(id) {
                Some(turns) if (1..=room).contains(&turns.len()) => {
                    room -= turns.len();
                    ordered.push(turns);
                }
                _ => _ = others.add(id),
            }
        }
        let (mut outcomes, may_have_left) = (Vec::new(), frame.may_have_left);
        for turns in &ordered {
            let before = frame.variables.clone();
            self.access.heap.steps += before.len();
            turns.iter().for_each(|turn| self.turn(repeat, turn, frame));
            outcomes.push(std::mem::replace(&mut frame.variables, before));
        }
        match outcomes.pop_if(|_| others.len() == 0) {
            Some(variables) => frame.variables = variables,
            None => self.turns_together(repeat, &others, frame),
        }
        for variables in outcomes {
            for (slot, other) in frame.variables.iter_mut().zip(variables) {
                slot.value.add_all(&other.value);
            }
        }
        frame.may_have_left = may_have_left;
        frame.doubts += 1;
        self.block(&repeat.otherwise, frame, dot);
        frame.doubts -= 1;
    }

    /// A turn sees what the last one left in the variables and maps outside the loop. So turns go
    /// on while a given map, or a copy of one, reaches a new place. Texts may grow without end, so
    /// they earn only a second turn.
    fn turns_together(&mut self, repeat: &Loop, over: &Set, frame: &mut Frame) {
        let turn = self.access.turns(over);
        let was_repeating = std::mem::replace(&mut frame.is_repeating, true);
        let (outer_doubts, first_own) = (frame.doubts, self.access.heap.next_id());
        let mut reached = FxHashSet::default();
        frame.doubts += 1;
        for count in 0.. {
            let (before, changes) = (frame.variables.clone(), self.access.heap.changed.len());
            self.turn(repeat, &turn, frame);
            let (heap, mut left) = (&mut self.access.heap, Vec::new());
            for (index, (slot, old)) in frame.variables.iter().zip(before).enumerate() {
                if slot.doubts <= outer_doubts && slot.value != old.value {
                    let gained = slot.value.iter().filter(|&id| !old.value.has(id));
                    left.push((Holder::Variable(index), gained.collect()));
                }
            }
            let changed = heap.changed[changes..]
                .iter()
                .filter(|(id, _)| *id < first_own);
            left.extend(changed.map(|(id, added)| (Holder::Map(*id), added.clone())));
            let mut needs_another_turn = false;
            for (holder, shapes) in left {
                needs_another_turn |= count == 0 && shapes.iter().any(|id| heap.text(id).is_some());
                for leaf in heap.leaves(&shapes).iter() {
                    needs_another_turn |=
                        heap.given(leaf).is_some() && reached.insert((holder, leaf));
                }
            }
            if !needs_another_turn || self.has_given_up() {
                break;
            }
        }
        frame.is_repeating = was_repeating;
        frame.doubts -= 1;
    }

    fn turn(&mut self, repeat: &Loop, turn: &Turn, frame: &mut Frame) {
        let targets = repeat.over.targets.iter().rev();
        for (&target, value) in targets.zip([&turn.items, &turn.keys]) {
            self.assign(&repeat.over, target, value, frame);
        }
        self.block(&repeat.body, frame, &turn.items);
    }
}
