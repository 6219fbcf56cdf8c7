"""What the server's dry run decides, and what it cannot."""

import base64
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import Stack


class AddsImage(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["content-length"])))
        patch = json.dumps([{"op": "add", "path": "/spec/containers/0/image", "value": "injected"}])
        response = {"uid": review["request"]["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = base64.b64encode(patch.encode()).decode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": response}).encode())


@contextmanager
def image_webhook(stack: Stack) -> Iterator[None]:
    """A mutating webhook for the Pods of the stack's namespace. It borrows the API server's certificate."""
    authority = Path(json.loads(stack.kubeconfig.read_text())["clusters"][0]["cluster"]["certificate-authority"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority.with_name("server.crt"), authority.with_name("server.key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), AddsImage) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bundle = base64.b64encode(authority.read_bytes()).decode()
        webhook = {
            "name": "images.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": bundle},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": stack.namespace}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        }
        head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
        configuration = json.dumps(head | {"metadata": {"name": stack.namespace}, "webhooks": [webhook]})
        stack.kubectl("create", "-f-", text=configuration)
        try:
            yield
        finally:
            stack.kubectl("delete", "-f-", text=configuration)
            server.shutdown()


def test_a_webhook_may_fill_what_a_check_misses(stack: Stack) -> None:
    stack.write("""
        spec = {"containers": [{"name": "a"}]}
        k8s.core.v1.Pod("typed", metadata={"name": "typed"}, spec=spec)
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "listed"}, "spec": spec}
        k8s.yaml.v2.ConfigGroup("group", objs=[pod])
    """)
    assert "error[missing-field]" in stack.run("preview", fails=True)
    with image_webhook(stack):
        stack.run("up", "--yes")
    assert stack.kubectl("get", "pods", "-ojsonpath={.items[*].spec.containers[*].image}") == "injected injected"


def test_a_preview_allows_for_a_changing_crd_and_for_credentials_that_only_read(stack: Stack) -> None:
    stack.write("""
        group, sizes = f"{NS}.example.com", os.environ["SIZES"].split()
        schema = {"type": "object", "properties": {"spec": {"type": "string", "enum": sizes}}}
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        names = {"kind": "Cup", "plural": "cups"}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        k8s.apiextensions.v1.CustomResourceDefinition("crd", metadata={"name": f"cups.{group}"}, spec=spec)
        k8s.apiextensions.CustomResource("cup", f"{group}/v1", "Cup", os.environ["SIZE"])
    """)
    stack.up(SIZES="small medium", SIZE="small")
    assert stack.preview(SIZES="small large", SIZE="large") == {"update CustomResourceDefinition crd", "update Cup cup"}
    # The CRD that is on the cluster would still take it.
    assert "error[invalid-value]" in stack.run("preview", fails=True, SIZES="small large", SIZE="medium")

    stack.kubectl("create", "role", "reader", "--verb=get", f"--resource=cups.{stack.namespace}.example.com")
    stack.kubectl("create", "rolebinding", "reader", "--role=reader", "--user=viewer")
    stack.kubectl("config", "use-context", "viewer")
    assert stack.preview(SIZES="small medium", SIZE="medium") == {"update Cup cup"}
    assert "no permission" in stack.last_preview
