//! The limits that stop a runaway template.

use std::cell::Cell;

use dunnage_syntax::{MAX_NESTING, MAX_SOURCE_BYTES};

use crate::{Error, Result};

/// For one whole render. A step is one expression, one turn of a loop, or 64 bytes read or written.
pub const MAX_STEPS: u64 = 50_000_000;
/// How deep `include`, `template` and `tpl` may call one another.
pub(crate) const MAX_CALL_DEPTH: usize = 1000;
/// For any one string, and for all output together.
pub(crate) const MAX_TEXT_BYTES: usize = MAX_SOURCE_BYTES;
/// For all values that are alive at once.
const MAX_MEMORY_BYTES: usize = 512 << 20;
const BYTES_PER_STEP: u64 = 64;

thread_local! {
    // Values never leave their thread, and report here, as no budget is at hand when one is
    // dropped.
    static ALIVE: Cell<usize> = const { Cell::new(0) };
    static EVER: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn note_allocated(bytes: usize) {
    ALIVE.set(ALIVE.get() + bytes);
    EVER.set(EVER.get() + bytes as u64);
}

pub(crate) fn note_freed(bytes: usize) {
    ALIVE.set(ALIVE.get().saturating_sub(bytes));
}

/// Bytes that count as alive until this is dropped.
#[derive(Default)]
pub(crate) struct Held(usize);

impl Held {
    pub fn new(bytes: usize) -> Held {
        note_allocated(bytes);
        Held(bytes)
    }

    pub fn grow(&mut self, bytes: usize) {
        note_allocated(bytes);
        self.0 += bytes;
    }

    pub fn shrink(&mut self, bytes: usize) {
        note_freed(bytes);
        self.0 = self.0.saturating_sub(bytes);
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        note_freed(self.0);
    }
}

/// What one render may still spend.
pub struct Budget {
    steps: Cell<u64>,
    alive_before: usize,
    ever_before: u64,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            steps: Cell::new(0),
            alive_before: ALIVE.get(),
            ever_before: EVER.get(),
        }
    }
}

impl Budget {
    #[inline]
    pub fn spend(&self, steps: usize) -> Result<()> {
        let steps = self.steps.get().saturating_add(steps as u64);
        self.steps.set(steps);
        if steps.saturating_add((EVER.get() - self.ever_before) / BYTES_PER_STEP) > MAX_STEPS {
            return Err(out_of_steps());
        }
        self.room_for(0)
    }

    /// Counts a step without a check, for work that a checked step always follows.
    #[inline]
    pub(crate) fn count(&self, steps: usize) {
        self.steps
            .set(self.steps.get().saturating_add(steps as u64));
    }

    #[inline]
    pub(crate) fn count_reading(&self, bytes: usize) {
        self.count(bytes / BYTES_PER_STEP as usize);
    }

    /// One step of a walk through a value, which may be deep, or even hold itself.
    pub(crate) fn descend(&self, depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(Error::limit(format!(
                "a value holds itself, or is past the nesting limit of {MAX_NESTING}"
            )));
        }
        self.spend(1)
    }

    /// Asked before making a string that may be far larger than its ingredients.
    #[inline]
    pub(crate) fn room_for_text(&self, bytes: usize) -> Result<()> {
        if bytes > MAX_TEXT_BYTES {
            return Err(text_too_large());
        }
        self.room_for(bytes)
    }

    /// Asked before making a list that may be far larger than its ingredients.
    pub fn room_for_items(&self, count: usize) -> Result<()> {
        self.room_for(count.saturating_mul(64))
    }

    #[inline]
    fn room_for(&self, bytes: usize) -> Result<()> {
        let alive = ALIVE.get().saturating_sub(self.alive_before);
        if alive.saturating_add(bytes) > MAX_MEMORY_BYTES {
            Err(out_of_memory())
        } else {
            Ok(())
        }
    }
}

#[cold]
fn out_of_steps() -> Error {
    Error::limit(format!(
        "the templates run past the limit of {} million steps",
        MAX_STEPS / 1_000_000
    ))
}

#[cold]
fn out_of_memory() -> Error {
    Error::limit(format!(
        "the templates' values grow past the memory limit of {} MiB",
        MAX_MEMORY_BYTES >> 20
    ))
}

#[cold]
pub(crate) fn text_too_large() -> Error {
    Error::limit(format!(
        "the text grows past the output limit of {} MiB",
        MAX_TEXT_BYTES >> 20
    ))
}
