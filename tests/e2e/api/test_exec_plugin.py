"""Credentials from an exec plugin (ExecCredential)."""

import json
import signal
from pathlib import Path

import pytest

from harness import eventually, pods, rule

VERSION = "client.authentication.k8s.io/v1"


def prints(version=VERSION, **status):
    """A shell command that prints a credential."""
    return f"printf %s '{json.dumps({'apiVersion': version, 'kind': 'ExecCredential', 'status': status})}'"


@pytest.fixture
def token(cluster):
    return cluster.add_account([rule("list watch", "pods")]).token


@pytest.fixture
def plugin(cluster, tmp_path):
    """Writes a plugin beside a kubeconfig that uses it, and returns the flag for that."""
    def plugin(script, **fields):
        path = tmp_path / "plugin"
        path.write_text(f"#!/bin/sh\ncd {tmp_path}\necho $$ >>runs\n{script}\n")
        path.chmod(0o755)
        entry = {"apiVersion": VERSION, "command": "./plugin", "interactiveMode": "Never", **fields}
        return f"--kubeconfig={cluster.write_kubeconfig({'exec': entry})}"
    return plugin


def runs(directory):
    return (directory / "runs").read_text().split()


def test_plugin_gets_its_arguments_and_environment(cluster, guard, plugin, token, tmp_path):
    script = f'echo "$1|$2|$FLAVOUR|$HOME" >given; echo "$KUBERNETES_EXEC_INFO" >info; {prints(token=token)}'
    guard.run("check", plugin(script, args=["a b", "$c"], env=[{"name": "FLAVOUR", "value": "new"}],
                              provideClusterInfo=True), env={"FLAVOUR": "old"}, code=0)
    assert (tmp_path / "given").read_text() == f"a b|$c|new|{guard.home}\n"
    info = json.loads((tmp_path / "info").read_text())
    assert (info["apiVersion"], info["kind"]) == (VERSION, "ExecCredential")
    assert info["spec"]["interactive"] is False
    assert info["spec"]["cluster"]["server"] == cluster.server.url
    assert info["spec"]["cluster"]["certificate-authority-data"] in cluster.kubeconfig.read_text()


def test_plugin_gives_a_certificate(cluster, guard, plugin):
    certificate, key = ((cluster.server.pki / name).read_text() for name in ("admin.crt", "admin.key"))
    guard.run("check", plugin(prints(clientCertificateData=certificate, clientKeyData=key)), code=0)


@pytest.mark.parametrize("seconds_left, cached", [(3600, True), (-1, False)])
def test_credential_is_kept_until_it_expires(cluster, guard, plugin, token, tmp_path, seconds_left, cached):
    guard.run("check", plugin(prints(token=token, expirationTimestamp=pods.timestamp(-seconds_left))), code=0)
    assert (len(runs(tmp_path)) == 1) == cached


def test_rejected_token_is_replaced(guard, plugin, token):
    script = f"if [ $(wc -l <runs) = 1 ]; then {prints(token='stale')}; else {prints(token=token)}; fi"
    guard.run("check", plugin(script), code=0)


def test_plugin_whose_every_token_is_rejected_is_not_run_for_ever(guard, plugin, tmp_path):
    guard.run("check", "--timeout=1h", plugin(prints(token="new'$$'")), code=5)
    assert len(runs(tmp_path)) == 2


def test_plugin_leaves_standard_input_to_the_command(guard, plugin, token, tmp_path):
    result = guard.run("wait", plugin(f"cat >/dev/null; {prints(token=token)}"),
                       "--lock-file", tmp_path / "lock", "--", "cat", input="kept", code=0)
    assert result.stdout == "kept"


@pytest.mark.parametrize("script, cause", [
    ("exit 3", "exited with 3"),
    ("true", "empty"),
    (prints(), "token"),
    (prints(clientKeyData="alone"), "clientCertificateData"),
    (prints(f"{VERSION}beta1", token="a"), VERSION),
    ("exec yes", "limit"),
], ids=["fails", "silent", "no token", "no certificate", "other version", "endless"])
def test_bad_plugin_is_named_with_the_cause(guard, plugin, script, cause):
    result = guard.run("check", plugin(script), code=5)
    assert "plugin" in result.last_line and cause in result.last_line


@pytest.mark.parametrize("fields, cause", [
    ({"command": "no-such-plugin", "installHint": "Get it\nfrom the shelf"}, "from the shelf"),
    ({"apiVersion": f"{VERSION}alpha1"}, "v1alpha1"),
    ({"interactiveMode": "Always"}, "terminal"),
])
def test_plugin_that_cannot_be_used(guard, plugin, fields, cause):
    assert cause in guard.run("check", plugin("true", **fields), code=2).last_line


def test_hanging_plugin_ends_at_the_deadline(guard, plugin):
    assert "plugin" in guard.run("check", "--timeout=0.3s", plugin("exec sleep 600"), code=5).last_line


def test_signal_ends_us_and_the_plugin(guard, plugin, tmp_path):
    waiter = guard.start("check", "--timeout=1h", plugin("echo started >&2; exec sleep 600"))
    waiter.wait_for("started")
    waiter.signal(signal.SIGTERM)
    assert waiter.wait().code == 143
    eventually(lambda: not Path("/proc", runs(tmp_path)[0]).exists())
