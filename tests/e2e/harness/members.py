"""Several control-plane nodes on one API server, each with its own disk and a mirror pod of etcd."""

import contextlib
import copy
import secrets
from datetime import datetime, timezone
from urllib.parse import urlsplit

import yaml

from . import faults, pods
from .guard import Guard
from .mirrors import HASH, StaticPod
from .proxy import TcpProxy
from .revisions import live_manifest, static_pod

PEERS = "--require-healthy=app=etcd"
LEASE = "installer-guard-etcd"
HEARTBEATS = "kube-node-lease"


def lease_path(namespace, name=LEASE):
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"


class Member(StaticPod):
    """Its manifest has a setting, which a change replaces. It starts with "first", and is well."""

    def __init__(self, cluster, binary, directory):
        self.cluster = copy.copy(cluster)
        self._etcd = None
        self.node = self.cluster.node = cluster.add_node()
        self.guard = Guard(binary, directory / self.node).on(self.cluster)
        super().__init__(self.cluster, self.guard)
        cluster.api.patch(f"/api/v1/nodes/{self.node}",
                          {"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}})
        self.guard.run(*self._install("first"), code=0)
        self.replace_mirror()

    def change(self, setting, *flags, takes_turn=True):
        """Starts an install."""
        return self.guard.start(*self._install(setting), *([PEERS] if takes_turn else []), *flags)

    def describe(self, etcd):
        """From now on the manifest has the flags and mounts of a real member, from harness.etcd."""
        self._etcd = yaml.safe_load((etcd.manifests / "etcd.yaml").read_text())["spec"]
        self.guard.run(*self._install("first"), code=0)
        self.replace_mirror()

    @property
    def setting(self):
        return live_manifest(self.guard)["spec"]["containers"][0]["args"][-1].removeprefix("--setting=")

    def set_ready(self, status):
        """Sets the Node's Ready condition."""
        self.cluster.api.patch(f"/api/v1/nodes/{self.node}/status",
                               {"status": {"conditions": [{"type": "Ready", "status": status}]}})

    def beat(self):
        """Renews the node's Lease, as its kubelet does."""
        path = lease_path(HEARTBEATS, self.node)
        spec = {"renewTime": pods.timestamp().replace("Z", ".000000Z")}
        lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self.node}}
        self.cluster.api.request("PATCH", path, lease | {"spec": spec}, "application/apply-patch+yaml",
                                 fieldManager="kubelet")

    def _install(self, setting):
        if self._etcd:
            [real] = self._etcd["containers"]
            container = pods.container(command=real["command"], volumeMounts=real["volumeMounts"],
                                       args=[f"--setting={setting}"])
            return self.plain_flags(containers=[container], volumes=self._etcd["volumes"])
        arguments = [f"--name={self.node}", f"--setting={setting}"]
        return self.plain_flags(containers=[pods.container(args=arguments)])


class ApiServerPod(TcpProxy):
    """A member's second static pod. Its manifest's address leads to the real server, unless it is down."""

    NAME = "kube-apiserver"

    def __init__(self, member):
        super().__init__(member.cluster.server)
        self.member, self.is_up = member, True
        self.choose = lambda link: self._fault
        self.mirror_name = f"{self.NAME}-{member.node}"
        self.path = member.guard.manifest_dir / f"{self.NAME}.yaml"
        self.path.write_text(self._manifest("first"))
        self.replace_mirror()

    def _fault(self, link):
        return faults.relay(link) if self.is_up else link.reset()

    def _containers(self, setting):
        flags = ["--advertise-address=127.0.0.1", f"--secure-port={urlsplit(self.url).port}"]
        return [pods.container(command=[self.NAME, *flags], args=[f"--setting={setting}"])]

    def _manifest(self, setting):
        return yaml.safe_dump(static_pod(self.NAME, self.member.cluster.namespace, revision=None,
                                         containers=self._containers(setting)))

    def change(self, setting, *flags):
        """Starts an install."""
        source = self.member.guard.home / self.path.name
        source.write_text(self._manifest(setting))
        return self.member.guard.start("install", "--settle=0", f"--manifest={source}",
                                       f"--require-healthy=app={self.NAME}", *flags)

    @property
    def setting(self):
        container = yaml.safe_load(self.path.read_text())["spec"]["containers"][0]
        return container["args"][-1].removeprefix("--setting=")

    def replace_mirror(self, status=None):
        cluster, config_hash = self.member.cluster, secrets.token_hex(16)
        annotations = {HASH: config_hash, "kubernetes.io/config.mirror": config_hash,
                       "kubernetes.io/config.seen": datetime.now(timezone.utc).isoformat()}
        if cluster.pod(self.mirror_name):
            cluster.delete_pod(self.mirror_name)
        cluster.add_pod(self.mirror_name, status or pods.running(), labels={"app": self.NAME},
                        annotations=annotations, containers=self._containers(self.setting))


@contextlib.contextmanager
def control_plane(cluster, binary, directory, size=3):
    """Yields the members. Their Nodes are deleted afterwards, as a later test would miss their pods."""
    members = []
    try:
        for _ in range(size):
            members.append(Member(cluster, binary, directory))
        yield members
    finally:
        for member in members:
            member.guard.finish()
            cluster.api.delete(f"/api/v1/nodes/{member.node}")
    assert not [report for member in members for report in member.guard.sanitizer_reports()]


def holder(cluster, name=LEASE):
    """The node that the Lease names, or None."""
    lease = cluster.api.find(lease_path(cluster.namespace, name)) or {"spec": {}}
    return lease["spec"].get("holderIdentity", "").partition("_")[0] or None


def ends(process, code=0):
    __tracebackhide__ = True
    result = process.wait()
    assert result.code == code, result
    return result
