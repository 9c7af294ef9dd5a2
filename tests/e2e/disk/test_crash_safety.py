"""Each system call that changes the disk meets SIGKILL, ENOSPC and EIO in turn, and the node survives.

With -rP, pytest shows the number of faults that each test injected.
"""

import errno
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import pytest

from harness import Guard, syscalls
from harness.revisions import (POD, RECORDS, Revision, cert_dir, differing, install_plain, live_revision,
                               plain_manifest, revisions_on_disk, static_pod, tree, write_tree)

pytestmark = pytest.mark.release_only

ATTEMPTS = 5  # at hitting the intended call: network traffic can shift a call's ordinal


@dataclass
class Job:
    arguments: list
    assert_safe: Callable  # at any moment
    assert_done: Callable
    codes: tuple = (0,)  # with which it may end when nothing stops it
    after_warning: list = None  # what finishes it, if it may go on past a fault among the host's files
    reset: Callable = None  # puts back what a run leaves outside the disk

    def rerun(self, guard):
        result = guard.run(*self.arguments)
        assert result.code in self.codes, result


def revision(number, cert="cert"):
    return Revision(number, secrets={"keys": {"key": "REVISION"}}, cert_secrets={"tls": {"crt": cert}},
                    secondary={"monitor-pod.yaml": static_pod("monitor")})


def assert_one_is_live(node, *revisions):
    live = {each.number: each for each in revisions}.get(live_revision(node))
    assert live, "neither the old manifest nor the new one is live"
    live.assert_whole(node)
    assert (node.manifest_dir / f"{POD}.yaml").read_bytes() == (
        live.directory(node) / f"{POD}.yaml").read_bytes()
    return live


def assert_either(path, *trees):
    assert tree(path) in trees, f"{path} is neither old nor new"


def assert_next_rollback(guard, pod, number):
    assert guard.run("rollback", f"--pod={pod}", "--dry-run", "-o=json", code=0).json["revision"] == number


def new_revision(guard, cluster):
    old, new = revision(6, cert="old"), revision(7, cert="new")
    old.publish(cluster).install(guard)

    def assert_safe():
        if assert_one_is_live(guard, old, new) is new:
            new.assert_live(guard)
            new.assert_certs(guard)
        if new.directory(guard).exists():
            new.assert_whole(guard)
        assert_either(cert_dir(guard) / "secrets/tls", {"crt": (0o600, b"old")}, {"crt": (0o600, b"new")})

    def assert_done():
        new.assert_live(guard)
        assert_next_rollback(guard, POD, 6)

    return Job(new.publish(cluster).command(guard), assert_safe, assert_done)


def first_revision(guard, cluster):
    """Not even the directories exist."""
    new = Revision(1, cert_secrets={"tls": {"crt": "new"}}).publish(cluster)
    guard.resource_dir.rmdir()
    guard.manifest_dir.rmdir()

    def assert_done():
        new.assert_live(guard)
        new.assert_certs(guard)

    return Job(new.command(guard), lambda: live_revision(guard) is None or assert_done(), assert_done)


def repair(guard, cluster):
    """The live revision has a changed secret, an object that is gone, an old cert and edited manifests."""
    damaged, mended = revision(7, cert="old"), revision(7, cert="new")
    damaged.secrets |= {"keys": {"key": "wrong", "stray": "s"}, "gone": {"key": "k"}}
    mended.secrets["gone"], mended.optional = None, {"gone"}
    damaged.publish(cluster).install(guard)
    for name, manifest in damaged.manifests().items():
        (guard.manifest_dir / name).write_text(json.dumps(manifest).replace("sleep", "edited"))
    live, secrets = guard.manifest_dir / f"{POD}.yaml", mended.directory(guard) / "secrets"
    edited, before = live.read_bytes(), {name: tree(secrets / name) for name in ("keys", "gone")}

    def assert_safe():
        if live.read_bytes() != edited:
            assert_done()
        assert_either(secrets / "keys", before["keys"], {"key": (0o600, b"7")})
        assert not (secrets / "gone").exists() or tree(secrets / "gone") == before["gone"]
        assert_either(cert_dir(guard) / "secrets/tls", {"crt": (0o600, b"old")}, {"crt": (0o600, b"new")})

    def assert_done():
        mended.assert_live(guard)
        mended.assert_certs(guard)

    return Job(mended.publish(cluster).command(guard), assert_safe, assert_done)


def plain_over_foreign(guard, _cluster):
    live, source = guard.manifest_dir / "etcd.yaml", guard.home / "etcd.yaml"
    live.write_text(plain_manifest("kubeadm"))
    source.write_text(plain_manifest("new"))

    def assert_safe():
        if live.read_text() != plain_manifest("kubeadm"):
            assert live.read_text() == plain_manifest("new")
            copies = [path.read_text() for path in sorted(guard.resource_dir.glob("etcd-*/etcd.yaml"))]
            assert copies == [plain_manifest("kubeadm"), plain_manifest("new")]

    def assert_done():
        assert live.read_text() == plain_manifest("new")
        assert_next_rollback(guard, "etcd", 1)

    return Job(["install", f"--manifest={source}", "--offline", "--settle=0"], assert_safe, assert_done)


def rollback(guard, _cluster):
    """On a node that only the Go installer has written to."""
    _, target, bad = [Revision(number).install_as_go(guard) for number in (5, 6, 7)]

    def assert_done():
        target.assert_live(guard)
        assert_next_rollback(guard, POD, 5)

    return Job(["rollback", f"--pod={POD}"], lambda: assert_one_is_live(guard, target, bad), assert_done)


def rollback_of_an_edit(guard, _cluster):
    for version in (1, 2):
        install_plain(guard, plain_manifest(version))
    live = guard.manifest_dir / "etcd.yaml"
    live.write_text(plain_manifest("edited"))

    def assert_safe():
        if live.read_text() != plain_manifest("edited"):
            assert live.read_text() == plain_manifest(2)
            assert (0o600, plain_manifest("edited").encode()) in tree(guard.resource_dir).values()

    def assert_done():
        assert live.read_text() == plain_manifest(2)
        assert_next_rollback(guard, "etcd", 1)

    return Job(["rollback", "--pod=etcd"], assert_safe, assert_done)


def prune(guard, cluster):
    revisions = {number: Revision(number, secrets={"keys": {"key": "k"}}) for number in (1, 2, 3, 4)}
    for each in revisions.values():
        each.publish(cluster).install(guard)

    def assert_safe():
        revisions[4].assert_live(guard)
        for number in {3, *revisions_on_disk(guard)}:
            revisions[number].assert_whole(guard)

    def assert_done():
        assert revisions_on_disk(guard) == [3, 4]

    return Job(["prune", f"--pod={POD}", "--keep=1"], assert_safe, assert_done)


def host_dir(node):
    return node.resource_dir.parent / "host"


class SideFiles:
    """A change of the manifest that also replaces one file on the host, and creates another."""

    OLD = {"policy.yaml": (0o640, b"old")}
    NEW = {"policy.yaml": (0o640, b"new"), "webhook.yaml": (0o600, b"new")}

    def __init__(self, guard):
        self._host, self._live = host_dir(guard), guard.manifest_dir / "etcd.yaml"
        self._live.write_text(plain_manifest("old"))
        write_tree(self._host, self.OLD)
        (guard.home / "etcd.yaml").write_text(plain_manifest("new"))
        (guard.home / "source").write_text("new")
        command = ["apply", "etcd.yaml", "--settle=0",
                   *(f"--file={self._host / name}=source" for name in self.NEW)]
        self.apply = [*command, "--offline"]
        self.apply_on_trial = [*command, "--wait-ready=1s", "--ready-for=0", "--rollback=unconfirmed"]

    def assert_whole(self):
        """The pod that is live can start: each file that it names is there, in one of its two states."""
        assert self._live.read_text() in (plain_manifest("old"), plain_manifest("new"))
        files = self._files()
        assert files["policy.yaml"] in (self.OLD["policy.yaml"], self.NEW["policy.yaml"])
        if "webhook.yaml" in files or self._live.read_text() == plain_manifest("new"):
            assert files.get("webhook.yaml") == self.NEW["webhook.yaml"]

    def assert_files_come_first(self, version):
        self.assert_whole()
        if self._live.read_text() == plain_manifest(version):
            assert self._files()["policy.yaml"] == (0o640, version.encode())

    def assert_is_back(self):
        """A temporary file may remain, until the next change."""
        assert self._live.read_text() == plain_manifest("old") and self._files() == self.OLD

    def assert_is(self, version):
        assert self._live.read_text() == plain_manifest(version)
        assert tree(self._host) == {"old": self.OLD, "new": self.NEW}[version]

    def _files(self):
        return {name: entry for name, entry in tree(self._host).items()
                if not syscalls.is_scratch(Path(name))}


def side_files(guard, _cluster):
    """With no kubelet the change goes live unconfirmed, which is exit 7."""
    change = SideFiles(guard)

    def assert_done():
        change.assert_is("new")
        assert_next_rollback(guard, "etcd", 1)

    return Job(change.apply, lambda: change.assert_files_come_first("new"), assert_done, codes=(0, 7),
               after_warning=change.apply)


def rollback_of_side_files(guard, _cluster):
    """A file that cannot be written does not keep the manifest from going back."""
    change = SideFiles(guard)
    guard.run(*change.apply, code=7)
    return Job(["rollback", "--pod=etcd"], lambda: change.assert_files_come_first("old"),
               lambda: change.assert_is("old"), after_warning=["rollback", "--pod=etcd", "--to-revision=1"])


JOBS = [new_revision, first_revision, repair, plain_over_foreign, rollback, rollback_of_an_edit, prune,
        side_files, rollback_of_side_files]


class Bench:
    """Runs a job again and again from the same disk."""

    def __init__(self, guard, job):
        self._guard, self._job = guard, job
        self._root = guard.resource_dir.parent
        self._log, self._saved = self._root.parent / "trace", self._root.parent / "saved"
        self._directories = [guard.resource_dir, guard.manifest_dir, host_dir(guard)]
        for directory in filter(Path.exists, self._directories):
            shutil.copytree(directory, self._saved / directory.name)
        result, self.calls = self._run()
        assert result.code in job.codes, result
        self._finished = self._contents()

    def strike(self, call, fault):
        """Injects one fault, and checks the node, and checks it again after a rerun."""
        result, calls = self.run_until_struck(call, fault)
        try:
            if self._went_on_with_a_warning(result, call, fault):
                self._guard.run(*self._job.after_warning, code=0)
            else:
                self._job.assert_safe()
                self._check_report(result, call, fault)
            if fault == "SIGKILL":
                self._rerun_and_check_syncs(calls)
            elif result.code not in self._job.codes:
                self._job.rerun(self._guard)
            self._job.assert_safe()
            self._job.assert_done()
            assert differing(self._contents(), self._finished) == []
        except AssertionError as error:
            raise AssertionError(f"after {fault} at {call}: {error}") from error

    def assert_durable(self, calls):
        """Records may lag, because the disk has the last word."""
        calls = [call for call in calls if not self._is_reserve(call.paths[0])]
        unsynced = syscalls.check_order(calls, self._guard.manifest_dir)
        assert set(unsynced) <= {self._guard.resource_dir / RECORDS}, f"{unsynced} is never synced"

    def _rerun_and_check_syncs(self, killed):
        """What the killed run renamed or made looks right to the rerun, which must still sync it."""
        result, calls = self._run()
        assert result.code in self._job.codes, result
        self.assert_durable([call for call in killed
                             if call.name not in syscalls.CREATIONS or not syscalls.is_scratch(call.paths[0])]
                            + [call for call in calls if call.name not in syscalls.REMOVALS])

    def _is_reserve(self, path):
        """It has no content to lose, and the next change completes it."""
        return path.is_relative_to(self._guard.resource_dir / RECORDS / "reserve")

    def _run(self, *injection):
        result = self._guard.under(*syscalls.strace(self._log, *injection)).run(*self._job.arguments)
        return result, syscalls.disk_calls(self._log, self._root)

    def run_until_struck(self, call, fault):
        for _ in range(ATTEMPTS):
            for directory in self._directories:
                shutil.rmtree(directory, ignore_errors=True)
            if self._saved.exists():
                shutil.copytree(self._saved, self._root, dirs_exist_ok=True)
            result, calls = self._run(call, fault)
            if [each.paths for each in calls if each.struck] == [call.paths]:
                return result, calls
        pytest.fail(f"{fault} never struck {call}")

    def _went_on_with_a_warning(self, result, call, fault):
        return (self._job.after_warning and call.paths[0].is_relative_to(host_dir(self._guard))
                and result.code in self._job.codes and os.strerror(getattr(errno, fault)) in result.stderr)

    def _check_report(self, result, call, fault):
        if fault == "SIGKILL":
            assert result.code == -9, result
        elif self._is_reserve(call.paths[0]):  # the change is made by then
            assert result.code in self._job.codes, result
            assert call.name == "close" or "a rollback may fail" in result.stderr, result
        elif call.name != "sync_file_range":  # a hint, which fsync follows
            cause = os.strerror(getattr(errno, fault))
            assert result.code == 1 and cause in result.last_line, result

    def _contents(self):
        """Records hold times, so only their names count."""
        return {directory / name: name.endswith((".record", ".history")) or entry
                for directory in self._directories for name, entry in tree(directory).items()
                if not self._is_reserve(directory / name)}


@pytest.mark.parametrize("fault", syscalls.FAULTS)
@pytest.mark.parametrize("prepare", JOBS)
def test_survives_a_fault_at_every_call(cluster, guard, prepare, fault):
    bench = Bench(guard, prepare(guard, cluster))
    failures = []
    for call in bench.calls:
        try:
            bench.strike(call, fault)
        except AssertionError as error:
            failures.append(str(error))
    print(f"{len(bench.calls)} faults injected")
    assert bench.calls
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.mark.parametrize("prepare", JOBS)
def test_syncs_before_and_after_each_rename(cluster, guard, prepare):
    bench = Bench(guard, prepare(guard, cluster))
    assert any(call.name in syscalls.RENAMES for call in bench.calls)
    bench.assert_durable(bench.calls)


def test_main_manifest_goes_live_last(cluster, guard):
    calls = Bench(guard, new_revision(guard, cluster)).calls
    targets = [call.paths[1] for call in calls if call.name in syscalls.RENAMES]
    assert [path.name for path in targets if RECORDS not in path.parts] == [
        f"{POD}-7", "tls", "monitor-pod.yaml", f"{POD}.yaml"]


def kill_before_the_manifest(guard, change):
    bench = Bench(guard, Job(change.apply_on_trial, None, None, codes=(8,)))
    bench.run_until_struck(next(call for call in bench.calls if call.name in syscalls.RENAMES
                                and call.paths[1].parent == guard.manifest_dir), "SIGKILL")
    assert tree(host_dir(guard)) == change.NEW


@pytest.mark.parametrize("earlier", [[], ["old"], ["older"]], ids=["kubeadm's", "ours", "edited"])
def test_resume_puts_back_the_side_files_of_a_manifest_that_never_went_live(cluster, guard, earlier):
    for version in earlier:
        install_plain(guard, plain_manifest(version))
    change = SideFiles(guard)
    kill_before_the_manifest(guard, change)

    assert "policy.yaml is back as it was" in guard.run("resume", code=0).stderr
    change.assert_is("old")
    guard.run(*change.apply, code=7)
    change.assert_is("new")
    guard.run("rollback", "etcd", code=0)
    change.assert_is("old")


def kill_while_staging_a_side_file(guard, change):
    bench = Bench(guard, Job(change.apply_on_trial, None, None, codes=(8,)))
    bench.run_until_struck(next(call for call in bench.calls if call.name in syscalls.SYNCS
                                and call.paths[0].parent == host_dir(guard)), "SIGKILL")
    leftovers = [path for directory in (host_dir(guard), guard.manifest_dir)
                 for path in directory.glob(".installer-guard.*")]
    assert len(leftovers) == 3
    return leftovers


@pytest.mark.parametrize("command", [["resume"], ["prune", "--pod=etcd", "--keep=9"],
                                     ["install", "--manifest=etcd.yaml", "--offline", "--settle=0"]],
                         ids=lambda command: command[0])
def test_next_run_removes_temporary_files_that_no_list_names(cluster, guard, command):
    leftovers = kill_while_staging_a_side_file(guard, SideFiles(guard))
    guard.run(*command, code=0)
    assert not any(map(Path.exists, leftovers)) and tree(host_dir(guard)) == SideFiles.OLD


def test_another_pods_run_removes_temporary_files_once_they_are_old(cluster, guard):
    leftovers = kill_while_staging_a_side_file(guard, SideFiles(guard))
    other = plain_manifest(1).replace("name: etcd", "name: other")
    install_plain(guard, other, "--pod=other")
    assert all(map(Path.exists, leftovers))
    for path in leftovers:
        os.utime(path, (0, 0))
    install_plain(guard, other, "--pod=other")
    assert not any(map(Path.exists, leftovers))


def test_resume_takes_back_the_side_files_of_a_new_pod_that_never_went_live(cluster, guard):
    change = SideFiles(guard)
    (guard.manifest_dir / "etcd.yaml").unlink()
    bench = Bench(guard, Job(change.apply_on_trial, None, None, codes=(7, 8)))
    bench.run_until_struck(next(call for call in bench.calls if call.name in syscalls.RENAMES
                                and call.paths[1].parent == guard.manifest_dir), "SIGKILL")
    assert tree(host_dir(guard)) == change.NEW

    guard.run("resume", code=0)
    assert tree(host_dir(guard)) == change.OLD and tree(guard.manifest_dir) == {}
    assert guard.run("status", "--offline", "-o=json", code=0).json["static_pods"] == []


def test_resume_leaves_side_files_that_a_later_edit_may_need(cluster, guard):
    change = SideFiles(guard)
    kill_before_the_manifest(guard, change)
    (guard.manifest_dir / "etcd.yaml").write_text(plain_manifest("finished by hand"))
    guard.run("resume", code=0)
    assert tree(host_dir(guard)) == change.NEW


def test_order_check_notices_each_missing_sync(cluster, guard):
    bench = Bench(guard, new_revision(guard, cluster))
    synced = {call.paths[0] for call in bench.calls if call.name in syscalls.SYNCS}
    assert len(synced) > 10
    for path in synced:
        with pytest.raises(AssertionError, match="sync"):
            bench.assert_durable([call for call in bench.calls
                                  if not (call.name in syscalls.SYNCS and call.paths == [path])])


def test_fault_injection_catches_an_installer_that_rewrites_in_place(tmp_path):
    """As the Go installer does."""
    install = Guard(shutil.which("install", path=os.defpath), tmp_path / "node")
    new, old = Revision(7).install_as_go(install), Revision(6).install_as_go(install)
    arguments = ["--mode=600", new.directory(install) / f"{POD}.yaml", install.manifest_dir]
    bench = Bench(install, Job(arguments, lambda: assert_one_is_live(install, old, new), lambda: None))
    creation = next(call for call in bench.calls if call.name in syscalls.CREATIONS)

    for fault in syscalls.FAULTS:
        with pytest.raises(AssertionError, match="neither the old manifest nor the new one"):
            bench.strike(creation, fault)
    with pytest.raises(AssertionError, match="removes something in use"):
        bench.assert_durable(bench.calls)
