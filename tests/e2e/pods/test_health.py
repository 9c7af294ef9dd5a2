"""`health`, live and from a file. The verdicts' tables are in tests/unit/test_health.c."""

import json

import pytest
import yaml

from harness import DATA, pods, rule


def verdicts(guard, *flags, code, **options):
    document = guard.run("health", *flags, "-o", "json", code=code, **options).json
    assert document["result"] == ("unhealthy" if code else "healthy")
    return {pod["name"]: (pod["health"], pod["passes"]) for pod in document["pods"]}


def test_table_puts_the_worst_first_with_container_and_cause(cluster, guard):
    cluster.add_pod("a-ready", pods.running())
    cluster.add_pod("b-starting", pods.waiting())
    cluster.add_pod("c-lost", {"phase": "Unknown"})
    cluster.add_pod("d-failed", pods.failed(137, "OOMKilled", "out of memory"))
    cluster.add_pod("e-looping", pods.crash_loop(exit_code=42))
    result = guard.run("health", code=6)

    rows = result.stdout.splitlines()[1:]
    assert [(row.split()[0], row.split()[3]) for row in rows] == [
        ("Degraded", "d-failed"), ("Degraded", "e-looping"), ("Unknown", "c-lost"),
        ("Progressing", "b-starting"), ("Healthy", "a-ready")]
    assert all(word in rows[0] for word in ("main", "137", "OOMKilled", "out of memory"))
    assert all(word in rows[1] for word in ("main", "CrashLoopBackOff", "42"))
    assert f"kubectl describe pod -n {cluster.namespace} d-failed" in result.last_line


@pytest.mark.parametrize("status, flags, health, passes", [
    (pods.running(), ["--strict"], "Healthy", True),
    (pods.succeeded(), ["--strict"], "Healthy", True),
    (pods.waiting(), [], "Progressing", True),
    (pods.waiting(), ["--strict"], "Progressing", False),
    (pods.running(ready=False), [], "Progressing", False),
    (pods.running(ready=False, seconds_ago=600), ["--progress-deadline=5m"], "Degraded", False),
    (pods.running(ready=False, seconds_ago=600), ["--progress-deadline=5h"], "Progressing", False),
    (pods.crash_loop(backing_off=False), [], "Degraded", False),
    (pods.node_shutdown(), [], "Degraded", False),
])
def test_gate_is_the_same_live_and_from_a_dump(cluster, guard, status, flags, health, passes):
    dump = json.dumps(cluster.pod(cluster.add_pod("pod", status)))
    for source in ([], ["-f", "-"]):
        assert verdicts(guard, *flags, *source, input=dump, code=0 if passes else 6) == {
            "pod": (health, passes)}


def test_pod_being_deleted_is_progressing(cluster, guard):
    cluster.delete_pod(cluster.add_pod("leaving", pods.running()), grace=600)
    assert verdicts(guard, code=0) == {"leaving": ("Progressing", True)}


@pytest.mark.parametrize("source", ["live", "file"])
def test_selection(cluster, guard, source):
    label, other_node = {"test": cluster.namespace}, cluster.add_node()
    cluster.add_pod("here", pods.running(), labels=label | {"tier": "web"})
    cluster.add_pod("next-door", pods.running(), cluster.add_namespace(), labels=label)
    cluster.add_pod("far", pods.running(), labels=label, nodeName=other_node)
    cluster.add_pod("unscheduled", labels=label, nodeName=None)
    dump = yaml.safe_dump(cluster.api.get("/api/v1/pods", labelSelector=f"test={cluster.namespace}"))
    # A file's pods are all judged, whatever NODE_NAME says, unless a flag narrows them.
    this_node, everywhere = {"live": ([], ["--all-nodes"]),
                             "file": (["-f-", f"--node={cluster.node}"], ["-f-"])}[source]

    def selected(*flags):
        return set(verdicts(guard, *flags, input=dump, code=0))

    assert selected(*this_node) == {"here", "next-door"}
    assert selected(*this_node, "-n", cluster.namespace) == {"here"}
    assert selected(*this_node, "-l", "tier notin (web)") == {"next-door"}
    assert selected(*this_node, f"--node={other_node}") == {"far"}
    assert selected(*everywhere, "-l", f"test={cluster.namespace}") == {
        "here", "next-door", "far", "unscheduled"}


def test_empty_selection_fails_and_a_mistyped_one_is_an_error(cluster, guard):
    assert verdicts(guard, code=6) == {}
    assert verdicts(guard, "-f", "-", input='{"kind": "List", "items": []}', code=6) == {}
    for wait in ([], ["--wait"]):
        for flag in ("--node", "--namespace"):
            assert "mistyped" in guard.run("health", flag, "mistyped", *wait, code=2).last_line


def test_ignore_finished(cluster, guard):
    cluster.add_pod("rejected", pods.node_shutdown())
    cluster.add_pod("done", pods.succeeded())
    assert verdicts(guard, "--ignore-finished", code=6) == {}
    cluster.add_pod("ready", pods.running())
    assert set(verdicts(guard, "--ignore-finished", code=0)) == {"ready"}


def test_min_healthy_counts_only_healthy_pods(cluster, guard):
    for name, status in dict(a=pods.running(), b=pods.running(), c=pods.pending(), d=pods.failed()).items():
        cluster.add_pod(name, status)
    guard.run("health", "--min-healthy=2", code=0)
    assert "3 required" in guard.run("health", "--min-healthy=3", code=6).last_line


def test_pods_from_a_real_kubelet_need_no_server(guard):
    expected = {"crashloopbackoff": "Degraded", "nodeshutdown": "Degraded", "gated": "Progressing",
                "static-mirror": "Healthy", "succeeded": "Healthy"}
    for name, health in expected.items():
        found = verdicts(guard, "-f", DATA / f"pods/{name}.json", code=6 if health == "Degraded" else 0)
        assert [each for each, _ in found.values()] == [health], name


def test_wait_ends_when_the_last_pod_passes(cluster, guard):
    waiter = guard.start("health", "--wait", "-o", "json")
    waiter.wait_for("no pod")
    with waiter.paused():
        cluster.add_pod("looping", pods.crash_loop())
        cluster.add_pod("unready", pods.running(ready=False))
    waiter.wait_for("2 of 2")
    cluster.delete_pod("looping")
    waiter.wait_for("unready")
    cluster.set_status("unready", pods.running())
    result = waiter.wait()
    assert (result.code, [pod["name"] for pod in result.json["pods"]]) == (0, ["unready"])


@pytest.mark.parametrize("flags", [["--wait=2s"], ["--wait", "--timeout=2s"]], ids=" ".join)
def test_wait_gives_up_with_the_table(cluster, guard, flags):
    cluster.add_pod("looping", pods.crash_loop())
    result = guard.run("health", *flags, code=6)
    assert result.seconds >= 2 and "looping" in result.stdout and "looping" in result.last_line
    assert result.stderr.count("waiting:") == 1


def test_wait_notices_the_progress_deadline_without_an_event(cluster, guard):
    cluster.add_pod("slow", pods.running(ready=False))
    guard.start("health", "--wait", "--progress-deadline=2s").wait_for("slow is Degraded")


def test_kubelets_own_rights_are_enough_for_this_node(cluster, guard):
    cluster.add_pod("ready", pods.running(), nodeName="lab-node")
    kubeconfig = f"--kubeconfig={cluster.server.credentials / 'node.kubeconfig'}"
    assert set(verdicts(guard, kubeconfig, "--node=lab-node", code=0)) == {"ready"}


def test_missing_right_is_no_verdict(cluster, guard):
    cluster.add_pod("ready", pods.running())
    kubeconfig = f"--kubeconfig={cluster.add_account([rule('list', 'pods')]).kubeconfig}"
    guard.run("health", kubeconfig, "-n", cluster.namespace, code=0)
    assert "list pods" in guard.run("health", kubeconfig, code=5).last_line


def test_verdict_reaches_the_journal(cluster, journald, guard):
    cluster.add_pod("web", pods.running())
    guard.run("health", code=0)
    cluster.set_status("web", pods.crash_loop())
    guard.run("health", code=6)
    good, bad = journald.entries(SYSLOG_IDENTIFIER="installer-guard")
    assert (good["GUARD_STATE"], bad["GUARD_STATE"]) == ("healthy", "unhealthy")
    assert (bad["GUARD_POD"], bad.get("GUARD_NAMESPACE")) == ("web", cluster.namespace)
    assert "CrashLoopBackOff" in bad["GUARD_REASON"]


@pytest.mark.parametrize("flags, named", [
    (["--all-nodes", "--node=a"], "--all-nodes"), (["--wait", "-f-"], "--wait"), (["-l", "a in b"], "a in b"),
    (["--min-healthy=many"], "many"), (["--progress-deadline=5"], "--progress-deadline")])
def test_bad_flags(guard, flags, named):
    assert named in guard.run("health", *flags, code=2).last_line
