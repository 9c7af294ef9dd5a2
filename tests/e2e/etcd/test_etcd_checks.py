"""What the checks of a trial say of a real member that has come back with other flags."""

import re
import shlex

import pytest

from harness.etcd import program
from harness.process import run
from harness.waiting import eventually

pytestmark = pytest.mark.release_only

CERTAIN, IN_DOUBT = True, False


@pytest.fixture
def baseline_of(driver):
    def look(member):
        before = driver("before", member)
        assert {check["result"] for check in before.json["checks"]} == {"passed"}, before
        return before.stdout
    return lambda member: eventually(lambda: look(member))


@pytest.fixture
def expect(driver):
    """Waits until exactly these checks fail. Underscores stand for dashes."""
    def wait(member, baseline, /, **failures):
        def look():
            found = driver("after", member, baseline).json
            assert found == {f"etcd-{name.replace('_', '-')}": each for name, each in failures.items()}
            return True
        eventually(look)
    return wait


def test_one_of_three(etcd, baseline_of, expect):
    cp1, cp2, cp3 = etcd.start(3)
    baseline, good = baseline_of(cp3), dict(cp3.flags)

    for listened in (cp3.url, cp3.local_url):
        cp3.start(listen_client_urls=listened)
        expect(cp3, baseline, client_address=CERTAIN)
    cp3.start(**good | {"listen-peer-urls": etcd.new_url()})
    expect(cp3, baseline, peer_address=CERTAIN)

    # A peer's death is no fault of this member, until the quorum is gone.
    cp3.start(**good)
    expect(cp3, baseline)
    cp1.stop()
    expect(cp3, baseline)
    cp3.stop()
    expect(cp3, baseline, quorum=CERTAIN, peer_address=CERTAIN, member=IN_DOUBT, client_address=IN_DOUBT)

    cp2.stop()
    cp3.start(force_new_cluster="true")
    expect(cp3, baseline, membership=CERTAIN)


def test_a_new_cluster_is_the_repair_of_a_lost_quorum(etcd, driver, expect):
    cp1, cp2 = etcd.start(2)
    cp2.stop()
    eventually(lambda: not driver("cluster", cp1).json["quorum"])
    baseline = driver("before", cp1).stdout

    cp1.start(force_new_cluster="true")
    cp1.await_serving()
    expect(cp1, baseline)


def test_a_quota_that_leaves_no_room(etcd, driver, baseline_of, expect):
    [cp1] = etcd.start(1)
    baseline = baseline_of(cp1)
    cp1.start(quota_backend_bytes=8192)
    cp1.await_serving()
    assert cp1.etcdctl("put", "key", "value", check=False).code
    expect(cp1, baseline, alarms=CERTAIN, quota=CERTAIN)

    # An alarm from before a change does not count against it, and our advice ends it.
    before = driver("before", cp1)
    cp1.start(quota_backend_bytes=0)
    cp1.await_serving()
    expect(cp1, before.stdout)
    [alarm] = [check for check in before.json["checks"] if check["name"] == "etcd-alarms"]
    command = shlex.split(re.search("etcdctl [^']* alarm disarm", alarm["advice"])[0])
    assert run([program(command[0]), *command[1:]]).code == 0
    cp1.etcdctl("put", "key", "value")
