"""A bad change to a real control plane, whose API server is the pod on trial, is undone with no person."""

import os
import signal
import subprocess
import sys

import pytest
import yaml

from harness.selfhosted import PROGRAMS

pytestmark = pytest.mark.release_only

SLOW = 600  # seconds
TRY = ["--settle=0", "--rollback=degraded", "--kubeconfig=/etc/kubernetes/admin.conf", "-o", "json"]


@pytest.fixture
def start(selfhosted, guard, tmp_path):
    """Starts an install of a pod's new text, on a control plane that works."""
    def start(pod, text, *flags):
        source = tmp_path / f"{pod}.yaml"
        source.write_text(text)
        return guard.start("install", f"--manifest={source}", *TRY, *flags)

    selfhosted.await_ready()
    return start


def live_text(selfhosted, pod):
    return (selfhosted.manifests / f"{pod}.yaml").read_text()


def with_absent_image(selfhosted):
    manifest = selfhosted.manifest("kube-apiserver")
    manifest["spec"]["containers"][0]["image"] = "localhost/kube-apiserver:absent"
    return yaml.safe_dump(manifest)


def assert_undone(selfhosted, result, cause):
    assert result.code == 8, result
    assert (result.json["result"], result.json["recovered"]) == ("rolled-back", True), result
    assert cause in result.stderr


# The files of a lab share one worker, and each of these takes a minute or two. So they are in two groups.
@pytest.mark.xdist_group("broken-control-plane-1")
@pytest.mark.parametrize("pod, flag, cause", [
    ("kube-apiserver", "--tls-cert-file=/etc/kubernetes/pki/absent.crt", "absent.crt: no such file"),
    ("kube-apiserver", "--etcd-servers=https://127.0.0.1:1", "127.0.0.1:1"),
    ("kube-apiserver", None, "localhost/kube-apiserver:absent"),
    ("etcd", "--snapshot-count=many", "invalid value \"many\""),
], ids=["missing file", "wrong etcd address", "missing image", "bad etcd manifest"])
def test_bad_change_is_undone(selfhosted, start, pod, flag, cause):
    good = live_text(selfhosted, pod)
    bad = selfhosted.with_flags(pod, flag) if flag else with_absent_image(selfhosted)
    if flag and flag.startswith("--etcd-servers"):  # a list, which a second flag only adds to
        bad = bad.replace("--etcd-servers=https://127.0.0.1:2379", flag)
    assert_undone(selfhosted, start(pod, bad).wait(SLOW), cause)
    assert live_text(selfhosted, pod) == good
    selfhosted.await_ready()


@pytest.mark.xdist_group("broken-control-plane-2")
class TestInterruptions:
    def test_unknown_flag_is_undone_although_the_connection_drops(self, selfhosted, start):
        bad = selfhosted.with_flags("kube-apiserver", "--enable-admision-plugins=X")
        installer = start("kube-apiserver", bad)
        installer.wait_for("^waiting")
        selfhosted.signal(installer, signal.SIGHUP)
        assert_undone(selfhosted, installer.wait(SLOW), "unknown flag: --enable-admision-plugins")
        selfhosted.await_ready()

    def test_resume_undoes_what_a_killed_install_left(self, selfhosted, start, guard):
        good = live_text(selfhosted, "kube-scheduler")
        installer = start("kube-scheduler", selfhosted.with_flags("kube-scheduler", "--no-such-flag"))
        installer.wait_for("^installed")
        selfhosted.signal(installer, signal.SIGKILL)
        installer.wait()
        assert live_text(selfhosted, "kube-scheduler") != good

        assert "unknown flag: --no-such-flag" in guard.run("resume", code=8, timeout=SLOW).stderr
        assert live_text(selfhosted, "kube-scheduler") == good

    def test_good_changes_under_load_are_confirmed(self, selfhosted, start):
        spin = [sys.executable, "-c", "while True: pass"]
        spinners = [subprocess.Popen(spin) for _ in os.sched_getaffinity(0)]
        try:
            for pod in PROGRAMS:
                flag = "--snapshot-count=9999" if pod == "etcd" else "--v=1"
                result = start(pod, selfhosted.with_flags(pod, flag)).wait(SLOW)
                assert (result.code, result.json["result"]) == (0, "ready"), result
        finally:
            for spinner in spinners:
                spinner.kill()
                spinner.wait()

    def test_old_manifest_is_back_before_the_kubelet_starts(self, selfhosted, start, guard):
        good = live_text(selfhosted, "kube-apiserver")
        bad = selfhosted.with_flags("kube-apiserver", "--no-such-flag")
        start("kube-apiserver", bad).wait_for("^waiting")
        assert "live again" in selfhosted.reboot(before_kubelet=[guard.binary, "resume", "--boot"])
        assert live_text(selfhosted, "kube-apiserver") == good
        selfhosted.await_ready()
