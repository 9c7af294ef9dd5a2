"""Nodes take turns at restarting a static pod. The test plays their kubelets."""

import re
import signal
import threading

import pytest

from harness import consistently, eventually, faults, pods, rule
from harness.members import LEASE, control_plane, ends, holder, lease_path
from harness.mirrors import HASH, StaticPod
from harness.proxy import HttpProxy
from harness.shipping import role_rules

BRIEFLY = "--timeout=2s"
ON_TRIAL = ["--rollback=degraded", "--wait-ready=60s", "--ready-for=0"]
FAILED_BY = "installer-guard/failed-by"
WAITS = "for our turn"


@pytest.fixture
def proxy(cluster, members):
    """It stands before the first member, which has the shipped role."""
    account = cluster.add_account(role_rules("wait"), role_rules("turn"))
    with HttpProxy(cluster.server) as proxy:
        kubeconfig = cluster.write_kubeconfig({"token": account.token}, server=proxy.url)
        members[0].guard.env["KUBECONFIG"] = kubeconfig
        yield proxy


def waiting(member, setting, *flags):
    process = member.change(setting, *flags)
    process.wait_for(WAITS)
    return process


def on_trial(member, setting):
    process = member.change(setting, *ON_TRIAL)
    process.wait_for("is live")
    return process


def fail_trial(member, process):
    member.replace_mirror(status=pods.crash_loop())
    ends(process, 8)


def test_of_three_that_start_at_once_one_goes_at_a_time(members):
    runs = {member: member.change("new") for member in members}
    while runs:
        changed = eventually(lambda: [member for member in runs if member.setting == "new"])
        ends(runs.pop(changed[0]))
        consistently(lambda: all(member.setting == "first" for member in runs), duration=0.5)
        changed[0].replace_mirror(status=pods.running(ready=False))
        consistently(lambda: all(member.setting == "first" for member in runs), duration=0.5)
        changed[0].set_status(pods.running())


def test_another_nodes_turn_is_exit_3_at_the_deadline(members):
    a, b, _ = members
    ends(a.change("new"))
    for flag in (BRIEFLY, "--dry-run"):
        assert f"the turn of node {a.node}" in ends(b.change("new", flag), 3).last_line
    assert b.setting == "first"


def test_a_dry_run_takes_no_turn(cluster, members):
    ends(members[0].change("new", "--dry-run"))
    assert not cluster.api.find(lease_path(cluster.namespace))


def test_a_confirmed_trial_frees_the_lease(cluster, members):
    a = members[0]
    trial = on_trial(a, "new")
    assert holder(cluster) == a.node
    a.replace_mirror()
    ends(trial)
    assert holder(cluster) is None


def test_a_node_may_follow_its_own_change_with_another(cluster, members):
    a = members[0]
    ends(a.change("second"))
    ends(a.change("third", "--timeout=10s"))
    assert (a.setting, holder(cluster)) == ("third", a.node)


def test_a_node_that_waits_for_its_peers_does_not_hold_the_turn(cluster, members):
    a, b, _ = members
    b.set_status(pods.crash_loop())
    a.change("new").wait_for(b.mirror_name)
    assert holder(cluster) is None


def test_a_change_that_was_rolled_back_does_not_tour(members):
    a, b, c = members
    trial = on_trial(a, "bad")
    waiter = waiting(b, "bad")
    fail_trial(a, trial)
    for run in (waiter, c.change("bad")):
        assert f"rolled back on node {a.node}" in ends(run, 6).last_line
    assert [member.setting for member in members] == ["first"] * 3
    assert b.status()["turn"]["failed_change"]["node"] == a.node
    assert re.search(f"Rolled back +on node {a.node}", b.guard.run("status").stdout)

    # A corrected change goes on, but only once the old pod is back.
    corrected = waiting(b, "good")
    a.replace_mirror()
    ends(corrected)


def test_a_failed_change_that_then_works_is_forgiven(members):
    a, b, _ = members
    fail_trial(a, on_trial(a, "new"))
    a.replace_mirror()
    trial = on_trial(a, "new")
    waiter = waiting(b, "new")
    a.replace_mirror()
    ends(trial)
    ends(waiter)


def test_a_failure_can_be_forgotten_as_the_message_says(cluster, members):
    a, b, _ = members
    fail_trial(a, on_trial(a, "new"))
    a.replace_mirror()
    advice = ends(b.change("new"), 6).last_line
    key = re.search(rf"kubectl annotate lease -n {cluster.namespace} {LEASE} (\S+)-'", advice)
    cluster.api.patch(lease_path(cluster.namespace), {"metadata": {"annotations": {key[1]: None}}})
    ends(b.change("new"))


def forget_failures(cluster):
    cluster.api.patch(lease_path(cluster.namespace), {"metadata": {"annotations": {FAILED_BY: None}}})


def test_a_second_failure_does_not_erase_the_first(cluster, members):
    a, b, c = members
    for member, setting in ((a, "bad"), (b, "worse")):
        fail_trial(member, on_trial(member, setting))
        member.replace_mirror()
    for member, setting in ((a, "bad"), (b, "worse")):
        assert f"rolled back on node {member.node}" in ends(c.change(setting), 6).last_line
    forget_failures(cluster)
    ends(c.change("bad"))


def test_a_correction_that_works_clears_the_failure(members):
    a, b, _ = members
    fail_trial(a, on_trial(a, "bad"))
    a.replace_mirror()
    trial = on_trial(b, "good")
    b.replace_mirror()
    ends(trial)
    assert b.status()["turn"]["failed_change"] is None


def test_a_trial_keeps_its_turn_while_its_pod_is_ready_and_a_check_is_not(members):
    a, b, _ = members
    verified = a.guard.home / "verified"
    trial = a.change("new", *ON_TRIAL, f"--verify=test -e {verified}")
    trial.wait_for("is live")
    a.replace_mirror()
    waiter = waiting(b, "new")
    consistently(lambda: b.setting == "first", duration=18)  # longer than a pod with no checks is given
    verified.touch()
    ends(trial)
    ends(waiter)


def test_a_change_that_fails_a_check_and_stays_goes_no_further_until_it_passes(members):
    a, b, _ = members
    trial = a.change("new", "--wait-ready=4s", "--ready-for=0", "--verify=false")
    trial.wait_for("is live")
    a.replace_mirror()
    ends(trial, 7)
    assert f"has failed on node {a.node}" in ends(b.change("new"), 6).last_line
    ends(a.change("new", "--wait-ready=60s", "--ready-for=0"))
    ends(b.change("new"))


def crash_with_a_password():
    said = "password=hunter2 \u009b[2J"
    back_off, crash = pods.state_waiting("CrashLoopBackOff", said), pods.state_terminated(1, message=said)
    return pods.status("Running", pods.container_status(back_off, restarts=3, last_state=crash))


def test_no_text_from_the_container_reaches_an_event(cluster, guard):
    pod = StaticPod(cluster, guard)
    pod.install(1)
    pod.replace_mirror(1)
    trial = guard.start(*pod.flags(2), *ON_TRIAL)
    trial.wait_for("is live")
    pod.replace_mirror(2, crash_with_a_password())
    assert "hunter2" in ends(trial, 8).stderr
    [failure] = [event["message"] for event in cluster.events() if event["type"] == "Warning"]
    assert failure.startswith("Installing revision 2: its pod was") and "hunter2" not in failure


def test_no_text_from_the_container_reaches_the_lease(cluster, members):
    a = members[0]
    trial = on_trial(a, "bad")
    a.replace_mirror(status=crash_with_a_password())
    assert "hunter2" in ends(trial, 8).stderr
    annotations = cluster.api.get(lease_path(cluster.namespace))["metadata"]["annotations"]
    text = "".join(annotations.values())
    assert annotations[FAILED_BY].startswith(a.node)
    assert "hunter2" not in text and text.isascii() and text.isprintable()


def undo_behind_the_lease(member, boot_id):
    """A change goes live, and the old pod comes back with no word from the holder."""
    def boot(name):
        status = {"nodeInfo": {"bootID": name}}
        member.cluster.api.patch(f"/api/v1/nodes/{member.node}/status", {"status": status})

    old_hash = member.mirror()["metadata"]["annotations"][HASH]
    member.set_status(pods.running(seconds_ago=600))
    boot(boot_id and "first")
    ends(member.change("new"))
    member.guard.run("rollback", "--pod=etcd-pod", code=0)
    boot(boot_id)
    member.replace_mirror(config_hash=old_hash)


def test_a_failure_that_another_node_works_out_is_written_down_and_can_be_forgotten(cluster, members):
    a, b, _ = members
    undo_behind_the_lease(a, boot_id="")
    assert f"{FAILED_BY}-" in ends(b.change("new"), 6).last_line
    forget_failures(cluster)
    ends(b.change("new"))


def test_a_reboot_is_not_the_fault_of_the_change(members):
    a, b, _ = members
    undo_behind_the_lease(a, boot_id="second")
    ends(b.change("new"))
    assert b.status()["turn"]["failed_change"] is None


def test_a_rollback_by_hand_needs_no_turn_and_stops_the_others(members):
    a, b, _ = members
    old_hash = a.mirror()["metadata"]["annotations"][HASH]
    ends(a.change("bad"))
    waiter = waiting(b, "bad")
    a.replace_mirror(status=pods.crash_loop())
    a.guard.run("rollback", "--pod=etcd-pod", code=0)
    a.replace_mirror(config_hash=old_hash)
    assert a.node in ends(waiter, 6).last_line


@pytest.mark.parametrize("finisher", ["resume", "rerun"])
@pytest.mark.parametrize("status, code, next_code", [(pods.running(), 0, 0), (pods.crash_loop(), 8, 6)],
                         ids=["confirmed", "rolled-back"])
def test_whoever_finishes_a_trial_ends_its_turn(cluster, members, finisher, status, code, next_code):
    a, b, _ = members
    on_trial(a, "new").kill()
    a.replace_mirror(status=status)
    ends(a.guard.start("resume") if finisher == "resume" else a.change("new", *ON_TRIAL), code)
    assert holder(cluster) == (a.node if code else None)
    ends(b.change("new", "--timeout=10s"), next_code)


def test_no_turn_is_needed_to_mend_or_to_change_nothing(cluster, members):
    a, b, c = members
    ends(a.change("new"))
    ends(c.change("first", BRIEFLY))
    b.set_status(pods.crash_loop())
    ends(b.change("mended", BRIEFLY))
    assert (b.setting, holder(cluster)) == ("mended", a.node)


def test_status_shows_a_stuck_turn_and_the_way_out(cluster, members):
    a, b, _ = members
    free = dict.fromkeys(["node", "since", "reason", "failed_change"])
    assert b.status()["turn"] == {"lease": LEASE, **free}
    ends(a.change("new"))
    a.replace_mirror(status=pods.crash_loop())
    turn = b.status()["turn"]
    assert turn["node"] == a.node and "CrashLoopBackOff" in turn["reason"]
    screen = b.guard.run("status", code=0).stdout
    assert re.search(f"Turn +node {a.node}, since {turn['since']}", screen)
    assert f"kubectl delete lease -n {cluster.namespace} {LEASE}" in screen

    waiter = waiting(b, "new", "--min-healthy=1")
    cluster.api.delete(lease_path(cluster.namespace))
    ends(waiter)
    b.replace_mirror()
    assert b.status()["turn"]["node"] is None


def is_write(link):
    return "/leases/" in link.path and "Content-Type" in link.headers


def test_a_lost_answer_to_any_write_does_no_harm(cluster, members, proxy):
    def lose_answer(link):
        link.forward_unanswered().read()
        link.strike()
        link.reset()

    def choose(link):
        writes = sum(map(is_write, proxy.links))
        return lose_answer if is_write(link) and writes % 2 == 0 else faults.relay

    a = members[0]
    proxy.choose = choose
    trial = on_trial(a, "new")
    assert holder(cluster) == a.node
    a.replace_mirror()
    ends(trial)
    assert holder(cluster) is None and len(proxy.struck()) >= 3


def hold_up(proxy, wanted):
    """Stops the first such request. Returns two events: it has come, and it may go on."""
    come, go_on = threading.Event(), threading.Event()

    def stop(link):
        come.set()
        go_on.wait()
        faults.relay(link)

    proxy.choose = lambda link: stop if wanted(link) and not come.is_set() else faults.relay
    return come, go_on


def test_the_peers_are_looked_at_with_the_turn_held(members, proxy):
    a, b, _ = members
    come, go_on = hold_up(proxy, is_write)
    run = a.change("new")
    eventually(come.is_set)
    b.set_status(pods.crash_loop())
    go_on.set()
    run.wait_for(b.mirror_name)
    assert a.setting == "first"


@pytest.mark.release_only
def test_a_holder_that_was_paused_and_lost_its_turn_does_not_commit(cluster, members, proxy):
    a, b, _ = members
    come, go_on = hold_up(proxy, lambda link: is_write(link) and "fieldManager" not in link.query)
    paused = a.change("new")
    eventually(come.is_set)
    with paused.paused():
        ends(b.change("new"))
        go_on.set()
    paused.wait_for(f"the turn of node {b.node}")
    assert a.setting == "first"


@pytest.mark.release_only
def test_a_holder_that_stalls_in_its_commit_gives_up_before_the_rename(cluster, members):
    a = members[0]
    a.guard = a.guard.under("strace", "--output=/dev/null", "--inject=fsync:delay_exit=16s:when=1")
    assert "did not commit" in ends(a.change("new"), 3).last_line
    assert (a.setting, holder(cluster)) == ("first", None)


@pytest.mark.release_only
def test_a_turn_whose_holder_died_before_its_commit_ends_only_if_its_kubelet_is_heard(members, proxy):
    def die(link):
        link.forward_unanswered().read()
        doomed.signal(signal.SIGKILL)

    a, b, _ = members
    proxy.choose = lambda link: die if is_write(link) and "fieldManager" not in link.query else faults.relay
    a.beat()
    doomed = a.change("new")
    ends(doomed, -signal.SIGKILL)

    waiter = b.change("new", "--timeout=5m", "-v4")
    waiter.wait_for("kube-node-lease", timeout=120)
    consistently(lambda: waiter.running, duration=2)
    eventually(lambda: a.beat() or not waiter.running)
    ends(waiter)
    assert (a.setting, b.setting) == ("first", "new")


def test_the_shipped_role_is_enough(cluster, members):
    account = cluster.add_account(role_rules("wait"), role_rules("turn"))
    a, b, _ = members
    for member in members:
        member.guard.env["KUBECONFIG"] = account.kubeconfig
    first = ends(a.change("new"))
    assert b.status()["turn"]["node"] == a.node
    waiter = waiting(b, "new", "-v4")
    a.replace_mirror()
    assert not re.search(r"warning|(leases|nodes\?).*HTTP 403", first.stderr + ends(waiter).stderr)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]], ids=["real", "dry"])
def test_credentials_that_may_not_use_leases_get_a_warning(cluster, members, flags):
    a, b, _ = members
    a.guard.env["KUBECONFIG"] = cluster.add_account([rule("list watch", "pods")]).kubeconfig
    b.set_status(pods.crash_loop())
    ends(a.change("new", BRIEFLY, *flags), 6)
    b.set_status(pods.running())
    result = ends(a.change("new", *flags))
    assert "no turn is taken" in result.stderr and "may not list Nodes" in result.stderr
    assert a.status()["turn"] is None


@pytest.mark.parametrize("ready", ["False", "Unknown"])
def test_a_peer_on_a_lost_node_is_unhealthy(members, ready):
    a, b, _ = members
    b.set_ready(ready)
    assert f"{b.node} is not Ready" in ends(a.change("new", BRIEFLY), 6).last_line
    run = a.change("new")
    run.wait_for(b.node)
    b.set_ready("True")
    ends(run)


def test_a_missing_peer_counts_against_us(cluster, members):
    a, b, _ = members
    cluster.delete_pod(b.mirror_name)
    assert f"missing from the control-plane node {b.node}" in ends(a.change("new", BRIEFLY), 6).last_line
    ends(a.change("new", "--min-healthy=1"))


def test_a_selector_that_matches_nothing_is_a_typo(cluster, members):
    a = members[0]
    assert "app=etdc" in ends(a.change("new", "--require-healthy=app=etdc"), 2).last_line
    assert (a.setting, holder(cluster)) == ("first", None)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_two_etcd_members_get_a_warning(cluster, binary, tmp_path, size):
    with control_plane(cluster, binary, tmp_path, size) as members:
        assert ("loses the quorum" in ends(members[0].change("new")).stderr) == (size == 2)


def test_where_etcd_cannot_be_asked_a_peer_counts_once_its_kubelet_is_heard(members):
    a, b, _ = members
    b.beat()
    run = a.change("new")
    run.wait_for(f"the kubelet on {b.node} renew its Lease")
    consistently(lambda: a.setting == "first", duration=3)
    eventually(lambda: b.beat() or not run.running, interval=1)
    ends(run)


def test_a_control_plane_pod_with_no_component_label_takes_a_turn(cluster, members):
    a, b, _ = members
    source = a.guard.home / "changed.yaml"
    source.write_text(a.path.read_text().replace("--setting=first", "--setting=new"))
    cluster.add_pod("etcd-backup", pods.crash_loop(), nodeName=b.node)

    b.set_status(pods.crash_loop())
    assert b.mirror_name in a.guard.run("apply", "--settle=0", source, BRIEFLY, code=6).last_line
    b.set_status(pods.running())
    a.guard.start("apply", "--settle=0", source).wait_for("is live")
    assert holder(cluster) == a.node
