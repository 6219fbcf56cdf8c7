"""Servers on loopback for kubeconfigs.rs. It makes certificates, prints the ports, and runs until its input ends.

An API server refuses each request with a message that says who seems to have sent it, so any client shows that.
"""

import base64
import json
import select
import socket
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote

NEW_KEY = "-config empty.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
NAMES = "-addext subjectAltName=IP:127.0.0.1,DNS:cluster.invalid"
SIGNED = "-CA ca.crt -CAkey ca.key"
ports: dict[str, int] = {}
refreshes = 0


def issue(name: str, options: str) -> None:
    command = f"openssl req {NEW_KEY} -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
    subprocess.run(command.split(), check=True, capture_output=True)


def relay(near: socket.socket, far: socket.socket) -> None:
    while True:
        source = select.select([near, far], [], [])[0][0]
        if not (data := source.recv(1 << 16)):
            return
        (far if source is near else near).sendall(data)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def reply(self, code: int, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        if self.path == "/.well-known/openid-configuration":
            return self.reply(200, {"token_endpoint": f"https://127.0.0.1:{ports['api']}/token"})
        seen = [self.path.partition("/api")[0], self.headers["Authorization"], self.headers["Proxy-Authorization"]]
        if isinstance(self.connection, ssl.SSLSocket) and (certificate := self.connection.getpeercert()):
            seen.append(f"certificate {dict(certificate['subject'][0])['commonName']}")
        headers = sorted((unquote(name).lower(), value) for name, value in self.headers.items())
        seen += [f"{name} {value}" for name, value in headers if name.startswith("impersonate-")]
        message = f"saw[{', '.join(filter(None, seen))}]"
        self.reply(403, {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403, "message": message})

    def do_POST(self) -> None:
        """An identity provider that takes each refresh token once, and wants the client named in the form."""
        global refreshes
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if form.get("client_id") != ["cli"] or form["refresh_token"] != [f"refresh+{refreshes}"]:
            return self.reply(400, {"error": "invalid_grant"})
        refreshes += 1
        claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) + 3600}).encode()).decode()
        token = f"fresh{refreshes}.{claims.rstrip('=')}.signature"
        self.reply(200, {"access_token": "unused", "id_token": token, "refresh_token": f"refresh+{refreshes}"})

    def do_CONNECT(self) -> None:
        """A proxy that leads to the API server, whatever it is asked for."""
        if self.headers["Proxy-Authorization"] != "Basic bWU6cEBzcw==":
            return self.reply(407, {})
        self.send_response(200)
        self.end_headers()
        relay(self.connection, socket.create_connection(("127.0.0.1", ports["api"])))


class Socks(Handler):
    def handle(self) -> None:
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.rfile.read(self.rfile.read(5)[4] + 2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        relay(self.connection, socket.create_connection(("127.0.0.1", ports["api"])))


def serve(name: str, certificate: str = "", handler: type[Handler] = Handler) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.handle_error = lambda *_: None  # type: ignore[method-assign]
    if certificate:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(f"{certificate}.crt", f"{certificate}.key")
        tls.load_verify_locations("ca.crt")
        tls.verify_mode = ssl.CERT_OPTIONAL
        if name == "ancient":
            tls.maximum_version = ssl.TLSVersion.TLSv1_2
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    ports[name] = server.server_port
    threading.Thread(target=server.serve_forever, daemon=True).start()


Path("empty.cnf").write_text("[req]\ndistinguished_name=name\n[name]\n")
issue("ca", f"-x509 -addext basicConstraints=CA:TRUE {NAMES}")
issue("stranger", "-x509 -addext basicConstraints=CA:TRUE")
issue("leaf", f"-x509 {SIGNED} {NAMES}")
issue("marked", f"-x509 {SIGNED} -addext basicConstraints=CA:TRUE {NAMES}")
issue("v1", f"-x509v1 {SIGNED}")
for listener, shown in [("api", "leaf"), ("selfsigned", "ca"), ("marked", "marked"), ("ancient", "v1"), ("plain", "")]:
    serve(listener, shown)
serve("socks", handler=Socks)
print(json.dumps(ports), flush=True)
sys.stdin.read()
