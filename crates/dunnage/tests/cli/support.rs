//! Running the binary, and a namespace of its own for each test.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use dunnage_testkit::{Cluster, TempDir};
use serde_json::Value;

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(child: Child) -> Ran {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Ran {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Ran {
        words.iter().for_each(|word| {
            assert!(
                self.all().contains(word),
                "{word:?} is not in:\n{}",
                self.all()
            )
        });
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &[&str]) -> Ran {
        words.iter().for_each(|word| {
            assert!(
                !self.all().contains(word),
                "{word:?} is in:\n{}",
                self.all()
            )
        });
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Ran {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Ran {
        self.exits(1).says(words)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The binary, seeing no cluster.
pub fn dunnage() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dunnage"));
    command
        .env("KUBECONFIG", "no-such-kubeconfig")
        .env_remove("KUBERNETES_SERVICE_HOST");
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub fn run(command: &mut Command) -> Ran {
    Ran::of(command.spawn().unwrap())
}

pub fn run_with_input(command: &mut Command, input: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    Ran::of(child)
}

/// For what a controller does in its own time.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        sleep(Duration::from_millis(100));
    }
    panic!("it never happened that {what}");
}

/// A release in a namespace of the same name, whose source is the folder `source`.
pub struct Sandbox {
    pub name: String,
    pub cluster: Cluster,
    pub kubeconfig: PathBuf,
    pub folder: TempDir,
}

impl Sandbox {
    pub fn new(name: &str) -> Sandbox {
        Sandbox::on(Cluster::get(), name)
    }

    pub fn on(cluster: &Cluster, name: &str) -> Sandbox {
        cluster.kubectl(&["create", "namespace", name]);
        Sandbox {
            cluster: cluster.clone(),
            kubeconfig: cluster.kubeconfig().into(),
            ..Sandbox::homeless(name)
        }
    }

    /// Its namespace does not exist.
    pub fn homeless(name: &str) -> Sandbox {
        let cluster = Cluster::get().clone();
        Sandbox {
            name: name.into(),
            kubeconfig: cluster.kubeconfig().into(),
            cluster,
            folder: TempDir::new().unwrap(),
        }
    }

    /// Replaces all that the source holds.
    pub fn files(&self, files: &[(&str, &str)]) -> &Sandbox {
        let source = self.folder.path().join("source");
        _ = fs::remove_dir_all(&source);
        for (name, text) in files {
            fs::create_dir_all(source.join(name).parent().unwrap()).unwrap();
            fs::write(source.join(name), text).unwrap();
        }
        self
    }

    pub fn objects(&self, objects: &[impl AsRef<str>]) -> &Sandbox {
        self.files(&[("all.yaml", &documents(objects))])
    }

    pub fn chart(&self, templates: &[impl AsRef<str>]) -> &Sandbox {
        self.files(&[
            ("Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}"),
            ("templates/all.yaml", &documents(templates)),
        ])
    }

    /// Later flags replace the sandbox's `--name`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = dunnage();
        command
            .current_dir(&self.folder)
            .env("KUBECONFIG", &self.kubeconfig)
            .args(args)
            .args(["-n", &self.name]);
        if !args.contains(&"--name") && args[0] != "list" {
            command.args(["--name", &self.name]);
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args))
    }

    pub fn plan(&self, flags: &[&str]) -> Ran {
        self.run(&[&["plan", "source"], flags].concat())
    }

    pub fn apply(&self, flags: &[&str]) -> Ran {
        self.run(&[&["apply", "source", "--yes"], flags].concat())
    }

    pub fn destroy(&self, flags: &[&str]) -> Ran {
        self.run(&[&["destroy", "--yes"], flags].concat())
    }

    /// Applies, after which a plan must show nothing.
    #[track_caller]
    pub fn settle(&self, flags: &[&str]) -> Ran {
        let applied = self.apply(flags).succeeds();
        let planned: Vec<&str> = flags
            .iter()
            .copied()
            .filter(|flag| *flag != "--no-wait")
            .collect();
        self.plan(&[&planned[..], &["--detailed-exitcode"]].concat())
            .succeeds();
        applied
    }

    /// Each planned change, as `create a`.
    #[track_caller]
    pub fn changes(&self, flags: &[&str]) -> Vec<String> {
        let plan = self
            .plan(&[flags, &["-o", "json"]].concat())
            .succeeds()
            .json();
        let describe = |it: &Value| {
            format!(
                "{} {}",
                it["action"].as_str().unwrap(),
                it["object"]["name"].as_str().unwrap()
            )
        };
        plan["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        self.cluster.kubectl(&[&["-n", &self.name], args].concat())
    }

    #[track_caller]
    pub fn kubectl_with(&self, args: &[&str], manifest: &str) -> String {
        self.cluster
            .try_kubectl(&[&["-n", &self.name, "-f", "-"], args].concat(), manifest)
            .unwrap()
    }

    /// `what` is as `configmap/a`. Null if there is none.
    #[track_caller]
    pub fn live(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&["get", what, "--ignore-not-found", "-o", "json"]))
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn has(&self, what: &str) -> bool {
        !self.live(what).is_null()
    }

    #[track_caller]
    pub fn uid(&self, what: &str) -> String {
        self.live(what)["metadata"]["uid"].as_str().unwrap().into()
    }

    pub fn has_record(&self) -> bool {
        self.has(&format!("secret/dunnage.{}", self.name))
    }

    /// The names of the ConfigMaps and Secrets that are in any release.
    pub fn members(&self) -> Vec<String> {
        let names = self.kubectl(&[
            "get",
            "configmaps,secrets",
            "-l",
            "applyset.kubernetes.io/part-of",
            "-o",
            "name",
        ]);
        names
            .lines()
            .map(|line| line.split_once('/').unwrap().1.into())
            .collect()
    }
}

fn documents(objects: &[impl AsRef<str>]) -> String {
    objects
        .iter()
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join("\n---\n")
        + "\n"
}
