"""Programs on the unmodified SDKs of pulumi-kubernetes, with dunnage as their plugin."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import FIXTURES, Stack
from test_charts import hooks_run
from test_clusters import MANAGER, FormerStack, rendered
from test_releases import helm


@pytest.fixture
def switched(stack: Stack) -> Iterator[Stack]:
    """A project that has been switched, and whose Python programs import pulumi_kubernetes."""
    stack.package = "pulumi_kubernetes"
    assert "To go back" in stack.dunnage("setup", "pulumi", "--project", ".")
    project = json.loads((stack.folder / "Pulumi.yaml").read_text())
    assert project["plugins"] == {"providers": [{"name": "kubernetes", "path": ".dunnage"}]}
    yield stack
    shutil.rmtree(stack.folder / ".dunnage")


def use_node(stack: Stack, program: str) -> None:
    prefix = Path(os.environ["DUNNAGE_TEST_NODE"])
    stack.host = [str(prefix / "bin" / "node"), "driver.mjs"]
    stack.environment["NODE_PATH"] = str(prefix / "node_modules")
    prelude = 'const k8s = require("@pulumi/kubernetes"), pulumi = require("@pulumi/pulumi"), env = process.env;'
    (stack.folder / "index.js").write_text(prelude + program)


def stored(stack: Stack, type_: str) -> Any:
    return next(resource for resource in stack.resources() if resource["type"].endswith(type_))


def test_components_are_constructed_for_node(switched: Stack) -> None:
    stack = switched
    use_node(
        stack,
        """
        const values = {greeting: env.GREETING, token: pulumi.secret("marker-one"), mistake: !!env.MISTAKE};
        const valueYamlFiles = [new pulumi.asset.StringAsset("replicas: 2")];
        const mend = ({props: {type, ...props}, opts}) =>
            props.kind == "ConfigMap" && env.MISTAKE == "mended" ? {props, opts} : undefined;
        const chart = new k8s.helm.v4.Chart("shop", {chart: "chart", values, valueYamlFiles}, {transforms: [mend]});
        // A new name makes it a new object, whose UID a preview cannot know.
        const anchor = new k8s.core.v1.ServiceAccount("anchor", {metadata: {name: env.ANCHOR ?? "first"}});
        const files = anchor.metadata.uid.apply(() => ["a*.yaml"]);
        const app = new k8s.yaml.v2.ConfigGroup("app", {files}, {dependsOn: [chart]});
        const provider = new k8s.Provider("files", {renderYamlToDirectory: "out", namespace: "paper"});
        new k8s.kustomize.v2.Directory("built", {directory: "overlay"}, {provider});
        exports.kinds = app.resources.apply(found => pulumi.all(found.map(resource => resource.kind)));
        """,
    )
    hooks = stack.folder / "chart" / "templates" / "hooks.yaml"
    hooks.write_text(hooks.read_text() + "unknown: 1\n")
    shown = stack.up(fails=True, GREETING="hi", MISTAKE="yes")
    assert "web.yaml:13:1" in shown and "node_modules" not in shown and hooks_run(stack) == {}
    stack.environment["MISTAKE"] = "mended"
    shown = stack.run("up", "--yes", "--skip-preview", "--diff", GREETING="hi") + stack.state_file.read_text()
    assert "has no field `unknown`; this is left out" in shown
    assert "marker-one" not in shown.lower() and "expected to have version" not in shown
    assert hooks_run(stack) == {"pre-install": "1", "post-install": "1"}
    assert sorted(stack.outputs()["kinds"]) == ["ConfigMap", "Service"]
    assert stack.live("deployment", "shop")["status"]["availableReplicas"] == 2
    assert "colour: blue" in (stack.folder / "out/1-manifest/v1-configmap-paper-built-settings.yaml").read_text()
    step = stored(stack, ":ChartRecord")["outputs"]
    assert (step["apiVersion"], step["metadata"]["name"]) == ("dunnage.invalid/v1", "shop")
    password = stack.live("secret", "shop-login")["data"]

    assert stack.preview(GREETING="hi", ANCHOR="second") == {"replace ServiceAccount anchor"}
    assert "may change or delete them" in stack.last_preview
    stack.up(GREETING="bye")
    assert hooks_run(stack)["post-upgrade"] == "2"
    assert stack.live("secret", "shop-login")["data"] == password
    stack.destroy()
    assert "post-delete" in hooks_run(stack)
    assert stack.names("service") == stack.names("secret") == set()
    assert not list((stack.folder / "out").glob("*/*"))


def test_a_stack_carries_on_from_the_state_of_upstreams_plugin(switched: Stack) -> None:
    stack, home = switched, switched.namespace
    former = FormerStack(stack)
    provider = former.provider("default_4_34_2")
    file = former.add("kubernetes:yaml:ConfigFile", "app")
    for manifest in rendered(stack, "app.yaml"):
        former.object(manifest["metadata"]["name"], manifest, provider, file)
    chart = former.add("kubernetes:helm.sh/v4:Chart", "plain")
    for manifest in rendered(stack, "plain-chart", "--name=plain"):
        former.object(f"plain:{home}/plain", manifest, provider, chart)
    former.patch("extra", "settings", {"extra": "kept"}, provider)
    stack.load({"resources": former.resources})
    stack.write("""
        k8s.yaml.ConfigFile("app", "app.yaml")
        k8s.helm.v4.Chart("plain", chart="plain-chart")
        if "UNPATCHED" not in os.environ:
            k8s.core.v1.ConfigMapPatch("extra", metadata={"name": "settings"}, data={"extra": "kept"})
        if "NEW" in os.environ:
            local = k8s.helm.v3.LocalChartOpts("chart", namespace=NS)
            login = k8s.helm.v3.Chart("shop", local).get_resource("v1/Secret", "shop-login", NS)
            pulumi.export("uid", login.metadata.apply(lambda metadata: metadata["uid"]))
    """)
    stack.run("preview", "--expect-no-changes")

    file = stack.folder / "app.yaml"
    file.write_text(file.read_text().replace("colour", "shade"))
    stack.run("up", "--yes", NEW="")
    assert stack.live("configmap", "settings")["data"] == {"shade": "blue", "extra": "kept"}
    assert stack.outputs() == {"uid": stack.live("secret", "shop-login")["metadata"]["uid"]}
    settings = next(resource for resource in stack.resources() if resource["urn"].endswith("ConfigMap::settings"))
    outputs = settings["outputs"]
    assert (outputs["__fieldManager"], outputs["__initialApiVersion"]) == (MANAGER, "v1")
    assert outputs["__inputs"] == settings["inputs"] and settings["inputs"]["metadata"]["namespace"] == home
    # The chart's password stays, though this component keeps no record.
    assert stack.preview(NEW="", UNPATCHED="") == {"delete ConfigMapPatch extra"}
    stack.up(UNPATCHED="")
    assert stack.live("configmap", "settings")["data"] == {"shade": "blue"}


def test_a_switch_replaces_strips_and_exposes_nothing(switched: Stack) -> None:
    stack, former = switched, FormerStack(switched)
    provider = former.provider("default_4_34_2")

    def add(name: str, kind: str, metadata: dict[str, object], **fields: object) -> Any:
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": metadata | {"namespace": stack.namespace}}
        former.object(name, manifest | fields, provider)
        return former.resources[-1]

    add("login", "Secret", {"name": "login-1", "annotations": {"pulumi.com/autonamed": "true"}}, data={"k": "dg=="})
    drawn = add("drawn", "ConfigMap", {"name": "old-1", "generateName": "old-"})
    drawn["inputs"]["metadata"].pop("name")
    add("bare", "ConfigMap", {"name": "bare"})
    stack.kubectl("label", "configmap", "bare", "theirs=kept", "--field-manager=helm")
    # These two have one manager.
    for name in ("twin", "dropped"):
        add(name, "ConfigMap", {"name": "twin"}, data={"a": "1"})
    stack.load({"resources": former.resources})
    stack.write("""
        from pulumi_kubernetes.core.v1 import ConfigMap, ConfigMapPatch, Secret

        Secret("login", string_data={"k": "v"})
        ConfigMap("drawn", metadata={"generate_name": "new-"})
        ConfigMap("twin", metadata={"name": "twin"}, data={"a": "1"})
        bare = ConfigMap("bare", metadata={"name": "bare"}, data={"a": pulumi.Output.secret("marker-one")})
        ConfigMapPatch("patch", metadata={"name": "bare"}, data={"b": "2"}, opts=Options(depends_on=[bare]))
        provider = k8s.Provider("lenient", enable_server_side_apply=False)
        odd = {"spec": {"a": 1}, "metadata": {"name": "odd"}, "opts": Options(provider=provider)}
        k8s.apiextensions.CustomResource("odd", "v1", "ServiceAccount", **odd)
    """)
    assert "this is left out" in stack.run("up", "--yes", "--skip-preview", "--refresh")
    assert (stack.names("secret"), stack.names("configmap")) == ({"login-1"}, {"old-1", "bare", "twin"})
    bare = stack.live("configmap", "bare")
    assert (bare["metadata"]["labels"], bare["data"]) == ({"theirs": "kept"}, {"a": "marker-one", "b": "2"})
    assert "marker-one" not in stack.state_file.read_text()
    stack.refresh()
    assert "marker-one" not in stack.state_file.read_text()


def test_an_import_can_keep_its_secret_and_a_refusal_quotes_none(switched: Stack) -> None:
    stack = switched
    stack.kubectl("create", "configmap", "imported", "--from-literal=a=marker-imported")
    stack.write("""
        from pulumi_kubernetes.core.v1 import ConfigMap, Pod, PodPatch

        secret, opts = pulumi.Output.secret, Options(import_=f"{NS}/imported", additional_secret_outputs=["data"])
        read = ConfigMap("imported", metadata={"name": "imported"}, data={"a": secret("marker-imported")}, opts=opts)
        container = {"name": "a", "image": "web:1", "env": [{"name": "A", "value": secret("marker-pod")}]}
        metadata = {"name": "pod", "annotations": {"pulumi.com/skipAwait": "true"}}
        opts = Options(depends_on=[read, Pod("pod", metadata=metadata, spec={"containers": [container]})])
        container = {"name": "a", "env": [{"name": "B", "value": "1"}]}
        PodPatch("patch", metadata={"name": "pod"}, spec={"containers": [container]}, opts=opts)
    """)
    shown = stack.up(fails=True)
    assert "`additionalSecretOutputs` lists `data`" in shown and '"Value": "(sensitive)"' in shown
    assert "marker-" not in shown + stack.state_file.read_text()


def test_an_object_that_was_made_client_side_changes_only_in_its_own_fields(switched: Stack) -> None:
    stack, former = switched, FormerStack(switched)
    provider = former.provider("default_4_34_2")
    container = {"name": "a", "image": "web:1", "livenessProbe": {"exec": {"command": ["true"]}}}
    container["env"] = [{"name": "OURS", "value": "1"}]
    pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container, {"name": "b", "image": "web:1"}]}}
    spec = {"replicas": 0, "selector": {"matchLabels": {"a": "b"}}, "template": pod}
    for name, manager in (("client", "pulumi-kubernetes"), ("server", MANAGER)):
        metadata = {"name": name, "namespace": stack.namespace, "labels": {"dropped": "1"}}
        manifest = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
        former.record(name, manifest, former.create(manifest), manager, provider)
        stack.kubectl("label", "deployment", name, "theirs=kept", "--field-manager=argocd-controller")
        stack.kubectl("set", "env", f"deployment/{name}", "--containers=a", "THEIRS=1", "--field-manager=injector")
    stack.load({"resources": former.resources})
    stack.write("""
        pod = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "web:2"}]}}
        spec = {"replicas": 0, "selector": {"matchLabels": {"a": "b"}}, "template": pod}
        spec |= {"strategy": {"type": "Recreate"}, "unknown": 1}
        for name in ("client", "server"):
            k8s.apiextensions.CustomResource(name, "apps/v1", "Deployment", spec, {"name": name})
    """)
    assert "this is left out" in stack.run("up", "--yes")
    for name in ("client", "server"):
        live = stack.live("deployment", name)
        [container] = live["spec"]["template"]["spec"]["containers"]
        assert (live["metadata"]["labels"], live["spec"]["strategy"]) == ({"theirs": "kept"}, {"type": "Recreate"})
        assert container["image"] == "web:2" and "livenessProbe" not in container
        assert container["env"] == [{"name": "THEIRS", "value": "1"}]


def test_a_charts_warnings_are_shown_once(switched: Stack) -> None:
    switched.write("""
        def values(name):
            return {f"misspelt_{name}": 1, "token": pulumi.Output.secret("marker-one")}

        k8s.helm.v3.Chart("old", k8s.helm.v3.LocalChartOpts("chart", namespace=NS, values=values("old")))
        k8s.helm.v4.Chart("new", chart="chart", values=values("new"))
        k8s.helm.v3.Release("release", chart="./chart", values=values("release"))
    """)
    for shown in (switched.run("preview"), switched.up()):
        lines = shown.partition("Diagnostics:")[2].splitlines()
        warnings = [line for line in lines if "[unused-value]" in line]
        assert [sum(f"misspelt_{name}" in line for line in warnings) for name in ("old", "new", "release")] == [1, 1, 1]


STORED_PROGRAM = """
    app = k8s.yaml.v2.ConfigFile("app", file="app.yaml")
    k8s.core.v1.Secret("login", string_data={"password": "hunter2"})
    k8s.helm.v4.Chart("plain", chart="plain-chart")
    k8s.core.v1.ConfigMapPatch("extra", metadata={"name": "settings"}, data={"b": "2"}, opts=Options(depends_on=[app]))
"""


def test_the_stand_ins_first_state_opens(switched: Stack) -> None:
    """The stored state must never be regenerated: add another for a new format."""
    stack, text = switched, (FIXTURES / "state-stand-in.json").read_text()
    here = stack.live("namespace", "kube-system")["metadata"]["uid"]
    stack.write(STORED_PROGRAM)
    stack.load(json.loads(text.replace("CLUSTER", here).replace("pulumi-fixture", stack.namespace)))
    stack.run("preview", "--expect-no-changes")


STORED_RELEASE = """
    values = {"token": pulumi.Output.secret("marker-one")} if "BARE" not in os.environ else None
    release = k8s.helm.v3.Release("plain", name="plain", chart="./plain-chart", values=values)
    pulumi.export("revision", release.status.revision)
"""


def test_a_stored_release_opens_and_keeps_its_values(switched: Stack) -> None:
    """The stored state must never be regenerated: add another for a new format."""
    stack, text = switched, (FIXTURES / "state-release.json").read_text()
    here = stack.live("namespace", "kube-system")["metadata"]["uid"]
    helm(stack, "install", "plain", "./plain-chart", "--set=token=marker-one")
    stack.write(STORED_RELEASE)
    stack.load(json.loads(text.replace("CLUSTER", here).replace("pulumi-fixture", stack.namespace)))
    stack.run("preview", "--expect-no-changes")

    # As with Helm, an upgrade that gives no values keeps the last ones.
    (stack.folder / "plain-chart" / "Chart.yaml").write_text("{apiVersion: v2, name: plain, version: 2.0.0}")
    shown = stack.run("up", "--yes", "--skip-preview", "--diff", BARE="") + stack.refresh()
    stack.run("preview", "--expect-no-changes", BARE="")
    assert stack.outputs() == {"revision": 2} and "marker-one" not in shown + stack.state_file.read_text()
    assert json.loads(helm(stack, "get", "values", "plain", "-ojson")) == {"token": "marker-one"}


def test_the_schema_is_typed_and_an_import_goes_by_it(switched: Stack) -> None:
    stack = switched
    plugin = stack.folder / ".dunnage" / "pulumi-resource-kubernetes"
    schema = json.loads(subprocess.check_output(["pulumi", "package", "get-schema", plugin], env=stack.environment))
    spec = schema["types"]["kubernetes:apps/v1:DeploymentSpec"]["properties"]
    assert spec["replicas"] == {"type": "integer"} and spec["selector"]["$ref"].endswith("v1:LabelSelector")
    assert schema["resources"]["kubernetes:helm.sh/v4:Chart"]["isComponent"]
    assert {"kubernetes:apps/v1:DeploymentPatch", "kubernetes:helm.sh/v3:Release"} <= schema["resources"].keys()
    stack.kubectl("create", "service", "clusterip", "web", "--tcp=80:8080")
    output = stack.run("import", "--yes", "--skip-preview", "kubernetes:core/v1:Service", "web", "web")
    assert 'kubernetes.core.v1.Service("web"' in output and "target_port" in output
