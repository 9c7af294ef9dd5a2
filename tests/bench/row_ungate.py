"""`ungate --watch` as a service: idle, and then under a stream of events."""

import re
import time
from pathlib import Path

from etcd import SERIAL, Mould
from harness import eventually
from harness.process import Process
from measure import target

IDLE_SECONDS = 30  # less than the minute after which the server sends a bookmark
GATE = "installer-guard/prechecks"
HELD = {"installer-guard/after": "etcd-pod=7"}
BATCH_PODS = 100
BURST = 10  # the server drops a watch that falls further behind


def _status(pid, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1])


def _cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def _watches_ended(service):
    return service.stderr.count("watch=true")  # in the trace of -v=4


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

    def send(self, service, events):
        """A batch in which a watch ended may have been skipped by a list, so it does not count."""
        while events > 0:
            ended = _watches_ended(service)
            sent = self._send_batch()
            events -= sent if _watches_ended(service) == ended else 0

    def add_held(self, first, count):
        """Pods that stay. They come one by one, as a controller would create them."""
        additions = [self._added.put(number) for number in range(first, first + count)]
        self._stage.etcd.commit(additions, at_once=1)
        return self._added.name(first + count - 1)

    def _send_batch(self):
        """It ends with a pod to release: once that is, the program has read the rest."""
        self._batches += 1
        numbers = range(self._batches * BATCH_PODS, (self._batches + 1) * BATCH_PODS)
        changes = [change(number) for change in (self._added.put, self._changed.put, self._added.delete)
                   for number in numbers]
        self._stage.etcd.commit([*changes, self._free.put(self._batches)], at_once=BURST)
        eventually(self._is_released, interval=0.01)
        self._stage.etcd.commit([self._free.delete(self._batches)])
        return len(changes)

    def _is_released(self):
        return "schedulingGates" not in self._cluster.pod(self._free.name(self._batches))["spec"]

    def _mould(self, prefix, **fields):
        name = self.add_pod(f"{prefix}-{SERIAL}", **fields)
        mould = Mould(self._stage.etcd, self._cluster.pod(name))
        self._cluster.delete_pod(name)
        return mould


def _start_service(stage, churn):
    waiting = churn.add_pod("waiting", annotations=HELD)
    node = stage.directory / "node"
    node.mkdir()
    service = Process(stage.guard("ungate", "--watch", "-v=4", f"--node={stage.cluster.node}",
                                  f"--resource-dir={node}", f"--pod-manifest-dir={node}"))
    stage.cleanup.callback(service.kill)
    service.wait_for(waiting)
    return service


def arrivals(stage):
    """ungate --watch, CPU as 3,000 gated pods arrive and wait"""
    churn, tenth = Churn(stage), stage.scaled(300)
    service = _start_service(stage, churn)
    spent = []
    for number in range(10):
        before = _cpu_seconds(service.pid)
        service.wait_for(churn.add_held(number * tenth, tenth))
        spent.append(_cpu_seconds(service.pid) - before)
    print(f"  {10 * tenth:,} pods in {sum(spent):.2f} s of CPU. For each tenth, in ms:",
          *(round(each * 1000) for each in spent))
    target("CPU for the second half, over that for the first", sum(spent[5:]) / sum(spent[:5]), 1.5)


def ungate(stage):
    """ungate --watch, 50,000 pod events"""
    churn, events, idle = Churn(stage), stage.scaled(50000), stage.scaled(IDLE_SECONDS)
    service = _start_service(stage, churn)
    time.sleep(2)  # for the watch to start
    asleep = _status(service.pid, "voluntary_ctxt_switches")
    time.sleep(idle)
    wake_ups = _status(service.pid, "voluntary_ctxt_switches") - asleep

    memory, descriptors = [], []
    for _ in range(10):
        churn.send(service, events // 10)
        memory.append(_status(service.pid, "RssAnon"))
        descriptors.append(len(list(Path(f"/proc/{service.pid}/fd").iterdir())))
    print(f"  {events:,} events, {_watches_ended(service)} watches ended, "
          f"peak {_status(service.pid, 'VmHWM') / 1024:.1f} MiB. After each tenth:")
    print("  heap and stack in KiB:", *memory)
    print("  descriptors:", *descriptors)
    # Buffers reach their size in the first half. malloc grows the heap by 128 KiB at a time.
    target("growth in the second half, KiB", memory[-1] - memory[4], 128)
    target("growth in descriptors", descriptors[-1] - descriptors[0], 0)
    target(f"wake-ups in {idle} idle seconds, with no watchdog", wake_ups, 0)
