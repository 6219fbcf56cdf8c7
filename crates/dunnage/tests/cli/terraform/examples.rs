use std::fs;
use std::path::{Path, PathBuf};

use super::workspace::Workspace;
use crate::support::{dunnage, run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// The programs take turns, since an example's CRD is the whole cluster's.
fn run_example(name: &str, object: &str, prepare: impl Fn(&mut Workspace)) {
    let example = Path::new(ROOT).join("examples/terraform").join(name);
    for program in ["terraform", "tofu"] {
        let mut space = Workspace::new(program, &format!("example-{name}"));
        for file in files_in(&example) {
            space.file(
                file.strip_prefix(&example).unwrap().to_str().unwrap(),
                &fs::read_to_string(&file).unwrap(),
            );
        }
        space.env[0] = ("TF_VAR_password", "example-password".into());
        prepare(&mut space);
        space.settle();
        assert!(
            space
                .kubectl(&["get", "secrets,configmaps", "-o", "name"])
                .contains(object)
        );
        assert!(!space.state().contains("example-password"));
        space.destroy();
    }
}

#[test]
fn the_manifest_example_runs() {
    run_example("manifest", "secret/login", |_| {});
}

#[test]
fn the_release_example_runs() {
    run_example("release", "configmap/flags", |_| {});
}

#[test]
fn the_render_example_runs_with_the_provider_that_setup_installs() {
    run_example("render", "secret/app-token-", |space| {
        space.env.retain(|(name, _)| *name != "TF_CLI_CONFIG_FILE");
        run(dunnage()
            .env("HOME", space.folder.path())
            .args(["setup", "terraform"]))
        .succeeds();
        space.run(&["init"]).succeeds();
    });
}

#[test]
fn every_configuration_in_the_docs_is_an_example() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/terraform.md")).unwrap();
    let examples: Vec<_> = files_in(&Path::new(ROOT).join("examples/terraform"))
        .iter()
        .flat_map(fs::read_to_string)
        .collect();
    let blocks: Vec<&str> = page
        .split("```hcl\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next())
        .collect();
    assert!(!blocks.is_empty());
    blocks.iter().for_each(|block| {
        assert!(
            examples.iter().any(|example| example == block),
            "no example is:\n{block}"
        )
    });
}
