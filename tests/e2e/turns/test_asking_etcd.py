"""Real etcd members behind mirror pods that stay Ready, as they do on a node that is lost."""

import re
import shlex

import pytest

from harness import Cluster, eventually, labs
from harness.etcd import Etcd, program
from harness.members import ApiServerPod, Member, ends, holder
from harness.process import run

LOSES_QUORUM = "a restart would cost etcd its quorum"


@pytest.fixture
def etcd(members, tmp_path):
    with Etcd(tmp_path / "etcd") as etcd:
        etcd.members = etcd.start(3)
        for member, real in zip(members, etcd.members):
            member.describe(real)
        yield etcd


def test_a_member_that_is_dead_or_silent_holds_up_a_restart(members, etcd):
    a, victim = members[0], etcd.members[2]
    victim.stop()
    change = a.change("new", "--timeout=5m")
    change.wait_for(f"{LOSES_QUORUM}: .*; {victim.name} is not healthy")
    assert a.setting == "first"
    victim.start()
    ends(change)

    a.replace_mirror()
    with victim.process.paused():
        change = a.change("newer", "--timeout=5m")
        change.wait_for(f"{victim.name} is not healthy")
        assert a.setting == "new"
    ends(change)


def test_a_member_that_was_removed_holds_it_up_until_the_admin_says_otherwise(members, etcd):
    a, removed = members[0], etcd.members[2].id
    eventually(lambda: etcd.members[0].etcdctl("member", "remove", removed), interval=1)
    change = a.change("new")
    change.wait_for("3 nodes have its pod, but it has only 2 voters")
    change.kill()
    assert "loses the quorum" in ends(a.change("new", "--min-healthy=1")).stderr


def test_the_host_of_an_external_etcd_asks_it_with_no_api_server(members, etcd):
    a, victim = members[0], etcd.members[2]
    del a.guard.env["KUBECONFIG"]
    restart = ["restart", "etcd-pod", "--settle=0", "--skip-check=preflight", "--timeout=3s"]
    before = a.path.read_text()

    victim.stop()
    eventually(lambda: LOSES_QUORUM in a.guard.run(*restart, "--dry-run").last_line)
    assert f"{victim.name} is not healthy" in a.guard.run(*restart, code=6).last_line
    assert a.path.read_text() == before

    victim.start()
    victim.await_serving()
    assert "one member of etcd at a time" in a.guard.run(*restart, "--timeout=1m").stderr
    assert a.path.read_text() != before


def test_a_turn_that_a_full_etcd_has_frozen_does_not_hold_up_the_repair(cluster, members, etcd):
    a, real = members[0], etcd.members[0]
    ends(a.change("new"))
    real.start(quota_backend_bytes=8192)
    eventually(lambda: "space exceeded" in real.etcdctl("put", "a", "b", check=False).stderr, interval=1)

    warning = ends(a.change("repair")).stderr
    assert "is a repair and takes no turn" in warning and a.setting == "repair"
    _, *words = shlex.split(re.search("'(etcdctl .* alarm disarm)'", warning)[1])
    assert "NOSPACE" in run([program("etcdctl"), *words]).stdout


@pytest.mark.release_only
def test_a_lease_that_a_full_etcd_refuses_is_not_written_again_and_again(binary, tmp_path):
    with labs.ApiServer(LAB_ETCD_QUOTA=str(8 << 20)) as server:
        cluster = Cluster(server, tmp_path)
        member = Member(cluster, binary, tmp_path)
        with ApiServerPod(member) as api_server:
            with pytest.raises(AssertionError, match="database space exceeded"):
                for number in range(100):
                    cluster.add_configmap(f"ballast-{number}", {"data": "x" * 900_000})

            assert "alarm disarm" in ends(api_server.change("new", "--timeout=1h"), 5).last_line
            assert api_server.setting == "first"
            assert "alarm disarm" in ends(member.change("new", "--timeout=1h")).stderr
            assert (member.setting, holder(cluster)) == ("new", None)
