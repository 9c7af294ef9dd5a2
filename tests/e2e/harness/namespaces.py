"""Linux namespaces, for the test process itself."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
MS_RDONLY, MS_REC, MS_PRIVATE = 0x1, 0x4000, 0x40000
HOST_DIRECTORIES = ("/etc/kubernetes", "/run/lock", "/run/secrets", "/run/systemd/journal",
                    "/run/containerd", "/run/crio", "/run/k3s")


def _libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def in_network_of(pid, function):
    """Calls function in the network namespace of a process. Sockets that it opens stay there."""
    def call():
        with open(f"/proc/{pid}/ns/net") as namespace:
            _libc("setns", namespace.fileno(), CLONE_NEWNET)
        return function()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()


def hide_host():
    """Covers the host's journal, credentials, manifests and runtime, for this process and its children.

    Returns False if the kernel does not let us.
    """
    uid, gid = os.geteuid(), os.getegid()
    probe = ["unshare", "--mount", *(["--map-root-user"] if uid else []), "true"]
    if subprocess.run(probe, capture_output=True).returncode != 0:
        return False
    _libc("unshare", CLONE_NEWNS | (CLONE_NEWUSER if uid else 0))
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    _libc("mount", None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)
    for directory in filter(os.path.isdir, HOST_DIRECTORIES):
        # Tests run side by side, and would otherwise meet at the startup monitor's lock.
        flags = MS_RDONLY if directory == "/run/lock" else 0
        _libc("mount", b"tmpfs", directory.encode(), b"tmpfs", ctypes.c_ulong(flags), None)
    return True


def keep_mounts_to_this_thread():
    """From now on, only this thread and its children see what they mount. Needs root."""
    _libc("unshare", CLONE_NEWNS)
    _libc("mount", None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)
