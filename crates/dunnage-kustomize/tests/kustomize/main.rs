//! Builds the cases in the folders beside this file, and lets real kustomize judge them. `case.rs`
//! gives their format.

mod case;
mod diagnostics;
mod limits;
mod oracle;
mod places;
mod random_patches;
