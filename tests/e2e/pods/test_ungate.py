"""`ungate`, once and as a service."""

import fcntl
import os
import shutil
import signal
import socketserver
import threading

import pytest
import yaml

from harness import ROOT, consistently, eventually, faults, pods, rule
from harness.cluster import unique
from harness.mirrors import StaticPod
from harness.proxy import HttpProxy
from harness.revisions import POD, Revision, static_pod
from harness.webhook import Webhook

pytestmark = pytest.mark.since("1.27")  # the first to have scheduling gates by default

GATE = "installer-guard/prechecks"
HOSTNAME = "kubernetes.io/hostname"
RIGHTS = [rule("list watch patch", "pods"), rule("get", "nodes")]


def affinity(*terms):
    required = {"nodeSelectorTerms": list(terms)}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}}


def by_name(node, operator="In"):
    """How the DaemonSet controller pins a pod."""
    return {"matchFields": [{"key": "metadata.name", "operator": operator, "values": [node]}]}


def by_label(*hostnames):
    return {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": list(hostnames)}]}


def add_gated(cluster, name, after=None, gates=(GATE,), pin=None, **fields):
    return cluster.add_pod(name, nodeName=None, schedulingGates=[{"name": gate} for gate in gates],
                           annotations={} if after is None else {"installer-guard/after": after},
                           **(affinity(by_name(cluster.node)) if pin is None else pin), **fields)


def gates(cluster, name):
    return [gate["name"] for gate in cluster.pod(name)["spec"].get("schedulingGates", [])]


def actions(guard, *flags):
    reported = guard.run("ungate", *flags, "-o", "json", code=0).json["pods"]
    assert all(pod["namespace"] and pod["reason"] for pod in reported)
    return {pod["name"]: pod["action"] for pod in reported}


def serve(guard, *flags, **options):
    return guard.start("ungate", "--watch", "--ready-for=0", *flags, **options)


@pytest.fixture
def etcd(cluster, guard):
    return StaticPod(cluster, guard)


@pytest.fixture
def proxy(cluster, guard):
    with HttpProxy(cluster.server) as proxy:
        token = cluster.add_account(cluster_rules=RIGHTS).token
        guard.env["KUBECONFIG"] = cluster.write_kubeconfig({"token": token}, server=proxy.url)
        yield proxy


def before_first_patch(proxy, action):
    def fault(request):
        proxy.choose = lambda _: faults.relay
        action()
        faults.relay(request)

    proxy.choose = lambda request: fault if "/pods/" in request.path else faults.relay


class ServiceManager(socketserver.UnixDatagramServer):
    """Collects sd_notify's messages."""

    def __init__(self):
        name = unique("notify")
        super().__init__(f"\0{name}", None)
        self.env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": 400_000}
        self.messages = []

    def finish_request(self, request, address):
        self.messages.append(request[0].decode())

    def await_pings(self, count):
        before = self.messages.count("WATCHDOG=1")
        eventually(lambda: self.messages.count("WATCHDOG=1") >= before + count)


@pytest.fixture
def manager():
    with ServiceManager() as manager:
        threading.Thread(target=manager.serve_forever, args=[0.02], daemon=True).start()
        yield manager
        manager.shutdown()


def test_only_pods_pinned_to_this_node_are_ours(cluster, guard):
    node, host = cluster.node, "another-name"
    cluster.api.patch(f"/api/v1/nodes/{node}", {"metadata": {"labels": {HOSTNAME: host}}})
    ours = {"name": affinity(by_name(node)), "label": affinity(by_label(host)),
            "selector": {"nodeSelector": {HOSTNAME: host}}, "either": affinity(by_name(node), by_label(host))}
    preferred = [{"weight": 1, "preference": by_name(node)}]
    others = {"unpinned": {}, "far": affinity(by_name("far")), "not-here": affinity(by_name(node, "NotIn")),
              "here-or-far": affinity(by_name(node), by_name("far")), "list": affinity(by_label(host, "far")),
              "name-as-label": {"nodeSelector": {HOSTNAME: node}},
              "wish": {"affinity": {"nodeAffinity": {
                  "preferredDuringSchedulingIgnoredDuringExecution": preferred}}}}
    for name, pin in (ours | others).items():
        add_gated(cluster, name, pin=pin)
    assert actions(guard) == dict.fromkeys(ours, "released")
    assert {name for name in ours | others if gates(cluster, name)} == set(others)


def test_only_our_gate_is_lifted(cluster, guard):
    add_gated(cluster, "shared", gates=["a/first", GATE, "b/last"])
    add_gated(cluster, "foreign", gates=["a/first"])
    assert actions(guard) == {"shared": "released"}
    assert (gates(cluster, "shared"), actions(guard)) == (["a/first", "b/last"], {})
    assert actions(guard, "--gate=b/last") == {"shared": "released"}
    assert gates(cluster, "shared") == gates(cluster, "foreign") == ["a/first"]


def test_installers_hold_the_pods_of_their_own_namespace_and_node(cluster, guard):
    blocker = cluster.add_installer(6)
    add_gated(cluster, "agent")
    add_gated(cluster, "next-door", namespace=cluster.add_namespace())
    assert blocker in guard.run("ungate", "-n", cluster.namespace, code=0).stdout
    assert actions(guard) == {"agent": "waiting", "next-door": "released"}
    cluster.set_status(blocker, pods.node_shutdown())
    cluster.add_installer(6, pods.running(), nodeName=cluster.add_node())
    assert actions(guard) == {"agent": "released"}


def test_service_holds_a_pod_while_an_installer_runs(cluster, journald, guard):
    blocker = cluster.add_installer(6, pods.running())
    service = serve(guard)
    add_gated(cluster, "agent")
    service.wait_for(f"agent.*{blocker}")
    cluster.api.patch(cluster.path("pods", "agent"), {"metadata": {"labels": {"touched": "yes"}}})
    consistently(lambda: gates(cluster, "agent"), duration=0.5)
    cluster.set_status(blocker, pods.succeeded())
    service.wait_for("^released")
    assert not gates(cluster, "agent")
    assert [entry["GUARD_STATE"] for entry in journald.entries(GUARD_POD="agent")] == ["waiting", "released"]


def test_revision_is_confirmed_once_and_a_rollback_takes_that_back(cluster, etcd, guard):
    etcd.install(1)
    etcd.replace_mirror(1)
    service = serve(guard)
    add_gated(cluster, "agent", f"{POD}=2")
    service.wait_for("agent.*1 is live")
    etcd.install(2)
    service.wait_for("agent.*old one")
    etcd.replace_mirror(2, pods.crash_loop())
    service.wait_for("agent.*CrashLoopBackOff")
    assert gates(cluster, "agent")
    etcd.set_status(pods.running())
    eventually(lambda: not gates(cluster, "agent"))
    assert etcd.status()["last_good"] == 2

    cluster.delete_pod(etcd.mirror_name)  # a repeated check could not pass
    cluster.delete_pod("agent")
    add_gated(cluster, "agent", f"{POD}=2")
    eventually(lambda: not gates(cluster, "agent"))

    guard.run("rollback", f"--pod={POD}", code=0)
    add_gated(cluster, "late", f"{POD}=2")
    service.wait_for("late.*1 is live")
    assert gates(cluster, "late")


def test_confirmation_by_install_counts_for_that_revision_and_earlier_ones(cluster, etcd, guard):
    etcd.replace_mirror(10)
    guard.run(*etcd.flags(10), "--wait-ready", "--ready-for=0", code=0)
    cluster.delete_pod(etcd.mirror_name)
    blocker = cluster.add_installer(11, pods.running())
    for revision in (9, 10, 11):
        add_gated(cluster, f"after-{revision}", f"{POD}={revision}")
    add_gated(cluster, "unknown", "another-pod=1")
    assert actions(guard) == {"after-9": "released", "after-10": "released", "after-11": "waiting",
                              "unknown": "waiting"}

    cluster.set_status(blocker, pods.succeeded())
    etcd.install(11)
    add_gated(cluster, "late", f"{POD}=10")
    assert actions(guard)["late"] == "waiting"


def test_one_run_confirms_what_the_go_installer_left(cluster, etcd, guard):
    etcd.revision(3).install_as_go(guard)
    etcd.replace_mirror(3)
    add_gated(cluster, "agent", f"{POD}=3")
    result = guard.run("ungate", "--ready-for=1s", "-o", "json", code=0)
    assert [pod["action"] for pod in result.json["pods"]] == ["released"] and result.seconds >= 1
    assert etcd.status()["last_good"] == 3


def test_edit_by_hand_is_not_confirmed_by_the_mirror_pod_from_before(cluster, etcd, guard):
    etcd.install(1)
    etcd.replace_mirror(1)
    etcd.path.write_text(etcd.path.read_text().replace("86400", "1"))
    add_gated(cluster, "agent", f"{POD}=1")
    # A longer run would wait out the grace period, and conclude that the edit changed nothing.
    assert actions(guard, "--ready-for=0", "--timeout=10s") == {"agent": "waiting"}
    etcd.replace_mirror(1)
    assert actions(guard, "--ready-for=0") == {"agent": "released"}


def test_service_notices_directories_that_appear_later(cluster, etcd, guard):
    etcd.replace_mirror(1)
    add_gated(cluster, "agent", f"{POD}=1")
    shutil.rmtree(guard.manifest_dir)
    shutil.rmtree(guard.resource_dir)
    serve(guard).wait_for("^waiting.*agent")
    etcd.revision(1).install_as_go(guard)
    eventually(lambda: not gates(cluster, "agent"))


def test_busy_commit_lock_holds_up_no_other_pod(cluster, etcd, guard):
    etcd.install(1)
    etcd.replace_mirror(1)
    add_gated(cluster, "agent", f"{POD}=1")
    add_gated(cluster, "other")
    lock = os.open(guard.resource_dir, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    serve(guard).wait_for("^released.*other")
    os.close(lock)
    eventually(lambda: not gates(cluster, "agent"))


def test_malformed_annotation_keeps_the_gate(cluster, etcd, guard):
    etcd.install(1)
    etcd.replace_mirror(1)
    values = ["", POD, f"{POD}=", "=1", f"{POD}=-1", f"{POD}=1x", f"../{POD}=1", f"{POD}=1,b=1"]
    for number, value in enumerate(values):
        add_gated(cluster, f"pod-{number}", value)
    reported = guard.run("ungate", "--ready-for=0", "-o", "json", code=0).json["pods"]
    assert [pod["action"] for pod in reported] == ["waiting"] * len(values)
    assert all("installer-guard/after" in pod["reason"] for pod in reported)


def test_dry_run_changes_neither_pods_nor_records(cluster, etcd, guard):
    etcd.install(1)
    etcd.replace_mirror(1)
    before = cluster.pod(add_gated(cluster, "agent", f"{POD}=1"))
    assert actions(guard, "--dry-run", "--ready-for=0") == {"agent": "would-release"}
    assert (cluster.pod("agent"), etcd.status()["last_good"]) == (before, None)


@pytest.mark.parametrize("mode", [[], ["--watch"]], ids=["once", "watch"])
def test_gate_removed_by_its_owner_at_the_same_moment(cluster, guard, proxy, mode):
    add_gated(cluster, "agent", gates=["a/first", GATE, "b/last"])
    before_first_patch(proxy, lambda: cluster.api.patch(
        cluster.path("pods", "agent"), [{"op": "remove", "path": "/spec/schedulingGates/0"}]))
    guard.start("ungate", *mode).wait_for("^released")
    assert gates(cluster, "agent") == ["b/last"]


def test_pod_recreated_under_our_patch_is_judged_afresh(cluster, guard, proxy):
    def recreate():
        cluster.delete_pod("agent")
        add_gated(cluster, "agent", f"{POD}=1")

    add_gated(cluster, "agent")
    before_first_patch(proxy, recreate)
    assert actions(guard) == {"agent": "waiting"}
    assert gates(cluster, "agent") == [GATE]


def test_pod_deleted_under_our_patch_stops_nothing(cluster, guard, proxy):
    add_gated(cluster, "a-leaving")
    add_gated(cluster, "b-staying")
    before_first_patch(proxy, lambda: cluster.delete_pod("a-leaving"))
    assert actions(guard) == {"b-staying": "released"}


@pytest.mark.parametrize("mode", [[], ["--watch"]], ids=["once", "watch"])
def test_installer_that_appears_in_mid_round_holds_the_rest(cluster, guard, proxy, mode):
    for name in "abc":
        add_gated(cluster, name)
    before_first_patch(proxy, lambda: cluster.add_installer(6))
    guard.start("ungate", *mode).wait_for("^waiting.*/c: an installer")
    assert [name for name in "abc" if gates(cluster, name)] == ["b", "c"]


def test_rollback_in_mid_round_holds_the_rest(cluster, guard, proxy):
    etcd = StaticPod(cluster, guard.on(cluster))  # with the right to read revisions
    etcd.install(1)
    etcd.install(2)
    etcd.replace_mirror(2)
    for name in "abc":
        add_gated(cluster, name, f"{POD}=2")
    before_first_patch(proxy, lambda: guard.run("rollback", f"--pod={POD}", code=0))
    assert actions(guard, "--ready-for=0") == {"a": "released", "b": "waiting", "c": "waiting"}


@pytest.mark.parametrize("blocked", [False, True])
def test_patch_that_failed_is_judged_again_before_it_is_repeated(cluster, guard, proxy, blocked):
    def fault(request):
        proxy.choose = lambda _: faults.relay
        if blocked:
            cluster.add_installer(6)
        faults.refusal(503)(request)

    add_gated(cluster, "agent")
    proxy.choose = lambda request: fault if "/pods/" in request.path else faults.relay
    assert actions(guard) == {"agent": "waiting" if blocked else "released"}
    assert bool(gates(cluster, "agent")) == blocked


def test_patch_that_keeps_failing_fails_the_run(cluster, guard, proxy):
    add_gated(cluster, "agent")
    proxy.choose = lambda request: faults.refusal(503) if "/pods/" in request.path else faults.relay
    assert "503" in guard.run("ungate", "--timeout=3s", code=5).stderr


def test_denial_by_a_webhook_holds_up_no_other_pod(cluster, guard):
    add_gated(cluster, "a-kept")
    add_gated(cluster, "b-free")
    with Webhook(cluster, "a-kept", code=429, message="not now") as webhook:
        assert "not now" in guard.run("ungate", code=5).last_line
    assert (webhook.denials, gates(cluster, "a-kept"), gates(cluster, "b-free")) == (1, [GATE], [])


def test_pod_pinned_to_no_node_is_named_once(cluster, guard):
    add_gated(cluster, "adrift", pin={})
    add_gated(cluster, "far", pin=affinity(by_name("far")))
    add_gated(cluster, "foreign", pin={}, gates=["a/other"])
    [warning] = [line for line in guard.run("ungate", code=0).stderr.splitlines() if "warning" in line]
    assert f"{cluster.namespace}/adrift has the gate {GATE} but is pinned to no single node" in warning

    service = serve(guard)
    for name in "abc":
        add_gated(cluster, name)
        service.wait_for(f"^released.*/{name}:")
    assert service.stderr.count("adrift") == 1


def test_service_judges_a_pod_that_changes_among_many_that_do_not(cluster, guard):
    for number in range(8):
        add_gated(cluster, f"held-{number}", f"{POD}=1")
    service = serve(guard)
    service.wait_for("held-7")
    cluster.api.patch(cluster.path("pods", "held-3"), {"metadata": {"annotations": None}})
    service.wait_for("^released.*held-3")
    assert service.stderr.count("waiting:") == 8


def test_missing_right_to_patch(cluster, guard):
    account = cluster.add_account(cluster_rules=[rule("list watch", "pods")])
    add_gated(cluster, "agent")
    assert "patch pods" in guard.run("ungate", "--kubeconfig", account.kubeconfig, code=5).last_line
    serve(guard, "--kubeconfig", account.kubeconfig).wait_for("patch pods")
    cluster.grant(f"system:serviceaccount:{cluster.namespace}:{account.name}", [rule("patch", "pods")])
    eventually(lambda: not gates(cluster, "agent"))


@pytest.mark.parametrize("mode", [[], ["--watch"]], ids=["once", "watch"])
@pytest.mark.parametrize("flag", ["--node", "--namespace"])
def test_mistyped_name_is_an_error(cluster, guard, mode, flag):
    assert "mistyped" in guard.run("ungate", *mode, flag, "mistyped", code=2).last_line


def test_idle_service_feeds_the_watchdog_and_asks_the_server_nothing(cluster, etcd, guard, proxy, manager):
    etcd.revision(1).install_as_go(guard)
    cluster.add_installer(2, pods.running())
    add_gated(cluster, "after-installer")
    add_gated(cluster, "after-revision", f"{POD}=1")
    service = serve(guard, env=manager.env)
    eventually(lambda: "READY=1" in manager.messages)
    eventually(lambda: len(proxy.seen("watch")) == 3)
    requests, said = len(proxy.links), service.stderr
    manager.await_pings(8)
    assert (len(proxy.links), service.stderr) == (requests, said)
    service.signal(signal.SIGTERM)
    assert service.wait().code == 128 + signal.SIGTERM


@pytest.mark.parametrize("fault", [faults.error_event(410), faults.refusal(500), faults.reset()],
                         ids=["410", "500", "reset"])
def test_service_lists_again_after_a_failed_watch(cluster, guard, proxy, fault):
    def miss_a_pod(request):
        add_gated(cluster, "agent")
        fault(request)

    proxy.inject("watch", miss_a_pod)
    serve(guard).wait_for("^released.*agent")


@pytest.mark.release_only
def test_service_outlives_the_api_server(private_cluster, guard, manager):
    cluster = private_cluster
    blocker = cluster.add_installer(6, pods.running())
    add_gated(cluster, "early")
    service = serve(guard, env=manager.env)
    eventually(lambda: "READY=1" in manager.messages)
    cluster.server.stop()
    service.wait_for("unavailable")
    manager.await_pings(3)
    guard.run("ungate", "--timeout=1s", code=5)
    serve(guard, "--gate=b/other").wait_for("unavailable")

    cluster.server.start()
    assert gates(cluster, "early")
    add_gated(cluster, "late", gates=[GATE, "b/other"])
    cluster.set_status(blocker, pods.succeeded())
    eventually(lambda: not gates(cluster, "early") and not gates(cluster, "late"))


def test_documented_daemonset(cluster, guard):
    daemonset = yaml.safe_load((ROOT / "docs/examples/node-agent.yaml").read_text())
    template = cluster.api.create(daemonset, cluster.namespace)["spec"]["template"]
    cluster.create("Pod", "agent", metadata=template["metadata"] | {"name": "agent"},
                   spec=template["spec"] | affinity(by_name(cluster.node)))
    assert actions(guard) == {"agent": "waiting"}

    Revision(12, "kube-apiserver-pod", static_pod("kube-apiserver", cluster.namespace)).install_as_go(guard)
    cluster.add_pod(f"kube-apiserver-{cluster.node}", pods.running(), labels={"revision": "12"})
    assert actions(guard, "--ready-for=0") == {"agent": "released"}
    assert not gates(cluster, "agent")
