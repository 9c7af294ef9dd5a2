"""The suite must be able to fail: on a sanitizer's report, on a crash, and on a skip in CI."""

import sys

import pytest

from harness import ROOT, Guard
from harness.paths import SYSTEM_PATH
from harness.process import run

PASSES, FAILS = "def test_a(): pass\n", "def test_b(): assert False\n"
SKIPS = "import pytest\ndef test_c(): pytest.skip()\n"
NO_HISTORY = f"""import sys
sys.path.append("{ROOT}/tests/e2e")
from harness.releases import need_history
def test_d(): need_history("{'0' * 40}")
"""


@pytest.mark.parametrize("body, complaint", [
    ("char *p = malloc(1); free(p); return *p;", "heap-use-after-free"),
    ("for (int i = 0; i < 9; i++) if (!malloc(9)) return 1; return 0;", "memory leaks"),
    ("volatile int n = 2147483647; n++; return 0;", "signed integer overflow"),
], ids=["address", "leak", "undefined"])
def test_a_sanitizer_report_is_noticed(tmp_path, body, complaint):
    source = f"#include <stdlib.h>\nint main(void) {{ {body} }}"
    compiled = run(["cc", "-fsanitize=address,undefined", "-xc", "-", "-o", tmp_path / "bug"], input=source)
    assert compiled.code == 0, compiled
    guard = Guard(tmp_path / "bug", tmp_path)
    guard.run()
    assert complaint in "".join(guard.sanitizer_reports())


@pytest.mark.parametrize("unit, tests, ci, code, line", [
    ("echo ok 1 - a", PASSES, "", 0, "2 passed, 0 failed"),
    ("echo not ok 1 - a; exit 1", PASSES + FAILS, "", 1, "1 passed, 2 failed"),
    ("echo ok 1 - a; kill -KILL $$", PASSES, "", 1, "2 passed, 1 failed"),
    ("echo ok 1 - a", "not Python", "", 1, "1 passed, 1 failed"),
    ("echo ok 1 - a", SKIPS, "", 0, "1 passed, 0 failed, 1 skipped"),
    ("echo ok 1 - a", SKIPS, "true", 1, "1 passed, 1 failed"),
    ("echo ok 1 - a", NO_HISTORY, "true", 0, "1 passed, 0 failed, 1 skipped"),
], ids=["pass", "fail", "crash", "broken-file", "skip", "skip-in-ci", "no-history-in-ci"])
def test_the_closing_line_counts_everything(tmp_path, unit, tests, ci, code, line):
    (tmp_path / "unit").write_text(f"#!/bin/sh\n{unit}\n")
    (tmp_path / "unit").chmod(0o755)
    (tmp_path / "test_sample.py").write_text(tests)
    result = run([sys.executable, ROOT / "tests/run.py", "--unit", "./unit", "--pytest", "test_sample.py"],
                 cwd=tmp_path, env={"CI": ci, "PATH": SYSTEM_PATH})
    assert (result.code, result.stdout.splitlines()[-1]) == (code, line), result
