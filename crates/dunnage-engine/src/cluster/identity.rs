//! Keeps a front end's state from being used on another cluster than its own.

use std::fmt::Display;

use dunnage_syntax::{Code, Diagnostic};

/// What a state remembers of where its object or release is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Remembered<'a> {
    /// The cluster's identity.
    pub cluster: Option<&'a str>,
    /// The UID of the object, or of the release's record.
    pub uid: Option<&'a str>,
}

impl Remembered<'_> {
    /// Gives a warning if `what` is not on the cluster at `server`, whose identity is `here`.
    /// `found` is the UID of its namesake there, which decides only where the identities cannot.
    pub(super) fn mismatch(
        self,
        here: Option<&str>,
        found: Option<&str>,
        what: impl Display,
        server: &str,
    ) -> Option<Diagnostic> {
        let why = match (self.cluster.zip(here), self.uid.zip(found)) {
            (Some((there, here)), _) if there != here => {
                format!("{what} is on another cluster than the one now at {server}")
            }
            (None, Some((made, found))) if made != found => {
                format!(
                    "{what} at {server} is not the one that was applied, and it cannot be told whether the cluster is the same"
                )
            }
            _ => return None,
        };
        let help =
            format!("{why}. So it counts as absent, and nothing of it is changed or deleted.");
        Some(
            Diagnostic::warning(
                Code::OtherCluster,
                "The cluster is not the one in the state",
            )
            .help(help),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_uid_decides_only_where_the_clusters_identity_cannot() {
        let (a, b) = (Some("a"), Some("b"));
        for (cluster, here, uid, found, is_elsewhere) in [
            (a, a, a, b, false),
            (a, b, a, a, true),
            (a, b, a, None, true),
            (a, None, a, b, true),
            (None, a, a, b, true),
            (None, None, a, a, false),
            (None, None, a, None, false),
            (None, None, None, b, false),
        ] {
            let warning = Remembered { cluster, uid }.mismatch(here, found, "it", "server");
            assert_eq!(
                warning.is_some(),
                is_elsewhere,
                "{cluster:?} {here:?} {uid:?} {found:?}"
            );
        }
    }
}
