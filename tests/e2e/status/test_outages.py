"""Outages from public bug reports, on a real node: the diagnosis, and then that its advice cures them."""

import contextlib
import json
import os
import re
import shutil
import signal
import time

import pytest
import yaml

from harness import eventually
from harness.control_plane import ENCRYPTION, NODE_IP, PKI, SLOW, ControlPlane, encryption_with, new_key
from harness.outages import CTR, Patient
from harness.selfhosted import RECOVERY

pytestmark = [pytest.mark.long, pytest.mark.release_only]

LEAVES = [f"{PKI}/{name}.crt" for name in ("apiserver", "apiserver-etcd-client", "apiserver-kubelet-client",
                                           "front-proxy-client", "etcd/server", "etcd/peer")]
KUBECONFIGS = [f"/etc/kubernetes/{name}.conf" for name in ("admin", "controller-manager", "scheduler")]


@pytest.fixture
def node(selfhosted, guard, tmp_path):
    """Each test ends with a cluster that works, and that has its data."""
    patient = Patient(ControlPlane(selfhosted, guard, tmp_path))
    yield patient
    patient.await_health()


def warnings(node):
    return {check["name"]: check for check in node.status()["checks"] if check["result"] == "failed"}


def test_a_healthy_node_raises_nothing_and_is_not_changed(node):
    node.await_health()

    def files():
        return {path: path.stat().st_ctime_ns for path in node.lab.path("/etc/kubernetes").rglob("*")}

    before = files()
    assert node.guard.run("status", "--strict", code=0).stdout.startswith("No outage was found on cp1")
    document = node.status()
    assert document["etcd"]["members"] == [{"name": "cp1", "healthy": True, "leader": True, "learner": False}]
    assert set(LEAVES + KUBECONFIGS) < {each["path"] for each in document["certificates"]}
    assert files() == before


def test_the_nodes_name_is_not_the_host_name(node):
    elsewhere = node.guard.under("unshare", "--uts", "sh", "-c", 'hostname other && exec "$@"', "sh")
    assert "on cp1" in elsewhere.run("status", "--strict", code=0).stdout
    assert node.status("--node=other")["diagnosis"]["check"] == "node-name"


def test_an_expired_copy_of_admin_conf(node):
    copy = node.guard.home / ".kube/config"
    copy.parent.mkdir()
    shutil.copy(node.lab.path("/etc/kubernetes/admin.conf"), copy)
    node.expire(copy)
    assert node.status()["diagnosis"] is None
    reason = warnings(node)["credentials"]["reason"]
    assert re.search(f"{copy} does not work, but /etc/kubernetes/admin.conf does", reason)
    copy.unlink()


def test_a_certificate_that_is_about_to_expire(node):
    node.expire("/etc/kubernetes/admin.conf", days=20)
    assert node.status()["diagnosis"] is None
    node.follow(warnings(node)["certificate-expiry"]["advice"], "kubeadm certs renew admin.conf")


@contextlib.contextmanager
def kubelet_stopped(lab):
    """Gives a function that starts a kubelet with a changed configuration, and logs it to the journal."""
    def has_journal():
        return lab.run("test", "-S", "/run/systemd/journal/stdout", check=False).code == 0

    def start_with(**settings):
        config, usual = lab.directory / "broken.yaml", (lab.directory / "kubelet.yaml").read_text()
        config.write_text(yaml.safe_dump(yaml.safe_load(usual) | settings))
        lab.run("systemd-cat", "--identifier=kubelet", "kubelet", "--config", config,
                "--kubeconfig=/etc/kubernetes/kubelet.conf", check=False)

    if not has_journal():
        lab.run("sh", "-c", "/lib/systemd/systemd-journald >/dev/null 2>&1 </dev/null &")
        eventually(has_journal)
    os.kill(lab.pid, signal.SIGSTOP)  # it would start the kubelet again
    try:
        lab.run("sh", "-c", 'kill -KILL "$(cat /run/kubelet.pid)"')
        yield start_with
    finally:
        os.kill(lab.pid, signal.SIGCONT)


def test_the_kubelet_exits_at_its_start(node):
    with kubelet_stopped(node.lab) as start_with:
        assert "systemctl enable --now kubelet" in node.await_diagnosis("kubelet", "not running")
        start_with(maxPods=-5)
        assert "systemctl restart kubelet" in node.await_diagnosis("kubelet", "not running.*maxPods")


def test_swap_keeps_the_kubelet_from_starting(node):
    """Swap belongs to the whole machine, so the node is only shown a table that has some."""
    table = node.lab.directory / "swaps"
    table.write_text("Filename\tType\tSize\tUsed\tPriority\n/swap.img\tfile\t2097148\t0\t-2\n")
    node.lab.run("mount", "--bind", table, "/proc/swaps")
    try:
        assert "swap" not in warnings(node), "this kubelet allows swap"
        with kubelet_stopped(node.lab) as start_with:
            start_with(failSwapOn=True)
            assert "swapoff -a" in node.await_diagnosis("swap", "swap is on")
    finally:
        node.lab.run("umount", "/proc/swaps")


def test_the_cgroup_drivers_differ(node):
    """The lab has no systemd, so the kubelet is not restarted with the new setting."""
    config = node.lab.directory / "kubelet.yaml"
    original = config.read_text()
    config.write_text(original.replace("cgroupDriver: cgroupfs", "cgroupDriver: systemd"))
    try:
        assert "SystemdCgroup = true" in warnings(node)["cgroup-driver"]["advice"]
        assert node.status()["diagnosis"] is None, "no pod has suffered yet"
    finally:
        config.write_text(original)


def test_the_kubelets_certificate_has_expired(node):
    lab, kubeconfig = node.lab, "/etc/kubernetes/kubelet.conf"
    node.expire(kubeconfig)
    lab.restart_kubelet()
    advice = node.await_diagnosis("certificate-dates", kubeconfig)
    [command] = re.findall("'(kubeadm kubeconfig user .+?)'", advice)
    lab.path(kubeconfig).write_text(lab.run(*command.split(), "--config=/etc/kubernetes/kubeadm.yaml").stdout)
    lab.restart_kubelet()


def test_the_runtime_has_stopped(node):
    socket = "/run/containerd/containerd.sock"
    node.lab.run("mv", socket, f"{socket}.away")
    try:
        assert "systemctl restart containerd" in node.await_diagnosis("runtime", socket)
    finally:
        node.lab.run("mv", f"{socket}.away", socket)


def test_the_pause_image_was_collected(node, tmp_path):
    lab, archive = node.lab, tmp_path / "pause.tar"
    lab.run(*CTR, "images", "export", archive, "localhost/pause:lab")
    images = [line.split() for line in lab.run(*CTR, "images", "list").stdout.splitlines()]
    [digest] = [image[2] for image in images if image[0] == "localhost/pause:lab"]
    lab.run(*CTR, "images", "remove", *[image[0] for image in images if image[2] == digest])
    lab.write_manifest("kube-scheduler", lab.with_flags("kube-scheduler", "--v=1"))
    node.follow(node.await_diagnosis("pause-image", "localhost/pause:lab is not on the node"), "ctr",
                FILE=archive)


def test_renewed_but_not_restarted(node):
    node.expire("/etc/kubernetes/controller-manager.conf")
    node.kill("kube-controller-manager")
    logs = node.lab.path("/var/log/pods")
    eventually(lambda: any("Unauthorized" in log.read_text() for log in logs.glob("*-manager-*/*/*.log")),
               RECOVERY, interval=2)
    advice = node.await_diagnosis("certificate-dates", "^/etc/kubernetes/controller-manager.conf expired at")
    eventually(lambda: "Runtime     running" in node.guard.run("status", "kube-controller-manager").stdout,
               RECOVERY, interval=2)
    node.follow(advice, "kubeadm certs renew controller-manager.conf")

    advice = node.await_diagnosis("stale-pods", "kube-controller-manager is older than .*manager.conf$")
    dry_run = node.guard.run("restart", "--stale", "--dry-run", "-o=json", code=0, timeout=SLOW)
    assert dry_run.json["restarted"] == ["kube-controller-manager"]
    leader = node.plane.leader("kube-controller-manager")
    node.follow(advice, "installer-guard restart --stale")
    eventually(lambda: node.plane.leader("kube-controller-manager") != leader, RECOVERY, interval=2)
    again = node.guard.run("restart", "--stale", "-o=json", code=0).json
    assert (again["result"], again["restarted"]) == ("unchanged", [])


def test_a_hand_edit_breaks_the_api_server(node, tmp_path):
    node.lab.write_manifest("kube-apiserver", node.lab.with_flags("kube-apiserver", "--no-such-flag"))
    edited = time.monotonic()
    node.await_diagnosis("manifest-edit", root_cause="kube-apiserver")
    # By now the scheduler has exited, while the old server still runs.
    time.sleep(max(0, edited + 16 - time.monotonic()))
    advice = node.await_diagnosis("manifest-edit", r"apiserver.yaml was edited \w+ ago", "kube-apiserver")
    assert "'installer-guard edit kube-apiserver'" in advice
    node.guard.run("edit", "kube-apiserver", env={"EDITOR": "sed -i /no-such-flag/d"}, code=0, timeout=SLOW)


def test_all_certificates_have_expired(node):
    for path in LEAVES + KUBECONFIGS:
        node.expire(path)
    node.lab.reboot()
    eventually(lambda: all(pod["runtime"]["current"] and pod["runtime"]["log"]
                           for pod in node.status()["static_pods"]), RECOVERY, interval=2)
    advice = node.await_diagnosis("certificate-dates", r"^9 certificates expired, the first at \d{4}-")
    assert all(path in node.status()["diagnosis"]["reason"] for path in LEAVES + KUBECONFIGS)
    node.follow(advice, "kubeadm certs renew all", "installer-guard restart --stale")


def test_one_certificate_has_expired(node):
    node.expire(f"{PKI}/etcd/server.crt")
    node.kill("kube-apiserver")
    eventually(lambda: not node.lab.serving)
    advice = node.await_diagnosis("certificate-dates", f"^{PKI}/etcd/server.crt expired at")
    node.follow(advice, "kubeadm certs renew etcd-server", "installer-guard restart --stale")


def test_another_process_has_the_port(node):
    lab = node.lab
    node.kill("kube-apiserver")
    lab.run("sh", "-c", "until busybox httpd -p 6443 -h /run/lock; do sleep 0.1; done")
    advice = node.await_diagnosis("ports", r"6443, but busybox \(process \d+\)", "kube-apiserver")
    assert "rollback" not in advice
    lab.run("sh", "-c", "kill " + re.search(r"process (\d+)", node.status()["diagnosis"]["reason"])[1])


def test_the_nodes_address_has_changed(node):
    lab = node.lab
    lab.run("ip", "address", "replace", "10.254.0.77/32", "dev", "lo")
    lab.run("ip", "address", "delete", f"{NODE_IP}/32", "dev", "lo")
    node.kill("etcd")
    eventually(lambda: "cannot assign" in node.guard.run("status", "etcd").stdout, RECOVERY, interval=2)
    advice = node.await_diagnosis("node-address", f"{NODE_IP}, but the node now has 10.254.0.77")
    node.follow(advice, "ip address add", INTERFACE="lo")
    lab.run("ip", "address", "delete", "10.254.0.77/32", "dev", "lo")


def test_etcd_is_full(node):
    def fill():
        node.lab.run("etcdctl", f"--cacert={PKI}/etcd/ca.crt", f"--cert={PKI}/etcd/server.crt",
                     f"--key={PKI}/etcd/server.key", "put", "filler", input="x" * 900_000, check=False)
        return node.status()["etcd"]

    node.guard.run("set", "etcd", f"--flag=quota-backend-bytes={12 << 20}", code=0, timeout=SLOW)
    etcd = eventually(lambda: (etcd := fill())["db_size"] > 0.8 * etcd["quota"] and etcd, RECOVERY)
    assert not etcd["alarms"] and "etcd-quota" in warnings(node) and node.status()["diagnosis"] is None
    assert re.search(r"^installer_guard_etcd_quota_used_ratio 0\.[89]",
                     node.guard.run("status", "-o=prometheus").stdout, re.M)

    eventually(lambda: fill()["alarms"] == ["NOSPACE"], RECOVERY)
    advice = node.await_diagnosis("etcd-alarms", r"NOSPACE.* MiB of its quota of 12.0 MiB")
    node.follow(advice, "etcdctl.* compact", "etcdctl.* defrag", "etcdctl.* alarm disarm")


def test_etcds_database_is_damaged(node, tmp_path):
    lab, snapshot = node.lab, tmp_path / "snapshot.db"
    node.plane.etcdctl("snapshot", "save", snapshot)
    with lab.path("/var/lib/etcd/member/snap/db").open("r+b") as database:
        node.kill("etcd")
        size = database.seek(0, os.SEEK_END)
        database.seek(8192)
        database.write(b"\xff" * (size - 8192))
    advice = node.await_diagnosis("etcd-database", "is damaged: .*(panic|fault|page)", "etcd")
    assert "rollback" not in advice
    node.follow(advice, "installer-guard stop")
    lab.run("mv", "/var/lib/etcd", "/var/lib/etcd.damaged")
    node.follow(advice, "etcdutl snapshot restore", "installer-guard start", SNAPSHOT=snapshot)


def test_an_upgrade_dropped_the_encryption_flag(node):
    plane = node.plane
    plane.apply(plane.encrypting(), "--ready-for=0", code=0,
                files={ENCRYPTION: encryption_with(new_key("one"))})
    plane.add_secret("encrypted")
    assert plane.key_of("encrypted") == "one"

    # This is the step of `kubeadm upgrade` that writes the manifest.
    node.lab.run("kubeadm", "init", "phase", "control-plane", "apiserver",
                 "--config=/etc/kubernetes/kubeadm.yaml")
    eventually(lambda: "cannot decrypt" in node.guard.run("status").stdout, RECOVERY, interval=2)
    advice = node.await_diagnosis("lost-flags", "has lost .*--encryption-provider-config", "kube-apiserver")
    assert not re.search("rollback|adopt", advice)
    node.follow(advice, "installer-guard set kube-apiserver")


def test_kube_vip_has_lost_its_address(node, tmp_path):
    lab, vip = node.lab, "10.96.0.1"  # the server's certificate has it

    def holder(address):
        script = (f"trap 'ip address del {address}/32 dev lo; exit' TERM; ip address add {address}/32 dev lo;"
                  "sleep 86400 & wait")
        manifest = tmp_path / "kube-vip.yaml"
        manifest.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kube-vip", "namespace": "kube-system"},
            "spec": {"hostNetwork": True, "containers": [{
                "name": "kube-vip", "image": "localhost/busybox:lab", "command": ["sh", "-c", script],
                "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}]}}))
        return manifest

    admin = lab.path("/etc/kubernetes/admin.conf")
    direct = admin.read_text()
    node.guard.run("apply", holder(vip), "--ready-for=0", code=0, timeout=SLOW)
    admin.write_text(direct.replace(NODE_IP, vip))
    try:
        eventually(lambda: lab.serving)
        lab.write_manifest("kube-vip", holder("10.96.0.2").read_text())
        advice = node.await_diagnosis("kubeconfig-address",
                                      f"answers on this node, but https://{vip}:6443.*was to kube-vip.yaml")
        node.follow(advice, "installer-guard rollback kube-vip")
        eventually(lambda: lab.serving, RECOVERY, interval=1)
    finally:
        admin.write_text(direct)


def never_diagnosed(node, is_over):
    while True:
        was_over = is_over()
        document = node.status()
        assert document["diagnosis"] is None, yaml.safe_dump(document)
        assert not any("crash loop" in pod["next_step"] for pod in document["static_pods"])
        if was_over:
            return
        time.sleep(2)


def test_a_normal_restart_raises_nothing(node):
    node.await_health()
    restart = node.guard.start("restart", "kube-apiserver")
    never_diagnosed(node, lambda: not restart.running)
    assert restart.wait().code == 0


def test_a_boot_raises_nothing(node):
    node.lab.reboot()
    deadline = time.monotonic() + RECOVERY

    def is_up():
        assert time.monotonic() < deadline
        return node.guard.run("status", "--strict").code == 0

    never_diagnosed(node, is_up)


@pytest.mark.parametrize("mistake", ["--no-such-flag", "--secure-port=7443"], ids=["it crashes", "it runs"])
def test_a_repair_after_a_reboot_says_how_to_free_the_kubelet(node, mistake):
    """A kubelet that has never reached an API server removes no pod."""
    lab, pod = node.lab, "kube-apiserver"
    good = node.plane.directory / "good.yaml"
    good.write_text(node.plane.text(pod))
    broken = yaml.safe_load(lab.with_flags(pod, mistake))
    for probe in ("startupProbe", "livenessProbe"):
        del broken["spec"]["containers"][0][probe]
    lab.write_manifest(pod, broken)
    lab.reboot()
    eventually(lambda: node.status(pod)["static_pods"][0]["runtime"]["log"], RECOVERY, interval=2)

    repair = node.guard.start("apply", good, "--no-rehearse", "--settle=0", "--offline")
    cure = repair.wait_for("has not removed the old pod.*'systemctl restart kubelet'", SLOW)[0]
    containers = re.findall(r"crictl stop (\w+)", cure)
    assert len(containers) == (mistake == "--secure-port=7443")
    for start in containers:
        [task] = re.findall(rf"^{start}\w+", lab.run(*CTR, "tasks", "list", "--quiet").stdout, re.MULTILINE)
        lab.run(*CTR, "tasks", "kill", "--signal=KILL", task)
    lab.restart_kubelet()
    assert repair.wait(SLOW).code == 0


def test_a_rollback_after_a_reboot_says_how_to_free_the_kubelet(node):
    lab, pod, cure = node.lab, "kube-apiserver", "'systemctl restart kubelet'"
    node.await_health()
    node.guard.run("adopt", pod, code=0, timeout=SLOW)
    lab.write_manifest(pod, yaml.safe_load(lab.with_flags(pod, "--no-such-flag")))
    assert cure not in node.guard.run("rollback", pod, "--dry-run", code=0).stderr

    lab.reboot()
    eventually(lambda: node.status(pod)["static_pods"][0]["runtime"]["log"], RECOVERY, interval=2)
    assert cure in node.guard.run("rollback", pod, code=0).stderr
    lab.restart_kubelet()
    node.plane.assert_works()
