"""docs/recipes.md on one node, which starts at Kubernetes 1.33. Each test builds on the one before."""

import json
import os
import re
import subprocess

import pytest

from harness import ROOT, eventually
from harness.control_plane import NODE_IP, SLOW, ControlPlane, container
from harness.paths import LABS
from harness.recipes import blocks, run_on
from harness.selfhosted import PROGRAMS, RECOVERY, SelfHosted

pytestmark = [pytest.mark.release_only, pytest.mark.long]

OLD, NEW = "1.33.4", "1.34.3"
# It shortens each restart, and is an edit from before the first revision.
BY_HAND = "--shutdown-watch-termination-grace-period=2s"
# The changes of kube-apiserver, once the first two recipes have run.
OURS = {BY_HAND.partition("=")[0], "--audit-policy-file", "--audit-log-path", "--encryption-provider-config",
        "the mount /etc/kubernetes/audit", "the mount /var/log/audit", "the mount /etc/kubernetes/encryption"}


@pytest.fixture(scope="module")
def selfhosted():
    subprocess.run([ROOT / "tests/setup/kubernetes.sh", *PROGRAMS[1:], "kubeadm", "kubectl", "kubelet"],
                   env=os.environ | {"LAB_KUBERNETES": OLD}, check=True)
    with SelfHosted(LAB_KUBERNETES=OLD) as lab:
        yield lab


@pytest.fixture(scope="module")
def cluster_with_data(selfhosted):
    return ControlPlane(selfhosted, None, None)


@pytest.fixture
def plane(cluster_with_data):
    yield cluster_with_data
    cluster_with_data.assert_works()


@pytest.fixture
def run(selfhosted, binary):
    return lambda *scripts, **variables: run_on(selfhosted, binary, *scripts, **variables)


def status(guard):
    document = guard.run("status", "-o=json", timeout=SLOW).json
    return document | {each["pod"]: each for each in document["static_pods"]}


def words(selfhosted, pod):
    return container(selfhosted.manifest(pod))["command"]


def key_of(plane, secret):
    stored = plane.etcdctl("get", f"/registry/secrets/default/{secret}", "--print-value-only")
    assert stored
    match = re.match(r"k8s:enc:secretbox:v1:(\w+):", stored)
    return match and match[1]


def test_audit_logging(selfhosted, plane, guard, run):
    selfhosted.write_manifest("kube-apiserver", selfhosted.with_flags("kube-apiserver", BY_HAND))
    guard.run("adopt", "--baseline", code=0)
    eventually(lambda: BY_HAND in str(selfhosted.mirror("kube-apiserver")["spec"]), RECOVERY, interval=2)
    selfhosted.await_ready()

    run(*blocks("Audit logging"))
    plane.add_secret("audited")
    eventually(lambda: '"name":"audited"' in selfhosted.path("/var/log/audit/api.log").read_text())
    text = plane.text("kube-apiserver")
    run(*blocks("Audit logging"))
    assert plane.text("kube-apiserver") == text


def test_encryption(plane, run):
    functions, *steps = blocks("Encryption and key rotation")
    assert key_of(plane, "precious") is None
    run(functions, *steps[:4])
    assert key_of(plane, "precious") == "key1"


def test_status_names_what_an_upgrade_would_drop(selfhosted, plane, guard, run):
    run("installer-guard set kube-scheduler --flag profiling=false --flag bind-address=0.0.0.0 --settle=0")
    seen = status(guard)
    assert set(seen["kube-scheduler"]["upgrade"]["would_drop"]) == {"--profiling", "--bind-address"}
    # Neither kubeadm's own flags nor the lab's extraArgs are among them.
    assert set(seen["kube-apiserver"]["upgrade"]["would_drop"]) == OURS
    assert [seen[pod]["upgrade"]["would_drop"] for pod in ("etcd", "kube-controller-manager")] == [[], []]


def test_status_restores_the_encryption_that_a_newer_kubeadm_dropped(selfhosted, plane, guard, run):
    subprocess.run([LABS / "selfhosted.sh", "load-images", selfhosted.directory], check=True,
                   env=os.environ | {"LAB_KUBERNETES": NEW})
    before = words(selfhosted, "kube-apiserver")
    run(f"sed s/{OLD}/{NEW}/ /etc/kubernetes/kubeadm.yaml >new.yaml\n",
        "kubeadm init phase control-plane apiserver --config new.yaml")
    seen = status(guard)["kube-apiserver"]["upgrade"]
    assert set(seen["lost"]) == OURS

    def is_down_for_that():
        diagnosis = status(guard)["diagnosis"]
        return diagnosis and diagnosis["check"] == "lost-flags" and seen["restore"] in diagnosis["advice"]

    eventually(is_down_for_that, RECOVERY, interval=3)
    run(seen["restore"])
    assert set(words(selfhosted, "kube-apiserver")) == set(before)
    assert status(guard)["kube-apiserver"]["upgrade"]["lost"] == []


def test_upgrade(selfhosted, plane, guard, run):
    run("EDITOR='sed -i s/200m/150m/' installer-guard edit kube-controller-manager --settle=0")
    # `kubeadm init` would have left these two, which an upgrade reads.
    run("kubeadm init phase upload-config kubelet --config new.yaml")
    selfhosted.kubectl("annotate", "--overwrite", "node/cp1",
                       "kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock")
    before = {pod: selfhosted.manifest(pod) for pod in PROGRAMS}
    run(*blocks("An upgrade"), VERSION=f"v{NEW}")

    selfhosted.await_ready()
    assert json.loads(selfhosted.kubectl("get", "--raw=/version").stdout)["minor"] == "34"
    for pod in PROGRAMS[1:]:
        old, new = container(before[pod]), container(selfhosted.manifest(pod))
        assert new["image"].endswith(NEW) and set(old["command"]) <= set(new["command"])
        assert all(mount in new["volumeMounts"] for mount in old["volumeMounts"])
        assert new["resources"] == old["resources"]
    seen = status(guard)
    assert [seen[pod]["upgrade"]["lost"] for pod in PROGRAMS] == [[]] * 4
    assert seen["kube-apiserver"]["upgrade"]["patches"] == "/etc/kubernetes/patches"
    assert seen["kube-controller-manager"]["upgrade"]["would_drop"] == ["resources.requests.cpu"]


def test_key_rotation(plane, run):
    functions, *steps = blocks("Encryption and key rotation")
    run(functions, *steps[4:])
    assert key_of(plane, "precious") == "key2"
    assert "key1" not in plane.lab.path("/etc/kubernetes/encryption/config.yaml").read_text()


def test_restoring_etcds_data(selfhosted, plane, guard, run):
    save, stop, restore, start = blocks("Restoring etcd's data")
    run(save)
    selfhosted.kubectl("create", "configmap", "too-late")
    run(stop)
    assert selfhosted.run("pgrep", "--exact", "etcd", check=False).code == 1
    seen = status(guard)
    assert seen["root_cause"] == "etcd" and seen["etcd"]["stopped"]
    assert "start etcd" in seen["diagnosis"]["advice"]

    peer = f"https://{NODE_IP}:2380"
    run(restore, start, NAME="cp1", PEER_URL=peer, MEMBERS=f"cp1={peer}")
    assert "NotFound" in selfhosted.kubectl("get", "configmap/too-late", check=False).stderr


def test_moving_etcds_data(selfhosted, plane, run):
    run(*blocks("Moving etcd's data"), "rm -r /var/lib/etcd")
    assert "--data-dir=/var/lib/fast-disk/etcd" in words(selfhosted, "etcd")


def test_certificate_renewal(selfhosted, plane, guard, run):
    def processes():
        return {selfhosted.run("pgrep", "--oldest", "--full", f"^{pod} ").stdout for pod in PROGRAMS}

    selfhosted.await_ready()  # the controller manager exits while etcd is away
    before, texts = processes(), [plane.text(pod) for pod in PROGRAMS]
    run(*blocks("Certificate renewal"))
    assert not before & processes() and texts == [plane.text(pod) for pod in PROGRAMS]


def test_a_pod_is_adopted_as_it_runs_and_removed(selfhosted, plane, guard):
    def adopt():
        return guard.run("adopt", "kube-scheduler", "-o=json", code=0, timeout=SLOW).json["pods"][0]

    def process():
        return selfhosted.run("pgrep", "--exact", "kube-scheduler", check=False).stdout

    before = process()
    selfhosted.write_manifest("kube-scheduler", f"# a comment\n{plane.text('kube-scheduler')}")
    good = eventually(lambda: adopt()["last_good"] and adopt()["revision"], RECOVERY, interval=5)
    assert process() == before and status(guard)["kube-scheduler"]["runtime"]["current"]

    selfhosted.write_manifest("kube-scheduler", selfhosted.with_flags("kube-scheduler", "--no-such-flag"))
    assert adopt()["last_good"] is False
    guard.run("rollback", "kube-scheduler", "--to-revision=last-good", "--wait-ready", code=0, timeout=SLOW)

    assert guard.run("remove", "kube-scheduler", "-o=json", code=0, timeout=SLOW).json["revision"] == good
    assert not process() and "kube-scheduler" not in guard.run("status", code=0, timeout=SLOW).stdout
    guard.run("rollback", "kube-scheduler", "--wait-ready", code=0, timeout=SLOW)
    assert process()
