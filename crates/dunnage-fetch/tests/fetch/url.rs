use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use dunnage_testkit::{WebReply, WebServer};
use flate2::{Compression, write::GzEncoder};

use crate::support::{BASIC, Home, PASSWORD, assert_fails, is_rerun, said};

fn get(url: &str) -> Result<String, String> {
    dunnage_fetch::url(url)
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .map_err(said)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_url_is_sent_as_it_is_meant() {
    let server = WebServer::start(|request| {
        WebReply::ok(gzip(request.path.as_bytes())).header("content-encoding", "gzip")
    });
    assert_eq!(
        get(&server.url("/my app/ü%2F.yaml?a=b c#part")).unwrap(),
        "/my%20app/%C3%BC%2F.yaml?a=b%20c"
    );
    assert_eq!(
        get(&server.url("/a\r\nhost: b")).unwrap(),
        "/a%0D%0Ahost:%20b"
    );
}

#[test]
fn credentials_follow_redirects_within_their_origin_alone() {
    let elsewhere = WebServer::start(|_| WebReply::ok("found"));
    let away = elsewhere.url("/c");
    let server = WebServer::start(move |request| {
        WebReply::redirect(if request.path == "/a" { "b" } else { &away })
    });
    assert_eq!(
        get(&format!("http://me:{PASSWORD}@{}/a", server.host())).unwrap(),
        "found"
    );
    let requests = [server.take_requests(), elsewhere.take_requests()].concat();
    let seen: Vec<_> = requests
        .iter()
        .map(|request| (request.path.as_str(), request.header("authorization")))
        .collect();
    assert_eq!(
        seen,
        [("/a", Some(BASIC)), ("/b", Some(BASIC)), ("/c", None)]
    );
}

#[test]
fn failures_name_their_cause_and_no_secret() {
    let server = WebServer::start(|request| match request.path.split('?').next().unwrap() {
        "/loop" => WebReply::redirect("/loop"),
        "/file" => WebReply::redirect("file:///nowhere"),
        "/short" => WebReply::ok("a: 1").header("content-length", "100"),
        "/huge" => WebReply::ok("").header("content-length", "70000000"),
        "/bomb" => {
            WebReply::ok(gzip(&[b' '; 1 << 20]).repeat(65)).header("content-encoding", "gzip")
        }
        _ => WebReply::status(404),
    });
    for (path, words) in [
        ("/absent", "/absent: the server says 404 Not Found"),
        ("/loop", "redirects more than 10 times"),
        ("/file", "not a valid http or https URL"),
        ("/short", "broke off"),
        ("/huge", "source size limit of 64 MiB"),
        ("/bomb", "source size limit of 64 MiB"),
    ] {
        assert_fails(
            get(&format!(
                "http://me:{PASSWORD}@{}{path}?token={PASSWORD}",
                server.host()
            )),
            words,
        );
    }
    assert_fails(
        get(&format!("http://me:{PASSWORD}/x@{}/", server.host())),
        "percent-encode",
    );
}

#[test]
fn a_busy_server_is_asked_again() {
    let count = AtomicUsize::new(0);
    let server = WebServer::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        1 => WebReply::ok("now"),
        _ => WebReply::status(503),
    });
    assert_eq!(get(&server.url("/")).unwrap(), "now");
    assert_fails(get(&server.url("/")), "503 Service Unavailable");
    assert_eq!(server.take_requests().len(), 2 + 3);
}

#[test]
fn a_server_that_says_when_to_come_back_gets_more_tries() {
    let count = AtomicUsize::new(0);
    let server = WebServer::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0..3 => WebReply::status(429).header("retry-after", "0"),
        3 => WebReply::status(503)
            .header("date", "Mon, 01 Jan 2001 00:00:00 GMT")
            .header("retry-after", "Mon, 01 Jan 2001 00:00:00 GMT"),
        4 => WebReply::ok("now"),
        _ => WebReply::status(429).header("retry-after", "3600"),
    });
    assert_eq!(get(&server.url("/")).unwrap(), "now");
    assert_fails(get(&server.url("/")), "429 Too Many Requests");
    assert_eq!(server.take_requests().len(), 5 + 1);
}

#[test]
fn a_proxy_is_asked_for_a_tunnel() {
    if is_rerun() {
        return assert_fails(
            get("https://charts.invalid/a.yaml"),
            "through the proxy 127.0.0.1:",
        );
    }
    let proxy = WebServer::start(|_| WebReply::status(403));
    Home::new().rerun(&[
        (
            "HTTPS_PROXY",
            &format!("http://me:{PASSWORD}@{}", proxy.host()),
        ),
        ("NO_PROXY", "other.invalid"),
    ]);
    let request = proxy.take_requests().remove(0);
    assert_eq!(
        (request.path.as_str(), request.header("proxy-authorization")),
        ("charts.invalid:443", Some(BASIC))
    );
}
