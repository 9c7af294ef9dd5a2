"""Changes to etcd that pass its probes, and still break the cluster."""

import pytest

from harness import eventually
from harness.control_plane import NODE_IP, answers, set_data_path, set_flag
from harness.selfhosted import RECOVERY

pytestmark = [pytest.mark.release_only, pytest.mark.long]


def test_etcd_no_longer_listens_on_loopback(plane):
    manifest = set_flag(plane.lab.manifest("etcd"), "listen-client-urls", f"https://{NODE_IP}:2379")
    result = plane.assert_undone(manifest, r"127\.0\.0\.1:2379, which the API server uses")
    assert "etcd-client-address" in answers(result, "failed")


@pytest.mark.parametrize("change", [
    lambda manifest: set_data_path(manifest, "/var/lib/etcd-empty"),
    lambda manifest: set_flag(manifest, "data-dir", "/var/lib/etcd/empty"),
], ids=["hostPath", "--data-dir"])
def test_etcd_starts_on_an_empty_directory(plane, change):
    result = plane.assert_undone(change(plane.lab.manifest("etcd")), "an empty one's")
    assert "cluster-identity" in answers(result, "failed")


def test_alarm_that_our_change_raised_is_disarmed(plane):
    manifest = set_flag(plane.lab.manifest("etcd"), "quota-backend-bytes", 8192)
    # That check may undo the change before anyone has written, and so before there is an alarm.
    assert "disarmed" in plane.assert_undone(manifest, "NOSPACE alarm", "--skip-check=etcd-quota").stderr
    assert "NOSPACE" not in plane.etcdctl("alarm", "list")


def test_full_etcd_is_repaired(plane):
    plane.lab.write_manifest("etcd", set_flag(plane.lab.manifest("etcd"), "quota-backend-bytes", 8192))
    eventually(lambda: "NOSPACE" in plane.etcdctl("alarm", "list"), RECOVERY, interval=1)
    eventually(lambda: plane.lab.kubectl("get", "namespace/default"), RECOVERY, interval=1)

    result = plane.apply(set_flag(plane.lab.manifest("etcd"), "quota-backend-bytes", 2 ** 31), code=0)
    assert "alarm disarm" in result.stderr
    plane.etcdctl("alarm", "disarm")
    plane.assert_works()
