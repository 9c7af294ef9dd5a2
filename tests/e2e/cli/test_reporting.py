"""What is said to the journal, to the service manager and to a terminal."""

import json
import os
import re
import socket

import pytest

from harness import ROOT, eventually, pods, rule
from harness.terminal import Terminal

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
HOSTILE = "a\x1b[2J\x1b]0;title\x07\r\nGUARD_STATE=clear\nPRIORITY=0\x00\x08\x7f\x9b\u202ez"
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
# As systemd does for a service whose standard error is the journal.
AS_UNIT = ("sh", "-c", 'export JOURNAL_STREAM=$(stat -L -c %d:%i /proc/self/fd/2); exec "$@"', "sh")


def ours(journald, **fields):
    return journald.entries(SYSLOG_IDENTIFIER="installer-guard", **fields)


def test_each_change_of_state_is_one_entry(cluster, journald, guard):
    blocker = cluster.add_installer(6, pods.running())
    waiter = guard.start("wait", "--revision=7", "--settle=1s")
    waiter.wait_for(blocker)
    for count in range(3):
        cluster.api.patch(cluster.path("pods", blocker), {"metadata": {"annotations": {"n": str(count)}}})
    cluster.set_status(blocker, pods.succeeded())
    result = waiter.wait()

    entries = ours(journald)
    assert [entry["GUARD_STATE"] for entry in entries] == ["waiting", "settling", "clear"]
    assert result.stderr.splitlines() == [entry["MESSAGE"] for entry in entries]
    assert len({entry["MESSAGE_ID"] for entry in entries}) == 3
    assert {(entry["GUARD_NODE"], entry["GUARD_NAMESPACE"], entry["GUARD_REVISION"], entry["PRIORITY"])
            for entry in entries} == {(cluster.node, cluster.namespace, "7", "6")}
    assert entries[0]["GUARD_POD"] == blocker and "running" in entries[0]["GUARD_REASON"]


def test_polling_repeats_nothing_but_reports_a_new_reason(cluster, guard):
    ignored, blocker = cluster.add_installer(5), cluster.add_installer(6)
    waiter = guard.start("wait", "--poll-interval=50ms", "--ignore-pod", ignored, "-v4",
                         "--kubeconfig", cluster.add_account([rule("list", "pods")]).kubeconfig)
    eventually(lambda: waiter.stderr.count("GET ") > 5)
    cluster.set_status(blocker, pods.running())
    waiter.wait_for("^waiting.*running")
    assert re.findall(r"^(\w+):", waiter.stderr, re.MULTILINE) == ["warning", "waiting", "waiting"]


def test_failures_are_entries_that_the_catalog_explains(cluster, journald, guard):
    pod = cluster.add_installer(6, pods.running())
    guard.run("check", "--revision=7", code=3)
    guard.run("check", "--revision=5", code=4)
    guard.run("check", "--node=mistyped", code=2)
    entries = ours(journald)
    assert [(entry["GUARD_STATE"], entry.get("GUARD_POD")) for entry in entries] == [
        ("blocked", pod), ("superseded", pod), ("failed", None)]
    assert all(int(entry["PRIORITY"]) <= 4 and entry["GUARD_REASON"] for entry in entries)
    explained = journald.run("journalctl", "-x", "-t", "installer-guard").stdout
    assert explained.count("Defined-By: installer-guard") == 3
    assert not re.search("GUARD_[A-Z]+", "".join(re.findall("Subject:.*", explained)))


def test_catalog_has_exactly_the_ids_of_the_states(journald):
    ids = re.findall(r'"([0-9a-f]{32})"', (ROOT / "src/report/state.c").read_text())
    listed = journald.run("journalctl", "--list-catalog").stdout
    assert ids and sorted(re.findall(r"^(\w{32}) installer-guard:", listed, re.MULTILINE)) == sorted(ids)


def test_entry_is_not_doubled_when_standard_error_is_the_journal(cluster, journald, guard):
    result = guard.under(*AS_UNIT).run("check", code=0)
    assert not result.stderr and len(ours(journald, GUARD_STATE="clear")) == 1
    assert "clear" in guard.run("check", env={"JOURNAL_STREAM": "1:2"}, code=0).stderr


@pytest.mark.root
def test_entry_is_not_lost_when_the_socket_of_that_journal_is_out_of_reach(cluster, guard, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "clear" in guard.seeing(tmp_path / "empty", at="/run").under(*AS_UNIT).run("check", code=0).stderr


def test_credentials_are_in_no_log(cluster, journald, guard):
    account = cluster.add_account([rule("list", "pods")])
    key = (cluster.server.pki / "admin.key").read_text().splitlines()[1]
    inline_key = re.search(r"client-key-data: (\S+)", cluster.kubeconfig.read_text())[1]
    cluster.add_installer(6, containers=[pods.container(env=[{"name": "PASSWORD", "value": "in-the-spec"}])])
    logs = [repr(guard.run("wait", "--timeout=0", "-v=99", "--kubeconfig", kubeconfig, code=3))
            for kubeconfig in (account.kubeconfig, cluster.kubeconfig)] + [json.dumps(ours(journald))]
    for secret in (account.token[-20:], key[-20:], inline_key[60:80], "in-the-spec"):
        assert secret not in "".join(logs)


def test_control_characters_reach_neither_a_terminal_nor_another_field(cluster, journald, guard):
    cluster.add_installer(5, pods.rejected(HOSTILE, HOSTILE))
    cluster.add_installer(6, pods.waiting(HOSTILE, HOSTILE))
    with Terminal() as terminal:
        waiter = guard.start("wait", stderr=terminal.fd)
        eventually(lambda: " left]" in terminal.text)
        waiter.kill()
        guard.run("check", "-v=9", stdout=terminal.fd, stderr=terminal.fd, code=3)
        shown = COLOUR.sub("", terminal.text).replace("\r\x1b[K", "\n")
    assert "title" in shown and not CONTROL.search(shown) and "\nGUARD_STATE" not in shown
    assert not CONTROL.search(guard.run("check", "-o", "json", code=3).stdout)

    entries = ours(journald)
    assert [entry["GUARD_STATE"] for entry in entries] == ["waiting", "blocked", "blocked"]
    assert not [value for entry in entries for value in entry.values() if CONTROL.search(value)]


def test_service_manager_is_told_the_status(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    address = f"installer-guard-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{address}")
        manager.settimeout(60)
        waiter = guard.start("wait", "--settle=0", env={"NOTIFY_SOCKET": f"@{address}"})
        assert re.fullmatch(f"STATUS=waiting.*{blocker}.*", manager.recv(4096).decode())
        cluster.set_status(blocker, pods.succeeded())
        assert manager.recv(4096).startswith(b"STATUS=clear")
    assert waiter.wait().code == 0


def test_live_line_counts_down_fits_the_terminal_and_is_erased(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    with Terminal(columns=90) as terminal:
        def live_lines():
            return set(re.findall(r"\r\x1b\[K(\[\w+ left\][^\r]*)", terminal.text))

        waiter = guard.start("wait", "--settle=0", "--timeout=1h", stderr=terminal.fd)
        eventually(lambda: len(live_lines()) >= 2)
        cluster.set_status(blocker, pods.succeeded())
        assert waiter.wait().code == 0
        assert all(blocker in line and len(line) < 90 for line in live_lines())
        assert COLOUR.sub("", terminal.text).rpartition("\r\x1b[K")[2].startswith("clear")


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False),
                                           ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(cluster, guard, env, coloured):
    cluster.add_installer(6, pods.running())
    for stream in ("stdout", "stderr"):
        with Terminal() as terminal:
            result = guard.run("check", env={"TERM": "xterm", **env}, code=3, **{stream: terminal.fd})
            assert bool(COLOUR.search(terminal.text)) == coloured
        assert "\x1b" not in result.stdout + result.stderr


def test_table_goes_to_standard_output_and_logs_do_not(cluster, guard):
    done, blocker = cluster.add_installer(9, pods.succeeded()), cluster.add_installer(10, pods.running())
    rows = [line.split()[:3] for line in guard.run("check", "-v=9", code=3).stdout.splitlines()]
    assert rows == [["VERDICT", "POD", "REVISION"], ["terminated", done, "9"], ["blocking", blocker, "10"]]


def test_output_that_cannot_be_written_is_a_failure(cluster, guard):
    with open("/dev/full", "w") as full:
        assert "standard output" in guard.run("check", "-o", "json", stdout=full, code=1).last_line
