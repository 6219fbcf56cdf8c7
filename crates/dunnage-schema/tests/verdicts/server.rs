//! Asks the test cluster directly, since a kubectl for each of a thousand cases would take minutes.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use dunnage_manifest::Object;
use dunnage_schema::{Catalog, GroupSchemas, KubeVersion};
use dunnage_syntax::{Node, Span, json};
use dunnage_testkit::Cluster;
use ureq::Agent;
use ureq::http::Request;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

pub struct Server {
    agent: Agent,
    url: String,
}

pub static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let kubeconfig = std::fs::read_to_string(Cluster::get().kubeconfig()).unwrap();
    let kubeconfig = crate::documents(&kubeconfig).remove(0);
    let setting = |name| kubeconfig.items_at(&["clusters"])[0].str_at(&["cluster", name]).unwrap();
    let authority = Certificate::from_pem(&std::fs::read(setting("certificate-authority")).unwrap()).unwrap();
    let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&[authority])).build();
    let agent = Agent::config_builder().tls_config(tls).proxy(None).http_status_as_error(false).build().into();
    Server { agent, url: setting("server").into() }
});

fn root(api_version: &str) -> String {
    format!("{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Server {
    fn send(&self, method: &str, path: &str, body: String) -> (u16, Node) {
        let request = Request::builder().method(method).uri(format!("{}/{path}", self.url));
        let request = request.header("Authorization", "Bearer admin");
        let request =
            if method == "PATCH" { request.header("Content-Type", "application/apply-patch+yaml") } else { request };
        let mut reply = self.agent.run(request.body(body).unwrap()).unwrap();
        let text = reply.body_mut().read_to_string().unwrap();
        (reply.status().as_u16(), json::parse(&text, Span::NONE).unwrap_or_else(|_| text.into()))
    }

    fn get(&self, path: &str) -> Node {
        self.send("GET", path, String::new()).1
    }

    pub fn version(&self) -> KubeVersion {
        self.get("version").str_at(&["gitVersion"]).unwrap().parse().unwrap()
    }

    fn apply(&self, object: &Object, query: &str) -> Result<(), String> {
        let root = root(object.api_version());
        let resource = eventually("the kind is served", || {
            let is_it = |it: &&Node| {
                it.str_at(&["kind"]) == Some(object.kind()) && !it.str_at(&["name"]).unwrap().contains('/')
            };
            self.get(&root).items_at(&["resources"]).iter().find(is_it).cloned()
        });
        let scope = if resource.get("namespaced") == Some(&true.into()) { "/namespaces/default" } else { "" };
        let name: String = object.name().bytes().map(|byte| format!("%{byte:02X}")).collect();
        let plural = resource.str_at(&["name"]).unwrap();
        let path = format!("{root}{scope}/{plural}/{name}?fieldManager=verdicts&fieldValidation=Strict{query}");
        match self.send("PATCH", &path, json::to_string(&object.root)) {
            (200 | 201, _) => Ok(()),
            (_, status) => Err(status.str_at(&["message"]).unwrap_or_default().into()),
        }
    }

    /// The verdict of a dry run.
    pub fn judge(&self, object: &Object) -> Result<(), String> {
        self.apply(object, "&dryRun=All")
    }

    pub fn install(&self, object: &Object) {
        self.apply(object, "").unwrap();
    }

    /// The server's own schemas for a group version, by way of the form that is cached.
    pub fn catalog(&self, api_version: &str) -> Catalog {
        let path = format!("openapi/v3/{}", root(api_version));
        let document =
            eventually("the schemas are published", || Some(self.get(&path)).filter(|it| it.get("paths").is_some()));
        let mut catalog = Catalog::for_cluster(self.version());
        catalog.add_group(GroupSchemas::from_bytes(&GroupSchemas::from_openapi(&document).to_bytes()).unwrap());
        catalog
    }
}

fn eventually<T>(what: &str, attempt: impl Fn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
