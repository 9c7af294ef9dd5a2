"""Clients of the self-hosted lab's API server: one on the node, and one behind kube-proxy, as a pod is."""

import contextlib
import os
import sys
from pathlib import Path

from .control_plane import NODE_IP
from .paths import SYSTEM_PATH, kubernetes_program
from .process import Process
from .selfhosted import RECOVERY
from .waiting import eventually

SERVICE_IP = "10.96.0.1"
POD_NETWORK = """
    ip netns add pod
    ip link add to-pod type veth peer eth0 netns pod
    ip address add 10.244.0.1/24 dev to-pod
    ip link set to-pod up
    ip -n pod address add 10.244.0.2/24 dev eth0
    ip -n pod link set eth0 up
    ip -n pod route add default via 10.244.0.1
"""
# With these, kube-proxy changes no setting that reaches beyond the lab's network.
PROXY_FLAGS = ("--kubeconfig=/etc/kubernetes/admin.conf", "--proxy-mode=nftables", "--oom-score-adj=0",
               "--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0",
               "--conntrack-tcp-timeout-close-wait=0")
PLACES = {"node": ((), NODE_IP, 6443), "service": (("ip", "netns", "exec", "pod"), SERVICE_IP, 443)}
CONTROLLERS = ("kube-controller-manager", "kube-scheduler")


class Clients:
    """It lasts until the lab goes down or reboots. kube-proxy needs Kubernetes 1.31 for nftables."""

    def __init__(self, lab):
        self.lab = lab
        lab.run("sh", "-ec", POD_NETWORK)
        for place in PLACES:
            lab.kubectl("create", "configmap", f"polled-{place}")
        self._proxy = self._start(kubernetes_program("kube-proxy"), *PROXY_FLAGS)

    def close(self):
        self._proxy.kill()

    def _start(self, *command):
        return Process([*self.lab.entrance, *command],
                       env=os.environ | {"PATH": f"{SYSTEM_PATH}:{os.environ['PATH']}"})

    def leaders(self):
        """A controller that restarts leads under a new name."""
        def holder(name):
            return self.lab.kubectl("--namespace=kube-system", "get", f"lease/{name}",
                                    "-ojsonpath={.spec.holderIdentity}").stdout

        return {name: eventually(lambda: holder(name), RECOVERY, interval=1) for name in CONTROLLERS}

    def controller_runs(self):
        """The kubelet gives each run of a container a log of its own. This needs no API server."""
        return {log for name in CONTROLLERS
                for log in self.lab.path("/var/log/pods").glob(f"kube-system_{name}-*/*/*.log")}

    @contextlib.contextmanager
    def polling(self):
        """Gives a dictionary that afterwards has the counts of poll_client.py for each place."""
        stop_file, counts = self.lab.directory / "stop-polling", {}
        stop_file.unlink(missing_ok=True)
        script = Path(__file__).with_name("poll_client.py")
        pollers = {place: self._start(*wrapper, sys.executable, "-P", script, host, port, f"polled-{place}",
                                      stop_file)
                   for place, (wrapper, host, port) in PLACES.items()}
        try:
            for poller in pollers.values():
                poller.wait_for("polling", RECOVERY)
            yield counts
            stop_file.touch()
            counts |= {place: poller.wait(RECOVERY).json for place, poller in pollers.items()}
        finally:
            for poller in pollers.values():
                poller.kill()
