"""Trials that are judged by a real runtime, on a real kubelet whose API server is not the pod on trial."""

import json
import signal
from pathlib import Path

import pytest

from harness import consistently, eventually, pods
from harness.mirrors import StaticPod
from harness.revisions import POD, RECORDS, untouched

pytestmark = pytest.mark.release_only

SLOW = 240  # seconds
TRY = ["--rollback=degraded", f"--wait-ready={SLOW}s", "--ready-for=1s", "-o", "json"]
STOPS_AT_ONCE = "trap 'exit 0' TERM; while :; do sleep 0.1; done"


@pytest.fixture
def guard(binary, guard, node_lab):
    return guard.with_runtime(node_lab)


@pytest.fixture
def etcd(kubelet, guard):
    """Revision 1 is live and confirmed."""
    etcd = StaticPod(kubelet, guard)
    guard.run(*etcd.plain_flags(script=STOPS_AT_ONCE), "--offline", *TRY, code=0, timeout=SLOW)
    return etcd


def open_trials(guard):
    return list((guard.resource_dir / RECORDS).glob("*.trial"))


def assert_went_back(result):
    assert result.code == 8, result
    outcome = [result.json[key] for key in ("result", "revision", "recovered")]
    assert outcome == ["rolled-back", 1, True], result
    assert result.seconds < SLOW, "it waited out the budget"


def test_crash_is_undone_with_no_api_server_and_its_last_lines_are_kept(etcd, guard):
    flags = etcd.plain_flags(script=r"printf 'bad \033[31mflag\n' >&2; exit 3")
    result = guard.run(*flags, "--offline", *TRY, timeout=SLOW * 2)
    assert_went_back(result)
    assert "exited with 3" in result.last_line and not open_trials(guard)
    assert result.json["log"] == ["bad \033[31mflag"]
    assert r"bad \x1b[31mflag" in result.stderr and "\033" not in result.stderr

    kept = guard.resource_dir / RECORDS / f"{POD}.2.failure"
    assert kept.stat().st_mode & 0o777 == 0o600
    assert json.loads(kept.read_text())["log"] == result.json["log"]


@pytest.mark.parametrize("container, cause", [
    ({"image": "localhost/absent:1"}, "localhost/absent:1"),
    ({"securityContext": {"runAsNonRoot": True}}, "CreateContainerConfigError"),
], ids=["no image", "cannot be created"])
def test_pod_that_cannot_start_is_undone(etcd, guard, container, cause):
    result = guard.run(*etcd.plain_flags(containers=[pods.container(**container)]), *TRY, timeout=SLOW * 2)
    assert_went_back(result)
    assert cause in result.last_line


def test_pod_that_is_unready_when_the_budget_ends_is_undone(etcd, guard):
    main = pods.container(script=STOPS_AT_ONCE, readinessProbe={"tcpSocket": {"port": 1}})
    # The budget leaves time for the kubelet's pause between the two pods, which is longer in older ones.
    result = guard.run(*etcd.plain_flags(containers=[main]), *TRY, "--wait-ready=25s", timeout=SLOW)
    assert_went_back(result)
    assert "not ready" in result.last_line


def assert_stays(etcd, result):
    assert result.json["revision"] == 2 and "rolled-back" not in result.stderr, result
    assert etcd.status()["revision"] == 2


@pytest.mark.long
@pytest.mark.since("1.29")
def test_sidecar_may_take_the_time_that_its_startup_probe_allows(etcd, guard):
    probe = {"exec": {"command": ["test", "-e", "/up"]}, "periodSeconds": 2, "failureThreshold": 60}
    sidecar = pods.container("sidecar", "sleep 55; touch /up; sleep 86400", restartPolicy="Always",
                             startupProbe=probe)
    flags = etcd.plain_flags(script=STOPS_AT_ONCE, initContainers=[sidecar])
    result = guard.run(*flags, "--offline", *TRY, "--rollback=unconfirmed", "--wait-ready=80s", code=7,
                       timeout=SLOW)
    assert_stays(etcd, result)
    # The main container has started by then, and what is left is a probe that only the kubelet can run.
    assert "cannot run its probe" in result.last_line


def test_probe_that_only_the_kubelet_can_run_is_no_reason_to_go_back(etcd, guard):
    main = pods.container(script=STOPS_AT_ONCE, readinessProbe={"exec": {"command": ["true"]}})
    result = guard.run(*etcd.plain_flags(containers=[main]), "--offline", *TRY, "--rollback=unconfirmed",
                       code=7, timeout=SLOW)
    assert_stays(etcd, result)
    assert "cannot run its probe" in result.last_line


def test_default_that_is_spelled_out_needs_no_new_pod(kubelet, guard):
    etcd, main = StaticPod(kubelet, guard), pods.container(script=STOPS_AT_ONCE)
    del main["imagePullPolicy"]
    guard.run(*etcd.plain_flags(containers=[main]), *TRY, code=0, timeout=SLOW)
    flags = etcd.plain_flags(containers=[main | {"imagePullPolicy": "IfNotPresent"}])
    assert_stays(etcd, guard.run(*flags, *TRY, "--rollback=unconfirmed", code=0, timeout=SLOW))


def test_clock_that_is_set_back_in_mid_trial_undoes_nothing(etcd, guard, tmp_path):
    """The program's clock is 30 s ahead until the commit. The new pod so gets a time before that."""
    offset = tmp_path / "offset"
    offset.write_text("+30")
    clock = {"LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))),
             "FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_NO_CACHE": "1", "NO_FAKE_STAT": "1",
             "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    installer = guard.start(*etcd.plain_flags(script="sleep 86400"), "--offline", *TRY,
                            "--rollback=unconfirmed", "--wait-ready=1m", env=clock)
    installer.wait_for("^installed")
    (tmp_path / "new-offset").write_text("+0")
    (tmp_path / "new-offset").replace(offset)
    result = installer.wait(SLOW)
    assert result.code == 0, result
    assert_stays(etcd, result)


def test_wrong_node_name_is_refused_before_it_can_undo_a_good_change(etcd, guard):
    flags = [*etcd.plain_flags(script="sleep 2"), "--offline", *TRY, "--node=another"]
    with untouched(guard):
        assert "--node" in guard.run(*flags, code=2).last_line


def test_slow_exit_of_the_old_pod_is_not_blamed_on_the_new_one(kubelet, guard):
    etcd = StaticPod(kubelet, guard)
    guard.run(*etcd.plain_flags(terminationGracePeriodSeconds=15), *TRY, code=0, timeout=SLOW)
    flags = etcd.plain_flags(script=STOPS_AT_ONCE)
    result = guard.run(*flags, "--offline", *TRY, "--wait-ready=10s", code=0, timeout=SLOW)
    assert "the old pod is still running" in result.stderr


def test_pod_that_gets_no_mirror_pod_is_confirmed(kubelet, guard):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    kubelet.api.patch(f"/api/v1/namespaces/{kubelet.namespace}", {"metadata": {"labels": labels}})
    etcd = StaticPod(kubelet, guard)
    result = guard.run(*etcd.plain_flags(), *TRY, "--rollback=unconfirmed", code=0, timeout=SLOW)
    assert (result.json["result"], etcd.mirror()) == ("ready", None)


def test_force_deleted_installer_blocks_while_its_container_runs(kubelet, node_lab, guard):
    name = kubelet.add_installer(6, terminationGracePeriodSeconds=600)
    eventually(lambda: kubelet.pod(name)["status"]["phase"] == "Running", SLOW)
    offline = [*StaticPod(kubelet, guard).plain_flags(), "--offline", "--timeout=0"]

    # A kubelet that is paused cannot kill the container, as on a node that has lost its API server.
    node_lab.run("pkill", "-STOP", "--exact", "kubelet")
    try:
        kubelet.delete_pod(name)
        guard.run("check", "--runtime-endpoint=none", code=0)
        assert name in guard.run("check", code=3).last_line
        guard.run("check", f"--node={kubelet.add_node()}", code=0)
        assert name in guard.run(*offline, code=3).last_line
        waiter = guard.start("wait", "--settle=0")
        waiter.wait_for(name)
        consistently(lambda: waiter.running)
    finally:
        node_lab.run("pkill", "-CONT", "--exact", "kubelet")
        for task in node_lab.run("ctr", "-n", "k8s.io", "containers", "list", "--quiet",
                                 f'labels."io.kubernetes.pod.name"=={name}').stdout.split():
            node_lab.run("ctr", "-n", "k8s.io", "tasks", "kill", "--signal=KILL", task, check=False)
    assert waiter.wait().code == 0


def test_installer_whose_container_has_exited_is_terminated(kubelet, node_lab, guard, tmp_path):
    main = pods.container(script="until test -e /flag/end; do sleep 0.1; done",
                          volumeMounts=[{"name": "flag", "mountPath": "/flag"}])
    name = kubelet.add_installer(6, containers=[main],
                                 volumes=[{"name": "flag", "hostPath": {"path": str(tmp_path)}}])
    eventually(lambda: kubelet.pod(name)["status"]["phase"] == "Running", SLOW)

    node_lab.run("pkill", "-STOP", "--exact", "kubelet")
    try:
        (tmp_path / "end").touch()
        guard.run("wait", "--settle=0", code=0)
        guard.run("check", "--runtime-endpoint=none", code=3)
        pending = kubelet.add_installer(7)
        assert pending in guard.run("check", code=3).last_line
    finally:
        node_lab.run("pkill", "-CONT", "--exact", "kubelet")


def test_ctrl_c_cancels_the_trial_and_gives_the_way_back(etcd, guard):
    installer = guard.start(*etcd.plain_flags(script="sleep 2000"), *TRY, "--ready-for=3m")
    installer.wait_for("^waiting")
    assert len(open_trials(guard)) == 1
    installer.signal(signal.SIGINT)
    result = installer.wait()
    assert result.code == 128 + signal.SIGINT and f"installer-guard rollback --pod {POD}" in result.last_line
    assert not open_trials(guard) and "sleep 2000" in etcd.path.read_text()


def test_no_rollback_is_advised_for_a_restart(etcd, guard):
    """A rollback passes over a restart, and so would undo the change before it."""
    def restart(*flags):
        process = guard.start("restart", POD, "--offline", "--settle=0", *flags)
        process.wait_for("is live")
        return process

    cancelled = restart("--ready-for=3m")
    cancelled.signal(signal.SIGINT)
    assert "nothing to roll back" in cancelled.wait().last_line

    restart("--wait-ready=10s", "--ready-for=0", "--verify=false").kill()
    assert "a rollback will not help" in guard.run("resume", code=7, timeout=SLOW).stderr


def test_a_budget_that_confirms_nothing_is_refused(etcd, guard):
    """The message blames --rollback only if the user has typed it: `restart` has no such flag."""
    too_short = ["--offline", "--wait-ready=5s", "--ready-for=5s"]
    with untouched(guard):
        restart = guard.run("restart", POD, *too_short, code=2)
        apply = guard.run("apply", etcd.path, "--rollback=unconfirmed", *too_short, code=2)
    assert "leaves no time" in restart.stderr and "--rollback" not in restart.stderr
    assert "would undo even a good change" in apply.stderr
