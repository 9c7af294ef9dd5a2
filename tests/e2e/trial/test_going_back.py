"""What a failed trial or a reboot goes back to, and that it never makes things worse."""

import json
import os
import random
import re

import pytest

from harness.played_node import PlayedNode
from harness.revisions import RECORDS, fingerprint

SEEDS = range(int(os.environ.get("MODEL_SEEDS", 4)))
STEPS = 25
DAY = 24 * 3600 * 1000


@pytest.fixture
def node(cluster, guard):
    node = PlayedNode(cluster, guard)
    node.apply("first", code=0)
    return node


def test_reboot_during_a_repair_does_not_restore_the_broken_edit(node):
    node.edit("broken edit")
    node.abandon("repair")
    node.run("resume", "--boot", code=0)
    assert node.live() == "repair"
    assert node.run("resume", "-o=json", code=0).json["result"] == "ready"


def test_repair_that_fails_goes_to_the_last_good_revision(node):
    node.edit("broken edit")
    node.apply("broken repair", code=8)
    assert node.live() == "first"


def test_manifest_that_was_crashing_is_no_rollback_target(node):
    node.edit("broken edit")
    node.apply("repair", code=0)
    node.run("rollback", "agent", code=0)
    assert node.live() == "first"


def test_edit_that_works_is_the_rollback_target(node):
    node.edit("good edit")
    node.apply("broken", code=8)
    assert node.live() == "good edit"


def test_live_file_of_an_ill_pod_changes_nothing(node):
    node.apply("second", code=0)
    node.apply("third", code=0)
    node.run("rollback", "agent", code=0)
    node.set_ill(True)
    before = fingerprint(node.guard.manifest_dir)
    node.apply("second", "--wait-ready=2s", code=7)
    assert fingerprint(node.guard.manifest_dir) == before


@pytest.mark.parametrize("days, live", [(0, "first"), (30, "second")])
def test_reboot_undoes_only_a_trial_that_it_has_interrupted(node, days, live):
    node.abandon("second")
    for path in (node.guard.resource_dir / RECORDS).iterdir():
        if path.suffix in (".trial", ".change"):
            stored = json.loads(path.read_text())
            path.write_text(json.dumps(stored | {"started_at": stored["started_at"] - days * DAY}))
    node.run("resume", "--boot")
    assert node.live() == live


@pytest.mark.parametrize("ending", ["trial", "resume", "boot"])
def test_new_pod_that_fails_is_removed_and_can_be_tried_again(cluster, guard, ending):
    node = PlayedNode(cluster, guard)
    if ending == "trial":
        node.apply("broken", code=8)
    else:
        node.abandon("broken")
        node.run("resume", *(["--boot"] if ending == "boot" else []), code=8)
    assert node.live() is None
    guard.run("status", "--offline", code=0)
    node.apply("corrected", code=0)


def test_rerun_of_a_change_that_has_failed_is_held_to_what_worked_before_the_first_run(node):
    node.apply("second", "--rollback=never", "--wait-ready=2s", "--verify=false", code=7)
    [path] = (node.guard.resource_dir / RECORDS).glob("*.change")
    stored = json.loads(path.read_text())
    stored["baseline"]["passed"].append("api-admin")
    path.write_text(json.dumps(stored))
    assert "check api-admin passed before the change" in node.apply("second").stderr


def test_run_that_finishes_an_open_trial_puts_its_own_check(node):
    node.abandon("second")
    node.apply("second", "--verify=false", "--wait-ready=2s", code=8)
    assert node.live() == "first"


def test_good_change_shows_its_phases_and_no_routine_wait(node):
    lines = node.apply("second", "--ready-for=1s", code=0).stderr.splitlines()
    phases = [line.split(":")[0] for line in lines if re.search(r" \([\d.]+s\)$", line)]
    assert phases == ["linted", "guarded", "started", "probed", "checked"]
    assert not [line for line in lines if line.startswith(("waiting", "clear", "warning"))]


def test_failure_ends_with_short_lines_and_the_document_has_the_whole_cause(node):
    result = node.apply("broken", code=8)
    failed, why, now, advice, last = result.stderr.splitlines()[-5:]
    assert failed.startswith("failed: revision 2 of agent") and advice.startswith("next:")
    assert why.startswith("why:") and "CrashLoopBackOff" in why and "CrashLoopBackOff" in result.json["error"]
    assert now == "now:    revision 1 is live again"
    assert last == "rolled-back: the change of agent failed (its pod was Degraded), and was undone"


class Model:
    """Knows only which manifests are broken, and that the first one, which is good, is on the node."""

    def __init__(self, node, seed):
        self.node, self.chance, self.log = node, random.Random(seed), []
        self.gone_back = 0

    def new_script(self):
        return f"{self.chance.choice(['good', 'broken'])} {len(self.log)}"

    def automatic(self, expected, result):
        """Unless the expected manifest is live, the program has chosen one by itself."""
        if self.node.live() != expected:
            self.gone_back += 1
            assert result.code == 8, result
            assert "broken" not in self.node.live(), f"a broken manifest was restored\n{result}"

    def apply(self):
        script = self.new_script()
        result = self.node.apply(script)
        assert result.code == (8 if "broken" in script else 0), result
        self.automatic(script, result)

    def apply_live(self):
        """With a trial open, that is not a run with nothing to change: it finishes the trial."""
        live, has_trial = self.node.live(), self.node.open_trials()
        before = fingerprint(self.node.guard.manifest_dir)
        result = self.node.apply(live, "--wait-ready=1s")
        self.automatic(live, result)
        assert has_trial or fingerprint(self.node.guard.manifest_dir) == before, result

    def apply_live_while_ill(self):
        if not self.node.open_trials():
            self.node.set_ill(True)
            self.apply_live()
            self.node.set_ill(False)

    def abandon(self):
        self.node.abandon(self.new_script())
        self.node.sync()

    def resume(self, *flags):
        live, has_trial = self.node.live(), self.node.open_trials()
        self.automatic(live, self.node.run("resume", *flags))
        assert has_trial or self.node.live() == live

    def boot(self):
        self.resume("--boot")

    def edit(self):
        self.node.edit(self.new_script())

    def rollback(self):
        self.node.run("rollback", "agent")

    def take(self, step):
        self.log.append(f"{step.__name__} over '{self.node.live()}'")
        try:
            step()
        except AssertionError as error:
            raise AssertionError(f"{error}\nafter {', '.join(self.log)}") from error


@pytest.mark.release_only
@pytest.mark.parametrize("seed", SEEDS)
def test_seeded_mix_of_changes_trials_edits_and_boots(node, seed):
    model = Model(node, seed)
    weights = {model.apply: 5, model.apply_live: 1, model.apply_live_while_ill: 1, model.abandon: 4,
               model.resume: 2, model.boot: 3, model.edit: 3, model.rollback: 2}
    for step in model.chance.choices(list(weights), list(weights.values()), k=STEPS):
        model.take(step)
    model.take(model.edit)
    model.automatic("broken", node.apply("broken", code=8))
    assert model.gone_back > 0
