//! Reads the files that Helm's TLS flags name.

use std::path::{Path, PathBuf};

use dunnage_http::{Identity, Trust};

use crate::error::{Result, failure};

/// Helm's `--ca-file`, `--cert-file`, `--key-file` and `--insecure-skip-tls-verify`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    /// Trusted in place of the system's authorities.
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub insecure_skip_verify: bool,
}

impl Tls {
    pub(crate) fn load(&self) -> Result<dunnage_http::Tls> {
        Ok(dunnage_http::Tls {
            trust: self.trust()?,
            identity: self.identity()?,
            server_name: None,
        })
    }

    fn trust(&self) -> Result<Trust> {
        if self.insecure_skip_verify {
            return Ok(Trust::Anyone);
        }
        let Some(file) = &self.ca_file else {
            return Ok(Trust::System);
        };
        Trust::from_pem(&read(file)?).ok_or_else(|| {
            failure(format!(
                "{} holds no certificate in PEM form",
                file.display()
            ))
        })
    }

    fn identity(&self) -> Result<Option<Identity>> {
        match (&self.cert_file, &self.key_file) {
            (Some(cert_file), Some(key_file)) => {
                let identity = Identity::from_pem(&read(cert_file)?, &read(key_file)?);
                identity.map(Some).map_err(|error| {
                    failure(format!(
                        "{} is not a usable key for {}: {error}",
                        key_file.display(),
                        cert_file.display()
                    ))
                })
            }
            (None, None) => Ok(None),
            _ => Err(failure(
                "a client certificate needs both `--cert-file` and `--key-file`",
            )),
        }
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).map_err(|error| failure(format!("cannot read {}: {error}", file.display())))
}
