"""Each role in packaging/kubernetes/rbac.yaml is enough for its command, and holds nothing spare."""

import itertools
import re
import signal

import pytest

from harness import eventually, pods, rule
from harness.revisions import Revision, static_pod
from harness.shipping import kubernetes_objects, role_rules

GATE = "installer-guard/prechecks"


def permissions(command):
    return [pair for each in role_rules(command)
            for pair in itertools.product(each["verbs"], each["resources"])]


def without(permission, command):
    return [each for each in permissions(command) if each != permission]


def complaints(result):
    """What is said about permissions, outside the trace of requests."""
    return re.findall(r"^(?!GET|POST|PATCH).*(?:forbidden|may not).*", result.stderr, re.MULTILINE)


def await_first_look(process):
    eventually(lambda: not process.running or "waiting: " in process.stderr or complaints(process))


def after_first_look(process, change):
    """Lets a command find that it must wait, then ends the wait."""
    await_first_look(process)
    change()
    return process.wait()


def add_mirror_pod(cluster, revision):
    return cluster.add_pod(f"etcd-{cluster.node}", labels={"revision": str(revision)},
                           annotations={"kubernetes.io/config.mirror": "a", "kubernetes.io/config.hash": "a"})


def revision_on_disk(cluster, guard, number):
    Revision(number, manifest=static_pod(namespace=cluster.namespace), node=cluster.node).install_as_go(guard)


# Each job makes its command use every permission, and returns the command's Result.

def check(cluster, guard):
    cluster.add_installer(6, pods.node_shutdown())
    return guard.run("check", "-v4")


def wait(cluster, guard, command=("wait",)):
    blocker = cluster.add_installer(6, pods.running())
    return after_first_look(guard.start(*command, "-v4", "--settle=0"),
                            lambda: cluster.set_status(blocker, pods.succeeded()))


def install(cluster, guard):
    revision = Revision(7, secrets={"keys": {"tls.key": "key"}}).publish(cluster)
    return wait(cluster, guard, ("install", *revision.arguments()))


def status(cluster, guard):
    revision_on_disk(cluster, guard, 7)
    cluster.set_status(add_mirror_pod(cluster, 7), pods.running())
    return guard.run("status", "-v4")


def rollback(cluster, guard):
    revision_on_disk(cluster, guard, 6)
    revision_on_disk(cluster, guard, 7)
    process = guard.start("rollback", "-v4", "--pod=etcd-pod", "--wait-ready=15s", "--ready-for=0")
    return after_first_look(process, lambda: cluster.set_status(add_mirror_pod(cluster, 6), pods.running()))


def health(cluster, guard):
    name = cluster.add_pod("app", pods.crash_loop())
    return after_first_look(guard.start("health", "-v4", "--wait", "-n", cluster.namespace),
                            lambda: cluster.set_status(name, pods.running()))


def reap(cluster, guard):
    cluster.add_pod("app", pods.crash_loop())
    return guard.run("reap", "-v4", "--state=CrashLoopBackOff", "--unprotect=bare", "-n", cluster.namespace)


def ungate(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    name = cluster.add_pod("agent", nodeName=None, schedulingGates=[{"name": GATE}],
                           nodeSelector={"kubernetes.io/hostname": cluster.node})
    service = guard.start("ungate", "-v4", "--watch", "-n", cluster.namespace)
    await_first_look(service)
    cluster.set_status(blocker, pods.succeeded())
    eventually(lambda: not service.running or complaints(service)
               or not cluster.pod(name)["spec"].get("schedulingGates"))
    service.signal(signal.SIGTERM)
    return service.wait()


JOBS = {job.__name__: job for job in (check, wait, install, status, rollback, health, reap, ungate)}
CLUSTER_WIDE = {"nodes", "namespaces"}
WATCH = ("watch", "pods")
# They say what they lack, but still show the disk, roll back, or keep serving.
GO_ON_REGARDLESS = {"status", "rollback", "ungate"}


def case(command, *more):
    return pytest.param(command, *more, marks=[pytest.mark.since("1.27")] if command == "ungate" else [])


def run_job(command, granted, cluster, guard):
    rules = [rule(verb, resource) for verb, resource in granted if resource not in CLUSTER_WIDE]
    cluster_rules = [rule(verb, resource) for verb, resource in granted if resource in CLUSTER_WIDE]
    guard.env["KUBECONFIG"] = cluster.add_account(rules, cluster_rules).kubeconfig
    return JOBS[command](cluster, guard)


def assert_succeeded(command, result):
    assert result.code == (128 + signal.SIGTERM if command == "ungate" else 0), result
    assert not complaints(result)


def test_the_server_accepts_the_roles_and_each_has_a_test(cluster):
    roles = kubernetes_objects("rbac.yaml")
    names = {role["metadata"]["name"].removeprefix("installer-guard-") for role in roles}
    assert names == {*JOBS, "names", "turn"}  # test_turns.py has the last
    for role in roles:
        cluster.api.request("POST", "/apis/rbac.authorization.k8s.io/v1/clusterroles", role, dryRun="All",
                            fieldValidation="Strict")


@pytest.mark.parametrize("command", map(case, JOBS))
def test_the_role_is_enough(cluster, guard, command):
    assert_succeeded(command, run_job(command, permissions(command), cluster, guard))


@pytest.mark.release_only
@pytest.mark.parametrize("command, verb, resource",
                         [case(command, *pair) for command in JOBS for pair in permissions(command)
                          if pair != WATCH])
def test_a_missing_permission_is_named(cluster, guard, command, verb, resource):
    result = run_job(command, without((verb, resource), command), cluster, guard)
    assert any(re.search(rf"\b{verb} {resource}\b", line) for line in complaints(result)), result
    if resource == "events":
        assert result.code == 0
    elif command not in GO_ON_REGARDLESS:
        assert result.code == 5 and f"{verb} {resource}" in result.last_line


@pytest.mark.release_only
@pytest.mark.parametrize("command", [case(command) for command in JOBS if WATCH in permissions(command)])
def test_without_watch_the_command_polls(cluster, guard, command):
    result = run_job(command, without(WATCH, command), cluster, guard)
    assert_succeeded(command, result)
    assert re.search(r"watch=.* 403", result.stderr)


@pytest.mark.parametrize("flag", ["--node", "--namespace"])
def test_the_optional_role_catches_a_mistyped_name(cluster, guard, flag):
    plain = cluster.add_account(cluster_rules=role_rules("check"))
    guard.run("check", flag, "mistyped", "--kubeconfig", plain.kubeconfig, code=0)
    with_it = cluster.add_account(cluster_rules=role_rules("check") + role_rules("names"))
    assert "does not exist" in guard.run("check", flag, "mistyped", "--kubeconfig", with_it.kubeconfig,
                                         code=2).last_line
