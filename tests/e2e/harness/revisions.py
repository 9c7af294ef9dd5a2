"""Revisions as an operator publishes them, and what they must become on a node's disk.

    revision = Revision(7, secrets={"serving": {"tls.key": b"..."}}).publish(cluster)
    revision.install(guard)
    revision.assert_live(guard)
"""

import contextlib
import copy
import fcntl
import json
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from . import pods
from .paths import DATA

POD = "etcd-pod"
RECORDS = ".installer-guard"
DIRECTORY = (0o755, None)


def static_pod(name="etcd", namespace="kube-system", revision="REVISION", **fields):
    """A manifest with a revision label, unless revision is None. For the fields, see pods.manifest."""
    labels = {"app": name} | ({} if revision is None else {"revision": str(revision)})
    defaults = {"labels": labels, "metadata": {"namespace": namespace}}
    return pods.manifest(name, **(defaults | fields))


def tree(root):
    """Maps each relative path to (mode, content): bytes, a symlink's target, or None for a directory."""
    return {name: (stat.S_IMODE(status.st_mode), _content(root / name, status))
            for name, status in _walk(root)}


def differing(found, expected):
    """The paths in which two trees or fingerprints differ."""
    return sorted(name for name in found.keys() | expected.keys() if found.get(name) != expected.get(name))


def fingerprint(*roots):
    """Changes if anything under the roots is created, removed or rewritten, even with the same bytes."""
    return {root / name: (status.st_ino, status.st_mode, stat.S_ISDIR(status.st_mode) or status.st_ctime_ns)
            for root in roots for name, status in _walk(root)}


def live_manifest(node, pod=POD):
    """The live Pod, parsed, or None. A node is anything with resource_dir and manifest_dir, such as guard."""
    path = node.manifest_dir / f"{pod}.yaml"
    return _parse(path.read_bytes()) if path.exists() else None


def live_revision(node, pod=POD):
    manifest = live_manifest(node, pod)
    return manifest and int(manifest["metadata"]["labels"]["revision"])


def cert_dir(node):
    return node.resource_dir / "etcd-certs"


def last_known_good(node, number):
    """Leaves the startup monitor's link, whose target is a path in the monitor's container."""
    target = f"/etc/kubernetes/static-pod-resources/{POD}-{number}/{POD}.yaml"
    (node.resource_dir / "etcd-last-known-good").symlink_to(target)


def revisions_on_disk(node, pod=POD):
    numbers = [path.name.removeprefix(f"{pod}-") for path in node.resource_dir.glob(f"{pod}-*")]
    return sorted(int(number) for number in numbers if number.isdigit())


def install_plain(guard, text, *flags, code=0):
    """Installs a manifest, given as text or bytes, as etcd.yaml and with no API server."""
    path = guard.home / "etcd.yaml"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return guard.run("install", f"--manifest={path}", "--offline", "--settle=0", *flags, code=code)


def lay_sample(node, sample):
    """Copies a node from tests/data, with the modes that git does not keep."""
    for directory in (node.resource_dir, node.manifest_dir):
        write_tree(directory, {name: (0o755 if content is None else 0o600, content)
                               for name, (_, content) in tree(DATA / sample / directory.name).items()})


def plain_manifest(version):
    """A manifest as an admin writes it: YAML, with no revision label."""
    return f"# version {version}\n" + yaml.safe_dump(static_pod(revision=None, script=f"etcd {version}"))


@contextlib.contextmanager
def untouched(node):
    """Fails if anything on the node is created, removed or rewritten meanwhile."""
    before = fingerprint(node.resource_dir, node.manifest_dir)
    yield
    changed = differing(fingerprint(node.resource_dir, node.manifest_dir), before)
    assert not changed, f"the node was touched: {changed}"


@contextlib.contextmanager
def locked(path):
    """Holds the flock of a file or directory meanwhile, as another installer would."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_tree(root, entries):
    """The reverse of tree, without symlinks."""
    root.mkdir(parents=True, exist_ok=True)
    for name, (mode, content) in sorted(entries.items()):
        if content is None:
            (root / name).mkdir(exist_ok=True)
        else:
            (root / name).write_bytes(content)
        (root / name).chmod(mode)


def _walk(root):
    for parent, directories, files in os.walk(root):
        for name in directories + files:
            path = Path(parent, name)
            yield str(path.relative_to(root)), path.lstat()


def _content(path, status):
    if stat.S_ISLNK(status.st_mode):
        return os.readlink(path)
    return path.read_bytes() if stat.S_ISREG(status.st_mode) else None


def _parse(text):
    return json.loads(text) if text.startswith(b"{") else yaml.safe_load(text)


def _without_empty(value):
    """Go's encoder drops some empty mappings from a Pod, and adds others. test_go_manifests.py says which."""
    if isinstance(value, dict):
        return {key: _without_empty(each) for key, each in value.items() if each != {}}
    return [_without_empty(each) for each in value] if isinstance(value, list) else value


@dataclass
class Revision:
    """Objects map a name to their data. A name in optional may have None as its data: it is absent."""

    number: int
    pod: str = POD
    manifest: dict = field(default_factory=static_pod)  # or its text
    secondary: dict = field(default_factory=dict)  # further manifests, by a key that ends in -pod.yaml
    configmaps: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)
    cert_configmaps: dict = field(default_factory=dict)
    cert_secrets: dict = field(default_factory=dict)
    optional: set = field(default_factory=set)
    node: str = "node"

    def __post_init__(self):
        manifests = {"pod.yaml": self.manifest, **self.secondary}
        texts = {key: each if isinstance(each, str) else json.dumps(each) for key, each in manifests.items()}
        self.configmaps = {self.pod: texts, **copy.deepcopy(self.configmaps)}

    def publish(self, cluster):
        """Creates the objects, replacing those that exist and deleting the absent ones. Returns self."""
        self.node = cluster.node
        for flag, objects in self._lists().items():
            resource = flag.removeprefix("cert-")
            add = cluster.add_secret if resource == "secrets" else cluster.add_configmap
            for base, data in objects.items():
                name = base if flag.startswith("cert-") else f"{base}-{self.number}"
                if cluster.api.find(cluster.path(resource, name)):
                    cluster.api.delete(cluster.path(resource, name))
                if data is not None:
                    add(name, data)
        return self

    def arguments(self, cert_dir=None):
        """The flags that name this revision, one for each object as the operator gives them."""
        flags = [f"--revision={self.number}", f"--pod={self.pod}"]
        for flag, objects in self._lists().items():
            flags += [f"--{'optional-' * (name in self.optional)}{flag}={name}" for name in objects]
        return flags + ([f"--cert-dir={cert_dir}"] if cert_dir else [])

    def command(self, node, *flags):
        """The arguments that install this revision without settling. Later flags win."""
        certs = cert_dir(node) if self.cert_configmaps or self.cert_secrets else None
        return ["install", *self.arguments(certs), "--settle=0", *flags]

    def install(self, guard, *flags, code=0, **options):
        __tracebackhide__ = True
        return guard.run(*self.command(guard, *flags), code=code, **options)

    def directory(self, node):
        return node.resource_dir / f"{self.pod}-{self.number}"

    def manifests(self):
        """The Pods that go live, by file name."""
        texts = {f"{self.pod}.yaml" if key == "pod.yaml" else key: text
                 for key, text in self.configmaps[self.pod].items() if f"-{key}".endswith("-pod.yaml")}
        parsed = {name: _parse(self._substitute(text.encode())) for name, text in texts.items()}
        for each in parsed.values():
            each["metadata"].pop("uid", None)
        return parsed

    def object_tree(self):
        """The revision's directory, without its manifests."""
        return self._tree(self.configmaps, self.secrets)

    def cert_tree(self):
        return self._tree(self.cert_configmaps, self.cert_secrets)

    def assert_whole(self, node):
        """The revision's directory has every file, with its bytes and mode, and no other."""
        found = tree(self.directory(node))
        for name, expected in self.manifests().items():
            assert name in found, f"revision {self.number} lacks {name}"
            mode, text = found.pop(name)
            same = _without_empty(_parse(text)) == _without_empty(expected)
            assert same and mode == 0o600, f"revision {self.number} has a wrong {name}"
        wrong = differing(found, self.object_tree())
        assert not wrong, f"revision {self.number} differs in {wrong}"

    def assert_live(self, node):
        self.assert_whole(node)
        for name in self.manifests():
            path = node.manifest_dir / name
            assert path.exists(), f"{name} is not live"
            assert path.read_bytes() == (self.directory(node) / name).read_bytes(), f"another {name} is live"
            assert stat.S_IMODE(path.stat().st_mode) == 0o600, f"{name} has a wrong mode"

    def assert_certs(self, node):
        found = {name: entry for name, entry in tree(cert_dir(node)).items()
                 if not name.startswith("staging")}
        wrong = differing(found, self.cert_tree())
        assert not wrong, f"the certs differ in {wrong}"

    def install_as_go(self, node):
        """Leaves what OpenShift's Go installer would: the files, and none of our records."""
        manifests = {name: (0o600, json.dumps(each).encode() + b"\n")
                     for name, each in self.manifests().items()}
        write_tree(self.directory(node), self.object_tree() | manifests)
        write_tree(node.manifest_dir, manifests)
        return self

    def _lists(self):
        return {"configmaps": self.configmaps, "secrets": self.secrets,
                "cert-configmaps": self.cert_configmaps, "cert-secrets": self.cert_secrets}

    def _substitute(self, value):
        variable = self.node.replace("-", "_").replace(".", "_")
        words = {"REVISION": self.number, "NODE_NAME": self.node, "NODE_ENVVAR_NAME": variable}
        for word, text in words.items():
            value = value.replace(word.encode(), str(text).encode())
        return value

    def _tree(self, configmaps, secrets):
        entries = {}
        for kind, objects, script_mode in (("configmaps", configmaps, 0o755), ("secrets", secrets, 0o700)):
            for name, data in objects.items():
                if data is not None:
                    entries[kind] = entries[f"{kind}/{name}"] = DIRECTORY
                for key, value in (data or {}).items():
                    is_binary_data = kind == "configmaps" and isinstance(value, bytes)
                    content = value.encode() if isinstance(value, str) else value
                    content = content if is_binary_data else self._substitute(content)
                    entries[f"{kind}/{name}/{key}"] = (script_mode if key.endswith(".sh") else 0o600, content)
        return entries
