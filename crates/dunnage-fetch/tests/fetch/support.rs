use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dunnage_fetch::{Access, ChartQuery, Credentials, Fetcher, Settings};
use dunnage_syntax::Diagnostic;
use dunnage_testkit::{TempDir, run, tool};
use sha2::{Digest, Sha256};

pub const PASSWORD: &str = "hunter2";
/// `me:hunter2` in base64.
pub const ENCODED: &str = "bWU6aHVudGVyMg==";
pub const BASIC: &str = "Basic bWU6aHVudGVyMg==";

/// One user's files: the cache, and what Helm and Docker keep.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Home {
        Home(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(&path, content))
            .unwrap();
        path
    }

    pub fn fetcher(&self) -> Fetcher {
        Fetcher::new(Settings {
            cache: Some(self.path("cache")),
            repository_config: Some(self.path("helm/repositories.yaml")),
            registry_config: Some(self.path("helm/registry/config.json")),
            docker_config: Some(self.path("docker/config.json")),
        })
    }

    pub fn chart(&self, query: &ChartQuery) -> Result<Vec<u8>, String> {
        let archive = self.fetcher().chart(query).map_err(said)?;
        assert_eq!(archive.warning, None);
        Ok(archive.bytes)
    }

    /// Points a command at this user's files.
    pub fn enter<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let variables = [
            ("DUNNAGE_CACHE_DIR", "cache"),
            ("HELM_CONFIG_HOME", "helm"),
            ("HELM_CACHE_HOME", "helm-cache"),
            ("DOCKER_CONFIG", "docker"),
        ];
        command
            .current_dir(&self.0)
            .envs(variables.map(|(name, folder)| (name, self.path(folder))))
    }

    /// Runs a tool, with arguments that hold no spaces.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let (name, args) = line.split_once(' ').unwrap();
        run(self.enter(&mut tool(name)).args(args.split(' ')), "")
            .unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    /// Has Helm make `site/web-<version>.tgz`, and gives its bytes.
    pub fn package(&self, version: &str) -> Vec<u8> {
        self.write(
            "web/Chart.yaml",
            format!("apiVersion: v2\nname: web\nversion: {version}\n"),
        );
        self.run("helm package web --destination site");
        fs::read(self.path(&format!("site/web-{version}.tgz"))).unwrap()
    }

    /// Makes `ca.crt`, and `peer.crt` with `peer.key`, which suit both a server on loopback and its
    /// client.
    pub fn make_certificates(&self) {
        let request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2";
        self.run(&format!(
            "{request} -subj /CN=authority -keyout ca.key -out ca.crt"
        ));
        let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        self.run(&format!(
            "{request} -subj /CN=peer -keyout peer.key -out peer.crt -CA ca.crt -CAkey ca.key {extensions}"
        ));
    }

    /// Runs a test again in a process of its own, since only so can it have other environment
    /// variables. There [`is_rerun`] holds.
    #[track_caller]
    pub fn rerun(&self, variables: &[(&str, &str)]) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ]);
        let output = run(
            self.enter(&mut command)
                .env("RERUN", "1")
                .envs(variables.iter().copied()),
            "",
        );
        assert!(
            output
                .unwrap_or_else(|error| panic!("{error}"))
                .contains("1 passed")
        );
    }
}

pub fn is_rerun() -> bool {
    std::env::var_os("RERUN").is_some()
}

/// All that an error says, which must never be the password.
pub fn said(error: Diagnostic) -> String {
    let text = format!(
        "{}: {} ({})",
        error.code,
        error.message,
        error.help.as_deref().unwrap_or_default()
    );
    assert!(
        !text.contains(PASSWORD) && !text.contains(ENCODED),
        "{text}"
    );
    text
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T, String>, words: &str) {
    let error = outcome
        .err()
        .unwrap_or_else(|| panic!("expected an error with {words:?}"));
    assert!(error.contains(words), "{error}");
}

pub fn logged_in() -> Access {
    Access {
        credentials: Some(Credentials {
            username: "me".into(),
            password: PASSWORD.into(),
        }),
        ..Access::default()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

pub fn damage_all_in(folder: &Path) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() - 2]).unwrap();
    }
}
