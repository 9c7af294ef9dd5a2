"""The metrics unit: in its sandbox, the checks must find what they find in root's shell."""

import json
import re

import pytest

from harness import ROOT
from harness.host import Host

pytestmark = pytest.mark.release_only

UNIT = "installer-guard-metrics.service"
TEXTFILE = "/var/lib/prometheus/node-exporter/installer-guard.prom"


def manifest(program, *flags):
    return json.dumps({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": program, "namespace": "kube-system"},
        "spec": {"hostNetwork": True, "volumes": [{"name": "all", "hostPath": {"path": "/etc/kubernetes"}}],
                 "containers": [{"name": program, "image": f"localhost/{program}:1",
                                 "command": [program, *flags],
                                 "volumeMounts": [{"name": "all", "mountPath": "/etc/kubernetes"}]}]}})


def test_the_sandbox_changes_no_answer(systemd, systemd_apiserver, binary):
    host, server = Host(systemd), systemd_apiserver
    settings = dict(re.findall(r'(\w+)="(.*)"', (server.directory / "settings").read_text()))
    etcd = f"http://127.0.0.1:{settings['ETCD_PORT']}"
    files = {
        f"/etc/systemd/system/{UNIT}": (ROOT / "unit" / UNIT).read_text(),
        "/etc/systemd/system/installer-guard-.service.d/10-sandbox.conf":
            (ROOT / "unit/installer-guard-.service.d/10-sandbox.conf").read_text(),
        "/etc/installer-guard/common.conf": (ROOT / "unit/config/common.conf").read_text(),
        "/etc/installer-guard/metrics.conf": (ROOT / "unit/config/metrics.conf").read_text(),
        "/etc/kubernetes/admin.conf": server.kubeconfig.read_text(),
        "/etc/kubernetes/kubelet.conf": (server.directory / "node.kubeconfig").read_text(),
        "/etc/kubernetes/server.crt": (server.pki / "server.crt").read_text(),
        "/etc/kubernetes/server.key": (server.pki / "server.key").read_text(),
        "/etc/kubernetes/manifests/kube-apiserver.yaml": manifest(
            "kube-apiserver", f"--etcd-servers={etcd}", f"--secure-port={settings['API_PORT']}",
            "--tls-cert-file=/etc/kubernetes/server.crt",
            "--tls-private-key-file=/etc/kubernetes/server.key"),
        "/etc/kubernetes/manifests/etcd.yaml": manifest(
            "etcd", "--name=lab", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}",
            "--data-dir=/etc/kubernetes"),
        TEXTFILE: "",
    }
    host.wipe()
    for path, text in files.items():
        host.path(path).parent.mkdir(parents=True, exist_ok=True)
        host.path(path).write_text(text)
    host.run("install", systemd.share(binary), "/usr/bin/installer-guard")
    # Only its name makes it the kubelet. Like a real one, it has capabilities that the unit lacks.
    host.run("install", "/usr/bin/sleep", "/usr/local/bin/kubelet")
    host.run("systemd-run", "--service-type=exec", "/usr/local/bin/kubelet", "infinity")
    host.systemctl("daemon-reload")

    def answers(text):
        return {line for line in text.splitlines() if re.match("installer_guard_(check|certificate)", line)}

    host.systemctl("start", UNIT)
    sandboxed = host.path(TEXTFILE).read_text()
    free = host.run("env", "KUBECONFIG=/etc/installer-guard/kubeconfig", "installer-guard", "status",
                    "-o=prometheus").stdout
    assert answers(sandboxed) == answers(free)
    for check in ("disk", "kubelet", "node-address", "addresses", "certificates", "etcd-quorum",
                  "api-kubelet"):
        assert f'installer_guard_check_passed{{check="{check}"}} 1' in answers(sandboxed)
    assert "credentials" not in sandboxed and "\ninstaller_guard_etcd_quota_used_ratio 0.0" in sandboxed
