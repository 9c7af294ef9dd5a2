"""Stand-ins for library-go's installer, startup monitor and cert syncer. They write and lock as those do.

A node is anything with resource_dir and manifest_dir, such as guard. Where a test must get between two steps,
the steps are the two ends of a `with` block.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import shutil
import subprocess
import uuid

from .paths import kubernetes_program
from .revisions import POD, cert_dir, live_manifest, write_tree

AT_FDCWD, RENAME_EXCHANGE = -100, 2
FALLBACK = "startup-monitor.static-pods.openshift.io/fallback-"
OPERAND = POD.removesuffix("-pod")
MONITOR_MANIFEST = f"{OPERAND}-startup-monitor-pod.yaml"
MONITOR_LOCK = f"{OPERAND}-installer.lock"


def encode(pod, old=False):
    """The bytes that Go makes of a Pod, from kubectl's encoder. Before 1.34 they had a null timestamp."""
    command = [kubernetes_program("kubectl"), "--kubeconfig=/dev/null", "set", "serviceaccount", "--local",
               "--filename=-", "--output=json", "stand-in"]
    indented = subprocess.check_output(command, input=json.dumps(pod).encode())
    line = re.sub(rb'("(?:\\.|[^"\\])*")|\s+', lambda match: match[1] or b"", indented)
    line = line.replace(b',"serviceAccountName":"stand-in"', b"").replace(b',"creationTimestamp":null', b"")
    if old:
        line = line.replace(b',"labels":', b',"creationTimestamp":null,"labels":', 1)
    return line + b"\n"


def _write_manifest(path, text, mode):
    path.unlink(missing_ok=True)
    path.write_bytes(text)
    path.chmod(mode)


@contextlib.contextmanager
def syncing(node, tool, name, files):
    """Stages a cert Secret, as the tool "installer" or "cert-sync" does, and swaps it in at the end."""
    staging = cert_dir(node) / "staging" / tool
    target, staged = cert_dir(node) / "secrets" / name, staging / "secrets" / name
    empty_staging(node, tool)
    target.mkdir(parents=True, exist_ok=True)
    write_tree(staged, {key: (0o600, value.encode()) for key, value in files.items()})
    yield
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.renameat2(AT_FDCWD, bytes(target), AT_FDCWD, bytes(staged), RENAME_EXCHANGE) != 0:
        raise OSError(ctypes.get_errno(), f"cannot swap {staged} in")
    shutil.rmtree(staged)


def empty_staging(node, tool):
    """Each tool does this first."""
    shutil.rmtree(cert_dir(node) / "staging" / tool, ignore_errors=True)


def sync_cert(node, name, files):
    with syncing(node, "cert-sync", name, files):
        pass


def install(node, revision, old=False):
    """The installer, from the end of its sleep. An old one gave each manifest a uid."""
    write_tree(revision.directory(node), revision.object_tree())
    for name, pod in revision.manifests().items():
        if old:
            pod["metadata"]["uid"] = str(uuid.uuid4())
        text = encode(pod, old)
        for directory in (revision.directory(node), node.manifest_dir):
            _write_manifest(directory / name, text, 0o600)


class StartupMonitor:
    """It watches one revision. `locks` is the directory that it has as /var/lock."""

    def __init__(self, node, revision, locks):
        self._node, self._revision, self._lock = node, revision, locks / MONITOR_LOCK
        self._link = node.resource_dir / f"{OPERAND}-last-known-good"

    @contextlib.contextmanager
    def probing(self):
        """One look at the pod, under the lock."""
        descriptor = os.open(self._lock, os.O_CREAT | os.O_RDONLY, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            assert live_manifest(self._node)["metadata"]["labels"]["revision"] == str(self._revision)
            yield
        finally:
            os.close(descriptor)

    def mark_good(self):
        with self.probing():
            self._link.unlink(missing_ok=True)
            self._link.symlink_to(self._node.resource_dir / f"{POD}-{self._revision}/{POD}.yaml")
            self._leave()

    @contextlib.contextmanager
    def falling_back(self, reason="NotReady", message="waiting for /readyz"):
        """Its last look, which ends in the fallback."""
        with self.probing():
            yield
            pod = json.loads(self._link.read_bytes())
            notes = {"for-revision": str(self._revision), "reason": reason, "message": message}
            pod["metadata"].setdefault("annotations", {}).update(
                {FALLBACK + key: value for key, value in notes.items()})
            pod["metadata"]["uid"] = str(uuid.uuid4())
            _write_manifest(self._node.manifest_dir / f"{POD}.yaml", encode(pod), 0o644)
            self._leave()

    def fall_back(self, **why):
        with self.falling_back(**why):
            pass

    def _leave(self):
        (self._node.manifest_dir / MONITOR_MANIFEST).unlink(missing_ok=True)
