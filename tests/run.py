"""Runs the cmocka programs and the end-to-end tests, and closes with one line that counts them all."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# How harness/releases.py starts the reason for a skip. No set-up can cure that one, so CI allows it.
NEEDS_HISTORY = "needs the git history"


def run_unit_program(program):
    finished = subprocess.run([program], env=os.environ | {"CMOCKA_MESSAGE_OUTPUT": "TAP"}, text=True,
                              errors="replace", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    counts = Counter()
    for verdict, rest in re.findall(r"^(ok|not ok) \d+ (.*)", finished.stdout, re.MULTILINE):
        counts["skipped" if "# SKIP" in rest else "passed" if verdict == "ok" else "failed"] += 1
    # A crash or a leak fails no single case, and neither does running none.
    if not counts["failed"] and (finished.returncode != 0 or not counts):
        counts["failed"] = 1
    if counts["failed"] or counts["skipped"]:
        print(finished.stdout)
    print(f"{program}: {summary(counts)}", flush=True)
    return counts


def read_junit(report):
    """One outcome for each test, although one that fails and then errs in teardown is listed twice."""
    outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        name = case.get("classname"), case.get("name")
        if case.find("failure") is not None or case.find("error") is not None:
            outcomes[name] = "failed"
        elif (skipped := case.find("skipped")) is None:
            outcomes.setdefault(name, "passed")
        elif skipped.get("message", "").startswith(NEEDS_HISTORY):
            print(f"Not run, as it {NEEDS_HISTORY}: {'::'.join(name)}")
            outcomes.setdefault(name, "without history")
        else:
            outcomes.setdefault(name, "skipped")
    return Counter(outcomes.values())


def run_pytest(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "junit.xml")
        code = subprocess.call([sys.executable, "-m", "pytest", f"--junitxml={report}", *arguments])
        counts = read_junit(report) if report.exists() else Counter()
    if code != 0 and not counts["failed"]:
        counts["failed"] = 1
    return counts


def summary(counts):
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    return f"{counts['passed']} passed, {counts['failed']} failed{skipped}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unit", nargs="*", default=[], metavar="PROGRAM")
    parser.add_argument("--pytest", nargs=argparse.REMAINDER, metavar="ARGUMENT")
    options = parser.parse_args()

    counts = sum(map(run_unit_program, options.unit), Counter())
    if options.pytest:
        counts += run_pytest(options.pytest)
    if os.environ.get("CI") == "true" and counts["skipped"]:
        print("CI=true: each skipped test counts as a failure.")
        counts["failed"] += counts.pop("skipped")
    counts["skipped"] += counts["without history"]
    print(summary(counts))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
