"""`wait -- COMMAND`: its lock, its exit status and its signals."""

import contextlib
import fcntl
import json
import os
import signal

import pytest

from harness import consistently, eventually, pods, rule

UNTIL_RELEASED = "echo started >&2; until [ -e release ]; do sleep 0.05; done"


@pytest.fixture
def lock(tmp_path):
    return tmp_path / "lock"


@pytest.fixture
def start(cluster, guard, lock):
    def start(script, *flags, **options):
        return guard.start("wait", "--settle=0", "--lock-file", lock, *flags, "--", "sh", "-c", script,
                           **options)
    return start


@contextlib.contextmanager
def holding(lock):
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def is_held(lock):
    try:
        with holding(lock):
            return False
    except BlockingIOError:
        return True


def test_command_gets_its_arguments_and_streams_and_gives_its_status(cluster, guard, lock):
    cluster.add_installer(6, pods.succeeded())
    script = 'cat; printf "[%s]" "$@"; exit 42'
    result = guard.run("wait", "--settle=0", "--lock-file", lock, "--", "sh", "-c", script, "sh", "--help",
                       "two words", "", "--", input="input", code=42)
    assert result.stdout == "input[--help][two words][][--]"


def test_command_runs_only_after_the_blocker_has_ended(cluster, start):
    blocker = cluster.add_installer(6, pods.running())
    waiter = start("echo ran")
    waiter.wait_for(blocker)
    consistently(lambda: not waiter.stdout, 0.3)
    cluster.set_status(blocker, pods.succeeded())
    assert waiter.wait().stdout == "ran\n"


@pytest.mark.parametrize("revision, code", [(6, 3), (8, 4)])
def test_command_does_not_run_if_blocked_or_superseded(cluster, guard, start, revision, code):
    cluster.add_installer(revision, pods.running())
    assert start("touch ran", "--revision=7", "--timeout=0").wait().code == code
    assert not (guard.home / "ran").exists()


def test_second_command_waits_for_the_first(guard, start, lock):
    first = start(UNTIL_RELEASED)
    first.wait_for("started")
    second = start("test -e release")
    second.wait_for(f"waiting.*{lock}")
    (guard.home / "release").touch()
    assert (first.wait().code, second.wait().code) == (0, 0)
    assert not is_held(lock)


def test_lock_that_stays_busy_is_blocked(start, lock):
    with holding(lock):
        result = start("true", "--timeout=0").wait()
    assert result.code == 3 and str(lock) in result.last_line


def test_installer_that_came_while_the_lock_was_busy_is_waited_for(cluster, start, lock):
    with holding(lock):
        waiter = start("echo ran", "--poll-interval=1h")
        waiter.wait_for(f"waiting.*{lock}")
        waiter.signal(signal.SIGSTOP)
        latecomer = cluster.add_installer(6, pods.running())
    waiter.signal(signal.SIGCONT)
    waiter.wait_for(latecomer)
    eventually(lambda: not is_held(lock))
    assert not waiter.stdout
    cluster.set_status(latecomer, pods.succeeded())
    assert waiter.wait().stdout == "ran\n"


def test_last_look_is_taken_under_the_lock(cluster, guard, start, lock):
    # A plugin whose credential has expired is run before each request, so it can watch the lock.
    version = "client.authentication.k8s.io/v1"
    token = cluster.add_account([rule("list", "pods")]).token
    credential = {"apiVersion": version, "kind": "ExecCredential",
                  "status": {"token": token, "expirationTimestamp": pods.timestamp(60)}}
    script = f'flock -n {lock} true; echo $? >lock-was-busy; echo "$0"'
    plugin = {"apiVersion": version, "command": "sh", "args": ["-c", script, json.dumps(credential)]}
    assert start("true", "--kubeconfig", cluster.write_kubeconfig({"exec": plugin})).wait().code == 0
    assert (guard.home / "lock-was-busy").read_text() == "1\n"


def test_command_has_no_deadline(guard, start):
    waiter = start(UNTIL_RELEASED, "--timeout=0")
    waiter.wait_for("started")
    consistently(lambda: waiter.running, 0.5)
    (guard.home / "release").touch()
    assert waiter.wait().code == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_is_passed_on_and_the_lock_is_held_until_the_command_ends(guard, start, lock, number):
    waiter = start(f"trap 'echo caught >&2' {number.value}; {UNTIL_RELEASED}; exit 9")
    waiter.wait_for("started")
    waiter.signal(number)
    waiter.wait_for("caught")
    assert is_held(lock)
    (guard.home / "release").touch()
    assert waiter.wait().code == 9


def test_command_killed_by_a_signal_gives_128_plus_its_number(start):
    assert start("kill -PIPE $$").wait().code == 128 + signal.SIGPIPE


def test_lock_outlives_a_killed_guard_while_the_command_runs(guard, start, lock):
    waiter = start(UNTIL_RELEASED)
    waiter.wait_for("started")
    waiter.signal(signal.SIGKILL)
    eventually(lambda: not waiter.running)
    assert is_held(lock)
    (guard.home / "release").touch()
    eventually(lambda: not is_held(lock))


def test_daemon_that_the_command_leaves_behind_does_not_keep_the_lock(start, lock):
    daemon = int(start("sleep 600 & echo $!").wait().stdout)
    held = is_held(lock)
    os.kill(daemon, signal.SIGKILL)
    assert not held


def test_command_inherits_no_connection_or_credential(start, lock):
    open_files = start("ls -l /proc/$$/fd").wait().stdout
    assert str(lock) in open_files
    assert not [kind for kind in ("socket:", "memfd:", "eventfd") if kind in open_files]


@pytest.mark.parametrize("command, code", [("no-such-command", 127), ("/", 126)])
def test_command_that_cannot_run(cluster, guard, lock, command, code):
    assert command in guard.run("wait", "--lock-file", lock, "--", command, code=code).last_line


def test_lock_file_that_cannot_be_created(cluster, guard, tmp_path):
    lock = tmp_path / "missing/lock"
    result = guard.run("wait", "--lock-file", lock, "--", "echo", "ran", code=1)
    assert str(lock) in result.last_line and not result.stdout


@pytest.mark.root
def test_default_lock_is_one_for_each_namespace(cluster, guard, tmp_path):
    locks = tmp_path / "locks"
    locks.mkdir()
    private = guard.seeing(locks, at="/var/lock")
    private.start("wait", "--", "sh", "-c", UNTIL_RELEASED).wait_for("started")
    private.run("wait", "--timeout=0", "--", "true", code=3)
    private.run("wait", "--timeout=0", "-n", cluster.add_namespace(), "--", "true", code=0)
