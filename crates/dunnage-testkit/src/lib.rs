//! What the tests share. `python3 -m dev test` provides the tools and the control plane; where one
//! is missing, a test fails and says so.

mod cluster;
mod registry;
mod tools;
mod web;

use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

pub use cluster::{Cluster, PrivateCluster};
pub use fastrand::Rng;
pub use registry::Registry;
pub use tempfile::TempDir;
pub use tools::{helm3, peer_provider, tool};
pub use web::{WebReply, WebRequest, WebServer};

const ADVICE: &str =
    "run the tests with `python3 -m dev test`, which installs the tools and starts a control plane";

/// Feeds a command its input. Gives its standard output, or its standard error if it fails.
pub fn run(command: &mut Command, stdin: &str) -> Result<String, String> {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut input = child.stdin.take().expect("standard input is piped");
    let output = thread::scope(|scope| {
        // A command may fail without reading; its own message is then the one to show.
        scope.spawn(move || input.write_all(stdin.as_bytes()).ok());
        child
            .wait_with_output()
            .expect("the command can be waited for")
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}

/// A temporary folder that holds these files, given by relative path. Dropping it deletes it.
pub fn folder(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let folder = TempDir::with_prefix("dunnage-").expect("a temporary folder can be made");
    for (name, content) in files {
        let path = folder.path().join(name);
        let parent = path.parent().unwrap_or(folder.path());
        fs::create_dir_all(parent)
            .and_then(|()| fs::write(&path, content))
            .unwrap_or_else(|error| panic!("cannot write {name}: {error}"));
    }
    folder
}

/// Draws the same cases on every run, unless `DUNNAGE_TEST_SEED` asks for others.
pub fn random() -> Rng {
    Rng::with_seed(
        env::var("DUNNAGE_TEST_SEED")
            .map_or(1, |seed| seed.parse().expect("a seed is a whole number")),
    )
}
