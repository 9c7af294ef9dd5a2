"""A small JSON client for a lab's API server, as its administrator."""

import http.client
import json
import ssl
from urllib.parse import urlencode, urlsplit

from .namespaces import in_network_of
from .waiting import PATIENCE

CLUSTER_SCOPED = {"ClusterRole", "ClusterRoleBinding", "Namespace", "Node", "PriorityClass",
                  "SubjectAccessReview"}


class ApiError(AssertionError):
    """An AssertionError, so that eventually() waits out a 404."""

    def __init__(self, request, status, body):
        super().__init__(f"{request}: {status} {body}")
        self.status = status


class Api:
    def __init__(self, url, pki, network_pid=None):
        self._address = urlsplit(url).netloc
        self._network_pid = network_pid
        self._tls = ssl.create_default_context(cafile=pki / "ca.crt")
        self._tls.load_cert_chain(pki / "admin.crt", pki / "admin.key")

    def request(self, method, path, body=None, content_type="application/json", **query):
        """Returns the decoded answer. Each request has its own connection, so threads may share an Api."""
        connection = http.client.HTTPSConnection(self._address, context=self._tls, timeout=PATIENCE)
        try:
            if self._network_pid:
                in_network_of(self._network_pid, connection.connect)
            connection.request(method, f"{path}?{urlencode(query)}" if query else path,
                               None if body is None else json.dumps(body), {"Content-Type": content_type})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        if response.status >= 300:
            raise ApiError(f"{method} {path}", response.status, text)
        return json.loads(text) if response.getheader("Content-Type") == "application/json" else text

    def get(self, path, **query):
        return self.request("GET", path, **query)

    def find(self, path):
        """Like get, but None for an object that does not exist."""
        try:
            return self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def patch(self, path, patch):
        """A list is a JSON patch; a dictionary is a merge patch."""
        kind = "json" if isinstance(patch, list) else "merge"
        return self.request("PATCH", path, patch, f"application/{kind}-patch+json")

    def delete(self, path, **query):
        return self.request("DELETE", path, **query)

    def create(self, manifest, namespace="default"):
        """Creates any object, in the namespace that it names or else in the given one."""
        version, kind = manifest["apiVersion"], manifest["kind"]
        path = "/api/v1" if version == "v1" else f"/apis/{version}"
        if kind not in CLUSTER_SCOPED:
            path += f"/namespaces/{manifest['metadata'].get('namespace', namespace)}"
        return self.request("POST", f"{path}/{kind.lower()}{'es' if kind.endswith('s') else 's'}", manifest)
