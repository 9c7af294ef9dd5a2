"""Confirming a revision and going back, with a real kubelet and containerd."""

import pytest

from harness import consistently, eventually, pods
from harness.members import PEERS, holder
from harness.mirrors import HASH, StaticPod
from harness.revisions import POD, live_revision

pytestmark = pytest.mark.release_only

SLOW = 240  # seconds: the kubelet takes about 15 to replace a pod, and as long between restarts
CONFIRM = [f"--wait-ready={SLOW}s", "--ready-for=1s", "-o", "json"]


@pytest.fixture
def etcd(kubelet, guard):
    return StaticPod(kubelet, guard)


def ready_mirror(etcd):
    """The mirror pod, if its container runs and is ready."""
    mirror = etcd.mirror()
    containers = mirror and mirror["status"].get("containerStatuses")
    return containers and containers[0]["ready"] and mirror


def revision_of(mirror):
    return mirror and mirror["metadata"]["labels"]["revision"]


def test_good_revision_is_confirmed_only_once_its_own_mirror_pod_is_ready(etcd, guard, tmp_path):
    etcd.install(1)
    old = eventually(lambda: ready_mirror(etcd), SLOW)
    main = {"volumeMounts": [{"name": "flag", "mountPath": "/flag"}],
            "readinessProbe": {"exec": {"command": ["test", "-e", "/flag/ready"]}, "periodSeconds": 1,
                               "timeoutSeconds": 30}}
    flags = etcd.flags(2, containers=[pods.container(**main)],
                       volumes=[{"name": "flag", "hostPath": {"path": str(tmp_path)}}])

    installer = guard.start(*flags, *CONFIRM)
    installer.wait_for("^waiting.*not ready", SLOW)
    assert etcd.mirror()["metadata"]["uid"] != old["metadata"]["uid"]
    consistently(lambda: installer.running, duration=2)
    (tmp_path / "ready").touch()
    result = installer.wait(SLOW)
    assert (result.code, result.json["result"]) == (0, "ready")
    assert revision_of(ready_mirror(etcd)) == "2"


def test_crash_looping_revision_is_rolled_back_and_the_old_pod_runs_again(etcd, guard):
    guard.run(*etcd.flags(1), *CONFIRM, code=0, timeout=SLOW)
    old = ready_mirror(etcd)

    # With no readiness probe, it is Ready between crashes.
    result = guard.run(*etcd.flags(2, script="sleep 2; exit 3"), "--rollback=degraded", "--ready-for=1m",
                       "-o", "json", code=8, timeout=SLOW)
    assert (result.json["result"], result.json["revision"], live_revision(guard)) == ("rolled-back", 1, 1)
    assert etcd.mirror_name in result.last_line
    eventually(lambda: revision_of(ready_mirror(etcd)) == "1", SLOW)
    assert ready_mirror(etcd)["metadata"]["uid"] != old["metadata"]["uid"]
    status = etcd.status()
    assert (status["mirror"]["current"], status["last_good"]) == (True, 1)


def test_manifest_without_a_label_is_confirmed_and_so_is_its_rollback(etcd, guard):
    def confirmed_hash(*command):
        assert guard.run(*command, *CONFIRM, code=0, timeout=SLOW).json["result"] == "ready"
        return ready_mirror(etcd)["metadata"]["annotations"][HASH]

    first = confirmed_hash(*etcd.plain_flags(script="sleep 1001"))
    assert confirmed_hash(*etcd.plain_flags(script="sleep 1002")) != first
    assert confirmed_hash("rollback", f"--pod={POD}") == first
    assert confirmed_hash(*etcd.plain_flags("# only a comment\n", script="sleep 1001")) == first


def test_rollback_with_only_the_go_installers_directories(etcd, guard):
    etcd.revision(4).install_as_go(guard)
    etcd.revision(5, script="exit 1").install_as_go(guard)
    eventually(lambda: revision_of(etcd.mirror()) == "5", SLOW)

    result = guard.run("rollback", f"--pod={POD}", *CONFIRM, code=0, timeout=SLOW)
    assert (result.json["result"], result.json["revision"]) == ("ready", 4)
    assert revision_of(ready_mirror(etcd)) == "4"


def test_a_turn_is_over_only_once_the_kubelet_runs_the_new_pod(etcd, guard, kubelet, node_lab):
    """Our first probe is the startup probe, and that must not make a serving pod look down."""
    probe = {"exec": {"command": ["true"]}, "periodSeconds": 1, "timeoutSeconds": 30}
    containers = [pods.container(startupProbe=probe, readinessProbe=probe)]
    guard.run(*etcd.flags(1, containers=containers), code=0)
    eventually(lambda: ready_mirror(etcd), SLOW)
    kubelet.delete_pod(etcd.mirror_name)

    guard.with_runtime(node_lab).run(*etcd.flags(2, containers=containers), PEERS, code=0)
    assert holder(kubelet) == kubelet.node
    eventually(lambda: etcd.status()["turn"]["node"] is None, SLOW)
    assert revision_of(ready_mirror(etcd)) == "2"
