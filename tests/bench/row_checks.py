"""What the checks add to a good change of each program on a kubeadm node."""

import re
import statistics

from harness.selfhosted import PROGRAMS, RECOVERY
from measure import target

ROUND = re.compile(r"the checks took (\d+) ms")


def good_change(stage):
    """The two rounds of checks that a restart waits for: the one before the commit, and the last"""
    if not (lab := stage.self_hosted()):
        return
    for pod in reversed(PROGRAMS):
        seconds = []
        for _ in range(stage.rounds(3)):
            # The kubelet's delays vary by tens of seconds, so only the program's own clock can show this.
            result = lab.run(stage.binary, "restart", pod, "--no-rehearse", "-v=2", timeout=3 * RECOVERY)
            before, *_, last = map(int, ROUND.findall(result.stderr))
            seconds.append((before + last) / 1000)
        print(f"  {pod:<26}{statistics.median(seconds):8.2f} s   {len(seconds)} runs")
        if pod == "etcd":
            print("  no target: the last round waits until the API server has found etcd again")
        else:
            target("seconds, at worst", max(seconds), 1)
