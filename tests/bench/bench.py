"""Measures the program beside curl and kubectl, against a real API server, and says which targets are met."""

import argparse
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import row_change
import row_checks
import row_handover
import row_install
import row_lint
import row_lists
import row_rehearsal
import row_status
import row_turn
import row_ungate
import row_wake
from harness.namespaces import hide_host
from stage import Stage

ROWS = {
    "check-10": row_lists.small_list,
    "check-2000": row_lists.large_list,
    "check-runtime": row_lists.with_runtime,
    "pods-20000": row_lists.huge_list,
    "wake": row_wake.wake,
    "install": row_install.install,
    "turn": row_turn.hand_over,
    "turn-requests": row_turn.requests,
    "turn-etcd": row_turn.asking_etcd,
    "lint": row_lint.lint,
    "ungate": row_ungate.ungate,
    "ungate-3000": row_ungate.arrivals,
    "status-2000": row_status.many_manifests,
    "status-outage": row_status.outage,
    "refusal": row_change.refusal,
    "rehearsal": row_rehearsal.growth,
    "undoing": row_change.undoing,
    "checks": row_checks.good_change,
    "handover": row_handover.handover,
    "in-place": row_handover.in_place,
    "dump": row_lists.dump,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--scale", type=float, default=1, help="of sizes and rounds; the targets are for 1")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {', '.join(unknown)}; there are {', '.join(ROWS)}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the lab is taken down
    sys.stdout.reconfigure(line_buffering=True)
    hide_host()
    os.environ.pop("POD_NAME", None)
    os.environ["CONTAINER_RUNTIME_ENDPOINT"] = "none"  # a row that wants a runtime names its lab's
    binary = options.binary.resolve()
    print(f"Medians at scale {options.scale:g}; {os.cpu_count()} processors, load {os.getloadavg()[0]:.1f}")
    for name in options.rows or ROWS:
        print(f"\n{name}: {ROWS[name].__doc__}")
        # Beside the program, as /tmp may be memory, where syncing is free.
        with TemporaryDirectory(prefix="bench-", dir=binary.parent) as scratch, ExitStack() as cleanup:
            ROWS[name](Stage(binary, options.scale, Path(scratch), cleanup))


if __name__ == "__main__":
    main()
