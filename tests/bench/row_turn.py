"""What taking turns costs: the time from one node to the next, requests, and the question to etcd."""

import itertools
import re
import statistics
import time

from harness import eventually
from harness.etcd import Etcd
from harness.members import control_plane
from measure import target

REQUEST = re.compile(r"\b(?:GET|PUT|PATCH|POST) (/\S+): ")
ASKED = re.compile(r"asked etcd's 3 members in (\d+) ms")
ON_TRIAL = ["--rollback=degraded", "--ready-for=0"]
REST = 0.2


def _members(stage):
    return stage.cleanup.enter_context(control_plane(stage.cluster, stage.binary, stage.directory))


def _finish(process):
    result = process.wait()
    if result.code != 0:
        raise RuntimeError(result)
    return result


def hand_over(stage):
    """From the holder's new pod being Ready to the next node's commit"""
    members = _members(stage)
    for name, flags in (("the holder has exited", []), ("the holder ends its trial", ON_TRIAL)):
        seconds = []
        for number in range(stage.rounds(21)):
            first, second = members[number % 3], members[(number + 1) % 3]
            setting = f"{len(flags)}-{number}"
            holder = first.change(f"first-{setting}", *flags)
            holder.wait_for("is live")
            waiter = second.change(f"second-{setting}")
            waiter.wait_for("for our turn")
            time.sleep(REST)

            before = second.path.stat().st_ino
            started = time.perf_counter()
            first.replace_mirror()
            eventually(lambda: second.path.stat().st_ino != before, interval=0.002)
            seconds.append(time.perf_counter() - started)
            _finish(holder)
            _finish(waiter)
            second.replace_mirror()
        print(f"  {name:<26}{statistics.median(seconds) * 1000:8.1f} ms   {len(seconds)} runs")
        target("seconds, at worst", max(seconds), 1)


def _requests(member, setting, flags, takes_turn):
    """Those up to the commit, and any on the Lease after it. The rest are the trial's, which vary."""
    process = member.change(setting, "-v4", *flags, takes_turn=takes_turn)
    process.wait_for("is live")
    member.replace_mirror()
    before, _, after = _finish(process).stderr.partition("is live")
    return len(REQUEST.findall(before)) + sum("/leases" in path for path in REQUEST.findall(after))


def requests(stage):
    """Requests for a turn that nobody contests, beyond an install that only lists its peers once"""
    member = _members(stage)[0]
    member.describe(stage.cleanup.enter_context(Etcd(stage.directory / "etcd")).start(3)[0])
    settings = map(str, itertools.count())
    # In this order, as an install with no trial leaves its turn for the next run to end.
    for name, flags in (("with a trial", ON_TRIAL), ("with no trial", []), ("after one with no trial", [])):
        without = _requests(member, next(settings), flags, takes_turn=False) + 1
        with_turn = _requests(member, next(settings), flags, takes_turn=True)
        target(f"more than {without}, {name}", with_turn - without, 3)


def asking_etcd(stage):
    """The question to three etcd members over TLS before a commit, as the program times it"""
    member = _members(stage)[0]
    real = stage.cleanup.enter_context(Etcd(stage.directory / "etcd")).start(3)
    member.describe(real[0])

    def ask(name, rounds, most):
        runs = [member.change("new", "--dry-run", "-v2").wait() for _ in range(stage.rounds(rounds))]
        times = [int(ASKED.search(run.stderr)[1]) for run in runs]
        print(f"  {name:<26}{statistics.median(times):8.1f} ms   {len(times)} runs, "
              f"{min(times)} to {max(times)} ms")
        target("ms, the median", statistics.median(times), most)

    ask("all are healthy", 21, 100)
    with real[2].process.paused():
        ask("one is silent", 7, 2000)
