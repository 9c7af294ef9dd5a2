"""The DEB under a real systemd: install it, run every service against a real API server, upgrade, purge."""

import pytest
import yaml

from harness import consistently, eventually, pods
from harness.baseline import assert_takes_a_baseline
from harness.host import BOOT, RESUME_PATH, SETTINGS, Host
from harness.releases import RELEASES, released_package
from harness.revisions import Revision, fingerprint, live_revision, static_pod
from harness.shipping import VERSION, assert_hardened, make, output, role_rules
from harness.upgrade import assert_upgrades

pytestmark = pytest.mark.xdist_group("test_deb")
UNGATE, HEALTH, REAP, RESUME = (f"installer-guard-{name}.service"
                                for name in ("ungate", "health", "reap", "resume"))
TIMERS = [f"installer-guard-{name}.timer" for name in ("health", "reap", "metrics")]
OWNED = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app", "uid": "1",
                              "controller": True}]}


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    make("deb", BUILD=build)
    [package] = build.glob(f"installer-guard_{VERSION}-1_*.deb")
    return package


@pytest.fixture
def cluster(systemd_cluster):
    return systemd_cluster


@pytest.fixture
def host(systemd, deb):
    """A node with the package freshly installed."""
    host = Host(systemd)
    host.wipe()
    host.manifest_dir.mkdir(parents=True)
    host.run("dpkg", "--install", systemd.share(deb))
    yield host
    print(host.run("journalctl", "--lines=40", "--no-hostname").stdout)  # shown for a failed test


def join_as(command, host, cluster):
    """Gives the node credentials with the command's shipped role and no more."""
    host.join(cluster, cluster.add_account(cluster_rules=role_rules(command)).kubeconfig)


def explained_entry(host, cluster, unit, state):
    """Waits for the unit to log a state, which 'journalctl -x' must explain."""
    matches = {"GUARD_STATE": state, "GUARD_NODE": cluster.node}
    entry = eventually(lambda: host.lab.entries(**matches))[-1]
    assert entry["_SYSTEMD_UNIT"] == unit
    explained = host.run("journalctl", "-x", *(f"{name}={value}" for name, value in matches.items())).stdout
    assert "Subject: " in explained and "Defined-By: installer-guard" in explained
    return entry


def add_gated_pod(cluster, **fields):
    return cluster.add_pod("agent", nodeName=None, schedulingGates=[{"name": "installer-guard/prechecks"}],
                           nodeSelector={"kubernetes.io/hostname": cluster.node}, **fields)


def is_gated(cluster, name):
    return bool(cluster.pod(name)["spec"].get("schedulingGates"))


def test_lintian_is_content(deb):
    [changes] = deb.parent.glob("deb/*.changes")
    assert output("lintian", "--fail-on=error,warning", changes) == ""


def test_the_packaged_program_is_hardened(deb, tmp_path):
    output("dpkg-deb", "--extract", deb, tmp_path)
    assert_hardened(tmp_path / "usr/bin/installer-guard")
    assert_hardened(tmp_path / "usr/bin/installer-guard-steer")


def test_installing_enables_only_what_looks_after_trials(host):
    assert host.our_units("list-unit-files", "disabled") == {UNGATE, *TIMERS}
    assert host.our_units("list-unit-files", "enabled") == {BOOT, RESUME_PATH}
    assert host.our_units("list-units", "active,activating,failed") == {RESUME_PATH}


def test_it_takes_a_first_baseline(deb, systemd):
    assert_takes_a_baseline(Host(systemd), ["dpkg", "--install", systemd.share(deb)])


def test_with_no_credentials_a_unit_says_what_is_missing(host):
    assert host.systemctl("start", HEALTH, check=False).code != 0
    host.await_status(HEALTH, f"{SETTINGS}/kubeconfig")


def test_with_unedited_settings_nothing_is_installed_or_evicted(host, cluster):
    host.join(cluster)
    name = cluster.add_pod("app", pods.crash_loop(restarts=9), metadata=OWNED)
    host.systemctl("start", REAP)
    explained_entry(host, cluster, REAP, "would-evict")
    assert "deletionTimestamp" not in cluster.pod(name)["metadata"]

    assert host.systemctl("start", "installer-guard-install@etcd", check=False).code != 0
    host.await_status("installer-guard-install@etcd", "--revision")
    assert list(host.path("/etc/kubernetes").rglob("*")) == [host.manifest_dir]


@pytest.fixture
def guarded(host, cluster):
    """The guard's unit, which repair.service is ordered after."""
    unit = f"installer-guard-wait@{cluster.namespace}.service"
    join_as("wait", host, cluster)
    host.configure(f"wait-{cluster.namespace}", WAIT_FLAGS="--settle=0")
    host.path("/run/repaired").unlink(missing_ok=True)
    host.path("/etc/systemd/system/repair.service").write_text(
        f"[Unit]\nRequires={unit}\nAfter={unit}\n[Service]\nType=oneshot\nExecStart=touch /run/repaired\n")
    host.systemctl("daemon-reload")
    return unit


def test_a_unit_ordered_after_the_guard_waits_each_time(host, cluster, guarded):
    repaired = host.path("/run/repaired")
    cluster.add_installer(4, pods.node_shutdown())
    for revision in (5, 6):
        blocker = cluster.add_installer(revision, pods.running())
        host.systemctl("start", "--no-block", "repair")
        host.await_status(guarded, blocker)
        assert explained_entry(host, cluster, guarded, "waiting")["GUARD_POD"] == blocker
        assert not repaired.exists()
        cluster.set_status(blocker, pods.succeeded())
        eventually(repaired.exists)
        eventually(lambda: host.show("repair", "ActiveState") == "inactive")
        repaired.unlink()
    explained_entry(host, cluster, guarded, "clear")


def test_a_guard_that_times_out_or_is_killed_lets_nothing_start(host, cluster, guarded):
    blocker = cluster.add_installer(6, pods.pending())
    host.systemctl("start", "--no-block", "repair")
    host.await_status(guarded, blocker)
    host.systemctl("kill", guarded)
    eventually(lambda: host.show(guarded, "ActiveState") == "failed")

    host.configure(f"wait-{cluster.namespace}", WAIT_FLAGS="--timeout=0")
    assert host.systemctl("start", "repair", check=False).code != 0
    host.await_status(guarded, "blocked: ")
    explained_entry(host, cluster, guarded, "blocked")
    assert not host.path("/run/repaired").exists()


def install_revision(host, cluster, *flags):
    revision = Revision(7, manifest=static_pod(namespace=cluster.namespace),
                        secrets={"keys": {"tls.key": b"\0\xff"}}).publish(cluster)
    flags = [f"--namespace={cluster.namespace}", "--settle=0", *revision.arguments(), *flags]
    host.configure("install-etcd-pod", INSTALL_FLAGS=" ".join(flags))
    host.systemctl("start", "installer-guard-install@etcd-pod")
    revision.assert_live(host)
    return revision


def test_install_service_installs_a_revision(host, cluster):
    join_as("install", host, cluster)
    install_revision(host, cluster, "--pod-manifests-lock-file=/var/lock/etcd.lock")
    unit = "installer-guard-install@etcd-pod.service"
    assert explained_entry(host, cluster, unit, "installed")["GUARD_REVISION"] == "7"
    assert "installed: revision 7" in host.systemctl("status", "--full", unit, check=False).stdout


def test_install_service_installs_a_plain_manifest(host, cluster):
    join_as("wait", host, cluster)
    text = yaml.safe_dump(static_pod(revision=None))
    host.path(f"{SETTINGS}/new.yaml").write_text(text)
    host.configure("install-etcd", INSTALL_FLAGS=f"--manifest={SETTINGS}/new.yaml")
    host.systemctl("start", "installer-guard-install@etcd")
    assert (host.manifest_dir / "etcd.yaml").read_text() == text
    assert not host.lab.entries(GUARD_NODE=cluster.node, PRIORITY=4)


def test_the_sandbox_refuses_another_directory_until_it_is_named(host):
    unit = "installer-guard-install@etcd.service"
    host.path("/srv/manifests").mkdir()
    host.path(f"{SETTINGS}/new.yaml").write_text(yaml.safe_dump(static_pod(revision=None)))
    flags = f"--manifest={SETTINGS}/new.yaml --offline --pod-manifest-dir=/srv/manifests"
    host.configure("install", INSTALL_FLAGS=flags)
    assert host.systemctl("start", unit, check=False).code != 0
    host.await_status(unit, "Read-only file system")
    host.override(unit, "[Service]\nReadWritePaths=/srv/manifests\n")
    host.systemctl("start", unit)
    assert host.path("/srv/manifests/etcd.yaml").exists()


def give_to_another_user(host):
    """As Kubespray does."""
    host.run("chown", "--recursive", "nobody", "/etc/kubernetes")
    host.run("chmod", "700", "/etc/kubernetes", "/etc/kubernetes/manifests")


def test_install_service_writes_to_directories_of_another_user(host, cluster):
    host.join(cluster)
    give_to_another_user(host)
    install_revision(host, cluster)


def run_in_the_sandbox_of(host, unit, command):
    host.override(unit, f"[Service]\nType=oneshot\nRestart=no\nExecStart=\nExecStart={command}\n")
    host.systemctl("start", unit)


def test_the_sandbox_does_not_hide_the_kernels_settings(host):
    """The FIPS flag is one of them, but not every kernel has it."""
    run_in_the_sandbox_of(host, HEALTH, "cat /proc/sys/kernel/ostype /proc/locks")


@pytest.mark.parametrize("unit", [RESUME, "installer-guard-install@etcd.service"])
def test_a_unit_that_probes_can_see_which_process_holds_a_port(host, unit):
    run_in_the_sandbox_of(host, unit, "readlink /proc/1/fd/0 /proc/1/ns/mnt")


def add_mirror(cluster, revision, status):
    annotations = dict.fromkeys(["kubernetes.io/config.mirror", "kubernetes.io/config.hash"], str(revision))
    cluster.add_pod(f"etcd-{cluster.node}", status, labels={"revision": str(revision)},
                    annotations=annotations)


def start_trial(host, cluster):
    """Revision 8 goes on trial after 7, in a unit that stands in for an admin's shell."""
    host.join(cluster)
    flags = [f"--kubeconfig={SETTINGS}/kubeconfig", f"--node={cluster.node}", "--settle=0"]
    old, new = (Revision(number, manifest=static_pod(namespace=cluster.namespace)).publish(cluster)
                for number in (7, 8))
    host.run("installer-guard", "install", *flags, *old.arguments())
    give_to_another_user(host)
    host.run("systemd-run", "--unit=shell", "--collect", "installer-guard", "install", *flags,
             *new.arguments(), "--rollback=degraded", "--wait-ready", "--ready-for=0")
    eventually(lambda: live_revision(host) == 8)


def kill_trial(host):
    host.systemctl("kill", "--signal=KILL", "shell")
    eventually(lambda: host.show("shell", "ActiveState") == "inactive")


def takeovers(host, cluster):
    entries = host.lab.entries(GUARD_NODE=cluster.node, _SYSTEMD_UNIT=RESUME)
    return sum("taking over the trial of revision 8" in entry["MESSAGE"] for entry in entries)


def test_a_killed_trial_is_taken_over_and_undone(host, cluster):
    start_trial(host, cluster)
    eventually(lambda: host.show(RESUME, "ActiveState") == "active")
    kill_trial(host)
    eventually(lambda: takeovers(host, cluster) == 1, timeout=10)

    add_mirror(cluster, 8, pods.crash_loop(restarts=3))
    assert explained_entry(host, cluster, RESUME, "rolled-back")["GUARD_REVISION"] == "7"
    assert live_revision(host) == 7
    eventually(lambda: host.our_units("list-units", "active,activating,failed") == {RESUME_PATH})


def test_a_takeover_that_is_killed_too_is_taken_over(host, cluster):
    start_trial(host, cluster)
    kill_trial(host)
    eventually(lambda: takeovers(host, cluster) == 1)
    host.systemctl("kill", "--signal=KILL", RESUME)
    eventually(lambda: takeovers(host, cluster) == 2)
    add_mirror(cluster, 8, pods.running())
    assert explained_entry(host, cluster, RESUME, "ready")["GUARD_REVISION"] == "8"


def test_at_boot_the_old_manifest_is_back_before_the_kubelet_starts(host, cluster, deb):
    host.systemctl("stop", RESUME_PATH)
    host.systemctl("mask", "--runtime", RESUME_PATH)
    start_trial(host, cluster)
    kill_trial(host)
    host.run("dpkg", "--install", host.lab.share(deb))
    assert live_revision(host) == 8, "an upgrade is no reboot"
    host.systemctl("unmask", "--runtime", RESUME_PATH)
    host.run("rm", "--recursive", SETTINGS)

    # Starting a target again starts what it wants, in order, as a boot does.
    host.path("/run/systemd/system/kubelet.service").write_text(
        "[Service]\nType=oneshot\nExecStart=cp /etc/kubernetes/manifests/etcd-pod.yaml /run/seen.yaml\n")
    host.systemctl("add-wants", "--runtime", "multi-user.target", "kubelet.service", RESUME_PATH)
    host.systemctl("start", "multi-user.target")
    eventually(lambda: host.path("/run/seen.yaml").exists()
               and host.show("kubelet", "ActiveState") == "inactive")
    host.run("rm", "--recursive", "/run/systemd/system/multi-user.target.wants")

    assert yaml.safe_load(host.path("/run/seen.yaml").read_text())["metadata"]["labels"]["revision"] == "7"
    assert explained_entry(host, cluster, BOOT, "rolled-back")["GUARD_REVISION"] == "7"
    eventually(lambda: host.our_units("list-units", "active,activating,failed") == {BOOT, RESUME_PATH})


def hasten(host, timer):
    host.override(timer, "[Timer]\nOnBootSec=1s\nOnUnitInactiveSec=3s\n"
                         "RandomizedDelaySec=0\nAccuracySec=1ms\n")
    host.systemctl("enable", "--now", timer)


def test_health_timer_fails_the_service_until_the_pods_recover(host, cluster):
    join_as("health", host, cluster)
    cluster.add_installer(4, pods.node_shutdown())
    name = cluster.add_pod("app", pods.crash_loop())
    hasten(host, TIMERS[0])
    host.await_status(HEALTH, "unhealthy: ")
    assert name in explained_entry(host, cluster, HEALTH, "unhealthy")["MESSAGE"]
    cluster.set_status(name, pods.running())
    explained_entry(host, cluster, HEALTH, "healthy")
    host.await_status(HEALTH, '"healthy: ')


def test_metrics_timer_needs_no_credentials_and_keeps_the_file_fresh(host):
    collector = "/var/lib/prometheus/node-exporter"
    host.run("install", "--directory", "--owner=nobody", collector)
    metrics = host.path(f"{collector}/installer-guard.prom")
    Revision(7).install_as_go(host)
    give_to_another_user(host)
    hasten(host, TIMERS[2])
    eventually(metrics.exists)
    assert 'installer_guard_drift{pod="etcd-pod"} 0' in metrics.read_text()
    assert metrics.stat().st_mode & 0o777 == 0o644

    with (host.manifest_dir / "etcd-pod.yaml").open("a") as manifest:
        manifest.write("\n")
    eventually(lambda: 'installer_guard_drift{pod="etcd-pod"} 1' in metrics.read_text())


def test_reap_timer_evicts(host, cluster):
    join_as("reap", host, cluster)
    host.configure("reap", REAP_FLAGS="--state=CrashLoopBackOff")
    name = cluster.add_pod("app", pods.crash_loop(), metadata=OWNED)
    hasten(host, TIMERS[1])
    assert explained_entry(host, cluster, REAP, "evicted")["GUARD_POD"] == name
    assert "deletionTimestamp" in cluster.pod(name)["metadata"]
    eventually(lambda: host.show(REAP, "StatusText"))


def test_ungate_service_confirms_a_revision_that_is_installed_after_it_started(host, cluster):
    host.join(cluster)
    account = cluster.add_account(cluster_rules=role_rules("ungate"))
    host.configure("ungate", KUBECONFIG=host.lab.share(account.kubeconfig), UNGATE_FLAGS="--ready-for=0")
    host.systemctl("enable", "--now", UNGATE)
    name = add_gated_pod(cluster, annotations={"installer-guard/after": "etcd-pod=7"})
    explained_entry(host, cluster, UNGATE, "waiting")
    assert host.show(UNGATE, "StatusText")

    install_revision(host, cluster)
    records = fingerprint(host.resource_dir)
    consistently(lambda: is_gated(cluster, name))
    cluster.add_pod(f"etcd-{cluster.node}", pods.running(), labels={"revision": "7"},
                    annotations={"kubernetes.io/config.mirror": "a", "kubernetes.io/config.hash": "a"})
    eventually(lambda: not is_gated(cluster, name))
    explained_entry(host, cluster, UNGATE, "released")
    assert fingerprint(host.resource_dir) != records

    host.systemctl("stop", UNGATE)
    assert (host.show(UNGATE, "ActiveState"), host.show(UNGATE, "NRestarts")) == ("inactive", "0")


def test_the_watchdog_restarts_a_frozen_ungate_and_not_an_idle_one(host, cluster):
    join_as("ungate", host, cluster)
    host.override(UNGATE, "[Service]\nWatchdogSec=6s\nWatchdogSignal=SIGKILL\nRestartSec=0\n")
    host.systemctl("start", UNGATE)
    consistently(lambda: host.show(UNGATE, "NRestarts") == "0", duration=8, interval=1)
    host.systemctl("kill", "--signal=STOP", UNGATE)
    name = add_gated_pod(cluster)
    eventually(lambda: not is_gated(cluster, name))
    assert host.show(UNGATE, "NRestarts") == "1"


def next_release(deb, directory):
    """The same package with a higher version, and new defaults for health."""
    tree = directory / "next"
    output("dpkg-deb", "--raw-extract", deb, tree)
    control = tree / "DEBIAN/control"
    control.write_text(control.read_text().replace(f"Version: {VERSION}-1", f"Version: {VERSION}-2"))
    (tree / "etc/installer-guard/health.conf").write_text("# New defaults\n")
    output("dpkg-deb", "--build", "--root-owner-group", tree)
    return directory / "next.deb"


def test_upgrade_keeps_settings_and_restarts_only_what_runs(host, cluster, guarded, deb, tmp_path):
    host.join(cluster)
    edited = host.path(f"{SETTINGS}/common.conf").read_text()
    blocker = cluster.add_installer(6, pods.running())
    host.systemctl("enable", "--now", UNGATE)
    host.systemctl("start", "--no-block", guarded)
    host.await_status(guarded, blocker)
    before = {unit: host.show(unit, "MainPID") for unit in (UNGATE, guarded)}

    host.run("dpkg", "--install", host.lab.share(next_release(deb, tmp_path)))
    assert host.path(f"{SETTINGS}/common.conf").read_text() == edited
    assert host.path(f"{SETTINGS}/health.conf").read_text() == "# New defaults\n"
    assert host.our_units("list-unit-files", "enabled") == {UNGATE, BOOT, RESUME_PATH}
    assert host.our_units("list-units", "active") == {UNGATE, RESUME_PATH}
    assert host.show(UNGATE, "MainPID") != before[UNGATE]
    assert host.show(guarded, "MainPID") == before[guarded]


@pytest.mark.parametrize("release", RELEASES)
def test_upgrade_from_an_earlier_release(systemd, deb, tmp_path, release):
    old, new = (["dpkg", "--install", systemd.share(each)]
                for each in (released_package(release, "deb", tmp_path), deb))
    assert_upgrades(Host(systemd), release, old, new)


def test_upgrade_leaves_a_disabled_unit_disabled(host, deb, tmp_path):
    host.systemctl("disable", "--now", BOOT, RESUME_PATH)
    host.run("dpkg", "--install", host.lab.share(next_release(deb, tmp_path)))
    assert not host.our_units("list-unit-files", "enabled") | host.our_units("list-units", "active")


def test_remove_and_purge_leave_the_node_alone(host, cluster):
    host.join(cluster)
    install_revision(host, cluster)
    host.run("installer-guard", "hold", "--pod=etcd-pod", "--reason=repair")
    host.systemctl("enable", "--now", UNGATE, *TIMERS)
    node = fingerprint(host.path("/etc/kubernetes"))

    host.run("dpkg", "--remove", "installer-guard")
    assert not host.our_units("list-units", "active")
    assert cluster.node in host.path(f"{SETTINGS}/common.conf").read_text()

    host.run("dpkg", "--purge", "installer-guard")
    left = host.run("find", "/etc/systemd", "/usr/bin", "/lib/systemd/", "-name", "installer-guard*").stdout
    assert left == ""
    assert {path.name for path in host.path(SETTINGS).iterdir()} == {"kubeconfig", "install-etcd-pod.conf"}
    assert fingerprint(host.path("/etc/kubernetes")) == node
