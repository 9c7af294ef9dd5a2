"""Three kubeadm nodes with stacked etcd, which a test may power off and cut off."""

import base64
import os
import shlex
import subprocess
from pathlib import Path

import yaml

from .api import Api
from .labs import Lab
from .paths import LABS, SYSTEM_PATH
from .selfhosted import SelfHosted

BALANCER = "10.254.0.100"


class Host(SelfHosted):
    """One of the nodes. guard.inside(host) runs the program there."""

    def __init__(self, lab, number):
        self._lab = lab
        self.name, self.address = f"cp{number}", f"10.254.0.{number}"
        self.directory = lab.directory / self.name

    def __repr__(self):
        return self.name

    @property
    def entrance(self):
        return [LABS / self._lab.script, "exec", self._lab.directory, self.name]

    @property
    def is_on(self):
        return (self.directory / "booted").exists()

    def _call(self, verb, *arguments):
        return self._lab.call(verb, self.name, *arguments)

    def power_off(self):
        self._call("stop")

    def power_on(self, before_kubelet=("true",)):
        """Boots the node until the kubelet starts. Returns what the command printed."""
        hook, output = self.directory / "before-kubelet", self.directory / "before-kubelet.log"
        hook.write_text(f"#!/bin/sh\nexec {shlex.join(map(str, before_kubelet))} >{output} 2>&1\n")
        hook.chmod(0o755)
        self._call("start")
        hook.unlink()
        return output.read_text()

    def reboot(self, before_kubelet=("true",)):
        self.power_off()
        return self.power_on(before_kubelet)

    def cut(self, port=None):
        """Drops the node's traffic with the other hosts: all of it, or that of one TCP port."""
        self._call("cut", *([str(port)] if port else []))

    def heal(self):
        self._call("heal")

    def etcdctl(self, *arguments, **options):
        """Asks this node's member."""
        pki = "/etc/kubernetes/pki/etcd"
        return self.run("etcdctl", f"--endpoints=https://{self.address}:2379", f"--cacert={pki}/ca.crt",
                        f"--cert={pki}/healthcheck-client.crt", f"--key={pki}/healthcheck-client.key",
                        "--command-timeout=30s", *arguments, **options)


class ThreeNodes(Lab):
    """With HA_LAB=DIR, it uses a lab that `ha.sh up DIR` has started, and leaves it up."""

    script = "ha.sh"

    def __enter__(self):
        if os.environ.get("HA_LAB"):
            self.directory = Path(os.environ["HA_LAB"])
        else:
            super().__enter__()
        self.nodes = [Host(self, number) for number in (1, 2, 3)]
        self.network_pid = int(self.call("pid", "lb"))
        self.pki = self.directory / "pki"
        self._write_credentials()
        self.api = Api(f"https://{BALANCER}:6443", self.pki, self.network_pid)
        return self

    def __exit__(self, *exception):
        if not os.environ.get("HA_LAB"):
            super().__exit__()

    def _call(self, verb):
        return self.call(verb)

    def call(self, verb, *arguments):
        path = {"PATH": f"{os.environ['PATH']}:{SYSTEM_PATH}"}
        return subprocess.check_output([LABS / self.script, verb, self.directory, *arguments], text=True,
                                       env=os.environ | path | self._settings)

    def _write_credentials(self):
        config = yaml.safe_load(self.nodes[0].path("/etc/kubernetes/super-admin.conf").read_text())
        entries = config["clusters"][0]["cluster"] | config["users"][0]["user"]
        self.pki.mkdir(exist_ok=True)
        for name, key in (("ca.crt", "certificate-authority"), ("admin.crt", "client-certificate"),
                          ("admin.key", "client-key")):
            (self.pki / name).write_bytes(base64.b64decode(entries[f"{key}-data"]))

    def await_ready(self):
        """Waits until each node's own API server shows that node's four mirror pods as Ready."""
        self.call("ready")

    def restore(self):
        """Boots and reconnects every node, and waits for the control plane."""
        for node in self.nodes:
            if node.is_on:
                node.heal()
            else:
                node.power_on()
        self.await_ready()
