"""Ways to break the self-hosted lab's node as real nodes break, and to follow the advice of `status`."""

import base64
import re
import shlex

import yaml

from .control_plane import PKI, SLOW
from .selfhosted import RECOVERY
from .waiting import eventually

CTR = ("ctr", "--namespace=k8s.io")


class Patient:
    """A control plane, as `status` sees it."""

    def __init__(self, plane):
        self.plane, self.lab, self.guard = plane, plane.lab, plane.guard

    def status(self, *flags, **options):
        return self.guard.run("status", "-o=json", *flags, **options).json

    def await_diagnosis(self, check, reason="", root_cause=None):
        """Returns the advice of the first diagnosis by that check whose reason matches."""
        def look():
            document = self.status()
            diagnosis = document["diagnosis"]
            assert diagnosis and diagnosis["check"] == check, diagnosis
            assert re.search(reason, diagnosis["reason"]) and document["root_cause"] == root_cause, diagnosis
            return diagnosis

        diagnosis = eventually(look, RECOVERY, interval=2)
        print("Root cause:", diagnosis["reason"], "\nNext step:", diagnosis["advice"])
        return diagnosis["advice"]

    def await_health(self):
        """Waits until a client finds its data and can write, and `status` has nothing to say."""
        def is_quiet():
            document = self.status()
            assert not document["diagnosis"], document["diagnosis"]
            assert not [check for check in document["checks"] if check["result"] == "failed"]
            return all(pod["runtime"]["state"] == "running" for pod in document["static_pods"])

        eventually(is_quiet, 2 * RECOVERY, interval=3)
        self.plane.assert_works()

    def follow(self, advice, *starts, **placeholders):
        """Pastes the advised commands that start with these words into a shell on the node, in that order."""
        commands = re.findall(r"(?<!\w)'(.+?)'(?!\w)", advice)
        for start in starts:
            command = next(each for each in commands if re.match(start, each))
            for word, value in placeholders.items():
                command = command.replace(word, str(value))
            command = re.sub("^installer-guard", shlex.quote(str(self.guard.binary)), command)
            self.lab.run("env", "-u", "KUBECONFIG", f"HOME={self.guard.home}", "sh", "-c", command,
                         timeout=SLOW)

    def kill(self, container):
        """Kills the running container of this name, as a crash would."""
        named = self.lab.run(*CTR, "containers", "list", "--quiet",
                             f'labels."io.kubernetes.container.name"=={container}').stdout.split()
        for task in named:
            self.lab.run(*CTR, "tasks", "kill", "--signal=KILL", task, check=False)

    def expire(self, path, days=-1):
        """Signs the certificate in a file or a kubeconfig anew, to end that many days from now."""
        file = self.lab.path(path) if str(path).startswith("/etc") else path
        authority = "ca"
        if "etcd" in file.name or file.parent.name == "etcd":
            authority = "etcd/ca"
        elif "front-proxy" in str(path):
            authority = "front-proxy-ca"

        def sign(certificate, key):
            (self.plane.directory / "key").write_bytes(key)
            request = self.lab.run("openssl", "x509", "-x509toreq", "-copy_extensions", "copy", "-key",
                                   self.plane.directory / "key", input=certificate.decode()).stdout
            return self.lab.run("openssl", "x509", "-req", "-copy_extensions", "copy", "-days", str(days),
                                "-CA", f"{PKI}/{authority}.crt", "-CAkey", f"{PKI}/{authority}.key",
                                input=request).stdout

        if file.suffix == ".crt":
            file.write_text(sign(file.read_bytes(), file.with_suffix(".key").read_bytes()))
            return
        config = yaml.safe_load(file.read_text())
        user = config["users"][0]["user"]
        signed = sign(*(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
        user["client-certificate-data"] = base64.b64encode(signed.encode()).decode()
        file.write_text(yaml.safe_dump(config))
