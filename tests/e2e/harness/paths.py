"""Where things are."""

import functools
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT / "tests/data"
LABS = ROOT / "tests/lab"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def kubernetes_program(name):
    """The kubectl, kubelet or kube-apiserver that the labs use."""
    script = '. tests/setup/programs.sh && command -v "$0"'
    return subprocess.check_output(["bash", "-c", script, name], cwd=ROOT, text=True).strip()


@functools.cache
def _kubernetes_minor():
    version = subprocess.check_output([kubernetes_program("kube-apiserver"), "--version"], text=True)
    return int(version.split(".")[1])


def kubernetes_is_at_least(version):
    """Whether the labs run this version, such as "1.27", or a later one."""
    return _kubernetes_minor() >= int(version.removeprefix("1."))
