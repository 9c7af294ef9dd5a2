"""Drives the rehearsal of `apply` on the self-hosted lab, and shows what it has left on the node."""

import base64
import contextlib
import json
import os
import re
import signal
import time
from pathlib import Path

import yaml

from .waiting import eventually

PREFIX = "installer-guard-rehearsal"
SETTINGS = "/etc/kubernetes/settings"
SLOW = 180  # seconds
ETCD_PKI = "/etc/kubernetes/pki/etcd"
# A cluster that nobody touches still adds keys of the first kind, and renews those of the second.
ADDED = re.compile(r"/registry/events/|compact_rev_key")
RENEWED = re.compile(r"/registry/(leases|masterleases|minions|pods)/")


class Change:
    """A live manifest with more flags and mounts, and files of --file in SETTINGS."""

    def __init__(self, lab, directory, pod, *flags, without=(), files=None):
        self.lab, self.pod, self._directory = lab, pod, directory
        self.manifest = lab.manifest(pod)
        self.container = self.manifest["spec"]["containers"][0]
        self.container["command"] = [word for word in self.container["command"]
                                     if word.lstrip("-").partition("=")[0] not in without] + list(flags)
        self._files = files or {}
        if files and all(each["mountPath"] != SETTINGS for each in self.container["volumeMounts"]):
            self.mount(SETTINGS)

    def mount(self, path):
        name = f"volume{len(self.manifest['spec']['volumes'])}"
        self.manifest["spec"]["volumes"].append(
            {"name": name, "hostPath": {"path": path, "type": "DirectoryOrCreate"}})
        self.container["volumeMounts"].append({"name": name, "mountPath": path})
        return self

    def arguments(self):
        """Those of an `apply` that makes the change."""
        source = self._directory / f"{self.pod}.yaml"
        source.write_text(yaml.safe_dump(self.manifest))
        words = ["apply", source]
        for name, content in self._files.items():
            copy = self._directory / f"file-{Path(name).name}"
            copy.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
            words.append(f"--file={Path(SETTINGS, name)}={copy}")
        return words

    def start(self, guard, *flags, wait="9m"):
        """The wait comes after the rehearsal, and keeps the change from being committed."""
        return guard.start(*self.arguments(), f"--min-wait={wait}", *flags)

    def rehearse(self, guard, *flags, **options):
        """Gives the Result, whose code is 2 after a refusal, and 130 if the change would have gone on."""
        process = self.start(guard, *flags, **options)
        eventually(lambda: not process.running or re.search("rehearsed: |change goes on", process.stderr),
                   SLOW)
        if process.running:
            self.lab.signal(process, signal.SIGINT)
        return process.wait()


def encryption(*names, identity=True):
    """An EncryptionConfiguration whose keys follow from their names."""
    keys = [{"name": name, "secret": base64.b64encode(name.encode().ljust(32, b".")).decode()}
            for name in names]
    providers = [{"aescbc": {"keys": keys}}] + [{"identity": {}}] * identity
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": providers}]}


def kubeconfig(server):
    return {"apiVersion": "v1", "kind": "Config", "current-context": "it",
            "clusters": [{"name": "it", "cluster": {"server": server}}],
            "users": [{"name": "it", "user": {}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}]}


def etcdctl(lab, *arguments, **options):
    """With the credentials of the cluster's etcd."""
    return lab.run("etcdctl", f"--cacert={ETCD_PKI}/ca.crt", f"--cert={ETCD_PKI}/peer.crt",
                   f"--key={ETCD_PKI}/peer.key", *arguments, **options)


def etcd_keys(lab):
    """When each key was last written or, for those that are renewed, that it exists."""
    entries = etcdctl(lab, "get", "", "--prefix", "--keys-only", "--write-out=json").json["kvs"]
    keys = {base64.b64decode(entry["key"]).decode(): entry["mod_revision"] for entry in entries}
    return {key: bool(RENEWED.match(key)) or revision for key, revision in keys.items()
            if not ADDED.match(key)}


def await_quiet(lab):
    """Gives the cluster a plain Secret, and waits until its controllers have made their objects."""
    lab.kubectl("create", "secret", "generic", "plain", "--from-literal=a=b", check=False)
    last_made = {"/registry/configmaps/kube-system/kube-root-ca.crt",
                 "/registry/serviceaccounts/kube-system/default"}

    def is_quiet():
        keys = etcd_keys(lab)
        time.sleep(3)
        return last_made <= set(keys) and keys == etcd_keys(lab)

    eventually(is_quiet, SLOW)


@contextlib.contextmanager
def harmless(lab):
    """Afterwards etcd's keys and the node's files are as before, and nothing of a rehearsal is left."""
    keys, files = etcd_keys(lab), node_files(lab)
    yield
    eventually(lambda: not traces(lab), SLOW, interval=0.5)
    assert etcd_keys(lab) == keys
    assert node_files(lab) == files


def node_files(lab):
    """All of the node's /etc and /var, but for what the kubelet and the live etcd write, and our own lock."""
    busy = re.compile(r"var/(lib/(kubelet|etcd/member/)|log/(pods|containers))"
                      r"|kubernetes/static-pod-resources")
    found = {}
    for top in ("kubernetes", "etc/upper", "var"):
        for parent, directories, files in os.walk(lab.directory / top):
            for name in directories + files:
                path = Path(parent, name)
                if not busy.match(str(path.relative_to(lab.directory))):
                    found[path] = path.lstat().st_mode, path.is_file() and path.read_bytes()
    return found


def pods(lab):
    """The manifests of the rehearsals' pods, by the program that each really runs."""
    found = {}
    for path in lab.manifests.glob(f"{PREFIX}-*"):
        with contextlib.suppress(FileNotFoundError):
            pod = json.loads(path.read_text())
            command = pod["spec"]["containers"][0]["command"]
            if "--version" not in command:
                found[command[0]] = pod
    return found


def processes(lab):
    """The programs that run for a rehearsal, as numbered inside the lab."""
    return lab.run("pgrep", "--full", "/[.]rehearsal/", check=False).stdout.split()


def traces(lab):
    """Whatever of a rehearsal is in memory: its processes, its scratch directories and its volumes."""
    scratch = [name for name in lab.run("ls", "/run").stdout.split() if name.startswith(PREFIX)]
    volumes = [line for line in lab.run("cat", "/proc/mounts").stdout.splitlines() if "~empty-dir/" in line]
    return processes(lab) + scratch + volumes
