"""kubeadm's files at kubeadm's paths, in namespaces of their own, on a node where nothing runs."""

import contextlib
import os

from changes import NODE_IP
from harness.paths import SYSTEM_PATH, kubernetes_program
from harness.process import Process
from harness.selfhosted import SelfHosted

BOOT = f"""
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$0/etc/upper,workdir=$0/etc/work" /etc
mkdir -p /etc/kubernetes
mount --bind "$0/kubernetes" /etc/kubernetes
mount --bind "$0/var/lib" /var/lib
mount --bind "$0/var/log" /var/log
ip link set lo up
ip address add {NODE_IP}/32 dev lo
echo booted >&2
exec sleep infinity
"""
LISTEN = """
import socket, sys, time
server = socket.create_server((sys.argv[1], int(sys.argv[2])))
print("listening", file=sys.stderr, flush=True)
time.sleep(1e6)
"""


@contextlib.contextmanager
def running(node, *command):
    """Keeps a command running on a node of either kind."""
    process = Process([*node.entrance, *command])
    try:
        yield process
    finally:
        process.kill()


@contextlib.contextmanager
def listening(node, port, host="127.0.0.1"):
    with running(node, "/usr/bin/python3", "-c", LISTEN, host, port) as process:
        process.wait_for("listening")
        yield process


class BareNode(SelfHosted):
    def __init__(self, directory):
        self.directory = directory

    def __enter__(self):
        for name in ("kubernetes", "etc/upper", "etc/work", "var/lib/etcd", "var/log"):
            (self.directory / name).mkdir(parents=True, exist_ok=True)
        self._init = Process(["unshare", "--mount", "--net", "sh", "-ec", BOOT, self.directory],
                             env=os.environ | {"PATH": SYSTEM_PATH})
        self._init.wait_for("booted")
        return self

    def __exit__(self, *exception):
        self._init.kill()

    @property
    def entrance(self):
        return ["nsenter", "--mount", "--net", f"--target={self._init.pid}"]

    def install(self):
        """Has kubeadm write its certificates, kubeconfigs and manifests."""
        kubeadm = kubernetes_program("kubeadm")
        version = self.run(kubeadm, "version", "--output=short").stdout.strip().partition("-")[0]
        self.path("/etc/kubernetes/kubeadm.yaml").write_text(f"""
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {{advertiseAddress: {NODE_IP}}}
nodeRegistration: {{name: {self.name}, criSocket: "unix:///var/lib/none.sock"}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: {version}
encryptionAlgorithm: ECDSA-P256
""")
        for phase in ("certs all", "kubeconfig all", "etcd local", "control-plane all"):
            self.run(kubeadm, "init", "phase", *phase.split(), "--config=/etc/kubernetes/kubeadm.yaml")
        self.path("/var/lib/etcd/member").mkdir()
