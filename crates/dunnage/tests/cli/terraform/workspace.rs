//! A working directory whose provider's default namespace is the test's own.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use dunnage_testkit::{peer_provider, tool};
use serde_json::Value;

use crate::support::{Ran, Sandbox, run};

pub const OURS: &str = "terraform.local/dunnage/dunnage";

pub struct Workspace {
    pub sandbox: Sandbox,
    pub program: &'static str,
    pub env: Vec<(&'static str, String)>,
}

impl Workspace {
    /// The provider is the built binary itself, which spares `init` and a checksum of it at every
    /// command.
    pub fn new(program: &'static str, name: &str) -> Workspace {
        let sandbox = Sandbox::new(&format!("{program}-{name}"));
        let mut workspace = Workspace {
            sandbox,
            program,
            env: Vec::new(),
        };
        let kubeconfig = workspace.path(".kube/config");
        workspace.serve("dunnage", "0");
        let config = workspace
            .cluster
            .kubectl(&["config", "view", "--flatten", "-o", "json"]);
        let mut config: Value = serde_json::from_str(&config).unwrap();
        for context in config["contexts"].as_array_mut().unwrap() {
            context["context"]["namespace"] = workspace.name.as_str().into();
        }
        workspace.file(".kube/config", &config.to_string());
        workspace.env = vec![
            ("KUBE_CONFIG_PATH", kubeconfig.display().to_string()),
            (
                "TF_CLI_CONFIG_FILE",
                workspace.path(".rc").display().to_string(),
            ),
        ];
        workspace.providers(&[("dunnage", OURS)]);
        workspace
    }

    /// Offers the built binary as `terraform.local/dunnage/NAME` at a major version, in place of
    /// any other version. It needs no `init`.
    pub fn serve(&self, name: &str, major: &str) -> &Workspace {
        let (mirror, served) = (self.path(".plugins"), self.path(".served"));
        _ = fs::remove_dir_all(served.join(name));
        for folder in [&mirror, &served.join(name)] {
            fs::create_dir_all(folder).unwrap();
        }
        let program = served.join(format!("{name}/terraform-provider-{name}_v{major}"));
        symlink(env!("CARGO_BIN_EXE_dunnage"), program).unwrap();
        let overrides: String = fs::read_dir(served)
            .unwrap()
            .map(Result::unwrap)
            .map(|entry| {
                let source = format!("terraform.local/dunnage/{}", entry.file_name().display());
                format!("{source:?} = {:?}\n", entry.path())
            })
            .collect();
        let methods =
            format!("dev_overrides {{\n{overrides}}}\nfilesystem_mirror {{ path = {mirror:?} }}");
        self.file(".rc", &format!("provider_installation {{\n{methods}\n}}\n"))
    }

    /// Offers a pinned provider as `hashicorp/NAME`, for `init` to find.
    pub fn mirror_peer(&self, name: &str, version: &str) -> &Workspace {
        let platform = peer_provider(name, version);
        let registry = self.registry();
        let release = self.path(&format!(".plugins/{registry}/hashicorp/{name}/{version}"));
        fs::create_dir_all(&release).unwrap();
        symlink(&platform, release.join(platform.file_name().unwrap())).unwrap();
        self
    }

    /// The host of a `source` that names none.
    pub fn registry(&self) -> &'static str {
        match self.program {
            "tofu" => "registry.opentofu.org",
            _ => "registry.terraform.io",
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(&self, name: &str, text: &str) -> &Workspace {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn providers(&self, sources: &[(&str, &str)]) -> &Workspace {
        let lines: String = sources
            .iter()
            .map(|(name, source)| format!("{name} = {{ source = {source:?} }}\n"))
            .collect();
        self.file(
            "provider.tf",
            &format!("terraform {{\nrequired_providers {{\n{lines}}}\n}}\n"),
        )
    }

    pub fn write(&self, config: &str) -> &Workspace {
        self.file("main.tf", &format!("{config}\n"))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = tool(self.program);
        // No setting of the developer's may name a cluster.
        let inherited = ["PATH", "TMPDIR", "DUNNAGE_CACHE_DIR"]
            .map(|name| Some((name, std::env::var_os(name)?)));
        command
            .env_clear()
            .envs(inherited.into_iter().flatten())
            .env("HOME", self.folder.path())
            .envs(self.env.iter().cloned());
        command.envs([
            ("CHECKPOINT_DISABLE", "1"),
            ("TF_INPUT", "0"),
            ("TF_CLI_ARGS", "-no-color"),
        ]);
        command
            .current_dir(&self.folder)
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args)).never_says(&[
            "plugin crashed",
            "Plugin error",
            "inconsistent result",
            "invalid plan",
        ])
    }

    pub fn start_apply(&self) -> Child {
        self.command(&["apply", "-auto-approve"]).spawn().unwrap()
    }

    /// Exits with 2 if there are changes.
    #[track_caller]
    pub fn plan(&self) -> Ran {
        self.run(&["plan", "-detailed-exitcode"])
    }

    #[track_caller]
    pub fn apply(&self) -> Ran {
        self.run(&["apply", "-auto-approve"])
    }

    /// Applies, after which a plan must show nothing.
    #[track_caller]
    pub fn settle(&self) -> Ran {
        let applied = self.apply().succeeds();
        self.plan().succeeds();
        applied
    }

    #[track_caller]
    pub fn destroy(&self) -> Ran {
        self.run(&["destroy", "-auto-approve"]).succeeds()
    }

    pub fn state(&self) -> String {
        fs::read_to_string(self.path("terraform.tfstate")).unwrap_or_default()
    }

    pub fn output(&self, name: &str) -> Value {
        serde_json::from_str::<Value>(&self.state()).unwrap()["outputs"][name]["value"].take()
    }

    pub fn uid(&self, what: &str) -> Value {
        self.live(what)["metadata"]["uid"].take()
    }
}

impl Deref for Workspace {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

pub fn resource(kind: &str, name: &str, arguments: &str) -> String {
    format!("resource {kind:?} {name:?} {{\n{arguments}\n}}\n")
}

/// `kind` is as `apps/v1/Deployment`. The object has the resource's name, and `fields` at its top.
pub fn manifest(kind: &str, name: &str, fields: &str, arguments: &str) -> String {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    let head =
        format!("apiVersion = {api_version:?}\nkind = {kind:?}\nmetadata = {{ name = {name:?} }}");
    resource(
        "dunnage_manifest",
        name,
        &format!("manifest = {{\n{head}\n{fields}\n}}\n{arguments}"),
    )
}

/// `container` and `spec` are further attributes of each.
pub fn deployment(name: &str, container: &str, spec: &str, arguments: &str) -> String {
    let labels = format!("{{ app = {name:?} }}");
    let pod = format!(
        "metadata = {{ labels = {labels} }}\nspec = {{ containers = [{{\nname = \"main\"\n{container}\n}}] }}"
    );
    let fields = format!(
        "spec = {{\nselector = {{ matchLabels = {labels} }}\ntemplate = {{\n{pod}\n}}\n{spec}\n}}"
    );
    manifest("apps/v1/Deployment", name, &fields, arguments)
}

/// `terraform_data.late.output`, which is known only after apply.
pub fn late(value: &str) -> String {
    resource("terraform_data", "late", &format!("input = {value}"))
}
