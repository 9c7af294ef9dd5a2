"""A manifest with its files is usable only if it can read what etcd holds, be it the new one or the old."""

import pytest

from harness.control_plane import ENCRYPTION, encryption_with, new_key

pytestmark = [pytest.mark.release_only, pytest.mark.long]


@pytest.fixture
def key(plane):
    """Encryption is on, and a Secret has been written with this key."""
    key = new_key("first")
    plane.assert_confirmed(plane.encrypting(), files={ENCRYPTION: encryption_with(key)})
    plane.add_secret("encrypted")
    assert plane.key_of("encrypted") == "first"
    return key


def test_change_that_has_encrypted_a_secret_stays_although_its_trial_fails(plane):
    write_and_fail = (f"--verify=cd /etc/kubernetes; grep -qr {ENCRYPTION} manifests || exit 0; "
                      "kubectl --kubeconfig=admin.conf create secret generic during-$$; false")
    result = plane.apply(plane.encrypting(), write_and_fail, "--wait-ready=3m", code=7,
                         files={ENCRYPTION: encryption_with(new_key("first"))})

    assert "encrypt" in result.json["reason"].lower(), result
    assert ENCRYPTION in plane.text("kube-apiserver")
    plane.assert_works()
    names = plane.lab.kubectl("get", "secrets", "-ojsonpath={.items[*].metadata.name}").stdout.split()
    assert "first" in {plane.key_of(name) for name in names}


def test_key_of_31_bytes_goes_back_with_the_manifest(plane, key):
    bad = encryption_with(new_key("short", size=31), key)
    plane.assert_undone(plane.encrypting(), r"\b31\b", files={ENCRYPTION: bad})
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(key)


def test_key_that_is_in_use_is_not_dropped(plane, key):
    files = {ENCRYPTION: encryption_with(new_key("second"))}
    assert "first" in plane.apply(plane.encrypting(), code=2, files=files).stderr
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(key)

    plane.assert_undone(plane.encrypting(), "first|api-secrets", files=files)
    assert plane.lab.path(ENCRYPTION).read_text() == encryption_with(key)
