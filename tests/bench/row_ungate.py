"""`ungate --watch` as a service: idle, and then under a stream of events."""

import re
import time
from pathlib import Path

from etcd import MOST_OPERATIONS, SERIAL, Mould
from harness import eventually
from harness.process import Process
from measure import target

IDLE_SECONDS = 30  # less than the minute after which the server sends a bookmark
GATE = "installer-guard/prechecks"
HELD = {"installer-guard/after": "etcd-pod=7"}
BATCH_EVENTS = 3 * MOST_OPERATIONS


def _status(pid, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1])


def _footprint(pid):
    return _status(pid, "RssAnon"), len(list(Path(f"/proc/{pid}/fd").iterdir()))


class Churn:
    """Gated pods, each with a new name, that are added, changed and deleted."""

    def __init__(self, stage):
        self._stage, self._cluster = stage, stage.cluster
        self._added = self._mould("held", annotations=HELD)
        self._changed = self._mould("held", annotations=HELD, labels={"changed": "yes"})
        self._free = self._mould("free")
        self._batches = 0

    def add_pod(self, name, **fields):
        return self._cluster.add_pod(name, nodeName=None, schedulingGates=[{"name": GATE}],
                                     nodeSelector={"kubernetes.io/hostname": self._cluster.node}, **fields)

    def send(self, events):
        """Each batch ends with a pod to release: once it is, the program has read the whole batch."""
        for _ in range(-(-events // BATCH_EVENTS)):
            self._batches += 1
            numbers = range(self._batches * MOST_OPERATIONS, (self._batches + 1) * MOST_OPERATIONS)
            for operation in (self._added.put, self._changed.put, self._added.delete):
                self._stage.etcd.commit(list(map(operation, numbers)))
            self._stage.etcd.commit([self._free.put(self._batches)])
            eventually(self._is_released, interval=0.01)
            self._stage.etcd.commit([self._free.delete(self._batches)])

    def _is_released(self):
        return "schedulingGates" not in self._cluster.pod(self._free.name(self._batches))["spec"]

    def _mould(self, prefix, **fields):
        name = self.add_pod(f"{prefix}-{SERIAL}", **fields)
        mould = Mould(self._stage.etcd, self._cluster.pod(name))
        self._cluster.delete_pod(name)
        return mould


def ungate(stage):
    """ungate --watch, 50,000 pod events"""
    churn, events, idle = Churn(stage), stage.scaled(50000), stage.scaled(IDLE_SECONDS)
    waiting = churn.add_pod("waiting", annotations=HELD)
    node = stage.directory / "node"
    node.mkdir()
    service = Process(stage.guard("ungate", "--watch", "-v=4", f"--node={stage.cluster.node}",
                                  f"--resource-dir={node}", f"--pod-manifest-dir={node}"))
    stage.cleanup.callback(service.kill)
    service.wait_for(waiting)
    time.sleep(2)  # for the watch to start
    asleep = _status(service.pid, "voluntary_ctxt_switches")
    time.sleep(idle)
    wake_ups = _status(service.pid, "voluntary_ctxt_switches") - asleep

    churn.send(events // 10)
    warm = _footprint(service.pid)
    started = time.monotonic()
    churn.send(events)
    after = _footprint(service.pid)
    print(f"  {events:,} events in {time.monotonic() - started:.0f} s, after a tenth as many to warm up; "
          f"{service.stderr.count('watch=true')} watches ended\n"
          f"  heap and stack {warm[0]} to {after[0]} KiB, descriptors {warm[1]} to {after[1]}, "
          f"peak {_status(service.pid, 'VmHWM') / 1024:.1f} MiB")
    target("growth in KiB (the allowance is one step of malloc)", after[0] - warm[0], 128)
    target("growth in descriptors", after[1] - warm[1], 0)
    target(f"wake-ups in {idle} idle seconds, with no watchdog", wake_ups, 0)
