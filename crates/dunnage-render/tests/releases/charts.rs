//! What a chart gives on a cluster, where that differs from what it gives with none.

use dunnage_render::Rendered;

use crate::support::{CHART, Story, config_map};

fn config_of(rendered: &Rendered, keys: &[&str]) -> String {
    let mut objects = rendered.items.iter().map(|item| item.object());
    objects
        .find(|object| object.kind() == "ConfigMap")
        .unwrap()
        .text(keys)
        .into()
}

#[test]
fn capabilities_have_the_crds_that_are_about_to_be_created() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, \
        spec: {group: x.io, names: {kind: Toy}, versions: [{name: v1, served: true}, {name: v2, served: false}]}}";
    let has = "has: is{{ range list \"x.io/v1\" \"x.io/v1/Toy\" \"x.io/v2\" }} {{ $.Capabilities.APIVersions.Has . }}{{ end }}";
    let mut story = Story::new(&config_map("a", has));
    story
        .write("charts/app/Chart.yaml", CHART)
        .write("charts/app/crds/toy.yaml", crd);
    assert_eq!(
        config_of(&story.render(), &["data", "has"]),
        "is true true false"
    );
    assert_eq!(
        config_of(&story.render_with(None), &["data", "has"]),
        "is false false false"
    );
    story.request.chart.skip_crds = true;
    assert_eq!(
        config_of(&story.render(), &["data", "has"]),
        "is false false false"
    );
}

#[test]
fn a_kustomizations_namespace_reaches_its_charts_objects() {
    let mut story = Story::of(&[
        (
            "kustomization.yaml",
            "{namespace: outer, resources: [base]}",
        ),
        ("base/kustomization.yaml", "helmCharts: [{name: app}]"),
        ("base/charts/app/Chart.yaml", CHART),
        ("base/charts/app/values.yaml", ""),
        ("base/charts/app/templates/a.yaml", &config_map("a", "a: b")),
    ]);
    let namespace = ["metadata", "namespace"];
    assert_eq!(config_of(&story.render(), &namespace), "outer");
    assert_eq!(config_of(&story.render_with(None), &namespace), "");
    story.write(
        "base/kustomization.yaml",
        "helmCharts: [{name: app, namespace: own}]",
    );
    assert_eq!(config_of(&story.render(), &namespace), "own");
}
