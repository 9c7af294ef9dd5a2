"""Runs programs in turn, and takes their time and memory."""

import os
import resource
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field


@dataclass
class Contender:
    """A command that must succeed. `before` runs, untimed, ahead of each run."""

    name: str
    command: list
    before: object = lambda: None
    seconds: list = field(default_factory=list)
    cpu_seconds: list = field(default_factory=list)
    peak_mib: float = None

    @property
    def median(self):
        return statistics.median(self.seconds)

    def run(self, *wrapper):
        """Returns the seconds that count."""
        started = time.perf_counter()
        self.finish(self.start(*wrapper))
        return time.perf_counter() - started

    def start(self, *wrapper):
        return subprocess.Popen([*wrapper, *self.command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def finish(self, process):
        _, complaint = process.communicate()
        if process.returncode != 0:
            raise RuntimeError(f"{self.name} exited with {process.returncode}: {complaint.decode()[-2000:]}")

    def warm_up(self):
        """Also takes the memory. A child of Python's own would inherit Python's peak."""
        with tempfile.NamedTemporaryFile("r") as report:
            self.before()
            self.run("time", "--format=%M", f"--output={report.name}")
            self.peak_mib = int(report.read()) / 1024

    def sample(self):
        self.before()
        used = _cpu_of_children()
        self.seconds.append(self.run())
        self.cpu_seconds.append(_cpu_of_children() - used)

    def __str__(self):
        cpu = statistics.median(self.cpu_seconds)
        return (f"  {self.name:<26}{self.median * 1000:8.1f} ms   CPU {cpu * 1000:7.1f} ms   "
                f"peak {self.peak_mib:5.1f} MiB   {len(self.seconds)} runs, "
                f"{min(self.seconds) * 1000:.1f} to {max(self.seconds) * 1000:.1f} ms")


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def alternate(rounds, *contenders):
    """Each round starts with another contender, so that none always runs in the same one's wake."""
    os.sync()
    for contender in contenders:
        contender.warm_up()
    for first in range(rounds):
        for turn in range(len(contenders)):
            contenders[(first + turn) % len(contenders)].sample()
    print(*contenders, sep="\n")


def target(what, value, most):
    print(f"  {'met' if value <= most else 'NOT MET':<8}{what}: {round(value, 2):g}, at most {most:g}")
