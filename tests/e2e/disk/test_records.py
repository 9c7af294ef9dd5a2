"""Records of format version 1 open in every release, and a format that we do not know is left alone.

Release 0.1 wrote tests/data/format-1. Never change or regenerate it: a new format gets a sample beside it.
There, etcd-pod went from the Go installer's revision 4 to our 6 and 7, a rollback to 6 was killed after the
manifest's rename, and a hold followed. scheduler is a plain manifest over a found one, and was confirmed.
"""

import json
import os
import shutil

import pytest

from harness.revisions import (POD, RECORDS, Revision, install_plain, last_known_good, lay_sample,
                               live_revision, plain_manifest, revisions_on_disk, untouched)

CONFIRMED_MTIME_NS = 1798206582705 * 10**6


@pytest.fixture
def node(guard):
    """The sample, with the time that git does not keep."""
    lay_sample(guard, "format-1")
    os.utime(guard.manifest_dir / "scheduler.yaml", ns=(CONFIRMED_MTIME_NS, CONFIRMED_MTIME_NS))
    return guard


def status(node, code=0):
    answer = node.run("status", "--offline", "-o=json", code=code).json
    return {each["pod"]: each for each in answer["static_pods"]}


def roll_back(node, pod=POD, code=0):
    return node.run("rollback", f"--pod={pod}", "-o=json", code=code)


def test_status_reads_the_sample(node):
    with untouched(node):
        found = status(node)
    assert {pod: (each["revision"], each["last_good"], each["confirmed"], each["hold"], each["drift"])
            for pod, each in found.items()} == {POD: (6, None, False, "replacing the member", []),
                                                "scheduler": (2, 2, True, None, [])}
    assert [entry["source"] for each in found.values() for entry in each["history"]] == [
        "found", "operator", "operator", "found", "manifest"]


def test_rollback_finishes_the_samples_pending_one_and_then_follows_its_history(node):
    Revision(5).install_as_go(node)
    shutil.copy(Revision(6).directory(node) / f"{POD}.yaml", node.manifest_dir)
    assert [roll_back(node).json["revision"] for _ in range(2)] == [6, 4]
    assert live_revision(node) == 4


def test_samples_checksums_reveal_damage(node):
    key = Revision(6).directory(node) / "secrets/keys/sample"
    key.write_text("8\n")
    assert status(node, code=1)[POD]["drift"] == [str(key)]


def test_samples_hold_blocks_until_it_is_released(node):
    assert "replacing the member" in node.run("prune", f"--pod={POD}", "--keep=0", code=3).last_line
    node.run("hold", f"--pod={POD}", "--release", code=0)
    node.run("prune", f"--pod={POD}", "--keep=0", code=0)
    assert revisions_on_disk(node) == [4, 6]


def test_install_continues_the_samples_history(node):
    assert install_plain(node, plain_manifest(3).replace("name: etcd", "name: scheduler"), "--pod=scheduler",
                         "-o=json").json["revision"] == 3
    assert [roll_back(node, "scheduler").json["revision"] for _ in range(2)] == [2, 1]


UNREADABLE = {
    "a later version": (lambda text: json.dumps(json.loads(text) | {"version": 2}), "version 2"),
    "no version": (lambda text: "{}", "version"),
    "cut short": (lambda text: text[:30], "line"),
    "empty": (lambda text: "", ""),
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_record_that_we_cannot_read_is_refused_and_not_overwritten(cluster, node, kind):
    node.run("hold", f"--pod={POD}", "--release", code=0)
    record = node.resource_dir / RECORDS / f"{POD}.record"
    spoil, cause = UNREADABLE[kind]
    record.write_text(spoil(record.read_text()))

    with untouched(node):
        results = [Revision(8).publish(cluster).install(node, code=1), roll_back(node, code=1),
                   install_plain(node, plain_manifest(1), f"--pod={POD}", code=1),
                   node.run("prune", f"--pod={POD}", "--keep=0", code=1)]
    assert all(str(record) in result.last_line and cause in result.last_line for result in results)

    roll_back(node, "scheduler")
    record.unlink()
    assert roll_back(node).json["revision"] == 4


def test_hold_of_a_later_version_stops_all_but_rollback(cluster, node):
    hold = node.resource_dir / RECORDS / f"{POD}.hold"
    hold.write_text('{"version": 2}')
    with untouched(node):
        results = [Revision(8).publish(cluster).install(node, code=1),
                   node.run("prune", f"--pod={POD}", "--keep=0", code=1),
                   node.run("hold", f"--pod={POD}", "--reason=ours", code=1),
                   node.run("hold", f"--pod={POD}", "--release", code=1)]
    assert all(str(hold) in result.last_line and "version 2" in result.last_line for result in results)
    roll_back(node)


def test_long_history_stays_readable(guard):
    """The record starts close to the limit on values, as the first release leaves it after 1,000 installs."""
    for version in (1, 2):
        install_plain(guard, plain_manifest(version))
    path = guard.resource_dir / RECORDS / "etcd.record"
    record = json.loads(path.read_text())
    first = record["revisions"][0]
    files = [first["files"][0] | {"path": f"secrets/keys/{number}"} for number in range(60)]
    record["revisions"][:0] = [first | {"revision": number, "files": files} for number in range(10, 1060)]
    for number in range(10, 1060):
        (guard.resource_dir / f"etcd-{number}").mkdir()
    path.write_text(json.dumps(record))

    install_plain(guard, plain_manifest(3))

    entries = json.loads(path.read_text())["revisions"]
    assert len(entries) == 1000 and sum(len(entry["files"]) for entry in entries) <= 20000
    assert [roll_back(guard, "etcd").json["revision"] for _ in range(2)] == [2, 1]


@pytest.mark.parametrize("stored", [False, True])
def test_highest_revision_label_does_not_overflow_the_record(guard, stored):
    highest = Revision(10**18 - 1).install_as_go(guard)
    if not stored:
        shutil.rmtree(highest.directory(guard))
    for version in (1, 2):
        install_plain(guard, plain_manifest(version), f"--pod={POD}")
    for _ in range(2):
        roll_back(guard)
    assert live_revision(guard) == highest.number


def test_nothing_is_written_without_sha256(guard, tmp_path):
    for version in (1, 2):
        install_plain(guard, plain_manifest(version))
    (tmp_path / "openssl.cnf").write_text(
        "openssl_conf = init\n[init]\nproviders = list\n[list]\nnull = null\n[null]\nactivate = 1\n")
    guard.env["OPENSSL_CONF"] = tmp_path / "openssl.cnf"
    with untouched(guard):
        results = [install_plain(guard, plain_manifest(3), code=1), roll_back(guard, "etcd", code=1),
                   guard.run("prune", "--pod=etcd", "--keep=1", code=1)]
    assert all("SHA-256" in result.last_line for result in results)

    assert "OPENSSL_CONF=/dev/null" in results[1].last_line
    guard.env["OPENSSL_CONF"] = "/dev/null"
    roll_back(guard, "etcd")


def test_last_good_is_the_last_confirmed_revision_or_else_the_startup_monitors(node):
    def to_last_good(pod, code=0):
        return node.run("rollback", f"--pod={pod}", "--to-revision=last-good", "-o=json", code=code)

    assert to_last_good("scheduler").json["result"] == "unchanged"
    live = node.manifest_dir / "scheduler.yaml"
    good = live.read_text()
    for version in (3, 4):
        install_plain(node, f"{good}# version {version}\n", "--pod=scheduler")
    node.run("prune", "--pod=scheduler", "--keep=1", code=0)
    assert to_last_good("scheduler").json["revision"] == 2
    assert live.read_text() == good

    with untouched(node):
        assert "has been confirmed" in to_last_good(POD, code=1).last_line
        assert "last-good" in node.run("rollback", f"--pod={POD}", "--to-revision=good", code=2).last_line
    last_known_good(node, 4)
    assert to_last_good(POD).json["revision"] == 4
