"""A manifest with its files is usable only if it can read what etcd holds, be it the new one or the old."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness import eventually
from harness.control_plane import ENCRYPTION, SLOW, encryption_with, new_key, set_flag

pytestmark = [pytest.mark.release_only, pytest.mark.long]

POD = "kube-apiserver"
# It lasts a little longer than a slow replacement of the server.
FAIL_SOON = ("--verify=false", "--wait-ready=90s", "--no-rehearse")


@pytest.fixture
def keys(plane):
    """Encryption is on with these keys, and a Secret has been written with the first."""
    if ENCRYPTION not in plane.text(POD):
        plane.assert_confirmed(plane.encrypting(), files={ENCRYPTION: encryption_with(new_key("first"))})
    config = yaml.safe_load(plane.lab.path(ENCRYPTION).read_text())
    keys = config["resources"][0]["providers"][0]["aescbc"]["keys"]
    plane.add_secret(f"with-{keys[0]['name']}")
    assert plane.key_of(f"with-{keys[0]['name']}") == keys[0]["name"]
    return keys


def apply_while(plane, act, manifest, keys, code, flags=FAIL_SOON):
    """Applies a change, and acts as soon as its server writes with the first key."""
    def has_new_key():
        plane.lab.kubectl("delete", "--ignore-not-found", "secret/during")
        plane.lab.kubectl("create", "secret", "generic", "during", "--from-literal=value=during")
        return plane.key_of("during") == keys[0]["name"]

    with ThreadPoolExecutor(1) as thread:
        files = {ENCRYPTION: encryption_with(*keys)}
        run = thread.submit(plane.apply, manifest, *flags, code=code, files=files)
        eventually(has_new_key, SLOW, interval=2)
        plane.secrets.append("during")
        act()
        return run.result()


def test_change_that_has_encrypted_a_secret_stays_although_its_trial_fails(plane):
    assert ENCRYPTION not in plane.text(POD), "this test must be the lab's first"
    result = apply_while(plane, lambda: None, plane.encrypting(), [new_key("first")], code=7)

    assert "cannot decrypt /registry/secrets/" in result.json["error"], result
    assert ENCRYPTION in plane.text(POD)
    plane.assert_works()
    assert "not safe" in plane.guard.run("rollback", POD, "--dry-run", code=0).stderr


def test_key_of_31_bytes_goes_back_with_the_manifest(plane, keys):
    """After the test above, that is a manifest which has failed, since the last good one has no key."""
    files = {ENCRYPTION: encryption_with(new_key("short", size=31), *keys)}
    assert "31 bytes" in plane.apply(plane.encrypting(), code=2, files=files).stderr

    plane.assert_undone(plane.encrypting(), r"\b31\b", files=files)
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(*keys)


def test_key_that_is_in_use_is_not_dropped(plane, keys):
    in_use = keys[0]["name"]
    for key in (new_key(in_use), new_key("other")):
        files = {ENCRYPTION: encryption_with(key)}
        assert f"aescbc key {in_use}" in plane.apply(plane.encrypting(), code=2, files=files).stderr
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(*keys)

    plane.assert_undone(plane.encrypting(), "api-secrets.*no matching key", files=files)
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(*keys)


def test_key_that_has_been_used_stays_while_the_manifest_goes_back(plane, keys):
    good, keys = plane.text(POD), [new_key("used"), *keys]
    apply_while(plane, lambda: None, set_flag(plane.encrypting(), "v", 1), keys, code=8)

    assert plane.text(POD) == good
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(*keys)
    plane.assert_works()


def test_key_that_is_first_used_after_the_rollback_comes_back(plane, keys):
    good, keys = plane.text(POD), [new_key("late"), *keys]

    def write_after_the_rollback():
        # The failed server goes on serving for a while after it is told to stop.
        plane.lab.kubectl("delete", "secret/during")
        eventually(lambda: plane.text(POD) == good, SLOW, interval=0.5)
        plane.add_secret("during")
        assert plane.key_of("during") == "late"

    manifest = set_flag(plane.encrypting(), "shutdown-delay-duration", "20s")
    result = apply_while(plane, write_after_the_rollback, manifest, keys, code=7)

    assert "live again" in result.json["error"], result
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(*keys)
    plane.assert_works()


def test_key_that_may_have_been_used_is_not_undone_at_boot(plane, keys):
    keys = [new_key("boot"), *keys]
    apply_while(plane, lambda: plane.lab.reboot(before_kubelet=(plane.guard.binary, "resume", "--boot")),
                plane.encrypting(), keys, code=None, flags=("--ready-for=2m", "--no-rehearse"))
    on_trial = plane.text(POD)

    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(*keys)
    assert "ready" in plane.guard.run("resume", code=0, timeout=SLOW).stderr
    assert plane.text(POD) == on_trial
    plane.assert_works()
