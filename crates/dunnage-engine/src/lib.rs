//! Plans, applies and destroys releases. It emits events, and knows nothing of terminals or plugin protocols.

mod emptied;
mod event;
mod execute;
mod fields;
mod inspect;
mod kinds;
mod live;
mod object;
mod options;
pub mod piecemeal;
mod plan;
mod readiness;
mod record;
mod redact;
mod refusal;
mod release;
mod render;
mod schemas;
mod wait;
mod wanted;
mod write;

pub use dunnage_cluster::{
    Client, Connection, Destination, Exec, Kubeconfigs, Overrides, Propagation, Resource,
};
pub use event::{Event, Observer};
pub use fields::{IgnoreRule, applied_part};
pub use inspect::{MemberStatus, Status, Summary, list};
pub use object::{
    Catalogs, Checker, Filter, Manifest, Objects, Preview, Waiting, Written, fill,
    is_replacement_likely, unmet_condition,
};
pub use options::{Options, Patience, Selector};
pub use plan::{
    Action, Change, FieldChange, Hold, Pending, Plan, PlannedHook, Retained, describe_plan, diff,
    event_name,
};
pub use readiness::{Readiness, readiness};
pub use record::State;
pub use redact::Redactor;
pub use release::{Goal, Input, Release};
pub use schemas::check_on_cluster;

/// Work that failed says all that it found wrong.
pub type Fallible<T> = Result<T, Vec<dunnage_syntax::Diagnostic>>;
