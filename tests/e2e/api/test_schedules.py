"""`wait` under seeded schedules of faults and pod transitions. `make soak` runs many more."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness import Cluster, invariants, pods, rule, schedule
from harness.schedule import Schedule, Step

FIRST_SEED = int(os.environ.get("FIRST_SEED", 0))
SCHEDULES = int(os.environ.get("SCHEDULES", 32))
AT_ONCE = 16


@pytest.fixture
def play(guard, cluster, tmp_path):
    """Runs a schedule, with a namespace and a node of its own."""
    tokens = {may_watch: cluster.add_account(cluster_rules=[rule(verbs, "pods")]).token
              for may_watch, verbs in ((True, "list watch"), (False, "list"))}

    def run(plan, *flags):
        own = Cluster(cluster.server, tmp_path)
        try:
            return schedule.run(plan, guard, own, tokens[plan.may_watch],
                                *(flag.format(node=own.node) for flag in flags))
        finally:
            own.remove_pods()

    return run


def summarise(runs):
    struck = Counter(repr(link) for run in runs for link in run.links if link.struck_at)
    return "\n".join([
        f"{len(runs)} schedules, {sum(run.schedule.over_tcp for run in runs)} of them over HTTP/2",
        f"exit codes: {dict(sorted(Counter(run.result.code for run in runs).items()))}",
        f"had to see an end in time: {sum(bool(invariants.must_end_by(run)) for run in runs)}",
        f"longest past the deadline: {max(map(invariants.overrun, runs)):.2f} s",
        f"{sum(len(run.changes) for run in runs)} pod transitions",
        f"{struck.total()} faults: {dict(sorted(struck.items()))}",
    ])


def test_the_invariants_hold(play, capsys):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = list(pool.map(play, map(Schedule, range(FIRST_SEED, FIRST_SEED + SCHEDULES))))
    if "SCHEDULES" in os.environ:
        with capsys.disabled():
            print(summarise(runs))
    breaches = [f"FIRST_SEED={run.schedule.seed} SCHEDULES=1: {breach}\n{run}"
                for run in runs for invariant in invariants.ALL if (breach := invariant(run))]
    if breaches:
        pytest.fail("\n\n".join(breaches), pytrace=False)


def calm_schedule(*later_steps, **settings):
    plan = Schedule(0)
    steps = [Step(0, 1, pods.succeeded, False), Step(0, 6, pods.running, True), *later_steps]
    vars(plan).update({"over_tcp": False, "fault_rate": 0, "may_watch": True, "settle": 0, "min_wait": 0,
                       "page_size": None, "timeout": 4, "steps": steps} | settings)
    return plan


@pytest.mark.release_only
@pytest.mark.parametrize("invariant, plan, flag", [
    (invariants.clear_while_a_blocker_lives, calm_schedule(), "--ignore-pod=installer-6-{node}"),
    (invariants.misses_the_end, calm_schedule(Step(0.1, 6, None, False), timeout=20), "--min-wait=14s"),
    (invariants.outlives_its_deadline, calm_schedule(timeout=1), "--timeout=4s"),
], ids=["clear", "end", "deadline"])
def test_a_program_that_misbehaves_is_caught(play, invariant, plan, flag):
    """The flag makes the program misbehave. A burst of load may excuse that, so there are more tries."""
    assert any(invariant(play(plan, flag)) for _ in range(5))


@pytest.mark.parametrize("pause, caught", [(0.05, True), (0.125, False)])
def test_hammering_is_caught(pause, caught):
    """On made-up times: a loaded machine would keep a real program from hammering."""
    links = [SimpleNamespace(kind="list", began_at=number * pause) for number in range(40)]
    assert bool(invariants.hammers_the_server(SimpleNamespace(links=links))) == caught
