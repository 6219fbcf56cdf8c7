//! Drives the built binary, against a real control plane where it needs one.

mod approval;
mod chart_releases;
mod charts;
mod checks;
mod connecting;
mod convergence;
mod data;
mod faults;
mod hooks;
mod kubeconfigs;
mod kustomize;
mod link;
mod ordering;
mod output;
mod ownership;
mod records;
mod releases;
mod samples;
mod secrets;
mod sops;
mod sources;
mod support;
mod terraform;
mod usage;
mod waiting;
