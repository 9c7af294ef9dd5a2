"""`status`, in each kind of trouble."""

import fcntl
import json
import os
import re
import shlex

import pytest

from harness import eventually, faults, pods
from harness.cri import FAULTS, StandInRuntime
from harness.mirrors import StaticPod, between_crashes
from harness.process import run
from harness.proxy import TcpProxy
from harness.revisions import POD, Revision, fingerprint, live_revision, static_pod

ROLLBACK = f"installer-guard rollback --pod {POD}"


@pytest.fixture
def etcd(cluster, guard):
    """Revision 2 is live and runs."""
    etcd = StaticPod(cluster, guard)
    etcd.install(1, 2)
    etcd.replace_mirror(2)
    return etcd


def screen(guard, *flags, code=0, pod=POD):
    """The rows about one static pod, by their titles."""
    output = guard.run("status", pod, *flags, code=code).stdout
    return dict(re.findall(r"^  (\S+(?: \S+)?)  +(.*)", output, re.M))


def follow_advice(guard, rows):
    """Pastes the first command into a shell, which adds none of the flags that `guard` would."""
    words = re.search(r"'installer-guard (.*?)'(?:\. |$)", rows["Next step"])[1]
    assert "--resource-dir" in words and "--pod-manifest-dir" in words
    result = run(["sh", "-c", f"{shlex.quote(str(guard.binary))} {words}"],
                 env={name: str(value) for name, value in guard.env.items()})
    assert result.code == 0, result


def test_healthy_node(etcd, cluster, guard):
    guard.run(*etcd.flags(2), "--wait-ready", "--ready-for=0", code=0)
    before = fingerprint(guard.resource_dir, guard.manifest_dir)
    rows = screen(guard)
    assert re.fullmatch("revision 2, .*confirmed ready, intact", rows["Live"])
    assert re.findall(r"\d+", rows["History"]) == ["2", "1"]
    assert re.match(f"{etcd.mirror_name}, revision 2, Healthy", rows["Mirror pod"])
    assert rows["Next step"] == "Nothing to do"
    assert guard.run("status", code=0).stdout.splitlines() == [
        f"No outage was found on {cluster.node}.", "", f"{POD}  well, revision 2"]
    promised = {"pod": POD, "revision": 2, "last_good": 2, "hold": None, "drift": [], "duplicates": []}
    assert promised.items() <= etcd.status().items()
    assert fingerprint(guard.resource_dir, guard.manifest_dir) == before


def test_every_static_pod_is_shown_whoever_installed_it(etcd, cluster, guard):
    Revision(9, "scheduler-pod", static_pod("scheduler", cluster.namespace)).install_as_go(guard)
    (guard.manifest_dir / "vip.yaml").write_text(json.dumps(static_pod("vip", cluster.namespace, None)))

    def revisions(*flags):
        found = guard.run("status", *flags, "-o", "json", code=0).json["static_pods"]
        return {each["pod"]: each["revision"] for each in found}

    assert revisions() == {POD: 2, "scheduler-pod": 9, "vip": None}
    assert revisions("--pod=scheduler-pod") == {"scheduler-pod": 9}
    assert POD in guard.run("status", "--pod=etcd", code=2).last_line


def test_empty_node(guard):
    assert guard.run("status", "-o", "json", code=0).json["static_pods"] == []
    assert "mistyped does not exist" in guard.run("status", "--pod-manifest-dir=mistyped").stderr


def test_manifest_with_another_suffix_is_mentioned(guard):
    (guard.manifest_dir / "vip.conf").write_text(json.dumps(static_pod("vip", revision=None)))
    assert "vip.conf" in guard.run("status", "--offline", code=0).stderr


@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_text("other")], ids=["gone", "edited"])
def test_damaged_file_of_the_live_revision(etcd, guard, damage):
    key = guard.resource_dir / f"{POD}-2/secrets/keys/tls.key"
    damage(key)
    assert etcd.status()["drift"] == [str(key)]
    assert str(key) in guard.run("status", code=1).last_line
    etcd.install(2)
    guard.run("status", code=0)


def test_damaged_target_is_not_recommended(etcd, guard):
    (guard.resource_dir / f"{POD}-1/secrets/keys/tls.key").unlink()
    etcd.set_status(pods.crash_loop())
    rows = screen(guard)
    assert re.search(r"1 \(.*damaged", rows["History"]) and ROLLBACK not in rows["Next step"]


def test_edited_manifest_and_the_way_back(etcd, guard):
    original = etcd.path.read_text()
    etcd.path.write_text(original.replace("86400", "1"))
    rows = screen(guard, code=1)
    assert str(etcd.path) in rows["Drift"]
    follow_advice(guard, rows)
    assert etcd.path.read_text() == original


@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_text("{")], ids=["gone", "broken"])
def test_lost_manifest_and_the_way_back(etcd, guard, damage):
    damage(etcd.path)
    follow_advice(guard, screen(guard, code=1))
    assert live_revision(guard) == 2


def test_duplicate_manifest(etcd, guard):
    for name in (f"{POD}.yaml.bak", f".{POD}.yaml.swp"):
        (guard.manifest_dir / name).write_text(etcd.path.read_text())
    assert etcd.status()["duplicates"] == [f"{etcd.path}.bak"]
    assert f"Move {etcd.path}.bak" in guard.run("status").stdout


def test_copy_is_the_one_to_move(etcd, guard):
    (guard.manifest_dir / "etcd-old.yaml").write_text(etcd.path.read_text())
    output = guard.run("status").stdout
    assert f"Move {guard.manifest_dir}/etcd-old.yaml" in output and f"Move {etcd.path}" not in output


def test_hold_and_its_release(etcd, guard):
    guard.run("hold", f"--pod={POD}", "--reason=defragmenting", code=0)
    rows = screen(guard)
    assert "defragmenting" in rows["Hold"] and etcd.status()["hold"] == "defragmenting"
    follow_advice(guard, rows)
    assert "Hold" not in screen(guard)


def test_manifest_moved_away_under_a_hold_is_left_there(etcd, guard):
    guard.run("hold", f"--pod={POD}", "--reason=restoring", code=0)
    etcd.path.unlink()
    advice = screen(guard, code=1)["Next step"]
    assert "--release" in advice and ROLLBACK not in advice


def test_crash_loop_and_the_way_back(etcd, guard):
    etcd.set_status(pods.crash_loop(exit_code=42))
    rows = screen(guard)
    assert re.search("Degraded.*main.*42", rows["Mirror pod"])
    follow_advice(guard, rows)
    assert live_revision(guard) == 1


def test_crash_loop_caught_while_ready(etcd, guard):
    etcd.set_status(between_crashes(restarts=7))
    rows = screen(guard)
    assert "7 restarts" in rows["Mirror pod"] and "Nothing to do" not in rows["Next step"]


def test_old_mirror_pod_is_not_taken_for_health(etcd, guard):
    etcd.install(3)
    rows = screen(guard)
    assert "revision 2 (not the live" in rows["Mirror pod"] and "kubelet" in rows["Next step"]


def test_blocking_installers(etcd, cluster, guard):
    cluster.add_installer(3, pods.node_shutdown())
    stuck = cluster.add_installer(4, pods.running())
    cluster.delete_pod(stuck, grace=600)
    rows = screen(guard)
    assert stuck in rows["Blocking"] and etcd.status()["blocking"] == [stuck]
    assert "crictl" in rows["Next step"]


def test_failed_installer_is_shown_until_a_later_attempt(etcd, cluster, guard):
    cluster.add_installer(2, pods.failed())
    assert "Installer" not in screen(guard)
    failed = cluster.add_installer(3, pods.failed(message="a secret is missing"))
    rows = screen(guard)
    assert "a secret is missing" in rows["Installer"] and failed in rows["Next step"]
    cluster.add_installer(3, pods.running(), retry=1)
    assert "Installer" not in screen(guard)


def test_answers_while_a_commit_holds_the_lock(etcd, guard):
    lock = os.open(guard.resource_dir, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert etcd.status()["revision"] == 2
    os.close(lock)


@pytest.mark.parametrize("fault", [faults.reset(), faults.freeze()], ids=["down", "frozen"])
def test_disk_answers_when_the_api_server_does_not(etcd, cluster, guard, fault):
    with TcpProxy(cluster.server) as proxy:
        proxy.inject_always("connection", fault)
        kubeconfig = cluster.write_kubeconfig(server=proxy.url)
        result = guard.run("status", "--kubeconfig", kubeconfig, "--timeout=1h", "-o", "json", code=0)
        (pod,) = result.json["static_pods"]
        assert (pod["revision"], pod["mirror"], pod["blocking"]) == (2, None, None)
        assert ROLLBACK in pod["next_step"] and "only what the disk says" in result.last_line

        connections = len(proxy.links)
        assert "revision 2" in screen(guard, "--kubeconfig", kubeconfig, "--offline")["Live"]
        assert len(proxy.links) == connections


def test_disk_answers_without_credentials(etcd, guard):
    result = guard.run("status", env={"KUBECONFIG": None}, code=0)
    assert "revision 2" in result.stdout and "only what the disk says" in result.last_line
    assert "--kubeconfig" in result.stdout and ROLLBACK not in result.stdout


def test_an_api_server_that_takes_no_connection_is_tried_once(etcd, cluster, guard):
    (guard.manifest_dir / "vip.yaml").write_text(json.dumps(static_pod("vip", "elsewhere", None)))
    with TcpProxy(cluster.server) as proxy:
        proxy.inject_always("connection", faults.reset())
        result = guard.run("status", "--kubeconfig", cluster.write_kubeconfig(server=proxy.url), code=0)
        assert len(proxy.links) == 1 and "only what the disk says" in result.last_line


@pytest.mark.parametrize("name", ["two words", "$(touch x) it's"])
def test_advice_can_be_pasted_whatever_the_directories_are_called(cluster, guard, tmp_path, name):
    guard.resource_dir = guard.resource_dir.rename(tmp_path / f"{name} r")
    guard.manifest_dir = guard.manifest_dir.rename(tmp_path / f"{name} m")
    etcd = StaticPod(cluster, guard)
    etcd.install(1, 2)
    etcd.replace_mirror(2, pods.crash_loop())
    follow_advice(guard, screen(guard))
    assert live_revision(guard) == 1


def test_an_old_revision_copied_over_the_live_one(etcd, guard):
    etcd.path.write_bytes((guard.resource_dir / f"{POD}-1/{POD}.yaml").read_bytes())
    follow_advice(guard, screen(guard, code=1))
    assert live_revision(guard) == 2


def test_manifest_that_the_kubelet_drops(guard):
    manifest = static_pod("vip", revision=None)
    (guard.manifest_dir / "vip.yaml.bak").write_text(json.dumps(manifest))
    manifest["spec"]["containers"][0]["name"] = "Not_A_Name"
    (guard.manifest_dir / "vip.yaml").write_text(json.dumps(manifest))
    rows = screen(guard, "--offline", pod="vip")
    assert "spec.containers[0].name" in rows["Invalid"] and "Move" not in rows["Next step"]


def test_open_and_abandoned_trial(etcd, guard):
    assert etcd.status()["trial"] is None
    install = guard.start(*etcd.flags(3), "--rollback=degraded")
    eventually(lambda: live_revision(guard) == 3)
    rows = screen(guard)
    assert rows["Trial"].startswith("open") and "rollback" not in rows["Next step"]
    assert etcd.status()["trial"]["abandoned"] is False

    install.kill()
    rows = screen(guard)
    assert rows["Trial"].startswith("abandoned") and "installer-guard resume" in rows["Next step"]
    assert etcd.status()["trial"]["abandoned"] is True
    guard.run("rollback", POD, code=0)
    assert etcd.status()["trial"] is None


@pytest.mark.parametrize("fault", ["absent", "denies", "hangs", "garbage"])
def test_a_named_runtime_that_fails_is_an_error_but_the_rest_is_shown(etcd, guard, fault):
    with StandInRuntime(fault) as runtime:
        result = guard.with_runtime(runtime).run("status", "-o", "json")
    (pod,) = result.json["static_pods"]
    assert result.code != 0 and FAULTS[fault].complaint in result.json["runtime_error"]
    assert (pod["runtime"], pod["revision"], pod["mirror"]["health"]) == (None, 2, "Healthy")


def test_a_healthy_mirror_pod_does_not_hide_that_nothing_runs(etcd, guard):
    with StandInRuntime() as runtime:
        document = guard.with_runtime(runtime).run("status", "-o", "json", code=0).json
    (pod,) = document["static_pods"]
    assert (document["root_cause"], pod["runtime"]["state"]) == (POD, "absent")
    assert "kubelet" in pod["next_step"]


def edit_image(cluster, guard, tag):
    """We installed two plain manifests of etcd 3.5.9, and then somebody wrote one with another tag."""
    etcd = StaticPod(cluster, guard)
    for script in ("sleep 1000", "sleep 2000"):
        container = pods.container(image="localhost/etcd:3.5.9", command=["etcd", f"--name={script}"])
        guard.run(*etcd.plain_flags(containers=[container]), code=0)
    etcd.path.write_text(etcd.path.read_text().replace("3.5.9", tag))
    return etcd


def test_an_upgrade_is_adopted_and_never_undone(cluster, guard):
    etcd = edit_image(cluster, guard, "3.6.1")
    etcd.replace_mirror()
    text = etcd.path.read_text()
    rows = screen(guard, code=1)
    assert "upgraded" in rows["Next step"] and ROLLBACK not in rows["Next step"]
    follow_advice(guard, rows)
    assert etcd.path.read_text() == text and screen(guard)["Next step"] == "Nothing to do"

    etcd.set_status(pods.crash_loop())
    advice = screen(guard)["Next step"]
    assert "downgrade from 3.6 to 3.5" in advice and ROLLBACK not in advice


def test_an_upgrade_that_fails_is_to_be_corrected(cluster, guard):
    edit_image(cluster, guard, "3.6.1").replace_mirror(status=pods.crash_loop())
    advice = screen(guard, code=1)["Next step"]
    assert "installer-guard edit" in advice and "downgrade" in advice and ROLLBACK not in advice


@pytest.mark.parametrize("tag", ["3.5.10", "3.4.1", "mistyped"])
def test_to_drop_another_change_of_image_is_no_downgrade(cluster, guard, tag):
    etcd = edit_image(cluster, guard, tag)
    etcd.replace_mirror(status=pods.crash_loop())
    advice = screen(guard, code=1)["Next step"]
    assert "downgrade" not in advice
    follow_advice(guard, {"Next step": advice.partition("To drop the edit")[2]})
    assert "3.5.9" in etcd.path.read_text()


def test_flags_that_differ_from_the_peers(cluster, guard):
    def etcd_on(node, *flags):
        command = ["etcd", f"--name={node}", f"--listen-peer-urls=https://{node}:2380", *flags]
        return {"labels": {"component": "etcd", "tier": "control-plane"},
                "containers": [pods.container(command=command)]}

    ours = static_pod(namespace=cluster.namespace, revision=None,
                      **etcd_on(cluster.node, "--snapshot-count=5"))
    (guard.manifest_dir / "etcd.yaml").write_text(json.dumps(ours))
    cluster.add_pod("etcd-same", nodeName="same", **etcd_on("same", "--snapshot-count=5"))
    cluster.add_pod("etcd-other", nodeName="other", **etcd_on("other"))
    cluster.add_pod("no-mirror-pod", nodeName="other", **etcd_on("other", "--debug"))

    [pod] = guard.run("status", "-o=json", code=0).json["static_pods"]
    assert pod["peer_differences"] == [
        {"flag": "--snapshot-count", "here": "5", "there": None, "nodes": "other"}]
    assert re.search("Unlike peers +etcd --snapshot-count: 5 here, not set on other",
                     guard.run("status").stdout)


def test_no_rollback_is_offered_to_an_etcd_that_would_start_empty(cluster, guard, tmp_path):
    etcd = StaticPod(cluster, guard)
    (tmp_path / "new/member").mkdir(parents=True)
    for place in ("old", "new"):
        container = pods.container(command=["etcd", "--data-dir=/data"],
                                   volumeMounts=[{"name": "data", "mountPath": "/data"}])
        volume = {"name": "data", "hostPath": {"path": str(tmp_path / place)}}
        guard.run(*etcd.plain_flags(containers=[container], volumes=[volume]), code=0)
    etcd.replace_mirror(status=pods.crash_loop())
    advice = screen(guard)["Next step"]
    assert "would start empty" in advice and ROLLBACK not in advice


def test_no_rollback_is_offered_for_a_crash_after_a_mere_restart(cluster, guard):
    etcd = StaticPod(cluster, guard)
    for script in ("sleep 1000", "sleep 2000"):
        guard.run(*etcd.plain_flags(script=script), code=0)
    etcd.replace_mirror(status=pods.crash_loop())
    assert ROLLBACK in screen(guard)["Next step"]

    etcd.replace_mirror()
    before = etcd.path.read_text()
    restart = guard.start("restart", POD, "--no-rehearse", "--settle=0", "--ready-for=0")
    eventually(lambda: not restart.running or etcd.path.read_text() != before)
    etcd.replace_mirror()
    assert restart.wait().code == 0
    etcd.set_status(pods.crash_loop())
    advice = screen(guard)["Next step"]
    assert "unlikely to help" in advice and ROLLBACK not in advice
