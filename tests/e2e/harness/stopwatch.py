"""How long a process runs, measured so that a loaded machine cannot make it look late."""

import os
import select
import time
from pathlib import Path

from .waiting import PATIENCE

TICK = 0.05


class Stopwatch:
    """Start it as soon as the process has started, and leave the process alone until it has ended."""

    def __init__(self, process):
        self.started_at = self.alive_at = time.monotonic()  # alive_at: when it last certainly ran
        self.ended_at = None  # when it certainly had ended
        self.kept_waiting = 0.0  # seconds for which it could have run, but had no processor
        self._pid = process.pid

    @property
    def seconds(self):
        """The least time that the process can have taken of its own accord."""
        return self.alive_at - self.started_at - self.kept_waiting

    def watch(self, seconds=PATIENCE):
        """Watches until so long after the start, and returns whether the process has ended."""
        with open(os.pidfd_open(self._pid)) as process:
            while not self.ended_at:
                now = time.monotonic()
                pause = max(0, min(TICK, self.started_at + seconds - now))
                if select.select([process], [], [], pause)[0]:
                    self.ended_at = time.monotonic()
                else:
                    self.alive_at = now + pause
                if pause == 0:
                    break
        self.kept_waiting = int(Path(f"/proc/{self._pid}/schedstat").read_text().split()[1]) / 1e9
        return bool(self.ended_at)
