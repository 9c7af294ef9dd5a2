"""As on kubeadm, manifests, revisions and side files share one file system, and it is full."""

import contextlib
import errno
import itertools
import os
import subprocess

import pytest

from harness import disks, pods
from harness.mirrors import StaticPod
from harness.releases import RELEASES, released
from harness.revisions import RECORDS, install_plain, live_revision, plain_manifest, tree, untouched

pytestmark = pytest.mark.root

# More than the least reserve, so it has to grow with the files.
LARGE = 700_000


@contextlib.contextmanager
def ext4(directory):
    image = directory.parent / "image"
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-N", "1000", image, "32M"], check=True,
                   capture_output=True)
    with disks.mounted("-o", "loop", image, directory):
        yield


def tmpfs(directory):
    return disks.mounted("-t", "tmpfs", "-o", "size=24m,nr_inodes=1000", "tmpfs", directory)


@pytest.fixture(params=[ext4, tmpfs])
def root(request, guard, tmp_path):
    """The file system's root, which holds the node's directories."""
    root = tmp_path / "kubernetes"
    root.mkdir()
    with request.param(root):
        guard.manifest_dir, guard.resource_dir = root / "manifests", root / "static-pod-resources"
        guard.manifest_dir.mkdir()
        (root / "filler").mkdir()
        yield root


def take_blocks(root):
    """With ever smaller requests, as a file system may refuse a large one that it has some room for."""
    with open(root / "filler/ballast", "ab", buffering=0) as ballast:
        for size in (2**20, 2**16, 2**12):
            with pytest.raises(OSError) as failure:
                while True:
                    os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, size)
            assert failure.value.errno == errno.ENOSPC
    assert os.statvfs(root).f_bavail == 0


def take_inodes(root):
    with pytest.raises(OSError) as failure:
        for number in itertools.count():
            (root / f"filler/{number}").touch()
    assert failure.value.errno == errno.ENOSPC


def take_both(root):
    (root / "filler/ballast").touch()
    take_inodes(root)
    take_blocks(root)


def content(version):
    return str(version) * LARGE


def apply_versions(guard, root, *versions):
    for version in versions:
        (guard.home / "etcd.yaml").write_text(plain_manifest(version))
        (guard.home / "source").write_text(content(version))
        guard.run("apply", "etcd.yaml", f"--file={root}/policy.yaml=source", "--settle=0", "--offline",
                  code=7)


def assert_live(guard, root, version):
    assert tree(guard.manifest_dir) == {"etcd.yaml": (0o600, plain_manifest(version).encode())}
    assert (root / "policy.yaml").read_text() == content(version)


@pytest.mark.parametrize("take", [take_blocks, take_inodes, take_both])
def test_rollback_works_again_and_again(guard, root, take):
    apply_versions(guard, root, 1, 2, 3, 4)
    (guard.manifest_dir / "etcd.yaml").write_text(plain_manifest("edited"))
    for version in (4, 3, 2, 1):
        take(root)
        guard.run("rollback", "etcd", code=0)
        assert_live(guard, root, version)
    assert (0o600, plain_manifest("edited").encode()) in tree(guard.resource_dir).values()
    guard.run("status", "--offline", code=0)


class TestOnTrial:
    """The disk fills up during the trial. The test plays the kubelet, through the mirror pod."""

    @pytest.fixture
    def etcd(self, cluster, guard, root):
        etcd = StaticPod(cluster, guard)
        etcd.install(1)
        etcd.replace_mirror(1)
        return etcd

    @pytest.fixture
    def trial(self, guard, root, etcd):
        trial = guard.start(*etcd.flags(2), "--wait-ready=5m", "--rollback=degraded")
        trial.wait_for("^installed")
        take_both(root)
        return trial

    def test_it_goes_back_by_itself(self, guard, etcd, trial):
        etcd.replace_mirror(2, pods.crash_loop(restarts=2))
        assert trial.wait().code == 8 and live_revision(guard) == 1

    def test_it_goes_back_at_boot(self, guard, trial):
        trial.kill()
        guard.run("resume", "--boot", code=8)
        assert live_revision(guard) == 1


def test_reserve_never_takes_the_room_that_an_install_needs(guard, root):
    (guard.manifest_dir / "etcd.yaml").write_text(plain_manifest("theirs"))
    (root / "room").write_bytes(bytes(200_000))
    take_blocks(root)
    (root / "room").unlink()
    assert "a rollback may fail if the disk is full" in install_plain(guard, plain_manifest(1)).stderr
    guard.run("rollback", "etcd", code=0)


def test_dry_run_and_rerun_leave_the_reserve_alone(guard, root):
    apply_versions(guard, root, 1, 2)
    take_both(root)
    with untouched(guard):
        guard.run("rollback", "etcd", "--dry-run", code=0)
        install_plain(guard, plain_manifest(2))


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.release_only
def test_earlier_release_passes_over_the_reserve(guard, tmp_path, release):
    apply_versions(guard, tmp_path, 1, 2, 3)
    old, reserve = released(guard, release), tree(guard.resource_dir / RECORDS / "reserve")
    results = [install_plain(old, plain_manifest(4)), old.run("prune", "--pod=etcd", "--keep=1", code=0),
               old.run("rollback", "--pod=etcd", code=0), old.run("status", "--offline", code=0)]
    assert not any("warning" in result.stderr for result in results)
    assert reserve and tree(guard.resource_dir / RECORDS / "reserve") == reserve
