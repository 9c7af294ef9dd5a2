"""`stop`, `start` and `remove` on the disk alone, where no pod can be seen, so each ends with exit 7."""

import pytest

from harness import ROOT
from harness.revisions import plain_manifest, untouched

BLIND = ["--offline", "-o=json"]


@pytest.fixture
def live(guard):
    path = guard.manifest_dir / "etcd.yaml"
    path.write_text(plain_manifest("theirs"))
    return path


@pytest.fixture
def side_file(guard, live, tmp_path):
    (guard.home / "source").write_text("text")
    guard.run("set", "etcd", f"--file={tmp_path}/side=source", "--settle=0", *BLIND, code=7)
    return tmp_path / "side"


def revisions(guard):
    return [(each["revision"], each["rolled_back"])
            for each in guard.run("history", "etcd", "-o=json", code=0).json["revisions"]]


def test_a_manifest_that_we_never_installed_comes_back_as_it_was(guard, live):
    with untouched(guard):
        assert "would be stopped" in guard.run("stop", "etcd", "--offline", "--dry-run", code=0).stdout
    result = guard.run("stop", "etcd", *BLIND, code=7).json
    assert (result["revision"], result["changed"]) == (1, True) and not live.exists()
    with untouched(guard):
        assert guard.run("stop", "etcd", *BLIND, code=7).json["changed"] is False
        assert "start etcd" in guard.run("set", "etcd", "--image=other", *BLIND, code=2).json["advice"]
        guard.run("start", "etcd", "--dry-run", *BLIND, code=0)

    result = guard.run("start", "etcd", *BLIND, code=7).json
    assert (result["revision"], result["diff"]) == (1, []) and live.read_text() == plain_manifest("theirs")
    assert guard.run("start", "etcd", *BLIND, code=0).json["changed"] is False
    assert revisions(guard) == [(1, None)]


def test_a_stop_keeps_the_side_files_and_the_rollback_target(guard, live, side_file):
    guard.run("stop", "etcd", *BLIND, code=7)
    guard.run("resume", "--boot", code=0)
    assert side_file.read_text() == "text" and not live.exists()
    guard.run("start", "etcd", *BLIND, code=7)
    assert side_file.read_text() == "text"
    guard.run("rollback", "etcd", code=0)
    assert live.read_text() == plain_manifest("theirs") and not side_file.exists()


@pytest.mark.parametrize("before", ["live", "stopped", "deleted"])
def test_a_removed_pod_is_not_missed_and_comes_back_by_rollback(guard, live, side_file, before):
    text = live.read_text()
    if before == "stopped":
        guard.run("stop", "etcd", *BLIND, code=7)
    if before == "deleted":
        live.unlink()
        guard.run("status", "--offline", code=1)

    assert guard.run("remove", "etcd", *BLIND, code=7).json["changed"] is True
    assert not live.exists()
    assert guard.run("status", *BLIND, code=0).json["static_pods"] == []
    with untouched(guard):
        assert "rollback etcd" in guard.run("start", "etcd", *BLIND, code=2).json["advice"]
    guard.run("rollback", "etcd", code=0)
    assert live.read_text() == text and side_file.read_text() == "text"


def test_a_copy_that_would_keep_the_pod_running_and_a_hold_are_in_the_way(guard, live):
    copy = guard.manifest_dir / "etcd.yaml.bak"
    copy.write_text(live.read_text())
    with untouched(guard):
        assert copy.name in guard.run("stop", "etcd", *BLIND, code=1).json["error"]
    copy.unlink()
    guard.run("hold", "etcd", code=0)
    guard.run("remove", "etcd", "--timeout=0", *BLIND, code=3)
    assert live.exists()


def test_etcd_is_not_started_without_its_data(guard, live, tmp_path):
    kubeadms = (ROOT / "tests/data/manifests/kubeadm/etcd.yaml").read_text()
    live.write_text(kubeadms.replace("/var/lib/etcd", f"{tmp_path}/old"))
    guard.run("stop", "etcd", *BLIND, code=7)
    start = ["start", "etcd", "--skip-check=files,certificates,addresses,ports", *BLIND]
    moved = [f"--flag=data-dir={tmp_path}/new", f"--mount={tmp_path}/new:rw"]
    with untouched(guard):
        assert f"{tmp_path}/old/member does not exist" in guard.run(*start, code=2).json["error"]
        assert f"{tmp_path}/new/member does not exist" in guard.run(*start, *moved, code=2).json["error"]

    (tmp_path / "new/member").mkdir(parents=True)
    assert f"+    - --data-dir={tmp_path}/new" in guard.run(*start, *moved, code=7).json["diff"]
    guard.run("rollback", "etcd", code=0)
    assert f"--data-dir={tmp_path}/old" in live.read_text()


def test_status_says_that_a_pod_was_stopped_on_purpose(guard, live):
    guard.run("stop", "etcd", *BLIND, env={"SUDO_USER": "ada"}, code=7)
    [pod] = guard.run("status", *BLIND, code=0).json["static_pods"]
    assert (pod["stopped"]["user"], pod["drift"]) == ("ada", []) and "start" in pod["next_step"]
    assert "on purpose, by ada" in guard.run("status", "--offline", code=0).stdout
    guard.run("start", "etcd", *BLIND, code=7)
    assert guard.run("status", *BLIND, code=0).json["static_pods"][0]["stopped"] is None
