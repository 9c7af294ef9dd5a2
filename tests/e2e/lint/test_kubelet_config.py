"""The manifest directory is the running kubelet's staticPodPath, with its drop-ins merged as it does."""

import pytest

from harness.process import Process
from harness.revisions import plain_manifest

pytestmark = pytest.mark.root


@pytest.mark.parametrize("files, winner", [
    (["10.conf", "20.conf", "30.yaml"], "20.conf"),
    (["10.conf", "20/deep/a.conf"], "20/deep/a.conf"),
    (["10/z.conf", "10-a.conf"], "10-a.conf"),
    (["10.conf/.a.conf"], "10.conf/.a.conf"),
    ([], "../config.yaml"),
], ids=["flat", "nested", "a directory sorts by its own name", "hidden", "none"])
def test_the_last_drop_in_wins(guard, tmp_path, files, winner):
    drop_ins = tmp_path / "conf[.d]"
    for index, name in enumerate(["../config.yaml", *files]):
        manifests = tmp_path / f"manifests-{index}"
        manifests.mkdir()
        (manifests / f"{'winner' if name == winner else 'loser'}.yaml").write_text(plain_manifest(1))
        (drop_ins / name).parent.mkdir(parents=True, exist_ok=True)
        (drop_ins / name).write_text(f"kind: KubeletConfiguration\nstaticPodPath: {manifests}\n")

    # Only a kubelet in the program's PID namespace counts, so no other test sees this stand-in.
    (tmp_path / "kubelet").write_text("#!/bin/sh\necho ready >&2\nsleep infinity\n")
    (tmp_path / "kubelet").chmod(0o755)
    kubelet = Process(["unshare", "--pid", "--fork", "--mount-proc", tmp_path / "kubelet",
                       f"--config={tmp_path}/config.yaml", "--config-dir", drop_ins])
    try:
        kubelet.wait_for("ready")
        namespaces = f"/proc/{kubelet.pid}/ns"
        beside = guard.under("nsenter", f"--mount={namespaces}/mnt", f"--pid={namespaces}/pid_for_children")
        found = beside.finding_the_manifests().run("status", "--offline", "-o=json").json["static_pods"]
    finally:
        kubelet.kill()
    assert [pod["pod"] for pod in found] == ["winner"]
