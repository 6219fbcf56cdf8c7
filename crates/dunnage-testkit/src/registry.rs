use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs, thread};

use crate::{TempDir, folder, tool};

/// A real OCI registry (CNCF Distribution) on loopback, which runs until it is dropped.
pub struct Registry {
    process: Child,
    host: String,
    _folder: TempDir,
}

impl Registry {
    /// Each setting overrides the configuration, as in `("REGISTRY_HTTP_TLS_KEY", path)`. With
    /// none, the registry speaks plain HTTP and is open to all.
    pub fn start(settings: &[(&str, &str)]) -> Registry {
        let config = "version: 0.1\nstorage: {filesystem: {rootdirectory: data}}\nhttp: {addr: '127.0.0.1:0'}\n";
        let folder = folder(&[("config.yml", config)]);
        let log_file = folder.path().join("log");
        let log = fs::File::create(&log_file).expect("a log can be made");
        let program = env::var_os("DUNNAGE_TEST_REGISTRY")
            .map(PathBuf::from)
            .filter(|path| path.is_file());
        let mut command = program.map_or_else(|| tool("docker-registry"), Command::new);
        command
            .args(["serve", "config.yml"])
            .current_dir(&folder)
            .envs(settings.iter().copied());
        command
            .stdout(log.try_clone().expect("the log can be shared"))
            .stderr(log);
        let process = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut registry = Registry {
            process,
            host: String::new(),
            _folder: folder,
        };
        loop {
            let has_ended = !matches!(registry.process.try_wait(), Ok(None));
            let log = fs::read_to_string(&log_file).unwrap_or_default();
            if let Some((host, _)) = log
                .split_once("listening on ")
                .and_then(|(_, rest)| rest.split_once(['"', ',']))
            {
                registry.host = host.into();
                return registry;
            }
            assert!(!has_ended, "the registry did not start: {log}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// `127.0.0.1:<port>`
    pub fn host(&self) -> &str {
        &self.host
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
