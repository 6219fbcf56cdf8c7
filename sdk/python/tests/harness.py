"""Runs programs under the real Pulumi CLI, with a file backend, against the test cluster."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

FIXTURES = Path(__file__).parent / "fixtures"
ADVICE = "run the tests with `python3 -m dev test`, which installs the tools and starts a control plane"
# Each program has these. `NS` is the test's own namespace, which is also that of its kubeconfig's context.
PRELUDE = 'import os, pulumi, {package} as k8s; NS = os.environ["NS"]; Options = pulumi.ResourceOptions'


class Stack:
    def __init__(self, folder: Path, namespace: str) -> None:
        assert shutil.which("pulumi") and os.environ.get("DUNNAGE_TEST_KUBECONFIG"), ADVICE
        self.folder, self.namespace = folder, namespace
        # The package that programs import, and the command that runs them.
        self.package, self.host = "pulumi_dunnage", ["pulumi"]
        self.kubeconfig = folder / "kubeconfig"
        config = json.loads(Path(os.environ["DUNNAGE_TEST_KUBECONFIG"]).read_text())
        for context in config["contexts"]:
            context["context"]["namespace"] = namespace
        self.kubeconfig.write_text(json.dumps(config))
        shutil.copytree(FIXTURES, folder, dirs_exist_ok=True)
        # The virtualenv is named, and not activated.
        runtime = {"name": "python", "options": {"virtualenv": sys.prefix}}
        (folder / "Pulumi.yaml").write_text(json.dumps({"name": "test", "runtime": runtime}))
        self.environment = os.environ | {
            "NS": namespace,
            "KUBECONFIG": str(self.kubeconfig),
            "PULUMI_HOME": str(folder / "home"),
            "PULUMI_BACKEND_URL": f"file://{folder}",
            "PULUMI_CONFIG_PASSPHRASE": "test",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        }
        self.run("stack", "init", "dev")

    def write(self, program: str) -> None:
        """The program's first line is line 2 of the file."""
        (self.folder / "__main__.py").write_text(PRELUDE.format(package=self.package) + textwrap.dedent(program))

    def configure(self, settings: dict[str, object]) -> None:
        file = self.folder / "Pulumi.dev.yaml"
        salt = next(line for line in file.read_text().splitlines() if line.startswith("encryptionsalt"))
        file.write_text(f"{salt}\nconfig: {json.dumps(settings)}\n")

    def run(self, *arguments: str, fails: bool = False, **variables: str) -> str:
        """Gives all that Pulumi printed. The keyword arguments are environment variables."""
        command = [*(self.host if arguments[0] in ("preview", "up") else ["pulumi"]), *arguments, "--non-interactive"]
        environment = self.environment | variables
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=400)
        output = done.stdout + done.stderr
        assert (done.returncode != 0) == fails, output
        assert "Traceback" not in output and "panicked" not in output, output
        return output

    def up(self, fails: bool = False, **variables: str) -> str:
        return self.run("up", "--yes", "--skip-preview", fails=fails, **variables)

    def refresh(self) -> str:
        return self.run("refresh", "--yes", "--skip-preview")

    def destroy(self) -> str:
        return self.run("destroy", "--yes", "--skip-preview")

    def preview(self, **variables: str) -> set[str]:
        """The changes to objects, such as `update Deployment web`. `self.last_preview` has all the rest."""
        self.last_preview = self.run("preview", "--json", fails=False, **variables)
        steps = json.JSONDecoder().raw_decode(self.last_preview)[0]["steps"]
        changes = {(step["op"], *step["urn"].split("::", 3)[2:]) for step in steps}
        return {
            f"{op} {type_.rpartition(':')[2]} {name}"
            for op, type_, name in changes
            if op in ("create", "update", "replace", "delete") and not type_.startswith("pulumi:")
            if not type_.endswith((":Ready", ":ChartRecord"))
        }

    @property
    def state_file(self) -> Path:
        return self.folder / ".pulumi" / "stacks" / "test" / "dev.json"

    def resources(self) -> list[Any]:
        return list(json.loads(self.state_file.read_text())["checkpoint"]["latest"]["resources"])

    def outputs(self) -> Any:
        return self.resources()[0]["outputs"]

    def load(self, deployment: object) -> None:
        (self.folder / "loaded.json").write_text(json.dumps({"version": 3, "deployment": deployment}))
        self.run("stack", "import", "--force", "--file", "loaded.json")

    def dunnage(self, *arguments: str) -> str:
        program = Path(sys.prefix, "bin", "dunnage")
        return subprocess.check_output([program, *arguments], cwd=self.folder, env=self.environment, text=True)

    def kubectl(self, *arguments: str, text: str = "") -> str:
        command = ["kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}", *arguments]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def live(self, kind: str, name: str) -> Any:
        """None if it does not exist."""
        return json.loads(self.kubectl("get", kind, name, "--ignore-not-found", "-ojson") or "null")

    def names(self, kind: str) -> set[str]:
        names = self.kubectl("get", kind, "-ojsonpath={.items[*].metadata.name}").split()
        return set(names) - {"kube-root-ca.crt"}
