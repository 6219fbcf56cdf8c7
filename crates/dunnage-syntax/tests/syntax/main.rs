//! Compares reading and writing with real Helm and kustomize, on listed cases and on seeded random
//! ones. `DUNNAGE_TEST_SEED` draws other random cases.

mod errors;
mod go;
mod oracle;
mod reading;
mod writing;
