"""Seeded runs of everything that happens to a static pod, checked after each step against a simple model."""

import json
import os
import random
import shutil

import pytest

from harness.revisions import (POD, Revision, install_plain, plain_manifest, revisions_on_disk, static_pod,
                               write_tree)

pytestmark = pytest.mark.release_only

SEEDS = range(int(os.environ.get("MODEL_SEEDS", 6)))
STEPS = 60
CUT_SHORT = b'{"kind": "Po'


def canonical(text):
    """We write an operator's Pod with Go's empty objects, and the stand-in for the Go installer does not."""
    def without_empty_objects(members):
        return {key: value for key, value in members.items() if value != {}}

    try:
        return json.dumps(json.loads(text, object_hook=without_empty_objects), sort_keys=True)
    except ValueError:
        return text


class Model:
    """Knows which revisions are whole, and what the last step tells of the way back. It reads no record."""

    def __init__(self, cluster, guard, seed):
        self.cluster, self.guard, self.chance = cluster, guard, random.Random(seed)
        self.path = guard.manifest_dir / f"{POD}.yaml"
        self.whole = {}  # the manifest of each revision that nobody has harmed
        self.reused = set()  # numbers that have named other content, and may be passed over for that
        self.used = {}  # the first manifest of each number
        self.installed = None  # the live revision, unless the manifest was edited since
        self.newest = 0  # the operator's number
        self.held = False
        self.target = None  # as status last showed it
        self.expected = None  # the target, where the last step settles it
        self.log = []

    def live(self):
        return self.path.read_bytes() if self.path.exists() else None

    def directory(self, number):
        return self.guard.resource_dir / f"{POD}-{number}"

    def manifests(self):
        """Every manifest on the node, wherever it is kept."""
        paths = [self.path, *self.guard.resource_dir.glob(f"*/{POD}.yaml*")]
        return {canonical(path.read_bytes()) for path in paths if path.exists()} - {CUT_SHORT}

    def run(self, *arguments, code):
        return self.guard.run(*arguments, f"--pod={POD}", "-o=json", code=code).json

    def went_live(self, number):
        assert (self.directory(number) / f"{POD}.yaml").read_bytes() == self.live()
        self.installed = number
        if self.used.setdefault(number, self.live()) != self.live():
            self.reused.add(number)

    def ours(self, install):
        if self.held:
            install(3, "--timeout=0")
            return
        before, replaced, known = self.manifests(), self.installed, revisions_on_disk(self.guard)
        edit = self.live()
        number = install(0).json["revision"]
        assert before <= self.manifests(), "the install lost a manifest"
        self.went_live(number)
        self.whole[number] = self.live()
        for saved in set(revisions_on_disk(self.guard)) - {*known, number}:
            self.whole[saved], self.expected = edit, saved
            if self.used.setdefault(saved, edit) != edit:
                self.reused.add(saved)
        if replaced != number and replaced in self.whole and not self.expected:
            self.expected = replaced

    def install_revision(self, number=None):
        self.newest += number is None
        revision = Revision(number or self.newest).publish(self.cluster)
        self.ours(lambda code, *flags: revision.install(self.guard, "--allow-downgrade", "-o=json", *flags,
                                                        code=code))

    def downgrade(self):
        self.install_revision(self.chance.randint(1, self.newest))

    def install_plain(self):
        text = plain_manifest(len(self.log))
        self.ours(lambda code, *flags: install_plain(self.guard, text, f"--pod={POD}", "-o=json", *flags,
                                                     code=code))

    def unused_number(self):
        self.newest = max([self.newest, *revisions_on_disk(self.guard)]) + 1
        return self.newest

    def go_install(self):
        number = Revision(self.unused_number()).install_as_go(self.guard).number
        self.went_live(number)
        self.whole[number] = self.live()

    def failed_go_install(self):
        revision = Revision(self.unused_number())
        cut_short = {f"{POD}.yaml": (0o600, CUT_SHORT)} if self.chance.random() < 0.3 else {}
        write_tree(revision.directory(self.guard), revision.object_tree() | cut_short)
        self.expected = self.target

    def rollback(self):
        before = self.manifests()
        result = self.run("rollback", code=1 if self.target is None else 0)
        assert before <= self.manifests(), "the rollback lost a manifest"
        if self.target is not None:
            assert result["revision"] == self.target, "the rollback went elsewhere than status said"
            self.went_live(self.target)

    def prune(self):
        live, stored = self.live(), self.installed in self.whole
        self.run("prune", f"--keep={self.chance.randint(0, 3)}", code=3 if self.held else 0)
        self.whole = {number: text for number, text in self.whole.items() if self.directory(number).exists()}
        assert self.live() == live and (self.installed in self.whole) == stored, "prune took what is live"
        self.expected = self.target

    def hold(self):
        self.held = not self.held and self.chance.random() < 0.5
        self.run("hold", *([] if self.held else ["--release"]), code=0)
        self.expected = self.target

    def edit(self):
        edited = json.dumps(static_pod(revision=self.installed, script=f"edit {len(self.log)}"))
        self.path.write_text(self.chance.choice([edited, edited, f"broken: [{len(self.log)}"]))
        self.installed = None

    def copy_back(self):
        if self.whole:
            self.path.write_bytes(self.whole[self.chance.choice(sorted(self.whole))])
            self.installed = None

    def delete_live(self):
        self.path.unlink(missing_ok=True)
        self.installed = None

    def delete_stored(self):
        if self.whole:
            number = self.chance.choice(sorted(self.whole))
            del self.whole[number]
            if self.chance.random() < 0.5:
                shutil.rmtree(self.directory(number))
            else:
                (self.directory(number) / f"{POD}.yaml").unlink()

    def check_status(self):
        if not self.live() and not revisions_on_disk(self.guard):
            self.target = None
            return
        (pod,) = self.run("status", "--offline", code=None)["static_pods"]
        self.target = pod["rollback_target"]
        assert self.target is None or self.target in self.whole, "the target is not usable"
        assert self.expected in (None, self.target), f"the target should be {self.expected}"
        if self.installed in self.whole:
            assert (pod["revision"], pod["drift"]) == (self.installed, [])
            assert self.target != self.installed
            lower = [number for number in self.whole.keys() - self.reused if number < self.installed]
            assert self.target or not lower, "a usable revision was overlooked"

    def take(self, step):
        self.log.append(step.__name__)
        self.expected = None
        try:
            step()
            self.check_status()
        except AssertionError as error:
            raise AssertionError(f"{error}\nafter {', '.join(self.log)}") from error


@pytest.mark.parametrize("seed", SEEDS)
def test_the_way_back_holds(cluster, guard, seed):
    model = Model(cluster, guard, seed)
    weights = {model.install_revision: 4, model.downgrade: 2, model.install_plain: 4, model.go_install: 2,
               model.failed_go_install: 2, model.rollback: 5, model.prune: 3, model.hold: 2, model.edit: 2,
               model.copy_back: 1, model.delete_live: 1, model.delete_stored: 2}
    model.take(model.install_revision)
    for step in model.chance.choices(list(weights), list(weights.values()), k=STEPS):
        if step.__name__ in ("rollback", "prune") and not model.live() and not revisions_on_disk(guard):
            continue  # no trace of the pod is left
        model.take(step)

    for _ in range(2 * STEPS):
        if model.target is None:
            return
        model.take(model.rollback)
    pytest.fail("the rollbacks never end")
