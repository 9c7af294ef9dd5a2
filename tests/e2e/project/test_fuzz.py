"""A short, seeded run of each libFuzzer target. `make fuzz` is the long one."""

import pytest

from harness import ROOT
from harness.process import run

FUZZ = ROOT / "tests/fuzz"
RUNS = 8000


@pytest.mark.release_only
@pytest.mark.parametrize("target", sorted(source.stem for source in FUZZ.glob("fuzz_*.c")))
def test_a_short_run_finds_nothing(binary, target, tmp_path):
    program = binary.parent / "fuzz" / target
    result = run([FUZZ / "run.sh", program, tmp_path, "-seed=1", f"-runs={RUNS}"], timeout=600)
    assert result.code == 0, result
    assert f"Done {RUNS} runs" in result.stdout
