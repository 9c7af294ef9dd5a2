"""One test's part of an API server: a namespace, a node, and what the test puts there."""

import base64
import secrets
from dataclasses import dataclass
from pathlib import Path

import yaml

from . import pods
from .waiting import eventually

RBAC = "rbac.authorization.k8s.io"


def rule(verbs, resources, group=""):
    """An RBAC rule: rule("list watch", "pods")."""
    return {"apiGroups": [group], "verbs": verbs.split(), "resources": resources.split()}


def unique(prefix):
    return f"{prefix}-{secrets.token_hex(4)}"


def encode(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


@dataclass
class Account:
    name: str
    token: str
    kubeconfig: Path


class Cluster:
    def __init__(self, server, directory, node=None):
        """Creates a namespace, and a Node unless an existing one is named."""
        self.server = server
        self.api = server.api
        self._directory = directory
        self._namespaces = []
        self.namespace = self.add_namespace()
        self.node = node or self.add_node()
        self.kubeconfig = self.write_kubeconfig()

    def path(self, resource, name=""):
        """The path of a core resource in our namespace: path("pods", name)."""
        return f"/api/v1/namespaces/{self.namespace}/{resource}/{name}".rstrip("/")

    def create(self, kind, name, api_version="v1", **fields):
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
        return self.api.create(manifest, self.namespace)

    def add_namespace(self):
        name = unique("test")
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self._namespaces.append(name)
        return name

    def add_node(self, name=None):
        name = name or unique("node")
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
        self.api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
        return name

    def add_pod(self, name, status=None, namespace=None, **fields):
        """Creates a pod on our node and returns its name. For the fields, see pods.manifest."""
        self.api.create(pods.manifest(name, **{"nodeName": self.node, **fields}), namespace or self.namespace)
        if status:
            self.set_status(name, status, namespace)
        return name

    def add_installer(self, revision, status=None, retry=None, **fields):
        """Creates an installer pod, named and labelled as by an operator, and returns its name."""
        attempt = f"-retry-{retry}" if retry else ""
        name = f"installer-{revision}{attempt}-{fields.get('nodeName', self.node)}"
        defaults = {"labels": {"app": "installer"}, "restartPolicy": "Never"}
        return self.add_pod(name, status, **{**defaults, **fields})

    def pod(self, name, namespace=None):
        """The pod as it is now, or None."""
        return self.api.find(self._pod_path(name, namespace))

    def set_status(self, name, status, namespace=None):
        """Replaces a pod's status, as its kubelet would."""
        self.api.patch(f"{self._pod_path(name, namespace)}/status",
                       [{"op": "replace", "path": "/status", "value": status}])

    def delete_pod(self, name, grace=0, namespace=None):
        """With a grace period and no kubelet, a live pod stays in deletion for ever."""
        self.api.delete(self._pod_path(name, namespace), gracePeriodSeconds=grace)

    def add_configmap(self, name, data):
        """Values of type bytes go to binaryData."""
        text = {key: value for key, value in data.items() if isinstance(value, str)}
        binary = {key: encode(value) for key, value in data.items() if key not in text}
        return self.create("ConfigMap", name, data=text, binaryData=binary)

    def add_secret(self, name, data):
        return self.create("Secret", name, data={key: encode(value) for key, value in data.items()})

    def events(self):
        return self.api.get(self.path("events"))["items"]

    def add_account(self, rules=(), cluster_rules=()):
        """A service account with these rights in our namespace, and these everywhere."""
        name = unique("account")
        self.create("ServiceAccount", name)
        self.grant(f"system:serviceaccount:{self.namespace}:{name}", rules, cluster_rules)
        token = self.token(name)
        return Account(name, token, self.write_kubeconfig(user={"token": token}))

    def token(self, account):
        """A new token for a service account of our namespace."""
        answer = self.api.request("POST", self.path("serviceaccounts", account) + "/token", {"spec": {}})
        return answer["status"]["token"]

    def grant(self, user, rules=(), cluster_rules=()):
        """Binds rules to a user, and returns once the server honours them."""
        for kind, granted in (("Role", rules), ("ClusterRole", cluster_rules)):
            if granted:
                name = unique("role")
                self.create(kind, name, f"{RBAC}/v1", rules=list(granted))
                self.create(f"{kind}Binding", name, f"{RBAC}/v1", subjects=[{"kind": "User", "name": user}],
                            roleRef={"apiGroup": RBAC, "kind": kind, "name": name})
                eventually(lambda: self._allows(user, granted[0]))

    def write_kubeconfig(self, user=None, **cluster):
        """A kubeconfig whose context has our namespace; by default the administrator's.

        Keywords replace fields of its cluster, with '_' for '-'; None removes one.
        """
        config = yaml.safe_load(self.server.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = self.namespace
        if user is not None:
            config["users"][0]["user"] = user
        fields = config["clusters"][0]["cluster"] | {key.replace("_", "-"): cluster[key] for key in cluster}
        config["clusters"][0]["cluster"] = {key: value for key, value in fields.items() if value is not None}
        path = self._directory / f"{unique('lab')}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def remove_pods(self):
        """Keeps our pods from a later test that looks at all namespaces."""
        for namespace in self._namespaces:
            collection = f"/api/v1/namespaces/{namespace}/pods"
            self.api.delete(collection, gracePeriodSeconds=0)
            for held in self.api.get(collection)["items"]:
                self.api.patch(f"{collection}/{held['metadata']['name']}", {"metadata": {"finalizers": None}})

    def remove_turns(self):
        """A test's pod may be in kube-system, and its turn would then hold up a later test."""
        collection = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
        for lease in self.api.get(collection)["items"]:
            if lease["metadata"]["name"].startswith("installer-guard"):
                self.api.delete(f"{collection}/{lease['metadata']['name']}")

    def _pod_path(self, name, namespace):
        return f"/api/v1/namespaces/{namespace or self.namespace}/pods/{name}"

    def _allows(self, user, granted):
        resource, _, subresource = granted["resources"][0].partition("/")
        attributes = {"namespace": self.namespace, "verb": granted["verbs"][0], "resource": resource,
                      "subresource": subresource, "group": granted["apiGroups"][0],
                      "name": granted.get("resourceNames", [""])[0]}
        review = self.create("SubjectAccessReview", "", "authorization.k8s.io/v1",
                             spec={"user": user, "resourceAttributes": attributes})
        return review["status"]["allowed"]
