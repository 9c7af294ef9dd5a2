"""`reap`: what it selects, what it spares, and how it evicts."""

import time

import pytest

from harness import faults, pods, rule
from harness.cluster import unique
from harness.proxy import HttpProxy
from harness.webhook import Webhook

LOOPING = "--state=CrashLoopBackOff"
EVICT = "descheduler.alpha.kubernetes.io/evict"
PROTECTIONS = ["daemonset", "critical", "local-storage", "bare"]
RIGHTS = [rule("list", "pods"), rule("create", "pods/eviction events")]


def add_owned(cluster, name, status=None, owner="ReplicaSet", **fields):
    """By default a crash loop. Its eviction leaves it in deletion, as no kubelet ends it."""
    owners = [{"apiVersion": "apps/v1", "kind": owner, "name": "owner", "uid": "1"}] if owner else []
    return cluster.add_pod(name, status or pods.crash_loop(), metadata={"ownerReferences": owners}, **fields)


def add_protected(cluster, **fields):
    """One crash loop for each protection, named after it."""
    add_owned(cluster, "daemonset", owner="DaemonSet", **fields)
    add_owned(cluster, "critical", priorityClassName="system-cluster-critical", **fields)
    add_owned(cluster, "local-storage", volumes=[{"name": "scratch", "emptyDir": {}}], **fields)
    add_owned(cluster, "bare", owner=None, **fields)


def add_budget(cluster, allowed, **labels):
    """A disruption budget, with the status that its controller would give it."""
    name = unique("budget")
    cluster.create("PodDisruptionBudget", name, "policy/v1",
                   spec={"minAvailable": 1, "selector": {"matchLabels": labels}})
    status = {"observedGeneration": 1, "disruptionsAllowed": allowed, "currentHealthy": allowed,
              "desiredHealthy": 1, "expectedPods": 2}
    cluster.api.patch(f"/apis/policy/v1/namespaces/{cluster.namespace}/poddisruptionbudgets/{name}/status",
                      {"status": status})


def actions(guard, *flags, **options):
    reported = guard.run("reap", *flags, "-o", "json", code=0, **options).json["pods"]
    assert all(pod["namespace"] and pod["reason"] for pod in reported)
    return {pod["name"]: pod["action"] for pod in reported}


def survivors(cluster):
    return {pod["metadata"]["name"] for pod in cluster.api.get(cluster.path("pods"))["items"]
            if "deletionTimestamp" not in pod["metadata"]}


def next_second():
    """Creation times have no fractions."""
    time.sleep(1.05 - time.time() % 1)


def test_crash_loop_is_evicted_in_both_states(cluster, guard):
    add_owned(cluster, "waiting", pods.crash_loop())
    add_owned(cluster, "terminated", pods.crash_loop(backing_off=False))
    add_owned(cluster, "recovered", pods.running(restarts=9))
    add_owned(cluster, "far", nodeName=cluster.add_node())
    assert actions(guard, "--state=Failed") == {}
    assert actions(guard, LOOPING) == {"waiting": "evicted", "terminated": "evicted"}
    assert survivors(cluster) == {"recovered", "far"}
    assert actions(guard, LOOPING, "--all-nodes", "-n", cluster.namespace) == {
        "waiting": "protected", "terminated": "protected", "far": "evicted"}


def test_eviction_is_told_in_the_table_the_journal_and_an_event(cluster, journald, guard):
    uid = cluster.pod(add_owned(cluster, "web"))["metadata"]["uid"]
    add_owned(cluster, "agent", owner="DaemonSet")
    table = guard.run("reap", LOOPING, code=0).stdout.splitlines()
    for name, action, why in (("web", "evicted", "CrashLoopBackOff"), ("agent", "protected", "DaemonSet")):
        assert any(all(word in row for word in (name, action, why)) for row in table)
        (entry,) = journald.entries(GUARD_STATE=action)
        assert (entry["GUARD_POD"], entry["GUARD_NAMESPACE"]) == (name, cluster.namespace)
        assert why in entry["GUARD_REASON"]
    (event,) = cluster.events()
    assert event["involvedObject"]["uid"] == uid and "CrashLoopBackOff" in event["message"]


def test_filters(cluster, guard):
    init_loop = pods.waiting("PodInitializing") | {"initContainerStatuses": [
        pods.crash_loop(restarts=7, exit_code=9)["containerStatuses"][0] | {"name": "init"}]}
    two = [pods.container_status(pods.state_running(), name, ready=True, restarts=3) for name in "ab"]
    add_owned(cluster, "loop", pods.crash_loop(restarts=4, exit_code=2), labels={"tier": "web"})
    add_owned(cluster, "oom", pods.failed(137, "OOMKilled"), owner="Job", restartPolicy="Never")
    add_owned(cluster, "rejected", pods.node_shutdown(), owner="Job")
    add_owned(cluster, "pull", pods.waiting("ImagePullBackOff"))
    add_owned(cluster, "unready", pods.running(ready=False, seconds_ago=7200))
    add_owned(cluster, "init", init_loop, initContainers=[pods.container("init")])
    add_owned(cluster, "pair", pods.status("Running", *two), containers=[pods.container(n) for n in "ab"])
    add_owned(cluster, "next-door", namespace=cluster.add_namespace())

    for flags, expected in {
        "--state=Failed": "oom rejected",
        "--state=NodeShutdown,OOMKilled --state=ImagePullBackOff": "oom rejected pull",
        LOOPING: "loop next-door",
        f"{LOOPING} --include-init-containers": "loop next-door init",
        f"{LOOPING} -l tier=web": "loop",
        f"{LOOPING} -n {cluster.namespace}": "loop",
        f"{LOOPING} --exclude-namespace={cluster.namespace}": "next-door",
        f"{LOOPING} --min-restarts=4": "loop",
        f"{LOOPING} --older-than=1h": "",
        "--state=Pending --older-than=1ms": "pull init",
        "--min-restarts=6": "pair",
        "--min-restarts=7 --include-init-containers": "init",
        "--exit-code=2,137,9": "loop oom",
        "--condition=Ready=True": "pair",
        "--condition=Ready=False --for=1h": "unready",
        "--owner-kind=Job": "oom rejected",
        "--state=Failed,Pending --exclude-owner-kind=Job": "pull init",
    }.items():
        found = actions(guard, "--dry-run", *flags.split())
        assert found == dict.fromkeys(expected.split(), "would-evict"), flags


def test_dry_run_changes_nothing(cluster, guard):
    before = cluster.pod(add_owned(cluster, "web"))
    assert actions(guard, LOOPING, "--dry-run") == {"web": "would-evict"}
    assert (cluster.pod("web"), cluster.events()) == (before, [])


@pytest.mark.parametrize("lifted", PROTECTIONS)
def test_each_protection_holds_until_it_is_named(cluster, guard, lifted):
    add_protected(cluster)
    add_owned(cluster, "both", owner=None, volumes=[{"name": "host", "hostPath": {"path": "/tmp"}}])
    assert actions(guard, LOOPING) == dict.fromkeys([*PROTECTIONS, "both"], "protected")
    assert actions(guard, LOOPING, f"--unprotect={lifted}")[lifted] == "evicted"
    assert survivors(cluster) == {*PROTECTIONS, "both"} - {lifted}


def test_annotation_lifts_the_four_protections(cluster, guard):
    add_protected(cluster, annotations={EVICT: ""})
    assert actions(guard, LOOPING) == dict.fromkeys(PROTECTIONS, "evicted")


def test_some_pods_are_never_evicted(cluster, guard):
    add_owned(cluster, "mirror", owner=None, annotations={"kubernetes.io/config.mirror": "1", EVICT: ""})
    add_owned(cluster, "ourselves", annotations={EVICT: ""})
    add_owned(cluster, "asked", annotations={"descheduler.alpha.kubernetes.io/prefer-no-eviction": ""})
    cluster.delete_pod(add_owned(cluster, "leaving"), grace=600)
    found = actions(guard, LOOPING, f"--unprotect={','.join(PROTECTIONS)}", env={"POD_NAME": "ourselves"})
    assert found == dict.fromkeys(["mirror", "ourselves", "asked", "leaving"], "protected")
    assert survivors(cluster) == {"mirror", "ourselves", "asked"}


def test_oldest_go_first_up_to_the_cap(cluster, guard):
    add_owned(cluster, "spared", owner=None)
    add_owned(cluster, "z-oldest")
    next_second()
    for number in range(11):
        add_owned(cluster, f"pod-{number}")
    assert list(actions(guard, LOOPING, "--dry-run").values()).count("would-evict") == 10
    assert len(actions(guard, LOOPING, "--max-evictions=1")) == 13
    assert survivors(cluster) == {"spared", *(f"pod-{number}" for number in range(11))}


@pytest.mark.parametrize("budgets", [[0], [5, 5]], ids=["spent", "overlapping"])
def test_refusal_by_a_disruption_budget_is_reported_and_not_retried(cluster, guard, budgets):
    add_owned(cluster, "a-guarded", labels={"app": "db"})
    add_owned(cluster, "b-free")
    for allowed in budgets:
        add_budget(cluster, allowed, app="db")
    result = guard.run("reap", LOOPING, "--max-evictions=1", "--timeout=10s", "-v4", "-o", "json", code=0)
    refused, evicted = result.json["pods"]
    assert (refused["action"], evicted["action"]) == ("refused", "evicted")
    assert "budget" in refused["reason"].lower() and result.stderr.count("a-guarded/eviction") == 1
    assert survivors(cluster) == {"a-guarded"}


@pytest.fixture
def proxy(cluster, guard):
    with HttpProxy(cluster.server) as proxy:
        token = cluster.add_account(cluster_rules=RIGHTS).token
        guard.env["KUBECONFIG"] = cluster.write_kubeconfig({"token": token}, server=proxy.url)
        yield proxy


@pytest.mark.parametrize("recreated", [True, False])
def test_pod_replaced_between_list_and_eviction_survives(cluster, guard, proxy, recreated):
    def replace_first(request):
        cluster.delete_pod("web")
        if recreated:
            add_owned(cluster, "web", pods.running())
        faults.relay(request)

    add_owned(cluster, "web")
    proxy.inject("other", replace_first)
    assert actions(guard, LOOPING) == {"web": "gone"}
    assert (survivors(cluster), cluster.events()) == ({"web"} if recreated else set(), [])


@pytest.mark.parametrize("fault", [faults.refusal(429, retry_after=1), faults.refusal(503), faults.reset()],
                         ids=["throttled", "503", "reset"])
def test_busy_server_is_not_taken_for_a_budget(cluster, guard, proxy, fault):
    add_owned(cluster, "web")
    proxy.inject("other", fault)
    assert actions(guard, LOOPING) == {"web": "evicted"}


@pytest.mark.parametrize("recreated", [False, True], ids=["gone", "re-created"])
@pytest.mark.parametrize("loss", [faults.reset(), faults.html_page(502)], ids=["reset", "502"])
def test_eviction_whose_answer_is_lost_counts(cluster, guard, proxy, loss, recreated):
    def lose_the_answer(request):
        request.forward_unanswered()
        if recreated:
            add_owned(cluster, "a-first", pods.running())
        loss(request)

    for name in ("a-first", "b-second"):
        add_owned(cluster, name, pods.failed())  # a finished pod is deleted at once
    proxy.inject("other", lose_the_answer)
    found = actions(guard, "--state=Failed", "--max-evictions=1")
    assert found == {"a-first": "evicted", "b-second": "protected"}
    assert survivors(cluster) == ({"a-first", "b-second"} if recreated else {"b-second"})


@pytest.mark.parametrize("status", [{"code": 429, "message": "migrating first"}, {"code": 429},
                                    {"code": 500, "message": "no"}, {"code": 401, "message": "no"}], ids=str)
def test_denial_by_a_webhook_is_about_that_one_pod(cluster, guard, status):
    add_owned(cluster, "a-kept")
    add_owned(cluster, "b-free")
    with Webhook(cluster, "a-kept", **status) as webhook:
        assert actions(guard, LOOPING, "--max-evictions=1") == {"a-kept": "refused", "b-free": "evicted"}
    assert (webhook.denials, survivors(cluster)) == (1, {"a-kept"})


def test_namespace_in_deletion_does_not_stop_the_run(cluster, guard):
    doomed = cluster.add_namespace()
    add_owned(cluster, "a-doomed", namespace=doomed)
    next_second()
    add_owned(cluster, "b-web")
    cluster.api.delete(f"/api/v1/namespaces/{doomed}")
    assert actions(guard, LOOPING)["b-web"] == "evicted"


def test_missing_rights(cluster, guard):
    add_owned(cluster, "web")
    flags = ["reap", LOOPING, "-n", cluster.namespace, "--kubeconfig"]
    result = guard.run(*flags, cluster.add_account(RIGHTS[:1]).kubeconfig, code=5)
    assert "create pods/eviction" in result.last_line and survivors(cluster) == {"web"}
    without_events = cluster.add_account([RIGHTS[0], rule("create", "pods/eviction")])
    assert "Event" in guard.run(*flags, without_events.kubeconfig, code=0).stderr
    assert survivors(cluster) == set()


def test_stuck_installers(cluster, guard):
    operators = {"priorityClassName": "system-node-critical",
                 "volumes": [{"name": "host", "hostPath": {"path": "/tmp"}}]}
    stuck = [cluster.add_installer(1, pods.node_shutdown(), **operators),
             cluster.add_installer(2, **operators), cluster.add_installer(10, pods.waiting(), **operators)]
    spared = {cluster.add_installer(3, pods.succeeded()), cluster.add_installer(4, pods.running()),
              cluster.add_installer(5, pods.running() | {"phase": "Failed"}),
              cluster.add_installer(10, pods.failed(), retry=1),
              cluster.add_installer(11, nodeName=cluster.add_node()),
              cluster.add_pod(f"installer-6-{cluster.node}")}
    cluster.add_installer(12, namespace=cluster.add_namespace())

    assert actions(guard, "--stuck-installers") == {}  # none is ten minutes old
    assert actions(guard, "--stuck-installers", "--older-than=0") == dict.fromkeys(stuck, "evicted")
    assert survivors(cluster) == spared


def test_evicted_installer_blocks_until_it_is_gone(cluster, guard):
    cluster.add_installer(6)
    ours = {"POD_NAME": cluster.add_installer(7, pods.running())}
    guard.run("check", "--revision=7", env=ours, code=3)
    assert list(actions(guard, "--stuck-installers", "--older-than=0").values()) == ["evicted"]
    # With no kubelet to confirm its end, it stays in deletion, and a pod in deletion may still start.
    assert "crictl" in guard.run("check", "--revision=7", env=ours, code=3).last_line


@pytest.mark.parametrize("state, likely", [("CrashloopBackoff", "CrashLoopBackOff"), ("Faild", "Failed"),
                                           ("OutOfnvidia.com/gpu", None), ("OOMKilled", None)])
def test_misspelt_state_gets_a_warning(cluster, guard, state, likely):
    stderr = guard.run("reap", f"--state={state}", code=0).stderr
    assert f"did you mean {likely}?" in stderr if likely else "warning" not in stderr


def test_word_from_kubectl_is_no_state(cluster, guard):
    cluster.delete_pod(add_owned(cluster, "leaving"), grace=600)
    stderr = guard.run("reap", "--state=Terminating,Init:Error", code=0).stderr
    assert "Terminating matches no pod" in stderr and "--state=Error --include-init-containers" in stderr


@pytest.mark.parametrize("flags", [
    [], ["-l", "app"], ["--exclude-owner-kind=Job"], ["--state="], ["--state=,"], ["--older-than=1d"],
    ["--condition=Ready"], ["--condition=Ready=Maybe"], [LOOPING, "--for=1m"], ["--exit-code=one"],
    [LOOPING, "--unprotect=mirror"], [LOOPING, "--max-evictions=-1"], [LOOPING, "--node=mistyped"],
    [LOOPING, "--selector="], [LOOPING, "--namespace="], [LOOPING, "--all-nodes", "--node=a"],
], ids=" ".join)
def test_bad_flags_evict_nothing(cluster, guard, flags):
    add_owned(cluster, "web")
    guard.run("reap", *flags, code=2)
    assert survivors(cluster) == {"web"}
