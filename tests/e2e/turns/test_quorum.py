"""Three real etcd members are changed from three nodes at once, while a client writes."""

import os
import random
import time

import pytest

from harness import eventually, rule
from harness.members import control_plane
from harness.quorum import Quorum

ROUNDS = int(os.environ.get("QUORUM_ROUNDS", 3))
LONG = 300  # seconds; a holder that is killed at the worst moment costs the others a minute and a half

pytestmark = pytest.mark.release_only


@pytest.fixture
def members(cluster, binary, tmp_path):
    with control_plane(cluster, binary, tmp_path) as members:
        yield members


def play_round(number, members, quorum):
    """One run is killed and started again: early on, while it waits for its turn, or after its commit."""
    chance = random.Random(number)
    setting = str(20000 + number)
    flags = [f"--timeout={LONG}s", *(["--rollback=degraded", "--ready-for=0"] if number % 2 else [])]
    runs = {member: member.change(setting, *flags) for member in chance.sample(members, len(members))}

    if number % 3 == 0:
        time.sleep(chance.uniform(0, 0.1))
        victim = chance.choice(members)
    else:
        first = eventually(lambda: [member for member in members if member.setting == setting])[0]
        victim = first if number % 3 == 1 else chance.choice([each for each in members if each is not first])
    runs[victim].kill()
    runs[victim] = victim.change(setting, *flags)

    for run in runs.values():
        assert run.wait(LONG).code == 0, run.wait()
    eventually(lambda: quorum.runs_everywhere(setting))


def test_the_quorum_is_never_lost(members, tmp_path):
    with Quorum(members, tmp_path) as quorum:
        quorum.kubelets_run.set()
        for number in range(ROUNDS):
            written = quorum.written
            play_round(number, members, quorum)
            assert quorum.most_down == 1 and quorum.written > written
        written = quorum.written
        assert quorum.stored() >= written
    assert quorum.restarts == ROUNDS * len(members)
    print(f"{quorum.restarts} restarts, {written} writes, the slowest in {quorum.longest_write:.1f} s")


def test_with_no_turn_it_is_lost(cluster, members, tmp_path):
    no_leases = cluster.add_account([rule("list watch", "pods")])
    with Quorum(members, tmp_path) as quorum:
        for member in members:
            member.guard.env["KUBECONFIG"] = no_leases.kubeconfig
            assert member.change("20000").wait().code == 0
        quorum.kubelets_run.set()
        eventually(lambda: quorum.runs_everywhere("20000"))
    assert quorum.most_down > 1
