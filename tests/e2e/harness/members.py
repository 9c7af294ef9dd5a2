"""Several control-plane nodes on one API server, each with its own disk and a mirror pod of etcd."""

import contextlib
import copy

from . import pods
from .guard import Guard
from .mirrors import StaticPod
from .revisions import live_manifest

PEERS = "--require-healthy=app=etcd"
LEASE = "installer-guard-etcd"
HEARTBEATS = "kube-node-lease"


def lease_path(namespace, name=LEASE):
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"


class Member(StaticPod):
    """Its manifest has a setting, which a change replaces. It starts with "first", and is well."""

    def __init__(self, cluster, binary, directory):
        self.cluster = copy.copy(cluster)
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
        arguments = [f"--name={self.node}", f"--setting={setting}"]
        return self.plain_flags(containers=[pods.container(args=arguments)])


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


def holder(cluster):
    """The node that the Lease names, or None."""
    lease = cluster.api.find(lease_path(cluster.namespace)) or {"spec": {}}
    return lease["spec"].get("holderIdentity", "").partition("_")[0] or None
