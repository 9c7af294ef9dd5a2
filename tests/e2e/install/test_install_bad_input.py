"""Bad input to install gets an error that names it, and the node stays untouched."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import faults, rule
from harness.proxy import HttpProxy
from harness.revisions import (POD, Revision, cert_dir, differing, revisions_on_disk, static_pod, tree,
                               untouched)

READER = [rule("list", "pods"), rule("get", "configmaps secrets")]


@pytest.fixture
def node(guard):
    """A node where revision 6 is live, and on which nothing may change."""
    Revision(6).install_as_go(guard)
    with untouched(guard):
        yield guard


def assert_names(result, *words):
    assert [word for word in words if word not in result.last_line] == [], result


@pytest.mark.parametrize("kind, name", [("configmaps", "gone-7"), ("secrets", "gone-7"),
                                        ("cert_configmaps", "gone"), ("cert_secrets", "gone")])
def test_missing_required_object(cluster, node, kind, name):
    revision = Revision(7, **{kind: {"there": {"k": "v"}, "gone": None}}).publish(cluster)
    result = revision.install(node, "--timeout=1h", "-o=json", code=1)
    assert_names(result, f"{cluster.namespace}/{name}", "Secret" if "secrets" in kind else "ConfigMap")
    assert (result.json["result"], result.json["revision"]) == ("failed", 7)


def test_missing_pod_configmap_even_if_optional(cluster, node):
    assert_names(Revision(7, optional={POD}).install(node, code=1), f"{POD}-7")


def test_no_pod_yaml(cluster, node):
    cluster.add_configmap(f"{POD}-7", {"pod.yml": json.dumps(static_pod())})
    assert_names(Revision(7).install(node, code=1), f"{POD}-7", "pod.yaml")


NOT_A_POD = {
    "empty": "",
    "cut short": json.dumps(static_pod())[:-20],
    "a list": "- a\n- b\n",
    "a Deployment": static_pod() | {"kind": "Deployment"},
    "another version": static_pod() | {"apiVersion": "v2"},
    "no name": static_pod() | {"metadata": {}},
    "no containers": static_pod(containers=[]),
    "a field of the wrong type": static_pod(hostNetwork="yes"),
    "a label that substitution makes a number": "apiVersion: v1\nkind: Pod\nmetadata:\n  name: etcd\n"
    "  labels: {revision: REVISION}\nspec:\n  containers: [{name: a, image: b}]\n",
}


@pytest.mark.parametrize("key", ["pod.yaml", "monitor-pod.yaml"])
@pytest.mark.parametrize("fault", NOT_A_POD)
def test_manifest_that_is_no_v1_pod(cluster, node, key, fault):
    revision = Revision(7, secondary={"good-pod.yaml": static_pod("good"), key: NOT_A_POD[fault]})
    assert_names(revision.publish(cluster).install(node, code=1), f"{POD}-7", f"key {key}")


def test_two_keys_for_one_file_name(cluster, node):
    revision = Revision(7, secondary={f"{POD}.yaml": static_pod()}).publish(cluster)
    assert_names(revision.install(node, code=1), f"{POD}-7", " pod.yaml", f"{POD}.yaml")


@pytest.mark.parametrize("fields, culprit", [
    *[({"data": {key: "v"}}, key) for key in ("../../../../escape", "a/b", "..", ".", "k" * 256)],
    ({"data": {"": "v"}}, "key"),
    ({"data": {"twice": "v"}, "binaryData": {"twice": "dg=="}}, "twice"),
    ({"binaryData": {"garbled": "!!!"}}, "garbled"),
    ({"data": {"nested": {}}}, "nested"),
], ids=lambda value: str(value)[:30])
def test_key_that_a_real_server_would_not_store(cluster, node, fields, culprit):
    def forged(link):
        link.begin(200, faults.JSON)
        link.send(json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "config-7"},
                              **fields}).encode())
        link.end()

    revision = Revision(7, configmaps={"config": {}}).publish(cluster)
    with HttpProxy(cluster.server) as proxy:
        proxy.choose = lambda link: forged if link.path.endswith("/config-7") else faults.relay
        kubeconfig = cluster.write_kubeconfig({"token": cluster.add_account(READER).token}, server=proxy.url)
        result = revision.install(node, f"--kubeconfig={kubeconfig}", "--timeout=10s", code=1)
    assert_names(result, "config-7", culprit)


@pytest.mark.parametrize("flag", ["--pod=../etcd-pod", "--pod=.hidden", "--pod=", "--configmaps=../config",
                                  "--optional-secrets=a/b", "--cert-secrets=..", "--secrets=a?watch=1",
                                  "--optional-cert-configmaps=.", "--revision=../7", "--revision=-1",
                                  "--revision=99999999999999999999", "--resource-dir=", "--offline"])
def test_bad_flag(cluster, node, flag):
    result = Revision(7).install(node, f"--cert-dir={cert_dir(node)}", flag, code=2)
    assert_names(result, flag.partition("=")[0])


@pytest.mark.parametrize("given, missing", [(f"--pod={POD}", "--revision"), ("--revision=7", "--pod")])
def test_missing_flag(cluster, node, given, missing):
    assert_names(node.run("install", given, code=2), missing)


@pytest.mark.parametrize("flag", ["--node=mistyped", "--namespace=mistyped"])
def test_mistyped_node_or_namespace(cluster, node, flag):
    assert_names(Revision(7).publish(cluster).install(node, flag, code=2), "mistyped")


def test_forbidden_optional_object_is_not_taken_for_absent(cluster, node):
    account = cluster.add_account([rule("list", "pods"), rule("get", "configmaps")])
    result = Revision(7).publish(cluster).install(node, "--optional-secrets=keys", "--timeout=1h",
                                                  f"--kubeconfig={account.kubeconfig}", code=5)
    assert_names(result, "get", "secrets", "keys-7")


def test_rejected_token(cluster, node):
    kubeconfig = cluster.write_kubeconfig({"token": "expired"})
    Revision(7).publish(cluster).install(node, f"--kubeconfig={kubeconfig}", "--timeout=1h", code=5)


def test_lock_file_in_a_missing_directory(cluster, node, tmp_path):
    lock = tmp_path / "missing/lock"
    result = Revision(7).publish(cluster).install(node, f"--pod-manifests-lock-file={lock}", code=1)
    assert_names(result, str(lock))


def test_link_in_place_of_the_revision_is_not_followed(cluster, guard, tmp_path):
    revision = Revision(7).publish(cluster)
    (tmp_path / "elsewhere").mkdir()
    revision.directory(guard).symlink_to(tmp_path / "elsewhere")
    with untouched(guard):
        assert_names(revision.install(guard, code=1), f"{POD}-7")
    assert tree(tmp_path / "elsewhere") == {}


class SmallDisk:
    """A tmpfs over a directory, in a mount namespace that only `guard` enters. The test sees it at `path`."""

    def __init__(self, guard, directory):
        script = 'mount -t tmpfs -o size=1m,nr_inodes=200,mode=755 tmpfs "$0" && echo && exec cat'
        self._holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", script, directory],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline()
        self._directory = directory
        self._enter = ["nsenter", "--mount", f"--target={self._holder.pid}"]
        self.guard = guard.under(*self._enter)
        self.path = self.view(directory)
        self.resource_dir, self.manifest_dir = self.view(guard.resource_dir), self.view(guard.manifest_dir)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._holder.communicate()

    def view(self, path):
        return Path(f"/proc/{self._holder.pid}/root{path}")

    def remount(self, options):
        subprocess.run([*self._enter, "mount", "-o", f"remount,{options}", self._directory], check=True)

    def exhaust(self, what):
        with pytest.raises(OSError, match="No space left"):
            for index in range(1000):
                (self.path / f".filler{index}").write_bytes(bytes(2**20 if what == "blocks" else 0))

    def free(self):
        for filler in self.path.glob(".filler*"):
            filler.unlink()


def visible(*roots):
    """Empty staging directories may stay behind."""
    return {root / name: entry for root in roots for name, entry in tree(root).items()
            if not name.endswith("staging")}


@pytest.mark.root
@pytest.mark.parametrize("directory", ["static-pod-resources", "manifests",
                                       "static-pod-resources/etcd-certs"])
@pytest.mark.parametrize("trouble", ["blocks", "inodes", "read-only"])
def test_full_or_read_only_disk(cluster, guard, directory, trouble):
    old, new = (Revision(number, cert_secrets={"tls": {"k": "REVISION"}}) for number in (6, 7))
    cert_dir(guard).mkdir()
    with SmallDisk(guard, guard.resource_dir.parent / directory) as disk:
        old.publish(cluster).install(disk.guard)
        disk.remount("ro") if trouble == "read-only" else disk.exhaust(trouble)
        before = visible(disk.resource_dir, disk.manifest_dir)

        result = new.publish(cluster).install(disk.guard, code=1)

        assert_names(result, directory, "Read-only" if trouble == "read-only" else "No space")
        assert differing(visible(disk.resource_dir, disk.manifest_dir), before) == []
        disk.remount("rw")
        disk.free()
        new.install(disk.guard)
        new.assert_live(disk)
        new.assert_certs(disk)


@pytest.mark.root
@pytest.mark.parametrize("trouble", ["blocks", "inodes"])
def test_prune_makes_room_on_a_full_disk(guard, trouble):
    with SmallDisk(guard, guard.resource_dir) as disk:
        for number in range(1, 5):
            Revision(number).install_as_go(disk)
        disk.exhaust(trouble)
        disk.guard.run("prune", f"--pod={POD}", "--keep=2", code=0)
        assert revisions_on_disk(disk) == [3, 4]
