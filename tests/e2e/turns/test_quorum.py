"""Seeded rounds of changes and faults on three real nodes, while a client writes. `make quorum` runs it.

In each round two nodes restart or change etcd or kube-apiserver at once, and one thing goes wrong.
A fault strikes only where the cluster can bear it: before the runs begin, or at the node whose turn it is.
So if two nodes are ever down together, the program has caused it.
"""

import os
import random
import time

import pytest

from harness import eventually

ROUNDS = int(os.environ.get("QUORUM_ROUNDS", 5))
SEED = int(os.environ.get("QUORUM_SEED", 0))
LONG = 900  # seconds
PODS = ["etcd", "kube-apiserver"]
SETTINGS = {"etcd": "--snapshot-count={}", "kube-apiserver": "--max-requests-inflight={}"}

pytestmark = [pytest.mark.long, pytest.mark.root, pytest.mark.release_only]


class Job:
    """One admin's command on one node."""

    def __init__(self, node, chance, number):
        self.node, self.pod = node, chance.choice(PODS)
        self._kind = chance.choice(["apply", "restart", "restart --in-place"])
        self._command = [*self._kind.split(), self.pod]
        self._flag = SETTINGS[self.pod].format(20000 + number) if self._kind == "apply" else None
        if self._flag:
            self._command = ["apply", node.guard.home / f"{self.pod}.yaml"]
            self._command[1].write_text(node.with_flags(self.pod, self._flag))
        self._before = node.manifest(self.pod)
        self.run = None

    def __repr__(self):
        return f"{self._kind} {self.pod} on {self.node}"

    def start(self):
        self.run = self.node.guard.start(*self._command, "--settle=0", "--ready-for=2s", f"--timeout={LONG}s")

    @property
    def has_committed(self):
        return self.node.manifest(self.pod) != self._before or "stopping container" in self.run.stderr

    def finish(self):
        result = self.run.wait(LONG)
        assert result.code == 0 and self.has_committed, result
        [container] = self.node.manifest(self.pod)["spec"]["containers"]
        assert not self._flag or self._flag in container["command"]


def start(jobs):
    for job in jobs:
        job.start()


def first_to_commit(jobs):
    start(jobs)
    return eventually(lambda: [job for job in jobs if job.has_committed], LONG, interval=0.5)[0]


def wait_for_lost_node(jobs, lost, witness):
    """The runs begin while the lost node's mirror pods still say Ready."""
    eventually(lambda: not witness.works_now("etcd", lost))
    start(jobs)
    for job in jobs:
        job.run.wait_for(f"for healthy pods.*{lost.name}", 120)
    assert not any(job.has_committed for job in jobs)


def kill_holder(jobs, bystander, chance, witness):
    job = first_to_commit(jobs)
    time.sleep(chance.uniform(0, 15))
    job.run.kill()
    job.start()


def kill_waiter(jobs, bystander, chance, witness):
    holder = first_to_commit(jobs)
    [job] = [job for job in jobs if job is not holder]
    job.run.kill()
    job.start()


def power_off_holder(jobs, bystander, chance, witness):
    job = first_to_commit(jobs)
    time.sleep(chance.uniform(0, 15))
    job.node.reboot(before_kubelet=[job.node.guard.binary, "resume", "--boot"])
    job.run.kill()
    jobs.remove(job)
    job.node.guard.start("resume")  # as the node's units would


def power_off_peer(jobs, bystander, chance, witness):
    bystander.power_off()
    wait_for_lost_node(jobs, bystander, witness)
    bystander.power_on()


def cut_off_peer(jobs, bystander, chance, witness):
    bystander.cut(chance.choice([None, 2380]))
    wait_for_lost_node(jobs, bystander, witness)
    bystander.heal()


FAULTS = [kill_holder, power_off_peer, power_off_holder, cut_off_peer, kill_waiter]


@pytest.mark.parametrize("number", range(SEED, SEED + ROUNDS))
def test_we_never_take_a_second_node_down(nodes, witness, number):
    chance = random.Random(number)
    *chosen, bystander = chance.sample(nodes, 3)
    jobs = [Job(node, chance, number) for node in chosen]
    fault = FAULTS[number % len(FAULTS)]
    print(f"\nround {number}: {fault.__name__}, {jobs}", flush=True)

    eventually(lambda: all(witness.works_now(pod, node) for pod in PODS for node in nodes), LONG, interval=1)
    began = time.monotonic()
    fault(jobs, bystander, chance, witness)
    for job in jobs:
        job.finish()
    witness.assert_no_harm(since=began)
