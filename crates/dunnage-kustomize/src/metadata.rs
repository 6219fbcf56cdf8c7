//! Where the parts of an object's metadata are.

pub const ANNOTATIONS: &[&str] = &["metadata", "annotations"];
pub const LABELS: &[&str] = &["metadata", "labels"];
pub const NAME: &[&str] = &["metadata", "name"];
pub const NAMESPACE: &[&str] = &["metadata", "namespace"];
