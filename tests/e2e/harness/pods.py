"""Pod manifests, and statuses shaped as a real kubelet reports them (see tests/data/pods)."""

from datetime import datetime, timedelta, timezone

IMAGE = "localhost/busybox:lab"


def timestamp(seconds_ago=0):
    return (datetime.now(timezone.utc) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def container(name="main", script="sleep 86400", **fields):
    return {"name": name, "image": IMAGE, "imagePullPolicy": "Never", "command": ["sh", "-c", script],
            **fields}


def manifest(name, script="sleep 86400", labels=None, annotations=None, metadata=None, **spec):
    """A pod that the node lab can run. Other keywords are fields of its spec."""
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels or {}, "annotations": annotations or {},
                     **(metadata or {})},
        "spec": {"containers": [container(script=script)], "hostNetwork": True,
                 "terminationGracePeriodSeconds": 1, **spec},
    }


def state_running(seconds_ago=0):
    return {"running": {"startedAt": timestamp(seconds_ago)}}


def state_waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def state_terminated(exit_code=0, reason=None, message="", seconds_ago=0):
    return {"terminated": {"exitCode": exit_code, "reason": reason or ("Error" if exit_code else "Completed"),
                           "message": message, "startedAt": timestamp(seconds_ago),
                           "finishedAt": timestamp(seconds_ago)}}


def container_status(state, name="main", ready=False, restarts=0, last_state=None):
    return {"name": name, "image": IMAGE, "imageID": "", "state": state, "lastState": last_state or {},
            "ready": ready, "started": "running" in state, "restartCount": restarts}


def status(phase, *containers, seconds_ago=0, **fields):
    """A status with these container statuses, and the conditions that follow from them."""
    since = timestamp(seconds_ago)
    ready = str(bool(containers) and all(each["ready"] for each in containers))
    conditions = {"PodScheduled": "True", "Initialized": "True", "ContainersReady": ready, "Ready": ready}
    return {
        "phase": phase,
        "startTime": since,
        "conditions": [{"type": kind, "status": value, "lastTransitionTime": since}
                       for kind, value in conditions.items()],
        "containerStatuses": list(containers),
        **fields,
    }


def pending():
    """No kubelet has seen the pod yet."""
    return {"phase": "Pending"}


def waiting(reason="ContainerCreating", message=""):
    return status("Pending", container_status(state_waiting(reason, message)))


def running(ready=True, restarts=0, seconds_ago=0):
    main = container_status(state_running(seconds_ago), ready=ready, restarts=restarts)
    return status("Running", main, seconds_ago=seconds_ago)


def succeeded(seconds_ago=0):
    main = container_status(state_terminated(seconds_ago=seconds_ago))
    return status("Succeeded", main, seconds_ago=seconds_ago)


def failed(exit_code=1, reason=None, message=""):
    return status("Failed", container_status(state_terminated(exit_code, reason, message)))


def rejected(reason, message="Pod was rejected."):
    """Refused by the kubelet at admission: Failed, with no conditions and no container statuses."""
    return {"phase": "Failed", "reason": reason, "message": message, "startTime": timestamp()}


def node_shutdown():
    return rejected("NodeShutdown", "Pod was rejected: Pod was rejected as the node is shutting down.")


def crash_loop(restarts=3, exit_code=1, backing_off=True):
    """A crash loop alternates between waiting in CrashLoopBackOff and being terminated."""
    crash = state_terminated(exit_code)
    back_off = state_waiting("CrashLoopBackOff", "back-off 10s restarting failed container=main")
    main = container_status(back_off if backing_off else crash, restarts=restarts, last_state=crash)
    return status("Running", main)
