//! What stands between the binary and the real API server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use dunnage_testkit::{Cluster, tool};
use serde_json::json;

use crate::support::Sandbox;

/// What becomes of one request.
pub enum Fate {
    Pass,
    /// It is passed on with this first line.
    Rewrite(String),
    /// It gets this status and these header lines, and the server never sees it.
    Answer(u16, &'static str),
    /// It is passed on, and the reply's first header is this line.
    AddHeader(&'static str),
    Drop,
    /// The server carries it out; then this is called, and the connection is dropped.
    LoseReply(Box<dyn FnOnce()>),
}

/// The API server over plain HTTP, so that requests can be read on their way.
pub struct Link {
    proxy: Child,
    address: String,
}

impl Link {
    pub fn to(cluster: &Cluster) -> Link {
        let mut kubectl = tool("kubectl");
        kubectl
            .env("KUBECONFIG", cluster.kubeconfig())
            .args(["proxy", "--port=0"]);
        let mut proxy = kubectl
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut greeting = String::new();
        BufReader::new(proxy.stdout.as_mut().unwrap())
            .read_line(&mut greeting)
            .unwrap();
        Link {
            proxy,
            address: greeting.split_whitespace().last().unwrap().into(),
        }
    }

    /// From now on, `fate` is asked about the first line of each request that the sandbox's
    /// commands send.
    pub fn carry(&self, it: &mut Sandbox, fate: impl Fn(&str) -> Fate + Send + Sync + 'static) {
        let upstream = self.address.clone();
        let server = serve(move |client| relay(client, &upstream, &fate));
        let cluster = json!({"name": "link", "cluster": {"server": server}});
        let context = json!({"name": "link", "context": {"cluster": "link"}});
        it.kubeconfig = it.folder.path().join("link");
        fs::write(
            &it.kubeconfig,
            json!({"current-context": "link", "clusters": [cluster], "contexts": [context]})
                .to_string(),
        )
        .unwrap();
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        _ = self.proxy.kill().and_then(|()| self.proxy.wait());
    }
}

/// Whether a request changes anything. A delete's dry run says so only in its body, which `relay`
/// looks into.
pub fn is_write(line: &str) -> bool {
    !line.starts_with("GET") && !line.contains("dryRun")
}

fn relay(mut client: TcpStream, upstream: &str, fate: &impl Fn(&str) -> Fate) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let mut head = read_head(&mut reader)?;
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let remark = if body.contains(r#""dryRun":["#) {
        " dryRun"
    } else {
        ""
    };
    let fate = fate(&format!("{}{remark}", head[0]));
    match &fate {
        Fate::Answer(status, headers) => {
            return write!(
                client,
                "HTTP/1.1 {status} X\r\n{headers}content-length: 0\r\nconnection: close\r\n\r\n"
            );
        }
        Fate::Drop => return Ok(()),
        Fate::Rewrite(line) => head[0] = line.clone(),
        Fate::Pass | Fate::AddHeader(_) | Fate::LoseReply(_) => {}
    }
    let mut server = TcpStream::connect(upstream)?;
    server.write_all(
        format!("{}\r\nconnection: close\r\n\r\n{body}", head.join("\r\n")).as_bytes(),
    )?;
    let mut reply = Vec::new();
    server.read_to_end(&mut reply)?;
    match fate {
        Fate::LoseReply(then) => then(),
        Fate::AddHeader(header) => {
            let (status, rest) =
                reply.split_at(reply.iter().position(|&byte| byte == b'\n').unwrap() + 1);
            client.write_all(&[status, header.as_bytes(), b"\r\n", rest].concat())?;
        }
        _ => client.write_all(&reply)?,
    }
    Ok(())
}

/// An HTTP proxy that will connect to one server only.
pub struct Tunnel {
    pub url: String,
    was_used: Arc<AtomicBool>,
}

impl Tunnel {
    pub fn to(server: &str) -> Tunnel {
        let (address, was_used) = (
            server.trim_start_matches("https://").to_owned(),
            Arc::new(AtomicBool::new(false)),
        );
        let used = was_used.clone();
        let url = serve(move |mut client| {
            assert!(
                read_head(&mut BufReader::new(&client))?[0]
                    .starts_with(&format!("CONNECT {address} "))
            );
            used.store(true, Ordering::SeqCst);
            let server = TcpStream::connect(&address)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let pump = |mut from: &TcpStream, mut to: &TcpStream| {
                io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both))
            };
            thread::scope(|scope| {
                scope.spawn(|| pump(&server, &client));
                pump(&client, &server)
            })
        });
        Tunnel { url, was_used }
    }

    pub fn was_used(&self) -> bool {
        self.was_used.load(Ordering::SeqCst)
    }
}

/// Gives each connection a thread. Returns the server's URL.
fn serve(handle: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> String {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let handle = handle.clone();
            thread::spawn(move || handle(client));
        }
    });
    url
}

fn read_head(reader: &mut impl BufRead) -> io::Result<Vec<String>> {
    let head: Vec<String> = reader
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    if head.is_empty() {
        Err(io::ErrorKind::UnexpectedEof.into())
    } else {
        Ok(head)
    }
}
