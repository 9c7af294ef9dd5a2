"""A seeded schedule of faults and pod transitions, and a run of `wait` through it.

The seed fixes the transitions and the sequence of faults. Which request meets which depends on timing.
"""

import itertools
import math
import random
import time
from dataclasses import dataclass

from . import faults, pods
from .process import Result
from .proxy import HttpProxy, TcpProxy
from .stopwatch import Stopwatch
from .waiting import PATIENCE

TURMOIL = 4  # seconds from the start, within which all of it is meant to happen
LONG_TIMEOUT = 20

# The stages of a pod that can still write, and the ways in which it ends.
LIVES = [
    [pods.pending], [pods.running], [pods.waiting], [pods.pending, pods.waiting, pods.running],
    [pods.running, lambda: pods.running() | {"phase": "Failed"}],
    [pods.running, lambda: pods.running() | {"phase": "Unknown"}],
]
ENDINGS = [pods.succeeded, pods.failed, pods.node_shutdown, lambda: pods.succeeded() | {"phase": "Running"},
           None]  # deleted by force


def _http_fault(rng, kind):
    after = rng.choice([0, rng.randrange(1, 5000)])
    anywhere = [
        faults.reset(after), faults.cut(after), faults.truncate(after + 1), faults.freeze(after),
        faults.drip(rng.choice([1, 50, 500]), 0.02, seconds=2), faults.refusal(410),
        faults.refusal(429, retry_after=rng.choice([1, 2])), faults.refusal(rng.choice([500, 503, 504])),
        faults.html_page(rng.choice([200, 404, 502])), faults.answer(200, faults.JSON),
    ]
    in_a_watch = [faults.silence(), faults.silence(), faults.error_event(410), faults.error_event(500)]
    return rng.choice(anywhere + (in_a_watch if kind == "watch" else []))


def _tcp_fault(rng, kind):
    fault = rng.choice([faults.reset, faults.cut, faults.freeze, None])
    if not fault:
        return faults.drip(rng.choice([10, 200]), 0.02, seconds=2)
    if rng.random() < 0.5:
        return fault(rng.choice([0, rng.randrange(1, 12000)]))
    due = time.monotonic() + rng.uniform(0, 2)
    return fault(lambda: time.monotonic() > due)


@dataclass
class Step:
    at: float  # seconds from the start; 0 is before it
    revision: int
    status: object  # a function that makes it, or None to delete the pod
    live: bool


class Schedule:
    def __init__(self, seed):
        self.seed = seed
        rng = random.Random(seed)
        self.over_tcp = rng.random() < 0.3
        self.page_size = rng.choice([None, 1, 2])
        self.fault_rate = rng.choice([0.5, 0.8, 1])
        self.fault_kinds = rng.choice(["list page", "watch", "watch", "page watch", "list page watch"])
        self.one_fault = rng.random() < 0.3  # the same again and again, which tempts a client to hammer
        self.may_watch = rng.random() < 0.85
        self.settle, self.min_wait = rng.choice([(0, 0), (0, 0), (1, 0), (0, 3), (0, 4)])
        self.ends = rng.random() < 0.7
        self.timeout = LONG_TIMEOUT if self.ends else self.min_wait + rng.choice([2, 3, 5])
        self.steps = self._plan_pods(rng)

    def __repr__(self):
        return f"Schedule({self.seed})"

    def _plan_pods(self, rng):
        """Blockers follow one another, most with an overlap and some with a gap. The last may never end."""
        count = rng.randint(1, 3)
        changes = []
        for revision in rng.sample(range(2, 7), count):
            first, *rest = [(revision, status, True) for status in rng.choice(LIVES)]
            changes.insert(len(changes) - (rng.random() < 0.6), first)
            changes += [*rest, (revision, rng.choice(ENDINGS), False)]
        if not self.ends:
            changes.pop()
        times = sorted(rng.uniform(0.1, TURMOIL) for _ in changes)
        if not self.min_wait:  # otherwise the first comes when the program has already seen a clear node
            times[0] = 0
        return [Step(0, 1, pods.node_shutdown, False), *(Step(at, *each) for at, each in zip(times, changes))]

    def fault_chooser(self):
        calm_at = time.monotonic() + TURMOIL
        numbers = itertools.count()

        def choose(link):
            rng = random.Random(f"{self.seed}/{next(numbers)}")
            spared = not self.over_tcp and link.kind not in self.fault_kinds.split()
            if spared or link.began_at > calm_at or rng.random() > self.fault_rate:
                return faults.relay
            make = _tcp_fault if self.over_tcp else _http_fault
            return make(random.Random(self.seed) if self.one_fault else rng, link.kind)

        return choose


@dataclass
class Change:
    """The server made it at some time between the two."""
    asked_at: float
    done_at: float
    blockers: set  # after it


@dataclass
class Run:
    schedule: Schedule
    launched_at: float
    result: Result
    stopwatch: Stopwatch
    links: list
    changes: list
    slowest_answer: float  # of the server to the test itself: a measure of the load

    def possibly_clear(self):
        """The spans of time outside which a blocker certainly lived."""
        following = [change.done_at for change in self.changes[1:]] + [math.inf]
        return [(change.asked_at, end) for change, end in zip(self.changes, following) if not change.blockers]

    def __str__(self):
        start = self.stopwatch.started_at
        events = [(link.began_at, link) for link in self.links]
        events += [(change.done_at, f"blockers: {sorted(change.blockers)}") for change in self.changes]
        events += [(self.stopwatch.alive_at, f"ended; kept waiting for {self.stopwatch.kept_waiting:.2f} s")]
        lines = [f"{at - start:7.2f} {what}" for at, what in sorted(events, key=lambda event: event[0])]
        return "\n".join([*lines, repr(self.result)])


class Kubelet:
    """Makes the steps happen, and keeps the truth about who blocks."""

    def __init__(self, cluster):
        self.changes = []
        self.slowest_answer = 0
        self._cluster = cluster
        self._names = {}
        self._blockers = set()

    def take(self, step):
        asked_at = time.monotonic()
        if step.revision not in self._names:
            self._names[step.revision] = self._cluster.add_installer(step.revision)
        if step.status:
            self._cluster.set_status(self._names[step.revision], step.status())
        else:
            self._cluster.delete_pod(self._names[step.revision])
        self._blockers = self._blockers | {step.revision} if step.live else self._blockers - {step.revision}
        self.changes.append(Change(asked_at, time.monotonic(), self._blockers))
        self._note_answer(asked_at)

    def ping(self):
        asked_at = time.monotonic()
        self._cluster.api.get(f"/api/v1/nodes/{self._cluster.node}")
        self._note_answer(asked_at)

    def _note_answer(self, asked_at):
        self.slowest_answer = max(self.slowest_answer, time.monotonic() - asked_at)


def run(schedule, guard, cluster, token, *flags):
    kubelet = Kubelet(cluster)
    proxy = TcpProxy(cluster.server) if schedule.over_tcp else HttpProxy(cluster.server, schedule.page_size)
    with proxy:
        kubeconfig = cluster.write_kubeconfig({"token": token}, server=proxy.url)
        for step in schedule.steps:
            if step.at == 0:
                kubelet.take(step)
        proxy.choose = schedule.fault_chooser()
        launched_at = time.monotonic()
        process = guard.start("wait", "--revision=7", f"--kubeconfig={kubeconfig}", f"--node={cluster.node}",
                              f"--timeout={schedule.timeout}s", f"--settle={schedule.settle}s",
                              f"--min-wait={schedule.min_wait}s", *flags)
        stopwatch = Stopwatch(process)
        for step in schedule.steps:
            if step.at > 0 and not stopwatch.watch(step.at):
                kubelet.take(step)
        for second in range(TURMOIL + 1, PATIENCE):
            if stopwatch.watch(second):
                break
            kubelet.ping()
        return Run(schedule, launched_at, process.kill(), stopwatch, proxy.links, kubelet.changes,
                   kubelet.slowest_answer)
