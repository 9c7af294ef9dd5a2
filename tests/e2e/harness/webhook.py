"""An admission webhook on loopback, which a lab's real API server asks about one namespace's pods."""

import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .api import ApiError
from .cluster import encode, unique
from .waiting import eventually

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


class Review(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        denied = request["name"] == self.server.pod
        if denied:
            self.server.denials += 1
        review["response"] = {"uid": request["uid"], "allowed": not denied, "status": self.server.status}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *arguments):
        pass


class Webhook(ThreadingHTTPServer):
    """Denies evictions and updates of one pod, with this status."""

    def __init__(self, cluster, pod, **status):
        super().__init__(("127.0.0.1", 0), Review)
        self.pod, self.status, self.denials = pod, status, 0
        self._cluster, self._name = cluster, unique("webhook")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(cluster.server.pki / "server.crt", cluster.server.pki / "server.key")
        self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        core = {"apiGroups": [""], "apiVersions": ["v1"]}
        self._cluster.api.request("POST", CONFIGURATIONS, {"metadata": {"name": self._name}, "webhooks": [{
            "name": "deny.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {"url": f"https://127.0.0.1:{self.server_address[1]}",
                             "caBundle": encode((self._cluster.server.pki / "ca.crt").read_text())},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self._cluster.namespace}},
            "rules": [core | {"operations": ["CREATE"], "resources": ["pods/eviction"]},
                      core | {"operations": ["UPDATE"], "resources": ["pods"]}]}]})
        eventually(self._is_in_force)
        self.denials = 0
        return self

    def __exit__(self, *exception):
        self._cluster.api.delete(f"{CONFIGURATIONS}/{self._name}")
        self.shutdown()
        self.server_close()

    def _is_in_force(self):
        with contextlib.suppress(ApiError):
            self._cluster.api.patch(self._cluster.path("pods", self.pod) + "?dryRun=All", {"metadata": {}})
        return self.denials
