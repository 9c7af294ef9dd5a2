"""How the tables of this folder describe a change, and the certificates and files that they use."""

import base64
from dataclasses import dataclass

import yaml

ETCD, API, MANAGER, SCHEDULER = "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"
NODE_IP = "10.254.0.1"
PKI = "/etc/kubernetes/pki"
# No pod mounts this directory, until a change does.
EXTRA = "/etc/kubernetes/extra"
PROBES = ("startupProbe", "livenessProbe", "readinessProbe")


class Draft:
    """A manifest that is being edited, with the files that go with it: {path on the host: source}."""

    def __init__(self, node, pod):
        self.node, self.manifest, self.files = node, node.manifest(pod), {}

    @property
    def container(self):
        return self.manifest["spec"]["containers"][0]

    def edit(self, *edits):
        for edit in edits:
            edit(self)
        return self

    def arguments(self, directory):
        """Saves it, and returns the arguments for `apply`."""
        (directory / "new.yaml").write_text(yaml.safe_dump(self.manifest))
        return [directory / "new.yaml", *(f"--file={path}={source}" for path, source in self.files.items())]


@dataclass
class Change:
    pod: str
    title: str
    edits: list

    def draft(self, node):
        return Draft(node, self.pod).edit(*self.edits)

    def __str__(self):
        return f"{self.pod}: {self.title}"


def unset(*names):
    def edit(draft):
        command = draft.container["command"]
        command[:] = [word for word in command if word.partition("=")[0].lstrip("-") not in names]
    return edit


def add(*words):
    return lambda draft: draft.container["command"].extend(words)


def flags(*words):
    """Sets each "--name=value" in place of what the flag was."""
    return lambda draft: draft.edit(unset(*(word.partition("=")[0][2:] for word in words)), add(*words))


def replace(old, new):
    def edit(draft):
        text = yaml.safe_dump(draft.manifest, width=1000)
        assert old in text
        draft.manifest = yaml.safe_load(text.replace(old, new))
    return edit


def mount(path, type="DirectoryOrCreate", at=None, read_only=True):
    def edit(draft):
        mounts = draft.container["volumeMounts"]
        if all(each["mountPath"] != (at or path) for each in mounts):
            name = f"added-{len(mounts)}"
            mounts.append({"name": name, "mountPath": at or path, "readOnly": read_only})
            draft.manifest["spec"]["volumes"].append({"name": name, "hostPath": {"path": path, "type": type}})
    return edit


def probes(*names, **settings):
    def edit(draft):
        for name in names or PROBES:
            draft.container.get(name, {}).get("httpGet", {}).update(settings)
    return edit


def container(**fields):
    return lambda draft: draft.container.update(fields)


def spec(**fields):
    return lambda draft: draft.manifest["spec"].update(fields)


def bring(path, source):
    """Brings one of the files of make_files() with --file."""
    return lambda draft: draft.files.update({path: draft.node.path(f"{EXTRA}/{source}")})


def serve(name):
    """Has the program present a certificate of make_files()."""
    return lambda draft: draft.edit(mount(EXTRA), flags(f"--tls-cert-file={EXTRA}/{name}.crt",
                                                        f"--tls-private-key-file={EXTRA}/{name}.key"))


def config(flag, name):
    """Names a file of make_files(), and mounts it."""
    return lambda draft: draft.edit(mount(EXTRA), flags(f"--{flag}={EXTRA}/{name}"))


def encryption(size, identity=True):
    key = {"name": "key1", "secret": base64.b64encode(b"k" * size).decode()}
    providers = [{"aescbc": {"keys": [key]}}] + [{"identity": {}}] * identity
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": providers}]}


ISSUER = "https://127.0.0.1:5556"
SERVER_NAMES = f"DNS:kubernetes,DNS:kubernetes.default.svc,IP:10.96.0.1,IP:{NODE_IP}"
CERTIFICATES = {  # name: (authority, days, alternative names, use)
    "renewed": ("ca", 30, f"{SERVER_NAMES},DNS:api.example.test", "serverAuth"),
    "expired": ("ca", 0, SERVER_NAMES, "serverAuth"),
    "self-signed": (None, 30, SERVER_NAMES, "serverAuth"),
    "no-node-address": ("ca", 30, "DNS:kubernetes,IP:10.96.0.1", "serverAuth"),
    "no-service-address": ("ca", 30, f"IP:{NODE_IP}", "serverAuth"),
    "virtual-address": ("ca", 30, f"{SERVER_NAMES},IP:10.254.0.100", "serverAuth"),
    "public": (None, 30, "DNS:public.example.test", "serverAuth"),
    "issuer": (None, 30, "IP:127.0.0.1", "serverAuth"),
    "no-rights": ("ca", 30, "DNS:client", "clientAuth"),
    "expired-etcd-client": ("etcd/ca", 0, "DNS:client", "clientAuth"),
    "etcd-no-loopback": ("etcd/ca", 30, f"IP:{NODE_IP}", "serverAuth,clientAuth"),
}


def make_certificates(node):
    lines = [f"cd {EXTRA}"]
    for name, (authority, days, names, use) in CERTIFICATES.items():
        key = "rsa:2048" if name == "issuer" else "ec -pkeyopt ec_paramgen_curve:P-256"
        ca = f"{PKI}/{authority}"
        signer = f"-CA {ca}.crt -CAkey {ca}.key" if authority else f"-key {name}.key"
        lines.append(f"openssl req -new -nodes -newkey {key} -keyout {name}.key -subj /CN={name}"
                     f" -addext subjectAltName={names} -addext extendedKeyUsage={use} -out request")
        lines.append(f"openssl x509 -req -in request -copy_extensions copy {signer} -days {days}"
                     f" -out {name}.crt")
    node.run("sh", "-ec", "\n".join(lines))


def make_files(node):
    """Fills EXTRA on a node that has kubeadm's certificates."""
    directory = node.path(EXTRA)
    directory.mkdir()
    make_certificates(node)

    def api(kind, version="v1", **fields):
        return {"apiVersion": f"apiserver.config.k8s.io/{version}", "kind": kind, **fields}

    def anonymous(*paths):
        return {"enabled": True, "conditions": [{"path": path} for path in paths]}

    def authorization(name):
        return api("AuthorizationConfiguration", "v1beta1",
                   authorizers=[{"type": "Node", "name": "node"}, {"type": "RBAC", "name": name}])

    def audit(level):
        return {"apiVersion": "audit.k8s.io/v1", "kind": "Policy",
                "rules": [{"level": level, "resources": [{"group": "", "resources": ["configmaps"]}]}]}

    def scheduler(**fields):
        return {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
                "clientConnection": {"kubeconfig": "/etc/kubernetes/scheduler.conf"}, **fields}

    jwt = {"issuer": {"url": ISSUER, "audiences": ["lab"],
                      "certificateAuthority": (directory / "issuer.crt").read_text()},
           "claimMappings": {"username": {"claim": "sub", "prefix": "structured:"}}}
    pod_security = {"apiVersion": "pod-security.admission.config.k8s.io/v1",
                    "kind": "PodSecurityConfiguration",
                    "defaults": {"enforce": "baseline"}, "exemptions": {"namespaces": ["kube-system"]}}
    documents = {
        "audit.yaml": audit("Metadata"),
        "bad-audit.yaml": audit("Everything"),
        "encryption.yaml": encryption(32),
        "short-key.yaml": encryption(31),
        "no-identity.yaml": encryption(32, identity=False),
        "authentication.yaml": api("AuthenticationConfiguration", "v1beta1", jwt=[jwt]),
        "probes-only.yaml": api("AuthenticationConfiguration", "v1beta1",
                                anonymous=anonymous("/livez", "/readyz", "/healthz")),
        "no-readyz.yaml": api("AuthenticationConfiguration", "v1beta1", anonymous=anonymous("/livez")),
        "authorization.yaml": authorization("rbac"),
        "bad-authorization.yaml": authorization("our-rbac"),
        "admission.yaml": api("AdmissionConfiguration",
                              plugins=[{"name": "PodSecurity", "configuration": pod_security}]),
        "scheduler.yaml": scheduler(profiles=[{"schedulerName": "default-scheduler"},
                                              {"schedulerName": "second"}]),
        "bad-scheduler.yaml": scheduler(profile=[{"schedulerName": "second"}]),
    }
    for name, document in documents.items():
        (directory / name).write_text(yaml.safe_dump(document))
    (directory / "tabs.yaml").write_text(yaml.safe_dump(encryption(32)).replace("  ", "\t"))
    (directory / "empty.yaml").touch()
    (directory / "tokens.csv").write_text("lab-token,token-user,1\n")
    (directory / "cut-short.crt").write_text(node.path(f"{PKI}/apiserver.crt").read_text()[:300])
    (directory / "link.yaml").symlink_to("/etc/kubernetes/audit.yaml")
    node.path("/etc/kubernetes/audit.yaml").write_text(yaml.safe_dump(documents["audit.yaml"]))
