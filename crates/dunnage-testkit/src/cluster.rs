use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{ADVICE, run, tool};

/// The one control plane that all tests share, so each keeps to names of its own.
///
/// Its kubeconfig has a context for each user: `admin` (the current one), `tenant` and `viewer`, whose tokens are
/// their names, and `certified`, an administrator with a client certificate. `tenant` and `viewer` have no roles.
///
/// There are no nodes. Pods are marked as ready, and those of Jobs as succeeded, unless an image is `never-ready`
/// (the Pod stays Pending, in ImagePullBackOff) or `always-fails` (it exits with 1).
pub struct Cluster {
    kubeconfig: PathBuf,
}

impl Cluster {
    pub fn get() -> &'static Cluster {
        static CLUSTER: OnceLock<Cluster> = OnceLock::new();
        CLUSTER.get_or_init(|| {
            let kubeconfig = env::var_os("DUNNAGE_TEST_KUBECONFIG").map(PathBuf::from).filter(|path| path.is_file());
            Cluster { kubeconfig: kubeconfig.unwrap_or_else(|| panic!("there is no test cluster: {ADVICE}")) }
        })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Runs kubectl, which must succeed, and gives its output.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        match self.try_kubectl(args, "") {
            Ok(output) => output,
            Err(error) => panic!("kubectl {} failed: {error}", args.join(" ")),
        }
    }

    /// Gives kubectl's standard output, or its standard error if it fails.
    pub fn try_kubectl(&self, args: &[&str], stdin: &str) -> Result<String, String> {
        let cache = self.kubeconfig.with_file_name("kubectl-cache");
        let mut kubectl = tool("kubectl");
        run(kubectl.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", cache).args(args), stdin)
    }
}
