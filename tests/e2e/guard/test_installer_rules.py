"""Which installer pods block, supersede or pass, as `check` and `wait` see them on a real API server."""

import re

import pytest

from harness import consistently, pods, rule
from harness.pods import container, container_status, state_running, state_terminated, state_waiting, status

RUNS = container_status(state_running())
EXITED = container_status(state_terminated())
CRASHED = container_status(state_terminated(1))
INITIALIZING = container_status(state_waiting("PodInitializing"))
WITH_INIT = {"initContainers": [container("init")]}
WITH_SIDECAR = {"initContainers": [container("init", restartPolicy="Always")]}


def with_init(phase, main, state):
    return status(phase, main, initContainerStatuses=[container_status(state, "init")])


# The verdict, the status, and what the spec has beyond an installer's.
TERMINATED_TABLE = {
    "running": ("blocking", pods.running(), {}),
    "failed but still running": ("blocking", status("Failed", RUNS), {}),
    "succeeded but still running": ("blocking", status("Succeeded", RUNS), {}),
    "failed with init running": ("blocking", with_init("Failed", INITIALIZING, state_running()), WITH_INIT),
    "debugged": ("blocking", status("Succeeded", EXITED, ephemeralContainerStatuses=[
        container_status(state_running(), "debugger")]), {}),
    "succeeded": ("terminated", pods.succeeded(), {}),
    "failed": ("terminated", pods.failed(), {}),
    "out of cpu": ("terminated", pods.rejected("OutOfcpu"), {}),
    "rejected for a new reason": ("terminated", pods.rejected("NeverHeardOf"), {}),
    "init failed": ("terminated", with_init("Failed", INITIALIZING, state_terminated(1)), WITH_INIT),
    "phase lags": ("terminated", status("Running", CRASHED), {}),
    "done under OnFailure": ("terminated", status("Running", EXITED), {"restartPolicy": "OnFailure"}),
    "retried under OnFailure": ("blocking", status("Running", CRASHED), {"restartPolicy": "OnFailure"}),
    "restarted under Always": ("blocking", status("Running", EXITED), {"restartPolicy": "Always"}),
    "second container unreported": ("blocking", status("Running", EXITED),
                                    {"containers": [container(), container("second")]}),
    "only init has ended": ("blocking", with_init("Pending", INITIALIZING, state_terminated()), WITH_INIT),
    "creating": ("blocking", pods.waiting(), {}),
    "unknown": ("blocking", {"phase": "Unknown"}, {}),
    "a reason decides nothing": ("blocking", {"phase": "Pending", "reason": "NodeShutdown"}, {}),
    "age decides nothing": ("blocking", status("Pending", seconds_ago=10 ** 8), {}),
}


def verdicts(result):
    return {pod["name"]: pod["verdict"] for pod in result.json["pods"]}


@pytest.fixture(params=[["check"], ["wait", "--settle=0", "--timeout=0"]], ids=["check", "wait"])
def look(request, guard):
    """One look, by each of the two commands."""
    return lambda *arguments, **options: guard.run(*request.param, "-o", "json", *arguments, **options)


def test_node_shutdown_pod_passes_while_pending_pod_without_statuses_blocks(cluster, look):
    rejected = cluster.add_installer(5, pods.node_shutdown())
    assert "containerStatuses" not in cluster.pod(rejected)["status"]
    result = look("--revision=7", code=0).json
    assert (result["result"], result["node"]) == ("clear", cluster.node)
    assert result["namespace"] == cluster.namespace
    [pod] = result["pods"]
    assert (pod["name"], pod["revision"], pod["verdict"]) == (rejected, 5, "terminated")
    assert "NodeShutdown" in pod["reason"]

    pending = cluster.add_installer(6)
    assert "containerStatuses" not in cluster.pod(pending)["status"]
    result = look("--revision=7", code=3)
    assert result.json["result"] == "blocked"
    assert verdicts(result) == {rejected: "terminated", pending: "blocking"}
    assert pending in result.last_line and rejected not in result.last_line


def test_terminated_table(cluster, look):
    cases = {cluster.add_installer(revision, state, **spec): case
             for revision, (case, (_, state, spec)) in enumerate(TERMINATED_TABLE.items(), 1)}
    found = {cases[name]: verdict for name, verdict in verdicts(look("--revision=99", code=3)).items()}
    assert found == {case: verdict for case, (verdict, _, _) in TERMINATED_TABLE.items()}


@pytest.mark.since("1.29")
def test_a_sidecar_may_restart_and_so_blocks(cluster, look):
    name = cluster.add_installer(6, with_init("Running", EXITED, state_terminated()), **WITH_SIDECAR)
    assert verdicts(look("--revision=7", code=3)) == {name: "blocking"}


def test_pod_stuck_in_deletion_blocks_and_the_error_says_how_to_clear_it(cluster, look):
    stuck = cluster.add_installer(5)
    cluster.add_installer(6, pods.running())
    cluster.delete_pod(stuck, grace=30)
    advice = look("--revision=7", code=3).last_line
    assert "crictl" in advice
    assert f"kubectl delete pod -n {cluster.namespace} {stuck} --force" in advice


def test_only_installers_of_this_node_and_namespace_count(cluster, look):
    cluster.add_installer(9, pods.running(), nodeName=cluster.add_node())
    cluster.add_installer(9, pods.running(), namespace=cluster.add_namespace())
    cluster.add_installer(9, pods.running(), labels={"app": "pruner"})
    stranger = cluster.add_pod("revision-pruner-9", pods.running(), labels={"app": "installer"})
    assert verdicts(look("--revision=7", code=0)) in ({}, {stranger: "ignored"})


@pytest.mark.parametrize("state", [pods.running, pods.succeeded, pods.node_shutdown])
def test_newer_revision_supersedes_in_any_state(cluster, look, state):
    blocker = cluster.add_installer(8, pods.running())
    newer = cluster.add_installer(10, state())  # as text, it would sort before 9
    result = look("--revision=9", code=4)
    assert result.json["result"] == "superseded"
    assert verdicts(result) == {blocker: "blocking", newer: "newer"}
    assert newer in result.last_line


def test_without_a_revision_none_supersedes_and_each_blocks_while_live(cluster, look):
    pod = cluster.add_installer(99, pods.running())
    assert verdicts(look(code=3)) == {pod: "blocking"}
    cluster.set_status(pod, pods.succeeded())
    assert verdicts(look(code=0)) == {pod: "terminated"}


def test_name_without_a_revision_blocks_while_live_and_never_supersedes(cluster, look):
    names = [cluster.add_pod(name, pods.running(), labels={"app": "installer"}, restartPolicy="Never")
             for name in ("installer-manual", "installer-99x-a", f"installer-{'9' * 30}-a")]
    result = look("--revision=7", code=3)
    assert verdicts(result) == dict.fromkeys(names, "blocking")
    assert {pod["revision"] for pod in result.json["pods"]} == {None}
    for name in names:
        cluster.set_status(name, pods.succeeded())
    look("--revision=7", code=0)


def test_attempts_at_one_revision_wait_only_for_earlier_ones(cluster, look):
    attempts = [cluster.add_installer(7, pods.running(), retry=retry) for retry in (None, 2, 10)]
    for position, own in enumerate(attempts):
        found = verdicts(look("--revision=7", env={"POD_NAME": own}, code=3 if position else 0))
        assert found[own] == "self"
        assert [name for name in attempts if found[name] == "blocking"] == attempts[:position]


def test_own_revision_blocks_on_the_host_but_not_in_a_pod_without_pod_name(cluster, look):
    ours = cluster.add_installer(7, pods.running())
    in_pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "1"}
    assert verdicts(look("--revision=7", code=3)) == {ours: "blocking"}
    look("--revision=7", env=in_pod, code=0)
    cluster.add_installer(6, pods.running())
    look("--revision=7", env=in_pod, code=3)


def test_ignore_pod_is_repeatable_and_logged(cluster, look):
    first, second, third = (cluster.add_installer(revision, pods.running()) for revision in (4, 5, 6))
    assert verdicts(look(f"--ignore-pod={first},{second}", code=3))[third] == "blocking"
    result = look(f"--ignore-pod={first},{second}", "--ignore-pod", third, code=0)
    assert verdicts(result) == dict.fromkeys([first, second, third], "ignored")
    assert all(name in result.stderr for name in (first, second, third))


def test_ignore_pod_that_matches_nothing_gets_a_warning(cluster, look):
    cluster.add_installer(6, pods.running())
    assert re.search("^warning.*instaler-6", look("--ignore-pod=instaler-6", code=3).stderr, re.MULTILINE)


def test_no_installer_pods_is_clear(cluster, look):
    assert look("--revision=7", code=0).json["pods"] == []


@pytest.mark.parametrize("flag", ["node", "namespace"])
def test_mistyped_name_is_an_error(cluster, look, flag):
    cluster.add_installer(6, pods.running())
    result = look(f"--{flag}=mistyped", code=2)
    assert f"{flag} mistyped" in result.last_line
    assert result.json["result"] != "clear"


def test_names_that_we_may_not_look_up_are_no_error(cluster, look):
    account = cluster.add_account([rule("list", "pods")])
    look("--kubeconfig", account.kubeconfig, code=0)


def test_newer_revision_ends_a_wait(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    waiter = guard.start("wait", "--revision=7")
    waiter.wait_for(blocker)
    newer = cluster.add_installer(8)
    result = waiter.wait()
    assert result.code == 4 and newer in result.last_line


def test_verdict_is_not_latched(cluster, guard):
    revived = cluster.add_installer(5, status("Running", EXITED))
    blocker = cluster.add_installer(6, pods.running())
    waiter = guard.start("wait", "--revision=7", "--settle=0")
    waiter.wait_for(blocker)
    cluster.set_status(revived, pods.pending())
    cluster.set_status(blocker, pods.succeeded())
    waiter.wait_for(f"waiting.*{revived}")
    consistently(lambda: waiter.running, 0.3)
    cluster.set_status(revived, pods.failed())
    assert waiter.wait().code == 0


@pytest.mark.parametrize("verbs", ["list watch", "list"])
@pytest.mark.parametrize("fate", ["terminating", "gone", "replaced"])
def test_deletion_of_our_own_pod_ends_a_wait(cluster, guard, fate, verbs):
    blocker = cluster.add_installer(6, pods.running())
    own = cluster.add_installer(7, pods.running())
    env = {"POD_NAME": own, "KUBECONFIG": cluster.add_account([rule(verbs, "pods")]).kubeconfig}
    waiter = guard.start("wait", "--revision=7", "--settle=0", "--poll-interval=100ms", env=env)
    waiter.wait_for(blocker)
    with waiter.paused():
        cluster.delete_pod(own, grace=30 if fate == "terminating" else 0)
        if fate == "replaced":
            cluster.add_installer(7, pods.running())
        cluster.set_status(blocker, pods.succeeded())
    result = waiter.wait()
    assert result.code == 1 and own in result.last_line and "deleted" in result.last_line


def test_own_pod_that_was_deleted_before_we_looked_stops_us(cluster, guard):
    own = f"installer-7-{cluster.node}"
    assert own in guard.run("wait", "--revision=7", env={"POD_NAME": own}, code=1).last_line
