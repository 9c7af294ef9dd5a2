"""Real crash loops under `health` and `reap`, and confirmations that get no answer."""

import json

import pytest

from harness import eventually, pods
from harness.mirrors import StaticPod
from harness.revisions import POD, live_revision

pytestmark = pytest.mark.release_only

SLOW = 240  # seconds: the kubelet's back-off doubles from 10
IGNORE_RESTART_POLICY = {"argocd.argoproj.io/ignore-restart-policy": "true"}


def crash_state(pod):
    """Which of a crash loop's unready states the pod is in, if any."""
    for container in pod["status"].get("containerStatuses", []):
        if container["restartCount"] > 0 and "terminated" in container["state"]:
            return "terminated"
        if container["state"].get("waiting", {}).get("reason") == "CrashLoopBackOff":
            return "waiting"
    return None


def test_crash_loop_fails_health_in_both_states_and_is_reaped(kubelet, guard):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1"}
    kubelet.add_pod("crasher", script="exit 3", labels={"app": "crasher"},
                    metadata={"ownerReferences": [owner]})
    kubelet.add_pod("bystander", metadata={"ownerReferences": [owner]})
    ours = ["-n", kubelet.namespace, "-o", "json"]
    verdicts = {}

    def judged_in_both_states():
        # The pod may move on at any time: a verdict counts if the pod is the same before and after it.
        pod = kubelet.pod("crasher")
        if crash_state(pod) not in (None, *verdicts):
            live = guard.run("health", "-l", "app=crasher", *ours)
            if kubelet.pod("crasher") == pod:
                assert guard.run("health", "-f", "-", *ours, input=json.dumps(pod)).json == live.json
                verdicts[crash_state(pod)] = live
        return len(verdicts) == 2

    eventually(judged_in_both_states, SLOW)
    for state, cause in (("waiting", "CrashLoopBackOff"), ("terminated", "3")):
        (pod,) = verdicts[state].json["pods"]
        assert (verdicts[state].code, pod["health"], pod["passes"]) == (6, "Degraded", False)
        assert "main" in pod["reason"] and cause in pod["reason"]

    assert guard.run("reap", "--state=Failed", *ours, code=0).json["pods"] == []
    (reaped,) = eventually(lambda: guard.run("reap", "--state=CrashLoopBackOff", *ours).json["pods"])
    assert (reaped["name"], reaped["action"]) == ("crasher", "evicted")
    eventually(lambda: not kubelet.pod("crasher"), SLOW)
    assert "deletionTimestamp" not in kubelet.pod("bystander")["metadata"]


def test_annotation_makes_a_pod_that_never_restarts_healthy(kubelet, guard):
    kubelet.add_pod("flink", restartPolicy="Never", annotations=IGNORE_RESTART_POLICY,
                    labels={"app": "flink"})
    kubelet.add_pod("job", restartPolicy="Never", labels={"app": "job"})
    strict = ["health", "-n", kubelet.namespace, "--strict", "-o", "json"]

    result = guard.run(*strict, "-l", "app=flink", f"--wait={SLOW}s", code=0, timeout=SLOW)
    assert result.json["pods"][0]["health"] == "Healthy"
    eventually(lambda: kubelet.pod("job")["status"]["phase"] == "Running", SLOW)
    assert guard.run(*strict, "-l", "app=job", code=6).json["pods"][0]["health"] == "Progressing"


def test_rollback_of_a_manifest_that_the_kubelet_rejected_is_confirmed(kubelet, guard):
    """The earlier pod may never stop, and then no new mirror pod comes."""
    etcd, confirm = StaticPod(kubelet, guard), [f"--wait-ready={SLOW}s", "--ready-for=1s"]
    guard.run(*etcd.flags(1), *confirm, code=0, timeout=SLOW)
    guard.run(*etcd.flags(2, containers=[pods.container(ports=[{"containerPort": 99999}])]),
              "--skip-validation", code=0)
    guard.run("rollback", f"--pod={POD}", *confirm, code=0, timeout=SLOW)
    assert etcd.status()["mirror"]["current"]


def test_api_server_stopped_during_confirmation(kubelet, guard):
    etcd = StaticPod(kubelet, guard)
    etcd.install(1)

    for revision, policy, code, live in ((2, "degraded", 7, 2), (3, "unconfirmed", 8, 2)):
        kubelet.server.start()
        installer = guard.start(*etcd.flags(revision), "--wait-ready=6s", "--ready-for=5s",
                                f"--rollback={policy}")
        installer.wait_for("^installed")
        with installer.paused():
            kubelet.server.stop()
        assert (installer.wait().code, live_revision(guard)) == (code, live)
