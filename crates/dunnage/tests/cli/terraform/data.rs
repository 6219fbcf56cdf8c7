use serde_json::json;

use super::workspace::Workspace;
use crate::samples::{annotated, config_map, job, object};

under_both!(data_sources_and_functions_give_what_is_there);

fn data_sources_and_functions_give_what_is_there(program: &'static str) {
    let space = Workspace::new(program, "data");
    for name in ["a", "b", "c"] {
        space.kubectl_with(
            &["create"],
            &config_map(name, "").replace("  name:", "  labels: {set: x}\n  name:"),
        );
    }
    let secret = object(
        "v1",
        "Secret",
        "login",
        "stringData: {word: {{ .Values.word }} }",
    );
    space.chart(&[
        config_map("{{ .Release.Name }}", ""),
        secret,
        annotated(job("hook", "a"), "helm.sh/hook: test"),
    ]);
    let config = r#"
        data "dunnage_resource" "one" {
          api_version = "v1"
          kind        = "Namespace"
          metadata { name = "NAMESPACE" }
        }
        data "kubernetes_resources" "many" {
          provider       = dunnage
          api_version    = "v1"
          kind           = "ConfigMap"
          namespace      = "NAMESPACE"
          label_selector = "set=x"
          field_selector = "metadata.name!=a"
          limit          = 1
        }
        data "dunnage_render" "it" {
          name    = "shop"
          sources = ["source"]
          values  = "word: plain"
        }
        locals {
          render = data.dunnage_render.it
          both   = provider::dunnage::manifest_decode_multi("---\n# none\n---\n${local.text}---\n${local.text}")
          text   = "apiVersion: v1\nkind: A\nmetadata: {}\nx: [yes, 0644, 9007199254740993, 0.1, null]\n"
        }
        output "all" {
          value = {
            phase   = data.dunnage_resource.one.object.status.phase
            listed  = [for it in data.kubernetes_resources.many.objects : [it.metadata.name, it.metadata.annotations]]
            keys    = [keys(local.render.objects), local.render.hooks[*].kind, issensitive(local.render.secrets)]
            word    = nonsensitive(local.render.secrets["Secret/login"].stringData.word)
            decoded = provider::dunnage::manifest_decode(local.text).x
            encoded = provider::dunnage::manifest_encode([for it in local.both : merge(it, { x = "on" })])
          }
        }"#;
    space
        .write(&config.replace("NAMESPACE", &space.name))
        .apply()
        .succeeds();
    let expected = json!({
        "phase": "Active",
        "listed": [["b", null]],
        "keys": [["ConfigMap/shop"], ["Job"], true],
        "word": "plain",
        "decoded": [true, 420, 9_007_199_254_740_993_i64, 0.1, null],
        "encoded": "---\napiVersion: v1\nkind: A\nmetadata: {}\nx: \"on\"\n".repeat(2),
    });
    assert_eq!(space.output("all"), expected);

    space
        .write(&config.replace("NAMESPACE", "absent"))
        .plan()
        .fails(&["Namespace absent does not exist"]);
    space.chart(&[object(
        "v1",
        "Secret",
        "login",
        "stringData: {word: {{ randAlpha 20 }} }",
    )]);
    space
        .write(&config.replace("NAMESPACE", &space.name))
        .plan()
        .fails(&["random value", "dunnage_release"]);
    space
        .write(&config.replace("metadata: {}", "metadata: {"))
        .run(&["validate"])
        .fails(&["line 6, column 11"]);
}
