use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

/// An HTTP server on loopback, which answers one request at a time until it is dropped.
pub struct WebServer {
    port: u16,
    requests: Arc<Mutex<Vec<WebRequest>>>,
    is_stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Debug)]
pub struct WebRequest {
    /// With its query.
    pub path: String,
    pub body: String,
    headers: Vec<(String, String)>,
}

pub struct WebReply {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl WebServer {
    pub fn start(answer: impl Fn(&WebRequest) -> WebReply + Send + 'static) -> WebServer {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let port = listener
            .local_addr()
            .expect("the listener has an address")
            .port();
        let (requests, is_stopped) = (
            Arc::new(Mutex::new(Vec::new())),
            Arc::new(AtomicBool::new(false)),
        );
        let (log, must_stop) = (requests.clone(), is_stopped.clone());
        let thread = thread::spawn(move || {
            for mut stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !must_stop.load(Ordering::SeqCst))
            {
                let Some(request) = WebRequest::read(&stream) else {
                    continue;
                };
                let reply = answer(&request);
                log.lock()
                    .expect("no thread panics with the log")
                    .push(request);
                // A client may hang up on a reply that it refuses.
                _ = reply.write(&mut stream);
            }
        });
        WebServer {
            port,
            requests,
            is_stopped,
            thread: Some(thread),
        }
    }

    /// `127.0.0.1:<port>`
    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host())
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<WebRequest> {
        std::mem::take(&mut self.requests.lock().expect("no thread panics with the log"))
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        if TcpStream::connect(self.host()).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

impl WebRequest {
    fn read(stream: &TcpStream) -> Option<WebRequest> {
        let mut reader = BufReader::new(stream);
        // The first byte of a TLS greeting is no letter, and no line end need follow it.
        if !reader.fill_buf().ok()?.first()?.is_ascii_alphabetic() {
            _ = WebReply::status(400).write(reader.get_mut());
            return None;
        }
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let path = lines.next()?.split(' ').nth(1)?.to_owned();
        let header = |line: String| {
            line.split_once(": ")
                .map(|(name, value)| (name.to_lowercase(), value.into()))
        };
        let mut request = WebRequest {
            path,
            body: String::new(),
            headers: lines.map_while(header).collect(),
        };
        let length = request
            .header("content-length")
            .map_or(Some(0), |length| length.parse().ok())?;
        reader.take(length).read_to_string(&mut request.body).ok()?;
        Some(request)
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }
}

impl WebReply {
    pub fn ok(body: impl Into<Vec<u8>>) -> WebReply {
        WebReply {
            status: 200,
            headers: String::new(),
            body: body.into(),
        }
    }

    pub fn status(status: u16) -> WebReply {
        WebReply {
            status,
            ..WebReply::ok("")
        }
    }

    pub fn redirect(location: &str) -> WebReply {
        WebReply::status(302).header("location", location)
    }

    /// A `content-length` given here stands in for the true one.
    pub fn header(mut self, name: &str, value: &str) -> WebReply {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    fn write(mut self, stream: &mut impl Write) -> io::Result<()> {
        if !self.headers.contains("content-length") {
            self.headers += &format!("content-length: {}\r\n", self.body.len());
        }
        stream.write_all(
            format!(
                "HTTP/1.1 {} X\r\nconnection: close\r\n{}\r\n",
                self.status, self.headers
            )
            .as_bytes(),
        )?;
        stream.write_all(&self.body)
    }
}
