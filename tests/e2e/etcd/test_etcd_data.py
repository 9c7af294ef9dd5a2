"""No change or rollback harms the data of a real etcd. With no kubelet, each change ends unconfirmed."""

import base64
import json
import os
import shutil
import stat
import subprocess

import pytest
import yaml

from harness.control_plane import encryption_with, new_key
from harness.etcd import manifest_of, program
from harness.process import run

# The manifests have only the flags that matter here.
NODE_CHECKS = ("flags", "host-paths", "files", "etcd-data", "addresses", "ports", "local-clients",
               "certificates", "certificate-trust", "encryption-config")
LIVE, REFUSED = 7, 2


class Node:
    def __init__(self, guard, member):
        self.guard, self.member = guard, member
        guard.manifest_dir = member.manifests
        self.config = member.mounts["/data"] / "encryption.yaml"

    def apply(self, manifest, *flags, code):
        (self.guard.home / "new.yaml").write_text(manifest)
        return self.guard.run("apply", "new.yaml", "--offline", "--settle=0", *flags,
                              *(f"--skip-check={name}" for name in NODE_CHECKS), code=code)

    def change_etcd(self, *flags, code, image="localhost/etcd:3.5.16", **changes):
        changed = self.member.flags | {name.replace("_", "-"): value for name, value in changes.items()}
        return self.apply(manifest_of("etcd", changed, self.member.mounts, image), *flags, code=code)

    def encrypt(self, config, *flags, code):
        """With no configuration, it turns encryption off."""
        server = dict(self.member.api_flags)
        if config:
            server["encryption-provider-config"] = "/data/encryption.yaml"
            (self.guard.home / "config").write_bytes(config if isinstance(config, bytes) else config.encode())
            flags += (f"--file={self.config}={self.guard.home}/config",)
        return self.apply(manifest_of("kube-apiserver", server, self.member.mounts), *flags, code=code)

    def store(self, path, key=None):
        """Stores an object as kube-apiserver would."""
        value = b"k8s\0\n\x0c\n\x02v1\x12\x06Secret\x12\x00"
        if key:
            vector = os.urandom(16)
            cipher = ["openssl", "enc", "-aes-256-cbc", "-K", base64.b64decode(key["secret"]).hex()]
            value = (f"k8s:enc:aescbc:v1:{key['name']}:".encode() + vector
                     + subprocess.check_output([*cipher, "-iv", vector.hex()], input=value))
        (self.guard.home / "value").write_bytes(value)
        stored = run([self.guard.binary.parent / "tests/e2e/etcd/driver", "put", self.member.manifests,
                      f"/registry/{path}", self.guard.home / "value"])
        assert stored.code == 0, stored

    def roll_back(self, pod="kube-apiserver"):
        return self.guard.run("rollback", pod, code=0).stderr


@pytest.fixture
def node(etcd, guard):
    return Node(guard, *etcd.start(1))


def test_change_must_read_what_etcd_holds(node):
    first, second = new_key("first"), new_key("second")
    only_first = yaml.safe_load(encryption_with(first))
    del only_first["resources"][0]["providers"][1]
    node.store("secrets/default/plain")
    assert "default/plain, which was written with no" in node.encrypt(json.dumps(only_first), code=2).stderr
    assert not node.config.exists()

    node.encrypt(encryption_with(first), code=LIVE)
    node.store("secrets/default/plain", first)
    dropped = encryption_with(second)
    for config in (None, dropped, encryption_with(new_key("first")), dropped.replace("\n", "\r\n"),
                   dropped.encode("utf-8-sig"), dropped.encode("utf-16"),
                   encryption_with(first).replace("secrets", "configmaps")):
        assert "with the aescbc key first" in node.encrypt(config, code=REFUSED).stderr

    # What nobody can read is no fault of a change.
    node.store("secrets/default/lost", new_key("lost"))
    assert "like the live one" in node.encrypt(json.dumps(only_first), code=LIVE).stderr
    node.encrypt(dropped, "--skip-check=encryption", code=LIVE)


def test_key_that_was_dropped_by_an_edit_in_place_is_missed_before_a_restart(node):
    first = new_key("first")
    node.encrypt(encryption_with(first), code=LIVE)
    node.store("secrets/default/a", first)
    node.config.write_text(encryption_with(new_key("second")))
    result = node.guard.run("restart", "kube-apiserver", "--offline", "--settle=0",
                            *(f"--skip-check={name}" for name in NODE_CHECKS), code=REFUSED)
    assert "with the aescbc key first" in result.stderr


def test_rollback_takes_keys_back_unless_they_are_needed(node):
    first, second = new_key("first"), new_key("second")
    node.encrypt(encryption_with(first), code=LIVE)
    node.store("secrets/default/a", first)

    node.encrypt(encryption_with(second, first), code=LIVE)
    assert "not safe" not in node.roll_back()
    assert node.config.read_text() == encryption_with(first)

    node.encrypt(encryption_with(second, first), code=LIVE)
    node.store("secrets/default/b", second)
    assert "does not go back" in node.roll_back()
    assert node.config.read_text() == encryption_with(second, first)

    assert "not safe, since the earlier kube-apiserver cannot decrypt /registry/secrets/" in node.roll_back()
    assert "encryption" not in (node.member.manifests / "kube-apiserver.yaml").read_text()
    assert node.config.read_text() == encryption_with(second, first)


@pytest.mark.parametrize("make, goes_back", [
    (lambda first: encryption_with(new_key("second"), first), False),
    (lambda first: encryption_with(first, new_key("second")), True),
    (lambda first: encryption_with(new_key("short", 31), first), True),
    (lambda first: "kind: EncryptionConfiguration\nresources: [", True),
], ids=["may have been used", "only reads", "31 bytes", "no YAML"])
def test_keys_when_etcd_cannot_be_asked(etcd, guard, make, goes_back):
    node, first = Node(guard, etcd.new_member("cp1")), new_key("first")
    node.member.write_manifests()
    config = make(first)
    node.encrypt(encryption_with(first), code=LIVE)
    node.encrypt(config, "--skip-check=encryption", code=LIVE)

    assert "not safe" not in node.roll_back()
    assert node.config.read_text() == (encryption_with(first) if goes_back else config)
    assert "etcd could not be asked" in node.roll_back()


def test_snapshot_before_another_image_or_data_directory(node):
    snapshots = node.guard.resource_dir / ".installer-guard/etcd-snapshots"
    node.store("secrets/default/precious")
    node.change_etcd(snapshot_count=9999, code=LIVE)
    node.change_etcd("--dry-run", image="localhost/etcd:3.5.17", code=0)
    assert not snapshots.exists()

    node.change_etcd(image="localhost/etcd:3.5.17", code=LIVE)
    node.change_etcd(image="localhost/etcd:3.5.18", code=LIVE)
    moved = node.change_etcd(image="localhost/etcd:3.5.18", data_dir="/data/b", code=LIVE)
    assert "etcd.3.db" in moved.stderr
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in snapshots.iterdir()} == {
        "etcd.2.db": 0o600, "etcd.3.db": 0o600}

    node.member.stop()
    assert "no snapshot" in node.change_etcd(image="localhost/etcd:3.5.19", code=LIVE).stderr
    tool = "etcdctl" if os.environ.get("LAB_ETCD") == "3.4" else "etcdutl"
    restored = run([program(tool), "snapshot", "restore", snapshots / "etcd.3.db",
                    f"--data-dir={node.member.mounts['/data']}/restored"])
    assert restored.code == 0, restored
    node.member.start(data_dir="/data/restored")
    node.member.await_serving()
    assert "precious" in node.member.etcdctl("get", "/registry/", "--prefix", "--keys-only").stdout


@pytest.mark.root
@pytest.mark.release_only
def test_no_snapshot_on_a_disk_that_is_short(node):
    fill = 'mount -t tmpfs -o size=64m none "$0" && fallocate -l 56m "$0/filler" && exec "$@"'
    node.guard = node.guard.under("unshare", "--mount", "sh", "-c", fill, node.guard.resource_dir)
    assert "would leave less than 15%" in node.change_etcd(image="localhost/etcd:3.5.17", code=LIVE).stderr


def test_rollback_to_data_that_has_moved_warns(node):
    node.member.stop()
    (node.member.mounts["/data"] / "etcd").rename(node.member.mounts["/data"] / "moved")
    node.change_etcd(data_dir="/data/moved", code=LIVE)
    assert "would start empty" in node.roll_back("etcd")


def test_rollback_to_an_old_copy_of_the_data_warns(node):
    node.member.stop()
    shutil.copytree(node.member.mounts["/data"] / "etcd", node.member.mounts["/data"] / "copied")
    node.change_etcd(data_dir="/data/copied", code=LIVE)
    assert "would start from the copy" in node.roll_back("etcd")


def test_rollback_of_the_last_member_to_an_earlier_release_warns(node):
    node.change_etcd("--allow-downgrade", image="localhost/etcd:3.4.23", code=LIVE)
    node.change_etcd(code=LIVE)
    result = node.guard.run("rollback", "etcd", "--allow-downgrade", code=0)
    assert "the earlier one may refuse its data" in result.stderr


@pytest.mark.release_only
def test_force_new_cluster_only_once_the_others_are_gone(etcd, guard):
    cp1, cp2, cp3 = etcd.start(3)
    node = Node(guard, cp1)
    for stopped in (None, cp1):
        if stopped:
            stopped.stop()
            cp2.await_serving()
        refusal = node.change_etcd("--skip-check=preflight", force_new_cluster="true", code=REFUSED).stderr
        assert "healthy members cp2" in refusal and "--skip-check etcd-force-new-cluster" in refusal
    node.change_etcd(force_new_cluster="false", code=LIVE)

    cp3.stop()
    node.change_etcd(force_new_cluster="true", code=LIVE)
    node.change_etcd(code=LIVE)
    cp3.start()
    cp3.await_serving()
    assert "not safe, since the earlier etcd's --force-new-cluster" in node.roll_back("etcd")


def test_force_new_cluster_is_no_repair_while_an_api_server_serves(etcd, guard, cluster):
    node = Node(guard, etcd.new_member("cp1"))
    node.member.write_manifests()
    (guard.home / "new.yaml").write_text(
        manifest_of("etcd", node.member.flags | {"force-new-cluster": "true"}, node.member.mounts))
    assert "that serve the API" in guard.run("apply", "new.yaml", "--skip-check=preflight", code=2).stderr
    assert "cannot see whether" in node.change_etcd(force_new_cluster="true", code=LIVE).stderr
