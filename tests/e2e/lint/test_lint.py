"""The `lint` command. test_differential.py holds its verdicts against a kubelet's."""

import json
import os

import pytest
import yaml

from harness.encodings import SAVED_AS, YAML_SAVED_AS
from harness.variations import MANIFESTS

APISERVER = (MANIFESTS / "kubeadm/kube-apiserver.yaml").read_text()
SERVICE_ACCOUNT = MANIFESTS / "dropped/ref-serviceaccount.yaml"


def samples(kind):
    return sorted((MANIFESTS / kind).iterdir())


def findings(guard, *arguments, code, **options):
    return guard.run("lint", "-o=json", "--node=lab-node", *arguments, code=code, **options).json["findings"]


def kubelet_on_path(guard, script):
    """The environment for a run that finds this script as the kubelet. It leaves a mark when it is asked."""
    kubelet = guard.home / "kubelet"
    kubelet.write_text(f"#!/bin/sh\necho >>{guard.home}/asked\n{script}\n")
    kubelet.chmod(0o755)
    return {"PATH": guard.home}


def test_kubeadms_manifests_give_no_finding_for_any_version(guard):
    for minor in range(24, 36):
        result = guard.run("lint", "--strict", f"--kubelet-version=1.{minor}", *samples("kubeadm"), code=0)
        assert (result.stdout, result.stderr) == ("", "")


def test_each_dropped_sample_has_one_error_with_its_line(guard):
    found = findings(guard, "--kubelet-version=1.34", *samples("dropped"), code=2)
    errors = [each for each in found if each["severity"] == "error"]
    assert [each["file"] for each in errors] == [str(path) for path in samples("dropped")]
    assert all(each["line"] > 0 for each in errors)


def test_each_suspicious_sample_has_one_warning_that_fails_only_strict(guard):
    found = findings(guard, *samples("suspicious"), code=0)
    assert [(each["file"], each["severity"]) for each in found] == [
        (str(path), "warning") for path in samples("suspicious")]
    assert findings(guard, "--strict", *samples("suspicious"), code=2) == found


def test_accepted_samples_pass(guard):
    warned = {os.path.basename(each["file"]) for each in findings(guard, *samples("accepted"), code=0)}
    assert warned == {"repeated-key.yaml", "second-document.yaml"}


def test_all_findings_come_at_once_in_order_of_lines(guard):
    text = (APISERVER.replace("- --allow-privileged", "- \u2013allow-privileged")
            .replace("cpu: 250m", "cpu: 250mb").replace("hostNetwork", "hostNetwrok")
            .replace("priority: 2000001000", "priority: high"))
    lines = text.splitlines()

    found = findings(guard, "-", input=text, code=2)
    assert [(each["path"], each["severity"]) for each in found] == [
        ("spec.containers[0].command[2]", "warning"), ("spec.containers[0].resources.requests.cpu", "error"),
        ("spec.hostNetwrok", "warning"), ("spec.priority", "error")]
    for each, word, hint in zip(found, ["allow-priv", "250mb", "hostNetwrok", "high"],
                                ["en dash", "512Mi", "hostNetwork?", "whole number"]):
        assert word in lines[each["line"] - 1] and hint in each["message"]

    result = guard.run("lint", "-", input=text, code=2)
    assert result.stdout.splitlines() == [
        "{severity}: {file}: line {line}: {path}: {message}".format(**each) for each in found]
    assert "2 errors" in result.last_line


@pytest.mark.parametrize("text, hint", [
    (f"```yaml\n{APISERVER}```\n", "Markdown"), (APISERVER.replace("  name:", "\tname:"), "tab"),
    (APISERVER.replace("kind: ", "kind:\u00a0"), "line 2 has a no-break space"),
], ids=["fence", "tab", "no-break space"])
def test_syntax_error_names_what_was_pasted(guard, text, hint):
    [finding] = findings(guard, "-", input=text, code=2)
    assert hint in finding["message"]


def test_file_that_cannot_be_read_does_not_hide_the_others(guard):
    found = findings(guard, "missing.yaml", ".", SERVICE_ACCOUNT, "--kubelet-version=1.34", code=2)
    assert [each["file"] for each in found] == ["missing.yaml", ".", str(SERVICE_ACCOUNT)]


@pytest.mark.parametrize("version, code", [("1.24", 0), ("1.33", 0), ("v1.34.3+rke2r1", 2), ("1.40", 2)])
def test_reference_is_an_error_only_where_the_kubelet_drops_it(guard, version, code):
    [finding] = findings(guard, f"--kubelet-version={version}", SERVICE_ACCOUNT, code=code)
    assert finding["path"] == "spec.serviceAccountName"


@pytest.mark.parametrize("version", ["1.23", "2.34", "34", "1.34x", "latest"])
def test_bad_version(guard, version):
    assert "--kubelet-version" in guard.run("lint", f"--kubelet-version={version}", "-", code=2).last_line


@pytest.mark.parametrize("script, code", [("echo Kubernetes v1.31.2", 0), ("echo Kubernetes v1.34.0", 2),
                                          ("exit 1", 2), ("echo nonsense", 2)])
def test_version_is_that_of_the_kubelet_on_path_or_else_the_newest(guard, script, code):
    guard.run("lint", SERVICE_ACCOUNT, SERVICE_ACCOUNT, env=kubelet_on_path(guard, script), code=code)
    assert (guard.home / "asked").read_text() == "\n"


def test_kubelet_is_not_asked_when_the_answer_cannot_matter(guard):
    guard.run("lint", *samples("kubeadm"), env=kubelet_on_path(guard, "echo Kubernetes v1.31.2"), code=0)
    assert not (guard.home / "asked").exists()


def test_manifest_as_people_save_it_gives_the_same_findings(guard):
    text = APISERVER.replace("cpu: 250m", "cpu: 250mb")
    saved = [save(text) for how, save in YAML_SAVED_AS.items() if how != "empty documents"]
    saved += [save(json.dumps(yaml.safe_load(text), indent=2)) for save in SAVED_AS.values()]
    for number, content in enumerate(saved):
        (guard.home / str(number)).write_bytes(content)
    found = findings(guard, *range(len(saved)), code=2)
    assert [each["path"] for each in found] == ["spec.containers[0].resources.requests.cpu"] * len(saved)


def test_secrets_and_control_characters_stay_off_the_terminal(guard):
    flags = "- --token hunter2\n    - --key=\u201chunter2\u201d"
    fields = 'env: [{name: A=hunter2}, {name: B, value: 2222}]\n    "\\e[2J": 1\n    image:'
    text = APISERVER.replace("- --allow-privileged=true", flags).replace("image:", fields)
    result = guard.run("lint", "-", input=text, code=2)
    assert len(result.stdout.splitlines()) == 5
    assert [word for word in ("hunter2", "2222", "\x1b") if word in result.stdout + result.stderr] == []


def test_endless_findings_are_counted_and_not_listed(guard):
    text = APISERVER.replace("    image:", f"    args: {[1] * 50000}\n    image:")
    result = guard.run("lint", "-", input=text, code=2)
    assert len(result.stdout.splitlines()) == 100
    assert "49900 more" in result.stderr and "50000 errors" in result.last_line


@pytest.mark.root
@pytest.mark.release_only
def test_needs_no_root_and_no_network(guard):
    with open(guard.binary, "rb") as program:
        nobody = guard.under("unshare", "--net", "setpriv", "--reuid=65534", "--clear-groups")
        nobody.binary = f"/proc/self/fd/{program.fileno()}"
        nobody.run("lint", "--strict", "-", input=APISERVER, pass_fds=[program.fileno()], cwd="/", code=0)
