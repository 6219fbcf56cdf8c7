//! A chart's refusal stops a plan, unless the cluster may yet gain what the chart asks for.

use super::workspace::{Workspace, resource};

#[test]
fn only_a_refusal_that_the_cluster_decides_is_postponed() {
    let space = Workspace::new("terraform", "refusals");
    let ours = [("helm", "terraform.local/dunnage/helm")];
    space.serve("helm", "3").providers(&ours);
    let arguments = format!(
        "name = \"web\"\nnamespace = {:?}\nchart = \"./source\"",
        space.name
    );
    space.write(&resource("helm_release", "web", &arguments));
    let plan = |condition: &str| {
        space.chart(&[format!(
            r#"{{{{ define "refuse" }}}}{{{{ fail "not yet" }}}}{{{{ end }}}}
            {{{{ $found := lookup "v1" "Secret" "default" "absent" }}}}
            {{{{ if not {condition} }}}}{{{{ include "refuse" . }}}}{{{{ end }}}}"#
        )]);
        space.run(&["plan"])
    };
    plan("$found").succeeds().says(&["cannot be planned yet"]);
    plan(".Values.ready").fails(&["not yet"]);
}
