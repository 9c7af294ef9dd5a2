"""The power is cut on a real ext4 and XFS, in the middle of each job that changes the disk, and after it.

By default each file system gets every third point, and POWER_CUTS=all gives it each. With -rP, pytest shows
the number of cuts.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import Guard, pods, syscalls
from harness.mirrors import StaticPod
from harness.power import Disk
from harness.revisions import POD, RECORDS, differing, live_revision, tree
from test_crash_safety import ATTEMPTS, JOBS, Job, SideFiles, assert_one_is_live, new_revision

pytestmark = [pytest.mark.release_only, pytest.mark.root]

FILE_SYSTEMS = ["ext4", "xfs"]
ON_TRIAL = ["--rollback=degraded", "--wait-ready", "--ready-for=0"]


@pytest.fixture(params=FILE_SYSTEMS)
def disk(request, tmp_path):
    with Disk(request.param, tmp_path) as disk:
        yield disk


@pytest.fixture
def node(binary, cluster, disk):
    node = Guard(binary, disk.root / "node").on(cluster)
    yield node
    node.finish()


def trials(node):
    return list(node.resource_dir.glob(".installer-guard/*.trial"))


class Trial:
    """Revision 3 goes on trial. Revision 1 is there to catch a node that goes back twice."""

    def __init__(self, node, cluster, status):
        self._node, self._etcd = node, StaticPod(cluster, node)
        self._etcd.install(1, 2)
        self._old, self._new = self._etcd.revision(2), self._etcd.revision(3)
        self._etcd.replace_mirror(3, status)
        self.arguments = self._new.command(node, *ON_TRIAL)

    def boot(self):
        """Does what the boot unit does, and returns the revision that the kubelet then finds."""
        assert_one_is_live(self._node, self._old, self._new)
        result = self._node.run("resume", "--boot")
        assert result.code in (0, 8) and not trials(self._node), result
        return assert_one_is_live(self._node, self._old, self._new).number

    def assert_boots_a_good_revision(self):
        assert self.boot() == 2 or self._etcd.status()["last_good"] == 3, "it stayed live unconfirmed"

    def assert_boots(self, number):
        assert self.boot() == number


def trial_that_passes(node, cluster):
    trial = Trial(node, cluster, pods.running())
    return Job(trial.arguments, trial.assert_boots_a_good_revision, lambda: trial.assert_boots(3))


def trial_that_fails(node, cluster):
    trial = Trial(node, cluster, pods.crash_loop(restarts=3))
    return Job(trial.arguments, lambda: trial.assert_boots(2), lambda: trial.assert_boots(2))


def boot_with_an_open_trial(node, cluster):
    trial = Trial(node, cluster, pods.pending())
    installer = node.start(*trial.arguments)
    installer.wait_for("^waiting")
    installer.kill()
    assert live_revision(node, POD) == 3
    return Job(["resume", "--boot"], lambda: trial.assert_boots(2), lambda: trial.assert_boots(2))


def trial_with_side_files(node, cluster):
    """No kubelet confirms it, so the manifest that was there must be back, and its files with it."""
    change = SideFiles(node)

    def assert_boots_as_before():
        change.assert_whole()
        result = node.run("resume", "--boot")
        assert result.code in (0, 8) and not trials(node), result
        change.assert_is_back()

    return Job(change.apply_on_trial, assert_boots_as_before, assert_boots_as_before,
               reset=cluster.remove_turns)


class Outages:
    """Runs a job again and again from the same disk, and cuts the power at another point each time."""

    def __init__(self, disk, node, job, *more_strace_options):
        self._disk, self._node, self._job, self._options = disk, node, job, more_strace_options
        self._root = node.resource_dir.parent
        self._log, self._saved = disk.root.parent / "trace", disk.root.parent / "saved"
        subprocess.check_call(["cp", "--archive", self._root, self._saved])
        result, self._calls = self._run()
        assert result.code in (*job.codes, 8), result
        self._code = result.code

    def cut_in_the_middle(self):
        """Yields after each cut. A sync leaves only what is synced; any other call, its change of names."""
        points = [index for index, call in enumerate(self._calls[:-1]) if ends_a_step(call)]
        if os.environ.get("POWER_CUTS") != "all":
            points = points[FILE_SYSTEMS.index(self._disk.kind)::3]
        assert points
        for index in points:
            done = self._calls[index]
            print(f"cutting after {done}")
            self._stop_before(index + 1)
            self._disk.cut_power(journal_written=done.name not in syscalls.SYNCS)
            yield
        print(f"{len(points)} power cuts in the middle")

    def cut_after_the_end(self, journal_written):
        """What the program has reported must hold."""
        print(f"cutting after the end, {journal_written=}")
        result, _ = self._run()
        assert result.code == self._code, result
        reported = self._files_in_use()
        self._disk.cut_power(journal_written)
        assert differing(self._files_in_use(), reported) == [], "the power cut undid a finished change"

    def _files_in_use(self):
        return {name: entry for name, entry in tree(self._root).items()
                if RECORDS not in Path(name).parts and not syscalls.is_scratch(Path(name))}

    def _stop_before(self, index):
        for _ in range(ATTEMPTS):
            _, calls = self._run(self._calls[index], "SIGKILL")
            if len(calls) == index + 1 and calls[-1].struck:
                return
        pytest.fail(f"the program never stopped at {self._calls[index]}")

    def _run(self, *injection):
        shutil.rmtree(self._root)
        subprocess.check_call(["cp", "--archive", self._saved, self._root])
        self._disk.sync()
        if self._job.reset:
            self._job.reset()
        traced = self._node.under(*syscalls.strace(self._log, *injection), *self._options)
        return traced.run(*self._job.arguments), syscalls.disk_calls(self._log, self._root)


def ends_a_step(call):
    return (call.happened and call.name in syscalls.RENAMES | syscalls.REMOVALS | syscalls.SYNCS
            and not syscalls.is_scratch(call.paths[-1]))


@pytest.mark.parametrize("prepare", JOBS)
def test_a_job_is_safe_and_a_rerun_finishes_it(cluster, disk, node, prepare):
    job = prepare(node, cluster)
    outages = Outages(disk, node, job)
    for _ in outages.cut_in_the_middle():
        job.assert_safe()
        job.rerun(node)
        job.assert_done()

    outages.cut_after_the_end(journal_written=True)
    job.assert_done()
    outages.cut_after_the_end(journal_written=False)
    if job.arguments[0] == "rollback":  # its last rename is not synced, on purpose: see finish() in commit.c
        job.rerun(node)
    job.assert_done()


@pytest.mark.parametrize("prepare", [trial_that_passes, trial_that_fails, boot_with_an_open_trial,
                                     trial_with_side_files])
def test_the_boot_after_a_trial_finds_a_good_revision(cluster, disk, node, prepare):
    job = prepare(node, cluster)
    outages = Outages(disk, node, job)
    for _ in outages.cut_in_the_middle():
        job.assert_safe()
    for journal_written in (True, False):
        outages.cut_after_the_end(journal_written)
        job.assert_done()


@pytest.mark.parametrize("journal_written", [False, True])
def test_with_no_syncs_the_cut_loses_the_revision_or_empties_its_manifest(cluster, disk, node,
                                                                          journal_written):
    job = new_revision(node, cluster)
    outages = Outages(disk, node, job, "--inject=fsync,fdatasync,sync_file_range:retval=0")
    with pytest.raises(AssertionError, match="undid a finished change"):
        outages.cut_after_the_end(journal_written)
    if journal_written:
        assert (node.manifest_dir / f"{POD}.yaml").read_bytes() == b""
        with pytest.raises(AssertionError, match="neither the old manifest nor the new one"):
            job.assert_safe()
    else:
        assert live_revision(node) == 6
