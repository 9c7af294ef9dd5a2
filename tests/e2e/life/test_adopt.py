"""`adopt` and the baseline, on the disk alone."""

import pytest

from harness.revisions import Revision, fingerprint, plain_manifest, untouched


@pytest.fixture
def live(guard):
    path = guard.manifest_dir / "etcd.yaml"
    path.write_text(plain_manifest("theirs"))
    return path


def status(guard, code):
    return guard.run("status", "--offline", "-o=json", code=code).json


def test_an_adopted_manifest_can_be_rolled_back_to_and_an_edit_is_drift(guard, live):
    guard.run("rollback", "etcd", code=1)
    with untouched(guard):
        assert "would be revision 1" in guard.run("adopt", "--dry-run", code=0).stdout
    result = guard.run("adopt", "-o=json", code=0).json
    assert (result["result"], result["changed"]) == ("adopted", True)
    assert [(each["pod"], each["revision"], each["last_good"]) for each in result["pods"]] == [
        ("etcd", 1, False)]
    with untouched(guard):
        assert guard.run("adopt", live, "-o=json", code=0).json["result"] == "unchanged"

    live.write_text(plain_manifest("edited"))
    status(guard, code=1)
    guard.run("rollback", "etcd", code=0)
    assert live.read_text() == plain_manifest("theirs")

    live.write_text(plain_manifest("accepted"))
    assert guard.run("adopt", "etcd", "-o=json", code=0).json["pods"][0]["revision"] == 2
    status(guard, code=0)


def test_a_baseline_touches_no_manifest_and_makes_no_edit_drift(guard, live):
    live.chmod(0o644)
    before = live.stat()
    guard.run("adopt", "--baseline", code=0)
    assert (live.stat().st_ino, live.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)

    live.write_text(plain_manifest("edited"))
    status(guard, code=0)
    with untouched(guard):
        guard.run("adopt", "--baseline", code=0)
    guard.run("rollback", "etcd", code=0)
    assert live.read_text() == plain_manifest("theirs")


def test_adopt_after_a_baseline_makes_an_edit_drift(guard, live):
    guard.run("adopt", "--baseline", code=0)
    assert guard.run("adopt", "-o=json", code=0).json["pods"][0]["revision"] == 1
    live.write_text(plain_manifest("edited"))
    status(guard, code=1)


@pytest.mark.parametrize("flags", [[], ["--baseline"]])
def test_an_operators_pod_and_a_file_that_is_no_pod_are_passed_over(guard, flags):
    Revision(7).install_as_go(guard)
    (guard.manifest_dir / "broken.yaml").write_text("broken: [")
    before = fingerprint(guard.resource_dir.parent)
    assert guard.run("adopt", *flags, "-o=json", code=0).json["changed"] is False
    assert fingerprint(guard.resource_dir.parent) == before


def test_a_name_that_cannot_be_adopted_is_refused(guard, live):
    (guard.manifest_dir / "broken.yaml").write_text("broken: [")
    with untouched(guard):
        assert "no Pod" in guard.run("adopt", "broken", code=2).last_line
        assert "etcd" in guard.run("adopt", "etcd", "etdc", code=2).last_line


def test_a_hold_blocks_only_its_own_pod(guard, live):
    (guard.manifest_dir / "other.yaml").write_text(plain_manifest(1).replace("name: etcd", "name: other"))
    guard.run("hold", "etcd", code=0)
    pods = guard.run("adopt", "-o=json", code=3).json["pods"]
    assert [(each["pod"], each["revision"]) for each in pods] == [("etcd", None), ("other", 1)]


def test_the_journal_has_an_entry(guard, live, journald):
    guard.run("adopt", code=0)
    [entry] = journald.entries(GUARD_STATE="adopted")
    assert (entry["GUARD_POD"], entry["GUARD_REVISION"]) == ("etcd", "1")
