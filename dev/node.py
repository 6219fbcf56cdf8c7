"""A Node whose kubelet serves only logs, on loopback. A container's log is its Pod's annotation `log`."""

import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from dev import DevError
from dev.api import CONNECTION_ERRORS, Api, Json

NAME = "small"
CAPACITY = {"cpu": "1", "memory": "1Gi", "pods": "100"}
# The controller manager taints a Node that has been silent for 50 s.
HEARTBEAT_SECONDS = 10


@contextmanager
def running_node(connect: Callable[[], Api], folder: Path) -> Iterator[None]:
    """`folder` holds the control plane's certificates."""

    class Logs(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            namespace, name = url.path.split("/")[2:4]
            pod = connect().get(f"/api/v1/namespaces/{namespace}/pods/{name}")
            lines = pod["metadata"].get("annotations", {}).get("log", "").splitlines(keepends=True)
            tail = int(parse_qs(url.query).get("tailLines", ["0"])[0])
            self.send_response(200)
            self.end_headers()
            self.wfile.write("".join(lines[-tail:]).encode())

        def log_message(self, *_: object) -> None:
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Logs) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        api, stop = connect(), threading.Event()
        node = {"metadata": {"name": NAME}, "status": _status(server.server_port)}
        code, reply = api.send("POST", "/api/v1/nodes", node)
        if code != 201:
            raise DevError(f"the Node was refused: {reply.get('message')}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        threading.Thread(target=_beat, args=(api, server.server_port, stop), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            server.shutdown()


def _beat(api: Api, port: int, stop: threading.Event) -> None:
    while not stop.wait(HEARTBEAT_SECONDS):
        with suppress(*CONNECTION_ERRORS):
            api.send("PATCH", f"/api/v1/nodes/{NAME}/status", {"status": _status(port)}, "merge-patch+json")


def _status(port: int) -> Json:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "capacity": CAPACITY,
        "allocatable": CAPACITY,
        "conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": now}],
    }
