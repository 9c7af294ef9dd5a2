"""`resume`, with mirror pods that the tests drive. test_deb.py has the units that run it."""

import json
import signal

import pytest
import yaml

from harness import consistently, eventually, pods
from harness.mirrors import StaticPod
from harness.revisions import POD, fingerprint, live_revision, locked, static_pod

DEGRADED = ["--rollback=degraded", "--wait-ready", "--ready-for=0"]
NO_CREDENTIALS = {"KUBECONFIG": None, "NODE_NAME": None}


@pytest.fixture
def etcd(cluster, guard):
    """Revision 1 is live and runs."""
    etcd = StaticPod(cluster, guard)
    etcd.install(1)
    etcd.replace_mirror(1)
    return etcd


def trials(guard):
    return sorted(guard.resource_dir.glob(".installer-guard/*.trial"))


def start_trial(guard, *arguments):
    process = guard.start(*arguments)
    process.wait_for("^waiting")
    return process


def abandon(guard, *arguments):
    start_trial(guard, *arguments).kill()


def summary(result):
    return [(trial["pod"], trial["result"], trial["revision"]) for trial in result.json["trials"]]


@pytest.mark.parametrize("mode", [[], ["--boot"], ["--watch"]], ids=["once", "boot", "watch"])
def test_with_no_trial_it_creates_nothing(guard, mode):
    guard.resource_dir.rmdir()
    assert guard.run("resume", *mode, "-o", "json", code=0).json == {"result": "unchanged", "trials": []}
    assert not guard.resource_dir.exists()


def test_a_good_revision_is_confirmed_with_the_trials_own_node_and_credentials(etcd, guard):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    etcd.replace_mirror(2)
    result = guard.run("resume", "-o", "json", env=NO_CREDENTIALS, code=0)
    assert (result.json["result"], summary(result)) == ("ready", [(POD, "ready", 2)])
    assert etcd.status()["last_good"] == 2 and not trials(guard)


def test_a_context_goes_with_the_temporary_kubeconfig_that_had_it(etcd, guard, tmp_path):
    with open(guard.env["KUBECONFIG"]) as file:
        config = yaml.safe_load(file)
    config["contexts"][0]["name"] = config["current-context"] = "temporary"
    kubeconfig = tmp_path / "temporary.conf"
    kubeconfig.write_text(yaml.safe_dump(config))
    abandon(guard, *etcd.flags(2), *DEGRADED, f"--kubeconfig={kubeconfig}", "--context=temporary")
    kubeconfig.unlink()
    etcd.replace_mirror(2)
    assert summary(guard.run("resume", "-o", "json", code=0)) == [(POD, "ready", 2)]


def test_a_bad_revision_is_undone(etcd, guard):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    etcd.replace_mirror(2, pods.crash_loop(restarts=3))
    result = guard.run("resume", "-o", "json", code=8)
    assert summary(result) == [(POD, "rolled-back", 1)] and result.json["trials"][0]["from_revision"] == 2
    assert live_revision(guard) == 1 and not trials(guard)
    assert result.stderr.count("revision 1 is live again") == 1


def test_a_trial_keeps_its_manifest_directory(etcd, guard, tmp_path):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    guard.run("resume", "--boot", f"--pod-manifest-dir={tmp_path}", code=8)
    assert live_revision(guard) == 1


def test_a_trial_whose_time_ran_out_meanwhile_still_gets_a_look(etcd, guard):
    abandon(guard, *etcd.flags(2), "--rollback=unconfirmed", "--wait-ready", "--ready-for=1s")
    [file] = trials(guard)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"started_at": 1}))
    etcd.replace_mirror(2)
    guard.run("resume", code=0)
    assert live_revision(guard) == 2


def test_a_trial_that_a_process_runs_is_left_to_it(etcd, guard):
    installer = start_trial(guard, *etcd.flags(2), *DEGRADED)
    for mode in ([], ["--boot"]):
        assert "another process runs" in guard.run("resume", *mode, code=0).stderr
    etcd.replace_mirror(2)
    assert installer.wait().code == 0


def test_boot_goes_back_with_no_server(etcd, guard):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    result = guard.run("resume", "--boot", "--kubeconfig=/nonexistent", "-o", "json", code=8)
    assert summary(result) == [(POD, "rolled-back", 1)] and result.json["trials"][0]["recovered"] is None
    assert live_revision(guard) == 1 and "the node restarted" in result.last_line

    guard.run("resume", "--boot", code=0)
    assert live_revision(guard) == 1


def test_boot_leaves_a_trial_that_asked_for_no_rollback(etcd, guard):
    abandon(guard, *etcd.flags(2), "--wait-ready", "--ready-for=0")
    before = fingerprint(guard.manifest_dir), trials(guard)
    guard.run("resume", "--boot", code=0)
    assert (fingerprint(guard.manifest_dir), trials(guard)) == before


@pytest.mark.parametrize("mode", [[], ["--boot"]], ids=["once", "boot"])
def test_a_manifest_that_someone_has_replaced_is_left_alone(etcd, guard, mode):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    repair = yaml.safe_dump(static_pod(revision=None, script="repaired"))
    etcd.path.write_text(repair)
    guard.run("resume", *mode, code=0)
    assert etcd.path.read_text() == repair and not trials(guard)


def test_a_busy_lock_leaves_the_trial_open(etcd, guard, tmp_path):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    with locked(guard.resource_dir):
        guard.run("resume", "--boot", "--timeout=0", code=3)
    assert live_revision(guard) == 2 and trials(guard)


def test_an_unreadable_trial_is_named_and_stops_no_other(etcd, guard):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    future = trials(guard)[0].with_name("a.0123456789ab.trial")
    future.write_text('{"version": 2}')
    result = guard.run("resume", "--boot", code=1)
    assert str(future) in result.last_line and "revision 1 is live again" in result.stderr
    assert live_revision(guard) == 1 and trials(guard) == [future]

    watcher = guard.start("resume", "--watch")
    watcher.wait_for("format version 2")
    consistently(lambda: watcher.running and watcher.stderr.count("format version") == 1, duration=2.5)
    future.unlink()
    assert watcher.wait().code == 0


def test_no_trial_waits_for_another(cluster, etcd, guard, tmp_path):
    slow = tmp_path / "a-slow.yaml"
    slow.write_text(yaml.safe_dump(static_pod("a-slow", cluster.namespace, revision=None)))
    abandon(guard, "install", "--settle=0", f"--manifest={slow}", *DEGRADED)
    abandon(guard, *etcd.flags(2), *DEGRADED)
    etcd.replace_mirror(2, pods.crash_loop(restarts=3))

    resumer = guard.start("resume", "-o", "json")
    eventually(lambda: live_revision(guard) == 1 and len(trials(guard)) == 1)
    resumer.signal(signal.SIGTERM)
    result = resumer.wait()
    assert result.code == 143 and "revision 1 is live again" in result.stderr, result
    assert "a-slow" in trials(guard)[0].name and "stays open" in result.last_line


def test_it_outlives_a_hangup_and_an_interrupt_cancels(etcd, guard):
    abandon(guard, *etcd.flags(2), *DEGRADED)
    resumer = start_trial(guard, "resume")
    resumer.signal(signal.SIGHUP)
    consistently(lambda: resumer.running, duration=0.5)
    resumer.signal(signal.SIGINT)
    result = resumer.wait()
    assert result.code == 130 and f"rollback --pod {POD}" in result.last_line, result
    assert live_revision(guard) == 2 and not trials(guard)


def test_a_watch_takes_over_when_the_process_dies(etcd, guard):
    installer = start_trial(guard, *etcd.flags(2), *DEGRADED)
    watcher = guard.start("resume", "--watch")
    consistently(lambda: watcher.running and not watcher.stderr)
    installer.kill()
    watcher.wait_for("taking over the trial of revision 2")
    etcd.replace_mirror(2, pods.crash_loop(restarts=3))
    result = watcher.wait()
    assert result.code == 0 and "revision 1 is live again" in result.stderr, result
    assert live_revision(guard) == 1


def test_it_sweeps_a_rehearsal_that_a_power_cut_left(guard):
    for name in ("installer-guard-rehearsal-0a.json", ".installer-guard-rehearsal-0b.json", "other.json"):
        (guard.manifest_dir / name).touch()
    guard.run("resume", "--boot", code=0)
    assert [path.name for path in guard.manifest_dir.iterdir()] == ["other.json"]
