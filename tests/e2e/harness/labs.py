"""The labs of tests/lab, as context managers."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .api import Api
from .paths import LABS, ROOT, SYSTEM_PATH
from .process import run


class Lab:
    script = None

    def __init__(self, wrapper=(), **settings):
        """The settings are environment variables of the lab's script."""
        self._wrapper = wrapper
        self._settings = settings

    def __enter__(self):
        # Not pytest's directory: socket paths must be short, and other users must get in.
        self.directory = Path(tempfile.mkdtemp(prefix="guard-lab-"))
        self.directory.chmod(0o755)
        try:
            self._prepare()
            self._call("up")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self._call("down")
        shutil.rmtree(self.directory)

    def _prepare(self):
        pass

    def _call(self, verb):
        command = [*self._wrapper, LABS / self.script, verb, self.directory]
        return subprocess.check_output(command, env=os.environ | self._settings, text=True)


class NamespacedLab(Lab):
    @property
    def pid(self):
        """The lab's first process, as the host numbers it."""
        return int(self._call("pid"))

    @property
    def entrance(self):
        """A wrapper that runs a command inside."""
        return [LABS / self.script, "exec", self.directory]

    def run(self, *command, check=True, **options):
        """Runs a command inside, and returns its Result. Unless check is false, it must succeed."""
        inside = [*self.entrance, *command]
        result = run(inside, env=os.environ | {"PATH": f"{SYSTEM_PATH}:{os.environ['PATH']}"}, **options)
        assert result.code == 0 or not check, result
        return result


class Server:
    """What the labs with an API server have in common. `credentials` is apiserver.sh's directory."""

    network_pid = None

    @property
    def url(self):
        return (self.credentials / "url").read_text().strip()

    @property
    def pki(self):
        return self.credentials / "pki"

    @property
    def kubeconfig(self):
        return self.credentials / "admin.kubeconfig"

    @property
    def api(self):
        return Api(self.url, self.pki, self.network_pid)

    def stop(self):
        """Kills the API server; etcd keeps the data."""
        self._call("stop")

    def start(self):
        """Returns once the API server is ready again, at the same address."""
        self._call("start")


class Journal:
    """What the labs with a journal have in common."""

    def entries(self, *arguments, **fields):
        """The entries so far that have these fields: entries(GUARD_STATE="waiting")."""
        self.run("journalctl", "--sync")
        matches = [f"{name}={value}" for name, value in fields.items()]
        output = self.run("journalctl", "--all", "--output=json", *arguments, *matches).stdout
        return [json.loads(line) for line in output.split("\n") if line]


def join_network(pid):
    """A wrapper that runs a command in the network namespace of a process, if one is given."""
    return ["nsenter", "--net", f"--target={pid}"] if pid else []


class ApiServer(Server, Lab):
    script = "apiserver.sh"

    def __init__(self, network_pid=None, **settings):
        super().__init__(join_network(network_pid), **settings)
        self.network_pid = network_pid

    @property
    def credentials(self):
        return self.directory


class Node(Server, NamespacedLab):
    script = "node.sh"
    name = "lab-node"

    @property
    def credentials(self):
        return self.directory / "api"

    @property
    def manifests(self):
        return self.directory / "manifests"

    @property
    def network_pid(self):
        return self.pid

    @property
    def runtime_endpoint(self):
        return f"unix://{self.directory}/containerd.sock"

    def import_image(self, archive):
        self.run("ctr", "--namespace=k8s.io", "images", "import", archive)

    def announce_shutdown(self):
        """From now on the kubelet rejects new pods with NodeShutdown, and stops those that it runs."""
        self._call("shutdown")

    def cancel_shutdown(self):
        self._call("resume")


class Journald(Journal, NamespacedLab):
    script = "journald.sh"

    def _prepare(self):
        (self.directory / "catalog").mkdir()
        for catalog in ROOT.glob("unit/*.catalog"):
            shutil.copy(catalog, self.directory / "catalog")


class Systemd(Journal, NamespacedLab):
    script = "systemd.sh"

    @property
    def root(self):
        """The lab's file system, from outside. Absolute symlinks in it lead back to the host."""
        return Path(f"/proc/{self.pid}/root")

    def share(self, path):
        """Copies a file in, and returns its path inside."""
        shutil.copy(path, self.directory / "share")
        return f"/share/{Path(path).name}"
