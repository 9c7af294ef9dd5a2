"""A static pod whose mirror pod the test drives, as a kubelet would but without its delays."""

import secrets
from datetime import datetime, timezone

import yaml

from . import pods
from .revisions import POD, Revision, static_pod

HASH = "kubernetes.io/config.hash"


def between_crashes(restarts):
    """With no readiness probe, a crash loop is Ready for a moment after each restart."""
    return pods.status("Running", pods.container_status(pods.state_running(), ready=True, restarts=restarts,
                                                        last_state=pods.state_terminated(1)))


class StaticPod:
    """etcd, in the cluster's namespace and on its node. The tests with a real kubelet use it too."""

    def __init__(self, cluster, guard):
        self._cluster, self._guard = cluster, guard
        self.mirror_name = f"etcd-{cluster.node}"
        self.path = guard.manifest_dir / f"{POD}.yaml"

    def revision(self, number, **fields):
        """Publishes an operator's revision. For the fields, see pods.manifest."""
        manifest = static_pod(namespace=self._cluster.namespace, **fields)
        return Revision(number, manifest=manifest, secrets={"keys": {"tls.key": "k"}}).publish(self._cluster)

    def flags(self, number, **fields):
        """Publishes a revision, and returns the command line that installs it without settling."""
        return ["install", "--settle=0", *self.revision(number, **fields).arguments()]

    def plain_flags(self, comment="", **fields):
        """The same for a manifest with no revision label, as on a kubeadm node."""
        source = self._guard.home / self.path.name
        manifest = static_pod(namespace=self._cluster.namespace, revision=None, **fields)
        source.write_text(yaml.safe_dump(manifest) + comment)
        return ["install", "--settle=0", f"--manifest={source}"]

    def install(self, *numbers):
        for number in numbers:
            self._guard.run(*self.flags(number), code=0)

    def mirror(self):
        return self._cluster.pod(self.mirror_name)

    def replace_mirror(self, revision=None, status=None, config_hash=None):
        """What the kubelet does some time after it has read a new manifest. By default the pod is ready."""
        config_hash = config_hash or secrets.token_hex(16)
        seen = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
        annotations = {HASH: config_hash, "kubernetes.io/config.mirror": config_hash,
                       "kubernetes.io/config.seen": seen, "kubernetes.io/config.source": "file"}
        labels = {"app": "etcd"} | ({} if revision is None else {"revision": str(revision)})
        if self.mirror():
            self._cluster.delete_pod(self.mirror_name)
        self._cluster.add_pod(self.mirror_name, status or pods.running(), labels=labels,
                              annotations=annotations)

    def set_status(self, status):
        self._cluster.set_status(self.mirror_name, status)

    def status(self):
        """What `status` says of it."""
        return self._guard.run("status", f"--pod={POD}", "-o", "json").json["static_pods"][0]
