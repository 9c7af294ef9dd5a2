"""`health -f` on broken pods as bug reports show them, and on dumps that hold more or less than a PodList."""

import json

import pytest
import yaml

from harness import DATA


def sample(name):
    return json.loads((DATA / f"dumps/{name}.json").read_text())


POD, SERVICE = sample("get-all")["items"]
UNTYPED = sample("no-kind")
UNTYPED_LIST = {"items": [UNTYPED, sample("sidecar-crashed") | {"kind": ""}], "metadata": {}}


@pytest.fixture
def health(guard):
    return lambda text, **options: guard.run("health", "-f", "-", "-o", "json", input=text, **options)


@pytest.mark.parametrize("name, verdict, passes, reason", [
    ("sidecar-crashed", "Degraded", False, "sidecar container proxy exited with 1"),
    ("init-crash-loop", "Degraded", False, "init container i exited with 1"),
    ("lost-node", "Progressing", False, "node node-a is lost"),
    ("message-tail", "Degraded", False, 'secret "serving-cert-24" not found'),
    ("unschedulable", "Progressing", True, "0/3 nodes are available: 3 Insufficient cpu."),
    ("get-all", "Healthy", True, "ready"),
    ("no-kind", "Healthy", True, "ready"),
])
def test_sample_in_json_and_yaml(health, name, verdict, passes, reason):
    for write in (json.dumps, yaml.safe_dump):
        [pod] = health(write(sample(name)), code=0 if passes else 6).json["pods"]
        assert (pod["health"], pod["passes"]) == (verdict, passes)
        assert reason in pod["reason"]


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize("kind", [{}, {"kind": "List"}], ids=["no kind", "List"])
def test_list_whose_pods_have_no_kind(health, write, kind):
    found = health(write(UNTYPED_LIST | kind), code=6).json["pods"]
    assert [pod["health"] for pod in found] == ["Degraded", "Healthy"]


@pytest.mark.parametrize("document", [
    UNTYPED_LIST, {"items": [POD, SERVICE, sample("lost-node")], "kind": "List"},
], ids=["no kind", "get all"])
def test_truncated_list_is_refused(health, document):
    """Cuts where one item ends and the next begins leave valid YAML, and only healthy pods."""
    lines = yaml.safe_dump(document).splitlines(keepends=True)
    starts = [number for number, line in enumerate(lines) if line[0] != " "]
    for end in {start + step for start in starts for step in (0, 1, 2) if start + step < len(lines)}:
        health("".join(lines[:end]), code=2)
    health(json.dumps(document)[:-1], code=2)


@pytest.mark.parametrize("text, cause", [
    (yaml.safe_dump({"kind": "List", "items": [POD]}, sort_keys=False) + "- kind: Po", "truncated"),
    (yaml.safe_dump(UNTYPED).split("status:")[0], "truncated"),
    (json.dumps({"kind": "List", "items": [SERVICE]}), "Service"),
    (json.dumps({"kind": "List", "items": [POD, {"kind": "PodList", "items": [UNTYPED]}]}), "PodList"),
    (json.dumps({"kind": "List", "items": [POD, POD | {"kind": "pod"}]}), "the kind is pod"),
    (json.dumps({"items": [{"metadata": {"name": "a-node"}, "spec": {}}]}), "not a pod"),
    (json.dumps({"metadata": {"name": "a-deployment"}, "spec": {"template": UNTYPED}}), "no kind"),
    (json.dumps(UNTYPED_LIST | {"metadata": {"continue": "more"}}), "one page"),
], ids=lambda value: value[-20:])
def test_no_pod_is_lost_and_none_is_made_up(health, text, cause):
    assert cause in health(text, code=2).last_line
