"""`--wait-ready`, `--ready-for` and `--rollback`, with mirror pods that the tests drive."""

import signal
import time

import pytest

from harness import consistently, eventually, pods, rule
from harness.mirrors import HASH, StaticPod, between_crashes
from harness.revisions import POD, live_revision

AT_ONCE = ["--wait-ready", "--ready-for=0"]
BRIEFLY = ["--wait-ready=2s", "--ready-for=0"]


@pytest.fixture
def etcd(cluster, guard):
    """Revision 1 is live and runs."""
    etcd = StaticPod(cluster, guard)
    etcd.install(1)
    etcd.replace_mirror(1)
    return etcd


@pytest.fixture
def plain(cluster, guard):
    """A manifest with no revision label is live and runs."""
    plain = StaticPod(cluster, guard)
    guard.run(*plain.plain_flags(script="sleep 1"), code=0)
    plain.replace_mirror()
    return plain


def start_waiting(guard, *arguments):
    process = guard.start(*arguments, "-o", "json")
    process.wait_for("^waiting")
    return process


def outcome(process):
    result = process.wait()
    return result.code, result.json["result"], result.json["revision"]


def test_only_the_new_mirror_pod_confirms(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(2), *AT_ONCE)
    assert live_revision(guard) == 2
    consistently(lambda: installer.running, duration=0.5)
    etcd.replace_mirror(2, pods.running(ready=False))
    installer.wait_for("not ready")
    assert etcd.status()["last_good"] is None
    etcd.set_status(pods.running())
    assert outcome(installer) == (0, "ready", 2)
    assert etcd.status()["last_good"] == 2


def test_old_mirror_pod_leaves_it_unconfirmed(etcd, guard):
    result = guard.run(*etcd.flags(2), *BRIEFLY, "-o", "json", code=7)
    assert (result.json["result"], live_revision(guard)) == ("unconfirmed", 2)
    assert etcd.mirror_name in result.last_line and "rollback" in result.last_line


def test_confirmation_has_its_own_budget(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(2), *AT_ONCE, "--timeout=3s")
    consistently(lambda: installer.running, duration=3.5)
    etcd.replace_mirror(2)
    assert outcome(installer) == (0, "ready", 2)


@pytest.mark.parametrize("restarts", [0, 1], ids=["lapse", "restart"])
def test_interruption_starts_the_count_again(etcd, guard, restarts):
    installer = start_waiting(guard, *etcd.flags(2), "--wait-ready", "--ready-for=2s")
    etcd.replace_mirror(2, pods.running(seconds_ago=3600))
    installer.wait_for("must stay")
    with installer.paused():
        time.sleep(1)  # so that the first count would end well before the second
        etcd.set_status(pods.running(ready=bool(restarts), restarts=restarts))
        etcd.set_status(pods.running(restarts=restarts))
        recovered_at = time.monotonic()
    assert outcome(installer) == (0, "ready", 2)
    assert time.monotonic() - recovered_at >= 2


@pytest.mark.parametrize("backing_off", [True, False], ids=["waiting", "terminated"])
@pytest.mark.parametrize("policy", ["degraded", "unconfirmed"])
def test_crash_loop_is_rolled_back_at_its_second_restart(etcd, guard, policy, backing_off):
    installer = start_waiting(guard, *etcd.flags(2), f"--rollback={policy}", "--ready-for=1m")
    etcd.replace_mirror(2)
    installer.wait_for("must stay")
    etcd.set_status(pods.crash_loop(restarts=1, exit_code=42, backing_off=backing_off))
    installer.wait_for("exited with 42")
    assert live_revision(guard) == 2
    etcd.set_status(pods.crash_loop(restarts=2, exit_code=42, backing_off=backing_off))
    assert outcome(installer) == (8, "rolled-back", 1)
    assert live_revision(guard) == 1 and "exited with 42" in installer.wait().last_line


def test_pod_that_crashed_twice_and_recovers_is_confirmed_without_rollback(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(2), *AT_ONCE)
    etcd.replace_mirror(2, pods.crash_loop(restarts=5))
    installer.wait_for("CrashLoopBackOff")
    etcd.set_status(pods.running(restarts=6))
    assert outcome(installer) == (0, "ready", 2)


@pytest.mark.parametrize("policy, status, code, live", [
    ("never", pods.waiting("ImagePullBackOff"), 7, 2),
    ("degraded", pods.waiting("ImagePullBackOff"), 8, 1),
    ("degraded", pods.running(ready=False), 7, 2),
    ("unconfirmed", pods.running(ready=False), 8, 1),
])
def test_end_of_the_budget(etcd, guard, policy, status, code, live):
    etcd.replace_mirror(2, status)
    guard.run(*etcd.flags(2), *BRIEFLY, f"--rollback={policy}", code=code)
    assert live_revision(guard) == live


def test_crash_loop_that_is_ready_as_the_budget_ends_is_rolled_back(etcd, guard):
    etcd.replace_mirror(2, pods.crash_loop(restarts=1))
    installer = start_waiting(guard, *etcd.flags(2), "--wait-ready=5s", "--ready-for=4.99s",
                              "--rollback=degraded")
    etcd.set_status(between_crashes(restarts=2))
    assert outcome(installer) == (8, "rolled-back", 1)


def test_old_crash_loop_is_no_evidence_against_the_new_revision(etcd, guard):
    etcd.set_status(pods.crash_loop(restarts=9))
    guard.run(*etcd.flags(2), *BRIEFLY, "--rollback=degraded", code=7)
    assert live_revision(guard) == 2


def test_first_revision_is_removed_again_only_if_a_rollback_was_asked_for(cluster, guard):
    etcd = StaticPod(cluster, guard)
    etcd.replace_mirror(1, pods.crash_loop())
    result = guard.run(*etcd.flags(1), "--rollback=degraded", code=8)
    assert "removed again" in result.last_line and not etcd.path.exists()

    guard.run(*etcd.flags(1), "--wait-ready=2s", "--ready-for=0", code=7)
    assert live_revision(guard) == 1


def test_damaged_revision_is_not_gone_back_to(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(2), "--rollback=degraded")
    (guard.resource_dir / f"{POD}-1/secrets/keys/tls.key").unlink()
    etcd.replace_mirror(2, pods.crash_loop())
    assert outcome(installer) == (7, "unconfirmed", 2)
    assert "tls.key" in installer.wait().last_line and live_revision(guard) == 2


@pytest.mark.parametrize("policy", ["degraded", "unconfirmed"])
def test_revision_installed_meanwhile_is_not_overwritten(etcd, guard, policy):
    installer = start_waiting(guard, *etcd.flags(2), f"--rollback={policy}")
    with installer.paused():
        etcd.replace_mirror(2, pods.crash_loop())
        etcd.revision(3).install_as_go(guard)
    assert outcome(installer)[:2] == (4, "superseded")
    assert live_revision(guard) == 3


def test_edit_made_meanwhile_is_neither_confirmed_nor_overwritten(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(2), "--rollback=unconfirmed", "--ready-for=0")
    with installer.paused():
        edited = etcd.path.read_text().replace("86400", "1")
        etcd.path.write_text(edited)
        etcd.replace_mirror(2)
    assert outcome(installer) == (7, "unconfirmed", 2)
    assert etcd.path.read_text() == edited and not etcd.status()["confirmed"]


def test_rollback_is_not_held_up_by_a_confirmation(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(2), *AT_ONCE)
    guard.run("rollback", f"--pod={POD}", code=0)
    assert (installer.wait().code, live_revision(guard)) == (7, 1)


def test_signal_leaves_the_revision_live(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(2), "--rollback=unconfirmed")
    installer.signal(signal.SIGTERM)
    assert (installer.wait().code, live_revision(guard)) == (128 + signal.SIGTERM, 2)


def test_rerun_confirms_what_was_left_unconfirmed(etcd, guard):
    etcd.install(2)
    etcd.replace_mirror(2)
    assert guard.run(*etcd.flags(2), *AT_ONCE, "-o", "json", code=0).json["result"] == "ready"
    assert etcd.status()["last_good"] == 2


def test_rerun_does_not_roll_back_a_confirmed_revision(etcd, guard):
    etcd.replace_mirror(2)
    guard.run(*etcd.flags(2), *AT_ONCE, code=0)
    etcd.set_status(pods.running(ready=False))
    guard.run(*etcd.flags(2), *BRIEFLY, "--rollback=unconfirmed", code=7)
    assert live_revision(guard) == 2


def test_same_number_with_other_content_needs_a_new_mirror_pod(etcd, guard):
    installer = start_waiting(guard, *etcd.flags(1, script="sleep 2"), *AT_ONCE)
    etcd.replace_mirror(1)
    assert outcome(installer) == (0, "ready", 1)


def test_manifest_without_a_label_is_known_by_its_hash(plain, guard):
    old_hash = plain.mirror()["metadata"]["annotations"][HASH]
    installer = start_waiting(guard, *plain.plain_flags(script="sleep 2"), *AT_ONCE)
    plain.replace_mirror(config_hash=old_hash)  # as after 'kubectl delete pod'
    consistently(lambda: installer.running, duration=0.5)
    plain.replace_mirror()
    assert outcome(installer) == (0, "ready", 2)


@pytest.mark.parametrize("edit", [{"comment": "# a comment\n"}, {"restartPolicy": "Always"}],
                         ids=["comment", "default"])
def test_edit_that_leaves_the_pod_the_same_needs_no_new_mirror_pod(plain, guard, edit):
    before = plain.path.read_text()
    guard.run(*plain.plain_flags(script="sleep 1", **edit), "--wait-ready=20s", "--ready-for=0", code=0)
    assert plain.path.read_text() != before


def test_comment_does_not_confirm_an_edit_that_has_yet_to_run(plain, guard):
    guard.run(*plain.plain_flags(script="sleep 2"), code=0)
    guard.run(*plain.plain_flags("# a comment\n", script="sleep 2"), *BRIEFLY, code=7)


def test_rollback_waits_for_the_earlier_revisions_mirror_pod(etcd, guard):
    etcd.install(2)
    etcd.replace_mirror(2)
    rollback = start_waiting(guard, "rollback", f"--pod={POD}", *AT_ONCE)
    assert live_revision(guard) == 1
    etcd.replace_mirror(1)
    assert outcome(rollback) == (0, "ready", 1)


def test_rollback_without_a_label_waits_too(plain, guard):
    first_hash = plain.mirror()["metadata"]["annotations"][HASH]
    guard.run(*plain.plain_flags(script="sleep 2"), code=0)
    plain.replace_mirror()
    rollback = start_waiting(guard, "rollback", f"--pod={POD}", *AT_ONCE)
    plain.replace_mirror(config_hash=first_hash)
    assert outcome(rollback) == (0, "ready", 1)


def test_unconfirmed_rollback_stays(etcd, guard):
    etcd.install(2)
    etcd.replace_mirror(2)
    guard.run("rollback", f"--pod={POD}", *BRIEFLY, code=7)
    assert live_revision(guard) == 1


def test_confirmation_without_the_right_to_watch(etcd, cluster, guard):
    account = cluster.add_account([rule("list", "pods"), rule("get", "configmaps secrets")])
    installer = start_waiting(guard, *etcd.flags(2), *AT_ONCE, "--poll-interval=100ms",
                              f"--kubeconfig={account.kubeconfig}")
    etcd.replace_mirror(2)
    assert outcome(installer) == (0, "ready", 2)


def test_journal_tells_the_story(etcd, journald, guard):
    installer = start_waiting(guard, *etcd.flags(2), "--rollback=degraded")
    etcd.replace_mirror(2, pods.crash_loop())
    assert installer.wait().code == 8
    states = [entry.get("GUARD_STATE") for entry in journald.entries(GUARD_REVISION="2")]
    assert states.index("installed") < states.index("waiting")
    (entry,) = journald.entries(GUARD_STATE="rolled-back")
    assert "CrashLoopBackOff" in entry["GUARD_REASON"]


@pytest.mark.release_only
def test_api_server_restart(private_cluster, guard):
    etcd = StaticPod(private_cluster, guard)
    etcd.install(1)
    installer = start_waiting(guard, *etcd.flags(2), "--rollback=unconfirmed", "--ready-for=3s")
    etcd.replace_mirror(2)
    installer.wait_for("must stay")
    with installer.paused():
        private_cluster.server.stop()
    # The last that we heard was "Ready", but nobody could have told us of a crash.
    consistently(lambda: installer.running, duration=4)
    private_cluster.server.start()
    assert outcome(installer) == (0, "ready", 2)

    private_cluster.server.stop()
    rollback = guard.start("rollback", f"--pod={POD}", *AT_ONCE, "-o", "json")
    eventually(lambda: live_revision(guard) == 1)
    private_cluster.server.start()
    etcd.replace_mirror(1)
    assert outcome(rollback) == (0, "ready", 1)


@pytest.mark.parametrize("flags, env, named", [
    (["--rollback=degraded"], {"POD_NAME": "installer-2-node"}, "--rollback"),
    (["--rollback=sometimes"], {}, "sometimes"),
    (["--ready-for=5s"], {}, "--wait-ready"),
    (["--wait-ready=soon"], {}, "soon"),
])
def test_bad_flags_change_nothing(etcd, guard, flags, env, named):
    assert named in guard.run(*etcd.flags(2), *flags, env=env, code=2).last_line
    assert live_revision(guard) == 1
