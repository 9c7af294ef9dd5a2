"""The lab whose control plane is made of static pods, so that a test can break it for real."""

import os
import shlex
from pathlib import Path

import yaml

from .labs import NamespacedLab
from .waiting import eventually

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
RECOVERY = 240  # seconds for a control plane to come back on a loaded machine


class SelfHosted(NamespacedLab):
    script = "selfhosted.sh"
    name = "cp1"

    def path(self, inside):
        """Where a file under the node's /etc/kubernetes, /var/lib or /var/log is, from outside."""
        return self.directory / str(inside).removeprefix("/etc").lstrip("/")

    @property
    def manifests(self):
        return self.path("/etc/kubernetes/manifests")

    def manifest(self, pod):
        """The live manifest, parsed."""
        return yaml.safe_load((self.manifests / f"{pod}.yaml").read_text())

    def write_manifest(self, pod, manifest):
        """Replaces the live manifest behind the program's back, with text or a parsed one."""
        scratch = self.manifests.parent / f".{pod}.yaml"
        scratch.write_text(manifest if isinstance(manifest, str) else yaml.safe_dump(manifest))
        scratch.rename(self.manifests / f"{pod}.yaml")

    def with_flags(self, pod, *flags):
        """The live manifest's text, with more flags for its program. The last of a repeated flag wins."""
        manifest = self.manifest(pod)
        manifest["spec"]["containers"][0]["command"] += flags
        return yaml.safe_dump(manifest)

    def kubectl(self, *arguments, **options):
        return self.run("kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--request-timeout=10s",
                        f"--cache-dir={self.directory}/kubectl-cache", *arguments, **options)

    def mirror(self, pod):
        return self.kubectl("--namespace=kube-system", "get", f"pod/{pod}-{self.name}", "-ojson").json

    @property
    def serving(self):
        """Whether the API server says that it is ready, right now."""
        return self.kubectl("get", "--raw=/readyz", check=False).code == 0

    def await_ready(self):
        """Waits until the API server serves and the four mirror pods are Ready."""
        eventually(lambda: self.serving, RECOVERY, interval=1)
        self._call("ready")

    def signal(self, process, number):
        """Signals a program that was started inside. The process itself is only the nsenter around it."""
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        [program] = eventually(lambda: children.read_text().split())
        os.kill(int(program), number)

    def restart_kubelet(self):
        self._call("restart-kubelet")

    def reboot(self, before_kubelet=("true",)):
        """Kills all of the node, and boots it until the kubelet starts. Returns what the command printed."""
        hook, output = self.directory / "before-kubelet", self.directory / "before-kubelet.log"
        hook.write_text(f"#!/bin/sh\nexec {shlex.join(map(str, before_kubelet))} >{output} 2>&1\n")
        hook.chmod(0o755)
        self._call("down")
        self._call("boot")
        hook.unlink()
        return output.read_text()
