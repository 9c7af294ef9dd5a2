"""`lint` against a real kubelet: it must refuse all that the kubelet drops, and nothing else.

`make differential` runs many more variations, and can take another version's kubelet.
"""

import json
import os

import pytest

from harness import ROOT
from harness.oracle import Oracle
from harness.process import run
from harness.variations import MANIFESTS, Variations

pytestmark = pytest.mark.release_only

FIRST_SEED = int(os.environ.get("FIRST_SEED", 0))
VARIATIONS = int(os.environ.get("VARIATIONS", 600))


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
    refused = {each["file"]: each for each in result.json["findings"] if each["severity"] == "error"}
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


@pytest.mark.since("1.34")
def test_schema_table_is_what_the_generator_makes(openapi):
    generated = run([ROOT / "tools/pod_schema.py"], input=openapi)
    assert generated.stdout == (ROOT / "src/model/pod_schema.c").read_text(), "run: make schema"
