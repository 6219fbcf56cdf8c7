use std::fmt;
use std::str::FromStr;

/// A release of Kubernetes. Patch releases share their schemas, so the patch number is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubeVersion {
    pub major: u32,
    pub minor: u32,
}

impl KubeVersion {
    pub(crate) const fn v1(minor: u32) -> KubeVersion {
        KubeVersion { major: 1, minor }
    }
}

/// Reads `1.31`, `v1.31.4` and `v1.30.2-gke.1`.
impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text
            .trim()
            .trim_start_matches('v')
            .split(['.', '-', '+'])
            .map(str::parse);
        match (parts.next(), parts.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(KubeVersion { major, minor }),
            _ => Err(format!(
                "{text:?} is not a Kubernetes version, such as 1.34"
            )),
        }
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_servers_and_people_write() {
        for text in ["1.30", "v1.30.2", "v1.30.2-gke.1", "1.30+", "v1.30.0+k3s1"] {
            assert_eq!(text.parse(), Ok(KubeVersion::v1(30)), "{text}");
        }
        for text in ["", "1", "latest", "1.x"] {
            assert!(text.parse::<KubeVersion>().is_err(), "{text}");
        }
    }
}
