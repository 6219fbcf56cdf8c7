//! Fetching from servers on loopback: our own, openssl's, a real registry, and git repositories on
//! disk.

mod git;
mod registry;
mod registry_logins;
mod repository;
mod support;
mod url;
