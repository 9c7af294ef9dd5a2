"""An old image and a new package share nodes: each works on what the other left, and they exclude each other.

`make test-prerequisites` builds the first release from the history: see released.mk.
"""

import copy
import os
import signal
from pathlib import Path

import pytest

from harness import eventually, go_tools
from harness.revisions import (POD, RECORDS, Revision, install_plain, plain_manifest, revisions_on_disk,
                               static_pod, untouched)

pytestmark = pytest.mark.release_only


@pytest.fixture
def released(guard, request):
    """The first release, on the same node."""
    released = copy.copy(guard)
    released.binary = request.config.option.binary.resolve().parent / "released/installer-guard"
    assert released.binary.exists(), "run 'make test-prerequisites'"
    return released


@pytest.fixture(params=["released first", "new first"])
def programs(request, guard, released):
    return (released, guard) if request.param == "released first" else (guard, released)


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


def test_holds(programs):
    first, second = programs
    install_plain(first, plain_manifest(1))
    first.run("hold", "--pod=etcd", "--reason=repair", code=0)
    assert "repair" in install_plain(second, plain_manifest(2), "--timeout=0", code=3).last_line
    second.run("hold", "--pod=etcd", "--release", code=0)
    install_plain(first, plain_manifest(2))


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
