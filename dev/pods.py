"""Stands in for a kubelet. Nothing runs: Pods are only marked, which is all that the real controllers look at.

A Pod that is meant to keep running becomes ready, and any other succeeds. Three image names choose otherwise:
`never-ready` cannot be pulled, `Invalid` is no valid name, and `always-fails` exits with 1.
"""

import threading
from datetime import UTC, datetime

from dev.api import CONNECTION_ERRORS, Api, Json

# The watch is short, so that a Pod whose marking failed comes round again.
PENDING_PODS = "/api/v1/pods?watch=true&resourceVersion=0&timeoutSeconds=10&fieldSelector=status.phase%3DPending"
SCHEDULED_PODS = PENDING_PODS + ",spec.nodeName%21%3D"


def mark_pods(api: Api, watch: str, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            # A watch begins with the Pods that already exist, so starting over misses none.
            for event in api.watch(watch):
                pod = event.get("object", {})
                if event.get("type") == "ADDED" and not pod["status"].get("containerStatuses"):
                    path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
                    api.send("PATCH", path, {"status": status_for(pod)}, "merge-patch+json")
        except (*CONNECTION_ERRORS, ValueError):
            pass
        stop.wait(0.2)


def status_for(pod: Json) -> Json:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    containers = pod["spec"]["containers"]
    keeps_running = pod["spec"]["restartPolicy"] == "Always"
    images = {_repository(container) for container in containers}
    if images & {"never-ready", "Invalid"}:
        phase = "Pending"
    elif keeps_running:
        phase = "Running"
    else:
        phase = "Failed" if "always-fails" in images else "Succeeded"
    statuses = [_container_status(container, phase, now) for container in containers]
    ready = str(all(status["ready"] for status in statuses))
    return {
        "phase": phase,
        "startTime": now,
        "containerStatuses": statuses,
        "conditions": [
            {"type": name, "status": ready, "lastTransitionTime": now} for name in ("ContainersReady", "Ready")
        ],
    }


def _repository(container: Json) -> str:
    return str(container["image"]).partition(":")[0]


def _container_status(container: Json, phase: str, now: str) -> Json:
    status = {"name": container["name"], "image": container["image"], "imageID": "", "ready": False, "restartCount": 0}

    def exited(code: int) -> Json:
        reason = "Error" if code else "Completed"
        return {"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}}

    def waiting(reason: str, message: str) -> Json:
        return {"waiting": {"reason": reason, "message": message}}

    match _repository(container), phase:
        case "never-ready", _:
            return status | {"state": waiting("ImagePullBackOff", f'Back-off pulling image "{container["image"]}"')}
        case "Invalid", _:
            return status | {"state": waiting("InvalidImageName", "repository name must be lowercase")}
        case _, "Pending":
            return status | {"state": waiting("ContainerCreating", "")}
        case "always-fails", "Running":
            state = waiting("CrashLoopBackOff", "back-off restarting failed container")
            return status | {"state": state, "lastState": exited(1), "restartCount": 3}
        case "always-fails", _:
            return status | {"state": exited(1)}
        case _, "Running":
            return status | {"state": {"running": {"startedAt": now}}, "ready": True, "started": True}
        case _:
            return status | {"state": exited(0)}
