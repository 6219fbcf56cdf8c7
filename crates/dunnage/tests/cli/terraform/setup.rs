//! The manual's two ways to put a stand-in in the place of the original.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::workspace::{Workspace, manifest};
use crate::support::{Ran, dunnage, run};

under_both!(
    a_stand_in_takes_the_originals_place,
    a_provider_behind_a_wrapper_is_reached
);

fn setup(space: &Workspace, flags: &[&str]) -> Ran {
    let mut command = dunnage();
    command
        .env("HOME", space.path("home"))
        .current_dir(&space.folder);
    run(command.args(["setup", "terraform"]).args(flags))
}

fn a_stand_in_takes_the_originals_place(program: &'static str) {
    let mut space = Workspace::new(program, "setup");
    let body = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, namespace: {}}}}}",
        space.name
    );
    let module = |source: &str, constraint: &str| {
        format!(
            "terraform {{\nrequired_providers {{\nkubectl = {{ source = {source:?}, version = {constraint:?} }}\n}}\n}}\n\
             resource \"kubectl_manifest\" \"a\" {{ yaml_body = {body:?} }}"
        )
    };
    space
        .providers(&[])
        .write("module \"theirs\" { source = \"./module\" }");
    space.file("module/main.tf", &module("hashicorp/kubectl", "~> 2.1"));
    space
        .mirror_peer("kubectl", "2.1.3")
        .run(&["init"])
        .succeeds();
    space.apply().succeeds();
    let before = space.live("configmap/a");

    // From here on the original cannot be had, and only the folders that are searched unasked count.
    space.env.retain(|(name, _)| *name != "TF_CLI_CONFIG_FILE");
    space
        .env
        .push(("HOME", space.path("home").display().to_string()));
    setup(&space, &["--as", "hashicorp/aws"]).fails(&["kubectl 2.x"]);
    setup(&space, &["--as", "../kubectl"]).fails(&["write it as"]);
    setup(&space, &["--as", "hashicorp/kubectl"]).succeeds();
    fs::remove_file(space.path(".terraform.lock.hcl")).unwrap();
    space.run(&["init"]).succeeds();
    space.plan().succeeds();
    let lock = fs::read_to_string(space.path(".terraform.lock.hcl")).unwrap();
    assert!(lock.contains("\"2.4."), "{lock}");

    let installed = ["helm 2.17.", "helm 3.1.", "kubectl 2.1.", "kubectl 2.4."];
    setup(&space, &[]).succeeds().says(&installed);
    let ours = "terraform.local/dunnage/kubectl";
    space.file("module/main.tf", &module(ours, "~> 1.19"));
    space
        .run(&[
            "state",
            "replace-provider",
            "-auto-approve",
            "hashicorp/kubectl",
            ours,
        ])
        .succeeds();
    space.run(&["init"]).succeeds();
    space.plan().succeeds();
    assert_eq!(space.live("configmap/a"), before);
}

/// Terraform is then not the provider's parent, and must show its certificate.
fn a_provider_behind_a_wrapper_is_reached(program: &'static str) {
    let space = Workspace::new(program, "wrapper");
    let name = ".served/dunnage/terraform-provider-dunnage_v0";
    let script = format!("#!/bin/sh\n{:?}\nexit\n", env!("CARGO_BIN_EXE_dunnage"));
    fs::remove_file(space.path(name)).unwrap();
    space.file(name, &script);
    fs::set_permissions(space.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    space.write(&manifest("v1/ConfigMap", "a", "", "")).settle();
    assert!(space.has("configmap/a"));
}
