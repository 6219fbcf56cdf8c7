//! The stand-in for hashicorp/helm, beside the real one.

use std::fs;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use dunnage_testkit::{Registry, WebReply, WebServer, helm3, run};
use serde_json::{Value, json};

use super::workspace::{Workspace, late, resource};
use crate::link::{Fate, Link};
use crate::samples::{claim, config_map, deployment, hat_crd, hook, job, object};

pub const OURS: &str = "terraform.local/dunnage/helm";
pub const PEER: &str = "hashicorp/helm";

under_both!(a_release_is_planned_applied_imported_and_destroyed);

pub fn workspace(program: &'static str, name: &str) -> Workspace {
    let space = Workspace::new(program, name);
    space.serve("helm", "3").providers(&[("helm", OURS)]);
    space
}

/// Its chart is `source`, unless the `arguments` name one.
pub fn release(space: &Workspace, arguments: &str) -> String {
    let chart = match arguments.contains("chart =") {
        true => "",
        false => "chart = \"./source\"",
    };
    let names = format!("name = \"web\"\nnamespace = {:?}", space.name);
    resource(
        "helm_release",
        "web",
        &format!("{names}\n{chart}\n{arguments}"),
    )
}

pub fn attributes(space: &Workspace) -> Value {
    let mut state: Value = serde_json::from_str(&space.state()).unwrap();
    state["resources"][0]["instances"][0]["attributes"].take()
}

fn helm(space: &Workspace, args: &[&str]) -> String {
    let mut command = helm3();
    command.env("KUBECONFIG", space.cluster.kubeconfig());
    command.current_dir(&space.folder);
    run(command.args(args).args(["-n", &space.name]), "").unwrap()
}

pub fn use_peer(space: &Workspace, version: &str) {
    let wanted = format!("helm = {{ source = {PEER:?}, version = {version:?} }}");
    space.file(
        "provider.tf",
        &format!("terraform {{\nrequired_providers {{\n{wanted}\n}}\n}}\n"),
    );
    _ = fs::remove_file(space.path(".terraform.lock.hcl"));
    space.run(&["init"]).succeeds();
}

pub fn given() -> String {
    config_map("given", "all: {{ toJson .Values | quote }}")
}

pub fn given_values(space: &Workspace) -> Value {
    serde_json::from_str(
        space.live("configmap/given")["data"]["all"]
            .as_str()
            .unwrap(),
    )
    .unwrap()
}

fn a_release_is_planned_applied_imported_and_destroyed(program: &'static str) {
    let space = workspace(program, "helm-life");
    let group = format!("{program}.helm.example.com");
    let chart = |season: &str| {
        let settings = format!("mode: {{{{ .Values.mode }}}}, season: {season}");
        let drawn = "stringData: {word: {{ randAlphaNum 16 | quote }} }";
        space.chart(&[
            config_map("settings", &settings),
            object("v1", "Secret", "login", drawn),
            claim("data", "storageClassName: ''"),
        ]);
        space.file("source/crds/hats.yaml", &hat_crd(&group, &["v1"]));
    };
    let config = |mode: &str, more: &str| {
        let set = format!("set = [{{ name = \"mode\", value = {mode:?} }}]");
        let metadata = "helm_release.web.metadata";
        let triggers = format!("triggers_replace = [{metadata}.namespace, {metadata}.version]");
        release(&space, &format!("wait = false\n{set}\n{more}"))
            + &resource("terraform_data", "dependent", &triggers)
    };
    chart("winter");
    space
        .write(&config("calm", ""))
        .settle()
        .says(&["+ ConfigMap"]);
    let drawn = space.live("secret/login")["data"].take();

    // Neither an edit to the chart nor drift shows in any argument.
    chart("spring");
    space.kubectl(&[
        "patch",
        "configmap/settings",
        "-p",
        r#"{"data": {"mode": "meddled"}}"#,
    ]);
    let ignoring = config("calm", "lifecycle { ignore_changes = all }");
    space.write(&ignoring).plan().succeeds();
    let shown = [r#""winter" -> "spring""#, r#""meddled" -> "(sensitive)""#];
    let mended = space.write(&config("calm", "")).settle();
    mended.says(&shown).says(&["0 added, 1 changed"]);
    let idle = config("calm", "repository_password = \"new\"");
    let planned = space.write(&idle).plan().exits(2);
    planned.never_says(&["known after apply"]);
    space.write(&config("calm", ""));
    assert_eq!(space.live("secret/login")["data"], drawn);
    assert_eq!(attributes(&space)["metadata"]["revision"], 2);

    fs::remove_file(space.path("terraform.tfstate")).unwrap();
    space
        .apply()
        .fails(&["cannot re-use a name", "upgrade_install"]);
    let id = format!("{}/web", space.name);
    space.run(&["import", "helm_release.web", &id]).succeeds();
    space.apply().succeeds().never_says(&["will change"]);
    assert_eq!(attributes(&space)["metadata"]["revision"], 2);

    space.destroy();
    assert_eq!(space.kubectl(&["get", "secrets", "-o", "name"]), "");
    assert!(!space.has("configmap/settings") && space.has(&format!("crd/hats.{group}")));
    let claim = space.live("pvc/data");
    assert!(claim.is_null() || claim["metadata"]["deletionTimestamp"].is_string());
}

/// The release goes from the real version 2 to our 2, our 3, the real 3, and back to ours.
#[test]
fn either_provider_carries_on_from_the_other() {
    let space = workspace("terraform", "helm-switch");
    let drawn = "stringData: {word: {{ randAlphaNum 16 | quote }} }";
    let ran = config_map("ran-{{ .Release.Revision }}", "");
    space.chart(&[
        given(),
        deployment("web", "web:1", ""),
        object("v1", "Secret", "login", drawn),
        hook(ran, "post-install,post-upgrade", ""),
    ]);
    space
        .mirror_peer("helm", "2.17.0")
        .mirror_peer("helm", "3.1.2");
    let use_peer = |version: &str| use_peer(&space, version);
    let replace_provider = |old: &str, new: &str| {
        space
            .run(&["state", "replace-provider", "-auto-approve", old, new])
            .succeeds();
    };
    let blocks = "set {\nname = \"b\"\nvalue = \"<2>\"\n}\nset {\nname = \"a\"\nvalue = 1\n}\n\
                  set_sensitive {\nname = \"word\"\nvalue = \"hush\"\n}\npostrender { binary_path = \"cat\" }";
    let attributes_with = |number: u32| {
        let set = format!(
            "set = [{{ name = \"a\", value = {number} }}, {{ name = \"b\", value = \"<2>\" }}]"
        );
        let rest = "set_sensitive = [{ name = \"word\", value = \"hush\" }]\npostrender = { binary_path = \"cat\" }";
        release(&space, &format!("wait = false\n{set}\n{rest}"))
    };
    let objects = || {
        let [web, login] = ["deployment/web", "secret/login"].map(|name| space.live(name));
        let maps = space.kubectl(&["get", "configmaps", "-l", "!none", "-o", "name"]);
        json!([
            web["metadata"]["uid"],
            web["spec"],
            login["data"],
            maps.matches("ran-").count()
        ])
    };
    space.write(&release(&space, &format!("wait = false\n{blocks}")));
    use_peer("2.17.0");
    space.apply().succeeds();
    let (before, theirs) = (objects(), attributes(&space));

    // The real version 3 converts the state with arguments of its own making.
    let state = space.state();
    space.write(&attributes_with(1));
    use_peer("3.1.2");
    let refresh = ["apply", "-refresh-only", "-auto-approve"];
    space.run(&refresh).succeeds();
    assert_eq!(attributes(&space)["set_wo_revision"], 1);
    space.providers(&[("helm", OURS)]);
    replace_provider(PEER, OURS);
    let made_up = ["set_wo_revision", "set_list", "known after apply"];
    space.apply().succeeds().never_says(&made_up);
    assert_eq!(attributes(&space)["metadata"], theirs["metadata"][0]);
    space.file("terraform.tfstate", &state);
    space.write(&release(&space, &format!("wait = false\n{blocks}")));

    space.serve("helm", "2").providers(&[("helm", OURS)]);
    replace_provider(PEER, OURS);
    space
        .apply()
        .succeeds()
        .says(&["0 added, 0 changed, 0 destroyed"]);
    let mut ours = attributes(&space);
    ours.as_object_mut().unwrap().remove("ignore_fields");
    assert_eq!(ours, theirs);

    space.serve("helm", "3").write(&attributes_with(1));
    space.apply().succeeds().never_says(&["will change"]);
    assert_eq!(attributes(&space)["metadata"], theirs["metadata"][0]);
    assert_eq!(objects(), before);
    space.write(&attributes_with(2)).apply().succeeds();
    assert_eq!(space.live("secret/login")["data"], before[2]);

    replace_provider(OURS, PEER);
    use_peer("3.1.2");
    space.plan().succeeds();
    space.write(&attributes_with(3)).apply().succeeds();
    assert_eq!(
        given_values(&space),
        json!({"a": 3, "b": "<2>", "word": "hush"})
    );

    space.providers(&[("helm", OURS)]);
    replace_provider(PEER, OURS);
    space.plan().succeeds();
    assert_eq!(attributes(&space)["metadata"]["revision"], 3);
}

#[test]
fn a_release_from_helm_keeps_its_values_and_its_secrets() {
    let space = workspace("terraform", "helm-kept");
    let data = "word: {{ .Values.word | default `none` | b64enc }}, pin: '{{ .Values.pin }}'";
    space.chart(&[config_map("coded", data), deployment("web", "web:1", "")]);
    let secret = "set_sensitive = [{ name = \"word\", value = \"hush-one\" }, { name = \"pin\", value = 8642 }]";
    let config = |more: &str| release(&space, &format!("wait = false\n{more}"));
    let secrets = ["hush-", "aHVzaC", "\"8642\""];
    let set = "word=hush-one,pin=8642";
    helm(&space, &["install", "web", "./source", "--set", set]);
    let id = format!("{}/web", space.name);
    space.write(&config(""));
    space.run(&["import", "helm_release.web", &id]).succeeds();
    space.settle().never_says(&["will change"]);

    // This is a state that hashicorp/helm has upgraded from version 2.
    let mut state: Value = serde_json::from_str(&space.state()).unwrap();
    let stored = &mut state["resources"][0]["instances"][0]["attributes"];
    stored["set_sensitive"] =
        json!([{"name": "word", "value": "hush-one"}, {"name": "pin", "value": "8642"}]);
    stored["postrender"] = json!({"binary_path": "", "args": []});
    (stored["set"], stored["set_list"]) = (json!([]), json!([]));
    (stored["set_wo_revision"], stored["upgrade_install"]) = (json!(1), Value::Null);
    space.file("terraform.tfstate", &state.to_string());
    space.write(&config(secret));
    let refresh = ["apply", "-refresh-only", "-auto-approve"];
    space.run(&refresh).succeeds();
    let cloaked = r#"{"pin":"(sensitive value)","word":"(sensitive value)"}"#;
    assert_eq!(attributes(&space)["metadata"]["values"], cloaked);
    space.plan().succeeds();

    let planned = space.write(&config("reset_values = true")).plan().exits(2);
    planned
        .says(&["data.word", "data.pin"])
        .never_says(&secrets);
    space.write(&config("")).settle().never_says(&secrets);
    assert_eq!(space.live("configmap/coded")["data"]["pin"], "8642");
    assert_eq!(attributes(&space)["metadata"]["values"], cloaked);

    let moved = deployment("web", "web:1", "").replace("app: web", "app: moved");
    space.chart(&[moved]);
    space.apply().fails(&["selector", "`-replace`"]);
    let replace = ["apply", "-auto-approve", "-replace=helm_release.web"];
    space.run(&replace).succeeds();
    let selector = &space.live("deployment/web")["spec"]["selector"];
    assert_eq!(selector["matchLabels"]["app"], "moved");
}

#[test]
fn values_merge_in_order_and_secret_ones_are_never_shown() {
    let space = workspace("terraform", "helm-values");
    let coded = config_map(
        "coded",
        "word: {{ b64enc .Values.word }}, pin: {{ quote .Values.pin }}, count: {{ kindOf .Values.count }}",
    );
    space.chart(&[given(), coded]);
    space.file(
        "source/templates/NOTES.txt",
        "{{ .Values.word }} {{ upper .Values.word }} {{ .Values.pin }} {{ .Values.once }}",
    );
    let config = |word: &str, pin: u32, once: &str, revision: u32| {
        let arguments = format!(
            r#"values = ["a: first\nb: first\nadminPassword: hush-guessed\nurl: db://a:hush-url@db", "", "b: second\nc: second"]
            set = [
              {{ name = "c", value = "007" }}, {{ name = "count", value = 3 }}, {{ name = "list", value = "set" }},
              {{ name = "text", value = 3, type = "string" }}, {{ name = "x.y", value = "{{z: 1}}", type = "literal" }},
            ]
            set_list = [{{ name = "list", value = ["p", 2] }}]
            set_sensitive = [{{ name = "word", value = {word:?} }}, {{ name = "pin", value = {pin} }}]
            set_wo = [{{ name = "once", value = {once:?} }}]
            set_wo_revision = {revision}"#
        );
        // The plan itself shows a `values` that is not marked.
        release(
            &space,
            &arguments
                .replacen("values = [", "values = sensitive([", 1)
                .replacen("second\"]", "second\"])", 1),
        )
    };
    let secrets = ["hush-", "HUSH-", "aHVzaC", "\"8642\"", "\"9753\"", " 8642 "];
    space
        .write(&config("hush-one", 8642, "hush-first", 1))
        .settle()
        .never_says(&secrets);
    let expected = json!({
        "a": "first", "b": "second", "c": "007", "count": 3, "text": "3", "list": ["p", 2], "x.y": {"z": 1},
        "url": "db://a:hush-url@db", "adminPassword": "hush-guessed", "word": "hush-one", "pin": 8642, "once": "hush-first",
    });
    assert_eq!(given_values(&space), expected);
    assert_eq!(space.live("configmap/coded")["data"]["count"], "int64");

    space
        .write(&config("hush-two", 9753, "hush-unsent", 1))
        .apply()
        .succeeds()
        .says(&["data.pin: (sensitive)"])
        .never_says(&secrets);
    assert_eq!(given_values(&space)["once"], "hush-first");
    space
        .write(&config("hush-two", 9753, "hush-second", 2))
        .apply()
        .succeeds()
        .never_says(&secrets);
    assert_eq!(given_values(&space)["once"], "hush-second");
    assert!(!space.state().contains("hush-second"));

    space.file(
        "settings.tf",
        "provider \"helm\" { experiments = { manifest = true } }",
    );
    space.apply().succeeds();
    let state = attributes(&space);
    let manifest: Value = serde_json::from_str(state["manifest"].as_str().unwrap()).unwrap();
    let hidden = json!({"word": "(sensitive)", "pin": "(sensitive)", "count": "int64"});
    assert_eq!(manifest["configmap/v1/coded"]["data"], hidden);
    let live = &state["resources"][format!("configmap/v1/{}/coded", space.name)];
    let live = live.as_str().unwrap();
    assert!(live.contains("int64") && !live.contains("\"uid\"") && !live.contains("meta.helm.sh"));
    space.destroy().never_says(&secrets);
}

/// No key sounds secret, and no value reaches a Secret.
#[test]
fn a_plan_shows_nothing_that_is_made_of_the_given_values() {
    let space = workspace("terraform", "helm-given");
    let chart = |more: &str| {
        let text = r#""size: {{ .Values.size | default `small` }}\nfixed\nid: v{{ .Values.id }}x""#;
        let data = format!("loud: {{{{ upper .Values.hook }}}}, text: {text}, {more}");
        space.chart(&[config_map("a", &data)]);
        space.file("source/templates/NOTES.txt", "{{ .Values.hook }}");
    };
    let config = |hook: &str, more: &str| {
        let values = format!("values = [sensitive(\"{{hook: {hook}, id: 8642}}\")]");
        release(&space, &format!("{values}\n{more}"))
    };
    let secrets = ["hush-", "HUSH-", "aHVzaC", "v8642x"];
    chart("coded: {{ b64enc .Values.hook }}, season: winter");
    space.write(&config("hush-one", "")).apply().succeeds();
    assert_eq!(attributes(&space)["metadata"]["notes"], "hush-one");

    chart("plain: at-{{ .Values.hook }}, season: spring");
    let drift = r#"{"data": {"loud": "meddled"}}"#;
    space.kubectl(&["patch", "configmap/a", "-p", drift]);
    let shown = ["\"at-(sensitive)\"", "\"winter\" -> \"spring\"", "meddled"];
    space.apply().succeeds().says(&shown).never_says(&secrets);

    // From here on Terraform itself prints the old `metadata`, so only the warning is looked at.
    let warning = |config: &str| {
        let all = space.write(config).plan().exits(2).all();
        let warning = all.split_once("will change").unwrap().1.to_owned();
        assert!(
            !secrets.iter().any(|secret| warning.contains(secret)),
            "{warning}"
        );
        warning
    };
    let size = "set = [{ name = \"size\", value = sensitive(\"hush-big\") }]";
    assert!(warning(&config("hush-one", size)).contains("size: small"));
    assert!(warning(&config("hush-two", size)).contains("fixed"));

    let typos = r#"values = [sensitive("hook: a\nsiez: hush-a")]
        set = [{ name = "iid", value = 1 }]"#;
    let planned = space.write(&release(&space, typos)).plan().exits(2);
    let planned = planned
        .says(&["<values[0]>:2:1", "<set[0]>:1:1"])
        .never_says(&["hush-a"]);
    assert_eq!(planned.all().matches("reads the value").count(), 2);
    space.write(&config("hush-two", ""));

    chart("odd: {{ fail .Values.hook }}");
    space.plan().fails(&["all.yaml:"]).never_says(&secrets);

    // Once the value reaches a Secret, `metadata` hides it too.
    space.chart(&[object(
        "v1",
        "Secret",
        "a",
        "stringData: {a: {{ .Values.hook }} }",
    )]);
    space.write(&config("hush-two", "")).apply().succeeds();
    space
        .write(&config("hush-three", ""))
        .settle()
        .never_says(&secrets);
    space.destroy().says(&["8642"]).never_says(&secrets);
}

#[test]
fn logins_dependencies_kept_values_lint_and_empty_post_renders() {
    let space = workspace("terraform", "helm-flags");
    // The password is "sesame".
    space.file(
        "htpasswd",
        "ann:$2b$04$AMpuOqSaMcQdBp1MZ.Fpe.q8XCfJpRSkPX2hECvHqgHYN1.84BlAK\n",
    );
    let registry = Registry::start(&[
        ("REGISTRY_AUTH_HTPASSWD_REALM", "test"),
        (
            "REGISTRY_AUTH_HTPASSWD_PATH",
            space.path("htpasswd").to_str().unwrap(),
        ),
    ]);
    let base = format!("oci://{}/charts", registry.host());
    space.chart(&[given()]);
    helm(&space, &["package", "source"]);
    let login = ["--username", "ann", "--password", "sesame", "--plain-http"];
    helm(
        &space,
        &[&["push", "it-1.0.0.tgz", &base], &login[..]].concat(),
    );
    let pulled = |more: &str| {
        release(
            &space,
            &format!("chart = \"it\"\nrepository = {base:?}\n{more}"),
        )
    };
    space.write(&pulled("")).plan().fails(&["401"]);
    let own = "repository_username = \"ann\"\nrepository_password = \"sesame\"";
    space
        .write(&pulled(&format!("{own}\nvalues = [\"a: 1\"]")))
        .apply()
        .succeeds();
    let login = format!("{{ url = {base:?}, username = \"ann\", password = \"sesame\" }}");
    space.file(
        "settings.tf",
        &format!("provider \"helm\" {{ registries = [{login}] }}"),
    );
    space
        .write(&pulled("reuse_values = true\nvalues = [\"b: 2\"]"))
        .settle();
    assert_eq!(given_values(&space), json!({"a": 1, "b": 2}));

    let dependency = "dependencies: [{name: it, version: 1.0.0, repository: 'file://../source'}]";
    space.file(
        "outer/Chart.yaml",
        &format!("{{apiVersion: v2, name: outer, version: 1.0.0, {dependency}}}"),
    );
    let outer = |more: &str| {
        release(
            &space,
            &format!("chart = \"./outer\"\nvalues = [\"it: {{c: 3}}\"]\n{more}"),
        )
    };
    space
        .write(&outer("lint = true"))
        .plan()
        .fails(&["malformed chart", "missing in charts/"]);
    space
        .write(&outer("lint = true\ndependency_update = true"))
        .settle();
    assert_eq!(given_values(&space)["c"], 3);

    let silent = outer("dependency_update = true\npostrender = { binary_path = \"true\" }");
    space
        .write(&silent)
        .apply()
        .fails(&["printed nothing", "would be deleted"]);
    space
        .write(&silent.replace("name = \"web\"", "name = \"empty\""))
        .settle();
}

#[test]
fn a_failure_is_tainted_or_rolled_back_and_jobs_are_waited_for_on_request() {
    let space = workspace("terraform", "helm-failure");
    space.chart(&[
        deployment("web", "{{ .Values.image }}", ""),
        job("slow", "never-ready"),
    ]);
    let config = |image: &str, more: &str| {
        let timeout = if image == "never-ready" || more.contains("jobs") {
            1
        } else {
            120
        };
        release(
            &space,
            &format!("values = [\"image: {image}\"]\ntimeout = {timeout}\n{more}"),
        )
    };
    let image = || {
        space.live("deployment/web")["spec"]["template"]["spec"]["containers"][0]["image"].take()
    };
    space
        .write(&config("never-ready", ""))
        .apply()
        .fails(&["Deployment"]);
    assert!(space.state().contains("tainted"));
    space
        .write(&config("web:1", ""))
        .apply()
        .succeeds()
        .says(&["1 added, 0 changed, 1 destroyed"]);

    space
        .write(&config("never-ready", "atomic = true"))
        .apply()
        .fails(&["Deployment"]);
    assert_eq!(image(), "web:1");
    space
        .write(&config("web:1", "wait_for_jobs = true"))
        .apply()
        .fails(&["Job"]);
    assert!(helm(&space, &["list", "--failed", "--short"]).contains("web"));
    space.write(&config("web:1", "")).apply().succeeds();
    assert!(helm(&space, &["list", "--deployed", "--short"]).contains("web"));

    space.file("source/templates/new.yaml", &config_map("new", ""));
    space.file(
        "source/templates/data.yaml",
        &claim("data", "storageClassName: ''"),
    );
    let tidy = config("never-ready", "cleanup_on_fail = true");
    space
        .write(&tidy)
        .apply()
        .fails(&["context deadline exceeded"]);
    assert!(!space.has("configmap/new") && space.has("deployment/web"));
    assert!(
        space.live("pvc/data")["metadata"]["deletionTimestamp"].is_null() && space.has("pvc/data")
    );
    fs::remove_file(space.path("source/templates/data.yaml")).unwrap();
    space.write(&config("web:1", "")).apply().succeeds();
    assert!(space.has("configmap/new"));

    let pods = || {
        space.kubectl(&[
            "get",
            "pods",
            "-l",
            "app=web",
            "-o",
            "jsonpath={.items[*].metadata.uid}",
        ])
    };
    let before = pods();
    space
        .write(&config("web:1", "recreate_pods = true"))
        .apply()
        .succeeds()
        .says(&["Pods deleted"]);
    crate::support::eventually("the Pod is new", || !pods().contains(&before));

    space
        .write(&config("web:1", "verify = true"))
        .plan()
        .fails(&["`verify`"]);
    space
        .write(&config("web:1", "version = \"2.0.0\""))
        .plan()
        .fails(&["the chart's version is"]);
    space
        .write("provider \"helm\" { helm_driver = \"sql\" }")
        .plan()
        .fails(&["helm_driver"]);
}

#[test]
fn a_chart_with_no_version_stays_at_the_installed_one_until_an_argument_changes() {
    let space = workspace("terraform", "helm-versions");
    space.chart(&[config_map("a", "version: {{ .Chart.Version }}")]);
    let folder = space.path("repository");
    let publish = |version: &str| {
        helm(
            &space,
            &[
                "package",
                "source",
                "--version",
                version,
                "-d",
                "repository",
            ],
        );
        helm(&space, &["repo", "index", "repository"]);
    };
    let web = WebServer::start(move |request| match request.header("authorization") {
        Some("Basic YW5uOnNlc2FtZQ==") => {
            WebReply::ok(fs::read(folder.join(&request.path[1..])).unwrap())
        }
        _ => WebReply::status(401),
    });
    let login = format!(
        "repository = {:?}\nrepository_username = \"ann\"",
        web.url("")
    );
    let config = |password: &str, more: &str| {
        release(
            &space,
            &format!("chart = \"it\"\n{login}\nrepository_password = {password:?}\n{more}"),
        )
    };
    let version = || space.live("configmap/a")["data"]["version"].take();
    publish("1.0.0");
    helm(&space, &["install", "web", "repository/it-1.0.0.tgz"]);
    publish("1.1.0");
    space
        .write(&config("wrong", "upgrade_install = true"))
        .plan()
        .fails(&["repository_password"]);
    space
        .write(&config("sesame", "upgrade_install = true"))
        .settle();
    assert!(version() == "1.0.0" && attributes(&space)["metadata"]["revision"] == 2);
    let replace = ["apply", "-auto-approve", "-replace=helm_release.web"];
    space.run(&replace).succeeds();
    assert_eq!(version(), "1.1.0");

    space.write(&config("sesame", "")).apply().succeeds();
    publish("2.0.0");
    space.plan().succeeds();
    assert!(version() == "1.1.0" && attributes(&space)["version"] == "1.1.0");
    space.write(&config("sesame", "version = \"^2\"")).settle();
    assert_eq!(version(), "2.0.0");
    publish("2.1.0");
    let blind = "version = \"^2\"\nvalues = [terraform_data.late.output]";
    let blind = config("sesame", blind) + &late("\"a: 1\"");
    space.write(&blind).settle();
    assert_eq!(version(), "2.1.0");

    // Version 2 stores the exact version at once.
    fs::remove_file(space.path("terraform.tfstate")).unwrap();
    space.serve("helm", "2");
    let range = "upgrade_install = true\nvalues = [terraform_data.late.output]\nversion = \"v1.0\"";
    space.write(&(config("sesame", range) + &late("\"a: 1\"")));
    space.settle().says(&["= \"1.0.0\""]);
    assert!(version() == "1.0.0" && attributes(&space)["version"] == "1.0.0");
    space
        .write(&config("sesame", "version = \"~1.1\""))
        .settle();
    assert_eq!(attributes(&space)["version"], "1.1.0");
    // It stays at that version, though the repository moves.
    let moved = config("sesame", "").replace("127.0.0.1", "localhost");
    space.write(&moved).settle().says(&["localhost"]);
    assert_eq!(version(), "1.1.0");

    let login = format!(
        "repo = {:?}\nrepo_username = \"ann\"\nrepo_password_wo = \"sesame\"",
        web.url("")
    );
    let own = resource(
        "dunnage_release",
        "own",
        &format!("name = \"own\"\nnamespace = \"default\"\nsources = [\"it\"]\n{login}"),
    );
    space.providers(&[("helm", OURS), ("dunnage", super::workspace::OURS)]);
    space
        .write(&own)
        .plan()
        .exits(2)
        .says(&["create ConfigMap default/a"])
        .never_says(&["sesame"]);
}

#[test]
fn the_slips_that_helm_3_lets_pass_are_no_errors() {
    let space = workspace("terraform", "helm-slips");
    space.serve("helm", "2");
    let chart = |more: &str| {
        let env = "env: [{name: A, value: one}, {name: A, value: two}]";
        let spec = format!(
            "spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: a, image: web, {env}, {more}}}]}} }} }}"
        );
        space.chart(&[object("batch/v1", "Job", "slips", &spec)]);
    };
    chart("");
    space.write(&release(&space, "")).settle();
    let env = &space.live("job/slips")["spec"]["template"]["spec"]["containers"][0]["env"];
    assert_eq!(
        *env,
        json!([{"name": "A", "value": "one"}, {"name": "A", "value": "two"}])
    );

    chart("colour: red");
    space.plan().fails(&["colour", "all.yaml:"]);
    let lenient = release(&space, "disable_openapi_validation = true");
    space
        .write(&lenient)
        .apply()
        .succeeds()
        .says(&["colour", "left out"]);

    // Another release of the run may add the field to the CRD.
    let crd = hat_crd("slips.example.com", &["v1"]);
    let crd = crd.replace(", x-kubernetes-preserve-unknown-fields: true", "");
    space.file("source/crds/hats.yaml", &crd);
    space.apply().succeeds();
    space.chart(&[object("slips.example.com/v1", "Hat", "a", "brim: wide")]);
    space.write(&release(&space, ""));
    space.plan().exits(2).says(&["brim"]);
    space.apply().fails(&["brim"]);
}

/// Terraform plans again before it applies, and the cluster may be another by then.
#[test]
fn what_a_plan_knows_of_the_metadata_still_holds_at_the_apply() {
    let mut space = workspace("terraform", "helm-forecast");
    let chart = |space: &Workspace, season: &str, notes: &str| {
        space.chart(&[config_map("a", &format!("season: {season}"))]);
        space.file("source/templates/NOTES.txt", notes);
    };
    let save = |space: &Workspace| space.run(&["plan", "-out=saved"]).succeeds();
    let apply_saved = |space: &Workspace| space.run(&["apply", "saved"]).succeeds();
    let notes = |space: &Workspace| attributes(space)["metadata"]["notes"].take();
    let config = |arguments: &str, members: &[&str]| {
        let members = members
            .iter()
            .map(|name| format!("helm_release.web.metadata.{name}"));
        let triggers = format!(
            "triggers_replace = [{}]",
            members.collect::<Vec<_>>().join(", ")
        );
        release(&space, arguments) + &resource("terraform_data", "dependent", &triggers)
    };
    let steady = ["version", "values", "notes"];
    let (first, second) = (config("", &steady), config("timeout = 99", &steady));
    chart(&space, "winter", "Hello.");
    space.write(&first).apply().succeeds();

    // This plan has no cluster, and the next is postponed for a namespace.
    let kubeconfig = std::mem::replace(&mut space.env[0].1, "/no/kubeconfig".into());
    space.write(&second);
    let blind = space.run(&["plan", "-out=saved", "-refresh=false"]);
    blind.says(&["without the cluster", "0 to add, 1 to change"]);
    space.env[0].1 = kubeconfig;
    apply_saved(&space);
    let elsewhere =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: forecast-later}}";
    space.file("source/templates/elsewhere.yaml", elsewhere);
    save(&space).says(&["cannot be planned yet", "0 to add, 1 to change"]);
    space.kubectl(&["create", "namespace", "forecast-later"]);
    apply_saved(&space);

    // Notes that fail without the cluster must not pass for the empty ones before them.
    chart(&space, "autumn", "");
    space.apply().succeeds();
    let asks = r#"{{ if lookup "v1" "ConfigMap" .Release.Namespace "late" }}Found.{{ else }}Hello.{{ end }}"#;
    chart(&space, "spring", asks);
    save(&space);
    space.kubectl(&["create", "configmap", "late"]);
    apply_saved(&space);
    assert_eq!(notes(&space), "Found.");

    // Without the cluster these notes are the old ones, so only a refresh can learn of them.
    let doubts =
        r#"{{ if .Capabilities.APIVersions.Has "v1/Pod" }}Served.{{ else }}Found.{{ end }}"#;
    chart(&space, "summer", doubts);
    space.apply().succeeds();
    space
        .run(&["apply", "-refresh-only", "-auto-approve"])
        .succeeds();
    assert_eq!(notes(&space), "Served.");
}

#[test]
fn a_plan_points_out_slips_and_starts_errors_with_helms_words() {
    let space = workspace("terraform", "helm-words");
    let env = "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: levle}}}]";
    let pod = format!("spec: {{containers: [{{name: a, image: web, {env} }}]}}");
    space.chart(&[
        config_map("settings", "level: high"),
        object("v1", "Pod", "a", &pod),
    ]);
    let planned = space.write(&release(&space, "")).plan().exits(2);
    planned.says(&["Warning: ", "did you mean `level`?", "all.yaml:"]);

    space.chart(&[config_map("a%b", "")]);
    space
        .plan()
        .fails(&["invalid resource name: ", "all.yaml:"]);
    let long =
        release(&space, "").replace("name = \"web\"", &format!("name = {:?}", "a".repeat(54)));
    let template = "data \"helm_template\" \"t\" {\nname = \"a\"\nchart = \"./source\"\nkube_version = \"new\"\n}";
    let planned = space.write(&(long + template)).plan();
    planned.fails(&["(1 - 53), and it is 54", "\"new\" into kube-version"]);

    let server = WebServer::start(|_| WebReply::status(503));
    let remote = format!("chart = \"it\"\nrepository = {:?}", server.url(""));
    let planned = space.write(&release(&space, &remote)).plan();
    planned.fails(&["503"]).never_says(&["cluster unreachable"]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let settings =
        format!("provider \"helm\" {{ kubernetes = {{ host = \"https://{address}\" }} }}\n");
    let applied = space.write(&(settings + &release(&space, ""))).apply();
    applied.fails(&["Kubernetes cluster unreachable"]);
}

#[test]
fn releases_share_what_they_ask_of_the_cluster() {
    let mut space = workspace("terraform", "helm-requests");
    space.chart(&[config_map("{{ .Release.Name }}", "")]);
    let many =
        release(&space, "count = 4").replace("name = \"web\"", "name = \"web-${count.index}\"");
    space.write(&many).apply().succeeds();
    let (link, requests) = (Link::to(&space.cluster), Arc::new(Mutex::new(Vec::new())));
    let seen = requests.clone();
    link.carry(&mut space.sandbox, move |line| {
        seen.lock().unwrap().push(line.to_owned());
        Fate::Pass
    });
    space.env[0].1 = space.kubeconfig.display().to_string();
    space.plan().succeeds();
    let requests = requests.lock().unwrap();
    for once in [
        "GET /apis ",
        "GET /version ",
        "GET /openapi/v3 ",
        "/kube-system ",
    ] {
        let count = requests.iter().filter(|line| line.contains(once)).count();
        assert_eq!(count, 1, "{once} in {requests:#?}");
    }
}

#[test]
fn the_manifest_experiment_gives_the_same_text_as_the_real_provider() {
    let space = workspace("terraform", "helm-experiment");
    let secret = "type: example.com/word\ndata: {b: aHVzaA==, a: ''}";
    space.chart(&[
        object("v1", "Secret", "login", secret),
        config_map("a", "mode: <calm>"),
    ]);
    space.file(
        "settings.tf",
        "provider \"helm\" { experiments = { manifest = true } }",
    );
    space.write(&release(&space, "")).apply().succeeds();
    let ours = attributes(&space);

    space
        .mirror_peer("helm", "3.1.2")
        .providers(&[("helm", PEER)]);
    space
        .run(&["state", "replace-provider", "-auto-approve", OURS, PEER])
        .succeeds();
    space.run(&["init"]).succeeds();
    space
        .run(&["apply", "-refresh-only", "-auto-approve"])
        .succeeds();
    let theirs = attributes(&space);
    assert_eq!(ours["manifest"], theirs["manifest"]);
    assert_eq!(ours["resources"], theirs["resources"]);
}

#[test]
fn a_template_gives_the_same_text_as_the_real_provider() {
    let space = workspace("terraform", "helm-template");
    let many =
        (0..11).map(|number| format!("# {number}\n{}", config_map(&format!("map-{number}"), "")));
    let facts =
        "version: {{ .Capabilities.KubeVersion.Version }}, upgrade: '{{ .Release.IsUpgrade }}'";
    space.chart(&many.chain([config_map("facts", facts)]).collect::<Vec<_>>());
    let crd = format!("---\n{}\n", hat_crd("template.example.com", &["v1"]));
    let sorted = ["MutatingWebhookConfiguration", "MutatingAdmissionPolicy"]
        .map(|kind| object("admissionregistration.k8s.io/v1", kind, "a", ""))
        .join("\n---\n---\n");
    let sorted = format!("{{{{ if .Values.name }}}}\n{sorted}\n{{{{ end }}}}");
    for (name, text) in [
        ("crds/hats.yaml", crd),
        ("templates/test.yaml", hook(job("test", "web"), "test", "")),
        (
            "templates/hook.yaml",
            hook(config_map("hook", ""), "pre-install", ""),
        ),
        ("templates/NOTES.txt", "Hello, {{ .Values.name }}.".into()),
        (
            "charts/db/Chart.yaml",
            "{apiVersion: v2, name: db, version: 1.0.0}".into(),
        ),
        ("charts/db/templates/db.yaml", config_map("db", "")),
        ("templates/sorted.yaml", sorted),
    ] {
        space.file(&format!("source/{name}"), &text);
    }
    let variants = [
        "set = [{ name = \"name\", value = \"Ann\" }]",
        "include_crds = true\nskip_tests = true\nkube_version = \"1.31.2\"",
        "show_only = [\"charts/*/templates/*\", \"templates/hook.yaml\"]",
        "validate = true\ndisable_webhooks = true",
        "is_upgrade = true\nkube_version = \"1.29\"",
    ];
    let config = variants.iter().enumerate().map(|(number, arguments)| {
        let parts = ["manifest", "manifests", "crds", "notes", "namespace"].map(|part| format!("data.helm_template.t{number}.{part}"));
        format!(
            "data \"helm_template\" \"t{number}\" {{\nname = \"web\"\nchart = \"./source\"\n{arguments}\n}}\n\
             output \"t{number}\" {{ value = [{}] }}\n",
            parts.join(", ")
        )
    });
    let outputs = || [0, 1, 2, 3].map(|number| space.output(&format!("t{number}")));
    space.write(&config.collect::<String>()).apply().succeeds();
    let ours = outputs();
    assert_eq!(ours[0][3], "Hello, Ann.");

    fs::remove_file(space.path("terraform.tfstate")).unwrap();
    space
        .mirror_peer("helm", "3.1.2")
        .providers(&[("helm", PEER)]);
    space.run(&["init"]).succeeds();
    space.apply().succeeds();
    assert_eq!(ours, outputs());

    fs::remove_file(space.path("terraform.tfstate")).unwrap();
    fs::remove_file(space.path(".terraform.lock.hcl")).unwrap();
    space.serve("helm", "2").providers(&[("helm", OURS)]);
    space.file("source/charts/db/templates/NOTES.txt", "From below.");
    let template = "data \"helm_template\" \"t\" {\nname = \"web\"\nchart = \"./source\"\n}";
    let output = "output \"notes\" { value = data.helm_template.t.notes }";
    let applied = space.write(&format!("{template}\n{output}")).apply();
    applied.succeeds().says(&["From below."]);
}
