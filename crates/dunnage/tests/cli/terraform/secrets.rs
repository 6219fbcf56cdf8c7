use serde_json::json;

use super::workspace::{Workspace, deployment, manifest};

under_both!(
    write_only_values_reach_only_the_cluster,
    values_read_from_the_cluster_are_masked_and_masks_are_never_sent
);

fn write_only_values_reach_only_the_cluster(program: &'static str) {
    let mut space = Workspace::new(program, "write-only");
    let config = |revision: u8| {
        let arguments =
            |fields| format!("manifest_wo = {{ {fields} }}\nmanifest_wo_revision = {revision}");
        let env = r#"spec = { template = { spec = { containers = [{ name = "main", env = [{ name = "B", value = var.word }] }] } } }"#;
        "variable \"word\" { ephemeral = true }\n".to_owned()
            + &manifest(
                "v1/Secret",
                "login",
                "data = { user = \"YQ==\" }",
                &arguments("stringData = { word = var.word }"),
            )
            + &deployment(
                "web",
                "image = \"a\"\nenv = [{ name = \"A\", value = \"a\" }]",
                "",
                &arguments(env),
            )
    };
    for (revision, word, encoded) in [
        (1, "hush-one", "aHVzaC1vbmU="),
        (2, "hush-two", "aHVzaC10d28="),
    ] {
        space.env.push(("TF_VAR_word", word.into()));
        space
            .write(&config(revision))
            .settle()
            .never_says(&["hush-", "aHVzaC"]);
        assert_eq!(
            space.live("secret/login")["data"],
            json!({"user": "YQ==", "word": encoded})
        );
        let env =
            space.live("deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"].take();
        assert_eq!(
            env,
            json!([{"name": "A", "value": "a"}, {"name": "B", "value": word}])
        );
        space.kubectl(&["set", "env", "deployment/web", "A-"]);
    }
    space
        .apply()
        .succeeds()
        .says(&["0 added, 1 changed"])
        .never_says(&["hush-"]);
    assert!(!space.state().contains("hush-") && !space.state().contains("aHVzaC"));
}

fn values_read_from_the_cluster_are_masked_and_masks_are_never_sent(program: &'static str) {
    let space = Workspace::new(program, "masks");
    let config = |kind: &str| {
        let fields = format!(
            "stringData = {{ word = sensitive(\"hush-a\"), theirs = \"seed\", kind = {kind:?} }}"
        );
        manifest(
            "v1/Secret",
            "login",
            &fields,
            "lifecycle { ignore_changes = [manifest.stringData.theirs] }",
        ) + &manifest(
            "v1/ConfigMap",
            "settings",
            "data = { word = sensitive(\"hush-b\") }",
            "sensitive_fields = [\"data.word\"]",
        )
    };
    space
        .write(&config("a"))
        .apply()
        .succeeds()
        .never_says(&["hush-"]);
    space.kubectl(&[
        "patch",
        "secret/login",
        "-p",
        r#"{"stringData": {"word": "edited", "theirs": "rotated"}}"#,
    ]);
    space.kubectl(&[
        "patch",
        "configmap/settings",
        "-p",
        r#"{"data": {"word": "edited"}}"#,
    ]);
    let leaks = [
        "hush-",
        "aHVzaC",
        "edited",
        "ZWRpdGVk",
        "rotated",
        "cm90YXRlZA",
    ];
    space
        .write(&config("b"))
        .settle()
        .says(&["0 added, 2 changed"])
        .never_says(&leaks);
    assert_eq!(
        space.live("secret/login")["data"],
        json!({"word": "aHVzaC1h", "theirs": "cm90YXRlZA==", "kind": "Yg=="})
    );
    assert!(leaks[1..].iter().all(|leak| !space.state().contains(leak)));

    let wrong = deployment(
        "web",
        "image = \"a\"\nimagePullPolicy = var.word",
        "",
        "sensitive_fields = [\"spec.template.spec.containers[*].imagePullPolicy\"]",
    );
    space
        .write(&(wrong + "variable \"word\" { default = \"hush-c\" }"))
        .plan()
        .fails(&["imagePullPolicy"])
        .never_says(&["hush-"]);
}
