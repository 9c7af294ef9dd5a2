"""A real etcd cluster on loopback whose members follow their manifests, and a client that writes to it."""

import contextlib
import http.client
import itertools
import json
import random
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from . import pods
from .cluster import encode
from .paths import SYSTEM_PATH
from .process import Process
from .waiting import eventually

# For so long after a member has stopped, its mirror pod still says Ready. A real one does for 15 s.
STALE_SECONDS = 1


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _call(port, method, **request):
    """The answer of etcd's JSON gateway, or None."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=2)) as connection:
        with contextlib.suppress(OSError, http.client.HTTPException):
            connection.request("POST", f"/v3/kv/{method}", json.dumps(request))
            answer = connection.getresponse()
            return json.load(answer) if answer.status == 200 else None


class Quorum:
    """It plays the kubelet of each of harness.members. A manifest's setting is etcd's --snapshot-count."""

    def __init__(self, members, directory):
        self.most_down = 0
        self.restarts = 0
        self.written = 0
        self.longest_write = 0
        self.kubelets_run = threading.Event()
        self._members, self._directory = members, directory
        self._client_ports = dict(zip(members, ports := _free_ports(2 * len(members))))
        self._peer_urls = {member: f"http://127.0.0.1:{port}" for member, port in zip(members, ports[::-1])}
        self._processes, self._settings, self._down = {}, {}, set()
        self._lock = threading.Lock()
        self._over = threading.Event()
        self._threads = ThreadPoolExecutor(len(members) + 1)
        self._jobs = []

    def __enter__(self):
        try:
            for member in self._members:
                self._start(member, member.setting)
                self._settings[member] = member.setting
            for member in self._members:
                self._await_ready(member)
        except BaseException:
            self.__exit__()
            raise
        self._jobs = [self._threads.submit(self._follow_manifest, member) for member in self._members]
        self._jobs.append(self._threads.submit(self._write))
        return self

    def __exit__(self, *exception):
        self._over.set()
        self._threads.shutdown()
        for process in self._processes.values():
            process.kill()
        for job in self._jobs:
            job.result()

    def runs_everywhere(self, setting):
        return set(self._settings.values()) == {setting}

    def stored(self):
        """How many of the client's keys there are."""
        port = self._client_ports[self._members[0]]
        keys = {"key": encode("k"), "range_end": encode("l")}
        return int(eventually(lambda: _call(port, "range", count_only=True, **keys))["count"])

    def _start(self, member, setting):
        clients, peers = f"http://127.0.0.1:{self._client_ports[member]}", self._peer_urls[member]
        cluster = ",".join(f"{each.node}={url}" for each, url in self._peer_urls.items())
        self._processes[member] = Process(
            ["etcd", f"--name={member.node}", f"--data-dir={self._directory / member.node / 'etcd'}",
             f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}",
             f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}",
             f"--initial-cluster={cluster}", f"--snapshot-count={setting if setting.isdigit() else 10000}"],
            env={"PATH": SYSTEM_PATH})

    def _await_ready(self, member):
        """A read is linearizable, so it shows that the member has joined a quorum and caught up."""
        eventually(lambda: _call(self._client_ports[member], "range", key=encode("health")))

    def _follow_manifest(self, member):
        while not self._over.wait(0.05):
            if self.kubelets_run.is_set() and (setting := member.setting) != self._settings[member]:
                self._restart(member, setting)

    def _restart(self, member, setting):
        with self._lock:
            self._down.add(member)
            self.most_down = max(self.most_down, len(self._down))
            self.restarts += 1
        self._processes[member].signal(random.choice([signal.SIGTERM, signal.SIGKILL]))
        self._processes[member].wait()
        time.sleep(STALE_SECONDS)

        member.replace_mirror(status=pods.running(ready=False))
        self._start(member, setting)
        self._await_ready(member)
        with self._lock:
            self._down.remove(member)
        member.set_status(pods.running())
        self._settings[member] = setting

    def _write(self):
        ports = itertools.cycle(self._client_ports.values())
        while not self._over.wait(0.05):
            began = time.monotonic()
            eventually(lambda: _call(next(ports), "put", key=encode(f"k{self.written}"), value=encode("v")))
            self.longest_write = max(self.longest_write, time.monotonic() - began)
            self.written += 1
