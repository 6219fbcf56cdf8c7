//! Who owns which field, as an object's `managedFields` say. Pure functions, and no schemas:
//! a field set shows by itself which lists are keyed, and by what.

mod applied;
mod field_set;
mod ignore;
mod managers;
mod predict;
mod settled;
mod take_over;

pub use applied::applied_part;
pub(crate) use field_set::is_empty;
pub use ignore::IgnoreRule;
pub(crate) use ignore::leave_to_others;
pub(crate) use managers::{
    MANAGER, Owner, is_deployer, is_hand_edit, same_ownership, was_applied_by_us,
};
pub(crate) use predict::predict;
pub(crate) use settled::is_settled;
pub(crate) use take_over::taken_over;
