"""`helm.v3.Release`, which takes turns with Helm."""

import json
import subprocess

from harness import FIXTURES, Stack
from test_charts import hooks_run


def helm(stack: Stack, *arguments: str) -> str:
    return subprocess.check_output(["helm", *arguments], cwd=stack.folder, env=stack.environment, text=True)


def test_a_release_is_imported_upgraded_and_uninstalled(stack: Stack) -> None:
    helm(stack, "install", "plain", "./plain-chart", "--set=size=1")
    account = stack.folder / "plain-chart" / "templates" / "account.yaml"
    account.write_text(account.read_text() + "unknown: 1\n")
    stack.write("""
        from pulumi_dunnage.helm.v3 import Release, ReleaseArgs

        opts = Options(import_=f"{NS}/plain" if "IMPORT" in os.environ else None)
        lenient = {"disable_openapi_validation": True}
        plain = Release("plain", ReleaseArgs(name="plain", chart="./plain-chart", values={"size": 1}, **lenient), opts)
        values = {"token": pulumi.Output.secret("marker-one"), "mistake": "MISTAKE" in os.environ}
        files = [pulumi.StringAsset("replicas: 2")]
        shop = Release("shop", name="shop", chart="./chart", values=values, value_yaml_files=files)
        pulumi.export("revisions", [plain.status.revision, shop.status.revision])
        pulumi.export("names", shop.resource_names["Deployment.apps/apps/v1"])
    """)
    shown = stack.run("preview", fails=True, MISTAKE="")
    assert "web.yaml:13:1" in shown
    shown += stack.up(fails=True)
    assert f"the release {stack.namespace}/plain already exists" in shown
    shown += stack.run("up", "--yes", "--skip-preview", "--diff", IMPORT="") + stack.state_file.read_text()
    assert "marker-one" not in shown
    assert stack.outputs()["revisions"] == [1, 1] and stack.outputs()["names"][0].endswith("shop")
    assert hooks_run(stack) == {"pre-install": "1", "post-install": "1"}
    assert json.loads(helm(stack, "get", "values", "shop", "-ojson"))["replicas"] == 2

    # What Helm sets is drift, and an edit to a chart's files is a change.
    helm(stack, "upgrade", "plain", str(FIXTURES / "plain-chart"), "--set=size=2")
    stack.refresh()
    assert stack.preview() == {"update Release plain"}
    assert "this is left out" in stack.last_preview
    template = stack.folder / "chart" / "templates" / "web.yaml"
    template.write_text(template.read_text().replace("web:1", "web:2"))
    stack.up()
    assert stack.outputs()["revisions"] == [3, 2]
    stack.destroy()
    assert helm(stack, "list", "--short") == "" and stack.names("deployment") == set()
