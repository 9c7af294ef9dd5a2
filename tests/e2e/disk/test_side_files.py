"""Side files that two pods share, that someone edits, or that hold keys."""

import re
from pathlib import Path

import pytest

from harness.revisions import plain_manifest

KEYS = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n# key {}\n"


@pytest.fixture
def path(guard, tmp_path):
    for pod in ("one", "two"):
        (guard.manifest_dir / f"{pod}.yaml").write_text(manifest(pod, "theirs"))
    (tmp_path / "host").mkdir()
    return tmp_path / "host/policy.yaml"


def manifest(pod, version):
    return plain_manifest(version).replace("name: etcd", f"name: {pod}")


def apply(guard, pod, version, path, content=None, code=7):
    """With no content, the file is its own source. With no kubelet, a change ends unconfirmed."""
    source = path if content is None else guard.home / "source"
    if content is not None:
        source.write_text(content)
    (guard.home / "new.yaml").write_text(manifest(pod, version))
    return guard.run("apply", "new.yaml", f"--file={path}={source}", "--offline", "--settle=0", "-o=json",
                     code=code)


def roll_back(guard, pod):
    return guard.run("rollback", pod, code=0)


def drift(guard):
    pods = guard.run("status", "--offline", "-o=json").json["static_pods"]
    return {pod["pod"]: pod["drift"] for pod in pods if pod["drift"]}


@pytest.mark.parametrize("before", [None, "old"], ids=["deleted", "changed"])
@pytest.mark.parametrize("second", ["new", "newer"])
def test_rollback_leaves_what_another_live_pod_has(guard, path, before, second):
    if before:
        path.write_text(before)
    apply(guard, "one", 1, path, "new")
    apply(guard, "two", 1, path, second)
    assert drift(guard) == {}

    assert "the live revision of two has it too" in roll_back(guard, "one").stderr
    assert (guard.manifest_dir / "one.yaml").read_text() == manifest("one", "theirs")
    assert path.read_text() == second and drift(guard) == {}


def test_rollback_gives_another_pod_its_file_back(guard, path):
    apply(guard, "two", 1, path, "good")
    apply(guard, "one", 1, path, "bad")
    roll_back(guard, "one")
    assert path.read_text() == "good"


def test_pod_without_a_manifest_holds_nothing(guard, path):
    for pod in ("one", "two"):
        apply(guard, pod, 1, path, "new")
    (guard.manifest_dir / "two.yaml").unlink()
    roll_back(guard, "one")
    assert not path.exists()


@pytest.mark.parametrize("harm, word", [(lambda path: path.write_text("edited"), "edited"),
                                        (Path.unlink, "missing"),
                                        (lambda path: path.unlink() or path.mkdir(), "unreadable")])
def test_status_names_a_file_that_is_not_as_installed(guard, path, harm, word):
    apply(guard, "one", 1, path, "new")
    assert "intact" in guard.run("status", "one", "--offline", code=0).stdout
    harm(path)
    shown = guard.run("status", "one", "--offline", code=1).stdout
    assert f"{path}: {word}" in shown and "intact" not in shown
    assert drift(guard) == {"one": [str(path)]}


def test_rollback_undoes_an_edit_in_place(guard, path):
    apply(guard, "one", 1, path, "good")
    path.write_text("bad")
    apply(guard, "one", 2, path)
    assert path.read_text() == "bad" and drift(guard) == {}
    roll_back(guard, "one")
    assert path.read_text() == "good"


def test_retry_with_another_file_leaves_the_failed_attempt_in_the_history(guard, path):
    apply(guard, "one", 1, path, "typo")
    roll_back(guard, "one")
    assert apply(guard, "one", 1, path, "right").json["revision"] == 3
    assert re.search(r"^\W*2 .*rolled-back", guard.run("history", "one", code=0).stdout, re.MULTILINE)
    guard.run("rollback", "one", "--to-revision=2", code=0)
    assert path.read_text() == "typo"


def test_replaced_keys_outlive_their_revision(guard, path):
    apply(guard, "one", 1, path, KEYS.format("first"))
    copy = Path(re.search(r"keeps them as (\S+)", apply(guard, "one", 2, path, KEYS.format(2)).stderr)[1])
    apply(guard, "one", 3, path, KEYS.format(3))
    guard.run("prune", "--pod=one", "--keep=0", code=0)
    assert not (guard.resource_dir / "one-2").exists()
    assert copy.read_text() == KEYS.format("first") and copy.stat().st_mode & 0o777 == 0o600
