"""Options, markers and fixtures of the end-to-end tests. docs/maintainers/testing.md is the guide.

- `guard` is the program, with a clean environment. It is connected to the test's `cluster`, `private_cluster`
  or `kubelet`, runs inside `selfhosted`, and logs to `journald`. Elsewhere it sees no container runtime
  unless given one: `guard.with_runtime(node_lab)`.
- Commands that use the disk get `guard.resource_dir` and `guard.manifest_dir` unless the test names others.
  The host's journal socket, /etc/kubernetes, /run/secrets and /run/lock are covered. The last is read-only,
  so a test of a lock there brings its own: `guard.seeing(...)`.
- A test that uses `guard` or `binary` runs once for each build, and a sanitizer's report fails it.
  pytest.ini has the markers: `release_only`, `root`, `long` and `since`.
- The tests of one file share a `kubelet`, `selfhosted` or `systemd` lab, on one worker.
- To have something built before the tests, add it to the make target `test-prerequisites`.
"""

import os
import signal
import threading
from pathlib import Path

import pytest

from harness import ROOT, Cluster, Guard, labs
from harness.control_plane import ControlPlane
from harness.namespaces import hide_host
from harness.paths import kubernetes_is_at_least
from harness.selfhosted import SelfHosted

ROOT_LABS = {"journald", "node_lab", "selfhosted", "systemd"}
MODULE_LABS = {"node_lab", "selfhosted", "systemd"}
RUNS_SHOWN = 10


def pytest_addoption(parser):
    parser.addoption("--binary", type=Path, default=ROOT / "build/installer-guard", help="the normal build")
    parser.addoption("--sanitized", type=Path, help="a build with sanitizers, to test as well")
    parser.addoption("--long", action="store_true", help="run the tests marked long, and no others")


def catch_signals():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the labs are taken down
    # Children inherit an ignored signal, as under nohup or in a shell's background job, but not a handler.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_configure(config):
    # xdist now and then runs a worker in another thread, which may not set a handler.
    if threading.current_thread() is threading.main_thread():
        catch_signals()
    is_worker = hasattr(config, "workerinput")  # workers inherit the namespace
    if not is_worker and not hide_host():
        warning = pytest.PytestWarning("no mount namespace: tests may log to this machine's journal")
        config.issue_config_time_warning(warning, stacklevel=2)


def pytest_generate_tests(metafunc):
    if "binary" in metafunc.fixturenames:
        builds = {"release": metafunc.config.option.binary}
        if metafunc.config.option.sanitized and not metafunc.definition.get_closest_marker("release_only"):
            builds["sanitized"] = metafunc.config.option.sanitized
        metafunc.parametrize("binary", [path.resolve() for path in builds.values()], ids=list(builds))


def needs_later_kubernetes(item):
    return not all(kubernetes_is_at_least(*mark.args) for mark in item.iter_markers("since"))


def is_left_out(config, item):
    return needs_later_kubernetes(item) or bool(item.get_closest_marker("long")) != config.option.long


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if is_left_out(config, item)])
    items[:] = [item for item in items if not is_left_out(config, item)]
    for item in items:
        if os.geteuid() != 0 and (item.get_closest_marker("root") or ROOT_LABS & set(item.fixturenames)):
            item.add_marker(pytest.mark.skip(reason="needs root, for namespaces and mounts"))
        if MODULE_LABS & set(item.fixturenames) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    # The groups are the longest jobs, so they start first.
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


@pytest.fixture(scope="session")
def apiserver():
    """This worker's API server. Its tests run one after another, and none may stop it."""
    with labs.ApiServer() as server:
        yield server


@pytest.fixture
def cluster(apiserver, tmp_path):
    """A fresh namespace and Node. No kubelet runs: the test sets each pod's status."""
    cluster = Cluster(apiserver, tmp_path)
    yield cluster
    cluster.remove_pods()
    cluster.remove_turns()


@pytest.fixture
def private_cluster(tmp_path):
    """Like cluster, on an API server that the test may stop and start."""
    with labs.ApiServer() as server:
        yield Cluster(server, tmp_path)


@pytest.fixture(scope="module")
def node_lab():
    with labs.Node() as node:
        yield node


@pytest.fixture
def kubelet(node_lab, tmp_path):
    """Like cluster, with a real kubelet and containerd that the tests of one file share."""
    cluster = Cluster(node_lab, tmp_path, node_lab.name)
    yield cluster
    for manifest in node_lab.manifests.iterdir():
        manifest.unlink()
    node_lab.start()
    cluster.remove_pods()


@pytest.fixture(scope="module")
def selfhosted():
    """A kubeadm control plane that the tests of one file share. Each must leave it working."""
    with SelfHosted() as lab:
        yield lab


@pytest.fixture
def plane(selfhosted, guard, tmp_path):
    """That control plane with a Secret in it, by which a test can tell that the data is still there."""
    return ControlPlane(selfhosted, guard, tmp_path)


@pytest.fixture
def journald():
    """An empty journal, with the project's catalog."""
    with labs.Journald() as lab:
        yield lab


@pytest.fixture(scope="module")
def systemd():
    """A booted systemd that the tests of one file share."""
    with labs.Systemd() as lab:
        yield lab


@pytest.fixture(scope="module")
def systemd_apiserver(systemd):
    with labs.ApiServer(network_pid=systemd.pid) as server:
        yield server


@pytest.fixture
def systemd_cluster(systemd_apiserver, tmp_path):
    """Like cluster, on the systemd lab's loopback."""
    cluster = Cluster(systemd_apiserver, tmp_path)
    yield cluster
    cluster.remove_pods()


@pytest.fixture
def guard(binary, tmp_path, request):
    """The program, connected to the cluster and the journal that the test asks for, if any."""
    guard = Guard(binary, tmp_path / "guard")
    for name in {"cluster", "private_cluster", "kubelet"} & set(request.fixturenames):
        guard = guard.on(request.getfixturevalue(name))
    if "kubelet" in request.fixturenames:
        guard.manifest_dir = request.getfixturevalue("node_lab").manifests
    if "selfhosted" in request.fixturenames:
        guard = guard.inside(request.getfixturevalue("selfhosted"))
    if "journald" in request.fixturenames:
        guard = guard.logging_to(request.getfixturevalue("journald"))
    yield guard
    print(*guard.finish()[-RUNS_SHOWN:], sep="\n\n")  # pytest shows this for a failed test
    if reports := guard.sanitizer_reports():
        pytest.fail("\n".join(reports), pytrace=False)
