"""`lint` against a real kubelet: it must refuse all that the kubelet drops, and nothing else.

`make differential` runs many more variations, and can take another version's kubelet.
"""

import json
import os
import re

import pytest

from harness import ROOT, eventually, pods
from harness.oracle import Oracle
from harness.variations import MANIFESTS, Variations

pytestmark = pytest.mark.release_only

FIRST_SEED = int(os.environ.get("FIRST_SEED", 0))
VARIATIONS = int(os.environ.get("VARIATIONS", 600))
# The kubelet loads a pod with such an error, and then never runs it. These have tests of their own, below.
ONCE_LOADED = re.compile("is not a valid image name|the kubelet never runs such a pod")


@pytest.fixture(scope="module")
def oracle(node_lab):
    return Oracle(node_lab, os.environ.get("KUBELET") or "kubelet")


@pytest.fixture(scope="module")
def openapi(node_lab):
    return node_lab.run("kubectl", "get", "--raw=/openapi/v3/api/v1").stdout


def compare(guard, oracle, directory, files):
    """Requires the same verdict from both on each of {name: bytes}, and returns the dropped names."""
    directory.mkdir()
    for name, text in files.items():
        (directory / name).write_bytes(text)
    dropped = oracle.dropped(directory)

    result = guard.run("lint", "-o=json", "--node=lab-node", f"--kubelet-version={oracle.version}", *files,
                       cwd=directory)
    refused = {each["file"]: each for each in result.json["findings"]
               if each["severity"] == "error" and not ONCE_LOADED.search(each["message"])}
    misses = {name: reason for name, reason in dropped.items() if name not in refused}
    false_refusals = {name: finding for name, finding in refused.items() if name not in dropped}
    print(f"kubelet {oracle.version} drops {len(dropped)} of {len(files)}: "
          f"{len(misses)} missed, {len(false_refusals)} falsely refused")
    differences = "".join(f"\n{name}: {why}" for name, why in (misses | false_refusals).items())
    assert not differences, f"the files are in {directory}:{differences}"
    return set(dropped)


def test_variations(guard, oracle, openapi, tmp_path, capsys):
    variations = Variations(json.loads(openapi))
    files = {f"{seed}.yaml": variations.make(seed) for seed in range(FIRST_SEED, FIRST_SEED + VARIATIONS)}
    dropped = compare(guard, oracle, tmp_path / "variations", files)
    assert 0.25 < len(dropped) / len(files) < 0.75, "the variations no longer test both answers"
    if "VARIATIONS" in os.environ:
        summary = capsys.readouterr().out
        with capsys.disabled():
            print(f"\n{summary}")


def test_samples(guard, oracle, tmp_path):
    files = {f"{path.parent.name}-{path.name}": path.read_bytes() for path in MANIFESTS.glob("*/*.yaml")}
    dropped = compare(guard, oracle, tmp_path / "samples", files)
    assert {name.partition("-")[0] for name in dropped} == {"dropped"}


HASH = "0123456789abcdef" * 4
IMAGES = [
    "etcd", "etcd:3.6.5-0", "a/b/c:_V1.2", "registry.example:5000/a", "localhost:5000/a:5000", "a:5000",
    "Registry.Example/a", "10.0.0.1:80/a", "a_b.example/c", "a__b/c---d.e", f"sha256:{HASH}",
    f"a@sha256:{HASH}", f"a:1@sha512:{HASH * 2}", "a:" + "1" * 128, "a.example/" + "b" * 240,
    "Etcd", "a/B", "etcd:", "etcd::3", "etcd:3:4", ":3", "etcd:.3", "etcd:-3", "etcd:3+a", "etcd 3",
    "etcd:3\u20130", "a//b", "/a", "a/", "a..b", "a___b", "a-", "a-.b", "-a.example/b", "a.example:http/b",
    "a.example:/b", "a_b.example:80/c", "https://a.example/b", "${IMAGE}", "a:$(TAG)", HASH, "a@", "a@1.2",
    f"a@{HASH}", f"a@sha256:{HASH[1:]}", f"a@sha256:{HASH.upper()}", f"a@md5:{HASH[:32]}", "a:" + "1" * 129,
    "a.example/" + "b" * 256,
]


def errors(guard, pod):
    findings = guard.run("lint", "-o=json", "-", input=json.dumps(pod)).json["findings"]
    return [each["path"] for each in findings if each["severity"] == "error"]


def test_image_names(guard, kubelet):
    """No image is pulled: a container waits either for its absent image, or for good."""
    containers = [pods.container(f"c{index}", image=image) for index, image in enumerate(IMAGES)]
    kubelet.add_pod("images", containers=containers)

    def reasons():
        statuses = kubelet.pod("images")["status"].get("containerStatuses", [])
        found = {each["image"]: each["state"]["waiting"]["reason"] for each in statuses}
        return set(found.values()) == {"InvalidImageName", "ErrImageNeverPull"} and found

    invalid = [image for image, reason in eventually(reasons, 240).items() if reason == "InvalidImageName"]
    refused = errors(guard, pods.manifest("images", containers=containers))
    assert {IMAGES[int(re.search(r"\d+", path)[0])] for path in refused} == set(invalid)


def test_a_copy_of_a_mirror_pod_never_runs(guard, kubelet):
    """The copy is written first, so the kubelet has read it by the time that it runs the other."""
    def write(name, **fields):
        pod = pods.manifest(name, metadata={"namespace": kubelet.namespace}, **fields)
        (guard.manifest_dir / f"{name}.json").write_text(json.dumps(pod))
        return pod

    def is_running(name):
        mirror = kubelet.pod(f"{name}-{kubelet.node}")
        return mirror and mirror["status"]["phase"] == "Running"

    copied, original = write("a", annotations={"kubernetes.io/config.mirror": ""}), write("b")
    eventually(lambda: is_running("b"), 240)
    assert not kubelet.pod(f"a-{kubelet.node}")
    assert len(errors(guard, copied)) == 1 and not errors(guard, original)


def table_fields(table, array, minor):
    """The fields that src/model/pod_schema.c gives a version, as {name: {member: value}}."""
    rows = re.search(rf" {array}\[\] = \{{(.*?)\{{0\}}", table, re.DOTALL)[1]
    fields = [dict(re.findall(r'\.(\w+) = "?(\w+)', row)) for row in rows.strip().splitlines()]
    return {each["name"]: each for each in fields
            if int(each.get("since", 0)) <= minor < int(each.get("until", 1000))}


@pytest.mark.since("1.34")
def test_schema_table_agrees_with_the_api_server(oracle, openapi):
    table = (ROOT / "src/model/pod_schema.c").read_text()
    schemas = json.loads(openapi)["components"]["schemas"]

    def compare_object(array, schema):
        fields = table_fields(table, array, int(oracle.version.split(".")[1]))
        assert fields.keys() == schema["properties"].keys(), array
        for name, described in schema["properties"].items():
            field = fields[name]
            entry = described.get("items") or described.get("additionalProperties")
            shape = entry and ("SCHEMA_LIST" if "items" in described else "SCHEMA_MAP")
            entry = entry or described
            assert field.get("shape") == shape, field
            assert "required" not in field or name in schema["required"], field
            assert ("choices" in field) == ("enum" in entry), field
            if "enum" in entry:
                choices = re.search(rf" {field['choices']}\[\] = \{{(.*?)NULL", table, re.DOTALL)[1]
                assert all(f'"{value}"' in choices for value in entry["enum"] if value), field
            if "members" in field:
                reference = entry.get("allOf", [entry])[0]["$ref"]
                compare_object(field["members"], schemas[reference.rpartition("/")[2]])
            elif "type" in entry:
                assert field["type"] == f"SCHEMA_{entry.get('format', entry['type']).upper()}", field

    compare_object("pod", schemas["io.k8s.api.core.v1.Pod"])
