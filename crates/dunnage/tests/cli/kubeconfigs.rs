//! Connecting as kubectl does. Real kubectl is given each kubeconfig too, and the server must see
//! the same of both.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use dunnage_testkit::{TempDir, folder, tool};

use crate::support::{Ran, dunnage, run};

const TRUSTED: &str = "server: 'https://$api', certificate-authority: ca.crt";
const PLUGIN: &str = r#"#!/usr/bin/env python3
import json, os, sys
asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
status = {"token": "-".join(["plugin", *sys.argv[1:], *asked["spec"].get("cluster", {}).get("config", {}).values()])}
if pair := os.environ.get("PAIR"):
    read = lambda suffix: open(os.path.join(os.path.dirname(__file__), pair + suffix)).read()
    status = {"token": "", "clientCertificateData": read(".crt"), "clientKeyData": read(".key")}
print(json.dumps({"apiVersion": asked["apiVersion"], "kind": "ExecCredential", "status": status}))
"#;

/// The servers of kubeconfigs.py, and the folder that holds their certificates and the kubeconfig.
struct Servers {
    process: Child,
    folder: TempDir,
    /// What `$NAME` stands for in a case.
    words: BTreeMap<String, String>,
}

impl Servers {
    fn start() -> Servers {
        let folder = folder(&[("token", "filed\r\n"), ("empty", ""), ("plugin", PLUGIN)]);
        let shell = |script| {
            let mut shell = Command::new("sh");
            dunnage_testkit::run(shell.args(["-c", script]).current_dir(&folder), "").unwrap()
        };
        let mut process = tool("python3")
            .args(["-c", include_str!("kubeconfigs.py")])
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        output.read_line(&mut line).unwrap();
        let ports: BTreeMap<String, u16> = serde_json::from_str(&line).unwrap();
        let mut words: BTreeMap<_, _> = (ports.into_iter())
            .map(|(name, port)| (name, format!("127.0.0.1:{port}")))
            .collect();
        let wrapped = shell("chmod +x plugin; openssl base64 -in ca.crt").replace('\n', "\\r\\n");
        words.insert("wrapped".into(), wrapped);
        words.insert("folder".into(), folder.path().display().to_string());
        let plugin = "apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin";
        words.insert("plugin".into(), plugin.into());
        Servers {
            process,
            folder,
            words,
        }
    }

    fn filled(&self, text: &str) -> String {
        let words = self.words.iter();
        words.fold(text.to_owned(), |text, (name, word)| {
            text.replace(&format!("${name}"), word)
        })
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), self.filled(text)).unwrap();
    }

    /// It runs in another folder than the kubeconfig's, with no system authorities.
    fn prepare(&self, mut command: Command, variables: &[(&str, &str)]) -> Command {
        for name in ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        let defaults = [
            ("KUBECONFIG", "$folder/kubeconfig"),
            ("SSL_CERT_FILE", "$folder/empty"),
            ("SSL_CERT_DIR", "$folder/none"),
        ];
        for (name, value) in defaults.iter().chain(variables) {
            command.env(name, self.filled(value));
        }
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn dunnage(&self, variables: &[(&str, &str)]) -> Command {
        let mut command = self.prepare(dunnage(), variables);
        command.arg("list");
        command
    }

    fn kubectl(&self, variables: &[(&str, &str)]) -> Command {
        let mut command = self.prepare(tool("kubectl"), variables);
        command.args(["get", "--raw", "/api"]);
        command
    }

    /// Both tools must be seen as `expected`. With `None`, neither may get as far as a request.
    #[track_caller]
    fn agree(&self, kubeconfig: &str, variables: &[(&str, &str)], expected: Option<&str>) {
        self.write("kubeconfig", kubeconfig);
        for mut command in [self.kubectl(variables), self.dunnage(variables)] {
            let ran = run(&mut command).exits(1);
            let tool = command.get_program().display();
            assert_eq!(seen(&ran), expected, "{tool}: {}\n{kubeconfig}", ran.all());
        }
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn seen(ran: &Ran) -> Option<&str> {
    Some(ran.stderr.split_once("saw[")?.1.split_once(']')?.0)
}

fn kubeconfig(cluster: &str, user: &str) -> String {
    format!(
        "current-context: c\n\
         contexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n\
         clusters: [{{name: c, cluster: {{{cluster}}}}}]\n\
         users: [{{name: u, user: {{{user}}}}}]\n"
    )
}

#[test]
fn the_credential_is_the_one_that_kubectl_picks() {
    let servers = Servers::start();
    for (user, expected) in [
        ("tokenFile: token", Some("Bearer filed")),
        ("tokenFile: token, token: old", Some("Bearer filed")),
        ("tokenFile: absent, token: old", Some("Bearer old")),
        ("tokenFile: empty", None),
        (r#"token: "a\nb""#, None),
        ("token: 12", None),
        ("username: me, password: p@ss", Some("Basic bWU6cEBzcw==")),
        (
            "token: t, tokenFile: '', username: '', password: null, client-certificate-data: '', client-key: '', \
             as: '', as-groups: null, exec: null, auth-provider: null",
            Some("Bearer t"),
        ),
        (
            "client-certificate: v1.crt, client-key: v1.key",
            Some("certificate v1"),
        ),
        (
            "client-certificate: leaf.crt, client-key: leaf.key, token: t",
            Some("Bearer t, certificate leaf"),
        ),
        ("client-certificate: leaf.crt, client-key: v1.key", None),
        ("client-certificate: leaf.crt", None),
        ("client-key: absent, token: t", Some("Bearer t")),
        (
            "token: '', exec: {$plugin, args: [a], env: null}",
            Some("Bearer plugin-a"),
        ),
        ("token: t, exec: {$plugin}", Some("Bearer t")),
        (
            "exec: {$plugin, provideClusterInfo: true}",
            Some("Bearer plugin-ours"),
        ),
        (
            "exec: {$plugin, env: [{name: PAIR, value: v1}]}",
            Some("certificate v1"),
        ),
        (
            "exec: {$plugin}, client-certificate: v1.crt, client-key: v1.key",
            Some("certificate v1"),
        ),
        ("exec: {$plugin, interactiveMode: Always}", None),
        ("auth-provider: {name: gcp}", None),
        (
            "token: t, as: ann, as-uid: '7', as-groups: [a, b], as-user-extra: {a.example/team: [x]}",
            Some(
                "Bearer t, impersonate-extra-a.example/team x, impersonate-group a, impersonate-group b, \
                 impersonate-uid 7, impersonate-user ann",
            ),
        ),
        ("token: t, as-groups: [a]", None),
    ] {
        let extension = "{name: client.authentication.k8s.io/exec, extension: {audience: ours}}";
        let cluster = format!("{TRUSTED}, extensions: [{extension}]");
        servers.agree(&kubeconfig(&cluster, user), &[], expected);
    }
}

#[test]
fn the_servers_that_kubectl_trusts_are_trusted_and_no_others() {
    let servers = Servers::start();
    for (server, rest, is_trusted) in [
        ("$api/", "certificate-authority-data: \"$wrapped\"", true),
        (
            "$api",
            "certificate-authority: ca.crt, tls-server-name: '', proxy-url: ''",
            true,
        ),
        (
            "$api",
            "certificate-authority: ca.crt, tls-server-name: cluster.invalid",
            true,
        ),
        (
            "$api",
            "certificate-authority: ca.crt, tls-server-name: other.invalid",
            false,
        ),
        ("$api", "certificate-authority: leaf.crt", true),
        ("$api", "certificate-authority: stranger.crt", false),
        ("$api", "certificate-authority: token", false),
        ("$api", "certificate-authority-data: '!'", false),
        ("$api", "certificate-authority-data: ''", false),
        ("$api", "insecure-skip-tls-verify: true", true),
        (
            "$api",
            "insecure-skip-tls-verify: true, certificate-authority: ca.crt",
            false,
        ),
        ("$selfsigned", "certificate-authority: ca.crt", true),
        ("$selfsigned", "certificate-authority: stranger.crt", false),
        ("$marked", "certificate-authority: ca.crt", true),
        ("$ancient", "insecure-skip-tls-verify: true", true),
        ("$ancient", "certificate-authority: ca.crt", false),
        ("", "insecure-skip-tls-verify: true", false),
        ("127.0.0.1:99999", "insecure-skip-tls-verify: true", false),
    ] {
        let cluster = format!("server: 'https://{server}', {rest}");
        let expected = is_trusted.then_some("Bearer t");
        servers.agree(&kubeconfig(&cluster, "token: t"), &[], expected);
    }
    let unnamed = kubeconfig("server: 'https://$api'", "token: t");
    let system = [("SSL_CERT_FILE", "$folder/ca.crt")];
    servers.agree(&unnamed, &system, Some("Bearer t"));
    for server in ["http://$plain", "$plain"] {
        let plain = kubeconfig(&format!("server: '{server}'"), "token: t, as: ann");
        servers.agree(&plain, &[], Some("impersonate-user ann"));
    }
}

#[test]
fn proxies_are_chosen_as_kubectl_chooses_them() {
    let servers = Servers::start();
    let remote = "server: 'https://cluster.invalid', certificate-authority: ca.crt";
    let with = |proxy| format!("{remote}, proxy-url: '{proxy}'");
    let (token, nothing_exempt) = (Some("Bearer t"), ("NO_PROXY", "<local>,,10.0.0.0/8,"));
    for (cluster, variables, expected) in [
        (TRUSTED.to_owned(), &[("HTTPS_PROXY", "$plain")][..], token),
        (
            remote.into(),
            &[("https_proxy", "me:p%40ss@$plain"), nothing_exempt],
            token,
        ),
        (remote.into(), &[("HTTPS_PROXY", "socks5://$socks")], token),
        (with("http://me:p%40ss@$plain"), &[("NO_PROXY", "*")], token),
        (with("https://me:p%40ss@$api"), &[], token),
        (with("ftp://$plain"), &[], None),
        (
            "server: 'http://cluster.invalid'".into(),
            &[("HTTP_PROXY", "http://me:p%40ss@$plain")],
            Some("http://cluster.invalid, Basic bWU6cEBzcw=="),
        ),
    ] {
        servers.agree(&kubeconfig(&cluster, "token: t"), variables, expected);
    }
}

#[test]
fn the_first_file_wins_and_unused_entries_may_be_broken() {
    let servers = Servers::start();
    servers.write(
        "first",
        "\u{feff}current-context: ''\r\nclusters: null\r\ncontexts:\r\n- name: bare\r\n\
         - {name: lost, context: {user: nobody}}\r\nusers:\r\n- {name: u, user: {token: first}}\r\n\
         - {name: broken, user: {exec: {}, client-certificate: absent}}\r\n",
    );
    let files = "$folder/absent::$folder/empty:$folder/first:$folder/kubeconfig";
    let last = kubeconfig(TRUSTED, "token: last");
    servers.agree(&last, &[("KUBECONFIG", files)], Some("Bearer first"));
}

#[test]
fn a_servers_path_goes_before_each_request() {
    let servers = Servers::start();
    let cluster = TRUSTED.replace("$api", "$api/k8s/c-1/");
    servers.write("kubeconfig", &kubeconfig(&cluster, "token: \"t\\n\""));
    let ran = run(&mut servers.dunnage(&[]));
    assert_eq!(seen(&ran), Some("/k8s/c-1, Bearer t"));
}

#[test]
fn an_oidc_login_is_refreshed_once_and_still_works_for_kubectl() {
    let servers = Servers::start();
    // The token's claims are {"exp":1}.
    let user = "auth-provider: {name: oidc, config: {client-id: cli, idp-issuer-url: 'https://$api/', \
                idp-certificate-authority: $folder/ca.crt, id-token: old.eyJleHAiOjF9.x, refresh-token: refresh+0}}";
    servers.write("kubeconfig", &kubeconfig(TRUSTED, user));
    let together: Vec<_> = (0..3)
        .map(|_| servers.dunnage(&[]).spawn().unwrap())
        .collect();
    for child in together {
        Ran::of(child).says(&["saw[Bearer fresh1."]);
    }
    run(&mut servers.kubectl(&[])).says(&["saw[Bearer fresh1."]);

    let stored = fs::read_to_string(servers.folder.path().join("kubeconfig")).unwrap();
    let (_, token) = stored.split_once("id-token: ").unwrap();
    let expired = stored.replace(token.lines().next().unwrap(), "old.eyJleHAiOjF9.x");
    servers.write("kubeconfig", &expired);
    run(&mut servers.kubectl(&[])).says(&["saw[Bearer fresh2."]);

    servers.write("kubeconfig", &expired);
    run(&mut servers.dunnage(&[]))
        .fails(&["error[credentials]", "invalid_grant", "log in again"])
        .never_says(&["refresh+"]);
}

#[test]
fn the_log_shows_each_request_and_no_credential() {
    let servers = Servers::start();
    servers.write("kubeconfig", &kubeconfig(TRUSTED, "token: hunter2"));
    let line = servers.filled("GET https://$api/api/v1/namespaces/default/secrets?");
    let (mut flagged, mut quiet) = (servers.dunnage(&[]), servers.dunnage(&[]));
    for command in [
        flagged.arg("-v"),
        &mut servers.dunnage(&[("DUNNAGE_LOG", "1")]),
    ] {
        let ran = run(command);
        let logged = ran.stderr.lines().next().unwrap();
        assert!(
            logged.contains(&line) && logged.contains(" 403 Forbidden in "),
            "{logged}"
        );
        assert!(!logged.contains("hunter2"), "{logged}");
    }
    run(&mut quiet).never_says(&[&line]);

    let url = servers.filled("http://me:hunter2@$plain/a.yaml?signature=hunter2");
    run(dunnage().args(["render", "-v", &url]))
        .fails(&[&servers.filled("GET http://$plain/a.yaml 403 Forbidden in ")])
        .never_says(&["hunter2"]);
}
