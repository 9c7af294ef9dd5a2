"""Every mistake and every good change, on a real control plane. With PREFLIGHT_TABLE, it writes the table."""

import itertools
import os
import re
import shutil
import signal
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from bare_node import listening, running
from changes import API, EXTRA, MANAGER, NODE_IP, PKI, Draft, make_files
from good_changes import GOOD_CHANGES, issuer_command
from harness import eventually, rehearsal
from harness.selfhosted import RECOVERY
from mistakes import BUSY_PORT, LINT, MISTAKES, REHEARSAL, TRIAL

pytestmark = [pytest.mark.long, pytest.mark.release_only, pytest.mark.since("1.34")]
LONGEST_APPLY = 900


@pytest.fixture(scope="module")
def node(selfhosted):
    make_files(selfhosted)
    rehearsal.await_quiet(selfhosted)
    with listening(selfhosted, BUSY_PORT), running(selfhosted, *issuer_command(selfhosted)):
        yield selfhosted


class Client:
    """Polls the API server from the node, for as long as a test runs."""

    def __init__(self, process):
        self._process = process

    def reads(self, since):
        lines = (line.split() for line in self._process.stdout.split("\n")[:-1])
        return [(float(start), float(end), outcome == "1") for start, end, outcome in lines
                if float(start) >= since]

    def await_answer(self):
        now = time.monotonic()
        eventually(lambda: any(answered for _, _, answered in self.reads(now)), RECOVERY, interval=0.3)

    def outage(self, since):
        """The seconds from each read that failed to the start of the next read."""
        self.await_answer()
        reads = self.reads(since)
        return sum(after[0] - start for (start, _, answered), after in zip(reads, reads[1:]) if not answered)


@pytest.fixture
def client(node):
    with running(node, "/usr/bin/python3", Path(__file__).with_name("poll_api.py"), NODE_IP) as process:
        yield Client(process)


class Row(NamedTuple):
    pod: str
    step: str
    title: str
    seconds: float
    outage: float


def span(values, digits):
    least, most = (f"{value:.{digits}f}" for value in (min(values), max(values)))
    return least if least == most else f"{least} to {most}"


def markdown(rows):
    """Mistakes that the same step stops in the same pod share a line."""
    groups = {}
    for row in rows:
        groups.setdefault((row.pod, row.step), []).append(row)
    lines = ["| Pod | Mistakes | Stopped by | Seconds | Without API |", "|---|---|---|--:|--:|"]
    for (pod, step), group in sorted(groups.items(), key=lambda item: item[0][0]):
        _, _, titles, seconds, outages = zip(*group)
        shown = step if step in (LINT, REHEARSAL, TRIAL) else f"`{step}`"
        lines.append(f"| {pod} | {'. '.join(titles)} | {shown} | {span(seconds, 1)} | {span(outages, 0)} |")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def table():
    rows = []
    yield rows
    if path := os.environ.get("PREFLIGHT_TABLE"):
        summary = f"{len(rows)} mistakes, at a load of {os.getloadavg()[2]:.1f}"
        Path(path).write_text(f"{markdown(rows)}\n\n{summary}\n")


def step_that_stopped(result):
    if result.code == 8:
        return TRIAL
    assert result.code == 2, result
    if "the kubelet would drop the pod" in result.last_line:
        return LINT
    if "--no-rehearse" in result.last_line or "rehears" in result.last_line:
        return REHEARSAL
    return re.search(r"check ([a-z-]+): ", result.last_line)[1]


def make_mistake(guard, node, client, table, mistake):
    """Gives the seconds for which the API server did not answer."""
    client.await_answer()
    started = time.monotonic()
    result = guard.run("apply", *mistake.draft(node).arguments(guard.home), "--settle=0",
                       timeout=LONGEST_APPLY)
    table.append(Row(mistake.pod, step_that_stopped(result), mistake.title, result.seconds,
                     client.outage(started)))
    print(table[-1])
    assert table[-1].step == mistake.stopped_by and mistake.cause in result.stderr
    return table[-1].outage


@pytest.mark.parametrize("mistake", [each for each in MISTAKES if each.stopped_by != TRIAL], ids=str)
def test_mistake_is_refused_at_no_cost(guard, selfhosted, node, client, table, mistake):
    with rehearsal.harmless(node):
        assert make_mistake(guard, node, client, table, mistake) == 0


@pytest.mark.parametrize("change", GOOD_CHANGES, ids=str)
def test_good_change_passes_the_checks_and_a_harmless_rehearsal(guard, selfhosted, node, change):
    """The wait comes after the rehearsal, and keeps the change from being committed."""
    with rehearsal.harmless(node):
        process = guard.start("apply", *change.draft(node).arguments(guard.home), "--min-wait=9m")
        process.wait_for(r"rehearsed: \S+ (gets ready|starts)|accepts its flags|goes on", LONGEST_APPLY)
        node.signal(process, signal.SIGTERM)
        result = process.wait()
        print(f"{change}: {result.seconds:.1f} s")
    assert re.search(r"rehearsed: \S+ (gets ready|starts)", result.stderr) and "warning" not in result.stderr


BATCHES = {f"{pod}-{batch}": list(changes) for (pod, batch), changes
           in itertools.groupby(GOOD_CHANGES, lambda change: (change.pod, change.batch))}


def test_restart_does_not_load_a_file_that_was_spoilt_in_place(guard, selfhosted, node):
    key = node.path(f"{PKI}/apiserver-etcd-client.key")
    original = key.read_bytes()
    shutil.copy(node.path(f"{EXTRA}/renewed.key"), key)
    try:
        assert "does not match" in guard.run("restart", API, code=2).last_line
    finally:
        key.write_bytes(original)
    assert node.serving


@pytest.mark.parametrize("batch", BATCHES)
def test_good_changes_work(guard, selfhosted, node, batch):
    changes = BATCHES[batch]
    draft = Draft(node, changes[0].pod).edit(*(edit for change in changes for edit in change.edits))
    node.await_ready()
    assert [change.title for change in changes if change.works(node)] == []

    guard.run("apply", *draft.arguments(guard.home), "--settle=0", code=0, timeout=LONGEST_APPLY)
    node.await_ready()

    def all_work():
        assert [change.title for change in changes if not change.works(node)] == []
        return True

    eventually(all_work, RECOVERY, interval=2)


@pytest.mark.parametrize("mistake", [each for each in MISTAKES if each.stopped_by == TRIAL], ids=str)
def test_mistake_is_undone(guard, selfhosted, node, client, table, mistake):
    def renewed():
        return node.kubectl("--namespace=kube-system", "get", f"lease/{MANAGER}",
                            "--output=jsonpath={.spec.renewTime}").stdout

    # The trial asks only for what worked before, and an earlier outage may have cost the manager its lead.
    before, last = node.manifest(mistake.pod), renewed()
    eventually(lambda: renewed() != last, RECOVERY, interval=1)
    make_mistake(guard, node, client, table, mistake)
    assert node.manifest(mistake.pod) == before
    node.await_ready()
    eventually(lambda: node.kubectl("annotate", "--overwrite", "secret/plain", f"written={time.time()}"),
               RECOVERY, interval=1)
