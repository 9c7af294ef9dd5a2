"""What the rehearsal of a good kube-apiserver costs, and whether that grows with the cluster."""

import contextlib
import json
import os
import re
import signal
import statistics
import time
from pathlib import Path

from harness import eventually, rehearsal
from harness.process import Process
from measure import target

NAMESPACES = 20
OBJECT_BYTES = 50_000
TOTAL_BYTES = 100_000_000


def _kib(pid, field):
    return int(re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1])


def _pods_mib(inside):
    """What the rehearsal's programs have allocated, and what their volumes hold. Their code is shared."""
    kib = 0
    for process in Path(inside, "proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, TypeError):
            if b"/.rehearsal/" in (process / "cmdline").read_bytes():
                kib += int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1])
    for volume in Path(inside, "var/lib/kubelet/pods").glob("*/volumes/*empty-dir/*"):
        with contextlib.suppress(OSError):
            use = os.statvfs(volume)
            if os.path.ismount(volume):
                kib += (use.f_blocks - use.f_bfree) * use.f_frsize // 1024
    return kib / 1024


def _rehearse(stage, lab):
    """Gives the seconds from the start of `apply` to the end of its rehearsal, and the memory just then."""
    change = rehearsal.Change(lab, stage.directory, "kube-apiserver",
                              "--enable-admission-plugins=AlwaysPullImages")
    command = [*lab.entrance, stage.binary, *change.arguments(), "--min-wait=9m"]
    inside = f"/proc/{lab.pid}/root"

    started = time.perf_counter()
    process = Process(command)
    try:
        # The pods have grown to their most, and the kubelet has not yet stopped them.
        process.wait_for("rehearsed: kube-apiserver gets ready", rehearsal.SLOW)
        seconds, pods = time.perf_counter() - started, _pods_mib(inside)
        [program] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        ours = _kib(program, "VmHWM") / 1024
        lab.signal(process, signal.SIGINT)
        process.wait()
    finally:
        process.kill()
    eventually(lambda: not rehearsal.traces(lab), interval=0.5)
    return seconds, pods, ours


def _measure(name, stage, lab):
    runs = [_rehearse(stage, lab) for _ in range(stage.rounds(5))]
    seconds, pods, ours = (statistics.median(column) for column in zip(*runs))
    print(f"  {name:<26}{seconds:8.1f} s   pods {pods:4.0f} MiB   our peak {ours:4.1f} MiB   "
          f"{len(runs)} runs, {min(runs)[0]:.1f} to {max(runs)[0]:.1f} s   load {os.getloadavg()[0]:.1f}")
    return seconds, pods


def _fill(stage, lab):
    """Half are Secrets and half ConfigMaps, the two kinds that the rehearsal searches."""
    each = stage.scaled(TOTAL_BYTES // OBJECT_BYTES // NAMESPACES // 2)
    for number in range(NAMESPACES):
        items = [{"apiVersion": "v1", "kind": kind, "metadata": {"name": f"object-{serial}"},
                  member: {"data": os.urandom(OBJECT_BYTES // 2).hex()}}
                 for kind, member in (("Secret", "stringData"), ("ConfigMap", "data"))
                 for serial in range(each)]
        lab.kubectl("create", "namespace", f"team-{number}")
        lab.kubectl(f"--namespace=team-{number}", "create", "--validate=false", "--filename=-", timeout=600,
                    input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return 2 * each * NAMESPACES * OBJECT_BYTES


def growth(stage):
    """apply of a good kube-apiserver until it is rehearsed, on an empty cluster and on a full one"""
    if not (lab := stage.self_hosted()):
        return
    eventually(lambda: "/registry/serviceaccounts/kube-system/default" in rehearsal.etcd_keys(lab))
    empty_seconds, empty_memory = _measure("an empty cluster", stage, lab)
    seconds, memory = _measure(f"{_fill(stage, lab) / 1e6:.0f} MB of objects", stage, lab)
    target("seconds", max(empty_seconds, seconds), 10)
    target("times as long", seconds / empty_seconds, 1.25)
    target("times the memory", memory / empty_memory, 1.25)
