"""Copies pods straight in the lab's etcd, in the server's own encoding. The API would take many minutes."""

import json
import re
import urllib.request
from base64 import b64decode, b64encode

SERIAL = "9876543"


def _text(data):
    return b64encode(data).decode()


def _digits(number):
    """As many as SERIAL has, since protobuf records each string's length."""
    return str(10 ** (len(SERIAL) - 1) + number)


class Etcd:
    def __init__(self, server):
        port = re.search(r'ETCD_PORT="(\d+)"', (server.directory / "settings").read_text())[1]
        self._url = f"http://127.0.0.1:{port}/v3/kv"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, method, body):
        with self._opener.open(f"{self._url}/{method}", json.dumps(body).encode()) as answer:
            return json.load(answer)

    def commit(self, operations, at_once=100):
        for start in range(0, len(operations), at_once):
            self.call("txn", {"success": operations[start:start + at_once]})


class Mould:
    """A pod with SERIAL in its name, as it is stored now. Copies have other digits there and in their uid."""

    def __init__(self, etcd, pod):
        self._name, self._namespace, self._uid = map(pod["metadata"].get, ("name", "namespace", "uid"))
        self._stored = b64decode(etcd.call("range", {"key": self._key(self._name)})["kvs"][0]["value"])

    def name(self, number):
        return self._name.replace(SERIAL, _digits(number))

    def put(self, number):
        uid = self._uid[:-len(SERIAL)] + _digits(number)
        stored = self._stored.replace(self._name.encode(), self.name(number).encode())
        return {"requestPut": {"key": self._key(self.name(number)),
                               "value": _text(stored.replace(self._uid.encode(), uid.encode()))}}

    def delete(self, number):
        return {"requestDeleteRange": {"key": self._key(self.name(number))}}

    def _key(self, name):
        return _text(f"/registry/pods/{self._namespace}/{name}".encode())
