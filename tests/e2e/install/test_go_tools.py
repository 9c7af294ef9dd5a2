"""The Go installer, the startup monitor and the cert syncer write to our node, before us and beside us."""

import contextlib
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import consistently, eventually, faults, go_tools, rule
from harness.cri import StandInRuntime
from harness.go_tools import MONITOR_LOCK, MONITOR_MANIFEST, StartupMonitor
from harness.proxy import HttpProxy
from harness.revisions import (POD, RECORDS, Revision, cert_dir, install_plain, live_manifest, live_revision,
                               plain_manifest, static_pod)

NO_TIME_TO_SETTLE = ("--settle=1m", "--timeout=0")


def revision(number, cert="fetched"):
    return Revision(number, configmaps={"config": {"a": "REVISION"}}, cert_secrets={"tls": {"crt": cert}},
                    secondary={MONITOR_MANIFEST: static_pod("etcd-startup-monitor")})


def cert(node, name="tls"):
    return (cert_dir(node) / "secrets" / name / "crt").read_text()


def age(node):
    """As if the node had been quiet for an hour."""
    then = time.time() - 3600
    for path in [*node.resource_dir.rglob("*"), *node.manifest_dir.iterdir()]:
        os.utime(path, (then, then))


def status(guard, code=0):
    (pod,) = guard.run("status", f"--pod={POD}", "--offline", "-o=json", code=code).json["static_pods"]
    return pod


@contextlib.contextmanager
def stopped(guard, arguments, call, path, nth=1):
    """Runs the program to its end. Meanwhile it is stopped after the nth such call on a file or directory."""
    trace = guard.home / "trace"
    trace.unlink(missing_ok=True)
    tracer = guard.under("strace", f"--output={trace}", f"--trace-path={path}", f"--trace={call}",
                         f"--inject={call}:signal=STOP:when={nth}").start(*arguments)
    eventually(lambda: trace.exists() and "stopped by SIGSTOP" in trace.read_text())
    yield tracer
    os.kill(int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text()), signal.SIGCONT)
    assert tracer.wait().code == 0


@pytest.fixture
def locks(tmp_path):
    (tmp_path / "locks").mkdir()
    return tmp_path / "locks"


def test_go_installers_staging_is_left_alone(cluster, guard):
    with go_tools.syncing(guard, "installer", "theirs", {"crt": "staged"}):
        revision(7).publish(cluster).install(guard)
    assert (cert(guard, "theirs"), cert(guard)) == ("staged", "fetched")


@pytest.mark.release_only
def test_our_staging_survives_the_go_tools(cluster, guard):
    go_tools.sync_cert(guard, "tls", {"crt": "old"})
    command = revision(7).publish(cluster).command(guard)
    with stopped(guard, command, "fsync", cert_dir(guard) / "staging/installer-guard/1"):
        for tool in ("installer", "cert-sync"):
            go_tools.empty_staging(guard, tool)
    assert cert(guard) == "fetched"


def test_cert_rotated_after_our_fetch_is_fetched_again(cluster, guard):
    def rotate_behind_the_answer(link):
        pieces = list(link.forward())
        if cert(guard) == "fetched":
            cluster.api.patch(cluster.path("secrets", "tls"), {"stringData": {"crt": "newest"}})
            go_tools.sync_cert(guard, "tls", {"crt": "newer"})
        for piece in pieces:
            link.send(piece)
        link.end()

    go_tools.sync_cert(guard, "tls", {"crt": "fetched"})
    account = cluster.add_account([rule("list", "pods"), rule("get", "configmaps secrets")])
    with HttpProxy(cluster.server) as proxy:
        proxy.choose = lambda link: rotate_behind_the_answer if link.path.endswith("/tls") else faults.relay
        kubeconfig = cluster.write_kubeconfig(user={"token": account.token}, server=proxy.url)
        revision(7).publish(cluster).install(guard, f"--kubeconfig={kubeconfig}")
    assert cert(guard) == "newest"


@pytest.mark.release_only
@pytest.mark.parametrize("before", ["old", None])
@pytest.mark.parametrize("moment", ["locked", "staged", "renaming"])
def test_cert_that_is_synced_during_the_commit_stays(cluster, guard, moment, before):
    if before:
        go_tools.sync_cert(guard, "tls", {"crt": before})
    command = revision(7).publish(cluster).command(guard, "-v=2")
    staging = cert_dir(guard) / "staging/installer-guard"

    if moment == "renaming":  # after our last look: strace holds the call up, and has logged its start
        trace = guard.home / "trace"
        installer = guard.under("strace", f"--output={trace}", f"--trace-path={staging}", "--trace=/^rename",
                                "--inject=/^rename:delay_enter=2s:when=1").start(*command)
        eventually(lambda: trace.exists() and "rename" in trace.read_text(), interval=0.01)
        go_tools.sync_cert(guard, "tls", {"crt": "newer"})
    else:
        where = {"locked": ("mkdirat", guard.resource_dir), "staged": ("fsync", staging / "1")}[moment]
        with stopped(guard, command, *where) as installer:
            go_tools.sync_cert(guard, "tls", {"crt": "newer"})

    result = installer.wait()
    assert (result.code, cert(guard), live_revision(guard)) == (0, "newer", 7)
    assert "has changed since we fetched it" in result.stderr
    assert f"wrote {cert_dir(guard)}" not in result.stderr


def test_installs_race_with_the_cert_syncer(cluster, guard):
    """The syncer's directory never goes back to an earlier rotation, and no install fails."""
    def rotate():
        count = 0
        while not installs.done():
            assert int(cert(guard)) >= count
            count += 1
            cluster.api.patch(cluster.path("secrets", "tls"), {"stringData": {"crt": str(count)}})
            go_tools.sync_cert(guard, "tls", {"crt": str(count)})
            go_tools.empty_staging(guard, "installer")
            time.sleep(count % 8 / 100)
        return count

    racing = revision(7, cert="0").publish(cluster)
    racing.install(guard)
    with ThreadPoolExecutor(1) as pool:
        installs = pool.submit(lambda: [racing.install(guard) for _ in range(20)])
        last = rotate()
    installs.result()
    assert int(cert(guard)) == last > 0


def test_sleeping_go_installer_does_not_get_the_last_word(cluster, guard):
    go_tools.install(guard, revision(5))
    age(guard)
    installer = guard.start(*revision(7).publish(cluster).command(guard, "--settle=3s"))
    installer.wait_for("^settling.*no container runtime")
    go_tools.install(guard, revision(6))
    assert installer.wait().code == 0
    revision(7).assert_live(guard)


def test_only_the_first_install_after_anothers_waits(cluster, guard):
    go_tools.install(guard, revision(5))
    age(guard)
    revision(6).publish(cluster).install(guard, *NO_TIME_TO_SETTLE, code=3)
    with StandInRuntime() as runtime:
        revision(6).install(guard.with_runtime(runtime), *NO_TIME_TO_SETTLE)
    age(guard)
    revision(7).publish(cluster).install(guard, *NO_TIME_TO_SETTLE)


def test_new_node_and_kubeadm_node_do_not_wait(cluster, guard):
    revision(7).publish(cluster).install(guard, *NO_TIME_TO_SETTLE)
    (guard.manifest_dir / f"{POD}.yaml").unlink()
    (guard.manifest_dir / "etcd.yaml").write_text(plain_manifest("kubeadm"))
    age(guard)
    install_plain(guard, plain_manifest("ours"), *NO_TIME_TO_SETTLE)


@pytest.fixture
def monitor(cluster, guard, locks):
    """Revisions 5 and 6 were good, and this monitor watches 7."""
    for number in (5, 6):
        revision(number).publish(cluster).install(guard)
        StartupMonitor(guard, number, locks).mark_good()
    revision(7).publish(cluster).install(guard)
    return StartupMonitor(guard, 7, locks)


@pytest.mark.root
@pytest.mark.parametrize("number", [8, 5], ids=["install", "rollback"])
def test_commit_waits_for_a_fallback_that_is_under_way(cluster, guard, locks, monitor, number):
    command = {8: revision(8).publish(cluster).command(guard),
               5: ["rollback", f"--pod={POD}", "--to-revision=5"]}[number]
    with monitor.falling_back():
        ours = guard.seeing(locks, at="/var/lock").start(*command)
        ours.wait_for(f"holds the lock on /var/lock/{MONITOR_LOCK}")
        consistently(lambda: live_revision(guard) == 7, 0.3)
    assert (ours.wait().code, live_revision(guard)) == (0, number)


@pytest.mark.root
@pytest.mark.release_only
def test_hung_monitor_stops_an_install_but_no_rollback(cluster, guard, locks, monitor):
    guard = guard.seeing(locks, at="/var/lock")
    with monitor.probing():
        revision(8).publish(cluster).install(guard, "--timeout=200ms", code=3)
        guard.run("prune", f"--pod={POD}", "--keep=9", "--timeout=0", code=0)
        assert "goes on without it" in guard.run("rollback", f"--pod={POD}", "--timeout=1h", code=0).stderr
        assert live_revision(guard) == 6
        revision(8).install(guard, f"--pod-manifests-lock-file={locks}/another", "--timeout=0")


@pytest.mark.root
def test_monitors_lock_may_be_ours_already(cluster, guard, locks):
    guard = guard.seeing(locks, at="/var/lock")
    revision(6).publish(cluster).install(guard, f"--lock-file={locks / MONITOR_LOCK}", "--timeout=0")
    revision(7).publish(cluster).install(guard.under("flock", locks / MONITOR_LOCK), "--timeout=0")


@pytest.mark.root
@pytest.mark.parametrize("mount", ["-o ro -t tmpfs none /var/lock", "-t tmpfs none /var"])
def test_lock_directory_may_be_read_only_or_missing(cluster, guard, monitor, mount):
    confined = guard.under("unshare", "--mount", "sh", "-c", f'mount {mount} && exec "$@"', "sh")
    warning = "without the startup monitor's lock"
    assert warning in confined.run("rollback", f"--pod={POD}", code=0).stderr
    (guard.manifest_dir / MONITOR_MANIFEST).unlink()
    assert warning not in revision(8).publish(cluster).install(confined).stderr


def test_status_tells_of_a_fallback(guard, monitor):
    monitor.fall_back(reason="EtcdUnhealthy", message="no \033[2Jquorum")
    pod = status(guard)
    assert pod["fallback"] == {"revision": 7, "reason": "EtcdUnhealthy", "message": "no \033[2Jquorum"}
    assert (pod["revision"], pod["last_good"], pod["rollback_target"], pod["drift"]) == (6, 6, 5, [])

    arguments = ("status", f"--pod={POD}", "--offline")
    screen = guard.run(*arguments, code=0).stdout
    assert "revision 7 failed" in screen and "EtcdUnhealthy" in screen and "7 (failed)" in screen
    assert "edit" not in screen and "\033" not in screen
    assert f'installer_guard_fallback{{pod="{POD}"}} 1' in guard.run(*arguments, "-o=prometheus").stdout
    guard.run(*arguments, "--strict", code=6)


def test_edit_of_a_fallback_is_still_an_edit(guard, monitor):
    monitor.fall_back()
    live, edited = guard.manifest_dir / f"{POD}.yaml", live_manifest(guard)
    edited["spec"]["containers"][0]["image"] = "another"
    live.write_text(json.dumps(edited))
    pod = status(guard, code=1)
    assert (pod["drift"], pod["fallback"]["revision"], pod["rollback_target"]) == ([str(live)], 7, 6)


def test_operators_retry_starts_the_revision_and_its_monitor(guard, monitor):
    monitor.fall_back()
    assert revision(7).install(guard, "-o=json").json["changed"]
    revision(7).assert_live(guard)
    assert (status(guard)["fallback"], status(guard)["rollback_target"]) == (None, 6)
    assert not list((guard.resource_dir / RECORDS).glob("*.saved"))


def test_failed_revision_is_no_way_back_after_the_next_install(cluster, guard, monitor):
    monitor.fall_back()
    revision(8).publish(cluster).install(guard)
    assert status(guard)["rollback_target"] == 6
    for number in (5, 6):
        (revision(number).directory(guard) / "configmaps/config/a").unlink()
    assert "startup monitor" in guard.run("rollback", f"--pod={POD}", "--to-revision=7", "--dry-run").stderr
    guard.run("rollback", f"--pod={POD}", code=1)
    assert live_revision(guard) == 8


def test_fallback_ends_a_trial_unconfirmed(cluster, guard, monitor):
    installer = guard.start(*revision(7).command(guard, "--wait-ready=1h"))
    installer.wait_for("^waiting")
    monitor.fall_back(reason="NeverReady")
    result = installer.wait()
    assert result.code == 7 and "fell back from revision 7" in result.last_line
    assert "NeverReady" in result.last_line and not status(guard)["confirmed"]
