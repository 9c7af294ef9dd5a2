"""`install --require-healthy`: no etcd member is restarted while its peers are down."""

import pytest

from harness import consistently, pods
from harness.mirrors import StaticPod
from harness.revisions import live_revision

PEERS = "--require-healthy=app=etcd"
BRIEFLY = "--timeout=3s"


@pytest.fixture
def etcd(cluster, guard):
    return StaticPod(cluster, guard)


def add_peer(cluster, status):
    node = cluster.add_node()
    return cluster.add_pod(f"etcd-{node}", status, labels={"app": "etcd"}, nodeName=node)


def test_waits_for_a_peer_on_another_node(cluster, etcd, guard):
    add_peer(cluster, pods.running())
    down = add_peer(cluster, pods.crash_loop())
    installer = guard.start(*etcd.flags(1), PEERS)
    installer.wait_for(down)
    assert live_revision(guard) is None
    cluster.set_status(down, pods.running())
    assert (installer.wait().code, live_revision(guard)) == (0, 1)


@pytest.mark.parametrize("status", [pods.crash_loop(), pods.pending(), pods.running(ready=False)],
                         ids=["degraded", "pending", "unready"])
def test_gives_up_at_the_deadline(cluster, etcd, guard, status):
    down = add_peer(cluster, status)
    result = guard.run(*etcd.flags(1), PEERS, BRIEFLY, "-o", "json", code=6)
    assert result.json["result"] == "unhealthy" and down in result.last_line
    assert not any(guard.manifest_dir.iterdir())


def test_leaves_out_our_own_finished_and_unselected_pods(cluster, etcd, guard):
    etcd.replace_mirror(0, pods.crash_loop())
    add_peer(cluster, pods.node_shutdown())
    cluster.add_pod("other", pods.crash_loop())
    guard.run(*etcd.flags(1), PEERS, code=0)


def test_min_healthy_guards_a_quorum(cluster, etcd, guard):
    etcd.replace_mirror(0)
    for status in (pods.running(), pods.crash_loop(), pods.succeeded()):
        add_peer(cluster, status)
    assert "2 required" in guard.run(*etcd.flags(1), PEERS, "--min-healthy=2", BRIEFLY, code=6).last_line
    guard.run(*etcd.flags(1), PEERS, "--min-healthy=1", code=0)


def test_min_healthy_fails_with_no_peer(etcd, guard):
    guard.run(*etcd.flags(1), PEERS, "--min-healthy=1", BRIEFLY, code=6)


def test_is_checked_after_the_wait_for_installers(cluster, etcd, guard):
    peer, blocker = add_peer(cluster, pods.running()), cluster.add_installer(1, pods.running())
    installer = guard.start(*etcd.flags(2), PEERS)
    installer.wait_for(blocker)
    cluster.set_status(peer, pods.crash_loop())
    cluster.set_status(blocker, pods.succeeded())
    installer.wait_for(peer)
    assert live_revision(guard) is None


def test_installer_that_starts_during_the_wait_for_peers_blocks(cluster, etcd, guard):
    peer = add_peer(cluster, pods.crash_loop())
    installer = guard.start(*etcd.flags(2), PEERS)
    installer.wait_for(peer)
    blocker = cluster.add_installer(1, pods.running())
    cluster.set_status(peer, pods.running())
    installer.wait_for(blocker)
    consistently(lambda: live_revision(guard) is None, duration=0.5)
    cluster.set_status(blocker, pods.succeeded())
    assert installer.wait().code == 0


def test_wait_for_peers_does_not_hold_up_a_rollback(cluster, etcd, guard):
    etcd.install(1, 2)
    peer = add_peer(cluster, pods.crash_loop())
    guard.start(*etcd.flags(3), PEERS).wait_for(peer)
    guard.run("rollback", "--pod=etcd-pod", code=0)


def test_plain_manifest_finds_its_peers_in_its_own_namespace(cluster, etcd, guard):
    down = add_peer(cluster, pods.crash_loop())
    without_namespace = f"--kubeconfig={cluster.server.kubeconfig}"
    assert down in guard.run(*etcd.plain_flags(), PEERS, BRIEFLY, without_namespace, code=6).last_line


def test_dry_run_tells_without_waiting(cluster, etcd, guard):
    down = add_peer(cluster, pods.crash_loop())
    assert down in guard.run(*etcd.flags(1), PEERS, "--dry-run", "--timeout=1h", code=6).last_line


@pytest.mark.parametrize("flags, named", [
    (["--min-healthy=2"], "--require-healthy"), (["--require-healthy=a in b"], "a in b"),
    (["--require-healthy="], "--require-healthy"), ([PEERS, "--offline"], "--offline")])
def test_bad_flags(etcd, guard, flags, named):
    assert named in guard.run(*etcd.plain_flags(), *flags, code=2).last_line
    assert not etcd.path.exists()
