use dunnage_testkit::{WebReply, WebServer};
use serde_json::json;

use super::workspace::{Workspace, late, manifest, resource};
use crate::samples::{claim, config_map, deployment, hat_crd, object};
use crate::support::{Ran, eventually};

under_both!(a_release_shows_edits_and_drift_and_refuses_a_stale_plan);

/// It has the sandbox's name, so that the sandbox's commands reach it.
fn release(space: &Workspace, arguments: &str) -> String {
    resource(
        "dunnage_release",
        "it",
        &format!(
            "name = {:?}\nsources = [\"source\"]\n{arguments}",
            space.name
        ),
    )
}

fn a_release_shows_edits_and_drift_and_refuses_a_stale_plan(program: &'static str) {
    let space = Workspace::new(program, "release");
    space.objects(&[
        config_map("a", "mode: calm"),
        config_map("b", ""),
        config_map("d", ""),
        config_map("c", "size: '1'"),
    ]);
    space
        .write(&release(&space, ""))
        .settle()
        .says(&["+ ConfigMap", "4 to create"]);
    space.sandbox.plan(&["--detailed-exitcode"]).succeeds();

    let edited = [
        config_map("a", "mode: brisk"),
        config_map("c", "size: '1'"),
        config_map("d", ""),
    ];
    space.objects(&edited);
    space.kubectl(&["patch", "configmap/c", "-p", r#"{"data": {"size": "9"}}"#]);
    space.kubectl(&["delete", "configmap/d"]);
    let shown = [
        "+ ConfigMap",
        r#"data.mode: "calm" -> "brisk""#,
        r#"data.size: "9" -> "1""#,
        "- ConfigMap",
    ];
    space.run(&["plan", "-out=plan"]).succeeds().says(&shown);
    space.objects(&[config_map("a", "mode: unseen")]);
    space.run(&["apply", "plan"]).fails(&["files_digest"]);
    assert_eq!(space.live("configmap/a")["data"]["mode"], "calm");

    space.objects(&edited);
    space
        .run(&["apply", "-auto-approve", "-replace=dunnage_release.it"])
        .succeeds();
    assert!(space.live("configmap/a")["data"]["mode"] == "brisk" && !space.has("configmap/b"));
    space.destroy().says(&["will be destroyed", "3 to delete"]);
    assert!(!space.has("configmap/a"));
}

#[test]
fn what_the_configuration_gives_is_shown_by_its_path_alone() {
    let space = Workspace::new("terraform", "paths");
    let inline = |word: &str| {
        format!(
            "manifests = [{:?}, null]",
            config_map("inline", &format!("word: {word}"))
        )
    };
    space.objects(&[config_map("file", "mode: calm")]);
    space
        .write(&release(&space, &inline("one")))
        .apply()
        .succeeds();
    space.objects(&[config_map("file", "mode: brisk")]);
    let config = release(
        &space,
        &inline("hush-two")
            .replace("= [", "= sensitive([")
            .replace("null]", "null])"),
    );
    space
        .write(&config)
        .plan()
        .exits(2)
        .says(&["data.word: (sensitive)", "\"brisk\""])
        .never_says(&["hush-"]);

    let secret = object(
        "v1",
        "Secret",
        "login",
        "stringData: {drawn: {{ randAlphaNum 16 | quote }} }",
    );
    space.chart(&[
        config_map(
            "file",
            "mode: {{ .Values.mode | b64enc }}, word: {{ .Values.word }}",
        ),
        secret,
    ]);
    let values = |more: &str| {
        let locals = "locals {\nmode = sensitive(\"hush-mode\")\nword = \"word: hush-word\"\n}\n";
        release(
            &space,
            &format!("values = [{{ mode = local.mode }}]\nvalues_wo = local.word\n{more}"),
        ) + locals
    };
    space
        .write(&values(""))
        .settle()
        .says(&["data.mode: (sensitive)"])
        .never_says(&["hush-", "aHVzaC"]);
    assert_eq!(
        space.live("configmap/file")["data"],
        json!({"mode": "aHVzaC1tb2Rl", "word": "hush-word"})
    );
    assert!(!space.state().contains("hush-word"));

    let drawn = space.live("secret/login")["data"].take();
    assert!(!space.state().contains(drawn["drawn"].as_str().unwrap()));
    space.write(&values("regenerate = 1")).settle();
    assert_ne!(space.live("secret/login")["data"], drawn);
    space.chart(&["{{ fail (cat .Values.word (upper .Values.word)) }}"]);
    space
        .plan()
        .fails(&["templates/all.yaml:1"])
        .never_says(&["hush-", "HUSH-"]);
    space.objects(&[config_map("file", "mode: plain")]);
    space
        .write(&release(&space, ""))
        .plan()
        .exits(2)
        .says(&["data.word"])
        .never_says(&["hush-", "aHVzaC"]);
}

#[test]
fn a_failed_creation_is_resumed_and_a_complete_release_is_imported() {
    let space = Workspace::new("terraform", "resume");
    let objects = |image| {
        [
            config_map("a", ""),
            claim("data", "storageClassName: ''"),
            deployment("web", image, ""),
        ]
    };
    space.objects(&objects("never-ready"));
    space
        .write(&release(&space, "timeout = \"1s\""))
        .apply()
        .fails(&["Deployment"]);
    assert!(!space.state().contains("dunnage_release"));
    let uid = space.uid("configmap/a");

    space.objects(
        &[config_map("stop", "")]
            .into_iter()
            .chain(objects("never-ready"))
            .collect::<Vec<_>>(),
    );
    let apply = space.write(&release(&space, "")).start_apply();
    eventually("the apply is under way", || space.has("configmap/stop"));
    dunnage_testkit::run(
        dunnage_testkit::tool("kill").args(["-INT", &apply.id().to_string()]),
        "",
    )
    .unwrap();
    Ran::of(apply).fails(&["stopped on request"]);
    assert!(!space.state().contains("dunnage_release"));

    space.objects(&objects("web"));
    space.write(&release(&space, "wait = false")).settle();
    assert!(space.uid("configmap/a") == uid && !space.has("configmap/stop"));

    std::fs::remove_file(space.path("terraform.tfstate")).unwrap();
    space.plan().fails(&["already exists", "import"]);
    space
        .run(&["import", "dunnage_release.it", &space.name])
        .succeeds();
    space.settle().never_says(&["will change"]);
    space
        .destroy()
        .says(&["leaves objects behind", "PersistentVolumeClaim"]);
    assert!(space.has("pvc/data") && !space.has("configmap/a"));
}

#[test]
fn a_release_may_need_what_the_same_run_brings() {
    let space = Workspace::new("terraform", "needs");
    let hat = object("needs.example.com/v1", "Hat", "bowler", "size: 1");
    let web = WebServer::start(move |_| WebReply::ok(hat.clone()));
    let home = format!("{}-home", space.name);
    space.objects(&[hat_crd("needs.example.com", &["v1"])]);
    let hats = format!(
        "name = \"hats\"\nnamespace = dunnage_manifest.{home}.object.metadata.name\nsources = [{:?}]",
        web.url("/hat.yaml")
    );
    let inline = "{ apiVersion = \"v1\", kind = \"ConfigMap\", metadata = { name = \"late\" }, data = { a = terraform_data.late.output } }";
    let config = [
        late("1"),
        manifest("v1/Namespace", &home, "", ""),
        release(&space, ""),
        resource(
            "dunnage_release",
            "hats",
            &format!("{hats}\ndepends_on = [dunnage_release.it]"),
        ),
        resource(
            "dunnage_release",
            "late",
            &format!("name = \"late\"\nmanifests = {inline}"),
        ),
    ];
    space
        .write(&config.concat())
        .settle()
        .says(&["/hats cannot be planned yet", "late cannot be planned yet"]);
    assert_eq!(
        space
            .cluster
            .kubectl(&["get", "hats.needs.example.com", "-n", &home, "-o", "name"])
            .lines()
            .count(),
        1
    );
    assert_eq!(space.live("configmap/late")["data"]["a"], "1");

    space.objects(&[object("apps/v1", "Deploymnet", "typo", "")]);
    space.plan().fails(&["Deploymnet", "all.yaml:2"]);
}
