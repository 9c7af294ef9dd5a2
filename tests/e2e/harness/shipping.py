"""Builds what we ship, and tries it as its user would."""

import os
import re

import yaml

from . import pods
from .guard import Guard
from .paths import ROOT, SYSTEM_PATH
from .process import run
from .revisions import Revision

VERSION = (ROOT / "VERSION").read_text().strip()
SLOW = 1200  # seconds, for a whole build on a loaded machine


def output(*command, **options):
    """The standard output of a command that must succeed. It sees nothing of the make that runs us."""
    __tracebackhide__ = True
    env = {"PATH": SYSTEM_PATH, "HOME": os.environ["HOME"], "LC_ALL": "C.UTF-8"} | options.pop("env", {})
    result = run(command, timeout=SLOW, env=env, **options)
    assert result.code == 0, result
    return result.stdout


def make(*targets, source=ROOT, binary=None, **variables):
    """With a binary, the targets use that one and compile nothing."""
    prebuilt = [f"PROGRAM={binary}", f"--old-file={binary}"] if binary else []
    settings = [f"{name}={value}" for name, value in variables.items()]
    return output("make", f"--jobs={os.cpu_count()}", *prebuilt, *settings, *targets, cwd=source)


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def kubernetes_objects(name):
    return list(yaml.safe_load_all((ROOT / "packaging/kubernetes" / name).read_text()))


def role_rules(command):
    roles = {role["metadata"]["name"]: role["rules"] for role in kubernetes_objects("rbac.yaml")}
    return roles[f"installer-guard-{command}"]


def assert_hardened(binary):
    elf = output("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", binary)
    signs = {"PIE": r"FLAGS_1.* PIE", "RELRO": r"GNU_RELRO", "immediate binding": r"BIND_NOW",
             "stack protector": r"__stack_chk_fail", "fortify": r"__\w*printf_chk",
             "non-executable stack": r"GNU_STACK.* RW "}
    assert [name for name, sign in signs.items() if not re.search(sign, elf)] == []


def assert_does_the_main_job(binary, cluster, directory):
    """It is held up by a Pending installer but not by a rejected one, and then installs a revision."""
    guard = Guard(binary, directory).on(cluster)
    revision = Revision(7).publish(cluster)
    cluster.add_installer(5, pods.node_shutdown())
    blocker = cluster.add_installer(6, pods.pending())
    assert blocker in guard.run("check", "--revision=7", code=3).last_line
    cluster.set_status(blocker, pods.succeeded())
    guard.run("install", "--settle=0", *revision.arguments(), code=0)
    revision.assert_live(guard)
    assert guard.run("--version", code=0).stdout == f"installer-guard {VERSION}\n"
