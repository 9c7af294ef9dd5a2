"""The container image, and the whole story on a real kubelet."""

import copy
import io
import json
import re
import tarfile
from types import SimpleNamespace

import pytest

from harness import eventually
from harness.revisions import Revision, static_pod
from harness.shipping import VERSION, kubernetes_objects, make

pytestmark = pytest.mark.release_only
ARCHIVE = f"installer-guard-{VERSION}.oci.tar"


@pytest.fixture
def image(binary, tmp_path):
    make("image", binary=binary, BUILD=tmp_path)
    return tmp_path / ARCHIVE


def test_it_holds_only_the_program_and_its_libraries(image):
    with tarfile.open(image) as archive:
        def blob(descriptor):
            return archive.extractfile(f"blobs/{descriptor['digest'].replace(':', '/')}").read()

        [descriptor] = json.load(archive.extractfile("index.json"))["manifests"]
        [layer] = json.loads(blob(descriptor))["layers"]
        with tarfile.open(fileobj=io.BytesIO(blob(layer))) as root:
            files = [member.name for member in root if not member.isdir()]
    assert [name for name in files if not re.search(r"\.so(\.\d+)*$", name)] == ["./usr/bin/installer-guard"]


def test_it_is_reproducible(image, binary, tmp_path):
    (tmp_path / "again").mkdir()
    make("image", binary=binary, BUILD=tmp_path / "again")
    assert (tmp_path / "again" / ARCHIVE).read_bytes() == image.read_bytes()


def start_journald(node):
    node.run("install", "-D", "-m644", "/dev/stdin", "/run/systemd/journald.conf.d/lab.conf",
             input="[Journal]\nReadKMsg=no\nAudit=\nForwardToWall=no\n")
    node.run("setsid", "--fork", "/lib/systemd/systemd-journald")
    eventually(lambda: node.run("test", "-S", "/run/systemd/journal/io.systemd.journal"))


def act_as_operator(cluster):
    """Applies the shipped manifests. Returns the installer pod, changed only as the lab requires."""
    text = json.dumps(kubernetes_objects("rbac.yaml") + kubernetes_objects("installer-pod.yaml"))
    for example, ours in {"openshift-etcd": cluster.namespace, "master-0": cluster.node,
                          ":VERSION": f":{VERSION}"}.items():
        text = text.replace(example, ours)
    *access, pod = json.loads(text)
    for each in access:
        cluster.api.create(each)
    # The lab has no controller manager, no pod network, and its own places for the host's files.
    cluster.add_configmap("kube-root-ca.crt", {"ca.crt": (cluster.server.pki / "ca.crt").read_text()})
    pod["spec"]["hostNetwork"] = True
    pod["spec"]["volumes"][0]["hostPath"]["path"] = str(cluster.server.directory)
    pod["spec"]["volumes"][2]["hostPath"]["path"] = cluster.server.runtime_endpoint.removeprefix("unix://")
    return pod


def run_to_its_end(cluster, pod):
    name = cluster.api.create(pod)["metadata"]["name"]

    def final_status():
        status = cluster.pod(name)["status"]
        assert status["phase"] in ("Succeeded", "Failed"), status
        return status

    return eventually(final_status, timeout=180)


def test_the_next_installer_gets_past_one_rejected_at_shutdown(kubelet, image):
    node = kubelet.server
    node.import_image(image)
    start_journald(node)
    first = act_as_operator(kubelet)
    certs = {"etcd-all-certs": {"tls.key": b"\0\xff"}}
    revision = Revision(7, manifest=static_pod(namespace=kubelet.namespace), secrets=certs,
                        cert_secrets=certs).publish(kubelet)

    node.announce_shutdown()
    eventually(lambda: "shutting down" in json.dumps(kubelet.api.get(f"/api/v1/nodes/{kubelet.node}")))
    rejected = run_to_its_end(kubelet, first)
    assert (rejected["phase"], rejected["reason"]) == ("Failed", "NodeShutdown")
    assert "containerStatuses" not in rejected
    node.cancel_shutdown()
    node.run("kubectl", "wait", "--for=condition=Ready", f"node/{kubelet.node}", "--timeout=60s")

    retry = copy.deepcopy(first)
    retry["metadata"]["name"] = f"installer-7-retry-1-{kubelet.node}"
    status = run_to_its_end(kubelet, retry)
    assert status["phase"] == "Succeeded", status
    revision.assert_live(SimpleNamespace(resource_dir=node.directory / "static-pod-resources",
                                         manifest_dir=node.manifests))

    def mirror_is_ready():
        mirror = kubelet.api.get(kubelet.path("pods", f"etcd-{kubelet.node}"))
        assert mirror["metadata"]["labels"]["revision"] == "7"
        return any((each["type"], each["status"]) == ("Ready", "True")
                   for each in mirror["status"].get("conditions", []))

    eventually(mirror_is_ready, timeout=180)
    assert "StaticPodInstallerCompleted" in [event["reason"] for event in kubelet.events()]
    entry = json.loads(node.run("journalctl", "--output=json", "GUARD_STATE=installed").stdout)
    assert (entry["GUARD_NODE"], entry["GUARD_REVISION"]) == (kubelet.node, "7")
