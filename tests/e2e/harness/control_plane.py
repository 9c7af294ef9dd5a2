"""Changes to the self-hosted lab's control plane, and what a client sees of the cluster afterwards."""

import base64
import os
import re

import yaml

from .selfhosted import RECOVERY
from .waiting import eventually

SLOW = 900  # seconds
PKI = "/etc/kubernetes/pki"
NODE_IP = "10.254.0.1"
ENCRYPTION = "/etc/kubernetes/encryption/config.yaml"
# Most mistakes are refused before the commit. These flags let them through to the trial.
TRIAL_ALONE = ("--skip-check=preflight", "--no-rehearse")


def container(manifest):
    return manifest["spec"]["containers"][0]


def set_flag(manifest, name, value):
    words = [word for word in container(manifest)["command"] if not word.startswith(f"--{name}=")]
    container(manifest)["command"] = [*words, f"--{name}={value}"]
    return manifest


def add_mount(manifest, path, kind):
    container(manifest)["volumeMounts"].append({"name": "added", "mountPath": path, "readOnly": True})
    manifest["spec"]["volumes"].append({"name": "added", "hostPath": {"path": path, "type": kind}})
    return manifest


def set_data_path(manifest, path):
    """Changes the hostPath behind etcd's data directory."""
    [volume] = [each for each in manifest["spec"]["volumes"] if each["name"] == "etcd-data"]
    volume["hostPath"]["path"] = path
    return manifest


def new_key(name, size=32):
    return {"name": name, "secret": base64.b64encode(os.urandom(size)).decode()}


def encryption_with(*keys):
    """An EncryptionConfiguration that writes Secrets with the first key, and still reads plain ones."""
    providers = [{"aescbc": {"keys": list(keys)}}, {"identity": {}}]
    return yaml.safe_dump({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
                           "resources": [{"resources": ["secrets"], "providers": providers}]})


class ControlPlane:
    """A working cluster with one Secret in it, by which a test can tell that the data is still there."""

    def __init__(self, lab, guard, directory):
        self.lab, self.guard, self.directory = lab, guard, directory
        self.secrets = []
        eventually(lambda: self.add_secret("precious"), RECOVERY, interval=1)
        # The checks hold a change only to what worked before it, so all of this must work first.
        for lease in ("kube-controller-manager", "kube-scheduler"):
            eventually(lambda: self.leader(lease), RECOVERY, interval=1)
        eventually(lambda: lab.kubectl("--namespace=kube-system", "get", "serviceaccount/default"), RECOVERY,
                   interval=1)

    def text(self, pod):
        return (self.lab.manifests / f"{pod}.yaml").read_text()

    def leader(self, program):
        return self.lab.kubectl("--namespace=kube-system", "get", f"lease/{program}",
                                "-ojsonpath={.spec.holderIdentity}").stdout

    def add_secret(self, name):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name},
                  "stringData": {"value": name}}
        applied = self.lab.kubectl("apply", "--validate=false", "--filename=-", input=yaml.safe_dump(secret))
        self.secrets.append(name)
        return applied

    def etcdctl(self, *arguments):
        return self.lab.run("etcdctl", f"--cacert={PKI}/etcd/ca.crt", f"--cert={PKI}/etcd/server.crt",
                            f"--key={PKI}/etcd/server.key", "--endpoints=https://127.0.0.1:2379",
                            "--command-timeout=60s", *arguments).stdout

    def key_of(self, secret):
        """The name of the key with which etcd holds a Secret, or None if it is plain."""
        stored = self.etcdctl("get", f"/registry/secrets/default/{secret}", "--print-value-only")
        assert stored
        match = re.match(r"k8s:enc:aescbc:v1:(\w+):", stored)
        return match and match[1]

    def make_serving_certificate(self, name, *signer):
        """Writes NAME.crt and NAME.key beside kubeadm's. With no options for a signer, it is self-signed."""
        self.lab.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}",
                     "-addext", f"subjectAltName=IP:{NODE_IP},IP:10.96.0.1,DNS:cp1,DNS:kubernetes",
                     "-keyout", f"{PKI}/{name}.key", "-out", f"{PKI}/{name}.crt", *signer)

    def serving_with(self, name):
        manifest = set_flag(self.lab.manifest("kube-apiserver"), "tls-cert-file", f"{PKI}/{name}.crt")
        return set_flag(manifest, "tls-private-key-file", f"{PKI}/{name}.key")

    def encrypting(self):
        """kube-apiserver's manifest, with encryption turned on."""
        manifest = self.lab.manifest("kube-apiserver")
        if ENCRYPTION in self.text("kube-apiserver"):
            return manifest
        self.lab.path(ENCRYPTION).parent.mkdir(exist_ok=True)
        add_mount(manifest, os.path.dirname(ENCRYPTION), "Directory")
        return set_flag(manifest, "encryption-provider-config", ENCRYPTION)

    def apply(self, manifest, *flags, code, files=None):
        """Runs `apply`. `files` gives the text for each host path that changes with the manifest."""
        source = self.directory / "manifest.yaml"
        source.write_text(yaml.safe_dump(manifest))
        for number, (path, text) in enumerate((files or {}).items()):
            (self.directory / f"file-{number}").write_text(text)
            flags += (f"--file={path}={self.directory}/file-{number}",)
        return self.guard.run("apply", source, "-o=json", *flags, code=code, timeout=SLOW)

    def assert_works(self, *credentials):
        """Waits until a client can read every Secret, finds ours as they were, and can write."""
        def works():
            self.lab.kubectl(*credentials, "get", "secrets", "--all-namespaces")
            for name in self.secrets:
                value = self.lab.kubectl(*credentials, "get", f"secret/{name}", "-ojsonpath={.data.value}")
                assert base64.b64decode(value.stdout).decode() == name
            return self.lab.kubectl(*credentials, "annotate", "--overwrite", "namespace/default",
                                    f"written={os.urandom(8).hex()}")

        eventually(works, RECOVERY, interval=1)

    def assert_confirmed(self, manifest, *flags, files=None):
        result = self.apply(manifest, *flags, code=0, files=files)
        assert result.json["result"] == "ready", result
        assert self.lab.manifest(manifest["metadata"]["name"])["spec"] == manifest["spec"]
        self.assert_works()
        return result

    def assert_undone(self, manifest, cause, *flags, files=None):
        """The trial alone must undo the change, and show a cause that matches the regular expression."""
        pod = manifest["metadata"]["name"]
        good = self.text(pod)
        # The budget is longer than we wait, so a trial that only sits it out fails the test.
        result = self.apply(manifest, *TRIAL_ALONE, "--timeout=1h", "--wait-ready=1h", *flags, code=8,
                            files=files)
        assert re.search(cause, result.stderr), result
        assert self.text(pod) == good
        self.assert_works()
        return result


def answers(result, outcome):
    """The names of the checks that had this outcome."""
    return {check["name"] for check in result.json["checks"] if check["result"] == outcome}
