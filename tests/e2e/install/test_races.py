"""Installers of mixed revisions and a pruner run at once, and the newest revision ends up live and whole."""

import random
import shutil
import time

import pytest

from harness.revisions import POD, Revision, live_revision, revisions_on_disk, static_pod, tree

pytestmark = pytest.mark.release_only

BATCHES, TRIALS = 4, 50
SUPERSEDED = 4


def revision(number):
    return Revision(number, configmaps={"config": {"a": "REVISION", "b": "REVISION"}},
                    secrets={"keys": {"key": "REVISION"}}, cert_secrets={"tls": {"crt": "REVISION"}},
                    secondary={"monitor-pod.yaml": static_pod("monitor")})


def run_trial(guard, revisions, seed, flags=()):
    """Returns how many installers were superseded."""
    chance = random.Random(seed)
    for directory in (guard.resource_dir, guard.manifest_dir):
        shutil.rmtree(directory)
        directory.mkdir()
    for number in range(1, chance.randint(2, 4)):
        revisions[number].install_as_go(guard)
    numbers = chance.choices(range(3, 7), k=chance.randint(2, 4))
    commands = [revisions[number].command(guard, *flags) for number in numbers]
    commands.insert(chance.randint(0, len(commands)), [
        "prune", f"--static-pod-name={POD}", chance.choice(["--keep=1", "--max-eligible-revision=6"])])

    seen, processes = [live_revision(guard)], []
    for command in commands:
        # A pruner asks no server, so it needs a delay to meet the others at the lock.
        delay = chance.uniform(0, 0.12 if command[0] == "prune" else 0.02)
        processes.append(guard.under("sh", "-c", f'sleep {delay:.3f} && exec "$@"', "sh").start(*command))
    while any(process.running for process in processes):
        seen.append(live_revision(guard))
        time.sleep(0.005)

    newest, results = revisions[max(numbers)], [process.wait() for process in processes]
    assert None not in seen and seen == sorted(seen), f"seed {seed}: the live revision went back"
    assert live_revision(guard) == newest.number, f"seed {seed}: the newest revision is not live"
    for command, result in zip(commands, results):
        may_yield = command[0] == "install" and f"--revision={newest.number}" not in command
        assert result.code == 0 or (may_yield and result.code == SUPERSEDED), f"seed {seed}: {result}"
    newest.assert_live(guard)
    newest.assert_certs(guard)
    assert sorted(tree(guard.manifest_dir)) == sorted(newest.manifests())
    for number in revisions_on_disk(guard):
        revisions[number].assert_whole(guard)
    guard.run("rollback", f"--pod={POD}", "--dry-run", code=0)
    return sum(result.code == SUPERSEDED for result in results)


@pytest.fixture
def revisions(cluster):
    return {number: revision(number).publish(cluster) for number in range(1, 7)}


@pytest.mark.parametrize("batch", range(BATCHES))
def test_newest_revision_wins(guard, revisions, batch):
    superseded = sum(run_trial(guard, revisions, batch * TRIALS + trial) for trial in range(TRIALS))
    print(f"{TRIALS} trials, in which {superseded} installers were superseded")
    assert superseded > 0


def test_trials_catch_installers_that_overwrite_a_newer_revision(guard, revisions):
    with pytest.raises(AssertionError, match="went back|is not live"):
        for seed in range(TRIALS):
            run_trial(guard, revisions, seed, ["--allow-downgrade"])
