"""prune, with the Go pruner's flags and with --keep."""

import json
import shutil

import pytest

from harness.revisions import (POD, RECORDS, Revision, install_plain, last_known_good, locked, plain_manifest,
                               revisions_on_disk, static_pod, tree, untouched, write_tree)


@pytest.fixture
def node(guard):
    """The Go installer has left revisions 1 to 12, and the last is live."""
    for number in range(1, 13):
        Revision(number).install_as_go(guard)
    return guard


def prune(guard, *flags, code=0):
    return guard.run("prune", f"--static-pod-name={POD}", *flags, code=code)


@pytest.mark.parametrize("flags, kept", [
    (["-v=4", "--max-eligible-revision=9", "--protected-revisions=2,3", "--protected-revisions=9"],
     [2, 3, 9, 10, 11, 12]),
    (["--max-eligible-revision", "2", "--protected-revisions="], list(range(3, 13))),
    (["--max-eligible-revision=0"], list(range(1, 13))),
    (["--max-eligible-revision=-1"], list(range(1, 13))),
    (["--keep=4"], [9, 10, 11, 12]),
    (["--keep=100"], list(range(1, 13))),
    (["--keep=3", "--max-eligible-revision=8", "--protected-revisions=1"], [1, 9, 10, 11, 12]),
    (["--max-eligible-revision=12"], [11, 12]),
    (["--keep=0"], [11, 12]),
], ids=str)
def test_removes_what_the_flags_let_go(node, flags, kept):
    prune(node, *flags)
    assert revisions_on_disk(node) == kept
    for number in kept:
        Revision(number).assert_whole(node)
    assert not (node.resource_dir / RECORDS).exists() or tree(node.resource_dir / RECORDS) == {}


def test_keeps_the_live_revision_its_rollback_target_and_the_last_known_good(cluster, node):
    Revision(4).install_as_go(node)
    Revision(9).publish(cluster).install(node)
    last_known_good(node, 2)

    prune(node, "--max-eligible-revision=12")

    assert revisions_on_disk(node) == [2, 4, 9]
    assert node.run("rollback", f"--pod={POD}", "-o=json", code=0).json["revision"] == 4


def test_keeps_the_revision_that_an_edited_manifest_mounts(node):
    volume = {"name": "resources", "hostPath": {"path": f"/etc/kubernetes/static-pod-resources/{POD}-10"}}
    (node.manifest_dir / f"{POD}.yaml").write_text(json.dumps(static_pod(revision=12, volumes=[volume])))
    prune(node, "--keep=1")
    assert revisions_on_disk(node) == [10, 11, 12]


def test_keeps_a_way_back_while_the_manifest_is_moved_away(cluster, node):
    Revision(4).install_as_go(node)
    Revision(5).publish(cluster).install(node)
    (node.manifest_dir / f"{POD}.yaml").unlink()
    assert "warning" in prune(node, "--keep=1").stderr
    Revision(5).assert_whole(node)


def test_knows_plain_revisions_by_their_content(guard):
    for version in range(1, 6):
        install_plain(guard, plain_manifest(version))
    guard.run("rollback", "--pod=etcd", "--to-revision=3", code=0)
    guard.run("prune", "--pod=etcd", "--keep=1", code=0)
    assert revisions_on_disk(guard, "etcd") == [2, 3, 5]


def test_matches_names_exactly_and_follows_no_link(node, tmp_path):
    outside = {"precious": (0o600, b"p")}
    write_tree(tmp_path / "outside", outside)
    strangers = [f"{POD}-2.bak", f"{POD}-old-{POD}-3", f"x{POD}-3", f"{POD}-03", f"{POD}-+3", f"{POD}--3",
                 f"{POD}-", POD, f"{POD}-3-3", "etcd-certs", f"{POD}-99999999999999999999"]
    for name in strangers:
        write_tree(node.resource_dir / name, outside)
    for number in (1, 2):
        shutil.rmtree(Revision(number).directory(node))
    Revision(1).directory(node).touch()
    Revision(2).directory(node).symlink_to(tmp_path / "outside")
    (Revision(3).directory(node) / "configmaps/link").symlink_to(tmp_path / "outside")

    prune(node, "--max-eligible-revision=12")

    assert {path.name for path in node.resource_dir.iterdir()} - {RECORDS} == {
        *strangers, *(f"{POD}-{number}" for number in (1, 2, 11, 12))}
    assert all(tree(node.resource_dir / name) == outside for name in strangers)
    assert tree(tmp_path / "outside") == outside


def test_says_what_went_and_dry_run_says_the_same(node):
    def revisions(result, action):
        return [each["revision"] for each in result.json["revisions"] if each["action"] == action]

    with untouched(node):
        assert revisions(prune(node, "--keep=9", "--dry-run", "-o=json"), "would-remove") == [1, 2, 3]
    result = prune(node, "--keep=9", "-o=json")
    assert revisions(result, "removed") == [1, 2, 3]
    assert "1, 2, 3" in result.last_line
    with untouched(node):
        assert prune(node, "--keep=9", "-o=json").json["result"] == "unchanged"


def test_waits_for_the_lock(node):
    with locked(node.resource_dir), untouched(node):
        prune(node, "--keep=2", "--timeout=200ms", code=3)
        pruner = node.start("prune", f"--pod={POD}", "--keep=2")
        pruner.wait_for("the lock")
    assert pruner.wait().code == 0
    assert revisions_on_disk(node) == [11, 12]


@pytest.mark.parametrize("flags, culprit", [
    ([], "--keep"),
    (["--keep=-1"], "--keep"),
    (["--keep=1", "--protected-revisions=1,x"], "--protected-revisions"),
    (["--max-eligible-revision=nine"], "--max-eligible-revision"),
    (["--keep=1", "--static-pod-name=../etcd-pod"], "--static-pod-name"),
], ids=str)
def test_bad_flags_remove_nothing(node, flags, culprit):
    with untouched(node):
        assert culprit in prune(node, *flags, code=2).last_line


def test_mistyped_resource_directory_is_not_created(guard, tmp_path):
    assert "mistyped" in prune(guard, "--keep=1", f"--resource-dir={tmp_path}/mistyped", code=1).last_line
    assert not (tmp_path / "mistyped").exists()


def test_mistyped_manifest_directory_does_not_cost_the_live_revision(node, tmp_path):
    Revision(5).install_as_go(node)
    with untouched(node):
        result = prune(node, "--keep=1", f"--pod-manifest-dir={tmp_path}/mistyped", code=1)
    assert "mistyped" in result.last_line


@pytest.mark.parametrize("flags", [["--pod=etdc", "--keep=1"], ["--pod=etdc", "--max-eligible-revision=9"],
                                   ["--static-pod-name=etdc", "--keep=1"]], ids=" ".join)
def test_mistyped_pod_gets_the_names_that_exist(node, flags):
    with untouched(node):
        assert POD in node.run("prune", *flags, code=2).last_line


def test_go_pruners_flags_succeed_before_the_first_install(guard):
    result = prune(guard, "--max-eligible-revision=3", "--protected-revisions=2,3", "-o=json")
    assert (result.json["result"], result.json["revisions"]) == ("unchanged", [])
