"""The recipe for several nodes, and `stop` with turns, on three real nodes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.control_plane import SLOW, container
from harness.ha import ThreeNodes
from harness.recipes import blocks, run_on

pytestmark = [pytest.mark.release_only, pytest.mark.long, pytest.mark.root,
              pytest.mark.xdist_group("test_several_nodes")]


@pytest.fixture(scope="module")
def lab():
    with ThreeNodes() as lab:
        yield lab


def test_a_second_member_of_etcd_is_not_stopped(lab, guard):
    first, second, third = lab.nodes
    guard.inside(first).run("stop", "etcd", code=0, timeout=SLOW)
    result = guard.inside(second).run("stop", "etcd", "--timeout=20s", timeout=SLOW)
    assert result.code in (3, 6) and first.name in result.last_line, result
    assert (second.manifests / "etcd.yaml").exists()
    third.etcdctl("put", "/written", "with two members")

    guard.inside(first).run("start", "etcd", code=0, timeout=SLOW)
    assert "with two members" in first.etcdctl("get", "/written").stdout
    lab.await_ready()


def test_cis_hardening_on_all_nodes_at_once(lab, binary):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: run_on(node, binary, *blocks("CIS hardening")), lab.nodes))

    for node in lab.nodes:
        assert f"--advertise-address={node.address}" in container(node.manifest("kube-apiserver"))["command"]
        for pod in ("kube-controller-manager", "kube-scheduler"):
            assert "--profiling=false" in container(node.mirror(pod))["command"]
        own_server = f"--server=https://{node.address}:6443"
        assert "NotFound" in node.kubectl(own_server, "get", "--raw=/debug/pprof/", check=False).stderr
        node.kubectl(own_server, "create", "configmap", node.name)
