"""The ways in which a control plane can lose its quorum, on three kubeadm nodes, while a client writes."""

import re
import shlex

import pytest

from harness import eventually
from harness.control_plane import TRIAL_ALONE

LONG = 900  # seconds, for three restarts in turn on a loaded machine
REFUSAL = "--timeout=10s"
PATIENT = f"--timeout={LONG}s"
QUICK = ["--settle=0", "--ready-for=2s"]

pytestmark = [pytest.mark.long, pytest.mark.root, pytest.mark.release_only]


def restart(node, pod, *flags):
    return node.guard.start("restart", pod, *QUICK, *flags)


def apply(node, pod, flag, *flags):
    source = node.guard.home / f"{pod}.yaml"
    source.write_text(node.with_flags(pod, flag))
    return node.guard.start("apply", source, *QUICK, *flags)


def ends(process, *codes):
    __tracebackhide__ = True
    result = process.wait(LONG)
    assert result.code in codes, result
    return result


def manifests(nodes, pod="etcd"):
    return [node.manifest(pod) for node in nodes]


def member_names(node):
    return sorted(member["name"] for member in node.etcdctl("member", "list", "-wjson").json["members"])


@pytest.mark.parametrize("fault", ["power cut", "partition"])
def test_no_member_is_restarted_while_a_peer_is_lost(nodes, witness, fault):
    cp1, cp2, cp3 = nodes
    before = manifests(nodes)
    if fault == "power cut":
        cp3.power_off()
    else:
        cp3.cut(2380)
    eventually(lambda: not witness.works_now("etcd", cp3) and witness.works_now("kube-apiserver", cp2))

    for node, pod in ((cp2, "etcd"), (cp1, "etcd"), (cp1, "kube-apiserver")):
        assert "cp3" in ends(restart(node, pod, REFUSAL), 6).last_line
    assert manifests(nodes) == before
    witness.assert_no_harm()


def test_a_wrong_peer_port_on_all_nodes_reaches_only_one(nodes, witness):
    before = manifests(nodes)
    runs = [apply(node, "etcd", f"--listen-peer-urls=https://{node.address}:2390", PATIENT, *TRIAL_ALONE)
            for node in nodes]
    results = sorted((ends(run, 6, 8) for run in runs), key=lambda result: result.code)
    assert [result.code for result in results] == [6, 6, 8], results
    assert "rolled back on node" in results[0].last_line and "etcd-peer-address" in results[2].last_line
    assert manifests(nodes) == before
    witness.assert_no_harm()


def test_force_new_cluster_is_refused_while_the_others_are_healthy(nodes, witness):
    before = manifests(nodes)
    assert "--force-new-cluster" in ends(apply(nodes[0], "etcd", "--force-new-cluster"), 2).stderr
    assert manifests(nodes) == before and member_names(nodes[0]) == ["cp1", "cp2", "cp3"]
    witness.assert_no_harm()


def test_etcd_and_an_api_server_are_not_restarted_together(nodes, witness):
    cp1, cp2, cp3 = nodes
    runs = [restart(cp1, "etcd", PATIENT), restart(cp3, "etcd", PATIENT)]
    eventually(lambda: any("is live" in run.stderr for run in runs), LONG)
    runs.append(restart(cp2, "kube-apiserver", PATIENT))
    for run in runs:
        ends(run, 0)
    witness.assert_no_harm()


def test_the_renewal_loop_runs_on_all_nodes_at_once(nodes, witness):
    runs = {node: [restart(node, "etcd", PATIENT)] for node in nodes}

    def all_have_gone_on():
        for node, own in runs.items():
            if len(own) == 1 and not own[0].running:
                own.append(restart(node, "kube-apiserver", PATIENT))
        return all(len(own) == 2 for own in runs.values())

    eventually(all_have_gone_on, 2 * LONG)
    for own in runs.values():
        for run in own:
            assert "down already" not in ends(run, 0).stderr
    witness.assert_no_harm()


def test_a_power_cut_in_mid_trial_does_not_stop_the_change_elsewhere(three_nodes, nodes, witness):
    cp1, cp2, _ = nodes
    before = cp1.manifest("etcd")
    apply(cp1, "etcd", "--snapshot-count=12345", PATIENT).wait_for("is live", LONG)
    cp1.reboot(before_kubelet=[cp1.guard.binary, "resume", "--boot"])
    assert cp1.manifest("etcd") == before

    ends(apply(cp2, "etcd", "--snapshot-count=12345", PATIENT), 0)
    witness.assert_no_harm()


def test_the_advice_on_a_failed_change_works(nodes, witness):
    cp1, cp2, _ = nodes
    bad = ["kube-scheduler", "--leader-elect-retry-period=1h", "--no-rehearse"]
    ends(apply(cp1, *bad), 8)
    advice = ends(apply(cp2, *bad), 6).last_line
    cp2.kubectl(*shlex.split(re.search("'kubectl (annotate .*)'", advice)[1]))
    ends(apply(cp2, *bad), 8)
    witness.assert_no_harm()


def test_status_blames_the_members_that_are_lost_and_not_the_one_that_is_left(nodes, witness):
    cp1, cp2, cp3 = nodes

    def status():
        result = cp1.guard.run("status", "-o=json").json
        return result, [member["name"] for member in result["etcd"]["members"] if member["healthy"]]

    result, healthy = status()
    assert healthy == ["cp1", "cp2", "cp3"] and result["etcd"]["can_restart"]
    assert [member["leader"] for member in result["etcd"]["members"]].count(True) == 1

    cp3.power_off()
    eventually(lambda: status()[1] == ["cp1", "cp2"], interval=1)
    result, _ = status()
    screen = cp1.guard.run("status").stdout
    print(screen)
    assert not result["etcd"]["can_restart"] and "cp3" in result["diagnosis"]["reason"]
    assert re.search("^Next step: .*cp3", screen, re.MULTILINE)

    cp2.power_off()
    eventually(lambda: not witness.works_now("etcd", cp1))
    result, _ = status()
    screen = cp1.guard.run("status").stdout
    print(screen)
    assert result["root_cause"] is None and re.search("cp2.*cp3", result["diagnosis"]["reason"])
    assert "installer-guard rollback" not in screen

    cp2.power_on()
    cp3.power_on()
    assert not witness.lost_writes()


def test_a_full_etcd_is_repaired_as_the_warning_says(nodes, witness):
    cp1 = nodes[0]
    pki = "/etc/kubernetes/pki/etcd"
    eventually(lambda: witness.acknowledged)
    cp1.run("curl", "--fail", "--noproxy", "*", "--cacert", f"{pki}/ca.crt", "--cert", f"{pki}/server.crt",
            "--key", f"{pki}/server.key", "https://127.0.0.1:2379/v3/maintenance/alarm",
            "--data", '{"action": "ACTIVATE", "alarm": "NOSPACE", "memberID": 1}')
    try:
        result = ends(apply(cp1, "etcd", "--quota-backend-bytes=4294967296", PATIENT), 0)
        command = re.search("takes no turn.*'(etcdctl .* alarm disarm)'", result.stderr)[1]
        assert "NOSPACE" in cp1.run(*shlex.split(command)).stdout
    finally:
        nodes[1].etcdctl("alarm", "disarm")
    witness.assert_no_harm()


def test_no_member_is_restarted_after_another_was_removed(three_nodes, nodes, witness):
    """It comes last, as it leaves the lab with two members."""
    cp1, cp2, cp3 = nodes
    before = manifests(nodes)
    [status] = cp3.etcdctl("endpoint", "status", "-wjson").json
    member = status["Status"]["header"]["member_id"]
    eventually(lambda: cp1.etcdctl("member", "remove", f"{member:x}"), interval=2)
    ends(restart(cp2, "etcd", REFUSAL), 6)
    assert manifests(nodes) == before
    witness.assert_no_harm()
