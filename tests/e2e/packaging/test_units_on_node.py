"""The units on a real control plane: their sandbox must hide nothing that a check or a handover needs."""

import contextlib
import re
import signal

import pytest

from harness import eventually
from harness.clients import Clients
from harness.control_plane import SLOW
from harness.services import Services

pytestmark = [pytest.mark.release_only, pytest.mark.long, pytest.mark.since("1.31")]

RESUME = "installer-guard-resume.service"
STATE = "/etc/kubernetes/static-pod-resources/.installer-guard"


@pytest.fixture(scope="module")
def services(selfhosted, pytestconfig):
    with contextlib.closing(Services(selfhosted, pytestconfig.option.binary.resolve())) as made:
        made.configure("common", "KUBECONFIG=/etc/kubernetes/admin.conf\n")
        yield made
        print(made.log)


def checks_in(metrics):
    return dict(re.findall(r'^installer_guard_check_passed{check="(.*)"} (\d)$', metrics, re.MULTILINE))


def test_metrics_sees_what_an_admin_sees(plane, services):
    file = plane.lab.path("/var/lib/prometheus/node-exporter/installer-guard.prom")
    file.parent.mkdir(parents=True)
    eventually(lambda: plane.guard.run("status", "--strict", code=0), SLOW, interval=2)
    services.systemctl("start", "installer-guard-metrics.service")
    by_hand = checks_in(plane.guard.run("status", "-o=prometheus", code=0).stdout)
    assert set(by_hand.values()) == {"1"}
    assert checks_in(file.read_text()) == by_hand


def test_install_undoes_a_server_that_only_a_check_can_fault(plane, services):
    good = plane.text("kube-apiserver")
    plane.lab.path("/var/lib/next.yaml").write_text(good.replace("Node,RBAC", "RBAC"))
    services.configure("install",
                       "INSTALL_FLAGS=--manifest=/var/lib/next.yaml --settle=0 --rollback=degraded\n")
    unit = "installer-guard-install@kube-apiserver.service"
    services.systemctl("start", unit, check=False, timeout=SLOW)
    assert services.show(unit, "ExecMainStatus") == "8", services.log
    assert "api-kubelet" in services.log and plane.text("kube-apiserver") == good
    plane.assert_works()


def test_resume_undoes_a_killed_change_behind_its_stand_in_and_hands_back(plane, services):
    lab, good = plane.lab, plane.text("kube-apiserver")
    services.systemctl("start", "installer-guard-resume.path")
    with contextlib.closing(Clients(lab)) as clients, clients.polling() as counts:
        run = plane.guard.start("set", "kube-apiserver", "--flag=authorization-mode=RBAC", "--handover",
                                "--no-rehearse", "--skip-check=preflight", "--settle=0")
        run.wait_for("is live", SLOW)
        lab.signal(run, signal.SIGKILL)
        confined = lab.run("cat", f"/proc/{services.show(RESUME, 'MainPID')}/status").stdout
        assert "NoNewPrivs:\t1" in confined and "Seccomp:\t2" in confined
        eventually(lambda: services.show(RESUME, "ActiveState") == "inactive", SLOW, interval=1)

    assert [each["failures"] for each in counts.values()] == [[], []]
    assert "handed back" in services.log and plane.text("kube-apiserver") == good
    assert not list(lab.path(STATE).glob("*.trial")) and not list(lab.path(STATE).glob("*.handover"))
    assert "installer-guard" not in lab.run("ls", "-A", "/run", "/etc/kubernetes/manifests").stdout
    assert lab.kubectl("get", "endpointslices", "-oname").stdout.split() == [
        "endpointslice.discovery.k8s.io/kubernetes"]
    plane.assert_works()
