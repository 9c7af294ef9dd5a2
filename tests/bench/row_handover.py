"""What clients lose to a change of kube-apiserver and to a restart of etcd, beside a plain edit."""

import collections
import contextlib
import time

from harness import eventually
from harness.clients import Clients
from harness.selfhosted import RECOVERY
from measure import target

POD = "kube-apiserver"


def _guard(stage, lab, *arguments, code=0):
    result = lab.run(stage.binary, *arguments, "--settle=0", check=False, timeout=3 * RECOVERY)
    if result.code != code:
        raise RuntimeError(result)


def _edit_by_hand(lab, pod, flag):
    """Returns once the new pod is Ready."""
    old = lab.mirror(pod)["metadata"]["uid"]
    lab.write_manifest(pod, lab.with_flags(pod, flag))
    eventually(lambda: lab.mirror(pod)["metadata"]["uid"] != old, RECOVERY, interval=1)
    lab.await_ready()


def _measure(clients, name, action):
    """The failed requests, the longest gap between answers, and the restarts of the controllers."""
    clients.leaders()
    runs = clients.controller_runs()
    with clients.polling() as counts:
        action()
        time.sleep(2)
    restarts = len(clients.controller_runs() - runs)
    for place, each in counts.items():
        print(f"  {name + ', ' + place:<32}{len(each['failures']):6} of {each['requests']:<6} failed; "
              f"longest gap {each['longest_gap']:.2f} s; {restarts} restarts of controllers")
        for fault, times in collections.Counter(each["failures"]).items():
            print(f"  {'':<32}{times:6} {fault}")
    return (sum(len(each["failures"]) for each in counts.values()),
            max(each["longest_gap"] for each in counts.values()), restarts)


def handover(stage):
    """10 handovers, three of them undone, with a client on the node and one behind the Service"""
    if not (lab := stage.self_hosted()):
        return
    clients = stage.cleanup.enter_context(contextlib.closing(Clients(lab)))
    count = stage.rounds(10)

    def hand_over():
        for number in range(count):
            if number % 3 == 2:
                _guard(stage, lab, "set", POD, "--add=enable-admission-plugins=NoSuchPlugin", "--handover",
                       "--no-rehearse", code=8)
            else:
                _guard(stage, lab, "set", POD, f"--flag=event-ttl={61 + number}m", "--handover")

    failed, gap, restarts = _measure(clients, f"{count} handovers", hand_over)
    _measure(clients, "1 plain edit", lambda: _edit_by_hand(lab, POD, "--v=1"))
    target("failed requests", failed, 0)
    target("seconds of the longest gap", gap, 1)
    target("restarts of the controllers", restarts, 0)


def in_place(stage):
    """The API outage from restart etcd --in-place, as the longest gap between answers"""
    if not (lab := stage.self_hosted()):
        return
    clients = stage.cleanup.enter_context(contextlib.closing(Clients(lab)))
    _, ours, _ = _measure(clients, "--in-place", lambda: _guard(stage, lab, "restart", "etcd", "--in-place"))
    _, plain, _ = _measure(clients, "plain edit", lambda: _edit_by_hand(lab, "etcd", "--snapshot-count=999"))
    target("times the plain edit's outage", ours / plain, 0.25)
