"""Rehearsals on a control plane that is changed, broken or rebooted. Each test leaves it working."""

import json

import pytest

from harness import consistently, eventually, rehearsal
from harness.rehearsal import PREFIX, SETTINGS, Change
from harness.selfhosted import PROGRAMS, RECOVERY

pytestmark = [pytest.mark.release_only, pytest.mark.long]

API = "kube-apiserver"
KEYS = f"--encryption-provider-config={SETTINGS}/keys.yaml"
SLOW = 600  # seconds


def test_the_kubelet_starts_no_rehearsal_after_a_reboot(selfhosted, guard, tmp_path):
    no_rbac = Change(selfhosted, tmp_path, API, "--authorization-mode=Node", without=["authorization-mode"])
    no_rbac.start(guard)
    eventually(lambda: len(rehearsal.processes(selfhosted)) == 2, rehearsal.SLOW)
    selfhosted.reboot()
    assert set(rehearsal.pods(selfhosted)) == {"etcd", API}

    def logs():
        return set(selfhosted.path("/var/log/pods").glob(f"{PREFIX}_*/*/[1-9]*.log"))

    selfhosted.await_ready()
    consistently(lambda: not rehearsal.processes(selfhosted) and not logs(), 15, interval=1)
    assert not selfhosted.run("find", "/run", "-maxdepth", "1", "-name", f"{PREFIX}*").stdout
    assert {pod["pod"] for pod in guard.run("status", "-o", "json").json["static_pods"]} == set(PROGRAMS)

    guard.run("resume", code=0)
    assert not rehearsal.pods(selfhosted)
    eventually(lambda: not rehearsal.traces(selfhosted), interval=1)


def test_with_no_image_of_etcd_only_the_flags_are_rehearsed(selfhosted, guard, tmp_path):
    image = selfhosted.manifest("etcd")["spec"]["containers"][0]["image"]
    images = ["ctr", "--namespace=k8s.io", "images"]
    selfhosted.run(*images, "tag", image, "localhost/kept:1")
    selfhosted.run(*images, "remove", image)
    try:
        result = Change(selfhosted, tmp_path, API, "--authorization-mode=RBCA").rehearse(guard)
    finally:
        selfhosted.run(*images, "tag", "localhost/kept:1", image)
    assert result.code == 130 and f"etcd's image {image} is not on this node" in result.stderr, result


def create_secret(selfhosted, namespace, name, size):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": namespace, "name": name},
              "stringData": {"data": "x" * size}}
    selfhosted.kubectl("create", "--filename=-", input=json.dumps(secret))


def test_a_key_that_only_the_last_secret_needs_is_missed_by_a_restart(selfhosted, guard, tmp_path):
    """The Secrets before it are more than the trial lists, and more than the rehearsal reads in order."""
    def use_keys(*names):
        change = Change(selfhosted, tmp_path, API, KEYS, without=["encryption-provider-config"],
                        files={"keys.yaml": rehearsal.encryption(*names)})
        result = guard.run(*change.arguments(), "--settle=0", "--ready-for=1s", code=0, timeout=SLOW)
        assert "api-secrets" in result.stderr.partition("rehearsed: ")[2].splitlines()[0]

    selfhosted.path(SETTINGS).mkdir(exist_ok=True)
    use_keys("old")
    selfhosted.kubectl("create", "namespace", "zoo")
    create_secret(selfhosted, "zoo", "forgotten", 10)
    use_keys("new", "old")
    for number in range(24):
        create_secret(selfhosted, "default", f"large-{number}", 500_000)

    keys = selfhosted.path(f"{SETTINGS}/keys.yaml")
    both = keys.read_text()
    keys.write_text(json.dumps(rehearsal.encryption("new")))
    try:
        checked = guard.run("restart", API, code=2, timeout=SLOW)
        rehearsed = guard.run("restart", API, "--skip-check=encryption", code=2, timeout=SLOW)
    finally:
        keys.write_text(both)
    for result, check in [(checked, "check encryption"), (rehearsed, "api-secrets")]:
        assert "/registry/secrets/zoo/forgotten" in result.last_line and check in result.last_line
    selfhosted.kubectl("--namespace=zoo", "get", "secret", "forgotten")


@pytest.mark.parametrize("broken, pod, flag", [
    (API, API, "--authorization-mode=RBCA"),
    ("etcd", API, "--authorization-mode=RBCA"),
    ("etcd", "etcd", "--heartbeat-interval=900"),
])
def test_a_repair_has_at_most_its_flags_rehearsed(selfhosted, guard, tmp_path, broken, pod, flag):
    """With no etcd, the kubelet may be held up by a mirror pod, and start no rehearsal at all."""
    good = (selfhosted.manifests / f"{broken}.yaml").read_text()
    change = Change(selfhosted, tmp_path, pod, flag)
    selfhosted.write_manifest(broken, selfhosted.with_flags(broken, "--no-such-flag"))
    try:
        eventually(lambda: not selfhosted.serving, RECOVERY, interval=1)
        result = change.rehearse(guard, "--offline")
    finally:
        selfhosted.write_manifest(broken, good)
        selfhosted.await_ready()
    assert result.code == 130, result
    assert "accepts its flags" in result.stderr or "the kubelet did not start" in result.stderr, result
