"""A file system of the test's own, on a loop device, whose power can be cut. Needs root."""

import fcntl
import os
import struct
import subprocess

from .namespaces import keep_mounts_to_this_thread

# The ioctl that ext4 and XFS offer for crash tests: from then on, nothing more reaches the device.
SHUTDOWN = 0x8004587D
FLUSH_JOURNAL, FLUSH_NOTHING = 1, 2

# On ext4, auto_da_alloc would make up for a missing fsync before a rename. XFS is never smaller than this.
MOUNT_OPTIONS = {"ext4": "loop,noauto_da_alloc", "xfs": "loop"}
SIZES = {"ext4": 32 << 20, "xfs": 300 << 20}


class Disk:
    def __init__(self, kind, directory):
        self.root = directory / "disk"
        self.kind = kind
        self._image = directory / "memory/image"

    def __enter__(self):
        # A lab of another worker would inherit our mount, and keep the file system alive through a cut.
        keep_mounts_to_this_thread()
        self.root.mkdir()
        self._image.parent.mkdir()
        subprocess.check_call(["mount", "--types=tmpfs", "tmpfs", self._image.parent])
        self._image.touch()
        os.truncate(self._image, SIZES[self.kind])
        subprocess.check_call([f"mkfs.{self.kind}", "-q", self._image])
        self._mount()
        return self

    def __exit__(self, *exception):
        subprocess.check_call(["umount", "--lazy", self.root, self._image.parent])

    def sync(self):
        subprocess.check_call(["sync", "--file-system", self.root])

    def cut_power(self, journal_written=False):
        """Loses what was never synced, and mounts the file system again.

        The kernel may write its journal at any moment. Then every name survives, but no unsynced content.
        """
        flush = FLUSH_JOURNAL if journal_written else FLUSH_NOTHING
        descriptor = os.open(self.root, os.O_RDONLY)
        fcntl.ioctl(descriptor, SHUTDOWN, struct.pack("I", flush))
        os.close(descriptor)
        subprocess.check_call(["umount", self.root])
        self._mount()

    def _mount(self):
        subprocess.check_call(["mount", f"--types={self.kind}", f"--options={MOUNT_OPTIONS[self.kind]}",
                               self._image, self.root])
