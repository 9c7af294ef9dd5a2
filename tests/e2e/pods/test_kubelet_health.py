"""`health` on broken pods, as a real kubelet reports them."""

import pytest

from harness import eventually, pods

pytestmark = pytest.mark.release_only


def sidecar(script, **fields):
    return [pods.container("proxy", script, restartPolicy="Always", **fields)]


def test_broken_pods_fail_and_name_the_cause(kubelet, guard):
    never_ready = {"exec": {"command": ["false"]}}
    cases = {
        "init-loop": ({"initContainers": [pods.container("setup", "exit 3")]}, "init container setup"),
        "gated": ({"readinessGates": [{"conditionType": "example.com/lb"}]}, "readiness gate example.com/lb"),
    }
    if int(kubelet.api.get("/version")["minor"].rstrip("+")) >= 29:  # the first to have sidecars by default
        cases["crashed"] = ({"initContainers": sidecar("sleep 2; exit 4")}, "sidecar container proxy")
        cases["unready"] = ({"initContainers": sidecar("sleep 86400", readinessProbe=never_ready)},
                            "sidecar container proxy is not ready")
    for name, (spec, _) in cases.items():
        kubelet.add_pod(name, **spec)
    kubelet.add_pod("well")

    def misjudged():
        found = {pod["name"]: pod for pod in guard.run("health", "-o", "json").json["pods"]}
        wrong = [found[name] for name, (_, cause) in cases.items()
                 if found[name]["passes"] or cause not in found[name]["reason"]]
        return wrong + ([] if found["well"]["health"] == "Healthy" else [found["well"]])

    eventually(lambda: not misjudged(), interval=0.5)
