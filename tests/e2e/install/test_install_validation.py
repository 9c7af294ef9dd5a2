"""How `install`, `rollback` and `status` use the validator. test_lint.py has the findings themselves."""

import json

import pytest

from harness.revisions import POD, Revision, install_plain, static_pod, untouched
from harness.variations import MANIFESTS

GOOD = (MANIFESTS / "kubeadm/etcd.yaml").read_text()
DROPPED = GOOD.replace("scheme: HTTP", "scheme: http", 1)
WITH_ACCOUNT = static_pod(serviceAccountName="etcd")


def live(guard):
    return guard.manifest_dir / "etcd.yaml"


def with_uid(uid, text=GOOD):
    return text.replace("metadata:\n", f"metadata:\n  uid: {uid}\n", 1)


def status(guard):
    [pod] = guard.run("status", "-o=json").json["static_pods"]
    return pod


@pytest.mark.release_only
def test_no_sample_that_the_kubelet_drops_is_installed(guard):
    with untouched(guard):
        for sample in (MANIFESTS / "dropped").iterdir():
            result = guard.run("install", f"--manifest={sample}", "--offline", "--node=lab-node", code=2)
            assert f"{sample}: line " in result.last_line


@pytest.mark.parametrize("sample", sorted(MANIFESTS.glob("accepted/*")), ids=lambda path: path.stem)
def test_what_the_kubelet_loads_is_installed_and_can_return(guard, sample):
    install_plain(guard, sample.read_text())
    live(guard).write_text("broken: [")
    guard.run("rollback", "etcd", code=0)
    assert live(guard).read_text() == sample.read_text()


def test_refusal_gives_every_finding_once(guard):
    text = DROPPED.replace("cpu: 100m", "cpu: lots").replace("hostNetwork", "hostNetwrok")
    with untouched(guard):
        result = install_plain(guard, text, code=2)
    for field in ("httpGet.scheme", "requests.cpu", "hostNetwrok"):
        assert result.stderr.count(field) == 1
    assert "--skip-validation" in result.last_line


def test_skip_validation_installs_with_a_warning_and_the_revision_can_return(guard):
    wrong_type = DROPPED.replace("hostNetwork: true", "hostNetwork: [a?b]")
    assert "warning: " in install_plain(guard, wrong_type, "--skip-validation").stderr
    install_plain(guard, GOOD)
    guard.run("rollback", "etcd", "--to-revision=1", code=0)
    assert live(guard).read_text() == wrong_type


@pytest.mark.parametrize("text", ["a: [", GOOD.replace("kind: Pod", "kind: Job"),
                                  GOOD.replace("containers:", "container:")], ids=["YAML", "kind", "spec"])
def test_skip_validation_still_needs_a_pod(guard, text):
    with untouched(guard):
        assert "--skip-validation" not in install_plain(guard, text, "--skip-validation", code=2).last_line


def test_kubelet_version_decides(guard):
    install_plain(guard, json.dumps(WITH_ACCOUNT), code=2)
    assert "1.34" in install_plain(guard, json.dumps(WITH_ACCOUNT), "--kubelet-version=1.33").stderr


def test_uid_must_change_with_the_pod(guard):
    changed = GOOD.replace("cpu: 100m", "cpu: 200m")
    install_plain(guard, with_uid("a"))
    install_plain(guard, with_uid("a") + "# a comment\n")
    with untouched(guard):
        for flags in ([], ["--dry-run"], ["--settle=1h", "--timeout=2h"]):
            result = install_plain(guard, with_uid("a", changed), *flags, code=2)
            assert "line 4: metadata.uid" in result.last_line
    install_plain(guard, with_uid("b", changed))
    assert "metadata.uid" in install_plain(guard, with_uid("b"), "--skip-validation").stderr
    assert live(guard).read_text() == with_uid("b")


def test_operators_revision_is_held_to_the_rules_unless_they_are_skipped(cluster, guard):
    revision = Revision(7, secondary={"pod.yaml": static_pod(revision=7, restartPolicy="always")})
    with untouched(guard):
        result = revision.publish(cluster).install(guard, code=1)
    assert f"{POD}-7: key pod.yaml: line " in result.last_line and "did you mean Always" in result.last_line
    revision.install(guard, "--skip-validation")


def test_operators_revision_is_not_refused_for_a_version_that_is_only_assumed(cluster, guard):
    revision = Revision(7, secondary={"monitor-pod.yaml": WITH_ACCOUNT}).publish(cluster)
    revision.install(guard, "--kubelet-version=1.34", code=1)
    assert revision.install(guard).stderr.count("serviceAccountName") == 1


def test_status_says_why_the_kubelet_drops_the_live_manifest(guard):
    live(guard).write_text(DROPPED)
    assert "livenessProbe.httpGet.scheme" in status(guard)["dropped"]
    assert "did you mean HTTP?" in guard.run("status").stdout
    live(guard).write_text(GOOD)
    assert status(guard)["dropped"] is None


@pytest.mark.parametrize("other, is_duplicate", [
    (GOOD + "---\nkind: Secret\n", True),
    (GOOD.replace("  name: etcd\n  namespace", "  name: a\n  name: etcd\n  namespace"), True),
    (GOOD + "metadata: {name: other}\n", False), (DROPPED, False),
], ids=["second document", "repeated key", "renamed by a repeated key", "dropped"])
def test_duplicates_are_those_that_the_kubelet_sees(guard, other, is_duplicate):
    live(guard).write_text(GOOD)
    (guard.manifest_dir / "etcd.bak").write_text(other)
    assert bool(status(guard)["duplicates"]) == is_duplicate
