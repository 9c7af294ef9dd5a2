"""`status` with a real kubelet and runtime, mostly while the API server is down."""

import json
import re
import shlex

import pytest

from harness import eventually, pods
from harness.revisions import static_pod

pytestmark = pytest.mark.release_only

SLOW = 240  # seconds: with no API server the kubelet starts pods late


@pytest.fixture
def guard(binary, guard, node_lab):
    return guard.with_runtime(node_lab)


def install(guard, kubelet, name, **fields):
    source = guard.home / f"{name}.yaml"
    source.write_text(json.dumps(static_pod(name, kubelet.namespace, revision=None, **fields)))
    guard.run("install", f"--manifest={source}", "--offline", "--settle=0", code=0)


def await_states(guard, *flags, **states):
    """Returns the first document in which the pods are in these states, and each pod's part of it."""
    def look():
        document = guard.run("status", "-o", "json", *flags, code=0).json
        found = {pod["pod"]: pod for pod in document["static_pods"]}
        assert {name.replace("-", "_"): pod["runtime"]["state"] for name, pod in found.items()} == states
        assert all(pod["runtime"]["current"] for pod in found.values())
        return document, found

    return eventually(look, SLOW, interval=0.5)


def test_outage_shows_each_pod_with_the_root_cause_first(kubelet, node_lab, guard):
    """Shell scripts stand in for the control plane; only their names matter."""
    closed_port = {"tcpSocket": {"host": "127.0.0.1", "port": 9}}
    install(guard, kubelet, "etcd", script="echo first; echo serving; exec sleep 86400")
    install(guard, kubelet, "kube-apiserver", script="echo no storage; exit 1")
    install(guard, kubelet, "a-proxy", containers=[pods.container(readinessProbe=closed_port)])
    install(guard, kubelet, "b-imageless", containers=[pods.container(image="localhost/absent:1")])
    others = {"kube_apiserver": "exited", "a_proxy": "unready", "b_imageless": "starting"}
    document, found = await_states(guard, etcd="running", **others)
    assert document["root_cause"] == "kube-apiserver" == next(iter(found))
    eventually(lambda: re.search("Last log +serving", guard.run("status", "etcd").stdout))

    install(guard, kubelet, "etcd", script=r"printf 'bad \033[2J data\n'; exit 3")
    await_states(guard, etcd="exited", **others)
    node_lab.stop()
    document, found = await_states(guard, etcd="exited", **others)
    assert document["root_cause"] == "etcd" and list(found)[:2] == ["etcd", "kube-apiserver"]
    assert document["cluster_error"] and found["etcd"]["blocking"] is None
    assert [found["etcd"]["runtime"][key] for key in ("exit_code", "log")] == [3, "bad \033[2J data"]
    assert found["b-imageless"]["runtime"]["container"] == "main"
    assert found["kube-apiserver"]["runtime"]["log"] == "no storage"
    assert found["kube-apiserver"]["next_step"].startswith("Repair etcd first")
    assert "127.0.0.1:9" in found["a-proxy"]["runtime"]["reason"]

    def shows_the_cause():
        screen = guard.run("status", code=0).stdout
        assert re.match(r"Root cause: etcd: container main exited with code 3", screen)
        assert r"bad \x1b[2J data" in screen and "\033" not in screen and "crictl" not in screen
        return screen

    screen = eventually(shows_the_cause, SLOW)
    assert "Repair etcd first" in guard.run("status", "kube-apiserver", code=0).stdout

    guard.run(*shlex.split(re.search(r"'installer-guard (rollback .*?)'", screen)[1]), code=0)
    node_lab.start()
    assert await_states(guard, "--offline", etcd="running", **others)[0]["root_cause"] == "kube-apiserver"


def test_running_installer_is_shown_without_the_api_server(kubelet, guard):
    install(guard, kubelet, "etcd")
    installer = kubelet.add_installer(4)

    def blocking():
        return await_states(guard, "--offline", etcd="running")[1]["etcd"]["blocking"]

    assert eventually(blocking, SLOW) == [installer]
    screen = guard.run("status", "--offline", code=0).stdout
    assert re.search(f"Blocking +{installer}", screen) and "crictl" not in screen
