"""A client of the three-node lab that keeps writing, and keeps asking each node whether it works."""

import contextlib
import http.client
import itertools
import json
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from .cluster import encode, unique
from .ha import BALANCER
from .namespaces import in_network_of
from .waiting import eventually

PAUSE = 0.5
TIMEOUT = 3
# The lab's etcd takes up to 5 s to miss a leader, and an election may split. All members stall meanwhile.
# The shortest outage that a second restart causes is longer than this.
ELECTION = 15


def _tls(authority, certificate, key):
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(certificate, key)
    return context


class Witness:
    def __init__(self, lab):
        self.acknowledged = []
        self._lab = lab
        self._label = unique("witness")
        self._api = _tls(lab.pki / "ca.crt", lab.pki / "admin.crt", lab.pki / "admin.key")
        pki = lab.nodes[0].path("/etc/kubernetes/pki/etcd")
        self._etcd = _tls(pki / "ca.crt", pki / "healthcheck-client.crt", pki / "healthcheck-client.key")
        self._answers = []  # (when it was asked, the program, the node, whether it worked)
        self._writes_at = []
        self._over = threading.Event()

    def __enter__(self):
        questions = [(program, node) for program in ("etcd", "kube-apiserver") for node in self._lab.nodes]
        self._threads = ThreadPoolExecutor(len(questions) + 1)
        self._jobs = [self._start(self._write), *(self._start(self._ask, *each) for each in questions)]
        return self

    def __exit__(self, *exception):
        self._over.set()
        self._threads.shutdown()
        for job in self._jobs:
            job.result()

    def _start(self, function, *arguments):
        return self._threads.submit(in_network_of, self._lab.network_pid, lambda: function(*arguments))

    def _succeeds(self, host, port, tls, path, body=None):
        connection = http.client.HTTPSConnection(host, port, context=tls, timeout=TIMEOUT)
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            connection.request("POST" if body else "GET", path, body and json.dumps(body),
                               {"Content-Type": "application/json"})
            return connection.getresponse().status in (200, 201)
        return False

    def _write(self):
        for number in itertools.count():
            if self._over.wait(PAUSE):
                return
            name = f"{self._label}-{number}"
            body = {"metadata": {"name": name, "labels": {"writer": self._label}}}
            if self._succeeds(BALANCER, 6443, self._api, "/api/v1/namespaces/default/configmaps", body):
                self.acknowledged.append(name)
                self._writes_at.append(time.monotonic())

    def works(self, program, node):
        """Both reads are linearizable, and so need a quorum. Call it in the lab's network."""
        if program == "etcd":
            return self._succeeds(node.address, 2379, self._etcd, "/v3/kv/range", {"key": encode("health")})
        return self._succeeds(node.address, 6443, self._api, "/api/v1/namespaces/default")

    def works_now(self, program, node):
        return in_network_of(self._lab.network_pid, lambda: self.works(program, node))

    def _ask(self, program, node):
        while not self._over.wait(PAUSE):
            asked_at = time.monotonic()
            self._answers.append((asked_at, program, node, self.works(program, node)))

    def longest_with_two_down(self, program, since=0):
        """The longest stretch, in seconds, for which fewer than two nodes' programs worked."""
        down, began, longest = set(), None, 0
        for at, asked, node, worked in sorted(self._answers, key=lambda answer: answer[0]):
            if asked != program or at < since:
                continue
            (down.discard if worked else down.add)(node)
            longest = max(longest, at - (began or at))
            began = (began or at) if len(down) > 1 else None
        return longest

    def lost_writes(self):
        names = set(self.acknowledged)
        path, selector = "/api/v1/namespaces/default/configmaps", f"writer={self._label}"
        in_lab = self._lab.api

        def stored():
            with contextlib.suppress(OSError, http.client.HTTPException):
                return in_lab.get(path, labelSelector=selector)

        return names - {item["metadata"]["name"] for item in eventually(stored, 180, 1)["items"]}

    def assert_no_harm(self, since=0):
        """The cluster takes writes, has all that it acknowledged, and never had two nodes down."""
        __tracebackhide__ = True
        written = len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) > written, 120)
        print(self.summary(since))
        assert not self.lost_writes()
        assert self.longest_with_two_down("etcd", since) < ELECTION
        assert self.longest_with_two_down("kube-apiserver", since) < ELECTION

    def summary(self, since=0):
        times = [at for at in self._writes_at if at >= since]
        gap = max((after - before for before, after in zip(times, times[1:])), default=0)
        etcd, api = (self.longest_with_two_down(program, since) for program in ("etcd", "kube-apiserver"))
        return (f"{len(times)} writes, at most {gap:.1f} s apart; no quorum for at most {etcd:.1f} s; "
                f"two API servers down for at most {api:.1f} s")
