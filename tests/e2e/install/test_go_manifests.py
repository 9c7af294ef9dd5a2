"""An operator's manifest gets the Go installer's bytes, and its pod restarts only for a change."""

import copy
import hashlib
import json

import pytest
import yaml

from harness import DATA, eventually, go_tools, pods
from harness.go_tools import MONITOR_MANIFEST
from harness.members import lease_path
from harness.mirrors import StaticPod
from harness.releases import released
from harness.revisions import POD, RECORDS, Revision, live_manifest, static_pod, untouched

ANNOTATION = "installer-guard/files-sha256"
QUANTITIES = [0, 1, 0.5, 1000, "1000m", "1500m", "1.5", "1.500", "0.1", "+1", "007", "100M", "1000M", "0.5G",
              "1024Mi", "1.5Gi", "0.5Ki", "1.1Ki", "8Ki", "2048Ki", "3Ei", "0Gi", "1e3", "1e4", "10e2",
              "5e-1", "1E6", "100u", "-1500m", "12345678"]


def live_text(node):
    return (node.manifest_dir / f"{POD}.yaml").read_bytes()


def awkward_pod():
    pod = static_pod(revision=1, script="a </b> && \u2028\u00e9\t\"\\")
    pod["metadata"] |= {"annotations": {"z": "", "a/b": "c"}, "finalizers": []}
    pod["spec"] |= {"hostNetwork": False, "enableServiceLinks": False, "priority": 0, "nodeSelector": {},
                    "securityContext": {}, "tolerations": [{}], "volumes": [{"name": "a", "emptyDir": {}}]}
    pod["spec"]["containers"][0] |= {
        "args": [], "workingDir": None, "livenessProbe": {"grpc": {}}, "readinessProbe": {"httpGet": {}},
        "env": [{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"resourceFieldRef": {}}}],
        "resources": {"limits": {f"example.com/r{index}": each for index, each in enumerate(QUANTITIES)}}}
    return pod


def revision(config="a", **fields):
    """Its manifests are YAML, with an empty list that Go drops and that counts in the kubelet's hash."""
    manifests = [static_pod(name, revision=7) for name in ("etcd", "etcd-startup-monitor")]
    for pod in manifests:
        pod["spec"]["containers"][0]["args"] = []
    main, monitor = map(yaml.safe_dump, manifests)
    return Revision(7, manifest=main, secondary={MONITOR_MANIFEST: monitor},
                    **({"configmaps": {"config": {"key": config}}} | fields))


def test_bytes_are_those_of_gos_encoder(cluster, guard):
    samples = [path.read_text() for path in sorted(DATA.glob("manifests/kubeadm/*"))]
    for number, pod in enumerate([*samples, awkward_pod()], 1):
        published = Revision(number, manifest=pod, secondary={"other-pod.yaml": pod})
        published.publish(cluster).install(guard, "--skip-validation")
        for name, expected in published.manifests().items():
            assert (guard.manifest_dir / name).read_text() == go_tools.encode(expected).decode()


@pytest.mark.parametrize("old", [False, True], ids=["new library", "old library"])
def test_rerun_over_the_go_installer_changes_nothing(cluster, guard, old):
    go_tools.install(guard, revision().publish(cluster), old)
    for _ in range(2):
        assert revision().publish(cluster).install(guard, "-o=json").json["changed"] is False


@pytest.mark.release_only
def test_rerun_over_the_first_release_changes_nothing(cluster, guard):
    revision().publish(cluster).install(released(guard, "0.1.0"))
    written = live_text(guard)
    assert not written.startswith(b"{")
    with untouched(guard):
        revision().install(guard)

    (guard.manifest_dir / f"{POD}.yaml").write_bytes(written + b"# an edit\n")
    revision().install(guard)
    assert live_text(guard) == written


@pytest.mark.parametrize("by_go", [False, True], ids=["ours", "Go's"])
@pytest.mark.parametrize("config", [{"key": "b"}, {"key": "a", "more": ""}, {}], ids=str)
def test_number_used_again_with_other_files_restarts_once(cluster, guard, by_go, config):
    first = revision().publish(cluster)
    if by_go:
        go_tools.install(guard, first)
    else:
        first.install(guard)
    before = live_manifest(guard)

    restored = revision(configmaps={"config": config}).publish(cluster)
    assert "is restarted" in restored.install(guard).stderr
    after = live_manifest(guard)
    assert list(after["metadata"].pop("annotations")) == [ANNOTATION] and after == before
    with untouched(guard):
        restored.install(guard)
    guard.run("status", "--offline", code=0)
    assert not list((guard.resource_dir / RECORDS).glob("*.saved"))

    restarted = live_text(guard)
    first.publish(cluster).install(guard)
    assert live_text(guard) != restarted


def test_restart_for_other_files_takes_a_turn(cluster, guard):
    def install(config):
        manifest = static_pod(namespace=cluster.namespace)
        published = Revision(7, manifest=manifest, configmaps={"config": {"key": config}}).publish(cluster)
        published.install(guard, "--require-healthy=app=etcd")

    cluster.add_pod("peer", pods.running(), labels={"app": "etcd"}, nodeName=cluster.add_node())
    install("a")
    StaticPod(cluster, guard).replace_mirror(7)
    install("b")
    marks = cluster.api.get(lease_path(cluster.namespace))["metadata"]["annotations"]
    assert marks["installer-guard/manifest"] == hashlib.sha256(live_text(guard)).hexdigest()


def test_repair_and_binary_data_restart_nothing(cluster, guard):
    go_tools.install(guard, revision().publish(cluster))
    written = live_text(guard)
    ours = revision(configmaps={"config": {"key": "a", "binary": b"\xff"}}).publish(cluster)
    ours.install(guard)
    (ours.directory(guard) / "configmaps/config/key").write_text("damaged")
    assert ours.install(guard, "-o=json").json["changed"]
    assert live_text(guard) == written


@pytest.mark.release_only
def test_restart_is_not_lost_in_a_crash(cluster, guard, tmp_path):
    """With no record, only the revision's directory can tell the rerun that the pod has the old files."""
    restored = revision("b").publish(cluster)
    for rename in range(1, 20):
        node = copy.copy(guard)
        node.resource_dir, node.manifest_dir = tmp_path / f"resources{rename}", tmp_path / f"live{rename}"
        node.manifest_dir.mkdir()
        go_tools.install(node, revision().publish(cluster))
        restored.publish(cluster)
        kills = [f"--inject={call}:signal=KILL:when={rename}" for call in ("renameat", "renameat2")]
        crashed = restored.install(node.under("strace", "--output=/dev/null", *kills), code=None)
        restored.install(node)
        assert ANNOTATION in live_manifest(node)["metadata"].get("annotations", {}), f"rename {rename}"
        if crashed.code == 0:
            break
    assert 1 < rename < 19


@pytest.mark.release_only
def test_real_kubelet_restarts_the_pod_for_other_files(kubelet, guard):
    def mirror_hash():
        mirror = kubelet.api.find(kubelet.path("pods", f"etcd-{kubelet.node}"))
        return mirror and mirror["metadata"]["annotations"]["kubernetes.io/config.hash"]

    def install(config):
        manifest = json.dumps(static_pod(namespace=kubelet.namespace))
        published = Revision(7, manifest=manifest, configmaps={"config": {"key": config}}).publish(kubelet)
        published.install(guard, "--wait-ready=90s", "--ready-for=0", timeout=120)
        return eventually(mirror_hash)

    assert install("a") == install("a") != install("b")
