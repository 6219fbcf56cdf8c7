use serde_json::json;

use crate::samples::*;
use crate::support::{Sandbox, eventually};

/// Each value, plain and in base64.
const LEAKS: [&str; 4] = [
    "first-word",
    "Zmlyc3Qtd29yZA",
    "second-word",
    "c2Vjb25kLXdvcmQ",
];

fn secret(entries: &str) -> String {
    object(
        "v1",
        "Secret",
        "login",
        &format!("stringData: {{ {entries} }}"),
    )
}

#[test]
fn a_plan_names_the_keys_alone() {
    let it = Sandbox::new("masked");
    it.kubectl_with(&["apply"], &secret("password: first-word, old: first-word"));
    it.objects(&[secret("password: second-word, new: second-word")]);
    it.plan(&["--adopt", "-o", "json"])
        .succeeds()
        .says(&["data.password"])
        .never_says(&LEAKS);
    it.settle(&["--adopt"])
        .says(&["~ data.password: (sensitive)", "+ data.new"])
        .never_says(&LEAKS);
    it.objects(&[secret("password: second-word")])
        .settle(&[])
        .says(&["- data.new"])
        .never_says(&LEAKS);
    assert!(it.live("secret/login")["data"]["new"].is_null());
    it.destroy(&[]).succeeds().never_says(&LEAKS);
}

#[test]
fn a_copy_of_a_value_is_masked_in_other_objects() {
    let it = Sandbox::new("echoed");
    let objects = |word: &str| {
        [
            secret(&format!("password: {word}")),
            config_map("a", &format!("url: 'db://me:{word}@host'")),
        ]
    };
    it.objects(&objects("first-word")).settle(&[]);
    it.objects(&objects("second-word"))
        .settle(&[])
        .says(&["db://me:(sensitive)@host"])
        .never_says(&LEAKS);
    assert_eq!(
        it.live("configmap/a")["data"],
        json!({"url": "db://me:second-word@host"})
    );
    it.objects(&[config_map("a", "")])
        .settle(&[])
        .says(&["db://me:(sensitive)@host"])
        .never_says(&LEAKS);
}

#[test]
fn a_servers_message_is_masked() {
    let it = Sandbox::new("quoted");
    let admission =
        |kind, spec: &str| object("admissionregistration.k8s.io/v1", kind, "quoted", spec);
    let policy = r#"spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: quoted}}
    resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
  validations: [{expression: "false", messageExpression: "'too weak: ' + object.data.password"}]"#;
    it.kubectl_with(&["apply"], &admission("ValidatingAdmissionPolicy", policy));
    it.kubectl_with(
        &["apply"],
        &admission(
            "ValidatingAdmissionPolicyBinding",
            "spec: {policyName: quoted, validationActions: [Deny]}",
        ),
    );
    it.objects(&[secret("password: first-word")]);
    eventually("the policy is in force", || it.plan(&[]).code == Some(1));
    it.plan(&[])
        .says(&["too weak: (sensitive)"])
        .never_says(&LEAKS);
}
