//! Asks the test cluster directly, since a kubectl for each of a thousand cases would take minutes.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use dunnage_manifest::Object;
use dunnage_schema::{Catalog, GroupSchemas, KubeVersion};
use dunnage_syntax::{Node, Span, json};
use dunnage_testkit::Cluster;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

pub struct Server {
    tls: Arc<ClientConfig>,
    address: SocketAddr,
}

pub static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let kubeconfig = std::fs::read_to_string(Cluster::get().kubeconfig()).unwrap();
    let kubeconfig = crate::documents(&kubeconfig).remove(0);
    let setting = |name| {
        kubeconfig.items_at(&["clusters"])[0]
            .str_at(&["cluster", name])
            .unwrap()
    };
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(setting("certificate-authority")).unwrap())
        .unwrap();
    let tls =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    Server {
        tls: tls.into(),
        address: setting("server")
            .trim_start_matches("https://")
            .parse()
            .unwrap(),
    }
});

fn root(api_version: &str) -> String {
    format!(
        "{}/{api_version}",
        if api_version.contains('/') {
            "apis"
        } else {
            "api"
        }
    )
}

impl Server {
    fn send(&self, method: &str, path: &str, body: String) -> (u16, Node) {
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        let mut stream = StreamOwned::new(
            ClientConnection::new(self.tls.clone(), self.address.ip().into()).unwrap(),
            socket,
        );
        let media = if body.is_empty() {
            "json"
        } else {
            "apply-patch+yaml"
        };
        let headers = format!(
            "Authorization: Bearer admin\r\nContent-Type: application/{media}\r\nContent-Length: {}",
            body.len()
        );
        // With HTTP/1.0 the reply comes in one piece.
        stream
            .write_all(format!("{method} /{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, text) = reply.split_once("\r\n\r\n").unwrap();
        (
            head.split(' ').nth(1).unwrap().parse().unwrap(),
            json::parse(text, Span::NONE).unwrap_or_default(),
        )
    }

    fn get(&self, path: &str) -> Node {
        self.send("GET", path, String::new()).1
    }

    pub fn version(&self) -> KubeVersion {
        self.get("version")
            .str_at(&["gitVersion"])
            .unwrap()
            .parse()
            .unwrap()
    }

    fn apply(&self, object: &Object, query: &str) -> Result<(), String> {
        let root = root(object.api_version());
        let resource = eventually("the kind is served", || {
            let is_it = |it: &&Node| {
                it.str_at(&["kind"]) == Some(object.kind())
                    && !it.str_at(&["name"]).unwrap().contains('/')
            };
            self.get(&root)
                .items_at(&["resources"])
                .iter()
                .find(is_it)
                .cloned()
        });
        let scope = if resource.get("namespaced") == Some(&true.into()) {
            "/namespaces/default"
        } else {
            ""
        };
        let name: String = object
            .name()
            .bytes()
            .map(|byte| format!("%{byte:02X}"))
            .collect();
        let plural = resource.str_at(&["name"]).unwrap();
        let path = format!(
            "{root}{scope}/{plural}/{name}?fieldManager=verdicts&fieldValidation=Strict{query}"
        );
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
        let document = eventually("the schemas are published", || {
            Some(self.get(&path)).filter(|it| it.get("paths").is_some())
        });
        let mut catalog = Catalog::for_cluster(self.version());
        catalog.add_group(
            GroupSchemas::from_bytes(&GroupSchemas::from_openapi(&document).to_bytes()).unwrap(),
        );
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
