"""Real etcd members on loopback with TLS, each with the manifest directory that its node would have."""

import contextlib
import functools
import json
import re
import socket

import yaml

from .paths import SYSTEM_PATH, kubernetes_program
from .process import Process, run
from .waiting import eventually

program = functools.cache(kubernetes_program)


def make_certificates(directory, **usages):
    """A new authority ca.crt, and from it NAME.crt and NAME.key with each of these extended key usages."""
    directory.mkdir(parents=True)
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    for name, usage in {"ca": None, **usages}.items():
        leaf = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE",
                "-addext", "subjectAltName=IP:127.0.0.1", "-addext", f"extendedKeyUsage={usage}"]
        made = run([*request, "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt",
                    *(leaf if usage else [])], cwd=directory)
        assert made.code == 0, made


def manifest_of(name, flags, mounts, image="localhost/etcd:3.5.16"):
    """`mounts` maps a path in the container to one on the host."""
    container = {"name": name, "image": image,
                 "command": [name, *(f"--{flag}={value}" for flag, value in flags.items())],
                 "volumeMounts": [{"name": f"v{i}", "mountPath": path} for i, path in enumerate(mounts)]}
    volumes = [{"name": f"v{i}", "hostPath": {"path": str(path)}} for i, path in enumerate(mounts.values())]
    return yaml.safe_dump({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name},
                           "spec": {"hostNetwork": True, "containers": [container], "volumes": volumes}})


class Member:
    """Like kubeadm's, it listens at one address for its API server, and at another that it advertises."""

    def __init__(self, cluster, name):
        self.name, self.process = name, None
        self.manifests = cluster.directory / name / "manifests"
        self.manifests.mkdir(parents=True)
        self.mounts = {"/pki": cluster.directory / "pki", "/data": cluster.directory / name}
        self.local_url, self.url, self.peer_url = (cluster.new_url() for _ in range(3))
        self.flags = {
            "name": name, "data-dir": "/data/etcd", "logger": "zap",
            "listen-client-urls": f"{self.local_url},{self.url}", "advertise-client-urls": self.url,
            "listen-peer-urls": self.peer_url, "initial-advertise-peer-urls": self.peer_url,
            "client-cert-auth": "true", "peer-client-cert-auth": "true",
            "trusted-ca-file": "/pki/ca.crt", "cert-file": "/pki/server.crt", "key-file": "/pki/server.key",
            "peer-trusted-ca-file": "/pki/ca.crt", "peer-cert-file": "/pki/server.crt",
            "peer-key-file": "/pki/server.key"}
        self.api_flags = {"etcd-servers": self.local_url, "etcd-cafile": "/pki/ca.crt",
                          "etcd-certfile": "/pki/client.crt", "etcd-keyfile": "/pki/client.key"}

    def write_manifests(self):
        (self.manifests / "etcd.yaml").write_text(manifest_of("etcd", self.flags, self.mounts))
        (self.manifests / "kube-apiserver.yaml").write_text(
            manifest_of("kube-apiserver", self.api_flags, self.mounts))

    def start(self, **changes):
        """Starts or restarts it, with these flags changed. Underscores stand for dashes."""
        self.stop()
        self.flags |= {flag.replace("_", "-"): value for flag, value in changes.items()}
        self.write_manifests()
        words = [f"--{flag}=" + re.sub("^/(pki|data)", lambda match: str(self.mounts[match[0]]), str(value))
                 for flag, value in self.flags.items()]
        self.process = Process([program("etcd"), *words], env={"PATH": SYSTEM_PATH})

    def stop(self):
        if self.process:
            self.process.kill()

    def etcdctl(self, *arguments, check=True, **options):
        pki = self.mounts["/pki"]
        result = run([program("etcdctl"), f"--endpoints={self.url}", f"--cacert={pki}/ca.crt",
                      f"--cert={pki}/client.crt", f"--key={pki}/client.key", *arguments],
                     env={"PATH": SYSTEM_PATH}, **options)
        assert result.code == 0 or not check, result
        return result

    def await_serving(self):
        eventually(lambda: self.etcdctl("get", "health", "--command-timeout=2s"))

    @property
    def id(self):
        [status] = json.loads(self.etcdctl("endpoint", "status", "-wjson").stdout)
        return f"{status['Status']['header']['member_id']:x}"


class Etcd(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        make_certificates(directory / "pki", server="serverAuth,clientAuth", client="clientAuth",
                          serving="serverAuth")

    def new_url(self):
        """A port that no other test can be given. Go sets SO_REUSEADDR too, so etcd can listen on it."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return f"https://127.0.0.1:{holder.getsockname()[1]}"

    def new_member(self, name):
        member = Member(self, name)
        self.callback(member.stop)
        return member

    def start(self, count, **flags):
        """Returns the members cp1, cp2 and so on, once all serve."""
        members = [self.new_member(f"cp{number + 1}") for number in range(count)]
        everyone = ",".join(f"{member.name}={member.peer_url}" for member in members)
        for member in members:
            member.start(initial_cluster=everyone, **flags)
        for member in members:
            member.await_serving()
        return members
