"""Root's locks count, and those of other users do not."""

import contextlib
import os
import signal
import stat
import subprocess
import sys

import pytest

from harness.revisions import install_plain, locked, plain_manifest, untouched

pytestmark = pytest.mark.root

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
# Each locks descriptor 3. In the last, the process that took the lock has ended.
FLOCK = "import fcntl, time; fcntl.flock(3, fcntl.{}); print('held', flush=True); time.sleep(600)"
WAYS = {"exclusive": f'exec {sys.executable} -c "{FLOCK.format("LOCK_EX")}"',
        "shared": f'exec {sys.executable} -c "{FLOCK.format("LOCK_SH")}"',
        "inherited": "flock 3 && echo held && exec sleep 600"}
SANDBOX = ["unshare", "--mount", "sh", "-c", 'mount -t proc -o hidepid=invisible proc /proc && exec "$@"',
           "sh", "setpriv", "--bounding-set=-all", "--inh-caps=-all"]
CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc"]


@contextlib.contextmanager
def held(path, way="exclusive", user=AS_NOBODY):
    """Another process has the lock. It is handed the open file, as it may not enter the test's directory."""
    descriptor = os.open(path, os.O_RDONLY)
    holder = subprocess.Popen([*user, "sh", "-c", f"exec 3<&0 </dev/null; {WAYS[way]}"],
                              stdin=descriptor, stdout=subprocess.PIPE, start_new_session=True)
    os.close(descriptor)
    try:
        assert holder.stdout.readline() == b"held\n"
        yield
    finally:
        os.killpg(holder.pid, signal.SIGKILL)
        holder.communicate()


@pytest.fixture
def lock_file(tmp_path):
    """In a directory like /var/lock."""
    directory = tmp_path / "lock"
    directory.mkdir()
    directory.chmod(0o1777)
    (directory / "etcd.lock").touch()
    return directory / "etcd.lock"


@pytest.fixture(params=["resource directory", "lock file"])
def lock(request, guard, lock_file):
    for version in (1, 2):
        install_plain(guard, plain_manifest(version))
    return lock_file if request.param == "lock file" else guard.resource_dir


def roll_back(guard, lock_file, code):
    return guard.run("rollback", "--pod=etcd", f"--pod-manifests-lock-file={lock_file}", "--timeout=200ms",
                     code=code)


@pytest.mark.parametrize("way", WAYS)
def test_another_users_lock_stops_nothing(guard, lock, lock_file, way):
    with held(lock, way):
        install_plain(guard, plain_manifest(3), f"--pod-manifests-lock-file={lock_file}", "--timeout=10s")
        roll_back(guard, lock_file, code=0)
        guard.run("prune", "--pod=etcd", "--keep=1", "--timeout=200ms", code=0)
        guard.run("hold", "--pod=etcd", "--timeout=200ms", code=0)


@pytest.mark.parametrize("way", WAYS)
def test_roots_lock_counts(guard, lock, lock_file, way):
    with held(lock, way, user=[]), untouched(guard):
        assert str(lock) in roll_back(guard, lock_file, code=3).last_line


@pytest.mark.release_only
def test_they_are_told_apart_with_no_capability(guard, lock, lock_file):
    with held(lock, user=[]):
        roll_back(guard.under(*SANDBOX), lock_file, code=3)
    with held(lock):
        roll_back(guard.under(*SANDBOX), lock_file, code=0)


@pytest.mark.release_only
def test_holder_that_cannot_be_seen_counts(guard, lock, lock_file):
    with locked(lock), untouched(guard):
        assert "on the host" in roll_back(guard.under(*CONTAINER), lock_file, code=3).last_line


def test_we_still_exclude_each_other(guard, lock, lock_file):
    ours = lock_file if lock == lock_file else guard.resource_dir / ".installer-guard-lock"
    with held(lock):
        install_plain(guard, plain_manifest(3), f"--pod-manifests-lock-file={lock_file}")
        assert stat.S_IMODE(ours.stat().st_mode) == 0o600
        with locked(ours):
            roll_back(guard, lock_file, code=3)
    with locked(ours):
        roll_back(guard, lock_file, code=3)
    roll_back(guard, lock_file, code=0)


def test_another_users_link_at_the_lock_files_name_is_replaced_and_not_followed(guard, lock_file, tmp_path):
    lock_file.unlink()
    lock_file.symlink_to(tmp_path / "elsewhere")
    os.lchown(lock_file, NOBODY, NOBODY)
    install_plain(guard, plain_manifest(1), f"--pod-manifests-lock-file={lock_file}")
    assert [path.name for path in lock_file.parent.iterdir()] == [lock_file.name]
    assert not lock_file.is_symlink() and not (tmp_path / "elsewhere").exists()


def test_command_of_wait_runs_under_a_lock_that_is_ours_alone(cluster, guard, lock_file):
    with held(lock_file):
        guard.run("wait", "--settle=0", f"--lock-file={lock_file}", "--", "flock", "--nonblock",
                  "--conflict-exit-code=42", lock_file, "true", code=42)
