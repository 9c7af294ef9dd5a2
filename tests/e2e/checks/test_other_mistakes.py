"""Changes to the other pods that pass their readiness probes, and still break the cluster."""

import pytest
import yaml

from harness import eventually
from harness.control_plane import PKI, answers, container, set_flag
from harness.selfhosted import RECOVERY

pytestmark = [pytest.mark.release_only, pytest.mark.long]

VIRTUAL_IP = "10.254.0.100"
# Like kube-vip, it holds an address for as long as it runs.
HOLD_ADDRESS = """
trap 'ip address del $address/32 dev lo; exit' TERM
ip address add $address/32 dev lo
sleep 2147483647 & wait
"""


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
