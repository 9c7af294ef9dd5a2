"""The systemd units as installed, read by systemd-analyze. test_deb.py runs them."""

import re
import shlex

import pytest

from harness import ROOT
from harness.process import run
from harness.shipping import make, output

pytestmark = pytest.mark.release_only
UNITS = sorted(path.name for path in (ROOT / "unit").iterdir()
               if path.suffix in (".path", ".service", ".timer"))


@pytest.fixture
def prefix(binary, tmp_path):
    make("install", binary=binary, PREFIX=tmp_path)
    return tmp_path


def test_systemd_has_no_complaint(prefix):
    result = run(["systemd-analyze", "verify", "--recursive-errors=no", *UNITS],
                 cwd=prefix / "lib/systemd/system",
                 env={"PATH": "/usr/bin:/bin", "MANPATH": f"{prefix}/share/man"})
    assert (result.code, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize("unit", [name for name in UNITS if name.endswith(".service")])
def test_exposure_is_at_most_3(prefix, unit):
    report = output("systemd-analyze", "security", "--offline=true", prefix / "lib/systemd/system" / unit)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 3.0


@pytest.mark.parametrize("command", ["wait", "install", "resume", "health", "reap", "ungate"])
def test_every_example_in_the_settings_parses(guard, command):
    settings = (ROOT / f"unit/config/{command}.conf").read_text()
    examples = re.findall(rf'^#?{command.upper()}_FLAGS="(.*)"$', settings, re.MULTILINE)
    assert examples
    for example in examples:
        guard.run(command, "--help", *shlex.split(example), code=0)
