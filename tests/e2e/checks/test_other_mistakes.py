"""Changes to etcd and the other pods that pass their readiness probes, and still break the cluster."""

import pytest
import yaml

from harness import eventually
from harness.control_plane import NODE_IP, PKI, answers, container, set_data_path, set_flag
from harness.selfhosted import RECOVERY

pytestmark = [pytest.mark.release_only, pytest.mark.long]

VIRTUAL_IP = "10.254.0.100"
# Like kube-vip, it holds an address for as long as it runs.
HOLD_ADDRESS = """
trap 'ip address del $address/32 dev lo; exit' TERM
ip address add $address/32 dev lo
sleep 2147483647 & wait
"""


def test_etcd_no_longer_listens_on_loopback(plane):
    manifest = set_flag(plane.lab.manifest("etcd"), "listen-client-urls", f"https://{NODE_IP}:2379")
    assert answers(plane.assert_undone(manifest, r"127\.0\.0\.1:2379|--etcd-servers"), "failed")


@pytest.mark.parametrize("change", [
    lambda manifest: set_data_path(manifest, "/var/lib/etcd-empty"),
    lambda manifest: set_flag(manifest, "data-dir", "/var/lib/etcd/empty"),
], ids=["hostPath", "--data-dir"])
def test_etcd_starts_on_an_empty_directory(plane, change):
    assert answers(plane.assert_undone(change(plane.lab.manifest("etcd")), "empty"), "failed")


def test_alarm_that_our_change_raised_is_disarmed(plane):
    manifest = set_flag(plane.lab.manifest("etcd"), "quota-backend-bytes", 8192)
    plane.assert_undone(manifest, "NOSPACE|database space exceeded")
    assert "NOSPACE" not in plane.etcdctl("alarm", "list")


def test_full_etcd_is_repaired(plane):
    plane.lab.write_manifest("etcd", set_flag(plane.lab.manifest("etcd"), "quota-backend-bytes", 8192))
    eventually(lambda: "NOSPACE" in plane.etcdctl("alarm", "list"), RECOVERY, interval=1)
    eventually(lambda: plane.lab.kubectl("get", "namespace/default"), RECOVERY, interval=1)

    result = plane.apply(set_flag(plane.lab.manifest("etcd"), "quota-backend-bytes", 2 ** 31), code=0)
    assert "alarm disarm" in result.stderr
    plane.etcdctl("alarm", "disarm")
    plane.assert_works()


def test_controller_manager_crashes_once_it_leads(plane):
    before = plane.leader("kube-controller-manager")
    manifest = plane.lab.manifest("kube-controller-manager")
    plane.assert_undone(set_flag(manifest, "cluster-signing-key-file", f"{PKI}/ca.kye"), r"ca\.kye")

    # Only a controller manager that works gives a new namespace its service account.
    plane.lab.kubectl("create", "namespace", "later")
    eventually(lambda: plane.lab.kubectl("--namespace=later", "get", "sa/default"), RECOVERY, interval=1)
    assert plane.leader("kube-controller-manager") != before


def test_scheduler_fails_its_liveness_probe(plane):
    manifest = plane.lab.manifest("kube-scheduler")
    container(manifest)["livenessProbe"]["httpGet"]["path"] = "/livezz"
    plane.assert_undone(manifest, "/livezz")


def test_command_of_verify_fails(plane):
    manifest = set_flag(plane.lab.manifest("kube-scheduler"), "v", 1)
    good = plane.text("kube-scheduler")
    verify = "--verify=grep -qr -e --v=1 /etc/kubernetes/manifests || exit 0; echo too $((6 * 7)); false"
    result = plane.apply(manifest, verify, "--wait-ready=90s", code=8)
    assert "too 42" in result.stderr and "verify" in answers(result, "failed")
    assert plane.text("kube-scheduler") == good


def kube_vip(address):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kube-vip", "namespace": "kube-system"},
            "spec": {"hostNetwork": True, "containers": [{
                "name": "kube-vip", "image": "localhost/busybox:lab", "command": ["sh", "-c", HOLD_ADDRESS],
                "env": [{"name": "address", "value": address}],
                "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}]}}


def test_kube_vip_takes_another_address(plane):
    plane.lab.write_manifest("kube-vip", kube_vip(VIRTUAL_IP))
    path = plane.lab.path("/etc/kubernetes/admin.conf")
    kubeconfig = yaml.safe_load(path.read_text())
    kubeconfig["clusters"][0]["cluster"] |= {"server": f"https://{VIRTUAL_IP}:6443",
                                             "tls-server-name": "kubernetes"}
    path.write_text(yaml.safe_dump(kubeconfig))
    plane.assert_works()

    result = plane.assert_undone(kube_vip("10.254.0.200"), f"{VIRTUAL_IP}:6443.*does not work")
    assert answers(result, "failed") == {"kubeconfig-address"}
