"""`patches`, judged by what the real kubeadm writes with them, and what `status` says of an upgrade."""

import shlex

import pytest
import yaml

from harness.paths import kubernetes_program
from harness.process import run
from harness.revisions import untouched

pytestmark = pytest.mark.since("1.31")

POD = "kube-scheduler"
BLIND = ["--offline", "--settle=0", "--skip-check=preflight"]


@pytest.fixture
def kubeadm(guard, tmp_path):
    """Writes the scheduler's manifest as an upgrade does, and returns it."""
    def write(version, patches=""):
        scratch = tmp_path / "kubeadm"
        scratch.mkdir(exist_ok=True)
        config = tmp_path / "kubeadm.yaml"
        config.write_text(yaml.safe_dump_all([
            {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration",
             "patches": {"directory": str(patches)}, "localAPIEndpoint": {"advertiseAddress": "10.254.0.1"},
             "nodeRegistration": {"criSocket": f"unix://{scratch}/none.sock"}},
            {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
             "kubernetesVersion": version}]))
        result = run([kubernetes_program("kubeadm"), "init", "phase", "control-plane", "scheduler",
                      "--dry-run", f"--config={config}"], env={"KUBEADM_INIT_DRYRUN_DIR": str(scratch)})
        assert result.code == 0, result
        (guard.manifest_dir / f"{POD}.yaml").write_text((scratch / f"{POD}.yaml").read_text())
        return live(guard)

    write("v1.34.0")
    return write


def live(guard):
    return yaml.safe_load((guard.manifest_dir / f"{POD}.yaml").read_text())


def upgrade_status(guard):
    return guard.run("status", "--offline", "-o=json").json["static_pods"][0]["upgrade"]


def unordered(manifest):
    """The order of mounts and volumes means nothing, and a strategic merge changes it."""
    for holder, key in ((manifest["spec"], "volumes"), (manifest["spec"]["containers"][0], "volumeMounts")):
        holder[key].sort(key=lambda each: each["name"])
    return manifest


def change_fields(guard):
    manifest = live(guard)
    main = manifest["spec"]["containers"][0]
    main["resources"]["limits"] = {"memory": "1Gi"}
    main["env"] = [{"name": "GOGC", "value": "50"}]
    main["livenessProbe"]["failureThreshold"] = 3
    del main["startupProbe"], main["volumeMounts"][0]["readOnly"]
    manifest["metadata"]["labels"]["team"] = "platform"
    manifest["spec"]["containers"].append({"name": "sidecar", "image": "busybox:1", "resources": {}})
    (guard.home / "new.yaml").write_text(yaml.safe_dump(manifest))
    guard.run("apply", "new.yaml", *BLIND, code=7)


@pytest.mark.parametrize("removal", [[], ["--unset=leader-elect"]], ids=["appended", "whole-command"])
def test_kubeadm_keeps_every_change_twice_over(guard, kubeadm, tmp_path, removal):
    patches = tmp_path / "patches"
    guard.run("set", POD, "--flag=v=2", "--add=feature-gates=A=true,B=false", f"--mount={tmp_path}/mounted",
              *removal, *BLIND, code=7)
    change_fields(guard)
    assert {"--v", f"the mount {tmp_path}/mounted", "resources.limits.memory"} <= set(
        upgrade_status(guard)["would_drop"])
    assert "it would drop" in guard.run("status", "--offline", code=0).stdout

    for version in ("v1.34.1", "v1.34.2"):
        expected = live(guard)
        expected["spec"]["containers"][0]["image"] = f"registry.k8s.io/{POD}:{version}"
        guard.run("patches", patches, "--offline", code=0)
        assert upgrade_status(guard)["patches"] == str(patches)
        assert unordered(kubeadm(version, patches)) == unordered(expected)
        assert upgrade_status(guard)["lost"] == []
        guard.run("adopt", code=0)


def test_only_our_own_files_change_and_only_when_they_must(guard, kubeadm, tmp_path):
    patches = tmp_path / "patches"
    command = ["patches", patches, "--offline", "-o=json"]
    guard.run("set", POD, "--flag=v=2", *BLIND, code=7)
    with untouched(guard):
        assert guard.run(*command, "--dry-run", code=0).json["changed"] is True and not patches.exists()
        assert "manifest directory" in guard.run("patches", guard.manifest_dir, "--offline", code=2).last_line
        assert "--offline" in guard.run("patches", patches).last_line

    assert [guard.run(*command, code=0).json["result"] for _ in range(2)] == ["written", "unchanged"]
    (patches / f"{POD}+merge.yaml").write_text("theirs")
    guard.run("set", POD, "--flag=v=3", *BLIND, code=7)
    assert upgrade_status(guard)["patches"] is None
    guard.run("set", POD, "--unset=v", *BLIND, code=7)
    assert "keeps less than it did" in guard.run(*command, code=0).stderr
    [kept] = patches.glob(".*.old")
    assert "--v=2" in kept.read_text() and set(patches.iterdir()) == {kept, patches / f"{POD}+merge.yaml"}


def test_what_was_lost_comes_back_with_the_command_that_status_gives(guard, kubeadm, tmp_path):
    guard.run("set", POD, "--flag=v=2", "--flag=vmodule=a b=$x", f"--mount={tmp_path}/log:rw", *BLIND, code=7)
    expected = live(guard)
    kubeadm("v1.34.0")
    lost = upgrade_status(guard)
    assert lost["lost"] == ["--v", "--vmodule", f"the mount {tmp_path}/log"]
    assert "lost" in guard.run("patches", tmp_path / "patches", "--offline", code=1).last_line
    assert "--vmodule" in guard.run("set", POD, "--flag=v=2", "--dry-run", *BLIND, code=0).stderr

    command = lost["restore"].replace("installer-guard", shlex.quote(str(guard.binary)), 1)
    assert run(["sh", "-c", f"{command} {' '.join(BLIND)}"], env=guard.env).code == 7
    assert live(guard) == expected and upgrade_status(guard)["lost"] == []
