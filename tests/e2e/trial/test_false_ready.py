"""No kubelet has acted, and the old mirror pod is still Ready. That must never confirm a revision."""

import json
import signal
import time
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from harness import pods
from harness.mirrors import StaticPod
from harness.revisions import POD, live_revision, untouched

BRIEFLY = ["--wait-ready=2s", "--ready-for=0"]


@pytest.fixture
def plain(cluster, guard):
    """A manifest with no revision label is live and runs."""
    plain = StaticPod(cluster, guard)
    guard.run(*plain.plain_flags(script="sleep 1"), code=0)
    plain.replace_mirror()
    time.sleep(0.05)  # a file's ctime is taken from a clock that ticks only every few milliseconds
    return plain


def assert_only_a_new_mirror_pod_confirms(plain, guard, flags):
    assert guard.run(*flags, *BRIEFLY, "-o", "json", code=7).json["result"] == "unconfirmed"
    assert not plain.status()["confirmed"]
    plain.replace_mirror()
    guard.run(*flags, "--wait-ready", "--ready-for=0", code=0)


@pytest.mark.parametrize("comment", ["", "# and a comment\n"], ids=["same bytes", "same pod"])
@pytest.mark.parametrize("has_history", [True, False])
def test_hand_edit_that_is_then_installed(cluster, guard, comment, has_history):
    plain = StaticPod(cluster, guard)
    if has_history:
        guard.run(*plain.plain_flags(script="sleep 1"), code=0)
    plain.replace_mirror()
    time.sleep(0.05)
    plain.plain_flags(script="sleep 2")
    plain.path.write_bytes((guard.home / plain.path.name).read_bytes())
    assert_only_a_new_mirror_pod_confirms(plain, guard, plain.plain_flags(comment, script="sleep 2"))


def test_earlier_revision_copied_into_place(plain, guard):
    first = plain.path.read_bytes()
    guard.run(*plain.plain_flags(script="sleep 2"), code=0)
    plain.replace_mirror()
    time.sleep(0.05)
    plain.path.write_bytes(first)
    assert_only_a_new_mirror_pod_confirms(plain, guard, plain.plain_flags(script="sleep 1"))


def test_our_manifest_put_back_by_hand_after_another_ran(plain, guard):
    ours = plain.path.read_bytes()
    plain.path.write_bytes(ours.replace(b"sleep 1", b"sleep 2"))
    plain.replace_mirror()
    time.sleep(2.1)  # longer than a commit's own write may follow its record
    plain.path.write_bytes(ours)
    assert_only_a_new_mirror_pod_confirms(plain, guard, plain.plain_flags(script="sleep 1"))


@pytest.mark.parametrize("part, key, value", [
    ("container", "args", []), ("container", "env", []), ("container", "securityContext", {}),
    ("metadata", "annotations", {}), ("metadata", "annotations", {"empty": None}),
    ("spec", "nodeSelector", {})])
def test_empty_list_or_map_makes_a_new_pod(cluster, guard, part, key, value):
    plain = StaticPod(cluster, guard)
    flags, source = plain.plain_flags(), guard.home / plain.path.name
    manifest = yaml.safe_load(source.read_text())
    del manifest["metadata"]["annotations"]
    source.write_text(json.dumps(manifest))
    guard.run(*flags, code=0)
    plain.replace_mirror()

    (manifest["spec"]["containers"][0] if part == "container" else manifest[part])[key] = value
    source.write_text(json.dumps(manifest))
    assert_only_a_new_mirror_pod_confirms(plain, guard, flags)


@pytest.mark.parametrize("ahead", [3600, 4], ids=["an hour", "and the clock catches up"])
def test_mirror_pod_from_before_the_clock_was_set_back(plain, cluster, guard, ahead):
    seen = (datetime.now(timezone.utc) + timedelta(seconds=ahead)).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
    cluster.api.patch(cluster.path("pods", plain.mirror_name),
                      {"metadata": {"annotations": {"kubernetes.io/config.seen": seen}}})
    flags = plain.plain_flags(script="sleep 2")
    guard.run(*flags, "--offline", code=0)
    guard.run(*flags, "--wait-ready=5s", "--ready-for=0", code=7)
    assert_only_a_new_mirror_pod_confirms(plain, guard, flags)


@pytest.mark.parametrize("budget", ["1s", "30s"])
def test_budget_that_could_only_undo_a_good_change_is_refused(plain, guard, budget):
    flags = [*plain.plain_flags(script="sleep 2"), "--rollback=unconfirmed", "--ready-for=30s"]
    with untouched(guard):
        assert "--ready-for=30s" in guard.run(*flags, f"--wait-ready={budget}", code=2).last_line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_advice_after_an_interrupted_rollback_goes_no_further_back(cluster, guard, number):
    etcd = StaticPod(cluster, guard)
    etcd.install(1, 2, 3)
    etcd.replace_mirror(3, pods.running())
    rollback = guard.start("rollback", f"--pod={POD}", "--wait-ready")
    rollback.wait_for("^waiting")
    rollback.signal(number)
    result = rollback.wait()
    assert result.code == 128 + number and "run the command again" not in result.last_line

    advised = result.last_line.split("'")[1].split()
    etcd.replace_mirror(2)
    guard.run(*advised[1:], "--ready-for=0", code=0)
    assert live_revision(guard) == 2
