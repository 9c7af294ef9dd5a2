"""Nothing that is left lying about, and no full disk, stands between an admin and a rollback."""

import json
import os
import shutil
import subprocess

import pytest

from harness import disks
from harness.revisions import (POD, RECORDS, Revision, cert_dir, install_plain, live_revision, plain_manifest,
                               revisions_on_disk, static_pod, tree, untouched, write_tree)

TOO_LARGE = 17 << 20
PRECIOUS = {"precious": (0o600, b"p")}


def status(guard, code=0):
    return guard.run("status", "--offline", "-o=json", code=code).json["static_pods"][0]


def roll_back(guard, pod="etcd", code=0):
    return guard.run("rollback", f"--pod={pod}", "-o=json", code=code)


def prune(guard, pod=POD):
    return guard.run("prune", f"--pod={pod}", "--keep=1", code=0)


def live(guard):
    return guard.manifest_dir / "etcd.yaml"


def install_versions(guard, *versions):
    for version in versions:
        install_plain(guard, plain_manifest(version))


def go_history(guard, *numbers):
    return [Revision(number, secrets={"keys": {"key": "k"}}).install_as_go(guard) for number in numbers]


def is_kept(text, *directories):
    return any((0o600, text.encode()) in tree(directory).values() for directory in directories)


def test_failed_go_install_is_passed_over(guard):
    _, _, failed, _ = go_history(guard, 3, 4, 5, 6)
    (failed.directory(guard) / f"{POD}.yaml").unlink()
    assert status(guard)["rollback_target"] == 4
    prune(guard)
    assert revisions_on_disk(guard) == [4, 6]
    assert roll_back(guard, POD).json["revision"] == 4


@pytest.mark.parametrize("old, new", [("containers:", "containers: ["), ("containers:", "contaners:"),
                                      ("image:", "imag:")], ids=["no YAML", "no containers", "no image"])
def test_broken_edit_that_an_install_mended_is_no_target(guard, old, new):
    install_versions(guard, 1)
    live(guard).write_text(plain_manifest(1).replace(old, new))
    install_versions(guard, "mended")
    prune(guard, "etcd")
    roll_back(guard)
    assert live(guard).read_text() == plain_manifest(1)


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda path: (path / "etcd.yaml").write_text("")],
                         ids=["deleted", "emptied"])
@pytest.mark.parametrize("step", [roll_back, lambda guard: install_versions(guard, 3)],
                         ids=["rollback", "install"])
def test_only_copy_of_the_live_manifest_is_saved(guard, harm, step):
    install_versions(guard, 1, 2)
    harm(guard.resource_dir / "etcd-2")
    step(guard)
    assert live(guard).read_text() != plain_manifest(2)
    assert is_kept(plain_manifest(2), guard.resource_dir)


def test_manifest_whose_number_an_operator_takes_is_saved(cluster, guard):
    Revision(7).publish(cluster).install(guard)
    install_plain(guard, plain_manifest("repair"), f"--pod={POD}")
    roll_back(guard, POD)
    assert ".saved" in Revision(8).publish(cluster).install(guard).stderr
    assert is_kept(plain_manifest("repair"), guard.resource_dir)


@pytest.mark.parametrize("other", [static_pod("scheduler", revision=None),
                                   static_pod(namespace="default", revision=None)], ids=["name", "namespace"])
def test_manifest_of_another_pod_is_refused_until_the_old_one_is_moved_away(guard, other):
    install_versions(guard, 1)
    with untouched(guard):
        for flags in ([], ["--dry-run"]):
            result = install_plain(guard, json.dumps(other), "--pod=etcd", *flags, code=2)
            assert "would stop kube-system/etcd" in result.last_line
    live(guard).unlink()
    install_plain(guard, json.dumps(other), "--pod=etcd")


def test_edit_that_broke_the_pods_name_can_be_mended(guard):
    install_versions(guard, 1)
    live(guard).write_text(plain_manifest(1).replace("name: etcd", "name: etdc"))
    install_versions(guard, 2)


def test_old_manifest_copied_over_the_live_one_is_drift_and_is_undone(guard):
    install_versions(guard, 1, 2)
    shutil.copy(guard.resource_dir / "etcd-1/etcd.yaml", live(guard))
    found = status(guard, code=1)
    assert (found["drift"], found["rollback_target"]) == ([str(live(guard))], 2)
    prune(guard, "etcd")
    assert [roll_back(guard).json["revision"] for _ in range(2)] == [2, 1]

    shutil.copy(guard.resource_dir / "etcd-2/etcd.yaml", live(guard))
    assert status(guard, code=1)["rollback_target"] == 1


def test_older_revision_that_the_go_installer_installs_again_is_no_drift(cluster, guard):
    for number in (5, 6):
        Revision(number).publish(cluster).install(guard)
    status(guard)
    Revision(5).install_as_go(guard)
    assert status(guard)["revision"] == 5


@pytest.mark.parametrize("installs, way_back", [([5, 6, 5], [6, 5]), ([4, 5, 6, 5], [6, 5, 4]),
                                                ([5, 6, 7, 5], [7, 6, 5]), ([5, 6, 5, 6], [5, 6, 5])],
                         ids=str)
def test_repeated_rollbacks_come_to_an_end(cluster, guard, installs, way_back):
    for number in installs:
        Revision(number).publish(cluster).install(guard, "--allow-downgrade")
    assert [roll_back(guard, POD).json["revision"] for _ in way_back] == way_back
    assert "no earlier revision" in roll_back(guard, POD, code=1).last_line


@pytest.mark.parametrize("name", ["dump.yaml", "dump-pod.yaml", "secrets/keys/dump",
                                  "secrets/keys/caf\udce9"], ids=ascii)
@pytest.mark.parametrize("recorded", [False, True])
def test_stray_file_in_the_target_is_no_damage(guard, name, recorded):
    target, _ = go_history(guard, 6, 7)
    stray = target.directory(guard) / name
    stray.touch()
    os.truncate(stray, TOO_LARGE if "dump" in name else 1)
    if recorded:
        for number in (6, 7):
            guard.run("rollback", f"--pod={POD}", f"--to-revision={number}", code=0)
    assert roll_back(guard, POD).json["revision"] == 6
    stray.unlink()
    assert status(guard)["drift"] == []


def test_huge_manifest_in_another_revision_stops_nothing(guard):
    _, _, huge = go_history(guard, 5, 6, 7)
    os.truncate(huge.directory(guard) / f"{POD}.yaml", TOO_LARGE)
    assert roll_back(guard, POD).json["revision"] == 6


@pytest.mark.root
@pytest.mark.parametrize("inside", ["secrets/keys", "secrets/keys/key", ""],
                         ids=["directory", "file", "whole"])
def test_prune_stays_on_its_mount(guard, tmp_path, inside):
    first, *_ = go_history(guard, 1, 2, 3, 4)
    write_tree(tmp_path / "outside", PRECIOUS)
    source = tmp_path / ("outside/precious" if inside.endswith("key") else "outside")

    with disks.mounted("--bind", source, first.directory(guard) / inside):
        assert "is a mount point" in prune(guard).stderr
        assert revisions_on_disk(guard) == ([3, 4] if inside else [1, 3, 4])
        roll_back(guard, POD)
        assert tree(tmp_path / "outside") == PRECIOUS

    prune(guard)
    assert [path.name for path in guard.resource_dir.glob(".*")] == [RECORDS]


@pytest.mark.root
def test_pruned_file_that_cannot_be_deleted_is_only_a_warning(guard):
    install_versions(guard, 1, 2, 3, 4)
    with disks.immutable(guard.resource_dir / "etcd-1/etcd.yaml"):
        results = [prune(guard, "etcd"), install_plain(guard, plain_manifest(5)), roll_back(guard)]
        assert all("chattr +i" in result.stderr and "as root" not in result.stderr for result in results)
        assert revisions_on_disk(guard, "etcd") == [3, 4, 5]
        assert live(guard).read_text() == plain_manifest(4)


@pytest.mark.root
@pytest.mark.parametrize("leftover", [
    f"static-pod-resources/{RECORDS}/staging", f"static-pod-resources/{RECORDS}/staging/0",
    f"static-pod-resources/{RECORDS}/new.tmp", "static-pod-resources/etcd-certs/staging/installer-guard/1",
    f"manifests/.installer-guard.{POD}~1", f"manifests/.installer-guard.{POD}~3"])
def test_no_leftover_takes_a_name_that_is_needed(cluster, guard, leftover):
    old, new = (Revision(number, cert_secrets={"tls": {"crt": "REVISION"}}).publish(cluster)
                for number in (6, 7))
    old.install(guard)
    path = guard.resource_dir.parent / leftover
    path.mkdir(parents=True)
    with disks.immutable(path):
        new.install(guard)
        new.assert_live(guard)
        assert (cert_dir(guard) / "secrets/tls/crt").read_text() == "7"
        roll_back(guard, POD)
    old.assert_live(guard)


@pytest.mark.root
def test_root_is_not_told_to_run_as_root(guard):
    install_versions(guard, 1, 2)
    with disks.immutable(live(guard)):
        assert "lsattr" in roll_back(guard, code=1).last_line


@pytest.fixture
def small_disk(guard, tmp_path):
    with disks.small_ext4(guard.resource_dir, tmp_path / "image"):
        yield guard


def make_read_only(directory):
    subprocess.run(["mount", "-o", "remount,ro", directory], check=True)


@pytest.mark.root
@pytest.mark.parametrize("spoil", [disks.fill, make_read_only])
def test_rollback_needs_no_room_in_the_resource_directory(small_disk, spoil):
    guard = small_disk
    install_versions(guard, 1, 2, 3, 4)
    live(guard).write_text(plain_manifest("edited"))
    spoil(guard.resource_dir)

    for number in (4, 3, 2):
        assert status(guard, code=None)["rollback_target"] == number
        assert "the record is a dot-file" in roll_back(guard).stderr
        assert live(guard).read_text() == plain_manifest(number)
        assert status(guard)["drift"] == []
    assert is_kept(plain_manifest("edited"), guard.manifest_dir)
    assert [name for name in tree(guard.manifest_dir) if not name.startswith(".")] == ["etcd.yaml"]

    subprocess.run(["mount", "-o", "remount,rw", guard.resource_dir], check=True)
    (guard.resource_dir / "ballast").unlink(missing_ok=True)
    assert roll_back(guard).json["revision"] == 1
    assert not (guard.manifest_dir / ".etcd.record").exists()


@pytest.mark.root
def test_rollback_on_a_full_disk_that_has_no_records_yet(small_disk):
    go_history(small_disk, 5, 6, 7)
    disks.fill(small_disk.resource_dir)
    assert [roll_back(small_disk, POD).json["revision"] for _ in range(2)] == [6, 5]
    assert live_revision(small_disk) == 5


@pytest.mark.root
def test_prune_needs_no_room_even_for_a_name(small_disk):
    revisions = go_history(small_disk, *range(1, 128))
    disks.fill(small_disk.resource_dir)
    disks.fill_entries(small_disk.resource_dir)
    prune(small_disk)
    assert revisions_on_disk(small_disk) == [126, 127]
    revisions[-1].assert_live(small_disk)


def with_image(image, version=1):
    manifest = static_pod(revision=None, script=f"etcd {version}")
    manifest["spec"]["containers"][0]["image"] = image
    return json.dumps(manifest)


def adopt(guard):
    install_plain(guard, live(guard).read_text())


def change_and_undo(guard, prunes=False):
    for version in (2, 3):
        install_plain(guard, with_image("etcd:3.6", version))
    if prunes:
        shutil.rmtree(guard.resource_dir / "etcd-2")
        guard.run("prune", "--pod=etcd", "--keep=9", code=0)
    while roll_back(guard, code=None).code == 0:
        assert "etcd:3.6" in live(guard).read_text()


@pytest.mark.parametrize("since", [lambda guard: None, adopt, change_and_undo,
                                   lambda guard: change_and_undo(guard, prunes=True)],
                         ids=["nothing", "adopted", "changed and undone", "pruned"])
def test_someone_elses_upgrade_is_undone_only_by_name(guard, since):
    install_plain(guard, with_image("etcd:3.5"))
    live(guard).write_text(with_image("etcd:3.6"))
    since(guard)
    with untouched(guard):
        refusal = roll_back(guard, code=1).last_line
    assert "from 3.6, which has run here, to 3.5" in refusal and "--to-revision 1" in refusal
    assert "downgrade" in guard.run("rollback", "--pod=etcd", "--to-revision=1", code=0).stderr
    assert live(guard).read_text() == with_image("etcd:3.5")


def test_our_own_change_of_image_and_an_operators_are_undone_as_any_other(guard):
    live(guard).write_text(with_image("etcd:3.5"))
    install_plain(guard, with_image("etcd:3.6"))
    assert "downgrade" not in roll_back(guard).stderr
    live(guard).unlink()

    for number in (6, 7):
        manifest = static_pod()
        manifest["spec"]["containers"][0]["image"] = "etcd:3.REVISION"
        Revision(number, manifest=manifest).install_as_go(guard)
    assert roll_back(guard, POD).json["revision"] == 6
