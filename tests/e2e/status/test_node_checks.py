"""The checks of `status` that need no kubelet, on a node that is made of files."""

import json
import re

import pytest

from harness.cri import StandInRuntime
from harness.shipping import output

pytestmark = pytest.mark.root

CERTIFICATE = "/etc/kubernetes/pki/apiserver.crt"


@pytest.fixture
def files(tmp_path):
    """What the program will see as /etc/kubernetes: an API server with a certificate, and a kubelet.conf."""
    files = tmp_path / "etc/kubernetes"
    for name in ("manifests", "pki"):
        (files / name).mkdir(parents=True)
    (files / "kubelet.conf").touch()
    (files / "manifests/kube-apiserver.yaml").write_text(json.dumps({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kube-apiserver", "namespace": "kube-system"},
        "spec": {"volumes": [{"name": "pki", "hostPath": {"path": "/etc/kubernetes/pki"}}],
                 "containers": [{"name": "kube-apiserver", "image": "localhost/kube-apiserver:v1.34.3",
                                 "command": ["kube-apiserver", f"--tls-cert-file={CERTIFICATE}",
                                             "--tls-private-key-file=/etc/kubernetes/pki/apiserver.key"],
                                 "volumeMounts": [{"name": "pki", "mountPath": "/etc/kubernetes/pki"}]}]}}))
    issue(files, "20200101000000Z", "20991231000000Z")
    return files


@pytest.fixture
def node(guard, files):
    """Its own namespaces hide any kubelet of this machine. The overlay supplies the mount point."""
    script = ('mount -t overlay -o "lowerdir=$0:/etc" overlay /etc && mount -t tmpfs tmpfs /var/lib && '
              'mount --bind "$0/kubernetes" /etc/kubernetes && exec "$@"')
    node = guard.under("unshare", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c", script,
                       files.parent)
    node.manifest_dir = "/etc/kubernetes/manifests"
    return node


def issue(files, start, end):
    pki = files / "pki"
    (pki / "index").write_text("")
    (pki / "ca.conf").write_text(f"[ca]\ndefault_ca = own\n[own]\ndatabase = {pki}/index\n"
                                 f"serial = {pki}/serial\n"
                                 f"new_certs_dir = {pki}\ndefault_md = sha256\npolicy = any\n[any]\n"
                                 "commonName = supplied\n")
    output("openssl", "req", "-new", "-newkey", "ed25519", "-nodes", "-subj", "/CN=server", "-keyout",
           pki / "apiserver.key", "-out", pki / "request")
    output("openssl", "ca", "-batch", "-selfsign", "-rand_serial", "-notext", "-config", pki / "ca.conf",
           "-keyfile", pki / "apiserver.key", "-in", pki / "request", "-startdate", start, "-enddate", end,
           "-out", pki / "apiserver.crt")


def status(node):
    return node.run("status", "--offline", "-o=json", code=0).json


def failures(node):
    return {check["name"]: check for check in status(node)["checks"] if check["result"] == "failed"}


def test_a_node_with_no_kubelet(node):
    document = status(node)
    assert document["diagnosis"]["check"] == "kubelet"
    assert (document["root_cause"], document["etcd"]) == (None, None)
    assert document["certificates"] == [
        {"path": CERTIFICATE, "expires": "2099-12-31T00:00:00Z", "pods": ["kube-apiserver"]}]
    assert re.match("Root cause: the kubelet is not running.*\nNext step: Run 'systemctl ",
                    node.run("status", "--offline", code=0).stdout)
    assert "the kubelet is not running" in node.run("status", "--offline", "--strict", code=6).last_line


def test_the_metrics_of_the_node(node):
    text = node.run("status", "--offline", "-o=prometheus", code=0).stdout
    output("promtool", "check", "metrics", input=text)
    assert {'installer_guard_check_passed{check="kubelet"} 0', 'installer_guard_check_passed{check="disk"} 1',
            f'installer_guard_certificate_expiry_timestamp_seconds{{path="{CERTIFICATE}"}} 4102358400'
            } <= set(text.splitlines())
    assert 'check="runtime"' not in text and "\ninstaller_guard_etcd_quota_used_ratio" not in text


def test_a_copy_of_a_nodes_files_says_nothing_of_this_machine(node, files):
    (files / "copy").mkdir()
    (files / "copy/kube-apiserver.yaml").write_bytes((files / "manifests/kube-apiserver.yaml").read_bytes())
    node.manifest_dir = "/etc/kubernetes/copy"
    assert not failures(node)


def test_an_expired_certificate(node, files):
    issue(files, "20200101000000Z", "20210203040506Z")
    failure = failures(node)["certificate-dates"]
    assert failure["reason"] == f"{CERTIFICATE} expired at 2021-02-03T04:05:06Z"
    assert re.match("Run 'kubeadm certs renew apiserver'. Then run 'installer-guard restart --stale",
                    failure["advice"])


def test_a_clock_that_is_behind(node, files):
    issue(files, "20980101000000Z", "20991231000000Z")
    diagnosis = status(node)["diagnosis"]
    assert diagnosis["check"] == "clock" and "not valid before 2098-01-01" in diagnosis["reason"]


@pytest.mark.parametrize("damage, said", [
    (lambda text: b"", "is empty"),
    (lambda text: text[:200], "damaged or cut short"),
    (lambda text: bytes(range(256)), "holds no certificate"),
    (lambda text: text * (64 * 2**20 // len(text)), "MiB"),
], ids=["empty", "cut", "binary", "huge"])
def test_a_certificate_that_cannot_be_read(node, files, damage, said):
    path = files / "pki/apiserver.crt"
    path.write_bytes(damage(path.read_bytes()))
    screen = node.run("status", "--offline", code=0).stdout
    assert re.search(f"^Warning: .*{CERTIFICATE}.*{said}", screen, re.M)
    assert status(node)["certificates"][0]["expires"] is None


@pytest.mark.parametrize("options, fill, said", [
    ("size=8m", "cat /dev/zero >file 2>/dev/null", "is full"),
    ("nr_inodes=3", "touch a b c 2>/dev/null", "has no free inode"),
    ("size=8m", "mount -o remount,ro .", "is read-only"),
], ids=["bytes", "inodes", "read-only"])
def test_a_disk_that_cannot_be_written_to(node, options, fill, said):
    script = (f"mkdir /var/lib/kubelet && mount -t tmpfs -o {options} tmpfs /var/lib/kubelet && "
              f'cd /var/lib/kubelet && {{ {fill}; exec "$@"; }}')
    diagnosis = status(node.under("sh", "-c", script, "sh"))["diagnosis"]
    assert diagnosis["check"] == "disk"
    assert diagnosis["reason"] == f"the file system of /var/lib/kubelet {said}"


def test_restart_stale_takes_the_place_of_a_pod_and_needs_the_runtime(node):
    assert "--stale" in node.run("restart", code=2).last_line
    assert "--stale" in node.run("restart", "--stale", "kube-apiserver", code=2).last_line
    assert "only the container runtime knows" in node.run("restart", "--stale", code=2).last_line
    with StandInRuntime() as runtime:
        result = node.with_runtime(runtime).run("restart", "--stale", "-o=json", code=0).json
    assert (result["result"], result["restarted"]) == ("unchanged", [])
