"""The steering program, in a network namespace of its own, and the record of a handover."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from harness import eventually
from harness.namespaces import in_network_of
from harness.process import Process, run

PORT = 6443
NODE = {socket.AF_INET: "10.254.0.1", socket.AF_INET6: "fd00::1"}
LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
MACHINE = f"""mount -t tmpfs none /run && ip link set lo up && ip address add {NODE[socket.AF_INET]} dev lo &&
    ip address add {NODE[socket.AF_INET6]} dev lo nodad && echo up >&2 && exec sleep 600"""
# It tells each client its name.
SERVER = """
import os, socket, sys
name, host, port = sys.argv[1:]
family = socket.AF_INET6 if ":" in host else socket.AF_INET
server = socket.create_server((host, int(port)), family=family, dualstack_ipv6=host == "::")
print(os.fstat(server.fileno()).st_ino, file=sys.stderr, flush=True)
while True:
    server.accept()[0].sendall(name.encode())
"""


class Machine:
    def __init__(self, binary):
        self._steer = f"{binary}-steer"
        self.processes = [Process(["unshare", "--net", "--mount", "sh", "-c", MACHINE])]
        self.processes[0].wait_for("^up$")
        self.pid = self.processes[0].pid
        assert os.readlink(f"/proc/{self.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        self._entrance = ["nsenter", "--net", "--mount", f"--target={self.pid}"]
        self.lock = Path(f"/proc/{self.pid}/root/run/installer-guard-steer.{PORT}")

    def serve(self, name, host, port):
        """Returns the process, and its socket's inode."""
        self.processes.append(Process([*self._entrance, sys.executable, "-c", SERVER, name, host, port]))
        return self.processes[-1], self.processes[-1].wait_for(r"^\d+$")[0]

    def steer(self, server, inode):
        return run([*self._entrance, self._steer, PORT, server.pid, inode])

    def steering_pid(self):
        return int(run(["pgrep", "--ns", self.pid, "--nslist=net", "--exact", "handover-steer"]).stdout)

    def answer(self, host, port=PORT):
        with in_network_of(self.pid, lambda: socket.create_connection((host, port), 30)) as connection:
            return connection.recv(100).decode()


@pytest.fixture
def machine(binary):
    made = Machine(binary)
    yield made
    for process in made.processes:
        process.kill()


@pytest.mark.root
@pytest.mark.release_only
@pytest.mark.parametrize("family, other", [list(NODE), list(NODE)[::-1]])
@pytest.mark.parametrize("ending", ["SIGTERM", "the stand-in's exit"])
def test_only_new_connections_from_outside_are_steered(machine, family, other, ending):
    machine.serve("real", "::", PORT)
    machine.serve("neighbour", "::", PORT + 1)
    stand_in, inode = machine.serve("stand-in", LOOPBACK[family], 40000)
    assert machine.steer(stand_in, inode).code == 0

    assert machine.answer(NODE[family]) == "stand-in"
    assert {machine.answer(host) for host in (NODE[other], *LOOPBACK.values())} == {"real"}
    assert machine.answer(NODE[family], PORT + 1) == "neighbour"

    if ending == "SIGTERM":
        os.kill(machine.steering_pid(), signal.SIGTERM)
    else:
        stand_in.kill()
    eventually(lambda: not machine.lock.exists())
    assert machine.answer(NODE[family]) == "real"


@pytest.mark.root
@pytest.mark.release_only
def test_a_wrong_socket_and_a_second_steering_are_refused(machine):
    first, second = (machine.serve(name, "127.0.0.1", port) for name, port in (("1", 40001), ("2", 40002)))
    wrong = machine.steer(first[0], second[1])
    assert wrong.code == 1 and "cannot find the stand-in's socket" in wrong.stdout

    assert machine.steer(*first).code == 0
    again = machine.steer(*second)
    assert again.code == 1 and "another process steers" in again.stdout
    assert machine.answer(NODE[socket.AF_INET]) == "1"


def write_record(guard, **changes):
    path = guard.resource_dir / ".installer-guard/api-server.handover"
    path.parent.mkdir()
    path.write_text(json.dumps({
        "version": 1, "pod": "kube-apiserver", "phase": "starting", "started_at": 1, "port": 1,
        "stand_in": "installer-guard-rehearsal-00000000", "slice": None, "node": "cp1",
        "manifest_dir": str(guard.manifest_dir), **changes}))
    return path


@pytest.mark.parametrize("flags", [(), ("--boot",), ("--watch",)])
def test_resume_removes_what_a_dead_handover_left(guard, flags):
    record = write_record(guard)
    (guard.manifest_dir / "installer-guard-rehearsal-00000000.json").write_text("{}")
    guard.run("resume", *flags, code=0)
    assert not record.exists() and not list(guard.manifest_dir.iterdir())


@pytest.mark.parametrize("damage", [{"version": 2}, {"stand_in": "etcd"}, {"slice": "kubernetes"},
                                    {"stand_in": "installer-guard-rehearsal-/../etcd"}, {"port": 70000},
                                    {"phase": "dancing"}, {"pod": None}], ids=str)
def test_a_record_that_is_not_understood_is_named_and_kept(guard, damage):
    record = write_record(guard, **damage)
    (guard.manifest_dir / "etcd.json").write_text("{}")
    assert str(record) in guard.run("resume", code=1).last_line
    assert record.exists() and (guard.manifest_dir / "etcd.json").exists()
