"""The commit protocol of install: the guard, the locks, the live revision, and reruns."""

import json
import os
import shutil
import signal
import time

import pytest

from harness import consistently, eventually, faults, pods, rule
from harness.proxy import HttpProxy
from harness.revisions import (POD, RECORDS, Revision, cert_dir, differing, fingerprint, live_revision,
                               locked, static_pod, tree, untouched)


def full_revision(number, cert="cert"):
    return Revision(number, configmaps={"config": {"a": "REVISION", "run.sh": "true"}, "empty": {}},
                    secrets={"keys": {"k": b"\0\xff"}}, cert_secrets={"tls": {"tls.crt": cert}},
                    secondary={"monitor-pod.yaml": static_pod("monitor")})


def backdate(node, seconds=3600):
    then = time.time() - seconds
    for path in fingerprint(node.resource_dir, node.manifest_dir):
        os.utime(path, (then, then))


def test_passes_an_installer_that_a_node_shutdown_rejected(cluster, guard):
    cluster.add_installer(6, pods.node_shutdown())
    revision = Revision(7).publish(cluster)
    result = revision.install(guard, "-o=json").json
    assert (result["result"], result["revision"]) == ("installed", 7)
    revision.assert_live(guard)


def test_writes_nothing_until_the_blocker_ends_and_then_the_certs_of_that_moment(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    with untouched(guard):
        installer = guard.start(*full_revision(7, cert="old").publish(cluster).command(guard))
        installer.wait_for(blocker)
        consistently(lambda: installer.running, 0.5)
        cluster.api.patch(cluster.path("secrets", "tls"), {"stringData": {"tls.crt": "rotated"}})
    cluster.set_status(blocker, pods.succeeded())

    assert installer.wait().code == 0
    full_revision(7).assert_live(guard)
    full_revision(7, cert="rotated").assert_certs(guard)


def test_invalid_revision_fails_without_waiting_for_the_blocker(cluster, guard):
    cluster.add_installer(6, pods.running())
    Revision(7, manifest="kind: Deployment").publish(cluster).install(guard, "--timeout=1h", code=1)


def test_newer_installer_pod_supersedes(cluster, guard):
    cluster.add_installer(8, pods.succeeded())
    with untouched(guard):
        result = Revision(7).publish(cluster).install(guard, "-o=json", code=4)
    assert result.json["result"] == "superseded"


@pytest.mark.parametrize("stop", ["own pod deleted", "SIGTERM"])
def test_stopped_installer_changes_nothing(cluster, guard, stop):
    own_pod = cluster.add_installer(7, pods.running())
    with untouched(guard), locked(guard.resource_dir):
        installer = guard.start(*Revision(7).publish(cluster).command(guard), env={"POD_NAME": own_pod})
        installer.wait_for("the lock")
        if stop == "SIGTERM":
            installer.signal(signal.SIGTERM)
            assert installer.wait().code == 143
        else:
            cluster.delete_pod(own_pod, grace=30)
            assert installer.wait().code != 0 and own_pod in installer.wait().last_line


@pytest.mark.parametrize("writer", ["ours", "go"])
def test_newer_live_revision_supersedes_unless_a_downgrade_is_allowed(cluster, guard, writer):
    older, newer = full_revision(9).publish(cluster), Revision(10).publish(cluster)
    newer.install(guard) if writer == "ours" else newer.install_as_go(guard)

    with untouched(guard):
        result = older.install(guard, "-o=json", code=4)
        older.install(guard, "--dry-run", code=4)
    assert result.json["result"] == "superseded"
    assert "10" in result.last_line

    older.install(guard, "--allow-downgrade")
    older.assert_live(guard)


def test_live_revision_without_a_label_is_known_by_our_record(cluster, guard):
    older, newer = (Revision(number, manifest=static_pod(revision=None, script="etcd REVISION"))
                    .publish(cluster) for number in (6, 7))
    newer.install(guard)
    older.install(guard, code=4)
    newer.assert_live(guard)


@pytest.mark.parametrize("text", [None, "", "{ cut sho", "kind: Pod\n\0"], ids=repr)
def test_missing_or_unreadable_manifest_has_no_revision(cluster, guard, text):
    Revision(8).publish(cluster).install(guard)
    live = guard.manifest_dir / f"{POD}.yaml"
    live.unlink() if text is None else live.write_text(text)

    revision = Revision(7).publish(cluster)
    revision.install(guard)
    revision.assert_live(guard)


def test_disk_is_right_when_another_program_has_put_an_older_revision_back(cluster, guard):
    Revision(9).publish(cluster).install(guard)
    Revision(6).install_as_go(guard)
    Revision(7).publish(cluster).install(guard)
    assert live_revision(guard) == 7


def test_restored_cluster_may_use_its_numbers_again(cluster, guard):
    for number in (6, 7, 8):
        Revision(number, secrets={"keys": {"lost": "x"}},
                 secondary={"lost-pod.yaml": static_pod("lost")}).publish(cluster).install(guard)
    cluster.api.delete(cluster.path("configmaps", f"{POD}-8"))
    again = [Revision(number, manifest=static_pod(script="restored"), secrets={"keys": {"k": "y"}})
             for number in (7, 8)]

    assert "restored from a backup" in again[0].publish(cluster).install(guard).stderr
    again[0].assert_live(guard)
    assert "restored from a backup" not in again[1].publish(cluster).install(guard).stderr
    again[1].assert_live(guard)
    guard.run("rollback", f"--pod={POD}", code=0)
    again[0].assert_live(guard)


def test_refusal_to_show_the_live_revisions_configmap_is_no_sign_of_a_restore(cluster, guard):
    Revision(8).install_as_go(guard)
    only_ours = rule("get", "configmaps") | {"resourceNames": [f"{POD}-7"]}
    account = cluster.add_account([rule("list", "pods"), only_ours])
    with untouched(guard):
        Revision(7).publish(cluster).install(guard, f"--kubeconfig={account.kubeconfig}", code=4)


def test_rerun_rewrites_nothing(cluster, guard):
    Revision(6).publish(cluster).install(guard)
    revision = full_revision(7).publish(cluster)
    revision.install(guard)
    with untouched(guard):
        result = revision.install(guard, "-o=json").json
    assert (result["result"], result["revision"]) == ("unchanged", 7)


def test_rerun_does_not_bring_back_a_secondary_manifest_that_removed_itself(cluster, guard):
    revision = full_revision(7).publish(cluster)
    revision.install(guard)
    (guard.manifest_dir / "monitor-pod.yaml").unlink()
    with untouched(guard):
        revision.install(guard)


def replace_with_link(path):
    moved = path.rename(path.parents[3] / "moved")
    path.symlink_to(moved)


def replace_with_file(path):
    shutil.rmtree(path)
    path.touch()


DAMAGE = {
    "same size, other bytes": ("configmaps/config/a", lambda path: path.write_text("8")),
    "missing file": ("secrets/keys/k", os.unlink),
    "stray file": ("secrets/keys/stray", lambda path: path.touch()),
    "stray directory": ("secrets/keys/stray", os.mkdir),
    "readable secret": ("secrets/keys/k", lambda path: path.chmod(0o644)),
    "closed object": ("secrets/keys", lambda path: path.chmod(0o700)),
    "missing empty object": ("configmaps/empty", os.rmdir),
    "missing secrets": ("secrets", shutil.rmtree),
    "link for a file": ("secrets/keys/k", replace_with_link),
    "link for an object": ("secrets/keys", replace_with_link),
    "file for an object": ("secrets/keys", replace_with_file),
    "manifest's copy": (f"{POD}.yaml", lambda path: path.write_text("")),
    "missing revision": ("", shutil.rmtree),
    "cert": ("../etcd-certs/secrets/tls/tls.crt", lambda path: path.write_text("")),
    "missing records": (f"../{RECORDS}", shutil.rmtree),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_rerun_repairs_damage_and_restarts_nothing(cluster, guard, damage):
    revision = full_revision(7).publish(cluster)
    revision.install(guard)
    name, harm = DAMAGE[damage]
    harm(revision.directory(guard) / name)
    before = fingerprint(guard.manifest_dir)

    revision.install(guard)

    revision.assert_live(guard)
    revision.assert_certs(guard)
    assert fingerprint(guard.manifest_dir) == before


def test_repair_leaves_the_mounted_directory_and_its_other_objects_in_place(cluster, guard):
    revision = full_revision(7).publish(cluster)
    revision.install(guard)
    directory = revision.directory(guard)
    (directory / "secrets/keys/k").unlink()
    inode, before = directory.stat().st_ino, fingerprint(directory)

    revision.install(guard)

    assert directory.stat().st_ino == inode
    assert differing(fingerprint(directory), before) == [directory / "secrets/keys",
                                                         directory / "secrets/keys/k"]


def test_rerun_replaces_an_edited_manifest(cluster, guard):
    revision = full_revision(7).publish(cluster)
    revision.install(guard)
    for name in revision.manifests():
        (guard.manifest_dir / name).write_text(json.dumps(static_pod(revision=7, script="edited")))
    assert revision.install(guard, "-o=json").json["result"] == "installed"
    revision.assert_live(guard)


@pytest.fixture(params=["resource directory", "lock file"])
def locks(request, guard, tmp_path):
    """The lock that someone else takes, the other one, and the flag that names the file."""
    file = tmp_path / "manifests.lock"
    file.touch()
    busy, free = (file, guard.resource_dir)[::1 if request.param == "lock file" else -1]
    return busy, free, f"--pod-manifests-lock-file={file}"


def test_busy_lock_blocks_until_the_deadline(cluster, guard, locks):
    busy, _, flag = locks
    revision = Revision(7).publish(cluster)
    with locked(busy), untouched(guard):
        result = revision.install(guard, flag, "--timeout=2s", "-o=json", code=3)
    assert result.json["result"] == "blocked"
    assert str(busy) in result.last_line


def test_waits_for_a_lock_holding_neither_and_fetches_the_certs_again(cluster, guard, locks):
    busy, free, flag = locks
    with locked(busy):
        installer = guard.start(*full_revision(7, cert="old").publish(cluster).command(guard, flag))
        installer.wait_for(str(busy))
        with locked(free):
            assert installer.running
            cluster.api.patch(cluster.path("secrets", "tls"), {"stringData": {"tls.crt": "rotated"}})

    assert installer.wait().code == 0
    full_revision(7, cert="rotated").assert_certs(guard)


def test_revision_that_the_locks_holder_installs_supersedes(cluster, guard):
    revision, newer = Revision(7).publish(cluster), Revision(8).publish(cluster)
    with locked(guard.resource_dir):
        installer = guard.start(*revision.command(guard))
        installer.wait_for("the lock")
        newer.install_as_go(guard)
    assert installer.wait().code == 4
    assert not revision.directory(guard).exists()


def test_installer_that_appears_during_the_wait_for_a_lock_blocks(cluster, guard):
    with untouched(guard):
        with locked(guard.resource_dir):
            installer = guard.start(*Revision(7).publish(cluster).command(guard))
            installer.wait_for("the lock")
            installer.wait_for(cluster.add_installer(6, pods.running()))
        consistently(lambda: installer.running)


def test_one_file_may_be_named_as_both_locks(cluster, guard, tmp_path):
    Revision(7).publish(cluster).install(guard, f"--pod-manifests-lock-file={tmp_path}/lock",
                                         f"--lock-file={tmp_path}/lock", "--timeout=10s")


def test_runs_as_the_command_of_wait(cluster, guard, tmp_path):
    revision = Revision(7).publish(cluster)
    guard.run("wait", f"--lock-file={tmp_path}/lock", "--", guard.binary, *revision.command(guard),
              f"--resource-dir={guard.resource_dir}", f"--pod-manifest-dir={guard.manifest_dir}", code=0)
    revision.assert_live(guard)


def test_rides_out_an_outage_without_blocking_a_rollback(cluster, guard):
    Revision(5).install_as_go(guard)
    Revision(6).install_as_go(guard)
    revision = full_revision(7).publish(cluster)
    account = cluster.add_account([rule("list", "pods"), rule("get", "configmaps secrets")])
    with HttpProxy(cluster.server) as proxy:
        proxy.choose = lambda link: faults.reset() if link.path.endswith("/tls") else faults.relay
        kubeconfig = cluster.write_kubeconfig(user={"token": account.token}, server=proxy.url)
        installer = guard.start(*revision.command(guard, f"--kubeconfig={kubeconfig}"))
        eventually(lambda: len(proxy.struck()) >= 3)

        guard.run("rollback", f"--pod={POD}", code=0)
        assert live_revision(guard) == 5
        assert not cert_dir(guard).exists()
        proxy.choose = lambda link: faults.relay
        assert installer.wait().code == 0
    revision.assert_live(guard)


def test_certs_are_fetched_again_after_an_outage_in_the_last_look(cluster, guard):
    def choose(link):
        if link.path.endswith("/tls") and not fetched:
            fetched.append(link)
            return faults.drip(size=1, interval=0.5, seconds=1.5)  # so that the first look grows stale
        return faults.reset() if fetched and link.kind == "list" else faults.relay

    fetched = []
    account = cluster.add_account([rule("list", "pods"), rule("get", "configmaps secrets")])
    revision = full_revision(7, cert="old").publish(cluster)
    with HttpProxy(cluster.server) as proxy:
        proxy.choose = choose
        kubeconfig = cluster.write_kubeconfig(user={"token": account.token}, server=proxy.url)
        installer = guard.start(*revision.command(guard, f"--kubeconfig={kubeconfig}"))
        eventually(lambda: proxy.seen("list")[-1:] and proxy.seen("list")[-1].struck_at)
        cluster.api.patch(cluster.path("secrets", "tls"), {"stringData": {"tls.crt": "rotated"}})
        consistently(lambda: installer.running, 5)
        proxy.choose = lambda link: faults.relay
        assert installer.wait().code == 0
    full_revision(7, cert="rotated").assert_certs(guard)


@pytest.mark.parametrize("recent", [f"manifests/{POD}.yaml", f"static-pod-resources/{POD}-6",
                                    f"static-pod-resources/{POD}-6/secrets/keys"])
def test_recent_change_on_disk_must_settle(cluster, guard, recent):
    full_revision(6).publish(cluster).install(guard)
    backdate(guard)
    os.utime(guard.resource_dir.parent / recent)
    with untouched(guard):
        installer = guard.start(*Revision(7).publish(cluster).command(guard, "--settle=30m", "--timeout=1h"))
        installer.wait_for(f"^settling.*{POD}")


def test_quiet_disk_costs_no_wait_whatever_happens_to_other_pods_and_certs(cluster, guard):
    full_revision(6).publish(cluster).install(guard)
    backdate(guard)
    Revision(3, pod="scheduler-pod", manifest=static_pod("scheduler")).install_as_go(guard)
    (cert_dir(guard) / "secrets/tls/new").touch()
    revision = Revision(7).publish(cluster)
    revision.directory(guard).mkdir()
    revision.install(guard, "--settle=30m", "--timeout=1h")


def test_change_on_disk_during_the_wait_starts_the_window_again(cluster, guard):
    older = Revision(6).install_as_go(guard)
    backdate(guard)
    blocker = cluster.add_installer(6, pods.running())
    installer = guard.start(*Revision(7).publish(cluster).command(guard, "--settle=2s"))
    installer.wait_for(blocker)
    cluster.set_status(blocker, pods.succeeded())
    installer.wait_for("^settling")
    with installer.paused():
        time.sleep(1)
        changed_at = time.time()
        (older.directory(guard) / "configmaps" / POD / "late").touch()

    assert installer.wait().code == 0
    assert (guard.manifest_dir / f"{POD}.yaml").stat().st_mtime > changed_at + 1.9
    assert list(tree(guard.manifest_dir)) == [f"{POD}.yaml"]
