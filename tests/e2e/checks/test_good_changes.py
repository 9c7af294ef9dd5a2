"""No check undoes a good change, even on a node whose cores are all busy."""

import os
import subprocess
import sys

import pytest
import yaml

from harness.control_plane import (ENCRYPTION, NODE_IP, PKI, SLOW, answers, encryption_with, new_key,
                                   set_data_path, set_flag)
from harness.selfhosted import PROGRAMS

pytestmark = [pytest.mark.release_only, pytest.mark.long]

CLIENT_CHECKS = {"api-admin", "api-kubelet", "api-write", "api-secrets", "service-account-token",
                 "kubeconfig-address", "cluster-identity"}
ETCD_CHECKS = {"etcd-membership", "etcd-quorum", "etcd-peer-address", "etcd-member", "etcd-client-address",
               "etcd-alarms", "etcd-quota"}


@pytest.fixture(autouse=True)
def load(plane):
    """A spinner for each core that is idle."""
    idle = round(len(os.sched_getaffinity(0)) - os.getloadavg()[0])
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(idle)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


def test_each_program(plane):
    for pod in reversed(PROGRAMS):
        elects = pod in ("kube-controller-manager", "kube-scheduler")
        before = plane.leader(pod) if elects else None
        flag = ("snapshot-count", 9999) if pod == "etcd" else ("v", 1)
        passed = answers(plane.assert_confirmed(set_flag(plane.lab.manifest(pod), *flag)), "passed")
        if elects:
            assert "leader" in passed and plane.leader(pod) != before
        else:
            assert CLIENT_CHECKS | (ETCD_CHECKS if pod == "etcd" else {"kubelet-access"}) <= passed
    assert "write-check" not in plane.lab.kubectl("--namespace=kube-system", "get", "leases").stdout


def test_turning_on_encryption_and_rotating_the_key(plane):
    def use(*keys):
        plane.assert_confirmed(plane.encrypting(), files={ENCRYPTION: encryption_with(*keys)})

    def rewrite_secrets():
        secrets = plane.lab.kubectl("get", "secrets", "--all-namespaces", "-ojson").stdout
        plane.lab.kubectl("replace", "--filename=-", input=secrets)
        return plane.key_of("precious")

    first, second = new_key("first"), new_key("second")
    use(first)
    assert rewrite_secrets() == "first"
    use(first, second)
    use(second, first)
    assert rewrite_secrets() == "second"
    use(second)


def test_renewal_of_all_certificates(plane):
    before = plane.lab.path(f"{PKI}/apiserver.crt").read_text()
    plane.lab.run("kubeadm", "certs", "renew", "all", "--config=/etc/kubernetes/kubeadm.yaml")
    assert plane.lab.path(f"{PKI}/apiserver.crt").read_text() != before
    for pod in PROGRAMS:
        plane.guard.run("restart", pod, code=0, timeout=SLOW)
    plane.assert_works()


def test_move_of_etcds_data(plane):
    # The running member's mount follows the directory, so no write is lost.
    plane.lab.run("mv", "/var/lib/etcd", "/var/lib/etcd-moved")
    result = plane.assert_confirmed(set_data_path(plane.lab.manifest("etcd"), "/var/lib/etcd-moved"))
    assert "saved a snapshot" in result.stderr


def test_restore_of_a_snapshot(plane):
    peer = f"https://{NODE_IP}:2380"
    plane.etcdctl("snapshot", "save", "/var/lib/snapshot.db")
    plane.lab.kubectl("create", "configmap", "after-the-snapshot")
    plane.lab.run("etcdutl", "snapshot", "restore", "/var/lib/snapshot.db", "--name=cp1",
                  "--data-dir=/var/lib/etcd-restored", f"--initial-cluster=cp1={peer}",
                  f"--initial-advertise-peer-urls={peer}")

    plane.assert_confirmed(set_data_path(plane.lab.manifest("etcd"), "/var/lib/etcd-restored"))
    assert "NotFound" in plane.lab.kubectl("get", "configmap/after-the-snapshot", check=False).stderr


def test_new_certificate_authority_with_its_checks_skipped(plane):
    """It shuts admin.conf out, so it is the lab's last test."""
    plane.make_serving_certificate("new-ca")
    plane.make_serving_certificate("new-server", "-CA", f"{PKI}/new-ca.crt", "-CAkey", f"{PKI}/new-ca.key")
    skipped = {"api-admin", "api-kubelet", "kubeconfig-address"}

    result = plane.apply(plane.serving_with("new-server"), *(f"--skip-check={name}" for name in skipped),
                         "--skip-check=preflight", code=0)
    assert skipped <= answers(result, "skipped")

    kubeconfig = yaml.safe_load(plane.lab.path("/etc/kubernetes/admin.conf").read_text())
    kubeconfig["clusters"][0]["cluster"] = {"server": f"https://{NODE_IP}:6443",
                                            "certificate-authority": f"{PKI}/new-ca.crt"}
    plane.lab.path("/etc/kubernetes/new-admin.conf").write_text(yaml.safe_dump(kubeconfig))
    plane.assert_works("--kubeconfig=/etc/kubernetes/new-admin.conf")
