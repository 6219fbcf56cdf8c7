"""Secrets that could reach a stack's state by way of the live object."""

from harness import Stack
from test_releases import helm


def test_a_secret_stays_out_of_the_outputs_of_the_objects_other_resources(stack: Stack) -> None:
    stack.write("""
        name, secret = {"name": "shared"}, pulumi.Output.secret
        data = {"own": secret("marker-" + os.environ["STEP"]), "taken": "blank"}
        owner = k8s.core.v1.ConfigMap("owner", metadata=name, data=data, opts=Options(ignore_changes=["data.taken"]))
        opts = Options(depends_on=[owner], provider=k8s.Provider("other", enable_patch_force=True))
        data = {"added": secret("marker-added"), "taken": secret("marker-taken")}
        k8s.core.v1.ConfigMapPatch("patch", metadata=name | {"labels": {"a": "b"}}, data=data, opts=opts)
        pulumi.export("name", owner.metadata.name)
    """)
    shown = stack.up(STEP="one") + stack.state_file.read_text()
    shown += stack.up(STEP="two") + stack.state_file.read_text()
    shown += stack.run("refresh", "--yes", "--skip-preview", "--diff") + stack.state_file.read_text()
    assert stack.preview(STEP="two") == set()
    assert "marker-" not in shown + stack.last_preview and stack.outputs() == {"name": "shared"}
    data = stack.live("configmap", "shared")["data"]
    assert data == {"own": "marker-two", "added": "marker-added", "taken": "marker-taken"}


def test_a_secret_stays_out_of_the_state_of_a_resource_with_the_same_manager(stack: Stack) -> None:
    stack.write("""
        from pulumi_dunnage.core.v1 import ConfigMap, ConfigMapPatch

        metadata = {"name": "shared", "annotations": {"pulumi.com/patchFieldManager": "team"}}
        data = {"own": os.environ["STEP"], "taken": "blank"}
        owner = ConfigMap("owner", metadata=metadata, data=data, opts=Options(ignore_changes=["data.taken"]))
        data = {key: pulumi.Output.secret("marker-" + key) for key in ("added", "taken")}
        opts = Options(depends_on=[owner], provider=k8s.Provider("other"))
        ConfigMapPatch("patch", metadata=metadata, data=data, opts=opts)
        pulumi.export("own", owner.data["own"])
    """)
    shown = stack.up(STEP="one")
    shown += stack.run("refresh", "--yes", "--skip-preview", "--diff") + stack.state_file.read_text()
    shown += stack.run("up", "--yes", "--diff", STEP="two") + stack.state_file.read_text()
    assert "marker-" not in shown and stack.outputs() == {"own": "two"}
    assert stack.live("configmap", "shared")["data"]["taken"] == "marker-taken"


def test_a_secret_stays_so_in_what_is_imported_read_or_patched(stack: Stack) -> None:
    manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {a: {{ .Values.a }} }}"
    (stack.folder / "plain-chart" / "templates" / "account.yaml").write_text(manifest)
    helm(stack, "install", "adopted", "./plain-chart", "--set=a=marker-adopted")
    stack.kubectl("create", "configmap", "imported", "--from-literal=a=marker-imported")
    stack.write("""
        from pulumi_dunnage.core.v1 import ConfigMap, ConfigMapPatch
        from pulumi_dunnage.helm.v3 import Release

        def given(name):
            return {"a": pulumi.Output.secret("marker-" + name)}

        new = Release("new", name="new", chart="./plain-chart", values=given("new"))
        ConfigMapPatch("patch", metadata={"name": "new"}, data={"b": "1"}, opts=Options(depends_on=[new]))
        pulumi.export("read", ConfigMap.get("read", new.id).metadata.name)
        opts = Options(import_=f"{NS}/adopted")
        Release("adopted", name="adopted", chart="./plain-chart", values=given("adopted"), opts=opts)
        opts = Options(import_=f"{NS}/imported")
        ConfigMap("imported", metadata={"name": "imported"}, data=given("imported"), opts=opts)
    """)
    shown = stack.run("up", "--yes") + stack.state_file.read_text()
    shown += stack.run("refresh", "--yes", "--skip-preview", "--diff") + stack.state_file.read_text()
    assert "marker-" not in shown and stack.outputs() == {"read": "new"}
    assert stack.preview() == set()
