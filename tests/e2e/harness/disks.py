"""What can be wrong with a node's file systems. All of it needs root."""

import contextlib
import errno
import itertools
import os
import subprocess


@contextlib.contextmanager
def mounted(*arguments):
    """Runs mount with these arguments, in the tests' own mount namespace. The last is the mount point."""
    subprocess.run(["mount", *arguments], check=True)
    # By descriptor, as the directories above the mount point may be renamed meanwhile.
    descriptor = os.open(arguments[-1], os.O_PATH)
    try:
        yield
    finally:
        where = os.readlink(f"/proc/self/fd/{descriptor}")
        os.close(descriptor)
        subprocess.run(["umount", "--lazy", where], check=True)


@contextlib.contextmanager
def small_ext4(directory, image):
    """Mounts a new file system of 8 MiB, with blocks of 4 KiB as on a real disk."""
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-N", "1500", "-O", "^has_journal",
                    image, "8M"], check=True, capture_output=True)
    with mounted("-o", "loop", image, directory):
        yield


@contextlib.contextmanager
def immutable(path):
    """Holds chattr +i on a file or directory meanwhile, wherever it is moved."""
    descriptor = os.open(path, os.O_RDONLY)
    subprocess.run(["chattr", "+i", path], check=True)
    try:
        yield
    finally:
        subprocess.run(["chattr", "-i", os.readlink(f"/proc/self/fd/{descriptor}")], check=True)
        os.close(descriptor)


@contextlib.contextmanager
def _until_full():
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise


def fill(directory):
    """Takes every free block of the file system, with a file named ballast."""
    with open(directory / "ballast", "ab", buffering=0) as ballast, _until_full():
        while True:
            ballast.write(bytes(4096))
            os.fsync(ballast.fileno())


def fill_entries(directory):
    """On a full file system, takes the room that is left in the directory itself."""
    with _until_full():
        for number in itertools.count():
            os.link(directory / "ballast", directory / f"b{number}")
