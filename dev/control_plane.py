"""A real etcd, kube-apiserver and kube-controller-manager on loopback, with all their state in a temporary folder."""

import json
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from dev import DevError, certificates, node, pods, processes
from dev.api import CONNECTION_ERRORS, Api

START_SECONDS = 180

# Each user's token is its name. Only `admin` may do anything until a test binds a role.
GROUPS = {"admin": "system:masters", "tenant": "tenants", "viewer": "viewers"}


class ControlPlane:
    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.port, self._etcd_port, self._peer_port = _free_ports(3)
        self._cleanup = cleanup
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def api(self) -> Api:
        return Api(self.port, self.folder / "ca.crt")

    def raise_if_stopped(self) -> None:
        for name, process in self._running.items():
            if process.poll() is not None:
                raise DevError(f"{name} stopped:\n{self._end_of_log(name)}")

    def start_server(self, prefix: Path, server_prefix: Path, flags: Sequence[str]) -> None:
        certificates.generate(self.folder, prefix)
        self._write_credentials()
        etcd = f"http://127.0.0.1:{self._etcd_port}"
        self._start(
            prefix / "bin" / "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{self._peer_port}",
        )
        self._start_server = partial(
            self._start,
            server_prefix / "bin" / "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged=true",
            # The `kubernetes` Service may not have a loopback endpoint.
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            # Without this the server would dial a webhook's cluster IP, which is some other machine's address here.
            "--enable-aggregator-routing=true",
            *flags,
        )
        self._start_server()
        self._wait_for("kube-apiserver", "/readyz")
        self._wait_for("kube-apiserver", "/api/v1/namespaces/default")

    def start_controllers(self, prefix: Path) -> None:
        self._start(
            prefix / "bin" / "kube-controller-manager",
            "--kubeconfig=kubeconfig",
            "--service-account-private-key-file=accounts.key",
            "--root-ca-file=ca.crt",
            "--leader-elect=false",
            "--secure-port=0",
            # Tests run side by side, and would queue behind the default of 20 requests a second.
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        )
        self._wait_for("kube-controller-manager", "/api/v1/namespaces/default/serviceaccounts/default")

    def start_node(self, prefix: Path) -> None:
        """Adds the real scheduler, and a Node for it to choose."""
        flags = ["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"]
        self._start(prefix / "bin" / "kube-scheduler", *flags)
        self._cleanup.enter_context(node.running_node(self.api, self.folder))

    def mark_pods(self, watch: str) -> None:
        stop = threading.Event()
        self._cleanup.callback(stop.set)
        threading.Thread(target=pods.mark_pods, args=(self.api(), watch, stop), daemon=True).start()

    def restart_server(self) -> None:
        """Kills the API server, and starts it again at the same address."""
        server = self._running["kube-apiserver"]
        server.kill()
        server.wait()
        self._start_server()
        self._wait_for("kube-apiserver", "/readyz")

    def _write_credentials(self) -> None:
        (self.folder / "tokens.csv").write_text("".join(f"{user},{user},{user},{GROUPS[user]}\n" for user in GROUPS))
        users = {user: {"token": user} for user in GROUPS}
        users["certified"] = {
            "client-certificate": str(self.folder / "client.crt"),
            "client-key": str(self.folder / "client.key"),
        }
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.folder / "ca.crt")}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "admin",
            "clusters": [{"name": "loopback", "cluster": server}],
            "contexts": [{"name": user, "context": {"cluster": "loopback", "user": user}} for user in users],
            "users": [{"name": user, "user": credentials} for user, credentials in users.items()],
        }
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(json.dumps(kubeconfig, indent=2))

    def _start(self, program: Path, *flags: str) -> None:
        with (self.folder / f"{program.name}.log").open("wb") as log:
            process = processes.started([program, *flags], folder=self.folder, output=log)
            self._running[program.name] = self._cleanup.enter_context(process)

    def _wait_for(self, name: str, path: str) -> None:
        api, deadline = self.api(), time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.raise_if_stopped()
            with suppress(*CONNECTION_ERRORS):
                if api.send("GET", path)[0] == 200:
                    return
            time.sleep(0.2)
        raise DevError(f"{name} was not ready in {START_SECONDS} s:\n{self._end_of_log(name)}")

    def _end_of_log(self, name: str) -> str:
        return "\n".join((self.folder / f"{name}.log").read_text(errors="replace").splitlines()[-15:])


@contextmanager
def running_server(prefix: Path, server_prefix: Path, flags: Sequence[str] = ()) -> Iterator[ControlPlane]:
    """An API server from `server_prefix`, with no controllers."""
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dunnage-cluster-"))
        plane = ControlPlane(Path(folder), cleanup)
        plane.start_server(prefix, server_prefix, flags)
        yield plane


@contextmanager
def running_cluster(prefix: Path, *, with_node: bool = False) -> Iterator[ControlPlane]:
    with running_server(prefix, prefix) as plane:
        plane.start_controllers(prefix)
        if with_node:
            plane.start_node(prefix)
        plane.mark_pods(pods.SCHEDULED_PODS if with_node else pods.PENDING_PODS)
        yield plane


def _free_ports(count: int) -> list[int]:
    """Holds each port until all are chosen, so that they differ."""
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
