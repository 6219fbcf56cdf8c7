"""Takes a copy of examples/shop through its whole life. Each step must do what it says, or the demo fails."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from dev import ROOT, DevError, processes, tools
from dev.control_plane import running_cluster
from dev.program import debug_build

RELEASE = "--name shop -n default"


def run() -> None:
    prefix = tools.ensure()
    program = _build()
    with tempfile.TemporaryDirectory(prefix="dunnage-demo-") as scratch:
        demo = _Demo(Path(scratch), {"dunnage": program, "kubectl": prefix / "bin" / "kubectl"})
        _check(demo)
        demo.say(
            "Start etcd, kube-apiserver and kube-controller-manager. With no nodes, Pods are only marked as ready."
        )
        with running_cluster(prefix) as plane:
            demo.environment["KUBECONFIG"] = str(plane.kubeconfig)
            _apply(demo)
            _edit(demo)
            _destroy(demo)
    print("\nThe demo is over, and the control plane has stopped.")


def _build() -> Path:
    processes.run_or_fail(["cargo", "build", "--locked", "--package", "dunnage"])
    return debug_build()


class _Demo:
    def __init__(self, folder: Path, programs: dict[str, Path]) -> None:
        self._folder, self._programs = folder, programs
        shutil.copytree(ROOT / "examples" / "shop", folder / "shop")
        # Nothing of the developer's is read: no kubeconfig, no cache and no proxy.
        self.environment = {"HOME": str(folder), "DUNNAGE_CACHE_DIR": str(folder / "cache")}

    def say(self, text: str) -> None:
        print(f"\n# {text}", flush=True)

    def replace(self, name: str, old: str, new: str) -> None:
        file = self._folder / "shop" / name
        if old not in file.read_text():
            raise DevError(f"examples/shop/{name} no longer holds `{old}`")
        file.write_text(file.read_text().replace(old, new))

    def remove(self, name: str) -> None:
        (self._folder / "shop" / name).unlink()

    def run(self, command: str, status: int = 0, shows: Sequence[str] = (), hides: Sequence[str] = ()) -> None:
        print(f"$ {command}", flush=True)
        program, *arguments = shlex.split(command)
        with tempfile.TemporaryFile() as log:
            with processes.started([self._programs[program], *arguments], self.environment, self._folder, log) as child:
                ended = child.wait()
            log.seek(0)
            output = log.read().decode(errors="replace")
        print(output.rstrip(), flush=True)
        if ended != status:
            raise DevError(f"`{command}` ended with status {ended}, not {status}")
        if lacking := [text for text in shows if text not in output]:
            raise DevError(f"`{command}` did not show {lacking}")
        if shown := [text for text in hides if text in output]:
            raise DevError(f"`{command}` showed {shown}")


def _check(demo: _Demo) -> None:
    slips = [("deployment.yaml", "replicas:", "replica:"), ("service.yaml", "targetPort: http", 'targetPort: "80"')]
    demo.say("Make two mistakes in the example. A check finds both, with no cluster.")
    for name, right, wrong in slips:
        demo.replace(name, right, wrong)
    demo.run("dunnage check shop", 1, ["deployment.yaml:6", "did you mean `replicas`?", "service.yaml:10"])
    demo.say("Mend them.")
    for name, right, wrong in slips:
        demo.replace(name, wrong, right)
    demo.run("dunnage check shop", shows=["4 objects: 0 errors"])


def _apply(demo: _Demo) -> None:
    demo.say("A plan shows what an apply would do, and writes nothing.")
    demo.run(f"dunnage plan shop {RELEASE}", shows=["Deployment", "Service", "ConfigMap", "Secret"])
    demo.run("kubectl get deployments,secrets", shows=["No resources found"])
    demo.say("An apply waits until everything is ready. After it, a plan shows nothing.")
    demo.run(f"dunnage apply shop {RELEASE} --yes")
    demo.run("kubectl get deployment shop", shows=["2/2"])
    demo.run(f"dunnage plan shop {RELEASE} --detailed-exitcode")


def _edit(demo: _Demo) -> None:
    demo.say("Ask for 3 replicas, change the password and delete service.yaml. The plan never shows a Secret's values.")
    demo.replace("deployment.yaml", "replicas: 2", "replicas: 3")
    demo.replace("config.yaml", "first-password", "second-password")
    demo.remove("service.yaml")
    secrets = ["first-password", "second-password"]
    demo.run(f"dunnage apply shop {RELEASE} --yes", shows=["spec.replicas", "password", "Service"], hides=secrets)
    demo.run("kubectl get deployments,services", shows=["3/3"], hides=["service/shop"])


def _destroy(demo: _Demo) -> None:
    demo.say("Destroy the release.")
    demo.run(f"dunnage destroy {RELEASE} --yes")
    demo.run("kubectl get deployments,secrets", shows=["No resources found"])
