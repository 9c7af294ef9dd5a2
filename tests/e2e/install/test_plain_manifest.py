"""install --manifest, as on a kubeadm node."""

import json

import pytest

from harness import pods
from harness.encodings import SAVED_AS, YAML_SAVED_AS
from harness.revisions import (Revision, install_plain, locked, plain_manifest, revisions_on_disk, static_pod,
                               tree, untouched)

MANIFEST = """\
apiVersion: v1
kind: Pod
metadata:
  name: etcd   # ours
  namespace: kube-system
  creationTimestamp: null
spec:
  hostNetwork: true
  containers:
  - name: etcd
    image: localhost/etcd:3.5
    command: [etcd, --name=$(NODE_NAME), --label=REVISION-NODE_ENVVAR_NAME]
    ports:
    - containerPort: 2379
    resources: {}
status: {}
"""


def live(guard):
    return guard.manifest_dir / "etcd.yaml"


@pytest.fixture
def kubeadm(guard):
    """A node with a manifest that we did not write, and no resource directory yet."""
    guard.resource_dir.rmdir()
    live(guard).write_text(MANIFEST)
    return guard


def roll_back(guard):
    guard.run("rollback", "--pod=etcd", code=0)
    return live(guard).read_text()


def test_keeps_the_authors_bytes_and_numbers_the_revisions(guard):
    for number, text in enumerate([MANIFEST, MANIFEST + "# a comment\n", plain_manifest(3), MANIFEST], 1):
        result = install_plain(guard, text, "-o=json").json
        assert (result["result"], result["revision"]) == ("installed", number)
        expected = {"etcd.yaml": (0o600, text.encode())}
        assert tree(guard.manifest_dir) == tree(guard.resource_dir / f"etcd-{number}") == expected
    with untouched(guard):
        result = install_plain(guard, MANIFEST, "-o=json").json
    assert (result["result"], result["revision"]) == ("unchanged", 4)


def test_rerun_repairs_the_revisions_copy(guard):
    install_plain(guard, MANIFEST)
    (guard.resource_dir / "etcd-1/etcd.yaml").write_text("")
    install_plain(guard, MANIFEST)
    assert revisions_on_disk(guard, "etcd") == [1]
    assert (guard.resource_dir / "etcd-1/etcd.yaml").read_text() == MANIFEST


def test_every_manifest_that_we_did_not_write_is_saved_and_can_return(kubeadm):
    assert "kept as" in install_plain(kubeadm, plain_manifest("ours")).stderr
    live(kubeadm).write_text(plain_manifest("upgraded"))
    install_plain(kubeadm, plain_manifest("ours again"))

    assert [roll_back(kubeadm) for _ in range(3)] == [plain_manifest("upgraded"), plain_manifest("ours"),
                                                      MANIFEST]


def test_broken_manifest_is_saved_but_is_no_rollback_target(guard):
    install_plain(guard, MANIFEST)
    live(guard).write_text("broken: [")
    install_plain(guard, plain_manifest(2))
    assert (0o600, b"broken: [") in tree(guard.resource_dir).values()
    assert roll_back(guard) == MANIFEST


def test_live_file_itself_can_be_adopted(kubeadm):
    kubeadm.run("install", f"--manifest={live(kubeadm)}", "--offline", "--settle=0", code=0)
    live(kubeadm).write_text(plain_manifest("edited"))
    assert roll_back(kubeadm) == MANIFEST


def test_after_a_rollback_the_next_one_returns_to_the_good_manifest(guard):
    for version in ("good", "bad"):
        install_plain(guard, plain_manifest(version))
    roll_back(guard)
    for version in ("bad", "worse"):
        install_plain(guard, plain_manifest(version))
        assert roll_back(guard) == plain_manifest("good")


@pytest.mark.parametrize("label", [1, 20250101, 2**63 - 1])
def test_is_never_superseded_whatever_the_labels(guard, label):
    first = json.dumps(static_pod(revision=label))
    live(guard).write_text(first)
    second = json.dumps(static_pod(revision=0))
    install_plain(guard, second)
    assert live(guard).read_text() == second
    assert roll_back(guard) == first


def test_repairs_an_operators_static_pod_without_touching_its_revisions(guard):
    revision = Revision(7).install_as_go(guard)
    install_plain(guard, json.dumps(static_pod(revision=7, script="mended")), "--pod=etcd-pod")
    revision.assert_whole(guard)
    guard.run("rollback", "--pod=etcd-pod", code=0)
    revision.assert_live(guard)


def test_operators_next_revision_replaces_a_repair_that_took_its_number(cluster, guard):
    Revision(7).publish(cluster).install(guard)
    repair = json.dumps(static_pod(revision=7, script="mended"))
    install_plain(guard, repair, "--pod=etcd-pod")

    Revision(8).publish(cluster).install(guard)

    Revision(8).assert_live(guard)
    assert (0o600, repair.encode()) in tree(guard.resource_dir).values()


@pytest.mark.parametrize("file, flags, name", [
    ("kube-scheduler.yaml", [], "kube-scheduler.yaml"), ("etcd.yml", [], "etcd.yaml"),
    ("etcd.json", [], "etcd.yaml"), ("new.yaml", ["--pod=etcd"], "etcd.yaml"),
    ("-", ["--pod=etcd"], "etcd.yaml")])
def test_name_comes_from_the_file_or_the_flag(guard, file, flags, name):
    (guard.home / file).write_text(MANIFEST)
    guard.run("install", "--manifest", file, "--offline", *flags, input=MANIFEST, code=0)
    assert list(tree(guard.manifest_dir)) == [name]


@pytest.mark.parametrize("file", ["-", ".hidden.yaml", "etcd (1).yaml"])
def test_asks_for_a_name_that_the_file_cannot_give(guard, file):
    (guard.home / file).write_text(MANIFEST)
    with untouched(guard):
        result = guard.run("install", "--manifest", file, "--offline", input=MANIFEST, code=2)
    assert "--pod" in result.last_line


@pytest.mark.parametrize("other", ["etcd.yaml.bak", "etcd-old.json"])
def test_refuses_while_another_file_defines_the_same_pod(guard, other):
    (guard.manifest_dir / other).write_text(json.dumps(static_pod()))
    with untouched(guard):
        for flags in ([], ["--dry-run"]):
            assert other in install_plain(guard, MANIFEST, *flags, code=1).last_line


def test_dry_run_shows_the_difference(kubeadm):
    changed = MANIFEST.replace("etcd:3.5", "etcd:3.6")
    with untouched(kubeadm):
        lines = install_plain(kubeadm, changed, "--dry-run").stdout.splitlines()
        same = install_plain(kubeadm, MANIFEST, "--dry-run").stdout.splitlines()
    assert [line for line in lines if line.startswith(("- ", "+ "))] == [
        "-    image: localhost/etcd:3.5", "+    image: localhost/etcd:3.6"]
    assert not [line for line in same if line.startswith(("-", "+"))]
    assert not kubeadm.resource_dir.exists()


def test_asks_the_api_server_unless_offline(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    (guard.home / "etcd.yaml").write_text(MANIFEST)
    with untouched(guard):
        installer = guard.start("install", "--manifest=etcd.yaml", "--settle=0")
        installer.wait_for(blocker)
    install_plain(guard, plain_manifest("offline"))
    cluster.set_status(blocker, pods.succeeded())

    assert installer.wait().code == 0
    assert live(guard).read_text() == MANIFEST
    assert roll_back(guard) == plain_manifest("offline")


def test_offline_still_locks_and_settles(guard):
    with locked(guard.resource_dir), untouched(guard):
        install_plain(guard, MANIFEST, "--timeout=200ms", code=3)
    live(guard).write_text(plain_manifest("just edited"))
    with untouched(guard):
        installer = guard.start("install", "--manifest=etcd.yaml", "--offline", "--settle=1h", "--timeout=2h")
        installer.wait_for("^settling")


@pytest.mark.parametrize("flag", ["--wait-ready", "--rollback=degraded", "--require-healthy=a=b",
                                  "--revision=3", "--secrets=a", "--cert-dir=certs"])
def test_flags_that_do_not_go_with_an_offline_manifest(kubeadm, flag):
    with untouched(kubeadm):
        assert flag.partition("=")[0] in install_plain(kubeadm, MANIFEST, flag, code=2).last_line


@pytest.mark.parametrize("old, new, line, cause", [
    ("kind: Pod", "kind: Deployment", 2, "Deployment"),
    ("apiVersion: v1", "apiVersion: apps/v1", 1, "apps/v1"),
    ("name: etcd   #", "name: Etcd_0 #", 4, "metadata.name"),
    ("creationTimestamp: null", "labels: {tier: 1}", 6, "labels.tier"),
    ("hostNetwork: true", 'hostNetwork: "true"', 8, "hostNetwork"),
    ("  hostNetwork", "\thostNetwork", 8, "YAML"),
    ("    image: localhost/etcd:3.5\n", "", 10, "image"),
    ("    ports:", "   ports:", 13, "YAML"),
    ("[etcd, ", "[etcd, 2379, ", 12, "command"),
    ("2379", "http", 14, "containerPort"),
    ("resources: {}", "volumeMounts: [{name: data, mountPath: /data}]", 15, "data"),
    ("resources: {}", "resources: *nowhere", 15, "alias"),
    ("apiVersion", "---\n---\napiVersion", 3, "empty document"),
], ids=lambda value: str(value)[:24])
def test_invalid_manifest_is_refused_with_its_line_and_cause(kubeadm, old, new, line, cause):
    with untouched(kubeadm):
        result = install_plain(kubeadm, MANIFEST.replace(old, new), "-o=json", code=2)
    assert f"etcd.yaml: line {line}" in result.last_line and cause in result.last_line
    assert result.json["result"] == "failed"


@pytest.mark.parametrize("text", [b"", b"# nothing\n", b"\x7fELF\0\0\xff", MANIFEST[:90].encode(),
                                  MANIFEST.replace("ours", "caf\xe9").encode("latin-1")],
                         ids=["empty", "comment", "binary", "cut short", "Latin-1"])
def test_file_that_holds_no_pod_is_refused(kubeadm, text):
    with untouched(kubeadm):
        assert "etcd.yaml" in install_plain(kubeadm, text, code=2).last_line


@pytest.mark.parametrize("path", ["missing.yaml", "directory"])
def test_file_that_cannot_be_read_is_refused(kubeadm, path):
    (kubeadm.home / "directory").mkdir()
    with untouched(kubeadm):
        assert path in kubeadm.run("install", f"--manifest={path}", "--offline", code=2).last_line


def test_misspelt_field_gets_a_warning(guard):
    assert "hostNetwrok" in install_plain(guard, MANIFEST.replace("hostNetwork", "hostNetwrok")).stderr


SAVED = {f"YAML, {how}": save(MANIFEST) for how, save in YAML_SAVED_AS.items() if how != "empty documents"}
SAVED |= {f"JSON, {how}": save(json.dumps(static_pod(), indent=2)) for how, save in SAVED_AS.items()}


@pytest.mark.parametrize("how", SAVED)
def test_manifest_as_people_save_it(kubeadm, how):
    install_plain(kubeadm, SAVED[how])
    assert live(kubeadm).read_bytes() == SAVED[how]
    assert "etcd.yaml" in install_plain(kubeadm, MANIFEST, "--pod=twin", code=1).last_line
    assert roll_back(kubeadm) == MANIFEST
