//! The same objects as `kustomize build`, in the same order.

use dunnage_syntax::{Node, has_errors, yaml};

use crate::case::{Build, judge};

pub fn compare(build: &Build) -> Result<(), String> {
    let wanted = build
        .reference()
        .map_err(|error| format!("kustomize refuses it: {error}"))?;
    if has_errors(&build.output.diagnostics) {
        return Err(build.said());
    }
    let built: Vec<&Node> = build
        .output
        .objects
        .iter()
        .map(|object| &object.root)
        .collect();
    if wanted.is_empty() || wanted.len() != built.len() {
        return Err(format!(
            "kustomize gives {} objects, and dunnage {}",
            wanted.len(),
            built.len()
        ));
    }
    match wanted
        .iter()
        .zip(built)
        .find(|(wanted, built)| wanted != built)
    {
        Some((wanted, built)) => Err(format!(
            "kustomize gives\n{}and dunnage\n{}",
            yaml::to_go_string(wanted),
            yaml::to_go_string(built)
        )),
        None => Ok(()),
    }
}

macro_rules! topics {
    ($($topic:ident),*) => {$(
        #[test]
        fn $topic() {
            judge(include_str!(concat!("same/", stringify!($topic), ".txt")), |_, build| compare(build));
        }
    )*};
}

topics!(
    resources,
    names,
    references,
    metadata,
    generators,
    patches,
    replacements,
    configuration,
    plugins
);

#[test]
fn binary_files_and_line_ends_are_kept_in_generated_data() {
    let kustomization = "configMapGenerator: [{name: a, files: [logo, crlf], envs: [env]}]\n\
                         secretGenerator: [{name: a, files: [logo, crlf], envs: [env]}]";
    let logo: Vec<u8> = (0..=255).collect();
    let files: [(&str, &[u8]); 4] = [
        ("kustomization.yaml", kustomization.as_bytes()),
        ("logo", &logo),
        ("crlf", b"\xef\xbb\xbfone\r\ntwo"),
        ("env", b"\xef\xbb\xbfA=1\r\n\r\nB=2"),
    ];
    compare(&Build::of(&files)).unwrap();
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let files = [
        (
            "kustomization.yaml",
            "resources:\n- a.yaml\npatches:\n- path: b.yaml\n  target: {name: a}\n- path: c.json\n  target: {name: a}\n",
        ),
        (
            "a.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    é\n    b\n  z: z\n",
        ),
        (
            "b.yaml",
            "# Adds a key.\n- op: add\n  path: /data/b\n  value: b\n",
        ),
        (
            "c.json",
            "[\n{\"op\": \"add\", \"path\": \"/data/c\", \"value\": \"c\"}\n]\n",
        ),
    ];
    let clean = Build::of(&files);
    compare(&clean).unwrap();
    let savers: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| text.trim_end().into(),
    ];
    for save in savers {
        let saved = Build::of(&files.map(|(name, text)| (name, save(text))));
        assert_eq!(
            saved.output.objects,
            clean.output.objects,
            "{}",
            saved.said()
        );
    }
}
