//! Drives the built binary, against a real control plane where it needs one.

mod approval;
mod connecting;
mod data;
mod faults;
mod link;
mod ordering;
mod ownership;
mod releases;
mod samples;
mod secrets;
mod support;
mod usage;
mod waiting;
