"""Child processes whose output can be read while they run."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass

from .waiting import PATIENCE, eventually


@dataclass(repr=False)
class Result:
    command: str
    code: int  # -N after death by signal N
    stdout: str
    stderr: str
    seconds: float

    @property
    def last_line(self):
        """The last line of standard error, which becomes a pod's termination message."""
        return self.stderr.rstrip("\n").rpartition("\n")[2]

    @property
    def json(self):
        return json.loads(self.stdout)

    def __repr__(self):
        return f"$ {self.command}\n{self.stdout[-4000:]}{self.stderr[-4000:]}[exit {self.code}]"


def _read(file):
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


class Process:
    def __init__(self, command, input=b"", **options):
        """Starts a command. The options are those of subprocess.Popen."""
        command = [str(word) for word in command]
        self._command = shlex.join(command)
        self._stdout, self._stderr = tempfile.TemporaryFile("a+b"), tempfile.TemporaryFile("a+b")
        self._started = time.monotonic()
        self._result = None
        with tempfile.TemporaryFile() as stdin:
            stdin.write(input.encode() if isinstance(input, str) else input)
            stdin.seek(0)
            streams = {"stdin": stdin, "stdout": self._stdout, "stderr": self._stderr}
            self._child = subprocess.Popen(command, start_new_session=True, **(streams | options))
        self.pid = self._child.pid

    @property
    def running(self):
        return self._child.poll() is None

    @property
    def stdout(self):
        return self._result.stdout if self._result else _read(self._stdout)

    @property
    def stderr(self):
        return self._result.stderr if self._result else _read(self._stderr)

    def wait_for(self, pattern, timeout=PATIENCE):
        """Waits until standard error matches a regular expression, and returns the match."""
        __tracebackhide__ = True

        def search():
            return re.search(pattern, self.stderr, re.MULTILINE)

        eventually(lambda: not self.running or search(), timeout, interval=0.02)
        assert search(), f"ended without saying {pattern!r}:\n{self.wait()}"
        return search()

    def signal(self, number):
        self._child.send_signal(number)

    @contextlib.contextmanager
    def paused(self):
        """Stops the process meanwhile, so that it finds several changes at once."""
        self.signal(signal.SIGSTOP)
        yield
        self.signal(signal.SIGCONT)

    def wait(self, timeout=PATIENCE):
        """Waits for the end, and returns the Result."""
        __tracebackhide__ = True
        if not self._result:
            try:
                code = self._child.wait(timeout)
            except subprocess.TimeoutExpired:
                raise AssertionError(f"still running after {timeout}s:\n{self.kill()}") from None
            seconds = time.monotonic() - self._started
            self._result = Result(self._command, code, self.stdout, self.stderr, seconds)
            self._stdout.close()
            self._stderr.close()
        return self._result

    def kill(self):
        """Kills the process and its group, unless it has been waited for, and returns the Result."""
        if not self._result:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        return self.wait()


def run(command, timeout=PATIENCE, **options):
    """Runs any command to its end, and returns the Result."""
    __tracebackhide__ = True
    process = Process(command, **options)
    try:
        return process.wait(timeout)
    finally:
        process.kill()
