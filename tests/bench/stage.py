"""What one row of the benchmark runs on: an API server of its own, and the programs aimed at it."""

import json
import os
from functools import cached_property
from unittest import mock
from urllib.parse import urlencode

from etcd import SERIAL, Etcd, Mould
from harness import Cluster, eventually, labs, pods
from harness.paths import kubernetes_program
from harness.selfhosted import SelfHosted
from measure import Contender

POD_BYTES = 5000
INSTALLERS = "app=installer"


class Stage:
    def __init__(self, binary, scale, directory, cleanup):
        self.binary = binary
        self.directory = directory
        self.cleanup = cleanup
        self._scale = scale
        self._installers = 0

    @cached_property
    def cluster(self):
        return Cluster(self.cleanup.enter_context(labs.ApiServer()), self.directory)

    @cached_property
    def etcd(self):
        return Etcd(self.cluster.server)

    def self_hosted(self):
        """A kubeadm node, or None without root. The program finds that node's runtime by itself."""
        if os.geteuid() != 0:
            print("  left out: the self-hosted lab needs root")
            return None
        self.cleanup.enter_context(mock.patch.dict(os.environ))
        del os.environ["CONTAINER_RUNTIME_ENDPOINT"]
        return self.cleanup.enter_context(SelfHosted())

    def another(self):
        directory = self.directory / "another"
        directory.mkdir()
        return Stage(self.binary, self._scale, directory, self.cleanup)

    def scaled(self, amount, least=1):
        return max(least, round(amount * self._scale))

    def rounds(self, count):
        return self.scaled(count, least=3)

    def guard(self, *arguments):
        return [self.binary, *arguments, f"--kubeconfig={self.cluster.kubeconfig}"]

    def kubectl(self, *arguments):
        return [kubernetes_program("kubectl"), *arguments, f"--kubeconfig={self.cluster.kubeconfig}",
                f"--cache-dir={self.directory / 'kubectl'}"]

    def curl(self, *paths):
        pki = self.cluster.server.pki
        return ["curl", "--disable", "--silent", "--show-error", "--noproxy", "*", "--cacert", pki / "ca.crt",
                "--cert", pki / "admin.crt", "--key", pki / "admin.key",
                *(self.cluster.server.url + path for path in paths)]

    def check(self, *flags):
        return Contender("check", self.guard("check", f"--node={self.cluster.node}", *flags))

    def list_with_curl(self):
        query = urlencode({"labelSelector": INSTALLERS, "fieldSelector": self._on_node})
        return Contender("curl", [*self.curl(f"{self.cluster.path('pods')}?{query}"), "--fail"])

    def list_with_kubectl(self):
        return Contender("kubectl get pods -o json", self.kubectl(
            "get", "pods", "-o", "json", "-l", INSTALLERS, "--field-selector", self._on_node))

    @property
    def _on_node(self):
        return f"spec.nodeName={self.cluster.node}"

    @cached_property
    def installer(self):
        """A finished installer pod, with an operator's long list of arguments to make up its size."""
        def add(arguments):
            containers = [pods.container(args=arguments)]
            name = self.cluster.add_installer(SERIAL, pods.succeeded(), containers=containers)
            return self.cluster.pod(name)

        bare = add([])
        self.cluster.delete_pod(bare["metadata"]["name"])
        missing = POD_BYTES - len(json.dumps(bare, separators=(",", ":")))
        return add([f"--optional-configmaps=object-{number:03}" for number in range(missing // 35)])

    def grow_to(self, count):
        """Adds finished installer pods to the node until there are so many."""
        mould = Mould(self.etcd, self.installer)
        self.etcd.commit([mould.put(number) for number in range(max(self._installers, 1), count)])
        self._installers = count
        # Once the server's cache has the last of them, the server is at rest.
        last = {"resourceVersion": 0, "fieldSelector": f"metadata.name={mould.name(count - 1)}"}
        eventually(lambda: self.cluster.api.get(self.cluster.path("pods"), **last)["items"])
        page = self.cluster.api.get(self.cluster.path("pods"), limit=1)
        assert 1 + page["metadata"]["remainingItemCount"] == count
