"""`status`: how it grows with the node, and how soon it answers in an outage."""

import json

from harness import eventually
from harness.revisions import static_pod
from harness.selfhosted import RECOVERY
from measure import Contender, alternate, target


def _node(stage, count):
    """Each static pod has a live manifest and one revision."""
    node = stage.directory / str(count)
    (node / "manifests").mkdir(parents=True)
    for number in range(count):
        pod = f"pod{number}"
        (node / f"resources/{pod}-1").mkdir(parents=True)
        for directory in ("manifests", f"resources/{pod}-1"):
            (node / directory / f"{pod}.yaml").write_text(json.dumps(static_pod(pod, revision=1)))
    return Contender(f"status, {count} pods", [
        stage.binary, "status", "--offline", "--runtime-endpoint=none", "--node=bench",
        f"--resource-dir={node}/resources", f"--pod-manifest-dir={node}/manifests"])


def many_manifests(stage):
    """status --offline, with 200 and with 2,000 static pods"""
    count = stage.scaled(200)
    few, many = _node(stage, count), _node(stage, count * 10)
    alternate(stage.rounds(11), few, many)
    target("times as long for ten times the pods", many.median / few.median, 15)


def outage(stage):
    """status on a kubeadm node whose API server has a bad flag, and so refuses connections"""
    if not (lab := stage.self_hosted()):
        return
    command = [stage.binary, "status", "--kubeconfig=/etc/kubernetes/admin.conf"]
    lab.write_manifest("kube-apiserver", lab.with_flags("kube-apiserver", "--no-such-flag"))

    def has_crashed():
        document = lab.run(*command, "--output=json").json
        first = document["static_pods"][0]
        return document["cluster_error"] and "no-such-flag" in (first["runtime"]["log"] or "")

    eventually(has_crashed, RECOVERY, interval=1)
    ours = Contender("status", [*lab.entrance, *command])
    alternate(stage.rounds(21), ours, Contender("entering the lab alone", [*lab.entrance, "true"]))
    target("seconds, with entering the lab", ours.median, 0.3)
