"""Objects that are declared one by one."""

import json
import re
import shutil
import signal
import subprocess

from harness import Stack

APP = """
from pulumi_dunnage.apps.v1 import Deployment, DeploymentSpecArgs
from pulumi_dunnage.meta.v1 import LabelSelectorArgs, ObjectMetaArgs

labels = {"app": os.environ.get("APP", "web"), "my_label": "kept"}
settings = k8s.core.v1.ConfigMap("settings", data={"some_key": os.environ.get("COLOUR", "blue")})
fixed = k8s.core.v1.ConfigMap("fixed", metadata={"name": "fixed"}, data={"a": os.environ.get("COLOUR", "blue")})
container = {"name": "web", "image": "web:1", "env_from": [{"configMapRef": {"name": settings.metadata.name}}]}
container["resources"] = {"limits": {"cpu": 0.5, "memory": None}}
web = Deployment(
    "web",
    metadata=ObjectMetaArgs(name="web", namespace=NS),
    spec=DeploymentSpecArgs(
        replicas=2,
        selector=LabelSelectorArgs(match_labels=labels),
        template={"metadata": {"labels": labels}, "spec": {"containers": [container], "host_ipc": True}},
    ),
)
service = k8s.core.v1.Service("web", spec={"selector": web.spec.selector.match_labels, "ports": [{"port": 80}]})
job = k8s.batch.v1.Job(
    "job",
    metadata={"generate_name": "once-"},
    spec={"template": {"spec": {"restart_policy": "Never", "containers": [{"name": "job", "image": "job:1"}]}}},
)
pulumi.export("ready", web.status.available_replicas)
pulumi.export("address", service.spec.apply(lambda spec: f"{spec.cluster_ip}:{spec['ports'][0]['targetPort']}"))
pulumi.export("names", [settings.metadata["name"], job.metadata.apply(lambda metadata: metadata.name)])
k8s.core.v1.Namespace("home", metadata={"name": NS})
"""


def test_objects_are_created_changed_mended_and_deleted(bare_stack: Stack) -> None:
    stack = bare_stack
    stack.write(APP)
    assert "warning" not in stack.run("up", "--yes")
    outputs, web = stack.outputs(), stack.live("deployment", "web")
    assert outputs["ready"] == 2
    assert re.fullmatch(r"[\d.]+:80", outputs["address"])
    assert re.fullmatch(r"settings-[0-9a-f]{8} once-[0-9a-f]{5}", " ".join(outputs["names"]))
    assert web["spec"]["template"]["spec"]["hostIPC"]
    assert web["spec"]["template"]["spec"]["containers"][0]["resources"] == {"limits": {"cpu": "500m"}}
    assert stack.live("service", stack.names("service").pop())["spec"]["selector"]["my_label"] == "kept"

    stack.kubectl("scale", "deployment", "web", "--replicas=1")
    stack.kubectl("delete", "configmap", "fixed")
    stack.refresh()
    assert stack.preview() == {"update Deployment web", "create ConfigMap fixed"}
    assert '"spec.replicas"' in stack.last_preview

    # New data renames an auto-named ConfigMap, and a selector cannot change in place.
    changed = {"COLOUR": "red", "APP": "other"}
    expected = {"replace ConfigMap settings", "replace Deployment web", "update Service web", "create ConfigMap fixed"}
    assert stack.preview(**changed) == expected
    stack.up(**changed)
    assert stack.live("deployment", "web")["metadata"]["uid"] != web["metadata"]["uid"]
    assert stack.names("configmap") == {"fixed", stack.outputs()["names"][0]} != {"fixed", outputs["names"][0]}
    assert stack.outputs()["names"][1] == outputs["names"][1]


def test_an_existing_object_is_refused_until_it_is_imported_or_adopted(stack: Stack) -> None:
    for name in ("theirs", "imported", "by-command"):
        stack.kubectl("create", "configmap", name, "--from-literal=a=1", "--from-literal=b=2")
    stack.kubectl("create", "configmap", "of-a-stack", "--from-literal=c=3", "--field-manager=dunnage-0a1b2c3d")
    uid = stack.live("configmap", "theirs")["metadata"]["uid"]
    program = """
        opts = Options(provider=k8s.Provider("cluster", upsert_existing_objects="UPSERT" in os.environ))
        k8s.core.v1.ConfigMap(os.environ["NAME"], metadata={"name": "theirs"}, data={"a": "3"}, opts=opts)
        opts = Options(import_=f"{NS}/imported")
        data = {"a": "1", "b": "2"} if os.environ["NAME"] == "first" else {"a": "1"}
        k8s.core.v1.ConfigMap("imported", metadata={"name": "imported"}, data=data, opts=opts)
        pulumi.export("read", k8s.core.v1.ConfigMap.get("read", "by-command").data["b"])
        pulumi.export("other", k8s.core.v1.ConfigMap.get("other", f"{NS}/of-a-stack").data["c"])
    """
    stack.write(program)
    output = stack.up(fails=True, NAME="first")
    assert "theirs already exists" in output and "__main__.py:3" in output
    assert stack.live("configmap", "theirs")["data"] == {"a": "1", "b": "2"}

    stack.up(NAME="first", UPSERT="")
    assert stack.outputs() == {"read": "2", "other": "3"}
    # The old resource's deletion must spare what the new one has adopted.
    stack.up(NAME="second", UPSERT="")
    theirs = stack.live("configmap", "theirs")
    assert (theirs["metadata"]["uid"], theirs["data"]) == (uid, {"a": "3"})
    assert stack.live("configmap", "imported")["data"] == {"a": "1"}

    output = stack.run(
        "import", "--yes", "--skip-preview", "--protect=false", "dunnage:core/v1:ConfigMap", "c", "by-command"
    )
    assert 'dunnage.core.v1.ConfigMap("c"' in output

    # On another machine, the program has never run.
    shutil.rmtree(stack.folder / "home" / "plugins")
    stack.dunnage("setup", "pulumi")
    stack.destroy()
    assert stack.names("configmap") == {"of-a-stack"}


def test_resources_on_one_object_keep_their_own_fields(stack: Stack) -> None:
    stack.write("""
        opts = Options(provider=k8s.Provider("cluster", upsert_existing_objects=True))
        name = {"name": "shared"}
        first = k8s.core.v1.ConfigMap("first", metadata=name, data={"a": os.environ["A"]}, opts=opts)
        opts = Options.merge(opts, Options(depends_on=[first]))
        if "ALONE" not in os.environ:
            k8s.core.v1.ConfigMap("second", metadata=name, data={"b": "2"}, opts=opts)
            k8s.apiextensions.CustomResourcePatch("third", "v1", "ConfigMap", None, name, opts, data={"c": "3"})
    """)
    stack.up(A="1")
    assert stack.live("configmap", "shared")["data"] == {"a": "1", "b": "2", "c": "3"}
    stack.up(A="4", ALONE="")
    assert stack.live("configmap", "shared")["data"] == {"a": "4"}


def test_a_field_manager_is_renamed_and_another_resource_keeps_it(stack: Stack) -> None:
    stack.write("""
        from pulumi_dunnage.core.v1 import ConfigMap, ConfigMapPatch

        def metadata(name, manager):
            return {"name": name, "annotations": {"pulumi.com/patchFieldManager": manager}}

        step = os.environ["STEP"]
        ConfigMap("whole", metadata=metadata("whole", step), data={"a": step, step: "1"})
        ConfigMapPatch("part", metadata=metadata("part", step), data={"a": step, step: "1"})
        first = ConfigMapPatch("first", metadata=metadata("shared", step), data={"a": "1"})
        ConfigMapPatch("second", metadata=metadata("shared", "old"), data={"b": "2"}, opts=Options(depends_on=[first]))
    """)
    stack.up(STEP="old")
    stack.run("up", "--yes", STEP="new")
    for name in ("whole", "part"):
        live = json.loads(stack.kubectl("get", "configmap", name, "--show-managed-fields", "-ojson"))
        assert live["data"] == {"a": "new", "new": "1"}
        assert [entry["manager"] for entry in live["metadata"]["managedFields"]] == ["new"]
    assert stack.live("configmap", "shared")["data"] == {"a": "1", "b": "2"}


def test_an_object_that_is_not_ready_is_explained_and_remembered(stack: Stack) -> None:
    stack.write("""
        def deployment(name, image, **annotations):
            pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "a", "image": image}]}}
            metadata = {"name": name, "annotations": {f"pulumi.com/{key}": it for key, it in annotations.items()}}
            spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
            return k8s.apps.v1.Deployment(name, metadata=metadata, spec=spec)

        deployment("stuck", os.environ["IMAGE"], timeoutSeconds=os.environ["SECONDS"])
        deployment("skipped", "never-ready", skipAwait="true", patchFieldManager="team")
        conditions = '["jsonpath={.status.replicas}=1", "condition=Available=False"]'
        awaited = deployment("awaited", "never-ready", waitFor=conditions)
        pulumi.export("replicas", awaited.status.replicas)
    """)
    assert "stuck is not ready after 3s" in stack.up(fails=True, IMAGE="never-ready", SECONDS="3")
    uid = stack.live("deployment", "stuck")["metadata"]["uid"]
    stack.up(IMAGE="web:1", SECONDS="300")
    assert stack.live("deployment", "stuck")["metadata"]["uid"] == uid
    assert stack.outputs() == {"replicas": 1}
    assert "team" in stack.kubectl("get", "deployment", "skipped", "-ojsonpath={.metadata.managedFields[*].manager}")


def test_a_cancelled_wait_ends_and_the_object_is_remembered(stack: Stack) -> None:
    stack.write("""
        spec = {"containers": [{"name": "a", "image": "never-ready"}]}
        k8s.core.v1.Pod("stuck", metadata={"name": "stuck"}, spec=spec)
    """)
    command = ["pulumi", "up", "--yes", "--skip-preview", "--non-interactive"]
    with subprocess.Popen(
        command, cwd=stack.folder, env=stack.environment, stdout=subprocess.PIPE, text=True
    ) as update:
        assert update.stdout and any("waiting for Pod" in line for line in update.stdout)
        update.send_signal(signal.SIGINT)
        assert "stopped on request" in update.communicate()[0]
    stack.destroy()
    assert stack.names("pod") == set()


def test_fields_of_other_managers_and_data_are_not_taken_unasked(stack: Stack) -> None:
    stack.write("""
        force = {"pulumi.com/patchForce": os.environ.get("FORCE", "false")}
        data = {"a": "1", "b": os.environ["B"]}
        opts = Options(ignore_changes=os.environ.get("IGNORE", "").split())
        k8s.core.v1.ConfigMap("map", metadata={"name": "map", "annotations": force}, data=data, opts=opts)
        k8s.core.v1.PersistentVolumeClaim(
            "claim",
            metadata={"annotations": {"pulumi.com/skipAwait": "true"}},
            spec={"accessModes": [os.environ.get("MODE", "ReadWriteOnce")], "resources": {"requests": {"storage": 1}}},
        )
    """)
    stack.up(B="1")
    stack.kubectl("patch", "configmap", "map", "--field-manager=controller", '-p={"data": {"a": "theirs"}}')
    output = stack.run("preview", fails=True, B="2")
    assert '"controller"' in output and "patchForce" in output
    stack.up(B="2", IGNORE="data.a")
    assert stack.live("configmap", "map")["data"] == {"a": "theirs", "b": "2"}
    assert "replace_on_changes" in stack.run("preview", fails=True, B="2", MODE="ReadWriteMany")
    stack.up(B="3", FORCE="true")
    assert stack.live("configmap", "map")["data"] == {"a": "1", "b": "3"}


def test_a_deep_and_large_crd_and_its_object_go_in_together(stack: Stack) -> None:
    stack.write("""
        group = f"{NS}.example.com"
        deep, value = {"type": "integer", "description": "x" * 500_000}, 2**53 + 1
        for _ in range(60):
            deep, value = {"type": "object", "properties": {"a": deep}}, {"a": value}
        thing = k8s.apiextensions.CustomResource(
            "thing", f"{group}/v1", "Thing", value, {"name": "thing"}, top_level={"snake_key": [1, "a", []]}
        )
        fields = {"spec": deep, "topLevel": {"type": "object", "x_kubernetes_preserve_unknown_fields": True}}
        version = {"name": "v1", "served": True, "storage": True}
        version["schema"] = {"open_apiv3_schema": {"type": "object", "properties": fields}}
        names = {"kind": "Thing", "plural": "things"}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        k8s.apiextensions.v1.CustomResourceDefinition("crd", metadata={"name": f"things.{group}"}, spec=spec)
        pulumi.export("top", thing.top_level["snake_key"])
    """)
    stack.up()
    assert str(2**53 + 1) in json.dumps(stack.live(f"things.{stack.namespace}.example.com", "thing")["spec"])
    assert stack.outputs() == {"top": [1, "a", []]}
    thing = next(resource for resource in stack.resources() if resource["urn"].endswith("::thing"))
    assert [urn.rpartition("::")[2] for urn in thing["dependencies"]] == ["crd"]
    stack.refresh()
    assert stack.preview() == set()
    stack.destroy()


def test_ignore_changes_takes_every_form_of_path(stack: Stack) -> None:
    stack.write("""
        paths = {
            "index": "spec.template.spec.containers[0]",
            "every": 'spec["template"].spec.containers[*].*',
            "whole": "spec",
            "all": "*",
        }
        for name, path in paths.items():
            pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "a", "image": "web:1"}]}}
            k8s.apps.v1.Deployment(
                name,
                metadata={"name": name, "labels": {"step": os.environ["STEP"], "a.b/c": "ours"}},
                spec={"replicas": 0, "selector": {"matchLabels": {"app": name}}, "template": pod},
                opts=Options(ignore_changes=[path, 'metadata.labels["a.b/c"]']),
            )
    """)
    stack.up(STEP="1")
    stack.kubectl("set", "image", "deployment", "--all", "a=web:2")
    stack.kubectl("label", "deployment", "--all", "--overwrite", "a.b/c=theirs")
    stack.up(STEP="2")
    for name in ("index", "every", "whole", "all"):
        live = stack.live("deployment", name)
        assert live["metadata"]["labels"] == {"step": "1" if name == "all" else "2", "a.b/c": "theirs"}
        assert (live["spec"]["template"]["spec"]["containers"][0]["image"], live["spec"]["replicas"]) == ("web:2", 0)


def test_a_job_that_removed_itself_stays_done_only_if_it_succeeded(stack: Stack) -> None:
    stack.write("""
        for name, image in (("good", "job:1"), ("bad", "always-fails")):
            pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": image}]}
            spec = {"ttlSecondsAfterFinished": 0, "backoffLimit": 0, "template": {"spec": pod}}
            k8s.batch.v1.Job(name, metadata={"name": name}, spec=spec)
        metadata = {"name": "stuck", "annotations": {"pulumi.com/timeoutSeconds": "1"}}
        k8s.core.v1.Pod("stuck", metadata=metadata, spec={"containers": [{"name": "a", "image": "never-ready"}]})
    """)
    stack.run("up", "--yes", "--skip-preview", "--continue-on-error", fails=True)
    stack.kubectl("wait", "--for=delete", "job/good", "job/bad")
    # A refresh makes Pulumi forget that a resource failed.
    stack.refresh()
    assert stack.preview() == {"create Job bad", "update Pod stuck"}


def test_a_replacement_takes_no_claims_along(stack: Stack) -> None:
    stack.write("""
        request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": os.environ["SIZE"]}}}
        def stateful_set(name):
            pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "a", "image": "db:1"}]}}
            return {
                "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
                "selector": {"matchLabels": {"app": name}},
                "template": pod,
                "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": request}],
            }

        k8s.apps.v1.StatefulSet("auto", spec=stateful_set("auto"))
        db = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": stateful_set("db")}
        k8s.yaml.v2.ConfigGroup("group", objs=[] if "DROPPED" in os.environ else [db])
    """)

    def uids(kind: str) -> set[str]:
        items = json.loads(stack.kubectl("get", kind, "-ojson"))["items"]
        return {item["metadata"]["uid"] for item in items if "deletionTimestamp" not in item["metadata"]}

    stack.up(SIZE="1Gi")
    claims, pod = uids("pvc"), stack.live("pod", "db-0")["metadata"]["uid"]
    stack.up(SIZE="2Gi")
    assert len(claims) == 2 and claims < uids("pvc")
    assert len(uids("pod")) == 2 and pod in uids("pod")
    assert "data-db-0" in stack.run("preview", SIZE="2Gi", DROPPED="")
