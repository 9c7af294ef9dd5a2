"""The files that release 0.2 added to the records open in every later release.

That release wrote tests/data/release-0.2 on a kubeadm node. Never change or regenerate it. kube-scheduler was
found, restarted, applied with the side file /mnt/policy.yaml, and applied again with a flag that was rolled
back. The last apply was killed during its trial. etcd-pod.fallbacks is from the node of tests/data/format-1.
"""

import pytest

from harness import DATA
from harness.revisions import POD, RECORDS, lay_sample, untouched

SCHEDULER = "kube-scheduler"


@pytest.fixture
def node(guard):
    lay_sample(guard, "release-0.2")
    return guard


def test_history_reads_the_authors_the_failure_and_the_trial(node):
    with untouched(node):
        result = node.run("history", SCHEDULER, "-o=json", code=0)
    revisions = result.json["revisions"]
    assert [(each["user"], each["cause"], each["outcome"]) for each in revisions] == [
        (None, "found", None), ("root", "restart", "ready"), ("admin", "apply", "ready"),
        ("admin", "apply", "rolled-back"), ("admin", "apply", "on-trial")]
    assert "open /absent: no such file" in revisions[3]["log"][-1] and "warning" not in result.stderr


def test_status_finds_the_trial_abandoned(node):
    [pod] = node.run("status", SCHEDULER, "--offline", "-o=json").json["static_pods"]
    assert (pod["revision"], pod["rollback_target"], pod["trial"]["abandoned"]) == (5, 3, True)


@pytest.mark.root
def test_rollback_puts_the_side_file_back(node, tmp_path):
    policy = tmp_path / "mnt/policy.yaml"
    policy.parent.mkdir()
    policy.write_text("level: 2\n")
    node.seeing(policy.parent, "/mnt").run("rollback", SCHEDULER, code=0)
    assert policy.read_text() == "level: 1\n"


def test_the_revision_that_was_fallen_back_from_is_known(guard):
    lay_sample(guard, "format-1")
    name = f"{RECORDS}/{POD}.fallbacks"
    rollback = ["rollback", POD, "--to-revision=7", "--dry-run"]
    assert "startup monitor" not in guard.run(*rollback, code=0).stderr
    (guard.resource_dir / name).write_bytes((DATA / "release-0.2/static-pod-resources" / name).read_bytes())
    assert "startup monitor" in guard.run(*rollback, code=0).stderr
