"""`check -f`: dumps as kubectl and must-gather write them, as people save them, and damaged."""

import json
import re

import pytest
import yaml

from harness import DATA, pods
from harness.encodings import SAVED_AS, YAML_SAVED_AS
from harness.paths import kubernetes_program
from harness.process import run

NODE = "lab-node"


def captured(sample, revision):
    """A pod that a real kubelet reported on, renamed as an installer."""
    pod = json.loads((DATA / f"pods/{sample}.json").read_text())
    pod["metadata"] |= {"name": f"installer-{revision}-{NODE}", "annotations": {"note": "é <😀>"}}
    return pod


PODS = [captured("nodeshutdown", 4), captured("succeeded", 5), captured("running", 6)]
LIST = {"apiVersion": "v1", "items": PODS, "kind": "List", "metadata": {"resourceVersion": ""}}
VERDICTS = [(4, "terminated"), (5, "terminated"), (6, "blocking")]


def as_yaml(document):
    return yaml.safe_dump(document, allow_unicode=True, width=10000)


def as_json(document):
    return json.dumps(document, indent=4, ensure_ascii=False) + "\n"


LAYOUTS = {
    "list.json": as_json(LIST),
    "list.yaml": as_yaml(LIST),
    "must-gather.yaml": "---\n" + as_yaml(LIST | {"kind": "PodList"}),
    "api.json": json.dumps({"kind": "PodList", "apiVersion": "v1", "metadata": {}, "items": [
        {key: pod[key] for key in ("metadata", "spec", "status")} for pod in PODS]}, ensure_ascii=False),
    "documents.yaml": "".join(f"---\n{as_yaml(pod)}" for pod in PODS),
    "lists.yaml": "---\n".join(as_yaml(LIST | {"items": items}) for items in (PODS[:1], [], PODS[1:])),
}


@pytest.fixture
def check(guard):
    def check(content, *flags, **options):
        return guard.run("check", "-f", "-", "--node", NODE, "-o", "json", *flags, input=content, **options)
    return check


def verdicts(result):
    return [(pod["revision"], pod["verdict"]) for pod in result.json["pods"]]


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_output_of_kubectl_gives_the_result_of_the_live_cluster(cluster, guard, tmp_path, form):
    def check_dump(*arguments, code):
        kubectl = [kubernetes_program("kubectl"), "--kubeconfig", cluster.kubeconfig, "--cache-dir", tmp_path]
        (tmp_path / "dump").write_text(run([*kubectl, "get", "pods", "-o", form, *arguments]).stdout)
        return guard.run("check", "-f", tmp_path / "dump", "-o", "json", env={"KUBECONFIG": None}, code=code)

    assert check_dump(code=0).json["pods"] == []
    rejected = cluster.add_installer(5, pods.rejected("NodeShutdown", "é 😀 <a> & \"b\"\n\ttrue: \\"))
    cluster.add_installer(6, annotations={"on": "1e3", "y": "~"})
    cluster.add_installer(7, pods.running(), nodeName=cluster.add_node())
    cluster.add_pod("bystander", pods.running())
    live = guard.run("check", "-o", "json", code=3).json["pods"]
    assert check_dump("--show-managed-fields", code=3).json["pods"] == live
    assert check_dump(rejected, code=0).json["pods"] == live[:1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_as_people_save_them(check, layout):
    clean = check(LAYOUTS[layout], code=3)
    assert verdicts(clean) == VERDICTS
    savers = YAML_SAVED_AS if layout.endswith("yaml") else SAVED_AS
    results = {name: check(saved(LAYOUTS[layout])) for name, saved in savers.items()}
    assert {name: each.last_line for name, each in results.items() if each.stdout != clean.stdout} == {}


@pytest.mark.parametrize("text", ["".join(map(as_json, PODS)), json.dumps(LIST)],
                         ids=["several documents", "escaped emoji"])
def test_json_that_is_not_yaml_is_read_in_utf_8_and_refused_in_utf_16(check, text):
    assert verdicts(check(SAVED_AS["Notepad"](text), code=3)) == VERDICTS
    assert re.search(r"line \d+", check(SAVED_AS["PowerShell"](text), code=2).last_line)


def test_anchors_merges_and_null_fields(check):
    result = check(f"""
        kind: List
        metadata:
        items:
        - &pod
          kind: Pod
          metadata: &metadata {{name: installer-5-a, namespace: etcd, labels: {{app: installer}},
                                annotations: null, deletionTimestamp: ~, creationTimestamp: null}}
          spec: {{nodeName: {NODE}, restartPolicy: Never, containers: [{{name: main}}], initContainers: }}
          status: {{phase: Failed, containerStatuses: null, conditions: ~}}
        - metadata: {{name: installer-6-a, <<: *metadata}}
          status: {{phase: Pending}}
          <<: *pod
        """, code=3)
    assert verdicts(result) == [(5, "terminated"), (6, "blocking")]


def cuts(text):
    """Offsets all over the text, and at every few bytes near the places that decide."""
    near = [match.start() + step for match in re.finditer(r"(?m)^(kind|items|status)|phase", text)
            for step in (0, 7, 9, 10)]
    return sorted({*range(0, len(text), len(text) // 25), *near})


@pytest.mark.parametrize("text", [LAYOUTS["list.json"], LAYOUTS["list.yaml"], LAYOUTS["must-gather.yaml"],
                                  as_yaml(PODS[2])], ids=["json", "yaml", "must-gather", "one pod"])
def test_truncated_dump_is_never_clear(check, text):
    results = {offset: check(text[:offset]) for offset in cuts(text)}
    # What follows the last phase says nothing about any pod.
    decided = text.rindex("Running") + len("Running")
    assert {offset: each for offset, each in results.items()
            if each.code != 2 and (each.code != 3 or offset < decided)} == {}


@pytest.mark.parametrize("content, cause", [
    ("", "empty"),
    (" \n# a comment\n---\n", "empty"),
    (LAYOUTS["list.json"][:2000], r"line \d+"),
    (LAYOUTS["list.json"] + "trailing", r"line \d+"),
    ('{"kind": "List", "items": [1 2]}', "line 1"),
    ("{}", "kind"),
    ("[]", "line 1"),
    ("NAME  READY  STATUS\ninstaller-6-a  1/1  Running\n", "line 1"),
    ("No resources found in etcd namespace.\n", "line 1"),
    ("<html>\n<body>502</body>", "line 1"),
    ("apiVersion: v1\nkind: ConfigMap\n", "line 2.*ConfigMap"),
    (as_json({"kind": "NodeList", "items": []}), "NodeList"),
    (as_json(LIST | {"items": [{"kind": "Service"}]}), "Service"),
    (as_json({"kind": "Status", "code": 403}), "Status"),
    (as_json(LIST | {"items": {}}), "items"),
    (as_json(LIST | {"items": [None]}), r"line \d+"),
    (as_json(LIST | {"items": PODS[:1], "metadata": {"continue": "more"}}), "continue"),
    (as_json(PODS[0] | {"status": {"containerStatuses": "none"}}), r"line \d+.*containerStatuses"),
    (as_json(PODS[0] | {"metadata": {}}), "name"),
    (b"\x1f\x8b\x08\x00\x00\x00\x00\x00", "line 1|byte|gzip"),
], ids=lambda value: repr(value)[:24])
def test_bad_file_is_exit_2_with_the_place_and_the_cause(check, content, cause):
    result = check(content, code=2)
    assert re.search(f"standard input.*({cause})", result.last_line)
    assert result.json["result"] != "clear"


def test_file_that_cannot_be_read(guard, tmp_path):
    for path in (tmp_path / "missing", tmp_path):
        assert str(path) in guard.run("check", "--node", NODE, "-f", path, code=2).last_line


@pytest.mark.parametrize("flag, known", [("--node", NODE), ("--namespace", "default")])
def test_mistyped_name_is_not_clear(check, flag, known):
    assert known in check(LAYOUTS["list.json"], flag, "mistyped", code=2).last_line


def test_revisions_of_two_operators_are_not_compared(check):
    other = captured("succeeded", 90)
    other["metadata"]["namespace"] = "other"
    dump = as_json(LIST | {"items": [PODS[0], other]})
    assert "--namespace" in check(dump, "--revision=7", code=2).last_line
    check(dump, "--revision=7", "--namespace=default", code=0)
