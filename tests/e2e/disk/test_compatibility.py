"""An old image and a new package share nodes: each works on what the other left, and they exclude each other.

`make released` builds the earlier releases from the history.
"""

import os
import signal
from pathlib import Path

import pytest

from harness import eventually, go_tools, pods
from harness.mirrors import StaticPod
from harness.releases import RELEASES, released
from harness.revisions import (POD, RECORDS, Revision, install_plain, live_revision, plain_manifest,
                               revisions_on_disk, static_pod, untouched)

pytestmark = pytest.mark.release_only


def both_ways(releases):
    """Gives a test `programs`: a release and this build on one node, in either order."""
    pairs = [pair for release in releases for pair in ((release, "new"), ("new", release))]
    return pytest.mark.parametrize("programs", pairs, ids="-then-".join, indirect=True)


with_every_release = both_ways(RELEASES)
# The first release has no `apply`, stored trials, side files or `history`.
with_later_releases = both_ways(RELEASES[1:])


@pytest.fixture
def programs(request, guard):
    return [guard if version == "new" else released(guard, version) for version in request.param]


def status(program):
    (pod,) = program.run("status", "--offline", "-o=json", code=0).json["static_pods"]
    return {key: pod[key] for key in ("revision", "rollback_target", "hold", "drift", "confirmed")} | {
        "history": [(each["revision"], each["source"], each["damaged"]) for each in pod["history"]]}


def roll_back(program, pod):
    return program.run("rollback", f"--pod={pod}", "-o=json", code=0).json["revision"]


def revision(number):
    """In Go's form, as most operators publish it: the first release writes a manifest as it finds it."""
    return Revision(number, manifest=go_tools.encode(static_pod()).decode(),
                    secrets={"keys": {"key": "REVISION"}}, cert_secrets={"tls": {"crt": "REVISION"}})


@with_every_release
def test_operators_revisions(cluster, programs):
    first, second = programs
    for number in (2, 6, 3):
        revision(number).install_as_go(first)
    for number in (5, 7):
        revision(number).publish(cluster).install(first)
    assert status(first) == status(second)
    with untouched(first):
        assert revision(7).install(second, "-o=json").json["result"] == "unchanged"

    revision(8).publish(cluster).install(second)
    assert [roll_back(program, POD) for program in (first, second, first)] == [7, 5, 3]
    second.run("prune", f"--pod={POD}", "--keep=1", code=0)
    assert revisions_on_disk(first) == [2, 3, 8]
    assert status(first) == status(second)


@with_every_release
def test_plain_manifests_and_edits(programs):
    first, second = programs
    live = first.manifest_dir / "etcd.yaml"
    live.write_text(plain_manifest("kubeadm"))
    install_plain(first, plain_manifest("a"))
    live.write_text(plain_manifest("edited"))
    install_plain(second, plain_manifest("b"))
    assert status(first) == status(second)
    for program, version in ((first, "edited"), (second, "a"), (first, "kubeadm")):
        roll_back(program, "etcd")
        assert live.read_text() == plain_manifest(version)


@with_every_release
def test_holds(programs):
    first, second = programs
    install_plain(first, plain_manifest(1))
    first.run("hold", "--pod=etcd", "--reason=repair", code=0)
    assert "repair" in install_plain(second, plain_manifest(2), "--timeout=0", code=3).last_line
    second.run("hold", "--pod=etcd", "--release", code=0)
    install_plain(first, plain_manifest(2))


@with_every_release
def test_they_exclude_each_other_and_finish_what_the_other_began(programs, tmp_path):
    """The first is stopped in the middle of a rollback, between the record's rename and the manifest's."""
    first, second = programs
    for version in (1, 2, 3):
        install_plain(first, plain_manifest(version))
    trace = tmp_path / "trace"
    stopping = first.under("strace", f"--output={trace}", "--trace=/^rename",
                           "--inject=/^rename:signal=STOP:when=1")
    tracer = stopping.start("rollback", "--pod=etcd")
    eventually(lambda: trace.exists() and "stopped by SIGSTOP" in trace.read_text())
    assert '"pending"' in (first.resource_dir / RECORDS / "etcd.record").read_text()

    with untouched(first):
        install_plain(second, plain_manifest(4), "--timeout=200ms", code=3)
        for command in (["rollback"], ["prune", "--keep=0"], ["hold"]):
            second.run(*command, "--pod=etcd", "--timeout=200ms", code=3)

    os.kill(int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text()), signal.SIGKILL)
    tracer.wait()
    assert [roll_back(second, "etcd"), roll_back(first, "etcd")] == [2, 1]


@with_later_releases
class TestTrials:
    """The first program is killed in the trial of revision 2. The test plays the kubelet."""

    @pytest.fixture
    def etcd(self, cluster, programs):
        etcd = StaticPod(cluster, programs[0])
        etcd.install(1)
        etcd.replace_mirror(1)
        return etcd

    def start(self, program, etcd):
        process = program.start(*etcd.flags(2), "--rollback=degraded", "--wait-ready", "--ready-for=0")
        process.wait_for("^waiting")
        return process

    def assert_closed(self, programs, live):
        assert live_revision(programs[0]) == live
        for program in programs:
            assert program.run("resume", "-o=json", code=0).json["trials"] == []
        assert status(programs[0]) == status(programs[1])

    def test_the_other_confirms_a_good_revision(self, programs, etcd):
        self.start(programs[0], etcd).kill()
        etcd.replace_mirror(2)
        assert programs[1].run("resume", "-o=json", code=0).json["result"] == "ready"
        self.assert_closed(programs, live=2)
        assert etcd.status()["last_good"] == 2

    def test_the_other_undoes_a_bad_revision(self, programs, etcd):
        self.start(programs[0], etcd).kill()
        etcd.replace_mirror(2, pods.crash_loop(restarts=3))
        programs[1].run("resume", code=8)
        self.assert_closed(programs, live=1)
        assert history(programs[0], POD) == history(programs[1], POD)
        assert history(programs[0], POD)[-1]["outcome"] == "rolled-back"

    def test_the_other_goes_back_at_boot(self, programs, etcd):
        self.start(programs[0], etcd).kill()
        programs[1].run("resume", "--boot", code=8)
        self.assert_closed(programs, live=1)

    def test_the_other_leaves_a_running_trial_alone(self, programs, etcd):
        installer = self.start(programs[0], etcd)
        assert "another process runs" in programs[1].run("resume", "--boot", code=0).stderr
        etcd.replace_mirror(2)
        assert installer.wait().code == 0
        self.assert_closed(programs, live=2)


def apply(program, version, *flags, user="root", code=7):
    """With neither a server nor a runtime, a change goes live and stays unconfirmed."""
    return program.run("apply", "-", "--offline", "--settle=0", *flags, input=plain_manifest(version),
                       env={"SUDO_USER": user}, code=code)


def history(program, pod):
    return [{key: each[key] for key in ("revision", "user", "cause", "outcome", "live", "installed")}
            for each in program.run("history", pod, "-o=json", code=0).json["revisions"]]


@with_later_releases
def test_side_files(programs, tmp_path):
    first, second = programs
    policy, source = tmp_path / "policy.yaml", tmp_path / "source"
    policy.write_text("level: 0")
    (first.manifest_dir / "etcd.yaml").write_text(plain_manifest(0))
    for level, program in enumerate((first, second, first), 1):
        source.write_text(f"level: {level}")
        apply(program, level, f"--file={policy}={source}")
        assert policy.read_text() == f"level: {level}"
    with untouched(second):
        apply(second, 3, f"--file={policy}={source}", code=0)

    for level, program in ((2, second), (1, first), (0, second)):
        roll_back(program, "etcd")
        assert policy.read_text() == f"level: {level}"
        assert (first.manifest_dir / "etcd.yaml").read_text() == plain_manifest(level)


@with_later_releases
def test_history_and_restarts(programs):
    first, second = programs
    apply(first, 1, user="ada")
    apply(second, 2, user="grace")
    first.run("restart", "etcd", "--offline", "--settle=0", env={"SUDO_USER": "edsger"}, code=7)
    with untouched(second):
        apply(second, 2, code=0)
    assert roll_back(second, "etcd") == 1

    assert history(first, "etcd") == history(second, "etcd")
    assert [(each["user"], each["cause"], each["live"]) for each in history(first, "etcd")] == [
        ("ada", "apply", True), ("grace", "apply", False), ("edsger", "restart", False)]
