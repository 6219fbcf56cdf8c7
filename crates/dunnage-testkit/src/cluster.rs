use std::env;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::OnceLock;

use crate::{ADVICE, run, tool};

/// The one control plane that all tests share, so each keeps to names of its own.
///
/// Its kubeconfig has a context for each user: `admin` (the current one), `tenant` and `viewer`,
/// whose tokens are their names, and `certified`, an administrator with a client certificate.
/// `tenant` and `viewer` have no roles.
///
/// There are no nodes. Pods are marked as ready, and those of Jobs as succeeded, unless an image is
/// `never-ready` (the Pod stays Pending, in ImagePullBackOff), `Invalid` (the same, in
/// InvalidImageName) or `always-fails` (it exits with 1).
#[derive(Clone)]
pub struct Cluster {
    kubeconfig: PathBuf,
}

impl Cluster {
    pub fn get() -> &'static Cluster {
        static CLUSTER: OnceLock<Cluster> = OnceLock::new();
        CLUSTER.get_or_init(|| {
            let kubeconfig = env::var_os("DUNNAGE_TEST_KUBECONFIG")
                .map(PathBuf::from)
                .filter(|path| path.is_file());
            Cluster {
                kubeconfig: kubeconfig
                    .unwrap_or_else(|| panic!("there is no test cluster: {ADVICE}")),
            }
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
        run(
            kubectl
                .env("KUBECONFIG", &self.kubeconfig)
                .env("KUBECACHEDIR", cache)
                .args(args),
            stdin,
        )
    }
}

/// A control plane for one test, which may do to it what would disturb others. Dropping it stops
/// it.
pub struct PrivateCluster {
    pub cluster: Cluster,
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl PrivateCluster {
    pub fn start() -> PrivateCluster {
        PrivateCluster::start_with(&[])
    }

    /// It has the real scheduler, and one Node with 1 CPU. A container's log is its Pod's annotation
    /// `log`. A Pod that is deleted lingers, unless its grace period is 0.
    pub fn with_node() -> PrivateCluster {
        PrivateCluster::start_with(&["--node"])
    }

    fn start_with(flags: &[&str]) -> PrivateCluster {
        let mut command = tool("python3");
        command
            .args(["-m", "dev", "cluster", "--scripted"])
            .args(flags)
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("Python can be run");
        let mut output =
            BufReader::new(process.stdout.take().expect("standard output is piped")).lines();
        let setting = |line: String| {
            Some(
                line.strip_prefix("export DUNNAGE_TEST_KUBECONFIG=")?
                    .trim_matches('\'')
                    .into(),
            )
        };
        let kubeconfig = output
            .by_ref()
            .map_while(Result::ok)
            .find_map(setting)
            .expect("the control plane starts");
        PrivateCluster {
            cluster: Cluster { kubeconfig },
            process,
            output,
        }
    }

    /// Kills the API server, and returns once it is up again.
    pub fn restart_server(&mut self) {
        writeln!(
            self.process
                .stdin
                .as_mut()
                .expect("standard input is piped")
        )
        .expect("the control plane is running");
        assert_eq!(
            self.output.next().and_then(Result::ok).as_deref(),
            Some("restarted")
        );
    }
}

impl Drop for PrivateCluster {
    fn drop(&mut self) {
        // Waiting closes its input, which is its sign to stop.
        _ = self.process.wait();
    }
}
