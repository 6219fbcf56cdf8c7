//! Who owns which field, as an object's `managedFields` say. Pure functions, and no schemas:
//! a field set shows by itself which lists are keyed, and by what.

mod applied;
mod dropped;
mod enforcer;
mod field_set;
mod ignore;
mod leftovers;
mod managers;
mod merge_patch;
mod nulls;
mod place;
mod predict;
mod selectors;
mod settled;
mod stale_defaults;
mod succession;
mod take_over;
mod unchangeable;
mod withheld;

pub use applied::applied_part;
pub(crate) use dropped::{dropped_since, nulled_since};
pub(crate) use enforcer::leave_enforced_selectors;
pub(crate) use field_set::{SetPath, is_empty};
pub use ignore::IgnoreRule;
pub(crate) use ignore::leave_to_others;
pub(crate) use leftovers::suspects;
pub(crate) use managers::{
    HELM, MANAGER, Owner, is_deployment_tool, same_ownership, was_applied_by_us,
};
pub(crate) use merge_patch::merge_patch;
pub use nulls::without_nulls;
pub(crate) use nulls::{filled_nulls, leave_filled_nulls, settle_nulls};
pub(crate) use predict::predict;
pub(crate) use selectors::extra_selector_keys;
pub(crate) use settled::is_settled;
pub use succession::was_written_client_side;
pub(crate) use succession::{holds_undeclared, predecessors, unclaimed};
pub(crate) use take_over::{Handover, dropped_counts, released, taken_over};
pub(crate) use unchangeable::ignored_change;
pub use withheld::{Grown, Holdings};
