"""Where rollback goes, and what it changes. It is given no API server."""

import json
import shutil

import pytest

from harness.revisions import (POD, Revision, cert_dir, fingerprint, install_plain, last_known_good,
                               live_revision, locked, plain_manifest, static_pod, tree, untouched)


def roll_back(guard, *flags, code=0, pod=POD):
    return guard.run("rollback", f"--pod={pod}", "-o=json", *flags, env={"KUBECONFIG": None}, code=code)


def go_history(node, *numbers):
    return [Revision(number).install_as_go(node) for number in numbers]


def is_kept(guard, text):
    return (0o600, text.encode()) in tree(guard.resource_dir).values()


def test_returns_to_what_was_live_before_rather_than_to_the_next_lower_number(cluster, guard):
    go_history(guard, 6, 5, 2)
    last_known_good(guard, 5)
    for number in (4, 7):
        Revision(number).publish(cluster).install(guard)
    Revision(7).install(guard)

    result = roll_back(guard)

    assert (result.json["result"], result.json["revision"]) == ("rolled-back", 4)
    assert "force a new revision" in result.stderr
    Revision(4).assert_live(guard)
    roll_back(guard)
    Revision(2).assert_live(guard)


def test_without_records_goes_to_the_newest_earlier_revision_step_by_step(guard):
    go_history(guard, 11, 2, 9, 10)
    for number in (9, 2):
        assert roll_back(guard).json["revision"] == number
        Revision(number).assert_live(guard)
    with untouched(guard):
        assert "no earlier revision" in roll_back(guard, code=1).last_line


@pytest.mark.parametrize("good, target", [(5, 5), (7, 6), (8, 6), (3, 6)],
                         ids=["earlier", "live", "later", "pruned"])
def test_without_records_prefers_the_last_known_good(guard, good, target):
    go_history(guard, 8, 5, 6, 7)
    last_known_good(guard, good)
    roll_back(guard)
    Revision(target).assert_live(guard)


def test_goes_one_step_from_what_the_go_installer_put_over_ours(cluster, guard):
    for number in (4, 5):
        Revision(number).publish(cluster).install(guard)
    go_history(guard, 6, 7)
    assert roll_back(guard).json["revision"] == 6


def test_changes_only_the_main_manifest(cluster, guard):
    for number in (6, 7):
        Revision(number, cert_secrets={"tls": {"crt": "REVISION"}},
                 secondary={"monitor-pod.yaml": static_pod("monitor")}).publish(cluster).install(guard)
    others = [cert_dir(guard), Revision(6).directory(guard), Revision(7).directory(guard)]
    before, monitor = fingerprint(*others), tree(guard.manifest_dir)["monitor-pod.yaml"]

    roll_back(guard)

    assert fingerprint(*others) == before
    assert tree(guard.manifest_dir) == {"monitor-pod.yaml": monitor,
                                        f"{POD}.yaml": tree(others[1])[f"{POD}.yaml"]}


def test_to_revision_goes_either_way_and_may_be_repeated(guard):
    go_history(guard, 5, 6, 7)
    for number in (5, 7):
        roll_back(guard, f"--to-revision={number}")
        Revision(number).assert_live(guard)
        with untouched(guard):
            assert roll_back(guard, f"--to-revision={number}").json["result"] == "unchanged"
    with untouched(guard):
        assert "5, 6" in roll_back(guard, "--to-revision=4", code=1).last_line


def test_revision_may_be_installed_again_after_a_rollback(cluster, guard):
    for number in (6, 8):
        Revision(number).publish(cluster).install(guard)
    roll_back(guard)
    Revision(7).publish(cluster).install(guard)
    Revision(8).install(guard)
    assert roll_back(guard).json["revision"] == 7


@pytest.mark.parametrize("name, harm", [
    ("secrets/keys/key", lambda path: path.write_text("K")),
    ("secrets/keys/key", lambda path: path.unlink()),
    ("secrets/keys", shutil.rmtree),
    (f"{POD}.yaml", lambda path: path.write_text(json.dumps(static_pod(revision=6, script="other")))),
    ("", shutil.rmtree),
], ids=["changed key", "missing key", "missing object", "changed manifest", "missing revision"])
@pytest.mark.parametrize("writer", ["ours", "go"])
def test_damaged_revision_is_refused_by_name_and_otherwise_passed_over(cluster, guard, writer, name, harm):
    go_history(guard, 5)
    target = Revision(6, secrets={"keys": {"key": "k"}}).publish(cluster)
    target.install(guard) if writer == "ours" else target.install_as_go(guard)
    Revision(7).publish(cluster).install(guard)
    harm(target.directory(guard) / name)

    with untouched(guard):
        result = roll_back(guard, "--to-revision=6", code=1)
    assert result.json["result"] == "failed"
    assert name in result.last_line and "--to-revision" in result.last_line

    result = roll_back(guard)
    Revision(5).assert_live(guard)
    assert "revision 6" in result.stderr and name in result.stderr and "passes over" in result.stderr


@pytest.mark.parametrize("text", [None, "", '{"apiVersion": "v1", "kind": "Po'], ids=repr)
def test_target_that_the_go_installer_left_unfinished_is_refused(guard, text):
    target, _ = go_history(guard, 6, 7)
    copy = target.directory(guard) / f"{POD}.yaml"
    copy.unlink() if text is None else copy.write_text(text)
    with untouched(guard):
        assert str(copy) in roll_back(guard, code=1).last_line


@pytest.mark.parametrize("edit", [json.dumps(static_pod(revision=7, script="edited")),
                                  json.dumps(static_pod(revision=None)), "not: [yaml", ""],
                         ids=["label kept", "label lost", "broken", "emptied"])
def test_edit_by_hand_is_saved_and_our_last_manifest_returns(cluster, guard, edit):
    for number in (6, 7):
        Revision(number).publish(cluster).install(guard)
    (guard.manifest_dir / f"{POD}.yaml").write_text(edit)

    result = roll_back(guard)

    Revision(7).assert_live(guard)
    assert is_kept(guard, edit) and "kept as" in result.stderr
    assert list(tree(guard.manifest_dir)) == [f"{POD}.yaml"]
    roll_back(guard)
    Revision(6).assert_live(guard)


def test_each_of_several_edits_is_saved(guard):
    install_plain(guard, plain_manifest(1))
    for edit in ("first", "second"):
        (guard.manifest_dir / "etcd.yaml").write_text(plain_manifest(edit))
        assert "operator" not in roll_back(guard, pod="etcd").stderr
    assert is_kept(guard, plain_manifest("first")) and is_kept(guard, plain_manifest("second"))


def test_edit_on_a_node_without_records_is_saved(guard):
    go_history(guard, 6, 7)
    edit = json.dumps(static_pod(revision=7, script="edited"))
    (guard.manifest_dir / f"{POD}.yaml").write_text(edit)
    roll_back(guard)
    Revision(6).assert_live(guard)
    assert is_kept(guard, edit)


@pytest.mark.parametrize("writer", ["ours", "go"])
def test_deleted_manifest_comes_back(cluster, guard, writer):
    for revision in (Revision(6), Revision(7)):
        revision.publish(cluster).install(guard) if writer == "ours" else revision.install_as_go(guard)
    (guard.manifest_dir / f"{POD}.yaml").unlink()
    roll_back(guard)
    Revision(7).assert_live(guard)


def test_dry_run_names_the_target_and_changes_nothing(guard):
    go_history(guard, 6, 7)
    with untouched(guard):
        assert roll_back(guard, "--dry-run").json["revision"] == 6
        table = guard.run("rollback", f"--pod={POD}", "--dry-run", code=0)
    assert f"{POD}.yaml" in table.stdout and "Revision 6" in table.stdout


@pytest.mark.parametrize("lock", ["static-pod-resources", "manifests.lock"])
def test_waits_for_either_lock(guard, lock):
    go_history(guard, 6, 7)
    file = guard.resource_dir.parent / "manifests.lock"
    file.touch()
    flag = f"--pod-manifests-lock-file={file}"
    with locked(file.parent / lock), untouched(guard):
        assert roll_back(guard, flag, "--timeout=200ms", code=3).json["result"] == "blocked"
        waiter = guard.start("rollback", f"--pod={POD}", flag)
        waiter.wait_for("the lock")
    assert waiter.wait().code == 0
    assert live_revision(guard) == 6


def test_opens_no_connection(cluster, guard, tmp_path):
    go_history(guard, 6, 7)
    traced = guard.under("strace", "-f", "--trace=socket", f"--output={tmp_path}/trace")
    traced.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # which needs ptrace for itself
    traced.run("rollback", f"--pod={POD}", code=0)
    assert "AF_INET" not in (tmp_path / "trace").read_text()


def test_warns_of_a_copy_that_would_undo_it(guard):
    go_history(guard, 6, 7)
    shutil.copy(guard.manifest_dir / f"{POD}.yaml", guard.manifest_dir / "etcd.bak")
    assert "etcd.bak" in roll_back(guard).stderr


def test_warns_of_a_copy_that_the_manifest_was_moved_to(guard):
    go_history(guard, 6, 7)
    (guard.manifest_dir / f"{POD}.yaml").rename(guard.manifest_dir / "etcd.bak")
    assert "etcd.bak" in roll_back(guard).stderr


def test_mistyped_pod_gets_the_names_that_exist(guard):
    go_history(guard, 6, 7)
    with untouched(guard):
        assert POD in roll_back(guard, pod="etcd", code=2).last_line
