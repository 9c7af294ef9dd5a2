"""etcd and kube-apiserver share one turn. The test plays the kubelets."""

import contextlib

import pytest
import yaml

from harness import consistently, pods, rule
from harness.members import LEASE, ApiServerPod, ends, holder
from harness.releases import released

API_LEASE = "installer-guard-kube-apiserver"
ON_TRIAL = ["--rollback=degraded", "--wait-ready=60s", "--ready-for=0"]


@pytest.fixture
def nodes(members):
    """Members that also have an api_server."""
    with contextlib.ExitStack() as stack:
        for member in members:
            member.api_server = stack.enter_context(ApiServerPod(member))
        yield members


def pod_of(node, name):
    return node if name == "etcd" else node.api_server


@pytest.mark.parametrize("first, second", [("etcd", "kube-apiserver"), ("kube-apiserver", "etcd")])
def test_a_change_to_one_waits_for_a_change_to_the_other(cluster, nodes, first, second):
    a, b, _ = nodes
    trial = pod_of(a, first).change("new", *ON_TRIAL)
    trial.wait_for("is live")
    waiter = pod_of(b, second).change("new", *ON_TRIAL)
    waiter.wait_for(f"the turn of node {a.node} with {first}")
    assert pod_of(b, second).setting == "first"

    pod_of(a, first).replace_mirror()
    ends(trial)
    waiter.wait_for("is live")
    pod_of(b, second).replace_mirror()
    ends(waiter)
    assert (holder(cluster), holder(cluster, API_LEASE)) == (None, None)


@pytest.mark.release_only
@pytest.mark.parametrize("old_goes_first", [True, False], ids=["old-first", "new-first"])
@pytest.mark.parametrize("first, second",
                         [("etcd", "kube-apiserver"), ("kube-apiserver", "etcd"), ("etcd", "etcd")])
def test_it_excludes_and_is_excluded_by_the_last_release(nodes, first, second, old_goes_first):
    a, b, _ = nodes
    old = a if old_goes_first else b
    old.guard = released(old.guard, "0.2.0")
    trial = pod_of(a, first).change("new", *ON_TRIAL)
    trial.wait_for("is live")
    waiter = pod_of(b, second).change("new")
    waiter.wait_for(f"the turn of node {a.node}")
    assert pod_of(b, second).setting == "first"
    pod_of(a, first).replace_mirror()
    ends(trial)
    ends(waiter)


def test_the_holder_keeps_the_turn_until_its_api_server_serves(cluster, nodes):
    a = nodes[0]
    checks = ["cluster-identity", "api-admin", "api-kubelet", "api-write", "api-secrets",
              "service-account-token"]
    trial = a.change("new", *ON_TRIAL, *(f"--skip-check={name}" for name in checks))
    trial.wait_for("is live")
    a.api_server.is_up = False
    a.replace_mirror()
    trial.wait_for("until this node's API server serves again")
    assert holder(cluster) == a.node
    a.api_server.is_up = True
    ends(trial)
    assert holder(cluster) is None


def test_so_does_a_holder_that_has_exited(nodes):
    a, b, _ = nodes
    ends(a.change("new"))
    a.api_server.is_up = False
    a.replace_mirror()
    waiter = b.change("new", "--min-healthy=1")
    waiter.wait_for("its API server does not serve yet")
    a.api_server.is_up = True
    ends(waiter)


@pytest.mark.parametrize("name", ["etcd", "kube-apiserver"])
def test_an_api_server_that_is_down_behind_a_ready_mirror_pod_counts_against_us(nodes, name):
    a, b, _ = nodes
    b.api_server.is_up = False
    run = pod_of(a, name).change("new")
    run.wait_for(f"the API server on {b.node} does not serve")
    assert pod_of(a, name).setting == "first"
    b.api_server.is_up = True
    ends(run)


def test_api_servers_that_are_all_out_of_reach_do_not_stop_an_install(nodes):
    for node in nodes:
        node.api_server.choose = lambda link: lambda link: link.freeze()
    ends(nodes[0].api_server.change("new"))


def test_an_api_server_that_our_own_change_has_stalled_is_not_down_already(nodes):
    a = nodes[0]
    ends(a.change("new"))
    a.replace_mirror()
    a.cluster.set_status(a.api_server.mirror_name, pods.running(ready=False))
    run = a.api_server.change("new")
    run.wait_for("not back from the restart of etcd")
    consistently(lambda: a.api_server.setting == "first")
    a.cluster.set_status(a.api_server.mirror_name, pods.running())
    assert "down already" not in ends(run).stderr


def test_the_right_to_our_own_lease_is_enough(cluster, nodes):
    a = nodes[0]
    own = rule("get create update patch", "leases", "coordination.k8s.io") | {"resourceNames": [LEASE]}
    a.guard.env["KUBECONFIG"] = cluster.add_account([rule("list watch", "pods"), own]).kubeconfig
    assert "no turn is taken" not in ends(a.change("new")).stderr
    assert (holder(cluster), holder(cluster, API_LEASE)) == (a.node, None)


def test_the_api_server_of_kops_takes_a_turn(cluster, nodes):
    a, b, _ = nodes
    manifest = yaml.safe_load(a.api_server.path.read_text())
    manifest["metadata"]["labels"] = {"k8s-app": "kube-apiserver"}
    [container] = manifest["spec"]["containers"]
    container["args"] = ["--log-file=/var/log/kube-apiserver.log", "/usr/local/bin/kube-apiserver",
                         *container["command"][1:]]
    container["command"] = ["/go-runner"]
    a.api_server.path.write_text(yaml.safe_dump(manifest))
    a.api_server.replace_mirror()

    b.api_server.is_up = False
    restart = a.guard.start("restart", "kube-apiserver", "--settle=0", "--skip-check=preflight")
    restart.wait_for(f"the API server on {b.node} does not serve")
    b.api_server.is_up = True
    restart.wait_for("is live")
    assert (holder(cluster), holder(cluster, API_LEASE)) == (a.node, a.node)
