//! Files that SOPS has encrypted.

use dunnage_testkit::folder;

use crate::support::{Ran, dunnage, run};

const CHART: (&str, &str) = ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
const YAML: &str = "password: CIPHER\nsops:\n    mac: CIPHER\n    version: 3.9.0\n";
const JSON: &str = "{\n\t\"data\": \"CIPHER\",\n\t\"sops\": {\n\t\t\"mac\": \"CIPHER\"\n\t}\n}";
const DOTENV: &str = "PASSWORD=CIPHER\r\nsops_mac=CIPHER\r\nsops_version=3.9.0\r\n";
const INI: &str = "[db]\npassword = CIPHER\n\n[sops]\nmac      = CIPHER\n";
const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  a: CIPHER\nsops:\n  mac: CIPHER\n";

fn render(files: &[(&str, &str)], args: &str) -> Ran {
    let cipher = "ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]";
    let files: Vec<_> = files
        .iter()
        .map(|(name, text)| (*name, text.replace("CIPHER", cipher)))
        .collect();
    let root = folder(&files);
    run(dunnage()
        .current_dir(&root)
        .arg("render")
        .args(args.split(' ')))
}

fn config_map(data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  {data}")
}

#[test]
fn an_encrypted_file_is_refused_wherever_it_is_read() {
    let refused = |files: &[(&str, &str)], args: &str, name: &str| {
        render(files, args).fails(&["encrypted with SOPS", name]);
    };
    let reader = config_map("a: {{ .Files.Get \"hidden\" | quote }}");
    let globber = config_map("{{ (.Files.Glob \"hid*\").AsSecrets }}");
    let damaged = YAML.replace("    ", "\t");
    for text in [YAML, JSON, DOTENV, INI, SECRET, &damaged] {
        let hidden = ("hidden", text);
        refused(&[hidden], "hidden", "hidden");
        refused(&[CHART, hidden], ". -f hidden", "hidden");
        refused(&[CHART, hidden], ". --set-file a=hidden", "hidden");
        refused(&[CHART, ("values.yaml", text)], ".", "values.yaml");
        for template in [&reader, &globber] {
            refused(
                &[CHART, hidden, ("templates/a.yaml", template)],
                ".",
                "hidden",
            );
        }
        for list in ["envs", "files"] {
            let settings = format!("secretGenerator: [{{name: a, {list}: [hidden]}}]");
            refused(&[("kustomization.yaml", &settings), hidden], ".", "hidden");
        }
    }
    for name in ["templates/a.yaml", "crds/a.yaml"] {
        refused(&[CHART, (name, SECRET)], ".", name);
    }
    for settings in [
        "resources: [hidden]",
        "patches: [{path: hidden}]",
        "patchesStrategicMerge: [hidden]",
    ] {
        refused(
            &[("kustomization.yaml", settings), ("hidden", SECRET)],
            ".",
            "hidden",
        );
    }
}

#[test]
fn what_only_looks_encrypted_or_is_meant_to_be_is_taken() {
    let for_operator = SECRET
        .replace("v1", "isindir.github.com/v1alpha3")
        .replace("Secret", "SopsSecret");
    let carrier = config_map("a: |\n    b: CIPHER\n    sops:\n      mac: CIPHER\n");
    let rules = (".sops.yaml", "creation_rules: [{path_regex: a}]");
    for text in [&for_operator, &carrier] {
        render(&[("a.yaml", text), rules], ".").succeeds();
        render(
            &[
                ("a.yaml", text),
                ("kustomization.yaml", "resources: [a.yaml]"),
            ],
            ".",
        )
        .succeeds();
        render(&[CHART, ("templates/a.yaml", text)], ".").succeeds();
    }
    let lister = config_map("a: {{ range $name, $_ := .Files.Glob \"*\" }}{{ $name }}{{ end }}");
    let values = (
        "values.yaml",
        "sops: {enabled: true, version: 3.9.0, mac: on}",
    );
    let files = [
        CHART,
        rules,
        values,
        ("secrets.yaml", YAML),
        ("templates/a.yaml", &lister),
    ];
    render(&files, ".").succeeds().says(&["secrets.yaml"]);
}
