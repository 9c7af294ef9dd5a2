"""How soon a waiting program exits."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from harness import eventually, pods
from measure import Contender, alternate, target

# The server's own watches of pods are cluster-wide.
OUR_WATCHES = re.compile(r'longrunning_requests{.*resource="pods",scope="(?!cluster).*"WATCH".*} [1-9]')
REST = 0.2


class Waiter(Contender):
    """Timed from the request that ends the blocker, once the server has the program's watch."""

    def __init__(self, name, command, cluster):
        super().__init__(name, command)
        self._cluster = cluster

    def run(self, *wrapper):
        blocker = self._cluster.add_installer(6, pods.running())
        eventually(lambda: not self._is_watched())
        with self.start(*wrapper) as process, ThreadPoolExecutor(1) as kubelet:
            eventually(self._is_watched)
            time.sleep(REST)
            started = time.perf_counter()
            ending = kubelet.submit(self._cluster.set_status, blocker, pods.succeeded())
            self.finish(process)
            seconds = time.perf_counter() - started
        ending.result()
        self._cluster.delete_pod(blocker)
        return seconds

    def _is_watched(self):
        return OUR_WATCHES.search(self._cluster.api.get("/metrics"))


def wake(stage):
    """From a blocker's end to our exit, --settle=0"""
    cluster = stage.cluster
    ours = Waiter("wait", stage.guard("wait", "--settle=0", f"--node={cluster.node}"), cluster)
    kubectl = Waiter("kubectl wait", stage.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded",
                                                   f"pod/installer-6-{cluster.node}"), cluster)
    alternate(stage.rounds(101), ours, kubectl)
    target("times kubectl wait", ours.median / kubectl.median, 1)
