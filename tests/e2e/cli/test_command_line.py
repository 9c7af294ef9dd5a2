"""Help, the version, and what is said about a mistake on the command line."""

import re
import shlex

import pytest

from harness import ROOT, pods

COMMON_FLAGS = "kubeconfig context namespace node timeout timeout-duration output"
OWN_FLAGS = {"wait": "revision settle min-wait ignore-pod poll-interval lock-file",
             "check": "revision ignore-pod from-file"}


def test_version(guard):
    version = (ROOT / "VERSION").read_text().strip()
    assert guard.run("--version", code=0).stdout == f"installer-guard {version}\n"


def test_every_command_has_help_with_examples_that_parse(guard):
    listing = guard.run("--help", code=0).stdout.partition("Exit codes:")[0]
    commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert set(OWN_FLAGS) <= set(commands)
    for command in set(commands) - {"help", "completion", "manual"}:
        result = guard.run(command, "--help", code=0)
        assert not result.stderr and guard.run("help", command, code=0).stdout == result.stdout
        unwrapped = result.stdout.replace("\\\n", "")
        examples = re.findall(rf"^ +(?:\$ )?installer-guard {command}\b(.*)", unwrapped, re.MULTILINE)
        assert examples, command
        for example in examples:
            guard.run(command, "--help", *shlex.split(example), code=0)


@pytest.mark.parametrize("command", OWN_FLAGS)
def test_help_shows_each_flag(guard, command):
    shown = set(re.findall(r"--([a-z-]+)", guard.run(command, "-h", code=0).stdout))
    assert set(f"{COMMON_FLAGS} {OWN_FLAGS[command]}".split()) <= shown


@pytest.mark.parametrize("arguments, said", [
    ("", "--help"),
    ("wiat", "'wait'"),
    ("wait --revison=7", "--revision"),
    ("wait --setle 5s", "--settle"),
    ("wait -node=a", "--node"),
    ("check --settle=1s", "--settle"),
    ("wait --revision", "--revision needs a value"),
    ("wait --revision --settle=0", "--revision needs a value"),
    ("wait --revision=", "--revision"),
    ("wait --revision=-1", '"-1"'),
    ("wait --revision=7x", '"7x"'),
    ("wait --revision=99999999999999999999", "--revision"),
    ("wait --settle=30", "unit"),
    ("wait --timeout=-1s", '"-1s"'),
    ("wait --min-wait=5m", "--timeout"),
    ("wait --node=a,spec.nodeName=b", "--node"),
    ("wait --namespace=../nodes", "--namespace"),
    ("check -o yaml", "json"),
    ("wait true", "'--'"),
    ("wait --", "command"),
    ("check -- true", '"true"'),
])
def test_mistake_is_exit_2_with_the_cause(guard, arguments, said):
    result = guard.run(*arguments.split(), code=2)
    assert said in result.last_line and not result.stdout


def test_spellings_of_a_flag(cluster, guard):
    namespace = cluster.add_namespace()
    for words in (f"check -n {namespace} -o json", f"check -n={namespace} -o=json",
                  f"check -n{namespace} -ojson", f"--namespace {namespace} --output=json check"):
        assert guard.run(*words.split(), code=0).json["namespace"] == namespace


@pytest.mark.root
def test_node_is_the_flag_then_the_variable_then_the_host_name_in_lower_case(cluster, guard):
    cluster.add_installer(6, pods.running())
    other = cluster.add_node()
    host = guard.under("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', cluster.node.upper())
    host.run("check", env={"NODE_NAME": None}, code=3)
    host.run("check", env={"NODE_NAME": other}, code=0)
    host.run("check", "--node", cluster.node, env={"NODE_NAME": other}, code=3)


@pytest.mark.parametrize("arguments, said", [
    ("wait --revison=7 -o json", "no flag --revison"),
    ("-o json wait --settle=30", "unit"),
    ("wiat --output json", '"wiat"'),
    ("--output=json", "needs a command"),
    ("check stray -ojson", '"stray"'),
    ("wait --revision --output=json", "--revision needs a value"),
    ("hold etcd --pod scheduler -o json", "two static pods"),
])
def test_mistake_is_a_document_when_json_was_asked_for(guard, arguments, said):
    result = guard.run(*arguments.split(), code=2)
    assert result.json["result"] == "failed" and said in result.json["error"]
    assert result.json["error"] in result.last_line and result.json["advice"] in result.last_line


@pytest.mark.parametrize("arguments, advice", [
    ("apply -f etcd.yaml", "See 'installer-guard apply --help'"),
    ("status -A", "See 'installer-guard status --help'"),
    ("status -V", "Did you mean --v?"),
    ("status --ouptut=json", "Did you mean --output?"),
])
def test_only_a_similar_flag_is_suggested(guard, arguments, advice):
    assert advice in guard.run(*arguments.split(), code=2).last_line


@pytest.mark.parametrize("arguments", ["hold --reason -ojson --bad", "wait --bad -- true -o json",
                                       "check -o json -o table --bad"])
def test_mistake_is_no_document_otherwise(guard, arguments):
    assert not guard.run(*arguments.split(), code=2).stdout


def test_a_pod_is_named_by_its_name_or_its_live_manifest(guard, tmp_path):
    manifests = tmp_path / "live"
    manifests.mkdir()
    hold = ["hold", "--dry-run", "-o", "json", f"--pod-manifest-dir={manifests}",
            f"--resource-dir={tmp_path}/revisions"]
    for word in ("etcd", "etcd.yaml", f"{manifests}/etcd.yaml", f"{manifests}/../live/etcd.yaml"):
        assert guard.run(*hold, word, code=0).json["pod"] == "etcd"
    assert "not in the manifest directory" in guard.run(*hold, f"{tmp_path}/etcd.yaml", code=2).last_line
    assert "neither" in guard.run(*hold, f"{manifests}/", code=2).last_line
    assert '"b"' in guard.run(*hold, "a", "b", code=2).last_line
    assert "join them with '='" in guard.run("rollback", "--wait-ready", "5m", code=2).last_line
