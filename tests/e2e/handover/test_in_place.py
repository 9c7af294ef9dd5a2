"""`restart --in-place`, on a real control plane."""

import os
import signal

import pytest

from harness import eventually
from harness.control_plane import PKI, SLOW, ControlPlane, answers

pytestmark = pytest.mark.release_only

QUICK = ("--ready-for=1s", "-o=json")


def restarts(lab, pod):
    return lab.mirror(pod)["status"]["containerStatuses"][0]["restartCount"]


def test_etcd_takes_up_a_new_certificate_and_keeps_its_pod(selfhosted, guard, tmp_path):
    plane = ControlPlane(selfhosted, guard, tmp_path)
    manifest, pod = selfhosted.manifests / "etcd.yaml", selfhosted.mirror("etcd")["metadata"]["uid"]
    before, count = manifest.stat(), restarts(selfhosted, "etcd")
    selfhosted.run("kubeadm", "certs", "renew", "etcd-server", "--config=/etc/kubernetes/kubeadm.yaml")

    guard.run("restart", "etcd", "--in-place", "--dry-run", code=0, timeout=SLOW)
    result = guard.run("restart", "etcd", "--in-place", *QUICK, code=0, timeout=SLOW)

    assert (result.json["result"], result.json["changed"]) == ("ready", True)
    assert "api-write" in answers(result, "passed")
    assert "exited" not in result.stderr
    assert (manifest.stat().st_ino, manifest.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    plane.assert_works()
    eventually(lambda: restarts(selfhosted, "etcd") == count + 1)
    assert selfhosted.mirror("etcd")["metadata"]["uid"] == pod
    served = selfhosted.run("openssl", "s_client", "-connect", "127.0.0.1:2379", input="", check=False).stdout
    assert selfhosted.path(f"{PKI}/etcd/server.crt").read_text().strip() in served
    turn = selfhosted.kubectl("--namespace=kube-system", "get", "lease/installer-guard-etcd", "-ojson").json
    assert not turn["spec"].get("holderIdentity")


def test_a_held_pod_is_not_stopped(selfhosted, guard):
    guard.run("hold", "kube-scheduler", "--reason=testing", code=0)
    result = guard.run("restart", "kube-scheduler", "--in-place", "--no-rehearse", "--timeout=2s", code=3)
    guard.run("hold", "kube-scheduler", "--release", code=0)
    assert "testing" in result.last_line and "stopping" not in result.stderr


@pytest.mark.parametrize("spec, container, cause", [
    ({"restartPolicy": "OnFailure"}, {}, "restartPolicy is not Always"),
    ({}, {"lifecycle": {"preStop": {"exec": {"command": ["true"]}}}}, "preStop hook"),
    ({"nodeSelector": {"no": "such-label"}}, {}, "has not started its pod"),
])
def test_a_pod_that_might_stay_down_is_refused(selfhosted, guard, spec, container, cause):
    main = {"name": "main", "image": "localhost/busybox:lab", "command": ["sleep", "999"], **container}
    name = f"idle-{os.urandom(4).hex()}"
    selfhosted.write_manifest(name, {
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"},
        "spec": {"hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [main], **spec}})
    result = guard.run("restart", name, "--in-place", code=2)
    (selfhosted.manifests / f"{name}.yaml").unlink()
    assert cause in result.last_line


@pytest.mark.long
def test_a_kubelet_that_hangs_is_named(selfhosted, guard):
    def tell_kubelet(number):
        selfhosted.run("sh", "-c", f"kill -{int(number)} $(cat /run/kubelet.pid)")

    tell_kubelet(signal.SIGSTOP)
    try:
        result = guard.run("restart", "kube-scheduler", "--in-place", "--no-rehearse", "--wait-ready=5s",
                           "--ready-for=1s", code=7, timeout=SLOW)
    finally:
        tell_kubelet(signal.SIGCONT)
    assert "the kubelet has not started it again" in result.last_line
    assert "'systemctl restart kubelet'" in result.last_line
    selfhosted.await_ready()
